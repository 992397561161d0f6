//! Which of the cluster's nodes is which host of the config.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::Journal;
use crate::config::{Cluster, Fact, Host, Role, names};
use crate::observed::{Facts, Live, Member, Node, Survey, usable_facts};

pub(crate) struct Roster<'a> {
    pub cluster: &'a Cluster,
    pub live: &'a Live,
    pub survey: &'a Survey,
    family: &'a str,
    /// By `Host::index`.
    nodes: Vec<Option<&'a Node>>,
    /// Nodes that are no host's.
    pub unclaimed: Vec<&'a Node>,
}

impl<'a> Roster<'a> {
    pub fn new(cluster: &'a Cluster, survey: &'a Survey, live: &'a Live, family: &'a str) -> Self {
        let listed = live.nodes.as_deref().unwrap_or_default();
        let mut roster =
            Self { cluster, live, survey, family, nodes: vec![None; cluster.hosts().len()], unclaimed: Vec::new() };
        let by_name = listed.iter().enumerate().map(|(at, node)| (node.name.clone(), at));
        // Of two nodes at one address, the live one is the machine that is there now.
        let by_address = |is_ready| {
            listed
                .iter()
                .enumerate()
                .filter(move |(_, node)| node.is_ready == is_ready)
                .filter_map(|(at, node)| Some((node.address?.to_string(), at)))
        };
        let known: HashMap<String, usize> = by_address(false).chain(by_address(true)).chain(by_name).collect();

        // An installed host has first claim on a name that a blank one shares.
        let mut hosts: Vec<&Host> =
            cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology())).collect();
        hosts.sort_by_key(|host| !roster.is_installed(host));
        let mut is_claimed = vec![false; listed.len()];
        for clue in CLUES {
            for host in &hosts {
                if roster.nodes[host.index].is_none()
                    && let Some(at) =
                        clue(host, roster.facts(host)).and_then(|clue| known.get(&clue.to_ascii_lowercase()))
                    && !std::mem::replace(&mut is_claimed[*at], true)
                {
                    roster.nodes[host.index] = Some(&listed[*at]);
                }
            }
        }
        roster.unclaimed =
            listed.iter().zip(is_claimed).filter(|(_, is_claimed)| !is_claimed).map(|(node, _)| node).collect();
        roster
    }

    pub fn node(&self, host: &Host) -> Option<&'a Node> {
        self.nodes[host.index]
    }

    pub fn members(&self) -> &'a [Member] {
        self.live.etcd.as_deref().unwrap_or_default()
    }

    pub fn member(&self, host: &Host) -> Option<&'a Member> {
        self.members().iter().find(|member| member.host.as_deref() == Some(host.connect_to()))
    }

    /// What the host said, if it answered and let us be root.
    pub fn facts(&self, host: &Host) -> Option<&'a Facts> {
        usable_facts(self.survey, host.connect_to()).ok()
    }

    /// Why there are no facts.
    pub fn silence(&self, host: &Host) -> Option<String> {
        usable_facts(self.survey, host.connect_to()).err()
    }

    pub fn product(&self, host: &Host) -> Option<&'a crate::observed::Product> {
        self.facts(host)?.installed(self.family)
    }

    pub fn is_installed(&self, host: &Host) -> bool {
        self.product(host).is_some()
    }

    pub fn is_serving(&self, master: &Host) -> bool {
        self.live.masters.get(master.connect_to()).is_some_and(Result::is_ok)
    }

    /// Whether the cluster has any record of the host.
    pub fn is_inside(&self, host: &Host) -> bool {
        self.node(host).is_some() || self.member(host).is_some() || host.is_master() && self.is_serving(host)
    }

    /// Whether the host is one that the cluster keeps a record of.
    pub fn is_recorded_kind(&self, host: &Host) -> bool {
        host.is_node() || host.is_master() || host.is_etcd_member(self.cluster.topology())
    }

    /// Why we cannot tell whether the host is in the cluster, and under which name. `has_strays`
    /// says that there is a node which it might be.
    pub fn doubt(&self, host: &Host, has_strays: bool) -> Option<String> {
        if !self.is_recorded_kind(host) || self.is_inside(host) {
            return None;
        }
        let might_be_unclaimed = self.is_installed(host) && has_strays;
        self.silence(host)
            .or_else(|| might_be_unclaimed.then(|| "it is installed, but no node has its name or address".into()))
    }

    /// Hosts to stand for the nodes and etcd members that the config does not have, and for
    /// those that a `journal` shows to be half removed.
    pub fn strays(&self, journal: Option<&Journal>) -> Vec<Host> {
        let has_etcd_role = self.cluster.hosts().iter().any(|host| host.has(&Role::Etcd));
        let mut members: Vec<&Member> = self.members().iter().filter(|member| member.host.is_none()).collect();
        let mut strays = Vec::new();
        for node in self.unclaimed.iter().filter(|node| node.is_readable()) {
            let address = node.address.map(|address| address.to_string());
            let member = members
                .iter()
                .position(|member| member.name == node.name || Some(&member.address) == address.as_ref())
                .map(|at| members.remove(at));
            let is_master = node.is_master() || member.is_some() && !has_etcd_role;
            let roles =
                [(is_master, Role::Master), (member.is_some() && has_etcd_role, Role::Etcd), (true, Role::Node)];
            strays.push(stray(&node.name, address, roles.into_iter().filter(|(has, _)| *has).map(|(_, role)| role)));
        }
        let role = if has_etcd_role && self.cluster.rules().allows_separate_etcd {
            vec![Role::Etcd]
        } else {
            [Role::Master].into_iter().chain(has_etcd_role.then_some(Role::Etcd)).collect()
        };
        strays.extend(members.iter().map(|member| {
            stray(&member.name, names::address(&member.address).ok().map(|address| address.to_string()), role.clone())
        }));
        let listed: HashSet<String> = strays.iter().map(|stray| stray.connect_to().to_owned()).collect();
        for (name, left) in
            journal.into_iter().flat_map(|journal| &journal.pruning).filter(|(name, _)| !listed.contains(*name))
        {
            strays.push(stray(
                name,
                left.address.clone(),
                [Role::Node].into_iter().chain(left.is_master.then_some(Role::Master)),
            ));
        }
        // A name from the cluster goes into an inventory, and must not shadow a configured host.
        let taken = self.cluster.by_name();
        strays.retain(|stray| names::host_name(stray.connect_to()).is_ok() && !taken.contains_key(stray.connect_to()));
        strays
    }
}

/// What the journal keeps of a stray.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stray {
    address: Option<String>,
    is_master: bool,
}

impl Stray {
    pub fn of(host: &Host) -> Self {
        Self { address: host.ip().map(str::to_owned), is_master: host.is_master() }
    }
}

type Clue = fn(&Host, Option<&Facts>) -> Option<String>;

/// What ties a host to a node's name or address, most trusted first.
const CLUES: [Clue; 6] = [
    |host, _| host.hostname().map(str::to_owned),
    |host, _| host.ip().map(str::to_owned),
    |host, _| Some(host.connect_to().to_owned()),
    |host, facts| Some(facts?.address_for(host)?.to_string()),
    |_, facts| facts?.hostname.clone(),
    |_, facts| facts?.fqdn.clone(),
];

fn stray(name: &str, address: Option<String>, roles: impl IntoIterator<Item = Role>) -> Host {
    let mut host = Host::new(name, roles);
    // Never this machine, whatever the node is called.
    host.vars.set("ansible_connection", "ssh");
    address.iter().for_each(|address| host.vars.set("ansible_host", address.as_str()));
    host.set_fact(Fact::Hostname, Some(name.to_owned()));
    host.set_fact(Fact::Ip, address);
    host
}
