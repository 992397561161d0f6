//! Runs `ansible-playbook`, with live progress and a full log.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::Signal;

use super::LOCALE;
use super::events::Follower;
use crate::config::{Value, Vars, emit, save};
use crate::remote::process::{self, Session};
use crate::remote::quote;
use crate::report::{Finding, Source};
use crate::ui::{Ui, interrupt};
use crate::variants::{Playbook, Toolchain};

const TICK: Duration = Duration::from_millis(50);
/// How long Ansible has to stop its tasks after Ctrl-C, before it is killed.
const GRACE: Duration = Duration::from_secs(5);
/// Linux refuses one of 128 KiB.
const LONGEST_ARGUMENT: usize = 64 << 10;

/// Everything about a run but the playbook. Its paths are absolute.
pub(crate) struct Ansible {
    pub program: PathBuf,
    pub toolchain: Toolchain,
    pub config: Option<PathBuf>,
    pub log: PathBuf,
    pub verbosity: u8,
    pub forks: usize,
    /// The user's own, which come last and so win.
    pub args: Vec<OsString>,
    /// These reach Ansible through private files, never as arguments.
    pub vault_password: Option<String>,
    pub secret_vars: Vars,
    /// This is typed at Ansible's own prompt, so that no environment has it and no kill leaves it
    /// in a file.
    pub sudo_password: Option<String>,
}

/// One run of a playbook.
pub(crate) struct Invocation<'a> {
    pub playbook: &'a Playbook,
    pub inventory: &'a Path,
    /// It must touch at least one of these hosts.
    pub expected: Vec<String>,
    /// Asked all through the run, which is stopped when this fails.
    pub may_go_on: &'a dyn Fn() -> Result<()>,
    /// A task that takes longer is named, and `on_stall` is told which hosts it waits for.
    pub patience: Duration,
    pub on_stall: &'a dyn Fn(&[String]),
}

impl Ansible {
    /// The command as a user could type it.
    pub fn spelled(&self, playbook: &Playbook, inventory: &Path) -> String {
        process::spelled(&self.command(playbook, inventory, &Lists::of(playbook)))
    }

    /// Each setting as `NAME=value`.
    pub fn spelled_environment(&self) -> Vec<String> {
        self.environment()
            .iter()
            .map(|(name, value)| format!("{name}={}", quote(&value.to_string_lossy())))
            .collect()
    }

    /// Returns how many tasks changed something. `scratch` and `sockets` are private folders for
    /// this run.
    pub fn run(
        &self,
        ui: &Ui,
        invocation: &Invocation,
        scratch: &Path,
        sockets: &Path,
    ) -> Result<usize> {
        let Invocation { playbook, inventory, .. } = *invocation;
        self.unpack_playbooks()?;
        let mut log = save::open_log(&self.log)?;
        let spelled = ui.clean(&format!(
            "{} {}",
            self.spelled_environment().join(" "),
            self.spelled(playbook, inventory)
        ));
        writeln!(log, "\n# {}\n# {spelled}", jiff::Timestamp::now().strftime("%F %T UTC"))?;
        ui.debug(|| spelled);

        let mut command = self.command(playbook, inventory, &Lists::of(playbook).fitted(scratch)?);
        command.envs(self.environment()).env("ANSIBLE_SSH_CONTROL_PATH_DIR", sockets);
        let events = self.add_private_files(&mut command, scratch)?;
        let mut follower = Follower::new(ui, self.verbosity == 0);
        let status = self.follow(ui, command, events, &mut log, &mut follower, invocation);

        follower.verdict(status?, &playbook.file, &invocation.expected).or_else(|findings| {
            ui.say("");
            ui.findings(&findings, &Source::default());
            let fix = format!(
                "fix the cause, and run the same command again.\nThe full log is {}",
                self.log.display()
            );
            bail!(Finding::error("playbook-failed", format!("{} failed", playbook.file)).fix(fix))
        })
    }

