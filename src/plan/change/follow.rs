//! What must follow when hosts come or go: the pod routes, and who is schedulable.

use super::Planner;
use crate::config::Host;
use crate::plan::{Action, ChangeKind, NodeSettings, Refusable};
use crate::report::Finding;
use crate::variants::Operation;

impl Planner<'_> {
    pub(super) fn route(&mut self) -> Refusable<()> {
        self.play_where_reached(Operation::Route, self.course.nodes_inside())
    }

    /// The others are named as left behind.
    pub(super) fn play_where_reached(
        &mut self,
        operation: Operation,
        hosts: Vec<&Host>,
    ) -> Refusable<()> {
        let roster = self.roster;
        let is_reached = |host: &&Host| roster.is_ours(host) || self.course.has_joined(host);
        let (reached, missed): (Vec<&Host>, Vec<&Host>) = hosts.into_iter().partition(is_reached);
        if self.course.play(operation, &reached, None)? {
            for host in missed {
                self.leave_behind(host);
            }
        }
        Ok(())
    }

    /// Whether the masters' default changes, because the first dedicated node comes or the last one
    /// goes.
    pub(super) fn flips_masters(&self) -> bool {
        let had_dedicated = self
            .roster
            .cluster
            .hosts()
            .iter()
            .any(|host| host.is_dedicated_node() && self.roster.is_inside(host));
        had_dedicated != (self.wanted.topology().dedicated_nodes > 0)
    }

    pub(super) fn configure(&mut self) {
        let (roster, topology) = (self.roster, self.wanted.topology());
        // An interrupted run may have added or deleted the node, and not yet come to the masters.
        let is_mid_change = |host: &Host| {
            host.is_dedicated_node() && (self.course.is_leaving(host) || roster.is_unfinished(host))
        };
        let concerns_masters =
            self.flips_masters() || roster.cluster.hosts().iter().any(is_mid_change);
        let mut differing = Vec::new();
        for host in self.course.nodes_inside() {
            let is_asked_for = self.request.configures || concerns_masters && host.is_master();
            if !is_asked_for || host.is_stray || self.course.is_leaving(host) {
                continue;
            }
            let Some(node) = roster.node(host) else { continue };
            let mut settings = NodeSettings::to_change(
                roster.cluster,
                host,
                topology,
                node,
                roster.record,
                self.access,
            );
            if self.course.is_left_cordoned(host) {
                // A step of its own gives that back.
                settings.cordon = None;
            }
            let changes = settings.describe();
            let is_about_pods = settings.master_taint.is_some() || settings.cordon.is_some();
            if is_about_pods || self.request.configures && !changes.is_empty() {
                self.course.note_change(host, ChangeKind::Changed, changes.join(", "));
                differing.push(host);
            }
        }
        self.course.push(Action::Configure(topology.clone()), &differing);
    }

    pub(super) fn leave_behind(&mut self, host: &Host) {
        let is_news = self.left_behind.insert(host.index);
        if !is_news || self.course.is_leaving(host) {
            return;
        }
        let finding = Finding::warning(
            "left-behind",
            "this host is not reached, and will not learn of this change",
        );
        self.course.notes.push(
            finding
                .on(host.connect_to())
                .fix("run `ooinstall apply` once it answers, and is in the config"),
        );
    }
}
