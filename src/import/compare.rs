//! Whether the new inventory tells Ansible the same as the old one.

use indexmap::{IndexMap, IndexSet};

use super::{Draft, Listing};
use crate::config::{Role, Vars};
use crate::report::{Finding, list};

impl Draft {
    /// An error for all that would be lost or changed, and a note of what is added.
    pub(crate) fn compare(&self, generated: &Listing) -> Vec<Finding> {
        let mut findings: Vec<_> = self
            .roles
            .iter()
            .filter_map(|(role, group)| self.compare_group(role, group, generated))
            .collect();
        let (mut changed, mut added) =
            (IndexMap::<&str, Vec<&str>>::new(), IndexMap::<&str, Vec<&str>>::new());
        let no_vars = Vars::default();
        for host in &self.hosts {
            let new = generated.host_vars.get(&host.name).unwrap_or(&no_vars);
            for (name, _) in host.expected.iter().filter(|(name, old)| new.get(name) != Some(old)) {
                changed.entry(name).or_default().push(&host.name);
            }
            for (name, _) in new.iter().filter(|(name, _)| {
                host.expected.get(name).is_none() && !self.dropped.contains(*name)
            }) {
                added.entry(name).or_default().push(&host.name);
            }
        }
        for (name, hosts) in changed {
            let message = format!(
                "a config cannot give {} the same `{name}` as the inventory does",
                list(hosts)
            );
            let fix = "ooinstall reads this name or value in its own way; rename or quote it, or remove it for the import";
            findings.push(Finding::error("would-change", message).at(self.span(name)).fix(fix));
        }
        if let Some(hosts) = added.shift_remove("ansible_user") {
            let message =
                format!("the inventory names no login for {}, so root is assumed", list(hosts));
            findings.push(
                Finding::warning("assumed-login", message)
                    .fix("set `ansible_ssh_user` in the config"),
            );
        }
        if !added.is_empty() {
            let message = format!("the new inventory also sets {}", list(added.keys()));
            findings.push(
                Finding::note("added-variables", message).fix("`ooinstall inventory` shows it"),
            );
        }
        findings
    }

    fn compare_group(&self, role: &Role, group: &str, generated: &Listing) -> Option<Finding> {
        let name = if matches!(role, Role::Custom(_)) { role.name() } else { group };
        let was_member =
            |host: &&str| self.groups.get(group).is_some_and(|group| group.members.contains(*host));
        let old: IndexSet<&str> =
            self.hosts.iter().map(|host| host.name.as_str()).filter(was_member).collect();
        let new = generated.members(name);
        let different = list(old.symmetric_difference(&new));
        if old == new {
            return None;
        }
        match role {
            Role::Etcd if old.is_empty() => Some(
                Finding::warning(
                    "assumed-etcd",
                    format!("`{name}` has no hosts, so etcd is assumed to run on {different}"),
                )
                .fix("if it does not, check the version, or give its hosts the `etcd` role"),
            ),
            _ => Some(
                Finding::error(
                    "would-change",
                    format!("a config cannot keep the group `{name}` as it is for {different}"),
                )
                .at(self.span(group))
                .fix("check the hosts of this group; if they are right, import without them and add them by hand"),
            ),
        }
    }
}
