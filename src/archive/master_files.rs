//! What a master's files say is in effect on it, be they in a backup or fresh from the host.

use std::net::IpAddr;
use std::path::Path;

use serde_yaml::Value;

use super::encryption::items;
use crate::config::{Version, names};
use crate::observed::{Applied, SettingsScope};
use crate::variants::HostFile;

const API_SERVER: &str = "kube-apiserver";
const CONTROLLER_MANAGER: &str = "kube-controller-manager";
const ETCD: &str = "etcd";
const STATIC_PODS: [&str; 4] = [ETCD, API_SERVER, CONTROLLER_MANAGER, "kube-scheduler"];

const MANIFESTS: &str = "/etc/kubernetes/manifests";
const LISTS: &str = "/etc/ooinstall";
const STATE: &str = "/var/lib/ooinstall";
/// Registries' authorities and keys, which must fit the registries of today.
const REGISTRIES: &str = "/etc/containerd/certs.d";
/// Where the manifests wait during a restore.
const STOPPED_MANIFESTS: &str = "/var/lib/ooinstall/restore/manifests";
/// What a change of settings that is under way would roll back to.
const FORMER_FILES: &str = "/var/lib/ooinstall/undo/settings/old";

/// The starts of the lines in which an address stands for the host itself. Elsewhere, as in an OIDC
/// issuer, it means that one machine.
const OWN_ADDRESS_LINES: [&str; 8] = [
    "- --advertise-",
    "- --bind-address=",
    "- --etcd-servers=",
    "- --initial-advertise-peer-urls=",
    "- --listen-",
    "host: ",
    "kubeadm.kubernetes.io/etcd.advertise-client-urls: ",
    "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint: ",
];

#[derive(Clone, Copy)]
pub(crate) struct MasterFiles<'a>(pub &'a [HostFile]);

impl<'a> MasterFiles<'a> {
    pub fn get(self, path: &str) -> Option<&'a [u8]> {
        self.0.iter().find(|file| file.path == path).map(|file| &file.contents[..])
    }

    /// `None` if the master had none, or a change of them was under way.
    pub fn applied(self, scope: SettingsScope) -> Option<Applied> {
        let line = self.get(&format!("{LISTS}/{}", scope.file_name()))?;
        Some(Applied::parse(&String::from_utf8_lossy(line)))
    }

    /// That of its API server, which an upgrade changes before the kubelet.
    pub fn version(self) -> Option<Version> {
        let pod = self.pod(API_SERVER)?;
        Version::parse(pod["containers"][0]["image"].as_str()?.rsplit_once(':')?.1)
    }

    pub fn pod_cidr(self) -> Option<String> {
        self.flag(CONTROLLER_MANAGER, "cluster-cidr")
    }

    pub fn service_cidr(self) -> Option<String> {
        self.flag(API_SERVER, "service-cluster-ip-range")
    }

    /// Where the host has the API server's encryption keys. `None` if that has none.
    pub fn key_path(self) -> Option<String> {
        let in_pod = self.flag(API_SERVER, "encryption-provider-config")?;
        Some(path_on_host(&self.pod(API_SERVER)?, &in_pod).unwrap_or(in_pod))
    }

    pub fn key_file(self) -> Option<&'a [u8]> {
        self.get(&self.key_path()?)
    }

    /// In the middle of a change of the key file, either version may be the one that works.
    pub(super) fn key_file_versions(self) -> impl Iterator<Item = &'a [u8]> {
        let former = self.key_path().and_then(|path| self.get(&format!("{FORMER_FILES}{path}")));
        self.key_file().into_iter().chain(former)
    }

    pub fn has_control_plane(self) -> bool {
        STATIC_PODS.iter().all(|pod| self.pod(pod).is_some())
    }

    /// All but the control plane's manifests, registries' files, and what ooinstall notes about
    /// that one host.
    pub fn keys_and_settings(self) -> impl Iterator<Item = &'a HostFile> {
        self.0.iter().filter(|file| {
            let is_in = |folder: &&str| Path::new(&file.path).starts_with(folder);
            let is_manifest = |pod: &&str| file.path == manifest_path(MANIFESTS, pod);
            ![LISTS, STATE, REGISTRIES].iter().any(is_in) && !STATIC_PODS.iter().any(is_manifest)
        })
    }

    /// The control plane's manifests for another master. They are edited as text, so that a later
    /// `apply` finds them equal to what kubeadm renders.
    pub fn manifests_for(self, node: &str, address: IpAddr) -> Option<Vec<HostFile>> {
        let former: IpAddr = self.flag(API_SERVER, "advertise-address")?.parse().ok()?;
        let peer_url = format!("https://{}:2380", names::in_url(&address.to_string()));
        let moved_line = |line: &str| {
            let words = line.trim_start();
            let indent = &line[..line.len() - words.len()];
            if words.starts_with("- --name=") {
                Some(format!("{indent}- --name={node}\n"))
            } else if words.starts_with("- --initial-cluster=") {
                Some(format!("{indent}- --initial-cluster={node}={peer_url}\n"))
            } else if words.starts_with("- --initial-cluster-state=") {
                None
            } else if OWN_ADDRESS_LINES.iter().any(|start| words.starts_with(start)) {
                Some(with_address(line, former, address) + "\n")
            } else {
                Some(format!("{line}\n"))
            }
        };
        let moved = |pod: &&str| {
            let text = str::from_utf8(self.manifest(pod)?).ok()?;
            let contents = text.lines().filter_map(moved_line).collect::<String>().into_bytes();
            Some(HostFile { path: manifest_path(MANIFESTS, pod), mode: 0o600, contents })
        };
        STATIC_PODS.iter().map(moved).collect()
    }

    fn manifest(self, pod: &str) -> Option<&'a [u8]> {
        [MANIFESTS, STOPPED_MANIFESTS]
            .iter()
            .find_map(|folder| self.get(&manifest_path(folder, pod)))
    }

    /// Its `spec`.
    fn pod(self, name: &str) -> Option<Value> {
        serde_yaml::from_slice::<Value>(self.manifest(name)?).ok()?.get("spec").cloned()
    }

    /// The last one counts.
    fn flag(self, pod: &str, name: &str) -> Option<String> {
        let pod = self.pod(pod)?;
        let container = &pod["containers"][0];
        let start = format!("--{name}=");
        let words = items(&container["command"]).iter().chain(items(&container["args"]));
        let value = words.rev().find_map(|word| word.as_str()?.strip_prefix(&start))?;
        (!value.is_empty()).then(|| value.to_owned())
    }
}

