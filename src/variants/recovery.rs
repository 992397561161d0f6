//! What a variant knows of backing a cluster up, and of finding what is wrong with it.

use std::path::PathBuf;

use crate::config::{Cluster, Host};

#[derive(Clone, Copy, Debug)]
pub(crate) struct BackupSupport {
    /// A `sh` script for a master or an etcd member. It prints the paths of the keys and settings
    /// that etcd's data is useless without.
    pub files: &'static str,
    /// Like `EtcdAccess::snapshot`, for a single master that keeps its data in SQLite.
    pub embedded_store: Option<&'static str>,
    /// The files on the control machine that the config names.
    pub local_files: fn(&Cluster) -> Vec<PathBuf>,
}

/// What must run on a host, for `diagnose`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anatomy {
    /// Its services, each after those that it needs. One that is not installed is passed over.
    pub units: fn(&Cluster, &Host) -> Vec<&'static str>,
    /// Those of a master, likewise. Each is also its program's name.
    pub static_pods: &'static [&'static str],
    /// As shell patterns: those of a node, and kubeconfigs that hold one.
    pub certificates: &'static str,
    /// The words that run `etcdctl` on a member, whose node's name stands for `NODE`.
    pub etcdctl: &'static str,
}

impl Anatomy {
    pub const UNKNOWN: Self =
        Self { units: |_, _| Vec::new(), static_pods: &[], certificates: "", etcdctl: "etcdctl" };

    /// The certificates that kubeadm keeps outside its `pki` folder.
    pub const KUBEADM_CERTIFICATES: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem \
        /etc/kubernetes/admin.conf /etc/kubernetes/controller-manager.conf /etc/kubernetes/scheduler.conf";
}
