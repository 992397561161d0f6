//! `ooinstall status`

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;

use super::App;
use super::change::State;
use super::cli::OutputFormat;
use super::project::Strictness;
use super::releases::Settled;
use super::watch::{POLL, Reading, Watch, access};
use crate::config::{Host, Role};
use crate::observed::verdict;
use crate::plan::health::{COULD_NOT_ASK, Demand, Problem, Verdict};
use crate::plan::{self, Journal, NodeSettings, Roster};
use crate::remote::{Api, probe};
use crate::report::{Finding, count, list, merge_hosts};
use crate::ui::{interrupt, table};
use crate::variants::END_OF_LIFE;

const DAY: i64 = 24 * 60 * 60;
const EXPIRY_WARNING_DAYS: i64 = 30;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Wait until the cluster is healthy, for at most --timeout
    #[arg(long)]
    wait: bool,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(skip)]
    host: &'a Host,
    connect_to: &'a str,
    /// Whether it answers and gives root. In the fields below, `None` also stands for "could not ask".
    reachable: Option<bool>,
    node: Option<&'a str>,
    ready: Option<bool>,
    schedulable: Option<bool>,
    version: Option<&'a str>,
    /// Of a master's own server, or through the balancer.
    api_ready: Option<bool>,
    etcd_healthy: Option<bool>,
    certificate_days_left: Option<i64>,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load(Strictness::Running)?;
    let (variant, profile, remote) = (project.variant, project.variant.profile(), app.remote()?);
    access(variant, &project.cluster)?;
    let survey = probe::survey(&remote, &project.cluster, &app.variants)?;
    if !args.wait {
        plan::is_installed(&project.cluster, &survey, profile.family).map_err(|refusal| *refusal)?;
    }
    let running = Settled::as_running(&project.cluster, &profile, &survey);
    let cluster = &app.amended(&project.cluster, |config| running.write_into(config));
    let mut watch = Watch { app, remote: &remote, variant, access: &access(variant, cluster)?, cluster, survey };
    let patience = Duration::from_secs(if args.wait { app.options.timeout.into() } else { 0 });
    let Reading { live, mut verdict, .. } = look(&mut watch, patience)?;

    let (api, roster) = (watch.api(), watch.roster(&live));
    let rows = remote.in_parallel(&cluster.hosts().iter().collect::<Vec<_>>(), |host| row(&roster, &api, host));
    let mut drift = drift(&roster, &State::open(&project.file, false)?.journal);
    drift.extend(variant.validate(cluster).into_iter().filter(|finding| finding.id == END_OF_LIFE));
    judge_certificates(&rows, &mut verdict.problems, &mut drift);
    let Verdict { problems, untested } = &verdict;
    if args.format == OutputFormat::Json {
        let drift = app.ui.findings_as_json(&drift, &Default::default());
        app.ui.out_json(&json!({
            "healthy": problems.is_empty(), "hosts": rows, "problems": problems, "untested": untested, "drift": drift,
        }))?;
    } else {
        app.ui.out(&app.ui.clean(&render(&roster, &rows)))?;
        app.ui.say("");
        app.ui.findings(&[verdict.findings(), merge_hosts(drift)].concat(), &Default::default());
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
        let mut reading = watch.until_healthy(&demand, patience.saturating_sub(started.elapsed()))?;
        let proof =
            watch.prove_traffic(&reading, &demand, &HashSet::new(), patience.saturating_sub(started.elapsed()))?;
        reading.verdict.extend(proof.verdict);
        if reading.verdict.problems.is_empty() || started.elapsed() >= patience {
            return Ok(reading);
        }
        interrupt::pause(POLL)?;
    }
}

