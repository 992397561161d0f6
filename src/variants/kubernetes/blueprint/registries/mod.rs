//! `containerd_registries`: where each registry is, whom to trust there, and how to log in.
//!
//! A login goes into containerd's own config, by the server's name. As a header in `hosts.toml` it
//! would not reach containerd 1's request for a token, and would replace a pod's own login.

mod pulls;
#[cfg(test)]
mod tests;
mod validate;

use std::path::PathBuf;

use super::files;
use super::variables::REGISTRIES;
use crate::config::{Cluster, Host, Value};

pub use pulls::pulls;
pub use validate::is_read_by_containerd;
pub(super) use validate::{SHAPE, findings};

pub const FOLDER: &str = "/etc/containerd/certs.d";
/// containerd takes this entry for every registry that has none of its own.
const FALLBACK: &str = "_default";

#[derive(Clone, Copy)]
struct RegistryEntry<'a> {
    name: &'a str,
    /// A URL, or a map of `url` and more.
    value: &'a Value,
}

/// One file of a registry's `ca`.
pub struct Ca<'a> {
    pub registry: &'a str,
    pub written: &'a str,
    /// Where containerd would look for it as it is written.
    pub on_host: String,
    /// Where it lands if it comes from the control machine.
    pub shipped_to: String,
    pub origin: CaOrigin,
}

pub enum CaOrigin {
    /// It must be there already.
    Host,
    /// `kube_files` puts this source there.
    KubeFiles(PathBuf),
    /// It is shipped. A host that has a file at the written path goes on trusting that too.
    ControlMachine { source: PathBuf, dest: String },
}

/// The files of every `ca` that this host has, as far as they are plain text.
pub fn authorities<'a>(cluster: &'a Cluster, host: &'a Host) -> Vec<Ca<'a>> {
    let own = entries(cluster.var(host, REGISTRIES));
    own.into_iter().flat_map(|entry| entry.authorities(cluster, host)).collect()
}

/// The settings, by their paths in the config, that containerd's own config may be made from.
pub fn login_settings(cluster: &Cluster, host: &Host) -> Vec<String> {
    let all = cluster.var(host, REGISTRIES);
    let mut paths = Vec::new();
    for entry in entries(all) {
        let path = format!("{REGISTRIES}.{}", entry.name);
        if entry.get("password").is_some() {
            paths.extend(["url", "username", "password"].map(|key| format!("{path}.{key}")));
        } else if entry.value.is_left_to_ansible() {
            paths.push(path);
        }
    }
    paths
}

/// The files that are shipped to any host.
pub fn local_files(cluster: &Cluster) -> Vec<PathBuf> {
    let all = cluster.hosts().iter().flat_map(|host| authorities(cluster, host));
    let sources = all.filter_map(|ca| match ca.origin {
        CaOrigin::ControlMachine { source, .. } => Some(source),
        CaOrigin::Host | CaOrigin::KubeFiles(_) => None,
    });
    Vec::from_iter(sources.collect::<indexmap::IndexSet<_>>())
}

fn entries(registries: Option<&Value>) -> Vec<RegistryEntry<'_>> {
    let Some(Value::Map(pairs)) = registries else { return Vec::new() };
    let filled = pairs.iter().filter(|(_, value)| *value != Value::Null);
    filled.filter_map(|(name, value)| Some(RegistryEntry { name: name.as_str()?, value })).collect()
}

/// The host and port of a URL, which is what containerd keeps a login by.
pub fn server_of(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.split('/').next().unwrap_or_default()
}

/// Where a registry is if nothing says otherwise.
fn usual_url(name: &str) -> String {
    let server = if name == "docker.io" { "registry-1.docker.io" } else { name };
    format!("https://{server}")
}

/// The file that a `ca` names on the control machine, if there is one.
fn source_of(cluster: &Cluster, written: &str) -> Option<PathBuf> {
    let path = std::path::absolute(cluster.config().resolve(written)).ok()?;
    path.is_file().then_some(path)
}

/// One value, or each of a list.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::List(items) => items,
        single => std::slice::from_ref(single),
    }
}

impl<'a> RegistryEntry<'a> {
    fn get(self, key: &str) -> Option<&'a Value> {
        self.value.get(key).filter(|value| **value != Value::Null)
    }

    fn url(self) -> Option<&'a str> {
        self.get("url").unwrap_or(self.value).as_str()
    }

    /// `None` if only Ansible can read one of them.
    fn written_authorities(self) -> Option<Vec<&'a str>> {
        self.get("ca").map_or(&[][..], items).iter().map(Value::as_str).collect()
    }

    fn authorities(self, cluster: &Cluster, host: &Host) -> Vec<Ca<'a>> {
        let folder = format!("{FOLDER}/{}", self.name);
        let locate = |(at, written): (usize, &'a str)| {
            let on_host = PathBuf::from(&folder).join(written).display().to_string();
            let shipped_to = format!("{folder}/ooinstall-ca-{}.pem", at + 1);
            let origin = if let Some(source) = files::source_for(cluster, host, &on_host) {
                CaOrigin::KubeFiles(source)
            } else if let Some(source) = source_of(cluster, written) {
                CaOrigin::ControlMachine { source, dest: shipped_to.clone() }
            } else {
                CaOrigin::Host
            };
            Ca { registry: self.name, written, on_host, shipped_to, origin }
        };
        self.written_authorities().unwrap_or_default().into_iter().enumerate().map(locate).collect()
    }
}
