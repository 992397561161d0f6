//! k3s through the user's checkout of k3s-ansible.

mod import;
mod inventory;
mod options;
mod playbooks;
mod requirements;
mod validate;

use anyhow::{Context, Result, ensure};

use super::{
    Access, EtcdAccess, Job, Playbook, Profile, Requirements, Toolchain, Variant, Workspace,
};
use crate::config::{Cluster, Front, Host, Rules, Value, Vars, Version, settings};
use crate::import::Importer;
use crate::inventory::Inventory;
use crate::report::Finding;

const VERSIONS: [&str; 3] = ["v1.34.3+k3s1", "v1.33.4+k3s1", "v1.32.8+k3s1"];

const PARENT: &str = "k3s_cluster";
const SERVERS: &str = "server";
const AGENTS: &str = "agent";
const API_ENDPOINT: &str = "api_endpoint";
const VERSION: &str = "k3s_version";
/// k3s has no taint of its own for servers; its packaged components tolerate this one.
const SERVER_TAINT: &str = "CriticalAddonsOnly=true:NoExecute";
/// For a server that runs pods already, which the other would evict at once.
const RUNNING_SERVER_TAINT: &str = "CriticalAddonsOnly=true:NoSchedule";
/// The config's key for each range, and k3s's option.
const RANGES: [(&str, &str); 2] =
    [(settings::POD_CIDR, "cluster-cidr"), (settings::SERVICE_CIDR, "service-cidr")];

struct K3s;

pub(super) fn variants() -> Vec<Box<dyn Variant>> {
    vec![Box::new(K3s)]
}

impl Variant for K3s {
    fn profile(&self) -> Profile {
        let mut profile =
            Profile::new("k3s", "k3s by k3s-ansible; needs a checkout of it", &VERSIONS);
        profile.questions = &[settings::PROXY_HTTP];
        // They pass labels and taints only when a node first joins, and not all of them.
        profile.playbooks_label = false;
        profile.names_interface = true;
        profile.is_remembered = may_be_endpoint;
        profile.exposed_file = Some("/etc/rancher/k3s/config.yaml");
        profile.retire = Some(include_str!("retire.sh"));
        profile.backup = Some(super::BackupSupport {
            files: include_str!("backup-files.sh"),
            embedded_store: Some(include_str!("sqlite.sh")),
            local_files: |_| Vec::new(),
        });
        profile.own_restore = "with `k3s server --cluster-reset --cluster-reset-restore-path` and the \
                               token, as https://docs.k3s.io/datastore/backup-restore describes";
        profile.anatomy = super::Anatomy {
            units: |_, host| vec![if host.is_master() { "k3s" } else { "k3s-agent" }],
            certificates: "/var/lib/rancher/k3s/agent/*.crt",
            ..super::Anatomy::UNKNOWN
        };
        profile.detect = include_str!("detect.sh");
        profile
    }

    fn rules(&self, typed: &str, vars: &Vars) -> Result<Rules> {
        let advice = || format!("write it as {}", VERSIONS[0]);
        let version =
            Version::parse(typed).filter(|version| version.major == 1).with_context(advice)?;
        let spelled = if version.patch.is_some() {
            let typed = typed.trim().trim_start_matches(['v', 'V']);
            let (numbers, build) = typed.split_once('+').unwrap_or((typed, "k3s1"));
            let is_numbered = |text: &str, prefix: &str| {
                text.strip_prefix(prefix).is_some_and(|number| number.parse::<u32>().is_ok())
            };
            let is_release =
                numbers == version.to_string() || is_numbered(numbers, &format!("{version}-rc"));
            ensure!(is_release && is_numbered(build, "k3s"), advice());
            format!("v{numbers}+{build}")
        } else {
            let covers = |offered: &&str| {
                Version::parse(offered).is_some_and(|offered| version.covers(offered))
            };
            let offered = VERSIONS.into_iter().find(covers);
            offered
                .with_context(|| format!("name the patch release too, as in v{version}.1+k3s1"))?
                .to_owned()
        };
        let mut rules = Rules::new(&spelled);
        rules.node_version = Version::parse(&spelled).unwrap_or(version).to_string();
        rules.node_build = Version::build(&spelled);
        rules.verifies_own_api_host = true;
        rules.embeds_store = true;
        rules.installs_balancer = false;
        rules.allows_separate_etcd = false;
        rules.allows_storage = false;
        rules.names_hosts_by_hostname = true;
        rules.groups = &[PARENT, SERVERS, AGENTS];
        rules.variables = vec![("api_host", API_ENDPOINT)];
        rules.set_default_networks("10.42.0.0/16", "10.43.0.0/16");
        rules.has_outside_store =
            vars.get("use_external_database").and_then(Value::as_bool) == Some(true);
        Ok(rules)
    }

