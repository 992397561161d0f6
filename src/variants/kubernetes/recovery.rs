//! What a backup holds, and what `diagnose` looks at.

use std::path::PathBuf;

use super::blueprint::{addons, files, registries};
use super::host::BACKUP_FILES;
use crate::config::{Cluster, Host};
use crate::variants::{Anatomy, BackupSupport};

pub(super) const BACKUP: BackupSupport =
    BackupSupport { files: BACKUP_FILES, embedded_store: None, local_files };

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
