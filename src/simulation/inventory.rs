//! An inventory, as the simulated playbooks read it.

use std::collections::HashMap;

use indexmap::IndexMap;

/// The groups of an inventory, and its plain variables.
#[derive(Default)]
pub struct Hosts {
    pub groups: HashMap<String, Vec<String>>,
    pub shared: HashMap<String, String>,
    pub own: IndexMap<String, HashMap<String, String>>,
}

impl Hosts {
    pub fn read(text: &str) -> Self {
        let root: serde_yaml::Value = serde_yaml::from_str(text).unwrap();
        let entries = |map: &serde_yaml::Value| {
            map.as_mapping()
                .into_iter()
                .flatten()
                .map(|(key, value)| (key.as_str().unwrap().to_owned(), value.clone()))
                .collect::<Vec<_>>()
        };
        let plain = |map| {
            entries(&map)
                .into_iter()
                .filter_map(|(key, value)| Some((key, value.as_str()?.to_owned())))
        };
        let mut hosts =
            Self { shared: plain(root["cluster"]["vars"].clone()).collect(), ..Self::default() };
        for (group, contents) in entries(&root["cluster"]["children"]) {
            for (host, variables) in entries(&contents["hosts"]) {
                hosts.groups.entry(group.clone()).or_default().push(host.clone());
                hosts.own.entry(host).or_default().extend(plain(variables));
            }
        }
        hosts
    }
}
