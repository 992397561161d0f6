//! The plans that cover every host: `install` and `uninstall`.

use super::course::{Course, no_master};
use super::guards::{OUTSIDE_CONFIG, outside_config, replaced_machine};
use super::health::{self, Demand};
use super::{ChangeKind, Plan, Refusable, Roster, Waivers, refuse, running};
use crate::config::{Host, Version};
use crate::observed::{Presence, SNAPSHOT_FOLDER, Stage};
use crate::report::Finding;
use crate::variants::{Operation, Variant};

pub(super) const SNAPSHOTS_REMAIN: &str = "snapshots-remain";

pub(crate) struct InstallRequest<'a> {
    /// The playbooks may run over hosts that are installed, or whose state is unknown.
    pub is_forced: bool,
    /// Labels and schedulability are left to the playbooks, which spares a look through the API.
    pub skips_labels: bool,
    /// The config is the one that the playbooks last ran with.
    pub is_config_unchanged: bool,
    pub waives: Waivers<'a>,
}

/// What can be refused before preflight has run.
pub(crate) fn refuse_install(
    roster: &Roster,
    variant: &dyn Variant,
    request: &InstallRequest,
) -> Refusable<()> {
    let cluster = roster.cluster;
    running::refuse_foreign(cluster.hosts(), roster.survey, roster.family)?;
    running::refuse_unfinished_restore(roster.survey, roster.family)?;
    let finished = finished_hosts(roster);
    if !finished.is_empty() && !request.is_forced {
        let finding = Finding::error(
            "already-installed",
            format!("{} is already installed", variant.profile().name),
        );
        let fix = "`ooinstall scaleup` adds the other hosts, `ooinstall apply` makes an edit take effect, and --force \
                   sets its hosts up again";
        return refuse(Finding { hosts: finished, ..finding }.fix(fix));
    }
    refuse_harm_outside(roster, "installing again", request.waives)?;
    cluster.hosts().iter().try_for_each(|host| refuse_change(roster, host))
}

pub(crate) fn install(
    roster: &Roster,
    variant: &dyn Variant,
    request: &InstallRequest,
) -> Refusable<Plan> {
    let cluster = roster.cluster;
    refuse_install(roster, variant, request)?;
    let hosts: Vec<&Host> = cluster.managed_hosts().collect();
    if !request.is_forced {
        refuse_unknown(roster, &hosts)?;
    }
    // A blank first master must join the cluster, not found a second one.
    let lead =
        cluster.masters().find(|master| roster.is_installed(master)).or(cluster.masters().next());
    let mut course = Course::new(roster, variant, lead.ok_or_else(no_master)?, |_| true);

    if !request.is_forced && has_only_verification_left(roster, variant, request) {
        let finding = Finding::note(
            "unverified-install",
            "the hosts are set up and the cluster is up, so that is not done again",
        );
        course.notes.push(finding.fix("--force runs them"));
        for host in &hosts {
            course.note_change(host, ChangeKind::Changed, "its install is verified");
        }
    } else {
        if !finished_hosts(roster).is_empty() {
            let message =
                "this installs over a live cluster, with no snapshot and no check of its quorum";
            course.notes.push(
                Finding::warning("forced", message)
                    .fix("to add hosts or make an edit take effect, `ooinstall apply` is safer"),
            );
        }
        for host in &hosts {
            match roster.presence(host) {
                Presence::Installed => course.note_parts(host, ChangeKind::Reinstalled, cluster),
                Presence::Unknown => {
                    course.note_change(host, ChangeKind::Reinstalled, "over whatever it has")
                }
                _ => course.note_parts(host, ChangeKind::Added, cluster),
            }
        }
        course.note_renames(&hosts);
        course.note_new_runtimes(&hosts);
        // The playbook would give containerd its settings with no way back, so they go first where
        // they can. A cluster that is not healthy may need the playbook before it can take them.
        let applies_settings = request.is_forced && course.can_restart_masters().is_ok();
        let starts_with_them = applies_settings && is_healthy(roster, variant);
        let adds_master = cluster.masters().any(|master| !roster.is_installed(master));
        let operations = adds_master.then_some(Operation::AddMaster);
        let newcomers = || hosts.iter().filter(|host| !roster.is_installed(host));
        newcomers().for_each(|host| course.excuse(host));
        course.prepare_etcd(operations.as_slice(), applies_settings)?;
        newcomers().for_each(|host| course.expect_health(host));
        if starts_with_them {
            course.apply_settings(1)?;
        }
        course.open_firewalls(course.openings(&hosts));
        course.play(Operation::Install, &hosts, None)?;
        if cluster.virtual_ip().is_some() || course.is_virtual_ip_to_come {
            course.play(Operation::PlaceVirtualIp, &Vec::from_iter(cluster.masters()), None)?;
            course.is_virtual_ip_to_come = false;
        }
        if !applies_settings {
            course.note_pending_settings();
        } else if !starts_with_them {
            course.apply_settings(1)?;
        }
    }
    if !request.skips_labels {
        course.configure(&course.nodes_inside());
    }
    course.install_addons()?;
    course.spread_dns(true);
    Ok(course.finish())
}

