//! `kube_files`: files from the control machine that are put on hosts.

use std::path::{Component, Path, PathBuf};

use super::HostBlueprint;
use super::registries::{self, CaOrigin};
use super::shape::Shape::{self, Closed, Either, List, Tested};
use crate::config::{Cluster, Host, Level, Role, Value};
use crate::report::{Finding, suggest};
use crate::variants::MISSING_FILE;

pub const VARIABLE: &str = "kube_files";

/// They may well hold keys.
const DEFAULT_MODE: &str = "0600";

/// What ooinstall and kubeadm write themselves, and whatever is below it.
const RESERVED: [&str; 10] = [
    "/etc/ooinstall",
    "/var/lib/ooinstall",
    "/etc/containerd/config.toml",
    "/etc/systemd/system/kubelet.service",
    "/var/lib/kubelet/config.yaml",
    "/var/lib/etcd",
    "/etc/kubernetes/manifests/etcd.yaml",
    "/etc/kubernetes/manifests/kube-apiserver.yaml",
    "/etc/kubernetes/manifests/kube-controller-manager.yaml",
    "/etc/kubernetes/manifests/kube-scheduler.yaml",
];

const NAME: Shape = Tested(|value| value.as_str().is_some(), "a name");
pub(super) const SHAPE: Shape = Closed(
    &[
        ("src", &NAME),
        ("dest", &Tested(is_destination, "a file's absolute path on the host, with no `..`")),
        ("mode", &Tested(is_mode, "octal permissions, such as \"0644\"")),
        ("roles", &Either(&NAME, &List(&NAME))),
    ],
    &["src", "dest"],
);

pub struct Shipped<'a> {
    /// As written.
    pub src: &'a str,
    pub dest: &'a str,
    pub mode: &'a str,
    roles: Vec<&'a str>,
    /// Its place in the list.
    position: usize,
}

impl Shipped<'_> {
    pub fn source(&self, cluster: &Cluster) -> PathBuf {
        let path = cluster.config().resolve(self.src);
        std::path::absolute(&path).unwrap_or(path)
    }

    /// With no roles, it is for every master and node.
    pub fn is_for(&self, host: &Host) -> bool {
        let has =
            |name: &&str| host.roles.iter().any(|role| role.name().eq_ignore_ascii_case(name));
        self.roles.is_empty() || self.roles.iter().any(has)
    }
}

/// A file on its way to one host.
pub struct Delivery {
    pub source: PathBuf,
    pub dest: String,
    pub mode: String,
}

/// With its registries' authorities.
pub fn for_host(own: HostBlueprint) -> Vec<Delivery> {
    let cluster = own.shared.cluster;
    let mut files = Vec::new();
    for file in shipped(cluster).iter().filter(|file| file.is_for(own.host)) {
        let source = file.source(cluster);
        files.push(Delivery { source, dest: file.dest.into(), mode: file.mode.into() });
    }
    for ca in registries::authorities(cluster, own.host) {
        if let CaOrigin::ControlMachine { source, dest } = ca.origin {
            files.push(Delivery { source, dest, mode: DEFAULT_MODE.into() });
        }
    }
    files
}

/// The entries that are well formed.
pub fn shipped(cluster: &Cluster) -> Vec<Shipped<'_>> {
    let Some(Value::List(entries)) = cluster.vars().get(VARIABLE) else { return Vec::new() };
    entries.iter().enumerate().filter_map(|(position, entry)| read(position, entry)).collect()
}

/// The file that is shipped to this path on this host, if any.
pub fn source_for(cluster: &Cluster, host: &Host, dest: &str) -> Option<PathBuf> {
    let is_it = |file: &Shipped| Path::new(file.dest) == Path::new(dest) && file.is_for(host);
    Some(shipped(cluster).into_iter().find(is_it)?.source(cluster))
}

