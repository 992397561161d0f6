//! `ooinstall uninstall`

use std::time::Instant;

use anyhow::Result;

use super::change_args::ChangeArgs;
use crate::app::App;
use crate::plan::{Plan, running};
use crate::run::{self, Conclusion, Errand, Run, remember};

pub(super) fn run(app: &App, args: &ChangeArgs) -> Result<()> {
    let mut run = Run::new(app, app.load_to_change(args.dry_run)?, args.mode())?;
    run.ready_ansible()?;
    let plan = run::plan_uninstall(&mut run, args.force)?;
    let name = run.memory.record.name.clone().or(run.cluster.config().name().map(str::to_owned));
    let errand = Errand {
        command: "uninstall",
        question: "Destroy this cluster and all that runs on it?",
        name_to_type: name.as_deref(),
        done: "Uninstalled",
    };
    let conclusion = carry_out(&mut run, &plan, &errand);
    run::conclude(&run, &plan, &errand, conclusion)
}

fn carry_out(run: &mut Run, plan: &Plan, errand: &Errand) -> Result<Conclusion> {
    if !run::agree(run, plan, errand)? {
        return Ok(Conclusion::OnlyShown);
    }
    if plan.steps.is_empty() {
        return Ok(Conclusion::NothingToDo);
    }
    let (started, cluster_id) =
        (Instant::now(), running::cluster_id(&run.cluster, &run.survey, run.profile.family));
    run::execute(run, plan, errand)?;
    let is_verified = run::verify_gone(run, plan)?;
    remember::erase(run, plan, cluster_id.as_deref())?;
    Ok(Conclusion::Done { is_verified, took: started.elapsed() })
}
