//! This variant's variables, and the mistakes that are made in writing them.

use std::collections::HashSet;

use super::shape::Shape::{self, Any, List, Map, OneOf, Tested};
use super::shape::{Fields, is_between, named, properties, shape_of};
use super::{addons, fields, files, pod_clients, registries};
use crate::config::{
    BACKUP_RECIPIENTS, Cluster, Config, HOST_KEYS, Level, NODE_TAINTS, Role, Value, Version,
    Written, settings,
};
use crate::report::{Finding, closest};
use crate::variants::kubernetes::import::{VERSION_KEY, key_meant_by};
use crate::variants::{EngineVariables, MANAGE_FIREWALL};

pub const KUBEADM: &str = "kubeadm_cluster_config";
pub const INIT: &str = "kubeadm_init_config";
pub const JOIN: &str = "kubeadm_join_config";
pub const UPGRADE: &str = "kubeadm_upgrade_config";
pub const KUBELET: &str = "kubelet_config";
/// In the inventory, where a pool has its own.
pub const SHARED_KUBELET: &str = "kube_shared_kubelet_config";
pub const KUBE_PROXY: &str = "kube_proxy_config";
pub const CONTAINERD: &str = "containerd_config";
pub const REGISTRIES: &str = "containerd_registries";
pub const REPOSITORY: &str = "kube_image_repository";
pub const API_HOST: &str = "kube_api_host";
pub const API_PORT: &str = "kube_api_port";
pub const LOCAL_BALANCER_PORT: &str = "kube_local_balancer_port";
pub const VIRTUAL_IP: &str = "kube_virtual_ip";
pub const NETWORK: &str = "kube_network";
pub const MANIFEST: &str = "kube_network_manifest";
pub const MTU: &str = "kube_network_mtu";
pub const VXLAN_PORT: &str = "kube_vxlan_port";

pub(super) const DEFAULTS: &[(&str, &str)] = &[
    (API_PORT, "6443"),
    (LOCAL_BALANCER_PORT, "7443"),
    ("kube_release_url", "https://dl.k8s.io/release"),
    (REPOSITORY, "registry.k8s.io"),
    // An install chooses between this and vxlan, and writes that into the config.
    (NETWORK, "bridge"),
    (VXLAN_PORT, "4789"),
    (MANAGE_FIREWALL, "true"),
    ("containerd_source", "auto"),
    ("containerd_release_url", "https://github.com/containerd/containerd/releases/download"),
    ("containerd_version", "2.3.7"),
    ("runc_release_url", "https://github.com/opencontainers/runc/releases/download"),
    ("runc_version", "1.5.3"),
    ("cni_release_url", "https://github.com/containernetworking/plugins/releases/download"),
    ("cni_version", "1.10.0"),
    ("helm_release_url", "https://get.helm.sh"),
    ("helm_version", "4.3.2"),
];

pub static BY_USE: EngineVariables = EngineVariables {
    of_all: &["kube_http_proxy", "kube_https_proxy", "kube_no_proxy"],
    of_nodes: &[
        KUBEADM,
        INIT,
        JOIN,
        UPGRADE,
        KUBELET,
        KUBE_PROXY,
        CONTAINERD,
        REGISTRIES,
        REPOSITORY,
        MTU,
        VXLAN_PORT,
        "kube_cert_sans",
        "kube_release_url",
        "containerd_source",
        "containerd_release_url",
        "containerd_version",
        "runc_release_url",
        "runc_version",
        "cni_release_url",
        "cni_version",
        "helm_release_url",
        "helm_version",
    ],
    of_cluster: &[
        API_HOST,
        API_PORT,
        "kube_pod_cidr",
        "kube_service_cidr",
        MANIFEST,
        addons::VARIABLE,
    ],
    only_in_config: &[
        "kube_version",
        "kube_node_name",
        "kube_node_ip",
        "kube_pod_cidr",
        "kube_service_cidr",
        "kube_local_balancers",
        API_HOST,
        API_PORT,
        LOCAL_BALANCER_PORT,
        VIRTUAL_IP,
        NETWORK,
        MANIFEST,
        MANAGE_FIREWALL,
        pod_clients::VARIABLE,
        files::VARIABLE,
        addons::VARIABLE,
    ],
    defaults: DEFAULTS,
    found_later: &[
        "kube_version",
        "kube_node_name",
        "kube_node_ip",
        "kube_cert_sans",
        "kube_no_proxy",
        API_HOST,
        NETWORK,
    ],
    pooled: (KUBELET, SHARED_KUBELET),
    of_network: &[
        MTU,
        VXLAN_PORT,
        LOCAL_BALANCER_PORT,
        API_HOST,
        MANAGE_FIREWALL,
        pod_clients::VARIABLE,
    ],
    of_setup: &["containerd_source", "containerd_version", "runc_version"],
    restored: &[KUBELET, KUBE_PROXY],
    restored_at_first: &[KUBEADM, CONTAINERD],
    addons: addons::VARIABLE,
    manifest_addon: addons::network_manifest::NAME,
    manifest: MANIFEST,
    local_paths: &[
        &[files::VARIABLE, "*", "src"],
        &[addons::VARIABLE, "*", "manifest"],
        &[MANIFEST],
    ],
    local_or_host_paths: &[&[REGISTRIES, "*", "ca"]],
};

