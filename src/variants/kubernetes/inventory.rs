//! The config in the built-in playbooks' groups and variables.

use std::path::Path;

use indexmap::IndexSet;

use super::files::{self, Shipped};
use super::registries::{self, CaOrigin};
use super::variables::{self, CONTAINERD, KUBELET};
use super::{addons, pod_clients, releases};
use crate::config::{Cluster, Endpoint, Host, Role, Taint, Value, settings};
use crate::inventory::Inventory;
use crate::variants::MASTER_TAINT;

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
    let sources = addons::sources(cluster);
    if !sources.is_empty() {
        inventory.set("kube_addon_sources", Value::Map(sources));
    }
    let files = files::shipped(cluster);
    for host in cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology())) {
        if let Some(name) = host.hostname() {
            inventory.derive_for(host, "kube_node_name", name.to_ascii_lowercase());
        }
        if let Some(address) = host.address() {
            inventory.derive_for(host, "kube_node_ip", address.to_string());
        }
        describe_pool(&mut inventory, cluster, host);
        describe_taints(&mut inventory, cluster, host);
        describe_files(&mut inventory, cluster, host, &files);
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
            inventory
                .set("kube_shared_kubelet_config", without_blanks(shared.unwrap_or(&Value::Null)));
        }
    }
}

/// For the node to register with, so that no pod gets there first.
fn describe_taints(inventory: &mut Inventory, cluster: &Cluster, host: &Host) {
    let mut taints = cluster.taints_of(host).unwrap_or_default();
    if taints.is_empty() {
        return;
    }
    // kubeadm adds this one only where it is given none.
    if host.is_master()
        && let Ok(taint) = Taint::parse(MASTER_TAINT)
        && taints.iter().all(|own| own.identity() != taint.identity())
    {
        taints.push(taint);
    }
    let as_map = |Taint { key, value, effect }| {
        Value::map([("key", key), ("value", value), ("effect", effect)])
    };
    inventory.set_for(host, "kube_node_taints", Value::list(taints.into_iter().map(as_map)));
}

fn describe_files(inventory: &mut Inventory, cluster: &Cluster, host: &Host, files: &[Shipped]) {
    let as_map = |source: &Path, dest: &str, mode: &str| {
        Value::map([("src", &*source.to_string_lossy()), ("dest", dest), ("mode", mode)])
    };
    let mut own = Vec::new();
    for file in files.iter().filter(|file| file.is_for(host)) {
        own.push(as_map(&file.source(cluster), file.dest, file.mode));
    }
    let authorities = registries::authorities(cluster, host);
    for ca in &authorities {
        if let CaOrigin::ControlMachine { source, dest } = &ca.origin {
            own.push(as_map(source, dest, files::DEFAULT_MODE));
        }
    }
    if !authorities.is_empty() {
        inventory.set_for(host, "kube_registry_cas", registries::describe(&authorities));
    }
    if !own.is_empty() {
        inventory.set_for(host, "kube_node_files", Value::List(own));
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

/// Every name that a client may reach the API by.
fn certificate_names(cluster: &Cluster) -> IndexSet<String> {
    // Behind local balancers no master is the front, and each has its own names anyway.
    let front = cluster.endpoint().filter(|_| !cluster.has_local_balancers());
    let names = front.into_iter().flat_map(Endpoint::machine_names);
    let names = names.filter(|name| !name.contains('_')).map(str::to_ascii_lowercase);
    names.chain(cluster.virtual_ip().map(|address| address.to_string())).collect()
}
