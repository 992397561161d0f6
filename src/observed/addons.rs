//! The add-ons that a cluster has, by the note that it keeps of each.

/// The notes' format, as `lib-addon.sh` writes it.
pub(crate) const ADDON_FORMAT: &str = "1";

#[derive(Clone, Debug, Default)]
pub(crate) struct AppliedAddon {
    pub name: String,
    pub format: String,
    pub shown: String,
    /// Empty unless its last apply was seen to work.
    pub digest: String,
    /// That of a chart's release.
    pub namespace: Option<String>,
    /// Those that its workloads are in.
    pub workload_namespaces: Vec<String>,
    /// Some of its objects have left its manifest, and are still in the cluster.
    pub has_leftovers: bool,
    /// Its workloads that have been deleted, and those that lack a ready pod, as `KIND/NAME`.
    pub missing: Vec<String>,
    pub unready: Vec<String>,
}
