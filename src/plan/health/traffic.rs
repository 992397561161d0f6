//! Which packets prove the pod network, and what it means when some do not arrive.
//!
//! The nodes stand in a ring and each sends to the next, so every node sends and receives once.

use std::collections::HashMap;
use std::net::IpAddr;

use super::{COULD_NOT_ASK, Problem, Verdict};
use crate::config::Host;
use crate::observed::{
    Answer, Facts, Hop, Passage, Sender, ServiceAddresses, Services, TestPod, address_of,
    usable_facts,
};
use crate::plan::Roster;
use crate::report::list;
use crate::variants::{PodTraffic, Requirements};

pub(crate) const POD_TRAFFIC: &str = "pod-traffic";

/// What is known of the pod network, to tell a failure's cause by.
pub(crate) struct Network<'a> {
    pub roster: &'a Roster<'a>,
    /// Of any node.
    pub needs: Requirements,
    /// The setting for the pods' MTU, if ooinstall makes the network.
    pub mtu_key: Option<&'static str>,
    pub dns_service: Option<IpAddr>,
}

/// From each test pod to the next, to a Service, and to DNS.
pub(crate) fn between_pods(pods: &[(&Host, TestPod)], services: &ServiceAddresses) -> Vec<Sender> {
    let sender = |(at, (host, pod)): (usize, &(&Host, TestPod))| {
        let mut hops = Vec::new();
        if let Some((next, TestPod { address, .. })) = after(pods, at) {
            let (on, address) = (next.connect_to().to_owned(), *address);
            hops.extend([Hop::ToPod { on: on.clone(), address }, Hop::FullSize { on, address }]);
        }
        hops.push(Hop::ToService(services.api));
        if services.dns.is_some() {
            hops.push(Hop::Resolve { expected: services.api.ip() });
        }
        Sender { host: host.connect_to().to_owned(), pod: Some(pod.clone()), hops }
    };
    pods.iter().enumerate().map(sender).collect()
}

/// The same from the hosts themselves, to what is there already: the next node's own end of the pod
/// network, and a DNS pod on another node.
pub(crate) fn between_hosts(
    roster: &Roster,
    hosts: &[&Host],
    running: &Services,
    services: &ServiceAddresses,
) -> Vec<Sender> {
    let ends: Vec<_> = hosts.iter().map(|host| (*host, pod_side_address(roster, host))).collect();
    let by_node: HashMap<&str, &Host> =
        hosts.iter().filter_map(|host| Some((roster.node(host)?.name.as_str(), *host))).collect();
    let ready_dns = running.dns_pods().filter(|pod| pod.is_ready);
    let dns_pods: Vec<_> = ready_dns
        .filter_map(|pod| Some((*by_node.get(pod.node.as_str())?, pod.address?)))
        .collect();
    let sender = |(at, host): (usize, &&Host)| {
        let mut hops = Vec::new();
        if let Some((next, Some(address))) = after(&ends, at)
            && let Some(outer) = address_of(roster.survey, next)
        {
            let (on, address) = (next.connect_to().to_owned(), *address);
            hops.extend([
                Hop::ToNode { on: on.clone(), address, outer },
                Hop::FullSize { on, address },
            ]);
        }
        if let Some((other, address)) = dns_pods.iter().find(|(other, _)| other.index != host.index)
        {
            let (on, address) = (other.connect_to().to_owned(), *address);
            hops.extend([Hop::ToDnsPod { on: on.clone(), address }, Hop::FullSize { on, address }]);
        }
        // A pod has a default route of its own, but a host with none cannot even try a Service.
        let has_route = |facts: &Facts| {
            facts.routes.iter().any(|route| route.destination.contains(&services.api.ip()))
        };
        if roster.facts(host).is_some_and(has_route) {
            hops.push(Hop::ToService(services.api));
            if let Some(server) = services.dns
                && !dns_pods.is_empty()
            {
                // It may be a cache on the node, so only asking shows whether another one works.
                let server = name_server(roster, host).unwrap_or(server);
                hops.push(Hop::Reverse { server, of: services.api.ip() });
            }
        }
        Sender { host: host.connect_to().to_owned(), pod: None, hops }
    };
    hosts.iter().enumerate().map(sender).collect()
}

/// The one that the host's pods ask.
fn name_server(roster: &Roster, host: &Host) -> Option<IpAddr> {
    roster.product(host)?.name_server
}

