//! Machines, the clusters on them, and what would harm those.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::dns::CoreDns;
use super::members::MemberState;
use super::recovery::Recovery;
use crate::config::Taint;

pub const OLD: &str = "1.33.4";
pub const NEW: &str = "1.34.3";
/// The endpoint of a host that uses its local balancer.
pub const LOOPBACK: &str = "127.0.0.1";
pub const MASTER_LABEL: &str = "node-role.kubernetes.io/control-plane";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    /// As `m1`. In DNS it is `m1.sim.test`.
    pub name: String,
    pub address: String,
    /// What it calls itself; clones share one.
    pub uname: String,
    pub is_on: bool,
    pub gives_root: bool,
    /// On an interface of its own.
    pub second_address: Option<&'static str>,
    /// Whether it can say which node and member it is.
    pub knows_itself: bool,
    pub has_traces: bool,
    /// Plain kubeadm installed it.
    pub is_foreign: bool,
    pub install: Option<Install>,
    pub backends: Vec<String>,
    /// Those of its local balancer, if it has one.
    pub local_backends: Option<Vec<String>>,
    /// The address, and the masters that it shares it with.
    pub virtual_ip: Option<(String, Vec<String>)>,
    /// The pod range and the address of each other node.
    pub routes: Vec<(String, String)>,
    /// The ranges that may reach its pods, joined by `+`. `None` lets any machine.
    pub pod_clients: Option<String>,
    /// Its network is a manifest. An earlier release has left this checksum of it, unless that is empty.
    pub network_manifest: Option<&'static str>,
    pub mark: Option<String>,
    /// The lists of settings in `/etc/ooinstall`, by their file names.
    pub lists: BTreeMap<String, String>,
    /// A setting that it rolls back, by a word in its name.
    pub breaks_on: Option<&'static str>,
    /// One that its next release rejects, likewise.
    pub outgrows: Option<&'static str>,
    /// It has the new kubeadm, and the old kubelet.
    pub is_upgrading: bool,
    /// A new kubelet keeps crashing on such a setting, with the control plane stopped.
    pub has_crashing_kubelet: bool,
    pub edited_file: Option<&'static str>,
    pub lock: Option<String>,
    pub etcd_version: Option<String>,
    pub runtime_archives: Option<&'static str>,
    pub boots: u32,
    pub asks_for_reboot: bool,
    pub boot_fault: Option<BootFault>,
    /// Its API server fails until they are renewed.
    pub has_expired_certificates: bool,
    /// Its API server is down, and no renewal mends that.
    pub has_broken_api: bool,
    pub has_expired_kubelet: bool,
    pub recovery: Recovery,
    pub member: MemberState,
    /// The parcels that `diagnose` gets from it.
    pub symptoms: Vec<(&'static str, &'static str)>,
    pub fault: Option<Fault>,
}

