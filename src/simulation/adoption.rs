//! What the scripts of `adopt` find on a cluster of plain kubeadm, and do to it.

use serde_json::json;

use super::scripts::{Call, Printed};
use super::world::{KubeNode, OLD, parcel};

const KUBELET: &str = "kind: KubeletConfiguration";
const CONTAINERD: &str = "version = 2
plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runc.options.SystemdCgroup = true";

pub fn read_cluster(call: &mut Call) -> Printed {
    let install = call.machine.install.as_ref().ok_or("it is no node")?;
    let usual = "kind: ClusterConfiguration\ncertificatesDir: /etc/kubernetes/pki\n";
    let cluster = format!(
        "{usual}kubernetesVersion: v{OLD}\ncontrolPlaneEndpoint: {}:6443\n\
             networking: {{podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12}}",
        install.endpoint
    );
    let defaults = format!("{usual}---\n{KUBELET}\n---\nkind: KubeProxyConfiguration");
    let nodes: String = call.world.clusters[install.cluster].nodes.iter().map(node_line).collect();
    let all =
        [("cluster", &*cluster), ("kubelet", KUBELET), ("defaults", &defaults), ("nodes", &nodes)];
    Ok(parcels(&all))
}

pub fn read_host() -> String {
    // It is the only network that the machines here have.
    parcels(&[("kubelet", KUBELET), ("containerd", CONTAINERD), ("network", "bridge")])
}

pub fn take_over(call: &mut Call) -> Printed {
    call.own().is_foreign = false;
    call.did("take-over")
}

fn parcels(all: &[(&str, &str)]) -> String {
    all.iter().map(|(name, text)| parcel(name, text)).collect()
}

fn node_line(node: &KubeNode) -> String {
    let taint = json!({"key": super::world::MASTER_LABEL, "effect": "NoSchedule"});
    let taints = json!(Vec::from_iter(node.is_tainted.then_some(taint)));
    let addresses = json!([{"type": "InternalIP", "address": node.address}]);
    let info = json!({"operatingSystem": "linux", "containerRuntimeVersion": "containerd://2"});
    format!("{}\t{}\t{taints}\t{addresses}\t{info}\n", node.name, json!(node.labels))
}
