//! Takes the config's settings apart into single values, and says what each concerns.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::files::{self, Shipped};
use super::registries::{self, CaOrigin};
use super::variables::{CONTAINERD, KUBE_PROXY, KUBEADM, KUBELET, REGISTRIES, mentioned};
use crate::config::{Cluster, Host, Value, emit, settings};
use crate::report::{Finding, Secrecy, Secrets, excerpt};
use crate::variants::Part::{self, *};
use crate::variants::{MISSING_FILE, Setting, Settings, WantedSettings};

pub(super) const CERTIFICATE_NAMES: &str = "kubeadm_cluster_config.apiServer.certSANs.";
const REPOSITORY: &str = "kube_image_repository";
const EVERY_IMAGE: &[Part] =
    &[Containerd, ControllerManager, Scheduler, Etcd, ApiServer, Stored, KubeProxy, Dns];
/// For a value in Jinja that stands for a whole map.
const WHOLE_CLUSTER: &[Part] =
    &[Certificate, ControllerManager, Scheduler, Etcd, ApiServer, Stored, KubeProxy, Dns];

/// The parts that a path, and all below it, concerns. The longest match counts.
const CONCERNS: &[(&str, &[Part])] = &[
    ("kubeadm_cluster_config", &[Fixed]),
    ("kubeadm_cluster_config.apiVersion", &[]),
    ("kubeadm_cluster_config.kind", &[]),
    ("kubeadm_cluster_config.apiServer", &[ApiServer, Stored]),
    ("kubeadm_cluster_config.apiServer.certSANs", &[Certificate, Stored]),
    ("kubeadm_cluster_config.controllerManager", &[ControllerManager, Stored]),
    ("kubeadm_cluster_config.scheduler", &[Scheduler, Stored]),
    ("kubeadm_cluster_config.etcd.local", &[Etcd, Stored]),
    ("kubeadm_cluster_config.etcd.local.dataDir", &[Fixed]),
    ("kubeadm_cluster_config.etcd.local.serverCertSANs", &[Fixed]),
    ("kubeadm_cluster_config.etcd.local.peerCertSANs", &[Fixed]),
    ("kubeadm_cluster_config.dns", &[Dns, Stored]),
    ("kubeadm_cluster_config.dns.disabled", &[Fixed]),
    ("kubeadm_cluster_config.imageRepository", EVERY_IMAGE),
    ("kubeadm_cluster_config.certificateValidityPeriod", &[Stored]),
    ("kube_image_repository", EVERY_IMAGE),
    ("kube_api_port", &[Fixed]),
    ("kube_proxy_config", &[KubeProxy, Stored]),
    ("kubelet_config", &[Kubelet, Stored]),
    ("kubelet_config.clusterDomain", &[Fixed]),
    ("kubelet_config.cgroupDriver", &[Fixed]),
    ("kubelet_config.staticPodPath", &[Fixed]),
    ("containerd_config", &[Containerd]),
    ("containerd_config.root", &[Fixed]),
    ("containerd_config.state", &[Fixed]),
    ("containerd_registries", &[Registries]),
    (settings::PROXY_HTTP, &[Containerd]),
    (settings::PROXY_HTTPS, &[Containerd]),
    (settings::PROXY_EXCLUDE, &[Containerd]),
];

/// Lists whose entries go by a name, so that one entry is one setting.
const NAMED_LISTS: [&str; 3] = ["extraArgs", "extraVolumes", "extraEnvs"];

struct Reader<'a> {
    cluster: &'a Cluster,
    secrets: Secrets,
    /// Each with the checksum of its contents.
    files: Vec<(Shipped<'a>, u32)>,
}

/// A path in the config, and the value there.
type Leaf = (String, Value);