    fn command(&self, playbook: &Playbook, inventory: &Path, lists: &Lists) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("-i").arg(inventory).arg(self.toolchain.folder.join(&playbook.file));
        if !playbook.limit.is_empty() {
            command.arg("--limit").arg(&lists.limit);
        }
        if !playbook.vars.is_empty() {
            command.arg("--extra-vars").arg(&lists.vars);
        }
        command
            .args((self.verbosity > 0).then(|| format!("-{}", "v".repeat(self.verbosity.into()))))
            .args(&playbook.args)
            .args(&self.args);
        command
    }

    fn environment(&self) -> Vec<(&'static str, OsString)> {
        let checkout_config =
            Some(self.toolchain.folder.join("ansible.cfg")).filter(|config| config.is_file());
        let defaults = self.toolchain.env.iter().map(|(name, value)| (*name, value.into()));
        // Steps are silent for minutes, and a NAT forgets an idle connection. It would hide a
        // config's own value.
        let has_config =
            self.config.is_some() || checkout_config.is_some() || has_config_of_the_user();
        let keepalive =
            (!has_config).then(|| ("ANSIBLE_SSH_EXTRA_ARGS", "-o ServerAliveInterval=30".into()));
        let defaults = defaults
            .chain(keepalive)
            .chain([("ANSIBLE_FORKS", self.forks.to_string().into())])
            .chain(checkout_config.map(|config| ("ANSIBLE_CONFIG", config.into())));
        let mut environment: indexmap::IndexMap<_, OsString> =
            defaults.filter(|(name, _)| std::env::var_os(name).is_none()).collect();
        environment.extend(self.config.as_ref().map(|config| ("ANSIBLE_CONFIG", config.into())));
        environment.extend(
            [
                LOCALE,
                // Upstream's configs turn these off.
                ("ANSIBLE_HOST_KEY_CHECKING", "true"),
                ("ANSIBLE_SSH_HOST_KEY_CHECKING", "true"),
                // Otherwise a broken inventory is partly loaded, and the run exits 0.
                ("ANSIBLE_INVENTORY_UNPARSED_FAILED", "true"),
                ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true"),
                // We keep the log ourselves: private, and with secrets masked.
                ("ANSIBLE_LOG_PATH", "/dev/null"),
            ]
            .map(|(name, value)| (name, value.into())),
        );
        environment.into_iter().collect()
    }

    /// Adds the callback that reports progress, and the secrets. Returns the file of events.
    fn add_private_files(&self, command: &mut Command, scratch: &Path) -> Result<File> {
        let write = |name: &str, text: &str| {
            fs::write(scratch.join(name), text).map(|()| scratch.join(name))
        };
        write("ooinstall_events.py", include_str!("ooinstall_events.py"))?;
        let events = write("events", "")?;
        let plugins = std::env::var("ANSIBLE_CALLBACK_PLUGINS")
            .unwrap_or("~/.ansible/plugins/callback:/usr/share/ansible/plugins/callback".into());
        command
            .env("OOINSTALL_EVENTS", &events)
            .env("ANSIBLE_CALLBACK_PLUGINS", format!("{}:{plugins}", scratch.display()));
        command.envs([
            ("PYTHONUNBUFFERED", "1"),
            ("ANSIBLE_NOCOLOR", "1"),
            ("ANSIBLE_NOCOWS", "1"),
            ("ANSIBLE_RETRY_FILES_ENABLED", "false"),
        ]);
        // OpenShift's own pattern leaves out the port, and so mixes up hosts behind one address.
        command.env("ANSIBLE_SSH_CONTROL_PATH", "%(directory)s/%%C");
        if let Some(password) = &self.vault_password {
            command.arg("--vault-password-file").arg(write("vault", password)?);
        }
        if let Value::Map(secrets) = self.secret_vars.to_value()
            && !secrets.is_empty()
        {
            command
                .arg("--extra-vars")
                .arg(format!("@{}", write("secrets.yml", &emit::document(&secrets))?.display()));
        }
        Ok(File::open(events)?)
    }

    fn unpack_playbooks(&self) -> Result<()> {
        for (path, contents) in &self.toolchain.files {
            let path = self.toolchain.folder.join(path);
            if fs::read(&path).ok().as_deref() != Some(*contents) {
                save::create_private_dir(save::folder_of(&path))
                    .and_then(|()| fs::write(&path, contents))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn follow(
        &self,
        ui: &Ui,
        command: Command,
        events: File,
        log: &mut File,
        follower: &mut Follower,
        invocation: &Invocation,
    ) -> Result<ExitStatus> {
        let Invocation { may_go_on, patience, on_stall, .. } = *invocation;
        let (mut session, output) = start(command, self.sudo_password.as_deref())
            .with_context(|| format!("cannot run {}", self.program.display()))?;
        let mut events = BufReader::new(events);
        let mut event = String::new();
        let mut stopped_at = None;
        loop {
            let status = session.0.try_wait()?;
            // After its end, one more tick collects what it wrote last.
            let next_line = || {
                output
                    .recv_timeout(TICK)
                    .map_err(|error| {
                        (error == mpsc::RecvTimeoutError::Disconnected)
                            .then(|| std::thread::sleep(TICK))
                    })
                    .ok()
            };
            for line in
                std::iter::from_fn(next_line).take(if status.is_some() { usize::MAX } else { 20 })
            {
                let line = ui.clean(&line);
                // A full disk must not stop a run half way.
                let _ = writeln!(log, "{line}");
                follower.on_output(&line);
                if self.verbosity > 0 {
                    ui.say(&line);
                }
            }
            while events.read_line(&mut event)? > 0 && event.ends_with('\n') {
                follower.on_event(&std::mem::take(&mut event));
            }
            follower.show_slow_task();
            if let Some(hosts) = follower.name_stall(patience) {
                on_stall(&hosts);
            }
            let Err(why) =
                interrupt::check().map_err(anyhow::Error::from).and_then(|()| may_go_on())
            else {
                match status {
                    Some(status) => return Ok(status),
                    None => continue,
                }
            };
            match stopped_at {
                None => {
                    session.signal(Signal::INT);
                    stopped_at = Some(Instant::now());
                }
                Some(since) if status.is_some() || since.elapsed() > GRACE => {
                    session.signal(Signal::KILL);
                    return Err(why);
                }
                Some(_) => {}
            }
        }
    }
}

/// The two arguments that grow with the number of hosts.
struct Lists {
    limit: String,
    vars: String,
}

impl Lists {
    fn of(playbook: &Playbook) -> Self {
        Self { limit: playbook.limit.join(","), vars: emit::inline(&playbook.vars.to_value()) }
    }

    /// Puts one that is too long for an argument into a file in `folder`.
    fn fitted(self, folder: &Path) -> std::io::Result<Self> {
        let fit = |argument: String, file: &str, as_contents: fn(&str) -> String| {
            if argument.len() <= LONGEST_ARGUMENT {
                return Ok(argument);
            }
            let path = folder.join(file);
            fs::write(&path, as_contents(&argument)).map(|()| format!("@{}", path.display()))
        };
        let limit = fit(self.limit, "limit", |hosts| hosts.replace(',', "\n"))?;
        Ok(Self { limit, vars: fit(self.vars, "vars.yml", str::to_owned)? })
    }
}

/// Starts Ansible with both its streams on one blocking pipe, and hands out the lines.
fn start(
    mut command: Command,
    sudo_password: Option<&str>,
) -> std::io::Result<(Session, Receiver<String>)> {
    let ((reader, writer), (keyboard, mut keys)) = (std::io::pipe()?, std::io::pipe()?);
    if let Some(password) = sudo_password {
        // In a session of its own it has no terminal, and asks on stdin instead.
        command.arg("--ask-become-pass").env("PYTHONWARNINGS", "ignore:Can not control echo");
        writeln!(keys, "{password}")?;
    }
    drop(keys);
    let session =
        Session::start(command.stdin(keyboard).stdout(writer.try_clone()?).stderr(writer))?;
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(reader)
            .split(b'\n')
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    Ok((session, lines))
}

/// In any of the places where Ansible looks for one.
fn has_config_of_the_user() -> bool {
    let mut places = ["ansible.cfg", "/etc/ansible/ansible.cfg"]
        .map(PathBuf::from)
        .into_iter()
        .chain(std::env::home_dir().map(|home| home.join(".ansible.cfg")));
    std::env::var_os("ANSIBLE_CONFIG").is_some() || places.any(|place| place.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_that_stalls_is_named_once_with_the_host_that_it_waits_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let settings = "ansible_connection=local ansible_python_interpreter=/usr/bin/python3";
        fs::write(
            path("hosts"),
            format!("quick\nslow\n[all:vars]\n{}", settings.replace(' ', "\n")),
        )
        .unwrap();
        let task = format!(
            "{{shell: 'until [ -f {} ]; do sleep 0.1; done', when: inventory_hostname == 'slow'}}",
            path("released").display()
        );
        fs::write(path("wait.yml"), format!("[{{hosts: all, gather_facts: no, tasks: [{task}]}}]"))
            .unwrap();
        let ansible = Ansible {
            program: "ansible-playbook".into(),
            toolchain: Toolchain::new(folder.path()),
            config: None,
            log: path("log"),
            verbosity: 0,
            forks: 1,
            args: Vec::new(),
            vault_password: None,
            secret_vars: Vars::default(),
            sudo_password: None,
        };
        let stalls = std::cell::RefCell::new(Vec::new());
        let on_stall = |hosts: &[String]| {
            stalls.borrow_mut().push(hosts.to_vec());
            fs::write(path("released"), "").unwrap();
        };
        let invocation = Invocation {
            playbook: &Playbook::new("wait.yml"),
            inventory: &path("hosts"),
            expected: vec!["slow".into()],
            may_go_on: &|| Ok(()),
            patience: Duration::from_secs(5),
            on_stall: &on_stall,
        };
        ansible.run(&Ui::new(false, false), &invocation, folder.path(), folder.path()).unwrap();
        assert_eq!(stalls.into_inner(), [["slow"]]);
    }

    #[test]
    fn ansible_runs_on_a_limit_that_is_too_long_for_an_argument() {
        let folder = tempfile::tempdir().unwrap();
        let names: Vec<String> = (0..600).map(|number| format!("{number:0250}.test")).collect();
        let playbook = Playbook::new("list.yml")
            .limit(names[1..].iter().map(String::as_str))
            .var("node", names.join(","));
        fs::write(folder.path().join("hosts"), names.join("\n")).unwrap();
        fs::write(folder.path().join("list.yml"), "[{hosts: '{{ node }}'}]").unwrap();
        let Lists { limit, vars } = Lists::of(&playbook).fitted(folder.path()).unwrap();
        let mut command = Command::new("ansible-playbook");
        command.args([
            "-i",
            "hosts",
            "list.yml",
            "--list-hosts",
            "--limit",
            &limit,
            "--extra-vars",
            &vars,
        ]);
        let listed = command
            .current_dir(&folder)
            .env(LOCALE.0, LOCALE.1)
            .output()
            .expect("scripts/test installs Ansible");
        assert!(String::from_utf8_lossy(&listed.stdout).contains("hosts (599):"), "{listed:?}");
    }
}
