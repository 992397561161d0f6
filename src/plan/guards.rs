//! Finds what a change would harm outside its config. The config may be old, partial or a copy.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;

use super::{Refusable, Roster, refuse, running};
use crate::config::Host;
use crate::observed::{Stage, address_of};
use crate::report::{Finding, list};

pub(super) const OUTSIDE_CONFIG: &str = "outside-config";

/// The refusal of `what`, which would harm these hosts of the cluster.
pub(super) fn outside_config(what: &str, outsiders: &[String]) -> Finding {
    let message = format!(
        "{what} would harm what is in the cluster but not in the config: {}",
        list(outsiders)
    );
    Finding::error(OUTSIDE_CONFIG, message).fix(format!(
        "this config may be old or partial: use the cluster's present one, or add those hosts to \
         this. Only if they are meant to go, `ooinstall apply --prune` removes them; `--skip-check \
         {OUTSIDE_CONFIG}` goes on regardless"
    ))
}

/// The refusal to join a blank machine over the node or member of the one that it replaces.
pub(super) fn replaced_machine(roster: &Roster, host: &Host) -> Finding {
    let message =
        "the cluster already has a node or etcd member for this host, but the machine is blank";
    Finding::error("cannot-change", message).on(host.connect_to()).fix(roster.advice_on_blank(host))
}

/// Refuses a host that answers as another node than the config or the record has for it, as when an
/// address has gone to another machine; and two hosts that answer as one node. A change would hit
/// the wrong machine.
pub(crate) fn refuse_mistaken_identities(roster: &Roster) -> Refusable<()> {
    let nodes: HashSet<&str> =
        roster.live.nodes.iter().flatten().map(|node| node.name.as_str()).collect();
    let own_id = running::cluster_id(roster.cluster, roster.survey, roster.family);
    let mut seen = HashMap::new();
    for host in roster.cluster.hosts() {
        if roster.is_marked_for_another(host, own_id.as_deref()) {
            let finding =
                Finding::error("different-clusters", "this host is marked as another cluster's");
            return refuse(finding.on(host.connect_to()).fix(
                "check its `connect_to`; if the mark is stale, delete /etc/ooinstall/cluster there",
            ));
        }
        let Some(node) = roster.product(host).and_then(|product| product.node.as_ref()) else {
            continue;
        };
        if let Some(expected) = roster.contradicted_name(host)
            && nodes.contains(expected)
        {
            let finding = Finding::error(
                "other-machine",
                format!("this host should be the node {expected}, but answers as {node}"),
            );
            let fix = format!(
                "correct its `connect_to`; if it is meant to be that node, set its `hostname` to {node}"
            );
            return refuse(finding.on(host.connect_to()).fix(fix));
        }
        if let Some(first) = seen.insert(node, host) {
            let finding = Finding::error(
                "same-machine",
                format!("these hosts both say that they are the node {node}"),
            );
            return refuse(
                finding
                    .on(first.connect_to())
                    .on(host.connect_to())
                    .fix("keep one entry for each machine; wipe a clone before it is listed"),
            );
        }
    }
    Ok(())
}