/// What [`between_hosts`] had to leave out.
pub(crate) fn left_out(senders: &[Sender], services: &ServiceAddresses) -> Option<String> {
    let without = |is_hop: fn(&Hop) -> bool| {
        list(
            senders
                .iter()
                .filter(|sender| !sender.hops.iter().any(is_hop))
                .map(|sender| &sender.host),
        )
    };
    let unrouted = without(|hop| matches!(hop, Hop::ToService(_)));
    if !unrouted.is_empty() {
        return Some(format!(
            "Services and DNS from {unrouted}: only pods there have a route to them"
        ));
    }
    let has_look_ups = without(|hop| matches!(hop, Hop::Reverse { .. })).is_empty();
    (services.dns.is_some() && !has_look_ups)
        .then(|| "DNS: none of the nodes that answer has a ready DNS pod".into())
}

/// The next in the ring, unless there is only one.
fn after<T>(ring: &[T], at: usize) -> Option<&T> {
    (ring.len() > 1).then(|| &ring[(at + 1) % ring.len()])
}

/// Only our own networks are known to answer there.
fn pod_side_address(roster: &Roster, host: &Host) -> Option<IpAddr> {
    if !roster.cluster.rules().routes_pods {
        return None;
    }
    let range = roster.node(host)?.pod_range?;
    let own = roster.facts(host)?.interfaces.iter().flat_map(|interface| &interface.addresses);
    own.map(|own| own.addr()).filter(|address| range.contains(address)).min()
}

/// For the API's call to a node's kubelet.
pub(crate) fn kubelet_problem(host: &Host, answer: &Answer<()>) -> Option<Problem> {
    let problem = Problem::of(
        answer,
        Some(host.connect_to()),
        "its kubelet",
        "cannot be reached by the API",
    )?;
    Some(problem.fix(
        "`kubectl logs` and `exec` need that; let the control plane reach port 10250/tcp of this host",
    ))
}

