//! `kube_pod_clients`: the machines outside the cluster that may reach pods directly.

use std::net::IpAddr;

use ipnet::IpNet;

use super::variables::NETWORK;
use crate::config::{Cluster, Level, Value, Vars, Written};
use crate::report::Finding;

pub const VARIABLE: &str = "kube_pod_clients";

/// Without the entries that [`findings`] refuses.
pub fn ranges(vars: &Vars) -> Vec<IpNet> {
    vars.get(VARIABLE).into_iter().flat_map(entries).filter_map(range).collect()
}

pub fn findings(cluster: &Cluster) -> Vec<Finding> {
    let all = cluster.written();
    let written = all.iter().filter(|written| written.name == VARIABLE);
    written.flat_map(|written| mistakes(cluster, written)).collect()
}

fn mistakes(cluster: &Cluster, written: &Written) -> Vec<Finding> {
    let entries = entries(written.value);
    if entries.is_empty() {
        return Vec::new();
    }
    if written.level != Level::Deployment {
        let finding = refusal("holds for the whole cluster", "move it directly under `deployment`");
        return vec![finding.at(written.span(&[]))];
    }
    if !cluster.rules().routes_pods {
        let why = format!("works only where `{NETWORK}` is vxlan or bridge");
        let finding = refusal(&why, "remove it; an add-on decides for itself who reaches pods");
        return vec![finding.at(written.span(&[]))];
    }
    let mut findings = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        let finding = match range(entry).zip(cluster.pod_cidr()) {
            None => refusal(
                "takes only plain addresses and ranges",
                "write it as [192.0.2.7, 198.51.100.0/24], with no name or Jinja",
            ),
            Some((range, pods)) if range.addr().is_ipv4() != pods.addr().is_ipv4() => refusal(
                &format!("has {range}, which is not of the address family of the pods, {pods}"),
                "remove that entry",
            ),
            Some(_) => continue,
        };
        findings.push(finding.at(written.span(&[at.to_string()]).or(written.span(&[]))));
    }
    findings
}

/// A single one needs no list.
fn entries(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::List(entries) => entries,
        single => std::slice::from_ref(single),
    }
}

fn range(entry: &Value) -> Option<IpNet> {
    let text = entry.as_str()?;
    let range = text.parse().or(text.parse::<IpAddr>().map(IpNet::from)).ok()?;
    Some(range.trunc())
}

fn refusal(why: &str, fix: &str) -> Finding {
    Finding::error("bad-value", format!("`{VARIABLE}` {why}")).fix(fix)
}
