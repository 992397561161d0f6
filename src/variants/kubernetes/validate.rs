//! What kubeadm, or the pod network, would fail on.

use std::path::Path;

use ipnet::IpNet;

use super::{DEFAULTS, MTU, NETWORK, PLAYBOOKS, VXLAN_PORT, files_in, network, releases};
use crate::config::{Cluster, Value, Version, names, settings};
use crate::report::{Finding, Span, closest, list, suggest};
use crate::variants::MANAGE_FIREWALL;

const NETWORKS: [&str; 4] = ["vxlan", "bridge", "manifest", "none"];
const MANIFEST: &str = "kube_network_manifest";

pub(super) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let mut findings: Vec<_> = [releases::warning, pod_network, pod_range, unreadable_api_port]
        .iter()
        .filter_map(|check| check(cluster))
        .collect();
    findings.extend(crate::variants::checkout::second_version(cluster, "kube_version"));
    findings.extend(mistyped_variables(cluster));
    findings.extend(bad_values(cluster));
    for host in cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology())) {
        if let Some(name) =
            host.hostname().filter(|name| !names::is_node_name(&name.to_ascii_lowercase()))
        {
            let finding =
                Finding::error("bad-node-name", format!("`{name}` cannot be a node's name"));
            findings.push(
                finding
                    .about(name)
                    .at(host.span("hostname"))
                    .fix("use letters, digits, `-` and `.`"),
            );
        }
    }
    findings
}

/// Variables that are close to one of the playbooks' settings, and that no playbook mentions.
fn mistyped_variables(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    let defaults = DEFAULTS
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| Some(line.split_once(':')?.0));
    let known: Vec<&str> =
        defaults.chain(cluster.rules().variables.iter().map(|(_, variable)| *variable)).collect();
    cluster.vars().iter().filter_map(move |(name, _)| {
        let meant = closest(name, known.iter().copied())?;
        if meant == name || is_in_playbooks(name) {
            return None;
        }
        let finding =
            Finding::warning("mistyped-key", format!("the playbooks do not read `{name}`"));
        Some(finding.at(cluster.span(name)).fix(format!("did you mean `{meant}`?")))
    })
}

fn is_in_playbooks(variable: &str) -> bool {
    let can_read_variables =
        |path: &Path| path.extension().is_some_and(|kind| kind == "yml" || kind == "j2");
    files_in(&PLAYBOOKS).into_iter().filter(|(path, _)| can_read_variables(path)).any(
        |(_, text)| {
            text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
                .any(|word| word == variable.as_bytes())
        },
    )
}

/// ooinstall plans routes and judges health by the kind of pod network, so it must be able to read
/// it.
fn unreadable_network(cluster: &Cluster) -> Option<Finding> {
    let for_hosts = cluster
        .hosts()
        .iter()
        .filter_map(|host| Some((cluster.var(host, NETWORK)?, host.span(""))));
    let for_all = cluster.vars().get(NETWORK).map(|value| (value, Span::NOWHERE));
    let (value, host_span) =
        for_all.into_iter().chain(for_hosts).find(|(value, _)| value.as_str().is_none())?;
    let message = if is_left_to_ansible(value) {
        format!("ooinstall must know `{NETWORK}`, and cannot evaluate Jinja or `!vault`")
    } else {
        format!("`{NETWORK}` must name a pod network")
    };
    let finding = Finding::error("bad-pod-network", message)
        .about(NETWORK)
        .at(cluster.span(NETWORK).or(host_span));
    Some(finding.fix(format!("write one of these as plain text: {}", list(NETWORKS))))
}

fn unreadable_api_port(cluster: &Cluster) -> Option<Finding> {
    let variable = cluster.rules().variable_for("api_port")?;
    if !is_left_to_ansible(cluster.setting("api_port")?) {
        return None;
    }
    let message = format!(
        "ooinstall cannot evaluate `{variable}`, so its checks and kubeconfig use port {}",
        cluster.api_port()
    );
    Some(
        Finding::warning("bad-value", message)
            .at(cluster.span(variable))
            .fix("write the port as a plain number"),
    )
}

fn is_left_to_ansible(value: &Value) -> bool {
    matches!(value, Value::Text(_) | Value::Vault(_)) && value.as_str().is_none()
}

/// A value in Jinja is left to Ansible.
fn bad_values(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    type Test = fn(&Value) -> bool;
    fn is_between(value: &Value, least: u16, most: u16) -> bool {
        value
            .as_str()
            .and_then(|text| text.parse().ok())
            .is_some_and(|number| (least..=most).contains(&number))
    }
    let is_version: Test = |value| {
        let text = value.as_str().unwrap_or_default();
        text.starts_with(|first: char| first.is_ascii_digit())
            && Version::parse(text).is_some_and(|version| version.patch.is_some())
    };
    let tests: [(&str, Test, &str); 7] = [
        (MTU, |value| is_between(value, 576, u16::MAX), "a number of bytes, such as 1450"),
        (VXLAN_PORT, |value| is_between(value, 1, u16::MAX), "a port, such as 4789"),
        (MANAGE_FIREWALL, |value| value.as_bool().is_some(), "true or false"),
        (
            "containerd_source",
            |value| matches!(value.as_str(), Some("auto" | "package" | "archive")),
            "auto, package or archive",
        ),
        ("containerd_version", is_version, "three numbers, such as 2.3.5"),
        ("runc_version", is_version, "three numbers, such as 1.5.1"),
        ("cni_version", is_version, "three numbers, such as 1.9.1"),
    ];
    tests.into_iter().filter_map(|(name, is_good, wanted)| {
        let value = cluster.vars().get(name)?;
        let is_jinja = matches!(value, Value::Text(_)) && value.as_str().is_none();
        let finding = || {
            Finding::error("bad-value", format!("`{name}` must be {wanted}"))
                .about(name)
                .at(cluster.span(name))
        };
        (!is_jinja && !is_good(value)).then(finding)
    })
}

fn pod_network(cluster: &Cluster) -> Option<Finding> {
    if let Some(finding) = unreadable_network(cluster) {
        return Some(finding);
    }
    let manifest = cluster.vars().get(MANIFEST);
    let is_relative = manifest
        .and_then(Value::as_str)
        .is_some_and(|place| !place.starts_with('/') && !place.contains("://"));
    let (key, message, fix) = match (network(cluster.vars()), manifest) {
        (unknown, _) if !NETWORKS.contains(&unknown) => {
            (NETWORK, format!("unknown `{NETWORK}`"), suggest(unknown, &NETWORKS))
        }
        ("manifest", None) => (
            NETWORK,
            "no manifest is named for the pod network".into(),
            format!("set `{MANIFEST}` to a file or a URL"),
        ),
        ("manifest", _) if is_relative => (
            MANIFEST,
            format!("`{MANIFEST}` is a relative path"),
            "give an absolute path or a URL".into(),
        ),
        ("vxlan" | "bridge" | "none", Some(_)) => (
            MANIFEST,
            format!("`{MANIFEST}` is set, but would not be used"),
            format!("add `{NETWORK}: manifest`"),
        ),
        _ => return None,
    };
    Some(Finding::error("bad-pod-network", message).about(key).at(cluster.span(key)).fix(fix))
}

/// Each node takes a /24 or a /64 of the pod range, and one that gets none never turns Ready.
fn pod_range(cluster: &Cluster) -> Option<Finding> {
    // The user may have set another size there.
    if cluster
        .vars()
        .get("kubeadm_cluster_config")
        .is_some_and(|own| own.get("controllerManager").is_some())
    {
        return None;
    }
    let range = cluster.pod_cidr()?;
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
