//! What one host's own firewall must let in, given who else is in the cluster.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::{Facts, Survey, address_of, host_in};
use crate::config::{Cluster, Host, Role};
use crate::variants::{Firewall, Peers, Requirements, Rule};

/// Everything about one host's rules.
#[derive(Debug)]
pub(crate) struct Openings {
    /// Its `connect_to`.
    pub host: String,
    pub firewall: Firewall,
    /// What a plan says of them.
    pub description: String,
    pub preamble: Option<String>,
    pub rules: Vec<Rule>,
    /// Not to be added, and not to be taken back if an earlier run added them.
    pub kept: Vec<Rule>,
    pub digest: String,
}

impl Openings {
    /// `None` if the host has no firewall that is turned on.
    pub fn of(
        cluster: &Cluster,
        survey: &Survey,
        family: &str,
        host: &Host,
        needs: &Requirements,
        peers: &Peers,
    ) -> Option<Self> {
        let facts = survey.get(host.connect_to())?.as_ref().ok()?;
        let firewall = facts.firewall?;
        let interface = address_of(survey, host).and_then(|address| facts.interface_with(address));
        let is_public = opens_api_to_all(cluster, host, facts, family);
        let (mut rules, mut kept) = (firewall.rules(needs, peers), firewall.public_rules(needs));
        if is_public {
            rules.append(&mut kept);
        }
        Some(Self {
            host: host.connect_to().to_owned(),
            firewall,
            description: firewall.describe(needs, is_public),
            preamble: firewall.preamble(interface.map(|interface| interface.name.as_str())),
            rules,
            kept,
            digest: firewall.digest(needs, peers),
        })
    }

    /// As a user could type them, as root.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.preamble.iter().chain(self.rules.iter().map(|rule| &rule.open)).map(String::as_str)
    }
}

/// The host's firewall, if it is on and ooinstall's to open.
pub(crate) fn managed_firewall(facts: &Facts, needs: &Requirements) -> Option<Firewall> {
    if needs.manages_firewall == Some(true) { facts.firewall } else { None }
}

/// Those that a firewall must let in, if `hosts` make up the cluster.
pub(crate) fn peers<'a>(
    cluster: &Cluster,
    survey: &Survey,
    hosts: impl Iterator<Item = &'a Host>,
) -> Peers {
    let (mut masters, mut nodes, mut balancer) = (BTreeSet::new(), BTreeSet::new(), None);
    for (host, address) in hosts.filter_map(|host| Some((host, address_of(survey, host)?))) {
        if host.is_master() {
            masters.insert(address);
        }
        if host.has_kubelet(cluster.topology()) {
            nodes.insert(address);
        } else if host.has(&Role::Balancer) {
            balancer = Some(address);
        }
    }
    let mut peers = Peers::new(masters, nodes, balancer, cluster.pod_cidr());
    if cluster.rules().pod_clients.as_ref().is_some_and(|clients| !clients.is_empty()) {
        peers = peers.with_pod_clients();
    }
    match former_endpoint(cluster, survey) {
        Some(former) => peers.with_former_balancer(former),
        None => peers,
    }
}

/// The machine that the cluster still reaches its API at, though the config names another.
fn former_endpoint(cluster: &Cluster, survey: &Survey) -> Option<IpAddr> {
    let wanted = cluster.api_url()?;
    let products = survey.values().flatten().flat_map(|facts| facts.products.values());
    let endpoints = products.filter_map(|product| product.endpoint.as_deref());
    endpoints
        .filter(|endpoint| *endpoint != wanted)
        .filter_map(|endpoint| host_in(endpoint)?.parse().ok())
        .find(|address: &IpAddr| !address.is_loopback())
}

/// Whether a host's firewall is to let anyone reach the API. On a host that serves already, who may
/// is the user's decision; and behind a balancer of ours, only that need be reached.
fn opens_api_to_all(cluster: &Cluster, host: &Host, facts: &Facts, family: &str) -> bool {
    if host.has(&Role::Balancer) {
        return !facts.has_traces_of(family);
    }
    facts.installed(family).is_none() && cluster.managed_balancer().is_none()
}
