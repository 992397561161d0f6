//! Puts each variable at the widest level of the config that leaves every host its value.

use indexmap::{IndexMap, IndexSet};

use super::draft::{DraftGroup, identifier};
use super::{Draft, DraftHost};
use crate::config::{Config, Fact, HOST_KEYS, Host, Role, Rules, Value, Vars, range, settings};
use crate::report::{Finding, list};

/// Under `deployment` these are not variables.
const DEPLOYMENT_KEYS: [&str; 5] = ["hosts", "roles", "variant", "variant_version", "connect_to"];
const LOGIN: &str = "ansible_user";

impl Draft {
    /// The config, so far without its variant and version.
    pub(crate) fn place(&mut self) -> Config {
        let mut config = Config::default();
        config.vars = self.settings.clone();
        config.hosts = self.hosts.iter().map(|host| host.entry.clone()).collect();
        let has_role =
            |role: &Role| self.hosts.iter().map(|host| host.entry.has(role)).collect::<Vec<_>>();
        let members: IndexMap<&Role, Vec<bool>> =
            self.roles.keys().map(|role| (role, has_role(role))).collect();
        config.roles = self.roles.keys().map(|role| (role.clone(), Vars::default())).collect();
        let mut names: IndexSet<&str> =
            self.hosts.iter().flat_map(|host| host.vars.iter()).map(|(name, _)| name).collect();
        names.sort_unstable();
        for name in names {
            self.place_variable(name, &members, &mut config);
        }
        // These wait for the first host of their role.
        for (role, _) in members.iter().filter(|(_, members)| !members.contains(&true)) {
            config.roles[*role] = self.vars_of(&self.roles[*role]);
        }
        config.roles.retain(|role, vars| matches!(role, Role::Custom(_)) || !vars.is_empty());
        self.shelter_reserved_names(&mut config);
        config.hosts = fold_ranges(std::mem::take(&mut config.hosts));
        if let Some(name) = &self.balancer {
            let mut balancer = Host::new(name, [Role::Balancer]);
            balancer.preconfigured = true;
            config.hosts.push(balancer);
        }
        config
    }

    fn place_variable(
        &self,
        name: &str,
        members: &IndexMap<&Role, Vec<bool>>,
        config: &mut Config,
    ) {
        let everyone: Vec<_> = self.hosts.iter().collect();
        let shared = if DEPLOYMENT_KEYS.contains(&name) {
            None
        } else {
            self.shared_value(name, &everyone, None)
        };
        if let Some(value) = shared {
            config.vars.set(name, value.clone());
        }
        let mut from_roles: Vec<Vec<&Value>> = vec![Vec::new(); self.hosts.len()];
        for (role, has_role) in members {
            let positions = || (0..self.hosts.len()).filter(|at| has_role[*at]);
            let hosts: Vec<_> = positions().map(|at| &self.hosts[at]).collect();
            let group = self.groups.get(&self.roles[*role]);
            let Some(value) =
                self.shared_value(name, &hosts, group).filter(|value| Some(*value) != shared)
            else {
                continue;
            };
            // A built-in role keeps what its own group had, for the hosts that get the role later.
            let is_own = !matches!(role, Role::Custom(_))
                && group.is_some_and(|group| group.vars.get(name).is_some());
            if is_own || positions().any(|at| !from_roles[at].contains(&value)) {
                config.roles[*role].set(name, value.clone());
                for at in positions() {
                    from_roles[at].push(value);
                }
            }
        }
        for ((host, entry), inherited) in self.hosts.iter().zip(&mut config.hosts).zip(from_roles) {
            let Some(value) = host.vars.get(name) else { continue };
            // Where two roles disagree, the host settles it.
            let inherits = if inherited.is_empty() {
                shared == Some(value)
            } else {
                inherited.iter().all(|other| *other == value)
            };
            if !inherits {
                entry.vars.set(name, value.clone());
            }
        }
    }

