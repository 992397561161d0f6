//! What Kubespray ignores in silence, or refuses only after it has contacted the hosts.

use super::{VERSION, text};
use crate::config::{Cluster, Host, Value, names, settings};
use crate::report::{Finding, closest, excerpt, merge_hosts};
use crate::variants::checkout::second_version;

/// Kubespray refuses text here, even `"true"`.
const FLAGS: [&str; 4] =
    ["download_run_once", "download_always_pull", "helm_enabled", "openstack_lbaas_enabled"];

const CHOICES: [(&str, &[&str]); 4] = [
    (
        "kube_network_plugin",
        &[
            "calico",
            "cilium",
            "cloud",
            "cni",
            "custom_cni",
            "flannel",
            "kube-ovn",
            "kube-router",
            "macvlan",
            "none",
        ],
    ),
    ("container_manager", &["containerd", "crio", "docker"]),
    ("etcd_deployment_type", &["host", "docker", "kubeadm"]),
    ("kube_proxy_mode", &["iptables", "ipvs", "nftables"]),
];

pub(super) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let mut findings: Vec<_> =
        [even_etcd, mixed_ranges, pod_range, cilium_owner, replaced_exclusions]
            .iter()
            .filter_map(|check| check(cluster))
            .collect();
    findings.extend(second_version(cluster, VERSION));
    findings.extend(
        CHOICES.iter().filter_map(|(name, choices)| mistyped_choice(cluster, name, choices)),
    );
    let in_cluster = || cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology()));
    findings.extend(in_cluster().filter_map(|host| bad_name(cluster, host)));
    findings.extend(merge_hosts(in_cluster().flat_map(|host| wrong_types(cluster, host))));
    findings
}

fn even_etcd(cluster: &Cluster) -> Option<Finding> {
    let topology = cluster.topology();
    let is_two_masters = topology.masters == 2 && cluster.etcd_members().all(Host::is_master);
    let is_waived = cluster.setting("ignore_assert_errors").and_then(Value::as_bool) == Some(true);
    if !topology.etcd_members.is_multiple_of(2) || is_two_masters || is_waived {
        return None;
    }
    let last = cluster.etcd_members().last()?;
    Some(
        Finding::error(
            crate::config::EVEN_ETCD,
            "Kubespray refuses an even number of etcd members",
        )
        .at(last.span("roles"))
        .fix("give 1, 3 or 5 hosts the `etcd` role"),
    )
}

fn mixed_ranges(cluster: &Cluster) -> Option<Finding> {
    (cluster.pod_cidr()?.addr().is_ipv6() != cluster.service_cidr()?.addr().is_ipv6()).then(|| {
        Finding::error(
            "bad-network",
            "one of the pod and service ranges is IPv4, and the other IPv6",
        )
        .at(cluster.span(settings::POD_CIDR))
        .fix("for both at once, give IPv4 ranges and set `ipv6_stack: true`")
    })
}

fn cilium_owner(cluster: &Cluster) -> Option<Finding> {
    let is_root = cluster
        .setting("kube_owner")
        .is_some_and(|owner| owner.as_str().is_none_or(|name| name == "root"));
    (text(cluster, "kube_network_plugin") == Some("cilium") && !is_root).then(|| {
        Finding::warning(
            "cilium-owner",
            "Cilium cannot write its files unless root owns Kubernetes's folders",
        )
        .at(cluster.span("kube_network_plugin"))
        .fix("add `kube_owner: root`")
    })
}

fn replaced_exclusions(cluster: &Cluster) -> Option<Finding> {
    cluster.setting("no_proxy").map(|_| {
        Finding::warning(
            "no-proxy",
            "`no_proxy` replaces the list of the cluster's own addresses that Kubespray makes",
        )
        .at(cluster.span("no_proxy"))
        .fix("use `proxy_exclude_hosts`, which adds to it")
    })
}

/// The choices differ between releases, so only a near miss is reported.
fn mistyped_choice(cluster: &Cluster, name: &str, choices: &[&str]) -> Option<Finding> {
    let typed = text(cluster, name).filter(|typed| !choices.contains(typed))?;
    let meant = closest(typed, choices.iter().copied())?;
    let finding = Finding::error(
        "bad-choice",
        format!("Kubespray has no `{name}` called `{}`", excerpt(typed, 40)),
    );
    Some(finding.about(name).at(cluster.span(name)).fix(format!("did you mean `{meant}`?")))
}

fn bad_name(cluster: &Cluster, host: &Host) -> Option<Finding> {
    let name = cluster.name_of(host);
    (!names::is_node_name(name)).then(|| {
        Finding::error("bad-node-name", format!("Kubespray cannot name a node `{name}`"))
            .about(name)
            .at(host.span("hostname"))
            .fix("set `hostname` to a name of lower-case letters, digits, `-` and `.`")
    })
}

fn wrong_types(cluster: &Cluster, host: &Host) -> Vec<Finding> {
    let mut findings = Vec::new();
    let is_plain_text = |name| cluster.var(host, name).and_then(Value::as_str).is_some();
    let span = |name| cluster.span(name).or(host.span(name));
    for name in FLAGS.into_iter().filter(|name| is_plain_text(name)) {
        let finding = Finding::error(
            "wrong-type",
            format!("Kubespray refuses `{name}` unless it is a boolean"),
        );
        findings
            .push(finding.about(name).at(span(name)).fix("write True or False, without quotes"));
    }
    let labels_are_list = matches!(cluster.var(host, "node_labels"), Some(Value::List(_)));
    if is_plain_text("node_labels") || labels_are_list {
        let finding =
            Finding::warning("wrong-type", "Kubespray ignores `node_labels` unless it is a map");
        findings.push(finding.at(span("node_labels")).fix("write it as {zone: a}"));
    }
    if is_plain_text("node_taints")
        || matches!(cluster.var(host, "node_taints"), Some(Value::Map(_)))
    {
        let finding =
            Finding::warning("wrong-type", "Kubespray ignores `node_taints` unless it is a list");
        findings.push(finding.at(span("node_taints")).fix("write it as [\"gpu=yes:NoSchedule\"]"));
    }
    findings
}

fn pod_range(cluster: &Cluster) -> Option<Finding> {
    let share = match cluster.vars().get("kube_network_node_prefix") {
        Some(own) => Some(own.as_str()?.parse().ok()?),
        None => None,
    };
    crate::variants::pod_range::too_small(
        cluster,
        share.filter(|_| cluster.pod_cidr().is_some_and(|range| range.addr().is_ipv4())),
    )
}
