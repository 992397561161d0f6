//! `ooinstall apply`

use anyhow::Result;

use super::change_args::{ChangeArgs, SafetyArgs};
use crate::app::App;
use crate::plan::{Adding, Request, Upgrading};
use crate::run::{self, Errand, Run};

const ERRAND: Errand = Errand {
    command: "apply",
    question: "Apply these changes?",
    name_to_type: None,
    done: "Applied",
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Also remove the nodes that the config does not have
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    safety: SafetyArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load_to_change(args.change.dry_run)?;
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

    let mut run = Run::new(app, project, args.change.mode())?;
    let (plan, live) = run::plan_change(&mut run, request)?;
    run::see_through(&mut run, &plan, &live, &ERRAND)
}
