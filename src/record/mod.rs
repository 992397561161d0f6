//! What a cluster remembers of itself: who its hosts are, what is ours on them, and who changed it
//! last.
//!
//! It is kept in the cluster as a Secret, with a copy in the state folder for when the API is down.

mod encoding;
mod history;
mod outline;
mod reboots;
mod released;
mod snapshots;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::config::Host;
use crate::observed::Product;

pub(crate) use encoding::{Unreadable, decode, encode};
pub(crate) use history::{Author, ChangeId, History, KeyHistory};
pub(crate) use outline::{ConfigKey, KeyPlace, Outline, outline};
pub(crate) use reboots::RebootRound;
pub(crate) use released::ReleasedState;
use snapshots::FirstSnapshot;
pub(crate) use variables::VariableDigests;

pub(crate) const NAMESPACE: &str = "kube-system";
pub(crate) const SECRET: &str = "ooinstall-record";
/// Every error about a lost quorum ends with it.
pub(crate) const WAY_BACK: &str = "If too many control-plane hosts are gone for good, `ooinstall backup` still takes \
    the data of one that runs, and `ooinstall restore FILE` starts the cluster again from a backup";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// See `Facts::cluster_id`.
    pub cluster_id: Option<String>,
    pub name: Option<String>,
    pub variant: Option<String>,
    pub last_change: Option<LastChange>,
    /// The text of the config that was last applied in full.
    pub config: Option<String>,
    /// An earlier one, if `config` came with a command that left its settings pending.
    pub config_in_effect: Option<String>,
    pub history: History,
    /// By `connect_to`.
    pub hosts: BTreeMap<String, Identity>,
    /// By node name.
    pub owned: BTreeMap<String, Owned>,
    pub variables: VariableDigests,
    /// The version of an upgrade that was started and not verified.
    pub upgrading_to: Option<String>,
    pub reboots: Option<RebootRound>,
    /// As `HOST:PATH`.
    pub last_snapshot: Option<String>,
    /// No host deletes these until the cluster has been verified.
    pub first_snapshots: Vec<FirstSnapshot>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LastChange {
    /// As `USER@MACHINE`.
    pub by: String,
    pub at: String,
    /// Without its arguments, which may hold secrets.
    pub command: String,
    pub is_finished: bool,
}

/// Who a host is in the cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Identity {
    pub node: Option<String>,
    pub address: Option<IpAddr>,
    /// Only for people to read.
    pub machine_id: Option<String>,
    /// The id of its etcd member.
    pub member: Option<String>,
    pub is_master: bool,
    /// Its removal has begun. Once its node is deleted, nothing else knows of a stray.
    pub is_leaving: bool,
    /// The settings in effect on it, as the host itself reported them. Only for people to read: a
    /// plan asks the host.
    pub in_effect: BTreeMap<String, String>,
}

/// What ooinstall has put on a node. It never takes away anything else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Owned {
    /// Their keys.
    pub labels: BTreeSet<String>,
    /// Of `node_taints`, as `KEY:EFFECT`.
    pub taints: BTreeSet<String>,
    pub cordon: Option<Cordon>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cordon {
    /// The config wants no pods there.
    ByConfig,
    /// For a drain, and to be lifted afterwards.
    ForDrain,
}

impl Record {
    pub fn identity(&self, host: &Host) -> Option<&Identity> {
        self.hosts.get(host.connect_to())
    }

    /// The text of the last config whose settings were all passed on.
    pub fn applied_settings(&self) -> Option<&String> {
        self.config_in_effect.as_ref().or(self.config.as_ref())
    }

    pub fn cordon_of(&self, node: &str) -> Option<Cordon> {
        self.owned.get(node)?.cordon
    }

    pub fn owned_mut(&mut self, node: &str) -> &mut Owned {
        self.owned.entry(node.to_owned()).or_default()
    }
}

impl LastChange {
    pub fn describe(&self) -> String {
        let end = if self.is_finished { "" } else { ", which did not finish" };
        format!("Last changed at {} by {}, with `{}`{end}", self.at, self.by, self.command)
    }
}

impl Identity {
    pub fn note_settings(&mut self, product: &Product) {
        let reported = [
            ("version", &product.version),
            ("endpoint", &product.endpoint),
            ("network", &product.network),
            ("network_tuning", &product.network_tuning),
            ("pod_cidr", &product.pod_cidr),
            ("service_cidr", &product.service_cidr),
        ];
        self.in_effect = reported
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value.clone()?)))
            .collect();
    }
}
