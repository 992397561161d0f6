//! Scripts for upkeep: the user's command, and a reboot.

use std::time::Duration;

use super::detached::STEP_LOCK;
use super::probe::identifier;
use super::{Privilege, Remote, Target, quote};
use crate::report::excerpt;
use crate::variants::Script;

pub(crate) const REBOOT: &str = "shutdown -r now";
pub(crate) const ASKS_FOR_REBOOT: &str = include_str!("reboot-needed.sh");
pub(crate) const COMMAND_LOG: &str = "/var/log/ooinstall-run.log";

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const DEADLINE: Duration = Duration::from_secs(60);

impl Remote<'_> {
    /// Whether the script prints `yes`.
    pub fn says_yes(&self, target: &Target, script: &str) -> Result<bool, String> {
        Ok(self.output_of(target, script, DEADLINE)?.trim() == "yes")
    }

    pub fn script_says_yes(&self, target: &Target, script: &Script) -> Result<bool, String> {
        Ok(self.output_of_script(target, script, DEADLINE)?.trim() == "yes")
    }

    pub fn boot_of(&self, target: &Target) -> Result<String, String> {
        let text = self.output_of(target, &format!("cat {BOOT_ID}"), Duration::from_secs(5))?;
        identifier(text.trim()).ok_or_else(|| format!("{BOOT_ID} cannot be read"))
    }

    /// It prints to a file, so that a package manager outlives a lost connection; and the next
    /// attempt waits for it.
    pub fn run_users_command(
        &self,
        target: &Target,
        command: &str,
        deadline: Duration,
    ) -> Result<(), String> {
        let script = format!(
            "users_command={}\nexec 9>{STEP_LOCK}; flock 9 || exit\n\
             (umask 077; : >{COMMAND_LOG}) || exit\n\
             (eval \"$users_command\") >{COMMAND_LOG} 2>&1 9>&- && exit\n\
             echo \"it exited with $?\" >&2; tail -n 8 {COMMAND_LOG} | cut -c-200 >&2; exit 1",
            quote(command)
        );
        self.run_to_success(target, &script, deadline)
    }

    /// Fails only if the host says why not: one that obeys may well hang up first. `script` is the
    /// variant's own way to reboot this host.
    pub fn send_reboot(&self, target: &Target, script: Option<&Script>) -> Result<(), String> {
        let is_idle = format!(
            "flock -n {STEP_LOCK} true || \
             {{ echo 'a command or a step of an earlier run is still running there' >&2; exit 1; }}"
        );
        self.run_to_success(target, &is_idle, DEADLINE)?;
        let reply = match script {
            Some(script) => self.run_script(target, script, 2 * DEADLINE),
            None => self.run(target, REBOOT, Privilege::Root, 2 * DEADLINE),
        };
        match reply {
            Ok(reply) if !reply.is_success && !reply.errors.trim().is_empty() => {
                Err(excerpt(reply.errors.trim(), 600))
            }
            _ => Ok(()),
        }
    }
}

/// That of the control machine.
pub(crate) fn own_boot() -> Option<String> {
    identifier(std::fs::read_to_string(BOOT_ID).ok()?.trim())
}
