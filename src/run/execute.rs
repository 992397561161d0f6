//! Runs a plan's steps in order, each as the planner made it.

use anyhow::Result;

use super::{Errand, Run, cluster_secret, inventory, remember, steps, unless_refused};
use crate::plan::{Plan, Step};
use crate::report::Finding;
use crate::ui::interrupt;

pub(crate) fn execute(run: &mut Run, plan: &Plan, errand: &Errand) -> Result<()> {
    // The user may have thought about the plan for a long time.
    run.lock.check()?;
    inventory::save(run)?;
    run.save_config()?;
    if !plan.is_uninstall() {
        cluster_secret::fetch(run)?;
    }
    remember::begin(run, plan, errand)?;
    for (at, step) in plan.steps.iter().enumerate() {
        run.lock.keep_only(|master| step.view.host(master).is_some());
        run.lock.check()?;
        run.app.ui.heading(&format!("[{}/{}] {}", at + 1, plan.steps.len(), steps::title(step)));
        check_quorum(run, step)?;
        steps::work_of(step).run(run, step)?;
        interrupt::check()?;
    }
    run.lock.keep_only(|master| plan.end.host(master).is_some());
    remember::steps_done(run, plan, errand)
}

/// The plan's own check is by now out of date.
fn check_quorum(run: &Run, step: &Step) -> Result<()> {
    let Some(guard) = &step.guard else { return Ok(()) };
    let (access, cluster) = (run.access()?, &step.view.inside);
    let check = || {
        let live = run.api(&access, cluster).read_etcd();
        if let Err(why) = &live.etcd {
            let message = format!("etcd's members cannot be read, so this step is not safe: {why}");
            return Err(Box::new(
                Finding::error("quorum", message).fix(run.memory.record.way_back()),
            ));
        }
        guard.check(&run.roster(cluster, &live).seats())
    };
    unless_refused(run.patiently(check)?)
}
