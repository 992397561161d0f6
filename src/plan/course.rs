//! A plan in the making. It follows who is in the cluster and in etcd after each step, so that
//! every step is made with its own view, its method and its guard.

use std::collections::HashSet;
use std::rc::Rc;

use super::settings::Pending;
use super::{
    Action, Change, ChangeKind, Guard, Health, Method, NodeSettings, OperationWork, Plan,
    Refusable, Roster, Seat, SettingChange, Step, View, refuse,
};
use crate::config::{Cluster, Host, Value, Version};
use crate::inventory::summary;
use crate::observed::{Node, Openings, managed_firewall, peers};
use crate::report::Finding;
use crate::variants::{Firewall, Job, LeavingMember, Operation, PodRange, Profile, Variant};

pub(super) struct Course<'a> {
    pub roster: &'a Roster<'a>,
    pub variant: &'a dyn Variant,
    pub profile: Profile,
    /// The master that the next step works through.
    pub lead: &'a Host,
    pub changes: Vec<Change>,
    pub setting_changes: Vec<SettingChange>,
    pub pending: Option<Pending<'a>>,
    /// The hosts that have joined with settings that may not be the config's.
    pub joined_in_doubt: Vec<&'a Host>,
    pub holds: Vec<Finding>,
    pub notes: Vec<Finding>,
    /// The hosts that are down at this point. The steps that wait share it until it changes.
    excused: Rc<HashSet<String>>,
    pub demands_version: bool,
    pub is_upkeep: bool,
    /// A later step moves the API to the config's balancer.
    pub is_balancer_to_come: bool,
    /// The masters do not yet keep the config's virtual address, or still keep another.
    pub is_virtual_ip_to_come: bool,
    /// etcd after the steps so far.
    pub seats: Vec<Seat>,
    steps: Vec<Step>,
    /// By `Host::index`.
    standings: Vec<Standing>,
    is_leaving: Vec<bool>,
    /// Kept until a host comes or goes.
    view: Option<Rc<View>>,
    /// The oldest version that a node reports.
    running_version: Option<String>,
    has_snapshot: bool,
    meets_firewalld: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Outside,
    Inside,
    /// Inside since a step of this plan.
    Joined,
    /// Taken out by this plan, and never asked anything again.
    Gone,
}

impl<'a> Course<'a> {
    pub fn new(
        roster: &'a Roster<'a>,
        variant: &'a dyn Variant,
        lead: &'a Host,
        is_inside: impl Fn(&Host) -> bool,
    ) -> Self {
        let hosts = roster.cluster.hosts();
        let versions = roster
            .live
            .nodes
            .iter()
            .flatten()
            .filter_map(|node| Version::parse(node.version.as_deref()?));
        Self {
            roster,
            variant,
            profile: variant.profile(),
            lead,
            changes: Vec::new(),
            setting_changes: Vec::new(),
            pending: Pending::of(roster, &variant.profile()),
            joined_in_doubt: Vec::new(),
            holds: Vec::new(),
            notes: Vec::new(),
            excused: Rc::default(),
            demands_version: true,
            is_upkeep: false,
            is_balancer_to_come: false,
            is_virtual_ip_to_come: roster.needs_other_virtual_ip(),
            seats: roster.seats(),
            steps: Vec::new(),
            standings: hosts
                .iter()
                .map(|host| if is_inside(host) { Standing::Inside } else { Standing::Outside })
                .collect(),
            is_leaving: vec![false; hosts.len()],
            view: None,
            running_version: versions.min().map(|version| version.to_string()),
            has_snapshot: false,
            meets_firewalld: (roster.survey.values().flatten())
                .any(|facts| facts.firewall == Some(Firewall::Firewalld)),
        }
    }

    pub fn finish(mut self) -> Plan {
        let end = self.view();
        let pod_ranges = self.pod_ranges();
        let Self {
            changes,
            setting_changes: settings,
            steps,
            holds,
            notes,
            excused,
            demands_version,
            is_upkeep,
            is_virtual_ip_to_come,
            ..
        } = self;
        Plan {
            refusals: Vec::new(),
            workloads: Vec::new(),
            changes,
            settings,
            steps,
            holds,
            notes,
            excused,
            demands_version,
            is_upkeep,
            is_virtual_ip_to_come,
            pod_ranges,
            end,
        }
    }

