//! What a host says about itself.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::Reach;
use crate::config::{Cluster, Host, Role};
use crate::report::Finding;
use crate::variants::{Firewall, Peers};

/// Each managed host's answer, by `connect_to`, in the config's order.
pub(crate) type Survey = indexmap::IndexMap<String, Reach<Facts>>;

/// `None`, or an empty list, means that the host did not tell. Names have passed `names::host_name`,
/// and no text holds a control character.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    /// As `uname -n` gives it.
    pub hostname: Option<String>,
    pub fqdn: Option<String>,
    /// Its address on the interface of the default route.
    pub default_address: Option<IpAddr>,
    /// Without root, `products` is unknown rather than empty.
    pub can_become_root: bool,
    /// By `Profile::family`.
    pub products: BTreeMap<String, Product>,
    pub logs_in_as_root: bool,
    /// What `sudo` said, if it gave no root.
    pub sudo_refusal: Option<String>,
    /// It was given a password, and did not take it.
    #[serde(default)]
    pub refuses_sudo_password: bool,
    /// The one that is turned on.
    pub firewall: Option<Firewall>,
    /// The digest of what ooinstall last opened in it.
    #[serde(skip)]
    pub openings: Option<String>,
    /// The machine's own name, if it is no valid host name; only for messages.
    pub invalid_hostname: Option<String>,
    pub machine_id: Option<String>,
    pub product_uuid: Option<String>,
    /// Differs between machines even if they are clones, unless they share a kernel.
    pub boot_id: Option<String>,
    pub cpus: Option<u32>,
    pub memory_bytes: Option<u64>,
    pub swap_bytes: Option<u64>,
    /// As `uname -m` gives it.
    pub architecture: Option<String>,
    pub kernel: Option<String>,
    pub system: Option<System>,
    /// Those with an address other than a loopback or link-local one.
    pub interfaces: Vec<Interface>,
    /// The main table, of IPv4 and IPv6.
    pub routes: Vec<Route>,
    /// The other nodes' pod ranges and addresses, as ooinstall last told them to this host.
    #[serde(skip)]
    pub pod_peers: Vec<(IpNet, IpAddr)>,
}

/// From os-release.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct System {
    /// For people: `Debian GNU/Linux 12 (bookworm)`.
    pub name: String,
    /// `ID`, then each of `ID_LIKE`.
    pub ids: Vec<String>,
    pub version: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Interface {
    pub name: String,
    /// Each with its subnet's length.
    pub addresses: Vec<IpNet>,
    /// Those that it has only for a time, as from DHCP.
    #[serde(default)]
    pub leased: Vec<IpAddr>,
    pub mtu: Option<u32>,
    pub mac: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Route {
    /// The default route has length 0.
    pub destination: IpNet,
    pub via: Option<IpAddr>,
    pub interface: Option<String>,
}

/// What a variant's `Profile::detect` printed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Product {
    pub installed: bool,
    /// Something of it is there: a balancer, or what an unfinished run left.
    pub traces: bool,
    pub version: Option<String>,
    pub cluster: Option<String>,
    pub pod_cidr: Option<String>,
    pub service_cidr: Option<String>,
    pub endpoint: Option<String>,
    /// The kind of pod network.
    pub network: Option<String>,
    /// To compare with `Rules::network_tuning`.
    #[serde(skip)]
    pub network_tuning: Option<String>,
    /// The playbooks installed the container runtime, and so may replace it.
    #[serde(skip)]
    pub owns_runtime: bool,
}

impl Facts {
    /// Why the login cannot become root; `None` if it can.
    pub fn lack_of_root(&self) -> Option<String> {
        let what = if self.refuses_sudo_password {
            "sudo did not accept the password"
        } else {
            "the login cannot become root"
        };
        let said = self.sudo_refusal.as_ref().map(|said| format!(" ({said})")).unwrap_or_default();
        (!self.can_become_root).then(|| format!("{what}{said}"))
    }

    pub fn root_finding(&self) -> Option<Finding> {
        let fix = if self.refuses_sudo_password {
            "check the password; it was tried once, so as not to lock the account"
        } else {
            "give sudo's password with -K, --become-password-file or `ansible_become_password`; or log in as root"
        };
        Some(Finding::error("sudo", self.lack_of_root()?).fix(fix))
    }

    /// The product of that family, if it is installed.
    pub fn installed(&self, family: &str) -> Option<&Product> {
        self.products.get(family).filter(|product| product.installed)
    }

