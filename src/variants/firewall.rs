//! What a cluster needs opened in a host's own firewall, and the commands of each firewall's tool.

use std::collections::BTreeSet;
use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::{Callers, Port, Requirements};
use crate::report::list;

/// The setting by which a user keeps the firewalls to themselves.
pub(crate) const MANAGE_FIREWALL: &str = "kube_manage_firewall";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Firewall {
    Ufw,
    Firewalld,
    /// Plain rules that end by rejecting or dropping everything.
    Iptables,
}

/// What the pod network needs of a node's firewall, beyond ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PodTraffic {
    /// Only packets from pods cross the host.
    Tunnelled,
    /// Other nodes also send to its pods from their own addresses.
    Routed,
    /// An add-on, whose ports and protocols are not known.
    Unknown,
}

/// The addresses of the cluster's hosts.
#[derive(Debug, Default)]
pub(crate) struct Peers {
    masters: Vec<IpAddr>,
    nodes: Vec<IpAddr>,
    /// The nodes, and then the balancers.
    everyone: Vec<IpAddr>,
    pods: Option<IpNet>,
    has_pod_clients: bool,
    digest: u32,
}

/// One rule, in its tool's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    /// Succeeds if the firewall has it already, or has the user's own decision on the same traffic.
    pub test: String,
    pub open: String,
    pub close: String,
}

/// Traffic to let in.
enum Opening {
    Ports {
        numbers: Vec<u16>,
        protocol: &'static str,
        from: Option<IpAddr>,
    },
    Everything {
        from: IpAddr,
    },
    /// To the host and through it.
    Pods(IpNet),
    /// To this host's pods. The pod network's own rules say from where.
    PodClients,
}

impl Peers {
    /// `nodes` has the masters too.
    pub fn new(
        masters: BTreeSet<IpAddr>,
        nodes: BTreeSet<IpAddr>,
        balancer: Option<IpAddr>,
        pods: Option<IpNet>,
    ) -> Self {
        Self {
            digest: crc32fast::hash(
                format!("{masters:?} {nodes:?} {balancer:?} {pods:?}").as_bytes(),
            ),
            everyone: nodes.iter().copied().chain(balancer).collect(),
            masters: masters.into_iter().collect(),
            nodes: nodes.into_iter().collect(),
            pods,
            has_pod_clients: false,
        }
    }

    /// Some machines outside the cluster may reach pods directly.
    pub fn with_pod_clients(mut self) -> Self {
        self.has_pod_clients = true;
        self.digest ^= crc32fast::hash(b"pod clients");
        self
    }

    /// With the balancer that the nodes go on using until the API has moved.
    pub fn with_former_balancer(mut self, address: IpAddr) -> Self {
        if !self.everyone.contains(&address) {
            self.everyone.push(address);
            self.digest ^= crc32fast::hash(address.to_string().as_bytes());
        }
        self
    }
}

