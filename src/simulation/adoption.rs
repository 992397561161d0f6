//! What the scripts of `adopt` find on a cluster of plain kubeadm, and do to it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::world::{KubeNode, Machine, OLD, World};

const KUBELET: &str = "kind: KubeletConfiguration";
const CONTAINERD: &str = "version = 2
plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runc.options.SystemdCgroup = true";

/// `None` for any other script.
pub fn answer(world: &mut World, machine: &Machine, script: &str) -> Option<String> {
    let parcel =
        |(name, text): &(&str, &str)| format!("parcel {} {name}\n", BASE64_STANDARD.encode(text));
    let parcels = |all: &[(&str, &str)]| all.iter().map(parcel).collect();
    if script.contains("# What a cluster that kubeadm made says") {
        let install = machine.install.as_ref()?;
        let usual = "kind: ClusterConfiguration\ncertificatesDir: /etc/kubernetes/pki\n";
        let cluster = format!(
            "{usual}kubernetesVersion: v{OLD}\ncontrolPlaneEndpoint: {}:6443\n\
             networking: {{podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12}}",
            install.endpoint
        );
        let defaults = format!("{usual}---\n{KUBELET}\n---\nkind: KubeProxyConfiguration");
        let nodes: String = world.clusters[install.cluster].nodes.iter().map(node_line).collect();
        let all = [
            ("cluster", &*cluster),
            ("kubelet", KUBELET),
            ("defaults", &defaults),
            ("nodes", &nodes),
        ];
        Some(parcels(&all))
    } else if script.contains("# What a node of such a cluster has") {
        // It is the only network that the machines here have.
        Some(parcels(&[("kubelet", KUBELET), ("containerd", CONTAINERD), ("network", "bridge")]))
    } else if script.contains("# Gives a node that kubeadm set up") {
        world.machine_mut(&machine.name).is_foreign = false;
        world.did(format!("take-over {}", machine.name));
        Some(String::new())
    } else {
        None
    }
}

fn node_line(node: &KubeNode) -> String {
    let taint = json!({"key": super::world::MASTER_LABEL, "effect": "NoSchedule"});
    let taints = json!(Vec::from_iter(node.is_tainted.then_some(taint)));
    let addresses = json!([{"type": "InternalIP", "address": node.address}]);
    let info = json!({"operatingSystem": "linux", "containerRuntimeVersion": "containerd://2"});
    format!("{}\t{}\t{taints}\t{addresses}\t{info}\n", node.name, json!(node.labels))
}
