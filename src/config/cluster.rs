//! A config made whole: ranges expanded, and the variant's rules at hand.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use ipnet::IpNet;

use super::{Config, Endpoint, Host, Role, Rules, Topology, Value, Vars, range, settings};

/// Ansible reads either spelling of these.
pub(crate) const USER: [&str; 2] = [settings::SSH_USER, "ansible_user"];
const ADDRESS: [&str; 2] = ["ansible_ssh_host", "ansible_host"];

/// The cluster that a config describes.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// Its `hosts` are single hosts, never ranges.
    config: Config,
    rules: Rules,
    topology: Topology,
    /// Decided by the whole config, and kept by the clusters that a plan passes through.
    has_local_balancers: bool,
}

impl Cluster {
    pub(crate) const DEFAULT_USER: &str = "root";

    pub(crate) fn new(mut config: Config, rules: Rules) -> Self {
        let mut hosts = Vec::with_capacity(config.hosts.len());
        for entry in std::mem::take(&mut config.hosts) {
            if range::is_range(&entry.connect_to) {
                hosts.extend(
                    range::expand(&entry.connect_to)
                        .into_iter()
                        .map(|connect_to| Host { connect_to, ..entry.clone() }),
                );
            } else {
                hosts.push(entry);
            }
        }
        let spelling = rules.variable_for("schedulable");
        for (index, host) in hosts.iter_mut().enumerate() {
            host.index = index;
            host.schedulable = host
                .schedulable
                .or_else(|| levels(&config, host).find_map(|vars| vars.get(spelling?))?.as_bool());
        }
        let topology = Topology::of(&hosts, &rules);
        let config = Config { hosts, ..config };
        let mut cluster = Self { config, rules, topology, has_local_balancers: false };
        cluster.has_local_balancers = Endpoint::calls_for_local_balancers(&cluster);
        cluster
    }

    /// The same cluster with other hosts.
    pub(crate) fn with_hosts(&self, change: impl FnOnce(&mut Vec<Host>)) -> Self {
        let mut config = self.config.clone();
        change(&mut config.hosts);
        self.with_config(config, self.rules.clone())
    }

    /// The same cluster, with the same way to its API, as another config describes it.
    pub(crate) fn with_config(&self, config: Config, rules: Rules) -> Self {
        Self { has_local_balancers: self.has_local_balancers, ..Self::new(config, rules) }
    }

    /// The same cluster with only the hosts that pass `test`.
    pub(crate) fn only(&self, test: impl Fn(&Host) -> bool) -> Self {
        self.with_hosts(|hosts| hosts.retain(test))
    }

