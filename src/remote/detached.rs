//! A `bash` script that runs to its end on a host, whatever becomes of the connection.

use std::fmt::Write;
use std::time::Duration;

use super::{Privilege, Remote, Reply, Target, quote};
use crate::observed::Reach;
use crate::variants::{Input, Script};

/// Whatever changes a host holds it meanwhile. The variant's scripts take it themselves.
pub(super) const STEP_LOCK: &str = "/run/ooinstall-step.lock";

impl Remote<'_> {
    /// As root.
    pub fn run_script(&self, target: &Target, script: &Script, deadline: Duration) -> Reach<Reply> {
        self.transport.run_script(target, &self.shell(target, Privilege::Root), script, deadline)
    }

    /// Likewise, for what it prints. A failure is in the script's own words.
    pub fn output_of_script(
        &self,
        target: &Target,
        script: &Script,
        deadline: Duration,
    ) -> Result<String, String> {
        super::output_in(self.run_script(target, script, deadline))
    }
}

/// For `sh`.
pub(super) fn text_of(script: &Script) -> String {
    in_bash(&(inputs_of(script) + &script.name.text()))
}

fn inputs_of(script: &Script) -> String {
    let mut text = String::from("declare -A TEXT_OF=() MODE_OF=()\n");
    for file in &script.files {
        let mode = if file.is_secret { 600 } else { 644 };
        let _ = writeln!(text, "given={}; MODE_OF[$given]={mode}", quote(&file.path));
        let _ = writeln!(text, "TEXT_OF[$given]={}", quote(&file.text));
    }
    for (name, input) in &script.inputs {
        let _ = match input {
            Input::Text(value) => writeln!(text, "{name}={}", quote(value)),
            Input::List(items) => {
                let items: Vec<String> = items.iter().map(|item| quote(item)).collect();
                writeln!(text, "{name}=({})", items.join(" "))
            }
        };
    }
    text
}

/// A `sh` script that runs this `bash` one.
fn in_bash(script: &str) -> String {
    let whole = quote(&format!("{{\n{script}\n}} </dev/null\n"));
    let wait = if script.contains(STEP_LOCK) { wait_for_earlier_step() } else { String::new() };
    format!("printf %s {whole} | (\n{wait}{})", include_str!("detached.sh"))
}

