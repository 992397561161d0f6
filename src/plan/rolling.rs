//! The one way to visit running hosts in turn: masters and etcd members singly, behind the quorum
//! guard, and then the other nodes in batches. Each is drained first if need be, and is healthy
//! again before the next.

use std::collections::HashSet;

use super::course::Course;
use super::{Action, Drain, Guard, Refusable};
use crate::config::Host;
use crate::record::Cordon;
use crate::report::Finding;

#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// How many nodes that are not masters go at once.
    pub batch: usize,
    /// `None` for work that leaves pods running.
    pub drain: Option<Drain>,
}

/// Adds the step that does the work on some drained hosts, with the guard that it must have.
type Treatment<'v, 'a> = &'v dyn Fn(&mut Course<'a>, &[&Host], Option<Guard>) -> Refusable<()>;

impl<'a> Course<'a> {
    pub fn roll(
        &mut self,
        hosts: &[&'a Host],
        pace: Pace,
        treat: Treatment<'_, 'a>,
    ) -> Refusable<()> {
        let (mut masters, nodes): (Vec<&Host>, Vec<&Host>) =
            hosts.iter().partition(|host| self.roster.is_control_plane(host));
        // One that an interrupted run left down is mended before another is stopped.
        masters.sort_by_key(|master| self.roster.is_up(master));
        for master in masters {
            self.roll_together(
                &[master],
                pace,
                Some(Guard::Stop(master.connect_to().to_owned())),
                treat,
            )?;
        }
        for batch in nodes.chunks(pace.batch.max(1)) {
            self.roll_together(batch, pace, None, treat)?;
        }
        Ok(())
    }

    /// Waits for hosts that a step has stopped or mended, which from then on count as healthy.
    pub fn await_recovery(&mut self, hosts: &[&Host]) {
        for host in hosts {
            self.expect_health(host);
            for seat in self.seats.iter_mut().filter(|seat| seat.is_on(host.connect_to())) {
                seat.is_healthy = true;
            }
        }
        self.await_health(hosts);
    }

    /// Adds a drain, and a warning of each disruption budget that would block it as things stand.
    pub fn drain(&mut self, hosts: &[&Host], drain: Drain, guard: Option<Guard>) -> Refusable<()> {
        for budget in &self.roster.live.spent_budgets {
            let nodes: HashSet<&String> = budget.nodes.iter().collect();
            for host in hosts {
                if self.roster.node(host).is_some_and(|node| nodes.contains(&node.name)) {
                    let message = format!(
                        "the disruption budget {} allows no eviction, and would block the drain",
                        budget.name
                    );
                    let finding =
                        Finding::warning("disruption-budget", message).on(host.connect_to());
                    self.notes.push(finding.fix(
                        "scale its workload up, or relax the budget; the drain waits for --timeout",
                    ));
                }
            }
        }
        self.push_guarded(Action::Drain(drain), hosts, guard)
    }

    /// Whether an earlier run cordoned it for a drain, and never gave it back.
    pub fn is_left_cordoned(&self, host: &Host) -> bool {
        self.roster
            .node(host)
            .is_some_and(|node| self.roster.record.cordon_of(&node.name) == Some(Cordon::ForDrain))
    }

    fn roll_together(
        &mut self,
        hosts: &[&Host],
        pace: Pace,
        guard: Option<Guard>,
        treat: Treatment<'_, 'a>,
    ) -> Refusable<()> {
        let uncordoned = match pace.drain {
            Some(drain) => self.drain_for_a_while(hosts, drain)?,
            None => Vec::new(),
        };
        treat(self, hosts, guard)?;
        self.await_recovery(hosts);
        self.push(Action::Uncordon, &uncordoned);
        Ok(())
    }

    /// Returns the hosts to uncordon afterwards.
    fn drain_for_a_while<'h>(
        &mut self,
        hosts: &[&'h Host],
        drain: Drain,
    ) -> Refusable<Vec<&'h Host>> {
        let (mut drained, mut uncordoned) = (Vec::new(), Vec::new());
        for host in hosts.iter().copied() {
            let Some(node) = self.roster.node(host) else { continue };
            // Pods never finish leaving a node that is down.
            if node.is_ready {
                drained.push(host);
            }
            // A node that someone else cordoned stays so.
            if node.is_ready && !node.is_cordoned || self.is_left_cordoned(host) {
                uncordoned.push(host);
            }
        }
        self.drain(&drained, drain, None)?;
        Ok(uncordoned)
    }
}
