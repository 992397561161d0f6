//! Pure planning: the config, the record and what was observed go in; the steps that will run come
//! out.

mod addons;
pub(crate) mod alarm;
#[cfg(test)]
mod bench;
mod change;
mod course;
mod diagnosis;
mod dns;
mod drift;
mod fixed_facts;
mod front;
pub(crate) mod guards;
pub(crate) mod health;
mod install;
mod learn;
pub(crate) mod left_out;
mod node_settings;
mod quorum;
mod renewal;
mod restore;
mod rolling;
mod roster;
mod routes;
pub(crate) mod running;
mod settings;
mod step;
mod strays;
mod undoing;
mod workloads;

use std::collections::HashSet;
use std::rc::Rc;

use serde::Serialize;

use crate::report::Finding;
use crate::variants::{Operation, PodRange};

pub(crate) use addons::{AddonStanding, AddonState, addon_standings};
pub(crate) use change::{
    Adding, Rebooting, Request, Upgrading, change, check_upgrade_path, examined,
};
pub(crate) use diagnosis::{causes, explained_by, ports_to_try};
pub(crate) use dns::DnsChange;
pub(crate) use drift::drift;
pub(crate) use fixed_facts::edited_facts;
pub(crate) use install::{InstallRequest, install, refuse_install, uninstall};
pub(crate) use learn::{expect, learn, take_over};
pub(crate) use node_settings::NodeSettings;
pub(crate) use quorum::{Guard, Seat};
pub(crate) use renewal::renewal;
pub(crate) use restore::{
    RestoreRequest, has_pending_settings, is_upgrade_left, refuse_restore, restore,
    restored_version, survey_of_backup, take_applied_variables,
};
pub(crate) use roster::{Roster, node_name};
pub(crate) use settings::{Edit, SettingChange, impossible_edits, stamps_as_configured};
pub(crate) use step::{
    Action, AddonWork, Drain, Health, Method, OperationWork, Reboot, RestorePhase, RestoreWork,
    ScriptWork, SettingsWork, Stamp, Step, View,
};
pub(crate) use undoing::{PlanReach, describe_undone};
pub(crate) use workloads::{AffectedWorkload, Disturbed};

pub(crate) type Refusable<T> = Result<T, Box<Finding>>;

/// The ids that the user has waived with `--skip-check`.
pub(crate) type Waivers<'a> = &'a dyn Fn(&str) -> bool;

/// Hosts are named by `connect_to` throughout.
#[derive(Debug)]
pub(crate) struct Plan {
    /// What happens to each host that is touched.
    pub changes: Vec<Change>,
    pub settings: Vec<SettingChange>,
    /// Each runs as it stands here.
    pub steps: Vec<Step>,
    /// What was asked for and is left undone, each with its cause.
    pub holds: Vec<Finding>,
    pub notes: Vec<Finding>,
    /// What stops it unless that is waived. They need the plan to be understood, so it is shown first.
    pub refusals: Vec<Finding>,
    /// The pods and volumes that its drains and removals concern.
    pub workloads: Vec<AffectedWorkload>,
    /// Hosts that were down before the plan, or are strays, and that verification therefore
    /// excuses.
    pub excused: Rc<HashSet<String>>,
    /// Verification demands the config's version of every node. A host can be removed or labelled
    /// in the middle of an upgrade, so not every plan does.
    pub demands_version: bool,
    /// It brings no host closer to the config, as with a reboot.
    pub is_upkeep: bool,
    /// The config's virtual address is left for `apply`, so verification does not look for it.
    pub is_virtual_ip_to_come: bool,
    /// Those of the nodes that stay, unless a node that joins has yet to get its own.
    pub pod_ranges: Option<Vec<PodRange>>,
    /// The cluster after the last step.
    pub end: Rc<View>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub host: String,
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    pub detail: String,
    /// The detail for a screen, where that has other words than JSON.
    #[serde(skip)]
    pub shown: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChangeKind {
    Added,
    Reinstalled,
    Removed,
    Upgraded,
    Changed,
    Rebooted,
    Renewed,
    Restored,
}

impl Plan {
    pub fn hosts(&self, kind: ChangeKind) -> impl Iterator<Item = &str> {
        self.changes
            .iter()
            .filter(move |change| change.kind == kind)
            .map(|change| change.host.as_str())
    }

    pub fn is_uninstall(&self) -> bool {
        self.steps.iter().any(|step| step.operation() == Some(Operation::Uninstall))
    }

    pub fn is_restore(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Restore(_)))
    }

    pub fn has_playbooks(&self) -> bool {
        self.steps.iter().any(|step| !step.playbooks().is_empty())
    }

    pub fn has_tasks(&self) -> bool {
        self.steps.iter().any(|step| step.task().is_some())
    }

    /// Those that a step applies or removes.
    pub fn addons(&self) -> Vec<&AddonStanding> {
        let standings = self.steps.iter().filter_map(|step| match &step.action {
            Action::Addon(work) => Some(&work.standing),
            _ => None,
        });
        standings.collect()
    }

    /// Whether the config asks for something that no step brings about.
    pub fn leaves_work(&self) -> bool {
        !self.holds.is_empty()
            || self.notes.iter().any(|note| {
                [
                    drift::NOT_APPLIED,
                    health::COULD_NOT_ASK,
                    front::VIRTUAL_IP_PENDING,
                    settings::PENDING,
                    addons::PENDING,
                    addons::STRAY,
                ]
                .contains(&note.id)
            })
    }

    /// The notes that ask something of the user once the run is over.
    pub fn reminders(&self) -> Vec<Finding> {
        let ids = [
            change::API_MOVES,
            restore::AFTER_RESTORE,
            install::SNAPSHOTS_REMAIN,
            workloads::LOCAL_DATA,
        ];
        self.notes.iter().filter(|note| ids.contains(&note.id)).cloned().collect()
    }

    /// The configured hosts that verification does not wait for.
    pub fn excused_hosts(&self) -> impl Iterator<Item = &str> {
        let hosts = self.end.listed.hosts().iter().map(|host| host.connect_to());
        hosts.filter(|host| self.excused.contains(*host))
    }
}

fn refuse<T>(finding: Finding) -> Refusable<T> {
    Err(Box::new(finding))
}
