//! Each host's part in the cluster, for people, scripts and the user's templates.

use std::net::IpAddr;

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::Template;
use crate::config::{Cluster, Endpoint, Fact, Host, Role, Topology, range};
use crate::report::{count, excerpt};

/// Past this many hosts, those with the same parts share a row.
const LISTED_SINGLY: usize = 12;
const ROWS_OF_A_KIND: usize = 6;
const LABELS_SHOWN: usize = 60;
const WIDEST_NAME: usize = 40;

#[derive(Serialize)]
pub(crate) struct Summary<'a> {
    variant: &'a str,
    variant_version: &'a str,
    hosts: Vec<HostSummary<'a>>,
    totals: Totals,
    failures_survived: usize,
    local_balancers: bool,
    virtual_ip: Option<IpAddr>,
}

#[derive(Serialize)]
struct HostSummary<'a> {
    connect_to: &'a str,
    name: &'a str,
    ip: Option<&'a str>,
    public_ip: Option<&'a str>,
    hostname: Option<&'a str>,
    public_hostname: Option<&'a str>,
    roles: Vec<&'a str>,
    etcd_member: bool,
    dedicated: bool,
    schedulable: bool,
    preconfigured: bool,
    labels: IndexMap<&'a str, &'a str>,
    parts: Vec<&'a str>,
}

#[derive(Serialize)]
struct Totals {
    hosts: usize,
    masters: usize,
    etcd_members: usize,
    nodes: usize,
    dedicated_nodes: usize,
    schedulable_nodes: usize,
}

#[derive(Serialize)]
struct Row {
    name: String,
    parts: String,
    labels: String,
}

impl<'a> Summary<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let topology = cluster.topology();
        let hosts: Vec<_> =
            cluster.hosts().iter().map(|host| HostSummary::of(host, cluster)).collect();
        let totals = Totals {
            hosts: hosts.len(),
            masters: topology.masters,
            etcd_members: topology.etcd_members,
            nodes: cluster.hosts().iter().filter(|host| host.is_node()).count(),
            dedicated_nodes: topology.dedicated_nodes,
            schedulable_nodes: hosts.iter().filter(|host| host.schedulable).count(),
        };
        let variant = cluster.config().variant.as_deref().unwrap_or_default();
        Self {
            variant,
            variant_version: cluster.version(),
            hosts,
            totals,
            failures_survived: topology.failures_survived(),
            local_balancers: cluster.has_local_balancers(),
            virtual_ip: cluster.virtual_ip(),
        }
    }
}

impl<'a> HostSummary<'a> {
    fn of(host: &'a Host, cluster: &Cluster) -> Self {
        let topology = cluster.topology();
        Self {
            connect_to: host.connect_to(),
            name: cluster.name_of(host),
            ip: host.ip(),
            public_ip: host.fact(Fact::PublicIp),
            hostname: host.hostname(),
            public_hostname: host.fact(Fact::PublicHostname),
            roles: host.roles.iter().map(Role::name).collect(),
            etcd_member: host.is_etcd_member(topology),
            dedicated: host.is_dedicated_node(),
            schedulable: host.is_schedulable_node(topology),
            preconfigured: host.preconfigured,
            labels: host.labels().collect(),
            parts: parts(host, topology),
        }
    }
}

/// A host's parts as JSON and templates have them: `master`, `node (unscheduled)`, `etcd (member)`.
pub(crate) fn parts<'a>(host: &'a Host, topology: &Topology) -> Vec<&'a str> {
    let node = match (host.is_schedulable_node(topology), host.is_dedicated_node()) {
        (true, true) => "node (dedicated)",
        (true, false) => "node (schedulable)",
        (false, _) => "node (unscheduled)",
    };
    let built_in = [
        (host.is_master(), "master"),
        (host.is_node(), node),
        (host.is_etcd_member(topology), "etcd (member)"),
        (host.has_embedded_store(topology), "etcd (embedded)"),
    ];
    with_other_parts(host, built_in)
}

