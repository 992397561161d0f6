//! `ooinstall status`

mod tables;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;

use crate::app::{App, OutputFormat, Strictness};
use crate::config::Host;
use crate::observed::{Live, Pod, usable_facts};
use crate::plan::health::{COULD_NOT_ASK, Demand, Verdict, judge_certificate};
use crate::plan::{self, guards, running};
use crate::report::{Finding, Severity, Source, Span, count, list, merge_hosts};
use crate::run::releases::Settled;
use crate::run::watch::{POLL, Reading, Watch};
use crate::run::{self, Mode, Run, backup};
use crate::ui::{self, interrupt};
use crate::variants::END_OF_LIFE;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Wait until the cluster is healthy, for at most --timeout
    #[arg(long)]
    wait: bool,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let mut run = Run::new(app, app.load(Strictness::Running)?, Mode::LOOKING)?;
    run.access()?;
    run.survey = run.survey_of(&run.cluster)?;
    let family = run.profile.family;
    run::unless_refused(running::refuse_foreign(run.cluster.masters(), &run.survey, family))?;
    if !args.wait {
        run::unless_refused(running::require_installed(&run.cluster, &run.survey, family))?;
    }
    run.assume(&Settled::as_running(&run.cluster, &run.profile, &run.survey));
    let mut about_record = run::recall(&mut run);

    let (access, cluster) = (run.access()?, run.cluster.clone());
    let mut watch = Watch::of(&run, &access, &cluster);
    let patience = if args.wait { run.timeout() } else { Duration::ZERO };
    let reading = look(&mut watch, patience)?;
    let mut causes =
        if reading.verdict.problems.is_empty() { Vec::new() } else { watch.causes(&reading)? };
    let dns_pods = Vec::from_iter(reading.services.dns_pods().cloned());
    let Reading { mut live, mut verdict, .. } = reading;
    // A host that is silent has been named for that.
    causes.retain(|cause| cause.hosts.iter().all(|host| usable_facts(&watch.survey, host).is_ok()));
    run.survey = watch.survey;
    if live.nodes.is_ok() && !run.memory.was_asked() {
        about_record = run::recall(&mut run);
    }
    about_record.extend(run.memory.absence());
    let mut drift = drift(&mut run, &mut live, &dns_pods, &mut about_record)?;
    drift.retain(|finding| causes.iter().all(|cause| cause.id != finding.id));

    let (api, roster) = (run.api(&access, &cluster), run.roster(&cluster, &live));
    let rows = run.remote.in_parallel(&cluster.hosts().iter().collect::<Vec<_>>(), |host| {
        tables::row(&roster, &api, host)
    });
    for row in &rows {
        if let Some(days) = row.certificate_days_left {
            judge_certificate(
                row.connect_to,
                days,
                &run.profile,
                &mut verdict.problems,
                &mut drift,
            );
        }
    }
    // Nothing about the record or the config stops a look at the cluster.
    for finding in about_record.iter_mut().chain(&mut drift).filter(|finding| finding.is_error()) {
        finding.severity = Severity::Warning;
    }

    // They quote pods' logs, and go into the JSON as they are.
    for problem in &mut verdict.problems {
        problem.message = app.ui.scrub(&problem.message);
        problem.fix = problem.fix.as_deref().map(|fix| app.ui.clean(&app.ui.with_options(fix)));
    }

    let Verdict { problems, untested } = &verdict;
    let (record, addons) = (&run.memory.record, plan::addon_standings(&roster, &run.profile));
    let holders: Vec<&str> =
        roster.virtual_ip_holders().into_iter().map(Host::connect_to).collect();
    if args.format == OutputFormat::Json {
        let as_json = |findings| app.ui.findings_as_json(findings, &Source::default());
        app.ui.out_json(&json!({
            "healthy": problems.is_empty(), "hosts": rows, "problems": problems, "untested": untested,
            "drift": as_json(&drift), "name": record.name, "endpoints": endpoints(&run),
            "last_change": record.last_change, "record": as_json(&about_record), "addons": addons,
            "causes": as_json(&causes), "last_backup": last_backup(&run),
            "virtual_ip": cluster.virtual_ip().map(|address| json!({"address": address, "holders": holders})),
        }))?;
    } else {
        app.ui.out(&app.ui.clean(&(tables::hosts(&roster, &rows) + &tables::addons(&addons))))?;
        app.ui.say(&format!("\n{}\n", overview(&run, &holders)));
        app.ui.findings(
            &[verdict.findings(), causes, merge_hosts(drift), about_record].concat(),
            &Source::default(),
        );
    }
    if !problems.is_empty() {
        let is_unknown = problems.iter().all(|problem| problem.id == COULD_NOT_ASK);
        let state = if is_unknown { "could not be seen to be healthy" } else { "is not healthy" };
        bail!("the cluster {state}: {}", count(problems.len(), "problem"));
    }
    app.ui.success(if untested.is_empty() {
        "The cluster is healthy."
    } else {
        "The cluster is healthy, as far as it could be tested."
    });
    Ok(())
}