/// Hosts that do not answer are left out; the user has agreed to that.
pub(crate) fn uninstall(
    roster: &Roster,
    variant: &dyn Variant,
    is_forced: bool,
    waives: Waivers,
) -> Refusable<Plan> {
    let cluster = roster.cluster;
    running::refuse_foreign(cluster.hosts(), roster.survey, roster.family)?;
    if !is_uninstall_under_way(roster) {
        refuse_harm_outside(roster, "uninstalling", waives)?;
    }
    let answers = |host: &Host| roster.survey.get(host.connect_to()).is_none_or(Result::is_ok);
    let hosts: Vec<&Host> = cluster.managed_hosts().filter(|host| answers(host)).collect();
    // The guards above have seen nothing of these, but Ansible may have another way to root.
    let rootless: Vec<&Host> =
        hosts.iter().copied().filter(|host| roster.facts(host).is_none()).collect();
    if !is_forced {
        refuse_unknown(roster, &rootless)?;
    }
    let lead = hosts.iter().find(|host| host.is_master()).or(hosts.first());
    let mut course = Course::new(
        roster,
        variant,
        lead.ok_or_else(|| Finding::error("no-master", "no host answers"))?,
        answers,
    );

    // Only playbooks that leave nothing behind are known to have nothing to do on a blank host.
    let is_clean =
        |host: &&Host| roster.presence(host) == Presence::Blank && roster.stage(host).is_none();
    if course.profile.uninstalls_cleanly && hosts.iter().all(is_clean) {
        return Ok(course.finish());
    }
    if roster.live.nodes.is_err()
        && cluster.masters().any(|master| roster.is_installed(master))
        && !is_uninstall_under_way(roster)
    {
        let finding = Finding::warning(
            "no-api",
            "the API does not answer, so the cluster may have nodes that the config lacks",
        );
        course.notes.push(finding);
    }
    for host in &hosts {
        course.note_parts(host, ChangeKind::Removed, cluster);
    }
    course.notes.extend(remaining_snapshots(roster, &hosts));
    course.play(Operation::Uninstall, &hosts, None)?;
    Ok(course.finish())
}

fn remaining_snapshots(roster: &Roster, hosts: &[&Host]) -> Option<Finding> {
    let has_some =
        |host: &&&Host| roster.facts(host).is_some_and(|facts| !facts.snapshots.is_empty());
    let hosts: Vec<String> =
        hosts.iter().filter(has_some).map(|host| host.connect_to().to_owned()).collect();
    let message =
        format!("etcd's snapshots remain in {SNAPSHOT_FOLDER}, with every Secret of the cluster");
    let finding = Finding { hosts, ..Finding::warning(SNAPSHOTS_REMAIN, message) };
    (!finding.hosts.is_empty())
        .then(|| finding.fix("delete them there once you no longer need them"))
}

fn finished_hosts(roster: &Roster) -> Vec<String> {
    let finished = roster
        .cluster
        .hosts()
        .iter()
        .filter(|host| roster.is_installed(host) && !roster.is_unfinished(host));
    finished.map(|host| host.connect_to().to_owned()).collect()
}

