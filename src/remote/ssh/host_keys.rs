//! Shows new host keys, and records exactly those that were shown.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Ssh, with_flag};
use crate::config::save;
use crate::remote::{Target, parallel, process};
use crate::report::count;
use crate::ui::table;

const LOCAL_DEADLINE: Duration = Duration::from_secs(10);

struct NewKey {
    host: String,
    fingerprint: String,
    lines: String,
    known_hosts: PathBuf,
}

impl Ssh<'_> {
    /// Returns whether any key was added to the user's known hosts.
    pub(super) fn offer_new_keys(&self, targets: &[&Target]) -> Result<bool> {
        let mut has_declined =
            self.has_declined_keys.lock().unwrap_or_else(PoisonError::into_inner);
        if *has_declined || !self.settings.accepts_new_host_keys && !self.ui.is_interactive() {
            return Ok(false);
        }
        let keys: Vec<NewKey> =
            parallel::map(self.settings.parallel, targets, |target| self.fetch_key(target))
                .into_iter()
                .flatten()
                .collect();
        if keys.is_empty() {
            return Ok(false);
        }
        self.ui.heading(&format!("SSH has not seen {} before:", count(keys.len(), "host key")));
        self.ui.say(&table(
            &keys
                .iter()
                .map(|key| vec![format!("  {}", key.host), key.fingerprint.clone()])
                .collect::<Vec<_>>(),
        ));
        if !self.settings.accepts_new_host_keys
            && !self.ui.confirm("Trust these keys, and add them to your known hosts?", false)?
        {
            *has_declined = true;
            return Ok(false);
        }
        for key in keys {
            append(&key).with_context(|| {
                format!("cannot add a host key to {}", key.known_hosts.display())
            })?;
        }
        Ok(true)
    }

    /// Connects by the host's own route, so that it works behind a jump host, and does not log in.
    fn fetch_key(&self, target: &Target) -> Option<NewKey> {
        let scratch = tempfile::NamedTempFile::new().ok()?;
        let file = format!("UserKnownHostsFile={}", scratch.path().display());
        let overrides: Vec<_> = with_flag([
            "StrictHostKeyChecking=accept-new",
            &file,
            "PreferredAuthentications=none",
            "ControlPath=none",
        ])
        .collect();
        process::run(
            &mut self.command(target, &overrides, "true").ok()?,
            b"",
            self.settings.connect_timeout + LOCAL_DEADLINE,
        )
        .ok()?;

        let listing = process::run(
            Command::new("ssh-keygen").arg("-lf").arg(scratch.path()),
            b"",
            LOCAL_DEADLINE,
        )
        .ok()?
        .stdout;
        let words: Vec<&str> = listing.lines().next()?.split(' ').collect();
        let settings = process::run(
            &mut self.command(target, &["-G".into()], "true").ok()?,
            b"",
            LOCAL_DEADLINE,
        )
        .ok()?
        .stdout;
        let known_hosts = settings
            .lines()
            .find_map(|line| line.strip_prefix("userknownhostsfile ")?.split(' ').next())?;
        Some(NewKey {
            host: target.name.clone(),
            fingerprint: format!("{} {}", words.get(1)?, words.last()?),
            lines: fs::read_to_string(scratch.path()).ok()?,
            known_hosts: known_hosts
                .strip_prefix("~/")
                .zip(std::env::home_dir())
                .map_or(known_hosts.into(), |(rest, home)| home.join(rest)),
        })
    }
}

fn append(key: &NewKey) -> std::io::Result<()> {
    save::create_private_dir(save::folder_of(&key.known_hosts))?;
    let is_unterminated = fs::read(&key.known_hosts)
        .is_ok_and(|known| known.last().is_some_and(|last| *last != b'\n'));
    let mut file = OpenOptions::new().create(true).append(true).open(&key.known_hosts)?;
    file.write_all(format!("{}{}", if is_unterminated { "\n" } else { "" }, key.lines).as_bytes())
}
