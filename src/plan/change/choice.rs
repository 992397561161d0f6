//! Decides who leaves, who joins and who is upgraded, and what must be refused or held back. No step is
//! made here.

use std::collections::HashSet;

use super::{Adding, Request, Upgrading, upgrade};
use crate::config::{Cluster, Host, Role, TWO_MASTERS, Version};
use crate::observed::Presence;
use crate::plan::guards::{OUTSIDE_CONFIG, outside_config, replaced_machine};
use crate::plan::{Refusable, Roster, Waivers, drift, refuse, running};
use crate::report::{Finding, Severity, list};

pub(super) struct Choice<'a> {
    roster: &'a Roster<'a>,
    request: &'a Request,
    pub lead: &'a Host,
    pub leaving: Vec<&'a Host>,
    pub joining: Vec<&'a Host>,
    pub outdated: Vec<&'a Host>,
    pub moves_endpoint: bool,
    /// The balancer is broken, or does not list the masters that there are.
    pub mends_balancer: bool,
    /// The hosts that will be in the cluster in the end: neither those held back, nor those that leave.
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
            joining: Vec::new(),
            outdated: Vec::new(),
            moves_endpoint: false,
            mends_balancer: false,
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
        choice.outdated = upgrade::choose_outdated(roster, request, &leaving)?;
        Ok(choice)
    }

    fn choose_named_removals(&mut self) -> Refusable<()> {
        for host in self.roster.cluster.hosts().iter().filter(|host| self.request.leaving.contains(host.connect_to())) {
            self.refuse_unsafe_removal(host)?;
            self.leaving.push(host);
        }
        Ok(())
    }

    fn refuse_unsafe_removal(&self, host: &Host) -> Refusable<()> {
        let (roster, request, name) = (self.roster, self.request, host.connect_to());
        if host.has(&Role::Balancer) {
            let finding = Finding::error("cannot-remove", format!("{name} is the load balancer"));
            return refuse(finding.fix("replace or delete it in the config, and run `ooinstall apply`"));
        }
        if !roster.is_joining_kind(host) {
            return Ok(());
        }
        if !request.are_dead
            && let Some(why) = roster.silence(host)
        {
            let finding = Finding::error("unreachable", format!("{name} cannot be cleaned: {why}"));
            return refuse(finding.fix(format!("if it is gone for good, run `ooinstall remove --dead {name}`")));
        }
        if request.are_dead && roster.is_up(host) {
            let finding = Finding::error("not-dead", format!("{name} answers and is healthy"));
            return refuse(finding.fix("remove it without --dead, so that it is drained and cleaned"));
        }
        if request.are_dead
            && let Some(node) = roster.node(host).filter(|node| node.is_ready)
            && let Some(expected) = roster.expected_name(host)
            && !expected.eq_ignore_ascii_case(&node.name)
        {
            let message = format!(
                "{name} should be the node {expected}, but the node at its address is {}, and Ready",
                node.name
            );
            let fix = format!(
                "if {expected} is gone, take the host out of the config by hand; otherwise correct its `hostname`"
            );
            return refuse(Finding::error("other-machine", message).fix(fix));
        }
        if self.might_be_a_stray(host) && !request.ignores_unidentified_hosts {
            let finding =
                Finding::error("unidentified-host", format!("cannot tell which of the cluster's nodes is {name}"));
            return refuse(finding.fix(
                "give it its `hostname` in the config; or pass --unidentified-hosts ignore, to edit the config only",
            ));
        }
        Ok(())
    }

    /// Whether a configured host has no node or member, while one that the config seems to lack could be its own.
    fn might_be_a_stray(&self, host: &Host) -> bool {
        self.is_unidentified(host) && self.roster.has_outsiders()
    }

    fn is_unidentified(&self, host: &Host) -> bool {
        let roster = self.roster;
        if host.is_stray || !roster.is_joining_kind(host) {
            return false;
        }
        // Its etcd works, so it is one of the members.
        if roster.lacks_member(host) && roster.etcd_health(host).is_ok() {
            return true;
        }
        if roster.is_inside(host) {
            return false;
        }
        let has_known_name = roster.record.identity(host).is_some_and(|identity| identity.node.is_some())
            || roster.product(host).is_some_and(|product| product.node.is_some());
        match roster.presence(host) {
            Presence::Unknown | Presence::Foreign => !has_known_name,
            Presence::Installed => !has_known_name && !roster.is_unfinished(host),
            Presence::Blank | Presence::Traces => false,
        }
    }

    fn choose_pruning(&mut self) {
        let hosts = self.roster.cluster.hosts();
        let strays: Vec<&Host> = hosts.iter().filter(|host| host.is_stray).collect();
        if strays.is_empty() {
            return;
        }
        let names = list(strays.iter().map(|stray| stray.connect_to()));
        if !self.request.prunes {
            let finding = Finding::note("stray-node", format!("in the cluster but not in the config: {names}"));
            self.notes.push(finding.fix("`ooinstall apply --prune` removes them"));
            return;
        }
        let unidentified: Vec<&Host> = hosts.iter().filter(|host| self.might_be_a_stray(host)).collect();
        // No switch prunes what may be the healthy member of a configured host.
        let has_working_etcd = unidentified.iter().any(|host| self.roster.etcd_health(host).is_ok());
        if unidentified.is_empty() || self.request.ignores_unidentified_hosts && !has_working_etcd {
            self.leaving.extend(strays);
            return;
        }
        let unidentified = list(unidentified.iter().map(|host| host.connect_to()));
        let message = format!("not pruning {names}: {unidentified} cannot be identified, and might be that machine");
        let fix = if has_working_etcd {
            "set the `ip` of each master to the address in its etcd member's peer URL"
        } else {
            "pass --unidentified-hosts ignore if you are sure that it is not"
        };
        self.holds.push(Finding::warning("unidentified-host", message).fix(fix));
    }

    fn choose_joining(&mut self) -> Refusable<()> {
        let (roster, request) = (self.roster, self.request);
        for host in roster.cluster.hosts().iter().filter(|host| !host.is_stray && roster.is_joining_kind(host)) {
            let is_named = match &request.adding {
                Adding::Missing => false,
                Adding::Only(names) if names.contains(host.connect_to()) => true,
                Adding::Only(_) | Adding::Nothing => continue,
            };
            if roster.is_half_removed(host) {
                self.holds.push(drift::half_removed(host));
            } else if let Some(why) = self.doubt(host) {
                self.set_aside(host, &why, is_named)?;
            } else if self.needs_joining(host)? {
                self.joining.push(host);
            }
        }
        let unreadable = roster.unclaimed_nodes.iter().filter(|node| !node.is_readable());
        let unreadable: Vec<&String> = unreadable.map(|node| &node.name).collect();
        if !self.joining.is_empty() && !unreadable.is_empty() && !request.ignores_unidentified_nodes {
            let (held, unreadable) = (list(self.joining.drain(..).map(Host::connect_to)), list(unreadable));
            let message = format!(
                "not adding {held}: the record of the node {unreadable} cannot be read, and it might be that machine"
            );
            let hold = Finding::warning("unidentified-node", message);
            self.holds.push(hold.fix("delete the node if it is stale, or pass --unidentified-nodes ignore"));
        }
        Ok(())
    }

    /// Why there is no telling whether the host must be added.
    fn doubt(&self, host: &Host) -> Option<String> {
        if !self.roster.is_inside(host)
            && let Some(why) = self.roster.silence(host)
        {
            return Some(why);
        }
        let is_foreign = self.roster.presence(host) == Presence::Foreign;
        (self.might_be_a_stray(host) && !is_foreign)
            .then(|| "it is installed, but no node or etcd member has its name or address".into())
    }

    fn set_aside(&mut self, host: &Host, why: &str, is_named: bool) -> Refusable<()> {
        if is_named {
            let finding = Finding::error("cannot-add", format!("{} cannot be added: {why}", host.connect_to()));
            return refuse(finding.fix("see `ooinstall preflight`"));
        }
        let finding =
            Finding::warning("unidentified-host", format!("cannot tell whether this host is in the cluster: {why}"));
        let finding = finding.on(host.connect_to());
        if self.request.ignores_unidentified_hosts {
            self.notes.push(finding);
        } else {
            self.holds.push(
                finding.fix("bring it back, give it its `hostname` in the config, or pass --unidentified-hosts ignore"),
            );
        }
        Ok(())
    }

    fn needs_joining(&self, host: &Host) -> Refusable<bool> {
        let (roster, name) = (self.roster, host.connect_to());
        let presence = roster.presence(host);
        if presence == Presence::Unknown || presence == Presence::Foreign && roster.is_inside(host) {
            return Ok(false);
        }
        running::refuse_foreign([host], roster.survey, roster.family)?;
        if roster.is_unfinished(host) {
            let has_come_up = roster.is_up(host) && presence == Presence::Installed;
            if !has_come_up {
                return Ok(true);
            }
        } else if presence == Presence::Blank && roster.is_inside(host) {
            let message =
                "the cluster already has a record under this host's name or address, but the machine is blank";
            let fix = format!("if the machine was replaced, run `ooinstall remove --dead {name}` and add it again");
            return refuse(Finding::error("cannot-change", message).on(name).fix(fix));
        } else if has_other_role(roster, host) {
            let finding =
                Finding::error("cannot-change", "a node cannot become a master in place, nor a master a node");
            return refuse(
                finding.on(name).fix(format!("restore its roles, run `ooinstall remove {name}`, and add it again")),
            );
        }
        let lacks_node = host.has_kubelet(roster.cluster.topology()) && roster.node(host).is_none();
        Ok(lacks_node || roster.lacks_member(host) || !roster.is_inside(host))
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
        let answers = roster.cluster.managed_balancer().is_some_and(|balancer| roster.facts(balancer).is_some());
        let is_broken = matches!(roster.live.balancer, Some(Err(_)));
        self.mends_balancer = !self.moves_endpoint && answers && (is_broken || roster.has_stale_balancer());
    }

    /// The playbooks know only the config's hosts. So the API's address moves only if no stray stays, and
    /// the control plane changes only if no stray master does.
    fn spare_outsiders(&mut self) -> Refusable<()> {
        let (roster, leaving) = (self.roster, indexes(&self.leaving));
        let is_control_plane = |host: &Host| host.is_master() || host.has(&Role::Etcd) || roster.member(host).is_some();
        let staying =
            roster.cluster.hosts().iter().filter(|host| !leaving.contains(&host.index) && roster.is_inside(host));
        let name = |host: &Host| host.connect_to().to_owned();

        let strays: Vec<String> = staying.clone().filter(|host| host.is_stray).map(name).collect();
        if self.moves_endpoint && !strays.is_empty() {
            let endpoint = roster.cluster.api_url().unwrap_or_default();
            self.hold_or_refuse(outside_config(&format!("moving the API's address to {endpoint}"), &strays))?;
            self.moves_endpoint = false;
            // A new host would be given the address that the cluster does not have.
            self.hold_joins(|_| true, "the move of the API's address");
        }

        let is_unlisted_master = |host: &&Host| {
            if host.is_stray { is_control_plane(host) } else { !host.is_master() && has_other_role(roster, host) }
        };
        let masters: Vec<String> = staying.filter(is_unlisted_master).map(name).collect();
        let changes_masters = self.leaving.iter().chain(&self.joining).any(|host| is_control_plane(host));
        if !masters.is_empty() && (changes_masters || self.mends_balancer) {
            let what = if changes_masters { "changing the masters" } else { "rewriting the balancer" };
            self.hold_or_refuse(outside_config(what, &masters))?;
            self.mends_balancer = false;
            self.hold_joins(is_control_plane, "the change of the masters");
        }
        Ok(())
    }

    /// If the strays stay only because their pruning is held, then what follows from that is held too.
    fn hold_or_refuse(&mut self, refusal: Finding) -> Refusable<()> {
        let is_pruning_held = self.request.prunes && self.leaving.is_empty();
        if !is_pruning_held {
            return refuse(refusal);
        }
        let message = format!("held with the pruning: {}", refusal.message);
        self.holds.push(Finding { severity: Severity::Warning, message, fix: None, ..refusal });
        Ok(())
    }

    fn hold_joins(&mut self, follows: impl Fn(&Host) -> bool, cause: &str) {
        let (held, others): (Vec<&Host>, Vec<&Host>) = self.joining.iter().partition(|host| follows(host));
        if !held.is_empty() {
            let message =
                format!("not adding {}: it follows from {cause}", list(held.iter().map(|host| host.connect_to())));
            self.holds.push(Finding::warning(OUTSIDE_CONFIG, message));
        }
        self.joining = others;
    }

    fn refuse_bad_join(&self) -> Refusable<()> {
        let roster = self.roster;
        let adds_master = self.joining.iter().any(|host| host.is_master() && !roster.is_inside(host));
        if adds_master && self.wanted.has_fragile_pair() {
            let finding = Finding::error(TWO_MASTERS, "this would leave two masters, which are less safe than one");
            return refuse(finding.fix("add two at once, to make three"));
        }
        if !self.joining.is_empty()
            && self.request.upgrading == Upgrading::Nothing
            && let Some(wanted) = Version::parse(&roster.cluster.rules().node_version)
            && let Some(running) = roster.node(self.lead).and_then(|node| Version::parse(node.version.as_deref()?))
            && !wanted.covers(running)
        {
            let finding = Finding::error(
                "version-differs",
                format!("the cluster runs {running}, but new hosts would get {wanted}"),
            );
            return refuse(finding.fix("finish the upgrade first, or correct `variant_version`"));
        }
        Ok(())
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
    let labels_masters =
        roster.cluster.masters().any(|master| roster.node(master).is_some_and(|node| node.is_master()));
    labels_masters && !roster.is_serving(host)
}

fn no_answer(roster: &Roster) -> Finding {
    let live = roster.live;
    let reasons =
        live.masters.iter().filter_map(|(master, health)| Some(format!("{master}: {}", health.as_ref().err()?)));
    let reasons: Vec<String> = reasons.chain(live.nodes.as_ref().err().map(ToString::to_string)).collect();
    Finding::error("no-api", format!("the cluster does not answer\n{}", reasons.join("\n"))).fix(format!(
        "bring the masters back; `ooinstall status --wait` shows when they are.\n{}",
        roster.record.way_back()
    ))
}

fn indexes(hosts: &[&Host]) -> HashSet<usize> {
    hosts.iter().map(|host| host.index).collect()
}
