//! A variant's scripts for upkeep. They need neither Ansible nor the API.

use super::Operation;
use crate::config::Cluster;

/// All but `kubelet_is_expiring` are `bash`, and start with `$NODE_NAME`, `$NODE_IP` and `$OWN_API`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Maintenance {
    /// Renews a master's certificates as `$SETTINGS` say, and restarts what holds one. It stops no
    /// etcd member.
    pub renew: &'static str,
    pub renewal_settings: fn(&Cluster) -> String,
    /// Fails unless a master serves the certificates that it has, and prints when they end.
    pub prove: &'static str,
    /// Prints `yes` if the kubelet's certificate has expired, or soon will. It changes nothing.
    pub kubelet_is_expiring: &'static str,
    /// Prints the kubelet's request for a certificate.
    pub kubelet_request: &'static str,
    /// On a master: prints the certificate for `$REQUEST`, if that is the node `$REQUESTER`'s.
    pub kubelet_sign: &'static str,
    /// Restarts the kubelet with `$CERTIFICATE`.
    pub kubelet_install: &'static str,
    /// Reboots one master of several, without failing a request.
    pub reboot_master: &'static str,
    /// Downloads `$ETCD_VERSION`, changing nothing that runs.
    pub fetch_etcd: &'static str,
    /// Restarts a master's etcd as `$ETCD_VERSION`, or leaves it as it was.
    pub replace_etcd: &'static str,
    pub lead: LeadScripts,
    pub members: MemberScripts,
    pub etcd_release: EtcdRelease,
}

/// The release that the config's settings, with these operations, give an etcd member. `None` if
/// they leave each as it is.
type EtcdRelease = fn(&Cluster, &[Operation]) -> Option<(u32, u32)>;

/// For moving etcd's lead while no request is under way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LeadScripts {
    /// Prints `yes` if a master's etcd leads.
    pub leads: &'static str,
    /// Pauses a master's API server, for a few seconds at most.
    pub pause_api: &'static str,
    /// On the leader: hands the lead to the member whose decimal id is `$SUCCESSOR`.
    pub move_lead: &'static str,
    /// Ends the pause at once. It is for `sh`.
    pub resume_api: &'static str,
}

/// For who counts as a master, and for etcd's alarms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemberScripts {
    /// Has a master stop itself once the cluster has gone on without it.
    pub install_fence: &'static str,
    /// Likewise, and notes that its data has just been restored.
    pub note_restore: &'static str,
    /// Stops such a master at once.
    pub stop_left_out: &'static str,
    /// Has a balancer send to `$SERVERS`. `$IS_LOCAL` says which kind it is.
    pub point_balancer: &'static str,
    /// In bytes, if the config plainly names one.
    pub wanted_quota: fn(&Cluster) -> Option<u64>,
    /// Restarts a master's etcd with the quota `$QUOTA`.
    pub raise_quota: &'static str,
    pub disarm: &'static str,
}
