//! Can the masters hold the virtual address?

use std::net::IpAddr;

use super::{Check, Site, Subject, error, unknown};
use crate::observed::{VirtualIpQuestions, VrrpCall};
use crate::report::{Finding, list};
use crate::variants::WITHOUT_VIRTUAL_IP;

pub(super) const CHECKS: &[Check] = &[
    Check::site(
        "virtual-ip-subnet",
        "the virtual address is on every control-plane host's subnet",
        subnet,
    ),
    Check::site("virtual-ip-in-use", "no other machine has the virtual address", in_use),
    Check::site("vrrp-blocked", "VRRP passes between the control-plane hosts", vrrp_blocked),
    Check::site(
        "virtual-ip-filtered",
        "the network lets a control-plane host send from the virtual address",
        filtered,
    ),
];

pub(super) fn questions(site: &Site, subject: &Subject) -> Option<VirtualIpQuestions> {
    let address = examined_address(site)?;
    if !subject.host.is_master() || !is_on_subnet(subject, address) {
        return None;
    }
    let own_address = subject.address?;
    let mut calls = Vec::new();
    for other in masters(site).filter(|other| is_on_subnet(other, address)) {
        if other.address == Some(own_address) {
            continue;
        }
        let call = |source| {
            Some(VrrpCall { to: other.label().to_owned(), address: other.address?, source })
        };
        calls.extend(call(own_address));
        // The holder would drop a packet that claims to be from itself.
        if other.facts.interface_with(address).is_none() {
            calls.extend(call(address));
        }
    }
    let interface =
        if is_placed(site, address) { None } else { Some(subject.interface()?.name.clone()) };
    Some(VirtualIpQuestions { address, own_address, interface, calls })
}

/// The config's, if a master is among the hosts to judge.
fn examined_address(site: &Site) -> Option<IpAddr> {
    let is_concerned = !site.is_upgrade && masters(site).any(|master| master.is_joining);
    if is_concerned { site.cluster.virtual_ip() } else { None }
}

fn masters<'s>(site: &'s Site) -> impl Iterator<Item = &'s Subject<'s>> {
    site.subjects.iter().filter(|subject| subject.host.is_master())
}

fn is_on_subnet(master: &Subject, address: IpAddr) -> bool {
    master.address.is_some_and(|own| master.facts.could_also_have(own, address))
}

/// Whether the masters keep it already, so that it is theirs if it answers.
fn is_placed(site: &Site, address: IpAddr) -> bool {
    masters(site).any(|master| {
        let product = master.facts.installed(site.profile.family);
        product
            .and_then(|product| product.virtual_ip.as_ref())
            .is_some_and(|kept| kept.address == address)
    })
}

fn subnet(site: &Site) -> Vec<Finding> {
    let Some(address) = examined_address(site) else { return Vec::new() };
    let of_master = |master: &Subject| {
        let finding = match master.subnet() {
            None => unknown(),
            Some(_) if is_on_subnet(master, address) => return None,
            Some(subnet) => error(
                format!(
                    "the virtual address {address} is not one for a machine on its subnet, {subnet}"
                ),
                format!(
                    "choose one on a subnet that all control-plane hosts share. If there is none, {WITHOUT_VIRTUAL_IP}"
                ),
            ),
        };
        Some(finding.on(master.label()))
    };
    masters(site).filter_map(of_master).collect()
}

fn in_use(site: &Site) -> Vec<Finding> {
    let Some(address) = examined_address(site).filter(|address| !is_placed(site, *address)) else {
        return Vec::new();
    };
    let mut askers = masters(site).filter(|master| is_on_subnet(master, address)).peekable();
    if askers.peek().is_none() {
        return Vec::new();
    }
    let answers: Vec<&Vec<String>> =
        askers.filter_map(|master| master.inspection.virtual_ip.owners.as_ref()).collect();
    let own_host =
        site.subjects.iter().find(|subject| subject.facts.interface_with(address).is_some());
    let owner = match (own_host, answers.iter().copied().flatten().next()) {
        (Some(host), _) => host.label().to_owned(),
        (None, Some(hardware)) => format!("the machine with the hardware address {hardware}"),
        (None, None) if answers.is_empty() => return vec![unknown()],
        (None, None) => return Vec::new(),
    };
    vec![error(
        format!("the virtual address {address} is in use, by {owner}"),
        format!(
            "choose one that is free, and that DHCP does not hand out. Where the network answers for every address, as \
             clouds do, {WITHOUT_VIRTUAL_IP}"
        ),
    )]
}

fn vrrp_blocked(site: &Site) -> Vec<Finding> {
    let mut findings = Vec::new();
    for server in masters(site) {
        let mut unheard = Vec::new();
        for caller in masters(site) {
            let Some(outcome) = caller.address.and_then(|own| outcome(caller, server, own)) else {
                continue;
            };
            let firewall = server.managed_firewall().or(caller.managed_firewall());
            match (outcome, firewall) {
                (Some(true), _) => {}
                (Some(false), None) if server.inspection.virtual_ip.has_listened => {
                    unheard.push(caller.label())
                }
                (Some(false), Some(firewall)) => {
                    let message = format!(
                        "VRRP behind {} can be tested only once it is opened",
                        firewall.name()
                    );
                    findings.push(Finding { message, ..unknown() }.on(server.label()));
                }
                _ => findings.push(unknown().on(server.label())),
            }
        }
        if !unheard.is_empty() {
            let message = format!(
                "VRRP does not pass between it and {}, so both would take the virtual address",
                list(unheard)
            );
            let fix = format!(
                "allow IP protocol 112 between the control-plane hosts; or {WITHOUT_VIRTUAL_IP}"
            );
            findings.push(error(message, fix).on(server.label()));
        }
    }
    findings.dedup_by(|a, b| a.hosts == b.hosts && a.message == b.message);
    findings
}

/// Where VRRP itself does not pass, that is the finding.
fn filtered(site: &Site) -> Vec<Finding> {
    let Some(address) = examined_address(site) else { return Vec::new() };
    let is_filtered = |caller: &&Subject| {
        masters(site).any(|server| {
            let from_itself = caller.address.and_then(|own| outcome(caller, server, own));
            // A host's firewall lets in only the masters' own addresses.
            server.facts.firewall.is_none()
                && from_itself == Some(Some(true))
                && outcome(caller, server, address) == Some(Some(false))
        })
    };
    let finding = |caller: &Subject| {
        let message = format!("the network drops what it sends from the virtual address {address}");
        let fix = format!(
            "allow that address on each control-plane host's port, if the network can; or {WITHOUT_VIRTUAL_IP}"
        );
        error(message, fix).on(caller.label())
    };
    masters(site).filter(is_filtered).map(finding).collect()
}

/// `None` if no such call was to be made; within that, `None` if it could not be.
fn outcome(caller: &Subject, server: &Subject, source: IpAddr) -> Option<Option<bool>> {
    let mut calls = caller.inspection.virtual_ip.calls.iter();
    calls
        .find(|(call, _)| call.to == server.label() && call.source == source)
        .map(|(_, outcome)| *outcome)
}