const PORT: Shape = Tested(|value| is_between(value, 1, 65_535), "a port, from 1 to 65535");
const VERSION: Shape = Tested(is_whole_version, "three numbers, such as 1.9.1");
const URL: Shape = Tested(|value| has_scheme(value) == Some(true), "a URL, with its https://");
const IMAGE_PLACE: Shape = Tested(
    |value| has_scheme(value) == Some(false),
    "a registry and a path with no https://, such as registry.example.com/k8s",
);

static VARIABLES: Fields = &[
    ("kube_api_port kube_local_balancer_port kube_vxlan_port", &PORT),
    (
        "kube_network_mtu",
        &Tested(|value| is_between(value, 576, 65_535), "a number of bytes, such as 1450"),
    ),
    ("kube_manage_firewall", &Tested(|value| value.as_bool().is_some(), "true or false")),
    (
        "kube_release_url containerd_release_url runc_release_url cni_release_url helm_release_url",
        &URL,
    ),
    (REPOSITORY, &IMAGE_PLACE),
    ("containerd_source", &OneOf(&["auto", "package", "archive"])),
    ("containerd_version runc_version cni_version helm_version", &VERSION),
    (KUBEADM, &fields::CLUSTER),
    (INIT, &fields::INIT),
    (JOIN, &fields::JOIN),
    (UPGRADE, &fields::UPGRADE),
    (KUBELET, &fields::KUBELET),
    (KUBE_PROXY, &fields::PROXY),
    (CONTAINERD, &Map(&Any)),
    (REGISTRIES, &registries::SHAPE),
    (files::VARIABLE, &List(&files::SHAPE)),
    (addons::VARIABLE, &List(&addons::SHAPE)),
    // Each of these has a check of its own.
    ("kube_network kube_network_manifest kube_virtual_ip kube_pod_clients", &Any),
    (NODE_TAINTS, &Any),
];

/// What people bring from Kubespray and others, and where it goes here.
const HABITS: [(&str, &str); 18] = [
    ("taints", NODE_TAINTS),
    ("kube_network_plugin", "kube_network"),
    ("kube_apiserver_port", "kube_api_port"),
    ("kube_vip_address", VIRTUAL_IP),
    ("loadbalancer_apiserver_port", LOCAL_BALANCER_PORT),
    ("kube_image_repo", "kube_image_repository"),
    ("http_proxy", settings::PROXY_HTTP),
    ("https_proxy", settings::PROXY_HTTPS),
    ("no_proxy additional_no_proxy", settings::PROXY_EXCLUDE),
    ("kubelet_max_pods", "kubelet_config: {maxPods: ...}"),
    ("kubelet_config_extra_args", KUBELET),
    ("kube_proxy_mode", "kube_proxy_config: {mode: ...}"),
    ("containerd_registries_mirrors", REGISTRIES),
    ("supplementary_addresses_in_ssl_keys", "kubeadm_cluster_config: {apiServer: {certSANs: ...}}"),
    (
        "kube_kubeadm_apiserver_extra_args kubernetes_audit kube_oidc_auth kube_encrypt_secret_data",
        "kubeadm_cluster_config: {apiServer: {extraArgs: ...}}",
    ),
    (
        "kube_kubeadm_controller_extra_args",
        "kubeadm_cluster_config: {controllerManager: {extraArgs: ...}}",
    ),
    ("helm_enabled ingress_nginx_enabled metrics_server_enabled", addons::VARIABLE),
    ("cluster_name dns_domain", "kubeadm_cluster_config: {networking: {dnsDomain: ...}}"),
];