    fn validate(&self, cluster: &Cluster) -> Vec<Finding> {
        [validate::findings(cluster), cluster.taint_findings()].concat()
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
        let mut access = Access::new("k3s kubectl", "/etc/rancher/k3s/k3s.yaml");
        access.admits_curl = true;
        access.master_taint = Some(RUNNING_SERVER_TAINT);
        access.own_port = Some(options::listening_port(cluster));
        access.certificates =
            "/var/lib/rancher/k3s/server/tls/*.crt /var/lib/rancher/k3s/server/tls/etcd/*.crt";
        access.etcd = (!cluster.rules().has_outside_store).then(etcd);
        let backend = |host| options::of(cluster, host).value("flannel-backend");
        access.awaits_pod_network = cluster.masters().any(|host| backend(host) == Some("none"));
        let has_its_own_layout =
            cluster.masters().map(|host| options::of(cluster, host)).any(|options| {
                ["disable-scheduler", "disable-controller-manager", "secure-port"]
                    .iter()
                    .any(|text| options.mentions(text))
            });
        if !has_its_own_layout {
            access.components = super::Component::usual();
        }
        access.has_dns =
            cluster.masters().all(|host| !options::of(cluster, host).mentions("coredns"));
        Some(access)
    }

    fn requirements(&self, cluster: &Cluster, host: &Host) -> Requirements {
        requirements::of(cluster, host)
    }

    fn importer(&self) -> Option<&dyn Importer> {
        Some(self)
    }
}

/// With no other address for the API, the hosts join through the first server, and only its name
/// is in the certificate. A server that the config has lost may have been the first.
fn may_be_endpoint(cluster: &Cluster, server: &Host) -> bool {
    cluster.endpoint().is_some_and(|endpoint| {
        let is_first = server.is_stray || endpoint.machine.index == server.index;
        is_first && endpoint.front == Front::FirstMaster && endpoint.own_host().is_none()
    })
}

/// k3s chooses etcd's addresses itself, and writes them to a file.
fn etcd() -> EtcdAccess {
    const SERVER: &str = "/var/lib/rancher/k3s/server";
    let last_of = |key| format!("$(sed -n 's/^{key}:.*[ ,]//p' {SERVER}/db/etcd/config)");
    let file = |name| format!("{SERVER}/tls/etcd/peer-{name}");
    let curl =
        EtcdAccess::curl(&file("ca.crt"), &file("server-client.crt"), &file("server-client.key"));
    // The client port speaks only gRPC in current releases; the metrics port answers in all.
    let metrics = last_of("listen-metrics-urls");
    let health =
        |query| format!(r#"curl -gsS --noproxy '*' --max-time 5 "{metrics}/health{query}""#);
    EtcdAccess {
        members: format!(r#"{curl} -g "{}/members""#, last_of("listen-peer-urls")),
        health: health(""),
        health_despite_alarm: health(EtcdAccess::WITHOUT_ALARMS),
        snapshot: include_str!("snapshot.sh").into(),
    }
}