fn row<'a>(roster: &Roster<'a>, api: &Api, host: &'a Host) -> Row<'a> {
    let (node, topology, live) = (roster.node(host), roster.cluster.topology(), roster.live);
    let api_health =
        if host.has(&Role::Balancer) { live.balancer.as_ref() } else { live.masters.get(host.connect_to()) };
    let etcd_healthy = match roster.member(host) {
        Some(member) => verdict(&member.health),
        None if host.is_etcd_member(topology) && roster.facts(host).is_some() => Some(false),
        None => None,
    };
    let expiry = host.is_master().then(|| api.certificate_expiry(host)).flatten();
    Row {
        host,
        connect_to: host.connect_to(),
        reachable: host.is_managed().then(|| roster.facts(host).is_some()),
        node: node.map(|node| node.name.as_str()),
        ready: (host.has_kubelet(topology) && live.nodes.is_ok()).then(|| node.is_some_and(|node| node.is_ready)),
        schedulable: node.map(|node| node.is_schedulable()),
        version: node.and_then(|node| node.version.as_deref()),
        api_ready: api_health.and_then(verdict),
        etcd_healthy,
        certificate_days_left: expiry.map(|expiry| (expiry - jiff::Timestamp::now().as_second()).div_euclid(DAY)),
    }
}

fn drift(roster: &Roster, journal: &Journal) -> Vec<Finding> {
    let differs = |host: &Host| {
        let changes = NodeSettings::to_change(host, roster.cluster.topology(), roster.node(host)?, journal).describe();
        (!changes.is_empty()).then(|| {
            Finding::warning("drift", format!("the node differs from the config: {}", changes.join(", ")))
                .on(host.connect_to())
                .fix("run `ooinstall apply`")
        })
    };
    let mut drift: Vec<Finding> = roster.cluster.hosts().iter().filter_map(differs).collect();
    if !roster.unclaimed.is_empty() {
        let finding = Finding::warning(
            "stray-node",
            format!("in the cluster but not in the config: {}", list(roster.unclaimed.iter().map(|node| &node.name))),
        );
        drift.push(finding.fix("add them to the config, or run `ooinstall apply --prune`"));
    }
    drift.extend(journal.upgrading_to.iter().map(|version| {
        Finding::warning("unfinished-upgrade", format!("the upgrade to {version} is not finished"))
            .fix("run `ooinstall upgrade`")
    }));
    drift
}

fn judge_certificates(rows: &[Row], problems: &mut Vec<Problem>, warnings: &mut Vec<Finding>) {
    for (host, days) in rows.iter().filter_map(|row| Some((row.connect_to, row.certificate_days_left?))) {
        if days < 0 {
            problems.push(Problem::unhealthy(Some(host), "a certificate has expired"));
        } else if days < EXPIRY_WARNING_DAYS {
            warnings.push(
                Finding::warning("certificate-expiry", format!("a certificate expires in {days} days"))
                    .on(host)
                    .fix("an upgrade renews the certificates"),
            );
        }
    }
}

fn render(roster: &Roster, rows: &[Row]) -> String {
    let word = |applies: bool, flag: Option<bool>, yes: &str, no: &str| match flag {
        Some(flag) => if flag { yes } else { no }.to_owned(),
        None => if applies { "unknown" } else { "-" }.to_owned(),
    };
    let cells = |row: &Row| {
        let (host, topology) = (row.host, roster.cluster.topology());
        vec![
            row.connect_to.to_owned(),
            word(
                host.has_kubelet(topology),
                row.ready,
                "Ready",
                if row.node.is_some() { "NotReady" } else { "absent" },
            ),
            row.version.unwrap_or("-").to_owned(),
            word(false, row.schedulable, "yes", "no"),
            word(host.is_master() || host.has(&Role::Balancer), row.api_ready, "ready", "DOWN"),
            word(host.is_etcd_member(topology), row.etcd_healthy, "healthy", "DOWN"),
            row.certificate_days_left.map_or("-".into(), |days| format!("{days} days")),
        ]
    };
    let header = ["HOST", "NODE", "VERSION", "SCHEDULABLE", "API", "ETCD", "CERTS"].map(str::to_owned).into();
    table(&[header].into_iter().chain(rows.iter().map(cells)).collect::<Vec<_>>())
}
