//! The one matcher: which node and which etcd member is which host.
//!
//! Each is given to at most one host, by the most trusted clue first: the host's own word, then the
//! record, then a guess from names and addresses. A clue that fits two hosts, or two nodes, decides
//! nothing.

use std::collections::{HashMap, HashSet};

use ipnet::IpNet;

use super::Seat;
use crate::config::{Cluster, Host, Role};
use crate::observed::{
    Answer, Facts, Live, Member, NoAnswer, Node, Presence, Product, Stage, Survey, address_of,
    presence, usable_facts,
};
use crate::record::Record;

/// A name or an address that may be that of the host's node.
type Clue<'c> = &'c dyn Fn(&Host) -> Option<String>;

pub(crate) struct Roster<'a> {
    pub cluster: &'a Cluster,
    pub survey: &'a Survey,
    pub live: &'a Live,
    pub record: &'a Record,
    pub family: &'a str,
    /// By `Host::index`.
    nodes: Vec<Option<&'a Node>>,
    members: Vec<Option<&'a Member>>,
    /// Those that are no host's.
    pub unclaimed_nodes: Vec<&'a Node>,
    pub unclaimed_members: Vec<&'a Member>,
    /// Those that every other node needs a route to.
    pub(super) nodes_with_pods: Vec<&'a Node>,
    pub(super) by_pod_range: HashMap<IpNet, &'a Node>,
}

/// The nodes and members that are no host's, matched to each other.
pub(super) struct Unclaimed<'a> {
    /// Each with whether it has a member.
    pub nodes: Vec<(&'a Node, bool)>,
    pub lone_members: Vec<&'a Member>,
}

impl<'a> Roster<'a> {
    pub fn new(
        cluster: &'a Cluster,
        survey: &'a Survey,
        live: &'a Live,
        record: &'a Record,
        family: &'a str,
    ) -> Self {
        let nodes_with_pods: Vec<_> =
            live.nodes.iter().flatten().filter(|node| node.has_pod_range_and_address()).collect();
        let by_pod_range =
            nodes_with_pods.iter().filter_map(|node| Some((node.pod_range?, *node))).collect();
        let mut roster = Self {
            nodes_with_pods,
            by_pod_range,
            cluster,
            survey,
            live,
            record,
            family,
            nodes: Vec::new(),
            members: Vec::new(),
            unclaimed_nodes: Vec::new(),
            unclaimed_members: Vec::new(),
        };
        let nodes = roster.match_nodes();
        (roster.nodes, roster.unclaimed_nodes) = (nodes.matched, nodes.unclaimed);
        let members = roster.match_members();
        (roster.members, roster.unclaimed_members) = (members.matched, members.unclaimed);
        roster
    }

