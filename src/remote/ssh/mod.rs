//! The real `Transport`: the system's `ssh`, with one lasting connection to each host, and Ansible.

mod channel;
mod dialogue;
mod failure;
mod host_keys;
mod lock;
mod shells;

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::ansible::{Ansible, Invocation};
use super::process::Output;
use super::script::Frame;
use super::target::Way;
use super::{
    Channel, ConnectOptions, Dialogue, LockAnswer, Reply, Shell, Target, Transport, parallel,
    process,
};
use crate::observed::{Failure, Reach};
use crate::ui::Ui;
use crate::ui::interrupt::{self, TempSecretPath};

/// The pauses before a connection that was turned away is tried again.
const RETRY_MILLIS: [u64; 5] = [200, 400, 800, 1200, 1600];

/// It closes its connections when dropped.
pub(crate) struct Ssh<'a> {
    ui: &'a Ui,
    settings: ConnectOptions,
    /// Holds the connections' sockets.
    sockets: TempSecretPath,
    idle: shells::IdleShells,
    /// The user is asked about new host keys once.
    has_declined_keys: Mutex<bool>,
}

impl Transport for Ssh<'_> {
    /// The script travels on stdin.
    fn run(
        &self,
        target: &Target,
        shell: &Shell,
        script: &str,
        deadline: Duration,
    ) -> Reach<Reply> {
        let frame = Frame::new()?;
        let input = shell.opening.clone() + &frame.around(script);
        until_let_in(|| {
            let mut command = self.command(target, &[], &shell.program)?;
            let deadline = self.settings.connect_timeout + deadline;
            let output =
                process::run(&mut command, input.as_bytes(), deadline).map_err(failure::of_stop)?;
            Ok(frame.reply(&output.stdout, &output.stderr).ok_or(output))
        })
    }

    fn ask(
        &self,
        target: &Target,
        shell: &Shell,
        script: &str,
        deadline: Duration,
    ) -> Reach<Reply> {
        let deadline = self.settings.connect_timeout + deadline;
        until_let_in(|| self.ask_shell(target, shell, script, deadline))
    }

    fn converse(&self, target: &Target, shell: &Shell) -> Reach<Box<dyn Dialogue>> {
        Ok(Box::new(dialogue::ShellDialogue::new(self.take_shell(target, shell)?)?))
    }

    fn open(
        &self,
        target: &Target,
        shell: &Shell,
        script: &str,
        patience: Duration,
    ) -> Reach<Box<dyn Channel>> {
        Ok(Box::new(channel::SshChannel::start(self, target, shell, script, patience)?))
    }

    fn lock(&self, target: &Target, shell: &Shell, holder: &str) -> Result<LockAnswer> {
        lock::take(self, target, shell, holder)
    }

    fn play(&self, ansible: &Ansible, invocation: &Invocation) -> Result<usize> {
        let scratch = private_folder()?;
        let sockets = private_folder()?;
        let changes = ansible.run(self.ui, invocation, scratch.path(), sockets.path());
        self.close_connections(sockets.path());
        changes
    }

    fn trust_new_keys(&self, targets: &[&Target]) -> Result<bool> {
        self.offer_new_keys(targets)
    }
}

impl<'a> Ssh<'a> {
    pub fn boxed(ui: &'a Ui, settings: ConnectOptions) -> Result<Box<dyn Transport + 'a>> {
        allow_many_sessions();
        Ok(Box::new(Self {
            ui,
            settings,
            sockets: private_folder()?,
            idle: shells::IdleShells::default(),
            has_declined_keys: Mutex::new(false),
        }))
    }

    /// The command that runs `program` on the host. ssh obeys the first of each option, so
    /// `overrides` beat the user's settings, which in turn beat our defaults.
    fn command(&self, target: &Target, overrides: &[String], program: &str) -> Reach<Command> {
        let command = match target.way.as_ref().map_err(Failure::clone)? {
            Way::Local => {
                let mut command = Command::new("sh");
                command.args(["-c", program]);
                command
            }
            Way::Ssh { address, options } => {
                let socket = self
                    .sockets
                    .path()
                    .join(format!("{:08x}-%C", crc32fast::hash(target.name.as_bytes())));
                let ours = [
                    "BatchMode=yes",
                    "LogLevel=ERROR",
                    "RemoteCommand=none",
                    "ClearAllForwardings=yes",
                    "ControlMaster=auto",
                    "ControlPersist=60",
                ];
                let timeout = format!("ConnectTimeout={}", self.settings.connect_timeout.as_secs());
                let mut command = Command::new("ssh");
                command.args(overrides).args(with_flag(ours)).args(with_flag([format!(
                    "ControlPath={}",
                    socket.display()
                )
                .as_str()]));
                command.args(options).args(with_flag([
                    timeout.as_str(),
                    "ServerAliveInterval=5",
                    "ServerAliveCountMax=4",
                ]));
                command.args(["-T", "--", address, program]);
                command
            }
        };
        self.ui.debug(|| process::spelled(&command));
        Ok(command)
    }

    /// Ends the lasting connections whose sockets are in `folder`.
    fn close_connections(&self, folder: &Path) {
        let sockets: Vec<_> = std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        parallel::map(self.settings.parallel, &sockets, |socket| ask_to_exit(socket));
    }
}

impl Drop for Ssh<'_> {
    fn drop(&mut self) {
        self.idle.all().clear();
        self.close_connections(self.sockets.path());
    }
}

/// A session may be open to every host at once, which takes more than the usual limit on files.
fn allow_many_sessions() {
    let most = getrlimit(Resource::Nofile).maximum;
    let current = Some(most.unwrap_or(10_240).min(1 << 16));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum: most });
}

/// `attempt` gives a reply, or else what ssh printed. It is repeated if it was turned away.
fn until_let_in(attempt: impl Fn() -> Reach<Result<Reply, Output>>) -> Reach<Reply> {
    let mut outcome = attempt()?;
    for pause in RETRY_MILLIS {
        if !outcome.as_ref().is_err_and(failure::is_turned_away) {
            break;
        }
        // Spread out, or all would come back together.
        let spread = getrandom::u64().unwrap_or(0) % pause;
        let _ = interrupt::pause(Duration::from_millis(pause + spread));
        outcome = attempt()?;
    }
    outcome.map_err(|output| failure::of_ssh(&output))
}

/// Not under `TMPDIR`: a socket's path may be only about a hundred bytes long.
pub(super) fn private_folder() -> Result<TempSecretPath> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("ooinstall-").permissions(std::fs::Permissions::from_mode(0o700));
    Ok(TempSecretPath::at(
        builder.tempdir_in("/tmp").context("cannot make a folder in /tmp")?.keep(),
    ))
}

/// What `ssh -O exit` does, without a process for each host. The two messages are in OpenSSH's
/// `PROTOCOL.mux`, each as its length, its type and one number.
fn ask_to_exit(socket: &Path) -> io::Result<()> {
    const HELLO: [u32; 3] = [8, 1, 4];
    const TERMINATE: [u32; 3] = [8, 0x1000_0005, 0];
    let mut master = UnixStream::connect(socket)?;
    master.set_read_timeout(Some(Duration::from_secs(2)))?;
    master.write_all(
        [HELLO, TERMINATE]
            .map(|message| message.map(u32::to_be_bytes))
            .as_flattened()
            .as_flattened(),
    )?;
    io::copy(&mut master, &mut io::sink()).map(drop)
}

fn with_flag<'a>(options: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = String> {
    options.into_iter().flat_map(|option| ["-o".to_owned(), option.to_owned()])
}
