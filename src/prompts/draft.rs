//! The answers of an unfinished wizard, kept on disk after each one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::old_drafts;
use super::questions::{NAME, SSH_USER, api};
use crate::config::{Config, ConfigFile, save};
use crate::report::Finding;

const FORMAT: u64 = 1;
/// Stands for the drafts from before there was a `format`.
const UNVERSIONED: u64 = 0;

#[derive(Serialize, Deserialize)]
pub(super) struct KeptAnswers {
    #[serde(default)]
    format: u64,
    /// The checksum of the config that the answers add to.
    based_on: u32,
    /// The identity of each question that was answered.
    pub answered: BTreeSet<String>,
    config: String,
    /// Each host's place in that config, so that saving still edits it in place.
    entries: Vec<Option<usize>>,
}

impl KeptAnswers {
    /// It may hold a proxy's password, so it is private.
    pub fn save(file: &ConfigFile, config: &Config, answered: &BTreeSet<String>) -> Result<()> {
        let draft = Self {
            format: FORMAT,
            based_on: checksum(file),
            answered: answered.clone(),
            config: config.to_yaml(),
            entries: config.hosts.iter().map(|host| host.entry).collect(),
        };
        file.make_state_dir()?;
        save::write_private(&path(file), &serde_json::to_vec_pretty(&draft)?)
    }

    /// A draft that cannot be read is as good as none.
    pub fn open(file: &ConfigFile) -> Option<Self> {
        let mut draft: Self = serde_json::from_slice(&std::fs::read(path(file)).ok()?).ok()?;
        if draft.format == UNVERSIONED {
            draft.answered =
                draft.answered.iter().filter_map(|text| old_drafts::identity_of(text)).collect();
        }
        // Naming a balancer was once the only answer to how the API is reached.
        if draft.answered.contains(api::BALANCER) {
            draft.answered.insert(api::WAY.to_owned());
        }
        // The name was once not asked; a draft that is past it is not taken back there.
        if draft.answered.contains(SSH_USER) {
            draft.answered.insert(NAME.to_owned());
        }
        Some(draft)
    }

    pub fn is_based_on(&self, file: &ConfigFile) -> bool {
        self.based_on == checksum(file)
    }

    pub fn config(&self, file: &ConfigFile) -> Config {
        let mut config = ConfigFile::from_text(&file.path, self.config.clone()).config;
        for (host, entry) in config.hosts.iter_mut().zip(&self.entries) {
            host.entry = *entry;
        }
        config
    }
}

/// Removes the draft, once its answers are in the config or no longer wanted.
pub(crate) fn forget(file: &ConfigFile) {
    if newer_format(file).is_none() {
        let _ = std::fs::remove_file(path(file));
    }
}

/// The wizard could not resume from a newer release's draft, and its first answer would overwrite
/// it.
pub(super) fn refuse_newer(file: &ConfigFile) -> Result<()> {
    let Some(format) = newer_format(file) else { return Ok(()) };
    let message = format!(
        "{} holds answers from a newer ooinstall (format {format}; this one reads {FORMAT})",
        path(file).display()
    );
    bail!(
        Finding::error("newer-draft", message)
            .fix("finish with that ooinstall, or delete the file to start afresh")
    );
}

/// Nothing else is assumed of the shape of such a draft.
fn newer_format(file: &ConfigFile) -> Option<u64> {
    let draft: serde_json::Value = serde_json::from_slice(&std::fs::read(path(file)).ok()?).ok()?;
    draft.get("format")?.as_u64().filter(|format| *format > FORMAT)
}

pub(super) fn exists(file: &ConfigFile) -> bool {
    path(file).exists()
}

fn path(file: &ConfigFile) -> PathBuf {
    file.state_dir().join("draft.json")
}

fn checksum(file: &ConfigFile) -> u32 {
    crc32fast::hash(file.source.text.as_bytes())
}
