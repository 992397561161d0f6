//! Reads the record and the running cluster, and works out who is who.

use std::collections::HashSet;

use anyhow::Result;

use super::memory::SecretState;
use super::{Run, facts, unless_refused};
use crate::config::{Cluster, Fact, Host};
use crate::observed::{Live, Mark, NoAnswer, Presence, Stage, decide_sides_by, presence};
use crate::plan::{self, guards, running};
use crate::record::ReleasedState;
use crate::remote::Target;
use crate::report::{Finding, Secrets, Severity, Source};

/// For a command that changes the cluster: refuses whatever shows that this config is not this
/// cluster's.
pub(crate) fn observe(run: &mut Run, dead: &[String]) -> Result<Live> {
    let findings = recall(run);
    refuse_record(run, findings)?;
    ignore_successors(run, dead);
    let live = read(run)?;
    if live.nodes.is_ok() && !run.memory.was_asked() {
        require_record(run)?;
    }

    if let Some(finding) = run.memory.absence()
        && finding.severity == Severity::Warning
    {
        run.app.ui.finding(finding);
    }

    let roster = run.roster(&run.cluster, &live);
    unless_refused(guards::refuse_mistaken_identities(&roster))?;
    run.refuse_unless_waived(guards::foreign_balancer(&roster))?;
    if let Some(finding) = take_in(run, &live) {
        run.app.ui.finding(finding);
    }
    run.refuse_unless_waived(running::other_name(&run.cluster, &run.memory.record))?;
    Ok(live)
}

/// Loads the record, and returns what is wrong with it.
pub(crate) fn recall(run: &mut Run) -> Vec<Finding> {
    let stored = match run.project.variant.access(&run.cluster) {
        Some(access) => run.api(&access, &installed_masters(run, &run.cluster)).read_record(),
        None => Err(NoAnswer::CouldNotAsk("this variant has no API".into())),
    };
    let id = running::cluster_id(&run.cluster, &run.survey, run.profile.family);
    run.memory.load(stored, id.as_deref())
}

/// Gives the hosts the names that their nodes have, and brings the record, unsaved, up to date.
pub(crate) fn take_in(run: &mut Run, live: &Live) -> Option<Finding> {
    let warning = take_in_released_state(run, live).err();
    let roster = run.roster(&run.cluster, live);
    let known = |host: &Host, fact| match (fact, roster.node(host)) {
        (Fact::Hostname, Some(node)) => Some(node.name.clone()),
        // A blank machine joins with the address that it has now.
        (Fact::Ip, _) if roster.presence(host) == Presence::Blank && !host.is_master() => None,
        (Fact::Ip, Some(node)) => Some(node.address?.to_string()),
        (Fact::Ip, None) if roster.facts(host).is_none() => {
            Some(roster.record.identity(host)?.address?.to_string())
        }
        _ => None,
    };
    let named = facts::filled(&run.cluster, &facts::wanted(&run.profile), known);
    // The facts of a blank node wait for preflight. A balancer's decide where the API is to be.
    let is_settled = |host: &&Host| {
        roster.is_inside(host) || roster.is_ours(host) || !roster.is_joining_kind(host)
    };
    let settled = run.cluster.hosts().iter().filter(is_settled);
    let settled: Vec<String> = settled.map(|host| host.connect_to().to_owned()).collect();
    if let Some(access) = run.project.variant.access(&run.cluster) {
        run.memory.record = plan::learn(&roster, &access);
    }
    run.cluster = named;
    facts::fill(run, &settled);
    warning.map(|warning| *warning)
}

/// Adds the strays to the run's cluster. Only those that are to be pruned are contacted, and then
/// the cluster is read again, since they may be its masters.
pub(crate) fn add_strays(run: &mut Run, live: &mut Live, prunes: bool) -> Result<()> {
    let strays = run.roster(&run.cluster, live).strays(prunes);
    if strays.is_empty() {
        return Ok(());
    }
    let mut secrets = Secrets::default();
    for stray in &strays {
        secrets.spare_host(stray.connect_to());
    }
    run.app.ui.hide(secrets);
    if prunes {
        survey_strays(run, &strays)?;
    }
    run.cluster = run.cluster.with_hosts(|hosts| hosts.extend(strays));
    if prunes {
        let masters = run
            .cluster
            .masters()
            .filter(|master| master.is_stray && run.survey.contains_key(master.connect_to()));
        if !run.mode.is_dry_run {
            run.lock.take(&run.remote, Target::all(&run.cluster, masters))?;
        }
        *live = read(run)?;
    }
    Ok(())
}