impl Firewall {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Ufw, Self::Firewalld, Self::Iptables]
            .into_iter()
            .find(|firewall| firewall.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ufw => "ufw",
            Self::Firewalld => "firewalld",
            Self::Iptables => "iptables",
        }
    }

    /// Changes whenever the rules would, and costs the same for any number of peers.
    pub fn digest(self, needs: &Requirements, peers: &Peers) -> String {
        let ports: Vec<_> =
            needs.ports.iter().map(|port| (port.number, port.is_udp, port.callers)).collect();
        let mut inputs =
            format!("{} {ports:?} {:?} {}", self.name(), needs.pod_traffic, peers.digest);
        if needs.shares_virtual_ip {
            inputs += " vrrp";
        }
        format!("{:08x}", crc32fast::hash(inputs.as_bytes()))
    }

    /// The shell line that the rules' commands need before them. `interface` carries the cluster's
    /// traffic.
    pub fn preamble(self, interface: Option<&str>) -> Option<String> {
        match self {
            Self::Ufw => None,
            Self::Firewalld => Some(format!(
                "zone=$(firewall-cmd --get-zone-of-interface={} 2>/dev/null) || zone=$(firewall-cmd --get-default-zone)",
                interface.unwrap_or("none")
            )),
            // Any higher, and packets would pass by kube-proxy's rules and the user's own.
            Self::Iptables => Some(
                r#"before_reject() { "$1" -w -S "$2" | awk '/^-A [A-Z]+ (-m comment --comment ("[^"]*"|[^ ]+) )?-j (REJECT|DROP)/ {exit} {n++} END {print n}'; }"#.into(),
            ),
        }
    }

    /// Those for the cluster's own hosts and pods.
    pub fn rules(self, needs: &Requirements, peers: &Peers) -> Vec<Rule> {
        self.openings(needs, peers).iter().flat_map(|opening| self.render(opening)).collect()
    }

    /// Those for kubectl, which may be anywhere.
    pub fn public_rules(self, needs: &Requirements) -> Vec<Rule> {
        let open = |port: &Port| Opening::Ports {
            numbers: vec![port.number],
            protocol: protocol(port),
            from: None,
        };
        needs
            .ports
            .iter()
            .filter(|port| port.is_public)
            .flat_map(|port| self.render(&open(port)))
            .collect()
    }

    /// The rules in a few words.
    pub fn describe(self, needs: &Requirements, opens_to_all: bool) -> String {
        let ports = |is_public: bool| {
            let open = needs.ports.iter().filter(|port| port.callers != Callers::Nobody);
            let open = open.filter(|port| (port.is_public && opens_to_all) == is_public);
            list(open.map(|port| format!("{}/{}", port.number, protocol(port))))
        };
        let private = if self.trusts_nodes(needs) { "everything".to_owned() } else { ports(false) };
        let pods = if needs.pod_traffic.is_some() { "everything" } else { "" };
        let trusts_masters = needs.shares_virtual_ip && !self.trusts_nodes(needs);
        let parts = [
            (ports(true), "anywhere"),
            (private, "the cluster's hosts"),
            (if trusts_masters { "everything" } else { "" }.to_owned(), "the control plane"),
            (pods.to_owned(), "pods"),
        ];
        let parts = parts.iter().filter(|(what, _)| !what.is_empty());
        let parts: Vec<String> =
            parts.map(|(what, whence)| format!("{what} from {whence}")).collect();
        format!("{} lets in {}", self.name(), parts.join("; "))
    }

    fn render(self, opening: &Opening) -> Vec<Rule> {
        match self {
            Self::Ufw => ufw(opening),
            Self::Firewalld => firewalld(opening),
            Self::Iptables => iptables(opening),
        }
    }

    fn trusts_nodes(self, needs: &Requirements) -> bool {
        match needs.pod_traffic {
            Some(PodTraffic::Unknown) => true,
            // Short of a reload, which drops the user's runtime rules, firewalld forwards only for
            // trusted sources.
            Some(PodTraffic::Routed) => self == Self::Firewalld,
            Some(PodTraffic::Tunnelled) | None => false,
        }
    }

    fn openings(self, needs: &Requirements, peers: &Peers) -> Vec<Opening> {
        let trusts_nodes = self.trusts_nodes(needs);
        let mut ports = IndexMap::<_, Vec<u16>>::new();
        for port in &needs.ports {
            let sources = match port.callers {
                Callers::Nobody => continue,
                // Past the nodes, there are only balancers.
                Callers::Everyone if trusts_nodes => &peers.everyone[peers.nodes.len()..],
                Callers::Everyone => &peers.everyone,
                Callers::Masters | Callers::Etcd | Callers::Nodes if trusts_nodes => continue,
                Callers::Masters | Callers::Etcd if !port.is_called_by_pods => &peers.masters,
                Callers::Masters | Callers::Etcd | Callers::Nodes => &peers.nodes,
            };
            for from in sources.iter().copied().map(Some) {
                ports.entry((from, protocol(port))).or_default().push(port.number);
            }
        }
        let mut openings = Vec::new();
        for ((from, protocol), mut numbers) in ports {
            // As ufw lists them.
            numbers.sort_unstable();
            openings.push(Opening::Ports { numbers, protocol, from });
        }
        if trusts_nodes {
            openings.extend(peers.nodes.iter().map(|from| Opening::Everything { from: *from }));
        } else if needs.shares_virtual_ip {
            // Before 0.36.2, ufw has no word for VRRP.
            openings.extend(peers.masters.iter().map(|from| Opening::Everything { from: *from }));
        }
        if needs.pod_traffic.is_some() {
            openings.extend(peers.pods.map(Opening::Pods));
            openings.extend(peers.has_pod_clients.then_some(Opening::PodClients));
        }
        openings
    }
}

fn protocol(port: &Port) -> &'static str {
    if port.is_udp { "udp" } else { "tcp" }
}

fn joined(numbers: &[u16]) -> String {
    numbers.iter().map(u16::to_string).collect::<Vec<_>>().join(",")
}

/// Spelled as `ufw show added` spells them. Adding a rule for the same traffic would replace the
/// user's.
fn ufw(opening: &Opening) -> Vec<Rule> {
    let rule = |route: &str, traffic: String| Rule {
        test: format!("ufw_has '{route}{traffic}'"),
        open: format!("ufw {route}allow {traffic} comment ooinstall"),
        close: format!("ufw {route}delete allow {traffic}"),
    };
    match opening {
        Opening::Ports { numbers, protocol, from: None } => {
            vec![rule("", format!("{}/{protocol}", joined(numbers)))]
        }
        Opening::Ports { numbers, protocol, from: Some(from) } => {
            vec![rule("", format!("from {from} to any port {} proto {protocol}", joined(numbers)))]
        }
        Opening::Everything { from } => vec![rule("", format!("from {from}"))],
        Opening::Pods(pods) => vec![
            rule("", format!("from {pods}")),
            rule("route ", format!("from {pods}")),
            rule("route ", format!("to {pods}")),
        ],
        Opening::PodClients => Vec::new(),
    }
}

