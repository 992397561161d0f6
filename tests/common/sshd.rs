//! Real sshd processes on loopback, in namespaces of their own: each has its own name and `/etc`,
//! and nothing that a test does to them reaches this machine. Making them takes root.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{Outcome, Sandbox};

pub struct Hosts {
    /// The first holds the network namespace.
    processes: Vec<Child>,
}

/// The address of every host on its default route. That route leads nowhere.
pub const ADDRESS: &str = "198.18.0.1";

impl Hosts {
    /// Starts `hostN` at `127.0.0.N` for N from 1. `None` means that the test is skipped, which it
    /// never is in CI.
    pub fn start(sandbox: &Sandbox, count: u8) -> Option<Self> {
        if !super::has_root() {
            return None;
        }
        for key in ["id", "host_key"] {
            Outcome::of(
                sandbox.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", key]),
            )
            .success();
        }
        let root = sandbox.root().display();
        sandbox.write(
            "ssh_config",
            format!("IdentityFile {root}/id\nUserKnownHostsFile {root}/known_hosts\nKexAlgorithms curve25519-sha256\n"),
        );

        let network = format!("ip link set lo up; ip link add eth0 type veth peer name end0; ip addr add {ADDRESS}/24 dev eth0
            ip link set eth0 up; ip link set end0 up; ip route add default via 198.18.0.254; echo listening >&2; exec sleep 600");
        let mut hosts = Self {
            processes: vec![listening(
                sandbox.program("unshare").args(["--net", "sh", "-ec", &network]),
            )],
        };
        for number in 1..=count {
            let boot = format!(
                "hostname host{number}; mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /root; mkdir /run/sshd /run/etc /run/work
                mount -t overlay overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work /etc
                printf %032x {number} >/etc/machine-id
                exec /usr/sbin/sshd -D -e -f /dev/null -h {root}/host_key -o ListenAddress=127.0.0.{number} -o PidFile=none \\
                    -o AuthorizedKeysFile={root}/id.pub -o StrictModes=no -o 'Subsystem sftp internal-sftp'"
            );
            hosts.processes.push(listening(&mut hosts.inside(
                sandbox.program("unshare").args(["--mount", "--uts", "sh", "-ec", &boot]),
            )));
        }
        Some(hosts)
    }

    /// The same command, run where the hosts are.
    pub fn inside(&self, command: &Command) -> Command {
        let mut inside = Command::new("nsenter");
        inside
            .arg(format!("--net=/proc/{}/ns/net", self.processes[0].id()))
            .arg(command.get_program())
            .args(command.get_args());
        inside
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        inside.current_dir(command.get_current_dir().unwrap());
        inside
    }

    /// A file as that host sees it.
    pub fn file(&self, number: usize, path: &str) -> Option<String> {
        std::fs::read_to_string(format!("/proc/{}/root{path}", self.processes[number].id())).ok()
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        for process in &mut self.processes {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

fn listening(command: &mut Command) -> Child {
    let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    let mut said = Vec::new();
    assert!(
        lines
            .by_ref()
            .inspect(|line| said.push(line.clone()))
            .any(|line| line.contains("listening")),
        "a host did not start: {said:?}"
    );
    std::thread::spawn(move || lines.count());
    child
}
