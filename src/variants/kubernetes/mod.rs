//! Plain Kubernetes, by kubeadm, through the playbooks embedded in the binary.

/// These files as one script, after the playbooks' libraries. For the modules in a folder below this.
macro_rules! with_libraries {
    ($($file:literal),+) => {
        concat!(
            include_str!("../../../../playbooks/roles/kubernetes/files/lib.sh"),
            include_str!("../../../../playbooks/roles/kubernetes/files/lib-change.sh"),
            include_str!("../../../../playbooks/roles/kubernetes/files/lib-control-plane.sh"),
            $(include_str!($file)),+
        )
    };
}

mod addons;
mod adoption;
mod fields;
mod files;
mod import;
mod inventory;
mod maintenance;
mod pod_clients;
mod presets;
mod recovery;
mod registries;
mod releases;
mod requirements;
mod shape;
mod validate;
mod variables;
mod virtual_ip;
mod wanted;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, DirEntry, include_dir};

use super::{
    Access, AskedVariable, Component, EtcdAccess, Job, NetworkChoice, Operation, Playbook, Profile,
    Releases, Requirements, SettingsJob, SettingsPhase, SettingsSupport, Toolchain, Variant,
    Workspace,
};
use crate::config::{Cluster, Host, Rules, Value, Vars, Version, settings};
use crate::import::Importer;
use crate::inventory::Inventory;
use crate::report::Finding;

pub(crate) use releases::END_OF_LIFE;
pub(crate) use variables::schema as built_in_variables;

static PLAYBOOKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/playbooks");

