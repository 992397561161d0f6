//! A pasted `config.toml`.

use serde_json::Value as Json;

use super::{MISMATCH, Pasted, nodes};
use crate::config::{Cluster, Value, Written};
use crate::report::{Finding, Span};
use crate::variants::kubernetes::blueprint::runtime::{
    CNI_FOLDER, CRI, our_settings, uses_systemd,
};
use crate::variants::kubernetes::blueprint::variables::{CONTAINERD, KUBELET, REGISTRIES};
use crate::variants::kubernetes::blueprint::{Blueprint, HostBlueprint, registries};
use crate::variants::kubernetes::tree::merged;

const LAYOUT: &str = "containerd-layout";

pub(super) fn check(pasted: &mut Pasted) {
    if pasted.text(&["version"]).is_some_and(|version| version != "2") {
        let fix = format!(
            "remove it, and put the settings for Kubernetes under `plugins: {{{CRI}: ...}}`"
        );
        pasted.report(LAYOUT, &["version"], "must be 2, which every containerd reads", fix);
    }
    if let Some(Value::Map(plugins)) = pasted.get(&["plugins"]) {
        for name in plugins.iter().filter_map(|(name, _)| name.as_str()) {
            check_plugin(pasted, name);
        }
    }
    let is_cri =
        |name: &Value| name.as_str().is_some_and(|name| name.split('.').any(|word| word == "cri"));
    if pasted.get(&["disabled_plugins"]).is_some_and(|names| names.any(&is_cri)) {
        let what = "turns off containerd's part for Kubernetes";
        pasted.report(LAYOUT, &["disabled_plugins"], what, "remove it");
    }
    if pasted.get(&["plugins", CRI, "systemd_cgroup"]) == Some(&Value::Bool(true)) {
        let fix = "remove it; ooinstall sets `SystemdCgroup`, which has replaced it";
        pasted.report(LAYOUT, &["plugins", CRI, "systemd_cgroup"], "stops today's runtimes", fix);
    }
    nodes::check_socket(pasted, &["grpc", "address"]);
    if pasted.shared.cluster.rules().routes_pods {
        let source = "ooinstall, which puts the pod network there";
        pasted.require(&["plugins", CRI, "cni", "conf_dir"], CNI_FOLDER, source);
    }
}

fn check_plugin(pasted: &mut Pasted, name: &str) {
    let (what, meant) = if name.starts_with("io.containerd.cri.v1.") {
        (
            "is containerd 2's name, which 1.6 ignores, and which undoes ooinstall's settings",
            format!("`{CRI}`"),
        )
    } else if name == "cri" {
        ("is a name of version 1, on which the file does not load", format!("`{CRI}`"))
    } else if !name.contains('.') {
        (
            "is a name of version 1, on which the file does not load",
            "the plugin's whole name".into(),
        )
    } else {
        return;
    };
    pasted.report(LAYOUT, &["plugins", name], what, format!("put its settings under {meant}"));
}

/// Of what each host has once its levels are merged.
pub(super) fn merged_findings(cluster: &Cluster, all: &[Written]) -> Vec<Finding> {
    let is_relevant = |written: &Written| [CONTAINERD, KUBELET].contains(&written.name);
    if !all.iter().any(is_relevant) {
        return Vec::new();
    }
    let shared = Blueprint::of(cluster);
    let mut findings: Vec<Finding> = Vec::new();
    for alike in cluster.hosts().chunk_by(|a, b| a.roles == b.roles && a.vars == b.vars) {
        let host = shared.host(&alike[0]);
        let Ok(own) = host.map(CONTAINERD) else { continue };
        let config = merged(our_settings(), own);
        let is_node = host.host.has_kubelet(cluster.topology());
        let found = [cgroup_drivers(host, &config, all), registry_layouts(host, &config, all)];
        for finding in found.into_iter().flatten().filter(|_| is_node) {
            if findings.iter().all(|earlier| earlier.message != finding.message) {
                findings.push(finding);
            }
        }
    }
    findings
}

fn cgroup_drivers(host: HostBlueprint, config: &Json, all: &[Written]) -> Option<Finding> {
    let driver = host.part(KUBELET, &["cgroupDriver"]).ok()?;
    let driver = driver.as_str().unwrap_or("systemd");
    let is_systemd = uses_systemd(config)?;
    if (driver == "systemd") == is_systemd {
        return None;
    }
    let message = format!(
        "the kubelet's `cgroupDriver` is {driver}, but `SystemdCgroup` is {is_systemd} for containerd's default runtime"
    );
    let span = if is_systemd {
        span_of(all, KUBELET, &["cgroupDriver"])
    } else {
        span_of(all, CONTAINERD, &["plugins", CRI, "containerd"])
    };
    Some(Finding::error(MISMATCH, message).at(span).fix(
        "make them agree; by default both use systemd. With containerd 2, the kubelet follows the runtime",
    ))
}

fn registry_layouts(host: HostBlueprint, config: &Json, all: &[Written]) -> Option<Finding> {
    let registry = &config["plugins"][CRI]["registry"];
    let folders = registry["config_path"].as_str().unwrap_or_default();
    let mirror = registry["mirrors"].as_object().and_then(|mirrors| mirrors.iter().next());
    let span = |key| span_of(all, CONTAINERD, &["plugins", CRI, "registry", key]);
    if let Some((name, mirror)) = mirror.filter(|_| !folders.is_empty()) {
        let url = mirror["endpoint"][0].as_str().unwrap_or("URL");
        let message =
            "containerd does not load with `registry.mirrors` beside ooinstall's `config_path`";
        let fix = format!("remove it, and write `{REGISTRIES}: {{\"{name}\": \"{url}\"}}`");
        return Some(Finding::error(LAYOUT, message).at(span("mirrors")).fix(fix));
    }
    let has_registries = host.shared.cluster.var(host.host, REGISTRIES).is_some_and(|own| {
        own.is_left_to_ansible() || matches!(own, Value::Map(entries) if !entries.is_empty())
    });
    let reads_ours = folders.split(':').any(|own| own.trim_end_matches('/') == registries::FOLDER);
    (has_registries && !reads_ours).then(|| {
        let message = format!("this `config_path` turns `{REGISTRIES}` off");
        let fix = format!("remove it, or add {} to it", registries::FOLDER);
        Finding::error(LAYOUT, message).at(span("config_path")).fix(fix)
    })
}

/// At the strongest level that has it.
fn span_of(all: &[Written], name: &str, path: &[&str]) -> Span {
    let has_it = |written: &&Written| {
        written.name == name
            && path.iter().try_fold(written.value, |map, key| map.get(key)).is_some()
    };
    let keys = Vec::from_iter(path.iter().map(|key| (*key).to_owned()));
    all.iter().rfind(has_it).map_or(Span::NOWHERE, |written| written.span(&keys))
}
