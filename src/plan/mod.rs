//! Pure planning: the config and what was observed go in, ordered steps come out.

mod admit;
mod change;
pub(crate) mod health;
mod install;
mod node_settings;
mod quorum;
mod roster;
mod routes;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::config::{Cluster, Host, Topology};
use crate::report::Finding;
use crate::variants::Operation;

pub(crate) use admit::{is_installed, one_cluster, other_networks, other_variant, running_network, running_version};
pub(crate) use change::{Adding, Request, Upgrading, change, check_upgrade_path};
pub(crate) use install::{install, refuse_unknown, uninstall};
pub(crate) use node_settings::NodeSettings;
pub(crate) use quorum::Guard;
pub(crate) use roster::{Roster, Stray};

pub(crate) type Refusable<T> = Result<T, Box<Finding>>;

/// Hosts are named by `connect_to` throughout.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// What happens to each host that is touched.
    pub changes: Vec<Change>,
    pub steps: Vec<Step>,
    /// What was asked for and is left undone, each with its cause.
    pub holds: Vec<Finding>,
    pub notes: Vec<Finding>,
    /// Hosts that are not in the cluster when the first step starts.
    pub outside: HashSet<String>,
    /// Hosts that were down before the plan, and that it does not mend.
    pub down: HashSet<String>,
    /// What decides who is schedulable, if hosts come or go on the way.
    pub final_topology: Option<Topology>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub host: String,
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChangeKind {
    Added,
    Reinstalled,
    Removed,
    Upgraded,
    Changed,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub action: Action,
    pub hosts: Vec<String>,
    /// The healthy master that the step works through.
    pub lead: String,
    /// What etcd must be able to afford, read afresh just before the step.
    pub guard: Option<Guard>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Playbooks(Operation),
    /// Make the hosts' own firewalls let in the cluster as it is from here on.
    Firewall,
    Snapshot,
    Drain,
    Uncordon,
    DeleteNode,
    /// Make labels and schedulability match the config.
    Configure,
    /// Wait for the masters, etcd and the step's hosts.
    AwaitHealth,
    /// From here on the hosts are in no inventory, and are never asked anything.
    Drop,
    /// Take the hosts out of the config.
    Forget,
}

/// What earlier runs left for later ones to know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Journal {
    /// The variant that the cluster was installed with.
    pub variant: Option<String>,
    /// Hosts whose install was started and not verified.
    pub unfinished: BTreeSet<String>,
    /// The version of an upgrade that was started and not verified.
    pub upgrading_to: Option<String>,
    /// Hosts that we cordoned, and have yet to uncordon.
    pub cordoned: BTreeSet<String>,
    /// The labels that we set on each host, so that we never remove anyone else's.
    pub labels: BTreeMap<String, Vec<String>>,
    /// Strays whose removal was started. Once its node is deleted, nothing else knows of one.
    pub pruning: BTreeMap<String, Stray>,
}

impl Journal {
    pub fn forget(&mut self, host: &str) {
        self.unfinished.remove(host);
        self.cordoned.remove(host);
        self.labels.remove(host);
        self.pruning.remove(host);
    }
}

impl Step {
    /// Whether its hosts are in the cluster from this step on.
    pub fn joins(&self) -> bool {
        matches!(self.action, Action::Playbooks(Operation::AddMaster | Operation::AddEtcd | Operation::AddNodes))
    }
}

impl Plan {
    pub fn hosts(&self, kind: ChangeKind) -> impl Iterator<Item = &str> {
        self.changes.iter().filter(move |change| change.kind == kind).map(|change| change.host.as_str())
    }

    fn push<'a>(
        &mut self,
        action: Action,
        hosts: impl IntoIterator<Item = &'a Host>,
        lead: &Host,
    ) -> &mut Option<Guard> {
        let hosts = hosts.into_iter().map(|host| host.connect_to().to_owned()).collect();
        self.steps.push(Step { action, hosts, lead: lead.connect_to().to_owned(), guard: None });
        let last = self.steps.len() - 1;
        &mut self.steps[last].guard
    }

    fn record(&mut self, host: &Host, kind: ChangeKind, detail: String) {
        self.changes.push(Change { host: host.connect_to().to_owned(), kind, detail });
    }

    fn record_parts(&mut self, host: &Host, kind: ChangeKind, cluster: &Cluster) {
        self.record(host, kind, crate::inventory::summary::parts(host, cluster.topology()).join(", "));
    }
}
