//! What a config wants deployed in its cluster: manifests and charts.

use crate::report::Finding;

/// It holds no secret.
#[derive(Clone, Debug)]
pub(crate) struct Addon {
    pub name: String,
    /// Where it comes from, in words.
    pub shown: String,
    /// Of all that the config and its files say about it. Empty if that cannot be read.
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
