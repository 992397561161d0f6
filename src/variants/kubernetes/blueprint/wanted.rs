//! Takes the config's settings apart into single values, and says what each concerns.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::files::{self, Shipped};
use super::registries::{self, CaOrigin};
use super::variables::{
    API_PORT, CONTAINERD, KUBE_PROXY, KUBEADM, KUBELET, REGISTRIES, REPOSITORY,
};
use crate::config::{Cluster, Host, Value, emit, settings};
use crate::report::{Finding, Secrecy, Secrets, excerpt};
use crate::variants::Part::{self, *};
use crate::variants::{MISSING_FILE, Setting, Settings, WantedSettings};

pub const CERTIFICATE_NAMES: &str = "kubeadm_cluster_config.apiServer.certSANs.";
const EVERY_IMAGE: &[Part] =
    &[Containerd, ControllerManager, Scheduler, Etcd, ApiServer, Stored, KubeProxy, Dns];

const SYSTEMD_CGROUP: &str = "containerd_config.plugins.io.containerd.grpc.v1.cri.containerd.runtimes.runc.options.SystemdCgroup";

/// Validation lets these say only what holds without them, so one may come or go. Each has the one
/// value for which that is so, if it can have others.
const RESTATED: &[(&str, Option<&str>)] = &[
    ("kubeadm_cluster_config.kubernetesVersion", None),
    ("kubeadm_cluster_config.controlPlaneEndpoint", None),
    ("kubeadm_cluster_config.certificatesDir", None),
    ("kubelet_config.cgroupDriver", Some("systemd")),
    (SYSTEMD_CGROUP, Some("true")),
];
/// Likewise, unless one also has a range of the other family.
const RESTATED_RANGES: [&str; 2] = [
    "kubeadm_cluster_config.networking.podSubnet",
    "kubeadm_cluster_config.networking.serviceSubnet",
];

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
    (SYSTEMD_CGROUP, &[Fixed]),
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

struct Variable {
    name: &'static str,
    /// What its settings' paths begin with.
    key: &'static str,
    value: Option<Value>,
}

/// A path in the config, and the value there.
type Leaf = (String, Value);

pub fn of(cluster: &Cluster) -> WantedSettings {
    let mut files = Vec::new();
    let mut obstacle = None;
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
    WantedSettings { shared, of_hosts, obstacle, is_restated }
}

fn is_restated(name: &str, setting: &Setting) -> bool {
    let is_usual = |usual: Option<&str>| usual.is_none_or(|usual| usual == setting.shown);
    RESTATED.iter().any(|(path, usual)| *path == name && is_usual(*usual))
        || RESTATED_RANGES.contains(&name) && !setting.shown.contains(',')
}

