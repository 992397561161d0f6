//! Someone with a folder and a config, who runs the real command line against a world.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard};

use clap::Parser;
use tempfile::TempDir;

use super::transport::Simulated;
use super::upstream::Upstream;
use super::world::{OLD, World, is_master};
use crate::commands::{Cli, run_with};
use crate::ui::Ui;

pub struct Operator {
    transport: Simulated,
    folder: TempDir,
    /// The name of the config that commands are given.
    pub file: &'static str,
}

/// What a command printed, with its lines joined.
#[derive(Debug)]
pub struct Said {
    pub is_success: bool,
    pub stdout: String,
    pub all: String,
    /// What it did to the world.
    pub effects: Vec<String>,
}

#[derive(Clone, Default)]
struct Kept(Arc<Mutex<Vec<u8>>>);

/// A config of these machines. `m[1:3]` is a range, and `w1+KEY+KEY` has more keys, with `=` for
/// `: `.
pub fn config(hosts: &str) -> String {
    let mut text = format!(
        "version: v2\nvariant: kubernetes\nvariant_version: {OLD}\ndeployment:\n  kube_network: bridge\n  hosts:\n"
    );
    for host in hosts.split(' ') {
        let name = host.split('+').next().unwrap();
        let keys = host[name.len()..].replace('+', ", ").replace('=', ": ");
        let roles = if name.ends_with("lb") {
            "master_lb"
        } else if is_master(name) {
            "master, node"
        } else {
            "node"
        };
        text += &format!("    - {{connect_to: '{name}.sim.test', roles: [{roles}]{keys}}}\n");
    }
    text
}

impl Operator {
    pub fn new(world: World, hosts: &str) -> Self {
        Self::at(Simulated(Arc::new(Mutex::new(world))), &config(hosts))
    }

    /// With a cluster on these machines that has its record, and a config of all of them.
    pub fn with_cluster(names: &str) -> Self {
        let operator = Self::new(World::with(names), names);
        operator.run("apply").succeeds();
        operator
    }

    /// Another control machine, with a fresh folder and this config.
    pub fn colleague(&self, config: &str) -> Self {
        Self::at(self.transport.clone(), config)
    }

    fn at(transport: Simulated, config: &str) -> Self {
        // Every save is synced, which takes no time in memory.
        let folder = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let operator = Self { transport, folder, file: "cluster.yml" };
        operator.write(operator.file, config);
        operator
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.transport.world()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn config(&self) -> String {
        self.read(self.file)
    }

    #[track_caller]
    pub fn edit(&self, old: &str, new: &str) {
        assert!(self.config().contains(old), "`{old}` is not in:\n{}", self.config());
        self.write(self.file, &self.config().replacen(old, new, 1));
    }

    /// Nothing is waited for: the world changes only when it is told to.
    #[track_caller]
    pub fn run(&self, command: &str) -> Said {
        let config = self.path(self.file).display().to_string();
        let usual = [
            "ooinstall",
            "-u",
            "--timeout=0",
            "--parallel=1",
            "--ansible-playbook=ansible-playbook",
            "-c",
            &config,
        ];
        let cli = Cli::try_parse_from(usual.into_iter().chain(command.split(' '))).unwrap();
        let (stdout, stderr, transport) =
            (Kept::default(), Kept::default(), self.transport.clone());
        self.world().effects.clear();
        console::set_colors_enabled_stderr(false);
        let ui = Ui::on(stdout.clone(), stderr.clone(), true, false);
        let code = run_with(
            cli,
            ui,
            vec![Upstream::boxed()],
            Box::new(move |_, _| Ok(Box::new(transport.clone()))),
        );

        let mut world = self.world();
        world.fuse = None;
        let all = (stdout.text() + &stderr.text()).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(world.harms.is_empty(), "`{command}`: {:?}\n{}", world.harms, stderr.text());
        Said {
            is_success: code == ExitCode::SUCCESS,
            stdout: stdout.text(),
            all,
            effects: world.effects.clone(),
        }
    }
}

impl Said {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert!(self.is_success, "it failed: {}", self.all);
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert!(!self.is_success, "it succeeded: {}", self.all);
        self
    }

    /// It fails with this id, and has done nothing to any machine or cluster.
    #[track_caller]
    pub fn refuses(self, id: &str) -> Self {
        assert!(self.effects.is_empty(), "it did {:?}: {}", self.effects, self.all);
        self.fails().says(&format!("error[{id}]"))
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all.contains(text), "`{text}` is not in: {}", self.all);
        self
    }

    #[track_caller]
    pub fn says_in_order(self, texts: &[&str]) -> Self {
        let mut rest = self.all.as_str();
        for text in texts {
            let after = rest.split_once(text).map(|(_, after)| after);
            rest = after.unwrap_or_else(|| panic!("`{text}` is not in its place: {}", self.all));
        }
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.all.contains(text), "`{text}` is in: {}", self.all);
        self
    }

    /// Its effects, without the record, the marks and DNS, with commas.
    pub fn changes(&self) -> String {
        let changes = self.effects.iter().filter(|effect| {
            !["record", "dns"].contains(&effect.as_str()) && !effect.starts_with("mark ")
        });
        changes.map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Kept {
    fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl Write for Kept {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
