//! Shows a plan and asks about it, and at the end says what came of it.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::{Run, file_changes, remember, show};
use crate::app::OutputFormat;
use crate::config::range;
use crate::observed::Live;
use crate::plan::Plan;
use crate::plan::health::{self, Demand};
use crate::report::{Finding, Source, list};
use crate::ui;

/// A command's words for its plan.
pub(crate) struct CommandWording<'a> {
    pub command: &'a str,
    pub question: &'a str,
    /// What must be typed to go on, where a yes is too easy.
    pub name_to_type: Option<&'a str>,
    /// As in "Removed".
    pub done: &'a str,
}

/// What came of a plan.
#[derive(Clone, Copy)]
pub(crate) enum Conclusion {
    OnlyShown,
    NothingToDo,
    Done { is_verified: bool, took: Duration },
}

/// Takes a plan for a running cluster from its showing to its record. `live` is the reading that it
/// rests on.
pub(crate) fn confirm_and_run(
    run: &mut Run,
    plan: &Plan,
    live: &Live,
    wording: &CommandWording,
) -> Result<()> {
    let conclusion = if plan.steps.is_empty() {
        leave_unchanged(run, plan, live, wording)
    } else {
        carry_out(run, plan, wording)
    };
    conclude(run, plan, wording, conclusion)
}

pub(crate) fn carry_out(
    run: &mut Run,
    plan: &Plan,
    wording: &CommandWording,
) -> Result<Conclusion> {
    if !agree(run, plan, wording)? {
        return Ok(Conclusion::OnlyShown);
    }
    let started = Instant::now();
    super::execute(run, plan, wording)?;
    let reading = super::verify(run, plan)?;
    remember::finish(run, plan, reading.as_ref(), wording)?;
    Ok(Conclusion::Done { is_verified: reading.is_some(), took: started.elapsed() })
}

fn leave_unchanged(
    run: &mut Run,
    plan: &Plan,
    live: &Live,
    wording: &CommandWording,
) -> Result<Conclusion> {
    if !agree(run, plan, wording)? {
        return Ok(Conclusion::OnlyShown);
    }
    // The config may have gained a host that the cluster already has.
    if plan.holds.is_empty() {
        run.save_config()?;
    }
    remember::unchanged(run, plan, live, wording)?;
    require_health(run, plan, live)?;
    Ok(Conclusion::NothingToDo)
}

/// Shows the plan, and asks if it has steps. Returns false for a dry run, and fails if the user
/// says no or the plan has a refusal.
pub(crate) fn agree(run: &mut Run, plan: &Plan, wording: &CommandWording) -> Result<bool> {
    if plan.has_playbooks() {
        run.ready_ansible()?;
    }
    if run.mode.is_dry_run {
        run.file_changes = file_changes::of(run, plan)?;
    } else {
        file_changes::require_rendering(run, plan)?;
    }
    show::plan(run, plan)?;
    let refusals: Vec<Finding> =
        plan.refusals.iter().map(|refusal| run.app.waived(refusal.clone())).collect();
    run.app.report(&refusals, &Source::default(), "the plan; no host was changed")?;
    if run.mode.is_dry_run {
        return Ok(false);
    }
    if run.app.ui.is_interactive() && !plan.steps.is_empty() && !ask(run, wording)? {
        bail!(Finding::error("cancelled", "no host was changed"));
    }
    Ok(true)
}

/// Says what was done, or fails if it was not, or not in full.
pub(crate) fn conclude(
    run: &Run,
    plan: &Plan,
    wording: &CommandWording,
    conclusion: Result<Conclusion>,
) -> Result<()> {
    let ui = &run.app.ui;
    if run.mode.format == OutputFormat::Json {
        ui.set_result(show::json(run, plan, conclusion.as_ref().ok()));
    }
    match conclusion? {
        Conclusion::OnlyShown => return Ok(()),
        Conclusion::NothingToDo => {}
        Conclusion::Done { is_verified, took } => {
            if !plan.reminders().is_empty() {
                ui.say("");
                ui.findings(&plan.reminders(), &Source::default());
            }
            let down = range::compress(plan.excused_hosts());
            let proof = match (is_verified, down.is_empty()) {
                (true, true) => "and verified".into(),
                (true, false) => format!("and verified, except for {}", list(down)),
                (false, _) => "but NOT verified".into(),
            };
            let extent = if plan.holds.is_empty() { "" } else { " in part" };
            ui.success(&format!("\n{}{extent} {proof}, in {}.", wording.done, ui::duration(took)));
        }
    }
    if !plan.holds.is_empty() {
        bail!(Finding::error("held", "part of the change is held back, as shown above"));
    }
    Ok(())
}

fn ask(run: &Run, wording: &CommandWording) -> Result<bool> {
    let ui = &run.app.ui;
    let Some(wanted) = wording.name_to_type else { return ui.confirm(wording.question, false) };
    let question = format!("{} Type its name, {wanted}, to go on:", wording.question);
    let check = |typed: &str| match typed {
        "" => Ok(false),
        typed if typed == wanted => Ok(true),
        _ => Err(Box::new(Finding::error("", "that is not its name; Enter alone cancels"))),
    };
    ui.input(ui::ask::Prompt::new(&question), "", check)
}

/// Having nothing to do is no success on a cluster that is down.
fn require_health(run: &Run, plan: &Plan, live: &Live) -> Result<()> {
    if run.app.options.no_verify {
        return Ok(());
    }
    let unjudged = run
        .cluster
        .hosts()
        .iter()
        .filter(|host| host.is_stray || plan.end.host(host.connect_to()).is_none());
    let unjudged = unjudged.map(|host| host.connect_to().to_owned()).collect();
    let demand = Demand {
        down: Some(&unjudged),
        accepts_any_version: true,
        is_virtual_ip_to_come: plan.is_virtual_ip_to_come,
        ..Demand::default()
    };
    let access = run.access()?;
    let roster = run.roster(&run.cluster, live);
    let mut verdict = health::judge(&roster, &access, &demand, None);
    if verdict.problems.is_empty() {
        let services = run.api(&access, &run.cluster).services(live);
        verdict = health::judge(&roster, &access, &demand, Some(&services));
    }
    if verdict.problems.is_empty() {
        return Ok(());
    }
    run.app.ui.findings(&verdict.findings(), &Source::default());
    let finding =
        Finding::error("unhealthy", "there is nothing to change, but the cluster is not healthy");
    bail!(finding.fix("see `ooinstall status`"))
}
