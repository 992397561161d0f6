//! Pasted settings of the nodes: who each is, its kubelet, and kube-proxy.

use std::net::IpAddr;

use super::{MISMATCH, Pasted, control_plane};
use crate::config::{Level, Value};
use crate::report::Severity;
use crate::variants::kubernetes::blueprint::variables::{INIT, KUBEADM, NETWORK};
use crate::variants::kubernetes::blueprint::{HostBlueprint, network};

const REGISTRATION: &str = "nodeRegistration";
const RUNTIME: &str = "ooinstall, which runs containerd at its usual socket";
/// `kubeadm config print init-defaults` gives it to everyone.
const PUBLISHED_TOKEN: &str = "abcdef.0123456789abcdef";

pub(super) fn check_registration(pasted: &mut Pasted) {
    let is_init = pasted.written.name == INIT;
    check_name(pasted, &[REGISTRATION, "name"], is_init);
    check_socket(pasted, &[REGISTRATION, "criSocket"]);
    for (at, name, _) in pasted.flags(&[REGISTRATION, "kubeletExtraArgs"]) {
        let path = [REGISTRATION, "kubeletExtraArgs", &at, "value"];
        match name {
            "node-ip" => check_address(pasted, &path, is_init),
            "hostname-override" => check_name(pasted, &path, is_init),
            "container-runtime-endpoint" => check_socket(pasted, &path),
            _ => {}
        }
    }
    let endpoint: &[&str] =
        if is_init { &["localAPIEndpoint"] } else { &["controlPlane", "localAPIEndpoint"] };
    check_address(pasted, &[endpoint, &["advertiseAddress"]].concat(), true);
    let port = pasted.shared.cluster.api_port().to_string();
    pasted.require(&[endpoint, &["bindPort"]].concat(), &port, "`kube_api_port`");
    pasted.require(
        &["caCertPath"],
        "/etc/kubernetes/pki/ca.crt",
        "ooinstall, which knows no other",
    );

    let credentials = "ooinstall, which issues each host its own";
    for key in ["bootstrapToken", "file", "tlsBootstrapToken"] {
        if pasted.get(&["discovery", key]).is_some() {
            pasted.report(
                super::SECOND_SOURCE,
                &["discovery", key],
                &format!("comes from {credentials}"),
                "remove it here",
            );
        }
    }
    if pasted.get(&["controlPlane", "certificateKey"]).is_some() {
        let what = format!("comes from {credentials}");
        pasted.report(
            super::SECOND_SOURCE,
            &["controlPlane", "certificateKey"],
            &what,
            "remove it here",
        );
    }
    if pasted.text(&["bootstrapTokens", "0", "token"]) == Some(PUBLISHED_TOKEN) {
        let what = "has the token of kubeadm's example, with which anyone could join";
        pasted.report("published-token", &["bootstrapTokens"], what, "remove it");
    }
    if pasted.get(&["dryRun"]) == Some(&Value::Bool(true)) {
        pasted.refuse_value(&["dryRun"], "`--dry-run`");
    }
    let topology = pasted.shared.cluster.topology();
    let is_tainted =
        |own: &HostBlueprint| own.host.is_master() && !own.host.is_schedulable_node(topology);
    if pasted.get(&[REGISTRATION, "taints"]) == Some(&Value::List(Vec::new()))
        && pasted.hosts().iter().any(is_tainted)
    {
        pasted.refuse_value(&[REGISTRATION, "taints"], "a host's `schedulable` and `node_taints`");
    }
}

