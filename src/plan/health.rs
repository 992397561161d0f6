//! What "ready" means: the one judgement behind verification and `status`.

use std::collections::HashSet;

use super::Roster;
use crate::config::{Host, Version};
use crate::report::{Finding, merge_hosts};
use crate::variants::Access;

/// Something that is not as it should be.
#[derive(Debug, PartialEq, serde::Serialize)]
pub(crate) struct Problem {
    /// The host's `connect_to`, unless it concerns the whole cluster.
    pub host: Option<String>,
    pub message: String,
}

/// How much is demanded. The default is everything.
#[derive(Default)]
pub(crate) struct Demand<'a> {
    /// Hosts that were down beforehand, and may stay so.
    pub down: Option<&'a HashSet<String>>,
    /// The only hosts whose nodes are judged, in the middle of a plan.
    pub only_nodes: Option<&'a HashSet<String>>,
    /// The cluster's version is not what this run is about.
    pub accepts_any_version: bool,
}

pub(crate) fn problems(roster: &Roster, access: &Access, demand: &Demand) -> Vec<Problem> {
    let (cluster, live) = (roster.cluster, roster.live);
    let mut problems = Vec::new();
    let mut add = |host: Option<&str>, message: String| {
        if !host.zip(demand.down).is_some_and(|(host, down)| down.contains(host)) {
            problems.push(Problem { host: host.map(str::to_owned), message });
        }
    };
    for (master, health) in &live.masters {
        health
            .as_ref()
            .err()
            .into_iter()
            .for_each(|why| add(Some(master), format!("its API server is not ready: {why}")));
    }
    if live.masters.values().any(Result::is_ok) {
        let balancer = cluster.balancer().map(Host::connect_to);
        live.balancer
            .iter()
            .filter_map(|health| health.as_ref().err())
            .for_each(|why| add(balancer, format!("the API is not ready through the balancer: {why}")));
        live.default_account
            .as_ref()
            .err()
            .into_iter()
            .for_each(|why| add(None, format!("the default namespace has no service account yet: {why}")));
    }
    match &live.nodes {
        Err(why) => add(None, format!("the nodes cannot be listed: {why}")),
        Ok(_) => {
            let is_judged = |host: &&Host| {
                host.has_kubelet(cluster.topology())
                    && demand.only_nodes.is_none_or(|only| only.contains(host.connect_to()))
            };
            for host in cluster.hosts().iter().filter(is_judged) {
                node_problem(roster, access, host, demand)
                    .into_iter()
                    .for_each(|problem| add(Some(host.connect_to()), problem));
            }
        }
    }
    match &live.etcd {
        _ if cluster.topology().etcd_members == 0 || access.etcd.is_none() => {}
        Err(why) => add(None, format!("etcd's members cannot be read: {why}")),
        Ok(members) => {
            for host in cluster.etcd_members() {
                member_problem(roster, host).into_iter().for_each(|problem| add(Some(host.connect_to()), problem));
            }
            for member in members.iter().filter(|member| member.host.is_none()) {
                add(None, format!("etcd has a member that the config does not: {}", member.name));
            }
        }
    }
    problems
}

pub(crate) fn as_findings(problems: &[Problem]) -> Vec<Finding> {
    merge_hosts(
        problems
            .iter()
            .map(|problem| problem.host.iter().fold(Finding::error("unhealthy", &problem.message), Finding::on)),
    )
}

fn node_problem(roster: &Roster, access: &Access, host: &Host, demand: &Demand) -> Option<String> {
    let Some(node) = roster.node(host) else { return Some("it has not joined the cluster".into()) };
    let versions =
        Version::parse(&roster.cluster.rules().node_version).zip(node.version.as_deref().and_then(Version::parse));
    match versions.filter(|(wanted, running)| !wanted.covers(*running) && !demand.accepts_any_version) {
        _ if !node.is_ready && !access.awaits_pod_network => Some("its node is not Ready".into()),
        Some((wanted, running)) => Some(format!("it runs {running}, not {wanted}")),
        None => None,
    }
}

fn member_problem(roster: &Roster, host: &Host) -> Option<String> {
    match roster.member(host) {
        None => Some("it is not an etcd member".into()),
        Some(member) if member.is_learner => Some("its etcd member is still catching up".into()),
        Some(member) => member.health.as_ref().err().map(|why| format!("its etcd member is not healthy: {why}")),
    }
}
