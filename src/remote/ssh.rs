//! Runs a script on a host through the system's `ssh`, and picks its output out of the noise.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::target::Route;
use super::{Remote, Target, failure, process, random_hex};
use crate::observed::{Failure, FailureKind, Reach};
use crate::ui::interrupt;

/// What a login shell's `PATH` often lacks.
pub(super) const PATH: &str =
    "PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin LC_ALL=C; export PATH LC_ALL";

/// The pauses before a connection that was turned away is tried again.
const RETRY_MILLIS: [u64; 5] = [200, 400, 800, 1200, 1600];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Privilege {
    /// As the user who logs in.
    Login,
    /// As root, through `sudo` if need be.
    Root,
}

/// What a script printed, and how it ended. Nothing that the login or sudo printed is in it.
#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub is_success: bool,
    pub text: String,
    /// Its stderr, which is never data.
    pub errors: String,
}

/// Random marks around a script's output.
pub(super) struct Frame(String);

impl Frame {
    pub fn new() -> Reach<Self> {
        random_hex(8).map(Self).map_err(|error| Failure::new(FailureKind::Other, error.to_string()))
    }

    pub fn around(&self, script: &str) -> String {
        let marker = &self.0;
        format!(
            "{PATH}\nprintf '\\n{marker}<'; printf '\\n{marker}<' >&2\n(\n{script}\n) </dev/null\nprintf '>{marker}%s\\n' $?\n"
        )
    }

    /// `None` if the script did not run to its end.
    pub fn reply(&self, stdout: &str, stderr: &str) -> Option<Reply> {
        let (start, end) = (format!("{}<", self.0), format!(">{}", self.0));
        let (text, status) = stdout.split_once(&start)?.1.split_once(&end)?;
        let errors = stderr.split_once(&start).map_or("", |(_, errors)| errors);
        Some(Reply { is_success: status.starts_with('0'), text: text.to_owned(), errors: errors.to_owned() })
    }
}

/// A word for `sh`, whatever it holds.
pub(crate) fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).map(String::from).unwrap_or_default()
}

impl Remote<'_> {
    /// Runs a `sh` script, which has `deadline` on top of the time to connect. It travels on stdin.
    pub fn run(&self, target: &Target, script: &str, privilege: Privilege, deadline: Duration) -> Reach<Reply> {
        let (frame, shell) = (Frame::new()?, self.shell(target, privilege));
        let input = shell.opening + &frame.around(script);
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

    /// The command that runs `program` on the host. ssh obeys the first of each option, so
    /// `overrides` beat the user's settings, which in turn beat our defaults.
    pub(super) fn command(&self, target: &Target, overrides: &[String], program: &str) -> Reach<Command> {
        let command = match target.route.as_ref().map_err(Failure::clone)? {
            Route::Local => {
                let mut command = Command::new("sh");
                command.args(["-c", program]);
                command
            }
            Route::Ssh { address, options } => {
                let socket = self.sockets.path().join(format!("{:08x}-%C", crc32fast::hash(target.name.as_bytes())));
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
    pub(super) fn close_connections(&self, folder: &Path) {
        let sockets: Vec<_> =
            std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        self.in_parallel(&sockets, |socket| ask_to_exit(socket));
    }
}

/// What `ssh -O exit` does, without a process for each host. The two messages are in OpenSSH's
/// `PROTOCOL.mux`, each as its length, its type and one number.
fn ask_to_exit(socket: &Path) -> io::Result<()> {
    const HELLO: [u32; 3] = [8, 1, 4];
    const TERMINATE: [u32; 3] = [8, 0x1000_0005, 0];
    let mut master = UnixStream::connect(socket)?;
    master.set_read_timeout(Some(Duration::from_secs(2)))?;
    master.write_all([HELLO, TERMINATE].map(|message| message.map(u32::to_be_bytes)).as_flattened().as_flattened())?;
    io::copy(&mut master, &mut io::sink()).map(drop)
}

pub(super) fn with_flag<'a>(options: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = String> {
    options.into_iter().flat_map(|option| ["-o".to_owned(), option.to_owned()])
}
