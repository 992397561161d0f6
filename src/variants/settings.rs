//! The settings that `apply` passes on to a running cluster, each with the parts that it concerns.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Playbook;
use crate::config::Cluster;
use crate::report::Finding;

/// A file that the config names is not there. That stops only what would ship it.
pub(crate) const MISSING_FILE: &str = "missing-file";

/// What a setting can concern, in the order in which a host changes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Part {
    Files,
    Registries,
    Containerd,
    Kubelet,
    Certificate,
    ControllerManager,
    Scheduler,
    Etcd,
    ApiServer,
    /// What the cluster keeps for the hosts that join or are upgraded.
    Stored,
    KubeProxy,
    Dns,
    /// It cannot change while the cluster runs.
    Fixed,
}

/// One value, such as `kubelet_config.maxPods`. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub shown: String,
    pub digest: String,
    pub parts: BTreeSet<Part>,
}

/// By their paths in the config.
pub(crate) type Settings = BTreeMap<String, Setting>;

/// What a config asks for.
pub(crate) struct WantedSettings {
    /// Those that the cluster itself keeps.
    pub shared: Settings,
    /// By `Host::index`.
    pub of_hosts: Vec<Rc<Settings>>,
    /// Why they cannot be passed on, if they cannot.
    pub obstacle: Option<Finding>,
}

/// How a variant's settings reach a running cluster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SettingsSupport {
    pub wanted: fn(&Cluster) -> WantedSettings,
    /// The last argument is the lead's name.
    pub playbook: fn(SettingsPhase, &SettingsJob, &str) -> Playbook,
    /// Each file that the config ships, add-ons' too: the path of its entry, and its name as written.
    pub sources: fn(&Cluster) -> Vec<(String, String)>,
    /// The variables that routes, balancers and firewall rules are made from, by any command.
    pub of_network: &'static [&'static str],
    /// The variables that a running host takes only when the playbooks set it up again.
    pub left_to_playbooks: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SettingsPhase {
    /// Changes nothing.
    Check,
    Hosts,
    Shared,
}

/// What a job is to bring in line.
#[derive(Clone, Debug, Default)]
pub(crate) struct SettingsJob {
    pub parts: BTreeSet<Part>,
    /// Those among them that read a shipped file which may have changed.
    pub file_readers: BTreeSet<Part>,
    /// The settings that have left the config.
    pub removed: BTreeSet<String>,
}

impl Part {
    pub const OF_NODES: [Self; 4] =
        [Self::Files, Self::Registries, Self::Containerd, Self::Kubelet];
    pub const OF_CONTROL_PLANE: [Self; 5] =
        [Self::Certificate, Self::ControllerManager, Self::Scheduler, Self::Etcd, Self::ApiServer];
    pub const SHARED: [Self; 3] = [Self::Stored, Self::KubeProxy, Self::Dns];

    /// As the playbooks know it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Registries => "registries",
            Self::Containerd => "containerd",
            Self::Kubelet => "kubelet",
            Self::Certificate => "certificate",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::Stored => "stored",
            Self::KubeProxy => "kube-proxy",
            Self::Dns => "coredns",
            Self::Fixed => "fixed",
        }
    }

    /// The program that a change of it restarts.
    pub fn program(self) -> Option<&'static str> {
        let needs_none =
            [Self::Files, Self::Registries, Self::Certificate, Self::Stored, Self::Fixed];
        (!needs_none.contains(&self)).then(|| self.name())
    }
}
