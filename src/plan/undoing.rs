//! Which parts of its config a plan passes on, and so which of others' changes it would undo.

use std::collections::{BTreeMap, HashSet};

use super::{Action, ChangeKind, Plan, Roster, Step};
use crate::config::{NODE_TAINTS, settings};
use crate::record::{ChangeId, ConfigKey, History, KeyPlace};
use crate::report::{excerpt, list};
use crate::variants::{Operation, Profile};

const NODE_KEYS: [&str; 3] = ["node_labels", NODE_TAINTS, "schedulable"];
const SHOWN_CHANGES: usize = 5;

/// What a plan's steps read from the config. Hosts are named by `connect_to`.
#[derive(Default)]
pub(crate) struct PlanReach<'a> {
    added: HashSet<&'a str>,
    /// Those that the config lacks, by the `connect_to` that they had.
    pruned: HashSet<&'a str>,
    /// Those that get their variables.
    set_up: HashSet<&'a str>,
    /// Those that get their labels, taints and schedulability.
    configured: HashSet<&'a str>,
    /// The variable that lists add-ons, and the paths of those that are applied or removed.
    addons: (&'static str, Vec<String>),
    /// The variables that its other operations and firewall rules read.
    of_network: &'static [&'static str],
    moves_endpoint: bool,
    /// The variable of the virtual address, and whether the address becomes the config's.
    virtual_ip: (&'static str, bool),
}

impl<'a> PlanReach<'a> {
    pub fn of(plan: &'a Plan, roster: &Roster<'a>, profile: &Profile) -> Self {
        let mut reach = Self { added: plan.hosts(ChangeKind::Added).collect(), ..Self::default() };
        let removed: HashSet<&str> = plan.hosts(ChangeKind::Removed).collect();
        let strays = roster.cluster.hosts().iter().filter(|host| host.is_stray);
        let pruned: HashSet<&str> =
            strays.map(|stray| stray.connect_to()).filter(|name| removed.contains(name)).collect();
        for (connect_to, identity) in &roster.record.hosts {
            if identity.node.as_deref().is_some_and(|node| pruned.contains(node)) {
                reach.pruned.insert(connect_to);
            }
        }
        let addons = profile.engine.map_or("", |engine| engine.variables().addons);
        let paths = plan.addons().into_iter().map(|addon| format!("{addons}.{}", addon.name));
        reach.addons = (addons, paths.collect());

        let places_it = |step: &Step| step.operation() == Some(Operation::PlaceVirtualIp);
        reach.virtual_ip = (
            roster.cluster.rules().variable_for(settings::VIRTUAL_IP).unwrap_or_default(),
            plan.steps.iter().any(places_it) && !plan.is_virtual_ip_to_come,
        );

        for step in &plan.steps {
            let hosts = step.hosts.iter().map(String::as_str);
            let installs = matches!(
                step.operation(),
                Some(
                    Operation::Install
                        | Operation::AddMaster
                        | Operation::AddEtcd
                        | Operation::AddNodes
                        | Operation::Upgrade
                        | Operation::Regroup
                )
            );
            // An add-on's Jinja may read any variable.
            if installs || matches!(step.action, Action::Settings(_) | Action::Addon(_)) {
                reach.set_up.extend(hosts);
            } else if matches!(step.action, Action::Configure(_)) {
                reach.configured.extend(hosts);
            }
            if let (Action::Operate(_) | Action::Firewall(_), Some(engine)) =
                (&step.action, profile.engine)
            {
                reach.of_network = engine.variables().of_network;
            }
            reach.moves_endpoint |= step.operation() == Some(Operation::MoveEndpoint);
        }
        reach
    }

    /// `values` are the subject's old and new one.
    pub fn passes_on(&self, subject: &ConfigKey, values: [Option<u32>; 2]) -> bool {
        let host = match &subject.place {
            KeyPlace::Host(host) => Some(host.as_str()),
            _ => None,
        };
        let is_among =
            |hosts: &HashSet<&str>| host.map_or(!hosts.is_empty(), |host| hosts.contains(host));
        let is_configured = is_among(&self.configured) || is_among(&self.added);
        if subject.is_host_itself() {
            let is_balancer = values.contains(&Some(ConfigKey::BALANCER));
            is_among(&self.added) || is_among(&self.pruned) || is_balancer && self.moves_endpoint
        } else if subject.is_within(self.addons.0) {
            self.addons.1.iter().any(|addon| subject.is_within(addon))
        } else if subject.is_within(self.virtual_ip.0) {
            self.virtual_ip.1
        } else if NODE_KEYS.iter().any(|key| subject.is_within(key)) {
            is_configured
        } else if subject.is_within("roles") {
            is_configured || is_among(&self.set_up)
        } else {
            is_among(&self.set_up) || self.of_network.iter().any(|name| subject.is_within(name))
        }
    }
}

/// A line for each of the changes that these values would undo, newest first.
pub(crate) fn describe_undone(history: &History, values: &[(&ConfigKey, Option<u32>)]) -> String {
    let mut by_change = BTreeMap::<ChangeId, Vec<String>>::new();
    for (subject, wanted) in values {
        let Some(entry) = history.entries.get(*subject) else { continue };
        let verb = match (entry.value, wanted) {
            (None, _) => "removed",
            (_, None) => "added",
            _ => "changed",
        };
        let subject = excerpt(&subject.to_string(), 200);
        by_change.entry(entry.change).or_default().push(format!("{verb} {subject}"));
    }
    let line = |(change, edits): (&ChangeId, &Vec<String>)| {
        let author = history.changes.get(change).cloned().unwrap_or_default();
        let time = jiff::Timestamp::from_millisecond(*change).unwrap_or_default();
        let time = time.strftime("%F %T UTC");
        format!("`{}` by {} at {time}: {}", author.command, author.by, list(edits))
    };
    let mut lines: Vec<String> = by_change.iter().rev().take(SHOWN_CHANGES).map(line).collect();
    if by_change.len() > SHOWN_CHANGES {
        lines.push(format!("and {} more before those", by_change.len() - SHOWN_CHANGES));
    }
    lines.join("\n")
}
