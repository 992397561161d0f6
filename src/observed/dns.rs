//! The CoreDNS that kubeadm deploys, and where it may run.

use super::Pod;

#[derive(Clone, Debug, Default)]
pub(crate) struct Dns {
    pub replicas: usize,
    /// Over how many nodes ooinstall has spread it. kubeadm's upgrade takes that away again.
    pub spread: Option<usize>,
    /// The user has said where it runs, or that one pod is enough.
    pub is_placed_by_user: bool,
    /// Pods of an earlier template are left.
    pub is_rolling_out: bool,
    /// As kubeadm leaves it, with ten seconds between two probes of a pod's readiness.
    pub has_slow_probe: bool,
    /// Its Service says nothing of which pod a client gets.
    pub takes_any_pod: bool,
    /// Without those that are being deleted, or have ended.
    pub pods: Vec<Pod>,
}

/// What to make of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DnsPlacement {
    pub replicas: usize,
    /// No node gets a second pod while fewer than this many can take one.
    pub spread: usize,
}
