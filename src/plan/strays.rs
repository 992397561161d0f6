//! Strays: hosts that stand for the nodes and etcd members which the cluster has and the config
//! lacks.

use std::collections::HashSet;
use std::net::IpAddr;

use super::roster::Unclaimed;
use super::{Roster, running};
use crate::config::{Fact, Host, Role, names};
use crate::observed::{Facts, Survey};

impl Roster<'_> {
    /// Drops the answers of strays' addresses that have since gone to other machines, which must not
    /// be cleaned.
    pub fn keep_true_strays(&self, answers: &mut Survey) {
        let ours = running::cluster_id(self.cluster, self.survey, self.family);
        let machine = |facts: &Facts| {
            (facts.machine_id.clone(), facts.hostname.clone(), facts.default_address)
        };
        let configured: HashSet<_> = self.survey.values().flatten().map(machine).collect();
        let is_that_node = |name: &String, facts: &Facts| {
            if configured.contains(&machine(facts)) || !facts.has_traces_of(self.family) {
                return false;
            }
            let own_word = facts.installed(self.family).and_then(|product| product.node.as_ref());
            if own_word.is_some_and(|node| node != name) {
                return false;
            }
            match facts.cluster_id(self.family) {
                Some(id) => Some(id) == ours,
                None => [&facts.hostname, &facts.fqdn]
                    .into_iter()
                    .flatten()
                    .any(|own| own.eq_ignore_ascii_case(name)),
            }
        };
        answers.retain(|name, facts| facts.as_ref().is_ok_and(|facts| is_that_node(name, facts)));
    }

    /// One for each unclaimed node and member. With `also_half_removed`, also for those that only
    /// the record still knows of.
    pub fn strays(&self, also_half_removed: bool) -> Vec<Host> {
        let has_etcd_role = self.cluster.hosts().iter().any(|host| host.has(&Role::Etcd));
        let Unclaimed { nodes, lone_members } = self.unclaimed();
        let mut found = Vec::new();
        for (node, has_member) in nodes {
            let mut roles = Vec::new();
            if node.is_master() || has_member && !has_etcd_role {
                roles.push(Role::Master);
            }
            if has_member && has_etcd_role {
                roles.push(Role::Etcd);
            }
            roles.push(Role::Node);
            found.push((node.name.clone(), node.address, roles));
        }
        for member in lone_members {
            let roles = match (has_etcd_role, self.cluster.rules().allows_separate_etcd) {
                (true, true) => vec![Role::Etcd],
                (true, false) => vec![Role::Master, Role::Etcd],
                (false, _) => vec![Role::Master],
            };
            found.push((member.name.clone(), member.address().parse().ok(), roles));
        }
        if also_half_removed {
            let listed: HashSet<String> = found.iter().map(|(name, _, _)| name.clone()).collect();
            found.extend(
                self.half_removed().into_iter().filter(|(name, _, _)| !listed.contains(name)),
            );
        }

        // A name from the cluster goes into an inventory, and must shadow no other host.
        let mut taken: HashSet<String> = self.cluster.by_name().into_keys().collect();
        taken.extend(
            self.cluster.hosts().iter().filter_map(|host| Some(self.node(host)?.name.clone())),
        );
        let mut strays = Vec::new();
        for (name, address, roles) in found {
            let is_free = |name: &String| names::host_name(name).is_ok() && !taken.contains(name);
            let mut host = if is_free(&name) {
                let mut host = Host::new(name.as_str(), roles);
                host.set_fact(Fact::Hostname, Some(name));
                host
            } else if let Some(address) = address.map(|address| address.to_string()).filter(is_free)
            {
                Host::new(address, roles)
            } else {
                continue;
            };
            reach_as_stray(&mut host, address);
            taken.insert(host.connect_to().to_owned());
            strays.push(host);
        }
        strays
    }

    /// Whether the cluster has any node or member that the config lacks.
    pub fn has_outsiders(&self) -> bool {
        !self.unclaimed_nodes.is_empty()
            || !self.unclaimed_members.is_empty()
            || self.cluster.hosts().iter().any(|host| host.is_stray)
    }

    fn half_removed(&self) -> Vec<(String, Option<IpAddr>, Vec<Role>)> {
        let hosts = self.cluster.hosts();
        let mut configured: HashSet<&str> = hosts.iter().map(Host::connect_to).collect();
        configured.extend(hosts.iter().filter_map(|host| Some(self.node(host)?.name.as_str())));
        configured.extend(hosts.iter().filter_map(|host| self.product(host)?.node.as_deref()));
        let mut left = Vec::new();
        for (connect_to, identity) in
            self.record.hosts.iter().filter(|(_, identity)| identity.is_leaving)
        {
            let name = identity.node.as_ref().unwrap_or(connect_to);
            if !configured.contains(connect_to.as_str()) && !configured.contains(name.as_str()) {
                let roles = if identity.is_master {
                    vec![Role::Master, Role::Node]
                } else {
                    vec![Role::Node]
                };
                left.push((name.clone(), identity.address, roles));
            }
        }
        left
    }
}

fn reach_as_stray(host: &mut Host, address: Option<IpAddr>) {
    host.is_stray = true;
    // Never this machine, whatever the node is called.
    host.vars.set("ansible_connection", "ssh");
    if let Some(address) = address {
        host.vars.set("ansible_host", address.to_string());
        host.set_fact(Fact::Ip, Some(address.to_string()));
    }
}
