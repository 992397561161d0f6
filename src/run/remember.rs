//! Keeps the record up to date through a run. What a later run must know if this one
//! is cut short is written before the step that makes it true.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::memory::{NotSaved, SecretState};
use super::observe::{installed_masters, recall};
use super::{CommandWording, Run, history, marks};
use crate::config::{Cluster, Host};
use crate::observed::{Live, Stage, usable_facts};
use crate::plan::{self, ChangeKind, Plan, Step, running};
use crate::record::{self, LastChange};
use crate::remote::this_user;
use crate::report::{Finding, Source};
use crate::variants::Operation;

/// Before the first step.
pub(super) fn begin(run: &mut Run, plan: &Plan, wording: &CommandWording) -> Result<()> {
    let cluster = run.cluster.clone();
    if plan.is_uninstall() {
        return marks::set(
            run,
            &plan.end.inside.managed_hosts().collect::<Vec<_>>(),
            Some(Stage::Uninstalling),
        );
    }
    history::begin(run, wording)?;
    let added: HashSet<&str> = plan.hosts(ChangeKind::Added).collect();
    run.memory.record = plan::expect(&run.roster(&cluster, &Live::unasked()), plan);
    let record = &mut run.memory.record;
    if plan.hosts(ChangeKind::Upgraded).next().is_some() {
        record.upgrading_to = Some(cluster.version().to_owned());
    }
    note_author(run, wording);
    save(run, &cluster)?;

    // An install that is only verified must not make its hosts look as if their setup had not
    // ended.
    let is_joining = |host: &&Host| {
        added.contains(host.connect_to())
            || (plan.has_playbooks() || plan.has_tasks()) && marks::is_marked_unfinished(run, host)
    };
    let joining: Vec<&Host> = cluster.managed_hosts().filter(is_joining).collect();
    marks::set(run, &joining, Some(Stage::Joining))
}

/// After a step has installed, joined or upgraded its hosts.
pub(super) fn set_up(run: &mut Run, step: &Step) -> Result<()> {
    let cluster = &step.view.inside;
    let hosts = step.targets();
    let unread = run.profile.engine.map(|engine| engine.variables().manifest);
    run.memory.record.variables.note(cluster, hosts.iter().copied(), unread);
    if step.operation() == Some(Operation::Upgrade) {
        return Ok(());
    }
    // They can now say who they are.
    let answering =
        hosts.iter().filter(|host| usable_facts(&run.survey, host.connect_to()).is_ok());
    let answering =
        cluster.with_hosts(|all| *all = answering.map(|host| (*host).clone()).collect());
    let answers = run.survey_of(&answering)?;
    run.survey.extend(answers.into_iter().filter(|(_, facts)| facts.is_ok()));
    if step.operation() == Some(Operation::Install) {
        open_record(run)?;
        run.memory.record.config = Some(run.project.file.source.text.clone());
        let unfinished: Vec<&Host> =
            hosts.iter().copied().filter(|host| marks::is_marked_unfinished(run, host)).collect();
        marks::set(run, &unfinished, Some(Stage::Unverified))?;
    }
    learn(run, cluster, &Live::unasked());
    save(run, cluster)
}

/// After the last step. The strays are now gone for good.
pub(super) fn steps_done(run: &mut Run, plan: &Plan, wording: &CommandWording) -> Result<()> {
    let removed: Vec<String> = plan.hosts(ChangeKind::Removed).map(str::to_owned).collect();
    if plan.is_uninstall() || removed.is_empty() {
        return Ok(());
    }
    history::removed(run, plan, wording)?;
    forget(run, &plan.end.inside, &removed)
}

pub(super) fn forget(run: &mut Run, cluster: &Cluster, hosts: &[String]) -> Result<()> {
    for host in hosts {
        run.memory.record.hosts.remove(host);
    }
    save(run, cluster)
}

