//! The `ClusterConfiguration` that the cluster keeps, and the API's names in it.

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::TaskRun;
use crate::config::names::{self, Checked};
use crate::report::Finding;
use crate::variants::kubernetes::blueprint::HostBlueprint;
use crate::variants::kubernetes::render::documents;
use crate::variants::kubernetes::tree::{from_yaml, merged, texts};
use crate::variants::{Script, ScriptName, TaskResult};

pub(super) fn read(work: &TaskRun) -> TaskResult<Json> {
    let lead = work.lead();
    let stored = from_yaml(&work.run(lead, &lead.script(ScriptName::ReadClusterConfig))?);
    if stored["kubernetesVersion"].is_string() {
        return Ok(stored);
    }
    let message = "the ConfigMap kube-system/kubeadm-config holds no ClusterConfiguration";
    Err(Box::new(Finding::error("task-failed", message).on(lead.host.connect_to())).into())
}

pub(super) fn write(work: &TaskRun, config: &Json) -> TaskResult {
    let lead = work.lead();
    let text = documents(&[config.clone(), lead.identity()?]);
    let script = lead.script(ScriptName::StoreClusterConfig).with("KUBEADM_CONFIG", text);
    work.run(lead, &script).map(drop)
}

/// Puts the API's new names into the masters' certificates, and into the cluster for masters to
/// come. Old ones stay, for the clients that use them. Returns what is stored then.
pub(super) fn add_names(work: &TaskRun) -> TaskResult<Json> {
    let stored = read(work)?;
    let endpoint = stored["controlPlaneEndpoint"].as_str().unwrap_or_default();
    let mut all: IndexSet<String> = names_in(&stored).collect();
    all.extend(names::destination(endpoint).map(|(host, _)| host));
    all.insert(work.shared.api_host()?);
    all.extend(work.lead().own_certificate_names()?);
    let named = merged(stored.clone(), json!({"apiServer": {"certSANs": all}}));

    work.on_each(&work.masters(), |master| {
        with_certificate(master.script(ScriptName::AddCertificateNames), master, &named)
    })?;
    if named != stored {
        write(work, &named)?;
    }
    Ok(named)
}

/// For `lib-certificate.sh`.
pub(super) fn with_certificate(
    script: Script,
    host: HostBlueprint,
    config: &Json,
) -> Checked<Script> {
    let elsewhere = json!({"certificatesDir": "/run/ooinstall-step/certificate"});
    let text = documents(&[merged(config.clone(), elsewhere), host.identity()?]);
    Ok(script.with("CERTIFICATE_CONFIG", text).with_list("NAMES", names_in(config)))
}

pub(super) fn names_in(config: &Json) -> impl Iterator<Item = String> {
    texts(&config["apiServer"]["certSANs"]).map(str::to_owned)
}
