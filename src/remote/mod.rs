//! Every child process: ssh, the probe, Ansible, and the cluster's API through a master.

pub(crate) mod ansible;
mod api;
mod detached;
mod firewall;
pub(crate) mod listing;
mod lock;
mod maintenance;
mod mark;
mod parallel;
pub(crate) mod probe;
pub(crate) mod process;
mod root;
mod script;
mod ssh;
mod target;
mod transfer;
mod transport;

use std::time::Duration;

use anyhow::Result;

use crate::observed::{Failure, FailureKind, Reach};
use crate::ui::{Ui, interrupt};
use crate::variants::Parcels;
use root::RootLogins;

pub(crate) use api::{Api, StoredRecord, TestPods};
pub(crate) use lock::{ClusterLock, this_user};
pub(crate) use maintenance::{ASKS_FOR_REBOOT, COMMAND_LOG, REBOOT, own_boot};
pub(crate) use mark::Effect;
pub(crate) use root::{Attempts, Passwords, Shell};
pub(crate) use script::{Privilege, Reply, quote};
pub(crate) use ssh::Ssh;
pub(crate) use target::Target;
#[cfg(test)]
pub(crate) use target::Way;
pub(crate) use transfer::Incoming;
pub(crate) use transport::{Answers, Channel, Dialogue, HostLock, LockAnswer, Transport};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ConnectOptions {
    /// How many hosts are contacted at once.
    pub parallel: usize,
    /// How long a host has to accept a connection.
    pub connect_timeout: Duration,
    pub accepts_new_host_keys: bool,
}

/// The way to the hosts.
pub(crate) struct Remote<'a> {
    pub ui: &'a Ui,
    pub settings: ConnectOptions,
    pub transport: Box<dyn Transport + 'a>,
    passwords: &'a dyn Passwords,
    root_logins: RootLogins,
    _deferral: interrupt::Deferral,
}

impl<'a> Remote<'a> {
    pub fn new(
        ui: &'a Ui,
        settings: ConnectOptions,
        transport: Box<dyn Transport + 'a>,
        passwords: &'a dyn Passwords,
    ) -> Self {
        Self {
            ui,
            settings,
            transport,
            passwords,
            root_logins: RootLogins::default(),
            _deferral: interrupt::defer(),
        }
    }

    /// Runs a `sh` script, which has `deadline` on top of the time to connect.
    pub fn run(
        &self,
        target: &Target,
        script: &str,
        privilege: Privilege,
        deadline: Duration,
    ) -> Reach<Reply> {
        self.transport.run(target, &self.shell(target, privilege), script, deadline)
    }

    /// Likewise, and sooner, for a short one: see [`Transport::ask`].
    fn ask(
        &self,
        target: &Target,
        script: &str,
        privilege: Privilege,
        deadline: Duration,
    ) -> Reach<Reply> {
        self.transport.ask(target, &self.shell(target, privilege), script, deadline)
    }

    /// Runs a script as root for its effect. A failure is in the script's own words.
    fn run_to_success(
        &self,
        target: &Target,
        script: &str,
        deadline: Duration,
    ) -> Result<(), String> {
        self.output_of(target, script, deadline).map(drop)
    }

    /// Likewise, for what it prints.
    pub fn output_of(
        &self,
        target: &Target,
        script: &str,
        deadline: Duration,
    ) -> Result<String, String> {
        output_in(self.run(target, script, Privilege::Root, deadline))
    }

    /// Runs a script as root that gives parcels.
    pub fn parcels(
        &self,
        target: &Target,
        script: &str,
        deadline: Duration,
    ) -> Result<Parcels, String> {
        let script = format!("{}{script}", Parcels::FUNCTIONS);
        Ok(Parcels::parse(&self.output_of(target, &script, deadline)?))
    }

    fn converse(&self, target: &Target, privilege: Privilege) -> Reach<Box<dyn Dialogue>> {
        self.transport.converse(target, &self.shell(target, privilege))
    }

    /// Does `work` on every target, a bounded number at a time and with a progress bar. New host
    /// keys are put to the user, and the hosts that they accept are tried again.
    pub fn on_each<T: Send>(
        &self,
        label: &str,
        targets: &[Target],
        work: impl Fn(&Target) -> Reach<T> + Sync,
    ) -> Result<Vec<Reach<T>>> {
        let run = |targets: &[&Target]| {
            let progress = self.ui.progress(label, Some(targets.len()));
            self.in_parallel(targets, |target| {
                let result = work(target);
                progress.advance();
                result
            })
        };
        let mut results = run(&targets.iter().collect::<Vec<_>>());
        interrupt::check()?;
        let is_unknown = |at: &usize| {
            matches!(&results[*at], Err(Failure { kind: FailureKind::UnknownHostKey, .. }))
        };
        let strangers: Vec<usize> = (0..targets.len()).filter(is_unknown).collect();
        let again: Vec<&Target> = strangers.iter().map(|at| &targets[*at]).collect();
        if !again.is_empty() && self.transport.trust_new_keys(&again)? {
            for (at, result) in strangers.iter().zip(run(&again)) {
                results[*at] = result;
            }
        }
        interrupt::check()?;
        Ok(results)
    }

    /// Maps `items` on a pool of threads, in order. One slow item delays no other.
    pub fn in_parallel<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> T + Sync,
    ) -> Vec<T> {
        parallel::map(self.settings.parallel, items, work)
    }

    /// Asks two things at once. By default, sshd allows a connection ten sessions.
    pub fn both<A: Send, B>(
        &self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B,
    ) -> (A, B) {
        parallel::both(self.settings.parallel, first, second)
    }
}

fn output_in(reply: Reach<Reply>) -> Result<String, String> {
    let reply = reply.map_err(|failure| failure.to_string())?;
    if reply.is_success {
        Ok(reply.text)
    } else {
        Err(crate::report::excerpt(reply.errors.trim(), 2000))
    }
}

/// Random hexadecimal text, for markers and secrets.
pub(crate) fn random_hex(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
    Ok(hex::encode(random))
}
