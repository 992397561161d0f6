//! What Kubespray's own checks demand of a host, and the ports that it needs.

use super::{is_before, text};
use crate::config::{Cluster, Host, Value};
use crate::variants::{Callers, Need, Port, Requirements};

/// Kubespray goes by Ansible's names for these, and the user can waive the list, so it is only
/// advice.
const DISTRIBUTIONS: &[&str] = &[
    "amzn",
    "centos",
    "debian",
    "fedora",
    "flatcar",
    "kylin",
    "ol",
    "openeuler",
    "rhel",
    "suse",
    "ubuntu",
    "uos",
];

pub(super) fn of(cluster: &Cluster, host: &Host) -> Requirements {
    let flag = |name| cluster.var(host, name).and_then(Value::as_bool);
    let is_member = host.is_etcd_member(cluster.topology());
    // Kubespray installs Python where there is none.
    let mut needs = Requirements { python: Need::advised((3, 8)), ..Requirements::default() };
    let access_ip = cluster.var(host, "access_ip").and_then(|own| own.as_str()?.parse().ok());
    needs.access_address = access_ip.map(|address| (address, vec![2379, 2380, cluster.api_port()]));
    if is_member {
        needs.ports.push(Port::tcp(2379, "etcd", Callers::Masters));
        needs.ports.push(Port::tcp(2380, "etcd's peers", Callers::Etcd));
    }
    let has_kubelet = host.has_kubelet(cluster.topology());
    needs.systemd = is_member || has_kubelet;
    if !has_kubelet {
        return needs;
    }
    let (variable, megabytes) = if host.is_master() {
        ("minimal_master_memory_mb", 1500)
    } else {
        ("minimal_node_memory_mb", 1024)
    };
    let is_checked =
        flag("ignore_assert_errors") != Some(true) && cluster.var(host, variable).is_none();
    needs.memory = Some(Need::enforced_if(is_checked, megabytes << 20));
    needs.cpus = host.is_master().then(|| Need::advised(2));
    needs.distributions = Some(Need::advised(DISTRIBUTIONS));
    // Kubespray 2.29, which brought 1.33, no longer writes /etc/hosts.
    needs.maps_api_name = is_before(cluster, 33);
    needs.resolves_through_cluster = !needs.maps_api_name
        && matches!(text(cluster, "resolvconf_mode"), None | Some("host_resolvconf"));
    needs.turns_swap_off = flag("kubelet_fail_swap_on") != Some(false);
    needs.ports.push(Port::tcp(10250, "the kubelet", Callers::Masters));
    if host.is_master() {
        needs.ports.push(Port::tcp(cluster.api_port(), "the API", Callers::Everyone));
        needs.ports.push(Port::tcp(10257, "the controller manager", Callers::Nobody));
        needs.ports.push(Port::tcp(10259, "the scheduler", Callers::Nobody));
    }
    let has_default_calico = cluster.setting("kube_network_plugin").is_none()
        || text(cluster, "kube_network_plugin") == Some("calico");
    if has_default_calico
        && ["calico_network_backend", "calico_vxlan_port"]
            .iter()
            .all(|own| cluster.setting(own).is_none())
    {
        needs.ports.push(Port::udp(4789, "Calico's tunnels", Callers::Nodes));
    }
    needs
}
