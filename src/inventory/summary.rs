//! Each host's part in the cluster, for people, scripts and the user's templates.

use std::net::IpAddr;

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::Template;
use crate::config::{Cluster, Endpoint, Fact, Host, Role, Topology, range};

/// Past this many hosts, those with the same parts share a row.
const LISTED_SINGLY: usize = 12;
const NAMES_IN_A_ROW: usize = 6;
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
struct AlikeHosts<'a> {
    names: Vec<String>,
    parts: Vec<&'a str>,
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

/// A host's parts in words: `master`, `node (unscheduled)`, `etcd (member)`.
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
        (
            host.has(&Role::Balancer),
            if host.preconfigured { "balancer (preconfigured)" } else { "balancer (HAProxy)" },
        ),
        (host.has(&Role::Storage), "storage"),
    ];
    let custom = host.roles.iter().filter(|role| matches!(role, Role::Custom(_))).map(Role::name);
    built_in
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, part)| part)
        .chain(custom)
        .collect()
}

pub(super) fn model(cluster: &Cluster) -> minijinja::Value {
    Serde(Summary::of(cluster)).into()
}

pub(crate) fn render(cluster: &Cluster) -> Result<String> {
    let summary = Summary { hosts: Vec::new(), ..Summary::of(cluster) };
    let rows = rows(cluster);
    let name_width = rows.iter().map(|row| row.names[0].len()).max().unwrap_or(0).min(WIDEST_NAME);
    let has_single_haproxy = cluster.balancer().is_some_and(Host::is_managed);
    let unlisted_front = cluster.endpoint().filter(|endpoint| !endpoint.has_balancer_host());
    let own_api_host = unlisted_front.and_then(|endpoint| endpoint.own_host()?.as_str());
    let users_address = unlisted_front.and_then(Endpoint::virtual_ip);
    let context = context! { rows => Serde(rows), name_width, has_single_haproxy, own_api_host, users_address, ..minijinja::Value::from(Serde(summary)) };
    Template::built_in("summary", include_str!("../../templates/summary.txt.j2")).render(context)
}

pub(crate) fn render_with(cluster: &Cluster, template: &Template) -> Result<String> {
    template.render(model(cluster))
}

fn rows(cluster: &Cluster) -> Vec<AlikeHosts<'_>> {
    let described =
        cluster.hosts().iter().map(|host| (host.connect_to(), parts(host, cluster.topology())));
    if cluster.hosts().len() <= LISTED_SINGLY {
        return described
            .map(|(name, parts)| AlikeHosts { names: vec![name.to_owned()], parts })
            .collect();
    }
    let mut alike = IndexMap::<_, Vec<&str>>::new();
    for (name, parts) in described {
        alike.entry(parts).or_default().push(name);
    }
    alike.into_iter().map(|(parts, names)| AlikeHosts { names: shorten(&names), parts }).collect()
}

fn shorten(names: &[&str]) -> Vec<String> {
    let mut folded = range::compress(names.iter().copied());
    if folded.len() > NAMES_IN_A_ROW {
        folded.truncate(NAMES_IN_A_ROW - 1);
        folded.push(format!("... {} hosts in all", names.len()));
    }
    folded
}
