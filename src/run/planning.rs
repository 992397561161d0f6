//! Gathers what a plan needs, preflight included, and has the planner make it.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::history::{self, Intent};
use super::preflight::{Examiner, Occasion};
use super::releases::{ReleaseSite, Settled};
use super::{Run, facts, observe, unless_refused, workloads};
use crate::app::ansible::any_ansible;
use crate::config::Host;
use crate::observed::{Live, usable_facts};
use crate::plan::{self, Adding, InstallRequest, Plan, Request, left_out, running};
use crate::remote::{ASKS_FOR_REBOOT, Target};
use crate::report::Finding;
use crate::ui::interrupt;
use crate::variants::{Script, ScriptName};

/// For a running cluster. Also returns the reading that the plan rests on.
pub(crate) fn plan_change(run: &mut Run, mut request: Request) -> Result<(Plan, Live)> {
    let dead: Vec<String> =
        if request.are_dead { request.leaving.iter().cloned().collect() } else { Vec::new() };
    let mut live = observe_installed(run, &dead, &request.leaving)?;
    unless_refused(left_out::refuse_change(&run.roster(&run.cluster, &live), &request))?;
    let access = run.access()?;
    if request.leaving.is_empty() {
        pin_release(run)?;
    }
    observe::add_strays(run, &mut live, request.prunes)?;
    if request.configures {
        observe::read_addons_and_dns(run, &mut live)?;
    }
    request.skips_labels = skips_labels(run);
    if let Some(rebooting) = &mut request.rebooting
        && rebooting.order.if_needed
        && !rebooting.order.asks_first()
    {
        let roster = run.roster(&run.cluster, &live);
        let concerned = run.cluster.hosts().iter().filter(|host| rebooting.concerns(&roster, host));
        let remote = &run.remote;
        let needs_none = |target: &Target| remote.says_yes(target, ASKS_FOR_REBOOT) == Ok(false);
        rebooting.needless = hosts_passing(run, concerned.collect(), needs_none)?;
    }

    let app = run.app;
    let waives = |id: &str| app.waives(id);
    let examined =
        unless_refused(plan::examined(&run.roster(&run.cluster, &live), &request, &waives))?;
    if !examined.upgrading.is_empty() {
        examine(run, &examined.upgrading, Occasion::Upgrade)?;
    }
    if !examined.joining.is_empty() || !examined.sharing.is_empty() {
        examine_newcomers(run, &examined.joining, &examined.sharing, Occasion::Join)?;
    }
    let may_drain = !request.leaving.is_empty()
        || request.prunes
        || !examined.upgrading.is_empty()
        || request.rebooting.is_some();
    let api = run.api(&access, &run.cluster);
    if may_drain && let Ok(lead) = api.lead(&live) {
        // An old API has no budgets, and a drain that one blocks names it anyway.
        live.spent_budgets = api.spent_budgets(lead).unwrap_or_default();
    }
    let plan = plan::change(
        &run.roster(&run.cluster, &live),
        run.project.variant,
        &access,
        &request,
        &waives,
    );
    let mut plan = unless_refused(plan)?;
    workloads::examine(run, &access, &live, &request, &mut plan);
    let named = if let Adding::Only(named) = &request.adding { Some(named) } else { None };
    history::review(run, &live, &mut plan, &Intent { takes_all: request.configures, named });
    Ok((plan, live))
}

pub(crate) fn plan_install(run: &mut Run, is_forced: bool) -> Result<Plan> {
    super::connect(run, &[])?;
    // The planner refuses that, and says better why the masters differ.
    if running::refuse_unfinished_restore(&run.survey, run.profile.family).is_ok() {
        unless_refused(left_out::refuse_any(&run.survey))?;
    }
    let mut live = super::observe(run, &[])?;
    observe::read_addons_and_dns(run, &mut live)?;
    let hosts: Vec<String> = run.survey.keys().cloned().collect();
    facts::fill(run, &hosts);
    refuse_impossible_edits(run, &live, &HashSet::new())?;

    let app = run.app;
    let variant = run.project.variant;
    let request = InstallRequest {
        is_forced,
        skips_labels: skips_labels(run),
        is_config_unchanged: run.memory.record.config.as_ref()
            == Some(&run.project.file.source.text),
        waives: &|id| app.waives(id),
    };
    // The planner asks again; asked now, a refusal comes before the wait for preflight.
    unless_refused(plan::refuse_install(&run.roster(&run.cluster, &live), variant, &request))?;
    pin_release(run)?;
    let chosen_network = examine_newcomers(run, &hosts, &[], Occasion::Install)?;
    let mut plan =
        unless_refused(plan::install(&run.roster(&run.cluster, &live), variant, &request))?;
    plan.notes.extend(chosen_network);
    history::review(run, &live, &mut plan, &Intent { takes_all: true, named: None });
    run.save_config()?;
    Ok(plan)
}

pub(crate) fn plan_uninstall(run: &mut Run, is_forced: bool) -> Result<Plan> {
    super::connect(run, &[])?;
    super::require_all_hosts(run)?;
    let live = super::observe(run, &[])?;
    refuse_other_variant(run)?;
    let hosts: Vec<String> = run.survey.keys().cloned().collect();
    facts::fill(run, &hosts);
    let roster = run.roster(&run.cluster, &live);
    let waives = |id: &str| run.app.waives(id);
    unless_refused(plan::uninstall(&roster, run.project.variant, is_forced, &waives))
}

