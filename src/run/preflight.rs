//! Examines hosts before they are installed, joined or upgraded.

use std::path::PathBuf;

use anyhow::Result;

use super::releases::Settled;
use crate::app::App;
use crate::checks::{self, Site};
use crate::config::{Cluster, Host};
use crate::observed::{Inspections, Survey};
use crate::plan::running;
use crate::remote::ansible::locate;
use crate::remote::{Remote, probe};
use crate::report::{Finding, Severity, Source, count};
use crate::variants::{NetworkChoice, Variant};

/// Why hosts are examined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Install,
    Join,
    Upgrade,
}

pub(crate) struct Examiner<'a> {
    pub app: &'a App,
    pub remote: &'a Remote<'a>,
    pub variant: &'a dyn Variant,
    pub survey: &'a Survey,
    /// Finds the `ansible-playbook` that would run.
    pub ansible: &'a dyn Fn() -> PathBuf,
}

pub(crate) struct Report {
    pub findings: Vec<Finding>,
    pub inspections: Inspections,
    /// The pod network that a new cluster gets, and a note that says why.
    pub choice: Option<(Settled, Finding)>,
}

impl Examiner<'_> {
    /// Examines `hosts`, with the others as their peers. Shows the findings, and fails on an error.
    /// The control machine has been examined by then.
    pub fn examine(
        &self,
        cluster: &Cluster,
        hosts: &[&Host],
        occasion: Occasion,
    ) -> Result<Report> {
        let report = self.find(cluster, hosts, occasion, &[])?;
        if let Some((_, note)) = &report.choice
            && report.findings.iter().any(Finding::is_error)
        {
            self.app.ui.finding(note.clone());
        }
        self.app.report(&report.findings, &Source::default(), "preflight; no host was changed")?;
        self.app.ui.say(&tally(hosts.len(), &report.findings));
        Ok(report)
    }

    /// `control` is what was found on the control machine, or of the cluster as a whole.
    pub fn find(
        &self,
        cluster: &Cluster,
        hosts: &[&Host],
        occasion: Occasion,
        control: &[Finding],
    ) -> Result<Report> {
        let choice = if occasion == Occasion::Install { self.open_choice(cluster) } else { None };
        let Some(choice) = choice else {
            return Ok(self.inspect(cluster, hosts, occasion, control)?.0);
        };
        let with = |network: &str| {
            let settled =
                Settled { network: Some((choice.key, network.to_owned())), version: None };
            let cluster = self.app.amended(cluster, |config| settled.write_into(config));
            self.inspect(&cluster, hosts, occasion, control)
                .map(|(report, obstacle)| (report, obstacle, settled))
        };
        let (mut report, obstacle, mut settled) = with(choice.tunnelled)?;
        let mut message = format!(
            "the pod network is {}, which needs only its UDP port between the nodes",
            choice.tunnelled
        );
        if let Some(obstacle) = obstacle {
            (report, _, settled) = with(choice.routed)?;
            message = format!(
                "the pod network is {}, not {}: {obstacle}",
                choice.routed, choice.tunnelled
            );
        } else if hosts.len() > 1
            && self.survey.values().flatten().any(|facts| facts.firewall.is_some())
        {
            message += "; behind a host's firewall, only verification can show that it passes";
        }
        let note = Finding::note("pod-network", message)
            .fix(format!("an install writes that into the config, as `{}`", choice.key));
        Ok(Report { choice: Some((settled, note)), ..report })
    }

    /// The choice of a pod network, if neither the config nor a running cluster has made it.
    fn open_choice(&self, cluster: &Cluster) -> Option<NetworkChoice> {
        let profile = self.variant.profile();
        let choice = profile.network_choice?;
        let is_made = cluster.vars().get(choice.key).is_some()
            || running::version(self.survey, &profile).is_some();
        (!is_made).then_some(choice)
    }

    /// Also returns what stands in the way of tunnels.
    fn inspect(
        &self,
        cluster: &Cluster,
        hosts: &[&Host],
        occasion: Occasion,
        control: &[Finding],
    ) -> Result<(Report, Option<String>)> {
        let mut site = Site::new(self.variant, cluster, self.survey, hosts);
        site.is_upgrade = occasion == Occasion::Upgrade;
        let questions = site.questions();
        let inspections = probe::inspect(self.remote, cluster, &questions)?;
        site.learn(&inspections);
        if self.variant.profile().engine.is_none() && site.has_old_python() {
            site.ansible = locate::version(&(self.ansible)());
        }
        let findings = checks::run(&site, control.to_vec(), |id| self.app.waives(id));
        Ok((Report { findings, inspections, choice: None }, checks::tunnel_obstacle(&site)))
    }
}

pub(crate) fn tally(hosts: usize, findings: &[Finding]) -> String {
    let number = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let unknown = match number(Severity::Unknown) {
        0 => String::new(),
        checks => format!("; {} could not run", count(checks, "check")),
    };
    format!(
        "Preflight passed on {}, with {}{unknown}",
        count(hosts, "host"),
        count(number(Severity::Warning), "warning")
    )
}
