//! The one planner behind `scaleup`, `remove`, `upgrade`, `reboot` and `apply`.

mod add;
mod choice;
mod etcd;
mod follow;
mod front;
mod reboot;
mod rejoin;
mod remove;
mod upgrade;

use std::collections::HashSet;

use super::course::Course;
use super::rolling::Pace;
use super::{Action, Drain, Plan, Refusable, Roster, Waivers, drift, running};
use crate::config::{Cluster, Host};
use crate::variants::{Access, Operation, Variant};
use choice::Choice;
pub(super) use front::API_MOVES;
pub(crate) use reboot::Rebooting;
pub(crate) use upgrade::check_upgrade_path;

/// What a command asks for. Hosts are named by `connect_to`.
#[derive(Debug, Default)]
pub(crate) struct Request {
    pub adding: Adding,
    pub upgrading: Upgrading,
    pub rebooting: Option<Rebooting>,
    /// Whether settings, labels, taints and schedulability are brought in line.
    pub configures: bool,
    /// Configured hosts to remove.
    pub leaving: HashSet<String>,
    /// The user says that those are dead, so they are not to be contacted.
    pub are_dead: bool,
    pub prunes: bool,
    /// Verification excuses no configured host for having been down beforehand.
    pub demands_all_hosts: bool,
    /// How many dedicated nodes are drained at once; by default, a fifth of them.
    pub batch: Option<usize>,
    pub evicts_bare_pods: bool,
    /// New nodes' labels and schedulability are left to the playbooks.
    pub skips_labels: bool,
    /// The plan only compares a config with its cluster, so it leaves out the defaults that no config
    /// speaks of: the fences, and where DNS runs.
    pub skips_defaults: bool,
    pub ignores_unidentified_hosts: bool,
    pub ignores_unidentified_nodes: bool,
}

#[derive(Debug, Default)]
pub(crate) enum Adding {
    #[default]
    Nothing,
    Only(HashSet<String>),
    Missing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Upgrading {
    #[default]
    Nothing,
    Outdated,
    /// For variants whose versions name no patch level, and so cannot show one to be outdated.
    All,
}

/// The hosts that preflight must pass before the steps are made.
#[derive(Default)]
pub(crate) struct Examined {
    pub joining: Vec<String>,
    /// Running masters that are to share a new virtual address.
    pub sharing: Vec<String>,
    pub upgrading: Vec<String>,
}

/// The roster's cluster has its strays, here and in [`change`].
pub(crate) fn examined(roster: &Roster, request: &Request, waives: Waivers) -> Refusable<Examined> {
    let names =
        |hosts: &[&Host]| hosts.iter().map(|host| host.connect_to().to_owned()).collect::<Vec<_>>();
    choice::choose_lead(roster, request)?;
    // Preflight says best why a new host cannot be reached.
    if let Adding::Only(asked) = &request.adding {
        let asked: Vec<&Host> = roster
            .cluster
            .managed_hosts()
            .filter(|host| asked.contains(host.connect_to()))
            .collect();
        if asked.iter().any(|host| roster.facts(host).is_none() && !roster.is_inside(host)) {
            return Ok(Examined { joining: names(&asked), ..Examined::default() });
        }
    }
    let choice = Choice::make(roster, request, waives)?;
    let mut joining = choice.joining;
    if choice.moves_endpoint || choice.mends_balancer {
        joining.extend(roster.cluster.managed_balancer());
    }
    let mut sharing = Vec::new();
    if choice.changes_virtual_ip && roster.cluster.virtual_ip().is_some() {
        sharing
            .extend(roster.cluster.masters().filter(|host| !host.is_stray && roster.is_up(host)));
    }
    Ok(Examined {
        joining: names(&joining),
        sharing: names(&sharing),
        upgrading: names(&choice.outdated),
    })
}

/// Plans the change. Dead members go first, since etcd admits nobody while one is down; live ones
/// go last, so that their pods have somewhere to move to.
pub(crate) fn change(
    roster: &Roster,
    variant: &dyn Variant,
    access: &Access,
    request: &Request,
    waives: Waivers,
) -> Refusable<Plan> {
    let choice = Choice::make(roster, request, waives)?;
    let mut planner = Planner::new(roster, variant, access, request, &choice)?;
    planner.course.clear_alarm(request.configures, waives)?;
    planner.course.stop_left_out(&choice.leaving);
    let (alive, dead): (Vec<&Host>, Vec<&Host>) =
        choice.leaving.iter().partition(|host| roster.is_up(host));
    planner.remove(&dead)?;
    planner.delete_old_nodes(&choice.joining);
    planner.clear_the_way(&choice)?;
    planner.upgrade_and_add(&choice)?;
    planner.configure();
    if request.configures {
        planner.course.change_addons(request.prunes)?;
    }
    planner.remove(&alive)?;
    planner.forget(&choice.forgotten);
    if let Some(rebooting) = &request.rebooting {
        planner.reboot(rebooting)?;
    }
    planner.spread_dns(&choice);
    planner.note_api_for_users(&choice);
    planner.note_edits_left(&choice);
    Ok(planner.course.finish())
}

/// Turns a [`Choice`] into steps.
struct Planner<'a> {
    course: Course<'a>,
    roster: &'a Roster<'a>,
    access: &'a Access,
    request: &'a Request,
    /// The hosts that will be in the cluster in the end, which decide who is schedulable.
    wanted: &'a Cluster,
    /// The indexes of the hosts that have been named as not reached.
    left_behind: HashSet<usize>,
}