impl Reader<'_> {
    fn shared(&self, first_master: &Host) -> Settings {
        let mut variables = self.variables(first_master, &[KUBEADM, KUBE_PROXY, REPOSITORY]);
        variables.push(Variable::named(KUBELET, self.cluster.vars().get(KUBELET).cloned()));
        self.settings(&variables, &Part::SHARED)
    }

    fn of_host(&self, host: &Host) -> Settings {
        let cluster = self.cluster;
        let mut variables = self.variables(host, &[REGISTRIES, REPOSITORY]);
        for name in [KUBELET, CONTAINERD] {
            variables.push(Variable::named(name, cluster.merged_var(host, name)));
        }
        for key in [settings::PROXY_HTTP, settings::PROXY_HTTPS, settings::PROXY_EXCLUDE] {
            let name = cluster.rules().variable_for(key).unwrap_or(key);
            variables.push(Variable {
                name,
                key,
                value: cluster.any_var(host, &[name, key]).cloned(),
            });
        }
        let parts = Part::of(host);
        if host.is_master() {
            variables.extend(self.variables(host, &[KUBEADM]));
            // Written out or not, it is the same port.
            let port = cluster.setting(API_PORT).filter(|port| port.is_jinja()).cloned();
            let port = port.unwrap_or(i64::from(cluster.api_port()).into());
            variables.push(Variable::named(API_PORT, Some(port)));
        }
        let mut settings = self.settings(&variables, &parts);
        let leaves: Vec<Leaf> = variables.iter().flat_map(Variable::leaves).collect();
        for (file, checksum) in self.files.iter().filter(|(file, _)| file.is_for(host)) {
            let readers = leaves.iter().filter(|(_, value)| leads_to(value, file.dest));
            let readers = readers.flat_map(|(path, _)| concerns(path));
            let readers = readers.filter(|part| part.program().is_some() && parts.contains(part));
            let digest = format!("{checksum:08x}, mode {}", file.mode);
            let setting = Setting {
                shown: format!("{} ({digest})", file.src),
                digest,
                parts: readers.copied().chain([Files]).collect(),
                is_evaluated: false,
            };
            settings.insert(format!("{} {}", files::VARIABLE, file.dest), setting);
        }
        self.describe_registries(host, &mut settings);
        settings
    }

    /// A login is in containerd's own config, and a `ca` may be a file that is shipped.
    fn describe_registries(&self, host: &Host, settings: &mut Settings) {
        for path in registries::login_settings(self.cluster, host) {
            let setting = settings.get_mut(&*self.secrets.mask(&path));
            if let Some(setting) = setting.filter(|setting| !setting.is_unknown()) {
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
            let setting =
                Setting { shown, digest, parts: [Files, Registries].into(), is_evaluated: false };
            settings.insert(format!("{REGISTRIES} {dest}"), setting);
        }
    }

    fn variables(&self, host: &Host, names: &[&'static str]) -> Vec<Variable> {
        names
            .iter()
            .map(|name| Variable::named(name, self.cluster.var(host, name).cloned()))
            .collect()
    }

    /// Those of the variables' values that concern one of these parts, or cannot change.
    fn settings(&self, variables: &[Variable], here: &[Part]) -> Settings {
        let evaluation = self.cluster.evaluation();
        let mut settings = Settings::new();
        for variable in variables {
            if !evaluation.knows(variable.name, variable.value.as_ref()) {
                settings.insert(variable.key.to_owned(), Setting::unknown());
                continue;
            }
            let is_evaluated = evaluation.changed.contains(variable.name);
            for (path, value) in variable.leaves() {
                let parts = concerns(&path).iter().copied();
                let parts: BTreeSet<Part> =
                    parts.filter(|part| *part == Fixed || here.contains(part)).collect();
                if parts.is_empty() {
                    continue;
                }
                let shown = self.shown(&path, &value, is_evaluated);
                let digest = format!("{:08x}", crc32fast::hash(emit::inline(&value).as_bytes()));
                // A flag may be given several times.
                settings
                    .entry(self.secrets.mask(&path).into_owned())
                    .and_modify(|earlier| {
                        earlier.shown += &format!(", {shown}");
                        earlier.digest += &digest;
                    })
                    .or_insert(Setting { shown, digest, parts, is_evaluated });
            }
        }
        settings
    }

    fn shown(&self, path: &str, value: &Value, is_evaluated: bool) -> String {
        let key = path.rsplit('.').next().unwrap_or(path);
        let is_secret = Secrecy::of(key).hides_text() && value.as_bool().is_none();
        if is_secret || value.any(&|inner| matches!(inner, Value::Vault(_))) {
            return "(secret)".into();
        }
        let text = value.as_str().map_or_else(|| emit::inline(value), str::to_owned);
        if is_evaluated && self.cluster.evaluation().private.mask(&text) != text {
            return "(secret)".into();
        }
        excerpt(&self.secrets.mask(&text), 200)
    }
}

impl Variable {
    fn named(name: &'static str, value: Option<Value>) -> Self {
        Self { name, key: name, value }
    }

    fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        take_apart(self.key.to_owned(), self.value.as_ref().unwrap_or(&Value::Null), &mut leaves);
        leaves
    }
}

fn take_apart(path: String, value: &Value, leaves: &mut Vec<Leaf>) {
    let key = path.rsplit('.').next().unwrap_or_default();
    match value {
        Value::Null => {}
        Value::Map(pairs) => {
            for (key, value) in pairs {
                take_apart(format!("{path}.{}", key.as_key()), value, leaves);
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

fn concerns(path: &str) -> &'static [Part] {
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