pub(super) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let all = cluster.written();
    let in_jinja: HashSet<&str> =
        all.iter().flat_map(|written| written.value.words_of_jinja()).collect();
    let mut findings = Vec::new();
    let mut judged = HashSet::new();
    for written in &all {
        if let Some(shape) = shape_of(VARIABLES, written.name) {
            findings.extend(shape.check(written));
            findings.extend(misplaced(written));
            findings.extend(registries::findings(cluster, written));
        } else if !in_jinja.contains(written.name) && judged.insert(written.name) {
            findings.extend(unread(cluster, written));
        }
    }
    findings
}

pub(crate) fn schema() -> serde_json::Map<String, serde_json::Value> {
    properties(VARIABLES)
}

/// Those that are maps, which are merged over our own.
pub fn is_map(name: &str) -> bool {
    matches!(shape_of(VARIABLES, name), Some(Shape::Open(_) | Map(_)))
}

fn unread(cluster: &Cluster, written: &Written) -> Option<Finding> {
    let name = written.name;
    if name == BACKUP_RECIPIENTS {
        return None;
    }
    let own_keys = || settings::ALL.iter().map(|setting| setting.key).chain(HOST_KEYS);
    // A slip for one of the config's own keys has been reported in reading it.
    if name.starts_with("ansible_") || closest(name, own_keys()).is_some() {
        return None;
    }
    let habit = HABITS.iter().find(|(names, _)| names.split(' ').any(|habit| habit == name));
    let mut habit = habit.map(|(_, ours)| *ours);
    // Only in Kubespray is it the DNS domain, `cluster.local` by default.
    if name == "cluster_name" && !written.value.as_str().is_some_and(|own| own.contains('.')) {
        habit = Some(Config::NAME);
    }
    let is_ours = BY_USE.all().any(|own| own == name);
    if habit.is_none() && is_ours {
        return None;
    }
    let known = named(VARIABLES).map(|(name, _)| name);
    let known = known.chain(cluster.rules().variables.iter().map(|(_, variable)| *variable));
    let message = format!("ooinstall does not read `{name}`");
    let finding = match habit.or(key_meant_by(name)).or(closest(name, known)) {
        Some(meant @ (Config::NAME | VERSION_KEY)) => Finding::warning("mistyped-key", message)
            .fix(format!("did you mean `{meant}`? It goes at the top of the config")),
        Some(meant) => {
            Finding::warning("mistyped-key", message).fix(format!("did you mean `{meant}`?"))
        }
        None => Finding::warning("unread-variable", message)
            .fix("remove it, unless a playbook or a template of your own reads it"),
    };
    Some(finding.at(written.span(&[])))
}

/// Only masters read these, and they must all agree.
fn misplaced(written: &Written) -> Option<Finding> {
    let is_shared = matches!(written.level, Level::Deployment | Level::Role(Role::Master));
    let message = match written.name {
        KUBEADM | KUBE_PROXY if !is_shared => "holds for the whole cluster",
        files::VARIABLE | addons::VARIABLE if written.level != Level::Deployment => {
            "is read only under `deployment`"
        }
        _ => return None,
    };
    let finding = Finding::warning("misplaced-key", format!("`{}` {message}", written.name));
    Some(finding.at(written.span(&[])).fix("move it directly under `deployment`"))
}

fn has_scheme(value: &Value) -> Option<bool> {
    Some(value.as_str()?.contains("://"))
}

fn is_whole_version(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    text.starts_with(|first: char| first.is_ascii_digit())
        && Version::parse(text).is_some_and(|version| version.patch.is_some())
}
