//! One machine, and the rules that give it its parts in the cluster.

use std::net::IpAddr;

use super::names::{self, Checked};
use super::{Topology, Vars};
use crate::report::Span;

/// What the config asks of a host.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Role {
    /// Runs the control plane.
    Master,
    /// Runs etcd.
    Etcd,
    /// Can run pods.
    Node,
    /// Stands in front of the masters; `master_lb` in the config.
    Balancer,
    /// Serves NFS for the image registry.
    Storage,
    /// Declared by the user; it becomes an Ansible group.
    Custom(String),
}

impl Role {
    pub(crate) const BUILT_IN: [Role; 5] =
        [Self::Master, Self::Etcd, Self::Node, Self::Balancer, Self::Storage];

    /// The role's name in the config.
    pub fn name(&self) -> &str {
        match self {
            Self::Master => "master",
            Self::Etcd => "etcd",
            Self::Node => "node",
            Self::Balancer => "master_lb",
            Self::Storage => "storage",
            Self::Custom(name) => name,
        }
    }

    /// The built-in role, if this is Kubernetes's own word for one.
    pub(crate) fn built_in_for(&self) -> Option<&'static str> {
        match self.name().to_ascii_lowercase().replace(['-', '_', ' '], "").as_str() {
            "controlplane" | "controller" => Some("master"),
            "worker" => Some("node"),
            _ => None,
        }
    }

    pub(crate) fn named(name: &str) -> Self {
        let name = name.trim();
        Self::BUILT_IN
            .into_iter()
            .find(|role| role.name().eq_ignore_ascii_case(name))
            .unwrap_or_else(|| Self::Custom(name.to_owned()))
    }
}

/// Something about a host that is found over SSH when the config omits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    Ip,
    PublicIp,
    Hostname,
    PublicHostname,
}

impl Fact {
    pub const ALL: [Fact; 4] = [Self::Ip, Self::PublicIp, Self::Hostname, Self::PublicHostname];

    pub fn key(self) -> &'static str {
        match self {
            Self::Ip => "ip",
            Self::PublicIp => "public_ip",
            Self::Hostname => "hostname",
            Self::PublicHostname => "public_hostname",
        }
    }

    pub fn check(self, text: &str) -> Checked<String> {
        match self {
            Self::Ip | Self::PublicIp => names::address(text).map(|address| address.to_string()),
            Self::Hostname | Self::PublicHostname => names::host_name(text),
        }
    }
}

/// A host's way into the cluster, where that is not its default route.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SideLink {
    pub address: String,
    pub interface: String,
}

/// A machine in the config.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// In a `Config` this may be a range; in a `Cluster` it is one name.
    pub(crate) connect_to: String,
    pub(crate) roles: Vec<Role>,
    pub(crate) schedulable: Option<bool>,
    pub(crate) preconfigured: bool,
    pub(crate) labels: Vec<(String, String)>,
    pub(crate) vars: Vars,
    /// Its place in the file's list of hosts, if it came from there.
    pub(crate) entry: Option<usize>,
    /// Its place in the `Cluster`.
    pub(crate) index: usize,
    /// It stands for a node or an etcd member that the cluster has and the config lacks.
    pub(crate) is_stray: bool,
    /// Found over SSH, for a variant that must be told of it. It is never saved.
    pub(crate) side_link: Option<SideLink>,
    pub(super) facts: [Option<String>; 4],
    pub(super) spans: Vec<(&'static str, Span)>,
}

impl Host {
    pub(crate) fn new(
        connect_to: impl Into<String>,
        roles: impl IntoIterator<Item = Role>,
    ) -> Self {
        Self {
            connect_to: connect_to.into(),
            roles: roles.into_iter().collect(),
            ..Self::default()
        }
    }

    /// The name or address that identifies the host in the config.
    pub fn connect_to(&self) -> &str {
        &self.connect_to
    }

    /// Its address inside the cluster, if known.
    pub fn ip(&self) -> Option<&str> {
        self.fact(Fact::Ip)
    }

    /// Its name inside the cluster, if known.
    pub fn hostname(&self) -> Option<&str> {
        self.fact(Fact::Hostname)
    }

    /// The labels of its node.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Whether the config gives it this role.
    pub fn has(&self, role: &Role) -> bool {
        self.roles.contains(role)
    }

    /// Whether it runs the control plane.
    pub fn is_master(&self) -> bool {
        self.has(&Role::Master)
    }

    /// Whether it has the `node` role.
    pub fn is_node(&self) -> bool {
        self.has(&Role::Node)
    }

    /// A node that is not a master.
    pub fn is_dedicated_node(&self) -> bool {
        self.is_node() && !self.is_master()
    }

    /// If any host has the `etcd` role, exactly those. Otherwise every master, unless a single one
    /// embeds its store, or the store is outside the cluster.
    pub fn is_etcd_member(&self, topology: &Topology) -> bool {
        if topology.has_etcd_role {
            self.has(&Role::Etcd)
        } else {
            self.is_master() && !topology.has_embedded_store && !topology.has_outside_store
        }
    }

    /// Whether ordinary pods may run on it.
    pub fn is_schedulable_node(&self, topology: &Topology) -> bool {
        let by_default = || self.is_dedicated_node() || topology.masters_run_pods;
        self.is_node() && self.schedulable.unwrap_or_else(by_default)
    }

    pub(crate) fn has_embedded_store(&self, topology: &Topology) -> bool {
        self.is_master() && topology.has_embedded_store
    }

    /// Whether the cluster has a Node object for it.
    pub fn has_kubelet(&self, topology: &Topology) -> bool {
        self.is_node() || self.is_master() && topology.masters_have_kubelets
    }

    /// Whether we contact it at all.
    pub(crate) fn is_managed(&self) -> bool {
        !self.preconfigured
    }

    pub(crate) fn fact(&self, fact: Fact) -> Option<&str> {
        self.facts[fact as usize].as_deref()
    }

    /// `value` must have passed [`Fact::check`].
    pub(crate) fn set_fact(&mut self, fact: Fact, value: Option<String>) {
        self.facts[fact as usize] = value;
    }

    /// The name that the other hosts know it by.
    pub fn internal_name(&self) -> &str {
        self.hostname().unwrap_or(&self.connect_to)
    }

    /// The name that users know it by.
    pub fn public_name(&self) -> &str {
        self.fact(Fact::PublicHostname).unwrap_or(self.internal_name())
    }

    /// Its address inside the cluster, as far as the config tells.
    pub fn address(&self) -> Option<IpAddr> {
        self.ip().unwrap_or(&self.connect_to).parse().ok()
    }

    /// The names that no other host may have.
    pub(crate) fn own_names(&self) -> impl Iterator<Item = &str> {
        [Some(self.connect_to()), self.hostname(), self.ip()].into_iter().flatten()
    }

    /// Where a known key's value stands in the file, or else where the host does.
    pub fn span(&self, key: &str) -> Span {
        let own = self.spans.iter().find(|(name, _)| *name == key);
        own.or(self.spans.first()).map_or(Span::NOWHERE, |(_, span)| *span)
    }
}
