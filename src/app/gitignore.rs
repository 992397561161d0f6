//! Has git ignore a file, whether its folder is in a repository now or only later.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const IGNORE_FILE: &str = ".gitignore";
const HEADING: &str = "# ooinstall: these hold keys or secrets";
const STICKY: u32 = 0o1000;

/// A folder that exists, as git sees it.
pub(super) struct GitFolder<'a> {
    path: &'a Path,
    /// `None` outside a repository, and where git is not installed.
    repository: Option<Repository>,
}

struct Repository {
    /// Its own list of ignored files, which is never committed.
    exclude_file: PathBuf,
    /// From its top to the folder, with a `/` at the end unless it is empty.
    prefix: Vec<u8>,
}

impl<'a> GitFolder<'a> {
    pub fn at(path: &'a Path) -> Self {
        let ask = |question: &[&str]| {
            let mut answer = git(path, question, None)?;
            answer.pop();
            Some(answer)
        };
        let is_in_work_tree =
            ask(&["rev-parse", "--is-inside-work-tree"]).is_some_and(|answer| answer == b"true");
        let repository = || {
            let exclude_file = ask(&["rev-parse", "--git-path", "info/exclude"])?;
            Some(Repository {
                exclude_file: path.join(OsStr::from_bytes(&exclude_file)),
                prefix: ask(&["rev-parse", "--show-prefix"])?,
            })
        };
        Self { path, repository: is_in_work_tree.then(repository).flatten() }
    }

    pub fn is_in_repository(&self) -> bool {
        self.repository.is_some()
    }

    /// No rule keeps a file that git already tracks out of the next commit.
    pub fn tracks(&self, name: &OsStr) -> bool {
        let question = ["--literal-pathspecs", "ls-files", "--error-unmatch"];
        self.is_in_repository() && git(self.path, &question, Some(name)).is_some()
    }

    fn ignores(&self, name: &OsStr) -> bool {
        git(self.path, &["check-ignore", "--quiet", "--no-index"], Some(name)).is_some()
    }

    /// Has git ignore `name`, by a `pattern` that matches it. Returns the list that gained a line,
    /// if one had to.
    pub fn ignore(&self, name: &OsStr, pattern: &[u8]) -> io::Result<Option<PathBuf>> {
        let own_list = self.path.join(IGNORE_FILE);
        let own_line = [b"/", pattern].concat();
        let Some(repository) = &self.repository else {
            // A folder like /tmp is everybody's, and becomes no repository.
            if self.path.metadata()?.permissions().mode() & STICKY != 0 {
                return Ok(None);
            }
            return Ok(append(&own_list, &own_line)?.then_some(own_list));
        };
        if self.ignores(name) {
            return Ok(None);
        }
        // This line outlives `git clean`, `git stash` and a change of branch.
        let line = [b"/", &*literal(OsStr::from_bytes(&repository.prefix)), pattern].concat();
        let is_excluded = append(&repository.exclude_file, &line).is_ok() && self.ignores(name);
        // An edit of a committed list would stand in the way of `git pull`.
        if is_excluded && self.tracks(IGNORE_FILE.as_ref()) {
            return Ok(Some(repository.exclude_file.clone()));
        }
        // This one moves with the folder, and beats a `!` in the lists above it.
        match append(&own_list, &own_line) {
            Ok(_) => Ok(Some(own_list)),
            Err(_) if is_excluded => Ok(Some(repository.exclude_file.clone())),
            Err(why) => Err(why),
        }
    }
}

/// The pattern that matches this name.
pub(super) fn literal(name: &OsStr) -> Vec<u8> {
    let escaped = |byte: &u8| match byte {
        b'\\' | b'*' | b'?' | b'[' | b' ' => vec![b'\\', *byte],
        // A pattern is one line.
        b'\n' | b'\r' => vec![b'?'],
        _ => vec![*byte],
    };
    name.as_bytes().iter().flat_map(escaped).collect()
}

/// Adds the line unless it is in force already, and changes nothing that is there. Returns whether
/// it did.
fn append(list: &Path, line: &[u8]) -> io::Result<bool> {
    if let Some(folder) = list.parent() {
        fs::create_dir_all(folder)?;
    }
    // Git does not read a list that is a link.
    let open = |options: &mut OpenOptions| options.custom_flags(libc::O_NOFOLLOW).open(list);
    let mut present = Vec::new();
    if let Ok(mut file) = open(OpenOptions::new().read(true)) {
        file.read_to_end(&mut present)?;
    }
    let lines = || {
        present.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
    };
    if lines().rev().take_while(|own| !own.starts_with(b"!")).any(|own| own == line) {
        return Ok(false);
    }
    let mut added = Vec::new();
    if !present.is_empty() && !present.ends_with(b"\n") {
        added.push(b'\n');
    }
    if !lines().any(|own| own == HEADING.as_bytes()) {
        writeln!(added, "{HEADING}")?;
    }
    added.extend([line, b"\n"].concat());
    open(OpenOptions::new().create(true).append(true))?.write_all(&added)?;
    Ok(true)
}

/// What git prints, if it succeeds.
fn git(folder: &Path, arguments: &[&str], file: Option<&OsStr>) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    command.current_dir(folder).args(["-c", "core.fsmonitor=false"]).args(arguments);
    command.args(file.map(|name| Path::new(".").join(name)));
    // In a hook these name the hook's repository, which need not be the folder's.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        command.env_remove(name);
    }
    let output = command.stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(40))]

        #[test]
        fn git_ignores_any_name_and_not_its_neighbour(name in r"[a#!:*?\[\] \\é\n\r-]{1,6}") {
            let root = tempfile::tempdir().unwrap();
            git(root.path(), &["init"], None).unwrap();
            let path = root.path().join(&name);
            fs::create_dir(&path).unwrap();
            let folder = GitFolder::at(&path);
            let name = OsStr::new(&name);
            prop_assert!(!folder.ignores(name));
            folder.ignore(name, &literal(name)).unwrap();
            prop_assert!(folder.ignores(name));
            prop_assert!(!folder.ignores("neighbour".as_ref()));
            fs::remove_file(path.join(IGNORE_FILE)).unwrap();
            prop_assert!(folder.ignores(name));
        }
    }
}
