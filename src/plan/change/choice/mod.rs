//! Decides who leaves, who joins and who is upgraded, and what must be refused or held back. No
//! step is made here.

mod joining;
mod leaving;
mod outsiders;

use std::collections::HashSet;

use super::{Adding, Request, upgrade};
use crate::config::{Cluster, Host};
use crate::plan::guards::OUTSIDE_CONFIG;
use crate::plan::health::COULD_NOT_ASK;
use crate::plan::{Refusable, Roster, Waivers, refuse, running};
use crate::report::Finding;

pub(super) struct Choice<'a> {
    roster: &'a Roster<'a>,
    request: &'a Request,
    pub lead: &'a Host,
    pub leaving: Vec<&'a Host>,
    /// Those that leave only the config, since it is not known which node is theirs.
    pub forgotten: Vec<&'a Host>,
    pub joining: Vec<&'a Host>,
    pub outdated: Vec<&'a Host>,
    pub moves_endpoint: bool,
    /// The balancer is broken, or does not list the masters that there are.
    pub mends_balancer: bool,
    /// The nodes of whose local balancers the same is true, or that have one too many.
    pub unbalanced: Vec<&'a Host>,
    /// The virtual address comes, goes or becomes another.
    pub changes_virtual_ip: bool,
    /// The masters whose part in it must be mended.
    pub stale_keepers: Vec<&'a Host>,
    /// The hosts that will be in the cluster in the end: neither those held back, nor those that
    /// leave.
    pub wanted: Cluster,
    pub holds: Vec<Finding>,
    pub notes: Vec<Finding>,
}

impl<'a> Choice<'a> {
    pub fn make(roster: &'a Roster<'a>, request: &'a Request, waives: Waivers) -> Refusable<Self> {
        let mut choice = Self {
            roster,
            request,
            lead: choose_lead(roster, request)?,
            leaving: Vec::new(),
            forgotten: Vec::new(),
            joining: Vec::new(),
            outdated: Vec::new(),
            moves_endpoint: false,
            mends_balancer: false,
            unbalanced: Vec::new(),
            changes_virtual_ip: false,
            stale_keepers: Vec::new(),
            wanted: roster.cluster.only(|_| false),
            holds: Vec::new(),
            notes: Vec::new(),
        };
        choice.choose_named_removals()?;
        choice.choose_pruning();
        choice.choose_joining()?;
        choice.choose_endpoint();
        if !waives(OUTSIDE_CONFIG) {
            choice.spare_outsiders()?;
        }
        let (leaving, joining) = (indexes(&choice.leaving), indexes(&choice.joining));
        choice.wanted = roster.cluster.only(|host| {
            let is_inside = roster.is_inside(host) || !roster.is_joining_kind(host);
            (is_inside || joining.contains(&host.index)) && !leaving.contains(&host.index)
        });
        choice.refuse_bad_join()?;
        choice.outdated = upgrade::choose_outdated(roster, request, &leaving, &joining)?;
        choice.note_unasked_hosts();
        Ok(choice)
    }

    /// Having no step for a silent host does not mean that it matches the config.
    fn note_unasked_hosts(&mut self) {
        if !self.request.configures {
            return;
        }
        for host in self.roster.cluster.managed_hosts().filter(|host| !host.is_stray) {
            if let Some(why) = self.roster.silence(host) {
                let message =
                    format!("it is not known whether this host matches the config: {why}");
                let finding = Finding::warning(COULD_NOT_ASK, message).on(host.connect_to());
                self.notes.push(
                    finding.fix("bring it back, or take it out with `ooinstall remove --dead`"),
                );
            }
        }
    }

    fn choose_endpoint(&mut self) {
        let roster = self.roster;
        let names_new_balancer = match (&self.request.adding, roster.cluster.balancer()) {
            (Adding::Nothing, _) => return,
            (Adding::Only(names), Some(balancer)) => names.contains(balancer.connect_to()),
            _ => false,
        };
        let is_unreported = running::endpoints(roster.survey, roster.family).is_empty();
        self.moves_endpoint = roster.needs_endpoint_move() || is_unreported && names_new_balancer;
        let answers = roster
            .cluster
            .managed_balancer()
            .is_some_and(|balancer| roster.facts(balancer).is_some());
        let is_broken = matches!(roster.live.balancer, Some(Err(_)));
        self.mends_balancer =
            !self.moves_endpoint && answers && (is_broken || roster.has_stale_balancer());

        let leaving = indexes(&self.leaving);
        let unbalanced =
            indexes(&[roster.stale_local_balancers(), roster.failing_local_balancers()].concat());
        let hosts = roster.cluster.hosts().iter().filter(|host| !leaving.contains(&host.index));
        self.unbalanced = hosts.filter(|host| unbalanced.contains(&host.index)).collect();
        self.stale_keepers = roster.stale_keepers();
        self.stale_keepers.retain(|master| !leaving.contains(&master.index));
        // An old config must not take the users' address away in passing.
        let may_change_it = self.request.configures || roster.virtual_ips().is_empty();
        self.changes_virtual_ip = may_change_it && roster.needs_other_virtual_ip();
    }
}

/// A serving master, and if possible one that stays.
pub(super) fn choose_lead<'a>(roster: &Roster<'a>, request: &Request) -> Refusable<&'a Host> {
    running::require_installed(roster.cluster, roster.survey, roster.family)?;
    let serving = roster.cluster.masters().filter(|master| roster.is_serving(master));
    let lead = serving.min_by_key(|master| {
        let is_leaving = master.is_stray || request.leaving.contains(master.connect_to());
        (is_leaving, roster.is_half_removed(master), !roster.is_up(master))
    });
    match lead {
        Some(lead) if roster.live.nodes.is_ok() => Ok(lead),
        _ => refuse(no_answer(roster)),
    }
}

/// Whether its node is a master's and the config says otherwise, or the reverse.
fn has_other_role(roster: &Roster, host: &Host) -> bool {
    let Some(node) = roster.node(host) else { return false };
    if node.is_master() == host.is_master() {
        return false;
    }
    // Old releases put no label on their masters, and one that registered again has lost it.
    let labels_masters = roster
        .cluster
        .masters()
        .any(|master| roster.node(master).is_some_and(|node| node.is_master()));
    labels_masters && !roster.is_serving(host)
}

fn no_answer(roster: &Roster) -> Finding {
    let live = roster.live;
    let reasons = live
        .masters
        .iter()
        .filter_map(|(master, health)| Some(format!("{master}: {}", health.as_ref().err()?)));
    let reasons: Vec<String> =
        reasons.chain(live.nodes.as_ref().err().map(ToString::to_string)).collect();
    Finding::error("no-api", format!("the cluster does not answer\n{}", reasons.join("\n"))).fix(
        format!(
            "bring the control plane back; `ooinstall diagnose` says why it is down.\n{}",
            roster.record.way_back()
        ),
    )
}

fn indexes(hosts: &[&Host]) -> HashSet<usize> {
    hosts.iter().map(|host| host.index).collect()
}
