//! Whole runs with the real `ansible-playbook`, against real sshd processes.

mod common;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use common::sshd::{ADDRESS, Hosts};
use common::terminal::{CTRL_C, Terminal};
use common::{CONFIG, Outcome, Sandbox};
use rustix::process::{Pid, Signal, kill_process};

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/checkout");
const TWO_HOSTS: &str = "\
    - connect_to: 127.0.0.1 # the master
      public_hostname: console.example.com
      roles: [master, node]
    - {connect_to: 127.0.0.2, roles: [node]}";
/// These hosts are one machine, which preflight rightly objects to.
const UNATTENDED: [&str; 5] =
    ["-u", "--accept-new-host-keys", "--no-verify", "--skip-check", "all"];

struct Site {
    sandbox: Sandbox,
    hosts: Hosts,
}

/// Returns from a test that cannot have hosts.
macro_rules! site {
    ($count:expr, $hosts:expr, $variables:expr) => {{
        let sandbox = Sandbox::new();
        let Some(hosts) = Hosts::start(&sandbox, $count) else { return };
        let ssh = format!("ansible_ssh_common_args: -F {}", sandbox.path("ssh_config").display());
        sandbox.write(
            CONFIG,
            format!(
                "version: v2\nvariant: origin\ndeployment:\n  {ssh}\n  {}\n  hosts:\n    {}\n",
                $variables, $hosts
            ),
        );
        Site { sandbox, hosts }
    }};
}

impl Site {
    fn command(&self, args: &[&str]) -> Command {
        self.hosts.inside(
            &self.sandbox.command(
                &[&["-a", CHECKOUT, "--ansible-playbook", "ansible-playbook"], args].concat(),
            ),
        )
    }

    fn unattended(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(&[&UNATTENDED, args].concat()))
    }

    fn is_installed(&self, host: usize) -> bool {
        self.hosts.file(host, "/etc/origin/node/node-config.yaml").is_some()
    }
}

#[test]
fn an_unattended_install_fills_only_the_gaps_and_is_not_repeated_unasked() {
    let site = site!(2, TWO_HOSTS, "motto: !unsafe \"it's {{ not }} a # template\"");
    site.unattended(&["install"])
        .success()
        .says("Record what arrived")
        .says("Installed but NOT verified")
        .never_says("Start the node");
    assert_eq!(
        site.hosts.file(2, "/etc/origin/arrived").unwrap(),
        "node-config-compute it's {{ not }} a # template"
    );

    let config = site.sandbox.read(CONFIG);
    for kept_or_added in [
        "127.0.0.1 # the master",
        "public_hostname: console.example.com",
        "hostname: host1",
        "hostname: host2",
        "variant_version: \"3.11\"",
    ] {
        assert!(config.contains(kept_or_added), "{kept_or_added} in {config}");
    }
    assert!(!config.contains("ansible_inventory_path"));
    assert!(site.sandbox.read(".ooinstall/installer.cfg.yml/ansible.log").contains("PLAY RECAP"));

    site.unattended(&["install"]).exits(1).says("already-installed").says("127.0.0.1, 127.0.0.2");
    site.unattended(&["install", "--force"])
        .success()
        .says("deploy_cluster.yml finished")
        .says("with 0 changes");
    assert_eq!(site.sandbox.read(CONFIG), config);
}

