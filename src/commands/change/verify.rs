//! Success means verified.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::Session;
use crate::commands::watch::Watch;
use crate::config::{Cluster, Host};
use crate::observed::Facts;
use crate::plan::health::{self, Demand};
use crate::plan::{ChangeKind, Journal, Plan};
use crate::remote::probe;
use crate::report::{Finding, Source, count, list};
use crate::ui;
use crate::variants::Access;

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
            self.await_health(access, &cluster, &demand)?;
            self.say_what_is_verified(&cluster.only(|host| !plan.down.contains(host.connect_to())), access);
            self.say_what_is_unverified(plan, access);
        }
        let (variant, version) = (self.profile.name, self.cluster.version());
        self.state.update(|journal| {
            journal.variant = Some(variant.to_owned());
            journal.upgrading_to.take_if(|target| target == version && access.is_some() && !accepts_any_version);
            journal.unfinished.retain(|host| stays_outside(host) || plan.down.contains(host));
        })?;
        Ok(access.is_some())
    }

    fn say_what_is_verified(&self, cluster: &Cluster, access: &Access) {
        let topology = cluster.topology();
        let balancer = if cluster.balancer().is_some() { ", and through the balancer" } else { "" };
        self.app.ui.say(&format!("  The API is ready on {}{balancer}", count(topology.masters, "master")));
        let nodes = cluster.hosts().iter().filter(|host| host.has_kubelet(topology)).count();
        self.app.ui.say(&format!(
            "  {} {}",
            count(nodes, "node"),
            if access.awaits_pod_network { "joined" } else { "Ready" }
        ));
        if topology.etcd_members > 0 && access.etcd.is_some() {
            self.app.ui.say(&format!("  {} healthy", count(topology.etcd_members, "etcd member")));
        }
    }

    fn say_what_is_unverified(&self, plan: &Plan, access: &Access) {
        let configured = self.project.cluster.hosts().iter().map(Host::connect_to);
        let down: Vec<&str> = configured.filter(|host| plan.down.contains(*host)).collect();
        if !down.is_empty() {
            let finding =
                Finding::warning("still-down", format!("not verified, since down beforehand: {}", list(down)));
            self.app.ui.finding(finding.fix("see `ooinstall status`"));
        }
        if access.awaits_pod_network {
            self.app.ui.say("The nodes stay NotReady until you add a pod network.");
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
        let watch = Watch { app: self.app, api: self.api(access, cluster), family: self.profile.family };
        let (_, problems) = watch.until_healthy(demand, self.timeout())?;
        if problems.is_empty() {
            return Ok(());
        }
        self.app.ui.findings(&health::as_findings(&problems), &Source::default());
        let finding =
            Finding::error("not-ready", format!("the cluster is not ready after {}", ui::duration(self.timeout())));
        bail!(finding.fix("`ooinstall status --wait` goes on watching; run this command again once the cause is fixed"))
    }
}
