//! What the built-in playbooks, and kubeadm's own checks, demand of a host.

use super::network;
use crate::config::{Cluster, Host, Value, Version};
use crate::variants::{Callers, Need, Port, Requirements};

const RELEASE_URL: &str = "https://dl.k8s.io/release";
/// From this release on, the kubelet refuses cgroup v1 unless it is told not to.
const NEEDS_CGROUP_V2: (u32, u32) = (1, 35);
const GB: u64 = 1_000_000_000;

pub(super) fn of(cluster: &Cluster, host: &Host) -> Requirements {
    let mut needs = Requirements {
        systemd: true,
        python: Need::enforced((3, 6)),
        distributions: Some(Need::enforced(&["debian", "ubuntu"])),
        ..Requirements::default()
    };
    if host.has_kubelet(cluster.topology()) {
        node(cluster, host, &mut needs);
    } else {
        needs.programs_elsewhere = &["haproxy"];
        needs.ports.push(Port::tcp(cluster.api_port(), "the API's balancer", Callers::Nodes));
    }
    if host.is_master() {
        master(cluster, host, &mut needs);
    }
    needs
}

fn node(cluster: &Cluster, host: &Host, needs: &mut Requirements) {
    let is_allowed = |key| at(cluster, host, "kubelet_config", &[key]).and_then(Value::as_bool) == Some(false);
    needs.architectures = Some(Need::enforced(&["x86_64", "aarch64"]));
    needs.programs_elsewhere = &["containerd", "iptables", "curl", "ip", "modprobe", "sysctl"];
    needs.memory = Some(Need::advised(900 << 20));
    needs.disk.push(Need::advised(("/var/lib", 5 * GB)));
    needs.turns_swap_off = !is_allowed("failSwapOn");
    needs.kernel = Some(Need::advised((5, 4)));
    needs.kernel_modules = &["overlay", "br_netfilter"];
    needs.cgroup_controllers = &["cpu", "cpuset", "memory", "pids"];
    if Version::parse(cluster.version()).is_some_and(|version| version.release() >= NEEDS_CGROUP_V2) {
        needs.cgroup_version = Some(Need::enforced_if(!is_allowed("failCgroupV1"), 2));
    }
    needs.runtime = Some(Need::enforced(("containerd", (1, 6))));
    needs.leftovers = vec![Need::enforced("/etc/kubernetes/kubelet.conf"), Need::advised("/etc/cni/net.d")];
    needs.ports = vec![
        Port::tcp(10250, "the kubelet", Callers::Masters),
        Port::tcp(10248, "the kubelet's health check", Callers::Nobody),
    ];
    if network(cluster.vars()) == "bridge" {
        needs.one_subnet = Some(
            "set `ip` to addresses on one subnet, or use an overlay: `kube_network: manifest` with \
             `kube_network_manifest`, or `kube_network: none` to add your own later",
        );
    }
    // Preflight cannot work out a URL in Jinja, and knows only the config's own exclusions from the proxy.
    let site = cluster.var(host, "kube_release_url").map_or(Some(RELEASE_URL), Value::as_str);
    needs.download = site.map(|site| {
        let url = format!("{}/v{}/bin/linux/{{arch}}/kubeadm.sha256", site.trim_end_matches('/'), cluster.version());
        Need::enforced_if(cluster.var(host, "kube_no_proxy").is_none(), url)
    });
}

fn master(cluster: &Cluster, host: &Host, needs: &mut Requirements) {
    let ignored = |config| at(cluster, host, config, &["nodeRegistration", "ignorePreflightErrors"]);
    let is_strict = ignored("kubeadm_init_config").or(ignored("kubeadm_join_config")).is_none();
    needs.cpus = Some(Need::enforced_if(is_strict, 2));
    needs.memory = Some(Need::enforced_if(is_strict, 1700 << 20));
    needs.leftovers.push(Need::enforced_if(is_strict, "/etc/kubernetes/manifests/kube-apiserver.yaml"));
    if at(cluster, host, "kubeadm_cluster_config", &["etcd", "local", "dataDir"]).is_none() {
        needs.leftovers.push(Need::enforced_if(is_strict, "/var/lib/etcd"));
    }
    needs.ports.extend([
        Port::tcp(cluster.api_port(), "the API", Callers::Everyone),
        Port::tcp(2379, "etcd", Callers::Masters),
        Port::tcp(2380, "etcd's peers", Callers::Etcd),
        Port::tcp(10257, "the controller manager", Callers::Nobody),
        Port::tcp(10259, "the scheduler", Callers::Nobody),
    ]);
}

/// A value inside one of the user's maps.
fn at<'a>(cluster: &'a Cluster, host: &'a Host, variable: &str, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(cluster.var(host, variable)?, |map, key| map.get(key))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_default_mirror_is_the_playbooks() {
        let defaults = include_str!("../../../playbooks/roles/kubernetes/defaults/main.yml");
        assert!(defaults.contains(&format!("kube_release_url: {}\n", super::RELEASE_URL)));
    }
}
