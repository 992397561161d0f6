//! What k3s needs of a host. k3s-ansible checks none of it, so sizes are only advice.

use super::options;
use crate::config::{Cluster, Host, Value, settings};
use crate::variants::{Callers, Need, Port, Requirements};

pub(super) fn of(cluster: &Cluster, host: &Host) -> Requirements {
    let mut needs = Requirements::default();
    if !host.has_kubelet(cluster.topology()) {
        return needs;
    }
    let (cpus, megabytes) = if host.is_master() { (2, 1800) } else { (1, 450) };
    needs.cpus = Some(Need::advised(cpus));
    needs.memory = Some(Need::advised(megabytes << 20));
    needs.architectures = Some(Need::advised(&["x86_64", "aarch64", "armv7l"]));
    let own = options::of(cluster, host);
    if !own.has("data-dir") && cluster.var(host, "k3s_server_location").is_none() {
        needs.program_folders.push("/var/lib/rancher/k3s".into());
        let has_other_storage = ["snapshotter", "docker", "container-runtime-endpoint"];
        if !has_other_storage.iter().any(|option| own.has(option)) {
            needs.layers_folder = Some("/var/lib/rancher/k3s/agent/containerd".into());
        }
    }
    needs.opens_firewall =
        cluster.var(host, "manage_firewall").and_then(Value::as_bool) != Some(false);
    needs.ports.push(Port::tcp(10250, "the kubelet", Callers::Nodes));
    if cluster.masters().all(|server| !options::of(cluster, server).has("flannel-backend")) {
        needs.ports.push(Port::udp(8472, "Flannel's tunnels", Callers::Nodes));
    }
    if host.is_master() {
        needs.ports.push(Port::tcp(options::listening_port(cluster), "the API", Callers::Everyone));
    }
    if host.is_etcd_member(cluster.topology()) && !cluster.rules().has_outside_store {
        needs.ports.push(Port::tcp(2379, "etcd", Callers::Etcd));
        needs.ports.push(Port::tcp(2380, "etcd's peers", Callers::Etcd));
    }
    if cluster.var(host, "airgap_dir").is_none() {
        // Hosts that are given a proxy are unlikely to have an `airgap_dir` in `group_vars`.
        let has_proxy = cluster.setting(settings::PROXY_HTTPS).is_some();
        needs.download = Some(Need::enforced_if(has_proxy, "https://get.k3s.io/".into()));
        needs.downloads_without_proxy = true;
    }
    needs
}
