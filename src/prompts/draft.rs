//! The answers of an unfinished wizard, kept on disk after each one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::{Config, ConfigFile, save};

#[derive(Serialize, Deserialize)]
pub(super) struct KeptAnswers {
    /// The checksum of the config that the answers add to.
    based_on: u32,
    /// The text of each question that was answered.
    pub answered: BTreeSet<String>,
    config: String,
    /// Each host's place in that config, so that saving still edits it in place.
    entries: Vec<Option<usize>>,
}

impl KeptAnswers {
    /// It may hold a proxy's password, so it is private.
    pub fn save(file: &ConfigFile, config: &Config, answered: &BTreeSet<String>) -> Result<()> {
        let draft = Self {
            based_on: checksum(file),
            answered: answered.clone(),
            config: config.to_yaml(),
            entries: config.hosts.iter().map(|host| host.entry).collect(),
        };
        save::write_private(&path(file), &serde_json::to_vec_pretty(&draft)?)
    }

    /// A draft that cannot be read is as good as none.
    pub fn open(file: &ConfigFile) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(file)).ok()?).ok()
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
    let _ = std::fs::remove_file(path(file));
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
