//! How a node's labels and schedulability differ from the config.

use super::Journal;
use crate::config::{Host, Topology};
use crate::observed::Node;

#[derive(Debug, Default)]
pub(crate) struct NodeSettings {
    /// `key=value` to set a label, `key-` to remove one.
    pub labels: Vec<String>,
    pub schedulable: Option<bool>,
}

impl NodeSettings {
    pub fn to_change(host: &Host, topology: &Topology, node: &Node, journal: &Journal) -> Self {
        let differing = host.labels().filter(|(key, value)| node.labels.get(*key).map(String::as_str) != Some(value));
        let ours = journal.labels.get(host.connect_to()).into_iter().flatten();
        let dropped =
            ours.filter(|key| node.labels.contains_key(*key) && host.labels().all(|(wanted, _)| wanted != *key));
        let wanted = host.is_schedulable_node(topology);

        Self {
            labels: differing
                .map(|(key, value)| format!("{key}={value}"))
                .chain(dropped.map(|key| format!("{key}-")))
                .collect(),
            schedulable: (wanted != node.is_schedulable()).then_some(wanted),
        }
    }

    /// In words; empty if nothing differs.
    pub fn describe(&self) -> Vec<String> {
        let label = |change: &String| {
            if change.contains('=') {
                format!("label {change}")
            } else {
                format!("remove label {}", change.trim_end_matches('-'))
            }
        };
        let schedulable =
            self.schedulable.map(|wanted| if wanted { "make schedulable" } else { "make unschedulable" }.to_owned());
        self.labels.iter().map(label).chain(schedulable).collect()
    }
}
