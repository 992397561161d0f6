//! How a node's routes to the other nodes' pods differ from what they should be.

use std::collections::HashSet;

use super::Roster;
use crate::config::Host;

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
}
