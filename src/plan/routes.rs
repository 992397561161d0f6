//! How a node's part in a built-in pod network differs from what it should be.

use std::collections::HashSet;

use super::Roster;
use crate::config::Host;
use crate::report::{Finding, list};

pub(crate) struct PodRoutes<'a> {
    /// The nodes whose pods it cannot reach.
    pub missing: Vec<&'a str>,
    /// It has a route that no node accounts for.
    pub has_stale: bool,
}

impl<'a> Roster<'a> {
    /// `None` unless the network is one of ours, and the host is a node that answered.
    pub fn pod_routes(&self, host: &Host) -> Option<PodRoutes<'a>> {
        if !self.cluster.rules().routes_pods {
            return None;
        }
        let (pods, facts, own) = (self.cluster.pod_cidr()?, self.facts(host)?, self.node(host)?);
        let in_kernel = facts
            .routes
            .iter()
            .filter(|route| route.via.is_some() && pods.contains(&route.destination));
        let mut in_kernel: HashSet<_> = in_kernel.map(|route| route.destination).collect();
        // A range may since have gone to a node at another address.
        let told: HashSet<_> = facts.pod_peers.iter().collect();
        let mut missing = Vec::new();
        for node in self.live.nodes.iter().flatten().filter(|node| node.name != own.name) {
            let Some(peer) = node.pod_range.zip(node.address) else { continue };
            let has_route = in_kernel.remove(&peer.0);
            if !has_route || !told.contains(&peer) {
                missing.push(node.name.as_str());
            }
        }
        let has_stale = told.iter().any(|(range, _)| in_kernel.contains(range));
        Some(PodRoutes { missing, has_stale })
    }

    /// Whether other machines than the config's clients can reach this node's pods, or those cannot.
    pub(super) fn admits_other_clients(&self, host: &Host) -> bool {
        let rules = self.cluster.rules();
        let Some(product) = self.product(host) else { return false };
        let is_node = self.node(host).is_some();
        rules.routes_pods
            && is_node
            && rules.pod_clients.is_some()
            && product.pod_clients != rules.pod_clients
    }

    /// What mending that does to a node, in words.
    pub(super) fn describe_pod_clients(&self) -> String {
        let closed = "its pods are closed to machines outside the cluster";
        match self.cluster.rules().pod_clients.as_deref() {
            None | Some([]) => closed.to_owned(),
            Some(clients) => {
                format!("{closed}, except {}", list(clients.iter().map(ToString::to_string)))
            }
        }
    }
}

pub(super) fn drift(roster: &Roster) -> Vec<Finding> {
    let finding = |host: &Host| {
        let is_open = roster.product(host).is_some_and(|product| product.pod_clients.is_none());
        let finding = if is_open {
            Finding::warning("open-pods", "any machine that reaches this node can reach its pods")
                .fix("run `ooinstall apply`; first list in `kube_pod_clients` the machines that must")
        } else {
            Finding::warning("drift", "`kube_pod_clients` is not yet in effect")
                .fix("run `ooinstall apply`")
        };
        finding.on(host.connect_to())
    };
    let hosts = roster.cluster.hosts().iter();
    hosts.filter(|host| roster.admits_other_clients(host)).map(finding).collect()
}