/// After verification. `reading` is what that saw, unless the user wanted none.
pub(crate) fn finish(
    run: &mut Run,
    plan: &Plan,
    reading: Option<&Live>,
    wording: &CommandWording,
) -> Result<()> {
    let cluster = &plan.end.inside;
    open_record(run)?;
    learn(run, cluster, reading.unwrap_or(&Live::unasked()));
    note_end(run, wording);
    let record = &mut run.memory.record;
    let is_version_verified =
        reading.is_some() && plan.demands_version && plan.excused_hosts().next().is_none();
    if is_version_verified {
        record.upgrading_to = None;
    }
    if reading.is_some() {
        record.release_snapshots();
    }
    if plan.hosts(ChangeKind::Rebooted).next().is_some() {
        record.reboots = None;
    }
    if reading.is_some()
        && let SecretState::OutOfReach(why) = &run.memory.secret
    {
        run.refuse_unless_waived(Some(not_saved(why)))?;
    }
    // A command that does not add hosts has not finished their join either.
    let finished: HashSet<&str> = plan
        .changes
        .iter()
        .filter(|change| change.kind != ChangeKind::Upgraded && !plan.is_upkeep)
        .map(|change| change.host.as_str())
        .collect();
    save_as_applied(run, plan, |host| finished.contains(host.connect_to()))
}

/// For a plan with no steps: records a cluster that has no record yet, and what has been learnt
/// since.
pub(crate) fn unchanged(
    run: &mut Run,
    plan: &Plan,
    live: &Live,
    wording: &CommandWording,
) -> Result<()> {
    let is_first = !run.memory.is_from_the_cluster();
    learn(run, &plan.end.inside, live);
    history::begin(run, wording)?;
    if run.memory.record.last_change.is_none() {
        note_end(run, wording);
    }
    save_as_applied(run, plan, |_| false)?;
    if is_first && run.memory.is_from_the_cluster() {
        run.app.ui.say("The cluster now has a record of itself; nothing was restarted.");
    }
    Ok(())
}

/// After a restore has put an older record into the cluster. What is known of the hosts is newer,
/// and the `lost` among them are as good as removed.
pub(super) fn restored(run: &mut Run, cluster: &Cluster, lost: &[String]) -> Result<()> {
    run.survey.extend(run.survey_of(&cluster.only(Host::is_master))?);
    let present = std::mem::take(&mut run.memory.record);
    // One that cannot be read is replaced.
    let _ = super::until(super::PATIENCE.min(run.timeout()), || {
        recall(run);
        if run.memory.was_asked() { Ok(()) } else { Err(()) }
    })?;
    let record = &mut run.memory.record;
    record.hosts.extend(present.hosts);
    if present.config.is_some() {
        record.config = present.config;
        record.config_in_effect = present.config_in_effect;
    }
    (record.last_change, record.last_snapshot) = (present.last_change, present.last_snapshot);
    // Folders have seen the newer history, whichever data the cluster goes back to.
    if present.history.changes.keys().last() >= record.history.changes.keys().last() {
        record.history = present.history;
    }
    record.first_snapshots = present.first_snapshots;
    (record.upgrading_to, record.reboots) = (present.upgrading_to, None);
    for master in
        run.cluster.masters().filter(|master| lost.iter().any(|lost| lost == master.connect_to()))
    {
        let identity = record.hosts.entry(master.connect_to().to_owned()).or_default();
        (identity.member, identity.is_master, identity.is_leaving) = (None, true, true);
    }
    save(run, cluster)
}

/// For a cluster whose config has just been written from it. `is_new` if it had no record.
pub(super) fn adopted(run: &mut Run, wording: &CommandWording, is_new: bool) -> Result<()> {
    let cluster = run.cluster.clone();
    if is_new {
        note_end(run, wording);
        run.memory.record.config = Some(run.project.file.source.text.clone());
        save(run, &cluster)?;
        marks::set(run, &cluster.managed_hosts().collect::<Vec<_>>(), Some(Stage::Member))?;
    }
    history::adopted(run)?;
    let bytes = record::encode(&run.memory.record)?;
    run.memory.write_copy(&bytes)
}

/// After an uninstall.
pub(crate) fn erase(run: &mut Run, plan: &Plan, cluster_id: Option<&str>) -> Result<()> {
    marks::set(run, &plan.end.inside.managed_hosts().collect::<Vec<_>>(), None)?;
    run.memory.erase(cluster_id);
    Ok(())
}

