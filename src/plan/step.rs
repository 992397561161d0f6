//! One step of a plan, with all that it needs to run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;
use ipnet::IpNet;

use super::{AddonStanding, Guard};
use crate::archive::{Backup, NeededKeys};
use crate::config::{Cluster, Host, Topology, Version};
use crate::observed::{Applied, Openings, SettingsScope};
use crate::record::{RebootRound, Record};
use crate::variants::{HostFile, Operation, Playbook, Script, Task};

#[derive(Debug)]
pub(crate) struct Step {
    pub action: Action,
    /// By `connect_to`.
    pub hosts: Vec<String>,
    /// The healthy master that the step works through.
    pub lead: String,
    /// What etcd must be able to afford, read afresh just before the step.
    pub guard: Option<Guard>,
    pub view: Rc<View>,
}

/// The kinds of step. Each has its file in `run/steps`.
#[derive(Debug)]
pub(crate) enum Action {
    Operate(OperationWork),
    /// Make the hosts' own firewalls let in the cluster as it is from here on.
    Firewall(Vec<Openings>),
    Settings(SettingsWork),
    Addon(Box<AddonWork>),
    Snapshot,
    /// The user's own, for `sh`.
    Command(String),
    Reboot(Reboot),
    /// Wait for the hosts' kubelets to report their present boots.
    AwaitBoot,
    FetchEtcd(Version),
    ReplaceEtcd(Version),
    RenewMaster,
    RenewKubelets,
    ProveCertificates,
    Restore(Box<RestoreWork>),
    Script(ScriptWork),
    Drain(Drain),
    Uncordon,
    /// Keep DNS on several nodes.
    SpreadDns,
    /// Run the variant's script, which keeps a member from coming back.
    Retire(&'static str),
    DeleteNode,
    /// Make labels, taints and schedulability match the config, for a cluster of this shape.
    Configure(Topology),
    /// Wait for the masters, etcd and the step's hosts.
    AwaitHealth(Health),
    /// Take the hosts out of the config.
    Forget,
}

#[derive(Debug)]
pub(crate) struct OperationWork {
    pub operation: Operation,
    pub method: Method,
    /// For the hosts that it installs.
    pub stamps: Vec<Stamp>,
}

#[derive(Debug)]
pub(crate) enum Method {
    /// Never empty.
    Playbooks(Vec<Playbook>),
    Task(Task),
}

#[derive(Debug)]
pub(crate) struct SettingsWork {
    pub task: Task,
    pub stamps: Vec<Stamp>,
    /// What restarts, in words.
    pub effect: String,
    pub restarts_etcd: bool,
}

#[derive(Debug)]
pub(crate) struct AddonWork {
    pub task: Task,
    /// Before the step.
    pub standing: AddonStanding,
}

/// One of the variant's scripts, where nothing more is to be done than to run it.
#[derive(Debug)]
pub(crate) struct ScriptWork {
    /// `HOSTS` in it stands for the step's.
    pub title: String,
    pub script: Script,
    /// The record cannot be written until this has run. Such steps are a plan's first.
    pub precedes_record: bool,
}

#[derive(Debug)]
pub(crate) struct RestoreWork {
    pub phase: RestorePhase,
    pub backup: Rc<Backup>,
}

/// In their order. Until `Stop`, a running cluster is not disturbed.
#[derive(Debug)]
pub(crate) enum RestorePhase {
    Prepare(Task, Vec<Stamp>),
    Rebuild {
        /// Each host's, by `connect_to`.
        files: IndexMap<String, Vec<HostFile>>,
        needed_keys: Rc<NeededKeys>,
    },
    Stage,
    Stop,
    Swap,
    Start,
    /// Hosts are named by `connect_to`.
    Reconcile {
        /// Each host that is a node, with the range that its pods have.
        pod_ranges: Vec<(String, Option<IpNet>)>,
        /// Those whose nodes must go.
        lost: Vec<String>,
        stamps: Vec<Stamp>,
    },
}

#[derive(Debug)]
pub(crate) struct Health {
    /// The hosts that are still down.
    pub excused: Rc<HashSet<String>>,
    /// The step's hosts must run the config's version.
    pub demands_version: bool,
    pub is_balancer_to_come: bool,
}

/// What the user asked of `reboot`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reboot {
    /// By `connect_to`. Empty for every master, etcd member and node.
    pub hosts: Rc<BTreeSet<String>>,
    pub command: Option<String>,
    pub if_needed: bool,
}

