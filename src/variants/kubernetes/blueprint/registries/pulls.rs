//! What containerd will do when it pulls, for preflight to try first.

use super::{CaOrigin, FALLBACK, FOLDER, RegistryEntry, entries, items, usual_url};
use crate::config::{Cluster, Host, Value, Version};
use crate::variants::kubernetes::blueprint::variables::{CONTAINERD, KUBEADM, REGISTRIES};
use crate::variants::kubernetes::blueprint::{Blueprint, default_of, files};
use crate::variants::kubernetes::releases;
use crate::variants::kubernetes::tree::text_of;
use crate::variants::{Authority, Handshake, Login, Pull};

/// containerd trusts every file in these.
const SYSTEM_AUTHORITIES: [&str; 2] = ["/etc/ssl/certs/", "/etc/pki/tls/certs/"];

/// The registry of the cluster's own images, and each other that has a `ca` or a login.
pub fn pulls(cluster: &Cluster, host: &Host) -> Vec<Pull> {
    let entries = entries(cluster.var(host, REGISTRIES));
    let named = |name: &str| entries.iter().copied().find(|entry| entry.name == name);
    let mut pulls = Vec::new();
    let own = repository(cluster, host).map(split_repository);
    if let Some((registry, path)) = own {
        let entry = named(registry).or(named(FALLBACK));
        pulls.push(Pull { images: images(cluster, path), ..pull(cluster, host, registry, entry) });
    }
    for entry in &entries {
        let is_tried = own.is_some_and(|(registry, _)| registry == entry.name);
        if !is_tried && entry.get("ca").or(entry.get("password")).is_some() {
            pulls.push(pull(cluster, host, entry.name, Some(*entry)));
        }
    }
    pulls
}

fn repository<'a>(cluster: &'a Cluster, host: &'a Host) -> Option<&'a str> {
    const VARIABLE: &str = "kube_image_repository";
    let of_kubeadm = cluster.var(host, KUBEADM).and_then(|config| config.get("imageRepository"));
    of_kubeadm.or(cluster.var(host, VARIABLE)).map_or(Some(default_of(VARIABLE)), Value::as_str)
}

/// The registry and the path in it. As in an image's name, a first word that is no host's name is
/// a path at Docker Hub.
fn split_repository(repository: &str) -> (&str, &str) {
    let (first, rest) = repository.split_once('/').unwrap_or((repository, ""));
    let is_host = first.contains(['.', ':']) || first == "localhost";
    if is_host { (first, rest) } else { ("docker.io", repository) }
}

/// Those of a node's images whose tags are known before kubeadm is there to ask.
fn images(cluster: &Cluster, path: &str) -> Vec<String> {
    let version = Version::parse(cluster.version()).filter(|version| version.patch.is_some());
    let pause = releases::pause_tag(cluster).map(|tag| format!("pause:{tag}"));
    let proxy = version.map(|version| format!("kube-proxy:v{version}"));
    let in_path = |name| if path.is_empty() { name } else { format!("{path}/{name}") };
    pause.into_iter().chain(proxy).map(in_path).collect()
}

fn pull(cluster: &Cluster, host: &Host, registry: &str, entry: Option<RegistryEntry>) -> Pull {
    let shipped: Vec<_> =
        files::shipped(cluster).into_iter().filter(|file| file.is_for(host)).collect();
    let mut authorities = Vec::new();
    for ca in entry.iter().flat_map(|entry| entry.authorities(cluster, host)) {
        let (source, on_host) = match ca.origin {
            CaOrigin::Host => (None, Some(ca.on_host)),
            CaOrigin::KubeFiles(source) => (Some(source), None),
            CaOrigin::ControlMachine { source, .. } => (Some(source), Some(ca.on_host)),
        };
        authorities.push(Authority { source, on_host });
    }
    for file in &shipped {
        if SYSTEM_AUTHORITIES.iter().any(|folder| file.dest.starts_with(folder)) {
            authorities.push(Authority { source: Some(file.source(cluster)), on_host: None });
        }
    }
    let is_set_by_files = shipped.iter().any(|file| file.dest.starts_with(FOLDER));
    let handshake = match entry {
        _ if is_set_elsewhere(cluster, host) => None,
        Some(entry) => configured_handshake(cluster, entry),
        None if is_set_by_files => None,
        None => usual_handshake(registry),
    };
    Pull { registry: registry.to_owned(), images: Vec::new(), authorities, handshake }
}

/// Whether Jinja, or containerd's own settings for registries, have a say.
fn is_set_elsewhere(cluster: &Cluster, host: &Host) -> bool {
    let has_registry = |config: &Value| {
        let cri = config.get("plugins").and_then(|all| all.get("io.containerd.grpc.v1.cri"));
        config.is_left_to_ansible() || cri.is_some_and(|cri| cri.get("registry").is_some())
    };
    cluster.var(host, REGISTRIES).is_some_and(Value::is_left_to_ansible)
        || cluster.layers_of(host, CONTAINERD).any(has_registry)
}

fn usual_handshake(registry: &str) -> Option<Handshake> {
    // There, each release of containerd has its own idea of when to use TLS.
    let is_loopback = ["localhost", "127.", "[::1]"].iter().any(|own| registry.starts_with(own));
    (!is_loopback).then(|| Handshake {
        api: usual_url(registry) + "/v2",
        login: Login::Anonymous,
        headers: Vec::new(),
        skips_verification: false,
        is_left_to_host: true,
    })
}

fn configured_handshake(cluster: &Cluster, entry: RegistryEntry) -> Option<Handshake> {
    // A client's key may not be on the host yet, and preflight puts nothing there.
    if entry.get("client").is_some() || entry.written_authorities().is_none() {
        return None;
    }
    let flag = |key| entry.get(key).map_or(Some(false), Value::as_bool);
    Some(Handshake {
        api: api_of(entry.url()?, flag("override_path")?),
        login: login_of(Blueprint::of(cluster), entry),
        headers: entry.get("header").map_or(Some(Vec::new()), headers_of)?,
        skips_verification: flag("skip_verify")?,
        is_left_to_host: false,
    })
}

fn api_of(url: &str, is_whole: bool) -> String {
    let scheme = if url.contains("://") { "" } else { "https://" };
    let url = url.trim_end_matches('/');
    let version = if is_whole || url.ends_with("/v2") { "" } else { "/v2" };
    format!("{scheme}{url}{version}")
}

fn login_of(shared: Blueprint, entry: RegistryEntry) -> Login {
    if entry.get("username").zip(entry.get("password")).is_none() {
        return Login::Anonymous;
    }
    let text = |key| shared.read(REGISTRIES, entry.get(key)).ok().map(|value| text_of(&value));
    match text("username").zip(text("password")) {
        Some((username, password)) => Login::Known { username, password },
        None => Login::Unread,
    }
}

fn headers_of(header: &Value) -> Option<Vec<(String, String)>> {
    let Value::Map(pairs) = header else { return None };
    let joined = |(name, values): &(Value, Value)| {
        let values: Option<Vec<&str>> = items(values).iter().map(Value::as_str).collect();
        Some((name.as_str()?.to_owned(), values?.join(", ")))
    };
    pairs.iter().map(joined).collect()
}