fn manifest_path(folder: &str, pod: &str) -> String {
    format!("{folder}/{pod}.yaml")
}

/// By the deepest mount that holds it.
fn path_on_host(pod: &Value, in_pod: &str) -> Option<String> {
    let holding = items(&pod["containers"][0]["volumeMounts"]).iter().filter_map(|mount| {
        Some((mount, Path::new(in_pod).strip_prefix(mount["mountPath"].as_str()?).ok()?))
    });
    let (mount, rest) = holding.min_by_key(|(_, rest)| rest.components().count())?;
    let volume = items(&pod["volumes"]).iter().find(|volume| volume["name"] == mount["name"])?;
    let source = Path::new(volume["hostPath"]["path"].as_str()?);
    let path = source.join(mount["subPath"].as_str().unwrap_or_default()).join(rest);
    Some(path.components().as_path().to_str()?.to_owned())
}

/// Only whole addresses are replaced: 10.0.0.1 is not in 10.0.0.12.
fn with_address(line: &str, former: IpAddr, address: IpAddr) -> String {
    let is_in_address = |c: char| match former {
        IpAddr::V4(_) => c.is_ascii_digit() || c == '.',
        IpAddr::V6(_) => c.is_ascii_hexdigit() || c == ':',
    };
    let former = former.to_string();
    let moved = |piece: &str| match piece.strip_prefix(&former) {
        Some(end) if !end.starts_with(is_in_address) => format!("{address}{end}"),
        _ => piece.to_owned(),
    };
    line.split_inclusive(|c| !is_in_address(c)).map(moved).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With the backup's authority, a new host could not pull from a registry that has got another.
    #[test]
    fn a_new_master_gets_the_keys_and_shipped_files_but_no_registrys_authority() {
        let taken = ["/etc/kubernetes/pki/ca.key", "/etc/kubernetes/manifests/own.yaml", "/srv/a"];
        let left = [
            "/etc/containerd/certs.d/registry.example.com/ooinstall-ca-1.pem",
            "/etc/kubernetes/manifests/etcd.yaml",
            "/etc/ooinstall/settings",
        ];
        let file =
            |path: &&str| HostFile { path: path.to_string(), mode: 0o600, contents: Vec::new() };
        let files: Vec<HostFile> = taken.iter().chain(&left).map(file).collect();
        let given = MasterFiles(&files).keys_and_settings().map(|file| file.path.as_str());
        assert_eq!(Vec::from_iter(given), taken);
    }
}
