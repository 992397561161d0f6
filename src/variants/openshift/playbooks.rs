//! Each release's playbooks, and the Ansible that runs them.

use std::path::Path;

use anyhow::{Result, bail};

use super::{node_groups, release};
use crate::config::{Cluster, Host, Value, Version};
use crate::report::Finding;
use crate::variants::checkout::{fact_cache, refuse_blank_founder, roles_of};
use crate::variants::{Job, Operation, Playbook, Toolchain, Workspace};

/// Where the openshift-ansible package puts them.
const PACKAGED: &str = "/usr/share/ansible/openshift-ansible";

pub(super) fn toolchain(cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
    let release = release(cluster);
    let folder = workspace.checkout.unwrap_or(Path::new(PACKAGED));
    check_checkout(folder, release)?;
    let mut toolchain = Toolchain::new(folder);
    let (oldest, below, pinned) = match release {
        0..=1 => ("1.9", "2.3", "1.9.6"),
        2..=6 => ("2.2.2", "2.5", "2.3.3"),
        7 => ("2.3.2", "2.8", "2.4.6"),
        8..=10 => ("2.4.3", "2.8", "2.7.18"),
        _ => ("2.5.7", "2.10", "2.9.27"),
    };
    (toolchain.oldest_ansible, toolchain.ansible_below) = (oldest.into(), Some(below.into()));
    // Ansible of that age uses parts of Jinja2 that 3.1 removed, and the checkout's filters parts
    // of pyOpenSSL that 26 did.
    toolchain.pip = [
        &format!("ansible=={pinned}"),
        "jinja2<3.1",
        "markupsafe<2.1",
        "passlib",
        "pyOpenSSL<26",
        "six",
    ]
    .map(str::to_owned)
    .into();
    toolchain.pythons = match release {
        ..=7 => &["python2.7"],
        8..=10 => &["python3.7", "python3.6"],
        _ => &["python3.8", "python3.9", "python3.7", "python3.6"],
    };
    // The checkout's plugins import names that 3.10 removed from `collections`. The older ones load
    // on Python 3, and then fail or give wrong answers.
    toolchain.python_below = Some(if release <= 7 { (3, 0) } else { (3, 10) });
    toolchain.env = vec![roles_of(folder)];
    toolchain.env.extend(fact_cache(workspace));
    Ok(toolchain)
}

fn check_checkout(folder: &Path, release: u32) -> Result<()> {
    let branch = match release {
        0 => "v3.0.2-2".into(),
        1..=5 => format!("release-1.{release}"),
        _ => format!("release-3.{release}"),
    };
    let fix = format!(
        "run `git clone --branch {branch} https://github.com/openshift/openshift-ansible`, and pass `-a openshift-ansible`"
    );
    if !folder.join("playbooks").is_dir() {
        bail!(
            Finding::error(
                "playbooks-missing",
                format!("there is no checkout of openshift-ansible in {}", folder.display())
            )
            .fix(fix)
        );
    }
    // Only git checkouts have this file, and those before 3.2 all call themselves 3.0.
    let packaging = std::fs::read_to_string(folder.join(".tito/packages/openshift-ansible"))
        .unwrap_or_default();
    if let Some(found) = Version::parse(&packaging)
        .filter(|found| found.release() != (3, release) && (found.minor, release) != (0, 1))
    {
        let message = format!(
            "{} holds the playbooks of {}.{}, not of 3.{release}",
            folder.display(),
            found.major,
            found.minor
        );
        bail!(Finding::error("playbooks-release", message).fix(fix));
    }
    Ok(())
}

