//! The balancers and the virtual address.

use std::net::IpAddr;

use super::{TaskRun, network, stored};
use crate::config::names::Checked;
use crate::variants::kubernetes::blueprint::HostBlueprint;
use crate::variants::kubernetes::blueprint::variables::VIRTUAL_IP;
use crate::variants::kubernetes::render::{front, node};
use crate::variants::{Script, ScriptName, TaskJob, TaskResult};

pub(super) fn balancer(host: HostBlueprint) -> Checked<Script> {
    let script = host.script(ScriptName::Balance).with_files(node::proxy(host)?);
    Ok(script.with_files([front::balancer(host.shared)?]))
}

/// Without files, the script takes the balancer away.
pub(super) fn local_balancer(host: HostBlueprint) -> Checked<Script> {
    Ok(host.script(ScriptName::BalanceLocally).with_files(front::local_balancer(host.shared)?))
}

pub(super) fn place_virtual_ip(work: &TaskRun) -> TaskResult {
    let place = |may_start: bool| {
        work.on_each(&work.masters(), |master| {
            Ok(virtual_ip(work.job, master)?.with("MAY_START", may_start))
        })
    };
    if work.job.cluster.virtual_ip().is_none() {
        return place(false);
    }
    stored::add_names(work)?;
    // Those that run it go first: a new master that heard nothing from the holder would take the
    // address too.
    place(false)?;
    place(true)
}

/// Without files, the script takes keepalived away.
pub(super) fn virtual_ip(job: &TaskJob, master: HostBlueprint) -> Checked<Script> {
    master.shared.text(VIRTUAL_IP)?;
    let script = master.script(ScriptName::PlaceVirtualIp);
    let Some(IpAddr::V4(address)) = job.cluster.virtual_ip() else { return Ok(script) };
    let link = network::link_of(job, master)?;
    Ok(script.with_files(front::keepalived(master, address, &link.name)?))
}