pub(super) fn of(cluster: &Cluster) -> WantedSettings {
    let (mut files, mut obstacle) = (Vec::new(), None);
    for file in files::shipped(cluster) {
        let source = file.source(cluster);
        match std::fs::read(&source) {
            Ok(bytes) => files.push((file, crc32fast::hash(&bytes))),
            Err(why) => {
                let message = format!("cannot read {}: {why}", source.display());
                let finding = Finding::error(MISSING_FILE, message);
                obstacle = Some(finding.fix("bring it back, or take it out of `kube_files`"));
            }
        }
    }
    let reader = Reader { cluster, secrets: cluster.config().secrets(), files };
    let mut of_hosts = Vec::new();
    for alike in cluster.hosts().chunk_by(|a, b| a.roles == b.roles && a.vars == b.vars) {
        of_hosts.extend(std::iter::repeat_n(Rc::new(reader.of_host(&alike[0])), alike.len()));
    }
    let shared = cluster.masters().next().map(|first| reader.shared(first)).unwrap_or_default();
    WantedSettings { shared, of_hosts, obstacle }
}

impl Reader<'_> {
    fn shared(&self, first_master: &Host) -> Settings {
        let mut leaves = self.leaves(first_master, &[KUBEADM, KUBE_PROXY, REPOSITORY]);
        if let Some(kubelet) = self.cluster.vars().get(KUBELET) {
            take_apart(KUBELET.to_owned(), kubelet, &mut leaves);
        }
        self.settings(first_master, &leaves, &Part::SHARED)
    }

    fn of_host(&self, host: &Host) -> Settings {
        let cluster = self.cluster;
        let mut leaves = self.leaves(host, &[REGISTRIES, REPOSITORY]);
        for name in [KUBELET, CONTAINERD] {
            if let Some(merged) = cluster.merged_var(host, name) {
                take_apart(name.to_owned(), &merged, &mut leaves);
            }
        }
        for key in [settings::PROXY_HTTP, settings::PROXY_HTTPS, settings::PROXY_EXCLUDE] {
            let spellings = [cluster.rules().variable_for(key).unwrap_or(key), key];
            if let Some(value) = cluster.any_var(host, &spellings) {
                take_apart(key.to_owned(), value, &mut leaves);
            }
        }
        let mut parts = Part::OF_NODES.to_vec();
        if host.is_master() {
            leaves.extend(self.leaves(host, &[KUBEADM]));
            // Written out or not, it is the same port.
            leaves.push(("kube_api_port".into(), i64::from(cluster.api_port()).into()));
            parts.extend(Part::OF_CONTROL_PLANE);
        }
        let mut settings = self.settings(host, &leaves, &parts);
        for (file, checksum) in self.files.iter().filter(|(file, _)| file.is_for(host)) {
            let readers = leaves.iter().filter(|(_, value)| leads_to(value, file.dest));
            let readers = readers.flat_map(|(path, value)| concerns(path, value));
            let readers = readers.filter(|part| part.program().is_some() && parts.contains(part));
            let digest = format!("{checksum:08x}, mode {}", file.mode);
            let setting = Setting {
                shown: format!("{} ({digest})", file.src),
                digest,
                parts: readers.copied().chain([Files]).collect(),
            };
            settings.insert(format!("{} {}", files::VARIABLE, file.dest), setting);
        }
        self.describe_registries(host, &mut settings);
        settings
    }

    /// A login is in containerd's own config, and a `ca` may be a file that is shipped.
    fn describe_registries(&self, host: &Host, settings: &mut Settings) {
        for path in registries::login_settings(self.cluster, host) {
            if let Some(setting) = settings.get_mut(&*self.secrets.mask(&path)) {
                setting.parts.insert(Containerd);
                // A host's list may have the plain digest, from a release that ignored logins.
                setting.digest += ", as a login";
            }
        }
        for ca in registries::authorities(self.cluster, host) {
            let CaOrigin::ControlMachine { source, dest } = &ca.origin else { continue };
            // Validation has refused one that cannot be read.
            let checksum = crc32fast::hash(&std::fs::read(source).unwrap_or_default());
            let digest = format!("{checksum:08x}");
            let shown = format!("{} ({digest})", ca.written);
            let setting = Setting { shown, digest, parts: [Files, Registries].into() };
            settings.insert(format!("{REGISTRIES} {dest}"), setting);
        }
    }

    fn leaves(&self, host: &Host, variables: &[&str]) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        for name in variables {
            if let Some(value) = self.cluster.var(host, name) {
                take_apart((*name).to_owned(), value, &mut leaves);
            }
        }
        leaves
    }

    /// Those of the leaves that concern one of these parts, or cannot change.
    fn settings(&self, host: &Host, leaves: &[Leaf], here: &[Part]) -> Settings {
        let mut settings = Settings::new();
        for (path, value) in leaves {
            let parts = concerns(path, value).iter().copied();
            let parts: BTreeSet<Part> =
                parts.filter(|part| *part == Fixed || here.contains(part)).collect();
            if parts.is_empty() {
                continue;
            }
            let (shown, digest) = (self.shown(path, value), self.digest(host, value));
            // A flag may be given several times.
            settings
                .entry(self.secrets.mask(path).into_owned())
                .and_modify(|earlier| {
                    earlier.shown += &format!(", {shown}");
                    earlier.digest += &digest;
                })
                .or_insert(Setting { shown, digest, parts });
        }
        settings
    }

    fn shown(&self, path: &str, value: &Value) -> String {
        let key = path.rsplit('.').next().unwrap_or(path);
        let is_secret = Secrecy::of(key).hides_text() && value.as_bool().is_none();
        if is_secret || value.any(&|inner| matches!(inner, Value::Vault(_))) {
            return "(secret)".into();
        }
        let text = value.as_str().map_or_else(|| emit::inline(value), str::to_owned);
        excerpt(&self.secrets.mask(&text), 200)
    }

    fn digest(&self, host: &Host, value: &Value) -> String {
        format!("{:08x}", hasher_of(value, |name| self.cluster.var(host, name)).finalize())
    }
}

