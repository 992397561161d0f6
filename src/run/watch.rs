//! Waiting for a cluster to be healthy.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Run;
use crate::app::App;
use crate::config::{Cluster, Host};
use crate::observed::{Live, Presence, Services, Survey, presence, usable_facts};
use crate::plan::Roster;
use crate::plan::health::{self, Demand, Problem, Verdict};
use crate::record::Record;
use crate::remote::{Api, Remote, probe};
use crate::ui::{Progress, interrupt};
use crate::variants::{Access, Variant};

pub(crate) const POLL: Duration = Duration::from_millis(250);

/// Polls a cluster.
pub(crate) struct Watch<'a> {
    pub app: &'a App,
    pub remote: &'a Remote<'a>,
    pub variant: &'a dyn Variant,
    pub access: &'a Access,
    pub cluster: &'a Cluster,
    record: &'a Record,
    /// Kept up to date for the hosts that have a problem.
    pub survey: Survey,
}

/// One look at the cluster, and what it amounts to.
pub(crate) struct Reading {
    pub live: Live,
    pub services: Services,
    pub verdict: Verdict,
}

impl<'a> Watch<'a> {
    pub fn of(run: &'a Run, access: &'a Access, cluster: &'a Cluster) -> Self {
        let (variant, record, survey) =
            (run.project.variant, &run.memory.record, run.survey.clone());
        Self { app: run.app, remote: &run.remote, variant, access, cluster, record, survey }
    }

    /// The first healthy reading, or the last one before the deadline. Refusals and dropped
    /// connections are problems like any other, and so are waited out.
    pub fn until_healthy(&mut self, demand: &Demand, deadline: Duration) -> Result<Reading> {
        let started = Instant::now();
        let progress = self.app.ui.progress("Asking the cluster", None);
        loop {
            let (api, is_last) = (self.api(), started.elapsed() >= deadline);
            let live = api.read()?;
            let mut verdict = health::judge(&self.roster(&live), self.access, demand, None);
            // The rest takes many calls, which would only slow a control plane that is still
            // starting.
            if verdict.problems.is_empty() || is_last {
                let mut services = api.services(&live);
                if is_last
                    && let (Ok(lead), Ok(workloads)) = (api.lead(&live), &mut services.workloads)
                {
                    for workload in workloads {
                        api.explain(lead, &workload.namespace, &mut workload.pods);
                    }
                }
                verdict = health::judge(&self.roster(&live), self.access, demand, Some(&services));
                if verdict.problems.is_empty() || is_last {
                    interrupt::check()?;
                    return Ok(Reading { live, services, verdict });
                }
            }
            announce(&progress, &verdict.problems);
            interrupt::pause(POLL)?;
            self.ask_again(&verdict.problems)?;
        }
    }

    pub fn api(&self) -> Api<'_> {
        Api {
            remote: self.remote,
            access: self.access,
            cluster: self.cluster,
            survey: &self.survey,
        }
    }

    pub fn roster<'s>(&'s self, live: &'s Live) -> Roster<'s> {
        Roster::new(self.cluster, &self.survey, live, self.record, self.variant.profile().family)
    }

    /// Surveys the hosts whose problem only a new survey can show to be gone.
    fn ask_again(&mut self, problems: &[Problem]) -> Result<()> {
        let family = self.variant.profile().family;
        let is_outdated = |problem: &&Problem| {
            let Some(host) = problem.host.as_ref().filter(|host| self.survey.contains_key(*host))
            else {
                return false;
            };
            [health::POD_ROUTES, health::LOCAL_BALANCER].contains(&problem.id)
                || presence(&self.survey, host, family) != Presence::Installed
        };
        let mut outdated: HashSet<&str> = problems
            .iter()
            .filter(is_outdated)
            .filter_map(|problem| problem.host.as_deref())
            .collect();
        if problems.iter().any(|problem| problem.id == health::VIRTUAL_IP) {
            let masters = self.cluster.masters().map(Host::connect_to);
            outdated.extend(masters.filter(|master| usable_facts(&self.survey, master).is_ok()));
        }
        if !outdated.is_empty() {
            let hosts = self.cluster.only(|host| outdated.contains(host.connect_to()));
            self.survey.extend(probe::survey(self.remote, &hosts, &self.app.variants)?);
        }
        Ok(())
    }
}

pub(super) fn announce(progress: &Progress, problems: &[Problem]) {
    if let Some(first) = problems.first() {
        let (who, what) = (
            first.host.as_deref().unwrap_or("the cluster"),
            first.message.lines().next().unwrap_or_default(),
        );
        progress.announce(&format!("Waiting for {who}: {what}"));
    }
}
