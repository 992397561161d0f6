//! The one way to become root on a host.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;

use super::script::PATH;
use super::target::Way;
use super::{Privilege, Remote, Target, quote};
use crate::config::{Cluster, Host};

/// `-k` makes sudo ask whatever it remembers, so that it always takes the first line of its input.
const ASKING_SUDO: &str = "sudo -k -S -p ''";
/// Should sudo not take the password after all, the shell must not run it as a command.
const START: &str = "ooinstall-start";

/// Knows the passwords for sudo, and what became of them.
pub(crate) trait Passwords: Sync {
    /// By `connect_to`, for those of the hosts that have one.
    fn find(&self, cluster: &Cluster, hosts: &[&Host]) -> Result<HashMap<String, String>>;

    fn attempts(&self) -> &Attempts;
}

/// Each host's one try, which holds for the whole process: more would lock the account.
#[derive(Default)]
pub(crate) struct Attempts(Mutex<HashMap<String, Attempt>>);

enum Attempt {
    Accepted(String),
    /// With sudo's last words.
    Refused(String),
}

impl Attempts {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Attempt>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The ways that are seen to log in as root, and so need only one kind of shell.
#[derive(Default)]
pub(super) struct RootLogins(Mutex<HashSet<Way>>);

impl RootLogins {
    pub fn all(&self) -> MutexGuard<'_, HashSet<Way>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A `sh` on a host. It runs what follows `opening` on its input.
pub(crate) struct Shell {
    /// For the login's own shell to run, whichever that is.
    pub program: String,
    pub opening: String,
}

impl Remote<'_> {
    pub(super) fn shell(&self, target: &Target, privilege: Privilege) -> Shell {
        let sh = |script: &str| format!("sh -c '{PATH}; {script}'");
        let is_root = |way| self.root_logins.all().contains(way);
        if privilege == Privilege::Login || target.way.as_ref().is_ok_and(is_root) {
            return Shell { program: "sh".into(), opening: String::new() };
        }
        match self.passwords.attempts().all().get(&target.name) {
            Some(Attempt::Accepted(password)) => Shell {
                program: format!(
                    "{ASKING_SUDO} {}",
                    sh(&format!(
                        "while read -r line; do case $line in {START}) exec sh;; esac; done"
                    ))
                ),
                opening: format!("{password}\n{START}\n"),
            },
            _ => Shell {
                program: sh(r#"[ "$(id -u)" = 0 ] && exec sh; exec sudo -n sh"#),
                opening: String::new(),
            },
        }
    }

    /// A line for a login's script, which runs `script` as root. `printf` is built into every
    /// shell, so no process has the password as an argument.
    pub(super) fn as_root(&self, target: &Target, script: &str) -> String {
        let Shell { program, opening } = self.shell(target, Privilege::Root);
        format!("printf %s {} | {program}\n", quote(&(opening + script)))
    }

    /// Tries the password of each of these hosts that has not had its try, and returns those that
    /// took it.
    pub(super) fn try_passwords(&self, cluster: &Cluster, hosts: &[&Host]) -> Result<Vec<Target>> {
        let attempts = self.passwords.attempts();
        let untried: Vec<&Host> = hosts
            .iter()
            .copied()
            .filter(|host| !attempts.all().contains_key(host.connect_to()))
            .collect();
        if untried.is_empty() {
            return Ok(Vec::new());
        }
        let passwords = self.passwords.find(cluster, &untried)?;
        let accepted = self.in_parallel(&Target::all(cluster, untried), |target| {
            let password = passwords.get(&target.name)?;
            // sudo's input ends after the password, so it has nothing else to try.
            let script = format!("printf '%s\\n' {} | {ASKING_SUDO} sh -c :", quote(password));
            let reply =
                self.run(target, &script, Privilege::Login, Duration::from_secs(20)).ok()?;
            let attempt = if reply.is_success {
                Attempt::Accepted(password.clone())
            } else {
                Attempt::Refused(reply.errors)
            };
            attempts.all().insert(target.name.clone(), attempt);
            reply.is_success.then(|| target.clone())
        });
        Ok(accepted.into_iter().flatten().collect())
    }

    /// What sudo said to the host's password, if it did not take it.
    pub(super) fn password_refusal(&self, host: &str) -> Option<String> {
        match self.passwords.attempts().all().get(host)? {
            Attempt::Refused(said) => Some(said.clone()),
            Attempt::Accepted(_) => None,
        }
    }
}