    /// The value that these hosts can share: one that was written on their own group or on one
    /// above them all, or else one that each of them repeats.
    fn shared_value<'a>(
        &'a self,
        name: &str,
        hosts: &[&'a DraftHost],
        own: Option<&'a DraftGroup>,
    ) -> Option<&'a Value> {
        let values: Vec<&Value> =
            hosts.iter().map(|host| host.vars.get(name)).collect::<Option<_>>()?;
        let is_above = |(group_name, group): &(&String, &DraftGroup)| {
            let is_parent = group.has_children || Some(group_name.as_str()) == self.layout.parent;
            is_parent
                && group.vars.get(name).is_some()
                && hosts.iter().all(|host| group.members.contains(&host.name))
        };
        let above = self.groups.iter().filter(is_above).map(|(_, group)| group);
        let written = own.into_iter().chain(above).filter_map(|group| group.vars.get(name));
        let uses = |value: &&Value| values.iter().filter(|own| *own == value).count();
        if let Some(value) = written
            .filter(|value| uses(value) > 0)
            .min_by_key(|value| std::cmp::Reverse(uses(value)))
        {
            return Some(value);
        }
        let is_for_cluster =
            own.is_none() && (name == LOGIN || self.layout.cluster_variables.contains(&name));
        let is_for_role = self.roles.values().any(|group| {
            self.groups.get(group).is_some_and(|group| group.vars.get(name).is_some())
        });
        let may_repeat = is_for_cluster || values.len() > 1 && !is_for_role;
        values.first().copied().filter(|first| may_repeat && uses(first) == values.len())
    }

    /// On a host, names such as `hostname` and `node` are the config's own keys. In a role they are
    /// not.
    fn shelter_reserved_names(&mut self, config: &mut Config) {
        let roles = Role::BUILT_IN;
        let mut sheltered = IndexSet::new();
        for (host, entry) in self.hosts.iter().zip(&mut config.hosts) {
            let mut vars = Vars::default();
            for name in HOST_KEYS.into_iter().chain(roles.iter().map(Role::name)) {
                let is_same_as_key =
                    name == "containerized" && matches!(entry.vars.get(name), Some(Value::Bool(_)));
                if !is_same_as_key && let Some(value) = entry.vars.remove(name) {
                    vars.set(name, value);
                    sheltered.insert(format!("`{name}`"));
                }
            }
            if !vars.is_empty() {
                let role = Role::Custom(format!("host_{}", identifier(&host.name)));
                entry.roles.push(role.clone());
                config.roles.insert(role, vars);
            }
        }
        if !sheltered.is_empty() {
            let message = format!(
                "a config's hosts have keys of their own called {}, so such variables are kept in roles named host_...",
                list(sheltered)
            );
            self.report(Finding::note("reserved-name", message));
        }
    }

    /// Gives the cluster's variables the config's names for them, where it has one, and puts those
    /// first.
    pub(crate) fn name_settings(config: &mut Config, rules: &Rules) {
        let mut named = Vars::default();
        for setting in &settings::ALL {
            let variable = if setting.key == settings::SSH_USER {
                Some(LOGIN)
            } else {
                rules.variable_for(setting.key)
            };
            let Some(variable) = variable else { continue };
            let Some(Value::Text(text)) = config.vars.get(variable) else { continue };
            if (setting.check)(text).is_ok_and(|checked| checked == *text)
                && text != "None"
                && !text.is_empty()
            {
                named.set(setting.key, text.as_str());
                config.vars.remove(variable);
            }
        }
        for (name, value) in config.vars.iter() {
            named.set(name, value.clone());
        }
        config.vars = named;
    }
}

/// Joins neighbours that differ only in a number.
fn fold_ranges(hosts: Vec<Host>) -> Vec<Host> {
    let is_alike = |a: &Host, b: &Host| {
        let has_facts = |host: &Host| Fact::ALL.into_iter().any(|fact| host.fact(fact).is_some());
        !has_facts(a)
            && !has_facts(b)
            && (&a.roles, a.schedulable, &a.labels, &a.vars)
                == (&b.roles, b.schedulable, &b.labels, &b.vars)
    };
    let fold = |alike: &[Host]| {
        let patterns = range::compress(alike.iter().map(Host::connect_to));
        let entry = |pattern| {
            let mut host = alike[0].clone();
            host.connect_to = pattern;
            host
        };
        patterns.into_iter().map(entry).collect::<Vec<_>>()
    };
    hosts.chunk_by(is_alike).flat_map(fold).collect()
}
