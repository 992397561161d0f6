//! What a host says about itself.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::{
    Applied, EtcdData, LastBackup, LocalBalancer, Mark, Reach, SettingsScope, Stage, VirtualIp,
};
use crate::config::{Host, Version};
use crate::report::Finding;
use crate::variants::Firewall;

/// Each managed host's answer, by `connect_to`, in the config's order.
pub(crate) type Survey = indexmap::IndexMap<String, Reach<Facts>>;

/// `None`, or an empty list, means that the host did not tell. Names have passed
/// `names::host_name`, and no text holds a control character.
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
    #[serde(skip)]
    pub settings: Option<Applied>,
    #[serde(skip)]
    pub shared_settings: Option<Applied>,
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
    #[serde(skip)]
    pub mark: Option<Mark>,
    #[serde(skip)]
    pub last_backup: Option<LastBackup>,
    /// The paths of the snapshots and of the data that ooinstall keeps there.
    #[serde(skip)]
    pub snapshots: Vec<String>,
}

/// How much of a product a host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Installed,
    /// It is in a cluster that was made without these playbooks.
    Foreign,
    /// It is a balancer, or a run did not finish on it; or its variant cannot tell.
    Traces,
    Blank,
    /// It did not answer, or gave no root. Nothing is ever planned as if that were blank.
    Unknown,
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
    /// The checksum of the network's manifest, if an earlier release applied one through this host.
    #[serde(skip)]
    pub network_manifest: Option<String>,
    /// To compare with `Rules::network_tuning`.
    #[serde(skip)]
    pub network_tuning: Option<String>,
    /// To compare with `Rules::pod_clients`. `None` while any machine can reach its pods.
    #[serde(skip)]
    pub pod_clients: Option<Vec<IpNet>>,
    /// The playbooks installed the container runtime, and so may replace it.
    #[serde(skip)]
    pub owns_runtime: bool,
    /// The versions of containerd and runc, with a space between, if those came from archives.
    #[serde(skip)]
    pub runtime_archives: Option<String>,
    /// By its image's tag.
    #[serde(skip)]
    pub etcd_version: Option<Version>,
    #[serde(skip)]
    pub etcd: Option<EtcdData>,
    /// An upgrade has replaced some of its programs, and not all.
    #[serde(skip)]
    pub is_upgrading: bool,
    /// A restore has begun on it, and has not ended.
    #[serde(skip)]
    pub is_restoring: bool,
    /// It runs there, but was not installed by the variant's playbooks.
    #[serde(skip)]
    pub is_foreign: bool,
    /// `adopt` made it ours.
    #[serde(skip)]
    pub is_taken_over: bool,
    /// Its variant has no script to look for it.
    #[serde(skip)]
    pub is_undetectable: bool,
    /// The name of the host's node, in its own words.
    #[serde(skip)]
    pub node: Option<String>,
    /// The name and the peer URL of its etcd member, likewise.
    #[serde(skip)]
    pub member_name: Option<String>,
    #[serde(skip)]
    pub member_url: Option<String>,
    /// The DNS domain that its kubelet gives pods.
    #[serde(skip)]
    pub dns_domain: Option<String>,
    /// The first name server that its kubelet gives pods.
    #[serde(skip)]
    pub name_server: Option<IpAddr>,
    /// Files that the playbooks wrote, and that have since been changed.
    #[serde(skip)]
    pub edited_files: BTreeSet<String>,
    /// The masters that a balancer sends to, without their ports.
    #[serde(skip)]
    pub backends: BTreeSet<String>,
    #[serde(skip)]
    pub local_balancer: Option<LocalBalancer>,
    #[serde(skip)]
    pub virtual_ip: Option<VirtualIp>,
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

    /// The id of the cluster that the host belongs to: by the certificate authority that it trusts,
    /// or else by its mark. A mark on a host that has since been wiped means nothing.
    pub fn cluster_id(&self, family: &str) -> Option<String> {
        if let Some(own) = self.installed(family).and_then(|product| product.cluster.as_ref()) {
            return Some(own.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        }
        if self.has_traces_of(family) { self.mark.as_ref()?.cluster.clone() } else { None }
    }

    /// `None` if the host has no such list, as after an earlier release.
    pub fn applied(&self, scope: SettingsScope) -> Option<&Applied> {
        match scope {
            SettingsScope::Host => self.settings.as_ref(),
            SettingsScope::Shared => self.shared_settings.as_ref(),
        }
    }

    pub fn stage(&self) -> Option<Stage> {
        Some(self.mark.as_ref()?.stage)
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
        self.interfaces
            .iter()
            .find(|interface| interface.addresses.iter().any(|own| own.addr() == address))
    }

    /// False if its addresses could not be listed.
    pub fn lacks_address(&self, address: IpAddr) -> bool {
        !self.interfaces.is_empty() && self.interface_with(address).is_none()
    }

    /// The subnet of one of its addresses.
    pub fn subnet_of(&self, address: IpAddr) -> Option<IpNet> {
        let mut own = self.interface_with(address)?.addresses.iter();
        own.find(|own| own.addr() == address).map(IpNet::trunc)
    }

    /// Whether `other` is an address for a machine on the subnet of the host's `own`.
    pub fn could_also_have(&self, own: IpAddr, other: IpAddr) -> bool {
        self.subnet_of(own).is_some_and(|subnet| {
            subnet.contains(&other) && ![subnet.network(), subnet.broadcast()].contains(&other)
        })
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
        let outer = self
            .interfaces
            .iter()
            .filter(|one| !INTERNAL.iter().any(|prefix| one.name.starts_with(prefix)));
        outer.filter_map(|interface| {
            let addresses = interface.addresses.iter().map(IpNet::addr);
            Some((
                interface,
                addresses.min_by_key(|own| (Some(*own) != self.default_address, own.is_ipv6()))?,
            ))
        })
    }
}

