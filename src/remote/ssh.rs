//! Runs a script on a host through the system's `ssh`, and picks its output out of the noise.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::target::Route;
use super::{Remote, Target, failure, process, random_hex};
use crate::observed::{Failure, FailureKind, Reach};

/// What a login shell's `PATH` often lacks.
const PATH: &str =
    "PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin LC_ALL=C; export PATH LC_ALL";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Privilege {
    /// As the user who logs in.
    Login,
    /// As root, through `sudo` if need be.
    Root,
}

/// What a script printed, on stdout and stderr together, and how it ended.
#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub is_success: bool,
    pub text: String,
}

/// A word for `sh`, whatever it holds.
pub(crate) fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).map(String::from).unwrap_or_default()
}

/// Shell words that run `script` as root.
pub(super) fn as_root(script: &str) -> String {
    format!(r#"$([ "$(id -u)" = 0 ] || echo sudo -n) sh -c {}"#, quote(&format!("{PATH}\n{script}")))
}

impl Remote<'_> {
    /// Runs a `sh` script, which has `deadline` on top of the time to connect. The script travels on
    /// stdin, but with [`Privilege::Root`] it becomes an argument on the host: keep secrets out of it.
    pub fn run(&self, target: &Target, script: &str, privilege: Privilege, deadline: Duration) -> Reach<Reply> {
        let marker = random_hex(8).map_err(|error| Failure::new(FailureKind::Other, error.to_string()))?;
        let script = if privilege == Privilege::Root { &as_root(script) } else { script };
        let framed =
            format!("{PATH}\nprintf '\\n{marker}<'\n(\n{script}\n) </dev/null 2>&1\nprintf '>{marker}%s\\n' $?\n");
        let mut command = self.command(target, &[], "sh")?;
        let output = process::run(&mut command, framed.as_bytes(), self.settings.connect_timeout + deadline)
            .map_err(failure::of_stop)?;
        let inside = output
            .stdout
            .split_once(&format!("{marker}<"))
            .and_then(|(_, rest)| rest.split_once(&format!(">{marker}")));
        let (text, status) = inside.ok_or_else(|| failure::of_ssh(&output))?;
        Ok(Reply { is_success: status.starts_with('0'), text: text.to_owned() })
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
        self.in_parallel(&sockets, |socket| {
            Command::new("ssh").args(["-F", "/dev/null", "-O", "exit", "-S"]).arg(socket).arg("host").output().map(drop)
        });
    }
}

pub(super) fn with_flag<'a>(options: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = String> {
    options.into_iter().flat_map(|option| ["-o".to_owned(), option.to_owned()])
}
