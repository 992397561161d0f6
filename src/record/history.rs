//! Who gave each thing in the config its present value, and which values it had before.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{ConfigKey, KeyPlace, Outline};

const KEPT_VALUES: usize = 16;
const KEPT_COMMITS: usize = 50;
/// Of the subjects that have left the config.
const KEPT_REMOVALS: usize = 2_000;

/// When a change was made, in milliseconds since 1970. No two have the same.
pub(crate) type ChangeId = i64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    #[serde(with = "indexmap::map::serde_seq")]
    pub entries: IndexMap<ConfigKey, KeyHistory>,
    /// Those that an entry still goes by.
    pub changes: BTreeMap<ChangeId, Author>,
    /// The git commits that were applied last, each with the changes that its config has.
    commits: Vec<(String, BTreeSet<ChangeId>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Author {
    /// As `USER@MACHINE`.
    pub by: String,
    pub command: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct KeyHistory {
    /// `None` once it has left the config.
    pub value: Option<u32>,
    pub change: ChangeId,
    /// Oldest first, each with the change that ended it.
    earlier: Vec<(Option<u32>, ChangeId)>,
}

impl KeyHistory {
    pub fn has_had(&self, value: Option<u32>) -> bool {
        value.is_none() || self.earlier.iter().any(|(earlier, _)| *earlier == value)
    }

    /// A config from before this time may have the present value without knowing of this change.
    pub fn last_ended(&self) -> Option<ChangeId> {
        self.earlier.iter().rfind(|(value, _)| *value == self.value).map(|(_, ended)| *ended)
    }
}

impl History {
    /// The subjects to which the outline gives another value, with that value.
    pub fn differences(&self, outline: &Outline) -> BTreeMap<ConfigKey, Option<u32>> {
        let known = |subject| self.entries.get(subject).and_then(|entry| entry.value);
        let mut differences = BTreeMap::new();
        for subject in self.entries.keys().chain(outline.keys()) {
            let wanted = outline.get(subject).copied();
            if wanted != known(subject) {
                differences.insert(subject.clone(), wanted);
            }
        }
        differences
    }

    /// The changes of which the outline has all that still stands.
    pub fn changes_in(&self, outline: &Outline) -> BTreeSet<ChangeId> {
        let mut changes: BTreeSet<ChangeId> = self.changes.keys().copied().collect();
        for (subject, entry) in &self.entries {
            if outline.get(subject).copied() != entry.value {
                changes.remove(&entry.change);
            }
        }
        changes
    }

    /// `None` for a commit that is not known.
    pub fn changes_of_commit(&self, commit: &str) -> Option<&BTreeSet<ChangeId>> {
        self.commits.iter().find(|(known, _)| known == commit).map(|(_, changes)| changes)
    }

    pub fn note_commit(&mut self, commit: &str, changes: BTreeSet<ChangeId>) {
        if let Some((_, known)) = self.commits.iter_mut().find(|(known, _)| known == commit) {
            known.extend(changes);
            return;
        }
        self.commits.push((commit.to_owned(), changes));
        self.commits.drain(..self.commits.len().saturating_sub(KEPT_COMMITS));
    }

    /// Makes one change of these values.
    pub fn note(
        &mut self,
        values: BTreeMap<ConfigKey, Option<u32>>,
        author: Author,
        now: ChangeId,
    ) {
        if values.is_empty() {
            return;
        }
        // The last one's machine may have had a clock that was ahead.
        let after_last = self.changes.last_key_value().map(|(last, _)| last.saturating_add(1));
        let change = now.max(after_last.unwrap_or(now));
        self.changes.insert(change, author);
        for (subject, value) in values {
            let entry = self.entries.entry(subject).or_default();
            entry.earlier.retain(|(earlier, _)| *earlier != entry.value);
            entry.earlier.push((entry.value, change));
            entry.earlier.drain(..entry.earlier.len().saturating_sub(KEPT_VALUES));
            entry.value = value;
            entry.change = change;
        }
        self.forget_the_past();
    }

    /// For a record that would not fit otherwise.
    pub(super) fn forget_hosts(&mut self) {
        self.entries.retain(|subject, _| !matches!(subject.place, KeyPlace::Host(_)));
    }

    fn forget_the_past(&mut self) {
        let removals = self.entries.iter().filter(|(_, entry)| entry.value.is_none());
        let mut removals: Vec<(ChangeId, ConfigKey)> =
            removals.map(|(subject, entry)| (entry.change, subject.clone())).collect();
        let gone_hosts = removals.iter().filter(|(_, subject)| subject.is_host_itself());
        let gone_hosts: BTreeSet<KeyPlace> =
            gone_hosts.map(|(_, host)| host.place.clone()).collect();
        let is_of_gone_host =
            |subject: &ConfigKey| gone_hosts.contains(&subject.place) && !subject.is_host_itself();
        removals.retain(|(_, subject)| !is_of_gone_host(subject));
        removals.sort_unstable();
        removals.truncate(removals.len().saturating_sub(KEPT_REMOVALS));
        let oldest: BTreeSet<ConfigKey> =
            removals.into_iter().map(|(_, subject)| subject).collect();
        self.entries.retain(|subject, _| !is_of_gone_host(subject) && !oldest.contains(subject));
        // A host's entries then compress well.
        self.entries.sort_unstable_keys();

        let standing: BTreeSet<ChangeId> =
            self.entries.values().map(|entry| entry.change).collect();
        self.changes.retain(|change, _| standing.contains(change));
        for (_, changes) in &mut self.commits {
            changes.retain(|change| standing.contains(change));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        /// Whatever the clocks say.
        #[test]
        fn an_older_outline_lacks_each_change_that_it_would_undo(
            outlines in prop::collection::vec(
                (prop::collection::btree_map("[a-d]", 0..3_u32, 0..4), 0..5_i64),
                1..8,
            ),
        ) {
            let subject = |(path, value)| (ConfigKey { place: KeyPlace::Deployment, path }, value);
            let mut history = History::default();
            let mut applied = Vec::new();
            for (values, now) in outlines {
                let outline: Outline = values.into_iter().map(subject).collect();
                history.note(history.differences(&outline), Author::default(), now);
                prop_assert!(history.differences(&outline).is_empty());
                let seen = history.changes_in(&outline);
                prop_assert_eq!(seen.len(), history.changes.len());
                applied.push((outline, seen));
            }
            for (outline, seen) in applied {
                for (subject, value) in history.differences(&outline) {
                    let entry = &history.entries[&subject];
                    prop_assert!(entry.has_had(value) && !seen.contains(&entry.change));
                }
            }
        }
    }
}