impl Product {
    /// The name or address that its etcd member gives its peers.
    pub fn member_host(&self) -> Option<&str> {
        host_in(self.member_url.as_ref()?)
    }

    pub fn set(&mut self, field: &str, value: &str) {
        let value = value.trim();
        let text = (!value.is_empty()).then(|| value.to_owned());
        match field {
            "installed" => self.installed = value == "yes",
            "traces" => self.traces = value == "yes",
            "foreign" => self.is_foreign = value == "yes",
            "taken_over" => self.is_taken_over = value == "yes",
            "undetectable" => self.is_undetectable = value == "yes",
            "runtime_archives" => self.runtime_archives = Some(value.to_owned()),
            "owns_runtime" => self.owns_runtime = value == "yes",
            "upgrading" => self.is_upgrading = value == "yes",
            "restoring" => self.is_restoring = value == "yes",
            "etcd_version" => self.etcd_version = Version::parse(value),
            "network" => self.network = text,
            "network_manifest" => self.network_manifest = text,
            "network_tuning" => self.network_tuning = text,
            "pod_clients" => {
                self.pod_clients = Some(value.split('+').flat_map(str::parse).collect())
            }
            "dns_domain" => self.dns_domain = text,
            "name_server" => self.name_server = value.parse().ok().or(self.name_server),
            "edited" => self.edited_files.extend(text),
            "version" => self.version = text,
            "cluster" => self.cluster = text,
            "pod_cidr" => self.pod_cidr = text,
            "service_cidr" => self.service_cidr = text,
            "endpoint" => self.endpoint = text,
            "node" => self.node = text,
            "member_name" => self.member_name = text,
            "member_url" => self.member_url = text,
            "backend" => self.backends.extend(host_in(value).map(str::to_owned)),
            "local_balancer" => {
                self.local_balancer.get_or_insert_default().serves = value == "serves"
            }
            "local_backend" => {
                let balancer = self.local_balancer.get_or_insert_default();
                balancer.backends.extend(host_in(value).map(str::to_owned));
            }
            "virtual_ip" => self.virtual_ip = value.parse().ok().map(VirtualIp::at),
            _ if field.starts_with("etcd_") => self.etcd.get_or_insert_default().set(field, value),
            _ => {
                if let Some(virtual_ip) = &mut self.virtual_ip {
                    virtual_ip.set(field, value);
                }
            }
        }
    }
}

/// The host of `HOST:PORT`, or of a URL with a port.
pub(crate) fn host_in(place: &str) -> Option<&str> {
    let authority = place.split_once("://").map_or(place, |(_, authority)| authority);
    Some(authority.rsplit_once(':')?.0.trim_matches(['[', ']']))
}

pub(crate) fn presence(survey: &Survey, host: &str, family: &str) -> Presence {
    let Ok(facts) = usable_facts(survey, host) else { return Presence::Unknown };
    match facts.products.get(family) {
        Some(product) if product.installed => Presence::Installed,
        Some(product) if product.is_foreign => Presence::Foreign,
        Some(product) if product.traces || product.is_undetectable => Presence::Traces,
        _ => Presence::Blank,
    }
}

/// What the host said, if it answered and let us be root; otherwise, why nothing can be asked of
/// it.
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
