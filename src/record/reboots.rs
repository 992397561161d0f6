//! How far an unfinished `reboot` has got.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// After this long, a host may well need another reboot, so a run starts afresh.
const RESUMABLE_SECONDS: i64 = 24 * 60 * 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RebootRound {
    /// A digest of what was asked for. Only the same request goes on with the round.
    request: u32,
    /// In seconds since 1970.
    last_visit: i64,
    /// By `connect_to`: a digest of the boot that the host was told to end, or `None` if it needed
    /// no reboot.
    visited: BTreeMap<String, Option<u32>>,
}

impl RebootRound {
    /// `earlier` if that can be gone on with, and otherwise one that has visited no host.
    pub fn resume(earlier: Option<&Self>, request: &str) -> Self {
        let request = digest(request);
        match earlier {
            Some(round) if round.request == request && round.is_recent() => round.clone(),
            _ => Self { request, ..Self::default() },
        }
    }

    pub fn note_visit(&mut self, host: &str, ending_boot: Option<&str>) {
        self.visited.insert(host.to_owned(), ending_boot.map(digest));
        self.last_visit = jiff::Timestamp::now().as_second();
    }

    pub fn is_done_with(&self, host: &str, present_boot: &str) -> bool {
        self.visited.get(host).is_some_and(|ended| *ended != Some(digest(present_boot)))
    }

    fn is_recent(&self) -> bool {
        jiff::Timestamp::now().as_second().saturating_sub(self.last_visit) < RESUMABLE_SECONDS
    }
}

fn digest(text: &str) -> u32 {
    crc32fast::hash(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_request_resumes_a_round_and_only_for_a_day() {
        let mut round = RebootRound::resume(None, "patch");
        round.note_visit("w1", Some("old"));
        let resumes = |round: &RebootRound, request| {
            RebootRound::resume(Some(round), request).is_done_with("w1", "new")
        };
        assert!(resumes(&round, "patch"));
        assert!(!round.is_done_with("w1", "old"));
        assert!(!resumes(&round, "other"));
        round.last_visit -= RESUMABLE_SECONDS;
        assert!(!resumes(&round, "patch"));
    }
}
