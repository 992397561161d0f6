//! The one planner behind `scaleup`, `remove`, `upgrade` and `apply`.

mod add;
mod remove;
mod upgrade;

pub(crate) use upgrade::check_upgrade_path;

use std::collections::{HashMap, HashSet};

use super::{Action, ChangeKind, Guard, Journal, NodeSettings, Plan, Refusable, Roster};
use crate::config::{Cluster, Host, Role};
use crate::observed::Member;
use crate::report::{Finding, list};
use crate::variants::{Operation, Profile};

/// What a command asks for. Hosts are named by `connect_to`.
#[derive(Debug, Default)]
pub(crate) struct Request {
    pub adding: Adding,
    pub upgrading: Upgrading,
    /// How many dedicated nodes are drained and upgraded at once.
    pub batch: usize,
    /// Whether labels and schedulability are brought in line.
    pub configures: bool,
    /// Configured hosts to remove.
    pub leaving: HashSet<String>,
    /// The user says that those are dead, so they are not to be contacted.
    pub are_dead: bool,
    /// Hosts of the roster that stand for nodes which the config does not have.
    pub strays: HashSet<String>,
    pub prunes: bool,
    /// Hosts with a firewall that ooinstall opens, and whether that is open to the cluster as it is now.
    pub firewalls: HashMap<String, bool>,
    pub ignores_unidentified_hosts: bool,
    pub ignores_unidentified_nodes: bool,
}

#[derive(Debug, Default)]
pub(crate) enum Adding {
    #[default]
    Nothing,
    Only(HashSet<String>),
    Missing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Upgrading {
    #[default]
    Nothing,
    Outdated,
    /// For variants whose versions name no patch level, and so cannot show one to be outdated.
    All,
}

/// Plans the change. Dead members go first, since etcd admits nobody while one is down; live ones
/// go last, so that their pods have somewhere to move to.
pub(crate) fn change(roster: &Roster, profile: &Profile, journal: &Journal, request: &Request) -> Refusable<Plan> {
    super::is_installed(roster.cluster, roster.survey, profile.family)?;
    let mut planner = Planner::new(roster, profile, journal, request)?;
    let leaving = planner.choose_leaving()?;
    let joining = planner.choose_joining()?;
    planner.settle_on(&leaving, &joining);
    planner.refuse_bad_start(&joining)?;
    let (dead, alive): (Vec<&Host>, Vec<&Host>) = leaving.iter().partition(|host| !roster.is_up(host));
    planner.remove(&dead)?;
    planner.upgrade()?;
    planner.add(&joining)?;
    planner.configure(&joining);
    planner.remove(&alive)?;
    Ok(Plan { final_topology: Some(planner.wanted.topology().clone()), ..planner.plan })
}

struct Planner<'a> {
    roster: &'a Roster<'a>,
    cluster: &'a Cluster,
    profile: &'a Profile,
    journal: &'a Journal,
    request: &'a Request,
    /// The config's hosts that will be in the cluster, which decide who is schedulable in the end.
    wanted: Cluster,
    plan: Plan,
    /// By `Host::index`: whether the host is in the cluster after the steps so far.
    is_inside: Vec<bool>,
    is_leaving: Vec<bool>,
    /// etcd after the steps so far.
    members: Vec<Member>,
    lead: &'a Host,
    has_snapshot: bool,
}

