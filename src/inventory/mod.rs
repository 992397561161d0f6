//! Ansible inventories and host summaries: what they hold, and how they are written.

mod ini;
mod render;
mod stamp;
pub(crate) mod summary;
mod templates;

use indexmap::IndexMap;

use crate::config::{Cluster, Host, Role, Value, Vars, settings};

pub use render::Format;
pub(crate) use stamp::is_ours;
pub(crate) use templates::Template;

/// The groups and variables of a cluster.
///
/// It starts with all that the user wrote. A variant adds its groups and what it derives.
#[derive(Debug)]
pub struct Inventory<'a> {
    cluster: &'a Cluster,
    /// The group that holds every other, and the cluster's variables.
    parent: &'a str,
    user_variable: &'static str,
    vars: Vars,
    groups: IndexMap<String, Group<'a>>,
    /// By `Host::index`.
    host_vars: Vec<Vars>,
}

#[derive(Debug, Default)]
struct Group<'a> {
    hosts: Vec<&'a Host>,
    vars: Vars,
}

impl<'a> Inventory<'a> {
    /// An inventory whose shared variables go in the group `parent`, which may be `all`.
    pub fn new(cluster: &'a Cluster, parent: &'a str) -> Self {
        let user_variable =
            cluster.rules().variable_for(settings::SSH_USER).unwrap_or("ansible_user");
        let mut inventory = Self {
            cluster,
            parent,
            user_variable,
            vars: Vars::default(),
            groups: IndexMap::new(),
            host_vars: Vec::new(),
        };
        inventory.vars = inventory.translate(cluster.vars());
        inventory.vars.set_default(user_variable, Cluster::DEFAULT_USER);
        inventory.host_vars =
            cluster.hosts().iter().map(|host| inventory.translate(&host.vars)).collect();
        for host in cluster.hosts() {
            if cluster.name_of(host) != host.connect_to() && cluster.ssh_address_of(host).is_none()
            {
                inventory.set_for(host, "ansible_host", host.connect_to());
            }
            if cluster.is_local(host) {
                inventory.derive_for(host, "ansible_connection", "local");
            }
        }
        inventory
    }

    /// Adds a group of the hosts that pass `test`, in the config's order.
    pub fn group(&mut self, name: &str, test: impl Fn(&Host) -> bool) {
        let hosts = self.cluster.managed_hosts().filter(|host| test(host)).collect();
        self.groups.insert(name.to_owned(), Group { hosts, vars: Vars::default() });
    }

    /// Like [`Inventory::group`], for the group that stands for `role` and takes its variables.
    pub fn role_group(&mut self, name: &str, role: &Role, test: impl Fn(&Host) -> bool) {
        self.group(name, &test);
        let Some(vars) = self.cluster.config().roles.get(role).filter(|vars| !vars.is_empty())
        else {
            return;
        };
        // A role's variables reach all its hosts, also those that the variant keeps out of its
        // group.
        let mut holder = name.to_owned();
        if self.cluster.managed_hosts().any(|host| host.has(role) && !test(host)) {
            holder = format!("{}_role", role.name());
            self.group(&holder, |host| host.has(role) || test(host));
        }
        self.groups[&holder].vars = self.translate(vars);
    }

    /// Sets a variable for all hosts, unless the user has.
    pub fn derive(&mut self, name: &str, value: impl Into<Value>) {
        self.vars.set_default(name, value);
    }

    /// Sets a variable for one host, unless the user has: on it, on its roles, or for all.
    pub fn derive_for(&mut self, host: &Host, name: &str, value: impl Into<Value>) {
        if self.cluster.var(host, name).is_none() {
            self.set_for(host, name, value);
        }
    }

    /// Sets a variable for all hosts, to a value that already includes the user's.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.vars.set(name, value);
    }

    /// Sets a variable for one host, to a value that already includes the user's.
    pub fn set_for(&mut self, host: &Host, name: &str, value: impl Into<Value>) {
        self.host_vars[host.index].set(name, value);
    }

    /// Turns on `ansible_become` wherever the login may not be root.
    pub fn derive_become(&mut self) {
        let cluster = self.cluster;
        let needs_become = |host: &&Host| {
            cluster.is_local(host)
                || cluster
                    .user_of(host)
                    .is_some_and(|user| user.as_str() != Some(Cluster::DEFAULT_USER))
        };
        if cluster.managed_hosts().all(|host| needs_become(&host)) {
            self.derive("ansible_become", true);
        } else {
            for host in cluster.managed_hosts().filter(needs_become) {
                self.derive_for(host, "ansible_become", true);
            }
        }
    }

    /// What a host gets from the inventory itself.
    pub(crate) fn value_for<'s>(&'s self, host: &'s Host, name: &str) -> Option<&'s Value> {
        let of_role = || {
            let is_its_key = |key: &&str| self.cluster.rules().variable_for(key) == Some(name);
            let keys = [settings::PROXY_HTTP, settings::PROXY_HTTPS].into_iter().filter(is_its_key);
            [name].into_iter().chain(keys).find_map(|key| {
                self.cluster.var(host, key).filter(|own| Some(*own) != self.cluster.vars().get(key))
            })
        };
        self.host_vars[host.index].get(name).or_else(of_role).or(self.vars.get(name))
    }

    /// The hosts that a file of this name in `group_vars` is for.
    pub(crate) fn hosts_in(&self, group: &str) -> Vec<&'a Host> {
        if let Some(group) = self.groups.get(group) {
            return group.hosts.clone();
        }
        let is_in = |host: &&Host| {
            let has_role = |role: &Role| matches!(role, Role::Custom(_)) && role.name() == group;
            ["all", self.parent].contains(&group) || host.roles.iter().any(has_role)
        };
        self.cluster.managed_hosts().filter(is_in).collect()
    }

    /// Adds the groups of custom roles, after those of the variant.
    fn finish(mut self) -> Self {
        for role in self.cluster.config().roles.keys() {
            if matches!(role, Role::Custom(_)) {
                self.role_group(role.name(), role, |host| host.has(role));
            }
        }
        self
    }

    /// Gives known settings the variant's names, and the login one spelling: Ansible ranks the
    /// spellings above the levels, so a shared `ansible_ssh_user` would beat a host's
    /// `ansible_user`.
    fn translate(&self, vars: &Vars) -> Vars {
        let mut translated = Vars::default();
        for (name, value) in vars.iter() {
            if name == settings::SSH_USER {
                translated.set(self.user_variable, value.clone());
            } else if name == "ansible_user" {
                translated.set_default(self.user_variable, value.clone());
            } else if settings::find(name).is_none() {
                translated.set(name, value.clone());
            } else if let Some(variable) = self.cluster.rules().variable_for(name) {
                translated.set_default(variable, value.clone());
            }
        }
        translated
    }
}
