//! Rebooting: masters and etcd members one at a time, then nodes in drained batches.

use std::collections::HashSet;

use super::Planner;
use crate::config::Host;
use crate::plan::course::Course;
use crate::plan::rolling::Pace;
use crate::plan::{Action, ChangeKind, Reboot, Refusable, Roster, refuse, running};
use crate::report::Finding;

/// Hosts are named by `connect_to`.
#[derive(Debug, Default)]
pub(crate) struct Rebooting {
    pub order: Reboot,
    /// The hosts that have said that they need none. With a command, only its end can tell.
    pub needless: HashSet<String>,
    /// The boot id of the control machine.
    pub own_boot: Option<String>,
}

impl Rebooting {
    pub fn concerns(&self, roster: &Roster, host: &Host) -> bool {
        if self.order.hosts.is_empty() {
            !host.is_stray && roster.is_inside(host)
        } else {
            self.order.hosts.contains(host.connect_to())
        }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn reboot(&mut self, asked: &Rebooting) -> Refusable<()> {
        self.course.is_upkeep = true;
        let roster = self.roster;
        let round = asked.order.round(roster.record);
        let (mut done, mut due) = (Vec::new(), Vec::new());
        for host in roster.cluster.hosts().iter().filter(|host| asked.concerns(roster, host)) {
            let is_needless = asked.needless.contains(host.connect_to());
            let boot = boot_to_end(roster, host, asked)?;
            let needs_only_uncordon = is_needless && self.course.is_left_cordoned(host);
            if round.is_done_with(host.connect_to(), boot) || needs_only_uncordon {
                done.push(host);
            } else if !is_needless {
                due.push(host);
            }
        }
        self.finish_visits(&done);
        self.note_reboots(&due, asked);

        let (members, others): (Vec<&Host>, Vec<&Host>) =
            due.iter().partition(|host| roster.is_joining_kind(host));
        for (hosts, pace) in [(members, self.pace()), (others, Pace { batch: 1, drain: None })] {
            self.course.roll(&hosts, pace, &|course, hosts, guard| {
                if let Some(command) = &asked.order.command {
                    course.push_guarded(Action::Command(command.clone()), hosts, guard.clone())?;
                }
                course.push_guarded(Action::Reboot(asked.order.clone()), hosts, guard)?;
                course.await_kubelets(hosts);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Whatever kept one of them from coming back would do the same to the rest, so they go first.
    fn finish_visits(&mut self, hosts: &[&'a Host]) {
        if hosts.is_empty() {
            return;
        }
        for host in hosts {
            let detail = "not again: an earlier run got this far";
            self.course.note_change(host, ChangeKind::Rebooted, detail);
        }
        self.course.await_kubelets(hosts);
        self.course.await_recovery(hosts);
        let mut cordoned = hosts.to_vec();
        cordoned.retain(|host| self.course.is_left_cordoned(host));
        self.course.push(Action::Uncordon, &cordoned);
    }

    fn note_reboots(&mut self, hosts: &[&Host], asked: &Rebooting) {
        let cluster = self.roster.cluster;
        let detail = match (&asked.order.command, asked.order.if_needed) {
            (Some(_), true) => "after the command, if it then asks for a reboot",
            (Some(_), false) => "after the command",
            (None, true) => "it asks for a reboot",
            (None, false) => "",
        };
        for host in hosts {
            self.course.note_change(host, ChangeKind::Rebooted, detail);
            let is_front = cluster.api_front().is_some_and(|front| front.index == host.index);
            if is_front && !cluster.has_local_balancers() {
                let finding = Finding::warning("api-outage", "the API is down while it reboots");
                self.course.notes.push(finding.on(host.connect_to()));
            }
        }
    }
}

impl Course<'_> {
    fn await_kubelets(&mut self, hosts: &[&Host]) {
        let mut nodes = hosts.to_vec();
        nodes.retain(|host| self.roster.node(host).is_some());
        self.push(Action::AwaitBoot, &nodes);
    }
}

/// Its present boot id, if it may be rebooted.
fn boot_to_end<'r>(roster: &Roster<'r>, host: &Host, asked: &Rebooting) -> Refusable<&'r str> {
    let refusal = |id, message: String, fix: &str| {
        refuse(Finding::error(id, message).on(host.connect_to()).fix(fix))
    };
    running::refuse_foreign([host], roster.survey, roster.family)?;
    let Some(boot) = roster.facts(host).and_then(|facts| facts.boot_id.as_deref()) else {
        let why = roster.silence(host).unwrap_or("it has no boot id".into());
        let fix = "bring it back, take it out with `ooinstall remove --dead`, or name the others";
        return refusal("unreachable", format!("it cannot be rebooted: {why}"), fix);
    };
    if roster.is_joining_kind(host) && !(roster.is_inside(host) && roster.is_ours(host)) {
        let message = "this machine is not in the cluster, so it is left alone".into();
        return refusal("not-in-cluster", message, "see `ooinstall status`, or name the others");
    }
    if roster.cluster.is_local(host) || asked.own_boot.as_deref() == Some(boot) {
        let message = "ooinstall runs on this machine, and would not outlive its reboot".into();
        return refusal("own-machine", message, "run it from another one, or name the others");
    }
    Ok(boot)
}
