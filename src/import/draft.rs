//! The cluster's hosts as the inventory has them, on their way into a config.

use indexmap::{IndexMap, IndexSet};

use super::{Layout, Listing, TwoListings};
use crate::config::{Fact, Host, Role, Value, Vars, names};
use crate::report::{Finding, Span, excerpt, list};

/// An inventory that is being imported.
#[derive(Debug)]
pub struct Draft {
    pub(crate) hosts: Vec<DraftHost>,
    /// The version that the user named, or else the one that the inventory tells.
    pub(crate) version: Option<String>,
    /// The whole inventory, with every host's variables.
    pub(crate) original: Listing,
    /// Known settings that no single variable stands for.
    pub(crate) settings: Vars,
    /// A load balancer that the inventory names, but does not install.
    pub(crate) balancer: Option<String>,
    /// By current name.
    pub(super) groups: IndexMap<String, DraftGroup>,
    /// The groups' names as they were written.
    written_groups: IndexSet<String>,
    /// Every role, with the group that it comes from.
    pub(super) roles: IndexMap<Role, String>,
    pub(super) layout: Layout,
    /// Variables that need not come back as they were.
    pub(super) dropped: IndexSet<String>,
    pub(super) findings: Vec<Finding>,
    /// The text of the inventory and of its files of variables, for pointing into.
    pub(super) text: String,
}

#[derive(Debug, Default)]
pub(super) struct DraftGroup {
    pub members: IndexSet<String>,
    pub has_children: bool,
    pub vars: Vars,
}

#[derive(Debug)]
pub(crate) struct DraftHost {
    /// Its name in the inventory.
    pub name: String,
    /// Its entry in the config, so far without variables.
    pub entry: Host,
    /// The variables that are still to be placed.
    pub vars: Vars,
    /// Those that were written on the host itself.
    pub(super) own: Vars,
    /// What the new inventory must give it.
    pub(super) expected: Vars,
}

impl Draft {
    /// Whether the inventory declares this group.
    pub fn has_group(&self, name: &str) -> bool {
        self.groups.contains_key(name)
    }

    /// A variable, from the first host that has it. Masters come first.
    pub fn var(&self, name: &str) -> Option<&Value> {
        self.hosts.iter().find_map(|host| host.vars.get(name))
    }

    /// Makes this variable the config's `variant_version`, which the variant derives it from again.
    pub fn take_version(&mut self, variable: &str) {
        let Some(own) = self.var(variable).filter(|own| own.as_str().is_some()).cloned() else {
            return;
        };
        let found = own.as_str().unwrap_or_default();
        let version = self.version.get_or_insert_with(|| found.to_owned());
        if version.trim_start_matches('v') != found.trim_start_matches('v') {
            let message = format!("`{variable}` was {}, and becomes {version}", excerpt(found, 40));
            self.report_on(variable, Finding::warning("changed-version", message));
        }
        self.discard(variable, |value| *value == own);
    }

    /// Tells the user something; an error refuses the import.
    pub fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// `ordered` gives the hosts of the masters' or etcd's group in the inventory's order.
    pub(crate) fn new(
        reading: &TwoListings,
        layout: Layout,
        ordered: [Vec<String>; 2],
        text: &str,
    ) -> Self {
        let mut groups = IndexMap::<String, DraftGroup>::new();
        let mut declared: IndexSet<&String> = reading.written.groups.keys().collect();
        declared.extend(reading.written.groups.values().flat_map(|group| &group.children));
        let written_groups = declared.iter().map(|name| (*name).clone()).collect();
        for name in declared.into_iter().filter(|name| *name != "ungrouped") {
            let group = groups.entry(layout.current_name(name).to_owned()).or_default();
            group.members.extend(reading.written.members(name).into_iter().map(str::to_owned));
            if let Some(written) = reading.written.groups.get(name) {
                group.has_children |= !written.children.is_empty();
                for (name, value) in written.vars.iter() {
                    group.vars.set(name, value.clone());
                }
            }
        }
        for (group, target) in &layout.joining {
            let hosts = reading.written.members(group).into_iter().map(str::to_owned);
            groups.entry((*target).to_owned()).or_default().members.extend(hosts);
        }
        let joined_by_parent = join_rest_of_parent(&mut groups, &layout);
        let inside = layout.roles.iter().map(|(group, _)| group).chain(layout.other_members);
        let inside = inside
            .filter_map(|group| groups.get(*group))
            .flat_map(|group| group.members.iter().cloned());
        let [masters, members] = ordered;
        let mut order = merged_order(masters, &members);
        let keeps_etcd_order = order.iter().filter(|name| members.contains(name)).eq(&members);
        order.extend(inside);
        let host = |name: String| {
            let vars = reading.effective.host_vars.get(&name).cloned().unwrap_or_default();
            let own = reading.written.host_vars.get(&name).cloned().unwrap_or_default();
            DraftHost { entry: Host::new(&name, []), name, expected: vars.clone(), vars, own }
        };
        let mut draft = Self {
            hosts: order.into_iter().map(host).collect(),
            version: None,
            original: Listing::default(),
            written_groups,
            settings: Vars::default(),
            balancer: None,
            groups,
            roles: IndexMap::new(),
            layout,
            dropped: IndexSet::new(),
            findings: Vec::new(),
            text: text.to_owned(),
        };
        draft.assign_roles();
        draft.findings.extend(joined_by_parent);
        if !keeps_etcd_order {
            let message = format!(
                "etcd was listed as {}, and now follows the control plane's order",
                list(&members)
            );
            draft.report(
                Finding::warning("reordered", message).fix("a config lists its hosts only once"),
            );
        }
        draft
    }

