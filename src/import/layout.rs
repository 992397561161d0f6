//! Which of an inventory's groups stand for which role.

use indexmap::IndexSet;

use super::group_names::{Likeness, NameJudge};
use super::{Draft, Listing};
use crate::config::Role;

/// The groups of a variant's inventories. Start from [`Layout::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layout {
    /// The group that stands for each role. Any other group of the cluster's hosts becomes a custom
    /// role.
    pub roles: Vec<(&'static str, Role)>,
    /// The group that holds the others and the cluster's variables, if that is not `all`.
    pub parent: Option<&'static str>,
    /// Obsolete names of groups, each with its successor.
    pub old_names: &'static [(&'static str, &'static str)],
    /// Variables that are a mistake unless every master and node has them.
    pub cluster_variables: &'static [&'static str],
    /// Variables whose usual values look odd, and do no harm.
    pub(crate) harmless: &'static [&'static str],
    /// Groups whose hosts belong to the cluster even if they have no built-in role.
    pub(crate) other_members: &'static [&'static str],
    /// Groups whose hosts the playbooks put in `parent` themselves, so that its `group_vars` apply.
    pub(crate) implied_children: &'static [&'static str],
    /// Its names for groups are everyone's, so any other variant that fits comes first.
    pub(crate) is_last_resort: bool,
    /// Whether an inventory that it recognizes can be no other variant's.
    pub(crate) is_certain: fn(&Draft) -> bool,
    /// Whether the playbooks make a node of every host in `parent`.
    pub(crate) joins_all_of_parent: bool,
    /// Set if a group may have any name that says its role: the words, such as `k8s`, that may
    /// stand before or after that.
    pub(crate) products: &'static [&'static str],

    // The rest is about one inventory, and comes from `fitted`.
    /// Groups that are a role's by another name.
    renamed: Vec<(String, &'static str)>,
    /// Groups that stay as they are, and whose hosts also join a role's.
    pub(super) joining: Vec<(String, &'static str)>,
    /// Those of them whose hosts come first.
    leading: Vec<String>,
    /// Groups that the user says are not the cluster's.
    pub(super) outside: Vec<String>,
}

impl Layout {
    /// A layout with only these groups.
    pub fn new(roles: impl IntoIterator<Item = (&'static str, Role)>) -> Self {
        Self {
            roles: roles.into_iter().collect(),
            parent: None,
            old_names: &[],
            cluster_variables: &[],
            harmless: &[],
            other_members: &[],
            implied_children: &[],
            is_last_resort: false,
            is_certain: |_| true,
            joins_all_of_parent: false,
            products: &[],
            renamed: Vec::new(),
            joining: Vec::new(),
            leading: Vec::new(),
            outside: Vec::new(),
        }
    }

    /// Adds what the user has said of this inventory's groups, and what their names say.
    pub(crate) fn fitted(mut self, listing: &Listing, choices: &[GroupChoice]) -> Self {
        for choice in choices {
            let target = self.roles.iter().find(|(_, role)| Some(role) == choice.role.as_ref());
            match target {
                Some((target, _)) => self.joining.push((choice.group.clone(), target)),
                None => self.outside.push(choice.group.clone()),
            }
        }
        if !self.products.is_empty() {
            for (target, role) in self.roles.clone() {
                self.guess_groups(listing, &role, target);
            }
        }
        self
    }

    fn guess_groups(&mut self, listing: &Listing, role: &Role, target: &'static str) {
        let judge = NameJudge::new(role, target, self.products);
        let open = listing.groups.keys().filter(|group| !self.has_meaning(group));
        let mut found: Vec<_> = open.filter_map(|group| Some((judge.of(group)?, group))).collect();
        let masters = listing.members_of_all(&self.groups_of(&Role::Master));
        let has_all_masters =
            |group: &str| masters.iter().all(|host| listing.members(group).contains(host.as_str()));
        // Beside `workers`, `k8s_nodes` is the whole cluster. So it comes last.
        found.sort_by_key(|(likeness, group)| {
            (*role == Role::Node && has_all_masters(group), *likeness)
        });

        for (likeness, group) in found {
            let (hosts, present) = (listing.members(group), self.hosts_with(listing, role));
            let is_fit = match role {
                // A config has one balancer, on a host of its own.
                Role::Balancer => {
                    let others =
                        [Role::Master, Role::Node].map(|own| self.hosts_with(listing, &own));
                    present.is_empty()
                        && hosts.len() == 1
                        && others.iter().all(|own| own.is_disjoint(&hosts))
                }
                Role::Node if has_all_masters(group) => present.is_empty(),
                _ => likeness != Likeness::Perhaps || present.is_empty(),
            };
            let entry = (group.clone(), target);
            match likeness {
                _ if !is_fit => {}
                Likeness::Same | Likeness::Perhaps => self.renamed.push(entry),
                _ if hosts.is_subset(&present) => {}
                Likeness::FirstPart => {
                    self.leading.push(group.clone());
                    self.joining.push(entry);
                }
                Likeness::LaterPart => self.joining.push(entry),
            }
        }
    }

    fn hosts_with<'a>(&self, listing: &'a Listing, role: &Role) -> IndexSet<&'a str> {
        self.groups_of(role).into_iter().flat_map(|group| listing.members(group)).collect()
    }

    fn has_meaning(&self, group: &str) -> bool {
        self.stands_for_role(group)
            || self.parent == Some(group)
            || self.joining.iter().any(|(own, _)| own == group)
            || self.outside.iter().any(|own| own == group)
    }

    pub(crate) fn stands_for_role(&self, group: &str) -> bool {
        self.roles.iter().any(|(own, _)| *own == self.current_name(group))
    }

    /// Whether the inventory may be for any playbooks, so that nothing but its words tells which
    /// hosts they joined.
    pub(super) fn is_guessed(&self) -> bool {
        self.is_last_resort || !self.renamed.is_empty()
    }

    /// The groups whose hosts have a role, in the order that these hosts keep.
    pub(crate) fn groups_of(&self, role: &Role) -> Vec<&str> {
        let current = self.roles.iter().filter(|(_, own)| own == role).map(|(group, _)| *group);
        let mut groups: Vec<&str> = current.flat_map(|group| self.sources(group)).collect();
        groups.sort_by_key(|group| !self.leading.iter().any(|own| own == group));
        groups
    }

    /// The hosts that groups lack under their current names, or until the playbooks have run.
    pub(crate) fn missing_members(&self, listing: &Listing) -> Vec<(&'static str, Vec<String>)> {
        let renamed = self.renames().map(|(old, new)| (new, vec![old]));
        let children = self.implied_children.iter().flat_map(|child| self.sources(child)).collect();
        let lacking = |(group, sources): (&'static str, Vec<&str>)| {
            let present = listing.members(group);
            let hosts = sources.iter().flat_map(|source| listing.members(source));
            let hosts: Vec<_> =
                hosts.filter(|host| !present.contains(host)).map(str::to_owned).collect();
            (!hosts.is_empty()).then_some((group, hosts))
        };
        renamed.chain(self.parent.map(|parent| (parent, children))).filter_map(lacking).collect()
    }

    /// Each group that gets another name, with that name.
    pub(super) fn renames(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let guessed = self.renamed.iter().map(|(old, new)| (old.as_str(), *new));
        self.old_names.iter().copied().chain(guessed)
    }

    /// The group, and all whose hosts end up in it.
    fn sources(&self, group: &'static str) -> impl Iterator<Item = &str> {
        let joining = self.joining.iter().map(|(own, target)| (own.as_str(), *target));
        let others = self.renames().chain(joining).filter(move |(_, target)| *target == group);
        [group].into_iter().chain(others.map(|(own, _)| own))
    }

    pub(super) fn current_name<'a>(&self, group: &'a str) -> &'a str {
        self.renames().find(|(old, _)| *old == group).map_or(group, |(_, new)| new)
    }
}

/// What the user says of a group.
#[derive(Clone, Debug)]
pub(crate) struct GroupChoice {
    pub group: String,
    /// `None` if being in it makes no host a part of the cluster.
    pub role: Option<Role>,
}