impl Network<'_> {
    pub fn judge(&self, senders: &[Sender], passages: &[Vec<Passage>]) -> Verdict {
        let mut verdict = Verdict::default();
        let mut without_echoes = Vec::new();
        for (sender, passages) in senders.iter().zip(passages) {
            for (hop, passage) in sender.hops.iter().zip(passages) {
                match passage {
                    Passage::Passed => {}
                    Passage::NoEchoes => without_echoes.extend(hop.peer()),
                    Passage::CouldNotSend(why) => {
                        verdict.problems.push(Problem::new(
                            COULD_NOT_ASK,
                            Some(&sender.host),
                            format!("could not send test traffic: {why}"),
                        ));
                    }
                    _ => verdict.problems.push(
                        Problem::new(
                            POD_TRAFFIC,
                            Some(&sender.host),
                            failure(sender, hop, passage),
                        )
                        .fix(self.cure(sender, hop, passage)),
                    ),
                }
            }
        }
        without_echoes.sort_unstable();
        without_echoes.dedup();
        if !without_echoes.is_empty() {
            verdict.untested.push(format!(
                "full-size packets to {}: ICMP echoes do not pass",
                list(without_echoes)
            ));
        }
        verdict
    }

    /// The likeliest cause, and what to do about it.
    fn cure(&self, sender: &Sender, hop: &Hop, passage: &Passage) -> String {
        if let Passage::TooLarge { largest, .. } = passage {
            return match self.mtu_key {
                Some(key) => format!(
                    "the path between these hosts has a smaller MTU than their interfaces. Set `{key}: {largest}` \
                     under `deployment`, and run `ooinstall apply`"
                ),
                None => {
                    format!(
                        "the pod network's MTU is too large for the path between these hosts; set it to {largest}"
                    )
                }
            };
        }
        if let Some(cure) = self.other_name_server(sender, hop) {
            return cure;
        }
        if *passage == Passage::WrongAnswer {
            return "see the DNS pods' logs, and the kubelet's `clusterDNS` and `clusterDomain`"
                .into();
        }
        if let Some(cure) = self.wrong_range(sender, hop) {
            return cure;
        }
        let pods = self
            .roster
            .cluster
            .pod_cidr()
            .map_or("the pod range".into(), |range| format!("the pod range {range}"));
        let masters = self.roster.cluster.masters().map(Host::connect_to);
        let others: Vec<&str> = if matches!(hop, Hop::ToService(_)) {
            masters.collect()
        } else {
            Vec::from_iter(hop.peer())
        };
        if let Some(cure) = [sender.host.as_str()]
            .into_iter()
            .chain(others)
            .find_map(|host| self.closed_firewall(host, &pods))
        {
            return cure;
        }
        match (hop, passage) {
            (Hop::ToService(_), _) => {
                format!("check kube-proxy on this node, and that the control-plane hosts let {pods} reach the API's port")
            }
            (Hop::Resolve { .. } | Hop::Reverse { .. }, _) => {
                "check kube-proxy on this node, the way to the DNS pods' nodes, and any NetworkPolicy in kube-system"
                    .into()
            }
            (_, Passage::Rejected) => "a firewall rejects it, on one of these hosts or between them".into(),
            _ => self.why_lost(),
        }
    }

    fn why_lost(&self) -> String {
        match (self.needs.tunnel(), self.needs.pod_traffic) {
            (Some(port), _) => format!(
                "most likely the tunnel's port is blocked: allow {}/udp between the nodes, in the network's firewall or security group",
                port.number
            ),
            (None, Some(PodTraffic::Routed)) => {
                "most likely the network drops packets that carry pod addresses, as the large \
                clouds do. Turn its source check off, or uninstall and install with `kube_network: vxlan`"
                    .into()
            }
            (None, _) => {
                "most likely the network blocks the add-on's tunnel port, or drops packets that carry pod addresses"
                    .into()
            }
        }
    }

    fn other_name_server(&self, sender: &Sender, hop: &Hop) -> Option<String> {
        let mut hosts = self.roster.cluster.hosts().iter();
        let host = hosts.find(|host| host.connect_to() == sender.host)?;
        let (own, service) = name_server(self.roster, host).zip(self.dns_service)?;
        (matches!(hop, Hop::Resolve { .. } | Hop::Reverse { .. }) && own != service).then(|| {
            format!(
                "its kubelet gives pods the name server {own}, and the DNS Service is at {service}. Unless a cache \
                 of yours belongs there, set `clusterDNS: [{service}]` in `kubelet_config`, run `ooinstall apply`, \
                 and make the node's pods again"
            )
        })
    }

    fn wrong_range(&self, sender: &Sender, hop: &Hop) -> Option<String> {
        let range = self.roster.cluster.pod_cidr()?;
        let address = match hop {
            Hop::ToDnsPod { address, .. } => *address,
            _ => sender.pod.as_ref()?.address,
        };
        let is_outside = !range.contains(&address) && address.is_ipv6() == range.addr().is_ipv6();
        is_outside.then(|| {
            format!("the network add-on gave a pod {address}, outside the cluster's pod range; set the add-on's own range to {range}")
        })
    }

    /// A firewall that ooinstall has not opened is the first suspect.
    fn closed_firewall(&self, host: &str, pods: &str) -> Option<String> {
        let facts = usable_facts(self.roster.survey, host).ok()?;
        if facts.openings.is_some() {
            return None;
        }
        let name = facts.firewall?.name();
        let cure = match self.needs.manages_firewall {
            Some(true) => "`ooinstall apply` opens it".into(),
            Some(false) => "`ooinstall preflight` prints the commands that open it".into(),
            None => format!("it must let the other nodes' tunnels in, and {pods} in and through"),
        };
        Some(format!("most likely it is {name}, the firewall of {host}; {cure}"))
    }
}

fn failure(sender: &Sender, hop: &Hop, passage: &Passage) -> String {
    let from = if sender.pod.is_some() { "a pod on this node" } else { "this node" };
    let to = match hop {
        Hop::ToPod { on, .. } => format!("a pod on {on}"),
        Hop::ToNode { on, .. } | Hop::FullSize { on, .. } => format!("the pods of {on}"),
        Hop::ToDnsPod { on, .. } => format!("a DNS pod on {on}"),
        Hop::ToService(service) => format!("the API's Service, {service}"),
        Hop::Resolve { .. } | Hop::Reverse { .. } => "the cluster's DNS".into(),
    };
    match passage {
        Passage::TooLarge { largest, wanted } => {
            format!(
                "{from} reaches {to} with packets of {largest} bytes, but not of the full {wanted}"
            )
        }
        Passage::WrongAnswer => format!("{from} gets a wrong answer from {to}"),
        Passage::Rejected => format!("{from} cannot reach {to}: rejected"),
        _ => format!("{from} cannot reach {to}: no answer"),
    }
}
