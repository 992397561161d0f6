//! What openshift-ansible rejects late, or accepts and then does badly.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::node_groups::{self, is_infra};
use super::{OpenShift, release};
use crate::config::{Cluster, Host, NODE_TAINTS, Role, Value, Version, settings};
use crate::report::{Finding, list};

/// Variables that the playbooks refuse, the release from which they do, and what replaces them.
const FATAL: [(&str, u32, &str); 6] = [
    ("openshift_hostname", 10, "nodes take their machine's own name"),
    ("openshift_set_node_ip", 10, "use `edits` in `openshift_node_groups`"),
    ("openshift_node_labels", 11, "use `node_labels` on the host"),
    ("openshift_node_kubelet_args", 11, "use `edits` in `openshift_node_groups`"),
    ("oreg_url_master", 11, "use `oreg_url`"),
    ("oreg_url_node", 11, "use `oreg_url`"),
];

pub(super) fn findings(product: OpenShift, cluster: &Cluster) -> Vec<Finding> {
    let mut findings: Vec<_> = [storage, subtype, other_release, infra, compute, labels]
        .iter()
        .filter_map(|check| check(cluster))
        .collect();
    findings.extend(fatal_variables(cluster));
    findings.extend(docker_bridge(cluster));
    if product == OpenShift::Enterprise {
        findings.extend(enterprise(cluster));
    }
    findings
}

fn storage(cluster: &Cluster) -> Option<Finding> {
    let mut servers = cluster.hosts().iter().filter(|host| host.has(&Role::Storage));
    let (first, second) = (servers.next()?, servers.next()?);
    let finding = Finding::error("two-storage-hosts", "there can be only one storage host");
    Some(
        finding
            .at(second.span("roles"))
            .first_seen(first.span("roles"))
            .fix("keep the `storage` role on one host"),
    )
}

fn subtype(cluster: &Cluster) -> Option<Finding> {
    cluster.option("variant_subtype").filter(|subtype| !["registry", "basic"].contains(subtype))?;
    Some(
        Finding::error("bad-subtype", "unknown `variant_subtype`")
            .at(cluster.span("variant_subtype"))
            .fix("write `registry`, or remove the key"),
    )
}

fn other_release(cluster: &Cluster) -> Option<Finding> {
    let own = Version::parse(cluster.vars().get("openshift_release")?.as_str()?)
        .filter(|own| own.minor != release(cluster))?;
    let finding = Finding::warning(
        "two-versions",
        format!("`openshift_release` is {own}, but the cluster's version is {}", cluster.version()),
    );
    Some(
        finding
            .at(cluster.span("openshift_release"))
            .fix("remove `openshift_release`, and set `variant_version`"),
    )
}

fn infra(cluster: &Cluster) -> Option<Finding> {
    let is_schedulable = |host: &Host| host.is_schedulable_node(cluster.topology());
    let has_infra = cluster.hosts().iter().any(|host| is_infra(cluster, host));
    let masters_stand_in =
        release(cluster) >= 10 && !has_infra && cluster.masters().any(is_schedulable);
    let has_own_selector = cluster
        .vars()
        .get("openshift_hosted_router_selector")
        .or(cluster.vars().get("openshift_router_selector"))
        .is_some();
    if masters_stand_in
        || has_own_selector
        || cluster.hosts().iter().any(|host| is_infra(cluster, host) && is_schedulable(host))
    {
        return None;
    }
    let finding = Finding::warning(
        "no-infra-node",
        "no schedulable node is an infra node, so the router and the registry would stay Pending",
    );
    Some(finding.fix("give a schedulable node `node_labels: {region: infra}`"))
}

fn compute(cluster: &Cluster) -> Option<Finding> {
    let mut dedicated = cluster.hosts().iter().filter(|host| host.is_dedicated_node());
    let are_all_infra =
        cluster.topology().dedicated_nodes > 0 && dedicated.all(|host| is_infra(cluster, host));
    (release(cluster) >= 9 && are_all_infra).then(|| {
        Finding::warning(
            "no-compute-node",
            "every dedicated node is an infra node, and ordinary pods do not run on those",
        )
        .fix("add a node without `region: infra`")
    })
}

