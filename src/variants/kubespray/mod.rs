//! Kubernetes through the user's checkout of Kubespray.

mod import;
mod inventory;
mod playbooks;
mod requirements;
mod validate;

use anyhow::{Context, Result};

use super::{
    Access, EtcdAccess, Job, Playbook, Profile, Requirements, Toolchain, Variant, Workspace,
};
use crate::config::{Cluster, Host, Rules, Value, Vars, Version, settings};
use crate::import::Importer;
use crate::inventory::Inventory;
use crate::report::Finding;

/// The defaults of Kubespray 2.31, 2.30 and 2.29.
const VERSIONS: [&str; 3] = ["1.35.4", "1.34.3", "1.33.5"];
/// The newest Kubernetes of the Kubespray releases that wanted a `v` before its version.
const LAST_WITH_V: (u32, u32) = (1, 31);

const MASTERS: &str = "kube_control_plane";
const NODES: &str = "kube_node";
const ETCD: &str = "etcd";
const KUBELETS: &str = "k8s_cluster";
const REFLECTORS: &str = "calico_rr";
const VERSION: &str = "kube_version";
const BALANCER: &str = "loadbalancer_apiserver";
const BALANCER_NAME: &str = "apiserver_loadbalancer_domain_name";
const NO_PROXY: &str = "additional_no_proxy";

struct Kubespray;

pub(super) fn variants() -> Vec<Box<dyn Variant>> {
    vec![Box::new(Kubespray)]
}

impl Variant for Kubespray {
    fn profile(&self) -> Profile {
        let mut profile =
            Profile::new("kubespray", "Kubernetes by Kubespray; needs a checkout of it", &VERSIONS);
        profile.questions = &[settings::PROXY_HTTP];
        profile.facts = &["ip", "hostname"];
        profile.renames_machines = true;
        profile.needs_every_host = true;
        profile.is_remembered = |_, _| true;
        profile.backup = Some(super::BackupSupport {
            files: concat!(include_str!("../named-files.sh"), include_str!("backup-files.sh")),
            embedded_store: None,
            local_files: |_| Vec::new(),
        });
        profile.own_restore = "with Kubespray's recover-control-plane.yml and `-e etcd_snapshot=FILE`, as \
                               its docs/operations/recover-control-plane.md describes";
        profile.anatomy = super::Anatomy {
            units: |cluster, _| match text(cluster, "container_manager") {
                None | Some("containerd") => vec!["containerd", "etcd", "kubelet"],
                Some(_) => vec!["crio", "docker", "etcd", "kubelet"],
            },
            static_pods: &["kube-apiserver", "kube-controller-manager", "kube-scheduler"],
            certificates: super::Anatomy::KUBEADM_CERTIFICATES,
            etcdctl: "etcdctl.sh",
        };
        profile.detect = include_str!("detect.sh");
        profile
    }

    fn rules(&self, typed: &str, vars: &Vars) -> Result<Rules> {
        let version = Version::parse(typed)
            .filter(|version| version.major == 1 && !typed.contains(['+', '-']))
            .context("give the version of Kubernetes, as in 1.35.4")?;
        let offered = || {
            VERSIONS.into_iter().filter_map(Version::parse).find(|offered| version.covers(*offered))
        };
        let version = version
            .patch
            .map(|_| version)
            .or_else(offered)
            .with_context(|| format!("name the patch release too, as in {version}.0"))?;
        let prefix =
            if typed.starts_with('v') && version.release() <= LAST_WITH_V { "v" } else { "" };
        let mut rules = Rules::new(&format!("{prefix}{version}"));
        rules.node_version = version.to_string();
        rules.installs_balancer = false;
        rules.allows_storage = false;
        rules.names_hosts_by_hostname = true;
        rules.groups = &[MASTERS, NODES, KUBELETS];
        rules.expects_masters_to_be_nodes = false;
        rules.verifies_own_api_host = true;
        if let Some(balancer) = vars.get(BALANCER) {
            rules.own_api_host = vars.get(BALANCER_NAME).or(balancer.get("address")).cloned();
            rules.balancer_port = balancer.get("port").and_then(|port| port.as_str()?.parse().ok());
        }
        let (pods, services) = if is_ipv6(vars) {
            rules.set_default_networks(
                "fd85:ee78:d8a6:8607::1:0/112",
                "fd85:ee78:d8a6:8607::1000/116",
            );
            ("kube_pods_subnet_ipv6", "kube_service_addresses_ipv6")
        } else {
            rules.set_default_networks("10.233.64.0/18", "10.233.0.0/18");
            ("kube_pods_subnet", "kube_service_addresses")
        };
        rules.variables = vec![
            ("renames_machines", "override_system_hostname"),
            (settings::POD_CIDR, pods),
            (settings::SERVICE_CIDR, services),
            (settings::PROXY_HTTP, "http_proxy"),
            (settings::PROXY_HTTPS, "https_proxy"),
            (settings::PROXY_EXCLUDE, NO_PROXY),
            ("api_port", "kube_apiserver_port"),
        ];
        Ok(rules)
    }

