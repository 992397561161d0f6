//! Whether a variable with the same Jinja also has the same value after the import.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::{Draft, Listing};
use crate::config::{Value, Vars, names};
use crate::report::{Finding, list};

/// Jinja with one of these words is never evaluated: it reads files, runs programs, or gives
/// another value each time.
const UNSAFE_WORDS: [&str; 14] = [
    "lookup",
    "query",
    "q",
    "fileglob",
    "random",
    "random_mac",
    "shuffle",
    "now",
    "strftime",
    "password_hash",
    "vault",
    "inventory_dir",
    "inventory_file",
    "playbook_dir",
];
/// Each variable on each host costs Ansible a process.
const MOST_HOSTS: usize = 10;

/// Two inventories, and what to ask of both.
pub(crate) struct JinjaTrial {
    pub old: String,
    pub new: String,
    pub hosts: Vec<String>,
    pub variables: Vec<String>,
}

/// A digest for each variable and host, where Ansible could work one out.
pub(crate) type Evaluated = BTreeMap<(String, String), String>;

impl Draft {
    /// `None` if no variable holds Jinja that can be evaluated.
    pub(crate) fn jinja_trial(&self, generated: &Listing) -> Option<JinjaTrial> {
        // One host stands for all that have its roles and its Jinja.
        let mut kinds = IndexMap::new();
        let mut variables = IndexSet::new();
        for host in &self.hosts {
            let jinja = host.expected.iter().filter(|(name, value)| {
                names::is_identifier(name, "") && defused(value).any(&Value::is_left_to_ansible)
            });
            let jinja: Vec<_> = jinja.collect();
            if !jinja.is_empty() {
                variables.extend(jinja.iter().map(|(name, _)| (*name).to_owned()));
                kinds.entry(format!("{:?} {jinja:?}", host.entry.roles)).or_insert(&host.name);
            }
        }
        let hosts: Vec<_> = kinds.into_values().take(MOST_HOSTS).cloned().collect();
        if hosts.is_empty() {
            return None;
        }
        let mut old = self.original.clone();
        for host in &self.hosts {
            // What the import changes on purpose, such as the version, has been said.
            let mut vars = host.expected.clone();
            let new = generated.host_vars.get(&host.name).into_iter().flat_map(Vars::iter);
            for (name, value) in new.filter(|(name, _)| self.dropped.contains(*name)) {
                vars.set(name, value.clone());
            }
            old.host_vars.insert(host.name.clone(), vars);
        }
        let (old, new) = (defused_inventory(old), defused_inventory(generated.clone()));
        Some(JinjaTrial { old, new, hosts, variables: variables.into_iter().collect() })
    }

    pub(crate) fn compare_values(&self, old: &Evaluated, new: &Evaluated) -> Vec<Finding> {
        let mut changed = IndexMap::<&str, Vec<&str>>::new();
        for ((name, host), _) in old.iter().filter(|(key, value)| new.get(key) != Some(value)) {
            changed.entry(name).or_default().push(host);
        }
        let refusal = |(name, hosts): (&str, Vec<&str>)| {
            let message = format!(
                "`{name}` would keep its Jinja, but evaluate to something else on {}",
                list(hosts)
            );
            let fix = "it reads a group, a host or a variable that the import changes; write its value out, and import again";
            Finding::error("would-change", message).at(self.span(name)).fix(fix)
        };
        changed.into_iter().map(refusal).collect()
    }
}

fn defused_inventory(mut listing: Listing) -> String {
    let groups = listing.groups.values_mut().map(|group| &mut group.vars);
    for vars in listing.host_vars.values_mut().chain(groups) {
        for (name, value) in vars.clone().iter() {
            vars.set(name, defused(value));
        }
    }
    listing.to_inventory()
}

/// With plain text in place of all that must not or cannot be evaluated.
fn defused(value: &Value) -> Value {
    let is_unsafe = |text: &str| {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        value.is_left_to_ansible() && words.any(|word| UNSAFE_WORDS.contains(&word))
    };
    match value {
        Value::Text(text) if is_unsafe(text) => "unevaluated".into(),
        Value::Vault(_) => "encrypted".into(),
        Value::List(items) => Value::List(items.iter().map(defused).collect()),
        Value::Map(pairs) => {
            Value::Map(pairs.iter().map(|(key, item)| (defused(key), defused(item))).collect())
        }
        other => other.clone(),
    }
}