/// As when verification ran out of time, and the cluster has come up since.
fn has_only_verification_left(
    roster: &Roster,
    variant: &dyn Variant,
    request: &InstallRequest,
) -> bool {
    let mut hosts = roster.cluster.managed_hosts().filter(|host| roster.is_joining_kind(host));
    hosts.all(|host| roster.stage(host) == Some(Stage::Unverified))
        && request.is_config_unchanged
        && is_healthy(roster, variant)
}

fn is_healthy(roster: &Roster, variant: &dyn Variant) -> bool {
    let Some(access) = variant.access(roster.cluster) else { return false };
    health::judge(roster, &access, &Demand::default(), None).problems.is_empty()
}

/// An earlier uninstall passed the guard while the cluster could still be asked.
fn is_uninstall_under_way(roster: &Roster) -> bool {
    let mut installed = roster.cluster.hosts().iter().filter(|host| roster.is_installed(host));
    roster.live.nodes.is_err()
        && installed.all(|host| roster.stage(host) == Some(Stage::Uninstalling))
}

fn refuse_harm_outside(roster: &Roster, what: &str, waives: Waivers) -> Refusable<()> {
    let hosts = roster.cluster.hosts();
    let installed: Vec<&Host> = hosts.iter().filter(|host| roster.is_installed(host)).collect();
    if installed.is_empty() || waives(OUTSIDE_CONFIG) {
        return Ok(());
    }
    let outsiders = roster.outsiders();
    if !outsiders.is_empty() {
        return refuse(outside_config(what, &outsiders));
    }
    // Some playbooks install etcd before the masters.
    let finished = finished_hosts(roster);
    if !finished.is_empty()
        && roster
            .cluster
            .masters()
            .all(|master| matches!(roster.presence(master), Presence::Blank | Presence::Traces))
    {
        let finding = Finding::error(
            OUTSIDE_CONFIG,
            "these hosts are in a cluster whose control-plane hosts are not in the config",
        );
        let fix = format!(
            "take them out with that cluster's own config; if it is gone for good, pass --skip-check {OUTSIDE_CONFIG}"
        );
        return refuse(Finding { hosts: finished, ..finding }.fix(fix));
    }
    Ok(())
}

/// A host that could not be looked at may be a live cluster's.
fn refuse_unknown(roster: &Roster, hosts: &[&Host]) -> Refusable<()> {
    let unknown = hosts.iter().filter(|host| roster.presence(host) == Presence::Unknown);
    let hosts: Vec<String> = unknown.map(|host| host.connect_to().to_owned()).collect();
    if hosts.is_empty() {
        return Ok(());
    }
    let finding =
        Finding::error("unknown-state", "without SSH and root, there is no telling what runs here");
    refuse(
        Finding { hosts, ..finding }
            .fix("give ooinstall a way to root, or pass --force to install whatever is there"),
    )
}

/// Installing over a cluster takes none of the care that these changes need.
fn refuse_change(roster: &Roster, host: &Host) -> Refusable<()> {
    if roster.presence(host) == Presence::Blank && roster.is_inside(host) {
        return refuse(replaced_machine(roster, host));
    }
    let Some(product) = roster.product(host) else { return Ok(()) };
    let refusal = |message: String, command: &str| {
        let finding = Finding::error("cannot-change", message).on(host.connect_to());
        refuse(finding.fix(format!("use `ooinstall {command}`, or uninstall first")))
    };
    if let Some(wanted) = Version::parse(roster.cluster.version())
        && let Some(running) = product.version.as_deref().and_then(Version::parse)
        && !wanted.covers(running)
    {
        return refusal(
            format!("version {running} is installed, and an install cannot change it to {wanted}"),
            "upgrade",
        );
    }
    if product.endpoint.is_some() && product.endpoint != roster.cluster.api_url() {
        return refusal(
            "an install cannot move a cluster's API to another address".into(),
            "apply",
        );
    }
    Ok(())
}