/// Writes the record through one of the masters of `cluster`, and then its copy.
pub(super) fn save(run: &mut Run, cluster: &Cluster) -> Result<()> {
    let Some(access) = run.project.variant.access(cluster) else { return Ok(()) };
    if let Some(id) = running::cluster_id(cluster, &run.survey, run.profile.family) {
        run.memory.record.cluster_id = Some(id);
    }
    if run.memory.is_saved() {
        return Ok(());
    }
    run.lock.check()?;
    let bytes = match record::encode(&run.memory.record) {
        Ok(bytes) => bytes,
        Err(why) => return run.refuse_unless_waived(Some(not_saved(&why.to_string()))),
    };
    let masters = installed_masters(run, cluster);
    let write = || match run.memory.write_secret(&run.api(&access, &masters), &bytes) {
        Ok(state) => Ok(Some(state)),
        Err(NotSaved::Overtaken) => Ok(None),
        Err(NotSaved::Failed(why)) => Err(why),
    };
    run.memory.secret = match run.patiently(write)? {
        Ok(Some(state)) => state,
        Ok(None) => {
            let finding = Finding::error(
                "locked",
                "someone else has changed the cluster's record during this run, so it stops",
            );
            bail!(finding.fix("once they have finished, run the same command again"));
        }
        Err(why) => {
            run.refuse_unless_waived(Some(not_saved(&why)))?;
            SecretState::Waived
        }
    };
    run.memory.write_copy(&bytes)
}

/// Saves the config as the one last applied, and marks each host that is ours as a member.
fn save_as_applied(run: &mut Run, plan: &Plan, has_finished: impl Fn(&Host) -> bool) -> Result<()> {
    let cluster = &plan.end.inside;
    // Without verification, the survey is still that from before a change of settings.
    let leaves_settings = plan.settings.is_empty()
        && plan::has_pending_settings(&run.roster(&run.cluster, &Live::unasked()), &run.profile);
    let record = &mut run.memory.record;
    let is_whole = plan.holds.is_empty() && cluster.hosts().iter().all(|host| !host.is_stray);
    if is_whole && !plan.is_upkeep && !run.review.is_old {
        record.config_in_effect = record.applied_settings().filter(|_| leaves_settings).cloned();
        record.config = Some(run.project.file.source.text.clone());
    }
    note_cluster(run);
    save(run, cluster)?;

    marks::mark_members(run, plan, has_finished)?;
    run.memory.retire_released_state();
    Ok(())
}

/// A cluster that has just come up can be asked for the first time.
fn open_record(run: &mut Run) -> Result<()> {
    if run.memory.was_asked() {
        return Ok(());
    }
    let ours = run.memory.record.last_change.clone();
    let findings: Vec<Finding> =
        recall(run).into_iter().map(|finding| run.app.waived(finding)).collect();
    run.memory.record.last_change = ours;
    run.app.report(&findings, &Source::default(), "the cluster's record")
}

fn learn(run: &mut Run, cluster: &Cluster, live: &Live) {
    if let Some(access) = run.project.variant.access(cluster) {
        run.memory.record = plan::learn(&run.roster(cluster, live), &access);
    }
}

fn note_author(run: &mut Run, wording: &CommandWording) {
    run.memory.record.last_change = Some(LastChange {
        by: this_user(),
        at: jiff::Timestamp::now().strftime("%F %T UTC").to_string(),
        command: wording.command.to_owned(),
        is_finished: false,
    });
    note_cluster(run);
}

fn note_end(run: &mut Run, wording: &CommandWording) {
    if run.memory.record.last_change.is_none() {
        note_author(run, wording);
    }
    if let Some(change) = &mut run.memory.record.last_change {
        change.is_finished = true;
    }
}

/// A config with no name leaves the cluster the one that it has.
fn note_cluster(run: &mut Run) {
    let record = &mut run.memory.record;
    record.variant = Some(run.profile.name.to_owned());
    if let Some(name) = run.cluster.config().name() {
        record.name = Some(name.to_owned());
    }
}

fn not_saved(why: &str) -> Finding {
    let finding =
        Finding::error("no-record", format!("the cluster's record cannot be written: {why}"));
    finding.fix("run the same command again; `--skip-check no-record` goes on with only the copy beside this config")
}
