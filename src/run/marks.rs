//! Each host's mark, which ties it to its cluster and says how far a run has got with it.

use std::collections::HashMap;

use anyhow::Result;

use super::Run;
use crate::config::Host;
use crate::observed::{Live, Mark, Stage, usable_facts};
use crate::plan::{Plan, Stamp, running};
use crate::remote::{Effect, Target};
use crate::report::{Finding, Severity, Source, merge_hosts};
use crate::ui::interrupt;

/// Sets the marks of the hosts that answer, or with `None`, deletes them.
pub(super) fn set(run: &mut Run, hosts: &[&Host], stage: Option<Stage>) -> Result<()> {
    let wanted = stage.map(|stage| mark_for(run, stage));
    let hosts =
        hosts.iter().copied().filter(|host| usable_facts(&run.survey, host.connect_to()).is_ok());
    let targets = Target::all(&run.cluster, hosts);
    let remote = &run.remote;
    let results = remote.in_parallel(&targets, |target| remote.set_mark(target, wanted.as_ref()));
    let mut failures = Vec::new();
    for (target, result) in targets.iter().zip(results) {
        if let Err(why) = result {
            // Without these two, a later run is only more careful.
            let is_dispensable = matches!(stage, Some(Stage::Member | Stage::Uninstalling));
            let severity = if is_dispensable { Severity::Warning } else { Severity::Error };
            let finding = Finding::new(
                severity,
                "mark",
                format!("cannot change the host's mark, /etc/ooinstall/cluster: {why}"),
            );
            failures
                .push(finding.on(&target.name).fix("mend that, and run the same command again"));
        } else if let Some(Ok(facts)) = run.survey.get_mut(&target.name) {
            facts.mark.clone_from(&wanted);
        }
    }
    interrupt::check()?;
    run.app.report(&merge_hosts(failures), &Source::default(), "marking the hosts")
}

/// Tells hosts which settings they have, or are about to get.
pub(super) fn stamp(run: &Run, stamps: &[Stamp], effect: Effect) -> Result<()> {
    let hosts: HashMap<&str, &Host> =
        run.cluster.hosts().iter().map(|host| (host.connect_to(), host)).collect();
    let remote = &run.remote;
    let cluster = &run.cluster;
    let failures = remote.in_parallel(stamps, |stamp| {
        let target = Target::of(cluster, hosts.get(stamp.host.as_str())?);
        let why = remote.set_applied(&target, stamp.scope, &stamp.applied, effect).err()?;
        let finding = Finding::error("mark", format!("cannot write to /etc/ooinstall: {why}"));
        Some(finding.on(&stamp.host).fix("mend that, and run the same command again"))
    });
    interrupt::check()?;
    run.app.report(
        &merge_hosts(failures.into_iter().flatten()),
        &Source::default(),
        "marking the hosts",
    )
}

/// At the end of a run, marks each host that is ours as a member. One whose join was not this run's
/// to finish keeps the mark that says so.
pub(super) fn mark_members(
    run: &mut Run,
    plan: &Plan,
    has_finished: impl Fn(&Host) -> bool,
) -> Result<()> {
    let cluster = &plan.end.listed;
    let unasked = Live::unasked();
    let member = mark_for(run, Stage::Member);
    let roster = run.roster(cluster, &unasked);
    let needs_mark = |host: &&Host| {
        if is_marked_unfinished(run, host) && roster.is_joining_kind(host) {
            return has_finished(host) && !plan.excused.contains(host.connect_to());
        }
        let Some(facts) = roster.facts(host) else { return false };
        (roster.is_ours(host) || is_marked_unfinished(run, host))
            && facts.mark.as_ref() != Some(&member)
    };
    let hosts: Vec<&Host> = cluster.managed_hosts().filter(needs_mark).collect();
    set(run, &hosts, Some(Stage::Member))
}

fn mark_for(run: &Run, stage: Stage) -> Mark {
    let cluster = running::cluster_id(&run.cluster, &run.survey, run.profile.family);
    Mark { cluster, name: run.memory.record.name.clone(), stage }
}

pub(super) fn is_marked_unfinished(run: &Run, host: &Host) -> bool {
    usable_facts(&run.survey, host.connect_to())
        .is_ok_and(|facts| facts.stage().is_some_and(Stage::is_unfinished))
}
