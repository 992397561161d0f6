//! Which changes a folder has seen: by its own note of them, or by the git history of its config.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::{digest_of_file, last_config, outline_of_text};
use crate::config::save;
use crate::record::{ChangeId, ConfigKey, History, KeyHistory, KeyPlace, Outline};
use crate::run::Run;

const FORMAT: u32 = 1;

/// The state folder's note of the changes that its config has had.
#[derive(PartialEq, Serialize, Deserialize)]
struct Seen {
    format: u32,
    changes: BTreeSet<ChangeId>,
}

/// A subject, and the value that the config gives it.
type Wish<'v> = (&'v ConfigKey, Option<u32>);

pub(super) struct Sight<'r> {
    run: &'r Run<'r>,
    history: &'r History,
    checkout: Result<Option<Checkout>>,
}

impl<'r> Sight<'r> {
    pub fn of(run: &'r Run<'r>) -> Self {
        let checkout = Checkout::around(&run.project.file.path);
        Self { run, history: &run.memory.record.history, checkout }
    }

    /// Those of the wishes that go against a change which the folder has not seen. Each must have
    /// an entry in the history.
    pub fn unseen<'v>(&self, mut wishes: Vec<Wish<'v>>) -> Vec<Wish<'v>> {
        if wishes.is_empty() {
            return wishes;
        }
        let mut has_past = self.drop_by_state_folder(&mut wishes);
        if let Ok(Some(checkout)) = &self.checkout
            && !wishes.is_empty()
        {
            // What git cannot show stays unseen.
            has_past |= self.drop_by_git(checkout, &mut wishes).unwrap_or(false);
            let is_refused = |(subject, wanted): &Wish| self.is_refused(subject, *wanted, has_past);
            if wishes.iter().any(is_refused) && fetch_what_was_reverted(checkout) {
                has_past |= self.drop_by_git(checkout, &mut wishes).unwrap_or(false);
            }
        }
        wishes.retain(|(subject, wanted)| self.is_refused(subject, *wanted, has_past));
        wishes
    }

    /// For a wish against a change that is unseen. A value that the cluster never had is someone's
    /// edit. Only a folder with a past can show that it was made to an old config.
    fn is_refused(&self, subject: &ConfigKey, wanted: Option<u32>, has_past: bool) -> bool {
        has_past || self.entry(subject).has_had(wanted)
    }

    /// The commit that is checked out, unless the config or a file of it has been edited since.
    pub fn commit_of(&self, outline: &Outline) -> Option<String> {
        let checkout = self.checkout.as_ref().ok()?.as_ref()?;
        let name = checkout.name_of(&self.run.project.file.path)?;
        let text = checkout.read(&checkout.head, &name).ok()??;
        let is_file = |subject: &ConfigKey| matches!(subject.place, KeyPlace::File(_));
        let committed = outline_of_text(&text, &self.run.profile)?;
        let is_same = outline.iter().filter(|(subject, _)| !is_file(subject)).eq(&committed);
        let files = outline.keys().filter(|subject| is_file(subject));
        let files: Vec<String> =
            files.filter_map(|file| checkout.name_of(&self.source_of(file))).collect();
        (is_same && !checkout.has_edits(&files).ok()?).then(|| checkout.head.clone())
    }

    /// A sentence on why git may know more than it has shown, or nothing.
    pub fn caveat(&self) -> String {
        match &self.checkout {
            Err(why) => format!(" git could not be asked what this checkout has seen: {why}."),
            Ok(Some(checkout)) if checkout.is_shallow => {
                " If the change is in this shallow clone's past, `git fetch --unshallow` shows it."
                    .into()
            }
            Ok(_) => String::new(),
        }
    }

    /// Returns whether the folder has been used on a cluster before.
    fn drop_by_state_folder(&self, wishes: &mut Vec<Wish>) -> bool {
        let seen = read_seen(self.run);
        if let Some(seen) = &seen {
            wishes.retain(|(subject, _)| !seen.changes.contains(&self.entry(subject).change));
        }
        // A release that kept no history left the folder's last config in its copy of the record.
        let copy = self.run.memory.copy().filter(|copy| copy.history.changes.is_empty());
        let last = copy.and_then(|copy| last_config(&copy, &self.run.profile));
        if let Some((outline, time)) = &last {
            wishes.retain(|(subject, _)| {
                !self.is_shown_by(subject, outline.get(subject).copied(), *time)
            });
        }
        seen.is_some() || last.is_some()
    }

    /// Returns whether git shows enough of the config's past to tell that the others are unseen.
    fn drop_by_git(&self, checkout: &Checkout, wishes: &mut Vec<Wish>) -> Result<bool> {
        let mut by_file = BTreeMap::<PathBuf, Vec<Wish>>::new();
        for wish in wishes.iter() {
            by_file.entry(self.source_of(wish.0)).or_default().push(*wish);
        }
        let boundaries = checkout.boundaries()?;
        let mut commits = checkout.ancestors()?;
        commits.extend(boundaries.iter().flat_map(|boundary| boundary.follows.clone()));
        let known: Vec<_> =
            commits.iter().filter_map(|commit| self.history.changes_of_commit(commit)).collect();

        let mut unseen = Vec::new();
        let mut outside_git = Vec::new();
        for (file, mut wishes) in by_file {
            let name = checkout.name_of(&file);
            match name {
                Some(name) if !file.exists() || checkout.read(&checkout.head, &name)?.is_some() => {
                    wishes.retain(|(subject, _)| {
                        known.iter().all(|changes| !changes.contains(&self.entry(subject).change))
                    });
                    self.drop_by_versions(checkout, &name, &mut wishes)?;
                    unseen.extend(wishes);
                }
                _ => outside_git.extend(wishes),
            }
        }
        let has_past = !unseen.is_empty() && (!checkout.is_shallow || !known.is_empty());
        *wishes = [unseen, outside_git].concat();
        Ok(has_past)
    }

    /// Drops those whose present value some commit of the file has had.
    fn drop_by_versions(
        &self,
        checkout: &Checkout,
        name: &str,
        wishes: &mut Vec<Wish>,
    ) -> Result<()> {
        for (commit, time) in checkout.versions(name)? {
            let Some((first, _)) = wishes.first() else { break };
            let text = checkout.read(&commit, name)?;
            if matches!(first.place, KeyPlace::File(_)) {
                let digest = text.as_deref().map(digest_of_file);
                wishes.retain(|(subject, _)| !self.is_shown_by(subject, digest, time));
            } else if let Some(outline) =
                text.and_then(|text| outline_of_text(&text, &self.run.profile))
            {
                wishes.retain(|(subject, _)| {
                    !self.is_shown_by(subject, outline.get(subject).copied(), time)
                });
            }
        }
        Ok(())
    }

    /// Whether a config that had this value at this time had the subject's last change.
    fn is_shown_by(&self, subject: &ConfigKey, value: Option<u32>, time: i64) -> bool {
        let entry = self.entry(subject);
        value == entry.value && entry.last_ended().is_none_or(|ended| time > ended)
    }

    fn source_of(&self, subject: &ConfigKey) -> PathBuf {
        let config = &self.run.project.file;
        match &subject.place {
            KeyPlace::File(file) => config.resolve(file),
            _ => config.path.clone(),
        }
    }

    fn entry(&self, subject: &ConfigKey) -> &'r KeyHistory {
        &self.history.entries[subject]
    }
}

