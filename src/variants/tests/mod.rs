//! The exact playbooks, arguments and environment of every operation of every variant.

mod k3s;
mod kubernetes;
mod kubespray;
mod openshift;

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::config::{Cluster, ConfigFile, SideLink, emit};
use crate::inventory::Format;
use crate::report::Finding;
use crate::variants::Operation::*;
use crate::variants::{Job, Operation, Playbook, Registry, Toolchain, Variant, Workspace};

const SINGLE: &str =
    "[{connect_to: m1, roles: [master, node]}, {connect_to: 'n[1:2]', roles: node}]";
const THREE: &str =
    "[{connect_to: 'm[1:3]', roles: [master, node]}, {connect_to: 'n[1:2]', roles: node}]";
const TWO: &str = "[{connect_to: 'm[1:2]', roles: [master, node]}]";
const APART: &str = "[{connect_to: 'm[1:2]', roles: master}, {connect_to: 'e[1:2]', roles: etcd}, \
                     {connect_to: e3, ip: 192.0.2.3, roles: etcd}]";

struct Case {
    registry: Registry,
    cluster: Cluster,
    lead: usize,
    running: Option<&'static str>,
}

impl Case {
    /// `hosts` may be followed by more keys of `deployment`.
    fn new(variant: &str, version: &str, hosts: &str) -> Self {
        let text = format!(
            "{{version: v2, variant: {variant}, variant_version: {version}, deployment: {{hosts: {hosts}}}}}"
        );
        let registry = Registry::new(Vec::new());
        let cluster =
            registry.resolve(ConfigFile::from_text(Path::new("c.yml"), text).config).cluster;
        assert!(!cluster.version().is_empty() && !cluster.hosts().is_empty());
        Self { registry, cluster, lead: 0, running: None }
    }

    fn variant(&self) -> &dyn Variant {
        self.registry.find(self.cluster.config().variant.as_deref().unwrap()).unwrap()
    }

    fn job(&self, operation: Operation, names: &str) -> Job<'_> {
        let is_named = |name| names.is_empty() || names.split(' ').any(|named| named == name);
        let mut job = Job {
            operation,
            cluster: &self.cluster,
            hosts: self.cluster.hosts().iter().filter(|host| is_named(host.connect_to())).collect(),
            lead: &self.cluster.hosts()[self.lead],
            running_version: self.running.map(str::to_owned),
            member: None,
            meets_firewalld: false,
        };
        if let [host] = job.hosts[..]
            && host.is_etcd_member(self.cluster.topology())
        {
            let peer_url = format!("https://{}:2380", host.ip().unwrap_or(host.connect_to()));
            job.member = Some(super::LeavingMember { id: "a1".into(), peer_url });
        }
        job
    }

    /// The playbooks, joined by ` && `; or `refused`.
    fn run(&self, operation: Operation, names: &str) -> String {
        match self.variant().playbooks(&self.job(operation, names)) {
            Ok(playbooks) => playbooks.iter().map(spelled).collect::<Vec<_>>().join(" && "),
            Err(error) => {
                assert_eq!(error.downcast::<Finding>().unwrap().id, "unsupported");
                "refused".into()
            }
        }
    }

    #[track_caller]
    fn gives(&self, table: &[(Operation, &str, &str)]) {
        for (operation, hosts, expected) in table {
            assert_eq!(
                self.run(*operation, hosts),
                *expected,
                "{operation:?} {hosts} in {}",
                self.cluster.version()
            );
        }
    }

    fn toolchain(&self, checkout: Option<&Path>) -> Result<Toolchain, Box<Finding>> {
        let workspace = Workspace { checkout, state: Path::new("/state") };
        self.variant()
            .toolchain(&self.cluster, &workspace)
            .map_err(|error| Box::new(error.downcast().unwrap()))
    }
}

fn spelled(playbook: &Playbook) -> String {
    let limit = (!playbook.limit.is_empty()).then(|| format!("-l {}", playbook.limit.join(",")));
    let vars = playbook.vars.iter().map(|(name, value)| format!("{name}={}", emit::inline(value)));
    let words: Vec<_> = [playbook.file.clone()]
        .into_iter()
        .chain(playbook.args.clone())
        .chain(limit)
        .chain(vars)
        .collect();
    words.join(" ")
}

