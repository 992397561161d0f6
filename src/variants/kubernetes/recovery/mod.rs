//! The scripts that back a cluster up and restore it, and what `diagnose` looks at.

use std::path::PathBuf;

use super::variables::{CONTAINERD, KUBE_PROXY, KUBEADM, KUBELET};
use super::{addons, files, registries};
use crate::config::{Cluster, Host};
use crate::variants::{Anatomy, BackupSupport, Playbook, Restoration};

macro_rules! restore_script {
    ($file:literal) => {
        with_libraries!(
            "../../../../playbooks/roles/kubernetes/files/lib-configmap.sh",
            "../maintenance/lib-etcd.sh",
            "lib.sh",
            $file
        )
    };
}

pub(super) const BACKUP: BackupSupport = BackupSupport {
    files: concat!(include_str!("../../named-files.sh"), include_str!("backup-files.sh")),
    embedded_store: None,
    local_files,
};

pub(super) const RESTORATION: Restoration = Restoration {
    sees_api: include_str!("sees-api.sh"),
    recognises: include_str!("recognises.sh"),
    has_failed: include_str!("has-failed.sh"),
    node_variables: &[KUBELET, KUBE_PROXY],
    image_variables: &[KUBEADM, CONTAINERD],
    prepare: |lead| Playbook::new("restore-prepare.yml").var("kube_lead", lead),
    rebuild: restore_script!("rebuild.sh"),
    receive: restore_script!("receive.sh"),
    stage: restore_script!("stage.sh"),
    stop: restore_script!("stop.sh"),
    swap: restore_script!("swap.sh"),
    start: restore_script!("start.sh"),
    await_api: restore_script!("await-api.sh"),
    reconcile: restore_script!("reconcile.sh"),
    finish: restore_script!("finish.sh"),
};

pub(super) const ANATOMY: Anatomy = Anatomy {
    units,
    static_pods: &["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"],
    certificates: Anatomy::KUBEADM_CERTIFICATES,
    etcdctl: "kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system exec etcd-NODE -- etcdctl \
              --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/peer.crt \
              --key /etc/kubernetes/pki/etcd/peer.key",
};

fn local_files(cluster: &Cluster) -> Vec<PathBuf> {
    let shipped = files::shipped(cluster).into_iter().map(|file| file.source(cluster));
    shipped.chain(registries::local_files(cluster)).chain(addons::local_files(cluster)).collect()
}

fn units(cluster: &Cluster, host: &Host) -> Vec<&'static str> {
    if !host.has_kubelet(cluster.topology()) {
        return vec!["haproxy"];
    }
    vec!["containerd", "ooinstall-balancer", "kubelet", "ooinstall-network", "ooinstall-virtual-ip"]
}
