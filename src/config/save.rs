//! Writing files so that a crash or a full disk leaves the old one whole.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

/// Replaces the file in one step; the new one has mode 0600. A symlink stays one.
pub(crate) fn write_private(path: &Path, contents: &[u8]) -> Result<()> {
    write(path, false, |file| file.write_all(contents))
}

/// Like [`write_private`], for what `fill` writes. If that fails, the old file stays.
pub(crate) fn stream_private(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> Result<()> {
    write(path, false, |file| fill(&mut WrittenBack { file, unsent: 0 }))
}

/// Has the kernel send a large file to disk as it grows, so that the last sync has little to wait
/// for.
struct WrittenBack<'a> {
    file: &'a mut File,
    unsent: usize,
}

impl Write for WrittenBack<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let length = self.file.write(bytes)?;
        self.unsent += length;
        if self.unsent >= 16 << 20 {
            self.unsent = 0;
            // Only advice, which a pipe does not take.
            let _ = rustix::fs::fadvise(&*self.file, 0, None, rustix::fs::Advice::DontNeed);
        }
        Ok(length)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.file.flush()
    }
}

/// Like [`write_private`], but an existing file keeps its mode.
pub(crate) fn rewrite(path: &Path, contents: &[u8]) -> Result<()> {
    write(path, true, |file| file.write_all(contents))
}

fn write(
    path: &Path,
    keep_mode: bool,
    fill: impl FnOnce(&mut File) -> std::io::Result<()>,
) -> Result<()> {
    let replace = || -> std::io::Result<()> {
        let existing = fs::metadata(path).ok();
        // Renaming over /dev/stdout or a pipe would replace the device itself.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fill(&mut File::create(path)?);
        }
        let target = follow_links(path);
        let folder = folder_of(&target);
        create_private_dir(folder)?;
        // A run that is killed leaves this behind, with half a backup in it.
        let hiding = tempfile::Builder::new().prefix(".ooinstall-").tempdir_in(folder)?;
        hide_from_git(hiding.path())?;
        let mut temporary = tempfile::NamedTempFile::new_in(&hiding)?;
        fill(temporary.as_file_mut())?;
        if let Some(existing) = existing {
            // Only root may give a file away, and only root needs to.
            let _ = fchown(&temporary, Some(existing.uid()), Some(existing.gid()));
            if keep_mode {
                temporary.as_file().set_permissions(existing.permissions())?;
            }
        }
        temporary.as_file().sync_all()?;
        temporary.persist(&target)?;
        File::open(folder)?.sync_all()
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// The first free `NAME.bak`, `NAME.bak.2`, ...
pub(crate) fn name_for_backup(path: &Path) -> Result<PathBuf> {
    let named = |number| {
        PathBuf::from(format!(
            "{}.bak{}",
            path.display(),
            if number == 1 { String::new() } else { format!(".{number}") }
        ))
    };
    (1..u32::MAX).map(named).find(|backup| !backup.exists()).context("no free name for a backup")
}

pub(super) fn back_up(path: &Path) -> Result<PathBuf> {
    let backup = name_for_backup(path)?;
    write_private(
        &backup,
        &fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
    )?;
    Ok(backup)
}

pub(crate) fn create_private_dir(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes a config's state folder.
pub(crate) fn create_state_dir(folder: &Path) -> std::io::Result<()> {
    create_private_dir(folder)?;
    // Configs are often kept in git, and logs and tokens must not follow them there.
    hide_from_git(folder_of(folder))
}

/// For a folder that is all ours.
fn hide_from_git(folder: &Path) -> std::io::Result<()> {
    let list = folder.join(".gitignore");
    let present = fs::read_to_string(&list).unwrap_or_default();
    if present.lines().any(|line| line == "*") {
        return Ok(());
    }
    let line = if present.is_empty() || present.ends_with('\n') { "*\n" } else { "\n*\n" };
    File::options().create(true).append(true).open(list)?.write_all(line.as_bytes())
}

/// Whether the path leads down from a folder, and so cannot leave it.
pub(crate) fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// The folder that holds `path`, also when that is a bare file name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file behind a symlink, even if it does not exist yet.
pub(crate) fn follow_links(path: &Path) -> PathBuf {
    fs::canonicalize(path)
        .or_else(|_| fs::read_link(path).map(|target| folder_of(path).join(target)))
        .unwrap_or_else(|_| path.to_owned())
}

/// To add to. Only the user can read it.
pub(crate) fn open_log(path: &Path) -> Result<File> {
    let open = || -> std::io::Result<File> {
        create_private_dir(folder_of(path))?;
        let log = fs::OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
        if log.metadata()?.is_file() {
            log.set_permissions(fs::Permissions::from_mode(0o600))?;
        }
        Ok(log)
    };
    open().with_context(|| format!("cannot write the log {}", path.display()))
}
