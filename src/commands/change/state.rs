//! The private folder beside the config: its lock, its journal and the cluster's secret.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::config::{ConfigFile, save};
use crate::plan::Journal;
use crate::remote::random_hex;
use crate::report::Finding;

const JOURNAL: &str = "state.json";

pub(crate) struct State {
    pub journal: Journal,
    folder: PathBuf,
    /// The system releases it when this process ends, however that happens.
    _lock: Option<File>,
}

impl State {
    /// Without `is_changing`, nothing is created or locked.
    pub fn open(file: &ConfigFile, is_changing: bool) -> Result<Self> {
        let folder = file.state_dir();
        let lock = is_changing.then(|| lock(file)).transpose()?;
        let path = folder.join(JOURNAL);
        let journal = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Journal::default(),
            bytes => {
                let read = || anyhow::Ok(serde_json::from_slice(&bytes?)?);
                read().with_context(|| {
                    format!("cannot read {}; deleting it only forgets unfinished runs", path.display())
                })?
            }
        };
        Ok(Self { journal, folder, _lock: lock })
    }

    pub fn update(&mut self, change: impl FnOnce(&mut Journal)) -> Result<()> {
        let before = self.journal.clone();
        change(&mut self.journal);
        if self.journal == before {
            return Ok(());
        }
        save::write_private(&self.folder.join(JOURNAL), &serde_json::to_vec_pretty(&self.journal)?)
    }

    /// The secret for a new cluster. It is kept, so that a second attempt uses the same one.
    pub fn cluster_secret(&self) -> Result<String> {
        let path = self.folder.join("token");
        if !path.exists() {
            save::write_private(&path, random_hex(32)?.as_bytes())?;
        }
        Ok(fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?.trim().to_owned())
    }
}

fn lock(file: &ConfigFile) -> Result<File> {
    let folder = file.state_dir();
    let open = || {
        save::create_private_dir(&folder)?;
        // Configs are often kept in git, and logs and tokens must not follow them there.
        fs::write(folder.with_file_name(".gitignore"), "*\n")?;
        File::create(folder.join("lock"))
    };
    let lock = open().with_context(|| format!("cannot write to {}", folder.display()))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => bail!(
            Finding::error("locked", format!("another ooinstall is changing the cluster of {}", file.path.display()))
                .fix("wait for it to finish")
        ),
        result => Ok(result.map(|()| lock)?),
    }
}
