//! Putting a cluster back to a backup. It never goes on from an earlier attempt: every master gets
//! the data afresh, and none starts before all have it.

mod in_effect;
mod refusals;
mod version;

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;

use super::course::{Course, no_master};
use super::{
    Action, ChangeKind, Plan, Refusable, RestorePhase, RestoreWork, Roster, Stamp, Waivers,
};
use crate::archive::{Backup, NeededKeys};
use crate::config::Host;
use crate::observed::{Applied, Presence, SettingsScope, address_of};
use crate::report::{Finding, list};
use crate::variants::{HostFile, Operation, Settings, Task, Variant, WantedSettings};
pub(crate) use in_effect::{has_pending_settings, survey_of_backup, take_applied_variables};
pub(crate) use refusals::refuse_restore;
pub(crate) use version::{is_upgrade_left, restored_version};

/// The id of the notes that say what is left to do.
pub(super) const AFTER_RESTORE: &str = "after-restore";
const REBUILT_FROM: &str = "rebuilt-from";

/// Hosts are named by `connect_to`.
pub(crate) struct RestoreRequest<'a> {
    pub backup: Rc<Backup>,
    /// The masters that the user says are gone for good.
    pub dead: HashSet<String>,
    /// The nodes that still reach an API server.
    pub served_nodes: HashSet<String>,
    /// The backup was taken with the config as it is now.
    pub is_config_unchanged: bool,
    /// What the config asks for, edits included.
    pub wanted: WantedSettings,
    pub needed_keys: Rc<NeededKeys>,
    /// Those of each installed master, as they are now.
    pub present_files: IndexMap<String, Vec<HostFile>>,
    /// A master that an earlier attempt made did not come up, so the config is tried instead.
    pub has_failed_before: bool,
    pub waives: Waivers<'a>,
}

impl RestoreRequest<'_> {
    /// Those that run etcd afterwards.
    fn masters<'r>(&self, roster: &Roster<'r>) -> Vec<&'r Host> {
        roster.cluster.masters().filter(|master| !self.dead.contains(master.connect_to())).collect()
    }

    /// Whether a master is to be made, or an earlier attempt made one.
    fn builds_masters(&self, roster: &Roster) -> bool {
        let is_new = |master: &&Host| !roster.is_installed(master) || roster.is_unfinished(master);
        self.masters(roster).iter().any(is_new)
    }

    /// The hosts that are installed on the way, which preflight must pass.
    pub fn newcomers<'r>(&self, roster: &Roster<'r>) -> Vec<&'r Host> {
        if !self.builds_masters(roster) {
            return Vec::new();
        }
        let is_new = |host: &&Host| {
            roster.is_joining_kind(host)
                && is_empty(roster, host)
                && !self.dead.contains(host.connect_to())
        };
        roster.cluster.hosts().iter().filter(is_new).collect()
    }
}

