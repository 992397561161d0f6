//! What a variant demands of a host, as data for preflight.

use std::net::IpAddr;
use std::path::PathBuf;

use super::{PodTraffic, Pull};
use crate::config::{Host, Role, Topology};

/// What preflight demands of one host. Start from the default, which asks only for Python.
///
/// ```
/// use ooinstall::{Callers, Need, Port, Requirements};
///
/// let mut needs = Requirements::default();
/// needs.memory = Some(Need::advised(2 << 30));
/// needs.ports.push(Port::tcp(6443, "the API", Callers::Everyone));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Requirements {
    /// The least number of CPUs.
    pub cpus: Option<Need<u32>>,
    /// The least memory, in bytes.
    pub memory: Option<Need<u64>>,
    /// Folders, and the bytes that must be free for each.
    pub disk: Vec<Need<(&'static str, u64)>>,
    /// The playbooks turn swap off, so a host that has some is warned about.
    pub turns_swap_off: bool,

    /// As `uname -m` spells them.
    pub architectures: Option<Need<&'static [&'static str]>>,
    /// Each is an `ID` or `ID_LIKE` of os-release, with a major version if that matters: `rhel 7`.
    pub distributions: Option<Need<&'static [&'static str]>>,
    /// Any other distribution will do if it already has these programs.
    pub programs_elsewhere: &'static [&'static str],
    /// The oldest Python. Only advise it if the playbooks install Python themselves.
    pub python: Need<(u32, u32)>,
    /// The host must run systemd.
    pub systemd: bool,
    /// The version of cgroups, 1 or 2, if only one will do.
    pub cgroup_version: Option<Need<u8>>,
    /// The cgroup controllers that must be enabled, such as `memory`.
    pub cgroup_controllers: &'static [&'static str],
    /// The oldest kernel.
    pub kernel: Option<Need<(u32, u32)>>,
    /// Modules that must be loaded, built in or loadable.
    pub kernel_modules: &'static [&'static str],
    /// The container runtime's program, and the oldest version that will do if it is already there.
    pub runtime: Option<Need<(&'static str, (u32, u32))>>,
    /// Files, and folders with something in them, that only another cluster would have left.
    pub leftovers: Vec<Need<&'static str>>,

    /// The ports that the host will listen on.
    pub ports: Vec<Port>,
    /// The playbooks open the host's own firewall, so a blocked port is only a warning.
    pub opens_firewall: bool,
    /// Set if the nodes must share a subnet; the text tells the user what else they could do.
    pub one_subnet: Option<&'static str>,
    /// The node takes the machine's own name, whatever `hostname` the config gives.
    pub ignores_hostname: bool,
    /// The playbooks may add the balancer's name to `/etc/hosts`, so that it need not resolve yet.
    pub maps_api_name: bool,
    /// A small file that the host must be able to fetch, through the config's proxy. `{arch}`
    /// stands for `amd64` or `arm64`.
    pub download: Option<Need<String>>,

    /// The playbooks put the cluster's DNS first in resolv.conf, long before it answers.
    pub(crate) resolves_through_cluster: bool,
    /// The playbooks do not give `download` the config's proxy.
    pub(crate) downloads_without_proxy: bool,
    /// An address other than its own that the host is called at, and the ports that this holds for.
    pub(crate) access_address: Option<(IpAddr, Vec<u16>)>,
    /// Like `download`, for a host that will take its container runtime from an archive.
    pub(crate) runtime_download: Option<String>,
    /// What a host gets whose runtime came from archives, as in `Product::runtime_archives`.
    pub(crate) runtime_archives: Option<String>,
    /// The playbooks replace whatever runtime is there.
    pub(crate) replaces_runtime: bool,
    /// Below this kernel, the playbooks fail.
    pub(crate) least_kernel: Option<(u32, u32)>,
    pub(crate) refuses_selinux: bool,
    /// The host must have a resolv.conf that pods can use.
    pub(crate) needs_resolver: bool,
    /// The playbooks write HAProxy's whole config.
    pub(crate) takes_over_haproxy: bool,
    /// The playbooks write containerd's whole config; these are the keys that the user has carried
    /// over.
    pub(crate) takes_over_containerd: Option<Vec<String>>,
    /// Set if ooinstall knows all that the host's firewall must let in: whether it opens that
    /// itself.
    pub(crate) manages_firewall: Option<bool>,
    pub(crate) pod_traffic: Option<PodTraffic>,
    /// Like `programs_elsewhere`, for what only some configs need.
    pub(crate) further_programs: Vec<&'static str>,
    /// The host must hear the other masters' VRRP.
    pub(crate) shares_virtual_ip: bool,
    /// Where etcd will keep its data. Like `leftovers`, it must have nothing in it.
    pub(crate) store_folder: Option<Need<String>>,
    /// The playbooks put programs into these, and run them there.
    pub(crate) program_folders: Vec<String>,
    /// Where the runtime will keep the upper layers of overlays.
    pub(crate) layers_folder: Option<String>,
    pub(crate) pulls: Vec<Pull>,
    /// The file that pods get their search domains from.
    pub(crate) resolv_conf: Option<ResolvConf>,
}

