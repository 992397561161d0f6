//! `state.json`, in which releases without a record kept what they knew, beside the config.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

/// Hosts are named by `connect_to`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ReleasedState {
    pub variant: Option<String>,
    /// Hosts whose install was started and not verified.
    pub unfinished: BTreeSet<String>,
    pub upgrading_to: Option<String>,
    /// Hosts that were cordoned for a drain.
    pub cordoned: BTreeSet<String>,
    /// The keys of the labels that were set on each host.
    pub labels: BTreeMap<String, Vec<String>>,
    /// Strays whose removal was started, by node name.
    pub pruning: BTreeMap<String, Pruned>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Pruned {
    pub address: Option<std::net::IpAddr>,
    pub is_master: bool,
}
