//! Whether the pod range has room for every node. One that gets no share of it never turns Ready.

use ipnet::IpNet;

use crate::config::{Cluster, settings};
use crate::report::Finding;

/// `share` is the length of each node's range, where the user has set one.
pub(super) fn too_small(cluster: &Cluster, share: Option<u8>) -> Option<Finding> {
    let range = cluster.pod_cidr()?;
    let share = share.unwrap_or(if matches!(range, IpNet::V4(_)) { 24 } else { 64 });
    let room = share.checked_sub(range.prefix_len()).map_or(0, |bits| 1_usize << bits.min(30));
    let nodes = cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology())).count();
    (nodes > room).then(|| {
        let message =
            format!("the pod range {range} has room for {room} nodes, and there are {nodes}");
        Finding::warning("small-pod-range", message)
            .at(cluster.span(settings::POD_CIDR))
            .fix(format!("each node takes a /{share}; set `pod_cidr` to a larger range"))
    })
}
