//! The scripts that renew certificates and reboot a master. They share the playbooks' libraries.

use crate::config::Cluster;
use crate::variants::Maintenance;

macro_rules! script {
    ($file:literal) => {
        concat!(
            include_str!("../../../../playbooks/roles/kubernetes/files/lib.sh"),
            include_str!("../../../../playbooks/roles/kubernetes/files/lib-change.sh"),
            include_str!("../../../../playbooks/roles/kubernetes/files/lib-control-plane.sh"),
            include_str!("lib.sh"),
            include_str!($file)
        )
    };
}

pub(super) const SCRIPTS: Maintenance = Maintenance {
    renew: script!("renew.sh"),
    renewal_settings,
    prove: script!("prove.sh"),
    kubelet_is_expiring: include_str!("kubelet-expiring.sh"),
    kubelet_request: script!("kubelet-request.sh"),
    kubelet_sign: script!("kubelet-sign.sh"),
    kubelet_install: script!("kubelet-install.sh"),
    reboot_master: script!("reboot.sh"),
};

/// What kubeadm would read from the cluster, which may be down.
fn renewal_settings(cluster: &Cluster) -> String {
    let line = |key: &str| {
        let value = cluster.vars().get("kubeadm_cluster_config")?.get(key)?.as_str()?;
        Some(format!("{key}: {}\n", serde_json::Value::from(value)))
    };
    ["certificateValidityPeriod", "encryptionAlgorithm"].into_iter().filter_map(line).collect()
}
