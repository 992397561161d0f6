//! Do the config's addresses and ranges fit each host's real network?

use std::hash::Hash;

use indexmap::IndexMap;
use ipnet::IpNet;

use super::{Check, FINE, Judgement, Site, Subject, error, problem, unknown, warning, when};
use crate::config::{Fact, settings};
use crate::observed::Route;
use crate::report::{Finding, list};

pub(super) const CHECKS: &[Check] = &[
    Check::host("ip-not-on-host", "the host has the address that it will advertise", ip_on_host),
    Check::host(
        "several-interfaces",
        "the cluster's interface is not left to chance",
        several_interfaces,
    ),
    Check::host("leased-address", "an etcd member's address is its own for good", leased_address),
    Check::host("route-overlap", "no route overlaps the pod or service range", route_overlap),
    Check::site(
        "different-subnets",
        "the nodes share a subnet, if the pod network needs that",
        different_subnets,
    ),
    Check::site("mtu-mismatch", "the nodes' interfaces have one MTU", mtu_mismatch),
];

impl Subject<'_> {
    /// The subnet of its advertised address.
    pub(super) fn subnet(&self) -> Option<IpNet> {
        self.facts.subnet_of(self.address?)
    }

    fn choices(&self) -> Vec<String> {
        self.facts
            .candidates()
            .map(|(interface, address)| format!("{address} ({})", interface.name))
            .collect()
    }

    /// Whether it reaches the other without a router.
    fn is_beside(&self, other: &Subject) -> bool {
        let direct = self
            .facts
            .routes
            .iter()
            .filter(|route| route.via.is_none())
            .map(|route| route.destination);
        other
            .address
            .is_some_and(|address| direct.chain(self.subnet()).any(|near| near.contains(&address)))
    }
}

fn ip_on_host(_: &Site, subject: &Subject) -> Judgement {
    subject.facts.interfaces.first()?;
    match subject.address {
        None => Some(vec![error(
            "the host has no default route to take its address from",
            "set `ip` for it",
        )]),
        Some(address) => when(subject.interface().is_none() && !address.is_loopback(), || {
            let fix = format!("set `ip` to one of its addresses: {}", list(subject.choices()));
            error(format!("`ip` is {address}, which is not an address of this host"), fix)
                .at(subject.host.span(Fact::Ip.key()))
        }),
    }
}

fn several_interfaces(_: &Site, subject: &Subject) -> Judgement {
    let host = subject.host;
    // An `ip` that has no place of its own in the file was filled in from the survey.
    let is_chosen = host.span(Fact::Ip.key()) != host.span("")
        || host.connect_to().parse().is_ok_and(|address| subject.address == Some(address));
    if is_chosen || subject.is_ours {
        return FINE;
    }
    let interface = subject.interface()?;
    let others: Vec<_> = subject
        .facts
        .candidates()
        .map(|(other, _)| &other.name)
        .filter(|name| **name != interface.name)
        .collect();
    when(!others.is_empty(), || {
        let message = format!(
            "the cluster will use {}, though there is also {}",
            interface.name,
            list(others)
        );
        warning(message, "set `ip` on each host to the address that the others should use")
    })
}

/// Only a note, since a cloud hands out its fixed addresses by DHCP too.
fn leased_address(site: &Site, subject: &Subject) -> Judgement {
    if !site.has_store(subject) {
        return FINE;
    }
    when(subject.interface()?.leased.contains(&subject.address?), || {
        Finding::note("", "the address comes from DHCP, and etcd stops working if it changes")
            .fix("make sure that it is reserved for this host")
    })
}

fn route_overlap(site: &Site, subject: &Subject) -> Judgement {
    if !site.is_node(subject) {
        return FINE;
    }
    subject.facts.routes.first()?;
    let ranges = [
        ("pod", settings::POD_CIDR, site.cluster.pod_cidr()),
        ("service", settings::SERVICE_CIDR, site.cluster.service_cidr()),
    ];
    let mut findings = Vec::new();
    for (name, key, range) in ranges {
        let Some(range) = range else {
            findings.extend(site.cluster.setting(key).map(|_| unknown()));
            continue;
        };
        let routes = || subject.facts.routes.iter();
        let fix = format!("set `{key}` to a range that is not in use, or remove the route");
        let inside: Vec<_> =
            routes().filter(|route| range.contains(&route.destination)).map(spelled).collect();
        if !inside.is_empty() && !subject.is_ours {
            let message =
                format!("the {name} range {range} overlaps the route to {}", list(inside));
            findings.push(problem(subject.is_untouched(), message, &fix));
        }
        // A VPN's two halves of everything are a default route too.
        let is_around =
            |route: &&Route| (2..range.prefix_len()).contains(&route.destination.prefix_len());
        for route in routes().filter(is_around).filter(|route| route.destination.contains(&range)) {
            findings.push(warning(
                format!("the {name} range {range} hides part of {}", spelled(route)),
                &fix,
            ));
        }
    }
    Some(findings)
}

fn spelled(route: &Route) -> String {
    route
        .interface
        .iter()
        .fold(route.destination.to_string(), |route, interface| format!("{route} on {interface}"))
}

/// A finding for each joining node that is unlike the usual one: the first with the commonest
/// value. The nodes that are already there set the standard.
fn unlike_the_rest<K: Hash + Eq>(
    site: &Site,
    value: impl Fn(&Subject) -> Option<K>,
    judge: impl Fn(&Subject, &Subject) -> Option<Finding>,
) -> Vec<Finding> {
    let nodes: Vec<_> = site.subjects.iter().filter(|subject| site.is_node(subject)).collect();
    let mut groups = IndexMap::<K, Vec<&Subject>>::new();
    for (value, node) in nodes.iter().filter_map(|node| Some((value(node)?, node))) {
        groups.entry(value).or_default().push(node);
    }
    let weight = |group: &&Vec<&Subject>| {
        (group.iter().filter(|node| !node.is_joining).count(), group.len())
    };
    let usual = groups.values().rev().max_by_key(weight).map(|group| group[0]);
    let finding = |node: &&Subject| match value(node).and(usual) {
        Some(usual) => Some(judge(node, usual)?.on(node.label())),
        None => Some(unknown().on(node.label())),
    };
    nodes.iter().filter(|node| node.is_joining && nodes.len() > 1).filter_map(finding).collect()
}

fn different_subnets(site: &Site) -> Vec<Finding> {
    let Some(alternatives) = site.joining().find_map(|subject| subject.needs.one_subnet) else {
        return Vec::new();
    };
    unlike_the_rest(
        site,
        |node| node.subnet(),
        |node, usual| {
            let (own, theirs) = (node.subnet()?, usual.subnet()?);
            let is_apart =
                node.address != usual.address && !(node.is_beside(usual) && usual.is_beside(node));
            is_apart.then(|| {
                error(
                    format!(
                        "the pod network needs one subnet, but this is on {own} and {} on {theirs}",
                        usual.label()
                    ),
                    alternatives,
                )
            })
        },
    )
}

fn mtu_mismatch(site: &Site) -> Vec<Finding> {
    let mtu = |node: &Subject| node.interface()?.mtu;
    unlike_the_rest(site, mtu, |node, usual| {
        let (own, theirs) = (mtu(node)?, mtu(usual)?);
        let fix =
            "give the cluster's interfaces one MTU, or large packets between pods may be lost";
        (own != theirs)
            .then(|| warning(format!("the MTU is {own}, but {theirs} on {}", usual.label()), fix))
    })
}
