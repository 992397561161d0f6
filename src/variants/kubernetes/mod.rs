//! Plain Kubernetes, by kubeadm. ooinstall sets up its hosts itself.

mod adoption;
mod blueprint;
mod engine;
mod host;
mod import;
mod inventory;
mod recovery;
mod releases;
mod render;
mod requirements;
mod tasks;
mod tree;

use anyhow::{Context, Result, ensure};

use super::{
    Access, AskedVariable, Component, EtcdAccess, Job, NetworkChoice, Playbook, Profile, Releases,
    Requirements, Toolchain, Variant, Workspace,
};
use crate::config::{Cluster, Host, Rules, Value, Vars, Version, settings};
use crate::import::Importer;
use crate::inventory::Inventory;
use crate::report::Finding;
use blueprint::variables::{KUBEADM, LOCAL_BALANCER_PORT, MTU, NETWORK, VIRTUAL_IP, VXLAN_PORT};
use blueprint::{addons, default_of, network, pod_clients, validate};

pub(crate) use blueprint::MISMATCH;
pub(crate) use blueprint::variables::schema as built_in_variables;
pub(crate) use host::RESOLVER;
pub(crate) use releases::END_OF_LIFE;

#[derive(Debug)]
pub(super) struct Kubernetes;

impl Variant for Kubernetes {
    fn profile(&self) -> Profile {
        let mut profile = Profile::new(
            "kubernetes",
            "Kubernetes by kubeadm; built in, needs no checkout",
            &releases::KNOWN,
        );
        profile.questions = &[settings::PROXY_HTTP];
        profile.facts = &["ip", "hostname"];
        profile.upgrades_host_by_host = true;
        profile.playbooks_label = false;
        profile.uninstalls_cleanly = true;
        profile.detect = host::DETECT;
        profile.releases = Some(Releases {
            site: default_of("kube_release_url"),
            default: releases::DEFAULT,
            advice: releases::advice,
        });
        profile.dns_domain_key = Some("kubeadm_cluster_config.networking.dnsDomain");
        profile.network_choice = Some(NetworkChoice {
            key: NETWORK,
            tunnelled: "vxlan",
            routed: "bridge",
            mtu_key: MTU,
            offered: &[
                ("vxlan", "Built in; tunnels, so it works across subnets and on clouds"),
                ("bridge", "Built in; no overhead, but only on one plain subnet"),
                ("calico", "Its makers' chart; enforces NetworkPolicy"),
                ("cilium", "Its makers' chart; enforces NetworkPolicy, with eBPF"),
                ("flannel", "Its makers' chart"),
                ("none", "You bring your own; nodes are NotReady until then"),
            ],
        });
        profile.asked_variables = &[
            (AskedVariable::ApiNames, &[KUBEADM, "apiServer", "certSANs"]),
            (AskedVariable::Addons, &[addons::VARIABLE]),
            (AskedVariable::Mirror, &["kube_release_url"]),
            (AskedVariable::ImageRepository, &["kube_image_repository"]),
        ];
        profile.engine = Some(&Kubernetes);
        profile.backup = Some(recovery::BACKUP);
        profile.anatomy = recovery::ANATOMY;
        profile
    }

    fn rules(&self, version: &str, vars: &Vars) -> Result<Rules> {
        const ADVICE: &str = "write it as 1.34.3";
        ensure!(!version.contains(['+', '-']), ADVICE);
        let typed = Version::parse(version).context(ADVICE)?;
        let (major, minor) = releases::OLDEST;
        ensure!(
            typed.major == major && typed.minor >= minor,
            "the oldest supported release is {major}.{minor}"
        );
        // Until a command has looked up its newest patch, a release stands for the one that we
        // know.
        let mut rules = Rules::new(&releases::tested_patch(typed).unwrap_or(typed).to_string());
        rules.node_version = typed.to_string();
        rules.routes_pods = matches!(network(vars), "vxlan" | "bridge");
        rules.pod_clients = Some(pod_clients::ranges(vars));
        let text = |name| vars.get(name).map_or(Some(default_of(name)), Value::as_str);
        rules.network_tuning =
            text(VXLAN_PORT).zip(text(MTU)).map(|(port, mtu)| format!("{port}/{mtu}"));
        // Validation refuses a port that cannot be read.
        let ports = [text(LOCAL_BALANCER_PORT), Some(default_of(LOCAL_BALANCER_PORT))];
        rules.local_balancer_port = ports.into_iter().find_map(|port| port?.parse().ok());
        rules.allows_separate_etcd = false;
        rules.allows_storage = false;
        rules.groups = &["cluster", "masters", "nodes", "lb"];
        rules.set_default_networks("10.244.0.0/16", "10.96.0.0/12");
        rules.variables = vec![
            (settings::POD_CIDR, "kube_pod_cidr"),
            (settings::SERVICE_CIDR, "kube_service_cidr"),
            (settings::PROXY_HTTP, "kube_http_proxy"),
            (settings::PROXY_HTTPS, "kube_https_proxy"),
            ("mirror", "kube_release_url"),
            ("api_host", "kube_api_host"),
            ("api_port", "kube_api_port"),
            (settings::VIRTUAL_IP, VIRTUAL_IP),
        ];
        Ok(rules)
    }

    fn validate(&self, cluster: &Cluster) -> Vec<Finding> {
        validate::findings(cluster)
    }

    fn inventory<'a>(&self, cluster: &'a Cluster, _joining: &[&Host]) -> Inventory<'a> {
        inventory::build(cluster)
    }

    /// For the Ansible that evaluates a config.
    fn toolchain(&self, _cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
        Ok(Toolchain::new(workspace.state))
    }

    fn playbooks(&self, _job: &Job) -> Result<Vec<Playbook>> {
        Ok(Vec::new())
    }

    fn access(&self, cluster: &Cluster) -> Option<Access> {
        let mut access = Access::new("kubectl", "/etc/kubernetes/admin.conf");
        access.admits_curl = true;
        let pki = |file| format!("/etc/kubernetes/pki/etcd/{file}");
        access.etcd = Some(EtcdAccess::new(
            &pki("ca.crt"),
            &pki("peer.crt"),
            &pki("peer.key"),
            host::SNAPSHOT,
        ));
        access.certificates = "/etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt";
        access.awaits_pod_network = network(cluster.vars()) == "none";
        access.components = Component::usual();
        let skipped =
            cluster.vars().get("kubeadm_init_config").and_then(|config| config.get("skipPhases"));
        let skips_dns = skipped.is_some_and(|phases| {
            phases.any(&|phase| matches!(phase.as_str(), Some("addon" | "addon/coredns")))
        });
        let dns = cluster.vars().get("kubeadm_cluster_config").and_then(|config| config.get("dns"));
        access.has_dns =
            !skips_dns && dns.and_then(|dns| dns.get("disabled")?.as_bool()) != Some(true);
        access.places_dns = access.has_dns;
        Some(access)
    }

    fn requirements(&self, cluster: &Cluster, host: &Host) -> Requirements {
        requirements::of(cluster, host)
    }

    fn importer(&self) -> Option<&dyn Importer> {
        Some(self)
    }
}