/// A host's parts for a screen, in its variant's words.
pub(crate) fn describe(host: &Host, cluster: &Cluster) -> String {
    let topology = cluster.topology();
    if cluster.rules().says_master {
        return parts(host, topology).join(", ");
    }
    let is_schedulable = host.is_schedulable_node(topology);
    let built_in = [
        (
            host.is_master(),
            if is_schedulable { "control plane (runs pods)" } else { "control plane" },
        ),
        (host.is_dedicated_node(), if is_schedulable { "worker" } else { "worker (cordoned)" }),
        (host.is_etcd_member(topology), "etcd"),
        (host.has_embedded_store(topology), "embedded database"),
    ];
    with_other_parts(host, built_in).join(", ")
}

/// Those of `first` that apply, and then the parts that have one name everywhere.
fn with_other_parts<'a>(host: &'a Host, first: [(bool, &'a str); 4]) -> Vec<&'a str> {
    let balancer =
        if host.preconfigured { "balancer (preconfigured)" } else { "balancer (HAProxy)" };
    let others = [(host.has(&Role::Balancer), balancer), (host.has(&Role::Storage), "storage")];
    let built_in = first.into_iter().chain(others).filter(|(applies, _)| *applies);
    let custom = host.roles.iter().filter(|role| matches!(role, Role::Custom(_))).map(Role::name);
    built_in.map(|(_, part)| part).chain(custom).collect()
}

pub(super) fn model(cluster: &Cluster) -> minijinja::Value {
    Serde(Summary::of(cluster)).into()
}

pub(crate) fn render(cluster: &Cluster) -> Result<String> {
    let summary = Summary { hosts: Vec::new(), ..Summary::of(cluster) };
    let rows = rows(cluster);
    let name_width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0).min(WIDEST_NAME);
    let parts_width = rows.iter().map(|row| row.parts.len()).max().unwrap_or(0);
    let says_master = cluster.rules().says_master;
    let has_single_haproxy = cluster.balancer().is_some_and(Host::is_managed);
    let unlisted_front = cluster.endpoint().filter(|endpoint| !endpoint.has_balancer_host());
    let own_api_host = unlisted_front.and_then(|endpoint| endpoint.own_host()?.as_str());
    let users_address = unlisted_front.and_then(Endpoint::virtual_ip);
    let context = context! { rows => Serde(rows), name_width, parts_width, says_master, has_single_haproxy, own_api_host, users_address, ..minijinja::Value::from(Serde(summary)) };
    Template::built_in("summary", include_str!("../../templates/summary.txt.j2")).render(context)
}

pub(crate) fn render_with(cluster: &Cluster, template: &Template) -> Result<String> {
    template.render(model(cluster))
}

fn rows(cluster: &Cluster) -> Vec<Row> {
    if cluster.hosts().len() <= LISTED_SINGLY {
        let row = |host: &Host| Row {
            name: host.connect_to().to_owned(),
            parts: describe(host, cluster),
            labels: labels_of(host),
        };
        return cluster.hosts().iter().map(row).collect();
    }
    let mut kinds = IndexMap::<String, Vec<&Host>>::new();
    for host in cluster.hosts() {
        kinds.entry(describe(host, cluster)).or_default().push(host);
    }
    kinds.iter().flat_map(|(parts, hosts)| rows_of_a_kind(parts, hosts)).collect()
}

/// A row for each range of hosts with the same labels; the last may stand for all that are left.
fn rows_of_a_kind(parts: &str, hosts: &[&Host]) -> Vec<Row> {
    let mut by_labels = IndexMap::<String, Vec<&str>>::new();
    for host in hosts {
        by_labels.entry(labels_of(host)).or_default().push(host.connect_to());
    }
    let mut rows = Vec::new();
    for (labels, names) in by_labels {
        for name in range::compress(names) {
            rows.push(Row { name, parts: parts.to_owned(), labels: labels.clone() });
        }
    }
    if rows.len() > ROWS_OF_A_KIND {
        rows.truncate(ROWS_OF_A_KIND - 1);
        let name = format!("... {} in all", count(hosts.len(), "host"));
        rows.push(Row { name, parts: parts.to_owned(), labels: String::new() });
    }
    rows
}

fn labels_of(host: &Host) -> String {
    let labels: Vec<_> = host.labels().map(|(key, value)| format!("{key}={value}")).collect();
    excerpt(&labels.join(" "), LABELS_SHOWN)
}
