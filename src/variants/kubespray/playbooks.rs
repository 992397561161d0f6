//! Kubespray's playbooks, and what its checkout says that they need.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

use super::{ETCD, LAST_WITH_V, MASTERS, text};
use crate::config::{Cluster, Version};
use crate::report::Finding;
use crate::variants::checkout::{
    Upstream, concerns_first, fact_cache, refuse_blank_founder, roles_of,
};
use crate::variants::{Job, Operation, Playbook, Toolchain, Workspace};

/// From 2.28, and before.
const CHECKSUMS: [&str; 2] = [
    "roles/kubespray_defaults/vars/main/checksums.yml",
    "roles/kubespray-defaults/defaults/main/checksums.yml",
];
const NEWEST_RELEASE: u32 = 31;
const PEER_URL: &str = "etcd_peer_url";
const DRAINS: &str =
    "drains and restarts its hosts in turn, and evicts even pods that nothing starts again";
const DELETES_KUBECONFIG: &str = "also deletes root's ~/.kube there";

pub(super) fn toolchain(cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
    let upstream = Upstream {
        owner: "kubernetes-sigs",
        name: "kubespray",
        branch: branch(cluster),
        landmark: "cluster.yml",
    };
    let folder = upstream.find(workspace)?;
    check_version(cluster.version(), folder, &upstream)?;
    let mut toolchain = Toolchain::new(folder);
    let limits =
        fs::read_to_string(folder.join("playbooks/ansible_version.yml")).unwrap_or_default();
    let limit = |key: &str| {
        let value = limits.lines().find_map(|line| line.trim().strip_prefix(key))?;
        Version::parse(value.trim_matches([' ', '"', '\''])).map(|version| version.to_string())
    };
    toolchain.oldest_ansible =
        limit("minimal_ansible_version:").unwrap_or(toolchain.oldest_ansible);
    toolchain.ansible_below = limit("maximal_ansible_version:");
    toolchain.collections = &[
        "ansible.netcommon",
        "ansible.posix",
        "ansible.utils",
        "community.crypto",
        "community.docker",
        "community.general",
        "kubernetes.core",
    ];
    toolchain.writes_keys_to = &["credentials", "artifacts/admin.conf"];
    toolchain.python_modules = &["jmespath", "netaddr"];
    // The pins themselves, so that another release gets another environment.
    let pins = fs::read_to_string(folder.join("requirements.txt")).unwrap_or_default();
    let pins = pins
        .lines()
        .filter_map(|line| line.split('#').next())
        .map(str::trim)
        .filter(|pin| !pin.is_empty());
    toolchain.pip = pins.map(str::to_owned).collect();
    toolchain.pythons = &["python3.12", "python3.11", "python3.13", "python3"];
    toolchain.env = vec![
        roles_of(folder),
        ("ANSIBLE_LIBRARY", folder.join("library").display().to_string()),
        // The checkout's ansible.cfg forgets host keys.
        ("ANSIBLE_SSH_ARGS", "-o ControlMaster=auto -o ControlPersist=30m".into()),
    ];
    toolchain.env.extend(fact_cache(workspace));
    Ok(toolchain)
}

/// Kubespray 2.N brought Kubernetes 1.(N+4).
fn branch(cluster: &Cluster) -> String {
    let release = Version::parse(cluster.version())
        .map_or(NEWEST_RELEASE, |version| version.minor.saturating_sub(4));
    let first_without_v = LAST_WITH_V.1 - 3;
    if release > NEWEST_RELEASE {
        "master".into()
    } else if cluster.version().starts_with('v') {
        format!("release-2.{release}")
    } else {
        format!("release-2.{}", release.max(first_without_v))
    }
}

fn check_version(version: &str, folder: &Path, upstream: &Upstream) -> Result<()> {
    let checksums = CHECKSUMS
        .iter()
        .find_map(|file| fs::read_to_string(folder.join(file)).ok())
        .unwrap_or_default();
    let known: Vec<&str> = checksums
        .lines()
        .skip_while(|line| !line.starts_with("kubelet_checksums:"))
        .skip(1)
        .take_while(|line| line.starts_with(' '))
        .filter_map(|line| line.trim().split(':').next())
        .filter(|key| Version::parse(key).is_some())
        .collect();
    let parsed = |key: &&&str| Version::parse(key);
    let (Some(oldest), Some(newest)) =
        (known.iter().min_by_key(parsed), known.iter().max_by_key(parsed))
    else {
        return Ok(());
    };
    if known.contains(&version) {
        return Ok(());
    }
    let fix = match known.iter().find(|key| Version::parse(key) == Version::parse(version)) {
        Some(respelled) => {
            format!("this checkout spells it otherwise: set `variant_version: {respelled}`")
        }
        None => format!(
            "it knows releases from {oldest} to {newest}; set `variant_version` to one, or get another:\n{}",
            upstream.how_to_get()
        ),
    };
    let message =
        format!("the Kubespray in {} cannot install Kubernetes {version}", folder.display());
    bail!(Finding::error("playbooks-release", message).fix(fix))
}