fn labels(cluster: &Cluster) -> Option<Finding> {
    let labelled = || {
        cluster.hosts().iter().filter(|host| {
            release(cluster) >= 10 && host.is_node() && !node_groups::other_labels(host).is_empty()
        })
    };
    let first = labelled().next()?;
    let stranded: Vec<_> = labelled()
        .filter(|host| !node_groups::gets_own_group(cluster, host))
        .map(Host::connect_to)
        .collect();
    Some(if stranded.is_empty() {
        Finding::note(
            "node-groups",
            "from 3.10 labels come from node groups, so `openshift_node_groups` is generated to carry them",
        )
    } else {
        let finding = Finding::warning(
            "labels-need-group",
            format!("your own node groups decide the labels of {}", list(stranded)),
        );
        finding
            .at(first.span("node_labels"))
            .fix("repeat these labels in `openshift_node_groups`, so that the playbooks set them")
    })
}

fn fatal_variables(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    FATAL.into_iter().filter(|(_, from, _)| release(cluster) >= *from).filter_map(
        |(name, from, instead)| {
            let host = cluster.hosts().iter().find(|host| cluster.var(host, name).is_some())?;
            let finding = Finding::warning(
                "fatal-variable",
                format!("the playbooks refuse `{name}` from 3.{from}"),
            );
            Some(
                finding
                    .at(cluster.span(name).or(host.span(name)))
                    .fix(format!("remove it: {instead}")),
            )
        },
    )
}

/// Preflight cannot see its route, since the playbooks install Docker later.
fn docker_bridge(cluster: &Cluster) -> Option<Finding> {
    let bridge = IpNet::new(IpAddr::V4(Ipv4Addr::new(172, 17, 0, 0)), 16).ok()?;
    let options = cluster.setting("openshift_docker_options").and_then(Value::as_str);
    if options.is_some_and(|options| options.contains("--bip")) {
        return None;
    }
    let ranges = [
        (settings::POD_CIDR, cluster.pod_cidr()),
        (settings::SERVICE_CIDR, cluster.service_cidr()),
    ];
    let (key, range) = ranges.into_iter().find_map(|(key, range)| {
        range
            .filter(|range| range.contains(&bridge) || bridge.contains(range))
            .map(|range| (key, range))
    })?;
    let message = format!("{range} overlaps {bridge}, which Docker takes for its bridge");
    let fix = format!("set `{key}` to another range, or put `--bip` in `openshift_docker_options`");
    Some(Finding::warning("docker-bridge", message).at(cluster.span(key)).fix(fix))
}

fn enterprise(cluster: &Cluster) -> Option<Finding> {
    let is_set = |name| cluster.masters().any(|master| cluster.var(master, name).is_some());
    match release(cluster) {
        8 => Some(
            Finding::warning("stepping-stone", "3.8 is only a step on the way from 3.7 to 3.9")
                .at(cluster.span("variant_version"))
                .fix("install 3.9"),
        ),
        11 if !is_set("oreg_auth_user") && !is_set("oreg_url") => {
            let finding = Finding::warning(
                crate::variants::NO_REGISTRY_LOGIN,
                "the 3.11 playbooks stop without a login for registry.redhat.io",
            );
            Some(
                finding.fix(
                    "set `oreg_auth_user` and `oreg_auth_password` under `deployment`, or `oreg_url` for a mirror",
                ),
            )
        }
        _ => None,
    }
}

pub(super) fn unused_taints(cluster: &Cluster) -> Option<Finding> {
    let written = cluster.written().into_iter().find(|written| written.name == NODE_TAINTS)?;
    let finding = Finding::warning("unread-variable", "OpenShift's playbooks set no `node_taints`");
    Some(finding.at(written.span(&[])).fix("taint the nodes with `oc adm taint`"))
}
