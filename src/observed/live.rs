//! What a running cluster says about itself.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;

use super::{AppliedAddon, Dns};
use crate::config::Taint;

pub(crate) type Answer<T> = Result<T, NoAnswer>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NoAnswer {
    /// The question never got there, which says nothing of the thing that it was about.
    CouldNotAsk(String),
    /// In the server's own words.
    Failed(String),
}

impl From<String> for NoAnswer {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

impl From<&str> for NoAnswer {
    fn from(why: &str) -> Self {
        Self::Failed(why.to_owned())
    }
}

impl fmt::Display for NoAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CouldNotAsk(why) => write!(f, "could not ask: {why}"),
            Self::Failed(why) => f.write_str(why),
        }
    }
}

/// Yes, no, or `None` if it could not be asked.
pub(crate) fn verdict<T>(answer: &Answer<T>) -> Option<bool> {
    match answer {
        Ok(_) => Some(true),
        Err(NoAnswer::Failed(_)) => Some(false),
        Err(NoAnswer::CouldNotAsk(_)) => None,
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Live {
    /// Each master that was asked, by `connect_to`: is its own API server ready?
    pub masters: IndexMap<String, Answer<()>>,
    /// `None` without a balancer.
    pub balancer: Option<Answer<()>>,
    /// Whether the `default` namespace and its service account exist.
    pub default_account: Answer<()>,
    pub nodes: Answer<Vec<Node>>,
    pub etcd: Answer<Vec<Member>>,
    /// By `connect_to`: what the etcd on that host says of its health. Only a `Roster` tells which
    /// member it is.
    pub etcd_health: IndexMap<String, Answer<()>>,
    /// Likewise, the alarm that it tells of. It is healthy all the same if it has a quorum.
    pub etcd_alarms: IndexMap<String, String>,
    /// The disruption budgets that allow no eviction. They are read only before a plan that may
    /// drain.
    pub spent_budgets: Vec<Budget>,
    /// Read only for a plan, and for `status`.
    pub addons: Answer<Vec<AppliedAddon>>,
    /// Read with the add-ons. `None` if the cluster has no CoreDNS that is ours to place.
    pub dns: Answer<Option<Dns>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Budget {
    /// As `NAMESPACE/NAME`.
    pub name: String,
    /// The nodes that its pods run on.
    pub nodes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub name: String,
    pub is_ready: bool,
    /// What it says of itself while it is not Ready.
    pub complaint: Option<String>,
    /// Its kubelet reports, and misses nothing but a pod network.
    pub lacks_only_network: bool,
    pub pod_range: Option<IpNet>,
    pub is_cordoned: bool,
    pub taints: Vec<Taint>,
    /// Carries the variant's `Access::master_taint`.
    pub has_master_taint: bool,
    pub version: Option<String>,
    pub address: Option<IpAddr>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// In hexadecimal, as etcdctl takes it.
    pub id: String,
    /// Not unique. One that was added and never started goes by its address.
    pub name: String,
    pub peer_url: String,
    pub is_learner: bool,
}

impl Live {
    /// A start for a reading that asks only some things.
    pub fn unasked() -> Self {
        fn unasked<T>() -> Answer<T> {
            Err(NoAnswer::CouldNotAsk("it was not needed".into()))
        }
        Self {
            masters: IndexMap::new(),
            balancer: None,
            default_account: unasked(),
            nodes: unasked(),
            etcd: unasked(),
            etcd_health: IndexMap::new(),
            etcd_alarms: IndexMap::new(),
            spent_budgets: Vec::new(),
            addons: unasked(),
            dns: unasked(),
        }
    }
}

impl Member {
    pub fn address(&self) -> &str {
        super::host_in(&self.peer_url).unwrap_or_default()
    }
}

impl Node {
    pub fn has_pod_range_and_address(&self) -> bool {
        self.pod_range.is_some() && self.address.is_some()
    }

    pub fn is_master(&self) -> bool {
        ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"]
            .iter()
            .any(|label| self.labels.contains_key(*label))
    }

    pub fn is_schedulable(&self) -> bool {
        !self.is_cordoned && !self.has_master_taint
    }

    /// A record that no kubelet has filled in, or a row that made no sense, names no machine.
    pub fn is_readable(&self) -> bool {
        self.version.is_some() || self.address.is_some() || self.is_ready
    }
}
