//! Reads our own inventories, and those that people write for plain kubeadm.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::Kubernetes;
use super::blueprint::variables::{API_HOST, VIRTUAL_IP};
use crate::config::{Fact, Role, Value, settings};
use crate::import::{Draft, Importer, Layout};
use crate::report::Finding;

const MASTERS: &str = "masters";
const NODES: &str = "nodes";
pub(super) const VERSION_KEY: &str = "variant_version";
/// Only our own inventories have it.
const SIGNATURE: &str = "kube_oldest_containerd";
/// These follow from other variables. Some are only in the inventories of earlier releases.
const DERIVED: [&str; 8] = [
    SIGNATURE,
    "kube_local_balancers",
    "kube_no_proxy",
    "kube_addon_sources",
    "kube_node_files",
    "kube_node_taints",
    "kube_registry_cas",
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
        layout.products = &["k8s", "kubernetes", "kubeadm", "kube", "cluster"];
        layout
    }

    fn adopt(&self, draft: &mut Draft) {
        draft.take_version("kube_version");
        take_usual_settings(draft);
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

/// Every set of playbooks has its own names for these.
fn take_usual_settings(draft: &mut Draft) {
    let names: IndexSet<String> =
        draft.hosts.iter().flat_map(|host| host.vars.iter()).map(|(name, _)| name.into()).collect();
    for name in &names {
        match key_meant_by(name) {
            Some(VERSION_KEY) if name != "kube_version" => draft.take_other_version(name),
            Some(key @ (settings::POD_CIDR | settings::SERVICE_CIDR))
                if !names.contains(&format!("kube_{key}")) =>
            {
                draft.take_setting(name, key)
            }
            _ => {}
        }
    }
    for key in [settings::PROXY_HTTP, settings::PROXY_HTTPS] {
        draft.take_setting(key, key);
    }
}

/// The config's key for what a variable of other playbooks holds, by the words of its name.
pub(super) fn key_meant_by(name: &str) -> Option<&'static str> {
    const PRODUCTS: [&str; 5] = ["k8s", "kube", "kubernetes", "kubeadm", "cluster"];
    const RANGE: [&str; 8] =
        ["cidr", "subnet", "network", "net", "range", "ip", "addresses", "block"];
    let name = name.to_ascii_lowercase();
    let words: Vec<&str> = name.split('_').skip_while(|word| PRODUCTS.contains(word)).collect();
    let is_range = |rest: &[&str]| {
        rest.iter().all(|word| RANGE.contains(word) || *word == "cluster")
            && rest.iter().any(|word| !["ip", "cluster"].contains(word))
    };
    match words.as_slice() {
        ["version" | "release"] if name.starts_with('k') => Some(VERSION_KEY),
        ["cidr"] if name.ends_with("cluster_cidr") => Some(settings::POD_CIDR),
        ["pod" | "pods", rest @ ..] if is_range(rest) => Some(settings::POD_CIDR),
        ["service" | "services" | "svc", rest @ ..] if is_range(rest) => {
            Some(settings::SERVICE_CIDR)
        }
        _ => None,
    }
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
