//! The steps that bring settings in line: a check everywhere, then the hosts in turn, and last what
//! the cluster itself keeps.

use std::collections::HashMap;

use super::{Difference, Pending, has_settings};
use crate::config::Host;
use crate::observed::{Applied, Presence, SettingsScope};
use crate::plan::course::Course;
use crate::plan::rolling::Pace;
use crate::plan::{
    Action, ChangeKind, Guard, Refusable, Seat, SettingsWork, Stamp, refuse, running,
};
use crate::report::{Finding, list};
use crate::variants::{Part, Task};

/// Why the settings of some hosts were left as they are.
const HELD: &str = "held-settings";

impl<'a> Course<'a> {
    /// Whether each master could be restarted in its turn, as etcd stands at this point.
    pub fn can_restart_masters(&self) -> Refusable<()> {
        self.has_etcd()?;
        let mut seats = self.seats.clone();
        // A setting that the new release rejects may have left one down. That one goes first.
        if running::is_mid_upgrade(self.roster.survey, self.roster.family) {
            let visited = self.hosts_with_new(|_| true);
            let is_visited = |seat: &Seat| visited.iter().any(|host| seat.is_on(host.connect_to()));
            if let Some(seat) = seats.iter_mut().find(|seat| !seat.is_healthy && is_visited(seat)) {
                seat.is_healthy = true;
            }
        }
        let masters = self.nodes_inside().into_iter().filter(|host| host.is_master());
        masters
            .map(|master| Guard::Stop(master.connect_to().to_owned()))
            .try_for_each(|guard| guard.check(&seats))
    }

    /// Whether a pending setting concerns a running etcd.
    pub fn has_etcd_setting(&self) -> bool {
        !self.hosts_with_new(|part| *part == Part::Etcd).is_empty()
    }