impl Roster<'_> {
    /// The name that the config, or else the record, has for the host's node.
    pub(super) fn expected_name<'s>(&'s self, host: &'s Host) -> Option<&'s str> {
        host.hostname().or_else(|| self.record.identity(host)?.node.as_deref())
    }

    /// That name, if the host itself says another.
    pub fn contradicted_name<'s>(&'s self, host: &'s Host) -> Option<&'s str> {
        let own_word = self.product(host)?.node.as_ref()?;
        self.expected_name(host).filter(|expected| !expected.eq_ignore_ascii_case(own_word))
    }

    /// For an installed host that has no certificate authority to tell its cluster by. The record
    /// has the id from before a change of that authority.
    pub fn is_marked_for_another(&self, host: &Host, own_id: Option<&str>) -> bool {
        let (Some(product), Some(facts)) = (self.product(host), self.facts(host)) else {
            return false;
        };
        let Some(its_id) = facts.mark.as_ref().and_then(|mark| mark.cluster.as_deref()) else {
            return false;
        };
        product.cluster.is_none()
            && Some(its_id) != own_id
            && Some(its_id) != self.record.cluster_id.as_deref()
    }

    /// The names of the cluster's nodes and members that the config lacks. Where the API does not
    /// answer, they come from the record's copy and from the hosts' own routes.
    pub(super) fn outsiders(&self) -> Vec<String> {
        let mut names = IndexSet::new();
        names.extend(
            self.cluster
                .hosts()
                .iter()
                .filter(|host| host.is_stray)
                .map(|host| host.connect_to().to_owned()),
        );
        names.extend(
            self.unclaimed_nodes
                .iter()
                .filter(|node| node.is_readable())
                .map(|node| node.name.clone()),
        );
        names.extend(self.unclaimed_members.iter().map(|member| member.name.clone()));
        // A master that is no node and no member shows only in the balancer's list.
        if !self.cluster.rules().masters_have_kubelets {
            names.extend(self.backends_besides(self.cluster.masters()));
        }
        if self.live.nodes.is_ok() {
            return names.into_iter().collect();
        }

        let hosts = self.cluster.hosts();
        let recorded_address = |host: &Host| self.record.identity(host)?.address;
        let mut known: HashSet<_> =
            hosts.iter().filter_map(|host| address_of(self.survey, host)).collect();
        known.extend(hosts.iter().filter_map(recorded_address));
        known.extend(
            self.unclaimed_members
                .iter()
                .filter_map(|member| member.address().parse::<std::net::IpAddr>().ok()),
        );
        for identity in self.record.hosts.values().filter(|identity| !identity.is_leaving) {
            if let (Some(node), Some(address)) = (&identity.node, identity.address)
                && known.insert(address)
            {
                names.insert(node.clone());
            }
        }
        for (_, address) in
            hosts.iter().filter_map(|host| self.facts(host)).flat_map(|facts| &facts.pod_peers)
        {
            if !known.contains(address) {
                names.insert(address.to_string());
            }
        }
        names.into_iter().collect()
    }

    /// The masters that the balancer sends to, if it is one of ours and says.
    pub(super) fn backends(&self) -> Option<&BTreeSet<String>> {
        let product = self.facts(self.cluster.managed_balancer()?)?.products.get(self.family)?;
        Some(&product.backends).filter(|backends| !backends.is_empty())
    }

    /// The balancer's backends that are none of these masters.
    pub(super) fn backends_besides<'h>(
        &self,
        masters: impl Iterator<Item = &'h Host>,
    ) -> Vec<String> {
        let known: HashSet<String> = masters.flat_map(|master| self.addresses_of(master)).collect();
        let backends = self.backends().into_iter().flatten();
        backends.filter(|backend| !known.contains(*backend)).cloned().collect()
    }

    /// What a balancer may call this master.
    pub(super) fn addresses_of(&self, master: &Host) -> Vec<String> {
        let addresses =
            [address_of(self.survey, master), self.node(master).and_then(|node| node.address)];
        master
            .own_names()
            .map(str::to_owned)
            .chain(addresses.into_iter().flatten().map(|address| address.to_string()))
            .collect()
    }
}

/// The refusal of a balancer that serves another cluster.
pub(crate) fn foreign_balancer(roster: &Roster) -> Option<Finding> {
    let balancer = roster.cluster.managed_balancer().filter(|balancer| roster.is_ours(balancer))?;
    let own_id = running::cluster_id(roster.cluster, roster.survey, roster.family);
    let its_id = roster.facts(balancer)?.cluster_id(roster.family);
    let backends = roster.backends().cloned().unwrap_or_default();
    let strangers = roster.backends_besides(roster.cluster.masters());

    let is_foreign = if roster.stage(balancer) == Some(Stage::Uninstalling) && own_id.is_none() {
        false
    } else if its_id.is_some() && own_id.is_some() {
        // The record has the id from before a change of the certificate authority.
        its_id != own_id && its_id != roster.record.cluster_id
    } else {
        // One of the two has no id, so only the balancer's own list can tell.
        let serves = |master: &Host| {
            roster.addresses_of(master).iter().any(|address| backends.contains(address))
        };
        let serves_us =
            roster.cluster.masters().any(|master| roster.is_installed(master) && serves(master));
        !strangers.is_empty() && !serves_us
    };
    if !is_foreign {
        return None;
    }
    let name = roster.facts(balancer)?.mark.as_ref().and_then(|mark| mark.name.as_ref());
    let called = name.map(|name| format!(", `{name}`")).unwrap_or_default();
    let message =
        format!("this balancer serves another cluster{called}; it sends to {}", list(&backends));
    Some(Finding::error("foreign-balancer", message).on(balancer.connect_to()).fix(
        "give this cluster a balancer of its own; if the other is gone for good, pass --skip-check foreign-balancer",
    ))
}