/// The `echo` fails if the connection was lost during the wait. Begun so late, the script could
/// fall between the steps of a later run.
fn wait_for_earlier_step() -> String {
    format!(
        "flock -w 900 {STEP_LOCK} true || \
         {{ echo 'a step of an earlier run is still running on this host' >&2; exit 1; }}\n\
         echo >&2 || exit\n"
    )
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;
    use std::path::PathBuf;
    use std::process::{Child, Command, Stdio};
    use std::time::{Duration, Instant};

    use proptest::prelude::*;
    use tempfile::TempDir;

    use super::*;
    use crate::variants::{RenderedFile, ScriptName};

    /// A real sshd for each connection, on a pipe. A folder stands for the host's `/run`.
    struct Host(TempDir);

    impl Host {
        /// `None` means that the test is skipped, which it never is in CI.
        fn new() -> Option<Self> {
            if !rustix::process::geteuid().is_root() {
                assert!(std::env::var_os("CI").is_none(), "the tests with hosts need root");
                eprintln!("skipped: the tests with hosts need root");
                return None;
            }
            let host = Self(TempDir::new().unwrap());
            let root = host.0.path().display();
            fs::create_dir_all(host.in_run("sshd")).unwrap();
            let mut keygen = Command::new("ssh-keygen");
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f", &format!("{root}/key")]);
            assert!(keygen.status().unwrap().success());
            let boot = format!(
                "mount --bind {root}/run /run; mount -t tmpfs tmpfs /root
                 exec /usr/sbin/sshd -i -f /dev/null -h {root}/key -o StrictModes=no \\
                   -o AuthorizedKeysFile={root}/key.pub"
            );
            fs::write(host.0.path().join("boot"), boot).unwrap();
            Some(host)
        }

        fn in_run(&self, name: &str) -> PathBuf {
            self.0.path().join("run").join(name)
        }

        fn start(&self, script: &str) -> Child {
            let root = self.0.path().display();
            let mut ssh = Command::new("ssh");
            ssh.args(["-F", "/dev/null", "-i", &format!("{root}/key"), "-T"]);
            for option in [
                &format!("ProxyCommand=unshare --mount sh -e {root}/boot"),
                "StrictHostKeyChecking=no",
                "UserKnownHostsFile=/dev/null",
                "LogLevel=ERROR",
            ] {
                ssh.args(["-o", option]);
            }
            ssh.args(["root@host.invalid", "sh"]);
            ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut connection = ssh.spawn().unwrap();
            connection.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
            connection
        }

        /// Cuts the connection once the script has made this file, and waits until sshd is gone.
        fn start_and_cut(&self, script: &str, sign: &str) {
            let mut connection = self.start(&format!("echo $PPID >/run/session\n{script}"));
            wait_until(|| self.in_run(sign).exists());
            let session = fs::read_to_string(self.in_run("session")).unwrap();
            connection.kill().unwrap();
            connection.wait().unwrap();
            // One that has ended, also if nobody has yet waited for it, has no descriptors.
            let descriptors = format!("/proc/{}/fd", session.trim());
            wait_until(|| !fs::read_dir(&descriptors).is_ok_and(|mut all| all.next().is_some()));
        }
    }

    fn wait_until(is_so: impl Fn() -> bool) {
        let started = Instant::now();
        while !is_so() {
            assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// As the built-in variant's scripts are.
    fn step(body: &str) -> String {
        let library = include_str!("../variants/kubernetes/host/lib.sh");
        in_bash(&format!("OWN_API=\n{library}{body}"))
    }

    #[test]
    fn a_step_outlives_its_connection_and_the_next_waits_for_it() {
        let Some(host) = Host::new() else { return };
        let first = step(
            "echo hunter2; touch /run/begun; retry 60 test -e /run/go
             changed something; echo more >&2; sleep 0.5; echo first >>/run/order",
        );
        host.start_and_cut(&first, "begun");
        let mut search = Command::new("grep");
        search.args(["-r", "hunter2"]).arg(host.in_run(""));
        assert_eq!(search.status().unwrap().code(), Some(1), "its output is in a named file");

        let abandoned = step("echo abandoned >>/run/order");
        let abandoned = format!("touch /run/waiting\n{abandoned}\ntouch /run/ended");
        host.start_and_cut(&abandoned, "waiting");

        let second = host.start(&step("echo second >>/run/order; cat /run/order"));
        fs::write(host.in_run("go"), "").unwrap();
        assert_eq!(second.wait_with_output().unwrap().stdout, b"first\nsecond\n");
        wait_until(|| host.in_run("ended").exists());
        assert_eq!(fs::read_to_string(host.in_run("order")).unwrap(), "first\nsecond\n");
    }

    #[test]
    fn a_script_keeps_its_variables_its_two_streams_and_its_status() {
        let Some(host) = Host::new() else { return };
        let value = "it's $(not) \"run\"\n\\";
        let script = Script::new(ScriptName::Init).with("VALUE", value);
        let script = in_bash(&(inputs_of(&script) + "printf %s \"$VALUE\"; echo why >&2; exit 3"));
        let ended = host.start(&script).wait_with_output().unwrap();
        assert_eq!(ended.stdout, value.as_bytes());
        assert!(ended.stderr.ends_with(b"why\n"));
        assert_eq!(ended.status.code(), Some(3));
        let mut left = fs::read_dir(host.in_run("")).unwrap().flatten();
        assert!(left.all(|entry| !entry.file_name().to_string_lossy().contains("ooinstall")));
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn any_text_reaches_bash_as_text(text in r#"([ -~\n\té]|\$\(exit\)|`exit`)*"#) {
            let script = Script::new(ScriptName::Init)
                .with("ONE", &text)
                .with_list("MANY", ["", &text])
                .with_files([RenderedFile::secret(format!("/{text}"), &text)]);
            let printing = r#"printf '%s|' "$ONE" "${MANY[@]}" "${!TEXT_OF[@]}" "${TEXT_OF[@]}" "${MODE_OF[@]}""#;
            let output = Command::new("bash").args(["-c", &(inputs_of(&script) + printing)]).output();
            let printed = String::from_utf8(output.unwrap().stdout).unwrap();
            prop_assert_eq!(printed, format!("{text}||{text}|/{text}|{text}|600|"));
        }
    }
}
