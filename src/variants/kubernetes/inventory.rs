//! The config in groups and variables, for the user's own playbooks and for its own Jinja.

use super::blueprint::variables::{self, CONTAINERD, KUBELET, SHARED_KUBELET};
use super::blueprint::{certificate_names, pod_clients};
use super::releases;
use crate::config::{Cluster, Host, Role, Value, settings};
use crate::inventory::Inventory;

pub(super) fn build(cluster: &Cluster) -> Inventory<'_> {
    let mut inventory = Inventory::new(cluster, "cluster");
    inventory.derive_become();
    inventory.role_group("masters", &Role::Master, Host::is_master);
    inventory.role_group("etcd", &Role::Etcd, |host| host.is_etcd_member(cluster.topology()));
    inventory.role_group("nodes", &Role::Node, Host::is_node);
    inventory.role_group("lb", &Role::Balancer, |host| host.has(&Role::Balancer));
    inventory.derive("kube_version", cluster.version());
    let (major, minor) = releases::containerd_for(cluster).wanted;
    inventory.derive("kube_oldest_containerd", format!("{major}.{minor}"));
    if let Some(range) = cluster.pod_cidr() {
        inventory.derive("kube_pod_cidr", range.to_string());
    }
    if let Some(range) = cluster.service_cidr() {
        inventory.derive("kube_service_cidr", range.to_string());
    }
    if let Some(host) = cluster.api_host() {
        inventory.derive("kube_api_host", host);
    }
    if cluster.has_local_balancers() {
        inventory.derive("kube_local_balancers", true);
    }
    inventory.derive("kube_cert_sans", Value::list(certificate_names(cluster)));
    if cluster.setting(settings::PROXY_HTTP).or(cluster.setting(settings::PROXY_HTTPS)).is_some() {
        inventory.derive("kube_no_proxy", cluster.unproxied());
    }
    for (name, value) in cluster.vars().iter().filter(|(name, _)| variables::is_map(name)) {
        inventory.set(name, without_blanks(value));
    }
    if cluster.vars().get(pod_clients::VARIABLE).is_some() {
        let ranges = pod_clients::ranges(cluster.vars());
        inventory.set(pod_clients::VARIABLE, Value::list(ranges.iter().map(ToString::to_string)));
    }
    for host in cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology())) {
        if let Some(name) = host.hostname() {
            inventory.derive_for(host, "kube_node_name", name.to_ascii_lowercase());
        }
        if let Some(address) = host.address() {
            inventory.derive_for(host, "kube_node_ip", address.to_string());
        }
        describe_pool(&mut inventory, cluster, host);
    }
    inventory
}

/// Ansible would take the strongest level whole.
fn describe_pool(inventory: &mut Inventory, cluster: &Cluster, host: &Host) {
    for name in [KUBELET, CONTAINERD] {
        let shared = cluster.vars().get(name);
        let is_in_pool = cluster.layers_of(host, name).count() > usize::from(shared.is_some());
        if !is_in_pool {
            continue;
        }
        let merged = cluster.merged_var(host, name).unwrap_or(Value::Null);
        inventory.set_for(host, name, without_blanks(&merged));
        if name == KUBELET {
            inventory.set(SHARED_KUBELET, without_blanks(shared.unwrap_or(&Value::Null)));
        }
    }
}

/// A key whose last entry was deleted is left with no value, which would blank out our own
/// settings below it.
fn without_blanks(value: &Value) -> Value {
    match value {
        Value::Null => Value::Map(Vec::new()),
        Value::Map(pairs) => {
            let filled = pairs.iter().filter(|(_, value)| *value != Value::Null);
            Value::map(filled.map(|(key, value)| (key.clone(), without_blanks(value))))
        }
        other => other.clone(),
    }
}
