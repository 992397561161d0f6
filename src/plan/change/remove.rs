//! Removing hosts: those that the user names, and strays under `--prune`.

use super::Planner;
use crate::config::{Host, Role};
use crate::plan::{Action, ChangeKind, Guard, Refusable};
use crate::report::{Finding, list};
use crate::variants::Operation;

impl<'a> Planner<'a> {
    pub(super) fn choose_leaving(&mut self) -> Refusable<Vec<&'a Host>> {
        let hosts = self.cluster.hosts().iter();
        let mut leaving: Vec<&Host> =
            hosts.clone().filter(|host| self.request.leaving.contains(host.connect_to())).collect();
        leaving.iter().try_for_each(|host| self.refuse_unsafe_removal(host))?;

        let (strays, configured): (Vec<&Host>, Vec<&Host>) =
            hosts.partition(|host| self.request.strays.contains(host.connect_to()));
        if strays.is_empty() {
            return Ok(leaving);
        }
        let names = list(strays.iter().map(|stray| stray.connect_to()));
        let unidentified: Vec<&str> =
            configured.iter().filter(|host| self.doubt(host).is_some()).map(|host| host.connect_to()).collect();
        if !self.request.prunes {
            self.plan.notes.push(
                Finding::note("stray-node", format!("in the cluster but not in the config: {names}"))
                    .fix("`ooinstall apply --prune` removes them"),
            );
        } else if !unidentified.is_empty() && !self.request.ignores_unidentified_hosts {
            let hold = Finding::warning(
                "unidentified-host",
                format!("not pruning {names}: {} cannot be identified, and might be that machine", list(unidentified)),
            );
            self.plan.holds.push(hold.fix("pass --unidentified-hosts ignore if you are sure that it is not"));
        } else {
            leaving.extend(strays);
        }
        Ok(leaving)
    }

    fn refuse_unsafe_removal(&self, host: &Host) -> Refusable<()> {
        let (roster, name) = (self.roster, host.connect_to());
        let refuse = |id, message: String, fix: String| Err(Box::new(Finding::error(id, message).fix(fix)));
        match (roster.silence(host), self.request.are_dead) {
            _ if host.has(&Role::Balancer) => refuse(
                "cannot-remove",
                format!("{name} is the load balancer"),
                "replace or delete it in the config, and run `ooinstall apply`".into(),
            ),
            _ if !roster.is_recorded_kind(host) => Ok(()),
            (Some(why), false) => refuse(
                "unreachable",
                format!("{name} cannot be cleaned: {why}"),
                format!("if it is gone for good, run `ooinstall remove --dead {name}`"),
            ),
            (None, true) if self.roster.is_up(host) => refuse(
                "not-dead",
                format!("{name} answers and is healthy"),
                "remove it without --dead, so that it is drained and cleaned".into(),
            ),
            _ if self.doubt(host).is_some() && self.has_strays() && !self.request.ignores_unidentified_hosts => {
                let fix = "give it its `hostname` in the config; or pass --unidentified-hosts ignore, to edit the \
                           config only";
                refuse("unidentified-host", format!("cannot tell which of the cluster's nodes is {name}"), fix.into())
            }
            _ => Ok(()),
        }
    }

    /// Masters and etcd members go one at a time; dedicated nodes go together.
    pub(super) fn remove(&mut self, leaving: &[&'a Host]) -> Refusable<()> {
        let (mut control_plane, others): (Vec<&Host>, Vec<&Host>) =
            leaving.iter().partition(|host| host.is_master() || self.roster.member(host).is_some());
        control_plane.sort_by_key(|host| self.roster.member(host).is_some_and(|member| member.health.is_ok()));
        for host in control_plane {
            if host.index == self.lead.index {
                return Err(Box::new(
                    Finding::error("no-master", "no healthy master would remain").fix("add or repair a master first"),
                ));
            }
            self.snapshot();
            let guard = Guard::Remove(host.connect_to().to_owned());
            self.take_out(&[host], Some(guard))?;
            self.members.retain(|member| member.host.as_deref() != Some(host.connect_to()));
        }
        // A dead node is left alone and a live one is cleaned, by different playbooks.
        let (reachable, dead): (Vec<&Host>, Vec<&Host>) = others.iter().partition(|host| self.may_contact(host));
        [dead, reachable].iter().filter(|hosts| !hosts.is_empty()).try_for_each(|hosts| self.take_out(hosts, None))
    }

    fn may_contact(&self, host: &Host) -> bool {
        !self.request.are_dead && self.roster.facts(host).is_some()
    }

    fn take_out(&mut self, hosts: &[&'a Host], guard: Option<Guard>) -> Refusable<()> {
        let roster = self.roster;
        let those = |test: &dyn Fn(&Host) -> bool| hosts.iter().copied().filter(|host| test(host)).collect::<Vec<_>>();
        let may_contact = hosts.iter().all(|host| self.may_contact(host));
        let (inside, is_control_plane) = (those(&|host| roster.is_inside(host)), guard.is_some());

        // Pods never finish leaving a node that is down, and one that has just died still shows Ready.
        let drained = those(&|host| !self.request.are_dead && roster.node(host).is_some_and(|node| node.is_ready));
        let leave = Action::Playbooks(if may_contact { Operation::Leave } else { Operation::LeaveDead });
        for (action, hosts) in [(Action::Drain, &drained), (leave, &inside)] {
            match guard.clone().filter(|_| !hosts.is_empty()) {
                Some(guard) => self.push_guarded(action, hosts, guard)?,
                None => self.push(action, hosts),
            }
        }
        self.push(Action::DeleteNode, &those(&|host| roster.node(host).is_some()));
        let cleaned = those(&|host| may_contact && (roster.is_installed(host) || self.is_unfinished(host)));
        self.push(Action::Playbooks(Operation::Clean), &cleaned);
        self.push(Action::Drop, hosts);
        for host in hosts {
            self.is_inside[host.index] = false;
            let fate = if may_contact {
                "drained and cleaned"
            } else {
                "taken out of the cluster; the machine is not touched"
            };
            self.plan.record(
                host,
                ChangeKind::Removed,
                if roster.is_inside(host) { fate } else { "already out of the cluster" }.into(),
            );
        }
        if is_control_plane {
            self.balance();
            self.await_control_plane();
        }
        if hosts.iter().any(|host| host.has_kubelet(self.cluster.topology())) {
            self.route();
            self.push(Action::Firewall, &self.firewalled(&[]));
        }
        self.push(Action::Forget, &those(&|host| self.request.leaving.contains(host.connect_to())));
        Ok(())
    }
}
