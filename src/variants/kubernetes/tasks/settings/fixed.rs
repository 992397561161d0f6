//! Holds the settings that cannot change against what is in effect. The plan refuses a change of
//! one too, but only where a host's list says what it was.

use serde_json::Value as Json;

use crate::config::names::Checked;
use crate::report::Finding;
use crate::variants::kubernetes::blueprint::HostBlueprint;
use crate::variants::kubernetes::blueprint::runtime::uses_systemd;
use crate::variants::kubernetes::blueprint::variables::{KUBEADM, KUBELET};
use crate::variants::kubernetes::render::node::{CONTAINERD_CONFIG, KUBELET_SETTINGS};
use crate::variants::kubernetes::tasks::TaskRun;
use crate::variants::kubernetes::tree::from_yaml;
use crate::variants::{Parcels, Part, ScriptName, SettingsJob, TaskResult};

const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";
const OF_CLUSTER: [&str; 9] = [
    "/clusterName",
    "/dns/disabled",
    "/encryptionAlgorithm",
    "/etcd/local/dataDir",
    "/etcd/local/peerCertSANs",
    "/etcd/local/serverCertSANs",
    "/featureGates",
    "/networking/dnsDomain",
    "/proxy/disabled",
];

pub(super) fn refuse_change(
    work: &TaskRun,
    host: HostBlueprint,
    stored: &Json,
    changes: &SettingsJob,
) -> TaskResult {
    if host.host.is_master() {
        refuse_cluster_change(host, stored)?;
    }
    let has_kubelet = changes.parts.contains(&Part::Kubelet);
    let has_containerd = changes.parts.contains(&Part::Containerd);
    if !has_kubelet && !has_containerd {
        return Ok(());
    }
    let paths = [KUBELET_CONFIG, KUBELET_SETTINGS, CONTAINERD_CONFIG];
    let said = work.run(host, &host.script(ScriptName::ReadFiles).with_list("PATHS", paths))?;
    let files = Parcels::parse(&said).files();
    let text = |path: &str| {
        let file = files.iter().find(|file| file.path == path)?;
        Some(String::from_utf8_lossy(&file.contents).into_owned())
    };
    if has_kubelet {
        let present = [KUBELET_CONFIG, KUBELET_SETTINGS].into_iter().filter_map(text);
        refuse_kubelet_change(host, &Vec::from_iter(present.map(|text| from_yaml(&text))))?;
    }
    let present = text(CONTAINERD_CONFIG).and_then(|text| toml::from_str(&text).ok());
    if let Some(present) = present.filter(|_| has_containerd) {
        refuse_containerd_change(host, &present)?;
    }
    Ok(())
}

pub(super) fn refuse_cluster_change(master: HostBlueprint, stored: &Json) -> Checked<()> {
    // kubeadm does not store these.
    let is_set = |value: &&Json| **value != false && **value != serde_json::json!({});
    let own = master.map(KUBEADM)?;
    for pointer in OF_CLUSTER {
        let Some(wanted) = own.pointer(pointer) else { continue };
        if Some(wanted).filter(is_set) != stored.pointer(pointer).filter(is_set) {
            return refusal(master, &format!("`{KUBEADM}{}`", pointer.replace('/', ".")));
        }
    }
    Ok(())
}

fn refuse_kubelet_change(host: HostBlueprint, present: &[Json]) -> Checked<()> {
    for key in ["cgroupDriver", "clusterDomain", "staticPodPath"] {
        let wanted = host.part(KUBELET, &[key])?;
        if !wanted.is_null() && present.iter().all(|file| file[key] != wanted) {
            return refusal(host, &format!("the kubelet's {key}"));
        }
    }
    Ok(())
}

fn refuse_containerd_change(host: HostBlueprint, present: &Json) -> Checked<()> {
    let wanted = host.containerd_config()?;
    for (key, usual) in [("root", "/var/lib/containerd"), ("state", "/run/containerd")] {
        if wanted[key].as_str().unwrap_or(usual) != present[key].as_str().unwrap_or(usual) {
            return refusal(host, "containerd's root and state");
        }
    }
    let drivers = uses_systemd(&wanted).zip(uses_systemd(present));
    if present["version"] == 2 && drivers.is_some_and(|(wanted, present)| wanted != present) {
        return refusal(host, "containerd's SystemdCgroup");
    }
    Ok(())
}

fn refusal(host: HostBlueprint, what: &str) -> Checked<()> {
    let message = format!("{what} cannot change while the cluster runs");
    let finding = Finding::error("cannot-change", message).on(host.host.connect_to());
    Err(Box::new(finding.fix("set it back; only a new install can have another")))
}
