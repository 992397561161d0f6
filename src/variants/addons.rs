//! What a config wants deployed in its cluster: manifests and charts.

use std::time::Duration;

use super::Playbook;
use crate::config::Cluster;
use crate::report::Finding;

/// It holds no secret.
#[derive(Clone, Debug)]
pub(crate) struct Addon {
    pub name: String,
    /// Where it comes from, in words.
    pub shown: String,
    /// Of all that the config and its files say about it.
    pub digest: String,
    /// That of a chart's release. A manifest names its own.
    pub namespace: Option<String>,
    /// `kube_network` brings it.
    pub is_network: bool,
    /// For the network's manifest, if that is a file: what a host kept of it, when an earlier release
    /// applied it with no note in the cluster.
    pub checksum_on_host: Option<String>,
    /// Why it cannot be applied, if it cannot.
    pub obstacle: Option<Box<Finding>>,
}

#[derive(Clone, Debug)]
pub(crate) enum AddonJob {
    /// With `prunes`, also deletes the objects that have left its manifest.
    Apply {
        addon: Addon,
        prunes: bool,
    },
    Remove {
        name: String,
    },
}

/// How a variant's add-ons reach its cluster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AddonSupport {
    /// The one that lists them.
    pub variable: &'static str,
    /// The add-on that is the user's own manifest of a pod network, and the variable that names it.
    pub manifest_addon: &'static str,
    pub manifest_variable: &'static str,
    /// In the order in which they are applied.
    pub wanted: fn(&Cluster) -> Vec<Addon>,
    /// Also takes the lead's name, and how long to wait for the add-on's pods.
    pub playbook: fn(&AddonJob, &str, Duration) -> Playbook,
}
