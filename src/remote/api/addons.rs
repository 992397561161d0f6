//! Reads the notes that the cluster keeps of its add-ons, and how their workloads are.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::get::{Query, items};
use super::services::SYSTEM;
use super::{Api, listing, parse};
use crate::config::Host;
use crate::observed::{Answer, AppliedAddon};

const LABEL: &str = "ooinstall.io/addon";

/// A DaemonSet has the second of each pair of counts, and the others the first.
const WORKLOAD_FIELDS: [&str; 7] = [
    ".kind",
    ".metadata.namespace",
    ".metadata.name",
    ".spec.replicas",
    ".status.desiredNumberScheduled",
    ".status.readyReplicas",
    ".status.numberReady",
];

impl Api<'_> {
    pub fn addons(&self, lead: &Host) -> Answer<Vec<AppliedAddon>> {
        let [notes] = self.get(lead, [Query::list("secrets", SYSTEM, LABEL)]);
        let mut notes: Vec<Value> = items(notes)?;
        if notes.is_empty() {
            return Ok(Vec::new());
        }
        // Oldest first, which is the order in which they were applied.
        notes.sort_by_key(|note| note["metadata"]["creationTimestamp"].to_string());
        let all = "deployments,daemonsets,statefulsets --all-namespaces";
        Ok(addons(&notes, &self.ask(lead, &listing(all, &WORKLOAD_FIELDS))?))
    }
}

fn addons(notes: &[Value], workloads: &str) -> Vec<AppliedAddon> {
    let count = |one: &str, other: &str| one.parse().or(other.parse()).unwrap_or(0_u64);
    let mut is_ready = HashMap::new();
    for [kind, namespace, name, replicas, scheduled, ready, ready_on_nodes] in
        parse::rows(workloads)
    {
        let has_all = count(ready, ready_on_nodes) >= count(replicas, scheduled);
        is_ready.insert(format!("{namespace} {kind}.apps/{name}"), has_all);
    }
    let addon = |note: &Value| {
        let decoded = |field: &str| {
            let bytes = BASE64_STANDARD.decode(note["data"][field].as_str().unwrap_or_default());
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        };
        let workloads = decoded("workloads");
        let those = |state: Option<&bool>| {
            let found = workloads.lines().filter(|workload| is_ready.get(*workload) == state);
            found
                .filter_map(|workload| Some(workload.split_once(' ')?.1.replace(".apps/", "/")))
                .collect()
        };
        AppliedAddon {
            name: note["metadata"]["labels"][LABEL].as_str().unwrap_or_default().to_owned(),
            format: decoded("format"),
            shown: decoded("shown"),
            digest: decoded("digest"),
            namespace: Some(decoded("namespace")).filter(|namespace| !namespace.is_empty()),
            workload_namespaces: workloads
                .lines()
                .filter_map(|workload| Some(workload.split_once(' ')?.0.to_owned()))
                .collect(),
            has_leftovers: !decoded("leftovers").is_empty(),
            missing: those(None),
            unready: those(Some(&false)),
        }
    };
    notes.iter().map(addon).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workload_is_ready_unready_or_missing() {
        let workloads = ["Deployment.apps/up", "DaemonSet.apps/down", "Deployment.apps/gone"];
        let workloads =
            BASE64_STANDARD.encode(workloads.map(|one| format!("shop {one}\n")).concat());
        let found = addons(
            &[serde_json::json!({"data": {"workloads": workloads}})],
            "Deployment\tshop\tup\t2\t\t2\t\nDaemonSet\tshop\tdown\t\t3\t\t2\nDeployment\tother\tgone\t1\t\t1\t\n",
        );
        assert_eq!(found[0].unready, ["DaemonSet/down"]);
        assert_eq!(found[0].missing, ["Deployment/gone"]);
    }
}