fn read(position: usize, entry: &Value) -> Option<Shipped<'_>> {
    let text = |key| entry.get(key).and_then(Value::as_str);
    let roles = match entry.get("roles") {
        Some(Value::List(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::from_iter(text("roles")),
    };
    let mode = text("mode").unwrap_or(DEFAULT_MODE);
    Some(Shipped { src: text("src")?, dest: text("dest")?, mode, roles, position })
}

/// What the shape alone does not show.
pub fn findings(cluster: &Cluster) -> Vec<Finding> {
    let all = cluster.written();
    let Some(written) =
        all.iter().find(|written| written.name == VARIABLE && written.level == Level::Deployment)
    else {
        return Vec::new();
    };
    if written.value.any(&Value::is_left_to_ansible) {
        let message = "ooinstall reads `kube_files` itself, and cannot evaluate Jinja or `!vault`";
        let finding = Finding::error("bad-value", message).at(written.span(&[]));
        return vec![
            finding.fix("write it as plain text; a `src` file may be encrypted with ansible-vault"),
        ];
    }
    let files = shipped(cluster);
    let mut findings = Vec::new();
    for (at, file) in files.iter().enumerate() {
        let mut report = |key: &str, finding: Finding| {
            let span = written.span(&[file.position.to_string(), key.to_owned()]);
            findings.push(finding.about(file.dest).at(span));
        };
        if !file.source(cluster).is_file() {
            let message = format!("there is no file {}", file.source(cluster).display());
            let finding = Finding::error(MISSING_FILE, message);
            report("src", finding.fix("`src` names one file, from the config's folder"));
        }
        if is_reserved(file.dest) {
            let finding =
                Finding::error("bad-value", format!("ooinstall or kubeadm writes {}", file.dest));
            report(
                "dest",
                finding.fix("choose another `dest`, such as one in /etc/kubernetes/shipped"),
            );
        }
        let meets = |other: &Shipped| {
            other.dest == file.dest
                && cluster.hosts().iter().any(|host| other.is_for(host) && file.is_for(host))
        };
        if files[..at].iter().any(meets) {
            let finding = Finding::error("bad-value", format!("two files go to {}", file.dest));
            report("dest", finding.fix("keep one, or give them `roles` that no host has both of"));
        }
        for finding in file.roles.iter().filter_map(|role| unknown_role(cluster, role)) {
            report("roles", finding);
        }
    }
    findings
}

fn unknown_role(cluster: &Cluster, name: &str) -> Option<Finding> {
    let custom = cluster.config().roles.keys().filter(|role| matches!(role, Role::Custom(_)));
    let known: Vec<&str> = ["master", "node"].into_iter().chain(custom.map(Role::name)).collect();
    if known.iter().any(|role| role.eq_ignore_ascii_case(name)) {
        return None;
    }
    let finding = Finding::error("unknown-role", format!("no file can go to the role `{name}`"));
    Some(finding.fix(suggest(name, &known)))
}

/// Also kubeadm's kubeconfigs and certificate authorities, which the cluster would not survive.
fn is_reserved(dest: &str) -> bool {
    let path = Path::new(dest);
    let is_in = |folder: &str| path.parent() == Some(Path::new(folder));
    let has_stem =
        |stems: &[&str]| stems.iter().any(|stem| path.file_stem() == Some(stem.as_ref()));
    let kubeconfigs = ["admin", "super-admin", "kubelet", "controller-manager", "scheduler"];
    let keys = [
        "ca",
        "sa",
        "apiserver",
        "apiserver-etcd-client",
        "apiserver-kubelet-client",
        "front-proxy-ca",
        "front-proxy-client",
    ];
    RESERVED.iter().any(|reserved| path.starts_with(reserved))
        || path.starts_with("/etc/kubernetes/pki/etcd")
        || is_in("/etc/kubernetes") && dest.ends_with(".conf") && has_stem(&kubeconfigs)
        || is_in("/etc/kubernetes/pki") && has_stem(&keys)
}

fn is_destination(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    let climbs = Path::new(text).components().any(|part| part == Component::ParentDir);
    text.starts_with('/') && !text.ends_with('/') && !climbs && !text.contains(char::is_control)
}

fn is_mode(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    matches!(text.len(), 3 | 4) && text.bytes().all(|digit| (b'0'..=b'7').contains(&digit))
}