#[test]
fn an_interactive_install_shows_the_host_key_and_the_facts_first() {
    let site = site!(1, "- {connect_to: 127.0.0.1, roles: [master, node]}", "");
    let fingerprint =
        Outcome::of(site.sandbox.program("ssh-keygen").args(["-lf", "host_key.pub"])).stdout;
    let mut terminal =
        Terminal::start(&site.command(&["install", "--no-verify", "--skip-check", "all"]));
    terminal
        .asks("Trust these keys")
        .sees(fingerprint.split(' ').nth(1).unwrap())
        .answer("Trust these keys", "y");
    terminal.sees(ADDRESS).defaults_until("Start the install?");
    assert!(!site.is_installed(1));
    terminal.answer("Start the install?", "y").sees("Rehearse the install").exits(0);
    assert!(site.is_installed(1) && site.sandbox.read(CONFIG).contains(&format!("ip: {ADDRESS}")));

    Terminal::start(&site.command(&["uninstall"]))
        .sees("- remove 127.0.0.1")
        .answer("Destroy this cluster", "")
        .exits(1);
    assert!(site.is_installed(1));
    // A cluster with a name is not destroyed by a yes.
    site.sandbox.write(CONFIG, format!("name: prod\n{}", site.sandbox.read(CONFIG)));
    Terminal::start(&site.command(&["uninstall"]))
        .answer("Type its name, prod", "y")
        .sees("not its name")
        .send(CTRL_C)
        .exits(130);
    assert!(site.is_installed(1));
    Terminal::start(&site.command(&["uninstall"]))
        .answer("Type its name, prod", "prod")
        .sees("Uninstalled and verified")
        .exits(0);
    assert!(!site.is_installed(1));
}

#[test]
fn a_failing_task_is_named_and_the_run_can_simply_be_repeated() {
    let site = site!(2, TWO_HOSTS, "");
    let fail = "--ansible-arg=-erehearsal_fails_on=127.0.0.2";
    let failed = site.unattended(&["install", fail]).exits(1);
    failed
        .says("the task \"Start the node\" failed\n  on: 127.0.0.2\n    the rehearsed service did not start")
        .says("ansible.log");
    assert!(site.is_installed(1));
    site.unattended(&["install"]).success();

    site.unattended(&["uninstall", fail]).exits(1).says("the rehearsed service did not stop");
    Outcome::of(&mut site.command(&[
        "-u",
        "uninstall",
        "--ansible-arg=-erehearsal_spares=127.0.0.2",
    ]))
    .exits(1)
    .says("not seen to be gone from 127.0.0.2");
}

#[test]
fn success_is_not_claimed_for_a_run_that_did_nothing_or_a_cluster_that_is_not_there() {
    let site = site!(2, TWO_HOSTS, "");
    site.unattended(&["install", "--ansible-arg=-erehearsal_hosts=nobody"])
        .exits(1)
        .says("touched none of 127.0.0.1, 127.0.0.2");
    let unverified =
        Outcome::of(&mut site.command(&["-u", "install", "--skip-check", "all", "--timeout", "1"]))
            .exits(1)
            .says("not-ready");
    assert!(
        site.is_installed(2) && !unverified.stderr.contains("Installed"),
        "{}",
        unverified.stderr
    );
}

#[test]
fn each_host_that_cannot_be_reached_is_named_with_the_reason() {
    let site = site!(1, TWO_HOSTS, "");
    let run = |flag| Outcome::of(&mut site.command(&["-u", "install", flag]));
    run("--force")
        .exits(1)
        .says("the host key is not known\n  on: 127.0.0.1")
        .says("--accept-new-host-keys");
    assert!(!site.sandbox.path("known_hosts").exists());
    run("--accept-new-host-keys").exits(1).says("the SSH connection is refused\n  on: 127.0.0.2");
    assert!(!site.is_installed(1));
}

#[test]
fn a_dry_run_shows_the_commands_and_writes_nothing() {
    let site = site!(2, TWO_HOSTS, "");
    for command in ["status", "kubeconfig"] {
        site.unattended(&[command]).exits(1).says("no control-plane host has a cluster on it");
    }
    let config = site.sandbox.read(CONFIG);
    let plan = site.unattended(&["install", "--dry-run", "--format", "json"]).success().json();
    assert_eq!(
        (&plan["changes"][1]["host"], &plan["changes"][1]["change"]),
        (&"127.0.0.2".into(), &"added".into())
    );
    let command = format!(
        "ansible-playbook -i {} {CHECKOUT}/playbooks/deploy_cluster.yml",
        site.sandbox.path("hosts").display()
    );
    assert!(plan["steps"][0]["commands"][1].as_str().unwrap().ends_with(&command), "{plan}");
    assert!(
        site.sandbox.read(CONFIG) == config
            && !site.sandbox.path("hosts").exists()
            && !site.sandbox.path(".ooinstall").exists()
    );
}

