//! The config in Kubespray's groups and variables.

use super::{
    BALANCER, BALANCER_NAME, ETCD, KUBELETS, MASTERS, NO_PROXY, NODES, REFLECTORS, VERSION,
    is_before, is_ipv6,
};
use crate::config::{Cluster, Host, Role, Value, settings};
use crate::inventory::Inventory;
use crate::variants::UNSCHEDULABLE_TAINT;

pub(super) fn build(cluster: &Cluster) -> Inventory<'_> {
    let topology = cluster.topology();
    let mut inventory = Inventory::new(cluster, "all");
    inventory.role_group(MASTERS, &Role::Master, Host::is_master);
    inventory.role_group(ETCD, &Role::Etcd, |host| host.is_etcd_member(topology));
    // Kubespray taints exactly the masters that are not in this group.
    let runs_pods = |host: &Host| host.is_dedicated_node() || host.is_schedulable_node(topology);
    inventory.role_group(NODES, &Role::Node, runs_pods);
    // Releases before 2.27 do not work this group out themselves.
    let reflector = Role::Custom(REFLECTORS.into());
    let has_kubelet = |host: &Host| host.is_master() || host.is_node() || host.has(&reflector);
    inventory.group(KUBELETS, has_kubelet);
    // The Kubespray of those releases knows the groups only by these names.
    if is_before(cluster, 20) {
        inventory.group("kube-master", Host::is_master);
        inventory.group("kube-node", runs_pods);
        inventory.group("k8s-cluster", has_kubelet);
    }

    inventory.derive(VERSION, cluster.version());
    if is_ipv6(cluster.vars()) {
        inventory.derive("ipv4_stack", false);
        inventory.derive("ipv6_stack", true);
    }
    if let Some(endpoint) = cluster.endpoint()
        && endpoint.has_balancer_host()
        && cluster.vars().get(BALANCER).is_none()
    {
        let port = i64::from(cluster.api_port());
        inventory.derive(
            BALANCER,
            Value::map([("address", Value::from(endpoint.address())), ("port", port.into())]),
        );
        inventory.derive(BALANCER_NAME, endpoint.machine.internal_name());
    }
    let ours = cluster.vars().get(settings::PROXY_EXCLUDE).and_then(Value::as_str);
    if let (Some(Value::Text(own)), Some(ours)) = (cluster.vars().get(NO_PROXY), ours) {
        inventory.set(NO_PROXY, Value::Text(format!("{own},{ours}")));
    }
    for host in cluster.managed_hosts() {
        describe_host(&mut inventory, cluster, host);
    }
    inventory
}

fn describe_host(inventory: &mut Inventory, cluster: &Cluster, host: &Host) {
    if let Some(ip) = host.ip() {
        inventory.set_for(host, "ip", ip);
        if ip.contains(':') {
            inventory.derive_for(host, "ip6", ip);
        }
    }
    if let Some(labels) = cluster.merged_labels(host, "node_labels") {
        inventory.set_for(host, "node_labels", labels);
    }
    if host.is_dedicated_node() && !host.is_schedulable_node(cluster.topology()) {
        let mut taints = match cluster.var(host, "node_taints") {
            None => Vec::new(),
            Some(Value::List(own)) => own.clone(),
            Some(_) => return,
        };
        if !taints.contains(&UNSCHEDULABLE_TAINT.into()) {
            taints.push(UNSCHEDULABLE_TAINT.into());
        }
        inventory.set_for(host, "node_taints", Value::List(taints));
    }
}