impl<'a> Planner<'a> {
    fn new(
        roster: &'a Roster<'a>,
        profile: &'a Profile,
        journal: &'a Journal,
        request: &'a Request,
    ) -> Refusable<Self> {
        let cluster = roster.cluster;
        let is_staying =
            |host: &&Host| !request.leaving.contains(host.connect_to()) && !request.strays.contains(host.connect_to());
        let serving = || cluster.masters().filter(|master| roster.is_serving(master));
        let lead = serving()
            .find(is_staying)
            .or(serving().next())
            .filter(|_| roster.live.nodes.is_ok())
            .ok_or_else(|| no_answer(roster))?;
        let is_inside: Vec<bool> =
            cluster.hosts().iter().map(|host| roster.is_inside(host) || !roster.is_recorded_kind(host)).collect();
        let mut planner = Self {
            roster,
            cluster,
            profile,
            journal,
            request,
            wanted: cluster.only(|_| false),
            plan: Plan::default(),
            is_leaving: vec![false; is_inside.len()],
            is_inside,
            members: roster.members().to_vec(),
            lead,
            has_snapshot: false,
        };
        let names = |test: &dyn Fn(&Host) -> bool| {
            cluster.hosts().iter().filter(|host| test(host)).map(|host| host.connect_to().to_owned()).collect()
        };
        planner.plan = Plan {
            outside: names(&|host| !planner.is_inside[host.index]),
            down: names(&|host| {
                if roster.is_recorded_kind(host) {
                    roster.is_inside(host) && !roster.is_up(host)
                } else {
                    host.is_managed() && roster.facts(host).is_none()
                }
            }),
            ..Plan::default()
        };
        // Only etcd knows whether a member that is nothing else is in the cluster.
        if cluster.etcd_members().any(|member| !member.is_master()) {
            planner.has_etcd()?;
        }
        Ok(planner)
    }

    fn has_strays(&self) -> bool {
        !self.request.strays.is_empty() || !self.roster.unclaimed.is_empty()
    }

    /// A run from this machine, or one from elsewhere, began on the host and did not end.
    fn is_unfinished(&self, host: &Host) -> bool {
        let has_only_traces = self.roster.facts(host).is_some_and(|facts| facts.has_traces_of(self.profile.family))
            && !self.roster.is_installed(host);
        has_only_traces || self.journal.unfinished.contains(host.connect_to())
    }

    /// A host that is held back has no say in who is schedulable.
    fn settle_on(&mut self, leaving: &[&Host], joining: &[&Host]) {
        leaving.iter().for_each(|host| self.is_leaving[host.index] = true);
        let joining: HashSet<usize> = joining.iter().map(|host| host.index).collect();
        let will_be_inside = |host: &Host| self.is_inside[host.index] || joining.contains(&host.index);
        self.wanted = self.cluster.only(|host| {
            will_be_inside(host) && !self.is_leaving[host.index] && !self.request.strays.contains(host.connect_to())
        });
    }

    /// Waits for the masters and etcd. A new master's node turns Ready only later, with its pod routes.
    fn await_control_plane(&mut self) {
        self.plan.push(Action::AwaitHealth, [], self.lead);
    }

