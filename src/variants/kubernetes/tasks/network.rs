//! Gives nodes their part in one of our own pod networks.

use super::TaskRun;
use crate::config::names::Checked;
use crate::report::Finding;
use crate::variants::kubernetes::blueprint::HostBlueprint;
use crate::variants::kubernetes::render::network::{self, PodPeers};
use crate::variants::{Link, PodRange, Script, ScriptName, TaskJob, TaskResult};

pub(super) fn route(work: &TaskRun) -> TaskResult {
    let nodes = work.nodes();
    let names = nodes.iter().map(|host| work.shared.host(host).name());
    let names: Vec<String> = names.collect::<Checked<_>>()?;
    let listing = work.lead().script(ScriptName::ListPodRanges).with_list("WANTED", names);
    let ranges: Vec<PodRange> =
        work.run(work.lead(), &listing)?.lines().filter_map(range).collect();
    let peers = peers(work.job, &ranges);
    work.on_each(&nodes, |host| script(work.job, host, &peers))
}

pub(super) fn script(job: &TaskJob, host: HostBlueprint, peers: &PodPeers) -> Checked<Script> {
    link_of(job, host)?;
    Ok(host.script(ScriptName::Route).with_files(network::files(host, peers)?))
}

/// Of every node that has answered, whether or not the task is about it.
pub(super) fn peers<'a>(job: &TaskJob, ranges: &'a [PodRange]) -> PodPeers<'a> {
    let mut nodes = Vec::from_iter(job.cluster.hosts());
    nodes.retain(|host| host.has_kubelet(job.cluster.topology()));
    nodes.sort_by_key(|host| !host.is_master());
    let links: Vec<Link> = nodes.iter().filter_map(|host| (job.machine_of)(host).link).collect();
    PodPeers {
        ranges,
        least_mtu: links.iter().map(|link| link.mtu).min().unwrap_or_default(),
        aliases: links.into_iter().flat_map(|link| link.aliases).collect(),
    }
}

pub(super) fn link_of(job: &TaskJob, host: HostBlueprint) -> Checked<Link> {
    let address = host.address()?;
    (job.machine_of)(host.host).link.ok_or_else(|| {
        let message = format!("this host has shown no interface with the address {address}");
        let finding = Finding::error("task-failed", message).on(host.host.connect_to());
        Box::new(finding.fix("check its `ip` in the config, and that it has iproute2"))
    })
}

fn range(line: &str) -> Option<PodRange> {
    let mut words = line.split_whitespace();
    let node = words.next()?.to_owned();
    Some(PodRange {
        node,
        range: words.next()?.parse().ok()?,
        address: words.next()?.parse().ok()?,
    })
}
