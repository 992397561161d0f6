//! `ooinstall apply`

use anyhow::{Result, bail};

use super::change_args::{ChangeArgs, SafetyArgs};
use crate::app::App;
use crate::plan::health::COULD_NOT_ASK;
use crate::plan::{Adding, Request, Upgrading};
use crate::report::Finding;
use crate::run::{self, CommandWording, Mode, Run};

const WORDING: CommandWording = CommandWording {
    command: "apply",
    question: "Apply these changes?",
    name_to_type: None,
    done: "Applied",
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Also remove the nodes and add-ons that the config does not have
    #[arg(long)]
    prune: bool,
    /// Like --dry-run, but exit with 1 if anything is pending, or a host cannot be asked
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    safety: SafetyArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let mode = Mode { is_dry_run: args.change.dry_run || args.check, ..args.change.mode() };
    let project = app.load_to_change(mode.is_dry_run)?;
    // The default moves on with each release of ooinstall, and is no wish to upgrade.
    let upgrading = if project.file.config.variant_version.is_some() {
        Upgrading::Outdated
    } else {
        Upgrading::Nothing
    };
    let request = Request {
        adding: Adding::Missing,
        upgrading,
        configures: true,
        prunes: args.prune,
        ..args.safety.request()
    };

    let mut run = Run::new(app, project, mode)?;
    let (plan, live) = run::plan_change(&mut run, request)?;
    run::confirm_and_run(&mut run, &plan, &live, &WORDING)?;
    let unasked = plan.notes.iter().filter(|note| note.id == COULD_NOT_ASK);
    let hosts: Vec<String> = unasked.flat_map(|note| note.hosts.clone()).collect();
    if args.check && !hosts.is_empty() {
        let message = "it is not known whether the cluster matches its config";
        let finding = Finding { hosts, ..Finding::error(COULD_NOT_ASK, message) };
        bail!(finding.fix("see `ooinstall status`"));
    }
    if args.check && (!plan.steps.is_empty() || plan.leaves_work()) {
        let finding = Finding::error("pending", "the cluster differs from its config");
        bail!(finding.fix("run `ooinstall apply`"));
    }
    Ok(())
}
