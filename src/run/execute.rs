//! Runs a plan's steps in order, each as the planner made it.

use anyhow::Result;

use super::{
    CommandWording, Recorder, Run, cluster_secret, etcd_lead, inventory, remember, steps,
    unless_refused,
};
use crate::observed::Live;
use crate::plan::{Action, Guard, Plan, Step};
use crate::report::Finding;
use crate::ui::interrupt;

pub(crate) fn execute(run: &mut Run, plan: &Plan, wording: &CommandWording) -> Result<()> {
    // The user may have thought about the plan for a long time.
    run.lock.check()?;
    inventory::save(run)?;
    run.save_config()?;
    if !plan.is_uninstall() {
        cluster_secret::fetch(run)?;
    }
    let precedes_record =
        |step: &&Step| matches!(&step.action, Action::Script(work) if work.precedes_record);
    let early = plan.steps.iter().take_while(precedes_record).count();
    (0..early).try_for_each(|at| run_step(run, plan, at))?;
    remember::begin(run, plan, wording)?;
    (early..plan.steps.len()).try_for_each(|at| run_step(run, plan, at))?;
    run.lock.keep_only(|master| plan.end.host(master).is_some());
    remember::steps_done(run, plan, wording)
}

fn run_step(run: &mut Run, plan: &Plan, at: usize) -> Result<()> {
    let step = &plan.steps[at];
    run.lock.keep_only(|master| step.view.host(master).is_some());
    run.lock.check()?;
    run.app.ui.heading(&format!("[{}/{}] {}", at + 1, plan.steps.len(), steps::title(step)));
    if let Some(guard) = &step.guard {
        let live = check_quorum(run, step, guard)?;
        etcd_lead::move_away(run, step, &run.roster(&step.view.inside, &live));
    }
    steps::work_of(step).run(&mut Recorder::new(run, step), step)?;
    Ok(interrupt::check()?)
}

/// The plan's own check is by now out of date. Returns what etcd has said.
fn check_quorum(run: &Run, step: &Step, guard: &Guard) -> Result<Live> {
    let access = run.access()?;
    let cluster = &step.view.inside;
    let check = || {
        let live = run.api(&access, cluster).read_etcd();
        if let Err(why) = &live.etcd {
            let message = format!("etcd's members cannot be read, so this step is not safe: {why}");
            return Err(Box::new(
                Finding::error("quorum", message).fix(run.memory.record.way_back()),
            ));
        }
        guard.check(&run.roster(cluster, &live).seats())?;
        Ok(live)
    };
    unless_refused(run.patiently(check)?)
}
