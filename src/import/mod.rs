//! From what Ansible read in an inventory to a config that gives it the same again.
//!
//! A [`Listing`] becomes a [`Draft`], which the variant's [`Importer`] adjusts. `placement` then
//! finds each variable's level in the config, and `compare` and `jinja` judge the result.

mod compare;
mod draft;
mod jinja;
mod listing;
mod placement;
mod slips;

use crate::config::Role;

pub use draft::Draft;
pub(crate) use draft::DraftHost;
pub(crate) use jinja::Evaluated;
pub(crate) use listing::{Listing, TwoListings};

/// Lets `ooinstall import` read a variant's inventories.
///
/// Every variable goes into the config as it is, unless [`Importer::adopt`] takes it. An import is
/// refused if the variant's inventory would then differ from the original in a group or a value.
pub trait Importer {
    /// What the groups mean.
    fn layout(&self) -> Layout;

    /// Whether an inventory that has the layout's masters is this variant's.
    fn recognizes(&self, _draft: &Draft) -> bool {
        true
    }

    /// Takes what the config has keys of its own for, such as the version, and reports mistakes.
    fn adopt(&self, _draft: &mut Draft) {}
}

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
        }
    }

    /// The group of a role, followed by its old names.
    pub(crate) fn groups_of(&self, role: &Role) -> Vec<&'static str> {
        let current = self.roles.iter().filter(|(_, own)| own == role).map(|(group, _)| *group);
        current.flat_map(|group| self.spellings(group)).collect()
    }

    /// The hosts that groups lack under their current names, or until the playbooks have run.
    pub(crate) fn missing_members(&self, listing: &Listing) -> Vec<(&'static str, Vec<String>)> {
        let renamed = self.old_names.iter().map(|(old, new)| (*new, vec![*old]));
        let children =
            self.implied_children.iter().flat_map(|child| self.spellings(child)).collect();
        let lacking = |(group, sources): (&'static str, Vec<&str>)| {
            let present = listing.members(group);
            let hosts = sources.iter().flat_map(|source| listing.members(source));
            let hosts: Vec<_> =
                hosts.filter(|host| !present.contains(host)).map(str::to_owned).collect();
            (!hosts.is_empty()).then_some((group, hosts))
        };
        renamed.chain(self.parent.map(|parent| (parent, children))).filter_map(lacking).collect()
    }

    fn spellings(&self, group: &'static str) -> impl Iterator<Item = &'static str> {
        let old = self.old_names.iter().filter(move |(_, new)| *new == group).map(|(old, _)| *old);
        [group].into_iter().chain(old)
    }

    fn current_name<'a>(&self, group: &'a str) -> &'a str {
        self.old_names.iter().find(|(old, _)| *old == group).map_or(group, |(_, new)| new)
    }
}
