//! Where the record is kept: in the cluster, and as a copy in the state folder.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::save;
use crate::observed::Answer;
use crate::record::{self, NAMESPACE, Record, ReleasedState, SECRET, Unreadable};
use crate::remote::{Api, StoredRecord};
use crate::report::{Finding, excerpt};

const RELEASED_STATE: &str = "state.json";

pub(crate) struct Memory {
    /// As this run knows it, saved or not.
    pub record: Record,
    pub secret: SecretState,
    /// What was last read from the cluster, or saved.
    saved: Option<Record>,
    folder: PathBuf,
    /// What `state.json` held is in `record`.
    has_taken_state: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SecretState {
    /// With the reason. Only the copy can be used.
    OutOfReach(String),
    Absent,
    /// With its resource version.
    Present(String),
    /// The user goes on without it.
    Waived,
}

/// Why the Secret was not written.
pub(super) enum NotSaved {
    /// Someone else has written it since it was read.
    Overtaken,
    Failed(String),
}

impl Memory {
    pub(super) fn empty(folder: PathBuf) -> Self {
        let secret = SecretState::OutOfReach("it was not asked for".into());
        Self { record: Record::default(), secret, saved: None, folder, has_taken_state: false }
    }

    /// Takes the cluster's record, or failing that the copy of the cluster with this id. An error
    /// among the findings means that the cluster has a record which saving would destroy.
    pub(super) fn load(
        &mut self,
        stored: Answer<Option<StoredRecord>>,
        cluster_id: Option<&str>,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        match stored {
            Err(why) => self.secret = SecretState::OutOfReach(why.to_string()),
            Ok(None) => self.secret = SecretState::Absent,
            Ok(Some(StoredRecord { version, bytes })) => {
                self.secret = SecretState::Present(version);
                match record::decode(&bytes) {
                    Ok(record) => {
                        self.saved = Some(record.clone());
                        self.record = record;
                        return findings;
                    }
                    Err(why) => findings.push(unreadable_secret(why)),
                }
            }
        }
        if self.record.last_change.is_none()
            && let Some(id) = cluster_id
        {
            findings.extend(self.load_copy(id).err().map(|finding| *finding));
        }
        findings
    }

    /// Whether the cluster's own record was read.
    pub fn is_from_the_cluster(&self) -> bool {
        matches!(self.secret, SecretState::Present(_)) && self.saved.is_some()
    }

    /// As this folder's last change left it.
    pub(super) fn copy(&self) -> Option<Record> {
        record::decode(&fs::read(self.copy_of(self.record.cluster_id.as_ref()?)).ok()?).ok()
    }

    pub fn was_asked(&self) -> bool {
        !matches!(self.secret, SecretState::OutOfReach(_))
    }

    /// A note for a cluster that says it has no record.
    pub fn absence(&self) -> Option<Finding> {
        if self.secret != SecretState::Absent {
            return None;
        }
        let finding = if self.record.last_change.is_some() {
            Finding::warning(
                "no-record",
                "the cluster has lost its record, so the copy beside this config is used",
            )
        } else {
            Finding::note("no-record", "the cluster has no record of itself yet")
        };
        Some(finding.fix("`ooinstall apply`, or any other change, writes it and restarts nothing"))
    }