pub(crate) fn restore(
    roster: &Roster,
    variant: &dyn Variant,
    request: &RestoreRequest,
) -> Refusable<Plan> {
    refuse_restore(roster, variant, request)?;
    let masters = request.masters(roster);
    let builds_masters = request.builds_masters(roster);
    let is_inside = |host: &Host| {
        let is_blank_node = host.is_dedicated_node() && is_empty(roster, host);
        !request.dead.contains(host.connect_to()) && !is_blank_node
    };
    let lead = masters.iter().min_by_key(|master| !roster.is_installed(master));
    let mut course = Course::new(roster, variant, lead.ok_or_else(no_master)?, is_inside);
    course.demands_version = false;
    let has_begun_a_join = |host: &Host| roster.is_installed(host) && roster.is_unfinished(host);
    course.is_upkeep = !builds_masters && !roster.cluster.hosts().iter().any(has_begun_a_join);
    let (new_masters, new_nodes): (Vec<&Host>, Vec<&Host>) =
        request.newcomers(roster).into_iter().partition(|host| host.is_master());
    course.is_virtual_ip_to_come &= !builds_masters;
    note_changes(&mut course, request, &masters, &new_nodes);

    let push = |course: &mut Course, phase, hosts: &[&Host]| {
        let work = RestoreWork { phase, backup: Rc::clone(&request.backup) };
        course.push(Action::Restore(Box::new(work)), hosts);
    };
    if builds_masters {
        course.open_firewalls(course.openings(&[&new_masters[..], &new_nodes].concat()));
    }
    let mut stamps = course.stamps_of_newcomers(&new_masters)?;
    let mut files = IndexMap::new();
    for stamp in stamps.iter_mut().filter(|stamp| stamp.scope == SettingsScope::Host) {
        let Some(host) = new_masters.iter().find(|host| host.connect_to() == stamp.host) else {
            continue;
        };
        let template = request.template(roster, host, &stamp.applied);
        stamp.applied = template.applied;
        files.insert(stamp.host.clone(), template.files);
    }
    note_source(&mut course, request, &new_masters);
    note_upgrade(&mut course, request);
    note_edits(&mut course, request, &stamps);
    let certificate = request.model().get("/etc/kubernetes/pki/apiserver.crt").unwrap_or_default();
    let task = Task::PrepareRestore(String::from_utf8_lossy(certificate).into_owned());
    push(&mut course, RestorePhase::Prepare(task, stamps), &new_masters);
    let needed_keys = Rc::clone(&request.needed_keys);
    push(&mut course, RestorePhase::Rebuild { files, needed_keys }, &new_masters);
    push(&mut course, RestorePhase::Stage, &masters);
    let dead = roster.cluster.masters().filter(|host| request.dead.contains(host.connect_to()));
    course.stop_left_out(&Vec::from_iter(dead));
    course.point_balancers_at(&masters);
    push(&mut course, RestorePhase::Stop, &masters);
    push(&mut course, RestorePhase::Swap, &masters);
    course.note_restore(&masters);
    push(&mut course, RestorePhase::Start, &masters);
    let reconcile = reconciliation(&course, request, &masters, &new_nodes);
    push(&mut course, reconcile, &masters);

    if builds_masters {
        follow_the_masters(&mut course, &masters, &new_nodes)?;
    }
    let mut nodes = course.nodes_inside();
    nodes.retain(|host| roster.presence(host) != Presence::Unknown);
    course.configure(&nodes);
    if builds_masters {
        course.play(Operation::Route, &nodes, None)?;
    }
    note_what_is_left(&mut course, request, &new_nodes);
    Ok(course.finish())
}

fn is_empty(roster: &Roster, host: &Host) -> bool {
    matches!(roster.presence(host), Presence::Blank | Presence::Traces)
}

fn note_changes(
    course: &mut Course,
    request: &RestoreRequest,
    masters: &[&Host],
    new_nodes: &[&Host],
) {
    let roster = course.roster;
    for master in masters {
        if roster.is_installed(master) {
            course.note_change(master, ChangeKind::Restored, "its present data is kept aside");
        } else {
            course.note_change(
                master,
                ChangeKind::Added,
                "a control-plane host is rebuilt on this machine",
            );
        }
    }
    for node in new_nodes {
        course.note_parts(node, ChangeKind::Added, roster.cluster);
    }
    for host in roster.cluster.managed_hosts() {
        if request.dead.contains(host.connect_to()) {
            course.note_change(
                host,
                ChangeKind::Changed,
                "it is left out of etcd, and its node is deleted",
            );
        } else if roster.presence(host) == Presence::Unknown {
            course.excuse(host);
        } else if host.is_dedicated_node()
            && roster.is_installed(host)
            && roster.is_unfinished(host)
        {
            course.note_change(host, ChangeKind::Changed, "its interrupted join is finished");
        }
    }
}

fn reconciliation(
    course: &Course,
    request: &RestoreRequest,
    masters: &[&Host],
    new_nodes: &[&Host],
) -> RestorePhase {
    let roster = course.roster;
    let pod_range = |host: &Host| {
        let address = address_of(roster.survey, host);
        let mut routes = roster.survey.values().flatten().flat_map(|facts| &facts.pod_peers);
        let routed = || routes.find(|(_, via)| Some(*via) == address).map(|(range, _)| *range);
        roster.node(host).and_then(|node| node.pod_range).or_else(routed)
    };
    let mut present = course.nodes_inside();
    present.retain(|host| roster.presence(host) != Presence::Unknown);
    let dead = request.dead.iter().cloned();
    RestorePhase::Reconcile {
        pod_ranges: present
            .iter()
            .map(|host| (host.connect_to().to_owned(), pod_range(host)))
            .collect(),
        lost: dead.chain(new_nodes.iter().map(|host| host.connect_to().to_owned())).collect(),
        stamps: masters.iter().map(|master| request.shared_stamp(master)).collect(),
    }
}

