//! The hosts and the add-ons, as `status` lists them.

use serde::Serialize;

use crate::config::{Host, Role};
use crate::observed::verdict;
use crate::plan::{AddonStanding, AddonState, Roster};
use crate::remote::Api;
use crate::ui::table;

const DAY: i64 = 24 * 60 * 60;

#[derive(Serialize)]
pub(super) struct HostStatus<'a> {
    #[serde(skip)]
    host: &'a Host,
    pub connect_to: &'a str,
    /// Whether it answers and gives root. In the fields below, `None` also stands for "could not
    /// ask".
    reachable: Option<bool>,
    node: Option<&'a str>,
    ready: Option<bool>,
    schedulable: Option<bool>,
    version: Option<&'a str>,
    /// Of a master's own server, or through the balancer.
    api_ready: Option<bool>,
    etcd_healthy: Option<bool>,
    pub certificate_days_left: Option<i64>,
}

pub(super) fn row<'a>(roster: &Roster<'a>, api: &Api, host: &'a Host) -> HostStatus<'a> {
    let (node, topology, live) = (roster.node(host), roster.cluster.topology(), roster.live);
    let api_health = if host.has(&Role::Balancer) {
        live.balancer.as_ref()
    } else {
        live.masters.get(host.connect_to())
    };
    let etcd_healthy = match roster.member(host) {
        Some(_) => verdict(&roster.etcd_health(host)),
        None => (host.is_etcd_member(topology) && roster.facts(host).is_some()).then_some(false),
    };
    let expiry = host.is_master().then(|| api.certificate_expiry(host)).flatten();
    HostStatus {
        host,
        connect_to: host.connect_to(),
        reachable: host.is_managed().then(|| roster.facts(host).is_some()),
        node: node.map(|node| node.name.as_str()),
        ready: (host.has_kubelet(topology) && live.nodes.is_ok())
            .then(|| node.is_some_and(|node| node.is_ready)),
        schedulable: node.map(|node| node.is_schedulable()),
        version: node.and_then(|node| node.version.as_deref()),
        api_ready: api_health.and_then(verdict),
        etcd_healthy,
        certificate_days_left: expiry
            .map(|expiry| (expiry - jiff::Timestamp::now().as_second()).div_euclid(DAY)),
    }
}

pub(super) fn hosts(roster: &Roster, rows: &[HostStatus]) -> String {
    let word = |applies: bool, flag: Option<bool>, yes: &str, no: &str| match flag {
        Some(flag) => if flag { yes } else { no }.to_owned(),
        None => if applies { "unknown" } else { "-" }.to_owned(),
    };
    let cells = |row: &HostStatus| {
        let (host, topology) = (row.host, roster.cluster.topology());
        vec![
            row.connect_to.to_owned(),
            word(
                host.has_kubelet(topology),
                row.ready,
                "Ready",
                if row.node.is_some() { "NotReady" } else { "absent" },
            ),
            row.version.unwrap_or("-").to_owned(),
            word(false, row.schedulable, "yes", "no"),
            word(host.is_master() || host.has(&Role::Balancer), row.api_ready, "ready", "DOWN"),
            word(host.is_etcd_member(topology), row.etcd_healthy, "healthy", "DOWN"),
            row.certificate_days_left.map_or("-".into(), |days| format!("{days} days")),
            row.node.unwrap_or("-").to_owned(),
        ]
    };
    let header = ["HOST", "NODE", "VERSION", "SCHEDULABLE", "API", "ETCD", "CERTS", "NAME"];
    let mut lines = vec![Vec::from(header.map(str::to_owned))];
    lines.extend(rows.iter().map(cells));
    // The nodes' names would only repeat the hosts'.
    let is_named_alike = |row: &HostStatus| {
        let short_name = row.connect_to.split('.').next();
        row.node.is_none_or(|node| node == row.connect_to || Some(node) == short_name)
    };
    if rows.iter().all(is_named_alike) {
        for line in &mut lines {
            line.pop();
        }
    }
    table(&lines)
}

pub(super) fn addons(addons: &[AddonStanding]) -> String {
    if addons.is_empty() {
        return String::new();
    }
    let mut rows = vec![["ADD-ON", "STATE", "FROM"].map(str::to_owned).into()];
    for addon in addons {
        let state = match addon.state {
            AddonState::Ready => "ready",
            AddonState::NotReady => "NOT READY",
            AddonState::New | AddonState::Changed => "pending",
            AddonState::Incomplete => "INCOMPLETE",
            AddonState::Stray => "not in the config",
        };
        let from = addon.old.clone().or(addon.new.clone()).unwrap_or_default();
        rows.push(vec![addon.name.clone(), state.to_owned(), from]);
    }
    format!("\n{}", table(&rows))
}
