//! Probing, against a real sshd on loopback. Its `ip` and `nproc` are scripts, so that each of its
//! addresses looks like a machine of its own.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use crate::common::terminal::{CTRL_C, ESC};
use crate::common::{CONFIG, Outcome};
use crate::*;

const PROBE: &str = "Look at the hosts over SSH now?";
const WHICH_MACHINE: &str = "#!/bin/sh\nn=${SSH_CONNECTION% *}; n=${n##*.}\n";
const NPROC: &str = "case $n in 1) echo 16 ;; *) echo 4 ;; esac\n";
const IP: &str = r#"case "$*" in
*addr*)
  echo "2: eth0    inet 192.0.2.15/24 scope global eth0"
  echo "3: eth1    inet 198.51.100.$n/24 scope global eth1" ;;
*-4*) echo "default via 192.0.2.254 dev eth0" ;;
esac
"#;

struct Sshd {
    process: Child,
    sandbox: Sandbox,
    user: String,
}

impl Sshd {
    fn start() -> Self {
        Self::listening_on(2)
    }

    /// On this many addresses, from 127.0.0.1 on.
    fn listening_on(addresses: usize) -> Self {
        let listens: String =
            (1..=addresses).map(|last| format!("ListenAddress 127.0.0.{last}\n")).collect();
        let sandbox = Sandbox::new();
        let root = sandbox.root().display().to_string();
        for key in ["host_key", "key"] {
            Outcome::of(
                sandbox.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", key]),
            )
            .success();
        }
        for (name, script) in [("bin/ip", IP), ("bin/nproc", NPROC)] {
            sandbox.write(name, format!("{WHICH_MACHINE}{script}"));
            fs::set_permissions(sandbox.path(name), Permissions::from_mode(0o755)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        sandbox.write(
            "sshd_config",
            format!(
                "Port {port}\n{listens}HostKey {root}/host_key\nPidFile none\n\
                 AuthorizedKeysFile {root}/key.pub\nStrictModes no\nPasswordAuthentication no\n\
                 SetEnv PATH={root}/bin:/usr/bin:/bin HOME={root}\n"
            ),
        );
        sandbox.write(
            "ssh_config",
            format!(
                "Port {port}\nIdentityFile {root}/key\nIdentitiesOnly yes\nUserKnownHostsFile {root}/known_hosts\n"
            ),
        );
        // Only an sshd that runs as root needs this, and only root can make it.
        let _ = fs::create_dir("/run/sshd");
        let mut sshd = sandbox.program("/usr/sbin/sshd");
        let mut process = sshd
            .args(["-De", "-f"])
            .arg(sandbox.path("sshd_config"))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let log = BufReader::new(process.stderr.as_mut().unwrap()).lines().map_while(Result::ok);
        assert_eq!(
            log.filter(|line| line.contains("Server listening")).take(addresses).count(),
            addresses,
            "sshd did not start"
        );
        let user = Outcome::of(sandbox.program("id").arg("-un")).success().stdout.trim().to_owned();
        Self { process, sandbox, user }
    }

    fn init(&self, flags: &str) -> Command {
        let mut command = self.sandbox.command(&["init", "--ssh-user", &self.user]);
        command.args(flags.split_whitespace());
        command
            .env("ANSIBLE_SSH_ARGS", format!("-F {}", self.sandbox.path("ssh_config").display()));
        command
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn the_probe_shows_each_host_proposes_the_smaller_as_master_and_asks_for_the_interface() {
    let own_name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let own_name: String = own_name.trim().chars().take(12).collect();
    let sshd = Sshd::start();
    let mut terminal = Terminal::start(&sshd.init(""));
    terminal
        .defaults_until(HOSTS)
        .answer(HOSTS, "127.0.0.[1:3]")
        .defaults_until(PROBE)
        .answer(PROBE, "y");
    terminal
        .answer("Trust these keys", "y")
        .sees(&format!("127.0.0.1 {own_name}"))
        .sees("16 CPUs")
        .sees("4 CPUs")
        .sees("GiB");
    terminal.sees("warning[ssh-refused]").sees("on: 127.0.0.3");
    terminal
        .sees("eth0 such as 192.0.2.15; on 2 of 2 hosts; hosts share an address")
        .sees("> eth1");
    terminal
        .choose("Which interface", "eth0")
        .sees("`192.0.2.15` names two hosts")
        .answer("Which interface", "");
    save(terminal.answer("Which hosts form the control plane? [127.0.0.2]", ""));
    let summary = sshd.sandbox.run(&["summary", "--format", "json"]).success().json();
    let addresses: Vec<_> =
        summary["hosts"].as_array().unwrap().iter().map(|host| host["ip"].as_str()).collect();
    assert_eq!(addresses, [Some("198.51.100.1"), Some("198.51.100.2"), None]);
}

#[test]
fn a_virtual_address_is_proposed_for_masters_on_one_subnet_and_must_be_on_it() {
    let sshd = Sshd::start();
    let flags = "--master 127.0.0.[1:3] --probe --interface eth1 --accept-new-host-keys";
    let mut terminal = Terminal::start(&sshd.init(flags));
    terminal.defaults_until(WAY).answer(WAY, "").asks(NETWORK).send(CTRL_C).exits(130);

    let sshd = Sshd::listening_on(3);
    let mut terminal = Terminal::start(&sshd.init(flags));
    terminal.defaults_until(WAY).answer(WAY, "").answer(VIRTUAL_IP, "192.0.2.100");
    terminal.sees("not for a machine on the control plane's subnet, 198.51.100.0/24");
    save(terminal.answer(VIRTUAL_IP, "198.51.100.100"));
    assert_holds(&sshd.sandbox.read(CONFIG), &["198.51.100.100"]);
}

#[test]
fn three_machines_take_at_most_a_dozen_answers_and_the_probe_is_remembered() {
    let sshd = Sshd::listening_on(3);
    let mut command = sshd.init("--accept-new-host-keys");
    let mut terminal = Terminal::start(&command);
    terminal
        .defaults_until(HOSTS)
        .answer(HOSTS, "127.0.0.1-3")
        .defaults_until(PROBE)
        .answer(PROBE, "y");
    terminal.defaults_until(VIRTUAL_IP).answer(VIRTUAL_IP, "198.51.100.100").defaults_until(REVIEW);
    // The login came as a flag.
    assert!(terminal.answers < 12, "{} answers", terminal.answers);
    save(&mut terminal);

    let mut terminal = Terminal::start(command.args(["--force", "--master", "127.0.0.1"]));
    terminal.defaults_until(PROBE).answer(PROBE, "y").asks("Which interface").send(ESC);
    terminal.asks("over SSH now? [Y/n]").send(CTRL_C).exits(130);
}

#[test]
fn an_address_that_was_set_by_hand_is_kept() {
    let sshd = Sshd::start();
    let hosts = "[{connect_to: 127.0.0.1, ip: 203.0.113.1, roles: [master, node]}, {connect_to: 127.0.0.2, roles: node}]";
    sshd.sandbox.write(
        CONFIG,
        format!("version: v2\nvariant: kubernetes\ndeployment:\n  hosts: {hosts}\n"),
    );
    save(&mut Terminal::start(&sshd.init("--probe --interface eth1 --accept-new-host-keys")));
    assert_holds(&sshd.sandbox.read(CONFIG), &["ip: 203.0.113.1", "ip: 198.51.100.2"]);
}

#[test]
fn unattended_it_probes_only_on_request_and_fails_on_a_silent_host() {
    let sshd = Sshd::start();
    let run = |flags: &str| {
        Outcome::of(&mut sshd.init(&format!("-u --force --accept-new-host-keys {flags}")))
    };
    run("--master 127.0.0.3 --probe").exits(1).says("ssh-refused");
    assert!(!sshd.sandbox.path(CONFIG).exists());
    run("--master 127.0.0.1").success();
    assert!(!sshd.sandbox.path("known_hosts").exists());
    run("--master 127.0.0.1 --probe --interface eth9")
        .exits(1)
        .says("no host has an interface `eth9`");
    run("--master 127.0.0.1 --probe --interface eth1").success().says("16 CPUs");
    assert_holds(&sshd.sandbox.read(CONFIG), &["ip: 198.51.100.1"]);
}
