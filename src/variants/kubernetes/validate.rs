//! What kubeadm, or the pod network, would fail on.

use ipnet::IpNet;

use super::{NETWORK, TESTED, network};
use crate::config::{Cluster, Value, Version, names, settings};
use crate::report::{Finding, closest, suggest};

const NETWORKS: [&str; 3] = ["bridge", "manifest", "none"];
const MANIFEST: &str = "kube_network_manifest";

pub(super) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let mut findings: Vec<_> = [untested, pod_network, pod_range].iter().filter_map(|check| check(cluster)).collect();
    findings.extend(crate::variants::checkout::second_version(cluster, "kube_version"));
    findings.extend(mistyped_variables(cluster));
    for host in cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology())) {
        if let Some(name) = host.hostname().filter(|name| !names::is_node_name(&name.to_ascii_lowercase())) {
            let finding = Finding::error("bad-node-name", format!("`{name}` cannot be a node's name"));
            findings.push(finding.at(host.span("hostname")).fix("use letters, digits, `-` and `.`"));
        }
    }
    findings
}

/// The playbooks' own defaults are the list of what they read.
fn mistyped_variables(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    let defaults = include_str!("../../../playbooks/roles/kubernetes/defaults/main.yml");
    let known =
        || defaults.lines().filter(|line| !line.starts_with('#')).filter_map(|line| Some(line.split_once(':')?.0));
    cluster.vars().iter().filter_map(move |(name, _)| {
        let meant = closest(name, known()).filter(|meant| *meant != name)?;
        let finding = Finding::warning("mistyped-key", format!("the playbooks do not read `{name}`"));
        Some(finding.at(cluster.span(name)).fix(format!("did you mean `{meant}`?")))
    })
}

fn untested(cluster: &Cluster) -> Option<Finding> {
    (Version::parse(cluster.version())?.release() > Version::parse(TESTED[0])?.release()).then(|| {
        let finding = Finding::warning(
            "untested-version",
            format!("Kubernetes {} is newer than any that ooinstall is tested with", cluster.version()),
        );
        finding.at(cluster.span("variant_version")).fix(format!("it may well work; the newest tested is {}", TESTED[0]))
    })
}

fn pod_network(cluster: &Cluster) -> Option<Finding> {
    let manifest = cluster.vars().get(MANIFEST);
    let is_relative =
        manifest.and_then(Value::as_str).is_some_and(|place| !place.starts_with('/') && !place.contains("://"));
    let (key, message, fix) = match (network(cluster.vars()), manifest) {
        (unknown, _) if !NETWORKS.contains(&unknown) => {
            (NETWORK, format!("unknown `{NETWORK}`"), suggest(unknown, &NETWORKS))
        }
        ("manifest", None) => {
            (NETWORK, "no manifest is named for the pod network".into(), format!("set `{MANIFEST}` to a file or a URL"))
        }
        ("manifest", _) if is_relative => {
            (MANIFEST, format!("`{MANIFEST}` is a relative path"), "give an absolute path or a URL".into())
        }
        ("bridge" | "none", Some(_)) => {
            (MANIFEST, format!("`{MANIFEST}` is set, but would not be used"), format!("add `{NETWORK}: manifest`"))
        }
        _ => return None,
    };
    Some(Finding::error("bad-pod-network", message).at(cluster.span(key)).fix(fix))
}

/// Each node takes a /24 or a /64 of the pod range, and one that gets none never turns Ready.
fn pod_range(cluster: &Cluster) -> Option<Finding> {
    let range = cluster.pod_cidr().filter(|_| {
        cluster.vars().get("kubeadm_cluster_config").is_none_or(|own| own.get("controllerManager").is_none())
    })?;
    let share: u8 = if matches!(range, IpNet::V4(_)) { 24 } else { 64 };
    let room = share.checked_sub(range.prefix_len()).map_or(0, |bits| 1_usize << bits.min(30));
    let nodes = cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology())).count();
    (nodes > room).then(|| {
        let finding = Finding::warning(
            "small-pod-range",
            format!("the pod range {range} has room for {room} nodes, and there are {nodes}"),
        );
        finding
            .at(cluster.span(settings::POD_CIDR))
            .fix(format!("each node takes a /{share}; set `pod_cidr` to a larger range"))
    })
}