impl Reboot {
    /// Whether a host's need shows only once the command has run, rather than when planning.
    pub fn asks_first(&self) -> bool {
        self.if_needed && self.command.is_some()
    }

    /// The record's round if this goes on with it, and otherwise a new one.
    pub fn round(&self, record: &Record) -> RebootRound {
        let hosts = Vec::from_iter(self.hosts.iter().map(String::as_str)).join(",");
        let command = self.command.as_deref().unwrap_or_default();
        RebootRound::resume(
            record.reboots.as_ref(),
            &format!("{hosts} {} {command}", self.if_needed),
        )
    }
}

/// A list of settings for a host to keep.
#[derive(Debug)]
pub(crate) struct Stamp {
    pub host: String,
    pub scope: SettingsScope,
    pub applied: Applied,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Drain {
    pub evicts_bare_pods: bool,
    /// The masters were made schedulable to take these nodes' pods, which a failure must undo.
    pub has_opened_masters: bool,
}

/// The cluster at some point of a plan.
#[derive(Debug)]
pub(crate) struct View {
    /// The hosts that are in it, strays included.
    pub inside: Cluster,
    /// Those that playbooks and tasks are told of: all but the strays that stay.
    pub listed: Cluster,
    places_inside: HashMap<String, usize>,
    places_listed: HashMap<String, usize>,
}

impl View {
    pub(super) fn new(inside: Cluster, listed: Cluster) -> Self {
        let places = |cluster: &Cluster| {
            cluster.hosts().iter().map(|host| (host.connect_to().to_owned(), host.index)).collect()
        };
        Self { places_inside: places(&inside), places_listed: places(&listed), inside, listed }
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.inside.hosts().get(*self.places_inside.get(name)?)
    }

    pub fn listed_host(&self, name: &str) -> Option<&Host> {
        self.listed.hosts().get(*self.places_listed.get(name)?)
    }
}

impl Step {
    /// Its hosts, as those of `view.inside`.
    pub fn targets(&self) -> Vec<&Host> {
        self.hosts.iter().filter_map(|name| self.view.host(name)).collect()
    }

    /// The host whose etcd it stops or removes.
    pub fn stopped_member(&self) -> Option<&Host> {
        let Some(Guard::Stop(host) | Guard::Remove(host)) = &self.guard else { return None };
        let stops_etcd = match &self.action {
            Action::Reboot(_) | Action::ReplaceEtcd(_) | Action::Operate(_) => true,
            Action::Settings(work) => work.restarts_etcd,
            _ => false,
        };
        self.view.host(host).filter(|_| stops_etcd)
    }

    pub fn operation(&self) -> Option<Operation> {
        match &self.action {
            Action::Operate(work) => Some(work.operation),
            _ => None,
        }
    }

    pub fn playbooks(&self) -> &[Playbook] {
        match &self.action {
            Action::Operate(OperationWork { method: Method::Playbooks(all), .. }) => all,
            _ => &[],
        }
    }

    pub fn task(&self) -> Option<&Task> {
        match &self.action {
            Action::Operate(OperationWork { method: Method::Task(task), .. }) => Some(task),
            Action::Settings(work) => Some(&work.task),
            Action::Addon(work) => Some(&work.task),
            Action::Restore(work) => match &work.phase {
                RestorePhase::Prepare(task, _) => Some(task),
                _ => None,
            },
            _ => None,
        }
    }
}