pub(super) fn check_kubelet(pasted: &mut Pasted) {
    check_socket(pasted, &["containerRuntimeEndpoint"]);
    let manifests = "/etc/kubernetes/manifests";
    if pasted.text(&["staticPodPath"]).is_some_and(|own| own.trim_end_matches('/') != manifests)
        && pasted.hosts().iter().any(|own| own.host.is_master())
    {
        pasted.refuse_value(&["staticPodPath"], "kubeadm, which puts the control plane there");
    }

    let shared = pasted.shared;
    let domain = shared.first_master().map(|own| own.part(KUBEADM, &["networking", "dnsDomain"]));
    if let (Some(own), Some(Ok(domain))) = (pasted.text(&["clusterDomain"]), domain)
        && own.trim_end_matches('.') != domain.as_str().unwrap_or("cluster.local")
    {
        let fix = format!("remove it, and set `{KUBEADM}.networking.dnsDomain`");
        pasted.report(MISMATCH, &["clusterDomain"], "is not the domain that DNS serves", fix);
    }
    // Any other address may be a cache on each node.
    let usual_server = IpAddr::from([10, 96, 0, 10]);
    if pasted.text(&["clusterDNS", "0"]).is_some_and(|own| own.parse() == Ok(usual_server))
        && shared.cluster.service_cidr().is_some_and(|range| !range.contains(&usual_server))
    {
        pasted.refuse_value(&["clusterDNS", "0"], "`service_cidr`");
    }
    if pasted.get(&["serverTLSBootstrap"]) == Some(&Value::Bool(true)) {
        let what = "stops `kubectl logs`, `exec` and verification until each kubelet's request is approved";
        let fix = "run an approver as an add-on, or `kubectl certificate approve` each request";
        pasted.report("unapproved-certificates", &["serverTLSBootstrap"], what, fix);
        if let Some(finding) = pasted.findings.last_mut() {
            finding.severity = Severity::Warning;
        }
    }
}

pub(super) fn check_proxy(pasted: &mut Pasted) {
    if pasted.text(&["clusterCIDR"]) != Some("") {
        control_plane::check_range(pasted, &["clusterCIDR"], "pod_cidr");
    }
    pasted.require(&["hostnameOverride"], "", "each host's `hostname`");
}

/// Those that ooinstall writes into an inventory.
pub(super) fn check_derived_variable(pasted: &mut Pasted) {
    match pasted.written.name {
        "kube_node_name" => check_name(pasted, &[], false),
        "kube_node_ip" => check_address(pasted, &[], false),
        NETWORK if pasted.written.level != Level::Deployment => {
            let ours = network(pasted.shared.cluster.vars());
            pasted.require(&[], ours, "`kube_network` directly under `deployment`");
        }
        _ => {}
    }
}

fn check_name(pasted: &mut Pasted, path: &[&str], is_for_masters: bool) {
    let Some(own) = pasted.text(path).filter(|own| !own.is_empty()) else { return };
    let is_its_name =
        |host: &HostBlueprint| host.name().is_ok_and(|name| name == own.to_ascii_lowercase());
    if !readers(pasted, is_for_masters).iter().all(is_its_name) {
        pasted.refuse_value(path, "each host's `hostname`");
    }
}

/// A second address may follow, of the other family.
pub(super) fn check_address(pasted: &mut Pasted, path: &[&str], is_for_masters: bool) {
    let Some(own) = pasted.text(path) else { return };
    let first = own.split(',').next().unwrap_or_default().parse::<IpAddr>().ok();
    let is_its_address = |host: &HostBlueprint| first.is_some() && host.host.address() == first;
    if !readers(pasted, is_for_masters).iter().all(is_its_address) {
        pasted.refuse_value(path, "each host's `ip`");
    }
}

fn readers<'a>(pasted: &Pasted<'a>, is_for_masters: bool) -> Vec<HostBlueprint<'a>> {
    let mut hosts = pasted.hosts();
    hosts.retain(|own| own.host.is_master() || !is_for_masters);
    hosts
}

pub(super) fn check_socket(pasted: &mut Pasted, path: &[&str]) {
    let is_ours = |socket: &str| {
        let place = socket.trim_start_matches("unix://").trim_start_matches("/var");
        ["", "/run/containerd/containerd.sock"].contains(&place)
    };
    if pasted.text(path).is_some_and(|socket| !is_ours(socket)) {
        pasted.refuse_value(path, RUNTIME);
    }
}
