//! Gives a host all that a node needs, short of a cluster.

use serde_json::{Value as Json, json};

use super::TaskRun;
use crate::config::names::Checked;
use crate::variants::kubernetes::blueprint::variables::KUBELET;
use crate::variants::kubernetes::blueprint::{HostBlueprint, files};
use crate::variants::kubernetes::releases;
use crate::variants::kubernetes::render::{documents, front, network, node};
use crate::variants::kubernetes::tree::text_of;
use crate::variants::{Script, ScriptName, TaskJob, TaskResult};

/// A host puts the version of its own kubeadm in the place of this.
pub(super) const OWN_VERSION: &str = "@VERSION@";

/// `Admit` or `Download`.
pub(super) fn download(host: HostBlueprint, name: ScriptName) -> Checked<Script> {
    let (major, minor) = releases::containerd_for(host.shared.cluster).wanted;
    let archive = |name: &str| -> Checked<_> {
        Ok([host.text(&format!("{name}_release_url"))?, host.text(&format!("{name}_version"))?])
    };
    Ok(with_check(host.script(name), host)?
        .with("RELEASE_URL", host.text("kube_release_url")?)
        .with("NETWORK", host.shared.network())
        .with("HAS_LOCAL_BALANCER", host.shared.cluster.has_local_balancers())
        .with("CONTAINERD_SOURCE", host.text("containerd_source")?)
        .with("CONTAINERD_OLDEST", format!("{major}.{minor}"))
        .with_list("CONTAINERD", archive("containerd")?)
        .with_list("RUNC", archive("runc")?)
        .with_list("CNI", archive("cni")?)
        .with_files(node::proxy(host)?))
}

pub(super) fn run(work: &TaskRun, host: HostBlueprint) -> TaskResult {
    let script = script(work.job, host)?;
    send_files(work, host)?;
    work.run(host, &script).map(drop)
}

pub(super) fn script(job: &TaskJob, host: HostBlueprint) -> Checked<Script> {
    let shared = host.shared;
    let script = with_runtime(host.script(ScriptName::Prepare), host)?;
    Ok(with_shipped(with_kubelet(script, job, host)?, host)
        .with("KUBEADM_CONFIG", init_documents(host)?)
        .with("NETWORK", shared.network())
        .with("EMPTY_NETWORK", network::EMPTY)
        .with("POD_CIDR", shared.pod_cidr()?)
        .with("KEEPS_SWAP", host.keeps_swap()?)
        .with("HAS_LOCAL_BALANCER", shared.cluster.has_local_balancers())
        .with_files(front::local_balancer(shared)?))
}

/// To memory, where `lib-files.sh` finds them.
pub(super) fn send_files(work: &TaskRun, host: HostBlueprint) -> TaskResult {
    for (at, file) in files::for_host(host).iter().enumerate() {
        let contents = host.shared.local_file(&file.source)?;
        work.runner.upload(host.host, &contents, &format!("/run/ooinstall-files/{at}"))?;
    }
    Ok(())
}

pub(super) fn init_documents(host: HostBlueprint) -> Checked<String> {
    documents_with(host, host.cluster_config()?)
}

pub(super) fn documents_with(host: HostBlueprint, cluster_config: Json) -> Checked<String> {
    let kubelet = host.shared_kubelet_config()?;
    Ok(documents(&[cluster_config, host.init_config()?, kubelet, host.proxy_config()?]))
}

/// For `check.sh`.
pub(super) fn with_check(script: Script, host: HostBlueprint) -> Checked<Script> {
    let mut cluster = host.cluster_config()?;
    cluster["kubernetesVersion"] = json!(OWN_VERSION);
    let all = [cluster, host.init_config()?, host.own_kubelet_config()?, host.proxy_config()?];
    Ok(script.with("CHECKED_CONFIG", documents(&all)))
}

/// For `lib-runtime.sh`.
pub(super) fn with_runtime(script: Script, host: HostBlueprint) -> Checked<Script> {
    let authorities = host.registries()?.into_iter().flat_map(|registry| registry.authorities);
    Ok(script
        .with("CONTAINERD_UNIT", node::CONTAINERD_UNIT)
        .with_list("AUTHORITIES", authorities)
        .with_files([node::containerd(host)?])
        .with_files(node::registries(host)?))
}

/// For `lib-kubelet.sh`.
pub(super) fn with_kubelet(script: Script, job: &TaskJob, host: HostBlueprint) -> Checked<Script> {
    let resolv_conf = host.part(KUBELET, &["resolvConf"])?;
    Ok(script
        .with("NAMES_RESOLV_CONF", !resolv_conf.is_null())
        .with("RESOLV_CONF", text_of(&resolv_conf))
        .with("ACCEPTS_CGROUP_V1", host.accepts_cgroup_v1()?)
        .with("ETCD_DATA", host.etcd_folder()?)
        .with_files(node::kubelet(host, (job.machine_of)(host.host).is_taken_over)?))
}

/// For `lib-files.sh`.
pub(super) fn with_shipped(script: Script, host: HostBlueprint) -> Script {
    let files = files::for_host(host);
    script
        .with_list("DESTINATIONS", files.iter().map(|file| &file.dest))
        .with_list("MODES", files.iter().map(|file| &file.mode))
}
