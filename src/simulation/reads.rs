//! What a simulated API server answers to `get.sh`, by path.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::world::{KubeNode, Machine, World};
use super::{client, dns};

/// `None` for any other script.
pub fn answer(world: &World, machine: &Machine, script: &str) -> Option<String> {
    let mut words = shlex::Shlex::new(script.split_once("\npaths=")?.1);
    let paths = words.next()?;
    let server = words.next()?;
    let address = server.strip_prefix("server=")?.split(':').next()?;
    let mut packer = GzEncoder::new(Vec::new(), Compression::none());
    for path in paths.split(' ') {
        match machine.faulty_answer(path).unwrap_or_else(|| get(world, machine, address, path)) {
            Ok(body) => write!(packer, "{body}\n@status 200\n").unwrap(),
            Err(why) => write!(packer, "{why}\n@status 000\n").unwrap(),
        }
    }
    Some(BASE64_STANDARD.encode(packer.finish().unwrap()))
}

fn get(world: &World, machine: &Machine, address: &str, path: &str) -> Result<String, String> {
    let install = machine.install.as_ref().filter(|install| install.is_master);
    let cluster = install.ok_or("kubectl: not found")?.cluster;
    // The client is given no address, and asks its own host.
    let answering = match address {
        "" | "127.0.0.1" => world.served_by(machine),
        _ => world.answering_at(address),
    };
    if answering != Some(cluster) {
        return Err("The connection was refused".into());
    }
    let (place, query) = path.split_once('?').unwrap_or((path, ""));
    Ok(match place.rsplit('/').next().unwrap() {
        "readyz" | "healthz" | "default" => "ok".into(),
        resource => json!({"items": list(world, cluster, resource, query)}).to_string(),
    })
}

fn list(world: &World, cluster: usize, resource: &str, query: &str) -> Vec<Value> {
    let kube = &world.clusters[cluster];
    let service = |ip, port| json!({"spec": {"clusterIP": ip, "ports": [{"port": port}]}});
    let has_test_pod = |node: &&KubeNode| {
        kube.test_pod_nodes.contains(&node.name) && world.is_ready(cluster, node)
    };
    match (resource, query.rsplit("%3D").next().unwrap()) {
        ("nodes", _) => kube.nodes.iter().map(|one| node(world, cluster, one)).collect(),
        ("secrets", "fieldSelector=metadata.name=ooinstall-record") => {
            kube.secret.iter().map(|(version, data)| record(*version, data)).collect()
        }
        ("secrets", "labelSelector=ooinstall.io%2Faddon") => kube.addons.iter().map(note).collect(),
        ("deployments", "kube-dns") => vec![dns::deployment(world, cluster)],
        ("services", "kube-dns") => vec![service("10.96.0.10", 53)],
        ("services", "apiserver") => vec![service("10.96.0.1", 443)],
        ("pods", "kube-dns") => dns::servers(world, cluster).into_iter().map(pod).collect(),
        ("pods", "kube-proxy") | ("leases" | "daemonsets", _) => Vec::new(),
        ("pods", _) => kube.nodes.iter().filter(has_test_pod).map(pod).collect(),
        _ => panic!("unknown request: {resource}?{query}"),
    }
}

fn node(world: &World, cluster: usize, node: &KubeNode) -> Value {
    let taints: Value = client::taints(node)
        .into_iter()
        .map(|taint| json!({"key": taint.key, "value": taint.value, "effect": taint.effect}))
        .collect();
    let ready = if world.is_ready(cluster, node) {
        json!({"type": "Ready", "status": "True"})
    } else {
        json!({"type": "Ready", "status": "Unknown", "message": "Kubelet stopped posting node status."})
    };
    let mut labels = node.labels.clone();
    labels.insert("os".into(), "linux".into());
    json!({
        "metadata": {"name": node.name, "labels": labels},
        "spec": {"unschedulable": node.is_cordoned, "podCIDR": node.pod_range, "taints": taints},
        "status": {
            "conditions": [ready],
            "addresses": [{"type": "InternalIP", "address": node.address}],
            "nodeInfo": {"kubeletVersion": format!("v{}", node.version)},
        },
    })
}

fn record(version: impl ToString, data: &str) -> Value {
    json!({"metadata": {"resourceVersion": version.to_string()}, "data": {"record": data}})
}

fn note((name, [shown, digest, namespace]): (&String, &[String; 3])) -> Value {
    let [format, shown, digest, namespace] =
        ["1", shown, digest, namespace].map(|field| BASE64_STANDARD.encode(field));
    json!({
        "metadata": {"labels": {"ooinstall.io/addon": name}},
        "data": {"format": format, "shown": shown, "digest": digest, "namespace": namespace},
    })
}

/// A ready one on this node.
fn pod(node: &KubeNode) -> Value {
    json!({
        "metadata": {"name": "pod", "uid": "uid"},
        "spec": {"nodeName": node.name},
        "status": {
            "phase": "Running",
            "podIP": node.pod_range.replace("0/24", "5"),
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    })
}
