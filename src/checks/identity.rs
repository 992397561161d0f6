//! Is each entry a machine of its own, with a usable name?

use std::collections::HashSet;
use std::hash::Hash;

use indexmap::IndexMap;

use super::site::machine;
use super::{Check, FINE, Judgement, Site, Subject, error, problem, unknown, warning, when};
use crate::config::names;
use crate::report::{Finding, Severity};

pub(super) const CHECKS: &[Check] = &[
    Check::site("same-machine", "no two entries lead to one machine", same_machine),
    Check::site("duplicate-hostname", "no two hosts have one name", duplicate_hostname),
    Check::site("duplicate-machine-id", "no two hosts have one machine ID", duplicate_machine_id),
    Check::site(
        "duplicate-product-uuid",
        "no two machines have one product UUID",
        duplicate_product_uuid,
    ),
    Check::site("duplicate-mac", "no two hosts on a subnet have one MAC address", duplicate_mac),
    Check::host("hostname-invalid", "the node's name is one that Kubernetes accepts", invalid_name),
    Check::host(
        "hostname-differs",
        "the machine's name is the config's `hostname`",
        differing_name,
    ),
    Check::host(
        "hostname-short",
        "`hostname` and `hostname -f` agree, where the playbooks use both",
        short_name,
    ),
    Check::host("hostname-loopback", "the host's name does not resolve to loopback", loopback_name),
    Check::host(
        "hostname-unresolved",
        "the host's name resolves, where sudo would otherwise wait for DNS",
        unresolved_name,
    ),
];

const RENAME: &str =
    "run `hostnamectl set-hostname NAME` there, and put that name into its /etc/hosts";

/// The subjects without the second entries of a machine, which would repeat all its values.
fn machines<'a>(site: &'a Site) -> impl Iterator<Item = &'a Subject<'a>> {
    site.subjects.iter().filter(|subject| !subject.is_repeat)
}

/// A finding for each value that a joining host shares with another.
fn shared<'a, K: Hash + Eq>(
    subjects: impl Iterator<Item = &'a Subject<'a>>,
    value: impl Fn(&'a Subject) -> Option<K>,
    describe: impl Fn(&K, &[&Subject]) -> Option<Finding>,
) -> Vec<Finding> {
    let mut groups = IndexMap::<K, Vec<&Subject>>::new();
    for (value, subject) in subjects.filter_map(|subject| Some((value(subject)?, subject))) {
        groups.entry(value).or_default().push(subject);
    }
    groups.retain(|_, group| group.len() > 1 && group.iter().any(|subject| subject.is_joining));
    let finding = |(value, group): (&K, &Vec<&Subject>)| {
        Some(
            group
                .iter()
                .fold(describe(value, group)?, |finding, subject| finding.on(subject.label())),
        )
    };
    groups.iter().filter_map(finding).collect()
}

/// "Unknown" for the joining hosts that did not tell a value which every host has.
fn untold<'a, K>(
    site: &'a Site,
    value: impl Fn(&'a Subject) -> Option<K>,
) -> impl Iterator<Item = Finding> {
    let silent =
        site.joining().filter(move |subject| site.subjects.len() > 1 && value(subject).is_none());
    silent.map(|subject| unknown().on(subject.label()))
}

/// Hosts that already run side by side have shown that they can.
fn has_newcomer(group: &[&Subject]) -> bool {
    group.iter().any(|subject| subject.is_joining && !subject.is_installed)
}

fn same_machine(site: &Site) -> Vec<Finding> {
    let describe = |_: &_, group: &[&Subject]| {
        let message = format!("these entries all lead to the same machine as {}", group[0].label());
        Some(error(message, "keep one entry, and give it all the roles"))
    };
    let mut findings = shared(site.subjects.iter(), |subject| machine(subject.facts), describe);
    findings.extend(untold(site, |subject| machine(subject.facts)));
    findings
}

fn duplicate_hostname(site: &Site) -> Vec<Finding> {
    let fix = format!("give each a name of its own: {RENAME}");
    let of_nodes = |name: &&String, group: &[&Subject]| {
        let members =
            group.iter().filter(|subject| site.is_node(subject) || site.has_store(subject)).count();
        Some(problem(members > 1, format!("several hosts are named `{name}`"), &fix))
    };
    let of_machines = |name: &&String, group: &[&Subject]| {
        let are_told_apart =
            group.iter().map(|subject| &subject.name).collect::<HashSet<_>>().len() == group.len();
        (are_told_apart && !site.profile.renames_machines).then(|| {
            warning(
                format!("several machines call themselves `{name}`, though their nodes will not"),
                &fix,
            )
        })
    };
    let mut findings = shared(machines(site), |subject| subject.name.as_ref(), of_nodes);
    findings.extend(shared(machines(site), |subject| subject.own_name.as_ref(), of_machines));
    findings.extend(untold(site, |subject| subject.name.as_ref()));
    findings
}