    /// One host for each entry of the file, so that a range is reported once; but Jinja may
    /// have given each of its hosts other values.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &Host> {
        self.hosts()
            .chunk_by(|a, b| a.entry.is_some() && a.entry == b.entry && a.vars == b.vars)
            .map(|same| &same[0])
    }

    /// The hosts by each of their own names, in lower case.
    pub(crate) fn by_name(&self) -> HashMap<String, &Host> {
        self.hosts()
            .iter()
            .flat_map(|host| host.own_names().map(move |name| (name.to_ascii_lowercase(), host)))
            .collect()
    }

    /// Whether there are two masters, and losing either would stop the cluster.
    pub(crate) fn has_fragile_pair(&self) -> bool {
        let are_all_of_etcd =
            self.topology.etcd_members == 2 && self.etcd_members().all(Host::is_master);
        self.topology.masters == 2 && (are_all_of_etcd || !self.rules.allows_two_masters)
    }

    /// Every host, in the config's order.
    pub fn hosts(&self) -> &[Host] {
        &self.config.hosts
    }

    /// What a [`Host`] needs to answer for its parts.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The release to install.
    pub fn version(&self) -> &str {
        &self.rules.version
    }

    /// The masters, in the config's order.
    pub fn masters(&self) -> impl Iterator<Item = &Host> {
        self.hosts().iter().filter(|host| host.is_master())
    }

    /// The load balancer, installed by us or preconfigured.
    pub fn balancer(&self) -> Option<&Host> {
        self.hosts().iter().find(|host| host.has(&Role::Balancer))
    }

    /// The host that clients reach the API at: the balancer, or else the first master.
    pub fn api_front(&self) -> Option<&Host> {
        Some(self.endpoint()?.machine)
    }

    /// The name or address that nodes reach the API by.
    pub fn api_host(&self) -> Option<&str> {
        self.endpoint()?.host()
    }

    pub(crate) fn endpoint(&self) -> Option<Endpoint<'_>> {
        Endpoint::of(self)
    }

    /// Whether each host reaches the masters through a balancer of its own.
    pub(crate) fn has_local_balancers(&self) -> bool {
        self.has_local_balancers
    }

    /// The address that moves between the masters, if the variant can keep one.
    pub(crate) fn virtual_ip(&self) -> Option<IpAddr> {
        self.rules.variable_for(settings::VIRTUAL_IP)?;
        self.setting(settings::VIRTUAL_IP)?.as_str()?.parse().ok()
    }

    /// The balancer, if the playbooks install it.
    pub(crate) fn managed_balancer(&self) -> Option<&Host> {
        self.balancer().filter(|balancer| balancer.is_managed())
    }

    /// Every variable that the user set for this host.
    pub(crate) fn variables_of<'a>(&'a self, host: &'a Host) -> BTreeMap<&'a str, &'a Value> {
        let mut variables = BTreeMap::new();
        for (name, value) in levels(&self.config, host).flat_map(Vars::iter) {
            variables.entry(name).or_insert(value);
        }
        variables
    }

    /// The variable that the user set for this host: on it, on one of its roles, or for all.
    pub fn var<'a>(&'a self, host: &'a Host, name: &str) -> Option<&'a Value> {
        self.any_var(host, &[name])
    }

    /// Each value that the user gave a variable for this host, strongest first.
    pub(crate) fn layers_of<'a>(
        &'a self,
        host: &'a Host,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Value> {
        levels(&self.config, host).filter_map(move |vars| vars.get(name))
    }

    /// Like [`Cluster::var`], with each level's map merged over those of the weaker ones.
    pub(crate) fn merged_var(&self, host: &Host, name: &str) -> Option<Value> {
        self.layers_of(host, name).cloned().reduce(|stronger, weaker| stronger.over(weaker))
    }

    /// The variables and settings under `deployment`.
    pub fn vars(&self) -> &Vars {
        &self.config.vars
    }

    /// The host's name in the inventory.
    pub fn name_of<'a>(&self, host: &'a Host) -> &'a str {
        if self.rules.names_hosts_by_hostname { host.internal_name() } else { host.connect_to() }
    }

    /// The host's labels on top of the map that the user set as `variable`. `None` if the host has
    /// no labels, or if the user's value is something that only Ansible can read.
    pub fn merged_labels(&self, host: &Host, variable: &str) -> Option<Value> {
        if host.labels.is_empty() {
            return None;
        }
        let mut merged = match self.var(host, variable) {
            None => Vec::new(),
            Some(Value::Map(pairs)) => pairs.clone(),
            Some(_) => return None,
        };
        merged.retain(|(key, _)| host.labels().all(|(own, _)| key.as_str() != Some(own)));
        merged.extend(host.labels().map(|(key, value)| (key.into(), value.into())));
        Some(Value::Map(merged))
    }

    /// Where a key outside `hosts` stands in the file, for [`Finding::at`](crate::Finding::at).
    pub fn span(&self, key: &str) -> crate::report::Span {
        self.config.span(key)
    }

    /// A known top-level key, such as `variant_subtype`.
    pub fn option(&self, key: &str) -> Option<&str> {
        self.config.option(key)
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    /// The rules that the variant gave for this release.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The hosts that are contacted: all but a preconfigured balancer.
    pub fn managed_hosts(&self) -> impl Iterator<Item = &Host> {
        self.hosts().iter().filter(|host| host.is_managed())
    }

    /// The etcd members, in the config's order.
    pub fn etcd_members(&self) -> impl Iterator<Item = &Host> {
        self.hosts().iter().filter(|host| host.is_etcd_member(&self.topology))
    }

    /// Like [`Cluster::var`], for a variable with several spellings.
    pub(crate) fn any_var<'a>(&'a self, host: &'a Host, spellings: &[&str]) -> Option<&'a Value> {
        levels(&self.config, host).find_map(|vars| spellings.iter().find_map(|name| vars.get(name)))
    }

    /// A setting or variable that holds for the whole cluster. The variant's own name for it wins.
    pub fn setting(&self, key: &str) -> Option<&Value> {
        let shared = |name: &str| {
            self.config
                .roles
                .get(&Role::Master)
                .and_then(|vars| vars.get(name))
                .or(self.config.vars.get(name))
        };
        match self.rules.variable_for(key) {
            Some(variable) => shared(variable).or(settings::find(key).and_then(|_| shared(key))),
            None => shared(key),
        }
    }

    /// The range of pods: the user's, or else the default of the [`Rules`].
    pub fn pod_cidr(&self) -> Option<IpNet> {
        self.setting(settings::POD_CIDR)
            .map_or(self.rules.pod_cidr, |range| range.as_str()?.parse().ok())
    }

    /// The range of services, likewise.
    pub fn service_cidr(&self) -> Option<IpNet> {
        self.setting(settings::SERVICE_CIDR)
            .map_or(self.rules.service_cidr, |range| range.as_str()?.parse().ok())
    }

    /// The port of the API.
    pub fn api_port(&self) -> u16 {
        self.setting("api_port")
            .and_then(|port| port.as_str()?.parse().ok())
            .unwrap_or(self.rules.api_port)
    }

    pub(crate) fn api_url(&self) -> Option<String> {
        self.endpoint()?.url()
    }

    /// What a host reaches without the proxy: the user's exclusions, and all that is inside the
    /// cluster.
    pub(crate) fn unproxied(&self) -> String {
        let mut direct =
            indexmap::IndexSet::from(["localhost", "127.0.0.1", ".svc", ".cluster.local"]);
        direct.extend(self.setting(settings::PROXY_EXCLUDE).and_then(Value::as_str));
        direct.extend(self.api_host());
        for host in self.hosts().iter().filter(|host| !host.is_dedicated_node()) {
            direct.extend(host.ip().into_iter().chain([host.internal_name()]));
        }
        direct.extend(self.hosts().iter().filter_map(Host::ip));
        let ranges =
            self.pod_cidr().into_iter().chain(self.service_cidr()).map(|range| range.to_string());
        direct.into_iter().map(str::to_owned).chain(ranges).collect::<Vec<_>>().join(",")
    }

    /// The login, if the user named one.
    pub(crate) fn user_of<'a>(&'a self, host: &'a Host) -> Option<&'a Value> {
        self.any_var(host, &USER)
    }

    /// The login of a host that names none; `None` if that depends on its roles, or on Ansible.
    pub(crate) fn usual_user(&self) -> Option<&str> {
        let named_in = |vars: &Vars| USER.iter().any(|name| vars.get(name).is_some());
        if self.config.roles.values().any(named_in) {
            return None;
        }
        let named = USER.iter().find_map(|name| self.vars().get(name));
        named.map_or(Some(Self::DEFAULT_USER), Value::as_str)
    }

    /// Where SSH connects, if the user named something other than `connect_to`.
    pub(crate) fn ssh_address_of<'a>(&'a self, host: &'a Host) -> Option<&'a Value> {
        self.any_var(host, &ADDRESS)
    }

    /// Whether the host is this machine, reached without SSH.
    pub fn is_local(&self, host: &Host) -> bool {
        match self.var(host, "ansible_connection") {
            Some(connection) => connection.as_str() == Some("local"),
            None => host.connect_to().eq_ignore_ascii_case("localhost"),
        }
    }
}

/// The places that set a host's variables, strongest first. As in Ansible, of two groups the one
/// later in the alphabet wins.
fn levels<'a>(config: &'a Config, host: &'a Host) -> impl Iterator<Item = &'a Vars> {
    let mut roles: Vec<_> = host
        .roles
        .iter()
        .filter_map(|role| config.roles.get_key_value(role))
        .filter(|(_, vars)| !vars.is_empty())
        .collect();
    roles.sort_by_key(|(role, _)| std::cmp::Reverse(role.name()));
    [&host.vars].into_iter().chain(roles.into_iter().map(|(_, vars)| vars)).chain([&config.vars])
}
