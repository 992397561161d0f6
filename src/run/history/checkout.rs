//! The git checkout that a config is in. It is only read, but that a shallow one may be deepened.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::remote::process;

const DEADLINE: Duration = Duration::from_secs(30);
/// How far back commits are looked for, and how many versions of one file are read.
const ANCESTORS: &str = "--max-count=20000";
const VERSIONS: &str = "--max-count=200";

pub(super) struct Checkout {
    top: PathBuf,
    pub head: String,
    pub is_shallow: bool,
}

/// A commit whose parents a shallow clone lacks.
pub(super) struct Boundary {
    commit: String,
    /// Its parents, and the commits that it says it reverts.
    pub follows: Vec<String>,
    pub is_revert: bool,
}

impl Checkout {
    /// `None` if the file is in no repository.
    pub fn around(file: &Path) -> Result<Option<Self>> {
        let file = file.canonicalize().unwrap_or_default();
        let Some(top) = file.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Ok(None);
        };
        let mut checkout = Self { top: top.to_owned(), head: String::new(), is_shallow: false };
        let answer = checkout.git(&["rev-parse", "--is-shallow-repository", "HEAD"])?;
        let (is_shallow, head) = answer.trim().split_once('\n').context("git names no commit")?;
        checkout.is_shallow = is_shallow == "true";
        checkout.head = head.to_owned();
        Ok(Some(checkout))
    }

    /// The file's name in the repository, if it is inside. It need not exist.
    pub fn name_of(&self, file: &Path) -> Option<String> {
        let file = std::path::absolute(file).ok()?;
        let (there, resolved) =
            file.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)))?;
        let rest = file.strip_prefix(there).ok()?;
        let whole: PathBuf = resolved.components().chain(rest.components()).collect();
        Some(whole.strip_prefix(&self.top).ok()?.to_str()?.to_owned())
    }

    /// `None` if the commit has no such file.
    pub fn read(&self, commit: &str, name: &str) -> Result<Option<String>> {
        if self.git(&["ls-tree", commit, "--", name])?.is_empty() {
            return Ok(None);
        }
        self.git(&["cat-file", "blob", &format!("{commit}:{name}")]).map(Some)
    }

    /// Whether any of these files has been edited since `head`.
    pub fn has_edits(&self, names: &[String]) -> Result<bool> {
        let mut words = vec!["diff", "--name-only", &self.head, "--"];
        words.extend(names.iter().map(String::as_str));
        Ok(!names.is_empty() && !self.git(&words)?.is_empty())
    }

    /// `head` too.
    pub fn ancestors(&self) -> Result<Vec<String>> {
        Ok(self.git(&["rev-list", ANCESTORS, &self.head])?.lines().map(str::to_owned).collect())
    }

    /// The commits that changed the file, newest first, with their times in milliseconds since 1970.
    pub fn versions(&self, name: &str) -> Result<Vec<(String, i64)>> {
        self.timed(&[VERSIONS, &self.head, "--", name])
    }

    pub fn boundaries(&self) -> Result<Vec<Boundary>> {
        let mut boundaries = Vec::new();
        if !self.is_shallow {
            return Ok(boundaries);
        }
        for (commit, _) in self.timed(&["--max-parents=0", &self.head])? {
            let text = self.git(&["cat-file", "commit", &commit])?;
            let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
            let parents = header.lines().filter_map(|line| line.strip_prefix("parent "));
            let reverted = message.lines().filter_map(|line| {
                line.strip_prefix("This reverts commit ")?.split(['.', ',', ' ']).next()
            });
            // The merge of a revert has only its title.
            let is_revert = reverted.clone().next().is_some()
                || message.lines().any(|line| line.starts_with("Revert \""));
            let follows = parents.chain(reverted).map(str::to_owned).collect();
            boundaries.push(Boundary { commit, follows, is_revert });
        }
        Ok(boundaries)
    }

    /// No branch, tag or checked-out file changes.
    pub fn fetch_parents(&self, boundary: &Boundary) -> Result<()> {
        let words = ["fetch", "--depth=2", "--no-tags", "--no-recurse-submodules", "origin"];
        self.git(&[&words[..], &[&boundary.commit]].concat()).map(drop)
    }

    fn timed(&self, selection: &[&str]) -> Result<Vec<(String, i64)>> {
        let commit = |line: &str| {
            let (seconds, commit) = line.split_once(' ')?;
            // git keeps only the second, so its end stands for it.
            Some((commit.to_owned(), seconds.parse::<i64>().ok()?.checked_mul(1000)? + 999))
        };
        let listing = self.git(&[&["rev-list", "--timestamp"], selection].concat())?;
        Ok(listing.lines().filter_map(commit).collect())
    }

    fn git(&self, words: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command.current_dir(&self.top).args(["--no-optional-locks", "--literal-pathspecs"]);
        // A hook's caller sets these, for a repository that need not be the config's.
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        command.env("GIT_TERMINAL_PROMPT", "0");
        let output = process::run(command.args(words), b"", DEADLINE)?;
        ensure!(output.status.success(), "{}", output.stderr.lines().next().unwrap_or("it failed"));
        Ok(output.stdout)
    }
}
