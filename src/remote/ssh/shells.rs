//! Shells that stay open between questions. A new session would cost each question a round trip,
//! and more CPU than most of them take.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Ssh, failure};
use crate::observed::Reach;
use crate::remote::process::{Output, Piped, Session, Stopped};
use crate::remote::script::Frame;
use crate::remote::target::Way;
use crate::remote::{Reply, Shell, Target};

/// Each is a process here.
const MOST_IDLE: usize = 250;
/// By default, sshd allows a connection ten sessions.
const MOST_IDLE_ON_A_HOST: usize = 4;

pub(super) struct OpenShell {
    /// The way to its host, and its program.
    key: (Way, String),
    /// What it has yet to be sent before any script.
    opening: String,
    has_answered: bool,
    child: Piped,
}

impl OpenShell {
    /// See [`Piped::say`].
    pub fn say(
        &mut self,
        input: &str,
        deadline: Duration,
        has_enough: impl FnMut(&mut Vec<u8>) -> bool,
    ) -> Result<Option<Output>, Stopped> {
        let input = std::mem::take(&mut self.opening) + input;
        let ending = self.child.say(&input, deadline, has_enough)?;
        self.has_answered |= ending.is_none();
        Ok(ending)
    }
}

impl Drop for OpenShell {
    /// The ssh that made the host's connection has also started the way through its jump host,
    /// which the lock and all other sessions go on using.
    fn drop(&mut self) {
        if self.has_answered && self.key.0 != Way::Local {
            self.child.kill_only_child();
        }
    }
}

/// The longest idle first.
#[derive(Default)]
pub(super) struct IdleShells(Mutex<Vec<OpenShell>>);

impl IdleShells {
    fn keep(&self, shell: OpenShell) {
        let mut idle = self.all();
        let is_on_its_host = |other: &OpenShell| other.key.0 == shell.key.0;
        if idle.iter().filter(|other| is_on_its_host(other)).count() >= MOST_IDLE_ON_A_HOST {
            let oldest = idle.iter().position(is_on_its_host).unwrap_or(0);
            idle.remove(oldest);
        } else if idle.len() >= MOST_IDLE {
            idle.remove(0);
        }
        idle.push(shell);
    }

    pub fn all(&self) -> MutexGuard<'_, Vec<OpenShell>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ssh<'_> {
    /// An idle one, or else a new one.
    pub(super) fn take_shell(&self, target: &Target, shell: &Shell) -> Reach<OpenShell> {
        let key = (target.way.clone()?, shell.program.clone());
        let mut idle = self.idle.all();
        while let Some(at) = idle.iter().rposition(|open| open.key == key) {
            let mut open = idle.remove(at);
            if open.child.is_running() {
                return Ok(open);
            }
        }
        drop(idle);
        let mut command = self.command(target, &[], &shell.program)?;
        let child = Piped::start(&mut command, Session::start_lasting).map_err(failure::of_stop)?;
        Ok(OpenShell { key, opening: shell.opening.clone(), has_answered: false, child })
    }

    /// The script's reply, or else what ssh printed before it ended.
    pub(super) fn ask_shell(
        &self,
        target: &Target,
        shell: &Shell,
        script: &str,
        deadline: Duration,
    ) -> Reach<Result<Reply, Output>> {
        let frame = Frame::new()?;
        let mut open = self.take_shell(target, shell)?;
        let mut reply = None;
        let take_reply = |printed: &mut Vec<u8>| {
            reply = frame.take_joined_reply(printed);
            reply.is_some()
        };
        let ending = open.say(&frame.joined(script), deadline, take_reply);
        if let Some(output) = ending.map_err(failure::of_stop)? {
            return Ok(Err(output));
        }
        self.idle.keep(open);
        reply.map(Ok).ok_or_else(|| failure::of_stop(Stopped::TimedOut))
    }
}
