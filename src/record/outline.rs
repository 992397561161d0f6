//! A config taken apart into the things that it says, so that two configs can be compared thing by
//! thing.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::config::{Config, Host, Role, Value, Vars, emit, range};
use crate::report::Secrets;

/// A list's entry goes by the first of these keys that it has.
const NAMING_KEYS: [&str; 3] = ["name", "dest", "preset"];

/// The digest of each subject's value.
pub(crate) type Outline = BTreeMap<ConfigKey, u32>;

/// One subject that a config can speak of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ConfigKey {
    pub place: KeyPlace,
    /// As `kubelet_config.maxPods`. Empty for a host itself; for a file, the entry that ships it.
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum KeyPlace {
    Deployment,
    Role(String),
    /// By `connect_to`.
    Host(String),
    /// As the config names it.
    File(String),
}

impl ConfigKey {
    /// The value of a host itself, if it is the balancer.
    pub const BALANCER: u32 = 1;

    pub fn host(connect_to: &str) -> Self {
        Self { place: KeyPlace::Host(connect_to.to_owned()), path: String::new() }
    }

    pub fn is_host_itself(&self) -> bool {
        self.path.is_empty()
    }

    /// Whether its path is this one, or lies below it.
    pub fn is_within(&self, path: &str) -> bool {
        self.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

impl fmt::Display for ConfigKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        match &self.place {
            KeyPlace::Deployment => write!(f, "`{path}`"),
            KeyPlace::Role(role) => write!(f, "`{path}` of the role {role}"),
            KeyPlace::Host(host) if self.is_host_itself() => write!(f, "the host {host}"),
            KeyPlace::Host(host) => write!(f, "`{path}` of {host}"),
            KeyPlace::File(file) => write!(f, "the file {file}"),
        }
    }
}

/// It leaves out how hosts are reached, which is each operator's own affair, and their names and
/// addresses, which cannot change. `unsaid` are more variables to leave out.
pub(crate) fn outline(config: &Config, unsaid: &[&str]) -> Outline {
    let reader = OutlineReader { secrets: config.secrets(), unsaid };
    let mut outline = Outline::new();
    let mut add = |place: KeyPlace, leaves: &[LeafDigest]| {
        for (path, digest) in leaves {
            // A flag may be given several times.
            let sum =
                outline.entry(ConfigKey { place: place.clone(), path: path.clone() }).or_default();
            *sum = sum.rotate_left(1) ^ digest;
        }
    };
    add(KeyPlace::Deployment, &reader.variables(&config.vars));
    for (role, vars) in &config.roles {
        add(KeyPlace::Role(role.name().to_owned()), &reader.variables(vars));
    }
    for entry in &config.hosts {
        let leaves = reader.host(entry);
        for name in range::expand(entry.connect_to()) {
            add(KeyPlace::Host(name), &leaves);
        }
    }
    outline
}

/// A path, and the digest of the value there.
type LeafDigest = (String, u32);

struct OutlineReader<'a> {
    secrets: Secrets,
    unsaid: &'a [&'a str],
}

impl OutlineReader<'_> {
    fn variables(&self, vars: &Vars) -> Vec<LeafDigest> {
        let mut leaves = Vec::new();
        for (name, value) in vars.iter() {
            if !name.starts_with("ansible_") && !self.unsaid.contains(&name) {
                self.take_apart(name.to_owned(), value, &mut leaves);
            }
        }
        leaves
    }

    fn host(&self, host: &Host) -> Vec<LeafDigest> {
        let mut leaves = self.variables(&host.vars);
        leaves
            .push((String::new(), if host.has(&Role::Balancer) { ConfigKey::BALANCER } else { 0 }));
        let pools = host.roles.iter().filter(|role| matches!(role, Role::Custom(_)));
        for (key, value) in [
            ("roles", Value::list(pools.map(Role::name))),
            ("node_labels", Value::map(host.labels())),
            ("schedulable", host.schedulable.map_or(Value::Null, Value::Bool)),
        ] {
            self.take_apart(key.to_owned(), &value, &mut leaves);
        }
        leaves
    }

    fn take_apart(&self, path: String, value: &Value, leaves: &mut Vec<LeafDigest>) {
        match value {
            Value::Null => {}
            Value::Map(pairs) => {
                for (key, value) in pairs {
                    self.take_apart(format!("{path}.{}", self.word_for(key)), value, leaves);
                }
            }
            Value::List(entries) => {
                for entry in entries {
                    let name = NAMING_KEYS.iter().find_map(|key| entry.get(key));
                    let path = format!("{path}.{}", self.word_for(name.unwrap_or(entry)));
                    // Each entry is one subject, since its parts mean nothing alone.
                    leaves.push((path, digest(entry)));
                }
            }
            _ => leaves.push((path, digest(value))),
        }
    }

    /// Paths are shown to those whose configs lack the secret, and so cannot mask it.
    fn word_for(&self, value: &Value) -> String {
        match value.as_str() {
            Some(text) if self.secrets.mask(text) == text => text.to_owned(),
            _ => format!("#{:08x}", digest(value)),
        }
    }
}

/// The order of a map's keys, and the quotes around a number, make no difference.
fn digest(value: &Value) -> u32 {
    let text = match value {
        Value::Map(pairs) => {
            let mut pairs: Vec<_> =
                pairs.iter().map(|(key, value)| [key, value].map(digest)).collect();
            pairs.sort_unstable();
            format!("{pairs:?}")
        }
        Value::List(items) => format!("{:?}", Vec::from_iter(items.iter().map(digest))),
        _ => value.as_str().map_or_else(|| emit::inline(value), str::to_owned),
    };
    crc32fast::hash(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ConfigFile;

    fn of(deployment: &str) -> Outline {
        let file = ConfigFile::from_text("".as_ref(), format!("deployment:\n  {deployment}\n"));
        assert!(file.is_whole, "{deployment}");
        outline(&file.config, &[])
    }

    #[test]
    fn another_spelling_of_a_config_has_the_same_outline() {
        for (one, other) in [
            ("a: [{name: n, value: 1}, x]", "a: [x, {value: '1', name: n}] # a comment"),
            ("hosts: [{connect_to: 'w[1:2]'}]", "hosts: [{connect_to: w2}, {connect_to: w1}]"),
            (
                "hosts: [{connect_to: w1}]",
                "hosts: [{connect_to: w1, ip: 192.0.2.1, ansible_port: 2}]",
            ),
            ("a: {b: []}", "ansible_ssh_user: someone"),
        ] {
            assert_eq!(of(one), of(other), "{one}");
        }
    }

    #[test]
    fn no_subject_names_a_secret() {
        let names = of("passwords: [hunter22]\n  options: [--token=hunter33, --debug]");
        let names: String = names.keys().map(ConfigKey::to_string).collect();
        assert!(names.contains("options.--debug") && !names.contains("hunter"), "{names}");
    }
}
