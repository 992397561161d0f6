use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::config::emit;

const CLUSTER: &str = "kind: ClusterConfiguration\nkubernetesVersion: v1.33.4\nclusterName: kubernetes\n\
    certificatesDir: /etc/kubernetes/pki\nimageRepository: registry.k8s.io\n";
const NETWORKS: &str =
    "networking: {dnsDomain: cluster.local, serviceSubnet: 10.96.0.0/12, podSubnet: 10.1.0.0/16}\n";
const KUBELET: &str =
    "kind: KubeletConfiguration\nclusterDNS: [10.96.0.10]\nclusterDomain: cluster.local\n";
const SYSTEMD: &str = "version = 2\n[plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runc.options]\nSystemdCgroup = true\n";

fn parcels(all: &[(&str, &str)]) -> Parcels {
    let line =
        |(name, text): &(&str, &str)| format!("parcel {} {name}\n", BASE64_STANDARD.encode(text));
    Parcels::parse(&all.iter().map(line).collect::<String>())
}

fn node(name: &str, octet: u8, labels: &str, taints: &str, runtime: &str) -> String {
    let info = format!(
        r#"{{"operatingSystem": "linux", "containerRuntimeVersion": "{runtime}://1", "kubeletVersion": "v1.33.4"}}"#
    );
    format!(
        "{name}\t{{{labels}}}\t[{taints}]\t[{{\"type\": \"InternalIP\", \"address\": \"192.0.2.{octet}\"}}]\t{info}\n"
    )
}

/// Of a master and a worker; `more` is added to the cluster's settings, and `worker` to what that says.
fn described(more: &str, worker: &[(&str, &str)]) -> Description {
    let nodes = node(
        "w",
        2,
        r#""kubernetes.io/os": "linux", "disk": "ssd""#,
        r#"{"key": "a", "effect": "NoSchedule"}, {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}"#,
        "containerd",
    ) + &node(
        "m",
        1,
        r#""node-role.kubernetes.io/control-plane": """#,
        "",
        "containerd",
    );
    let networks = if more.contains("networking") { "" } else { NETWORKS };
    let defaults = format!(
        "{CLUSTER}networking: {{dnsDomain: cluster.local}}\n---\n{KUBELET}---\nkind: KubeProxyConfiguration\n"
    );
    let cluster = parcels(&[
        ("cluster", &format!("{CLUSTER}{networks}{more}")),
        ("kubelet", KUBELET),
        ("defaults", &defaults),
        ("nodes", &nodes),
    ]);
    let usual = [("kubelet", KUBELET), ("containerd", SYSTEMD)];
    let answers = [parcels(&usual), parcels(&[&usual, worker].concat())];
    describe(&cluster, nodes::hosts(&cluster).unwrap().into_iter().zip(answers).collect())
}

fn variable(found: &Description, name: &str) -> String {
    found.config.vars.get(name).map(emit::inline).unwrap_or_default()
}

#[test]
fn only_what_differs_from_the_defaults_is_written() {
    let found =
        described("apiServer: {extraArgs: [{name: a, value: '{{ b }}'}]}\nscheduler: {}\n", &[]);
    assert!(found.refusals.is_empty(), "{:?}", found.refusals);
    let names: Vec<&str> = found.config.vars.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["kube_network", "pod_cidr", "service_cidr", "kubeadm_cluster_config"]);
    assert_eq!(
        variable(&found, "kubeadm_cluster_config"),
        r#"{apiServer: {extraArgs: [{name: a, value: !unsafe "{{ b }}"}]}}"#
    );
    let [master, worker] = &found.config.hosts[..] else { panic!() };
    assert_eq!(
        (master.hostname(), master.schedulable, master.labels.len()),
        (Some("m"), Some(true), 0)
    );
    assert_eq!(worker.labels, [("disk".into(), "ssd".into())]);
    assert_eq!(emit::inline(&worker.vars.to_value()), r#"{node_taints: ["a:NoSchedule"]}"#);
}

#[test]
fn no_pod_range_and_two_families_stay_as_they_are() {
    let found = described("networking: {serviceSubnet: '10.96.0.0/12,fd00::/108'}\n", &[]);
    let expected = r#"{networking: {podSubnet: "", serviceSubnet: "10.96.0.0/12,fd00::/108"}}"#;
    assert_eq!(variable(&found, "kubeadm_cluster_config"), expected);
}

#[test]
fn the_endpoint_is_the_master_a_name_of_it_or_the_users_balancer() {
    let front = |endpoint: &str| {
        let found = described(&format!("controlPlaneEndpoint: '{endpoint}'\n"), &[]);
        let balancer = found.config.hosts.iter().find(|host| host.preconfigured);
        (
            variable(&found, "kube_api_host"),
            balancer.map(|host| host.connect_to.clone()),
            found.refusals.len(),
        )
    };
    assert_eq!(front("192.0.2.1:6443"), (String::new(), None, 0));
    assert_eq!(front("m"), ("m".into(), None, 0));
    assert_eq!(front("api.example.com:6443"), (String::new(), Some("api.example.com".into()), 0));
    assert_eq!(front("api.example.com:8443").2, 1);
}

#[test]
fn a_hosts_own_settings_stay_its_own_and_what_cannot_be_read_is_left_alone() {
    let own_config = SYSTEMD.replace("version = 2", "version = 2\noom_score = 5");
    let found = described(
        "",
        &[
            (
                "kubelet",
                &format!("{KUBELET}maxPods: 9\nresolvConf: /run/systemd/resolve/resolv.conf\n"),
            ),
            ("containerd", &own_config),
            ("registry a.example.com", "[host.'http://a.example.com']\n"),
            (
                "registry docker.io",
                "server = 'https://b.example.com'\n[host.'https://c.example.com']\n",
            ),
        ],
    );
    let own = |name| emit::inline(found.config.hosts[1].vars.get(name).unwrap());
    assert_eq!(
        (own("kubelet_config"), own("containerd_config")),
        ("{maxPods: 9}".into(), "{oom_score: 5}".into())
    );
    assert_eq!(own("containerd_registries"), r#"{a.example.com: "http://a.example.com"}"#);
    assert!(found.left_alone.concat().contains("docker.io") && found.unread_runtimes.is_empty());

    let found = described("", &[("containerd", "version = 3\noom_score = 5\n")]);
    assert_eq!(Vec::from_iter(found.unread_runtimes), ["192.0.2.2"]);
}

#[test]
fn what_cannot_be_managed_is_refused_by_name() {
    for (more, worker, words) in [
        ("etcd: {external: {endpoints: [a]}}\n", ("", ""), "etcd is outside"),
        ("", ("kubeadm", "v1.34.3"), "its kubeadm is 1.34.3"),
        ("", ("lacks kubectl", ""), "lacks kubectl"),
        ("", ("overrides /etc/x.conf", ""), "/etc/x.conf starts the kubelet"),
        ("", ("edited etcd.yaml", "--quota\n"), "would drop them: --quota"),
    ] {
        let refusals = described(more, &[worker]).refusals;
        assert!(refusals.len() == 1 && refusals[0].message.contains(words), "{refusals:?}");
    }
    let refusal = nodes::hosts(&parcels(&[("nodes", &node("w", 2, "", "", "cri-o"))])).unwrap_err();
    assert!(refusal.message.contains("the node w runs `cri-o"));
}
