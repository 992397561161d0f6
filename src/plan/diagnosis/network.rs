//! Causes that lie between the hosts.

use std::net::{IpAddr, SocketAddr};

use super::Case;
use crate::config::Host;
use crate::observed::address_of;
use crate::plan::Roster;
use crate::report::{Finding, list};
use crate::variants::{Port, Variant};

/// A host tries them all at once.
const MOST_TRIED: usize = 200;

/// By `Host::index`: the TCP ports of the others that it must reach. Nodes do not try each other's.
pub(crate) fn ports_to_try(roster: &Roster, variant: &dyn Variant) -> Vec<Vec<SocketAddr>> {
    let (hosts, topology) = (roster.cluster.hosts(), roster.cluster.topology());
    let mut offered = offered_ports(roster, variant);
    // The masters' first, and then those of the nodes that are in trouble.
    offered.sort_by_key(|(host, _, _)| (host.is_dedicated_node(), roster.is_up(host)));
    let of_control_plane = offered.partition_point(|(host, _, _)| !host.is_dedicated_node());
    let tried_by = |caller: &Host| {
        let offered =
            if caller.is_dedicated_node() { &offered[..of_control_plane] } else { &offered };
        let called = offered.iter().filter(|(host, port, _)| {
            host.index != caller.index && port.callers.include(caller, topology)
        });
        called.map(|(_, _, place)| *place).take(MOST_TRIED).collect()
    };
    hosts.iter().map(tried_by).collect()
}

/// Only at addresses that their hosts are seen to have.
fn offered_ports<'a>(
    roster: &Roster<'a>,
    variant: &dyn Variant,
) -> Vec<(&'a Host, Port, SocketAddr)> {
    let mut offered = Vec::new();
    for host in roster.cluster.managed_hosts().filter(|host| roster.is_ours(host)) {
        let Some((facts, address)) = roster.facts(host).zip(address_of(roster.survey, host)) else {
            continue;
        };
        if facts.interface_with(address).is_some() && lost_address(roster, host).is_none() {
            let ports = variant.requirements(roster.cluster, host).ports.into_iter();
            let ports = ports.filter(|port| !port.is_udp);
            offered.extend(ports.map(|port| (host, port, SocketAddr::new(address, port.number))));
        }
    }
    offered
}

/// The one that the cluster knows it by, if it no longer has that.
fn lost_address(roster: &Roster, host: &Host) -> Option<IpAddr> {
    let (facts, product) = (roster.facts(host)?, roster.product(host)?);
    let of_member = product.member_host().and_then(|member| member.parse().ok());
    let recorded = roster.record.identity(host).and_then(|known| known.address);
    let address = of_member
        .or(roster.node(host).and_then(|node| node.address))
        .or(recorded)
        .or(host.ip().and(host.address()))?;
    facts.lacks_address(address).then_some(address)
}

impl Case<'_> {
    pub(super) fn changed_addresses(&self) -> Vec<Finding> {
        let judge = |host: &Host| {
            let (lost, facts) = (lost_address(self.roster, host)?, self.roster.facts(host)?);
            let present = list(facts.candidates().map(|(_, address)| address.to_string()));
            let message =
                format!("the cluster knows this host as {lost}, and it now has {present}");
            let name = host.connect_to();
            Some(Finding::error("address-changed", message).on(name).fix(format!(
                "give it {lost} again, for good; or run `ooinstall remove --dead {name}`, wipe it, and add it with the new one"
            )))
        };
        self.roster.cluster.managed_hosts().filter_map(judge).collect()
    }

    /// A port that nothing listens on is not blocked: whatever should has a finding of its own.
    pub(super) fn blocked_ports(&self) -> Vec<Finding> {
        let (roster, mut found) = (self.roster, Vec::new());
        let suspects: Vec<_> = self
            .examined()
            .filter(|(caller, own)| {
                !own.unreached.is_empty() && lost_address(roster, caller).is_none()
            })
            .collect();
        if suspects.is_empty() {
            return found;
        }
        for (host, port, place) in offered_ports(roster, self.variant) {
            let listens = self
                .symptoms
                .get(host.connect_to())
                .is_some_and(|own| own.listening.contains(&port.number));
            let callers = suspects.iter().filter(|(_, own)| own.unreached.contains(&place));
            let callers: Vec<&str> = callers.map(|(caller, _)| caller.connect_to()).collect();
            if !listens || callers.is_empty() {
                continue;
            }
            let message = format!(
                "its TCP port {}, of {}, is open but cannot be reached from {}",
                port.number,
                port.purpose,
                list(callers)
            );
            let fix = match roster.facts(host).and_then(|facts| facts.firewall) {
                Some(_) => {
                    "open it in this host's firewall; `ooinstall preflight` prints the commands"
                        .to_owned()
                }
                None => format!(
                    "let TCP {} through whatever lies between them; `iptables -S` and `nft list ruleset` show the hosts' own rules",
                    port.number
                ),
            };
            found.push(Finding::error("port-blocked", message).on(host.connect_to()).fix(fix));
        }
        found
    }
}
