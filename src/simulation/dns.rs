//! CoreDNS in a simulated cluster.

use serde_json::{Value, json};

use super::world::{KubeNode, MASTER_LABEL, World};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CoreDns {
    /// `None` as kubeadm leaves it, with both pods on the first node that can take them.
    pub spread: Option<usize>,
    pub is_placed_by_user: bool,
    /// A drain has left a pod on the first control-plane host.
    pub has_pod_on_master: bool,
}

/// The node of each pod that runs.
pub fn servers(world: &World, cluster: usize) -> Vec<&KubeNode> {
    let kube = &world.clusters[cluster];
    let is_open = |node: &&KubeNode| {
        world.is_ready(cluster, node) && node.taints.is_empty() && !node.is_drained
    };
    let mut nodes: Vec<&KubeNode> = kube.nodes.iter().filter(is_open).collect();
    if kube.lacks_dns {
        return Vec::new();
    }
    if kube.dns.spread.is_some() && !kube.dns.has_pod_on_master {
        nodes.sort_by_key(|node| node.labels.contains_key(MASTER_LABEL));
    }
    nodes.truncate(kube.dns.spread.unwrap_or(1));
    nodes
}

pub fn answer(world: &mut World, cluster: usize, script: &str) -> Option<String> {
    let dns = &mut world.clusters[cluster].dns;
    if script.contains("patch deployment coredns") {
        let patch: Value = serde_json::from_str(shlex::split(script)?.last()?).unwrap();
        let spread =
            &patch["spec"]["template"]["spec"]["topologySpreadConstraints"][0]["minDomains"];
        dns.spread = Some(spread.as_u64()? as usize);
    } else if !script.contains("kube-system delete pod") {
        return None;
    }
    dns.has_pod_on_master = false;
    world.did("dns".into());
    Some(String::new())
}

pub fn deployment(world: &World, cluster: usize) -> Value {
    let dns = &world.clusters[cluster].dns;
    let template = json!({
        "metadata": {"annotations": {"ooinstall.io/spread": dns.spread.map(|spread| spread.to_string())}},
        "spec": {"nodeName": dns.is_placed_by_user.then_some("m1")},
    });
    json!({
        "metadata": {"name": "coredns"},
        "spec": {"replicas": dns.spread.unwrap_or(2).max(2), "template": template},
    })
}
