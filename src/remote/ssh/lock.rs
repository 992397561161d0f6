//! An `flock` on a host, held by an SSH session. It ends with that session, or a minute after the
//! heartbeats do, so a crashed run never leaves it behind.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result};

use super::Ssh;
use crate::remote::process::Session;
use crate::remote::script::PATH;
use crate::remote::{HostLock, LockAnswer, Shell, Target, quote};

const HEARTBEAT: Duration = Duration::from_secs(10);

struct Held {
    session: RefCell<Session>,
    /// Dropping it stops the heartbeats.
    _beating: Sender<()>,
}

impl HostLock for Held {
    fn is_held(&self) -> bool {
        matches!(self.session.borrow_mut().0.try_wait(), Ok(None))
    }
}

pub(super) fn take(ssh: &Ssh, target: &Target, shell: &Shell, holder: &str) -> Result<LockAnswer> {
    let Ok(mut command) = ssh.command(target, &[], &shell.program) else {
        return Ok(LockAnswer::Unavailable);
    };
    let mut session =
        Session::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
    let (mut stdin, stdout) =
        session.0.stdin.take().zip(session.0.stdout.take()).context("ssh has no pipes")?;
    // One block, which the shell reads whole; what we send later is heartbeats.
    let script = format!(
        "{}{{\n{PATH}\nholder={}\n{}exit\n}}\n",
        shell.opening,
        quote(holder),
        include_str!("lock.sh")
    );
    // A connection that fails shows as no answer below.
    let _ = stdin.write_all(script.as_bytes());

    let (answer, answered) = mpsc::channel();
    std::thread::spawn(move || {
        let mut lines = BufReader::new(stdout.take(1 << 20)).split(b'\n').map_while(Result::ok);
        answer.send(lines.find_map(|line| {
            Some(String::from_utf8_lossy(&line).split_once("ooinstall-lock: ")?.1.to_owned())
        }))
    });
    let Ok(Some(answer)) = answered.recv_timeout(ssh.settings.connect_timeout + HEARTBEAT) else {
        return Ok(LockAnswer::Unavailable);
    };
    if answer != "taken" {
        return Ok(LockAnswer::HeldBy(answer));
    }
    let (beating, stopped) = mpsc::channel();
    std::thread::spawn(move || {
        while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout)
            && stdin.write_all(b".\n").is_ok()
        {}
    });
    Ok(LockAnswer::Taken(Box::new(Held { session: RefCell::new(session), _beating: beating })))
}
