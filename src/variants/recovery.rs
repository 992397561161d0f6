//! What a variant knows of backing a cluster up, restoring it, and finding what is wrong with it.

use std::path::PathBuf;

use super::Playbook;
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

/// All scripts but `sees_api` and `has_failed` are `bash`, and start with the variables of `Maintenance`'s scripts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Restoration {
    /// Prints `yes` if this node reaches an API server.
    pub sees_api: &'static str,
    /// Prints `yes` if the snapshot `$SNAPSHOT` is of this master's cluster.
    pub recognises: &'static str,
    /// Prints `yes` if an earlier attempt made a master of this machine, which did not come up.
    pub has_failed: &'static str,
    /// The variables that new hosts get as they were last applied, rather than as last edited.
    pub node_variables: &'static [&'static str],
    /// Likewise, but only at the first attempt: they say how images are pulled, and may have to be
    /// corrected before anything can start.
    pub image_variables: &'static [&'static str],
    /// Gives blank machines what a master needs, short of a cluster. It takes the lead's name.
    pub prepare: fn(&str) -> Playbook,
    /// Makes a stopped master of such a machine, with `$FILES`: lines of a mode, base64 and a path.
    /// A manifest that is not among them is made from the config.
    pub rebuild: &'static str,
    /// Fails unless the master could take a snapshot of `$SIZE` bytes.
    /// Prints where that is to be put, and then its etcd member as `NAME=URL`.
    pub receive: &'static str,
    /// Turns that snapshot into the data of one of `$MEMBERS`, beside the present data.
    pub stage: &'static str,
    /// Stops the control plane, so that not even a reboot starts it.
    pub stop: &'static str,
    /// Puts the staged data in place, and prints the snapshot that undoes the restore, or an empty line;
    /// and then each folder in which former data is kept.
    pub swap: &'static str,
    pub start: &'static str,
    pub await_api: &'static str,
    /// On one master: corrects what the restored data says of the hosts.
    pub reconcile: &'static str,
    /// Ends what `detect` reports as `restoring`.
    pub finish: &'static str,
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
