//! Keeps two commands from editing one config.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{App, Project, Strictness};
use crate::config::{ConfigFile, save};
use crate::report::Finding;

impl App {
    /// Opens the config for a command that may edit it, or act on what it says. The lock comes
    /// first, so that what was read stays true. A dry run takes none.
    pub fn load_to_change(&self, is_dry_run: bool) -> Result<Project<'_>> {
        if !is_dry_run && self.config_path()?.is_file() {
            self.lock_config()?;
        }
        self.load(Strictness::Running)
    }

    /// Held until the command ends.
    pub fn lock_config(&self) -> Result<()> {
        if self.config_lock.get().is_some() {
            return Ok(());
        }
        let path = self.config_path()?;
        // Every link to a config leads to one lock.
        let target = if path.is_symlink() {
            fs::canonicalize(&path).unwrap_or(path.clone())
        } else {
            path.clone()
        };
        let folder = ConfigFile::from_text(&target, String::new()).state_dir();
        let lock = open_lock(&folder).with_context(|| {
            format!(
                "cannot write {}, since its lock cannot be made in {}",
                path.display(),
                folder.display()
            )
        })?;
        match lock.try_lock() {
            Ok(()) => {
                self.config_lock.get_or_init(|| lock);
                Ok(())
            }
            Err(TryLockError::WouldBlock) => {
                let message =
                    format!("another ooinstall is changing the cluster of {}", path.display());
                bail!(Finding::error("locked", message).fix("wait for it to finish"))
            }
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", folder.display()))
            }
        }
    }
}

fn open_lock(folder: &Path) -> std::io::Result<File> {
    save::create_state_dir(folder)?;
    File::create(folder.join("lock"))
}

/// A program that is just being started shares the open file, and would keep the lock a little
/// longer.
impl Drop for App {
    fn drop(&mut self) {
        if let Some(lock) = self.config_lock.get() {
            let _ = lock.unlock();
        }
    }
}
