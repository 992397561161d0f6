//! The groups and variables that each release reads.

use std::collections::HashSet;

use super::{OpenShift, node_groups, release};
use crate::config::{Cluster, Fact, Host, Role, Value, settings};
use crate::inventory::Inventory;

pub(super) const SCHEDULABLE: &str = "openshift_schedulable";
pub(super) const LABELS: &str = "openshift_node_labels";
pub(super) const DEPLOYMENT_TYPES: [&str; 2] = ["deployment_type", "openshift_deployment_type"];

pub(super) fn build<'a>(
    product: OpenShift,
    cluster: &'a Cluster,
    joining: &[&Host],
) -> Inventory<'a> {
    let mut inventory = Inventory::new(cluster, "OSEv3");
    inventory.derive_become();
    add_groups(&mut inventory, cluster, joining);
    add_product(&mut inventory, product, cluster);
    add_balancer(&mut inventory, cluster);
    add_environment(&mut inventory);
    for host in cluster.hosts() {
        add_host(&mut inventory, cluster, host);
    }
    if release(cluster) >= 10 {
        node_groups::add(&mut inventory, cluster);
    }
    inventory
}

fn add_groups(inventory: &mut Inventory, cluster: &Cluster, joining: &[&Host]) {
    let joining: HashSet<&str> = joining.iter().map(|host| host.connect_to()).collect();
    let is_new = |host: &Host| joining.contains(host.connect_to());
    let belongs = |host: &Host, role: &Role| {
        if *role == Role::Etcd { host.is_etcd_member(cluster.topology()) } else { host.has(role) }
    };
    for (name, role) in [("masters", Role::Master), ("etcd", Role::Etcd), ("nodes", Role::Node)] {
        inventory.role_group(name, &role, |host| belongs(host, &role) && !is_new(host));
        if cluster.hosts().iter().any(|host| belongs(host, &role) && is_new(host)) {
            inventory.group(&format!("new_{name}"), |host| belongs(host, &role) && is_new(host));
        }
    }
    for (name, role) in [("lb", Role::Balancer), ("nfs", Role::Storage)] {
        if cluster.managed_hosts().any(|host| host.has(&role)) {
            inventory.role_group(name, &role, |host| host.has(&role));
        }
    }
    if cluster.hosts().iter().any(|host| host.has(&Role::Storage)) {
        inventory.derive("openshift_hosted_registry_storage_kind", "nfs");
    }
}

fn add_product(inventory: &mut Inventory, product: OpenShift, cluster: &Cluster) {
    let release = release(cluster);
    let derived = match product {
        OpenShift::Origin => "origin",
        OpenShift::Enterprise if release == 0 => "enterprise",
        OpenShift::Enterprise => "openshift-enterprise",
        OpenShift::Atomic => "atomic-enterprise",
    };
    // 3.7 rejects a pair that differs, so the user's choice of one sets both.
    let chosen = DEPLOYMENT_TYPES
        .iter()
        .find_map(|name| cluster.vars().get(name))
        .cloned()
        .unwrap_or(derived.into());
    for name in DEPLOYMENT_TYPES {
        inventory.derive(name, chosen.clone());
    }
    if let Some(subtype) = cluster.option("variant_subtype").filter(|subtype| *subtype != "basic") {
        inventory.derive("deployment_subtype", subtype);
    }
    if release >= 10 {
        inventory.derive("openshift_release", cluster.version());
    } else {
        inventory.derive("openshift_hostname_check", false);
    }
}

fn add_balancer(inventory: &mut Inventory, cluster: &Cluster) {
    let Some(endpoint) = cluster.endpoint().filter(|endpoint| endpoint.has_balancer_host()) else {
        return;
    };
    if release(cluster) <= 7 {
        inventory.derive("openshift_master_cluster_method", "native");
    }
    inventory.derive(settings::CLUSTER_NAME, endpoint.machine.internal_name());
    inventory.derive(settings::PUBLIC_CLUSTER_NAME, endpoint.machine.public_name());
}

/// The original installer's variables for pre-release repositories.
fn add_environment(inventory: &mut Inventory) {
    let read = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    for (name, variable) in [
        ("OO_INSTALL_ADDITIONAL_REGISTRIES", "openshift_docker_additional_registries"),
        ("OO_INSTALL_INSECURE_REGISTRIES", "openshift_docker_insecure_registries"),
    ] {
        if let Some(registries) = read(name) {
            inventory.derive(variable, registries);
        }
    }
    if let Some(url) = read("OO_INSTALL_PUDDLE_REPO") {
        let repository: [(_, Value); 5] = [
            ("id", "ose-devel".into()),
            ("name", "ose-devel".into()),
            ("baseurl", url.into()),
            ("enabled", 1.into()),
            ("gpgcheck", 0.into()),
        ];
        inventory.derive("openshift_additional_repos", Value::list([Value::map(repository)]));
    }
}

fn add_host(inventory: &mut Inventory, cluster: &Cluster, host: &Host) {
    let has_node_groups = release(cluster) >= 10;
    for (fact, variable) in [
        (Fact::Ip, "openshift_ip"),
        (Fact::PublicIp, "openshift_public_ip"),
        (Fact::Hostname, "openshift_hostname"),
        (Fact::PublicHostname, "openshift_public_hostname"),
    ] {
        // `openshift_hostname` is fatal from 3.10.
        let is_fatal = fact == Fact::Hostname && has_node_groups;
        if !is_fatal && let Some(value) = host.fact(fact) {
            inventory.derive_for(host, variable, value);
        }
    }
    if !host.is_node() {
        return;
    }
    let is_schedulable = host.is_schedulable_node(cluster.topology());
    if host.schedulable.is_some() {
        inventory.set_for(host, SCHEDULABLE, is_schedulable);
    } else {
        inventory.derive_for(host, SCHEDULABLE, is_schedulable);
    }
    if !has_node_groups && let Some(labels) = cluster.merged_labels(host, LABELS) {
        inventory.set_for(host, LABELS, labels);
    }
}