pub(super) fn for_job(job: &Job) -> Result<Vec<Playbook>> {
    let release = release(job.cluster);
    let playbook = |path: &str| Playbook::new(format!("playbooks/{path}"));
    let scale_up = |part: &str| {
        playbook(&format!("{}openshift-{part}/scaleup.yml", if release <= 7 { "byo/" } else { "" }))
    };
    let has_etcd_member = job.hosts.iter().any(|host| host.is_etcd_member(job.cluster.topology()));
    let is_control_plane = has_etcd_member || job.hosts.iter().any(|host| host.is_master());
    let by_hand = "follow the release's own manual, then edit the config";
    // A node group must exist before a node of it joins.
    let needs_groups = release >= 10
        && job.hosts.iter().any(|host| node_groups::gets_own_group(job.cluster, host));
    let make_groups = || playbook("openshift-master/openshift_node_group.yml");
    let node_groups = needs_groups.then(make_groups);
    let uninstall = playbook("adhoc/uninstall.yml")
        .caution("also deletes the ~/.kube of root and of the login on a master");
    if job.operation == Operation::Install {
        refuse_blank_founder(job)?;
    }
    Ok(match job.operation {
        Operation::Install if release <= 7 => vec![playbook("byo/config.yml")],
        Operation::Install => vec![playbook("prerequisites.yml"), playbook("deploy_cluster.yml")],
        Operation::AddNodes
        | Operation::AddMaster
        | Operation::AddEtcd
        | Operation::Uninstall
        | Operation::Clean
            if release == 0 =>
        {
            return Err(job.unsupported("add, remove or uninstall hosts", "upgrade to 3.1 first"));
        }
        Operation::AddMaster | Operation::AddEtcd if has_etcd_member && release <= 5 => {
            return Err(job.unsupported("add an etcd member", by_hand));
        }
        Operation::AddNodes => node_groups.into_iter().chain([scale_up("node")]).collect(),
        Operation::AddMaster => node_groups
            .into_iter()
            .chain([scale_up("master")])
            .chain(has_etcd_member.then(|| with_only_etcd_new(job.cluster, scale_up("etcd"))))
            .collect(),
        Operation::AddEtcd => vec![with_only_etcd_new(job.cluster, scale_up("etcd"))],
        Operation::MoveEndpoint => {
            return Err(job.unsupported("move a running cluster behind a load balancer", by_hand));
        }
        Operation::Leave | Operation::LeaveDead if is_control_plane => {
            return Err(job.unsupported("remove a master or an etcd member", by_hand));
        }
        Operation::Leave if release <= 4 => return Err(job.unsupported("drain a node", by_hand)),
        Operation::Clean => vec![uninstall.limit(job.names())],
        Operation::Uninstall => vec![uninstall],
        // Node groups came with 3.10, whose upgrade stops unless they are there.
        Operation::Upgrade if release == 10 && running_release(job) < 10 => {
            vec![make_groups(), playbook(&upgrade_path(job, release))]
        }
        Operation::Upgrade => vec![playbook(&upgrade_path(job, release))],
        // The master scale-up playbook updates HAProxy itself.
        Operation::Balance
        | Operation::BalanceLocally
        | Operation::PlaceVirtualIp
        | Operation::Regroup
        | Operation::Route
        | Operation::Leave
        | Operation::LeaveDead
        | Operation::PrepareUpgrade => Vec::new(),
    })
}

/// While there are `new_masters`, the playbook tells only those of the new member. These variables
/// are its own names for the groups.
fn with_only_etcd_new(cluster: &Cluster, playbook: Playbook) -> Playbook {
    let names = |test: fn(&Host) -> bool| {
        let hosts = cluster.managed_hosts().filter(|host| test(host));
        Value::List(hosts.map(|host| cluster.name_of(host).into()).collect())
    };
    playbook
        .var("g_master_hosts", names(Host::is_master))
        .var("g_new_master_hosts", Value::List(Vec::new()))
}

fn running_release(job: &Job) -> u32 {
    let running = job.running_version.as_deref().and_then(Version::parse);
    running.map_or(release(job.cluster), |version| version.minor)
}

fn upgrade_path(job: &Job, release: u32) -> String {
    let folder = match (running_release(job), release) {
        (_, 0) => return "adhoc/upgrades/upgrade.yml".into(),
        (0, 1) => "v3_0_to_v3_1".into(),
        (_, 1) => "v3_1_minor".into(),
        _ => format!("v3_{release}"),
    };
    format!("byo/openshift-cluster/upgrades/{folder}/upgrade.yml")
}
