//! What the built-in scripts, and kubeadm's own checks, demand of a host.

use super::blueprint::variables::VXLAN_PORT;
use super::blueprint::{default_of, files, network, presets, registries};
use super::releases::{containerd_for, release};
use crate::config::{Cluster, Host, Value, Version};
use crate::variants::{Callers, MANAGE_FIREWALL, Need, PodTraffic, Port, Requirements, ResolvConf};

/// From this release on, the kubelet refuses cgroup v1 unless it is told not to.
const NEEDS_CGROUP_V2: (u32, u32) = (1, 35);
const TUNNEL_MODULES: &[&str] = &["overlay", "br_netfilter", "vxlan"];
const GB: u64 = 1_000_000_000;

pub(super) fn of(cluster: &Cluster, host: &Host) -> Requirements {
    let mut needs = Requirements {
        systemd: true,
        python: Need::enforced((3, 6)),
        distributions: Some(Need::enforced(&["debian", "ubuntu"])),
        refuses_selinux: true,
        manages_firewall: Some(
            cluster.var(host, MANAGE_FIREWALL).and_then(Value::as_bool) != Some(false),
        ),
        ..Requirements::default()
    };
    if host.has_kubelet(cluster.topology()) {
        node(cluster, host, &mut needs);
        runtime(cluster, host, &mut needs);
        pod_network(cluster, host, &mut needs);
    } else {
        needs.programs_elsewhere = &["haproxy"];
        needs.takes_over_haproxy = true;
        needs.ports.push(Port {
            is_public: true,
            ..Port::tcp(cluster.api_port(), "the API's balancer", Callers::Nodes)
        });
    }
    if host.is_master() {
        master(cluster, host, &mut needs);
    }
    needs
}

fn node(cluster: &Cluster, host: &Host, needs: &mut Requirements) {
    let kubelet = cluster.merged_var(host, "kubelet_config").unwrap_or(Value::Null);
    let is_allowed = |key| kubelet.get(key).and_then(Value::as_bool) == Some(false);
    needs.architectures = Some(Need::enforced(&["x86_64", "aarch64"]));
    needs.programs_elsewhere = &["iptables", "curl", "ip", "modprobe", "sysctl", "tar"];
    needs.memory = Some(Need::advised(900 << 20));
    needs.disk.push(Need::advised(("/var/lib", 5 * GB)));
    needs.turns_swap_off = !is_allowed("failSwapOn");
    needs.kernel = Some(Need::advised((5, 4)));
    // Later releases of kubeadm only warn.
    needs.least_kernel =
        (release(cluster) == (1, 33) && is_strict(cluster, host)).then_some((4, 19));
    needs.kernel_modules = &["overlay", "br_netfilter"];
    needs.needs_resolver = kubelet.get("resolvConf").is_none();
    needs.resolv_conf = resolv_conf(cluster, host, kubelet.get("resolvConf"));
    needs.program_folders =
        ["/usr/local/bin", "/opt/cni/bin", "/var/lib/ooinstall"].map(String::from).into();
    needs.cgroup_controllers = &["cpu", "cpuset", "memory", "pids"];
    if release(cluster) >= NEEDS_CGROUP_V2 {
        needs.cgroup_version = Some(Need::enforced_if(!is_allowed("failCgroupV1"), 2));
    }
    needs.leftovers =
        vec![Need::enforced("/etc/kubernetes/kubelet.conf"), Need::advised("/etc/cni/net.d")];
    needs.ports = vec![
        Port { is_called_by_pods: true, ..Port::tcp(10250, "the kubelet", Callers::Masters) },
        Port::tcp(10248, "the kubelet's health check", Callers::Nobody),
    ];
    if cluster.has_local_balancers()
        && let Some(port) = cluster.rules().local_balancer_port
    {
        needs.ports.push(Port::tcp(port, "the local balancer", Callers::Nobody));
        needs.further_programs.push("haproxy");
    }
    // Preflight cannot read a URL in a vault, and knows only the config's own exclusions from the
    // proxy.
    let has_patch =
        Version::parse(cluster.version()).is_some_and(|version| version.patch.is_some());
    if has_patch && let Some(site) = text(cluster, host, "kube_release_url") {
        let url = format!(
            "{}/v{}/bin/linux/{{arch}}/kubeadm.sha256",
            site.trim_end_matches('/'),
            cluster.version()
        );
        needs.download = Some(Need::enforced_if(cluster.var(host, "kube_no_proxy").is_none(), url));
    }
}

fn resolv_conf(cluster: &Cluster, host: &Host, named: Option<&Value>) -> Option<ResolvConf> {
    let Some(named) = named else { return Some(ResolvConf::Usual) };
    let path = named.as_str().filter(|path| !path.is_empty())?;
    let source = files::source_for(cluster, host, path);
    Some(source.map_or_else(|| ResolvConf::OnHost(path.to_owned()), ResolvConf::Shipped))
}

