//! Fills the gaps in what the config says about its hosts.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{Session, named};
use crate::commands::project::Strictness;
use crate::config::{Cluster, Fact, Host, range};
use crate::observed::Facts;
use crate::prompts;

impl Session<'_> {
    /// Fills the named hosts' gaps from the survey.
    pub fn fill_facts(&mut self, hosts: &[String]) {
        let wanted: HashSet<&str> = hosts.iter().map(String::as_str).collect();
        let find = |host: &Host, fact| {
            let facts =
                self.survey.get(host.connect_to())?.as_ref().ok().filter(|_| wanted.contains(host.connect_to()))?;
            found(host, facts, fact, self.profile.names_nodes_by_fqdn)
        };
        self.cluster = filled(&self.cluster, &self.wanted_facts(), find);
    }

    /// Lets the user correct the facts that were found, and notes them in the config. The hosts of
    /// a range stay a range: theirs are found again on each run, unless the user changed them.
    pub(super) fn keep_facts(&mut self, hosts: &[String]) -> Result<()> {
        let (facts, found) = (self.wanted_facts(), self.cluster.clone());
        let had_gap = |host: &&Host| facts.iter().any(|fact| host.fact(*fact) != found.hosts()[host.index].fact(*fact));
        let gathered: &Vec<String> = &named(&self.project.cluster, hosts)
            .into_iter()
            .filter(had_gap)
            .map(|host| host.connect_to().to_owned())
            .collect();
        if self.app.ui.is_interactive() && !self.args.dry_run && !gathered.is_empty() {
            self.cluster = prompts::correct_facts(&self.app.ui, &found, gathered, &facts)?;
        }
        let mut config = self.project.file.config.clone();
        let hosts = named(&self.cluster, gathered);
        for host in hosts
            .iter()
            .filter(|host| facts.iter().any(|fact| host.fact(*fact) != found.hosts()[host.index].fact(*fact)))
        {
            config.single_out(host.connect_to());
        }
        let hosts: HashMap<&str, &Host> = hosts.into_iter().map(|host| (host.connect_to(), host)).collect();
        for entry in config.hosts.iter_mut().filter(|entry| !range::is_range(entry.connect_to())) {
            let Some(host) = hosts.get(entry.connect_to()) else { continue };
            facts.iter().for_each(|fact| entry.set_fact(*fact, host.fact(*fact).map(str::to_owned)));
        }
        // A later ooinstall may have another default, and must not take it for this cluster's.
        config.variant_version.get_or_insert_with(|| self.cluster.version().to_owned());
        self.project = self.app.project(self.project.file.edited(&config)?, Strictness::Silent)?;
        Ok(())
    }

    pub(super) fn wanted_facts(&self) -> Vec<Fact> {
        Fact::ALL.into_iter().filter(|fact| self.profile.facts.contains(&fact.key())).collect()
    }
}

/// The cluster with each gap filled by `find`. A name or address that
/// would stand for two hosts is not filled in; preflight reports it.
pub(super) fn filled(cluster: &Cluster, facts: &[Fact], find: impl Fn(&Host, Fact) -> Option<String>) -> Cluster {
    let gaps = cluster
        .hosts()
        .iter()
        .flat_map(|host| facts.iter().map(move |fact| (host, *fact)))
        .filter(|(host, fact)| host.fact(*fact).is_none());
    let found: Vec<_> =
        gaps.filter_map(|(host, fact)| Some((host, fact, fact.check(&find(host, fact)?).ok()?))).collect();
    let is_private = |fact: &Fact| matches!(fact, Fact::Ip | Fact::Hostname);

    let stated = cluster.hosts().iter().flat_map(|host| host.own_names().map(move |name| (name, host.index)));
    let mut owners = HashMap::<String, HashSet<usize>>::new();
    for (name, owner) in stated.chain(
        found.iter().filter(|(_, fact, _)| is_private(fact)).map(|(host, _, value)| (value.as_str(), host.index)),
    ) {
        owners.entry(name.to_ascii_lowercase()).or_default().insert(owner);
    }
    cluster.with_hosts(|hosts| {
        for (host, fact, value) in
            found.iter().filter(|(_, fact, value)| !is_private(fact) || owners[&value.to_ascii_lowercase()].len() == 1)
        {
            hosts[host.index].set_fact(*fact, Some(value.clone()));
        }
    })
}

fn found(host: &Host, facts: &Facts, fact: Fact, prefers_fqdn: bool) -> Option<String> {
    let names = if prefers_fqdn { [&facts.fqdn, &facts.hostname] } else { [&facts.hostname, &None] };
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
        Fact::PublicIp => outer.map(|outer| outer.to_string()).or(host.ip().map(str::to_owned)).or_else(address),
        Fact::PublicHostname => host.hostname().map(str::to_owned).or_else(name),
    }
}