pub(super) fn for_job(job: &Job) -> Result<Vec<Playbook>> {
    let cluster = job.cluster;
    let playbook = |file: &str| {
        let playbook = Playbook::new(file).arg("--become");
        // Members come and go one at a time, and this is the only way past the check for an odd
        // number.
        let is_even = cluster.topology().etcd_members.is_multiple_of(2);
        if is_even { playbook.var("ignore_assert_errors", true) } else { playbook }
    };
    let on_control_plane = |file| playbook(file).limit([ETCD, MASTERS]);
    let removal = || {
        playbook("remove-node.yml")
            .var("node", job.names().join(","))
            .var("skip_confirmation", true)
    };
    let reset =
        || playbook("reset.yml").var("reset_confirmation", "yes").caution(DELETES_KUBECONFIG);
    let is_first =
        concerns_first(job, cluster.masters()) || concerns_first(job, cluster.etcd_members());
    let member = job.hosts.iter().find(|host| host.is_etcd_member(cluster.topology()));
    // kubeadm gives each API server the member beside it, so then there is no list to bring up to
    // date.
    let lists_members =
        member.is_some() && text(cluster, "etcd_deployment_type") != Some("kubeadm");
    let relist_members =
        lists_members.then(|| on_control_plane("upgrade-cluster.yml").caution(DRAINS));
    Ok(match job.operation {
        Operation::Install => refuse_blank_founder(job).map(|()| vec![playbook("cluster.yml")])?,
        Operation::AddMaster | Operation::AddEtcd if is_first => {
            return Err(job.unsupported(
                "add a host before the first control-plane host or etcd member",
                "list new hosts last",
            ));
        }
        // Unlimited, because every node keeps a list of the masters.
        Operation::AddMaster => {
            [playbook("cluster.yml").caution("also reconfigures every other host")]
                .into_iter()
                .chain(relist_members)
                .collect()
        }
        Operation::AddEtcd => [playbook("playbooks/facts.yml"), on_control_plane("cluster.yml")]
            .into_iter()
            .chain(relist_members)
            .collect(),
        Operation::AddNodes => {
            vec![playbook("playbooks/facts.yml"), playbook("scale.yml").limit(job.names())]
        }
        Operation::MoveEndpoint => {
            let fix = "run `ooinstall install --force`, which reconfigures every host";
            return Err(
                job.unsupported("move a running cluster to another API endpoint step by step", fix)
            );
        }
        Operation::Leave | Operation::LeaveDead if is_first => {
            let fix = "move it to the end of the config's hosts; if it is alive, run `ooinstall install --force`; \
                       then remove it";
            return Err(job
                .unsupported("remove the first control-plane host or the first etcd member", fix));
        }
        // The one playbook both takes a host out and cleans it. Some releases of it fail on a
        // member that has left already.
        Operation::Leave => Vec::from_iter(member.map(|_| removal())),
        Operation::Regroup => vec![playbook("cluster.yml")],
        Operation::Clean if member.is_some() => vec![reset().limit(job.names())],
        Operation::Clean => vec![removal().caution(DELETES_KUBECONFIG)],
        Operation::LeaveDead => {
            let removal = removal().var("reset_nodes", false).var("allow_ungraceful_removal", true);
            // Kubespray finds the member by an address that it would otherwise ask the dead host
            // for.
            let is_named = job.hosts.iter().any(|host| cluster.var(host, PEER_URL).is_some());
            match &job.member {
                Some(member) if !is_named => vec![removal.var(PEER_URL, member.peer_url.as_str())],
                _ => vec![removal],
            }
        }
        Operation::Upgrade => vec![playbook("upgrade-cluster.yml").caution(DRAINS)],
        Operation::Uninstall => vec![reset()],
        Operation::Balance
        | Operation::BalanceLocally
        | Operation::PlaceVirtualIp
        | Operation::Route
        | Operation::PrepareUpgrade => Vec::new(),
    })
}
