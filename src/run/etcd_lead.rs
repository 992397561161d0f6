//! Moves etcd's lead away from a member that is about to stop.
//!
//! A leader that stops hands on its lead by itself, but drops the writes that reach it meanwhile:
//! clients get "raft proposal dropped", or "request timed out" from another member. Up to
//! Kubernetes 1.33, a read fails too, with "leader changed". So the API servers pause for the
//! hand-over, and their clients only wait.

use std::time::Duration;

use super::Run;
use super::steps::on_hosts;
use crate::config::Host;
use crate::plan::{Roster, Step};
use crate::remote::Target;
use crate::variants::{Script, ScriptName};

const DEADLINE: Duration = Duration::from_secs(30);

/// The step goes on whatever happens here, since at worst etcd then moves the lead itself.
pub(super) fn move_away(run: &Run, step: &Step, roster: &Roster) {
    let Some(host) = step.stopped_member().filter(|_| run.profile.engine.is_some()) else { return };
    if roster.etcd_health(host).is_err() {
        return;
    }
    let Some((successor, id)) = successor_of(host, roster) else { return };

    let remote = &run.remote;
    let cluster = roster.cluster;
    let for_host = on_hosts::with_identity(run);
    let run_on = |host: &Host, script: Script| {
        remote.output_of_script(&Target::of(cluster, host), &for_host(host, script), DEADLINE)
    };
    if !run_on(host, Script::new(ScriptName::IsEtcdLeader)).is_ok_and(|said| said.trim() == "yes") {
        return;
    }
    let mut masters: Vec<&Host> = cluster.masters().collect();
    masters.retain(|master| roster.is_ours(master) && roster.etcd_health(master).is_ok());
    let on_masters =
        |name| remote.in_parallel(&masters, |master| run_on(master, Script::new(name)));

    let pauses = on_masters(ScriptName::PauseApi);
    let handover = run_on(host, Script::new(ScriptName::MoveEtcdLead).with("SUCCESSOR", id));
    on_masters(ScriptName::ResumeApi);

    run.app.ui.say(&match pauses.into_iter().chain([handover]).find_map(Result::err) {
        None => format!("  etcd's lead has moved to {}", successor.connect_to()),
        Some(why) => format!("  A request may fail while etcd's lead moves: {why}"),
    });
}

/// With its member's id. Masters are visited in order, so the one before need not give the lead up
/// again.
fn successor_of<'r>(host: &Host, roster: &Roster<'r>) -> Option<(&'r Host, u64)> {
    let candidate = |other: &'r Host| {
        let member = roster.member(other).filter(|member| !member.is_learner)?;
        roster.etcd_health(other).ok()?;
        Some((other, u64::from_str_radix(&member.id, 16).ok()?))
    };
    let (before, after) = roster.cluster.hosts().split_at(host.index);
    before.iter().rev().chain(after[1..].iter().rev()).find_map(candidate)
}
