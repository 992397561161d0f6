//! Where the ways to a running cluster's API differ from its config: the endpoint, the balancers
//! and the virtual address.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use super::{Roster, running};
use crate::config::Host;
use crate::observed::{LocalBalancer, VirtualIp};
use crate::report::{Finding, list};

pub(super) const VIRTUAL_IP_PENDING: &str = "virtual-ip-pending";
const STALE_BALANCER: &str = "stale-balancer";

pub(super) fn drift(roster: &Roster) -> Vec<Finding> {
    let (cluster, mut drift) = (roster.cluster, Vec::new());
    let apply = |finding: Finding, hosts: Vec<&Host>| {
        let hosts = hosts.iter().map(|host| host.connect_to().to_owned()).collect();
        Finding { hosts, ..finding }.fix("run `ooinstall apply`")
    };
    if roster.needs_endpoint_move() {
        let (running, wanted) = (
            list(running::endpoints(roster.survey, roster.family)),
            cluster.api_url().unwrap_or_default(),
        );
        let finding = Finding::warning(
            "endpoint",
            format!("the cluster reaches its API at {running}, and the config says {wanted}"),
        );
        drift.push(finding.fix("if this config is the present one, `ooinstall apply` moves it"));
    }
    if roster.has_stale_balancer() {
        let message = format!(
            "the balancer sends to {}, which are not the control-plane hosts",
            list(roster.backends().into_iter().flatten())
        );
        let balancer = Vec::from_iter(cluster.managed_balancer());
        drift.push(apply(Finding::warning(STALE_BALANCER, message), balancer));
    }
    let stale = roster.stale_local_balancers();
    if !stale.is_empty() {
        let message = if cluster.has_local_balancers() {
            "its local balancer does not send to the present control-plane hosts"
        } else {
            "it has a local balancer that nothing uses"
        };
        drift.push(apply(Finding::warning(STALE_BALANCER, message), stale));
    }
    drift.extend(pending_virtual_ip(roster));
    let stale = roster.stale_keepers();
    if !stale.is_empty() {
        let message = "it does not share the virtual address with the present control-plane hosts";
        drift.push(apply(Finding::warning("stale-virtual-ip", message), stale));
    }
    drift
}

pub(super) fn pending_virtual_ip(roster: &Roster) -> Option<Finding> {
    if !roster.needs_other_virtual_ip() {
        return None;
    }
    let spelled = |addresses: Vec<IpAddr>| match addresses.as_slice() {
        [] => "none".to_owned(),
        some => list(some.iter().map(IpAddr::to_string)),
    };
    let message = format!(
        "the cluster's virtual address is {}, and the config says {}",
        spelled(Vec::from_iter(roster.virtual_ips())),
        spelled(Vec::from_iter(roster.cluster.virtual_ip()))
    );
    let fix = "if this config is the present one, `ooinstall apply` changes it";
    Some(Finding::warning(VIRTUAL_IP_PENDING, message).fix(fix))
}

impl<'a> Roster<'a> {
    /// Whether a master names another address for the API than the config does.
    pub(super) fn needs_endpoint_move(&self) -> bool {
        let Some(wanted) = self.cluster.api_url() else { return false };
        running::endpoints(self.survey, self.family).iter().any(|endpoint| *endpoint != wanted)
    }

    pub(super) fn has_stale_balancer(&self) -> bool {
        self.backends().is_some_and(|backends| self.is_stale_list(backends))
    }

    /// The nodes whose local balancer is out of date, missing, or no longer wanted. None is while
    /// the API has yet to move.
    pub(super) fn stale_local_balancers(&self) -> Vec<&'a Host> {
        if self.needs_endpoint_move() {
            return Vec::new();
        }
        // Thousands of nodes may have the same list.
        let mut verdicts = HashMap::new();
        let is_stale = |host: &&Host| {
            let Some(product) = self.product(host) else { return false };
            match (&product.local_balancer, self.cluster.has_local_balancers()) {
                (Some(LocalBalancer { backends, .. }), true) => {
                    *verdicts.entry(backends).or_insert_with(|| self.is_stale_list(backends))
                }
                (Some(_), false) | (None, true) => true,
                (None, false) => false,
            }
        };
        self.members_of_config().filter(is_stale).collect()
    }

    /// The nodes that depend on a local balancer through which the API is not ready.
    pub(super) fn failing_local_balancers(&self) -> Vec<&'a Host> {
        if !self.cluster.has_local_balancers() || self.needs_endpoint_move() {
            return Vec::new();
        }
        let fails = |host: &&Host| {
            self.product(host).is_some_and(|product| {
                !product.local_balancer.as_ref().is_some_and(|balancer| balancer.serves)
            })
        };
        self.members_of_config().filter(fails).collect()
    }

    pub(super) fn virtual_ip_of(&self, master: &Host) -> Option<&'a VirtualIp> {
        self.product(master)?.virtual_ip.as_ref()
    }

    /// Those that the masters keep. There are two while it is being changed.
    pub(super) fn virtual_ips(&self) -> BTreeSet<IpAddr> {
        let kept = self.cluster.masters().filter_map(|master| self.virtual_ip_of(master));
        kept.map(|kept| kept.address).collect()
    }

    /// Whether the config adds, changes or drops the virtual address.
    pub(super) fn needs_other_virtual_ip(&self) -> bool {
        self.virtual_ips() != BTreeSet::from_iter(self.cluster.virtual_ip())
    }

    /// The masters that have the config's virtual address at this moment.
    pub fn virtual_ip_holders(&self) -> Vec<&'a Host> {
        let Some(address) = self.cluster.virtual_ip() else { return Vec::new() };
        let holds = |master: &&Host| {
            self.facts(master).is_some_and(|facts| facts.interface_with(address).is_some())
        };
        self.cluster.masters().filter(holds).collect()
    }

    /// The masters that take no part in the cluster's virtual address, or with other masters than
    /// there are.
    pub(super) fn stale_keepers(&self) -> Vec<&'a Host> {
        if self.cluster.virtual_ip().is_none() || self.needs_other_virtual_ip() {
            return Vec::new();
        }
        let is_stale = |host: &&Host| {
            let kept = self.virtual_ip_of(host);
            let is_current =
                kept.is_some_and(|kept| kept.is_kept && !self.is_stale_list(&kept.masters));
            host.is_master() && self.is_installed(host) && !is_current
        };
        self.members_of_config().filter(is_stale).collect()
    }

    fn members_of_config(&self) -> impl Iterator<Item = &'a Host> {
        self.cluster.hosts().iter().filter(|host| !host.is_stray && self.is_inside(host))
    }

    /// Whether a list lacks a master that is in the cluster, or has one that is not.
    fn is_stale_list(&self, listed: &BTreeSet<String>) -> bool {
        if self.live.nodes.is_err() {
            return false;
        }
        let mut known = BTreeSet::new();
        // The kubelet of one that a restore left out may have registered its node again.
        let counts = |master: &&Host| self.is_inside(master) && !self.is_half_removed(master);
        for master in self.cluster.masters().filter(counts) {
            let addresses = self.addresses_of(master);
            // A stray that is only a stale etcd member is no master to send to.
            let is_expected = !master.is_stray || self.node(master).is_some();
            if is_expected && !addresses.iter().any(|address| listed.contains(address)) {
                return true;
            }
            known.extend(addresses);
        }
        !listed.is_subset(&known)
    }
}
