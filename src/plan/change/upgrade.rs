//! Upgrading: masters one at a time, then nodes in drained batches.

use std::collections::HashSet;
use std::fmt::Display;

use super::{Planner, Request, Upgrading};
use crate::config::{Host, Rules, Version};
use crate::plan::{Action, ChangeKind, Guard, Refusable, Roster, refuse, running};
use crate::report::Finding;
use crate::variants::Operation;

const DOWNGRADE: &str = "downgrade";

/// Refuses a downgrade, or a skipped release.
pub(crate) fn check_upgrade_path(
    running: Version,
    wanted: Version,
    rules: &Rules,
) -> Refusable<()> {
    if running > wanted && !wanted.covers(running) {
        return refuse(downgrade(running, wanted));
    }
    if running.major != wanted.major
        || running.minor.saturating_add(rules.upgrade_reach) < wanted.minor
    {
        let finding = Finding::error(
            "skipped-release",
            format!("an upgrade from {running} to {wanted} would skip a release"),
        );
        return refuse(
            finding.fix("go one minor version at a time, with `ooinstall upgrade --next-minor`"),
        );
    }
    Ok(())
}

fn downgrade(running: impl Display, wanted: impl Display) -> Finding {
    Finding::error(DOWNGRADE, format!("{running} cannot be downgraded to {wanted}")).fix(
        "name the running version or a later one; `ooinstall upgrade` resumes an interrupted upgrade",
    )
}

/// `upgrade` mends nothing, and cannot finish while a route or a balancer needs `apply`.
fn with_unfinished_upgrade(
    refusal: Box<Finding>,
    roster: &Roster,
    request: &Request,
) -> Box<Finding> {
    let Some(target) = &roster.record.upgrading_to else { return refusal };
    if refusal.id != DOWNGRADE || !request.configures {
        return refusal;
    }
    Box::new(refusal.fix(format!(
        "the upgrade to {target} is not finished, and `ooinstall upgrade` resumes it. If that needs \
         something mended first, set `variant_version` to {target}, and run this command again"
    )))
}

/// `leaving` and `joining` are indexes of hosts.
pub(super) fn choose_outdated<'a>(
    roster: &Roster<'a>,
    request: &Request,
    leaving: &HashSet<usize>,
    joining: &HashSet<usize>,
) -> Refusable<Vec<&'a Host>> {
    let rules = roster.cluster.rules();
    let mut outdated = Vec::new();
    let Some(wanted) = Version::parse(&rules.node_version) else { return Ok(outdated) };
    if request.upgrading == Upgrading::Nothing {
        return Ok(outdated);
    }
    for host in roster.cluster.hosts() {
        let Some(node) = roster.node(host) else { continue };
        let is_leaving = leaving.contains(&host.index);
        // A master that leaves last must keep in step until then.
        if is_leaving && !(host.is_master() && roster.is_up(host)) {
            continue;
        }
        // It joins with the wanted version.
        if joining.contains(&host.index) && roster.can_rejoin(host) {
            continue;
        }
        let running = node.version.as_deref().and_then(Version::parse);
        if let Some(running) = running {
            check_upgrade_path(running, wanted, rules)
                .map_err(|refusal| with_unfinished_upgrade(refusal, roster, request))?;
        }
        let reported = node.version.as_deref().unwrap_or_default();
        let build = rules.compare_build(reported);
        if build.is_gt() {
            return refuse(downgrade(reported, &rules.version));
        }
        // Old clients show no version; the playbooks then judge it themselves.
        let is_current = running.is_none_or(|running| wanted.covers(running)) && build.is_eq();
        if is_current && request.upgrading != Upgrading::All {
            continue;
        }
        if host.is_stray && !is_leaving {
            let finding = Finding::error(
                "stray-node",
                "a node that is not in the config would be left behind",
            );
            return refuse(
                finding
                    .on(host.connect_to())
                    .fix("add it to the config, or remove it with `ooinstall apply --prune`"),
            );
        }
        running::refuse_foreign([host], roster.survey, roster.family)?;
        if !roster.is_ours(host) {
            let why = roster.silence(host).unwrap_or("the machine is blank".into());
            let finding =
                Finding::error("unreachable", format!("every host must be upgraded, but {why}"));
            let fix = if roster.can_rejoin(host) {
                format!(
                    "set `variant_version` to {}; `ooinstall apply` then upgrades the others, and joins it again",
                    rules.version
                )
            } else {
                "bring it back, or take it out with `ooinstall remove --dead`".into()
            };
            return refuse(finding.on(host.connect_to()).fix(fix));
        }
        outdated.push(host);
    }
    Ok(outdated)
}

impl<'a> Planner<'a> {
    pub(super) fn upgrade(&mut self, outdated: &[&'a Host]) -> Refusable<()> {
        if self.request.upgrading != Upgrading::Nothing || self.request.configures {
            self.lift_forgotten_cordons(outdated);
        }
        if outdated.is_empty() {
            return Ok(());
        }
        let (cluster, wanted) = (self.roster.cluster, &self.roster.cluster.rules().node_version);
        for host in outdated {
            let running = self
                .roster
                .node(host)
                .and_then(|node| node.version.as_deref())
                .unwrap_or("unknown");
            let detail = if *wanted == cluster.version() {
                format!("{running} to {wanted}")
            } else {
                format!("to {}", cluster.version())
            };
            self.course.note_change(host, ChangeKind::Upgraded, detail);
        }
        self.course.note_new_runtimes(outdated);
        self.course.snapshot();
        self.course.play(Operation::PrepareUpgrade, outdated, None)?;
        if !self.course.profile.upgrades_host_by_host {
            for host in outdated {
                self.course.expect_health(host);
            }
            return self.course.play(Operation::Upgrade, outdated, Some(Guard::StopEach)).map(drop);
        }
        self.course.roll(outdated, self.pace(), &|course, hosts, guard| {
            course.play(Operation::Upgrade, hosts, guard).map(drop)
        })
    }

    /// An interrupted run may have stopped between a node's drain and its last step.
    fn lift_forgotten_cordons(&mut self, outdated: &[&Host]) {
        let is_visited = |host: &Host| {
            outdated.binary_search_by_key(&host.index, |outdated| outdated.index).is_ok()
        };
        let mut hosts = self.course.nodes_inside();
        hosts.retain(|host| {
            let stays = !host.is_stray
                && !self.course.is_leaving(host)
                && !self.roster.is_half_removed(host);
            stays && self.course.is_left_cordoned(host) && !is_visited(host)
        });
        for host in &hosts {
            self.course.note_change(
                host,
                ChangeKind::Changed,
                "uncordon; an interrupted run left it cordoned",
            );
        }
        self.course.push(Action::Uncordon, &hosts);
    }
}