/// A change that was applied before it was committed has no commit in the record. In a shallow clone,
/// only a revert's parent then shows what it reverts. Returns whether any was fetched.
fn fetch_what_was_reverted(checkout: &Checkout) -> bool {
    let boundaries = checkout.boundaries().unwrap_or_default();
    let reverts = boundaries.iter().filter(|boundary| boundary.is_revert);
    reverts.filter(|revert| checkout.fetch_parents(revert).is_ok()).count() > 0
}

/// Notes that the folder has seen the changes which this outline has.
pub(super) fn note_seen(run: &Run, outline: &Outline) -> Result<()> {
    let history = &run.memory.record.history;
    let before = read_seen(run);
    let mut changes = history.changes_in(outline);
    let earlier = before.iter().flat_map(|seen| &seen.changes);
    changes.extend(earlier.filter(|change| history.changes.contains_key(change)));
    let seen = Seen { format: FORMAT, changes };
    if seen.changes.is_empty() || before.as_ref() == Some(&seen) {
        return Ok(());
    }
    let folder = run.project.file.state_dir();
    save::create_state_dir(&folder)
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    save::write_private(&seen_path(run), &serde_json::to_vec(&seen)?)
}

/// One that cannot be read shows nothing, which is the careful side.
fn read_seen(run: &Run) -> Option<Seen> {
    let seen: Seen = serde_json::from_slice(&std::fs::read(seen_path(run)).ok()?).ok()?;
    (seen.format == FORMAT).then_some(seen)
}

fn seen_path(run: &Run) -> PathBuf {
    run.project.file.state_dir().join("seen.json")
}
