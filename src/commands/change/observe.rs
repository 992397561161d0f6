//! Reads the running cluster: before a plan, between its steps, and after it.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{SafetyArgs, Session, Unidentified, facts};
use crate::commands::status::Watch;
use crate::config::{Cluster, Fact, Host, Version};
use crate::observed::{Facts, Live};
use crate::plan::health::Demand;
use crate::plan::{self, ChangeKind, Plan, Request, Roster};
use crate::remote::{Api, probe};
use crate::report::{Finding, list};
use crate::variants::Access;

impl Session<'_> {
    /// Reads the cluster and plans the request, after preflight for any host that it adds.
    pub fn plan(&mut self, mut request: Request, safety: &SafetyArgs) -> Result<Plan> {
        self.refuse_other_variant()?;
        self.refuse_other_networks()?;
        self.evicts_bare_pods = safety.force_drain;
        request.ignores_unidentified_hosts = safety.unidentified_hosts == Unidentified::Ignore;
        request.ignores_unidentified_nodes = safety.unidentified_nodes == Unidentified::Ignore;
        request.batch = safety.batch.map_or(self.cluster.topology().dedicated_nodes / 5, usize::from);

        let live = self.observe(&mut request)?;
        let plan = |session: &Self| {
            plan::change(&session.roster(&live), &session.profile, &session.state.journal, &request)
                .map_err(|finding| *finding)
        };
        let draft = plan(self);
        let is_asked_for =
            |host: &&String| matches!(&request.adding, plan::Adding::Only(names) if names.contains(*host));
        let joining: Vec<String> = match &draft {
            Ok(draft) => draft
                .changes
                .iter()
                .filter(|change| change.kind == ChangeKind::Added)
                .map(|change| change.host.clone())
                .collect(),
            // Preflight says best why a new host cannot be reached.
            Err(refusal) if refusal.id == "cannot-add" => self.survey.keys().filter(is_asked_for).cloned().collect(),
            Err(_) => Vec::new(),
        };
        if joining.is_empty() {
            return Ok(draft?);
        }
        self.check(&joining)?;
        Ok(plan(self)?)
    }

    /// Adds the strays to the cluster, and gives its hosts the names that their nodes have.
    fn observe(&mut self, request: &mut Request) -> Result<Live> {
        let access = self.access(&self.cluster)?;
        let mut live = self.api(&access, &self.cluster).read()?;
        let roster = self.roster(&live);
        let from_node = |host: &Host, fact| match fact {
            Fact::Hostname => Some(roster.node(host)?.name.clone()),
            Fact::Ip => Some(roster.node(host)?.address?.to_string()),
            _ => None,
        };
        let named = facts::filled(&self.cluster, &self.wanted_facts(), from_node);
        let strays = roster.strays();
        let may_prune = request.prunes
            && (request.ignores_unidentified_hosts
                || self
                    .cluster
                    .hosts()
                    .iter()
                    .all(|host| roster.doubt(host, true).is_none() || roster.silence(host).is_none()));
        let settled: Vec<String> = self
            .cluster
            .hosts()
            .iter()
            .filter(|host| {
                roster.is_inside(host)
                    || self.survey.get(host.connect_to()).is_some_and(|facts| {
                        facts.as_ref().is_ok_and(|facts| {
                            !roster.is_recorded_kind(host) && facts.has_traces_of(self.profile.family)
                        })
                    })
            })
            .map(|host| host.connect_to().to_owned())
            .collect();
        let versions = live.nodes.iter().flatten().filter_map(|node| Version::parse(node.version.as_deref()?));
        self.running_version = versions.min().map(|version| version.to_string());
        self.cluster = named;
        self.fill_facts(&settled);

        if !strays.is_empty() {
            request.strays = strays.iter().map(|stray| stray.connect_to().to_owned()).collect();
            if may_prune {
                self.survey_strays(&strays)?;
            }
            self.cluster = self.cluster.with_hosts(|hosts| hosts.extend(strays));
            live = self.api(&access, &self.cluster).read()?;
        }
        Ok(live)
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

    /// Waits until the cluster is as the plan meant it. Returns whether it was verified.
    pub fn verify(&mut self, plan: &Plan) -> Result<bool> {
        let access = self.project.variant.access(&self.cluster).filter(|_| !self.app.options.no_verify);
        let checks_version = plan.changes.is_empty()
            || plan.changes.iter().any(|change| !matches!(change.kind, ChangeKind::Removed | ChangeKind::Changed));
        if let Some(access) = &access {
            self.app.ui.heading("Verifying the cluster");
            let joined: HashSet<&str> = plan
                .changes
                .iter()
                .filter(|change| change.kind != ChangeKind::Removed)
                .map(|change| change.host.as_str())
                .collect();
            let cluster = self.cluster.with_hosts(|hosts| {
                hosts.retain(|host| !plan.outside.contains(host.connect_to()) || joined.contains(host.connect_to()))
            });

            self.await_health(
                access,
                &cluster,
                &Demand { down: Some(&plan.down), accepts_any_version: !checks_version, ..Demand::default() },
            )?;
            let down: Vec<&str> = self
                .project
                .cluster
                .hosts()
                .iter()
                .map(Host::connect_to)
                .filter(|host| plan.down.contains(*host))
                .collect();
            if !down.is_empty() {
                self.app.ui.finding(
                    Finding::warning("still-down", format!("not verified, since down beforehand: {}", list(down)))
                        .fix("see `ooinstall status`"),
                );
            }
            if access.awaits_pod_network {
                self.app.ui.say("The nodes stay NotReady until you add a pod network.");
            }
        }
        let (variant, version, done) = (self.profile.name.to_owned(), self.cluster.version(), &plan.changes);
        self.state.update(|journal| {
            journal.variant = Some(variant);
            journal.upgrading_to.take_if(|target| *target == version && access.is_some() && checks_version);
            journal.unfinished.retain(|host| {
                (plan.outside.contains(host) || plan.down.contains(host))
                    && done.iter().all(|change| change.host != *host)
            });
        })?;
        Ok(access.is_some())
    }

    /// Fails unless the product is gone from every host. Returns whether that was verified.
    pub fn verify_gone(&mut self) -> Result<bool> {
        let is_verifying = !self.app.options.no_verify && !self.profile.detect.is_empty();
        if is_verifying {
            self.survey = probe::survey(&self.remote, &self.cluster, &self.app.variants)?;
            let is_gone = |facts: &Facts| facts.can_become_root && facts.installed(self.profile.family).is_none();
            let remaining: Vec<&String> = self
                .survey
                .iter()
                .filter(|(_, facts)| !facts.as_ref().is_ok_and(is_gone))
                .map(|(host, _)| host)
                .collect();
            if !remaining.is_empty() {
                let finding = Finding::error(
                    "still-installed",
                    format!(
                        "the playbook finished, but {} is not seen to be gone from {}",
                        self.profile.name,
                        list(remaining)
                    ),
                );
                bail!(finding.fix(format!("the log is {}", self.ansible.log.display())));
            }
        }
        self.state.update(|journal| *journal = Default::default())?;
        Ok(is_verifying)
    }

    pub(super) fn await_health(&self, access: &Access, cluster: &Cluster, demand: &Demand) -> Result<()> {
        let watch = Watch { app: self.app, api: self.api(access, cluster), family: self.profile.family };
        let (_, problems) = watch.until_healthy(demand, self.timeout())?;
        if problems.is_empty() {
            return Ok(());
        }
        self.app.ui.findings(&plan::health::as_findings(&problems), &Default::default());
        let finding = Finding::error(
            "not-ready",
            format!("the cluster is not ready after {}", crate::ui::duration(self.timeout())),
        );
        bail!(finding.fix("`ooinstall status --wait` goes on watching; run this command again once the cause is fixed"))
    }

    pub(super) fn access(&self, cluster: &Cluster) -> Result<Access> {
        super::super::status::access(self.project.variant, cluster)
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
