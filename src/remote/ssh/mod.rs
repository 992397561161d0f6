//! The real `Transport`: the system's `ssh`, with one lasting connection to each host, and Ansible.

mod channel;
mod dialogue;
mod failure;
mod host_keys;
mod lock;

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};

use super::ansible::{Ansible, Invocation};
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
        let attempt = || {
            let mut command = self.command(target, &[], &shell.program)?;
            process::run(&mut command, input.as_bytes(), self.settings.connect_timeout + deadline)
                .map_err(failure::of_stop)
        };
        let mut output = attempt()?;
        for pause in RETRY_MILLIS {
            if !failure::is_turned_away(&output) {
                break;
            }
            // Spread out, or all would come back together.
            let spread = u64::from(crc32fast::hash(frame.0.as_bytes())) % pause;
            let _ = interrupt::pause(Duration::from_millis(pause + spread));
            output = attempt()?;
        }
        frame.reply(&output.stdout, &output.stderr).ok_or_else(|| failure::of_ssh(&output))
    }

    fn converse(&self, target: &Target, shell: &Shell) -> Reach<Box<dyn Dialogue>> {
        Ok(Box::new(dialogue::OpenShell::start(self, target, shell)?))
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
        Ok(Box::new(Self {
            ui,
            settings,
            sockets: private_folder()?,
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
        self.close_connections(self.sockets.path());
    }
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
