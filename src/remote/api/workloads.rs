//! The pods and volumes that a drain or a removal concerns.

use std::time::Duration;

use super::{Api, listing, parse};
use crate::config::Host;
use crate::observed::{Answer, Live, LocalVolume, NodeRequirement, PlacedPod};
use crate::remote::quote;

/// Either listing may cover a whole large cluster.
const DEADLINE: Duration = Duration::from_secs(300);
/// For more nodes than this, one listing of all pods is cheaper than one for each.
const FEW_NODES: usize = 5;

const POD_FIELDS: [&str; 8] = [
    ".metadata.namespace",
    ".metadata.name",
    ".spec.nodeName",
    ".status.phase",
    ".metadata.deletionTimestamp",
    r".metadata.annotations.kubernetes\.io/config\.mirror",
    ".metadata.ownerReferences[?(@.controller==true)].kind",
    ".spec.volumes[?(@.emptyDir)].name",
];

/// A line for each bound volume with a node affinity. Its terms end in `|`, their requirements in
/// `;`, and the path is quoted. JSONPath would print the terms as each client's release likes.
const VOLUMES: &str = concat!(
    r#"{{range .items}}{{if and .spec.nodeAffinity .spec.claimRef}}{{.status.phase}}{{"\t"}}"#,
    r#"{{.metadata.name}}{{"\t"}}{{.spec.claimRef.namespace}}/{{.spec.claimRef.name}}{{"\t"}}"#,
    "{{range .spec.nodeAffinity.required.nodeSelectorTerms}}{{range .}}{{range .}}",
    "{{.key}} {{.operator}}{{range .values}} {{.}}{{end}};{{end}}{{end}}|{{end}}",
    r#"{{"\t"}}{{with or .spec.local .spec.hostPath}}{{printf "%q" .path}}{{end}}{{"\n"}}"#,
    "{{end}}{{end}}",
);

impl Api<'_> {
    /// Those on these nodes, and perhaps others.
    pub fn pods_and_volumes(
        &self,
        live: &Live,
        nodes: &[&str],
    ) -> (Answer<Vec<PlacedPod>>, Answer<Vec<LocalVolume>>) {
        self.remote
            .both(|| self.pods_on(self.lead(live)?, nodes), || self.local_volumes(self.lead(live)?))
    }

    fn pods_on(&self, lead: &Host, nodes: &[&str]) -> Answer<Vec<PlacedPod>> {
        let on_node = |node: &&str| {
            let selector = quote(&format!("spec.nodeName={node}"));
            listing(&format!("pods --all-namespaces --field-selector {selector}"), &POD_FIELDS)
        };
        let script = if nodes.len() > FEW_NODES {
            listing("pods --all-namespaces", &POD_FIELDS)
        } else {
            nodes.iter().map(on_node).collect::<Vec<_>>().join(" && ")
        };
        Ok(parse::rows(&self.ask_within(lead, &script, DEADLINE)?).filter_map(pod).collect())
    }

    pub fn local_volumes(&self, lead: &Host) -> Answer<Vec<LocalVolume>> {
        let script = format!(
            "$client get persistentvolumes -o {}",
            quote(&format!("go-template={VOLUMES}"))
        );
        Ok(parse::rows(&self.ask_within(lead, &script, DEADLINE)?).filter_map(volume).collect())
    }
}

fn pod(row: [&str; 8]) -> Option<PlacedPod> {
    let [namespace, name, node, phase, deleted_at, mirror, controller, empty_dirs] = row;
    let has_finished = matches!(phase, "Succeeded" | "Failed") || !deleted_at.is_empty();
    if has_finished || !mirror.is_empty() {
        return None;
    }
    Some(PlacedPod {
        name: format!("{namespace}/{name}"),
        node: node.to_owned(),
        controller: (!controller.is_empty()).then(|| controller.to_owned()),
        empty_dirs: empty_dirs.split_whitespace().map(str::to_owned).collect(),
    })
}

fn volume([phase, name, claim, terms, path]: [&str; 5]) -> Option<LocalVolume> {
    let term = |term: &str| term.split(';').filter_map(requirement).collect();
    (phase == "Bound").then(|| LocalVolume {
        name: name.to_owned(),
        claim: claim.to_owned(),
        path: (!path.is_empty()).then(|| path.trim_matches('"').to_owned()),
        terms: terms.split_terminator('|').map(term).collect(),
    })
}

fn requirement(text: &str) -> Option<NodeRequirement> {
    let mut words = text.split(' ').map(str::to_owned);
    Some(NodeRequirement { key: words.next()?, operator: words.next()?, values: words.collect() })
}
