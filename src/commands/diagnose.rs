//! `ooinstall diagnose`

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use crate::app::{App, OutputFormat, Strictness};
use crate::plan::health::Demand;
use crate::plan::{self, running};
use crate::report::{Finding, Source, count};
use crate::run::releases::Settled;
use crate::run::watch::{Reading, Watch};
use crate::run::{self, Mode, Run, bundle};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Also write a bundle of logs and state, a .tar.gz without secrets
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    if let Some(output) = &args.output {
        app.refuse_config_as_output(output)?;
    }
    let mut run = Run::new(app, app.load(Strictness::Running)?, Mode::LOOKING)?;
    run.access()?;
    run.survey = run.survey_of(&run.cluster)?;
    run::unless_refused(running::refuse_foreign(
        run.cluster.masters(),
        &run.survey,
        run.profile.family,
    ))?;
    run.assume(&Settled::as_running(&run.cluster, &run.profile, &run.survey));
    run::recall(&mut run);

    let access = run.access()?;
    let mut watch = Watch::of(&run, &access, &run.cluster);
    let mut reading = watch.until_healthy(&Demand::default(), Duration::ZERO)?;
    let findings = findings(&mut watch, &mut reading)?;
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let report = json!({"format": 1, "healthy": errors == 0, "findings": app.ui.findings_as_json(&findings, &Source::default())});
    if args.format == OutputFormat::Json {
        app.ui.out_json(&report)?;
    } else {
        app.ui.findings(&findings, &Source::default());
    }
    if let Some(path) = &args.output {
        // Its logs are scrubbed only of what looks like a secret.
        app.keep_from_git(path)?;
        bundle::write(&watch, &reading.live, &findings, format!("{report:#}\n"), path)?;
        app.ui.say(&format!(
            "Wrote the bundle to {}. It has the names of your hosts and pods.",
            path.display()
        ));
    }
    match errors {
        0 if findings.is_empty() => app.ui.success("Nothing is wrong that ooinstall can find."),
        0 => app.ui.success("Nothing is wrong, as far as ooinstall could look."),
        1 => bail!("the cluster has 1 problem"),
        _ => bail!(
            "the cluster has {}; the first may be the cause of the others",
            count(errors, "problem")
        ),
    }
    Ok(())
}

/// The causes, and after them the problems that they do not explain.
fn findings(watch: &mut Watch, reading: &mut Reading) -> Result<Vec<Finding>> {
    let (causes, unknown): (Vec<Finding>, Vec<Finding>) =
        watch.causes(reading)?.into_iter().partition(Finding::is_error);
    // Test traffic shows what nothing else does, but takes long on a cluster that is broken.
    if causes.is_empty() {
        let proof =
            watch.prove_traffic(reading, &Demand::default(), &HashSet::new(), Duration::ZERO)?;
        reading.verdict.extend(proof.verdict);
    }
    let (verdict, is_api_down) = (&mut reading.verdict, reading.live.nodes.is_err());
    verdict.problems.retain(|problem| {
        !plan::explained_by(&causes, problem) && (causes.is_empty() || !is_api_down)
    });
    for problem in &mut verdict.problems {
        problem.message = watch.app.ui.scrub(&problem.message);
        problem.fix.get_or_insert_with(|| "`ooinstall diagnose -o FILE` collects the logs".into());
    }
    Ok([causes, verdict.findings(), unknown].concat())
}
