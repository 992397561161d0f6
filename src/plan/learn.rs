//! Brings the record up to date with what was observed.

use std::collections::HashSet;

use super::node_settings::wants_cordon;
use super::{ChangeKind, Plan, Roster};
use crate::config::{Host, Taint};
use crate::observed::{Node, address_of};
use crate::record::{Cordon, Identity, Owned, Record, ReleasedState};
use crate::variants::Access;

/// The roster's record, with what its hosts and nodes have shown. What could not be asked stays as
/// it was.
pub(crate) fn learn(roster: &Roster, access: &Access) -> Record {
    let mut record = roster.record.clone();
    // Only a host's own answer is written down. A guess about a silent one is made afresh each
    // time.
    let has_answered = |host: &&Host| !host.is_stray && roster.is_ours(host);
    let answered: Vec<&Host> = roster.cluster.hosts().iter().filter(has_answered).collect();
    for host in &answered {
        let identity = record.hosts.entry(host.connect_to().to_owned()).or_default();
        learn_identity(roster, host, identity);
    }
    forget_former_hosts(roster, &answered, &mut record);

    let noted = roster.record.variables.by_host();
    let unnoted = answered
        .iter()
        .filter(|host| roster.is_installed(host) && !noted.contains_key(host.connect_to()));
    let unnoted: Vec<&Host> = unnoted.copied().collect();
    if !unnoted.is_empty() {
        record.variables.note(roster.cluster, unnoted, None);
    }
    record.variables.keep_only(|host| record.hosts.contains_key(host));

    for host in roster.cluster.hosts().iter().filter(|host| !host.is_stray) {
        if let Some(node) = roster.node(host) {
            learn_what_is_ours(roster, access, host, node, record.owned_mut(&node.name));
        }
    }
    if let Ok(nodes) = &roster.live.nodes {
        let names: HashSet<&String> = nodes.iter().map(|node| &node.name).collect();
        record.owned.retain(|name, owned| names.contains(name) && *owned != Owned::default());
    }
    record
}

/// The roster's record, with the hosts that the plan is about to add or remove.
pub(crate) fn expect(roster: &Roster, plan: &Plan) -> Record {
    let added: HashSet<&str> = plan.hosts(ChangeKind::Added).collect();
    let removed: HashSet<&str> = plan.hosts(ChangeKind::Removed).collect();
    let (cluster, mut record) = (roster.cluster, roster.record.clone());
    // A stray goes by its node's name, and may be in the record under the `connect_to` that it once
    // had.
    let strays = cluster.hosts().iter().filter(|host| host.is_stray).map(Host::connect_to);
    let pruned: HashSet<&str> = strays.filter(|stray| removed.contains(stray)).collect();
    record
        .hosts
        .retain(|_, identity| identity.node.as_deref().is_none_or(|node| !pruned.contains(node)));

    for host in cluster.hosts() {
        let name = host.connect_to();
        let node = if host.has_kubelet(cluster.topology()) {
            host.hostname().map(str::to_ascii_lowercase)
        } else {
            None
        };
        let address = address_of(roster.survey, host);
        if removed.contains(name) {
            let identity = record.hosts.entry(name.to_owned()).or_default();
            identity.node = identity.node.take().or(node);
            identity.address = identity.address.or(address);
            (identity.is_master, identity.is_leaving) = (host.is_master(), true);
        } else if added.contains(name) && !roster.is_installed(host) {
            record.hosts.insert(
                name.to_owned(),
                Identity { node, address, is_master: host.is_master(), ..Identity::default() },
            );
        }
    }
    record
}

