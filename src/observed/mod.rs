//! What was seen on the hosts and in the cluster, as plain data. `remote` fills it in; `checks` and
//! `plan` only read it.

mod addons;
mod applied;
mod backups;
mod dns;
mod etcd_data;
mod facts;
mod failure;
mod front;
mod inspection;
mod live;
mod mark;
mod openings;
mod pull;
mod services;
mod symptoms;
mod traffic;
mod workloads;

pub(crate) use addons::{ADDON_FORMAT, AppliedAddon};
pub(crate) use applied::{Applied, SettingsScope};
pub(crate) use backups::{KEPT_SNAPSHOTS, KEY_NOTE_SUFFIX, LastBackup, SNAPSHOT_FOLDER};
pub(crate) use dns::{Dns, DnsPlacement};
#[cfg(test)]
pub(crate) use etcd_data::log_of_cluster;
pub(crate) use etcd_data::{EtcdData, Side, Sides, decide_sides_by};
pub(crate) use facts::*;
pub(crate) use failure::{Failure, FailureKind, Reach};
pub(crate) use front::{LocalBalancer, VirtualIp};
pub(crate) use inspection::{
    Call, Clock, Download, Haproxy, Inspection, Inspections, Mount, Outcome, Program, Questions,
    Socket, VirtualIpQuestions, VirtualIpTrial, VrrpCall,
};
pub(crate) use live::{Answer, Budget, Live, Member, NoAnswer, Node, verdict};
pub(crate) use mark::{Mark, Stage};
pub(crate) use openings::{Openings, managed_firewall, peers};
pub(crate) use pull::{PullOutcome, PullQuestion};
pub(crate) use services::{Pod, Purpose, Services, Workload};
pub(crate) use symptoms::*;
pub(crate) use traffic::{Hop, Passage, Sender, ServiceAddresses, TestPod};
pub(crate) use workloads::{LocalVolume, NodeRequirement, PlacedPod};
