//! What `ansible-inventory --list` prints.

use anyhow::{Context, Result, ensure};
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::config::{MAX_HOSTS, Value, Vars, emit, range, settings};

const MAX_DEPTH: usize = 64;

/// An inventory, read twice. Only Ansible knows which of several values wins, and only `--export`
/// tells where each was written.
pub(crate) struct TwoListings {
    /// Every host with all the variables that reach it.
    pub effective: Listing,
    /// Every group and host with only its own variables.
    pub written: Listing,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    pub(super) groups: IndexMap<String, ListedGroup>,
    pub(super) host_vars: IndexMap<String, Vars>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ListedGroup {
    pub hosts: Vec<String>,
    pub children: Vec<String>,
    pub vars: Vars,
}

/// Raw, so that a number keeps its digits.
type Raw<'a> = IndexMap<String, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonGroup<'a> {
    hosts: Vec<String>,
    children: Vec<String>,
    #[serde(borrow)]
    vars: Raw<'a>,
    #[serde(borrow)]
    hostvars: IndexMap<String, Raw<'a>>,
}

impl Listing {
    pub fn parse(json: &str) -> Result<Self> {
        let mut listing = Self::default();
        for (name, raw) in serde_json::from_str::<Raw>(json)? {
            // A script may give a group as the bare list of its hosts.
            let entry = match serde_json::from_str(raw.get()) {
                Ok(hosts) => JsonGroup { hosts, ..JsonGroup::default() },
                Err(_) => {
                    serde_json::from_str(raw.get()).with_context(|| format!("in `{name}`"))?
                }
            };
            for (host, vars) in entry.hostvars {
                listing.host_vars.insert(host, variables(vars)?);
            }
            if name != "_meta" {
                let group = ListedGroup {
                    hosts: entry.hosts,
                    children: entry.children,
                    vars: variables(entry.vars)?,
                };
                listing.groups.insert(name, group);
            }
        }
        ensure!(listing.hosts().len() <= MAX_HOSTS, range::too_many_hosts());
        Ok(listing)
    }

    /// The same as a YAML inventory.
    pub fn to_inventory(&self) -> String {
        let no_vars = Vars::default();
        let with_vars =
            |host: &String| (host.clone(), self.host_vars.get(host).unwrap_or(&no_vars).to_value());
        let groups = self.groups.iter().map(|(name, group)| {
            let children =
                Value::map(group.children.iter().map(|child| (child.as_str(), Value::Null)));
            let hosts = Value::map(group.hosts.iter().map(with_vars));
            (
                name.as_str().into(),
                Value::map([
                    ("hosts", hosts),
                    ("children", children),
                    ("vars", group.vars.to_value()),
                ]),
            )
        });
        emit::document(&groups.collect::<Vec<_>>())
    }

    /// Older Ansible lists everything by name, and so hides which host comes first.
    pub fn is_sorted(&self) -> bool {
        self.groups.get("all").is_some_and(|all| all.children.len() > 1 && all.children.is_sorted())
    }

    /// Whether the group is declared, with or without hosts.
    pub fn has_group(&self, name: &str) -> bool {
        self.groups.contains_key(name)
            || self.groups.values().any(|group| group.children.iter().any(|own| own == name))
    }

    /// The hosts of a group and of those below it, in Ansible's order.
    pub fn members(&self, group: &str) -> IndexSet<&str> {
        let (mut reached, mut hosts) = (IndexSet::from([group]), IndexSet::new());
        let mut next = 0;
        while let Some(name) = reached.get_index(next) {
            if let Some(group) = self.groups.get(*name) {
                hosts.extend(group.hosts.iter().map(String::as_str));
                reached.extend(group.children.iter().map(String::as_str));
            }
            next += 1;
        }
        hosts
    }

    /// The hosts of several groups, each once.
    pub fn members_of_all(&self, groups: &[&str]) -> Vec<String> {
        let hosts: IndexSet<&str> = groups.iter().flat_map(|group| self.members(group)).collect();
        hosts.into_iter().map(str::to_owned).collect()
    }

    /// The group whose name differs from this only in `-`, `_` and case.
    pub fn group_like(&self, name: &str) -> Option<&str> {
        let plain = |name: &str| name.replace('-', "_").to_lowercase();
        self.groups.keys().map(String::as_str).find(|group| plain(group) == plain(name))
    }

    pub fn group_names(&self) -> Vec<&str> {
        self.groups.keys().map(String::as_str).collect()
    }

    pub fn hosts(&self) -> IndexSet<&str> {
        self.groups.values().flat_map(|group| &group.hosts).map(String::as_str).collect()
    }
}

/// The login gets one spelling; of the two, Ansible prefers `ansible_ssh_user`.
fn variables(raw: Raw) -> Result<Vars> {
    let mut vars = Vars::default();
    for (name, json) in raw {
        vars.set(&name, value(json, 0).with_context(|| format!("in `{name}`"))?);
    }
    if let Some(login) = vars.remove(settings::SSH_USER) {
        vars.set("ansible_user", login);
    }
    Ok(vars)
}

fn value(raw: &RawValue, depth: usize) -> Result<Value> {
    ensure!(depth < MAX_DEPTH, "values nest deeper than the limit of {MAX_DEPTH}");
    let json = raw.get();
    Ok(match json.bytes().next() {
        Some(b'"') => Value::Text(serde_json::from_str(json)?),
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            Value::List(
                items.into_iter().map(|item| value(item, depth + 1)).collect::<Result<_>>()?,
            )
        }
        Some(b'{') => {
            let pairs: Raw = serde_json::from_str(json)?;
            let text = |marker| serde_json::from_str::<String>(pairs.get(marker)?.get()).ok();
            match (text("__ansible_vault"), text("__ansible_unsafe")) {
                (Some(cipher), _) => Value::Vault(cipher),
                (_, Some(data)) => data.into(),
                _ => {
                    let pair = |(key, item)| Ok((Value::Text(key), value(item, depth + 1)?));
                    Value::Map(pairs.into_iter().map(pair).collect::<Result<_>>()?)
                }
            }
        }
        Some(b'n' | b't' | b'f') => Value::from_plain(json),
        _ => Value::Number(json.to_owned()),
    })
}
