//! What the scripts that mend a cluster need rendered. None of it needs the API.

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::{TaskRun, prepare, stored};
use crate::variants::kubernetes::blueprint::variables::KUBEADM;
use crate::variants::kubernetes::blueprint::{CRI_SOCKET, HostBlueprint, KUBEADM_API};
use crate::variants::kubernetes::render::documents;
use crate::variants::{PresentNode, Script, ScriptName, TaskResult};

/// Gives blank machines what a master needs, short of a cluster.
pub(super) fn prepare(work: &TaskRun, certificate: &str) -> TaskResult {
    work.on_each(&work.masters(), |master| prepare::download(master, ScriptName::Download))?;
    work.each(&work.masters(), |master| {
        prepare::run(work, master)?;
        let listing = master.script(ScriptName::ListCertificateNames);
        let former_names = work.run(master, &listing.with("CERTIFICATE", certificate))?;
        let mut config = master.cluster_config()?;
        let names = former_names.lines().map(str::to_owned).chain(stored::names_in(&config));
        config["apiServer"]["certSANs"] = json!(names.collect::<IndexSet<_>>());
        let text = prepare::documents_with(master, config)?;
        let script = master.script(ScriptName::LeaveRestoreConfig).with("KUBEADM_CONFIG", text);
        work.run(master, &script).map(drop)
    })
}

/// With what kubeadm would read from the cluster, which may be down.
pub(in crate::variants::kubernetes) fn renewal(master: HostBlueprint, address: &str) -> Script {
    let init = json!({
        "apiVersion": KUBEADM_API,
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": address},
    });
    let mut cluster = json!({
        "apiVersion": KUBEADM_API,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": prepare::OWN_VERSION,
    });
    for key in ["certificateValidityPeriod", "encryptionAlgorithm"] {
        if let own @ Json::String(_) = master.known(KUBEADM, &[key]) {
            cluster[key] = own;
        }
    }
    Script::new(ScriptName::Renew).with("KUBEADM_CONFIG", documents(&[init, cluster]))
}

pub(in crate::variants::kubernetes) fn reconciliation(
    present: &[PresentNode],
    gone: &[String],
) -> Script {
    let line = |node: &PresentNode| {
        let role = if node.is_master { "master" } else { "worker" };
        let range = node.pod_range.map(|range| range.to_string());
        format!("{} {role} {}", node.name, range.unwrap_or_default())
    };
    Script::new(ScriptName::ReconcileNodes)
        .with_list("NODES", present.iter().map(line))
        .with_list("OBJECTS", present.iter().map(object))
        .with_list("GONE", gone)
}

fn object(node: &PresentNode) -> Json {
    let mut labels = json!({"kubernetes.io/hostname": node.name});
    if node.is_master {
        labels["node-role.kubernetes.io/control-plane"] = json!("");
        labels["node.kubernetes.io/exclude-from-external-load-balancers"] = json!("");
    }
    let annotations = json!({"kubeadm.alpha.kubernetes.io/cri-socket": CRI_SOCKET});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": node.name, "labels": labels, "annotations": annotations},
        "spec": node.pod_range.map_or(json!({}), |range| json!({"podCIDR": range})),
    })
}
