//! `ooinstall preflight`, and the same examination for the commands that add hosts.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::App;
use super::app::fail_on_errors;
use super::cli::OutputFormat;
use super::project::Strictness;
use super::releases::{ReleaseSite, Settled};
use super::runner::{any_ansible, control_findings};
use crate::checks::{self, Site};
use crate::config::{Cluster, Host};
use crate::observed::{Inspections, Reach, Survey};
use crate::plan;
use crate::remote::ansible::locate;
use crate::remote::{Remote, probe};
use crate::report::{Finding, Severity, Source, count};
use crate::variants::{NetworkChoice, Variant};

const SUBJECT: &str = "preflight";

#[derive(clap::Args)]
pub(super) struct Args {
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
}

/// Why hosts are examined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    Install,
    Join,
    Upgrade,
}

pub(super) struct Examiner<'a> {
    pub app: &'a App,
    pub remote: &'a Remote<'a>,
    pub variant: &'a dyn Variant,
    pub survey: &'a Survey,
    /// Finds the `ansible-playbook` that would run.
    pub ansible: &'a dyn Fn() -> PathBuf,
}

pub(super) struct Report {
    findings: Vec<Finding>,
    inspections: Inspections,
    /// The pod network that a new cluster gets, and a note that says why.
    pub choice: Option<(Settled, Finding)>,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load(Strictness::Strict)?;
    let (profile, source) = (project.variant.profile(), &project.file.source);
    let mut control = control_findings(app, &project);
    let remote = app.remote()?;
    let survey = probe::survey(&remote, &project.cluster, &app.variants)?;
    let running = Settled::as_running(&project.cluster, &profile, &survey);
    let mut cluster = app.amended(&project.cluster, |config| running.write_into(config));
    match (ReleaseSite { app, remote: &remote, cluster: &cluster, profile: &profile, survey: &survey }).settle() {
        Ok(settled) => cluster = app.amended(&cluster, |config| settled.write_into(config)),
        Err(error) => control.push(error.downcast()?),
    }

    let ansible = || any_ansible(app, project.variant, &cluster, &project.file);
    let examiner = Examiner { app, remote: &remote, variant: project.variant, survey: &survey, ansible: &ansible };
    let hosts: Vec<&Host> = cluster.managed_hosts().collect();
    let Report { mut findings, inspections, choice } = examiner.find(&cluster, &hosts, Occasion::Install, &control)?;
    findings.extend(choice.map(|(_, note)| note));
    if args.format == OutputFormat::Json {
        app.ui.out_json(&json!({
            "ready": !findings.iter().any(Finding::is_error),
            "findings": app.ui.findings_as_json(&findings, source),
            "hosts": hosts_as_json(&survey, &inspections),
        }))?;
        return fail_on_errors(&findings, SUBJECT);
    }
    app.report(&findings, source, SUBJECT)?;
    app.ui.out(&format!("{}\n", tally(hosts.len(), &findings)))
}

impl Examiner<'_> {
    /// Examines `hosts`, with the others as their peers. Shows the findings, and fails on an error. The
    /// control machine has been examined by then.
    pub fn examine(&self, cluster: &Cluster, hosts: &[&Host], occasion: Occasion) -> Result<Report> {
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

    fn find(&self, cluster: &Cluster, hosts: &[&Host], occasion: Occasion, control: &[Finding]) -> Result<Report> {
        let Some(choice) = self.open_choice(cluster).filter(|_| occasion == Occasion::Install) else {
            return Ok(self.inspect(cluster, hosts, occasion, control)?.0);
        };
        let with = |network: &str| {
            let settled = Settled { network: Some((choice.key, network.to_owned())), version: None };
            let cluster = self.app.amended(cluster, |config| settled.write_into(config));
            self.inspect(&cluster, hosts, occasion, control).map(|(report, obstacle)| (report, obstacle, settled))
        };
        let (mut report, obstacle, mut settled) = with(choice.tunnelled)?;
        let mut message =
            format!("the pod network is {}, which needs only its UDP port between the nodes", choice.tunnelled);
        if let Some(obstacle) = obstacle {
            (report, _, settled) = with(choice.routed)?;
            message = format!("the pod network is {}, not {}: {obstacle}", choice.routed, choice.tunnelled);
        } else if hosts.len() > 1 && self.survey.values().flatten().any(|facts| facts.firewall.is_some()) {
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
        let is_made =
            cluster.vars().get(choice.key).is_some() || plan::running_version(self.survey, &profile).is_some();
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
        let inspections = probe::inspect(self.remote, cluster, &site.questions())?;
        site.learn(&inspections);
        if site.has_old_python() {
            site.ansible = locate::version(&(self.ansible)());
        }
        let findings = checks::run(&site, control.to_vec(), |id| self.app.waives(id));
        Ok((Report { findings, inspections, choice: None }, checks::tunnel_obstacle(&site)))
    }
}

fn tally(hosts: usize, findings: &[Finding]) -> String {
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

fn hosts_as_json(survey: &Survey, inspections: &Inspections) -> serde_json::Value {
    let host = |(name, facts): (&String, &Reach<_>)| {
        let inspection = inspections.get(name).and_then(|inspection| inspection.as_ref().ok());
        json!({"connect_to": name, "reachable": facts.is_ok(), "facts": facts.as_ref().ok(), "inspection": inspection})
    };
    survey.iter().map(host).collect()
}
