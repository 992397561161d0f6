//! The scripts that renew certificates, reboot a master and replace its etcd. They share the
//! playbooks' libraries.

mod members;

use super::releases;
use crate::config::{Cluster, Value, Version};
use crate::variants::{LeadScripts, Maintenance, Operation};

macro_rules! script {
    ($file:literal) => {
        with_libraries!("lib.sh", $file)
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
    fetch_etcd: script!("etcd-fetch.sh"),
    replace_etcd: script!("etcd.sh"),
    lead: LeadScripts {
        leads: with_libraries!("lib-etcd.sh", "etcd-leads.sh"),
        pause_api: with_libraries!("lib-etcd.sh", "pause-api.sh"),
        move_lead: with_libraries!("move-lead.sh"),
        resume_api: "systemctl stop ooinstall-api-pause",
    },
    members: members::SCRIPTS,
    etcd_release,
};

/// What kubeadm would read from the cluster, which may be down.
fn renewal_settings(cluster: &Cluster) -> String {
    let line = |key: &str| {
        let value = variable(cluster, "kubeadm_cluster_config", &[key])?.as_str()?;
        Some(format!("{key}: {}\n", serde_json::Value::from(value)))
    };
    ["certificateValidityPeriod", "encryptionAlgorithm"].into_iter().filter_map(line).collect()
}

fn etcd_release(cluster: &Cluster, operations: &[Operation]) -> Option<(u32, u32)> {
    let tag = variable(cluster, "kubeadm_cluster_config", &["etcd", "local", "imageTag"]);
    if let Some(named) = tag.and_then(|tag| Version::parse(tag.as_str()?)) {
        return Some(named.release());
    }
    let keeps_etcd = ["apply", "node"].into_iter().all(|phase| {
        let setting = variable(cluster, "kubeadm_upgrade_config", &[phase, "etcdUpgrade"]);
        setting.and_then(Value::as_bool) == Some(false)
    });
    let kubeadm_chooses = operations.contains(&Operation::AddMaster)
        || operations.contains(&Operation::Upgrade) && !keeps_etcd;
    kubeadm_chooses.then_some(match releases::release(cluster) {
        (1, ..34) => (3, 5),
        (1, 34..37) => (3, 6),
        _ => (3, 7),
    })
}

/// As the masters have it, whose role may set it.
fn variable<'a>(cluster: &'a Cluster, name: &str, path: &[&str]) -> Option<&'a Value> {
    let master = cluster.masters().next()?;
    path.iter().try_fold(cluster.var(master, name)?, |value, key| value.get(key))
}
