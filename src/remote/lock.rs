//! Keeps two runs from changing one cluster, even from two control machines, by a lock on every
//! master that answers.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::{HostLock, LockAnswer, Privilege, Remote, Target, random_hex};
use crate::report::{Finding, excerpt};

pub(crate) struct ClusterLock {
    /// Tells whoever is refused who we are, and tells us our own lock on a host listed twice.
    holder: String,
    /// By `connect_to`.
    held: BTreeMap<String, Box<dyn HostLock>>,
}

impl ClusterLock {
    /// One that holds nothing yet.
    pub fn new() -> Result<Self> {
        let (process, machine) = (std::process::id(), this_machine());
        let since = jiff::Timestamp::now().strftime("%F %T UTC");
        let holder = format!("process {process} on {machine}, since {since} ({})", random_hex(4)?);
        Ok(Self { holder, held: BTreeMap::new() })
    }

    /// Fails if another run has one of these masters. Those that cannot be locked are left out.
    pub fn take(&mut self, remote: &Remote, mut masters: Vec<Target>) -> Result<()> {
        // In one order everywhere, so that of two runs that start together, one wins.
        masters.sort_by(|a, b| a.name.cmp(&b.name));
        for master in masters {
            match remote.transport.lock(
                &master,
                &remote.shell(&master, Privilege::Root),
                &self.holder,
            )? {
                LockAnswer::Taken(lock) => {
                    self.held.insert(master.name, lock);
                }
                LockAnswer::HeldBy(other) if other != self.holder => {
                    let message = format!(
                        "another ooinstall is changing this cluster: {}",
                        excerpt(&other, 200)
                    );
                    bail!(Finding::error("locked", message).on(&master.name).fix(
                        "wait for it to finish; if it crashed, its lock ends within a minute"
                    ));
                }
                LockAnswer::HeldBy(_) | LockAnswer::Unavailable => {}
            }
        }
        Ok(())
    }

    /// Lets go of a master that is about to reboot, and returns whether it was locked.
    pub fn release(&mut self, master: &str) -> bool {
        self.held.remove(master).is_some()
    }

    /// Locks released masters again. A run that got in between has changed the record, which stops
    /// this one at its next save.
    pub fn take_back(&mut self, remote: &Remote, masters: Vec<Target>) -> Result<()> {
        let mut names: Vec<String> = masters.iter().map(|master| master.name.clone()).collect();
        self.take(remote, masters)?;
        names.retain(|name| !self.held.contains_key(name));
        require_none_lost(names)
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// Lets go of the masters that have left the cluster, unless no other is locked.
    pub fn keep_only(&mut self, is_inside: impl Fn(&str) -> bool) {
        if self.held.keys().any(|master| is_inside(master)) {
            self.held.retain(|master, _| is_inside(master));
        }
    }

    /// Fails if any lock was lost. It is never taken again: another run may have had it in between,
    /// and the plan would be out of date.
    pub fn check(&self) -> Result<()> {
        let lost: Vec<String> = self
            .held
            .iter()
            .filter(|(_, lock)| !lock.is_held())
            .map(|(host, _)| host.clone())
            .collect();
        require_none_lost(lost)
    }

    /// Like `check`, but any one lock will do. That keeps other runs out, so a playbook may go on
    /// to its end.
    pub fn check_any(&self) -> Result<()> {
        if self.held.values().any(|lock| lock.is_held()) { Ok(()) } else { self.check() }
    }
}

fn require_none_lost(lost: Vec<String>) -> Result<()> {
    if lost.is_empty() {
        return Ok(());
    }
    let finding =
        Finding::error("lock-lost", "the lock on the cluster was lost, so this run stops");
    bail!(
        Finding { hosts: lost, ..finding }
            .fix("run the same command again, which looks at the cluster afresh")
    )
}

fn this_machine() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// As `USER@MACHINE`.
pub(crate) fn this_user() -> String {
    let login =
        ["SUDO_USER", "USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let login = login.unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()));
    format!("{login}@{}", this_machine())
}