pub(crate) fn read_addons_and_dns(run: &Run, live: &mut Live) -> Result<()> {
    if run.profile.engine.is_some() {
        let access = run.access()?;
        let api = run.api(&access, &run.cluster);
        let lead = api.lead(live);
        (live.addons, live.dns) =
            run.remote.both(|| api.addons(lead.clone()?), || api.dns(lead.clone()?));
    }
    Ok(())
}

/// The masters that can be asked for the record. One that is half installed may serve an API of its
/// own.
pub(super) fn installed_masters(run: &Run, cluster: &Cluster) -> Cluster {
    let wanted = if run.profile.detect.is_empty() { Presence::Traces } else { Presence::Installed };
    cluster.only(|host| {
        host.is_master() && presence(&run.survey, host.connect_to(), run.profile.family) == wanted
    })
}

pub(super) fn read(run: &Run) -> Result<Live> {
    let has_no_cluster = |master: &Host| {
        matches!(
            presence(&run.survey, master.connect_to(), run.profile.family),
            Presence::Blank | Presence::Foreign
        )
    };
    match run.project.variant.access(&run.cluster) {
        Some(access) if !run.cluster.masters().all(has_no_cluster) => {
            run.api(&access, &run.cluster).read()
        }
        _ => Ok(Live::unasked()),
    }
}

/// The API serves, so a copy that may be out of date will not do.
fn require_record(run: &mut Run) -> Result<()> {
    let mut findings = recall(run);
    if let SecretState::OutOfReach(why) = &run.memory.secret {
        let finding =
            Finding::error("no-record", format!("the cluster's record cannot be read: {why}"));
        findings.push(
            finding
                .fix("try again; `--skip-check no-record` goes on with the copy beside this config, if there is one"),
        );
        run.memory.secret = SecretState::Waived;
    }
    refuse_record(run, findings)
}

/// Fails with what is wrong with the record, unless the user has waived it.
fn refuse_record(run: &Run, findings: Vec<Finding>) -> Result<()> {
    let findings: Vec<Finding> =
        findings.into_iter().map(|finding| run.app.waived(finding)).collect();
    run.app.report(&findings, &Source::default(), "the cluster's record; no host was changed")
}

/// The address of a dead host may have gone to another machine, whose answers are not the dead
/// one's.
pub(super) fn ignore_successors(run: &mut Run, dead: &[String]) {
    let unasked = Live::unasked();
    let roster = run.roster(&run.cluster, &unasked);
    let own_id = running::cluster_id(&run.cluster, &run.survey, run.profile.family);
    let is_successor = |host: &&Host| {
        roster.contradicted_name(host).is_some()
            || roster.is_marked_for_another(host, own_id.as_deref())
    };
    let successors = run.cluster.hosts().iter().filter(is_successor);
    let successors: HashSet<&str> = successors.map(Host::connect_to).collect();
    for host in dead.iter().filter(|host| successors.contains(host.as_str())) {
        run.survey.shift_remove(host);
    }
}

fn take_in_released_state(run: &mut Run, live: &Live) -> Result<(), Box<Finding>> {
    // That file went by the config's name, which may since have been given to another cluster.
    let is_ours = |state: &ReleasedState| {
        let variant = state.variant.as_deref().map(|name| run.app.variants.find(name));
        variant.is_none_or(|variant| {
            variant.is_ok_and(|variant| variant.profile().family == run.profile.family)
        })
    };
    let Some(state) = run.memory.released_state(is_ours)? else { return Ok(()) };
    run.memory.record = plan::take_over(&run.roster(&run.cluster, live), &state);
    run.memory.record.variant.clone_from(&state.variant);
    for host in &state.unfinished {
        if let Some(Ok(facts)) = run.survey.get_mut(host) {
            facts.mark.get_or_insert(Mark { cluster: None, name: None, stage: Stage::Joining });
        }
    }
    Ok(())
}

fn survey_strays(run: &mut Run, strays: &[Host]) -> Result<()> {
    let reachable = run.cluster.with_hosts(|hosts| {
        *hosts = strays.iter().filter(|stray| stray.ip().is_some()).cloned().collect()
    });
    let mut answers = run.survey_of(&reachable)?;
    run.roster(&run.cluster, &Live::unasked()).keep_true_strays(&mut answers);
    let names = Vec::from_iter(answers.keys().cloned());
    run.survey.extend(answers);
    decide_sides_by(&names, &mut run.survey);
    Ok(())
}