/// Of the value, with the config's variables that its Jinja reads, and those that theirs does.
pub(super) fn hasher_of<'a>(
    value: &'a Value,
    variable: impl Fn(&str) -> Option<&'a Value>,
) -> crc32fast::Hasher {
    let mut hasher = crc32fast::Hasher::new();
    let (mut values, mut seen) = (vec![value], BTreeSet::new());
    while let Some(value) = values.pop() {
        hasher.update(emit::inline(value).as_bytes());
        let names = mentioned(value).into_iter().filter(|name| seen.insert(*name));
        values.extend(names.filter_map(&variable));
    }
    hasher
}

fn take_apart(path: String, value: &Value, leaves: &mut Vec<Leaf>) {
    let key = path.rsplit('.').next().unwrap_or_default();
    match value {
        Value::Null => {}
        Value::Map(pairs) => {
            for (key, value) in pairs {
                let key = key.as_str().map_or_else(|| emit::inline(key), str::to_owned);
                take_apart(format!("{path}.{key}"), value, leaves);
            }
        }
        Value::List(entries) if NAMED_LISTS.contains(&key) => {
            for entry in entries {
                let name = entry.get("name").and_then(Value::as_str).unwrap_or("?");
                let value = entry.get("value").unwrap_or(entry);
                leaves.push((format!("{path}.{name}"), value.clone()));
            }
        }
        Value::List(names) if key == "certSANs" => {
            for name in names {
                leaves.push(match name.as_str() {
                    Some(name) => (format!("{path}.{name}"), "".into()),
                    None => (path.clone(), name.clone()),
                });
            }
        }
        _ => leaves.push((path, value.clone())),
    }
}

fn concerns(path: &str, value: &Value) -> &'static [Part] {
    let is_opaque = [KUBEADM, "kubeadm_cluster_config.apiServer", "kubeadm_cluster_config.etcd"];
    if value.is_left_to_ansible() && is_opaque.contains(&path) {
        return WHOLE_CLUSTER;
    }
    let covers = |start: &str| {
        path.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let matches = CONCERNS.iter().filter(|(start, _)| covers(start));
    matches.max_by_key(|(start, _)| start.len()).map_or(&[], |(_, parts)| parts)
}

/// Whether a setting names the file, or a folder that holds it.
fn leads_to(value: &Value, dest: &str) -> bool {
    value.any(&|inner| {
        let mut paths = inner.as_str().unwrap_or_default().split([',', '=']);
        paths.any(|path| {
            path.len() > 1 && path.starts_with('/') && Path::new(dest).starts_with(path)
        })
    })
}
