//! etcd's own rule for going from 3.5 to 3.6.

use super::Planner;
use super::choice::Choice;
use crate::config::{Host, Version};
use crate::plan::rolling::Pace;
use crate::plan::{Action, ChangeKind, Refusable};
use crate::variants::Operation;

/// From this version on, a member repairs the list of members that 3.6 will go by. Without that,
/// long removed ones can come back and break the quorum:
/// <https://etcd.io/blog/2025/zombie_members_upgrade/>.
const LAST_STOP_BEFORE_3_6: Version = Version { major: 3, minor: 5, patch: Some(26) };

impl Planner<'_> {
    /// Before a setting, an upgrade or a new master brings 3.6, every member runs a late 3.5.
    pub(super) fn prepare_etcd(
        &mut self,
        choice: &Choice,
        applies_settings: bool,
    ) -> Refusable<()> {
        let (roster, Some(scripts)) = (self.roster, self.course.profile.maintenance) else {
            return Ok(());
        };
        let mut operations = Vec::new();
        if !choice.outdated.is_empty() {
            operations.push(Operation::Upgrade);
        }
        if choice.joining.iter().any(|host| host.is_master()) {
            operations.push(Operation::AddMaster);
        }
        let may_change_etcd = applies_settings || !operations.is_empty();
        if !may_change_etcd || !(scripts.reaches_etcd_3_6)(roster.cluster, &operations) {
            return Ok(());
        }
        let mut behind: Vec<&Host> = Vec::new();
        for master in self.course.nodes_inside() {
            let version = roster.product(master).and_then(|product| product.etcd_version);
            if let Some(version) = version
                && version < LAST_STOP_BEFORE_3_6
                && roster.member(master).is_some()
            {
                let detail =
                    format!("etcd {version} to {LAST_STOP_BEFORE_3_6}, which 3.6 requires first");
                self.course.note_change(master, ChangeKind::Changed, detail);
                behind.push(master);
            }
        }
        if !behind.is_empty() {
            self.course.push(Action::FetchEtcd(scripts, LAST_STOP_BEFORE_3_6), &behind);
            self.course.snapshot();
        }
        self.course.roll(&behind, Pace { batch: 1, drain: None }, &|course, hosts, guard| {
            course.push_guarded(Action::ReplaceEtcd(scripts, LAST_STOP_BEFORE_3_6), hosts, guard)
        })
    }
}
