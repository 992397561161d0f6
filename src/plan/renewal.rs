//! Renewing certificates, also once they have expired and the API is down.

use std::collections::HashSet;

use super::course::{Course, no_master};
use super::rolling::Pace;
use super::{Action, ChangeKind, Guard, Plan, Refusable, Roster, refuse};
use crate::config::Host;
use crate::observed::{NoAnswer, Stage};
use crate::report::Finding;
use crate::variants::Variant;

/// `expiring` are the hosts, by `connect_to`, whose kubelets cannot renew their own.
pub(crate) fn renewal(
    roster: &Roster,
    variant: &dyn Variant,
    expiring: &HashSet<String>,
) -> Refusable<Plan> {
    let is_member = |host: &Host| {
        roster.is_installed(host)
            && !roster.is_half_removed(host)
            && roster.stage(host) != Some(Stage::Uninstalling)
    };
    let masters: Vec<&Host> = roster.cluster.masters().filter(|host| is_member(host)).collect();
    let Some(lead) = masters.iter().min_by_key(|master| !roster.is_serving(master)) else {
        return refuse(no_master());
    };
    // Without the API, only the hosts themselves and the record tell who is in the cluster.
    let is_inside = |host: &Host| {
        roster.is_inside(host)
            || is_member(host)
            || !roster.is_joining_kind(host)
            || roster.live.nodes.is_err() && roster.facts(host).is_none()
    };
    let mut course = Course::new(roster, variant, lead, is_inside);
    course.demands_version = false;
    course.is_upkeep = true;
    excuse_those_down(&mut course, is_member);

    let mut kubelets = course.nodes_inside();
    kubelets.retain(|host| is_member(host) && expiring.contains(host.connect_to()));
    let (on_masters, on_nodes): (Vec<&Host>, Vec<&Host>) =
        kubelets.iter().partition(|host| host.is_master());
    // A kubelet with an expired certificate does not start, nor then do a master's pods.
    renew_kubelets(&mut course, &on_masters);
    renew_masters(&mut course, &masters)?;
    // These come last, so that a broken node cannot keep the API down.
    renew_kubelets(&mut course, &on_nodes);
    Ok(course.finish())
}

fn renew_kubelets(course: &mut Course, hosts: &[&Host]) {
    for host in hosts {
        let detail = "the kubelet's certificate, which has expired or is about to";
        course.note_change(host, ChangeKind::Renewed, detail);
        course.expect_health(host);
    }
    course.push(Action::RenewKubelets, hosts);
}

fn renew_masters<'a>(course: &mut Course<'a>, masters: &[&'a Host]) -> Refusable<()> {
    for master in masters {
        course.note_change(master, ChangeKind::Renewed, "the control plane's certificates");
    }
    let answers = &course.roster.live.masters;
    let (failing, serving): (Vec<&Host>, Vec<&Host>) = masters.iter().partition(|master| {
        matches!(answers.get(master.connect_to()), Some(Err(NoAnswer::Failed(_))))
    });
    // A master may be failing for another reason, which must not let the others' expire.
    let can_do_without_them = !serving.is_empty() && Guard::KeepAll.check(&course.seats).is_ok();
    if can_do_without_them {
        failing.iter().for_each(|master| course.excuse(master));
        renew_in_turn(course, &serving)?;
        renew_together(course, &failing);
        Ok(())
    } else {
        renew_together(course, &failing);
        renew_in_turn(course, &serving)
    }
}

fn renew_in_turn<'a>(course: &mut Course<'a>, serving: &[&'a Host]) -> Refusable<()> {
    for master in serving {
        course.roll(&[master], Pace { batch: 1, drain: None }, &|course, hosts, _| {
            course.push_guarded(Action::RenewMaster, hosts, Some(Guard::KeepAll))
        })?;
        course.push(Action::ProveCertificates, &[master]);
    }
    Ok(())
}

/// None of these can come up until enough of the others have, so none is waited for alone.
fn renew_together(course: &mut Course, failing: &[&Host]) {
    if failing.is_empty() {
        return;
    }
    for master in failing {
        course.push(Action::RenewMaster, &[master]);
    }
    course.await_recovery(failing);
    course.push(Action::ProveCertificates, failing);
}

/// A master that is left out keeps its old certificates, which is a hold.
fn excuse_those_down(course: &mut Course, is_member: impl Fn(&Host) -> bool) {
    let roster = course.roster;
    // While the API or a master is down, that may be why a node is.
    let is_api_whole =
        roster.cluster.masters().all(|master| roster.is_serving(master) || !is_member(master));
    for host in roster.cluster.managed_hosts() {
        if !course.is_inside(host) {
            continue;
        }
        if !roster.is_joining_kind(host) {
            if roster.facts(host).is_none() {
                course.excuse(host);
            }
            continue;
        }
        if !is_member(host) || is_api_whole && !roster.is_up(host) {
            course.excuse(host);
        }
        if host.is_master() && !is_member(host) {
            let why =
                roster.silence(host).unwrap_or("it is not a working control-plane host".into());
            let finding = Finding::error("not-renewed", format!("its certificates stay: {why}"));
            let fix = "run this command again once it is back, and in the config";
            course.holds.push(finding.on(host.connect_to()).fix(fix));
        }
    }
}