/// A new master may have another address than the one that it replaces.
fn follow_the_masters<'a>(
    course: &mut Course<'a>,
    masters: &[&'a Host],
    new_nodes: &[&'a Host],
) -> Refusable<()> {
    let roster = course.roster;
    let cluster = course.roster.cluster;
    if let Some(balancer) = cluster.managed_balancer()
        && roster.presence(balancer) != Presence::Unknown
    {
        course.play(Operation::Balance, &[balancer], None)?;
    }
    if cluster.has_local_balancers() {
        let mut nodes = course.nodes_inside();
        nodes.retain(|host| roster.is_installed(host));
        course.play(Operation::BalanceLocally, &nodes, None)?;
    }
    if cluster.virtual_ip().is_some() {
        course.play(Operation::PlaceVirtualIp, masters, None)?;
    }
    for node in new_nodes {
        course.enter(node);
    }
    course.play(Operation::AddNodes, new_nodes, None)?;
    Ok(())
}

fn note_what_is_left(course: &mut Course, request: &RestoreRequest, new_nodes: &[&Host]) {
    let roster = course.roster;
    let names = |test: &dyn Fn(&Host) -> bool| -> Vec<String> {
        let hosts = roster.cluster.hosts().iter().filter(|host| test(host));
        hosts.map(|host| host.connect_to().to_owned()).collect()
    };
    let dead = names(&|host| request.dead.contains(host.connect_to()));
    if !dead.is_empty() {
        course.notes.push(super::left_out::after_restore(roster, &dead));
    }
    let blank = names(&|host| host.is_dedicated_node() && is_empty(roster, host));
    if !blank.is_empty() && new_nodes.is_empty() {
        let finding =
            Finding::warning(AFTER_RESTORE, format!("not in the cluster: {}", list(&blank)));
        course.notes.push(finding.fix("`ooinstall apply` says how to add them"));
    }
}

fn note_source(course: &mut Course, request: &RestoreRequest, new_masters: &[&Host]) {
    if new_masters.is_empty() {
        return;
    }
    let finding = if request.has_failed_before {
        let message = "the last attempt's control plane did not come up, so this one is built from the config as it is now";
        Finding::warning(REBUILT_FROM, message)
    } else {
        let source = match request.surviving_model() {
            Some((master, _)) => format!("are in effect on {master}"),
            None => "were in effect at the backup".to_owned(),
        };
        Finding::note(
            REBUILT_FROM,
            format!("the control plane is rebuilt with the settings that {source}"),
        )
    };
    course.notes.push(finding);
}

fn note_upgrade(course: &mut Course, request: &RestoreRequest) {
    if is_upgrade_left(course.roster, request) {
        let message = format!("the upgrade to {} is not finished", course.roster.cluster.version());
        let finding = Finding::warning(AFTER_RESTORE, message);
        course.notes.push(finding.fix("run `ooinstall upgrade` before any other change"));
    }
}

/// `stamps` are those of the new masters.
fn note_edits(course: &mut Course, request: &RestoreRequest, stamps: &[Stamp]) {
    let wanted = &request.wanted;
    let differs =
        |applied: &Applied, wanted: &Settings| applied.is_in_doubt || applied.settings != *wanted;
    let is_behind = |stamp: &Stamp| {
        let mut masters = course.roster.cluster.masters();
        let host = masters.find(|master| master.connect_to() == stamp.host);
        stamp.scope == SettingsScope::Host
            && host.is_some_and(|host| differs(&stamp.applied, &wanted.of_hosts[host.index]))
    };
    if differs(&request.shared_stamp(course.lead).applied, &wanted.shared)
        || stamps.iter().any(is_behind)
    {
        let message = "the restored settings and add-ons may not be the config's";
        course.notes.push(
            Finding::note(AFTER_RESTORE, message)
                .fix("`ooinstall apply` brings them up to the config"),
        );
    }
}
