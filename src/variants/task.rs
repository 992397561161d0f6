//! The built-in variant's work on hosts, and what it needs of whoever reaches them.

use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;

use super::{AddonJob, Script, SettingsJob};
use crate::config::{Cluster, Host};
use crate::report::Finding;

/// Each has its file in `kubernetes/tasks`.
#[derive(Clone, Debug)]
pub(crate) enum Task {
    /// Workers that join get their pod network from the `Route` that follows.
    Install {
        sets_routes: bool,
    },
    Balance,
    BalanceLocally,
    PlaceVirtualIp,
    MoveEndpoint,
    Route,
    /// With the member's id, in hexadecimal.
    LeaveEtcd(String),
    Uninstall,
    PrepareUpgrade,
    Upgrade,
    CheckSettings,
    ChangeSettings(SettingsJob),
    StoreSettings(SettingsJob),
    Addon(AddonJob),
    /// With the API's certificate from before, whose names old kubeconfigs may go by.
    PrepareRestore(String),
}

/// A task on some hosts.
pub(crate) struct TaskJob<'a> {
    pub task: &'a Task,
    /// As it is during the task, at the version to reach.
    pub cluster: &'a Cluster,
    pub hosts: Vec<&'a Host>,
    pub lead: &'a Host,
    /// How long to wait for an add-on's pods.
    pub timeout: Duration,
    pub machine_of: &'a (dyn Fn(&Host) -> MachineFacts + Sync),
}

/// What a host's files depend on, and only the host knows.
#[derive(Clone, Debug, Default)]
pub(crate) struct MachineFacts {
    pub link: Option<Link>,
    pub is_member: bool,
    /// `adopt` made it ours.
    pub is_taken_over: bool,
}

/// The interface that carries the cluster's traffic.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub name: String,
    pub mtu: u32,
    /// Its other addresses on the node's subnet, which the node may also send from.
    pub aliases: Vec<IpAddr>,
}

#[derive(Clone, Debug)]
pub(crate) struct PodRange {
    pub node: String,
    pub range: IpNet,
    pub address: IpAddr,
}

/// A file that a host would get.
pub(crate) struct Preview {
    pub path: String,
    pub contents: Vec<u8>,
    /// It is the user's own, and may be a key, so it is never shown.
    pub is_shipped: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum TaskError {
    Refused(Box<Finding>),
    /// The runner already knows why.
    Stopped,
}

impl From<Box<Finding>> for TaskError {
    fn from(finding: Box<Finding>) -> Self {
        Self::Refused(finding)
    }
}

pub(crate) type TaskResult<T = ()> = Result<T, TaskError>;

/// Once anything has failed, it begins only the scripts that clean up.
pub(crate) trait Runner: Sync {
    /// Returns what the script printed.
    fn run(&self, host: &Host, script: &Script) -> TaskResult<String>;

    /// Only root can read it there.
    fn upload(&self, host: &Host, contents: &[u8], path: &str) -> TaskResult;

    /// Begins with the first hosts, and works on several at once.
    fn each(&self, hosts: &[&Host], work: &(dyn Fn(&Host) -> TaskResult + Sync)) -> TaskResult;
}
