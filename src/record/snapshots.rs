//! The snapshots that are the way back from an operation which has not been verified.

use serde::{Deserialize, Serialize};

use super::{Record, WAY_BACK};

/// Each retry takes another, of data that is half changed. Only this one is from before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FirstSnapshot {
    /// As in "upgrade to 1.34.3" or "remove".
    pub operation: String,
    /// As `HOST:PATH`.
    pub place: String,
}

impl Record {
    pub fn note_snapshot(&mut self, place: String) {
        if self.first_snapshot().is_none() {
            let first = FirstSnapshot { operation: self.operation(), place: place.clone() };
            self.first_snapshots.push(first);
        }
        self.last_snapshot = Some(place);
    }

    /// That of the operation which is under way.
    pub fn first_snapshot(&self) -> Option<&FirstSnapshot> {
        let operation = self.operation();
        self.first_snapshots.iter().find(|first| first.operation == operation)
    }

    /// The paths that no host may delete.
    pub fn kept_snapshots(&self) -> Vec<&str> {
        self.first_snapshots
            .iter()
            .filter_map(|first| Some(first.place.rsplit_once(':')?.1))
            .collect()
    }

    /// For a cluster that is seen to be healthy, which it can be in the middle of an upgrade.
    pub fn release_snapshots(&mut self) {
        let upgrade = self.upgrading_to.is_some().then(|| self.operation());
        self.first_snapshots.retain(|first| Some(&first.operation) == upgrade.as_ref());
    }

    /// What to do if etcd's quorum cannot be brought back.
    pub fn way_back(&self) -> String {
        let first = self.first_snapshot();
        let mut ways = vec![WAY_BACK.to_owned()];
        ways.extend(first.map(FirstSnapshot::way_back));
        if let Some(last) = &self.last_snapshot
            && first.is_none_or(|first| first.place != *last)
        {
            ways.push(format!("`ooinstall restore {last}` goes back to the last snapshot"));
        }
        ways.join("; ")
    }

    fn operation(&self) -> String {
        match (&self.upgrading_to, &self.last_change) {
            (Some(version), _) => format!("upgrade to {version}"),
            (None, Some(change)) => change.command.clone(),
            (None, None) => String::new(),
        }
    }
}

impl FirstSnapshot {
    pub fn way_back(&self) -> String {
        let Self { operation, place } = self;
        format!("`ooinstall restore {place}` goes back to the data from before the {operation}")
    }
}
