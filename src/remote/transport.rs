//! All that leaves this machine goes through a `Transport`: ssh and Ansible, or in tests a
//! simulated cluster.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::time::Duration;

use anyhow::Result;

use super::ansible::{Ansible, Invocation};
use super::{Reply, Shell, Target};
use crate::observed::{Failure, Reach};
use crate::variants::Script;

pub(crate) trait Transport: Sync {
    /// Runs a `sh` script, which has `deadline` on top of the time to connect.
    fn run(&self, target: &Target, shell: &Shell, script: &str, deadline: Duration)
    -> Reach<Reply>;

    /// Likewise, in a shell that may serve others before and after. It is for short scripts, since
    /// one that has been sent may still run after we were killed.
    fn ask(
        &self,
        target: &Target,
        shell: &Shell,
        script: &str,
        deadline: Duration,
    ) -> Reach<Reply> {
        self.run(target, shell, script, deadline)
    }

    /// Runs one of the built-in variant's, which goes on to its end if the connection is lost.
    fn run_script(
        &self,
        target: &Target,
        shell: &Shell,
        script: &Script,
        deadline: Duration,
    ) -> Reach<Reply> {
        self.run(target, shell, &super::detached::text_of(script), deadline)
    }

    /// Starts a shell that stays open for questions.
    fn converse(&self, target: &Target, shell: &Shell) -> Reach<Box<dyn Dialogue>>;

    /// Starts a `sh` script whose input and output are any bytes, and may be of any size. It may
    /// stall for `patience`.
    fn open(
        &self,
        target: &Target,
        shell: &Shell,
        script: &str,
        patience: Duration,
    ) -> Reach<Box<dyn Channel>>;

    /// Takes the host's lock in the name of `holder`.
    fn lock(&self, target: &Target, shell: &Shell, holder: &str) -> Result<LockAnswer>;

    /// Runs a playbook, and returns how many tasks changed something.
    fn play(&self, ansible: &Ansible, invocation: &Invocation) -> Result<usize>;

    /// Puts the hosts' unknown keys to the user, and returns whether any was accepted.
    fn trust_new_keys(&self, targets: &[&Target]) -> Result<bool>;
}

/// A running script's input and output. The script is stopped when this is dropped.
pub(crate) trait Channel: Read + Write {
    /// Ends its input, and waits for it. A failure is in the script's own words.
    fn finish(&mut self) -> Result<(), String>;
}

/// By question. One that the host could not answer, or not in time, has no entry.
pub(crate) type Answers = HashMap<String, String>;

/// A session that answers questions one line each. What runs on the host ends with it, however we
/// do.
pub(crate) trait Dialogue: Send + Sync {
    /// Sends the lines `TAG QUESTION`, as `wrap` arranges them, and waits for a line `TAG ANSWER`
    /// each.
    fn ask(
        &mut self,
        questions: &[String],
        wrap: &dyn Fn(&[String]) -> String,
        deadline: Duration,
    ) -> Answers;

    /// Why an answer that was certain to come has not.
    fn failure(&self) -> Failure;
}

pub(crate) enum LockAnswer {
    Taken(Box<dyn HostLock>),
    /// With the holder's own words.
    HeldBy(String),
    /// The host did not answer, or has no `flock`.
    Unavailable,
}

/// Released when dropped.
pub(crate) trait HostLock {
    fn is_held(&self) -> bool;
}
