//! `ooinstall preflight`

use anyhow::Result;
use serde_json::json;

use crate::app::ansible::{any_ansible, examine_control};
use crate::app::{App, OutputFormat, Strictness, fail_on_errors};
use crate::config::Host;
use crate::observed::{Inspections, Live, Reach, Survey};
use crate::plan::{guards, running};
use crate::report::Finding;
use crate::run::preflight::{Examiner, Occasion, Report, tally};
use crate::run::releases::{ReleaseSite, Settled};
use crate::run::{Mode, Run};

const SUBJECT: &str = "preflight";

#[derive(clap::Args)]
pub(super) struct Args {
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load(Strictness::Strict)?;
    let control_findings = examine_control(app, &project);
    let mut run = Run::new(app, project, Mode::LOOKING)?;
    run.survey = run.survey_of(&run.cluster)?;
    let mut general = control_findings();
    run.assume(&Settled::as_running(&run.cluster, &run.profile, &run.survey));
    match ReleaseSite::of(&run).choose_patch_release() {
        Ok(settled) => run.assume(&settled),
        Err(error) => general.push(error.downcast()?),
    }
    let Run { cluster, survey, project, remote, .. } = &run;
    general.extend(
        running::refuse_foreign(cluster.hosts(), survey, run.profile.family)
            .err()
            .map(|refusal| *refusal),
    );
    general.extend(guards::foreign_balancer(&run.roster(cluster, &Live::unasked())));

    let variant = project.variant;
    let source = &project.file.source;
    let ansible = || any_ansible(app, variant, cluster, &project.file);
    let examiner = Examiner { app, remote, variant, survey, ansible: &ansible };
    let hosts: Vec<&Host> = cluster.managed_hosts().collect();
    let Report { mut findings, inspections, choice } =
        examiner.find(cluster, &hosts, Occasion::Install, &general)?;
    findings.extend(choice.map(|(_, note)| note));
    if args.format == OutputFormat::Json {
        app.ui.out_json(&json!({
            "ready": !findings.iter().any(Finding::is_error),
            "findings": app.ui.findings_as_json(&findings, source),
            "hosts": hosts_as_json(survey, &inspections),
        }))?;
        return fail_on_errors(&findings, SUBJECT);
    }
    app.report(&findings, source, SUBJECT)?;
    app.ui.out(&format!("{}\n", tally(hosts.len(), &findings)))
}

fn hosts_as_json(survey: &Survey, inspections: &Inspections) -> serde_json::Value {
    let host = |(name, facts): (&String, &Reach<_>)| {
        let inspection = inspections.get(name).and_then(|inspection| inspection.as_ref().ok());
        json!({"connect_to": name, "reachable": facts.is_ok(), "facts": facts.as_ref().ok(), "inspection": inspection})
    };
    survey.iter().map(host).collect()
}