/// The first reading that is healthy and passes traffic, or the last.
fn look(watch: &mut Watch, patience: Duration) -> Result<Reading> {
    let (started, demand) = (Instant::now(), Demand::default());
    loop {
        let mut reading =
            watch.until_healthy(&demand, patience.saturating_sub(started.elapsed()))?;
        let proof = watch.prove_traffic(
            &reading,
            &demand,
            &HashSet::new(),
            patience.saturating_sub(started.elapsed()),
        )?;
        reading.verdict.extend(proof.verdict);
        if reading.verdict.problems.is_empty() || started.elapsed() >= patience {
            return Ok(reading);
        }
        interrupt::pause(POLL)?;
    }
}

/// Where the cluster differs from the config, and what a change would refuse.
fn drift(
    run: &mut Run,
    live: &mut Live,
    dns_pods: &[Pod],
    about_record: &mut Vec<Finding>,
) -> Result<Vec<Finding>> {
    let roster = run.roster(&run.cluster, live);
    let mut drift =
        Vec::from_iter(guards::refuse_mistaken_identities(&roster).err().map(|refusal| *refusal));
    drift.extend(guards::foreign_balancer(&roster));
    drift.extend(
        running::other_name(&run.cluster, &run.memory.record)
            .map(|finding| finding.at(Span::NOWHERE)),
    );
    drift.extend(
        run.project
            .variant
            .validate(&run.cluster)
            .into_iter()
            .filter(|finding| finding.id == END_OF_LIFE),
    );
    about_record.extend(run::take_in(run, live));
    run::add_strays(run, live, false)?;
    run::read_addons_and_dns(run, live)?;
    let roster = run.roster(&run.cluster, live);
    drift.extend(plan::drift(&roster, &run.profile, &run.access()?, dns_pods));
    Ok(drift)
}

/// As the masters say, or else the config.
fn endpoints(run: &Run) -> Vec<String> {
    let running = running::endpoints(&run.survey, run.profile.family);
    if running.is_empty() {
        return Vec::from_iter(run.cluster.api_url());
    }
    running.into_iter().map(str::to_owned).collect()
}

fn overview(run: &Run, holders: &[&str]) -> String {
    let record = &run.memory.record;
    let subject =
        record.name.as_ref().map_or("The API".into(), |name| format!("The API of {name}"));
    let last_change = record
        .last_change
        .as_ref()
        .map(|change| format!("\n{}.", change.describe()))
        .unwrap_or_default();
    let endpoints = endpoints(run);
    let is_local =
        run.cluster.has_local_balancers() && endpoints == run.cluster.api_url().as_slice();
    let place = if is_local {
        "on each control-plane host, and behind each host's local balancer.".to_owned()
    } else {
        format!("at {}", list(endpoints))
    };
    let virtual_ip = match (run.cluster.virtual_ip(), holders) {
        (None, _) => String::new(),
        (Some(address), []) => {
            format!("\nNo host is seen to hold the virtual address {address}.")
        }
        (Some(address), _) => {
            format!("\nThe virtual address {address} is held by {}.", list(holders))
        }
    };
    let last_backup = match backup::last(run) {
        Some(last) => {
            format!("\nLast backed up at {}, by {}.", ui::moment(last.taken_at), last.taken_by)
        }
        None if run.profile.backup.is_some() => {
            "\nNo backup is known; `ooinstall backup` takes one.".into()
        }
        None => String::new(),
    };
    format!("{subject} is {place}{virtual_ip}{last_change}{last_backup}")
}

fn last_backup(run: &Run) -> Option<serde_json::Value> {
    backup::last(run).map(|last| json!({"at": last.taken_at, "by": last.taken_by}))
}