fn runtime(cluster: &Cluster, host: &Host, needs: &mut Requirements) {
    let versions = containerd_for(cluster);
    needs.runtime = Some(Need::enforced(("containerd", versions.least)));
    let mut keys = Vec::new();
    let settings = cluster.merged_var(host, "containerd_config").unwrap_or(Value::Null);
    collect_keys(&settings, &mut keys);
    needs.takes_over_containerd = Some(keys);
    needs.layers_folder = layers_folder(&settings).map(str::to_owned);
    needs.pulls = registries::pulls(cluster, host);

    let source = text(cluster, host, "containerd_source");
    if source == Some("package") {
        needs.programs_elsewhere =
            &["containerd", "iptables", "curl", "ip", "modprobe", "sysctl", "tar"];
    }
    needs.replaces_runtime = source == Some("archive");
    // Whether the distribution has a containerd 2 shows only when a host asks its package lists.
    let may_need_archive =
        needs.replaces_runtime || source == Some("auto") && versions.wanted >= (2, 0);
    let version = text(cluster, host, "containerd_version");
    let pins = version.zip(text(cluster, host, "runc_version"));
    if source != Some("package") {
        needs.runtime_archives = pins.map(|(containerd, runc)| format!("{containerd} {runc}"));
    }
    let archive = text(cluster, host, "containerd_release_url").zip(version);
    if may_need_archive && let Some((site, version)) = archive {
        let site = site.trim_end_matches('/');
        needs.runtime_download =
            Some(format!("{site}/v{version}/containerd-{version}-linux-{{arch}}.tar.gz.sha256sum"));
    }
}

/// `None` if containerd is to use no overlays, or only Ansible can tell.
fn layers_folder(settings: &Value) -> Option<&str> {
    let path = ["plugins", "io.containerd.grpc.v1.cri", "containerd", "snapshotter"];
    let snapshotter = path.iter().try_fold(settings, |map, key| map.get(key));
    if settings.is_left_to_ansible()
        || snapshotter.is_some_and(|own| own.as_str() != Some("overlayfs"))
    {
        return None;
    }
    settings.get("root").map_or(Some("/var/lib/containerd"), Value::as_str)
}

fn pod_network(cluster: &Cluster, host: &Host, needs: &mut Requirements) {
    match network(cluster.vars()) {
        "vxlan" => {
            needs.pod_traffic = Some(PodTraffic::Tunnelled);
            needs.kernel_modules = TUNNEL_MODULES;
            let port = text(cluster, host, VXLAN_PORT).and_then(|port| port.parse().ok());
            needs.ports.extend(
                port.map(|port| Port::udp(port, "the pod network's tunnels", Callers::Nodes)),
            );
        }
        "bridge" => {
            needs.pod_traffic = Some(PodTraffic::Routed);
            needs.one_subnet = Some(
                "set `ip` to addresses on one subnet, or use `kube_network: vxlan`, which needs only one UDP port to pass",
            );
        }
        other => {
            needs.pod_traffic = Some(PodTraffic::Unknown);
            needs.ports.extend(presets::ports(other));
            if presets::NAMES.contains(&other) {
                needs.kernel_modules = TUNNEL_MODULES;
            }
        }
    }
}

/// Whether kubeadm's own checks are all left on.
fn is_strict(cluster: &Cluster, host: &Host) -> bool {
    let ignored =
        |config| at(cluster, host, config, &["nodeRegistration", "ignorePreflightErrors"]);
    ignored("kubeadm_init_config").or(ignored("kubeadm_join_config")).is_none()
}

fn master(cluster: &Cluster, host: &Host, needs: &mut Requirements) {
    let is_strict = is_strict(cluster, host);
    needs.cpus = Some(Need::enforced_if(is_strict, 2));
    needs.memory = Some(Need::enforced_if(is_strict, 1700 << 20));
    needs
        .leftovers
        .push(Need::enforced_if(is_strict, "/etc/kubernetes/manifests/kube-apiserver.yaml"));
    let data = at(cluster, host, "kubeadm_cluster_config", &["etcd", "local", "dataDir"]);
    let data = data.map_or(Some("/var/lib/etcd"), Value::as_str);
    needs.store_folder = data.map(|folder| Need::enforced_if(is_strict, folder.to_owned()));
    if cluster.virtual_ip().is_some() {
        needs.shares_virtual_ip = true;
        needs.further_programs.push("keepalived");
    }
    needs.ports.extend([
        Port { is_public: true, ..Port::tcp(cluster.api_port(), "the API", Callers::Everyone) },
        Port::tcp(2379, "etcd", Callers::Masters),
        Port::tcp(2380, "etcd's peers", Callers::Etcd),
        Port::tcp(10257, "the controller manager", Callers::Nobody),
        Port::tcp(10259, "the scheduler", Callers::Nobody),
    ]);
}

/// A value inside one of the user's maps.
fn at<'a>(
    cluster: &'a Cluster,
    host: &'a Host,
    variable: &str,
    path: &[&str],
) -> Option<&'a Value> {
    path.iter().try_fold(cluster.var(host, variable)?, |map, key| map.get(key))
}

/// The user's value, or else the default; `None` if only Ansible can read it.
fn text<'a>(cluster: &'a Cluster, host: &'a Host, variable: &str) -> Option<&'a str> {
    cluster.var(host, variable).map_or(Some(default_of(variable)), Value::as_str)
}

/// The keys of a map, at every depth.
fn collect_keys(value: &Value, keys: &mut Vec<String>) {
    let Value::Map(pairs) = value else { return };
    for (key, inner) in pairs {
        keys.extend(key.as_str().map(str::to_owned));
        collect_keys(inner, keys);
    }
}