    fn assign_roles(&mut self) {
        let built_in = self.layout.roles.clone();
        for (group, role) in &built_in {
            self.add_role(role.clone(), group);
        }
        let is_taken = |name: &str| {
            name == "all"
                || Some(name) == self.layout.parent
                || built_in.iter().any(|(group, _)| *group == name)
        };
        let is_ours =
            |group: &DraftGroup| self.hosts.iter().any(|host| group.members.contains(&host.name));
        let custom = self.groups.iter().filter(|(name, group)| !is_taken(name) && is_ours(group));
        for group in custom.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            let is_usable = matches!(Role::named(&group), Role::Custom(_))
                && names::is_identifier(&group, "-.");
            let name =
                if is_usable { group.clone() } else { format!("group_{}", identifier(&group)) };
            if !is_usable {
                let message = format!(
                    "the group `{group}` becomes `{name}`, since a custom role cannot have its name"
                );
                self.report_on(&group, Finding::warning("renamed-group", message));
            }
            self.add_role(Role::Custom(name), &group);
        }
    }

    /// Gives the hosts of a group a role, which takes the group's variables.
    pub(crate) fn add_role(&mut self, role: Role, group: &str) {
        let members = self.groups.get(group).map(|group| &group.members);
        let hosts = self
            .hosts
            .iter_mut()
            .filter(|host| members.is_some_and(|members| members.contains(&host.name)));
        for host in hosts {
            host.entry.roles.push(role.clone());
        }
        self.roles.insert(role, group.to_owned());
    }

    /// Whether the inventory declares a group by this very name, and not by an old one.
    pub(crate) fn spells_group(&self, name: &str) -> bool {
        self.written_groups.contains(name)
    }

    pub(crate) fn group_names(&self) -> impl Iterator<Item = &str> {
        self.written_groups.iter().map(String::as_str)
    }

    /// Leaves it to the config's rules who has a role that the inventory gives nobody.
    pub(crate) fn leave_implied(&mut self, role: &Role) {
        if !self.hosts.iter().any(|host| host.entry.has(role)) {
            self.roles.shift_remove(role);
        }
    }

    /// Takes a host out of a group that it should not have been in.
    pub(crate) fn expel(&mut self, host: &str, group: &str) {
        if let Some(group) = self.groups.get_mut(group) {
            group.members.shift_remove(host);
        }
    }

    /// The variables that were written on a group.
    pub(crate) fn vars_of(&self, group: &str) -> Vars {
        self.groups.get(group).map(|group| group.vars.clone()).unwrap_or_default()
    }

    pub(crate) fn has_dedicated_nodes(&self) -> bool {
        self.hosts.iter().any(|host| host.entry.is_dedicated_node())
    }

    /// Removes a variable for good, wherever its value passes `test`. Returns whether any did.
    pub(crate) fn discard(&mut self, name: &str, test: impl Fn(&Value) -> bool) -> bool {
        let mut is_found = false;
        for host in self.hosts.iter_mut().filter(|host| host.vars.get(name).is_some_and(&test)) {
            host.vars.remove(name);
            host.expected.remove(name);
            is_found = true;
        }
        self.dropped.extend(is_found.then(|| name.to_owned()));
        is_found
    }

    /// Moves a map of labels to the hosts' `node_labels`, unless it is only ever shared.
    pub(crate) fn take_labels(&mut self, variable: &str, test: impl Fn(&Host) -> bool) {
        if self.hosts.iter().any(|host| host.own.get(variable).is_some()) {
            for host in self.hosts.iter_mut().filter(|host| test(&host.entry)) {
                host.take_labels(variable);
            }
        }
    }

    /// Reports on a name, pointing at it. This says more than a warning of a placeholder there.
    pub(crate) fn report_on(&mut self, name: &str, finding: Finding) {
        let span = self.span(name);
        self.findings.retain(|earlier| (earlier.id, earlier.span) != ("placeholder", span));
        self.report(finding.at(span));
    }

    /// Where a word first stands outside a comment.
    pub(super) fn span(&self, word: &str) -> Span {
        self.places(word).next().map_or(Span::NOWHERE, |at| Span::new(at, word.len()))
    }

    /// Where a variable gets this value, since another line may set it in vain.
    pub(super) fn span_of_setting(&self, name: &str, value: &Value) -> Span {
        let gives_it = |at: &usize| {
            let rest = self.text[at + name.len()..].lines().next().unwrap_or_default();
            value.as_str().is_some_and(|text| rest.contains(text))
        };
        self.places(name).find(gives_it).map_or(self.span(name), |at| Span::new(at, name.len()))
    }

    fn places(&self, word: &str) -> impl Iterator<Item = usize> {
        let is_inner = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let stands_alone = move |at: &usize| {
            let (before, after) = (&self.text[..*at], &self.text[at + word.len()..]);
            let line = before.rsplit('\n').next().unwrap_or_default();
            !before.ends_with(is_inner)
                && !after.starts_with(is_inner)
                && !line.trim_start().starts_with(['#', ';'])
        };
        self.text.match_indices(word).map(|(at, _)| at).filter(stands_alone)
    }
}

