//! Reads the running cluster, and plans a change to it.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::{SafetyArgs, Session, Unidentified, facts};
use crate::commands::preflight::Occasion;
use crate::commands::watch;
use crate::config::{Cluster, Fact, Host, Version};
use crate::observed::{Facts, Live, usable_facts};
use crate::plan::{self, Adding, ChangeKind, Plan, Request, Roster};
use crate::remote::{Api, probe};
use crate::variants::Access;

impl Session<'_> {
    /// Reads the cluster and plans the request, after preflight for any host that it adds or upgrades.
    pub fn plan(&mut self, mut request: Request, safety: &SafetyArgs) -> Result<Plan> {
        self.refuse_other_variant()?;
        self.refuse_other_networks()?;
        if request.leaving.is_empty() {
            self.pin_release()?;
        }
        let access = self.access(&self.cluster)?;
        self.evicts_bare_pods = safety.force_drain;
        request.ignores_unidentified_hosts = safety.unidentified_hosts == Unidentified::Ignore;
        request.ignores_unidentified_nodes = safety.unidentified_nodes == Unidentified::Ignore;
        request.batch = safety.batch.map_or(self.cluster.topology().dedicated_nodes / 5, usize::from);

        let live = self.observe(&access, &mut request)?;
        request.firewalls = self.firewalls(&self.roster(&live));
        let plan = |session: &Self| {
            plan::change(&session.roster(&live), &session.profile, &session.state.journal, &request)
                .map_err(|finding| *finding)
        };
        let draft = plan(self);
        let joining: Vec<String> = match (&draft, &request.adding) {
            (Ok(draft), _) => {
                draft.hosts(ChangeKind::Added).chain(draft.hosts(ChangeKind::Reinstalled)).map(str::to_owned).collect()
            }
            // Preflight says best why a new host cannot be reached.
            (Err(refusal), Adding::Only(names)) if refusal.id == "cannot-add" => names.iter().cloned().collect(),
            (Err(_), _) => Vec::new(),
        };
        let upgraded: Vec<String> =
            draft.iter().flat_map(|draft| draft.hosts(ChangeKind::Upgraded)).map(str::to_owned).collect();
        if !upgraded.is_empty() {
            self.examine(&upgraded, Occasion::Upgrade)?;
        }
        if joining.is_empty() {
            return Ok(draft?);
        }
        self.check(&joining, Occasion::Join)?;
        Ok(plan(self)?)
    }

    /// Gives the hosts the names that their nodes have, and adds the strays to the cluster.
    fn observe(&mut self, access: &Access, request: &mut Request) -> Result<Live> {
        let live = self.api(access, &self.cluster).read()?;
        let roster = self.roster(&live);
        let strays = roster.strays(Some(&self.state.journal).filter(|_| request.prunes));
        let from_node = |host: &Host, fact| match fact {
            Fact::Hostname => Some(roster.node(host)?.name.clone()),
            Fact::Ip => Some(roster.node(host)?.address?.to_string()),
            _ => None,
        };
        let named = facts::filled(&self.cluster, &self.wanted_facts(), from_node);
        // The facts of a blank host wait for preflight, and for the user to see them.
        let has_traces = |host: &Host| self.facts(host).is_some_and(|facts| facts.has_traces_of(self.profile.family));
        let settled = self.cluster.hosts().iter().filter(|host| roster.is_inside(host) || has_traces(host));
        let settled: Vec<String> = settled.map(|host| host.connect_to().to_owned()).collect();
        self.cluster = named;
        self.fill_facts(&settled);

        let versions = live.nodes.iter().flatten().filter_map(|node| Version::parse(node.version.as_deref()?));
        self.running_version = versions.min().map(|version| version.to_string());
        if strays.is_empty() {
            return Ok(live);
        }
        request.strays = strays.iter().map(|stray| stray.connect_to().to_owned()).collect();
        if request.prunes {
            self.survey_strays(&strays)?;
        }
        self.cluster = self.cluster.with_hosts(|hosts| hosts.extend(strays));
        self.api(access, &self.cluster).read()
    }

    /// A stray's address may since have gone to another machine, which must not be cleaned.
    fn survey_strays(&mut self, strays: &[Host]) -> Result<()> {
        let reachable = self
            .cluster
            .with_hosts(|hosts| *hosts = strays.iter().filter(|stray| stray.ip().is_some()).cloned().collect());
        let cluster_of = |facts: &Facts| facts.installed(self.profile.family).map(|product| product.cluster.clone());
        let ours = self.survey.values().flatten().find_map(|facts| cluster_of(facts)?);
        let configured: HashSet<_> =
            self.survey.values().flatten().map(|facts| (facts.machine_id.clone(), facts.hostname.clone())).collect();
        let is_that_node = |name: &String, facts: &Facts| {
            let has_its_name =
                [&facts.hostname, &facts.fqdn].into_iter().flatten().any(|own| own.eq_ignore_ascii_case(name));
            !configured.contains(&(facts.machine_id.clone(), facts.hostname.clone()))
                && cluster_of(facts)
                    .is_some_and(|cluster| if cluster.is_some() { cluster == ours } else { has_its_name })
        };
        let mut answers = probe::survey(&self.remote, &reachable, &self.app.variants)?;
        answers.retain(|name, facts| facts.as_ref().is_ok_and(|facts| is_that_node(name, facts)));
        self.survey.extend(answers);
        Ok(())
    }

    /// What the host said, if it answered and let us be root.
    pub(super) fn facts(&self, host: &Host) -> Option<&Facts> {
        usable_facts(&self.survey, host.connect_to()).ok()
    }

    pub(super) fn access(&self, cluster: &Cluster) -> Result<Access> {
        watch::access(self.project.variant, cluster)
    }

    pub(super) fn api<'s>(&'s self, access: &'s Access, cluster: &'s Cluster) -> Api<'s> {
        Api { remote: &self.remote, access, cluster, survey: &self.survey }
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.app.options.timeout.into())
    }

    fn roster<'s>(&'s self, live: &'s Live) -> Roster<'s> {
        Roster::new(&self.cluster, &self.survey, live, self.profile.family)
    }
}
