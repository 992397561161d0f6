//! Renders a task's scripts without running them, for the files that they carry.

use serde_json::json;

use super::{addon, front, install, network, prepare, settings, upgrade};
use crate::config::names::Checked;
use crate::config::{Host, Role};
use crate::variants::kubernetes::blueprint::runtime::PAUSE_IMAGE;
use crate::variants::kubernetes::blueprint::variables::{MTU, VXLAN_PORT};
use crate::variants::kubernetes::blueprint::{Blueprint, HostBlueprint, files};
use crate::variants::kubernetes::releases;
use crate::variants::kubernetes::render::node::KUBELET_SETTINGS;
use crate::variants::{Part, PodRange, Preview, RenderedFile, Script, ScriptName, Task, TaskJob};

pub(in crate::variants::kubernetes) fn preview(
    job: &TaskJob,
    ranges: Option<&[PodRange]>,
    show: &mut dyn FnMut(&Host, Preview),
) -> Checked<()> {
    let shared = Blueprint::of(job.cluster);
    let sets_routes = matches!(job.task, Task::Route | Task::Install { sets_routes: true });
    let sets_routes = sets_routes && job.cluster.rules().routes_pods;
    let peers = ranges.filter(|_| sets_routes).map(|ranges| network::peers(job, ranges));
    for host in job.hosts.iter().map(|host| shared.host(host)) {
        let mut scripts = scripts(job, host)?;
        if sets_routes && !host.host.has(&Role::Balancer) {
            // Even while the ranges are not known, what cannot be read must show now.
            host.text(MTU).and(host.text(VXLAN_PORT))?;
            scripts
                .extend(peers.as_ref().map(|peers| network::script(job, host, peers)).transpose()?);
        }
        for file in scripts.into_iter().flat_map(|script| script.files) {
            if is_written(job, host, &file) {
                let contents = (with_pause_image(host, &file.text)? + "\n").into_bytes();
                show(host.host, Preview { path: file.path, contents, is_shipped: false });
            }
        }
        if ships_files(job, host) {
            for file in files::for_host(host) {
                let contents = shared.local_file(&file.source)?;
                show(host.host, Preview { path: file.dest, contents, is_shipped: true });
            }
        }
    }
    Ok(())
}

fn scripts(job: &TaskJob, host: HostBlueprint) -> Checked<Vec<Script>> {
    let download = || prepare::download(host, ScriptName::Download);
    Ok(match job.task {
        Task::Install { .. } | Task::Balance if host.host.has(&Role::Balancer) => {
            vec![front::balancer(host)?]
        }
        Task::Install { .. } | Task::PrepareRestore(_) => {
            vec![download()?, prepare::script(job, host)?, install::join(host, "")?]
        }
        Task::BalanceLocally => vec![front::local_balancer(host)?],
        Task::PlaceVirtualIp => vec![front::virtual_ip(job, host)?],
        Task::PrepareUpgrade => vec![download()?],
        Task::Upgrade => upgrade::scripts(job, host)?,
        Task::ChangeSettings(changes) => vec![settings::script(job, host, &json!({}), changes)?],
        Task::CheckSettings | Task::StoreSettings(_) => vec![settings::check(host)?],
        Task::Addon(change) => vec![addon::script(job, change)?],
        Task::Balance | Task::MoveEndpoint | Task::Route | Task::LeaveEtcd(_) | Task::Uninstall => {
            Vec::new()
        }
    })
}

/// A script leaves alone some of the files that it is given.
fn is_written(job: &TaskJob, host: HostBlueprint, file: &RenderedFile) -> bool {
    let part = match file.path.as_str() {
        path if path.starts_with("/etc/containerd/certs.d/") => Part::Registries,
        path if path.contains("kubelet") => Part::Kubelet,
        _ => Part::Containerd,
    };
    if let Task::ChangeSettings(changes) = job.task {
        return changes.parts.contains(&part);
    }
    let machine = (job.machine_of)(host.host);
    let keeps_runtime = machine.is_taken_over && file.path.starts_with("/etc/containerd/");
    !machine.is_member || !keeps_runtime && file.path != KUBELET_SETTINGS
}

fn ships_files(job: &TaskJob, host: HostBlueprint) -> bool {
    match job.task {
        Task::ChangeSettings(changes) => changes.parts.contains(&Part::Files),
        Task::Install { .. } | Task::PrepareRestore(_) => {
            !host.host.has(&Role::Balancer) && !(job.machine_of)(host.host).is_member
        }
        _ => false,
    }
}

/// As the host's kubeadm is expected to name it.
fn with_pause_image(host: HostBlueprint, text: &str) -> Checked<String> {
    let tag = releases::pause_tag(host.shared.cluster).filter(|_| text.contains(PAUSE_IMAGE));
    let Some(tag) = tag else { return Ok(text.to_owned()) };
    Ok(text.replace(PAUSE_IMAGE, &format!("{}/pause:{tag}", host.image_repository()?)))
}
