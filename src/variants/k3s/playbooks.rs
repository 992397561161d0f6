//! k3s-ansible's playbooks, and the Ansible that runs them.

use std::fs;

use anyhow::Result;

use super::{options, requirements};
use crate::config::{Cluster, Host, Value, Version};
use crate::variants::checkout::{Upstream, concerns_first, refuse_blank_founder, roles_of};
use crate::variants::{Job, Operation, Playbook, Toolchain, Workspace};

const SITE: &str = "playbooks/site.yml";
const RESET: &str = "playbooks/reset.yml";

pub(super) fn toolchain(cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
    let upstream =
        Upstream { owner: "k3s-io", name: "k3s-ansible", branch: "1.2.2".into(), landmark: SITE };
    let folder = upstream.find(workspace)?;
    let mut toolchain = Toolchain::new(folder);
    let runtime = fs::read_to_string(folder.join("meta/runtime.yml")).unwrap_or_default();
    let oldest = runtime
        .split_once(">=")
        .and_then(|(_, rest)| Version::parse(rest.split(['"', '\'', ',']).next()?));
    toolchain.oldest_ansible = oldest.map_or(toolchain.oldest_ansible, |oldest| oldest.to_string());
    toolchain.collections = &["ansible.posix", "ansible.utils", "community.general"];
    toolchain.python_modules = &["netaddr"];
    // The bundle holds the collections; 8 is the first with ansible-core 2.15, and 11 has 2.18.
    toolchain.pip = vec!["ansible>=8,<12".into(), "netaddr".into()];
    if options::own_token(cluster).is_none() {
        toolchain.cluster_secret = Some(("token", "/var/lib/rancher/k3s/server/token"));
    }
    toolchain.writes_keys_to = &["k3s.kubeconfig"];
    toolchain.env = vec![roles_of(folder)];
    Ok(toolchain)
}

pub(super) fn for_job(job: &Job) -> Result<Vec<Playbook>> {
    let cluster = job.cluster;
    // site.yml restarts every server that it visits.
    let singly = |playbook: Playbook| {
        if cluster.topology().masters > 1 { playbook.arg("--forks=1") } else { playbook }
    };
    let opens_firewall = |host| requirements::of(cluster, host).opens_firewall;
    Ok(match job.operation {
        Operation::Install => refuse_blank_founder(job).map(|()| vec![singly(site(job))])?,
        Operation::AddMaster if concerns_first(job, cluster.masters()) => {
            return Err(job.unsupported(
                "add a server before the first, which founds the cluster",
                "list new hosts last",
            ));
        }
        // firewalld is opened only to the hosts of one run.
        Operation::AddMaster | Operation::AddNodes
            if job.meets_firewalld && cluster.managed_hosts().any(opens_firewall) =>
        {
            vec![singly(site(job)).caution(
                "visits every host to open firewalld between them, and restarts the servers in turn",
            )]
        }
        Operation::Regroup => vec![singly(site(job)).caution(
            "points every host at the server that is now the first, and restarts the servers in turn",
        )],
        Operation::AddMaster => {
            // A lone server must first move its data from SQLite to etcd.
            let is_second = cluster.topology().masters == 2 && !cluster.rules().has_outside_store;
            let first =
                cluster.masters().take(usize::from(is_second)).map(|host| cluster.name_of(host));
            vec![singly(site(job).limit(first.chain(job.names())))]
        }
        Operation::AddNodes => vec![site(job).limit(job.names())],
        Operation::AddEtcd => {
            return Err(job.unsupported("run etcd apart from the servers", "add a control-plane host instead"));
        }
        Operation::MoveEndpoint => {
            let fix = "run `ooinstall install --force`, which reconfigures and restarts every host";
            return Err(
                job.unsupported("move a running cluster to another API endpoint step by step", fix)
            );
        }
        Operation::Upgrade => vec![Playbook::new("playbooks/upgrade.yml")],
        Operation::Clean => reset(job, job.hosts.clone()),
        Operation::Uninstall if cluster.managed_hosts().any(|host| cluster.is_local(host)) => {
            reset(job, cluster.managed_hosts().collect())
        }
        Operation::Uninstall => vec![Playbook::new(RESET)],
        // k3s takes a server out of etcd when its node is deleted.
        Operation::Leave
        | Operation::LeaveDead
        | Operation::Balance
        | Operation::BalanceLocally
        | Operation::PlaceVirtualIp
        | Operation::Route
        | Operation::PrepareUpgrade => Vec::new(),
    })
}

fn site(job: &Job) -> Playbook {
    match job.cluster.setting("kubeconfig") {
        Some(_) => Playbook::new(SITE),
        // As if this machine had no kubectl: then no administrator's credentials are copied to it.
        None => Playbook::new(SITE).var("kubectl_installed", Value::map([("rc", 1)])),
    }
}

/// reset.yml deletes the login user's ~/.kube/config, which on this machine is the operator's.
fn reset(job: &Job, hosts: Vec<&Host>) -> Vec<Playbook> {
    let (local, remote): (Vec<_>, Vec<_>) =
        hosts.into_iter().partition(|host| job.cluster.is_local(host));
    let on = |hosts: Vec<&Host>| {
        (!hosts.is_empty())
            .then(|| Playbook::new(RESET).limit(hosts.iter().map(|host| job.cluster.name_of(host))))
    };
    on(remote)
        .into_iter()
        .chain(on(local).map(|playbook| playbook.var("ansible_user", "nobody")))
        .collect()
}
