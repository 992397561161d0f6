//! Fills the gaps in what the config says about its hosts.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Run;
use crate::app::Strictness;
use crate::config::{Cluster, Fact, Host, range};
use crate::observed::Facts;
use crate::prompts;
use crate::variants::Profile;

/// Fills the named hosts' gaps from the survey.
pub(super) fn fill(run: &mut Run, hosts: &[String]) {
    let hosts: HashSet<&str> = hosts.iter().map(String::as_str).collect();
    let find = |host: &Host, fact| match run.survey.get(host.connect_to()) {
        Some(Ok(facts)) if hosts.contains(host.connect_to()) => {
            found(host, facts, fact, run.profile.names_nodes_by_fqdn)
        }
        _ => None,
    };
    run.cluster = filled(&run.cluster, &wanted(&run.profile), find);
}

/// Lets the user correct the facts that were found, and notes them in the config. The hosts of
/// a range stay a range: theirs are in the record, unless the user changed them.
pub(super) fn keep(run: &mut Run, hosts: &[String]) -> Result<()> {
    let (facts, found) = (wanted(&run.profile), run.cluster.clone());
    let gathered = differing(&run.project.cluster, &found, hosts, &facts);
    if run.app.ui.is_interactive() && !run.mode.is_dry_run && !gathered.is_empty() {
        run.cluster = prompts::correct_facts(&run.app.ui, &found, &gathered, &facts)?;
    }
    let mut config = run.project.file.config.clone();
    for corrected in differing(&found, &run.cluster, &gathered, &facts) {
        config.single_out(&corrected);
    }
    let hosts: HashMap<&str, &Host> =
        named(&run.cluster, &gathered).into_iter().map(|host| (host.connect_to(), host)).collect();
    for entry in config.hosts.iter_mut().filter(|entry| !range::is_range(entry.connect_to())) {
        let Some(host) = hosts.get(entry.connect_to()) else { continue };
        for fact in &facts {
            entry.set_fact(*fact, host.fact(*fact).map(str::to_owned));
        }
    }
    // A later ooinstall may have another default, and must not take it for this cluster's.
    config.variant_version.get_or_insert_with(|| run.cluster.version().to_owned());
    run.project = run.app.project(run.project.file.edited(&config)?, Strictness::Silent)?;
    Ok(())
}

pub(super) fn wanted(profile: &Profile) -> Vec<Fact> {
    Fact::ALL.into_iter().filter(|fact| profile.facts.contains(&fact.key())).collect()
}

/// The cluster's hosts with these `connect_to`s, in the cluster's order.
pub(super) fn named<'c>(cluster: &'c Cluster, names: &[String]) -> Vec<&'c Host> {
    let names: HashSet<&str> = names.iter().map(String::as_str).collect();
    cluster.hosts().iter().filter(|host| names.contains(host.connect_to())).collect()
}

/// Those of `hosts` that have other facts in the one cluster than in the other.
fn differing(before: &Cluster, after: &Cluster, hosts: &[String], facts: &[Fact]) -> Vec<String> {
    let after: HashMap<&str, &Host> =
        after.hosts().iter().map(|host| (host.connect_to(), host)).collect();
    let differs = |host: &&Host| {
        after
            .get(host.connect_to())
            .is_some_and(|other| facts.iter().any(|fact| host.fact(*fact) != other.fact(*fact)))
    };
    named(before, hosts)
        .into_iter()
        .filter(differs)
        .map(|host| host.connect_to().to_owned())
        .collect()
}

/// The cluster with each gap filled by `find`. A name or address that
/// would stand for two hosts is not filled in; preflight reports it.
pub(super) fn filled(
    cluster: &Cluster,
    facts: &[Fact],
    find: impl Fn(&Host, Fact) -> Option<String>,
) -> Cluster {
    let gaps = cluster
        .hosts()
        .iter()
        .flat_map(|host| facts.iter().map(move |fact| (host, *fact)))
        .filter(|(host, fact)| host.fact(*fact).is_none());
    let found: Vec<_> = gaps
        .filter_map(|(host, fact)| Some((host, fact, fact.check(&find(host, fact)?).ok()?)))
        .collect();
    let is_private = |fact: &Fact| matches!(fact, Fact::Ip | Fact::Hostname);

    let stated = cluster
        .hosts()
        .iter()
        .flat_map(|host| host.own_names().map(move |name| (name, host.index)));
    let mut owners = HashMap::<String, HashSet<usize>>::new();
    for (name, owner) in stated.chain(
        found
            .iter()
            .filter(|(_, fact, _)| is_private(fact))
            .map(|(host, _, value)| (value.as_str(), host.index)),
    ) {
        owners.entry(name.to_ascii_lowercase()).or_default().insert(owner);
    }
    cluster.with_hosts(|hosts| {
        for (host, fact, value) in found.iter().filter(|(_, fact, value)| {
            !is_private(fact) || owners[&value.to_ascii_lowercase()].len() == 1
        }) {
            hosts[host.index].set_fact(*fact, Some(value.clone()));
        }
    })
}

fn found(host: &Host, facts: &Facts, fact: Fact, prefers_fqdn: bool) -> Option<String> {
    let names =
        if prefers_fqdn { [&facts.fqdn, &facts.hostname] } else { [&facts.hostname, &None] };
    let name = || {
        names
            .into_iter()
            .flatten()
            .find(|name| name.split('.').next() != Some("localhost"))
            .map(|name| name.to_ascii_lowercase())
    };
    let address = || Some(facts.address_for(host)?.to_string());
    // An address that reaches the host without being one of its own is a public one, behind NAT.
    let outer = host
        .connect_to()
        .parse::<std::net::IpAddr>()
        .ok()
        .filter(|outer| !outer.is_loopback() && facts.interface_with(*outer).is_none());
    match fact {
        Fact::Ip => address(),
        Fact::Hostname => name(),
        Fact::PublicIp => {
            outer.map(|outer| outer.to_string()).or(host.ip().map(str::to_owned)).or_else(address)
        }
        Fact::PublicHostname => host.hostname().map(str::to_owned).or_else(name),
    }
}
