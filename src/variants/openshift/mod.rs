//! OpenShift 3.0 to 3.11, through the user's checkout of openshift-ansible.

mod import;
mod inventory;
mod node_groups;
mod playbooks;
mod requirements;
mod validate;

use anyhow::{Result, bail};

use super::{
    Access, EtcdAccess, Job, Playbook, Profile, Requirements, Toolchain, Variant, Workspace,
};
use crate::config::{Cluster, Host, Rules, Vars, Version, settings};
use crate::import::Importer;
use crate::inventory::{Format, Inventory};
use crate::report::Finding;

const RELEASES: [&str; 12] =
    ["3.11", "3.10", "3.9", "3.8", "3.7", "3.6", "3.5", "3.4", "3.3", "3.2", "3.1", "3.0"];
const NEWEST: u32 = 11;
const LAST_ATOMIC: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum OpenShift {
    Origin,
    Enterprise,
    Atomic,
}

pub(super) fn variants() -> Vec<Box<dyn Variant>> {
    vec![Box::new(OpenShift::Origin), Box::new(OpenShift::Enterprise), Box::new(OpenShift::Atomic)]
}

/// The N of release 3.N.
fn release(cluster: &Cluster) -> u32 {
    Version::parse(cluster.version()).map_or(NEWEST, |version| version.minor)
}

impl Variant for OpenShift {
    fn profile(&self) -> Profile {
        let mut profile = match self {
            Self::Origin => Profile::new("origin", "OpenShift Origin (OKD) 3.x", &RELEASES),
            Self::Enterprise => {
                Profile::new("openshift-enterprise", "OpenShift Container Platform 3.x", &RELEASES)
            }
            Self::Atomic => Profile::new(
                "atomic-enterprise",
                "Atomic Enterprise Platform 3.x",
                &RELEASES[(NEWEST - LAST_ATOMIC) as usize..],
            ),
        };
        profile.family = "openshift";
        profile.format = Format::Ini;
        profile.questions = &[
            "variant_subtype",
            "containerized",
            settings::CLUSTER_NAME,
            settings::SUBDOMAIN,
            "infra_nodes",
            settings::PROXY_HTTP,
        ];
        profile.asked_variables = &[
            (super::AskedVariable::RegistryUser, &["oreg_auth_user"]),
            (super::AskedVariable::RegistryPassword, &["oreg_auth_password"]),
        ];
        profile.facts = &["ip", "public_ip", "hostname", "public_hostname"];
        profile.names_nodes_by_fqdn = true;
        profile.own_restore = "as \"Backup and restore\" in OpenShift's own manual describes";
        profile.anatomy.units = |_, _| vec!["origin-node", "atomic-openshift-node"];
        profile.detect = include_str!("detect.sh");
        profile
    }

