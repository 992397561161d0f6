//! Keeps DNS on several nodes, and answering through a drain.

use std::time::Duration;

use anyhow::Result;

use super::{Work, nodes};
use crate::config::Host;
use crate::observed::{Answer, Dns};
use crate::plan::{DnsChange, Roster, Step};
use crate::remote::Api;
use crate::report::Finding;
use crate::run::{Recorder, Run, until};

/// Pods that take longer are verification's to wait for, and to explain.
const PATIENCE: Duration = Duration::from_secs(90);

pub(super) struct SpreadDns;

impl Work for SpreadDns {
    fn title(&self, _step: &Step, _hosts: &str) -> String {
        "Spread DNS over the nodes".into()
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let may_lack_network = run.access()?.awaits_pod_network;
        spread_until(run, step, &|roster, dns| {
            let is_down = dns.pods.iter().all(|pod| !pod.is_ready);
            let is_placed = roster.has_dns_settled(dns) && !roster.dns_awaits_worker(dns);
            let has_settled = is_placed || may_lack_network && is_down;
            roster.dns_change(dns).is_none() && has_settled
        })
    }
}

/// Before the drain of a node that has the only ready DNS pods, starts one on another.
pub(super) fn relieve(run: &Run, step: &Step, node: &str) -> Result<()> {
    spread_until(run, step, &|roster, dns| !roster.dns_needs(dns, node))
}

fn spread_until(run: &Run, step: &Step, is_done: &dyn Fn(&Roster, &Dns) -> bool) -> Result<()> {
    let access = run.access()?;
    if !access.places_dns {
        return Ok(());
    }
    let lead = nodes::lead(step)?;
    let cluster = &step.view.inside;
    let api = run.api(&access, cluster);
    let failure = |why| {
        Finding::error("api", format!("cannot spread DNS over the nodes: {why}"))
            .fix("see `ooinstall status`, and run this command again")
    };
    let read = || -> Answer<_> {
        let (live, dns) = run.remote.both(|| api.read_nodes(lead), || api.dns(lead));
        live.nodes.as_ref().map_err(Clone::clone)?;
        Ok((live, dns?))
    };
    let mut has_moved_pod = false;
    // Returns whether there is nothing left to wait for.
    let mut advance = || -> Result<bool> {
        let (live, Some(dns)) = run.patiently(read)?.map_err(failure)? else { return Ok(true) };
        let roster = run.roster(cluster, &live);
        if is_done(&roster, &dns) {
            return Ok(true);
        }
        match roster.dns_change(&dns) {
            // Its successor has come back to the same node, as when the others are full.
            Some(DnsChange::Move(_)) if has_moved_pod => return Ok(true),
            // The pod must not go while it is the only one that answers.
            Some(DnsChange::Move(_)) if !roster.has_dns_settled(&dns) => {}
            Some(change) => {
                has_moved_pod = matches!(change, DnsChange::Move(_));
                run.patiently(|| make(&api, lead, &dns, &change))?.map_err(failure)?;
            }
            None => {}
        }
        Ok(false)
    };
    let _progress = run.app.ui.progress("Waiting for DNS", None);
    // An error ends the wait too, and running out of patience is none.
    let ending = until(PATIENCE.min(run.timeout()), || match advance() {
        Ok(false) => Err(()),
        ending => Ok(ending.map(drop)),
    })?;
    ending.unwrap_or(Ok(()))
}

fn make(api: &Api, lead: &Host, dns: &Dns, change: &DnsChange) -> Answer<()> {
    match change {
        DnsChange::Move(pod) => api.delete_dns_pod(lead, pod),
        DnsChange::Place(placement) => {
            if dns.takes_any_pod {
                // It only shortens the gap after a loss, and not every release has it.
                api.prefer_own_dns(lead).ok();
            }
            api.place_dns(lead, dns, *placement)
        }
    }
}
