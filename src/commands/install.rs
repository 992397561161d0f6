//! `ooinstall install`

use anyhow::Result;
use serde_json::json;

use super::change_args::ForcibleArgs;
use super::init;
use crate::app::{App, Strictness};
use crate::run::{self, CommandWording, Conclusion, Run};

const WORDING: CommandWording = CommandWording {
    command: "install",
    question: "Start the install?",
    name_to_type: None,
    done: "Installed",
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write the config and the inventory, contact nothing, and stop
    #[arg(long, conflicts_with = "dry_run")]
    gen_inventory: bool,
    #[command(flatten)]
    pub run: ForcibleArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    if !args.run.change.dry_run && app.config_path()?.is_file() {
        app.lock_config()?;
    }
    let file =
        if args.run.change.dry_run { Some(app.open_config()?) } else { init::complete(app)? };
    let Some(file) = file else {
        app.ui.set_result(json!({"result": "nothing-to-do"}));
        return Ok(());
    };
    let project = app.project(file, Strictness::Strict)?;
    if args.gen_inventory {
        return project.generate_inventory(app, &[], args.run.mode().overwrites_inventory);
    }

    let mut run = Run::new(app, project, args.run.mode())?;
    run.ready_ansible()?;
    let plan = run::plan_install(&mut run, args.run.force)?;
    let conclusion = run::carry_out(&mut run, &plan, &WORDING);
    let next = match conclusion {
        Ok(Conclusion::Done { is_verified: true, .. }) => Some("kubeconfig --merge"),
        Ok(Conclusion::Done { is_verified: false, .. }) => Some("status --wait"),
        _ => None,
    };
    run::conclude(&run, &plan, &WORDING, conclusion)?;
    if let Some(next) = next {
        app.ui.next_command(next);
    }
    Ok(())
}