#[derive(Clone, Debug)]
pub(crate) enum ResolvConf {
    /// The first of the host's own that pods can use.
    Usual,
    OnHost(String),
    /// This file of the control machine's will be put there.
    Shipped(PathBuf),
}

/// The advice for a network that cannot have a virtual address.
pub(crate) const WITHOUT_VIRTUAL_IP: &str = "remove `kube_virtual_ip`: the hosts then balance by themselves, on any \
     network, and a kubeconfig names one control-plane host. For one address, add a `master_lb` host, or your cloud's balancer with \
     `preconfigured: true`";

impl Requirements {
    /// Those that a distribution must already have, if the playbooks cannot install them there.
    pub(crate) fn programs(&self) -> Vec<&'static str> {
        [self.programs_elsewhere, &self.further_programs].concat()
    }

    /// `leftovers`, with etcd's folder.
    pub(crate) fn all_leftovers(&self) -> Vec<Need<&str>> {
        let store = self.store_folder.as_ref();
        let store = store.map(|need| Need::enforced_if(need.is_enforced, need.value.as_str()));
        self.leftovers.iter().copied().chain(store).collect()
    }

    /// Where the others call this port, unless that is the host's own address.
    pub(crate) fn access_address_of(&self, port: &Port) -> Option<IpAddr> {
        let (address, ports) = self.access_address.as_ref()?;
        ports.contains(&port.number).then_some(*address)
    }

    /// The port that the pod network's tunnels use, if it is known.
    pub(crate) fn tunnel(&self) -> Option<&Port> {
        self.ports.iter().find(|port| port.is_udp && port.callers == Callers::Nodes)
    }
}

impl Default for Requirements {
    fn default() -> Self {
        Self {
            cpus: None,
            memory: None,
            disk: Vec::new(),
            turns_swap_off: false,
            architectures: None,
            distributions: None,
            programs_elsewhere: &[],
            python: Need::enforced((2, 6)),
            systemd: false,
            cgroup_version: None,
            cgroup_controllers: &[],
            kernel: None,
            kernel_modules: &[],
            runtime: None,
            leftovers: Vec::new(),
            ports: Vec::new(),
            opens_firewall: false,
            one_subnet: None,
            ignores_hostname: false,
            maps_api_name: false,
            download: None,
            resolves_through_cluster: false,
            downloads_without_proxy: false,
            access_address: None,
            runtime_download: None,
            runtime_archives: None,
            replaces_runtime: false,
            least_kernel: None,
            refuses_selinux: false,
            needs_resolver: false,
            takes_over_haproxy: false,
            takes_over_containerd: None,
            manages_firewall: None,
            pod_traffic: None,
            further_programs: Vec::new(),
            shares_virtual_ip: false,
            store_folder: None,
            program_folders: Vec::new(),
            layers_folder: None,
            pulls: Vec::new(),
            resolv_conf: None,
        }
    }
}

/// A demand, and whether a host that misses it is refused or only warned about.
#[derive(Clone, Copy, Debug)]
pub struct Need<T> {
    pub(crate) value: T,
    pub(crate) is_enforced: bool,
}

impl<T> Need<T> {
    /// The playbooks fail without it, so a miss is an error.
    pub fn enforced(value: T) -> Self {
        Self { value, is_enforced: true }
    }

    /// The playbooks go on without it, so a miss is a warning.
    pub fn advised(value: T) -> Self {
        Self { value, is_enforced: false }
    }

    /// Enforced or advised, as the user's settings decide.
    pub fn enforced_if(is_enforced: bool, value: T) -> Self {
        Self { value, is_enforced }
    }
}

/// A port that must be free on a host, and open to its callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub(crate) number: u16,
    pub(crate) is_udp: bool,
    pub(crate) purpose: &'static str,
    pub(crate) callers: Callers,
    /// Clients outside the cluster call it too.
    pub(crate) is_public: bool,
    /// Pods call it too, and on other nodes appear under their own node's address.
    pub(crate) is_called_by_pods: bool,
}

impl Port {
    /// `purpose` completes "the port of", as `the API` does.
    pub fn tcp(number: u16, purpose: &'static str, callers: Callers) -> Self {
        Self { number, is_udp: false, purpose, callers, is_public: false, is_called_by_pods: false }
    }

    /// Like [`Port::tcp`].
    pub fn udp(number: u16, purpose: &'static str, callers: Callers) -> Self {
        Self { is_udp: true, ..Self::tcp(number, purpose, callers) }
    }
}

/// The hosts that connect to a [`Port`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Callers {
    /// Only the host itself.
    Nobody,
    /// The masters.
    Masters,
    /// The etcd members.
    Etcd,
    /// Every host with a kubelet.
    Nodes,
    /// The masters, the nodes and the balancer.
    Everyone,
}

impl Callers {
    pub(crate) fn include(self, host: &Host, topology: &Topology) -> bool {
        match self {
            Self::Nobody => false,
            Self::Masters => host.is_master(),
            Self::Etcd => host.is_etcd_member(topology),
            Self::Nodes => host.has_kubelet(topology),
            Self::Everyone => {
                host.has_kubelet(topology) || host.is_master() || host.has(&Role::Balancer)
            }
        }
    }
}
