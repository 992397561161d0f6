//! What a closer look at the hosts and the pods shows, once something is wrong.

use std::collections::{BTreeSet, HashMap};
use std::net::SocketAddr;

/// By `connect_to`.
pub(crate) type SymptomsByHost = HashMap<String, Symptoms>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Symptoms {
    /// By how many seconds its clock is surely ahead of the control machine's.
    pub clock_ahead: i64,
    /// In the order of the variant's `Anatomy`.
    pub units: Vec<Ailing>,
    pub static_pods: Vec<Ailing>,
    pub disks: Vec<DiskRoom>,
    /// Each file with its end, by the host's own clock.
    pub expired: Vec<(String, jiff::Timestamp)>,
    /// The TCP ports that it listens on, other than on loopback.
    pub listening: BTreeSet<u16>,
    /// Those of the ports that it tried and could not connect to.
    pub unreached: BTreeSet<SocketAddr>,
}

/// A service or a static pod that does not stay up.
#[derive(Clone, Debug)]
pub(crate) struct Ailing {
    pub name: String,
    pub ailment: Ailment,
    pub last_lines: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ailment {
    Stopped,
    Crashing,
    /// A static pod has no manifest.
    Missing,
}

#[derive(Clone, Debug)]
pub(crate) struct DiskRoom {
    pub mount: String,
    pub size_kib: u64,
    pub free_kib: u64,
    /// `None` where the file system has no fixed number.
    pub free_inodes: Option<u64>,
}

/// A container that waits for something other than its turn.
#[derive(Clone, Debug)]
pub(crate) struct StuckPod {
    pub namespace: String,
    pub name: String,
    pub node: String,
    /// As `ImagePullBackOff`.
    pub reason: String,
    pub image: String,
    /// The kubelet's words, or for one that crashes, its own.
    pub detail: String,
}

/// What the API adds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Troubles {
    /// Those of the system and of the add-ons.
    pub pods: Vec<StuckPod>,
    /// A node's name, and its condition, such as `DiskPressure`.
    pub pressures: Vec<(String, String)>,
}
