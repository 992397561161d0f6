//! A service restarts when the bytes of its files change, so these are held against what earlier
//! releases wrote.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::{front, node};
use crate::config::{Cluster, ConfigFile, Role};
use crate::variants::kubernetes::blueprint::{Blueprint, HostBlueprint, addons};
use crate::variants::{Registry, RenderedFile};

/// Each section's name and text.
fn sections(own: HostBlueprint) -> Vec<(String, String)> {
    let as_section = |file: RenderedFile| (file.path, file.text + "\n");
    let mut files = Vec::from_iter(node::proxy(own).unwrap());
    if own.host.has(&Role::Balancer) {
        files.push(front::balancer(own.shared).unwrap());
        return files.into_iter().map(as_section).collect();
    }
    files.push(node::containerd(own).unwrap());
    files.extend(node::registries(own).unwrap());
    files.extend(node::kubelet(own, false).unwrap().into_iter().take(2));
    files.extend(front::local_balancer(own.shared).unwrap().into_iter().take(1));
    if let Some(IpAddr::V4(address)) =
        own.shared.cluster.virtual_ip().filter(|_| own.host.is_master())
    {
        files.extend(front::keepalived(own, address, "eth0").unwrap());
    }

    let stored = json!({
        "apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
        "kubernetesVersion": "v1.36.0", "controlPlaneEndpoint": "old.sim.test:6443",
        "certificatesDir": "/etc/kubernetes/pki", "imageRepository": "old.sim.test",
        "networking": {"dnsDomain": "old.local"},
        "apiServer": {"certSANs": ["kept.sim.test", "dropped.sim.test"]},
    });
    let running = own.running_config(&stored, &["dropped.sim.test"]);
    let documents = [
        (
            "init",
            vec![
                own.cluster_config(),
                own.init_config(),
                own.shared_kubelet_config(),
                own.proxy_config(),
            ],
        ),
        ("join", vec![own.join_config("/run/ooinstall-join/discovery.conf", "KEY")]),
        (
            "running",
            vec![
                running,
                own.running_init_config(),
                own.shared_kubelet_config(),
                own.proxy_config(),
            ],
        ),
        ("upgrade", vec![own.upgrade_config()]),
    ];
    let line = |mut document: Json| {
        document.sort_all_objects();
        format!("{document}\n")
    };
    let documents = documents.map(|(name, all)| {
        (format!("kubeadm {name}"), all.into_iter().map(|one| line(one.unwrap())).collect())
    });
    files.into_iter().map(as_section).chain(documents).collect()
}

#[test]
fn hosts_get_the_bytes_that_they_always_got() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/golden");
    let mut cases: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    // The simulation has the one that needs Ansible.
    cases.retain(|case| !case.ends_with("evaluated"));
    assert_eq!(cases.len(), 11);
    for case in cases {
        let file = ConfigFile::open(&case.join("cluster.yml")).unwrap();
        let cluster = Registry::new(Vec::new()).resolve(file.config).cluster;
        let mut alike = BTreeMap::<_, Vec<&str>>::new();
        for host in cluster.managed_hosts() {
            for section in sections(Blueprint::of(&cluster).host(host)) {
                alike
                    .entry(section)
                    .or_default()
                    .push(host.connect_to().split('.').next().unwrap());
            }
        }
        let mut all = Vec::new();
        for ((name, text), mut hosts) in alike {
            hosts.sort_unstable();
            all.push((name, hosts.join(" "), text));
        }
        all.sort();
        let made: String = all
            .iter()
            .map(|(name, hosts, text)| format!("=== {name} on {hosts}\n{text}"))
            .collect();
        let expected = std::fs::read_to_string(case.join("hosts.txt")).unwrap();
        let diff = similar::TextDiff::from_lines(&expected, &made);
        assert!(made == expected, "{}\n{}", case.display(), diff.unified_diff());
    }
}

fn cluster_with(variables: &str) -> Cluster {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cluster.yml");
    let hosts = "hosts: [{connect_to: m1, roles: [master, node]}]";
    let config = format!("version: v2\nvariant: kubernetes\ndeployment: {{{variables}, {hosts}}}");
    std::fs::write(&path, config).unwrap();
    Registry::new(Vec::new()).resolve(ConfigFile::open(&path).unwrap().config).cluster
}

#[test]
fn a_null_reaches_a_chart_and_does_not_blank_out_a_setting() {
    let cluster = cluster_with(
        "kube_addons: [{name: web, chart: 'oci://charts.test/web', values: {limits: null}}], \
         kubelet_config: {maxPods: null}",
    );
    let shared = Blueprint::of(&cluster);
    assert_eq!(addons::source(shared, "web").unwrap().values, json!({"limits": null}));
    assert_eq!(shared.first_master().unwrap().map("kubelet_config").unwrap(), json!({}));
}

#[test]
fn a_preset_has_the_clusters_pod_range_under_the_users_values() {
    let cluster = cluster_with(
        "kube_network: flannel, pod_cidr: 172.20.0.0/16, \
         kube_addons: [{name: flannel, values: {flannel: {mtu: 1400}}}]",
    );
    let values = addons::source(Blueprint::of(&cluster), "flannel").unwrap().values;
    assert_eq!(values["podCidr"], "172.20.0.0/16");
    assert_eq!(values["flannel"]["mtu"], 1400);
    assert_eq!(values["flannel"]["nodeSelector"], json!({"ooinstall.io/flannel": "ready"}));
}