    pub fn node(&self, host: &Host) -> Option<&'a Node> {
        self.nodes[host.index]
    }

    pub fn host_of(&self, node: &str) -> Option<&'a Host> {
        let mut hosts = self.cluster.hosts().iter();
        hosts.find(|host| self.node(host).is_some_and(|own| own.name == node))
    }

    pub fn member(&self, host: &Host) -> Option<&'a Member> {
        self.members[host.index]
    }

    /// What the etcd on the host says of itself.
    pub fn etcd_health(&self, host: &Host) -> Answer<()> {
        let unasked =
            || Err(NoAnswer::CouldNotAsk("the config does not make it an etcd member".into()));
        self.live.etcd_health.get(host.connect_to()).cloned().unwrap_or_else(unasked)
    }

    /// Every member of etcd. One is healthy only by the word of its own host.
    pub fn seats(&self) -> Vec<Seat> {
        let mut seats = Vec::new();
        for host in self.cluster.hosts() {
            if let Some(member) = self.member(host) {
                let (host, is_healthy) =
                    (Some(host.connect_to().to_owned()), self.etcd_health(host).is_ok());
                seats.push(Seat {
                    host,
                    name: member.name.clone(),
                    is_learner: member.is_learner,
                    is_healthy,
                });
            }
        }
        for member in &self.unclaimed_members {
            seats.push(Seat {
                host: None,
                name: member.name.clone(),
                is_learner: member.is_learner,
                is_healthy: false,
            });
        }
        seats
    }

    /// What the host said, if it answered and let us be root.
    pub fn facts(&self, host: &Host) -> Option<&'a Facts> {
        self.survey.get(host.connect_to())?.as_ref().ok().filter(|facts| facts.can_become_root)
    }

    /// Why there are no facts.
    pub fn silence(&self, host: &Host) -> Option<String> {
        usable_facts(self.survey, host.connect_to()).err()
    }

    pub fn presence(&self, host: &Host) -> Presence {
        presence(self.survey, host.connect_to(), self.family)
    }

    pub fn product(&self, host: &Host) -> Option<&'a Product> {
        self.facts(host)?.installed(self.family)
    }

    pub fn is_installed(&self, host: &Host) -> bool {
        self.presence(host) == Presence::Installed
    }

    /// Whether it answers, and the playbooks have worked on it. Only then may they change it.
    pub fn is_ours(&self, host: &Host) -> bool {
        matches!(self.presence(host), Presence::Installed | Presence::Traces)
    }

    pub fn stage(&self, host: &Host) -> Option<Stage> {
        self.facts(host)?.stage()
    }

    /// Whether an install or a join began on the host and did not end.
    pub fn is_unfinished(&self, host: &Host) -> bool {
        self.presence(host) == Presence::Traces
            || self.stage(host).is_some_and(Stage::is_unfinished)
    }

    pub fn is_serving(&self, master: &Host) -> bool {
        self.live.masters.get(master.connect_to()).is_some_and(Result::is_ok)
    }

    /// Whether the cluster has a node, an etcd member or an API server that is this host's.
    pub fn is_inside(&self, host: &Host) -> bool {
        self.node(host).is_some()
            || self.member(host).is_some()
            || host.is_master() && self.is_serving(host)
    }

    /// Whether stopping the host may cost an API server or a vote in etcd, whatever the config says.
    pub fn is_control_plane(&self, host: &Host) -> bool {
        host.is_master() || host.has(&Role::Etcd) || self.member(host).is_some()
    }

    /// Whether the host is of a kind that joins the cluster, unlike a balancer or a storage host.
    pub fn is_joining_kind(&self, host: &Host) -> bool {
        host.is_node() || host.is_master() || host.is_etcd_member(self.cluster.topology())
    }

    pub(super) fn unclaimed(&self) -> Unclaimed<'a> {
        let mut nodes = Vec::new();
        let mut members = self.unclaimed_members.clone();
        for node in self.unclaimed_nodes.iter().copied().filter(|node| node.is_readable()) {
            let by_address = members.iter().position(|member| {
                node.address.is_some() && member.address().parse().ok() == node.address
            });
            let by_name = || members.iter().position(|member| member.name == node.name);
            let member = by_address.or_else(by_name).map(|place| members.remove(place));
            nodes.push((node, member.is_some()));
        }
        Unclaimed { nodes, lone_members: members }
    }

    fn match_nodes(&self) -> Matching<'a, Node> {
        let mut matching =
            Matching::new(self.cluster, self.live.nodes.as_deref().unwrap_or_default());
        let name = |node: &Node| Some(node.name.clone());
        let own_word = |host: &Host| self.product(host)?.node.clone();

        let mut hosts: Vec<&Host> = self.cluster.hosts().iter().collect();
        matching.pair(&hosts, own_word, name);
        // A host that knows its node's name has no other.
        hosts.retain(|host| own_word(host).is_none() && host.has_kubelet(self.cluster.topology()));
        matching.pair(&hosts, |host| self.record.identity(host)?.node.clone(), name);

        // If a silent host's node is gone, another one at its address is not its own.
        hosts.retain(|host| {
            self.facts(host).is_some()
                || self.record.identity(host).is_none_or(|known| known.node.is_none())
        });

        // The machine's own name says nothing of a node that the config names otherwise.
        let own_name = |host: &Host, name: fn(&Facts) -> &Option<String>| match host.hostname() {
            Some(_) => None,
            None => name(self.facts(host)?).clone(),
        };
        let guesses: [Clue; 6] = [
            &|host| host.hostname().map(str::to_owned),
            &|host| host.ip().map(str::to_owned),
            &|host| Some(host.connect_to().to_owned()),
            &|host| Some(self.facts(host)?.address_for(host)?.to_string()),
            &|host| own_name(host, |facts| &facts.hostname),
            &|host| own_name(host, |facts| &facts.fqdn),
        ];
        let address = |node: &Node| Some(node.address?.to_string());
        for guess in guesses {
            matching.pair(&hosts, guess, name);
            // Of two nodes at one address, the live one is the machine that is there now.
            matching.pair(&hosts, guess, |node| if node.is_ready { address(node) } else { None });
            matching.pair(&hosts, guess, address);
        }

        // A host that died before the cluster had a record: `ctl2.example.com`, and the dead node
        // `ctl2`.
        let recorded: HashSet<&String> =
            self.record.hosts.values().filter_map(|host| host.node.as_ref()).collect();
        hosts.retain(|host| {
            self.facts(host).is_none() && host.hostname().is_none() && host.address().is_none()
        });
        matching.pair(
            &hosts,
            |host| Some(host.connect_to().split_once('.')?.0.to_owned()),
            |node| if node.is_ready || recorded.contains(&node.name) { None } else { name(node) },
        );
        matching
    }

    fn match_members(&self) -> Matching<'a, Member> {
        let mut matching =
            Matching::new(self.cluster, self.live.etcd.as_deref().unwrap_or_default());
        let name = |member: &Member| Some(member.name.clone());
        let address = |member: &Member| Some(member.address().to_owned());
        let own_address = |host: &Host| Some(self.product(host)?.member_host()?.to_owned());
        let own_name = |host: &Host| self.product(host)?.member_name.clone();

        let mut hosts: Vec<&Host> = self.cluster.hosts().iter().collect();
        matching.pair(&hosts, own_address, address);
        // A stale member may have the name of one at another address, so then the host must prove
        // to be in etcd.
        let trusted_name = |host: &Host| {
            if own_address(host).is_none() || self.etcd_health(host).is_ok() {
                own_name(host)
            } else {
                None
            }
        };
        matching.pair(&hosts, trusted_name, name);
        hosts.retain(|host| own_address(host).is_none() && own_name(host).is_none());
        matching.pair(
            &hosts,
            |host| self.record.identity(host)?.member.clone(),
            |member| Some(member.id.clone()),
        );

        hosts.retain(|host| host.is_etcd_member(self.cluster.topology()));
        // The address of a silent host whose member is gone may since have gone to another master.
        let may_go_by_address = |host: &&Host| {
            self.facts(host).is_some()
                || self.record.identity(host).is_none_or(|known| known.member.is_none())
        };
        let by_address: Vec<&Host> = hosts.iter().copied().filter(may_go_by_address).collect();
        matching.pair(
            &by_address,
            |host| Some(address_of(self.survey, host)?.to_string()),
            address,
        );
        matching.pair(&by_address, |host| Some(self.node(host)?.address?.to_string()), address);
        matching.pair(&by_address, |host| Some(host.connect_to().to_owned()), address);
        matching.pair(&hosts, |host| Some(self.node(host)?.name.clone()), name);
        matching.pair(&hosts, |host| Some(host.internal_name().to_owned()), name);
        matching.pair(&by_address, |host| Some(host.internal_name().to_owned()), address);
        matching
    }
}

