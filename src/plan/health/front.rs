//! Whether the local balancers and the virtual address lead to the API.

use std::net::IpAddr;

use super::{Demand, LOCAL_BALANCER, Problem, VIRTUAL_IP};
use crate::config::Host;
use crate::plan::Roster;
use crate::report::list;

pub(super) fn problems(roster: &Roster, demand: &Demand) -> Vec<Problem> {
    // In the middle of a plan, they have yet to follow the masters. Without an API, they lead nowhere.
    if demand.only_nodes.is_some() || !roster.live.masters.values().any(Result::is_ok) {
        return Vec::new();
    }
    let mut problems = Vec::new();
    for host in roster.failing_local_balancers() {
        let message = "the API is not ready through its local balancer";
        let fix = "run `ooinstall apply`; if that changes nothing, see `journalctl -u ooinstall-balancer` there";
        problems.push(Problem::new(LOCAL_BALANCER, Some(host.connect_to()), message).fix(fix));
    }
    if let Some(address) = roster.cluster.virtual_ip()
        && !demand.is_virtual_ip_to_come
    {
        problems.extend(virtual_ip_problems(roster, address));
    }
    problems
}

fn virtual_ip_problems(roster: &Roster, address: IpAddr) -> Vec<Problem> {
    const MEND: &str = "run `ooinstall apply`; if that changes nothing, see `journalctl -u ooinstall-virtual-ip` on the control-plane hosts";
    let of_cluster = |message: String, fix: &str| Problem::new(VIRTUAL_IP, None, message).fix(fix);
    let masters: Vec<&Host> = roster.cluster.masters().collect();
    let kept = |master: &Host| roster.virtual_ip_of(master).filter(|kept| kept.address == address);

    let holders = roster.virtual_ip_holders();
    if holders.len() > 1 {
        let holders = list(holders.iter().map(|holder| holder.connect_to()));
        return vec![of_cluster(
            format!("several hosts hold the virtual address {address}: {holders}"),
            "they do not hear each other; let VRRP, which is IP protocol 112, pass between them",
        )];
    }
    // The holder may be one that could not be asked.
    let is_held_unseen = masters.iter().any(|master| roster.facts(master).is_none())
        && masters.iter().any(|master| kept(master).is_some_and(|kept| kept.serves));
    if holders.is_empty() && !is_held_unseen {
        return vec![of_cluster(format!("no host holds the virtual address {address}"), MEND)];
    }

    let of_master = |master: &Host| {
        let (message, fix) = match kept(master) {
            Some(kept) if kept.is_kept && kept.serves => return None,
            Some(kept) if kept.is_kept => (
                format!("the API is not ready at the virtual address {address}, as seen from here"),
                "another machine may have that address, or the network may not let it move",
            ),
            _ => (format!("it would not take over the virtual address {address}"), MEND),
        };
        Some(Problem::new(VIRTUAL_IP, Some(master.connect_to()), message).fix(fix))
    };
    let judged = masters.iter().filter(|master| !master.is_stray && roster.is_installed(master));
    judged.filter_map(|master| of_master(master)).collect()
}
