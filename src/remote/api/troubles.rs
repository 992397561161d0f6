//! What the API can tell of a cluster's troubles, and of what a restore would lose.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Api, listing, parse};
use crate::config::Host;
use crate::observed::{Answer, Pod, StuckPod, Troubles};
use crate::report::excerpt;

const CRASHING: &str = "CrashLoopBackOff";
/// Pods that fail mostly fail alike.
const MOST_STUCK: usize = 20;

impl Api<'_> {
    /// Only pods in `namespaces` count: the users' own may be broken for reasons of their own.
    pub fn troubles(&self, lead: &Host, namespaces: &BTreeSet<String>) -> Answer<Troubles> {
        let mut pods = stuck_pods(&self.ask(lead, &stuck_listing())?);
        pods.retain(|pod| namespaces.contains(&pod.namespace));
        pods.truncate(MOST_STUCK);
        for stuck in pods.iter_mut().filter(|pod| pod.reason == CRASHING).take(3) {
            let mut pod = Pod { name: stuck.name.clone(), ..Pod::default() };
            self.explain(lead, &stuck.namespace, [&mut pod]);
            stuck.detail = pod.last_words;
        }
        let fields = [".metadata.name", r#".status.conditions[?(@.status=="True")].type"#];
        let conditions = self.ask(lead, &listing("nodes", &fields))?;
        let mut pressures = Vec::new();
        for [node, kinds] in parse::rows(&conditions) {
            let pressing = kinds.split(' ').filter(|kind| kind.ends_with("Pressure"));
            pressures.extend(pressing.map(|kind| (node.to_owned(), kind.to_owned())));
        }
        Ok(Troubles { pods, pressures })
    }

    /// The newer objects of the usual kinds, in words.
    pub fn made_since(&self, lead: &Host, then: Timestamp) -> Answer<Vec<String>> {
        let kinds = "namespaces,deployments,statefulsets,daemonsets,cronjobs,services,\
                     persistentvolumeclaims,persistentvolumes,secrets,configmaps --all-namespaces";
        let fields =
            [".metadata.creationTimestamp", ".kind", ".metadata.namespace", ".metadata.name"];
        let listed = self.ask(lead, &listing(kinds, &fields))?;
        let newer = parse::rows(&listed).filter(|[made, _, _, name]| {
            made.parse().is_ok_and(|made: Timestamp| made >= then) && *name != "kube-root-ca.crt"
        });
        let words = |[_, kind, namespace, name]: [&str; 4]| match namespace {
            "" => format!("{kind} {name}"),
            _ => format!("{kind} {namespace}/{name}"),
        };
        Ok(newer.map(words).collect())
    }

    /// The client's output for a bundle, or why there is none.
    pub fn show(&self, lead: &Host, arguments: &str, most_bytes: usize) -> String {
        let script = format!("$client {arguments} 2>&1 | tail -c {most_bytes}");
        self.ask(lead, &script).unwrap_or_else(|why| why.to_string())
    }
}

/// A line for each container that waits, init containers too.
fn stuck_listing() -> String {
    let row = r#"{{with .state.waiting}}{{$pod.metadata.namespace}}{{"\t"}}{{$pod.metadata.name}}{{"\t"}}{{$pod.spec.nodeName}}{{"\t"}}{{.reason}}{{"\t"}}{{$image}}{{"\t"}}{{or .message ""}}{{"\n"}}{{end}}"#;
    let rows = |list: &str| {
        format!("{{{{range .status.{list}}}}}{{{{$image := .image}}}}{row}{{{{end}}}}")
    };
    format!(
        "$client get pods --all-namespaces -o 'go-template={{{{range .items}}}}{{{{$pod := .}}}}{}{}{{{{end}}}}'",
        rows("initContainerStatuses"),
        rows("containerStatuses")
    )
}

fn stuck_pods(listing: &str) -> Vec<StuckPod> {
    let pod = |[namespace, name, node, reason, image, detail]: [&str; 6]| StuckPod {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        node: node.to_owned(),
        reason: reason.to_owned(),
        image: image.to_owned(),
        detail: excerpt(detail, 500),
    };
    let pods = parse::rows(listing).map(pod);
    pods.filter(|pod| !["ContainerCreating", "PodInitializing"].contains(&pod.reason.as_str()))
        .collect()
}
