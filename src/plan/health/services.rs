//! Judges the scheduler and the controller manager, the heartbeats, DNS, kube-proxy and the network
//! add-on.

use std::collections::HashMap;

use super::{Demand, Problem, Verdict, has_no_network};
use crate::config::{Cluster, Host};
use crate::observed::{Pod, Purpose, Services, Workload};
use crate::plan::Roster;
use crate::report::count;
use crate::variants::Access;

const POD_NOT_READY: &str = "pod-not-ready";

pub(super) fn judge(
    roster: &Roster,
    access: &Access,
    demand: &Demand,
    services: &Services,
) -> Verdict {
    let mut verdict = Verdict::default();
    for (master, name, health) in &services.components {
        let problem = Problem::of(health, Some(master), &format!("its {name}"), "is not healthy");
        verdict.problems.extend(problem.map(|problem| {
            problem.fix("see its log there; the other control-plane hosts may stand in for it")
        }));
    }
    // In the middle of a plan nodes are drained, and without an API there is nothing more to learn.
    if demand.only_nodes.is_some() || roster.live.nodes.is_err() {
        return verdict;
    }
    if access.components.is_empty() {
        verdict
            .untested
            .push("the scheduler and the controller manager: their ports are not known".into());
    }
    if !access.shows_workloads {
        verdict
            .untested
            .push("heartbeats, DNS and pod traffic: this release's client cannot".into());
        return verdict;
    }

    let has_no_network = has_no_network(roster, access);
    // A node that is not Ready has been named for that already.
    let is_working = |host: &&Host| {
        roster
            .node(host)
            .is_some_and(|node| node.is_ready || has_no_network && node.lacks_only_network)
    };
    let hosts = roster.cluster.hosts().iter().filter(is_working);
    let by_node: HashMap<&str, &Host> =
        hosts.clone().filter_map(|host| Some((roster.node(host)?.name.as_str(), host))).collect();
    verdict.problems.extend(Problem::of(
        &services.missed_heartbeats,
        None,
        "the heartbeats",
        "cannot be read",
    ));
    for host in hosts {
        let missed = services.missed_heartbeats.as_ref().ok().zip(roster.node(host));
        if missed.is_some_and(|(missed, node)| missed.contains_key(&node.name)) {
            let problem = Problem::new(
                "stale-heartbeat",
                Some(host.connect_to()),
                "its node shows Ready, but its kubelet has stopped reporting",
            );
            verdict.problems.push(
                problem.fix("check that the host is on, and see `journalctl -u kubelet` there"),
            );
        }
    }

    verdict.problems.extend(Problem::of(
        &services.workloads,
        None,
        "the system's pods",
        "cannot be listed",
    ));
    if has_no_network {
        verdict.untested.push("DNS and pod traffic: there is no pod network yet".into());
    }
    for workload in services.workloads.iter().flatten() {
        if workload.purpose == Purpose::Dns && has_no_network {
            continue;
        }
        if workload.purpose == Purpose::Dns && workload.pods.is_empty() && !access.has_dns {
            continue;
        }
        verdict.problems.extend(workload_problems(roster.cluster, workload, &by_node));
    }
    verdict
}

fn workload_problems(
    cluster: &Cluster,
    workload: &Workload,
    by_node: &HashMap<&str, &Host>,
) -> Vec<Problem> {
    let name = match workload.purpose {
        Purpose::Dns | Purpose::Proxy => workload.name.clone(),
        Purpose::Network => format!("the network add-on {}", workload.name),
    };
    let problem = |host: Option<&Host>, message: String, pod: Option<&Pod>| {
        let words = pod.map(|pod| pod.last_words.as_str()).unwrap_or_default();
        let message = format!("{message}\n{words}").trim_end().to_owned();
        Problem::new(POD_NOT_READY, host.map(Host::connect_to), message)
            .fix(cure(cluster, workload, words))
    };
    let mut problems = Vec::new();
    for pod in workload.pods.iter().filter(|pod| !pod.is_ready) {
        if let Some(host) = by_node.get(pod.node.as_str()) {
            problems.push(problem(
                Some(host),
                format!("a pod of {name} is not ready: {}", pod.state),
                Some(pod),
            ));
        }
    }
    if workload.unstarted > 0 {
        problems.push(problem(
            None,
            format!("{name} has no pod yet on {}", count(workload.unstarted, "node")),
            None,
        ));
    }
    if workload.purpose == Purpose::Dns
        && problems.is_empty()
        && workload.pods.iter().all(|pod| !pod.is_ready)
    {
        problems.push(problem(None, "no DNS pod is ready".into(), workload.pods.first()));
    }
    problems
}

/// Only advice depends on what a pod has logged.
fn cure(cluster: &Cluster, workload: &Workload, last_words: &str) -> String {
    let see = format!("see `kubectl -n {} describe pods`", workload.namespace);
    match workload.purpose {
        Purpose::Dns if last_words.contains("plugin/loop") => "this is a resolver loop: the name server in the host's \
            resolv.conf, or in CoreDNS's `forward`, leads back to CoreDNS. Name an outside server there, or give the \
            kubelet another file as `resolvConf`; then delete the DNS pods"
            .into(),
        Purpose::Dns if last_words.contains("plugin/ready") || last_words.contains("plugin/kubernetes") => {
            "it cannot reach the API. Pods call it through the control-plane host's own firewall, which must let the pod range in"
                .into()
        }
        Purpose::Network => match cluster.pod_cidr() {
            Some(range) => format!("check that the add-on's own pod range is the cluster's, {range}; {see}"),
            None => see,
        },
        Purpose::Dns | Purpose::Proxy => see,
    }
}