    fn validate(&self, cluster: &Cluster) -> Vec<Finding> {
        validate::findings(cluster)
    }

    fn inventory<'a>(&self, cluster: &'a Cluster, _joining: &[&Host]) -> Inventory<'a> {
        inventory::build(cluster)
    }

    fn toolchain(&self, cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
        playbooks::toolchain(cluster, workspace)
    }

    fn playbooks(&self, job: &Job) -> Result<Vec<Playbook>> {
        playbooks::for_job(job)
    }

    fn access(&self, cluster: &Cluster) -> Option<Access> {
        let program = |name: &str| match text(cluster, "bin_dir") {
            Some(folder) => format!("{folder}/{name}"),
            None => name.to_owned(),
        };
        let mut access = Access::new(&program("kubectl"), "/etc/kubernetes/admin.conf");
        let snapshot = format!(r#"{} snapshot save "$snapshot""#, program("etcdctl.sh"));
        access.etcd = Some(if text(cluster, "etcd_deployment_type") == Some("kubeadm") {
            let file = |name| format!("/etc/kubernetes/ssl/etcd/{name}");
            EtcdAccess::new(&file("ca.crt"), &file("peer.crt"), &file("peer.key"), &snapshot)
        } else {
            // The files are named after the host, and the first member keeps those of all.
            let file =
                |name| format!(r#""$(sed -n 's/^ETCD_PEER_{name}_FILE=//p' /etc/etcd.env)""#);
            EtcdAccess::new(&file("TRUSTED_CA"), &file("CERT"), &file("KEY"), &snapshot)
        });
        access.certificates = "/etc/kubernetes/ssl/*.crt /etc/kubernetes/ssl/etcd/*.crt";
        access.awaits_pod_network =
            matches!(text(cluster, "kube_network_plugin"), Some("none" | "cni"));
        access.admits_curl = true;
        access.components = super::Component::usual();
        access.has_dns = cluster.setting("dns_mode").is_none();
        Some(access)
    }

    fn requirements(&self, cluster: &Cluster, host: &Host) -> Requirements {
        requirements::of(cluster, host)
    }

    fn importer(&self) -> Option<&dyn Importer> {
        Some(self)
    }
}

/// A variable that the user set for the cluster, unless only Ansible can tell its value.
fn text<'a>(cluster: &'a Cluster, name: &str) -> Option<&'a str> {
    cluster.setting(name)?.as_str()
}

/// Whether the cluster's Kubernetes is older than 1.`minor`.
fn is_before(cluster: &Cluster, minor: u32) -> bool {
    Version::parse(cluster.version()).is_some_and(|version| version.minor < minor)
}

/// Whether the cluster has IPv6 only.
fn is_ipv6(vars: &Vars) -> bool {
    let is_ipv6_range =
        |key| vars.get(key).and_then(Value::as_str).is_some_and(|range| range.contains(':'));
    [settings::POD_CIDR, settings::SERVICE_CIDR].into_iter().any(is_ipv6_range)
        || vars.get("ipv4_stack").and_then(Value::as_bool) == Some(false)
}
