//! A backup: a tar archive whose manifest lists every other entry with its checksum.

mod bolt;
mod contents;
#[cfg(test)]
mod data_tests;
mod decrypt;
mod encryption;
mod fingerprint;
mod master_files;
mod read;
#[cfg(test)]
mod tests;
mod write;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use contents::Contents;
pub(crate) use decrypt::Identities;
pub(crate) use encryption::{KnownKeys, MISSING_KEY, NeededKeys};
pub(crate) use master_files::MasterFiles;
pub(crate) use read::{Backup, Database};
pub(crate) use write::{Packer, private_header};

/// Raise it for any change that an older ooinstall would restore wrongly.
const FORMAT: u64 = 1;

/// These two come last, since a stream's checksums are known only then.
const MANIFEST: &str = "manifest.json";
const MANIFEST_SUM: &str = "manifest.sha256";

pub(crate) const CONFIG: &str = "config.yml";
pub(crate) const RECORD: &str = "record.json.gz";
pub(crate) const ETCD_SNAPSHOT: &str = "etcd/snapshot.db";
pub(crate) const SQLITE_DATABASE: &str = "sqlite/state.db";
/// A master's files, by their absolute paths.
pub(crate) const HOST_FOLDER: &str = "host";
/// The files that the config names: from its own folder, and others by their absolute paths.
pub(crate) const SHIPPED_FOLDER: &str = "shipped";
pub(crate) const ELSEWHERE_FOLDER: &str = "shipped-from-elsewhere";

/// Which cluster a backup is of, and when.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub taken_at: Timestamp,
    /// As `USER@MACHINE`.
    pub taken_by: String,
    /// The `connect_to` of the host that gave the data.
    pub taken_on: String,
    pub cluster_id: Option<String>,
    pub name: Option<String>,
    pub variant: String,
    pub version: Option<String>,
    pub etcd_version: Option<String>,
    /// The URL at which the nodes reach the API.
    pub endpoint: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u64,
    written_by: String,
    #[serde(flatten)]
    origin: Origin,
    files: Vec<ListedFile>,
}

#[derive(Serialize, Deserialize)]
struct ListedFile {
    path: String,
    /// In octal.
    mode: String,
    size: u64,
    sha256: String,
}

/// As `sha256sum` writes it.
fn sum_line(manifest: &[u8]) -> String {
    format!("{}  {MANIFEST}\n", fingerprint::of_bytes(manifest))
}
