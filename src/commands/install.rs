//! `ooinstall install`

use anyhow::Result;

use super::change::{ChangeArgs, Outcome, Session};
use super::preflight::Occasion;
use super::project::Strictness;
use super::{App, init};
use crate::plan;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write the config and the inventory, contact nothing, and stop
    #[arg(long, conflicts_with = "dry_run")]
    gen_inventory: bool,
    #[command(flatten)]
    change: ChangeArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let file = if args.change.dry_run { Some(app.open_config()?) } else { init::complete(app)? };
    let Some(file) = file else { return Ok(()) };
    let project = app.project(file, Strictness::Strict)?;
    if args.gen_inventory {
        return project.save_inventory(app, &[], args.change.force);
    }

    let mut session = Session::open(app, project, &args.change, &[])?;
    let plan = |session: &Session| {
        let Session { cluster, profile, survey, state, .. } = session;
        plan::install(cluster, profile, survey, &state.journal, args.change.force, &session.firewalled())
            .map_err(|refusal| *refusal)
    };
    let hosts: Vec<String> = session.survey.keys().cloned().collect();
    session.fill_facts(&hosts);
    session.refuse_other_networks()?;
    plan(&session)?;
    session.pin_release()?;
    let chosen_network = session.check(&hosts, Occasion::Install)?;
    if !args.change.force {
        plan::refuse_unknown(&session.survey).map_err(|refusal| *refusal)?;
    }
    session.save_config()?;

    let mut plan = plan(&session)?;
    plan.notes.extend(chosen_network);
    if session.carry_out(&plan, "Start the install?")? == Outcome::OnlyShown {
        return Ok(());
    }
    let is_verified = session.verify(&plan)?;
    session.conclude(&plan, "Installed", is_verified)?;
    app.ui
        .say(&format!("Next: {}", app.command_line(if is_verified { "kubeconfig --merge" } else { "status --wait" })));
    Ok(())
}