impl<'a> Planner<'a> {
    fn new(
        roster: &'a Roster<'a>,
        variant: &'a dyn Variant,
        access: &'a Access,
        request: &'a Request,
        choice: &'a Choice<'a>,
    ) -> Refusable<Self> {
        let is_inside = |host: &Host| roster.is_inside(host) || !roster.is_joining_kind(host);
        let mut course = Course::new(roster, variant, choice.lead, is_inside);
        // Nodes that still have the config's version do not end an upgrade that has begun.
        let leaves_upgrade_open =
            choice.outdated.is_empty() && running::is_mid_upgrade(roster.survey, roster.family);
        course.demands_version = !leaves_upgrade_open
            && (request.upgrading != Upgrading::Nothing || !choice.joining.is_empty());
        course.is_balancer_to_come = choice.moves_endpoint;
        course.holds.clone_from(&choice.holds);
        course.notes.clone_from(&choice.notes);
        for host in &choice.leaving {
            course.will_leave(host);
        }
        for host in roster.cluster.managed_hosts() {
            let is_down = if roster.is_joining_kind(host) {
                // One that an earlier run half removed is no longer inside, and is still to be
                // cleaned.
                (roster.is_inside(host) || course.is_leaving(host)) && !roster.is_up(host)
            } else {
                roster.facts(host).is_none()
            };
            if is_down && (host.is_stray || !request.demands_all_hosts) {
                course.excuse(host);
            }
        }
        // Only etcd knows whether a member that is nothing else is in the cluster.
        if roster.cluster.etcd_members().any(|member| !member.is_master()) {
            course.has_etcd()?;
        }
        Ok(Self {
            course,
            roster,
            access,
            request,
            wanted: &choice.wanted,
            left_behind: HashSet::new(),
        })
    }

    /// Upgrades and joins take their settings from the cluster, so those go first where they can.
    fn upgrade_and_add(&mut self, choice: &Choice<'a>) -> Refusable<()> {
        let request = self.request;
        let upgrades = !choice.outdated.is_empty();
        let adds_master = choice.joining.iter().any(|host| host.is_master());
        let needs_fences = !request.skips_defaults && choice.wanted.topology().masters > 1;
        if needs_fences && (request.configures || adds_master) {
            self.course.install_missing_fences();
        }

        let batch = self.pace().batch;
        let applies_settings = self.applies_settings(choice);
        let can_start_with_them = self.course.can_restart_masters().is_ok();
        let mut operations = Vec::new();
        operations.extend(upgrades.then_some(Operation::Upgrade));
        operations.extend(adds_master.then_some(Operation::AddMaster));
        self.course.prepare_etcd(&operations, applies_settings)?;
        if applies_settings && can_start_with_them {
            self.course.apply_settings(batch)?;
        }
        if upgrades {
            self.course.require_stored_settings()?;
        }
        self.upgrade(&choice.outdated)?;
        self.add(choice)?;
        self.course.apply_settings_to_newcomers(batch)?;
        if applies_settings && !can_start_with_them {
            self.course.apply_settings(batch)?;
        }
        Ok(())
    }

    fn applies_settings(&self, choice: &Choice) -> bool {
        self.request.configures || !choice.outdated.is_empty()
    }

    fn spread_dns(&mut self, choice: &Choice) {
        if self.request.skips_defaults {
            return;
        }
        let changes_nodes = [&choice.joining, &choice.leaving, &choice.outdated];
        let has_moved_pods = changes_nodes.iter().any(|hosts| !hosts.is_empty())
            || self.course.has_step(|action| {
                matches!(action, Action::Drain(_) | Action::Uncordon | Action::Configure(_))
            });
        self.course.spread_dns(has_moved_pods);
    }

    /// Names the config's edits that the plan does not pass on.
    fn note_edits_left(&mut self, choice: &Choice) {
        if !self.applies_settings(choice) && !choice.joining.is_empty() {
            self.course.note_pending_settings();
        }
        if matches!(self.request.adding, Adding::Nothing) {
            return;
        }
        let set_up: HashSet<usize> =
            choice.joining.iter().chain(&choice.outdated).map(|host| host.index).collect();
        let is_set_up = |host: &Host| set_up.contains(&host.index);
        let edits = drift::unapplied_edits(self.roster, &self.course.profile, is_set_up);
        // `apply` is asked to make them take effect, so it has not succeeded.
        if self.request.configures {
            self.course.holds.extend(edits);
        } else {
            self.course.notes.extend(edits);
        }
    }

    fn pace(&self) -> Pace {
        let batch = self.request.batch.unwrap_or(self.wanted.topology().dedicated_nodes / 5);
        let drain =
            Drain { evicts_bare_pods: self.request.evicts_bare_pods, has_opened_masters: false };
        Pace { batch, drain: Some(drain) }
    }
}
