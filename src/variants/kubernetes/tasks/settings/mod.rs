//! Passes new settings on to running hosts, and to the cluster itself.

mod fixed;

use serde_json::{Value as Json, json};

use super::{TaskRun, prepare, stored};
use crate::config::names::Checked;
use crate::variants::kubernetes::blueprint::variables::{KUBEADM, KUBELET};
use crate::variants::kubernetes::blueprint::{HostBlueprint, wanted};
use crate::variants::kubernetes::render::{documents, node};
use crate::variants::{Part, Script, ScriptName, SettingsJob, TaskJob, TaskResult};

pub(super) fn check(host: HostBlueprint) -> Checked<Script> {
    prepare::with_check(host.script(ScriptName::CheckSettings), host)
}

pub(super) fn change(work: &TaskRun, changes: &SettingsJob) -> TaskResult {
    let stored = stored::read(work)?;
    work.each(&work.nodes(), |host| {
        fixed::refuse_change(work, host, &stored, changes)?;
        let script = script(work.job, host, &stored, changes)?;
        if changes.parts.contains(&Part::Files) {
            prepare::send_files(work, host)?;
        }
        work.run(host, &script).map(drop)
    })
}

pub(super) fn script(
    job: &TaskJob,
    host: HostBlueprint,
    stored: &Json,
    changes: &SettingsJob,
) -> Checked<Script> {
    let dropped = dropped_names(changes);
    let mut config = host.running_config(stored, &dropped)?;
    let script = stored::with_certificate(host.script(ScriptName::ChangeSettings), host, &config)?;
    config["kubernetesVersion"] = json!(prepare::OWN_VERSION);
    let script = prepare::with_kubelet(prepare::with_runtime(script, host)?, job, host)?;
    Ok(prepare::with_shipped(script, host)
        .with("KUBEADM_CONFIG", running_documents(host, config)?)
        .with_list("PARTS", changes.parts.iter().map(|part| part.name()))
        .with_list("FILE_READERS", changes.file_readers.iter().map(|part| part.name()))
        .with("IN_POOL", host.map(KUBELET)? != host.shared.kubelet()?)
        .with("DROPS_NAMES", !dropped.is_empty())
        .with("KEEPS_ETCD_TAG", host.part(KUBEADM, &["etcd", "local", "imageTag"])?.is_null())
        .with_files(node::proxy(host)?))
}

pub(super) fn store(work: &TaskRun, changes: &SettingsJob) -> TaskResult {
    let lead = work.lead();
    let stored = stored::read(work)?;
    fixed::refuse_cluster_change(lead, &stored)?;
    let config = lead.running_config(&stored, &dropped_names(changes))?;
    let script = lead
        .script(ScriptName::StoreSettings)
        .with("KUBEADM_CONFIG", running_documents(lead, config)?)
        .with_list("PARTS", changes.parts.iter().map(|part| part.name()));
    work.run(lead, &script)?;
    work.on_each(&work.masters(), |master| Ok(master.script(ScriptName::NoteStoredSettings)))
}

pub(in crate::variants::kubernetes) fn running_documents(
    host: HostBlueprint,
    config: Json,
) -> Checked<String> {
    let kubelet = host.shared_kubelet_config()?;
    Ok(documents(&[config, host.running_init_config()?, kubelet, host.proxy_config()?]))
}

fn dropped_names(changes: &SettingsJob) -> Vec<&str> {
    changes.removed.iter().filter_map(|name| name.strip_prefix(wanted::CERTIFICATE_NAMES)).collect()
}
