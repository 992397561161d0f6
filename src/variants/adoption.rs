//! How a variant takes over a running cluster that has no record.

use std::collections::HashSet;

use super::Parcels;
use crate::config::{Cluster, Config, Host};
use crate::report::Finding;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Adoption {
    /// `sh` scripts that give parcels and change nothing: for one master, and for each host.
    pub read_cluster: &'static str,
    pub read_host: &'static str,
    /// From the first one's answer, each named by its address.
    pub hosts: fn(&Parcels) -> Result<Vec<Host>, Box<Finding>>,
    pub describe: fn(&Parcels, Vec<(Host, Parcels)>) -> Description,
    /// For a config from a record: each file that it ships, where that lands, and a host that has it.
    pub shipped: fn(&Cluster) -> Vec<(&str, String, &Host)>,
    /// Each place in a config that names a file on the control machine: a variable, and the keys
    /// inside it, where `*` is every item.
    pub local_paths: &'static [&'static [&'static str]],
    /// Likewise, but the path is the host's own unless the control machine has such a file.
    pub local_or_host_paths: &'static [&'static [&'static str]],
    /// A `bash` script that makes a host ours, and restarts nothing. `$RUNTIME_IS_READ` says whether
    /// the config has all of its container runtime's settings.
    pub take_over: &'static str,
}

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
