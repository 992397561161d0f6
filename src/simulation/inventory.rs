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

/// A text, or a list of them joined by `+`.
fn words_of(value: &serde_yaml::Value) -> Option<String> {
    let Some(items) = value.as_sequence() else { return value.as_str().map(str::to_owned) };
    Some(items.iter().map(serde_yaml::Value::as_str).collect::<Option<Vec<_>>>()?.join("+"))
}

impl Hosts {
    pub fn read(text: &str) -> Self {
        if text.contains("\n[masters]") { Self::read_ini(text) } else { Self::read_yaml(text) }
    }

    fn read_yaml(text: &str) -> Self {
        let root: serde_yaml::Value = serde_yaml::from_str(text).unwrap();
        let entries = |map: &serde_yaml::Value| {
            map.as_mapping()
                .into_iter()
                .flatten()
                .map(|(key, value)| (key.as_str().unwrap().to_owned(), value.clone()))
                .collect::<Vec<_>>()
        };
        let plain = |map| {
            entries(&map).into_iter().filter_map(|(key, value)| Some((key, words_of(&value)?)))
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

    fn read_ini(text: &str) -> Self {
        let (mut hosts, mut section) = (Self::default(), "");
        let assignment = |word: &str| {
            word.split_once('=')
                .map(|(key, value)| (key.to_owned(), value.trim_matches(['"', '\'']).to_owned()))
        };
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with('[') {
                section = line.trim_matches(['[', ']']);
            } else if section.ends_with(":vars") {
                hosts.shared.extend(assignment(line));
            } else if !section.ends_with(":children") {
                let mut words = line.split(' ');
                let host = words.next().unwrap().to_owned();
                hosts.groups.entry(section.to_owned()).or_default().push(host.clone());
                hosts.own.entry(host).or_default().extend(words.filter_map(assignment));
            }
        }
        hosts
    }
}
