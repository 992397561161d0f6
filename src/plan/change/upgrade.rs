//! Upgrading: masters one at a time, then nodes in drained batches.

use super::{Planner, Upgrading};
use crate::config::{Host, Rules, Version};
use crate::plan::{Action, ChangeKind, Guard, Refusable};
use crate::report::Finding;
use crate::variants::Operation;

/// Refuses a downgrade, or a skipped release.
pub(crate) fn check_upgrade_path(running: Version, wanted: Version, rules: &Rules) -> Refusable<()> {
    let refuse = |id, message: String, fix: &str| Err(Box::new(Finding::error(id, message).fix(fix)));
    if running > wanted && !wanted.covers(running) {
        return refuse(
            "downgrade",
            format!("{running} cannot be downgraded to {wanted}"),
            "name the running version or a later one; `ooinstall upgrade` resumes an interrupted upgrade",
        );
    }
    if running.major != wanted.major || running.minor.saturating_add(rules.upgrade_reach) < wanted.minor {
        return refuse(
            "skipped-release",
            format!("an upgrade from {running} to {wanted} would skip a release"),
            "go one release at a time, with `ooinstall upgrade --next-major`",
        );
    }
    Ok(())
}

impl<'a> Planner<'a> {
    pub(super) fn upgrade(&mut self) -> Refusable<()> {
        if self.request.upgrading == Upgrading::Nothing {
            return Ok(());
        }
        let outdated = self.choose_outdated()?;
        // An interrupted upgrade may have stopped between a node's last two steps.
        let is_outdated = |host: &Host| outdated.binary_search_by_key(&host.index, |outdated| outdated.index).is_ok();
        let is_stranded = |host: &&Host| self.journal.cordoned.contains(host.connect_to()) && !is_outdated(host);
        self.push(Action::Uncordon, &self.nodes_inside().filter(is_stranded).collect::<Vec<_>>());
        if outdated.is_empty() {
            return Ok(());
        }
        for host in &outdated {
            let running = self.roster.node(host).and_then(|node| node.version.as_deref()).unwrap_or("unknown");
            let wanted = &self.cluster.rules().node_version;
            self.plan.record(
                host,
                ChangeKind::Upgraded,
                if *wanted == self.cluster.version() {
                    format!("{running} to {wanted}")
                } else {
                    format!("to {}", self.cluster.version())
                },
            );
            self.plan.down.remove(host.connect_to());
        }
        self.snapshot();
        self.push(Action::Playbooks(Operation::PrepareUpgrade), &outdated);
        if !self.profile.upgrades_host_by_host {
            return self.push_guarded(Action::Playbooks(Operation::Upgrade), &outdated, Guard::StopEach);
        }
        let (mut masters, nodes): (Vec<&Host>, Vec<&Host>) = outdated.iter().partition(|host| host.is_master());
        // One that an interrupted upgrade left down is mended before another is stopped.
        masters.sort_by_key(|master| self.roster.is_up(master));
        for master in masters {
            self.upgrade_together(&[master], Some(Guard::Stop(master.connect_to().to_owned())))?;
            self.members
                .iter_mut()
                .filter(|member| member.host.as_deref() == Some(master.connect_to()))
                .for_each(|member| member.health = Ok(()));
        }
        nodes.chunks(self.request.batch.max(1)).try_for_each(|batch| self.upgrade_together(batch, None))
    }

    fn choose_outdated(&self) -> Refusable<Vec<&'a Host>> {
        let rules = self.cluster.rules();
        let Some(wanted) = Version::parse(&rules.node_version) else { return Ok(Vec::new()) };
        let running_on = |host: &Host| Version::parse(self.roster.node(host)?.version.as_deref()?);
        let mut outdated = Vec::new();
        for host in self.nodes_inside().filter(|host| self.roster.node(host).is_some()) {
            let refuse = |id, message: String, fix: &str| {
                Err(Box::new(Finding::error(id, message).on(host.connect_to()).fix(fix)))
            };
            let is_staying = !self.is_leaving[host.index];
            running_on(host).map_or(Ok(()), |running| check_upgrade_path(running, wanted, rules))?;
            match running_on(host) {
                Some(running) if wanted.covers(running) && self.request.upgrading != Upgrading::All => {}
                // Old clients show no version; the playbooks then judge it themselves.
                None if self.request.upgrading != Upgrading::All => {}
                _ if !is_staying && !host.is_master() => {}
                _ if self.request.strays.contains(host.connect_to()) && is_staying => {
                    return refuse(
                        "stray-node",
                        "a node that is not in the config would be left behind".into(),
                        "add it to the config, or remove it with `ooinstall apply --prune`",
                    );
                }
                _ => match self.roster.silence(host) {
                    Some(why) => {
                        return refuse(
                            "unreachable",
                            format!("every host must be upgraded, but {why}"),
                            "bring it back, or take it out with `ooinstall remove --dead`",
                        );
                    }
                    None => outdated.push(host),
                },
            }
        }
        Ok(outdated)
    }

    fn upgrade_together(&mut self, hosts: &[&Host], guard: Option<Guard>) -> Refusable<()> {
        let those = |test: &dyn Fn(&crate::observed::Node, &Host) -> bool| {
            hosts
                .iter()
                .copied()
                .filter(|host| self.roster.node(host).is_some_and(|node| test(node, host)))
                .collect::<Vec<_>>()
        };
        let drained = those(&|node, _| node.is_ready);
        // A node that someone else cordoned stays so.
        let uncordoned = those(&|node, host| {
            node.is_ready && !node.is_cordoned || self.journal.cordoned.contains(host.connect_to())
        });
        self.push(Action::Drain, &drained);
        match guard {
            Some(guard) => self.push_guarded(Action::Playbooks(Operation::Upgrade), hosts, guard)?,
            None => self.push(Action::Playbooks(Operation::Upgrade), hosts),
        }
        self.push(Action::AwaitHealth, hosts);
        self.push(Action::Uncordon, &uncordoned);
        Ok(())
    }
}
