//! k3s-ansible checks nothing in its inventory, so these would fail on the hosts.

use super::options::{self, AGENT_CONFIG, SERVER_CONFIG};
use super::{RANGES, VERSION, inventory};
use crate::config::{Cluster, Host, Value, names};
use crate::report::{Finding, excerpt, merge_hosts};
use crate::variants::checkout::second_version;

pub(super) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let mut findings: Vec<_> =
        [endpoint, port, store].iter().filter_map(|check| check(cluster)).collect();
    findings.extend(second_version(cluster, VERSION));
    findings.extend(ranges(cluster));
    let checks = [node_name, role_label, config_type];
    let per_host = cluster
        .managed_hosts()
        .flat_map(|host| checks.iter().filter_map(|check| check(cluster, host)));
    findings.extend(merge_hosts(per_host));
    for name in inventory::unmerged(cluster) {
        let finding = Finding::error(
            "cannot-merge",
            format!("ooinstall must add to `{name}`, and cannot as it stands"),
        );
        findings.push(finding.about(name).at(cluster.span(name)).fix(
            "write it out in the usual form, and put what is encrypted or computed in a variable that it refers to",
        ));
    }
    findings
}

fn endpoint(cluster: &Cluster) -> Option<Finding> {
    let Some(own) = cluster.setting("api_endpoint") else {
        let first = cluster
            .api_front()
            .filter(|first| first.ip().is_none() && cluster.managed_hosts().count() > 1)?;
        return first.connect_to().eq_ignore_ascii_case("localhost").then(|| {
            Finding::error(
                "bad-endpoint",
                "the other hosts cannot reach the first server as `localhost`",
            )
            .at(first.span("connect_to"))
            .fix("give it an `ip`")
        });
    };
    let own = own.as_str().filter(|own| names::host_name(own).is_err())?;
    let finding = Finding::error(
        "bad-endpoint",
        format!("`{}` is not a bare name or address", excerpt(own, 80)),
    );
    Some(
        finding
            .about(own)
            .at(cluster.span("api_endpoint"))
            .fix("leave out `https://`, and give the port as `api_port`"),
    )
}

fn port(cluster: &Cluster) -> Option<Finding> {
    let (sought, own) = (cluster.api_port(), options::listening_port(cluster));
    let endpoint = cluster.endpoint()?;
    let has_only_masters = !endpoint.is_balanced() && endpoint.host().is_some();
    (sought != own && has_only_masters).then(|| {
        let message =
            format!("the playbooks look for the API on port {sought}, but k3s listens on {own}");
        let fix =
            "without a balancer, `api_port` and the servers' `https-listen-port` must be equal";
        Finding::warning("two-ports", message).at(cluster.span("api_port")).fix(fix)
    })
}

fn store(cluster: &Cluster) -> Option<Finding> {
    let names_store =
        cluster.masters().any(|host| options::of(cluster, host).has("datastore-endpoint"));
    (names_store && cluster.topology().masters > 1 && !cluster.rules().has_outside_store).then(
        || {
            Finding::warning(
                "external-store",
                "`datastore-endpoint` is set, but the servers would also start etcd",
            )
            .fix("add `use_external_database: true`")
        },
    )
}

/// The checks and plans go by `pod_cidr` and `service_cidr`, so k3s's own options must agree.
fn ranges(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    RANGES.into_iter().zip([cluster.pod_cidr(), cluster.service_cidr()]).filter_map(
        |((key, option), range)| {
            let mut own = cluster
                .masters()
                .filter_map(|host| options::of(cluster, host).value(option)?.parse().ok());
            let own: ipnet::IpNet = own.find(|own| Some(*own) != range)?;
            let finding = match cluster.setting(key) {
                Some(_) => Finding::error(
                    "two-ranges",
                    format!("`{key}` differs from a server's `{option}`, {own}"),
                ),
                None => Finding::warning(
                    "two-ranges",
                    format!("`{option}` is set where the checks do not see it"),
                ),
            };
            Some(
                finding
                    .about(key)
                    .at(cluster.span(key))
                    .fix(format!("set `{key}: {own}`; it is the same on every server")),
            )
        },
    )
}

fn node_name(_cluster: &Cluster, host: &Host) -> Option<Finding> {
    let name = host.hostname().filter(|name| !names::is_node_name(&name.to_ascii_lowercase()))?;
    let finding = Finding::error("bad-node-name", format!("`{name}` cannot be a node's name"));
    Some(finding.about(name).at(host.span("hostname")).fix("use letters, digits, `-` and `.`"))
}

fn role_label(cluster: &Cluster, host: &Host) -> Option<Finding> {
    let is_role = |label: &str| label.starts_with("node-role.kubernetes.io/");
    options::of(cluster, host).flag_values("node-label").any(is_role).then(|| {
        Finding::warning(
            "role-label",
            "k3s does not start when `--node-label` gives it a node-role label",
        )
        .at(host.span(""))
        .fix("put the label in the host's `node_labels`, which ooinstall sets through the API")
    })
}

fn config_type(cluster: &Cluster, host: &Host) -> Option<Finding> {
    let is_collection =
        |name: &&str| matches!(cluster.var(host, name), Some(Value::Map(_) | Value::List(_)));
    [SERVER_CONFIG, AGENT_CONFIG].into_iter().find(is_collection).map(|name| {
        Finding::warning(
            "wrong-type",
            format!("k3s-ansible expects `{name}` to be text that holds YAML"),
        )
        .at(cluster.span(name).or(host.span(name)))
        .fix(format!("put `|` after `{name}:`"))
    })
}