#[test]
fn ctrl_c_stops_ansible_and_all_that_it_started() {
    let site = site!(2, TWO_HOSTS, "");
    let pid_file = site.sandbox.path("task.pid");
    let slow = format!("--ansible-arg=-erehearsal_pid_file={}", pid_file.display());
    let mut terminal =
        Terminal::start(&site.command(&[&UNATTENDED[..], &["install", &slow]].concat()));
    terminal.sees("Take a long time");
    let task = PathBuf::from(format!(
        "/proc/{}/cmdline",
        wait_for(|| std::fs::read_to_string(&pid_file).ok().filter(|pid| pid.ends_with('\n')))
            .trim()
    ));

    site.unattended(&["install"]).exits(1).says("another ooinstall is changing");
    site.sandbox.write("other/installer.cfg.yml", site.sandbox.read(CONFIG));
    let mut elsewhere = site.command(&[&UNATTENDED[..], &["install", "--force"]].concat());
    Outcome::of(elsewhere.current_dir(site.sandbox.path("other")))
        .exits(1)
        .says("another ooinstall is changing this cluster: process");

    terminal.send(CTRL_C).exits(130);
    wait_for(|| std::fs::read(&task).unwrap_or_default().is_empty().then_some(()));
    site.unattended(&["install"]).success();
}

#[test]
fn a_run_under_nohup_survives_a_hangup() {
    let site = site!(2, TWO_HOSTS, "");
    let (run, output) =
        (site.command(&[&UNATTENDED[..], &["install"]].concat()), site.sandbox.path("output"));
    let mut nohup = site.sandbox.program("nohup");
    nohup.arg(run.get_program()).args(run.get_args()).stdin(Stdio::null()).stdout(Stdio::null());
    let mut child = nohup.stderr(std::fs::File::create(&output).unwrap()).spawn().unwrap();
    wait_for(|| site.sandbox.read("output").contains("[1/").then_some(()));
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    assert!(
        child.wait().unwrap().success() && site.is_installed(2),
        "{}",
        site.sandbox.read("output")
    );
}

