//! `ooinstall uninstall`

use std::time::Instant;

use anyhow::Result;

use super::change_args::ForcibleArgs;
use crate::app::App;
use crate::plan::{Plan, running};
use crate::run::{self, CommandWording, Conclusion, Run, remember};

pub(super) fn run(app: &App, args: &ForcibleArgs) -> Result<()> {
    let mut run = Run::new(app, app.load_to_change(args.change.dry_run)?, args.mode())?;
    run.ready_ansible()?;
    let plan = run::plan_uninstall(&mut run, args.force)?;
    let name = run.memory.record.name.clone().or(run.cluster.config().name().map(str::to_owned));
    let wording = CommandWording {
        command: "uninstall",
        question: "Destroy this cluster and all that runs on it?",
        name_to_type: name.as_deref(),
        done: "Uninstalled",
    };
    let conclusion = carry_out(&mut run, &plan, &wording);
    run::conclude(&run, &plan, &wording, conclusion)
}

fn carry_out(run: &mut Run, plan: &Plan, wording: &CommandWording) -> Result<Conclusion> {
    if !run::agree(run, plan, wording)? {
        return Ok(Conclusion::OnlyShown);
    }
    if plan.steps.is_empty() {
        return Ok(Conclusion::NothingToDo);
    }
    let started = Instant::now();
    let cluster_id = running::cluster_id(&run.cluster, &run.survey, run.profile.family);
    run::execute(run, plan, wording)?;
    let is_verified = run::verify_gone(run, plan)?;
    remember::erase(run, plan, cluster_id.as_deref())?;
    Ok(Conclusion::Done { is_verified, took: started.elapsed() })
}