fn checkout(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn environment(toolchain: &Toolchain) -> Vec<String> {
    let folder = toolchain.folder.to_str().unwrap();
    toolchain
        .env
        .iter()
        .map(|(name, value)| format!("{name}={}", value.replace(folder, ".")))
        .collect()
}

fn ansible(toolchain: &Toolchain) -> (&str, Option<&str>) {
    (&toolchain.oldest_ansible, toolchain.ansible_below.as_deref())
}

#[test]
fn a_balancer_of_the_users_has_its_own_address_and_port() {
    let balancer = "loadbalancer_apiserver: {address: 192.0.2.9, port: 8383}";
    let named = format!("{balancer}, apiserver_loadbalancer_domain_name: api.example.com");
    let moved = "api_port: 7443, extra_server_args: --https-listen-port 7443";
    for (variant, settings, url, is_verified, listener) in [
        ("kubespray", balancer, "192.0.2.9:8383", true, 6443),
        ("kubespray", &named, "api.example.com:8383", true, 6443),
        ("kubespray", "kube_apiserver_port: 8443", "m1:8443", false, 8443),
        ("k3s", "api_endpoint: api.example.com, api_port: 443", "api.example.com:443", true, 6443),
        ("k3s", "api_endpoint: m1", "m1:6443", false, 6443),
        ("k3s", moved, "m1:7443", false, 7443),
    ] {
        let case = Case::new(variant, "1.34.3", &format!("{SINGLE}, {settings}"));
        let (cluster, endpoint) = (&case.cluster, case.cluster.endpoint().unwrap());
        let url = format!("https://{url}");
        assert_eq!((endpoint.url(), endpoint.public_url()), (Some(url.clone()), url));
        assert_eq!(endpoint.is_balanced(), is_verified, "{settings}");
        let asked = case.variant().access(cluster).unwrap().own_port.unwrap_or(cluster.api_port());
        let ports = case.variant().requirements(cluster, &cluster.hosts()[0]).ports;
        let tested = ports.iter().find(|port| port.purpose == "the API").unwrap().number;
        assert_eq!([asked, tested], [listener; 2], "{settings}");
    }
}

#[test]
fn what_upstream_does_beyond_its_job_is_said() {
    for (variant, version, operation, words) in [
        ("kubespray", "1.34.3", Uninstall, "~/.kube"),
        ("kubespray", "1.34.3", Clean, "~/.kube"),
        ("kubespray", "1.34.3", Upgrade, "evicts"),
        ("origin", "3.11", Uninstall, "~/.kube"),
    ] {
        let case = Case::new(variant, version, SINGLE);
        let playbooks = case.variant().playbooks(&case.job(operation, "n1")).unwrap();
        assert!(playbooks[0].caution.unwrap().contains(words), "{variant} {operation:?}");
    }
}

#[test]
fn a_blank_first_master_never_founds_a_second_cluster() {
    for (variant, version) in [("kubespray", "1.35.4"), ("k3s", "1.34.3")] {
        Case { lead: 1, ..Case::new(variant, version, THREE) }.gives(&[(Install, "", "refused")]);
    }
}

#[test]
fn a_missing_checkout_is_refused_with_the_way_to_get_one() {
    let empty = checkout(&[]);
    for (variant, version, clone) in [
        ("kubespray", "1.34.3", "release-2.30 https://github.com/kubernetes-sigs/kubespray"),
        ("kubespray", "v1.30.4", "release-2.26 https://github.com/kubernetes-sigs/kubespray"),
        ("kubespray", "1.30.4", "release-2.28 https://github.com/kubernetes-sigs/kubespray"),
        ("k3s", "1.34.3", "1.2.2 https://github.com/k3s-io/k3s-ansible"),
        ("origin", "3.4", "release-1.4 https://github.com/openshift/openshift-ansible"),
        ("origin", "3.10", "release-3.10 https://github.com/openshift/openshift-ansible"),
    ] {
        let refusal =
            Case::new(variant, version, SINGLE).toolchain(Some(empty.path())).unwrap_err();
        assert_eq!(refusal.id, "playbooks-missing");
        assert!(
            refusal.fix.unwrap().starts_with(&format!("run `git clone --branch {clone}`")),
            "{clone}"
        );
    }
}