/// A script with this name, or a command or a question with these words, gets this answer, and does nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub words: &'static str,
    pub answer: Result<&'static str, &'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BootFault {
    StaysOff,
    /// Its node goes on showing Ready, from before the reboot.
    NoKubelet,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Install {
    /// Its place in `World::clusters`.
    pub cluster: usize,
    pub node: String,
    pub is_master: bool,
    pub version: String,
    /// The address that its kubelet reaches the API at.
    pub endpoint: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kube {
    pub nodes: Vec<KubeNode>,
    pub members: Vec<EtcdMember>,
    /// The member that was last given etcd's lead.
    pub leader: Option<u64>,
    /// Its resource version, and its data in base64.
    pub secret: Option<(u32, String)>,
    /// The name of each disruption budget that allows no eviction, and the node of its pod.
    pub budgets: Vec<(String, String)>,
    /// By name: where each is from, its digest, and its release's namespace.
    pub addons: indexmap::IndexMap<String, [String; 3]>,
    pub workloads: super::workloads::Workloads,
    pub test_pod_nodes: Vec<String>,
    pub lacks_dns: bool,
    pub dns: CoreDns,
    /// etcd has the alarm NOSPACE.
    pub is_full: bool,
    /// Numbers the members and the pod ranges.
    counter: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KubeNode {
    pub name: String,
    pub address: String,
    pub pod_range: String,
    pub version: String,
    pub labels: BTreeMap<String, String>,
    pub is_cordoned: bool,
    pub is_tainted: bool,
    /// Besides that of a master.
    pub taints: Vec<Taint>,
    pub is_drained: bool,
    /// Its machine has gone too recently for the cluster to have noticed.
    pub lingers: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EtcdMember {
    pub id: u64,
    pub name: String,
    pub address: String,
}

type Event = Box<dyn FnOnce(&mut World) + Send>;

#[derive(Default)]
pub struct World {
    pub machines: Vec<Machine>,
    pub clusters: Vec<Kube>,
    /// Each with the checksum of its file, and its cluster.
    pub snapshots: Vec<(String, usize, Kube)>,
    /// What scripts were sent, by machine and path.
    pub files: BTreeMap<(String, String), String>,
    /// kubeadm's `ClusterConfiguration`, by cluster, once one has been stored.
    pub stored_configs: BTreeMap<usize, serde_json::Value>,
    /// Those that the last change of the stored settings concerned, joined by `+`.
    pub stored_parts: String,
    /// Each change that was made to a machine or a cluster, in order.
    pub effects: Vec<String>,
    /// Each lock and each survey, in order.
    pub visits: Vec<String>,
    /// The masters whose API servers are paused.
    pub paused: BTreeSet<String>,
    /// How etcd's lead has changed hands, in order.
    pub lead_changes: Vec<String>,
    /// What was done that never should be.
    pub harms: Vec<String>,
    /// After this many more effects the control machine is killed: nothing that it sends arrives
    /// any more.
    pub fuse: Option<usize>,
    events: Vec<(String, Event)>,
}

impl World {
    /// Blank machines: `m1` to `m6`, `w1` to `w6`, and `lb`; and `xm1`, `xw1` and `xlb` for another
    /// cluster.
    pub fn new() -> Self {
        let numbered = |prefix: &'static str, base| {
            (1..=6).map(move |number| (format!("{prefix}{number}"), base + number))
        };
        let single = [("lb", 10), ("xlb", 110), ("xm1", 111), ("xw1", 121)]
            .map(|(name, octet)| (name.to_owned(), octet));
        let machines = numbered("m", 10).chain(numbered("w", 20)).chain(single);
        Self {
            machines: machines
                .map(|(name, octet)| Machine::blank(name, format!("192.0.2.{octet}")))
                .collect(),
            ..Self::default()
        }
    }

    /// With a healthy cluster on these machines, as a release that kept no record left it.
    pub fn with(names: &str) -> Self {
        let mut world = Self::new();
        world.found(names);
        world
    }

    pub fn found(&mut self, names: &str) {
        let cluster = self.clusters.len();
        self.clusters.push(Kube::default());
        let (balancers, nodes): (Vec<&str>, Vec<&str>) =
            names.split(' ').partition(|name| name.ends_with("lb"));
        let masters: Vec<&str> = nodes.iter().copied().filter(|name| is_master(name)).collect();
        let is_local = balancers.is_empty() && masters.len() > 1;
        let front = self.machine(balancers.first().unwrap_or(&masters[0]));
        let endpoint = if is_local { LOOPBACK.into() } else { front.address.clone() };
        let backends: Vec<String> =
            masters.iter().map(|master| self.machine(master).address.clone()).collect();
        for name in &nodes {
            let install = Install {
                cluster,
                node: (*name).into(),
                is_master: is_master(name),
                version: OLD.into(),
                endpoint: endpoint.clone(),
            };
            self.join(name, install);
            self.clusters[cluster].nodes.last_mut().unwrap().is_tainted &=
                nodes.len() > masters.len();
        }
        for name in &nodes {
            self.route(name);
            self.machine_mut(name).pod_clients = Some(String::new());
            self.machine_mut(name).local_backends = is_local.then(|| backends.clone());
        }
        let avoids_master = masters.len() == 1 && nodes.len() > 2;
        let spread = (nodes.len() - usize::from(avoids_master)).min(3);
        self.clusters[cluster].dns.spread = (spread > 1).then_some(spread);
        for name in balancers {
            (self.machine_mut(name).backends, self.machine_mut(name).has_traces) =
                (backends.clone(), true);
        }
    }

    pub fn machine(&self, name: &str) -> &Machine {
        self.machines
            .iter()
            .find(|machine| machine.name == name)
            .unwrap_or_else(|| panic!("no machine {name}"))
    }

    pub fn machine_mut(&mut self, name: &str) -> &mut Machine {
        self.machines.iter_mut().find(|machine| machine.name == name).unwrap()
    }

    /// By its address or its name in DNS, if it is on.
    pub fn reach(&self, address: &str) -> Option<&Machine> {
        let is_there = |machine: &&Machine| {
            machine.address == address || address.strip_suffix(".sim.test") == Some(&machine.name)
        };
        self.machines.iter().find(is_there).filter(|machine| machine.is_on && self.fuse != Some(0))
    }

    /// Of the first cluster.
    pub fn node(&mut self, name: &str) -> &mut KubeNode {
        self.clusters[0]
            .nodes
            .iter_mut()
            .find(|node| node.name == name)
            .unwrap_or_else(|| panic!("no node {name}"))
    }

    pub fn node_names(&self) -> String {
        self.clusters[0].nodes.iter().map(|node| node.name.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn member_names(&self) -> String {
        self.clusters[0]
            .members
            .iter()
            .map(|member| member.name.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Gives the machine a fresh disk.
    pub fn reimage(&mut self, name: &str) {
        let machine = self.machine_mut(name);
        *machine = Machine::blank(machine.name.clone(), machine.address.clone());
        self.files.retain(|(owner, _), _| owner != name);
    }

    /// Makes `event` happen right after the first effect that starts with these words.
    pub fn after(&mut self, effect: &str, event: impl FnOnce(&mut Self) + Send + 'static) {
        self.events.push((effect.to_owned(), Box::new(event)));
    }

    /// Notes an effect that has just been made.
    pub fn did(&mut self, effect: String) {
        self.fuse = self.fuse.map(|left| left.saturating_sub(1));
        if let Some(place) = self.events.iter().position(|(start, _)| effect.starts_with(start)) {
            self.events.remove(place).1(self);
        }
        self.effects.push(effect);
    }

    pub fn join(&mut self, name: &str, install: Install) {
        let address = self.machine(name).address.clone();
        let kube = &mut self.clusters[install.cluster];
        kube.counter += 1;
        if install.is_master {
            kube.members.push(EtcdMember {
                id: 0xa0 + kube.counter,
                name: install.node.clone(),
                address,
            });
        }
        let machine = self.machine_mut(name);
        (machine.install, machine.has_traces) = (Some(install), true);
        self.register(name);
    }

    /// Makes the machine's node, unless it has one.
    pub fn register(&mut self, name: &str) {
        let Machine { install: Some(install), address, .. } = self.machine(name).clone() else {
            return;
        };
        let kube = &mut self.clusters[install.cluster];
        if kube.nodes.iter().all(|node| node.name != install.node) {
            kube.counter += 1;
            kube.nodes.push(KubeNode {
                name: install.node,
                address,
                pod_range: format!("10.244.{}.0/24", kube.counter),
                version: install.version,
                labels: install
                    .is_master
                    .then(|| (MASTER_LABEL.to_owned(), String::new()))
                    .into_iter()
                    .collect(),
                is_tainted: install.is_master,
                ..KubeNode::default()
            });
        }
    }

    pub fn route(&mut self, name: &str) {
        self.machine_mut(name).routes = self.wanted_routes(self.machine(name));
    }

    pub fn wanted_routes(&self, machine: &Machine) -> Vec<(String, String)> {
        let Some(install) = &machine.install else { return Vec::new() };
        let others =
            self.clusters[install.cluster].nodes.iter().filter(|node| node.name != install.node);
        others.map(|node| (node.pod_range.clone(), node.address.clone())).collect()
    }

    /// Whether the machine runs an etcd that is one of its cluster's members.
    pub fn runs_member(&self, machine: &Machine) -> bool {
        let Some(install) = machine
            .install
            .as_ref()
            .filter(|install| install.is_master && machine.is_on && !machine.recovery.is_stopped)
            .filter(|_| !machine.has_crashing_kubelet)
        else {
            return false;
        };
        let members = &self.clusters[install.cluster].members;
        !machine.member.is_stopped_by_fence
            && members.iter().any(|member| member.address == machine.address)
    }

    pub fn running_members(&self, cluster: usize) -> usize {
        self.machines
            .iter()
            .filter(|machine| machine.cluster() == Some(cluster) && self.runs_member(machine))
            .count()
    }

    pub fn has_quorum(&self, cluster: usize) -> bool {
        self.running_members(cluster) * 2 > self.clusters[cluster].members.len()
    }

    /// The cluster whose API server is ready on this machine.
    pub fn served_by(&self, machine: &Machine) -> Option<usize> {
        machine.cluster().filter(|cluster| {
            !machine.has_expired_certificates
                && !machine.has_broken_api
                && self.runs_member(machine)
                && self.has_quorum(*cluster)
        })
    }

    /// The cluster that answers at an address, be that a master's or a balancer's.
    pub fn answering_at(&self, address: &str) -> Option<usize> {
        let at = |address: &str| {
            let is_there = |machine: &&Machine| {
                machine.address == address
                    || address.strip_suffix(".sim.test") == Some(&machine.name)
            };
            self.machines.iter().find(is_there).filter(|machine| machine.is_on)
        };
        let machine = at(address)?;
        self.served_by(machine)
            .or_else(|| machine.backends.iter().find_map(|backend| self.served_by(at(backend)?)))
    }

    /// The cluster that a machine finds at an endpoint.
    pub fn reached_from(&self, machine: &Machine, endpoint: &str) -> Option<usize> {
        if endpoint != LOOPBACK {
            return self.answering_at(endpoint);
        }
        machine.local_backends.iter().flatten().find_map(|backend| self.answering_at(backend))
    }

    /// Of the masters that tell it of the same address, the first that is ready holds it.
    pub fn holds_virtual_ip(&self, machine: &Machine) -> bool {
        let Some((address, _)) = &machine.virtual_ip else { return false };
        let is_heard = |other: &&Machine| {
            let kept = other.virtual_ip.as_ref();
            self.served_by(other).is_some()
                && kept.is_some_and(|(own, masters)| {
                    own == address && masters.contains(&machine.address)
                })
        };
        self.machines.iter().find(is_heard).is_some_and(|first| first.name == machine.name)
    }

    pub fn is_ready(&self, cluster: usize, node: &KubeNode) -> bool {
        let reports = |machine: &Machine| {
            let Some(install) = machine
                .install
                .as_ref()
                .filter(|install| install.cluster == cluster && install.node == node.name)
            else {
                return false;
            };
            machine.is_on
                && !machine.has_expired_kubelet
                && !machine.has_crashing_kubelet
                && self.reached_from(machine, &install.endpoint) == Some(cluster)
        };
        node.lingers || self.machines.iter().any(reports)
    }

    /// Whether the machine does its whole part in its cluster.
    pub fn works(&self, machine: &Machine) -> bool {
        let Some(install) = &machine.install else { return false };
        let node =
            self.clusters[install.cluster].nodes.iter().find(|node| node.name == install.node);
        machine.is_on
            && node.is_some_and(|node| self.is_ready(install.cluster, node))
            && (!install.is_master || self.served_by(machine).is_some())
    }
}

impl Machine {
    pub fn blank(name: String, address: String) -> Self {
        Self {
            uname: name.clone(),
            name,
            address,
            is_on: true,
            gives_root: true,
            knows_itself: true,
            ..Self::default()
        }
    }

    pub fn faulty_answer(&self, asked: &str) -> Option<Result<String, String>> {
        let fault = self.fault.filter(|fault| asked.contains(fault.words))?;
        Some(fault.answer.map(str::to_owned).map_err(str::to_owned))
    }

    pub fn boot_id(&self) -> String {
        format!("{:024x}{:08x}", crc32fast::hash(self.name.as_bytes()), self.boots)
    }

    pub fn cluster(&self) -> Option<usize> {
        Some(self.install.as_ref()?.cluster)
    }
}

pub fn is_master(name: &str) -> bool {
    name.trim_start_matches('x').starts_with('m')
}

pub fn parcel(name: &str, text: &str) -> String {
    format!("parcel {} {name}\n", BASE64_STANDARD.encode(text))
}
