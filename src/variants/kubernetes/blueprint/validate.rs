//! What kubeadm, or the pod network, would fail on.

use ipnet::IpNet;

use super::variables::{API_PORT, LOCAL_BALANCER_PORT, MANIFEST, NETWORK};
use super::{
    Blueprint, addons, files, network, pasted, pod_clients, presets, variables, virtual_ip,
};
use crate::config::{Cluster, Level, Value, names};
use crate::report::{Finding, Span, list, suggest};
use crate::variants::kubernetes::releases;

const NETWORKS: [&str; 7] = ["vxlan", "bridge", "flannel", "calico", "cilium", "manifest", "none"];

pub fn findings(cluster: &Cluster) -> Vec<Finding> {
    let mut findings: Vec<_> = [releases::warning, pod_network, pod_range, encrypted_api_port]
        .iter()
        .filter_map(|check| check(cluster))
        .collect();
    findings.extend(crate::variants::checkout::second_version(cluster, "kube_version"));
    findings.extend(local_balancer_port(cluster));
    findings.extend(virtual_ip::finding(cluster));
    findings.extend(pod_clients::findings(cluster));
    findings.extend(variables::findings(cluster));
    findings.extend(pasted::findings(cluster));
    findings.extend(files::findings(cluster));
    findings.extend(addons::findings(cluster));
    findings.extend(cluster.taint_findings());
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
    let message = if value.is_left_to_ansible() {
        format!("ooinstall must know `{NETWORK}`, and cannot evaluate Jinja or `!vault`")
    } else {
        format!("`{NETWORK}` must name a pod network")
    };
    let finding = Finding::error("bad-pod-network", message)
        .about(NETWORK)
        .at(cluster.span(NETWORK).or(host_span));
    Some(finding.fix(format!("write one of these as plain text: {}", list(NETWORKS))))
}

fn encrypted_api_port(cluster: &Cluster) -> Option<Finding> {
    matches!(cluster.setting(API_PORT)?, Value::Vault(_)).then(|| {
        Finding::error("bad-value", format!("`{API_PORT}` is needed without the vault's password"))
            .at(cluster.span(API_PORT))
            .fix("write the port as a plain number")
    })
}

/// It is part of the API's address, which ooinstall compares with the running cluster's.
fn local_balancer_port(cluster: &Cluster) -> Option<Finding> {
    let refusal = |why: &str, fix: &str| {
        Finding::error("bad-value", format!("`{LOCAL_BALANCER_PORT}` {why}")).fix(fix)
    };
    for written in cluster.written().iter().filter(|written| written.name == LOCAL_BALANCER_PORT) {
        if written.level != Level::Deployment || written.value.is_left_to_ansible() {
            let fix = "write it as a plain number, directly under `deployment`";
            return Some(refusal("must be one port for all hosts", fix).at(written.span(&[])));
        }
    }
    let is_taken = cluster.rules().local_balancer_port == Some(cluster.api_port());
    (is_taken && cluster.has_local_balancers()).then(|| {
        refusal("is the API's own port", "set it to another, such as 7445")
            .at(cluster.span(LOCAL_BALANCER_PORT).or(cluster.span("kube_api_port")))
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
    let is_ipv6 = matches!(cluster.pod_cidr(), Some(IpNet::V6(_)));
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
        (preset, _) if presets::NAMES.contains(&preset) && is_ipv6 => (
            NETWORK,
            format!("the preset for {preset} is for IPv4"),
            format!(
                "set `{NETWORK}: none`, and put its chart with your own values in `kube_addons`"
            ),
        ),
        (other, Some(_)) if other != "manifest" => (
            MANIFEST,
            format!("`{MANIFEST}` is set, but would not be used"),
            format!("add `{NETWORK}: manifest`"),
        ),
        _ => return None,
    };
    Some(Finding::error("bad-pod-network", message).about(key).at(cluster.span(key)).fix(fix))
}

fn pod_range(cluster: &Cluster) -> Option<Finding> {
    let master = Blueprint::of(cluster).first_master()?;
    master.part(variables::KUBEADM, &["controllerManager", "extraArgs"]).ok()?;
    let flag = |name: &str| master.flag(&["controllerManager"], name);
    if flag("allocate-node-cidrs").as_deref() == Some("false") {
        return None;
    }
    let family = if cluster.pod_cidr()?.addr().is_ipv4() { "ipv4" } else { "ipv6" };
    let share = flag(&format!("node-cidr-mask-size-{family}")).or(flag("node-cidr-mask-size"));
    crate::variants::pod_range::too_small(cluster, share.and_then(|length| length.parse().ok()))
}
