//! What the steps that work on nodes through the API share.

use anyhow::{Context, Result};

use crate::config::Host;
use crate::observed::{Answer, Node};
use crate::plan::Step;
use crate::remote::Api;
use crate::report::Finding;
use crate::run::Run;

pub(super) fn lead(step: &Step) -> Result<&Host> {
    step.view
        .host(&step.lead)
        .with_context(|| format!("{} is not in the cluster at this step", step.lead))
}

/// These hosts with their nodes as they are now. One that has just joined may take a moment to
/// appear.
pub(super) fn all<'s>(run: &Run, step: &Step, hosts: &[&'s Host]) -> Result<Vec<(&'s Host, Node)>> {
    read(run, step, hosts, false)
}

/// Like [`all`], without those that are gone already.
pub(super) fn remaining<'s>(
    run: &Run,
    step: &Step,
    hosts: &[&'s Host],
) -> Result<Vec<(&'s Host, Node)>> {
    read(run, step, hosts, true)
}

/// Makes a call about one node through the step's lead, and tries again while API servers restart.
pub(super) fn call(
    run: &Run,
    step: &Step,
    verb: &str,
    node: &Node,
    call: impl Fn(&Api, &Host) -> Answer<()>,
) -> Result<()> {
    let (access, lead) = (run.access()?, lead(step)?);
    let api = run.api(&access, &step.view.inside);
    let failure =
        |why| Finding::error("api", format!("cannot {verb} the node {}: {why}", node.name));
    Ok(run.patiently(|| call(&api, lead))?.map_err(failure)?)
}

/// The client's command for each of the step's nodes, for a dry run to show.
pub(super) fn spelled(
    run: &Run,
    step: &Step,
    words: impl Fn(&crate::variants::Access) -> String,
) -> Vec<String> {
    let Ok(access) = run.access() else { return Vec::new() };
    let spell = |host: &&Host| {
        format!("on {}: {} {} {}", step.lead, access.client, words(&access), host.internal_name())
    };
    step.targets().iter().map(spell).collect()
}

fn read<'s>(
    run: &Run,
    step: &Step,
    hosts: &[&'s Host],
    may_be_gone: bool,
) -> Result<Vec<(&'s Host, Node)>> {
    let (access, lead, cluster) = (run.access()?, lead(step)?, &step.view.inside);
    let attempt = || {
        let live = run.api(&access, cluster).read_nodes(lead);
        live.nodes.as_ref().map_err(ToString::to_string)?;
        let (roster, mut nodes) = (run.roster(cluster, &live), Vec::new());
        for host in hosts {
            match roster.node(host) {
                Some(node) => nodes.push((*host, node.clone())),
                None if may_be_gone => {}
                None => return Err(format!("{} has not joined the cluster", host.connect_to())),
            }
        }
        Ok(nodes)
    };
    let failure = |why| {
        Finding::error("not-ready", format!("the nodes are not as expected: {why}"))
            .fix("see `ooinstall status`")
    };
    Ok(run.patiently(attempt)?.map_err(failure)?)
}
