//! What is found of a running cluster that has no record.

use std::collections::HashSet;

use crate::config::Config;
use crate::report::Finding;

/// A running cluster as a config.
#[derive(Default)]
pub(crate) struct Description {
    pub config: Config,
    /// The files that the config names, by their paths from its folder.
    pub files: Vec<(String, Vec<u8>)>,
    /// What the config does not cover, in words.
    pub left_alone: Vec<String>,
    /// Why the cluster cannot be managed.
    pub refusals: Vec<Finding>,
    /// By `connect_to`.
    pub unread_runtimes: HashSet<String>,
}
