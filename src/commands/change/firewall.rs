//! The hosts' own firewalls: which need opening, and to whom.

use std::collections::HashMap;

use anyhow::Result;

use super::{Session, named};
use crate::config::Host;
use crate::observed::{address_of, opens_api_to_all, peers};
use crate::plan::Roster;
use crate::remote::{Openings, Target};
use crate::report::{Finding, Source, merge_hosts};
use crate::variants::{Firewall, MANAGE_FIREWALL, Peers, Requirements};

impl Session<'_> {
    /// The hosts whose firewall is ours to open.
    pub fn firewalled(&self) -> Vec<&Host> {
        self.cluster.managed_hosts().filter(|host| self.firewall_of(host).is_some()).collect()
    }

    /// For each of those, whether it is open to just the nodes that the cluster has.
    pub(super) fn firewalls(&self, roster: &Roster) -> HashMap<String, bool> {
        let peers = peers(
            &self.cluster,
            &self.survey,
            self.cluster.hosts().iter().filter(|host| roster.is_inside(host) || !roster.is_recorded_kind(host)),
        );
        let is_current = |host: &Host| {
            let (firewall, needs) = self.firewall_of(host)?;
            Some((host.connect_to().to_owned(), self.facts(host)?.openings == Some(firewall.digest(&needs, &peers))))
        };
        self.cluster.managed_hosts().filter_map(is_current).collect()
    }

    pub(super) fn openings(&self, host: &Host, peers: &Peers) -> Option<Openings> {
        let (firewall, needs) = self.firewall_of(host)?;
        let interface = address_of(&self.survey, host).and_then(|address| self.facts(host)?.interface_with(address));
        let (mut rules, mut kept) = (firewall.rules(&needs, peers), firewall.public_rules(&needs));
        if self.opens_api_to_all(host) {
            rules.append(&mut kept);
        }
        let preamble = firewall.preamble(interface.map(|interface| interface.name.as_str()));
        Some(Openings { firewall, preamble, rules, kept, digest: firewall.digest(&needs, peers) })
    }

    /// What the plan says of a host's firewall.
    pub(super) fn describe_firewall(&self, host: &Host) -> Option<String> {
        let (firewall, needs) = self.firewall_of(host)?;
        Some(firewall.describe(&needs, self.opens_api_to_all(host)))
    }

    pub(super) fn open_firewalls(&self, hosts: &[String], peers: &Peers) -> Result<()> {
        let progress = self.app.ui.progress("Opening firewalls", Some(hosts.len()));
        let (remote, deadline) = (&self.remote, self.timeout());
        let of = |host: &Host| Some((Target::of(&self.cluster, host), self.openings(host, peers)?));
        let work: Vec<_> = named(&self.cluster, hosts).into_iter().filter_map(of).collect();
        let failures = remote.in_parallel(&work, |(target, openings)| {
            let outcome = remote.open_firewall(target, openings, deadline);
            progress.advance();
            let finding = Finding::error(
                "firewall",
                format!("{} could not be opened: {}", openings.firewall.name(), outcome.err()?),
            );
            Some(
                finding
                    .on(&target.name)
                    .fix(format!("with `{MANAGE_FIREWALL}: false`, preflight prints the commands for you to run")),
            )
        });
        drop(progress);
        self.app.report(&merge_hosts(failures.into_iter().flatten()), &Source::default(), "opening the firewalls")
    }

    fn opens_api_to_all(&self, host: &Host) -> bool {
        self.facts(host).is_some_and(|facts| opens_api_to_all(&self.cluster, host, facts, self.profile.family))
    }

    fn firewall_of(&self, host: &Host) -> Option<(Firewall, Requirements)> {
        let firewall = self.facts(host)?.firewall?;
        let needs = self.project.variant.requirements(&self.cluster, host);
        (needs.manages_firewall == Some(true)).then_some((firewall, needs))
    }
}
