//! A pasted `ClusterConfiguration`.

use std::path::Path;

use super::Pasted;
use crate::config::{Value, names};
use crate::variants::kubernetes::blueprint::variables::{INIT, REPOSITORY};

const BREAKS_CLUSTER: &str = "breaks-cluster";
/// The API server's pod sees these with no volume of the user's.
const MOUNTED: [&str; 6] = [
    "/etc/kubernetes/pki",
    "/etc/ssl/certs",
    "/etc/pki",
    "/etc/ca-certificates",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
];

pub(super) fn check(pasted: &mut Pasted) {
    let shared = pasted.shared;
    let named = shared.cluster.config().variant_version.as_deref().unwrap_or_default();
    let version = pasted.text(&["kubernetesVersion"]);
    if version.is_some_and(|own| own.trim_start_matches('v') != named.trim_start_matches('v')) {
        pasted.refuse_value(&["kubernetesVersion"], "`variant_version`");
    }
    check_endpoint(pasted);
    check_range(pasted, &["networking", "podSubnet"], "pod_cidr");
    check_range(pasted, &["networking", "serviceSubnet"], "service_cidr");
    pasted.require(&["certificatesDir"], "/etc/kubernetes/pki", "ooinstall, which knows no other");
    if let Some(ours) = shared.cluster.setting(REPOSITORY).and_then(Value::as_str) {
        pasted.require(&["imageRepository"], ours, "`kube_image_repository`");
    }
    if pasted.get(&["etcd", "external"]).is_some() {
        let fix = "remove it; the control-plane hosts then run etcd";
        pasted.report(BREAKS_CLUSTER, &["etcd", "external"], "is not supported", fix);
    }
    for component in
        [&["apiServer"][..], &["controllerManager"], &["scheduler"], &["etcd", "local"]]
    {
        let list = [component, &["extraArgs"]].concat();
        for (at, name, value) in pasted.flags(&list) {
            check_flag(pasted, &[&list[..], &[&at]].concat(), name, value);
        }
    }
}

fn check_endpoint(pasted: &mut Pasted) {
    let path = ["controlPlaneEndpoint"];
    let Some(own) = pasted.text(&path).filter(|own| !own.is_empty()) else { return };
    let shared = pasted.shared;
    let Ok(ours) = shared.endpoint() else { return };
    let with_port = |(host, port): (String, Option<u16>)| {
        format!("{}:{}", names::in_url(&host), port.unwrap_or(shared.cluster.api_port()))
    };
    if !names::destination(own).map(with_port).is_ok_and(|own| own.eq_ignore_ascii_case(&ours)) {
        let source = "a `master_lb` host, or from `kube_api_host` and `kube_api_port`";
        pasted.refuse_value(&path, source);
    }
}

/// A second range may follow, of the other family. An add-on's network may do with none.
pub(super) fn check_range(pasted: &mut Pasted, path: &[&str], key: &str) {
    let cluster = pasted.shared.cluster;
    let is_for_pods = key == "pod_cidr";
    let ours = if is_for_pods { cluster.pod_cidr() } else { cluster.service_cidr() };
    let Some((own, ours)) = pasted.text(path).zip(ours) else { return };
    let may_be_empty = is_for_pods && !cluster.rules().routes_pods;
    let first = own.split(',').next().unwrap_or_default().trim();
    if first.parse() != Ok(ours) && !(own.is_empty() && may_be_empty) {
        pasted.refuse_value(path, &format!("`{key}`"));
    }
}

fn check_flag(pasted: &mut Pasted, entry: &[&str], name: &str, value: Option<&str>) {
    let path = [entry, &["value"]].concat();
    match (entry[0], name) {
        _ if name.starts_with('-') => {
            let fix = format!("name it `{}`", name.trim_start_matches('-'));
            pasted.report(BREAKS_CLUSTER, entry, "has dashes, to which kubeadm adds its own", fix);
        }
        (_, "service-cluster-ip-range") => check_range(pasted, &path, "service_cidr"),
        (_, "cluster-cidr") => check_range(pasted, &path, "pod_cidr"),
        ("apiServer", "secure-port") => {
            let port = pasted.shared.cluster.api_port().to_string();
            pasted.require(&path, &port, "`kube_api_port`");
        }
        ("apiServer", "advertise-address") => super::nodes::check_address(pasted, &path, true),
        ("etcd", "data-dir") => {
            let folder = pasted.text(&["etcd", "local", "dataDir"]).unwrap_or("/var/lib/etcd");
            pasted.require(&path, folder, "`etcd.local.dataDir`");
        }
        ("apiServer", "anonymous-auth") if value == Some("false") => {
            let what = "would fail kubeadm's probes, which are anonymous";
            let fix = "allow only /livez, /readyz and /healthz, by an `authentication-config`";
            pasted.report(BREAKS_CLUSTER, entry, what, fix);
        }
        ("apiServer", _) if reads_file(name) && value.is_some_and(|own| is_hidden(pasted, own)) => {
            let what = "names a file that the API server's pod does not see";
            pasted.report(
                BREAKS_CLUSTER,
                entry,
                what,
                "add its folder to `apiServer.extraVolumes`",
            );
        }
        _ => {}
    }
}

fn reads_file(flag: &str) -> bool {
    flag.ends_with("-file") || flag.ends_with("-config")
}

fn is_hidden(pasted: &Pasted, file: &str) -> bool {
    // A patch may bring a volume.
    let patches = pasted.shared.first_master().map(|master| master.known(INIT, &["patches"]));
    if !file.starts_with('/') || patches.is_some_and(|patches| !patches.is_null()) {
        return false;
    }
    let volumes = pasted.written.value.get("apiServer").and_then(|own| own.get("extraVolumes"));
    let volumes = match volumes {
        Some(Value::List(volumes)) => &volumes[..],
        Some(other) if other.is_left_to_ansible() => return false,
        _ => &[],
    };
    // One that only Ansible can read may be any.
    let mounts =
        volumes.iter().map(|own| own.get("mountPath").and_then(Value::as_str).unwrap_or("/"));
    !mounts.chain(MOUNTED).any(|mount| Path::new(file).starts_with(mount))
}
