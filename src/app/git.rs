//! Keeps the keys and secrets that ooinstall writes out of the user's next commit.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::App;
use super::gitignore::{GitFolder, literal};
use crate::config::{ConfigFile, save};
use crate::remote::quote;
use crate::report::{Finding, holds_secret};

const IN_GIT: &str = "secret-in-git";

impl App {
    /// Call it before keys or secrets are written to this file.
    pub fn keep_from_git(&self, path: &Path) -> Result<()> {
        self.keep_all_from_git(path, None)
    }

    /// Likewise. `pattern` also matches the later files of its kind, which then need no line each.
    pub fn keep_all_from_git(&self, path: &Path, pattern: Option<&str>) -> Result<()> {
        if is_tracked(path) {
            let message = format!(
                "git tracks {}, so the secrets that are to be written to it would be committed",
                path.display()
            );
            let fix = format!(
                "run `git rm --cached {}`; or, if git encrypts it, pass --skip-check {IN_GIT}",
                quote(&path.to_string_lossy())
            );
            return self.refuse_unless_waived(Finding::error(IN_GIT, message).fix(fix));
        }
        if path.metadata().is_ok_and(|present| !present.is_file()) {
            return Ok(());
        }
        let target = save::follow_links(path);
        let name = target.file_name().unwrap_or_default();
        self.have_git_ignore(save::folder_of(&target), name, pattern)
    }

    /// For a result with secrets, which the shell may be sending to a file.
    pub fn keep_stdout_from_git(&self) -> Result<()> {
        self.ui.stdout_file().map_or(Ok(()), |path| self.keep_from_git(&path))
    }

    /// For an inventory with secrets. It has none that the config lacks.
    pub fn keep_inventory_from_git(&self, path: &Path, text: &str) -> Result<()> {
        let is_unchanged = || std::fs::read(path).is_ok_and(|own| own == text.as_bytes());
        if is_tracked(path) && (is_unchanged() || is_tracked(&self.config_path()?)) {
            // The user commits these very secrets already.
            return Ok(());
        }
        self.keep_from_git(path)
    }

    /// Writes a file that may be anything: git ignores it if it looks secret.
    pub fn write_unknown_file(&self, path: &Path, contents: &[u8]) -> Result<()> {
        if holds_secret(path, contents) {
            self.keep_from_git(path)?;
        }
        save::write_private(path, contents)
    }

    /// Copies a file that is about to be replaced, and returns where to.
    pub fn back_up(&self, path: &Path) -> Result<PathBuf> {
        let copy = save::name_for_backup(path)?;
        let contents =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        self.write_unknown_file(&copy, &contents)?;
        Ok(copy)
    }

    /// For a copy that has been made already.
    pub(super) fn keep_from_git_if_secret(&self, path: &Path) -> Result<()> {
        if std::fs::read(path).is_ok_and(|contents| holds_secret(path, &contents)) {
            self.keep_from_git(path)?;
        }
        Ok(())
    }

    /// The config is the user's to commit, so it is never ignored.
    pub fn warn_of_secrets_in_config(&self, path: &Path, text: &str) {
        let config = ConfigFile::from_text(path, text.to_owned()).config;
        if !config.secrets().has_any_in_clear() {
            return;
        }
        let message = format!("{} holds a secret in the clear", path.display());
        let fix = "git does not ignore the config. Before you commit it, replace each secret \
                   with the output of `ansible-vault encrypt_string`";
        self.ui.finding(Finding::warning("secret-in-config", message).fix(fix));
    }

    /// `name` leads down from the folder, to a file or a folder that need not exist yet.
    pub(super) fn have_git_ignore(
        &self,
        folder: &Path,
        name: &OsStr,
        pattern: Option<&str>,
    ) -> Result<()> {
        let path = shortened(&folder.join(name));
        save::create_private_dir(folder)
            .with_context(|| format!("cannot write {}", path.display()))?;
        let folder = GitFolder::at(folder);
        match folder.ignore(name, &pattern.map_or_else(|| literal(name), Into::into)) {
            Ok(None) => {}
            Ok(Some(list)) => self.ui.say(&format!(
                "Told git to ignore {}, which may hold secrets; see {}",
                path.display(),
                shortened(&list).display()
            )),
            Err(why) => {
                let message = format!(
                    "{} gets secrets, and the .gitignore beside it cannot be written: {why}",
                    path.display()
                );
                let fix = "have git ignore it yourself, or write it to another folder";
                if folder.is_in_repository() {
                    return self.refuse_unless_waived(Finding::error(IN_GIT, message).fix(fix));
                }
                self.ui.finding(Finding::warning(IN_GIT, message).fix(fix));
            }
        }
        Ok(())
    }

    fn refuse_unless_waived(&self, finding: Finding) -> Result<()> {
        let finding = self.waived(finding);
        if finding.is_error() {
            bail!(finding);
        }
        self.ui.finding(Finding { fix: None, ..finding });
        Ok(())
    }
}

/// From the working folder, if it is inside that.
pub(crate) fn shortened(path: &Path) -> PathBuf {
    let (whole, here) = (std::path::absolute(path), std::env::current_dir());
    let inside = whole
        .ok()
        .zip(here.ok())
        .and_then(|(whole, here)| whole.strip_prefix(here).ok().map(Path::to_owned));
    match inside {
        Some(rest) if rest.as_os_str().is_empty() => ".".into(),
        Some(rest) => rest,
        None => path.to_owned(),
    }
}

fn is_tracked(path: &Path) -> bool {
    let target = save::follow_links(path);
    target.file_name().is_some_and(|name| GitFolder::at(save::folder_of(&target)).tracks(name))
}