impl DraftHost {
    /// Moves a variable to one of the host's keys, if it is fit for that as it stands.
    pub fn take_fact(&mut self, variable: &str, fact: Fact) {
        let Some(Value::Text(text)) = self.vars.get(variable) else { return };
        if fact.check(text).is_ok_and(|checked| checked == *text) && text != "None" {
            self.entry.set_fact(fact, Some(text.clone()));
            self.vars.remove(variable);
        }
    }

    /// Takes a variable that will come back as this equivalent value.
    pub fn take_as(&mut self, variable: &str, equivalent: Value) {
        self.vars.remove(variable);
        self.expected.set(variable, equivalent);
    }

    /// Gives the host a variable that makes no difference to it, so that a role can hold it.
    pub fn take_on(&mut self, variable: &str, value: &Value) {
        self.vars.set(variable, value.clone());
        self.expected.set(variable, value.clone());
    }

    fn take_labels(&mut self, variable: &str) -> Option<()> {
        let Value::Map(pairs) = self.vars.get(variable)? else { return None };
        let label = |(key, value): &(Value, Value)| {
            let value = match value {
                // The playbooks have Python print it.
                Value::Bool(true) => "True",
                Value::Bool(false) => "False",
                other => other.as_str()?,
            };
            names::label(key.as_str()?, value).ok()?;
            Some((key.as_str()?.to_owned(), value.to_owned()))
        };
        self.entry.labels = pairs
            .iter()
            .map(label)
            .collect::<Option<Vec<_>>>()
            .filter(|labels| !labels.is_empty())?;
        self.take_as(variable, Value::map(self.entry.labels()));
        Some(())
    }
}

/// Makes a node of each host that the playbooks would join only for being in the parent group.
fn join_rest_of_parent(
    groups: &mut IndexMap<String, DraftGroup>,
    layout: &Layout,
) -> Option<Finding> {
    let parent = layout.parent.filter(|_| layout.joins_all_of_parent)?;
    let (nodes, _) = layout.roles.iter().find(|(_, role)| *role == Role::Node)?;
    let with_kubelet = layout.roles.iter().filter(|(_, role)| *role != Role::Etcd);
    let settled = with_kubelet.map(|(group, _)| *group).chain(layout.other_members.iter().copied());
    let settled: Vec<&DraftGroup> = settled
        .chain(layout.outside.iter().map(String::as_str))
        .filter_map(|group| groups.get(group))
        .collect();
    let is_open = |host: &&String| !settled.iter().any(|group| group.members.contains(*host));
    let rest: Vec<String> = groups.get(parent)?.members.iter().filter(is_open).cloned().collect();
    if rest.is_empty() {
        return None;
    }
    let message =
        format!("the playbooks join all of `{parent}`, so these are nodes too: {}", list(&rest));
    groups.entry((*nodes).to_owned()).or_default().members.extend(rest);
    Some(Finding::note("also-nodes", message))
}

/// One order that keeps the masters', and etcd's too if the two agree.
fn merged_order(masters: Vec<String>, members: &[String]) -> IndexSet<String> {
    let mut order = IndexSet::from_iter(masters);
    for (at, member) in members.iter().enumerate() {
        if !order.contains(member) {
            let next = members[at..].iter().find_map(|later| order.get_index_of(later));
            order.shift_insert(next.unwrap_or(order.len()), member.clone());
        }
    }
    order
}

pub(super) fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
