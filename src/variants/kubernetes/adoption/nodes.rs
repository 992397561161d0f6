//! The hosts, from the cluster's nodes.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::cannot_adopt;
use crate::config::names::Checked;
use crate::config::{Fact, Host, NODE_TAINTS, Role, Value, Version};
use crate::variants::{MASTER_TAINT, Parcels};

const MASTER_LABEL: &str = "node-role.kubernetes.io/control-plane";
/// The kubelet, kubeadm and the controllers look after labels and taints that start so.
const NOT_THE_USERS: [&str; 5] = [
    "kubernetes.io/",
    "beta.kubernetes.io/",
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    MASTER_LABEL,
];

struct ListedNode {
    name: String,
    labels: Json,
    taints: Json,
    addresses: Json,
    info: Json,
}

/// Masters first.
pub fn hosts(cluster: &Parcels) -> Checked<Vec<Host>> {
    let nodes = listed(cluster);
    let has_workers = nodes.iter().any(|node| node.labels.get(MASTER_LABEL).is_none());
    let mut hosts =
        nodes.iter().map(|node| host(node, has_workers)).collect::<Checked<Vec<_>>>()?;
    hosts.sort_by_key(|host| !host.is_master());
    if !hosts.first().is_some_and(Host::is_master) {
        return Err(Box::new(cannot_adopt(
            format!("no node has the label {MASTER_LABEL}"),
            "give it to the control-plane hosts",
        )));
    }
    Ok(hosts)
}

pub(super) fn kubelet_versions(cluster: &Parcels) -> HashMap<String, Version> {
    let version = |node: ListedNode| {
        Some((node.name, Version::parse(node.info["kubeletVersion"].as_str()?)?))
    };
    listed(cluster).into_iter().filter_map(version).collect()
}

fn listed(cluster: &Parcels) -> Vec<ListedNode> {
    let node = |line: &str| {
        let mut fields = line.split('\t');
        let name = fields.next()?.to_owned();
        let mut next =
            || serde_json::from_str(fields.next().unwrap_or_default()).unwrap_or_default();
        Some(ListedNode { name, labels: next(), taints: next(), addresses: next(), info: next() })
    };
    cluster.text("nodes").lines().filter_map(node).collect()
}

fn host(node: &ListedNode, has_workers: bool) -> Checked<Host> {
    let refuse = |what: String, fix: &str| {
        Box::new(cannot_adopt(format!("the node {} {what}", node.name), fix))
    };
    let system = text(&node.info["operatingSystem"]);
    let runtime = text(&node.info["containerRuntimeVersion"]);
    if system != "linux" || !runtime.starts_with("containerd://") {
        let what = format!(
            "runs `{runtime}` on `{system}`, and ooinstall manages only containerd on Linux"
        );
        return Err(refuse(what, "move it to that, or take it out of the cluster"));
    }
    let internal = items(&node.addresses).find(|address| address["type"] == "InternalIP");
    let address = internal
        .ok_or_else(|| refuse("has no address".into(), "start its kubelet, or delete the node"))?;
    let address = Fact::Ip.check(text(&address["address"]))?;

    let is_master = node.labels.get(MASTER_LABEL).is_some();
    let mut host =
        Host::new(&address, is_master.then_some(Role::Master).into_iter().chain([Role::Node]));
    host.set_fact(Fact::Ip, Some(address));
    host.set_fact(Fact::Hostname, Some(Fact::Hostname.check(&node.name)?));
    let is_the_users = |key: &str| !NOT_THE_USERS.iter().any(|start| key.starts_with(start));
    let labels = node.labels.as_object().into_iter().flatten().filter(|(key, _)| is_the_users(key));
    host.labels = labels.map(|(key, value)| (key.clone(), text(value).to_owned())).collect();

    let mut taints: Vec<String> = items(&node.taints).map(spelled).collect();
    let is_schedulable = taints.iter().all(|taint| taint != MASTER_TAINT);
    // By default, masters run pods only while there is no other node.
    if is_master && is_schedulable == has_workers {
        host.schedulable = Some(is_schedulable);
    }
    taints.retain(|taint| is_the_users(taint));
    if !taints.is_empty() {
        host.vars.set(NODE_TAINTS, Value::list(taints));
    }
    Ok(host)
}

fn spelled(taint: &Json) -> String {
    let key = text(&taint["key"]);
    let effect = text(&taint["effect"]);
    match text(&taint["value"]) {
        "" => format!("{key}:{effect}"),
        value => format!("{key}={value}:{effect}"),
    }
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