    fn pod_ranges(&self) -> Option<Vec<PodRange>> {
        let roster = self.roster;
        let has_node = |host: &&Host| !self.has_joined(host) && roster.node(host).is_some();
        if !self.nodes_inside().iter().all(has_node) {
            return None;
        }
        let leaving = roster.cluster.hosts().iter().filter(|host| self.is_leaving(host));
        let leaving: HashSet<&String> =
            leaving.filter_map(|host| Some(&roster.node(host)?.name)).collect();
        let staying =
            roster.live.nodes.iter().flatten().filter(|node| !leaving.contains(&node.name));
        let range_of = |node: &Node| {
            Some(PodRange {
                node: node.name.clone(),
                range: node.pod_range?,
                address: node.address?,
            })
        };
        Some(staying.filter_map(range_of).collect())
    }

    pub fn is_inside(&self, host: &Host) -> bool {
        matches!(self.standings[host.index], Standing::Inside | Standing::Joined)
    }

    pub fn has_joined(&self, host: &Host) -> bool {
        self.standings[host.index] == Standing::Joined
    }

    pub fn is_leaving(&self, host: &Host) -> bool {
        self.is_leaving[host.index]
    }

    /// The hosts that are in the cluster at this point, and have a kubelet.
    pub fn nodes_inside(&self) -> Vec<&'a Host> {
        let cluster = self.roster.cluster;
        cluster
            .hosts()
            .iter()
            .filter(|host| self.is_inside(host) && host.has_kubelet(cluster.topology()))
            .collect()
    }

    pub fn has_step(&self, test: impl Fn(&Action) -> bool) -> bool {
        self.steps.iter().any(|step| test(&step.action))
    }

    pub fn will_leave(&mut self, host: &Host) {
        self.is_leaving[host.index] = true;
        self.view = None;
    }

    pub fn enter(&mut self, host: &Host) {
        if !self.is_inside(host) {
            self.standings[host.index] = Standing::Joined;
            self.view = None;
        }
    }

    pub fn leave(&mut self, host: &Host) {
        self.standings[host.index] = Standing::Gone;
        self.seats.retain(|seat| !seat.is_on(host.connect_to()));
        self.view = None;
    }

    /// Adds a step, unless it has no host to work on.
    pub fn push(&mut self, action: Action, hosts: &[&Host]) {
        if !hosts.is_empty() {
            self.add(action, hosts, None);
        }
    }

    /// Likewise, for a step that stops, adds or removes a master or an etcd member if it has a
    /// guard.
    pub fn push_guarded(
        &mut self,
        action: Action,
        hosts: &[&Host],
        guard: Option<Guard>,
    ) -> Refusable<()> {
        if hosts.is_empty() {
            return Ok(());
        }
        let guard = if guard.is_some() && self.has_etcd()? { guard } else { None };
        if let Some(guard) = &guard {
            guard.check(&self.seats)?;
        }
        self.add(action, hosts, guard);
        Ok(())
    }

    /// Adds a step for the variant's task or playbooks, and returns whether this needs any.
    pub fn play(
        &mut self,
        operation: Operation,
        hosts: &[&Host],
        guard: Option<Guard>,
    ) -> Refusable<bool> {
        let view = self.view();
        let listed: Vec<&Host> =
            hosts.iter().filter_map(|host| view.listed_host(host.connect_to())).collect();
        if listed.is_empty() {
            return Ok(false);
        }
        let Some(lead) = view.listed_host(self.lead.connect_to()) else {
            return refuse(no_master());
        };
        let member = match hosts {
            [host] => self.roster.member(host),
            _ => None,
        };
        let job = Job {
            operation,
            cluster: &view.listed,
            hosts: listed,
            lead,
            running_version: self.running_version.clone(),
            member: member.map(|member| LeavingMember {
                id: member.id.clone(),
                peer_url: member.peer_url.clone(),
            }),
            meets_firewalld: self.meets_firewalld,
        };
        let as_finding = |error: anyhow::Error| {
            error.downcast().unwrap_or_else(|error| Finding::error("", format!("{error:#}")))
        };
        let method = match self.profile.engine {
            Some(engine) => engine.task_for(&job).map_err(as_finding)?.map(Method::Task),
            None => {
                let playbooks = self.variant.playbooks(&job).map_err(as_finding)?;
                (!playbooks.is_empty()).then_some(Method::Playbooks(playbooks))
            }
        };
        let Some(method) = method else { return Ok(false) };
        if self.profile.needs_every_host && operation != Operation::LeaveDead {
            self.refuse_silent_hosts(&view.listed)?;
        }
        let installs =
            matches!(operation, Operation::Install | Operation::AddMaster | Operation::AddNodes);
        let stamps = if installs { self.stamps_of_newcomers(hosts)? } else { Vec::new() };
        self.push_guarded(
            Action::Operate(OperationWork { operation, method, stamps }),
            hosts,
            guard,
        )?;
        Ok(true)
    }

    fn refuse_silent_hosts(&self, listed: &Cluster) -> Refusable<()> {
        for host in listed.managed_hosts() {
            if let Some(Err(why)) = self.roster.survey.get(host.connect_to()) {
                let variant = self.profile.name;
                let message = format!("{variant} stops at any host that does not answer: {why}");
                let finding = Finding::error("unreachable", message).on(host.connect_to());
                return refuse(
                    finding.fix("bring it back, or take it out with `ooinstall remove --dead`"),
                );
            }
        }
        Ok(())
    }

    /// The host is down, and no wait holds that against it.
    pub fn excuse(&mut self, host: &Host) {
        Rc::make_mut(&mut self.excused).insert(host.connect_to().to_owned());
    }

    /// A step has mended the host, so from here on it must be healthy.
    pub fn expect_health(&mut self, host: &Host) {
        if self.excused.contains(host.connect_to()) {
            Rc::make_mut(&mut self.excused).remove(host.connect_to());
        }
    }

    /// Waits for the masters, etcd and the nodes of these hosts. A new master's node is not among
    /// them: it turns Ready only later, with its pod routes.
    pub fn await_health(&mut self, hosts: &[&Host]) {
        let follows_upgrade =
            self.steps.last().and_then(Step::operation) == Some(Operation::Upgrade);
        let health = Health {
            excused: Rc::clone(&self.excused),
            demands_version: follows_upgrade,
            is_balancer_to_come: self.is_balancer_to_come,
        };
        self.add(Action::AwaitHealth(health), hosts, None);
    }

    /// Whether the running cluster has an etcd. If it has, it must have answered.
    pub fn has_etcd(&self) -> Refusable<bool> {
        let roster = self.roster;
        let cluster = self.roster.cluster;
        let Err(why) = &roster.live.etcd else { return Ok(true) };
        let is_embedded = cluster.rules().embeds_store
            && cluster.masters().filter(|master| roster.is_inside(master)).count() == 1;
        if is_embedded || cluster.topology().etcd_members == 0 {
            return Ok(false);
        }
        let message = format!(
            "etcd's members cannot be read, so no control-plane host can safely be touched: {why}"
        );
        refuse(
            Finding::error("quorum", message)
                .fix(format!("see `ooinstall diagnose`.\n{}", roster.record.way_back())),
        )
    }

    /// Once a plan, before the first step that could cost data.
    pub fn snapshot(&mut self) {
        if self.has_snapshot {
            return;
        }
        self.has_snapshot = true;
        let roster = self.roster;
        let is_source = |host: &&Host| {
            roster.member(host).is_some_and(|member| !member.is_learner)
                && roster.etcd_health(host).is_ok()
        };
        match roster
            .cluster
            .hosts()
            .iter()
            .filter(is_source)
            .min_by_key(|host| self.is_leaving(host))
        {
            Some(source) => self.push(Action::Snapshot, &[source]),
            None => {
                let finding = Finding::warning(
                    "no-snapshot",
                    "this cluster has no etcd member to take a snapshot from",
                );
                self.notes.push(finding.fix("back up its data yourself before you go on"));
            }
        }
    }

    /// The rules of each host whose firewall is ours to open, for the cluster as it is now, and
    /// `joining`.
    pub fn openings(&self, joining: &[&Host]) -> Vec<(&'a Host, Openings)> {
        let Roster { cluster, survey, family, .. } = *self.roster;
        let is_joining: HashSet<usize> = joining.iter().map(|host| host.index).collect();
        let members = || {
            cluster
                .hosts()
                .iter()
                .filter(|host| self.is_inside(host) || is_joining.contains(&host.index))
        };
        let peers = peers(cluster, survey, members());
        let of = |host: &'a Host| {
            let facts = self.roster.facts(host).filter(|facts| facts.firewall.is_some())?;
            let needs = self.variant.requirements(cluster, host);
            managed_firewall(facts, &needs)?;
            Some((host, Openings::of(cluster, survey, family, host, &needs, &peers)?))
        };
        // A node whose machine was wiped, or is another tool's, is not ours to change.
        let may_change = |host: &&Host| {
            self.roster.is_ours(host)
                || !self.roster.is_inside(host)
                || is_joining.contains(&host.index)
        };
        members().filter(may_change).filter_map(of).collect()
    }

    pub fn open_firewalls(&mut self, openings: Vec<(&Host, Openings)>) {
        let (hosts, openings): (Vec<&Host>, Vec<Openings>) = openings.into_iter().unzip();
        self.push(Action::Firewall(openings), &hosts);
    }

    pub fn note_change(&mut self, host: &Host, kind: ChangeKind, detail: impl Into<String>) {
        self.changes.push(Change {
            host: host.connect_to().to_owned(),
            kind,
            detail: detail.into(),
            shown: None,
        });
    }

    /// With the host's parts in `cluster` as the detail.
    pub fn note_parts(&mut self, host: &Host, kind: ChangeKind, cluster: &Cluster) {
        self.changes.push(Change {
            host: host.connect_to().to_owned(),
            kind,
            detail: summary::parts(host, cluster.topology()).join(", "),
            shown: Some(summary::describe(host, cluster)),
        });
    }

    /// Gives these nodes the config's labels, taints and schedulability, and says what that changes
    /// on those that can be seen now.
    pub fn configure(&mut self, hosts: &[&Host]) {
        let roster = self.roster;
        let topology = self.roster.cluster.topology();
        let Some(access) = self.variant.access(roster.cluster) else { return };
        for host in hosts {
            let Some(node) = roster.node(host) else { continue };
            let changes = NodeSettings::to_change(
                roster.cluster,
                host,
                topology,
                node,
                roster.record,
                &access,
            )
            .describe();
            if !changes.is_empty() {
                self.note_change(host, ChangeKind::Changed, changes.join(", "));
            }
        }
        self.push(Action::Configure(topology.clone()), hosts);
    }

    pub fn note_renames(&mut self, hosts: &[&Host]) {
        let cluster = self.roster.cluster;
        let is_declined =
            cluster.setting("renames_machines").and_then(Value::as_bool) == Some(false);
        if !self.profile.renames_machines || is_declined {
            return;
        }
        for host in hosts {
            let wanted = cluster.name_of(host);
            if let Some(Ok(facts)) = self.roster.survey.get(host.connect_to())
                && let Some(present) = &facts.hostname
                && present != wanted
            {
                self.note_change(
                    host,
                    ChangeKind::Changed,
                    format!("the machine is renamed from {present} to {wanted}"),
                );
            }
        }
    }

    /// For hosts that are about to be set up again, which gives them the pinned versions.
    pub fn note_new_runtimes(&mut self, hosts: &[&Host]) {
        let spelled = |versions: &str| versions.replacen(' ', " with runc ", 1);
        for host in hosts {
            let Some(product) = self.roster.product(host) else { continue };
            let Some(present) = &product.runtime_archives else { continue };
            let wanted = self.variant.requirements(self.roster.cluster, host).runtime_archives;
            if let Some(wanted) = wanted.filter(|wanted| wanted != present) {
                let detail = format!(
                    "containerd {} restarts as {}; pods keep running",
                    spelled(present),
                    spelled(&wanted)
                );
                self.note_change(host, ChangeKind::Changed, detail);
            }
        }
    }

    pub fn view(&mut self) -> Rc<View> {
        if let Some(view) = &self.view {
            return Rc::clone(view);
        }
        // A host that is out of the cluster already may have yet to be cleaned.
        let is_present = |host: &Host| {
            self.is_inside(host)
                || self.is_leaving(host) && self.standings[host.index] != Standing::Gone
        };
        let of = |test: &dyn Fn(&Host) -> bool| {
            self.roster.cluster.with_hosts(|hosts| {
                hosts.retain(|host| is_present(host) && test(host));
                // Playbooks treat the first master as the founder, so new ones come last.
                hosts.sort_by_key(|host| self.standings[host.index] != Standing::Inside);
            })
        };
        let view =
            Rc::new(View::new(of(&|_| true), of(&|host| !host.is_stray || self.is_leaving(host))));
        self.view = Some(Rc::clone(&view));
        view
    }

    fn add(&mut self, action: Action, hosts: &[&Host], guard: Option<Guard>) {
        let hosts = hosts.iter().map(|host| host.connect_to().to_owned()).collect();
        let lead = self.lead.connect_to().to_owned();
        let view = self.view();
        self.steps.push(Step { action, hosts, lead, guard, view });
    }
}

pub(super) fn no_master() -> Finding {
    Finding::error("no-master", "no healthy control-plane host would remain")
        .fix("add or repair a control-plane host first")
}