    fn rules(&self, version: &str, _vars: &Vars) -> Result<Rules> {
        let newest = if *self == Self::Atomic { LAST_ATOMIC } else { NEWEST };
        let release = match Version::parse(version).map(Version::release) {
            Some((3, release)) if release <= newest => release,
            // Origin had its own numbers until 3.6.
            Some((1, release @ ..=5)) if *self == Self::Origin => release,
            _ => bail!("its releases are 3.0 to 3.{newest}"),
        };
        let mut rules = Rules::new(&format!("3.{release}"));
        rules.node_version = format!("1.{release}");
        // The 3.9 playbooks pass through 3.8 themselves.
        rules.upgrade_reach = if release == 9 { 2 } else { 1 };
        rules.embeds_store = release <= 6;
        rules.masters_always_schedulable = release >= 9;
        rules.masters_have_kubelets = false;
        rules.allows_two_masters = false;
        rules.needs_balancer = true;
        rules.says_master = true;
        rules.groups =
            &["OSEv3", "masters", "nodes", "lb", "nfs", "new_masters", "new_nodes", "new_etcd"];
        rules.unused_questions = if matches!(release, 0 | 11) { &["containerized"] } else { &[] };
        rules.api_port = 8443;
        rules.set_default_networks(
            if release <= 3 { "10.1.0.0/16" } else { "10.128.0.0/14" },
            "172.30.0.0/16",
        );
        rules.variables = vec![
            (settings::SSH_USER, settings::SSH_USER),
            (settings::POD_CIDR, "osm_cluster_network_cidr"),
            (
                settings::SERVICE_CIDR,
                if release == 0 { "openshift_master_portal_net" } else { "openshift_portal_net" },
            ),
            (settings::PROXY_HTTP, "openshift_http_proxy"),
            (settings::PROXY_HTTPS, "openshift_https_proxy"),
            (settings::PROXY_EXCLUDE, "openshift_no_proxy"),
            (
                settings::SUBDOMAIN,
                if release == 0 {
                    "osm_default_subdomain"
                } else {
                    "openshift_master_default_subdomain"
                },
            ),
            (settings::CLUSTER_NAME, settings::CLUSTER_NAME),
            (settings::PUBLIC_CLUSTER_NAME, settings::PUBLIC_CLUSTER_NAME),
            ("api_port", "openshift_master_api_port"),
            ("schedulable", inventory::SCHEDULABLE),
        ];
        Ok(rules)
    }

    fn validate(&self, cluster: &Cluster) -> Vec<Finding> {
        let mut findings = validate::findings(*self, cluster);
        findings.extend(validate::unused_taints(cluster));
        findings
    }

    fn inventory<'a>(&self, cluster: &'a Cluster, joining: &[&Host]) -> Inventory<'a> {
        inventory::build(*self, cluster, joining)
    }

    fn toolchain(&self, cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
        playbooks::toolchain(cluster, workspace)
    }

    fn playbooks(&self, job: &Job) -> Result<Vec<Playbook>> {
        playbooks::for_job(job)
    }

    fn access(&self, cluster: &Cluster) -> Option<Access> {
        let release = release(cluster);
        let folder = if release == 0 && *self == Self::Enterprise {
            "/etc/openshift"
        } else {
            "/etc/origin"
        };
        let mut access = Access::new("oc", &format!("{folder}/master/admin.kubeconfig"));
        // `--kubeconfig` came with 3.11, and an upgrade to that begins with an older client.
        access.kubeconfig_flag = "--config";
        access.any_address_flags = "";
        access.health = r#"curl -gksS --fail --noproxy '*' --max-time 5 "$server/healthz""#;
        access.admin = "adm";
        access.drain = "drain --ignore-daemonsets --delete-local-data";
        access.master_taint = None;
        access.has_leases = false;
        access.has_dns_in_api = true;
        // The default node selector keeps the pods of other namespaces off masters.
        access.test_namespace = (release >= 10).then_some("openshift-node");
        access.shows_workloads = release >= 7;
        // Before 3.7 they are part of a single master's one process.
        if release >= 7 {
            access.components =
                vec![super::Component::on_port("scheduler and controller manager", "8444")];
        }
        access.certificates = "/etc/origin/master/master.server.crt /etc/origin/master/admin.crt /etc/etcd/server.crt";
        let mut etcd = EtcdAccess::new(
            "/etc/etcd/ca.crt",
            "/etc/etcd/peer.crt",
            "/etc/etcd/peer.key",
            include_str!("snapshot.sh"),
        );
        if release <= 3 {
            // etcd 2 has no snapshot command.
            etcd.snapshot = r#"tar -C /var/lib/etcd -czf "$snapshot" ."#.into();
        } else if release <= 6 {
            etcd.snapshot = include_str!("snapshot-v2.sh").into();
        }
        access.etcd = Some(etcd);
        Some(access)
    }

    fn requirements(&self, cluster: &Cluster, host: &Host) -> Requirements {
        requirements::of(cluster, host)
    }

    fn importer(&self) -> Option<&dyn Importer> {
        Some(self)
    }
}
