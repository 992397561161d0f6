//! `ooinstall preflight`, and the same examination for the commands that add hosts.

use anyhow::Result;
use serde_json::json;

use super::App;
use super::app::fail_on_errors;
use super::cli::OutputFormat;
use super::project::Strictness;
use super::runner::control_findings;
use crate::checks::{self, Site};
use crate::config::{Cluster, Host};
use crate::observed::{Inspections, Reach, Survey};
use crate::remote::{Remote, probe};
use crate::report::{Finding, Severity, Source, count};
use crate::variants::Variant;

const SUBJECT: &str = "preflight";

#[derive(clap::Args)]
pub(super) struct Args {
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load(Strictness::Strict)?;
    let (cluster, source) = (&project.cluster, &project.file.source);
    let control = control_findings(app, &project);
    let remote = app.remote()?;
    let survey = probe::survey(&remote, cluster, &app.variants)?;
    let hosts: Vec<&Host> = cluster.managed_hosts().collect();
    let (findings, inspections) = find(app, &remote, project.variant, cluster, &survey, &hosts, control)?;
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

/// Examines the `joining` hosts, with the others as their peers. Shows the findings, and fails on an
/// error. The control machine has been examined by then.
pub(super) fn examine(
    app: &App,
    remote: &Remote,
    variant: &dyn Variant,
    cluster: &Cluster,
    survey: &Survey,
    joining: &[&Host],
) -> Result<()> {
    let (findings, _) = find(app, remote, variant, cluster, survey, joining, Vec::new())?;
    app.report(&findings, &Source::default(), "preflight; no host was changed")?;
    app.ui.say(&tally(joining.len(), &findings));
    Ok(())
}

fn find(
    app: &App,
    remote: &Remote,
    variant: &dyn Variant,
    cluster: &Cluster,
    survey: &Survey,
    joining: &[&Host],
    control: Vec<Finding>,
) -> Result<(Vec<Finding>, Inspections)> {
    let mut site = Site::new(variant, cluster, survey, joining);
    let inspections = probe::inspect(remote, cluster, &site.questions())?;
    site.learn(&inspections);
    Ok((checks::run(&site, control, |id| app.waives(id)), inspections))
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