/// The record that an older release's `state.json` amounts to.
pub(crate) fn take_over(roster: &Roster, state: &ReleasedState) -> Record {
    let mut record = Record { upgrading_to: state.upgrading_to.clone(), ..roster.record.clone() };
    for host in roster.cluster.hosts() {
        let Some(node) = roster.node(host) else { continue };
        let owned = record.owned_mut(&node.name);
        owned.labels.extend(state.labels.get(host.connect_to()).into_iter().flatten().cloned());
        if state.cordoned.contains(host.connect_to()) {
            owned.cordon = Some(Cordon::ForDrain);
        }
    }
    for (name, pruned) in &state.pruning {
        let (node, address, is_master) = (Some(name.clone()), pruned.address, pruned.is_master);
        record.hosts.insert(
            name.clone(),
            Identity { node, address, is_master, is_leaving: true, ..Identity::default() },
        );
    }
    record
}

fn learn_identity(roster: &Roster, host: &Host, identity: &mut Identity) {
    let (node, product) = (roster.node(host), roster.product(host));
    let own_word = product.and_then(|product| product.node.clone());
    if let Some(name) = node.map(|node| node.name.clone()).or(own_word) {
        identity.node = Some(name);
    }
    if roster.live.etcd.is_ok() {
        identity.member = roster.member(host).map(|member| member.id.clone());
    }
    identity.address =
        node.and_then(|node| node.address).or(identity.address).or(address_of(roster.survey, host));
    identity.machine_id = roster.facts(host).and_then(|facts| facts.machine_id.clone());
    identity.is_master = host.is_master();
    // Its removal stopped before anything was taken away.
    if node.is_some()
        && (identity.member.is_some() || !host.is_etcd_member(roster.cluster.topology()))
    {
        identity.is_leaving = false;
    }
    if let Some(product) = product {
        identity.note_settings(product);
    }
}

/// A host that the config lacks stays in the record while the cluster has it, since the config may
/// be old.
fn forget_former_hosts(roster: &Roster, answered: &[&Host], record: &mut Record) {
    let Ok(nodes) = &roster.live.nodes else { return };
    let nodes: HashSet<&String> = nodes.iter().map(|node| &node.name).collect();
    let configured = roster.cluster.hosts().iter().filter(|host| !host.is_stray);
    let configured: HashSet<&str> = configured.map(Host::connect_to).collect();
    let claimed: HashSet<String> =
        answered.iter().filter_map(|host| record.identity(host)?.node.clone()).collect();
    let answered: HashSet<&str> = answered.iter().map(|host| host.connect_to()).collect();
    record.hosts.retain(|connect_to, identity| {
        if answered.contains(connect_to.as_str()) {
            return true;
        }
        // Its machine now has another `connect_to`.
        if identity.node.as_ref().is_some_and(|node| claimed.contains(node)) {
            return false;
        }
        let has_node = identity.node.as_ref().is_some_and(|node| nodes.contains(node));
        let has_member = match (&identity.member, &roster.live.etcd) {
            (Some(id), Ok(members)) => members.iter().any(|member| member.id == *id),
            (Some(_), Err(_)) => true,
            (None, _) => false,
        };
        configured.contains(connect_to.as_str()) || identity.is_leaving || has_node || has_member
    });
}

/// What the config asks for and the node has is ours, whoever set it. What the node has lost is
/// not.
fn learn_what_is_ours(
    roster: &Roster,
    access: &Access,
    host: &Host,
    node: &Node,
    owned: &mut Owned,
) {
    let topology = roster.cluster.topology();
    owned.labels.retain(|key| node.labels.contains_key(key));
    for (key, value) in host.labels() {
        if node.labels.get(key).map(String::as_str) == Some(value) {
            owned.labels.insert(key.to_owned());
        }
    }
    let wanted = roster.cluster.taints_of(host).unwrap_or_default();
    owned.taints.retain(|identity| node.taints.iter().any(|taint| taint.identity() == *identity));
    owned
        .taints
        .extend(wanted.iter().filter(|taint| node.taints.contains(taint)).map(Taint::identity));
    if !node.is_cordoned {
        owned.cordon = None;
    } else if wants_cordon(host, topology, access) {
        owned.cordon = Some(Cordon::ByConfig);
    }
}