    /// The hosts that are in the cluster at this point, and have a kubelet.
    fn nodes_inside(&self) -> impl Iterator<Item = &'a Host> {
        self.cluster
            .hosts()
            .iter()
            .filter(|host| self.is_inside[host.index] && host.has_kubelet(self.cluster.topology()))
    }

    fn push(&mut self, action: Action, hosts: &[&Host]) {
        if !hosts.is_empty() {
            self.plan.push(action, hosts.iter().copied(), self.lead);
        }
    }

    /// A step that stops, adds or removes a master or an etcd member.
    fn push_guarded(&mut self, action: Action, hosts: &[&Host], guard: Guard) -> Refusable<()> {
        let guard = self.has_etcd()?.then_some(guard);
        guard.iter().try_for_each(|guard| guard.check(&self.members))?;
        *self.plan.push(action, hosts.iter().copied(), self.lead) = guard;
        Ok(())
    }

    /// Whether the running cluster has an etcd. If it has, it must have answered.
    fn has_etcd(&self) -> Refusable<bool> {
        let is_embedded = self.cluster.rules().embeds_store
            && self.cluster.masters().filter(|master| self.roster.is_inside(master)).count() == 1;
        match &self.roster.live.etcd {
            Ok(_) => Ok(true),
            Err(_) if is_embedded || self.cluster.topology().etcd_members == 0 => Ok(false),
            Err(why) => Err(Box::new(
                Finding::error(
                    "quorum",
                    format!("etcd's members cannot be read, so no master can safely be touched: {why}"),
                )
                .fix("see `ooinstall status`"),
            )),
        }
    }

    /// Once a plan, before the first step that could cost data.
    fn snapshot(&mut self) {
        let is_source =
            |host: &&Host| self.roster.member(host).is_some_and(|member| member.health.is_ok() && !member.is_learner);
        let source = self.cluster.hosts().iter().filter(is_source).min_by_key(|host| self.is_leaving[host.index]);
        match source {
            _ if std::mem::replace(&mut self.has_snapshot, true) => {}
            Some(source) => self.push(Action::Snapshot, &[source]),
            None => {
                let finding =
                    Finding::warning("no-snapshot", "this cluster has no etcd member to take a snapshot from");
                self.plan.notes.push(finding.fix("back up its data yourself before you go on"));
            }
        }
    }

    fn balance(&mut self) {
        let balancer = self.cluster.managed_hosts().find(|host| host.has(&Role::Balancer));
        self.push(Action::Playbooks(Operation::Balance), balancer.as_slice());
    }

    /// The hosts that stay or are `joining`, and whose firewall ooinstall opens.
    fn firewalled(&self, joining: &[&Host]) -> Vec<&'a Host> {
        let joining: HashSet<usize> = joining.iter().map(|host| host.index).collect();
        let stays = |host: &Host| self.is_inside[host.index] || joining.contains(&host.index);
        self.cluster
            .hosts()
            .iter()
            .filter(|host| stays(host) && self.request.firewalls.contains_key(host.connect_to()))
            .collect()
    }

    fn route(&mut self) {
        let (reachable, missed): (Vec<&Host>, Vec<&Host>) =
            self.nodes_inside().partition(|host| self.roster.facts(host).is_some());
        self.push(Action::Playbooks(Operation::Route), &reachable);
        let missed: Vec<&str> =
            missed.iter().filter(|host| !self.is_leaving[host.index]).map(|host| host.connect_to()).collect();
        if !missed.is_empty() && self.plan.notes.iter().all(|note| note.id != "left-behind") {
            self.plan.notes.push(
                Finding::warning(
                    "left-behind",
                    format!("{} cannot be reached, and will not learn of this change", list(missed)),
                )
                .fix("run `ooinstall apply` once it is back"),
            );
        }
    }

    fn configure(&mut self, joining: &[&Host]) {
        let had_dedicated =
            self.cluster.hosts().iter().any(|host| host.is_dedicated_node() && self.roster.is_inside(host));
        let masters_flip = had_dedicated != (self.wanted.topology().dedicated_nodes > 0)
            && !(joining.is_empty() && self.request.leaving.is_empty());
        let mut differing = Vec::new();
        for host in self
            .cluster
            .hosts()
            .iter()
            .filter(|host| !self.is_leaving[host.index] && !self.request.strays.contains(host.connect_to()))
        {
            let Some(node) =
                self.roster.node(host).filter(|_| self.request.configures || masters_flip && host.is_master())
            else {
                continue;
            };
            let changes = NodeSettings::to_change(host, self.wanted.topology(), node, self.journal).describe();
            if !changes.is_empty() {
                self.plan.record(host, ChangeKind::Changed, changes.join(", "));
                differing.push(host);
            }
        }
        self.push(Action::Configure, &differing);
    }
}

fn no_answer(roster: &Roster) -> Box<Finding> {
    let reasons =
        roster.live.masters.iter().filter_map(|(master, health)| Some(format!("{master}: {}", health.as_ref().err()?)));
    let reasons: Vec<String> = reasons.chain(roster.live.nodes.as_ref().err().map(ToString::to_string)).collect();
    Box::new(
        Finding::error("no-api", format!("the cluster does not answer\n{}", reasons.join("\n")))
            .fix("bring the masters back; `ooinstall status --wait` shows when they are"),
    )
}