const NETWORK: &str = "kube_network";
const MTU: &str = "kube_network_mtu";
const VXLAN_PORT: &str = "kube_vxlan_port";
const LOCAL_BALANCER_PORT: &str = "kube_local_balancer_port";
const VIRTUAL_IP: &str = "kube_virtual_ip";
const DEFAULTS: &str = include_str!("../../../playbooks/roles/kubernetes/defaults/main.yml");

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
        profile.detect = include_str!("detect.sh");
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
            (AskedVariable::ApiNames, &[variables::KUBEADM, "apiServer", "certSANs"]),
            (AskedVariable::Addons, &[addons::VARIABLE]),
            (AskedVariable::Mirror, &["kube_release_url"]),
            (AskedVariable::ImageRepository, &["kube_image_repository"]),
        ];
        profile.settings = Some(SettingsSupport {
            wanted: wanted::of,
            playbook: settings_playbook,
            sources: shipped_sources,
            of_network: &[
                MTU,
                VXLAN_PORT,
                LOCAL_BALANCER_PORT,
                "kube_api_host",
                "kube_manage_firewall",
                "kube_pod_clients",
            ],
            left_to_playbooks: &["containerd_source", "containerd_version", "runc_version"],
        });
        profile.addons = Some(addons::SUPPORT);
        profile.maintenance = Some(maintenance::SCRIPTS);
        profile.backup = Some(recovery::BACKUP);
        profile.restoration = Some(recovery::RESTORATION);
        profile.anatomy = recovery::ANATOMY;
        profile.adoption = Some(adoption::SUPPORT);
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

    fn toolchain(&self, _cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
        let mut toolchain = Toolchain::new(workspace.state.join("playbooks"));
        toolchain.files = files_in(&PLAYBOOKS);
        toolchain.env = vec![
            ("ANSIBLE_PIPELINING", "true".into()),
            ("ANSIBLE_PYTHON_INTERPRETER", "auto_silent".into()),
        ];
        Ok(toolchain)
    }

    fn playbooks(&self, job: &Job) -> Result<Vec<Playbook>> {
        let lead = job.cluster.name_of(job.lead);
        let playbook = |name: &str| Playbook::new(format!("{name}.yml")).var("kube_lead", lead);
        let on_hosts = |name: &str| vec![playbook(name).limit(job.names())];
        Ok(match job.operation {
            Operation::Install => vec![playbook("install")],
            Operation::AddMaster | Operation::AddNodes => on_hosts("install"),
            Operation::AddEtcd => {
                return Err(job.unsupported(
                    "run etcd apart from the control plane",
                    "add a control-plane host instead",
                ));
            }
            Operation::Balance => on_hosts("balancer"),
            Operation::BalanceLocally => on_hosts("local-balancer"),
            Operation::PlaceVirtualIp => on_hosts("virtual-ip"),
            Operation::Regroup => return Ok(Vec::new()),
            Operation::MoveEndpoint => on_hosts("endpoint"),
            Operation::Route if job.cluster.rules().routes_pods => on_hosts("network"),
            Operation::Route => Vec::new(),
            Operation::Leave | Operation::LeaveDead => match &job.member {
                Some(member) => {
                    vec![
                        playbook("leave-etcd")
                            .limit([lead])
                            .var("kube_leaving_member", member.id.as_str()),
                    ]
                }
                None => Vec::new(),
            },
            Operation::Clean => on_hosts("uninstall"),
            Operation::PrepareUpgrade => on_hosts("upgrade-prepare"),
            Operation::Upgrade => on_hosts("upgrade"),
            Operation::Uninstall => vec![playbook("uninstall")],
        })
    }

    fn access(&self, cluster: &Cluster) -> Option<Access> {
        let mut access = Access::new("kubectl", "/etc/kubernetes/admin.conf");
        let pki = |file| format!("/etc/kubernetes/pki/etcd/{file}");
        access.etcd = Some(EtcdAccess::new(
            &pki("ca.crt"),
            &pki("peer.crt"),
            &pki("peer.key"),
            include_str!("snapshot.sh"),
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

fn settings_playbook(phase: SettingsPhase, job: &SettingsJob, lead: &str) -> Playbook {
    let playbook = |name: &str| Playbook::new(format!("{name}.yml")).var("kube_lead", lead);
    let changing = match phase {
        SettingsPhase::Check => return playbook("settings-check"),
        SettingsPhase::Hosts => playbook("settings"),
        SettingsPhase::Shared => playbook("settings-shared"),
    };
    let dropped =
        job.removed.iter().filter_map(|name| name.strip_prefix(wanted::CERTIFICATE_NAMES));
    changing
        .var("kube_parts", Value::list(job.parts.iter().map(|part| part.name())))
        .var("kube_file_readers", Value::list(job.file_readers.iter().map(|part| part.name())))
        .var("kube_dropped_names", Value::list(dropped))
}

fn shipped_sources(cluster: &Cluster) -> Vec<(String, String)> {
    let files = files::shipped(cluster).into_iter();
    let files =
        files.map(|file| (format!("{}.{}", files::VARIABLE, file.dest), file.src.to_owned()));
    let folder = std::path::absolute(cluster.config().resolve(".")).unwrap_or_default();
    let authorities = registries::local_files(cluster).into_iter().map(|path| {
        let written = path.strip_prefix(&folder).unwrap_or(&path);
        (variables::REGISTRIES.to_owned(), written.display().to_string())
    });
    files.chain(authorities).chain(addons::written_files(cluster)).collect()
}

fn network(vars: &Vars) -> &str {
    vars.get(NETWORK).and_then(Value::as_str).unwrap_or(default_of(NETWORK))
}

/// A plain value from the playbooks' defaults.
fn default_of(variable: &str) -> &'static str {
    let value = DEFAULTS.lines().find_map(|line| line.strip_prefix(variable)?.strip_prefix(": "));
    value.unwrap_or_default().trim_matches('"')
}

fn files_in(folder: &'static Dir) -> Vec<(&'static Path, &'static [u8])> {
    let files = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(inner) => files_in(inner),
        DirEntry::File(file) => vec![(file.path(), file.contents())],
    };
    folder.entries().iter().flat_map(files).collect()
}