fn duplicate_machine_id(site: &Site) -> Vec<Finding> {
    let describe = |id: &&String, group: &[&Subject]| {
        let fix = "on each clone, run `rm -f /etc/machine-id /var/lib/dbus/machine-id; systemd-machine-id-setup`, and reboot";
        Some(problem(has_newcomer(group), format!("several hosts have the machine ID {id}"), fix))
    };
    let mut findings =
        shared(machines(site), |subject| subject.facts.machine_id.as_ref(), describe);
    findings.extend(untold(site, |subject| subject.facts.machine_id.as_ref()));
    findings
}

/// Many boards have no UUID, and containers rightly show that of the machine that they share.
fn duplicate_product_uuid(site: &Site) -> Vec<Finding> {
    let describe = |uuid: &&String, group: &[&Subject]| {
        group.iter().any(|subject| subject.facts.boot_id != group[0].facts.boot_id).then(|| {
            warning(
                format!("several machines have the product UUID {uuid}"),
                "give each clone a new UUID in the hypervisor",
            )
        })
    };
    let mut findings =
        shared(machines(site), |subject| subject.facts.product_uuid.as_ref(), describe);
    findings.extend(untold(site, |subject| subject.facts.can_become_root.then_some(())));
    findings
}

fn duplicate_mac(site: &Site) -> Vec<Finding> {
    let on_subnet =
        |subject: &Subject| Some((subject.interface()?.mac.clone()?, subject.subnet()?));
    let describe = |(mac, _): &(String, _), group: &[&Subject]| {
        let message = format!("several hosts have the MAC address {mac}");
        Some(problem(
            has_newcomer(group),
            message,
            "give each clone's network adapter a new address",
        ))
    };
    shared(machines(site), on_subnet, describe)
        .into_iter()
        .chain(untold(site, |subject| subject.interface()))
        .collect()
}

fn invalid_name(site: &Site, subject: &Subject) -> Judgement {
    if !site.is_node(subject) {
        return FINE;
    }
    let name = subject.name.as_ref().or(subject.facts.invalid_hostname.as_ref())?;
    let is_nameless = ["localhost", "localhost.localdomain"].contains(&name.as_str());
    when(
        subject.name.is_none()
            || !names::is_node_name(name)
            || is_nameless && site.cluster.hosts().len() > 1,
        || {
            let fix = format!(
                "use letters, digits, `-` and `.`: set `hostname` in the config, or {RENAME}"
            );
            problem(!is_nameless, format!("`{name}` is no fit name for a node"), fix)
        },
    )
}

fn differing_name(site: &Site, subject: &Subject) -> Judgement {
    let new_name = if site.profile.renames_machines { subject.name.as_deref() } else { None };
    let Some(given) = subject.host.hostname().or(new_name) else { return FINE };
    let facts = subject.facts;
    let own = facts.hostname.as_ref().or(facts.invalid_hostname.as_ref())?;
    let is_own = own.eq_ignore_ascii_case(given)
        || facts.fqdn.as_ref().is_some_and(|fqdn| fqdn.eq_ignore_ascii_case(given));
    when(!is_own, || {
        let (consequence, fix) = if site.profile.renames_machines {
            ("the playbooks will rename it", format!("to keep its name, set `hostname: {own}`"))
        } else if subject.needs.ignores_hostname {
            ("this release goes by the machine's name", format!("correct `hostname`, or {RENAME}"))
        } else {
            (
                "the cluster will go by the config",
                format!("if that is not meant, correct `hostname`, or {RENAME}"),
            )
        };
        warning(format!("the machine is named `{own}`, not `{given}`; {consequence}"), fix)
    })
}

/// The node takes the one name, and the playbooks' other facts the other.
fn short_name(site: &Site, subject: &Subject) -> Judgement {
    if !(subject.needs.ignores_hostname && site.profile.names_nodes_by_fqdn) || subject.is_installed
    {
        return FINE;
    }
    let (own, full) = (subject.facts.hostname.as_ref()?, subject.facts.fqdn.as_ref()?);
    when(site.is_node(subject) && !own.eq_ignore_ascii_case(full), || {
        warning(
            format!(
                "the machine is named `{own}`, but `hostname -f` gives `{full}`; its node may never be approved"
            ),
            format!("run `hostnamectl set-hostname {full}` there"),
        )
    })
}

fn loopback_name(site: &Site, subject: &Subject) -> Judgement {
    let addresses = subject.inspection.resolved.get(subject.name.as_ref()?)?;
    when(!addresses.is_empty() && addresses.iter().all(|address| address.is_loopback()), || {
        Finding {
            // Debian sets every machine up like this, and it is harmless where hosts go by address.
            severity: if site.profile.names_nodes_by_fqdn {
                Severity::Warning
            } else {
                Severity::Note
            },
            ..warning(
                "the host's own name resolves to loopback",
                "in /etc/hosts, put the name beside the host's real address",
            )
        }
    })
}

/// sudo looks the machine's name up each time, and Ansible uses it for every task.
fn unresolved_name(_: &Site, subject: &Subject) -> Judgement {
    if !subject.needs.resolves_through_cluster || subject.facts.logs_in_as_root {
        return FINE;
    }
    let name = subject.name.as_ref()?;
    when(subject.inspection.resolved.get(name)?.is_empty(), || {
        warning(
            "the host's own name does not resolve, so each task will wait some 12 s for the cluster's DNS until that runs",
            "put the name in /etc/hosts there, beside the host's address",
        )
    })
}