/// It needs no API, which expired certificates have brought down.
pub(crate) fn plan_renewal(run: &mut Run) -> Result<Plan> {
    if run.profile.engine.is_none() {
        let message = format!("ooinstall cannot renew the certificates of {}", run.profile.name);
        bail!(
            Finding::error("unsupported", message)
                .fix("use its own procedure; the manual's \"Maintenance\" names each variant's")
        );
    }
    let mut live = observe_installed(run, &[], &HashSet::new())?;
    unless_refused(left_out::refuse_any(&run.survey))?;
    observe::add_strays(run, &mut live, false)?;
    let roster = run.roster(&run.cluster, &live);
    let installed = run.cluster.hosts().iter().filter(|host| roster.is_installed(host));
    let expiring = hosts_saying_yes(run, installed.collect(), ScriptName::IsKubeletExpiring)?;
    unless_refused(plan::renewal(&roster, run.project.variant, &expiring))
}

/// Refuses a config that is not that of an installed cluster, or asks for what cannot change.
fn observe_installed(run: &mut Run, dead: &[String], leaving: &HashSet<String>) -> Result<Live> {
    super::connect(run, dead)?;
    run.access()?;
    unless_refused(running::refuse_unfinished_restore(&run.survey, run.profile.family))?;
    unless_refused(left_out::refuse_undecided(&run.survey))?;
    let live = super::observe(run, dead)?;
    refuse_other_variant(run)?;
    refuse_impossible_edits(run, &live, leaving)?;
    unless_refused(running::require_installed(&run.cluster, &run.survey, run.profile.family))?;
    Ok(live)
}

/// Those of the hosts, by `connect_to`, on which the script prints `yes`.
pub(super) fn hosts_saying_yes(
    run: &Run,
    hosts: Vec<&Host>,
    name: ScriptName,
) -> Result<HashSet<String>> {
    let remote = &run.remote;
    hosts_passing(run, hosts, |target| {
        remote.script_says_yes(target, &Script::new(name)) == Ok(true)
    })
}

/// One that has not answered before is not asked.
fn hosts_passing(
    run: &Run,
    mut hosts: Vec<&Host>,
    test: impl Fn(&Target) -> bool + Sync,
) -> Result<HashSet<String>> {
    hosts.retain(|host| usable_facts(&run.survey, host.connect_to()).is_ok());
    let targets = Target::all(&run.cluster, hosts);
    let answers = run.remote.in_parallel(&targets, test);
    interrupt::check()?;
    let passing = targets.into_iter().zip(answers).filter(|(_, passes)| *passes);
    Ok(passing.map(|(target, _)| target.name).collect())
}

/// `--no-verify` spares new nodes a look through the API, where the playbooks have labelled them.
fn skips_labels(run: &Run) -> bool {
    run.app.options.no_verify && run.profile.playbooks_label
}

/// Looks up the patch release, if the config names none.
pub(super) fn pin_release(run: &mut Run) -> Result<()> {
    let settled = ReleaseSite::of(run).choose_patch_release()?;
    run.put_in_config(&settled)
}

pub(super) fn refuse_impossible_edits(
    run: &Run,
    live: &Live,
    leaving: &HashSet<String>,
) -> Result<()> {
    let mut findings = running::other_networks(&run.cluster, &run.profile, &run.survey);
    // Those come first, since they say better why.
    if findings.is_empty() {
        let is_leaving = |host: &Host| leaving.contains(host.connect_to());
        let roster = run.roster(&run.cluster, live);
        findings = plan::impossible_edits(&roster, &run.profile, is_leaving);
        findings.extend(plan::edited_facts(&roster, &run.profile, is_leaving));
    }
    let source = &run.project.file.source;
    run.app.report(&findings, source, &source.name)
}

fn refuse_other_variant(run: &Run) -> Result<()> {
    run.refuse_unless_waived(running::other_variant(
        &run.cluster,
        &run.profile,
        &run.survey,
        &run.memory.record,
    ))
}

/// Finds the missing facts of the hosts that are about to be installed, and runs preflight on them
/// and on `others`. The former's facts go into the project's config, which is not yet saved. So does
/// the pod network that a new cluster gets, which the returned note tells of.
pub(super) fn examine_newcomers(
    run: &mut Run,
    hosts: &[String],
    others: &[String],
    occasion: Occasion,
) -> Result<Option<Finding>> {
    facts::fill(run, hosts);
    let choice = examine(run, &[hosts, others].concat(), occasion)?;
    facts::keep(run, hosts)?;
    let Some((network, note)) = choice else { return Ok(None) };
    run.put_in_config(&network)?;
    Ok(Some(note))
}

fn examine(run: &Run, hosts: &[String], occasion: Occasion) -> Result<Option<(Settled, Finding)>> {
    let app = run.app;
    let variant = run.project.variant;
    let ansible = || any_ansible(app, variant, &run.cluster, &run.project.file);
    let examiner =
        Examiner { app, remote: &run.remote, variant, survey: &run.survey, ansible: &ansible };
    let hosts: Vec<&Host> = facts::named(&run.cluster, hosts);
    Ok(examiner.examine(&run.cluster, &hosts, occasion)?.choice)
}
