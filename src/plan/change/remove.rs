//! Removing hosts: those that the user names, and strays under `--prune`.

use super::Planner;
use crate::config::Host;
use crate::observed::Presence;
use crate::plan::course::no_master;
use crate::plan::{Action, ChangeKind, Drain, Guard, Refusable, refuse};
use crate::report::Finding;
use crate::variants::Operation;

impl<'a> Planner<'a> {
    /// Masters and etcd members go one at a time, the unhealthy first; the other hosts go together.
    pub(super) fn remove(&mut self, leaving: &[&'a Host]) -> Refusable<()> {
        let roster = self.roster;
        let (mut control_plane, others): (Vec<&Host>, Vec<&Host>) =
            leaving.iter().partition(|host| roster.is_control_plane(host));
        control_plane.sort_by_key(|host| {
            (roster.etcd_health(host).is_ok(), !self.course.was_left_out(host))
        });
        let mut is_remembered = false;
        let mut gone = Vec::new();
        for (at, host) in control_plane.iter().copied().enumerate() {
            if host.index == self.course.lead.index {
                return refuse(no_master());
            }
            self.course.snapshot();
            self.take_out(&[host], Some(Guard::Remove(host.connect_to().to_owned())))?;
            gone.push(host);
            // The balancers must not be told again of a master that a restore has left out.
            if control_plane[at + 1..].iter().any(|next| self.course.was_left_out(next)) {
                continue;
            }
            self.balance()?;
            self.mend_virtual_ip(&[])?;
            self.course.await_health(&[]);
            is_remembered |= (self.course.profile.is_remembered)(roster.cluster, host);
            // While the config still has a host to remove, the same command would come here again.
            if is_remembered && at + 1 == control_plane.len() {
                self.regroup()?;
            }
            self.update_after_removal(&std::mem::take(&mut gone))?;
        }
        // Those that are cleaned and those that are left alone take different playbooks.
        let (cleaned, left_alone): (Vec<&Host>, Vec<&Host>) =
            others.iter().partition(|host| self.may_clean(host));
        for hosts in [left_alone, cleaned] {
            if !hosts.is_empty() {
                self.take_out(&hosts, None)?;
                self.update_after_removal(&hosts)?;
            }
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, hosts: &[&Host]) {
        for host in hosts {
            let detail =
                "only taken out of the config; the machine and the cluster are not touched";
            self.course.note_change(host, ChangeKind::Removed, detail);
        }
        self.course.push(Action::Forget, hosts);
    }

    /// Makes the hosts that stay forget the masters and members that have left.
    fn regroup(&mut self) -> Refusable<()> {
        let roster = self.roster;
        let inside = roster.cluster.managed_hosts().filter(|host| self.course.is_inside(host));
        let hosts: Vec<&Host> =
            inside.filter(|host| !host.is_stray || self.course.is_leaving(host)).collect();
        if hosts.iter().all(|host| roster.is_ours(host)) {
            self.course.play(Operation::Regroup, &hosts, None)?;
            self.course.await_health(&[]);
        } else {
            let message = "the other hosts' settings will still name those that leave, since the \
                           playbooks that correct them need every host";
            let fix = "run `ooinstall install --force` when each host is back or removed";
            self.course.notes.push(Finding::warning("stale-members", message).fix(fix));
        }
        Ok(())
    }

    /// A machine is touched only if it answers, and our playbooks have begun on it.
    fn may_clean(&self, host: &Host) -> bool {
        let has_begun = self.roster.is_ours(host) || self.roster.is_unfinished(host);
        !self.request.are_dead && has_begun && self.roster.presence(host) != Presence::Foreign
    }

    /// Pods never finish leaving a node that is down, and one that has just died or been wiped
    /// still shows Ready.
    fn can_be_drained(&self, host: &Host) -> bool {
        let is_ready = self.roster.node(host).is_some_and(|node| node.is_ready)
            && !self.roster.is_left_out(host);
        is_ready && !self.request.are_dead && self.roster.presence(host) != Presence::Blank
    }

    /// Either all of `hosts` may be cleaned, or none.
    fn take_out(&mut self, hosts: &[&'a Host], guard: Option<Guard>) -> Refusable<()> {
        let roster = self.roster;
        let those = |test: &dyn Fn(&Host) -> bool| {
            hosts.iter().copied().filter(|host| test(host)).collect::<Vec<_>>()
        };
        let may_clean = hosts.iter().all(|host| self.may_clean(host));

        let has_opened_masters = self.wanted.topology().dedicated_nodes == 0
            && hosts.iter().any(|host| host.is_dedicated_node());
        let drain = Drain { evicts_bare_pods: self.request.evicts_bare_pods, has_opened_masters };
        let drained = those(&|host| self.can_be_drained(host));
        self.course.drain(&drained, drain, guard.clone())?;

        let leave = if may_clean { Operation::Leave } else { Operation::LeaveDead };
        let has_left =
            self.course.play(leave, &those(&|host| roster.is_inside(host)), guard.clone())?;
        if may_clean && let Some(script) = self.course.profile.retire {
            self.course.push(Action::Retire(script), &those(&|host| roster.member(host).is_some()));
        }
        // Where a variant has no playbook for that, deleting the node is what takes the member out.
        let guard = if has_left { None } else { guard };
        self.course.push_guarded(
            Action::DeleteNode,
            &those(&|host| roster.node(host).is_some()),
            guard,
        )?;
        let is_cleaned = may_clean && self.course.play(Operation::Clean, hosts, None)?;

        for host in hosts {
            let out = if self.can_be_drained(host) {
                "drained"
            } else if roster.is_inside(host) {
                "taken out of the cluster with no drain"
            } else {
                "already out of the cluster"
            };
            let machine = match (is_cleaned, roster.is_left_out(host)) {
                (true, _) => ", and cleaned",
                (false, true) => ", and its former control plane is stopped",
                (false, false) => "; the machine is not touched",
            };
            self.course.note_change(host, ChangeKind::Removed, format!("{out}{machine}"));
            self.course.leave(host);
        }
        Ok(())
    }

    /// Tells the other hosts, and last of all the config, that these have gone.
    fn update_after_removal(&mut self, gone: &[&'a Host]) -> Refusable<()> {
        if gone.iter().any(|host| host.has_kubelet(self.roster.cluster.topology())) {
            self.route()?;
            self.course.open_firewalls(self.course.openings(&[]));
        }
        let configured: Vec<&Host> = gone.iter().copied().filter(|host| !host.is_stray).collect();
        self.course.push(Action::Forget, &configured);
        Ok(())
    }
}