/// Each goes into the running firewall and into its saved settings, which spares a reload.
fn firewalld(opening: &Opening) -> Vec<Rule> {
    let rule = |zone: &str, what: String| Rule {
        test: format!("firewall-cmd -q --permanent --zone={zone} --query-{what}"),
        open: format!(
            "firewall-cmd -q --zone={zone} --add-{what} && firewall-cmd -q --permanent --zone={zone} --add-{what}"
        ),
        close: format!(
            "firewall-cmd -q --zone={zone} --remove-{what}; firewall-cmd -q --permanent --zone={zone} --remove-{what} || \
             firewall-offline-cmd -q --zone={zone} --remove-{what}"
        ),
    };
    match opening {
        Opening::Ports { numbers, protocol, from } => {
            let what = |port| match from {
                None => format!("port={port}/{protocol}"),
                Some(from) => format!(
                    "rich-rule='rule family={} source address={from} port port={port} protocol={protocol} accept'",
                    if from.is_ipv6() { "ipv6" } else { "ipv4" }
                ),
            };
            numbers.iter().map(|port| rule("$zone", what(port))).collect()
        }
        Opening::Everything { from } => vec![rule("trusted", format!("source={from}"))],
        Opening::Pods(pods) => vec![rule("trusted", format!("source={pods}"))],
        // Trusting the clients would open the host itself to them.
        Opening::PodClients => {
            vec![rule("$zone", "interface=cni0".into()), rule("$zone", "forward".into())]
        }
    }
}

fn iptables(opening: &Opening) -> Vec<Rule> {
    let rule = |source: Option<IpAddr>, chain: &str, traffic: String| {
        let tool =
            if source.is_some_and(|source| source.is_ipv6()) { "ip6tables" } else { "iptables" };
        let words = format!("{traffic} -m comment --comment ooinstall -j ACCEPT");
        Rule {
            test: format!("{tool} -w -C {chain} {words}"),
            open: format!("{tool} -w -I {chain} $(before_reject {tool} {chain}) {words}"),
            close: format!("{tool} -w -D {chain} {words}"),
        }
    };
    match opening {
        Opening::Ports { numbers, protocol, from } => {
            let source = from.map(|from| format!("-s {from} ")).unwrap_or_default();
            vec![rule(
                *from,
                "INPUT",
                format!("{source}-p {protocol} -m multiport --dports {}", joined(numbers)),
            )]
        }
        Opening::Everything { from } => vec![rule(Some(*from), "INPUT", format!("-s {from}"))],
        Opening::Pods(pods) => [("INPUT", "-s"), ("FORWARD", "-s"), ("FORWARD", "-d")]
            .map(|(chain, end)| rule(Some(pods.addr()), chain, format!("{end} {pods}")))
            .into(),
        Opening::PodClients => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opened(firewall: Firewall, pod_traffic: PodTraffic) -> Vec<String> {
        let ports = vec![
            Port { is_public: true, ..Port::tcp(6443, "", Callers::Everyone) },
            Port::tcp(2380, "", Callers::Etcd),
            Port::tcp(10259, "", Callers::Nobody),
        ];
        let needs =
            Requirements { ports, pod_traffic: Some(pod_traffic), ..Requirements::default() };
        let (master, worker) = ([192, 0, 2, 11].into(), [192, 0, 2, 21].into());
        let peers = Peers::new(
            [master].into(),
            [worker, master].into(),
            Some([192, 0, 2, 10].into()),
            "10.244.0.0/16".parse().ok(),
        );
        firewall
            .rules(&needs, &peers)
            .into_iter()
            .map(|rule| rule.open.replace(" comment ooinstall", ""))
            .collect()
    }

    #[test]
    fn a_port_is_opened_only_to_its_callers() {
        assert_eq!(
            opened(Firewall::Ufw, PodTraffic::Tunnelled),
            [
                "ufw allow from 192.0.2.11 to any port 2380,6443 proto tcp",
                "ufw allow from 192.0.2.21 to any port 6443 proto tcp",
                "ufw allow from 192.0.2.10 to any port 6443 proto tcp",
                "ufw allow from 10.244.0.0/16",
                "ufw route allow from 10.244.0.0/16",
                "ufw route allow to 10.244.0.0/16",
            ]
        );
    }

    #[test]
    fn nodes_are_trusted_whole_only_where_ports_will_not_do() {
        let trusts_worker = |firewall, traffic| {
            opened(firewall, traffic)
                .iter()
                .any(|rule| rule.contains("192.0.2.21") && !rule.contains("6443"))
        };
        assert!(
            trusts_worker(Firewall::Iptables, PodTraffic::Unknown)
                && trusts_worker(Firewall::Firewalld, PodTraffic::Routed)
        );
        assert!(
            !trusts_worker(Firewall::Iptables, PodTraffic::Routed)
                && !trusts_worker(Firewall::Firewalld, PodTraffic::Tunnelled)
        );
    }
}