    /// Whether that family's playbooks have worked on the host, to the end or not.
    pub fn has_traces_of(&self, family: &str) -> bool {
        self.products.get(family).is_some_and(|product| product.installed || product.traces)
    }

    /// The address that the host would use in the cluster: the one that SSH reaches, if that is its
    /// own, and otherwise that of its default route.
    pub fn address_for(&self, host: &Host) -> Option<IpAddr> {
        host.connect_to()
            .parse()
            .ok()
            .filter(|address| self.interface_with(*address).is_some())
            .or(self.default_address)
    }

    pub fn interface_with(&self, address: IpAddr) -> Option<&Interface> {
        self.interfaces.iter().find(|interface| interface.addresses.iter().any(|own| own.addr() == address))
    }

    /// The interfaces that the cluster could use, each with the address that it would use. Those of
    /// container runtimes and pod networks are left out.
    pub fn candidates(&self) -> impl Iterator<Item = (&Interface, IpAddr)> {
        const INTERNAL: [&str; 16] = [
            "docker",
            "br-",
            "virbr",
            "veth",
            "cni",
            "flannel",
            "cali",
            "tunl",
            "vxlan",
            "cilium",
            "lxc",
            "lxd",
            "kube-",
            "nodelocaldns",
            "podman",
            "ovn",
        ];
        let outer = self.interfaces.iter().filter(|one| !INTERNAL.iter().any(|prefix| one.name.starts_with(prefix)));
        outer.filter_map(|interface| {
            let addresses = interface.addresses.iter().map(IpNet::addr);
            Some((interface, addresses.min_by_key(|own| (Some(*own) != self.default_address, own.is_ipv6()))?))
        })
    }
}

impl Product {
    pub fn set(&mut self, field: &str, value: &str) {
        let slot = match field {
            "installed" => return self.installed = value == "yes",
            "traces" => return self.traces = value == "yes",
            "owns_runtime" => return self.owns_runtime = value == "yes",
            "network" => &mut self.network,
            "network_tuning" => &mut self.network_tuning,
            "version" => &mut self.version,
            "cluster" => &mut self.cluster,
            "pod_cidr" => &mut self.pod_cidr,
            "service_cidr" => &mut self.service_cidr,
            "endpoint" => &mut self.endpoint,
            _ => return,
        };
        *slot = Some(value.trim().to_owned()).filter(|value| !value.is_empty());
    }
}

/// What the host said, if it answered and let us be root; otherwise, why nothing can be asked of it.
pub(crate) fn usable_facts<'a>(survey: &'a Survey, host: &str) -> Result<&'a Facts, String> {
    match survey.get(host) {
        Some(Ok(facts)) => facts.lack_of_root().map_or(Ok(facts), Err),
        Some(Err(failure)) => Err(failure.to_string()),
        None => Err("it was not contacted".into()),
    }
}

/// The address that the other hosts know it by: the config's, or else the one that it would use.
pub(crate) fn address_of(survey: &Survey, host: &Host) -> Option<IpAddr> {
    let found = || survey.get(host.connect_to())?.as_ref().ok()?.address_for(host);
    host.ip().and(host.address()).or_else(found).or(host.address())
}

/// Those that a firewall must let in, if `hosts` make up the cluster.
pub(crate) fn peers<'a>(cluster: &Cluster, survey: &Survey, hosts: impl Iterator<Item = &'a Host>) -> Peers {
    let (mut masters, mut nodes, mut balancer) = (BTreeSet::new(), BTreeSet::new(), None);
    for (host, address) in hosts.filter_map(|host| Some((host, address_of(survey, host)?))) {
        if host.is_master() {
            masters.insert(address);
        }
        if host.has_kubelet(cluster.topology()) {
            nodes.insert(address);
        } else if host.has(&Role::Balancer) {
            balancer = Some(address);
        }
    }
    Peers::new(masters, nodes, balancer, cluster.pod_cidr())
}

/// Whether a host's firewall is to let anyone reach the API. On a host that serves already, who may is
/// the user's decision; and behind a balancer of ours, only that need be reached.
pub(crate) fn opens_api_to_all(cluster: &Cluster, host: &Host, facts: &Facts, family: &str) -> bool {
    if host.has(&Role::Balancer) {
        return !facts.has_traces_of(family);
    }
    facts.installed(family).is_none() && !cluster.balancer().is_some_and(Host::is_managed)
}
