//! The pod networks that are their makers' own add-ons, each at a pinned version.

use crate::config::Value;
use crate::variants::{Callers, Port};

pub const NAMES: [&str; 3] = ["flannel", "calico", "cilium"];

const FLANNEL: &str = "v0.28.10";
const CALICO: &str = "v3.33.0";
const CILIUM: &str = "1.20.4";

/// Its entries, as a user would write them in `kube_addons`. Empty for a network that is no preset.
pub fn addons(network: &str, pod_range: &str) -> Vec<Value> {
    match network {
        "flannel" => vec![flannel(pod_range)],
        "calico" => vec![calico_definitions(), calico(pod_range)],
        "cilium" => vec![cilium()],
        _ => Vec::new(),
    }
}

pub fn ports(network: &str) -> Vec<Port> {
    let tunnel = |number| Port::udp(number, "the pod network's tunnels", Callers::Nodes);
    match network {
        "flannel" => vec![tunnel(8472), Port::tcp(8081, "flannel's health check", Callers::Nobody)],
        "calico" => vec![tunnel(4789), Port::tcp(5473, "Calico's Typha", Callers::Nodes)],
        "cilium" => vec![tunnel(8472), Port::tcp(4240, "Cilium's health checks", Callers::Nodes)],
        _ => Vec::new(),
    }
}

/// It starts on a node only once `lib-flannel.sh` has told it that node's address.
fn flannel(pod_range: &str) -> Value {
    let selector = Value::map([("ooinstall.io/flannel", "ready")]);
    let values =
        Value::map([("podCidr", pod_range.into()), ("flannel", one("nodeSelector", selector))]);
    Value::map([
        ("name", "flannel".into()),
        ("chart", "flannel".into()),
        ("repository", "https://flannel-io.github.io/flannel".into()),
        ("version", FLANNEL.into()),
        ("namespace", "kube-flannel".into()),
        ("values", values),
    ])
}

/// Its chart leaves them out, since Helm would not upgrade them.
fn calico_definitions() -> Value {
    let url = format!(
        "https://raw.githubusercontent.com/projectcalico/calico/{CALICO}/manifests/operator-crds.yaml"
    );
    Value::map([("name", "calico-crds"), ("manifest", &url)])
}

fn calico(pod_range: &str) -> Value {
    let pool = Value::map([("cidr", pod_range), ("encapsulation", "VXLAN")]);
    let network = Value::map([
        ("bgp", "Disabled".into()),
        ("ipPools", Value::list([pool])),
        ("nodeAddressAutodetectionV4", one("kubernetes", "NodeInternalIP")),
    ]);
    let values = Value::map([
        ("installation", one("calicoNetwork", network)),
        // Its flow logs and their web page, which a network does not need.
        ("goldmane", one("enabled", false)),
        ("whisker", one("enabled", false)),
    ]);
    Value::map([
        ("name", "calico".into()),
        ("chart", "tigera-operator".into()),
        ("repository", "https://docs.tigera.io/calico/charts".into()),
        ("version", CALICO.into()),
        ("namespace", "tigera-operator".into()),
        ("values", values),
    ])
}

/// It takes each node's address and share of the pod range from the node's own object.
fn cilium() -> Value {
    let values = Value::map([
        ("ipam", one("mode", "kubernetes")),
        // A second one would never start on a cluster of one node.
        ("operator", one("replicas", 1)),
    ]);
    Value::map([
        ("name", "cilium".into()),
        ("chart", "cilium".into()),
        ("repository", "https://helm.cilium.io".into()),
        ("version", CILIUM.into()),
        ("namespace", "kube-system".into()),
        ("values", values),
    ])
}

fn one(key: &str, value: impl Into<Value>) -> Value {
    Value::map([(key, value)])
}
