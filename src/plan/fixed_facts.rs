//! What the config says of a running host that only a new join can change: its name, its address,
//! and that it is a node at all.

use std::collections::HashMap;

use super::Roster;
use crate::config::{ConfigFile, Fact, Host};
use crate::observed::{Node, Presence};
use crate::report::Finding;
use crate::variants::Profile;

/// `is_leaving` hosts need not match.
pub(crate) fn edited_facts(
    roster: &Roster,
    profile: &Profile,
    is_leaving: impl Fn(&Host) -> bool,
) -> Vec<Finding> {
    let mut refusals = Vec::new();
    let mut differences = Vec::new();
    for host in roster.cluster.hosts().iter().filter(|host| !host.is_stray && !is_leaving(host)) {
        let Some(node) = roster.node(host) else { continue };
        // A machine that is blank, or being rebuilt, gets whatever the config says.
        let own = roster.facts(host).and_then(|facts| facts.products.get(roster.family));
        if roster.presence(host) == Presence::Blank || own.is_some_and(|own| own.is_restoring) {
            continue;
        }
        if !roster.is_joining_kind(host) {
            refusals.push(no_longer_a_node(host, node));
        }
        let in_use =
            [Fact::Hostname, Fact::Ip].map(|fact| Some((host, fact, other(host, node, fact)?)));
        differences.extend(in_use.into_iter().flatten());
    }
    // Other playbooks have their own ways to name a node, so there only an edit is sure to be one.
    if profile.engine.is_none() && !differences.is_empty() {
        let text = roster.record.config.clone().unwrap_or_default();
        let applied = ConfigFile::from_text("".as_ref(), text).config;
        let applied: HashMap<&str, &Host> =
            applied.hosts.iter().map(|host| (host.connect_to(), host)).collect();
        differences.retain(|(host, fact, _)| {
            let before = applied.get(host.connect_to());
            before.is_some_and(|before| before.fact(*fact) != host.fact(*fact))
        });
    }
    refusals
        .extend(differences.into_iter().map(|(host, fact, in_use)| refusal(host, fact, &in_use)));
    refusals
}

/// What the node has, if the config says something else.
fn other(host: &Host, node: &Node, fact: Fact) -> Option<String> {
    let stated = host.fact(fact)?;
    if fact == Fact::Hostname {
        return (!stated.eq_ignore_ascii_case(&node.name)).then(|| node.name.clone());
    }
    let stated = host.address()?;
    // Of a dual-stack node's addresses, only the first is known.
    let in_use = node.address.filter(|address| address.is_ipv4() == stated.is_ipv4())?;
    (in_use != stated).then(|| in_use.to_string())
}

fn refusal(host: &Host, fact: Fact, in_use: &str) -> Finding {
    let name = host.connect_to();
    let message = format!(
        "the `{}` of {name} is {in_use}, and cannot become {} while it is in the cluster",
        fact.key(),
        host.fact(fact).unwrap_or_default()
    );
    let finding = Finding::error("cannot-change", message).on(name).at(host.span(fact.key()));
    finding.fix(format!(
        "set it back to {in_use}; or run `ooinstall remove {name}`, put its entry back as you want \
         it, and run `ooinstall apply`"
    ))
}

fn no_longer_a_node(host: &Host, node: &Node) -> Finding {
    let name = host.connect_to();
    let message =
        format!("{name} is the node {}, and its `roles` cannot take that away", node.name);
    let finding = Finding::error("cannot-change", message).on(name).at(host.span("roles"));
    finding.fix(format!("restore its roles, and run `ooinstall remove {name}`"))
}
