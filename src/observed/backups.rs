//! What a host knows of its cluster's backups and snapshots.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) const SNAPSHOT_FOLDER: &str = "/var/backups/ooinstall";
/// After a snapshot's path, it names the note of its encryption keys.
pub(crate) const KEY_NOTE_SUFFIX: &str = ".keys";
/// How many of those taken before a change a host keeps.
pub(crate) const KEPT_SNAPSHOTS: usize = 5;

/// Each master keeps it in a file. In the record, a backup from cron would stop a run under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LastBackup {
    /// Later formats only add keys.
    format: u32,
    pub cluster_id: Option<String>,
    pub taken_at: Timestamp,
    /// As `USER@MACHINE`.
    pub taken_by: String,
}

impl LastBackup {
    pub fn new(cluster_id: Option<String>, taken_at: Timestamp, taken_by: String) -> Self {
        Self { format: 1, cluster_id, taken_at, taken_by }
    }
}
