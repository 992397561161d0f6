//! etcd's own rules for going from one release to the next. They hold for every plan.

use crate::config::{Host, Version};
use crate::plan::course::Course;
use crate::plan::rolling::Pace;
use crate::plan::{Action, ChangeKind, Refusable, refuse};
use crate::report::Finding;
use crate::variants::Operation;

const ID: &str = "etcd-version";

/// What every member must run before any goes on to the next release.
const STOPS: [Version; 2] = [
    // It repairs the list of members that 3.6 will go by. Without that, long removed ones can come
    // back and break the quorum: <https://etcd.io/blog/2025/zombie_members_upgrade/>.
    Version { major: 3, minor: 5, patch: Some(26) },
    // As etcd's guide to 3.7 demands.
    Version { major: 3, minor: 6, patch: Some(11) },
];

impl<'a> Course<'a> {
    /// Call before the steps of these operations, and of the pending settings if those are applied.
    pub(in crate::plan) fn prepare_etcd(
        &mut self,
        operations: &[Operation],
        applies_settings: bool,
    ) -> Refusable<()> {
        let Some(engine) = self.profile.engine else { return Ok(()) };
        let members = self.etcd_versions();
        let may_change_etcd = !operations.is_empty() || applies_settings && self.has_etcd_setting();
        let wanted = engine.etcd_release(self.roster.cluster, operations);
        let Some(wanted) = wanted.filter(|_| may_change_etcd) else { return Ok(()) };

        let known = || members.iter().filter_map(|(_, version)| *version);
        let has_arrived = known().min().is_some_and(|oldest| oldest.release() >= wanted);
        let mut behind = Vec::new();
        for (host, version) in members.iter().copied() {
            let Some(version) = version else {
                // One that is down beside members that have arrived is not about to change.
                if has_arrived && self.roster.facts(host).is_none() {
                    continue;
                }
                return refuse(unknown_version(host, wanted));
            };
            if version.release() >= wanted {
                continue;
            }
            if (version.major, version.minor + 1) != wanted {
                return refuse(skipped_release(host, version, wanted));
            }
            if let Some(stop) = stop_after(version) {
                behind.push((host, version, stop));
            }
        }

        let Some(&(_, _, stop)) = behind.first() else { return Ok(()) };
        for (host, version, _) in &behind {
            let detail =
                format!("etcd {version} to {stop}, which {} requires first", named(wanted));
            self.note_change(host, ChangeKind::Changed, detail);
        }
        let hosts: Vec<&Host> = behind.iter().map(|(host, ..)| *host).collect();
        self.push(Action::FetchEtcd(stop), &hosts);
        self.snapshot();
        self.roll(&hosts, Pace { batch: 1, drain: None }, &|course, hosts, guard| {
            course.push_guarded(Action::ReplaceEtcd(stop), hosts, guard)
        })
    }

    /// Of each member that is in the cluster at this point.
    fn etcd_versions(&self) -> Vec<(&'a Host, Option<Version>)> {
        let roster = self.roster;
        let mut hosts = self.nodes_inside();
        // One whose join was cut short gets its version from the join.
        hosts.retain(|host| roster.member(host).is_some());
        hosts.retain(|host| roster.is_installed(host) || roster.facts(host).is_none());
        let version = |host| roster.product(host).and_then(|product| product.etcd_version);
        hosts.into_iter().map(|host| (host, version(host))).collect()
    }
}

/// The stop that this version has yet to make.
fn stop_after(version: Version) -> Option<Version> {
    STOPS.into_iter().find(|stop| stop.release() == version.release() && version < *stop)
}

fn named((major, minor): (u32, u32)) -> String {
    format!("{major}.{minor}")
}

fn unknown_version(host: &Host, wanted: (u32, u32)) -> Finding {
    let message = format!(
        "this host does not tell which etcd it runs, so it is not known whether etcd {} is safe",
        named(wanted)
    );
    let fix = "bring the host and its etcd back, or take it out with `ooinstall remove --dead`";
    Finding::error(ID, message).on(host.connect_to()).fix(fix)
}

fn skipped_release(host: &Host, version: Version, wanted: (u32, u32)) -> Finding {
    let message =
        format!("etcd {version} cannot go to {}, which would skip a release", named(wanted));
    let next = named((version.major, version.minor + 1));
    let fix = format!(
        "first set `kubeadm_cluster_config.etcd.local.imageTag` to an image of {next}, and run `ooinstall apply`"
    );
    Finding::error(ID, message).on(host.connect_to()).fix(fix)
}
