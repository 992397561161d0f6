//! `ooinstall apply`

use anyhow::Result;

use super::App;
use super::change::{ChangeArgs, SafetyArgs, Session};
use super::project::Strictness;
use crate::plan::{Adding, Request, Upgrading};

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
    let project = app.load(Strictness::Running)?;
    // The default moves on with each release of ooinstall, and is no wish to upgrade.
    let upgrading =
        if project.file.config.variant_version.is_some() { Upgrading::Outdated } else { Upgrading::Nothing };
    let request =
        Request { adding: Adding::Missing, upgrading, configures: true, prunes: args.prune, ..Request::default() };

    let mut session = Session::open(app, project, &args.change, &[])?;
    let plan = session.plan(request, &args.safety)?;
    session.see_through(&plan, "Apply these changes?", "Applied")
}
