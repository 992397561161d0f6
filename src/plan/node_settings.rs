//! How a node's labels, taints and schedulability differ from the config.

use crate::config::{Cluster, Host, Taint, Topology};
use crate::observed::Node;
use crate::record::Record;
use crate::variants::{Access, MASTER_TAINT};

#[derive(Debug, Default)]
pub(crate) struct NodeSettings {
    /// `key=value` to set a label, `key-` to remove one.
    pub labels: Vec<String>,
    pub new_taints: Vec<Taint>,
    pub old_taints: Vec<Taint>,
    /// Whether to put the master's taint on, or take it off.
    pub master_taint: Option<bool>,
    /// Whether to cordon the node, or uncordon it.
    pub cordon: Option<bool>,
}

impl NodeSettings {
    pub fn to_change(
        cluster: &Cluster,
        host: &Host,
        topology: &Topology,
        node: &Node,
        record: &Record,
        access: &Access,
    ) -> Self {
        let mut settings = Self::default();
        for (key, value) in host.labels() {
            if node.labels.get(key).map(String::as_str) != Some(value) {
                settings.labels.push(format!("{key}={value}"));
            }
        }
        for key in record.owned.get(&node.name).into_iter().flat_map(|owned| &owned.labels) {
            if node.labels.contains_key(key) && host.labels().all(|(wanted, _)| wanted != key) {
                settings.labels.push(format!("{key}-"));
            }
        }

        // Where the variant has no taints, or only a playbook can read them, they are left alone.
        if access.master_taint.is_some()
            && let Some(wanted) = cluster.taints_of(host)
        {
            settings.compare_taints(&wanted, node, record);
        }

        let is_schedulable = host.is_schedulable_node(topology);
        if is_tainted_kind(host, access) && node.has_master_taint == is_schedulable {
            settings.master_taint = Some(!is_schedulable);
        }
        // Someone who cordons a node for maintenance has a reason that the config does not know.
        let may_uncordon = record.cordon_of(&node.name).is_some() || host.schedulable == Some(true);
        if wants_cordon(host, topology, access) {
            settings.cordon = (!node.is_cordoned).then_some(true);
        } else if node.is_cordoned && may_uncordon {
            settings.cordon = Some(false);
        }
        settings
    }

    fn compare_taints(&mut self, wanted: &[Taint], node: &Node, record: &Record) {
        self.new_taints.extend(wanted.iter().filter(|taint| !node.taints.contains(taint)).cloned());
        let Some(owned) = record.owned.get(&node.name) else { return };
        for taint in &node.taints {
            let identity = taint.identity();
            let is_wanted = wanted.iter().any(|wanted| wanted.identity() == identity);
            // Schedulability decides about the master's.
            if owned.taints.contains(&identity) && !is_wanted && identity != MASTER_TAINT {
                self.old_taints.push(taint.clone());
            }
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
        let mut words: Vec<String> = self.labels.iter().map(label).collect();
        for taint in &self.new_taints {
            let evicts = if taint.effect == "NoExecute" { ", which evicts pods" } else { "" };
            words.push(format!("taint {taint}{evicts}"));
        }
        words.extend(self.old_taints.iter().map(|taint| format!("remove taint {taint}")));
        match (self.master_taint, self.cordon) {
            (Some(true), _) | (_, Some(true)) => words.push("make unschedulable".into()),
            (Some(false), _) => words.push("make schedulable".into()),
            (None, Some(false)) => words.push("uncordon".into()),
            (None, None) => {}
        }
        words
    }
}

/// Pods are kept off a master by a taint, where the variant has one, and off any other node by a
/// cordon.
fn is_tainted_kind(host: &Host, access: &Access) -> bool {
    host.is_master() && access.master_taint.is_some()
}

pub(super) fn wants_cordon(host: &Host, topology: &Topology, access: &Access) -> bool {
    !host.is_schedulable_node(topology) && !is_tainted_kind(host, access)
}
