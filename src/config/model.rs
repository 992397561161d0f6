//! The config as written, whichever format it was read from.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::{Fact, Host, Role, Value, Vars, emit, range};
use crate::report::{Secrets, Span};

pub(super) const FORMAT: &str = "v2";

/// Anything may be missing: the wizard starts from a partial config.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    pub variant: Option<String>,
    pub variant_version: Option<String>,
    /// The other top-level keys: `variant_subtype`, paths, and those that we only keep.
    pub top: Vars,
    /// Under `deployment`: known settings and Ansible variables alike.
    pub vars: Vars,
    pub roles: IndexMap<Role, Vars>,
    pub hosts: Vec<Host>,
    /// Where the keys outside `hosts` stand in the file.
    pub(super) spans: HashMap<String, Span>,
}

impl Config {
    pub fn span(&self, key: &str) -> Span {
        self.spans.get(key).copied().unwrap_or_default()
    }

    /// A known top-level key, such as `ansible_log_path`.
    pub fn option(&self, key: &str) -> Option<&str> {
        self.top.get(key)?.as_str()
    }

    /// The cluster's name. One that is not fit for a file and a kubeconfig context has no effect.
    pub fn name(&self) -> Option<&str> {
        self.option("name").filter(|name| is_cluster_name(name))
    }

    /// The config as a new file in the current format.
    pub fn to_yaml(&self) -> String {
        let mut deployment = self.vars.clone();
        deployment.set("hosts", Value::list(self.hosts.iter().map(|host| host_keys(host).to_value())));
        if !self.roles.is_empty() {
            deployment.set("roles", self.roles_value());
        }
        let mut top = self.top_keys();
        top.set("deployment", deployment.to_value());
        emit::document(&top.iter().map(|(key, value)| (key.into(), value.clone())).collect::<Vec<_>>())
    }

    /// Gives the named host an entry of its own, splitting the range that holds it, and returns
    /// the entry's position.
    pub fn single_out(&mut self, connect_to: &str) -> Option<usize> {
        let (at, names, position) = self.hosts.iter().enumerate().find_map(|(at, entry)| {
            let names = range::expand(&entry.connect_to);
            let position = names.iter().position(|name| name == connect_to)?;
            Some((at, names, position))
        })?;
        let fold = |names: &[String]| range::compress(names.iter().map(String::as_str));
        let before = fold(&names[..position]);
        let own = at + before.len();
        let patterns = before.into_iter().chain([connect_to.to_owned()]).chain(fold(&names[position + 1..]));
        let whole = Host { entry: None, ..self.hosts[at].clone() };
        let mut parts: Vec<Host> = patterns.map(|connect_to| Host { connect_to, ..whole.clone() }).collect();
        // The entry in the file, with its comments, goes on as a part that is not singled out.
        let heir = usize::from(own == at && parts.len() > 1);
        parts[heir].entry = self.hosts[at].entry;
        self.hosts.splice(at..=at, parts);
        Some(own)
    }

    /// What remains of a range keeps its entry in the file, and so its comments.
    pub fn remove_hosts(&mut self, leaving: &HashSet<String>) {
        let remainder = |entry: Host| {
            let names = range::expand(&entry.connect_to);
            let staying: Vec<&str> = names.iter().filter(|name| !leaving.contains(*name)).map(String::as_str).collect();
            if staying.len() == names.len() {
                return vec![entry];
            }
            let part = |(at, connect_to)| Host {
                connect_to,
                entry: if at == 0 { entry.entry } else { None },
                ..entry.clone()
            };
            range::compress(staying).into_iter().enumerate().map(part).collect()
        };
        self.hosts = std::mem::take(&mut self.hosts).into_iter().flat_map(remainder).collect();
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        let levels = [&self.top, &self.vars]
            .into_iter()
            .chain(self.roles.values())
            .chain(self.hosts.iter().map(|host| &host.vars));
        for vars in levels {
            vars.collect_secrets(&mut secrets);
        }
        secrets
    }

    pub(super) fn top_keys(&self) -> Vars {
        let mut keys = Vars::default();
        keys.set("version", FORMAT);
        for (key, value) in [("variant", &self.variant), ("variant_version", &self.variant_version)] {
            if let Some(value) = value {
                keys.set(key, value.as_str());
            }
        }
        for (key, value) in self.top.iter() {
            keys.set(key, value.clone());
        }
        keys
    }

    pub(super) fn roles_value(&self) -> Value {
        Value::map(self.roles.iter().map(|(role, vars)| (role.name(), vars.to_value())))
    }
}

fn is_cluster_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    name.len() <= 63 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_allowed)
}

pub(super) fn host_keys(host: &Host) -> Vars {
    let mut keys = Vars::default();
    keys.set("connect_to", host.connect_to());
    for fact in Fact::ALL {
        if let Some(value) = host.fact(fact) {
            keys.set(fact.key(), value);
        }
    }
    keys.set("roles", Value::list(host.roles.iter().map(Role::name)));
    if host.preconfigured {
        keys.set("preconfigured", true);
    }
    if let Some(flag) = host.schedulable {
        keys.set("schedulable", flag);
    }
    if !host.labels.is_empty() {
        keys.set("node_labels", Value::map(host.labels()));
    }
    for (name, value) in host.vars.iter() {
        keys.set(name, value.clone());
    }
    keys
}
