//! What the config needs to know of a variant.

use std::cmp::Ordering;

use ipnet::IpNet;

use super::{Value, Version};

/// One release of one variant, as data. Start from [`Rules::new`] and change what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rules {
    /// The release, in the variant's own spelling.
    pub version: String,
    /// The version that its nodes report; `1.11` stands for any 1.11.x.
    pub node_version: String,
    /// How many releases behind a cluster may be, to upgrade to this one.
    pub upgrade_reach: u32,
    /// A single master keeps its data itself, without etcd.
    pub embeds_store: bool,
    /// The masters keep their data in a database outside the cluster, so there is no etcd.
    pub has_outside_store: bool,
    /// Masters always run pods, and `schedulable: false` on one is refused.
    pub masters_always_schedulable: bool,
    /// A master is a Node object even without the `node` role.
    pub masters_have_kubelets: bool,
    /// Two masters are accepted when etcd has more members than they.
    pub allows_two_masters: bool,
    /// Several masters need a load balancer.
    pub needs_balancer: bool,
    /// The playbooks can install the load balancer.
    pub installs_balancer: bool,
    /// The etcd members may be other hosts than the masters.
    pub allows_separate_etcd: bool,
    /// The `storage` role is supported.
    pub allows_storage: bool,
    /// Ansible knows a host by its `hostname`, where it has one, rather than by `connect_to`.
    pub names_hosts_by_hostname: bool,
    /// Each node has a route to every other node's pods, which
    /// [`Operation::Route`](crate::Operation) keeps.
    pub routes_pods: bool,
    /// Groups that the variant fills itself, and that a custom role may not be named after.
    pub groups: &'static [&'static str],
    /// The variant's variable for each of the config's known keys, such as `pod_cidr`. A known key
    /// that is not listed stays out of the inventory. The variables that ooinstall reads are named
    /// here too: `api_host`, `api_port`, `schedulable`, `mirror` and `renames_machines`.
    pub variables: Vec<(&'static str, &'static str)>,
    /// Those of the profile's questions that this release has no use for.
    pub unused_questions: &'static [&'static str],
    /// The port of the API.
    pub api_port: u16,
    /// The ranges that the playbooks use when the config names none.
    pub(crate) pod_cidr: Option<IpNet>,
    pub(crate) service_cidr: Option<IpNet>,
    /// The settings of the pod network that `Operation::Route` applies, as a host reports them.
    pub(crate) network_tuning: Option<String>,
    /// Set if `Operation::Route` closes pods to other machines: those that may still reach them.
    pub(crate) pod_clients: Option<Vec<IpNet>>,
    /// Set if the playbooks can give each host a balancer of its own: its port on loopback.
    pub(crate) local_balancer_port: Option<u16>,
    /// The user's own address of the API, where no single variable holds it.
    pub(crate) own_api_host: Option<Value>,
    /// The balancer's port, if the user gave it another than the masters'.
    pub(crate) balancer_port: Option<u16>,
    /// An address of the user's own that is not a master's stands for a balancer, and is verified.
    pub(crate) verifies_own_api_host: bool,
    /// The number after the `+` of a version, where one release has several builds.
    pub(crate) node_build: Option<u32>,
    /// A master without the `node` role is worth a warning.
    pub(crate) expects_masters_to_be_nodes: bool,
    /// Its own manual says master and dedicated node, for control plane and worker.
    pub(crate) says_master: bool,
}

impl Rules {
    /// Rules that accept every layout of hosts.
    pub fn new(version: &str) -> Self {
        Self {
            version: version.to_owned(),
            node_version: version.to_owned(),
            upgrade_reach: 1,
            embeds_store: false,
            has_outside_store: false,
            masters_always_schedulable: false,
            masters_have_kubelets: true,
            allows_two_masters: true,
            needs_balancer: false,
            installs_balancer: true,
            allows_separate_etcd: true,
            allows_storage: true,
            names_hosts_by_hostname: false,
            routes_pods: false,
            groups: &[],
            variables: Vec::new(),
            unused_questions: &[],
            api_port: 6443,
            pod_cidr: None,
            service_cidr: None,
            network_tuning: None,
            pod_clients: None,
            local_balancer_port: None,
            own_api_host: None,
            balancer_port: None,
            verifies_own_api_host: false,
            node_build: None,
            expects_masters_to_be_nodes: true,
            says_master: false,
        }
    }

    /// Names the ranges that the playbooks use when the config names none, as `10.244.0.0/16`.
    pub fn set_default_networks(&mut self, pods: &str, services: &str) {
        (self.pod_cidr, self.service_cidr) = (pods.parse().ok(), services.parse().ok());
    }

    /// How a node that runs the wanted release compares with the wanted build of it.
    pub(crate) fn compare_build(&self, reported: &str) -> Ordering {
        let is_same_release = Version::parse(reported) == Version::parse(&self.node_version);
        match Version::build(reported).zip(self.node_build) {
            Some((running, wanted)) if is_same_release => running.cmp(&wanted),
            _ => Ordering::Equal,
        }
    }

    pub(crate) fn variable_for(&self, key: &str) -> Option<&'static str> {
        self.variables.iter().find(|(known, _)| *known == key).map(|(_, variable)| *variable)
    }
}
