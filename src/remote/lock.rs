//! Keeps two runs from changing one cluster, even from two control machines.
//!
//! The lock is an `flock` on every reachable master, held by an SSH session. It ends with that
//! session, or a minute after the heartbeats do, so a crashed run never leaves it behind.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::process::Session;
use super::ssh::PATH;
use super::{Privilege, Remote, Target, quote, random_hex};
use crate::report::{Finding, excerpt};

const HEARTBEAT: Duration = Duration::from_secs(10);

pub(crate) struct ClusterLock {
    /// Tells whoever is refused who we are, and tells us our own lock on a host listed twice.
    holder: String,
    held: BTreeMap<String, Held>,
}

struct Held {
    session: Session,
    /// Dropping it stops the heartbeats.
    _beating: Sender<()>,
}

impl ClusterLock {
    pub fn new() -> Result<Self> {
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let since = jiff::Timestamp::now().strftime("%F %T UTC");
        Ok(Self {
            holder: format!("process {} on {machine}, since {since} ({})", std::process::id(), random_hex(4)?),
            held: BTreeMap::new(),
        })
    }

    /// Locks each master that is not locked yet, or no longer is. Fails if another run has one,
    /// and returns whether any is held.
    pub fn take(&mut self, remote: &Remote, masters: &[Target]) -> Result<bool> {
        self.held.retain(|_, held| matches!(held.session.0.try_wait(), Ok(None)));
        for master in masters {
            if !self.held.contains_key(&master.name)
                && let Some(held) = self.take_one(remote, master)?
            {
                self.held.insert(master.name.clone(), held);
            }
        }
        Ok(!self.held.is_empty())
    }

    fn take_one(&self, remote: &Remote, master: &Target) -> Result<Option<Held>> {
        let shell = remote.shell(master, Privilege::Root);
        let Ok(mut command) = remote.command(master, &[], &shell.program) else { return Ok(None) };
        let mut session = Session::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let (mut stdin, stdout) = session.0.stdin.take().zip(session.0.stdout.take()).context("ssh has no pipes")?;
        // One block, which the shell reads whole; what we send later is heartbeats.
        let script = format!("{{\n{PATH}\nholder={}\n{}exit\n}}\n", quote(&self.holder), include_str!("lock.sh"));
        // A connection that fails shows as no answer below.
        let _ = stdin.write_all((shell.opening + &script).as_bytes());

        let (answer, answered) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(stdout.take(1 << 20)).split(b'\n').map_while(Result::ok);
            answer.send(
                lines
                    .find_map(|line| Some(String::from_utf8_lossy(&line).split_once("ooinstall-lock: ")?.1.to_owned())),
            )
        });
        match answered.recv_timeout(remote.settings.connect_timeout + HEARTBEAT).ok().flatten().as_deref() {
            Some("taken") => {}
            Some(other) if other != self.holder => {
                let finding = Finding::error(
                    "locked",
                    format!("another ooinstall is changing this cluster: {}", excerpt(other, 200)),
                )
                .on(&master.name);
                bail!(finding.fix("wait for it to finish; if it crashed, its lock ends within a minute"));
            }
            _ => return Ok(None),
        }
        let (beating, stopped) = mpsc::channel();
        std::thread::spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) && stdin.write_all(b".\n").is_ok() {
            }
        });
        Ok(Some(Held { session, _beating: beating }))
    }
}
