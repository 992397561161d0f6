//! Success means verified.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::Session;
use crate::commands::watch::{Reading, Watch};
use crate::config::{Cluster, Host};
use crate::observed::Facts;
use crate::plan::health::{Demand, Verdict};
use crate::plan::{Action, ChangeKind, Journal, Plan};
use crate::remote::probe;
use crate::report::{Finding, Source, count, list};
use crate::ui;
use crate::variants::{Access, Operation};

impl Session<'_> {
    /// Waits until the cluster is as the plan meant it. Returns whether it was verified.
    pub fn verify(&mut self, plan: &Plan) -> Result<bool> {
        let access = self.project.variant.access(&self.cluster).filter(|_| !self.app.options.no_verify);
        let touched: HashSet<&str> = plan.changes.iter().map(|change| change.host.as_str()).collect();
        let stays_outside = |host: &str| plan.outside.contains(host) && !touched.contains(host);
        // A host can be removed or labelled in the middle of an upgrade.
        let accepts_any_version = !plan.changes.is_empty()
            && plan.changes.iter().all(|change| matches!(change.kind, ChangeKind::Removed | ChangeKind::Changed));
        if let Some(access) = &access {
            self.app.ui.heading("Verifying the cluster");
            let demand = Demand { down: Some(&plan.down), accepts_any_version, ..Demand::default() };
            let cluster = self.cluster.only(|host| !stays_outside(host.connect_to()));
            // The run has changed the hosts, and each must still answer.
            let answered = cluster.only(|host| self.facts(host).is_some());
            self.survey.extend(probe::survey(&self.remote, &answered, &self.app.variants)?);
            self.prove(access, &cluster, &demand, &fresh_nodes(plan))?;
            self.say_who_was_down(plan);
        }
        let (variant, version) = (self.profile.name, self.cluster.version());
        self.state.update(|journal| {
            journal.variant = Some(variant.to_owned());
            journal.upgrading_to.take_if(|target| target == version && access.is_some() && !accepts_any_version);
            journal.unfinished.retain(|host| stays_outside(host) || plan.down.contains(host));
        })?;
        Ok(access.is_some())
    }

    fn prove(&self, access: &Access, cluster: &Cluster, demand: &Demand, fresh: &HashSet<&str>) -> Result<()> {
        let mut watch = self.watch(access, cluster);
        let reading = self.healthy_reading(&mut watch, demand)?;
        self.say_what_is_ready(&cluster.only(|host| !demand.excuses(host.connect_to())), access, &reading);
        let mut proof = watch.prove_traffic(&reading, demand, fresh, self.timeout())?;
        proof.verdict.extend(reading.verdict);
        if proof.verdict.problems.is_empty() {
            proof.shown.iter().for_each(|line| self.app.ui.say(&format!("  {line}")));
        }
        self.show(&proof.verdict);
        if !proof.verdict.problems.is_empty() {
            let fix = format!("mend the cause; `{}` tests again", self.app.command_line("status"));
            bail!(Finding::error("not-ready", "the cluster is up, but workloads would not work on it").fix(fix));
        }
        Ok(())
    }

    fn show(&self, verdict: &Verdict) {
        let findings = verdict.findings();
        if !findings.is_empty() {
            self.app.ui.say("");
            self.app.ui.findings(&findings, &Source::default());
        }
    }

    fn say_what_is_ready(&self, cluster: &Cluster, access: &Access, reading: &Reading) {
        let topology = cluster.topology();
        let balancer = if cluster.balancer().is_some() { ", and through the balancer" } else { "" };
        self.app.ui.say(&format!("  The API is ready on {}{balancer}", count(topology.masters, "master")));
        let nodes = cluster.hosts().iter().filter(|host| host.has_kubelet(topology)).count();
        let lacks_network =
            access.awaits_pod_network && reading.live.nodes.iter().flatten().any(|node| node.lacks_only_network);
        let state = if lacks_network { "joined, and NotReady until you add a pod network" } else { "Ready" };
        self.app.ui.say(&format!("  {} {state}", count(nodes, "node")));
        if topology.etcd_members > 0 && access.etcd.is_some() {
            self.app.ui.say(&format!("  {} healthy", count(topology.etcd_members, "etcd member")));
        }
        let components = access.components.iter().map(|component| component.name);
        let workloads =
            reading.services.workloads.iter().flatten().filter(|workload| workload.pods.iter().any(|pod| pod.is_ready));
        let running: Vec<&str> = components.chain(workloads.map(|workload| workload.name.as_str())).collect();
        if !running.is_empty() {
            self.app.ui.say(&format!("  Running: {}", list(running)));
        }
    }

    fn say_who_was_down(&self, plan: &Plan) {
        let configured = self.project.cluster.hosts().iter().map(Host::connect_to);
        let down: Vec<&str> = configured.filter(|host| plan.down.contains(*host)).collect();
        if !down.is_empty() {
            let finding =
                Finding::warning("still-down", format!("not verified, since down beforehand: {}", list(down)));
            self.app.ui.finding(finding.fix("see `ooinstall status`"));
        }
    }

    /// Fails unless the product is gone from every host. Returns whether that was verified.
    pub fn verify_gone(&mut self) -> Result<bool> {
        let is_verifying = !self.app.options.no_verify && !self.profile.detect.is_empty();
        if is_verifying {
            self.survey = probe::survey(&self.remote, &self.cluster, &self.app.variants)?;
            let family = self.profile.family;
            // Upstream's playbooks leave files behind; ours must not.
            let remains = |facts: &Facts| {
                facts.installed(family).is_some() || self.profile.uninstalls_cleanly && facts.has_traces_of(family)
            };
            let remaining: Vec<&str> = self
                .cluster
                .managed_hosts()
                .filter(|host| self.facts(host).is_none_or(remains))
                .map(Host::connect_to)
                .collect();
            if !remaining.is_empty() {
                let message = format!(
                    "the playbook finished, but {} is not seen to be gone from {}",
                    self.profile.name,
                    list(remaining)
                );
                bail!(
                    Finding::error("still-installed", message)
                        .fix(format!("the log is {}", self.ansible.log.display()))
                );
            }
        }
        self.state.update(|journal| *journal = Journal::default())?;
        Ok(is_verifying)
    }

    pub(super) fn await_health(&self, access: &Access, cluster: &Cluster, demand: &Demand) -> Result<()> {
        self.healthy_reading(&mut self.watch(access, cluster), demand).map(drop)
    }

    fn healthy_reading(&self, watch: &mut Watch, demand: &Demand) -> Result<Reading> {
        let reading = watch.until_healthy(demand, self.timeout())?;
        if reading.verdict.problems.is_empty() {
            return Ok(reading);
        }
        self.show(&reading.verdict);
        let finding =
            Finding::error("not-ready", format!("the cluster is not ready after {}", ui::duration(self.timeout())));
        bail!(finding.fix("`ooinstall status --wait` goes on watching; run this command again once the cause is fixed"))
    }

    fn watch<'w>(&'w self, access: &'w Access, cluster: &'w Cluster) -> Watch<'w> {
        let (app, variant) = (self.app, self.project.variant);
        Watch { app, remote: &self.remote, variant, access, cluster, survey: self.survey.clone() }
    }
}

/// The hosts that the plan added or changed, or if all that it did was to set pod routes, those.
fn fresh_nodes(plan: &Plan) -> HashSet<&str> {
    if plan.changes.is_empty() {
        let routed = plan.steps.iter().filter(|step| step.action == Action::Playbooks(Operation::Route));
        return routed.flat_map(|step| &step.hosts).map(String::as_str).collect();
    }
    plan.changes.iter().filter(|change| change.kind != ChangeKind::Removed).map(|change| change.host.as_str()).collect()
}
