//! The settings that `apply` passes on to a running cluster, each with the parts that it concerns.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::config::Host;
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub shown: String,
    pub digest: String,
    pub parts: BTreeSet<Part>,
    /// Its variable is as Ansible worked it out. A release that did not ask Ansible may have given
    /// the host the same value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_evaluated: bool,
}

impl Setting {
    /// Stands for all of a variable that Ansible has not worked out. No host's list gets one, since
    /// no task can be rendered without the variable.
    pub fn unknown() -> Self {
        Self::default()
    }

    /// Its value may be a secret, which `shown` then lacks.
    pub fn may_be_secret(&self) -> bool {
        self.is_evaluated || ["(secret)", "***", "{{"].iter().any(|mark| self.shown.contains(mark))
    }

    pub fn is_unknown(&self) -> bool {
        self.digest.is_empty()
    }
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
    /// Whether a setting of this name only says what holds without it.
    pub is_restated: fn(&str, &Setting) -> bool,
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
    const OF_NODES: [Self; 4] = [Self::Files, Self::Registries, Self::Containerd, Self::Kubelet];
    pub const OF_CONTROL_PLANE: [Self; 5] =
        [Self::Certificate, Self::ControllerManager, Self::Scheduler, Self::Etcd, Self::ApiServer];
    pub const SHARED: [Self; 3] = [Self::Stored, Self::KubeProxy, Self::Dns];

    /// Those that this host has.
    pub fn of(host: &Host) -> Vec<Self> {
        let of_masters = if host.is_master() { &Self::OF_CONTROL_PLANE[..] } else { &[] };
        [&Self::OF_NODES[..], of_masters].concat()
    }

    /// As the scripts know it.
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
