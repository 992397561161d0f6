//! Reads our own inventories, and those that people write for plain kubeadm.

use std::collections::HashSet;

use super::{Kubernetes, VIRTUAL_IP};
use crate::config::{Fact, Role, Value};
use crate::import::{Draft, Importer, Layout};
use crate::report::Finding;

const MASTERS: &str = "masters";
const NODES: &str = "nodes";
const API_HOST: &str = "kube_api_host";
/// Only our own inventories have it.
const SIGNATURE: &str = "kube_oldest_containerd";
/// These follow from other variables, and come back by themselves.
const DERIVED: [&str; 7] = [
    SIGNATURE,
    "kube_local_balancers",
    "kube_no_proxy",
    "kube_addon_sources",
    "kube_node_files",
    "kube_node_taints",
    "kube_shared_kubelet_config",
];

impl Importer for Kubernetes {
    fn layout(&self) -> Layout {
        let mut layout = Layout::new([
            (MASTERS, Role::Master),
            (NODES, Role::Node),
            ("etcd", Role::Etcd),
            ("lb", Role::Balancer),
        ]);
        layout.parent = Some("cluster");
        layout.is_last_resort = true;
        layout.is_certain = is_ours;
        layout.old_names = &[
            ("master", MASTERS),
            ("control_plane", MASTERS),
            ("control-plane", MASTERS),
            ("controlplane", MASTERS),
            ("k8s_master", MASTERS),
            ("k8s_masters", MASTERS),
            ("k8s-master", MASTERS),
            ("kube_master", MASTERS),
            ("kube-master", MASTERS),
            ("node", NODES),
            ("worker", NODES),
            ("workers", NODES),
            ("k8s_nodes", NODES),
            ("k8s_workers", NODES),
            ("k8s-node", NODES),
            ("k8s-worker", NODES),
            ("kube_node", NODES),
            ("kube-node", NODES),
        ];
        layout
    }

    fn adopt(&self, draft: &mut Draft) {
        draft.take_version("kube_version");
        draft.leave_implied(&Role::Etcd);
        if is_ours(draft) {
            take_derived(draft);
        }
        let message = "an inventory lacks the nodes' labels, and settings that were made elsewhere";
        let fix =
            "if the cluster is running, `ooinstall adopt HOST` reads its whole config from it";
        draft.report(Finding::note("adopt-instead", message).fix(fix));
    }
}

fn is_ours(draft: &Draft) -> bool {
    draft.var(SIGNATURE).is_some()
}

fn take_derived(draft: &mut Draft) {
    let mut own_names = HashSet::from(["127.0.0.1".to_owned()]);
    own_names.extend(draft.var(VIRTUAL_IP).and_then(Value::as_str).map(str::to_owned));
    for host in &mut draft.hosts {
        host.take_fact("kube_node_name", Fact::Hostname);
        host.take_fact("kube_node_ip", Fact::Ip);
        own_names.extend(host.entry.own_names().map(str::to_owned));
        for name in DERIVED {
            host.vars.remove(name);
        }
        // Every master is in the group, whether or not the config gave it the role.
        if host.entry.is_master() {
            host.entry.roles.retain(|role| *role != Role::Etcd);
        }
    }
    let is_own = |name: &Value| name.as_str().is_some_and(|name| own_names.contains(name));
    draft.discard(API_HOST, is_own);
    draft.discard(
        "kube_cert_sans",
        |names| matches!(names, Value::List(names) if names.iter().all(is_own)),
    );
}
