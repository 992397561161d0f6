//! `ooinstall upgrade`

mod target;

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::json;

use super::change_args::{ChangeArgs, SafetyArgs};
use crate::app::{App, OutputFormat, Project, Strictness};
use crate::config::Version;
use crate::plan::{ChangeKind, Plan, Request, Upgrading};
use crate::run::{self, CommandWording, Conclusion, Run, remember};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    target: target::TargetArgs,
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    safety: SafetyArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let mut project = app.load_to_change(args.change.dry_run)?;
    let target = match target::choose(app, &mut project, &args.target)? {
        Ok(target) => target,
        Err(no_target) if args.change.format == OutputFormat::Json => {
            app.ui.say(&no_target);
            app.ui.set_result(json!({"result": "nothing-to-do"}));
            return Ok(());
        }
        Err(no_target) => {
            return app.ui.out(&app.ui.clean(&format!("{no_target}; name one with --to.\n")));
        }
    };
    let mut wanted = project.file.config.clone();
    wanted.variant_version = Some(target);
    // The file keeps its version until the upgrade is verified; only the cluster is the target's.
    let upgraded = app.project(project.file.edited(&wanted)?, Strictness::Silent)?;
    let version = Version::parse(upgraded.cluster.version())
        .context("this variant's versions cannot be compared")?;
    if version.patch.is_none() {
        refuse_by_config(&project, &upgraded, version)?;
    }

    let mut run = Run::new(app, Project { file: project.file, ..upgraded }, args.change.mode())?;
    run.ready_ansible()?;
    let upgrading = if version.patch.is_some() { Upgrading::Outdated } else { Upgrading::All };
    let (plan, _) = run::plan_change(
        &mut run,
        Request { upgrading, demands_all_hosts: true, ..args.safety.request() },
    )?;
    let done = format!(
        "{} {}",
        if has_work(&run, &plan) { "Upgraded to" } else { "Already at" },
        run.cluster.version()
    );
    let wording = CommandWording {
        command: "upgrade",
        question: "Start the upgrade?",
        name_to_type: None,
        done: &done,
    };
    let conclusion = carry_out(&mut run, &plan, &wording);
    run::conclude(&run, &plan, &wording, conclusion)
}

/// Whether this run, or an interrupted one that it finishes, upgrades anything.
fn has_work(run: &Run, plan: &Plan) -> bool {
    plan.hosts(ChangeKind::Upgraded).next().is_some()
        || run.memory.record.upgrading_to.as_deref() == Some(run.cluster.version())
}

/// Even a plan with no steps is verified: an earlier run may have been cut short just before that.
fn carry_out(run: &mut Run, plan: &Plan, wording: &CommandWording) -> Result<Conclusion> {
    if !run::agree(run, plan, wording)? {
        return Ok(Conclusion::OnlyShown);
    }
    let started = Instant::now();
    if !plan.steps.is_empty() {
        run::execute(run, plan, wording)?;
    }
    let reading = run::verify(run, plan)?;
    // Before the record forgets the upgrade, so that a config which cannot be saved leaves it to be
    // resumed.
    if reading.is_some() {
        let mut wanted = run.project.file.config.clone();
        wanted.variant_version = Some(run.cluster.version().to_owned());
        run.app.save_config(&mut run.project.file, &wanted)?;
        if has_work(run, plan) {
            run::save_inventory(run)?;
        }
    } else {
        run.app
            .ui
            .say("The config keeps its version until `ooinstall upgrade` has verified every node.");
    }
    remember::finish(run, plan, reading.as_ref(), wording)?;
    Ok(Conclusion::Done { is_verified: reading.is_some(), took: started.elapsed() })
}

/// Old OpenShift nodes show no version, which leaves only the config to judge by.
fn refuse_by_config(present: &Project, target: &Project, version: Version) -> Result<()> {
    if present.file.config.variant_version.is_some()
        && let Some(present) = Version::parse(present.cluster.version())
    {
        return run::unless_refused(crate::plan::check_upgrade_path(
            present,
            version,
            target.cluster.rules(),
        ));
    }
    Ok(())
}
