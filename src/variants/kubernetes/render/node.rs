//! The files of a node's proxy, container runtime and kubelet.

use minijinja::context;
use serde_json::Value as Json;

use super::text::{sorted_json, toml, word};
use super::{fill, template};
use crate::config::names::Checked;
use crate::variants::RenderedFile;
use crate::variants::kubernetes::blueprint::variables::KUBELET;
use crate::variants::kubernetes::blueprint::{HostBlueprint, registries};

pub const CONTAINERD_CONFIG: &str = "/etc/containerd/config.toml";
pub const KUBELET_SETTINGS: &str = "/etc/ooinstall/kubelet.conf.d/20-settings.conf";
/// For a containerd that comes from its archive.
pub const CONTAINERD_UNIT: &str = template!("containerd.service").trim_ascii_end();

pub fn proxy(host: HostBlueprint) -> Checked<Option<RenderedFile>> {
    let variables = host.proxy()?;
    if variables.is_empty() {
        return Ok(None);
    }
    let filled = variables.iter().filter(|(_, value)| !value.is_empty());
    let variables: Vec<_> =
        filled.map(|(name, value)| vec![(*name).to_owned(), word(value)]).collect();
    let text = fill(template!("proxy.env.j2"), context! {variables})?;
    Ok(Some(RenderedFile::secret("/var/lib/ooinstall/proxy.env", text)))
}

pub fn containerd(host: HostBlueprint) -> Checked<RenderedFile> {
    let text = format!("# Written by ooinstall.\n{}", toml(&host.containerd_config()?));
    Ok(RenderedFile::secret(CONTAINERD_CONFIG, text))
}

pub fn registries(host: HostBlueprint) -> Checked<Vec<RenderedFile>> {
    let mut files = Vec::new();
    for registry in host.registries()? {
        let mut text = format!("# registry {}\n", registry.name);
        for path in &registry.optional_authorities {
            text += &format!("# trusted if it is there: {path}\n");
        }
        text += toml(&registry.hosts).trim_end();
        let path = format!("{}/{}/hosts.toml", registries::FOLDER, registry.name);
        files.push(RenderedFile::secret(path, text));
    }
    Ok(files)
}

pub fn kubelet(host: HostBlueprint, is_taken_over: bool) -> Checked<Vec<RenderedFile>> {
    let values = context! {keeps_swap => host.keeps_swap()?, is_taken_over};
    let unit = fill(template!("kubelet.service.j2"), values)?;
    let settings = format!("---\n{}", sorted_json(host.own_kubelet_config()?));
    let mut files = vec![
        RenderedFile::public("/etc/systemd/system/kubelet.service", unit),
        RenderedFile::secret(KUBELET_SETTINGS, settings),
    ];
    if host.part(KUBELET, &["protectKernelDefaults"])? == Json::Bool(true) {
        let text = template!("kernel-defaults.conf").trim_end();
        files.push(RenderedFile::public("/etc/sysctl.d/99-zz-ooinstall-kubelet.conf", text));
    }
    Ok(files)
}
