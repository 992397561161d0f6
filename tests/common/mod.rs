//! Runs the real binary in a folder of its own, with a cleared environment.

#![allow(dead_code, reason = "each test program uses its own part of this")]

pub mod sshd;
pub mod terminal;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const CONFIG: &str = "installer.cfg.yml";

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with_config(text: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write(CONFIG, text);
        sandbox
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Any program, with this folder as its home and working directory.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.root());
        command.env("LC_ALL", "C.UTF-8").current_dir(self.root());
        command
    }

    /// `ooinstall -c installer.cfg.yml ARGS`, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_ooinstall"));
        command.args(["-c", CONFIG]).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// What the real `ansible-inventory --list` reads from a file.
    pub fn ansible_reads(&self, name: &str) -> Value {
        let mut command = self.program("ansible-inventory");
        command
            .env("ANSIBLE_INVENTORY_ENABLED", "yaml,ini")
            .env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true");
        Outcome::of(command.args(["-i", name, "--list"])).success().json()
    }

    /// What Ansible reads from the output of `ooinstall inventory ARGS`.
    pub fn inventory(&self, args: &[&str]) -> Value {
        self.write("generated", self.run(&[&["inventory"], args].concat()).success().stdout);
        self.ansible_reads("generated")
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let program = command.get_program().to_owned();
        let output = command
            .stdin(Stdio::null())
            .output()
            .unwrap_or_else(|error| panic!("{program:?}: {error}; run scripts/test"));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "`{text}` is not in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "`{text}` is not in:\n{}", self.stdout);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Without root a test is skipped, which it never is in CI.
pub fn has_root() -> bool {
    let is_root = rustix::process::geteuid().is_root();
    if !is_root {
        assert!(std::env::var_os("CI").is_none(), "the tests with hosts need root");
        eprintln!("skipped: the tests with hosts need root");
    }
    is_root
}
