//! The API's objects of which a cluster has one or more for each node, with only the fields that
//! are read. Whole, they would take many times the memory.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Deserialize;

use super::get::items;
use crate::config::{Taint, Version};
use crate::observed::{Answer, Node, Pod};
use crate::report::excerpt;

/// How long a Lease lasts unless it says otherwise. A kubelet renews it four times as often.
const HEARTBEAT_SECONDS: i64 = 40;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    uid: String,
    labels: BTreeMap<String, String>,
    deletion_timestamp: Option<String>,
    managed_fields: Vec<Write>,
}

#[derive(Deserialize)]
struct Write {
    time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    // A node's.
    unschedulable: bool,
    #[serde(rename = "podCIDR")]
    pod_cidr: String,
    taints: Vec<Taint>,
    // A pod's.
    node_name: String,
    // A Lease's.
    lease_duration_seconds: Option<i64>,
    renew_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Vec<Condition>,
    // A node's.
    addresses: Vec<Address>,
    node_info: NodeInfo,
    // A pod's.
    phase: String,
    #[serde(rename = "podIP")]
    pod_ip: String,
    container_statuses: Vec<Container>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    message: String,
    last_heartbeat_time: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Address {
    r#type: String,
    address: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeInfo {
    kubelet_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    state: serde_json::Value,
}

impl Status {
    fn ready(&self) -> Condition {
        let ready = self.conditions.iter().find(|condition| condition.r#type == "Ready");
        ready.cloned().unwrap_or_default()
    }
}

pub(super) fn nodes(list: Answer<String>) -> Answer<Vec<Node>> {
    Ok(items(list)?.into_iter().map(node).collect())
}

fn node(Object { metadata, spec, status }: Object) -> Node {
    let ready = status.ready();
    let is_ready = ready.status == "True";
    let version = &status.node_info.kubelet_version;
    let address = status.addresses.iter().find(|address| address.r#type == "InternalIP");
    Node {
        name: metadata.name,
        is_ready,
        is_cordoned: spec.unschedulable,
        version: Version::parse(version).map(|_| version.trim_start_matches('v').to_owned()),
        address: address.and_then(|address| address.address.parse().ok()),
        labels: metadata.labels.into_iter().collect(),
        pod_range: spec.pod_cidr.parse().ok(),
        taints: spec.taints,
        complaint: (!is_ready && !ready.message.is_empty()).then(|| excerpt(&ready.message, 300)),
        // Only the message names the runtime's condition; the reason is always KubeletNotReady.
        // The kubelet puts several complaints in brackets, and a silent node's status is Unknown.
        lacks_only_network: ready.status == "False"
            && ready.message.contains("NetworkReady=false")
            && !ready.message.starts_with('['),
        ..Node::default()
    }
}

/// Without those that are being deleted.
pub(super) fn pods(list: Answer<String>) -> Answer<Vec<Pod>> {
    let mut objects: Vec<Object> = items(list)?;
    objects.retain(|object| object.metadata.deletion_timestamp.is_none());
    Ok(objects.into_iter().map(pod).collect())
}

/// Also without those that have ended, as at a node's shutdown: others have taken their place.
pub(super) fn living_pods(list: Answer<String>) -> Answer<Vec<Pod>> {
    Ok(pods(list)?.into_iter().filter(|pod| !pod.has_ended).collect())
}

fn pod(Object { metadata, spec, status }: Object) -> Pod {
    let mut containers = status.container_statuses.iter();
    let waiting = containers.find_map(|container| container.state["waiting"]["reason"].as_str());
    Pod {
        name: metadata.name,
        uid: metadata.uid,
        node: spec.node_name,
        address: status.pod_ip.parse().ok(),
        is_ready: status.ready().status == "True",
        has_ended: ["Failed", "Succeeded"].contains(&status.phase.as_str()),
        state: waiting.unwrap_or(&status.phase).to_owned(),
        last_words: String::new(),
    }
}

/// The age of each heartbeat that is overdue, from Leases or from nodes. The API server's time
/// stamp on a Lease counts where there is one, since the node's own clock may be off.
pub(super) fn missed_heartbeats(list: Answer<String>, now: i64) -> Answer<HashMap<String, i64>> {
    let missed = |Object { metadata, spec, status }: Object| {
        let by_server = metadata.managed_fields.iter().filter_map(|write| write.time).max();
        let last = status.ready().last_heartbeat_time.or(by_server).or(spec.renew_time)?;
        let age = now.saturating_sub(last.as_second());
        let lasts = spec.lease_duration_seconds.unwrap_or(HEARTBEAT_SECONDS);
        (age > lasts).then_some((metadata.name, age))
    };
    Ok(items(list)?.into_iter().filter_map(missed).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn list(items: impl IntoIterator<Item = Value>) -> Answer<String> {
        Ok(json!({"items": Vec::from_iter(items)}).to_string())
    }

    #[test]
    fn a_node_has_its_state_version_address_and_labels() {
        let master = json!({
            "metadata": {"name": "m1", "labels": {"node-role.kubernetes.io/control-plane": ""}},
            "spec": {"unschedulable": true, "podCIDR": "10.244.1.0/24"},
            "status": {
                "conditions": [{"type": "DiskPressure", "status": "False"}, {"type": "Ready", "status": "True"}],
                "addresses": [{"type": "Hostname", "address": "m1"}, {"type": "InternalIP", "address": "192.0.2.11"}],
                "nodeInfo": {"kubeletVersion": "v1.34.3"},
            },
        });
        let found = nodes(list([master, json!({"metadata": {"name": "ghost"}})])).unwrap();
        let [master, ghost] = &found[..] else { panic!() };
        assert!(master.is_ready && master.is_cordoned && master.is_master());
        assert_eq!(master.version.as_deref(), Some("1.34.3"));
        assert_eq!(master.address, "192.0.2.11".parse().ok());
        assert_eq!(master.pod_range, "10.244.1.0/24".parse().ok());
        assert_eq!((ghost.name.as_str(), ghost.is_readable()), ("ghost", false));
    }

    #[test]
    fn a_node_that_misses_only_its_network_is_told_from_one_that_is_broken_or_silent() {
        let network =
            "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady";
        for (status, message, lacks_only_network) in [
            ("False", network.to_owned(), true),
            ("False", format!("[container runtime is down, {network}]"), false),
            ("Unknown", "Kubelet stopped posting node status.".to_owned(), false),
        ] {
            let ready = json!({"type": "Ready", "status": status, "message": message});
            let found = nodes(list([json!({"status": {"conditions": [ready]}})])).unwrap();
            assert_eq!(found[0].lacks_only_network, lacks_only_network);
            assert_eq!(found[0].complaint, Some(message));
        }
    }

    #[test]
    fn a_pod_shows_why_it_waits_unless_it_is_going_or_has_ended() {
        let waiting = json!({"state": {"waiting": {"reason": "ErrImagePull"}}});
        let found = living_pods(list([
            json!({"status": {"phase": "Pending", "containerStatuses": [{"state": {}}, waiting]}}),
            json!({"status": {"phase": "Failed"}}),
            json!({"metadata": {"deletionTimestamp": "1970-01-01T00:00:00Z"}}),
        ]));
        let states: Vec<String> = found.unwrap().into_iter().map(|pod| pod.state).collect();
        assert_eq!(states, ["ErrImagePull"]);
    }

    #[test]
    fn a_heartbeat_is_judged_by_the_servers_clock_and_the_leases_length() {
        let at = |second| Timestamp::from_second(second).unwrap().to_string();
        let lease = |name, lasts, by_server, by_node| {
            json!({
                "metadata": {"name": name, "managedFields": [{"time": at(5)}, {"time": at(by_server)}]},
                "spec": {"leaseDurationSeconds": lasts, "renewTime": at(by_node)},
            })
        };
        let ready = json!({"type": "Ready", "lastHeartbeatTime": at(50)});
        let listed = list([
            lease("fresh", 40, 95, 0),
            lease("ahead", 40, 10, 300),
            lease("slow", 240, 10, 10),
            json!({"metadata": {"name": "old"}, "status": {"conditions": [ready]}}),
        ]);
        let expected = [("ahead".to_owned(), 90), ("old".to_owned(), 50)];
        assert_eq!(missed_heartbeats(listed, 100).unwrap(), expected.into());
    }
}
