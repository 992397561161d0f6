//! Preflight's deeper look at a host: what is asked, and what is learnt.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{PullOutcome, PullQuestion, Reach};
use crate::variants::ResolvConf;

/// By `connect_to`.
pub(crate) type Inspections = indexmap::IndexMap<String, Reach<Inspection>>;

/// It has no `Debug`, as a proxy's password is inside.
#[derive(Clone, Default)]
pub(crate) struct Questions {
    pub folders: Vec<&'static str>,
    pub modules: Vec<&'static str>,
    pub programs: Vec<&'static str>,
    pub leftovers: Vec<String>,
    /// Folders whose file systems are to be described.
    pub mounts: Vec<String>,
    pub pulls: Vec<PullQuestion>,
    /// The file whose search domains are to be tried.
    pub resolv_conf: Option<ResolvConf>,
    pub runtime: Option<&'static str>,
    pub names: Vec<String>,
    /// Where to time writes.
    pub fsync_folder: Option<String>,
    pub download: Option<Download>,
    pub runtime_download: Option<Download>,
    pub about_selinux: bool,
    pub about_resolver: bool,
    pub about_haproxy: bool,
    pub about_containerd: bool,
    /// Held open until every host has made its calls.
    pub listen: Vec<Socket>,
    pub calls: Vec<Call>,
    pub virtual_ip: Option<VirtualIpQuestions>,
}

/// For a master that is to share a virtual address.
#[derive(Clone)]
pub(crate) struct VirtualIpQuestions {
    pub address: IpAddr,
    pub own_address: IpAddr,
    /// Where to ask who has the address; `None` if the cluster has it already.
    pub interface: Option<String>,
    pub calls: Vec<VrrpCall>,
}

/// A packet of VRRP's protocol to another master.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct VrrpCall {
    /// The other's `connect_to`.
    pub to: String,
    pub address: IpAddr,
    /// The caller's own address, or the virtual one.
    pub source: IpAddr,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct VirtualIpTrial {
    /// The hardware addresses that answer for it.
    pub owners: Option<Vec<String>>,
    /// It listened for the other masters' calls.
    pub has_listened: bool,
    /// Whether each was answered.
    pub calls: Vec<(VrrpCall, Option<bool>)>,
}

#[derive(Clone)]
pub(crate) struct Download {
    pub url: String,
    /// Otherwise, and if there is no proxy, a connection to the server is proof enough.
    pub is_thorough: bool,
    /// `http_proxy` and its like.
    pub environment: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Socket {
    pub port: u16,
    pub is_udp: bool,
}

/// One host's attempt to reach another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    /// The other's `connect_to`.
    pub to: String,
    pub address: IpAddr,
    pub socket: Socket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Answered,
    Refused,
    Unreachable,
    TimedOut,
}

/// Whatever is `None` or has no entry could not be found out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inspection {
    pub has_systemd: Option<bool>,
    pub cgroup_version: Option<u8>,
    pub cgroup_controllers: Option<Vec<String>>,
    pub free_bytes: BTreeMap<String, u64>,
    pub modules: BTreeMap<String, bool>,
    pub programs: BTreeMap<String, bool>,
    pub leftovers: BTreeMap<String, bool>,
    /// By a folder that is on it, or will be.
    #[serde(default)]
    pub mounts: BTreeMap<String, Mount>,
    /// By registry.
    #[serde(default)]
    pub pulls: BTreeMap<String, PullOutcome>,
    /// The search domains of pods under which any name resolves.
    pub wildcard_domains: Option<Vec<String>>,
    pub runtime: Option<Program>,
    pub python: Option<Program>,
    pub clock: Option<Clock>,
    /// Nine writes in ten reach the disk within this time.
    pub fsync_micros: Option<u64>,
    /// A name that does not resolve has no addresses.
    pub resolved: BTreeMap<String, Vec<IpAddr>>,
    pub download: Option<Result<(), String>>,
    pub runtime_download: Option<Result<(), String>>,
    pub enforces_selinux: Option<bool>,
    /// Whether it has a resolv.conf that pods can use.
    pub has_pod_resolver: Option<bool>,
    pub haproxy: Option<Haproxy>,
    /// The keys in containerd's config that the user has changed.
    pub containerd_settings: Option<Vec<String>>,
    pub free_sockets: Vec<Socket>,
    pub taken_sockets: Vec<Socket>,
    pub calls: Vec<(Call, Option<Outcome>)>,
    #[serde(default)]
    pub virtual_ip: VirtualIpTrial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Program {
    Absent,
    Version(u32, u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mount {
    pub point: String,
    /// Such as `ext4`.
    pub kind: String,
    pub options: Vec<String>,
}

/// An HAProxy config that is not ours.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Haproxy {
    /// It runs, or starts at boot.
    pub is_in_use: bool,
    /// Its `frontend` and `listen` sections.
    pub frontends: Vec<String>,
}

/// A host's clock, against the control machine's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub ahead_millis: i64,
    /// Half the round trip: the true figure is no further off than this.
    pub doubt_millis: u64,
}

impl fmt::Display for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.port, if self.is_udp { "udp" } else { "tcp" })
    }
}