    /// Those with a pending setting for one of these parts.
    fn hosts_with_new(&self, is_meant: fn(&Part) -> bool) -> Vec<&'a Host> {
        let hosts = self.pending.iter().flat_map(|pending| &pending.hosts);
        hosts.filter(|(_, own)| own.job.parts.iter().any(is_meant)).map(|(host, _)| *host).collect()
    }

    /// Passes on all that is pending, or holds it.
    pub fn apply_settings(&mut self, batch: usize) -> Refusable<()> {
        let Some(pending) = &self.pending else { return Ok(()) };
        if let Some(why) = pending.unevaluated.clone() {
            return refuse(why);
        }
        if !pending.has_work() {
            return Ok(());
        }
        let roster = self.roster;
        let is_staying = |host: &Host| self.is_inside(host) && !self.is_leaving(host);
        let mut visits = pending.hosts.clone();
        visits.retain(|(host, own)| own.has_work() && is_staying(host));
        let shared = pending.shared.clone();
        let changes = pending.changes(|own| &own.edits);
        let mut masters = self.nodes_inside();
        masters.retain(|host| {
            host.is_master() && (has_settings(roster, host) || self.has_joined(host))
        });
        let mut silent = self.nodes_inside();
        silent.retain(|host| {
            !host.is_stray && is_staying(host) && roster.presence(host) == Presence::Unknown
        });

        if let Some(obstacle) = pending.wanted.obstacle.clone() {
            return refuse(obstacle);
        }
        if visits.iter().any(|(host, _)| host.is_master())
            && let Err(why) = self.can_restart_masters()
        {
            let message = format!("no setting is changed, since {}", why.message);
            self.holds.push(Finding { fix: why.fix, ..Finding::error(HELD, message) });
            return Ok(());
        }
        self.setting_changes = changes;
        if shared.has_work() && visits.iter().all(|(host, _)| !host.is_master()) {
            self.push_settings(Task::CheckSettings, &shared, &[self.lead], None)?;
        }
        self.visit(&visits, batch)?;
        if !silent.is_empty() {
            let finding = Finding::error(
                HELD,
                "these hosts do not answer, and keep the settings that they have",
            );
            let hosts = silent.iter().map(|host| host.connect_to().to_owned()).collect();
            self.holds.push(Finding { hosts, ..finding }.fix("run `ooinstall apply` once they do"));
        }
        self.share(&shared, &masters)
    }

    /// An upgrade rewrites each host from what the cluster keeps, and would undo the others.
    pub fn require_stored_settings(&self) -> Refusable<()> {
        let is_behind = self.pending.as_ref().is_some_and(|pending| pending.shared.has_work());
        match self.holds.iter().rfind(|hold| hold.id == HELD) {
            Some(hold) if is_behind => refuse(hold.clone()),
            _ => Ok(()),
        }
    }

    /// A host that has joined got what the cluster keeps, which may have been out of date.
    pub fn apply_settings_to_newcomers(&mut self, batch: usize) -> Refusable<()> {
        let doubt = Applied::new(Default::default(), true);
        let Some(pending) = &self.pending else { return Ok(()) };
        let wanted = &pending.wanted;
        let difference = |host: &'a Host| {
            let parts = Part::of(host);
            (
                host,
                Difference::between(
                    Some(&doubt),
                    &wanted.of_hosts[host.index],
                    &parts,
                    wanted.is_restated,
                ),
            )
        };
        let mut visits: Vec<_> = self.joined_in_doubt.iter().copied().map(difference).collect();
        // Between one master and three, none can be spared. `status` then names what is pending.
        if self.can_restart_masters().is_err() {
            visits.retain(|(host, _)| !host.is_master());
        }
        self.visit(&visits, batch)
    }

    /// Whether a host has yet to get an edit of a setting with this in its name.
    pub fn is_pending(&self, name: &str) -> bool {
        let hosts = self.pending.iter().flat_map(|pending| &pending.hosts);
        hosts.flat_map(|(_, own)| &own.edits).any(|edit| edit.setting.contains(name))
    }

    /// A note for a command that leaves the running hosts' settings alone.
    pub fn note_pending_settings(&mut self) {
        self.notes.extend(self.pending.as_ref().and_then(Pending::warning));
    }

    /// What hosts are told of their settings before they are installed with those.
    pub(in crate::plan) fn stamps_of_newcomers(
        &mut self,
        hosts: &[&Host],
    ) -> Refusable<Vec<Stamp>> {
        let Some(pending) = &self.pending else { return Ok(Vec::new()) };
        if let Some(obstacle) = pending.wanted.obstacle.clone() {
            return refuse(obstacle);
        }
        let roster = self.roster;
        let mut stamps = Vec::new();
        let is_behind = pending.shared.has_work();
        for host in hosts.iter().map(|host| &roster.cluster.hosts()[host.index]) {
            let Some(facts) = roster.facts(host) else { continue };
            if roster.is_installed(host) || !host.has_kubelet(roster.cluster.topology()) {
                continue;
            }
            let wanted = &*pending.wanted.of_hosts[host.index];
            // kubeadm goes on with what an interrupted run left.
            let was_begun_otherwise = roster.presence(host) == Presence::Traces
                && facts
                    .applied(SettingsScope::Host)
                    .is_some_and(|begun| begun.is_in_doubt || begun.settings != *wanted);
            let stamp = |scope, settings| Stamp {
                host: host.connect_to().to_owned(),
                scope,
                applied: Applied::new(settings, is_behind || was_begun_otherwise),
            };
            stamps.push(stamp(SettingsScope::Host, wanted.clone()));
            if host.is_master() {
                stamps.push(stamp(SettingsScope::Shared, pending.wanted.shared.clone()));
            }
            if is_behind || was_begun_otherwise {
                self.joined_in_doubt.push(host);
            }
        }
        Ok(stamps)
    }

    fn visit(&mut self, visits: &[(&'a Host, Difference)], batch: usize) -> Refusable<()> {
        let hosts: Vec<&Host> = visits.iter().map(|(host, _)| *host).collect();
        let by_index: HashMap<usize, &Difference> =
            visits.iter().map(|(host, own)| (host.index, own)).collect();
        let together = |hosts: &[&Host]| {
            let mut all = Difference::default();
            for host in hosts {
                all.merge(by_index[&host.index].clone());
            }
            all
        };
        for (host, own) in visits {
            self.note_change(host, ChangeKind::Changed, own.effect());
        }
        let everything = together(&hosts);
        self.push_settings(Task::CheckSettings, &everything, &hosts, None)?;
        let has_old_member = hosts.iter().any(|host| self.roster.member(host).is_some());
        if everything.job.parts.contains(&Part::Etcd) && has_old_member {
            self.snapshot();
        }
        self.roll(&hosts, Pace { batch, drain: None }, &|course, hosts, guard| {
            let difference = together(hosts);
            course.push_settings(
                Task::ChangeSettings(difference.job.clone()),
                &difference,
                hosts,
                guard,
            )
        })
    }

    fn share(&mut self, shared: &Difference, masters: &[&Host]) -> Refusable<()> {
        if !shared.has_work() {
            return Ok(());
        }
        let roster = self.roster;
        let mut down = self.nodes_inside();
        down.retain(|host| {
            roster.node(host).is_some_and(|node| !node.is_ready && !node.lacks_only_network)
        });
        if shared.job.parts.contains(&Part::KubeProxy) && !down.is_empty() {
            let message = "kube-proxy cannot be restarted node by node while one is down, so the cluster's own \
                           settings are left as they are";
            let hosts = down.iter().map(|host| host.connect_to().to_owned()).collect();
            let finding = Finding { hosts, ..Finding::error(HELD, message) };
            self.holds
                .push(finding.fix("bring it back, or take it out with `ooinstall remove --dead`"));
            return Ok(());
        }
        self.push_settings(Task::StoreSettings(shared.job.clone()), shared, masters, None)?;
        if let Some(pending) = &mut self.pending {
            pending.shared = Difference::default();
        }
        Ok(())
    }

    fn push_settings(
        &mut self,
        task: Task,
        difference: &Difference,
        hosts: &[&Host],
        guard: Option<Guard>,
    ) -> Refusable<()> {
        let Some(pending) = &self.pending else { return Ok(()) };
        let stamp = |host: &&Host| {
            let (scope, settings) = match task {
                Task::ChangeSettings(_) => {
                    (SettingsScope::Host, &*pending.wanted.of_hosts[host.index])
                }
                Task::StoreSettings(_) => (SettingsScope::Shared, &pending.wanted.shared),
                _ => return None,
            };
            let applied = Applied::new(settings.clone(), false);
            Some(Stamp { host: host.connect_to().to_owned(), scope, applied })
        };
        let work = SettingsWork {
            stamps: hosts.iter().filter_map(stamp).collect(),
            task,
            effect: difference.effect(),
            restarts_etcd: difference.job.parts.contains(&Part::Etcd),
        };
        self.push_guarded(Action::Settings(work), hosts, guard)
    }
}

impl Difference {
    fn effect(&self) -> String {
        let programs: Vec<&str> = self.job.parts.iter().filter_map(|part| part.program()).collect();
        if programs.is_empty() {
            "new settings; nothing restarts".into()
        } else if self.is_guess {
            "its settings are compared; only what differs restarts".into()
        } else {
            format!("new settings; restarts {}", list(programs))
        }
    }
}
