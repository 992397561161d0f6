//! What openshift-ansible demands of a host.

use super::release;
use crate::config::{Cluster, Host, Role, Value};
use crate::variants::{Callers, Need, Port, Requirements};

const GIB: f64 = (1 << 30) as f64;
const GB: f64 = 1e9;

pub(super) fn of(cluster: &Cluster, host: &Host) -> Requirements {
    let mut needs = Requirements {
        systemd: true,
        distributions: Some(Need::advised(&["rhel 7", "centos 7", "fedora"])),
        opens_firewall: true,
        ignores_hostname: release(cluster) >= 10,
        ports: ports(cluster, host),
        ..Requirements::default()
    };
    if host.is_node() {
        needs.architectures = Some(Need::advised(&["x86_64", "ppc64le"]));
        needs.cgroup_version = Some(Need::advised(1));
        needs.turns_swap_off = release(cluster) >= 6
            && cluster.var(host, "openshift_disable_swap").and_then(Value::as_bool) != Some(false);
        needs.leftovers.push(Need::advised("/etc/kubernetes/kubelet.conf"));
    }
    hardware(cluster, host, &mut needs);
    needs
}

/// The figures of upstream's health checks. They are only advised, because variables that we do not
/// see, in `group_vars` for one, can turn those checks off.
fn hardware(cluster: &Cluster, host: &Host, needs: &mut Requirements) {
    let (memory, disk) = if host.is_master() {
        (16.0, 40.0)
    } else if host.is_etcd_member(cluster.topology()) {
        (8.0, 20.0)
    } else if host.is_node() {
        (8.0, 15.0)
    } else {
        return;
    };
    let is_on = |check: &str| {
        let names = |value: &Value| {
            value
                .as_str()
                .is_some_and(|all| all.split(',').any(|one| [check, "*"].contains(&one.trim())))
        };
        !cluster.var(host, "openshift_disable_check").is_some_and(|disabled| disabled.any(&names))
    };
    let figure = |variable, usual: f64| {
        let own = cluster.var(host, variable).and_then(|value| value.as_str()?.parse::<f64>().ok());
        own.filter(|own| *own > 0.0).unwrap_or(usual)
    };
    if is_on("memory_availability") {
        // Upstream allows for the gibibyte that the kernel keeps to itself.
        let least = figure("openshift_check_min_host_memory_gb", memory) - 1.0;
        needs.memory = Some(Need::advised((least * GIB) as u64));
    }
    if is_on("disk_availability") {
        let folders = [
            ("/var", figure("openshift_check_min_host_disk_gb", disk)),
            ("/usr/local/bin", 1.0),
            ("/tmp", 1.0),
        ];
        needs.disk =
            folders.map(|(folder, size)| Need::advised((folder, (size * GB) as u64))).into();
    }
}

fn ports(cluster: &Cluster, host: &Host) -> Vec<Port> {
    let is_etcd = host.is_etcd_member(cluster.topology());
    let has_own_network =
        cluster.var(host, "openshift_use_openshift_sdn").and_then(Value::as_bool) == Some(false);
    let ports = [
        (host.is_master(), Port::tcp(cluster.api_port(), "the API", Callers::Everyone)),
        (
            host.has(&Role::Balancer),
            Port::tcp(cluster.api_port(), "the API's balancer", Callers::Nodes),
        ),
        (is_etcd, Port::tcp(2379, "etcd", Callers::Masters)),
        (is_etcd, Port::tcp(2380, "etcd's peers", Callers::Etcd)),
        (host.is_node(), Port::tcp(10250, "the kubelet", Callers::Masters)),
        (host.is_node() && !has_own_network, Port::udp(4789, "the pod network", Callers::Nodes)),
    ];
    ports.into_iter().filter_map(|(is_needed, port)| is_needed.then_some(port)).collect()
}
