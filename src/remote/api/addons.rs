//! Reads the notes that the cluster keeps of its add-ons, and how their workloads are.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Api, listing, parse};
use crate::config::Host;
use crate::observed::{Answer, AppliedAddon};

/// Oldest first, which is the order in which they were applied.
const NOTES: &str =
    "secrets -n kube-system -l ooinstall.io/addon --sort-by .metadata.creationTimestamp";
const NOTE_FIELDS: [&str; 7] = [
    r".metadata.labels.ooinstall\.io/addon",
    ".data.format",
    ".data.shown",
    ".data.digest",
    ".data.namespace",
    ".data.leftovers",
    ".data.workloads",
];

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
        let notes = self.ask(lead, &listing(NOTES, &NOTE_FIELDS))?;
        if notes.trim().is_empty() {
            return Ok(Vec::new());
        }
        let all = "deployments,daemonsets,statefulsets --all-namespaces";
        Ok(addons(&notes, &self.ask(lead, &listing(all, &WORKLOAD_FIELDS))?))
    }
}

fn addons(notes: &str, workloads: &str) -> Vec<AppliedAddon> {
    let count = |one: &str, other: &str| one.parse().or(other.parse()).unwrap_or(0_u64);
    let mut is_ready = HashMap::new();
    for [kind, namespace, name, replicas, scheduled, ready, ready_on_nodes] in
        parse::rows(workloads)
    {
        let has_all = count(ready, ready_on_nodes) >= count(replicas, scheduled);
        is_ready.insert(format!("{namespace} {kind}.apps/{name}"), has_all);
    }
    let decoded = |field: &str| {
        String::from_utf8_lossy(&BASE64_STANDARD.decode(field).unwrap_or_default()).into_owned()
    };
    let addon = |[name, format, shown, digest, namespace, leftovers, workloads]: [&str; 7]| {
        let workloads = decoded(workloads);
        let those = |state: Option<&bool>| {
            let found = workloads.lines().filter(|workload| is_ready.get(*workload) == state);
            found
                .filter_map(|workload| Some(workload.split_once(' ')?.1.replace(".apps/", "/")))
                .collect()
        };
        AppliedAddon {
            name: name.to_owned(),
            format: decoded(format),
            shown: decoded(shown),
            digest: decoded(digest),
            namespace: Some(decoded(namespace)).filter(|namespace| !namespace.is_empty()),
            workload_namespaces: workloads
                .lines()
                .filter_map(|workload| Some(workload.split_once(' ')?.0.to_owned()))
                .collect(),
            has_leftovers: !leftovers.is_empty(),
            missing: those(None),
            unready: those(Some(&false)),
        }
    };
    parse::rows(notes).map(addon).collect()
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
            &format!("web\tMQ==\t\t\t\t\t{workloads}\n"),
            "Deployment\tshop\tup\t2\t\t2\t\nDaemonSet\tshop\tdown\t\t3\t\t2\nDeployment\tother\tgone\t1\t\t1\t\n",
        );
        assert_eq!(found[0].unready, ["DaemonSet/down"]);
        assert_eq!(found[0].missing, ["Deployment/gone"]);
    }
}