    /// What an older release left, if there is no record yet. `is_ours` judges whether it is this
    /// cluster's.
    pub(super) fn released_state(
        &mut self,
        is_ours: impl Fn(&ReleasedState) -> bool,
    ) -> Result<Option<ReleasedState>, Box<Finding>> {
        if self.record.last_change.is_some() {
            return Ok(None);
        }
        let path = self.folder.join(RELEASED_STATE);
        let state = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => Err(error.to_string()),
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| error.to_string()),
        };
        let state = state.map_err(|why| {
            let finding = Finding::warning(
                "damaged-state",
                format!("ignoring {}, which cannot be read: {why}", path.display()),
            );
            finding.fix("it held only an older release's unfinished runs and label keys; delete it")
        })?;
        self.has_taken_state = is_ours(&state);
        Ok(self.has_taken_state.then_some(state))
    }

    pub(super) fn is_saved(&self) -> bool {
        self.saved.as_ref() == Some(&self.record)
    }

    /// Writes the Secret, if it is within reach, and returns its new state.
    pub(super) fn write_secret(&self, api: &Api, bytes: &[u8]) -> Result<SecretState, NotSaved> {
        let version = match &self.secret {
            SecretState::OutOfReach(_) | SecretState::Waived => return Ok(self.secret.clone()),
            SecretState::Absent => None,
            SecretState::Present(version) => Some(version.as_str()),
        };
        let why = match api.write_record(bytes, version) {
            Ok(version) => return Ok(SecretState::Present(version)),
            Err(why) => why.to_string(),
        };
        // The write may have arrived, and only its answer been lost.
        match api.read_record() {
            Ok(Some(stored)) if stored.bytes == bytes => Ok(SecretState::Present(stored.version)),
            Ok(stored) if stored.as_ref().map(|stored| stored.version.as_str()) != version => {
                Err(NotSaved::Overtaken)
            }
            _ => Err(NotSaved::Failed(why)),
        }
    }

    pub(super) fn write_copy(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some(id) = &self.record.cluster_id {
            save::create_state_dir(&self.folder)
                .with_context(|| format!("cannot write to {}", self.folder.display()))?;
            save::write_private(&self.copy_of(id), bytes)?;
        }
        if matches!(self.secret, SecretState::Present(_)) {
            self.saved = Some(self.record.clone());
        }
        Ok(())
    }

    /// Once the record has all that `state.json` held, that would only mislead the next cluster of
    /// this config.
    pub(super) fn retire_released_state(&self) {
        if self.has_taken_state {
            let _ = fs::remove_file(self.folder.join(RELEASED_STATE));
        }
    }

    /// For a cluster that is gone. The copy has its config's secrets.
    pub(super) fn erase(&self, cluster_id: Option<&str>) {
        self.retire_released_state();
        if let Some(id) = cluster_id {
            let _ = fs::remove_file(self.copy_of(id));
        }
    }

    fn load_copy(&mut self, cluster_id: &str) -> Result<(), Box<Finding>> {
        let path = self.copy_of(cluster_id);
        let why = match fs::read(&path).map(|bytes| record::decode(&bytes)) {
            Ok(Ok(record)) => {
                self.record = record;
                return Ok(());
            }
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error) => error.to_string(),
            Ok(Err(Unreadable::Damaged(why))) => why,
            Ok(Err(Unreadable::Newer(_))) => "a newer ooinstall wrote it".into(),
        };
        let finding = Finding::warning(
            "damaged-state",
            format!("ignoring {}, which cannot be read: {why}", path.display()),
        );
        Err(Box::new(
            finding
                .fix("it is only a copy of the cluster's record; the next change writes it again"),
        ))
    }

    fn copy_of(&self, cluster_id: &str) -> PathBuf {
        // A record's id comes from the cluster, and must not lead out of the folder.
        let id = cluster_id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.folder.join(format!("record-{id}.json.gz"))
    }
}

pub(super) fn unreadable_secret(why: Unreadable) -> Finding {
    match why {
        Unreadable::Damaged(why) => {
            let message =
                format!("the cluster's record, the Secret {NAMESPACE}/{SECRET}, is damaged: {why}");
            Finding::error("damaged-record", message).fix(
                "`ooinstall apply --skip-check damaged-record` makes it again, from the copy beside this config or \
                 else from what the hosts say",
            )
        }
        Unreadable::Newer(version) => {
            let message = format!(
                "the cluster's record is in a newer format, written by ooinstall {}",
                excerpt(&version, 40)
            );
            Finding::error("newer-record", message)
                .fix("change this cluster with that version of ooinstall, or a later one")
        }
    }
}
