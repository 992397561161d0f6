//! Success means verified.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::Run;
use super::watch::{Reading, Watch};
use crate::app::ansible::log_path;
use crate::config::{Cluster, Host};
use crate::observed::{Live, Presence, presence, usable_facts};
use crate::plan::health::{Demand, Verdict};
use crate::plan::{ChangeKind, Plan, running};
use crate::report::{Finding, Source, count, list};
use crate::ui;
use crate::variants::Access;

/// Waits until the cluster is as the plan meant it, and returns the reading that showed it. `None`
/// if the user wants no verification, or the variant allows none.
pub(crate) fn verify(run: &mut Run, plan: &Plan) -> Result<Option<Live>> {
    let cluster = &plan.end.inside;
    let Some(access) = run.project.variant.access(cluster) else { return Ok(None) };
    if run.app.options.no_verify {
        return Ok(None);
    }
    run.app.ui.heading("Verifying the cluster");
    // The run has changed the hosts, and each must still answer.
    let answered = cluster.only(|host| usable_facts(&run.survey, host.connect_to()).is_ok());
    let answers = run.survey_of(&answered)?;
    run.survey.extend(answers);

    let demand = Demand {
        down: Some(&plan.excused),
        accepts_any_version: !plan.demands_version,
        is_virtual_ip_to_come: plan.is_virtual_ip_to_come,
        ..Demand::default()
    };
    let mut watch = Watch::of(run, &access, cluster);
    let mut reading = healthy_reading(run, &mut watch, &demand)?;
    say_what_is_ready(
        run,
        &cluster.only(|host| !demand.excuses(host.connect_to())),
        &access,
        &demand,
        &reading,
    );
    let mut proof = watch.prove_traffic(&reading, &demand, &fresh_nodes(plan), run.timeout())?;
    proof.verdict.extend(std::mem::take(&mut reading.verdict));
    if !proof.verdict.problems.is_empty() {
        show(run, &proof.verdict);
        watch.show_causes(&reading)?;
        let fix = "mend the cause; `ooinstall status` tests again";
        bail!(
            Finding::error("not-ready", "the cluster is up, but workloads would not work on it")
                .fix(fix)
        );
    }
    for line in &proof.shown {
        run.app.ui.say(&format!("  {line}"));
    }
    show(run, &proof.verdict);
    let dns_pods = Vec::from_iter(reading.services.dns_pods().cloned());
    if let Some(warning) = watch.roster(&reading.live).dns_single_point(watch.access, &dns_pods) {
        run.app.ui.finding(warning);
    }
    say_who_was_down(run, plan);
    run.survey = watch.survey;
    Ok(Some(reading.live))
}

/// Fails unless the product is gone from every host. Returns whether that was verified.
pub(crate) fn verify_gone(run: &mut Run, plan: &Plan) -> Result<bool> {
    if run.app.options.no_verify || run.profile.detect.is_empty() {
        return Ok(false);
    }
    let survey = run.survey_of(&plan.end.inside)?;
    let remains = |host: &&String| match presence(&survey, host, run.profile.family) {
        Presence::Blank => false,
        // Upstream's playbooks leave files behind; ours must not.
        Presence::Traces => run.profile.uninstalls_cleanly,
        Presence::Installed | Presence::Foreign | Presence::Unknown => true,
    };
    let remaining: Vec<&String> = survey.keys().filter(remains).collect();
    if !remaining.is_empty() {
        let message = format!(
            "the uninstall finished, but {} is not seen to be gone from {}",
            run.profile.name,
            list(remaining)
        );
        bail!(
            Finding::error("still-installed", message)
                .fix(format!("the log is {}", log_path(run.app, &run.project.file)?.display()))
        );
    }
    Ok(true)
}

pub(super) fn healthy_reading(run: &Run, watch: &mut Watch, demand: &Demand) -> Result<Reading> {
    let reading = watch.until_healthy(demand, run.timeout())?;
    if reading.verdict.problems.is_empty() {
        return Ok(reading);
    }
    show(run, &reading.verdict);
    watch.show_causes(&reading)?;
    let mut fix =
        "`ooinstall status --wait` goes on watching; run this command again once the cause is fixed".to_owned();
    if reading.live.nodes.is_err() && run.memory.record.last_snapshot.is_some() {
        fix += &format!(".\n{}", run.memory.record.way_back());
    }
    bail!(
        Finding::error(
            "not-ready",
            format!("the cluster is not ready after {}", ui::duration(run.timeout()))
        )
        .fix(fix)
    )
}

fn show(run: &Run, verdict: &Verdict) {
    let findings = verdict.findings();
    if !findings.is_empty() {
        run.app.ui.say("");
        run.app.ui.findings(&findings, &Source::default());
    }
}

fn say_what_is_ready(
    run: &Run,
    cluster: &Cluster,
    access: &Access,
    demand: &Demand,
    reading: &Reading,
) {
    let ui = &run.app.ui;
    let topology = cluster.topology();
    let has_moved =
        running::endpoints(&run.survey, run.profile.family).into_iter().eq(cluster.api_url());
    let balancer = if reading.live.balancer.is_some() {
        ", and through the balancer"
    } else if cluster.has_local_balancers() && has_moved {
        ", and through each host's local balancer"
    } else {
        ""
    };
    ui.say(&format!(
        "  The API is ready on {}{balancer}",
        count(topology.masters, "control-plane host")
    ));
    if let Some(address) = cluster.virtual_ip()
        && !demand.is_virtual_ip_to_come
    {
        ui.say(&format!("  It is ready at the virtual address {address}"));
    }
    let nodes = cluster.hosts().iter().filter(|host| host.has_kubelet(topology)).count();
    let lacks_network = access.awaits_pod_network
        && reading.live.nodes.iter().flatten().any(|node| node.lacks_only_network);
    let state =
        if lacks_network { "joined, and NotReady until you add a pod network" } else { "Ready" };
    ui.say(&format!("  {} {state}", count(nodes, "node")));
    if topology.etcd_members > 0 && access.etcd.is_some() {
        ui.say(&format!("  {} healthy", count(topology.etcd_members, "etcd member")));
    }
    let components = access.components.iter().map(|component| component.name);
    let workloads = reading
        .services
        .workloads
        .iter()
        .flatten()
        .filter(|workload| workload.pods.iter().any(|pod| pod.is_ready));
    let running: Vec<&str> =
        components.chain(workloads.map(|workload| workload.name.as_str())).collect();
    if !running.is_empty() {
        ui.say(&format!("  Running: {}", list(running)));
    }
}

fn say_who_was_down(run: &Run, plan: &Plan) {
    let down: Vec<&str> = plan.excused_hosts().collect();
    if !down.is_empty() {
        let finding = Finding::warning(
            "still-down",
            format!("not verified, since down beforehand: {}", list(down)),
        );
        run.app.ui.finding(finding.fix("see `ooinstall status`"));
    }
}

/// The hosts that the plan added or changed. Restored data changes what every node runs.
fn fresh_nodes(plan: &Plan) -> HashSet<&str> {
    if plan.is_restore() {
        return plan.end.inside.hosts().iter().map(Host::connect_to).collect();
    }
    plan.changes
        .iter()
        .filter(|change| change.kind != ChangeKind::Removed)
        .map(|change| change.host.as_str())
        .collect()
}