#[test]
fn a_second_signal_leaves_no_secret_behind() {
    let site = site!(2, TWO_HOSTS, "");
    // It stands for an Ansible that does not stop, and tells where its private files are.
    site.sandbox.write(
        "stubborn",
        "#!/bin/sh\ntrap '' INT\necho \"$OOINSTALL_EVENTS\" >private\nexec sleep 60\n",
    );
    std::fs::set_permissions(site.sandbox.path("stubborn"), std::fs::Permissions::from_mode(0o700))
        .unwrap();
    let mut run = site.hosts.inside(
        &site.sandbox.command(
            &[&UNATTENDED[..], &["-a", CHECKOUT, "--ansible-playbook", "./stubborn", "install"]]
                .concat(),
        ),
    );
    let mut child = run.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let events = wait_for(|| {
        std::fs::read_to_string(site.sandbox.path("private"))
            .ok()
            .filter(|path| path.ends_with("events\n"))
    });
    let folder = Path::new(events.trim()).parent().unwrap();
    assert!(folder.is_dir());
    for signal in [Signal::INT, Signal::TERM] {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    assert_eq!((child.wait().unwrap().code(), folder.exists()), (Some(130), false));
}

#[test]
fn a_vault_value_arrives_decrypted() {
    let site = site!(2, TWO_HOSTS, "motto: VAULT");
    site.sandbox.write("password", "open sesame");
    let vault = Outcome::of(site.sandbox.program("ansible-vault").args([
        "encrypt_string",
        "--vault-password-file",
        "password",
        "hush",
    ]))
    .success();
    site.sandbox.write(CONFIG, site.sandbox.read(CONFIG).replace("VAULT", vault.stdout.trim()));
    site.unattended(&["install", "--vault-password-file", "password"]).success();
    assert_eq!(site.hosts.file(2, "/etc/origin/arrived").unwrap(), "node-config-compute hush");
}

#[test]
fn a_secret_is_in_no_message_log_argument_or_readable_file() {
    let secrets = ["in-a-url", "in-a-variable", "in-a-token"];
    let variables = "proxy_http: http://me:in-a-url@127.0.0.1:3128\n  oreg_auth_password: in-a-variable\n  cluster_token: [in-a-token]";
    let site = site!(2, TWO_HOSTS, variables);
    let assert_clean = |what: &str, text: &str| {
        secrets
            .iter()
            .for_each(|secret| assert!(!text.contains(secret), "{secret} in {what}: {text}"))
    };
    // With no API here, the commands that need one fail; the simulated cluster and the lab take
    // those further.
    let failing = ["status", "kubeconfig", "scaleup", "remove", "upgrade", "apply", "init"];
    let commands = "validate|summary|inventory -o copy|init|preflight --format json|install --dry-run|install|status|kubeconfig|scaleup 127.0.0.3|remove 127.0.0.2|upgrade -l|apply|uninstall";
    for command in commands.split('|') {
        let output = std::fs::File::create(site.sandbox.path("output")).unwrap();
        let mut run = site.command(
            &[&UNATTENDED[..], &["-v", "-d"], &command.split(' ').collect::<Vec<_>>()].concat(),
        );
        let mut child = run
            .stdin(Stdio::null())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap();
        while child.try_wait().unwrap().is_none() {
            for process in std::fs::read_dir("/proc").unwrap().flatten() {
                assert_clean(
                    "an argument",
                    &String::from_utf8_lossy(
                        &std::fs::read(process.path().join("cmdline")).unwrap_or_default(),
                    ),
                );
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let is_failing = failing.iter().any(|name| command.starts_with(name));
        assert_eq!(
            child.wait().unwrap().code(),
            Some(is_failing.into()),
            "{command}: {}",
            site.sandbox.read("output")
        );
        assert_clean(command, &site.sandbox.read("output"));
    }
    assert!(
        site.sandbox
            .read(".ooinstall/installer.cfg.yml/ansible.log")
            .contains("http://me:********@127.0.0.1")
    );
    for file in files_below(site.sandbox.root()).iter().filter(|file| !file.ends_with(CONFIG)) {
        if ["hosts", "copy"].iter().any(|inventory| file.ends_with(inventory)) {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        } else {
            assert_clean(
                &file.display().to_string(),
                &String::from_utf8_lossy(&std::fs::read(file).unwrap()),
            );
        }
    }
}

#[test]
fn what_is_wrong_on_this_machine_is_said_before_any_host_is_contacted() {
    let sandbox = Sandbox::with_config(
        "version: v2\nvariant: origin\ndeployment:\n  hosts: [{connect_to: 127.0.0.1:1, roles: [master, node]}]\n",
    );
    sandbox.run(&["install", "-a", CHECKOUT]).exits(1).says("no terminal").says("-u");
    sandbox
        .run(&["-u", "install", "-a", "nowhere"])
        .exits(1)
        .says("git clone --branch release-3.11");
    sandbox
        .run(&["-u", "install", "-a", CHECKOUT])
        .exits(1)
        .says("from 2.5.7 and below 2.10")
        .says("--install-ansible");
    Outcome::of(sandbox.command(&["-u", "install", "-a", CHECKOUT]).env("PATH", "/nowhere"))
        .exits(1)
        .says("ansible-missing");
    sandbox.write("old/.tito/packages/openshift-ansible", "3.9.103-1 ./\n");
    sandbox.write("old/playbooks/deploy_cluster.yml", "");
    sandbox.run(&["-u", "install", "-a", "old"]).exits(1).says("the playbooks of 3.9, not of 3.11");
}

fn wait_for<T>(found: impl Fn() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match found() {
            Some(found) => return found,
            None => assert!(start.elapsed() < Duration::from_secs(90), "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_below(&path)
            } else {
                Vec::from_iter(path.is_file().then_some(path))
            }
        })
        .collect()
}
