//! What the settings mean for etcd.

use super::HostBlueprint;
use super::variables::{KUBEADM, UPGRADE};
use crate::config::Version;
use crate::variants::Operation;
use crate::variants::kubernetes::releases;
use crate::variants::kubernetes::tree::text_of;

/// See `Engine::etcd_release`.
pub fn release(master: HostBlueprint, operations: &[Operation]) -> Option<(u32, u32)> {
    let tag = master.known(KUBEADM, &["etcd", "local", "imageTag"]);
    if let Some(named) = Version::parse(&text_of(&tag)) {
        return Some(named.release());
    }
    let keeps_etcd = ["apply", "node"]
        .iter()
        .all(|phase| master.known(UPGRADE, &[phase, "etcdUpgrade"]) == false);
    let kubeadm_chooses = operations.contains(&Operation::AddMaster)
        || operations.contains(&Operation::Upgrade) && !keeps_etcd;
    kubeadm_chooses.then_some(match releases::release(master.shared.cluster) {
        (1, ..34) => (3, 5),
        (1, 34..37) => (3, 6),
        _ => (3, 7),
    })
}

/// In bytes.
pub fn quota(master: HostBlueprint) -> Option<u64> {
    master.flag(&["etcd", "local"], "quota-backend-bytes")?.parse().ok()
}
