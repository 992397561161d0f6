//! How a node's part in a built-in pod network differs from what it should be.

use std::collections::HashSet;

use super::Roster;
use crate::config::Host;
use crate::report::{Finding, list, list_of_total};

pub(crate) struct PodRoutes {
    /// The nodes whose pods it cannot reach, as a list for a message.
    pub missing: Option<String>,
    /// It has a route that no node accounts for.
    pub has_stale: bool,
}

impl Roster<'_> {
    /// `None` unless the network is one of ours, and the host is a node that answered. The time
    /// that this takes grows with the host's own routes, not with the cluster.
    pub fn pod_routes(&self, host: &Host) -> Option<PodRoutes> {
        if !self.cluster.rules().routes_pods {
            return None;
        }
        let pods = self.cluster.pod_cidr()?;
        let facts = self.facts(host)?;
        let own = self.node(host)?;
        let in_kernel: HashSet<_> = facts
            .routes
            .iter()
            .filter(|route| route.via.is_some() && pods.contains(&route.destination))
            .map(|route| route.destination)
            .collect();

        let mut reached = HashSet::new();
        let mut has_stale = false;
        for (range, via) in facts.pod_peers.iter().filter(|(range, _)| in_kernel.contains(range)) {
            match self.by_pod_range.get(range).filter(|node| node.name != own.name) {
                Some(node) if node.address == Some(*via) => drop(reached.insert(&node.name)),
                // The range has since gone to a node at another address, which is then missing.
                Some(_) => {}
                None => has_stale = true,
            }
        }
        let peers = self.nodes_with_pods.len() - usize::from(own.has_pod_range_and_address());
        let names = self.nodes_with_pods.iter().map(|node| &node.name);
        let unreached = names.filter(|name| **name != own.name && !reached.contains(name));
        let lacking = peers - reached.len();
        let missing = (lacking > 0).then(|| list_of_total(lacking, unreached));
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
