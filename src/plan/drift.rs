//! Where a running cluster differs from its config.

use super::{NodeSettings, Roster, addons, dns, front, routes, running, settings};
use crate::config::Host;
use crate::observed::Pod;
use crate::report::{Finding, Span, list};
use crate::variants::{Access, Profile};

pub(super) const NOT_APPLIED: &str = "not-applied";

/// The roster's cluster has its strays.
pub(crate) fn drift(
    roster: &Roster,
    profile: &Profile,
    access: &Access,
    dns_pods: &[Pod],
) -> Vec<Finding> {
    let cluster = roster.cluster;
    let mut drift = Vec::new();
    for host in cluster.hosts().iter().filter(|host| !host.is_stray) {
        let Some(node) = roster.node(host) else { continue };
        let changes =
            NodeSettings::to_change(cluster, host, cluster.topology(), node, roster.record, access)
                .describe();
        if !changes.is_empty() {
            let finding = Finding::warning(
                "drift",
                format!("the node differs from the config: {}", changes.join(", ")),
            );
            drift.push(finding.on(host.connect_to()).fix("run `ooinstall apply`"));
        }
    }

    let strays =
        cluster.hosts().iter().filter(|host| host.is_stray).filter_map(|host| roster.node(host));
    let strays: Vec<&String> =
        strays.chain(roster.unclaimed_nodes.iter().copied()).map(|node| &node.name).collect();
    if !strays.is_empty() {
        let finding = Finding::warning(
            "stray-node",
            format!("in the cluster but not in the config: {}", list(strays)),
        );
        drift.push(finding.fix("add them to the config, or run `ooinstall apply --prune`"));
    }
    let restore = running::refuse_unfinished_restore(roster.survey, roster.family);
    drift.extend(restore.err().map(|finding| *finding));
    drift.extend(front::drift(roster));
    drift.extend(super::left_out::drift(roster));
    drift.extend(routes::drift(roster));
    drift.extend(dns::drift(roster, access, dns_pods));
    if let Some(version) = &roster.record.upgrading_to {
        let finding = Finding::warning(
            "unfinished-upgrade",
            format!("the upgrade to {version} is not finished"),
        );
        let back = roster.record.first_snapshot().map(|first| format!("; {}", first.way_back()));
        drift.push(finding.fix(format!("run `ooinstall upgrade`{}", back.unwrap_or_default())));
    }
    for host in cluster.hosts().iter().filter(|host| !host.is_stray && roster.is_joining_kind(host))
    {
        if roster.is_half_removed(host) && !roster.is_left_out(host) {
            drift.push(half_removed(host));
        } else if roster.is_installed(host) && roster.is_unfinished(host) {
            let finding = Finding::warning(
                "unfinished-install",
                "the run that installed this host did not finish",
            );
            drift.push(
                finding.on(host.connect_to()).fix("run that command again, or `ooinstall apply`"),
            );
        }
    }
    drift.extend(unapplied_edits(roster, profile, |_| false));
    drift.extend(
        running::other_networks(cluster, profile, roster.survey)
            .into_iter()
            .map(|finding| finding.at(Span::NOWHERE)),
    );
    drift.extend(
        settings::drift(roster, profile).into_iter().map(|finding| finding.at(Span::NOWHERE)),
    );
    let edited = super::edited_facts(roster, profile, |_| false);
    drift.extend(edited.into_iter().map(|finding| finding.at(Span::NOWHERE)));
    drift.extend(addons::drift(roster, profile));
    drift
}

/// A warning for each edited variable that only an install would pass on. `is_set_up_again` names
/// the hosts that are about to get one.
pub(super) fn unapplied_edits(
    roster: &Roster,
    profile: &Profile,
    is_set_up_again: impl Fn(&Host) -> bool,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (variable, mut hosts) in roster.record.variables.edits(roster.cluster) {
        hosts.retain(|host| !is_set_up_again(host));
        let is_passed_on = profile
            .engine
            .is_some_and(|engine| !engine.variables().of_setup.contains(&variable.as_str()));
        if hosts.is_empty() || is_passed_on {
            continue;
        }
        let message = format!("`{variable}` was edited, and `apply` does not pass it on");
        let hosts = hosts.iter().map(|host| host.connect_to().to_owned()).collect();
        let finding = Finding { hosts, ..Finding::warning(NOT_APPLIED, message) };
        findings.push(finding.fix("`ooinstall install --force` sets the hosts up again"));
    }
    findings
}

pub(super) fn half_removed(host: &Host) -> Finding {
    let finding =
        Finding::warning("unfinished-removal", "this host's removal began, and did not finish");
    finding
        .on(host.connect_to())
        .fix(format!("run `ooinstall remove {}`; it can then be added again", host.connect_to()))
}

impl Roster<'_> {
    /// Whether a `remove` has taken the host's node or member away, and not yet its entry in the
    /// config.
    pub(super) fn is_half_removed(&self, host: &Host) -> bool {
        let topology = self.cluster.topology();
        let lacks_node =
            host.has_kubelet(topology) && self.live.nodes.is_ok() && self.node(host).is_none();
        self.record.identity(host).is_some_and(|identity| identity.is_leaving)
            && (lacks_node || self.lacks_member(host))
    }

    pub(super) fn lacks_member(&self, host: &Host) -> bool {
        host.is_etcd_member(self.cluster.topology())
            && self.live.etcd.is_ok()
            && self.member(host).is_none()
    }
}