/// Names a host's node without the API, which may be down: by its own word, or else by the record.
pub(crate) fn node_name(host: &Host, survey: &Survey, record: &Record, family: &str) -> String {
    let facts = usable_facts(survey, host.connect_to()).ok();
    let own_word = facts.and_then(|facts| facts.installed(family)?.node.as_deref());
    let recorded = record.identity(host).and_then(|known| known.node.as_deref());
    own_word.or(recorded).unwrap_or(host.internal_name()).to_ascii_lowercase()
}

/// Nodes or members, as they are being given to hosts.
struct Matching<'a, T> {
    /// By `Host::index`.
    matched: Vec<Option<&'a T>>,
    unclaimed: Vec<&'a T>,
}

impl<'a, T> Matching<'a, T> {
    fn new(cluster: &Cluster, all: &'a [T]) -> Self {
        Self { matched: vec![None; cluster.hosts().len()], unclaimed: all.iter().collect() }
    }

    /// Pairs a host that has nothing yet with something unclaimed, where just these two have the
    /// same key.
    fn pair(
        &mut self,
        hosts: &[&Host],
        key_of_host: impl Fn(&Host) -> Option<String>,
        key_of_thing: impl Fn(&T) -> Option<String>,
    ) {
        if self.unclaimed.is_empty() {
            return;
        }
        let seekers = hosts.iter().filter(|host| self.matched[host.index].is_none());
        let seekers = by_key(seekers.map(|host| (key_of_host(host), host.index)));
        let things = by_key(
            self.unclaimed.iter().enumerate().map(|(place, thing)| (key_of_thing(thing), place)),
        );
        let mut claimed = HashSet::new();
        for (key, seekers) in &seekers {
            if let ([host], Some([place])) =
                (seekers.as_slice(), things.get(key).map(Vec::as_slice))
            {
                self.matched[*host] = Some(self.unclaimed[*place]);
                claimed.insert(*place);
            }
        }
        let rest = self.unclaimed.iter().enumerate().filter(|(place, _)| !claimed.contains(place));
        self.unclaimed = rest.map(|(_, thing)| *thing).collect();
    }
}

fn by_key(items: impl Iterator<Item = (Option<String>, usize)>) -> HashMap<String, Vec<usize>> {
    let mut groups = HashMap::<String, Vec<usize>>::new();
    for (key, item) in items {
        if let Some(key) = key {
            groups.entry(key.to_ascii_lowercase()).or_default().push(item);
        }
    }
    groups
}
