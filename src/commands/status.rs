//! `ooinstall status`

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;

use super::App;
use super::change::State;
use super::cli::OutputFormat;
use super::project::Strictness;
use super::watch::{Watch, access};
use crate::config::{Host, Role};
use crate::plan::health::{self, Demand, Problem};
use crate::plan::{self, Journal, NodeSettings, Roster};
use crate::remote::{Api, probe};
use crate::report::{Finding, count, list, merge_hosts};
use crate::ui::table;

const SURVEY_AGAIN: Duration = Duration::from_secs(2);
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
    connect_to: &'a str,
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
    let (cluster, family) = (&project.cluster, project.variant.profile().family);
    let (access, remote) = (access(project.variant, cluster)?, app.remote()?);
    let deadline = Duration::from_secs(if args.wait { app.options.timeout.into() } else { 0 });
    let started = Instant::now();
    // A host that was unreachable is asked again only by a new survey.
    let (survey, live, mut problems) = loop {
        let survey = probe::survey(&remote, cluster, &app.variants)?;
        if !args.wait {
            plan::is_installed(cluster, &survey, family).map_err(|refusal| *refusal)?;
        }
        let left = deadline.saturating_sub(started.elapsed());
        let watch = Watch { app, api: Api { remote: &remote, access: &access, cluster, survey: &survey }, family };
        let (live, problems) = watch.until_healthy(
            &Demand::default(),
            if survey.values().all(Result::is_ok) { left } else { left.min(SURVEY_AGAIN) },
        )?;
        if problems.is_empty() || started.elapsed() >= deadline {
            break (survey, live, problems);
        }
    };

    let (api, roster) = (
        Api { remote: &remote, access: &access, cluster, survey: &survey },
        Roster::new(cluster, &survey, &live, family),
    );
    let rows = remote.in_parallel(&cluster.hosts().iter().collect::<Vec<_>>(), |host| row(&roster, &api, host));
    let mut drift = drift(&roster, &State::open(&project.file, false)?.journal);
    judge_certificates(&rows, &mut problems, &mut drift);
    if args.format == OutputFormat::Json {
        let drift = app.ui.findings_as_json(&drift, &Default::default());
        app.ui
            .out_json(&json!({"healthy": problems.is_empty(), "hosts": rows, "problems": problems, "drift": drift}))?;
    } else {
        app.ui.out(&app.ui.clean(&render(&rows)))?;
        app.ui.say("");
        app.ui.findings(&[health::as_findings(&problems), merge_hosts(drift)].concat(), &Default::default());
    }
    if !problems.is_empty() {
        bail!("the cluster is not healthy: {}", count(problems.len(), "problem"));
    }
    app.ui.success("The cluster is healthy.");
    Ok(())
}

fn row<'a>(roster: &Roster<'a>, api: &Api, host: &'a Host) -> Row<'a> {
    let (node, topology) = (roster.node(host), roster.cluster.topology());
    let through_balancer = roster.live.balancer.as_ref().filter(|_| host.has(&Role::Balancer)).map(Result::is_ok);
    let expiry = host.is_master().then(|| api.certificate_expiry(host)).flatten();
    Row {
        connect_to: host.connect_to(),
        node: node.map(|node| node.name.as_str()),
        ready: (host.has_kubelet(topology) && roster.live.nodes.is_ok())
            .then(|| node.is_some_and(|node| node.is_ready)),
        schedulable: node.map(|node| node.is_schedulable()),
        version: node.and_then(|node| node.version.as_deref()),
        api_ready: host.is_master().then(|| roster.is_serving(host)).or(through_balancer),
        etcd_healthy: host
            .is_etcd_member(topology)
            .then(|| roster.member(host).is_some_and(|member| member.health.is_ok())),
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
            problems.push(Problem { host: Some(host.to_owned()), message: "a certificate has expired".into() });
        } else if days < EXPIRY_WARNING_DAYS {
            warnings.push(
                Finding::warning("certificate-expiry", format!("a certificate expires in {days} days"))
                    .on(host)
                    .fix("an upgrade renews the certificates"),
            );
        }
    }
}

fn render(rows: &[Row]) -> String {
    let word = |flag: Option<bool>, yes, no| flag.map_or("-", |flag| if flag { yes } else { no }).to_owned();
    let cells = |row: &Row| {
        let node = match (row.ready, row.node) {
            (Some(false), None) => "absent".into(),
            (ready, _) => word(ready, "Ready", "NotReady"),
        };
        let days = row.certificate_days_left.map_or("-".into(), |days| format!("{days} days"));
        let version = row.version.unwrap_or("-").to_owned();
        vec![
            row.connect_to.to_owned(),
            node,
            version,
            word(row.schedulable, "yes", "no"),
            word(row.api_ready, "ready", "DOWN"),
            word(row.etcd_healthy, "healthy", "DOWN"),
            days,
        ]
    };
    let header = ["HOST", "NODE", "VERSION", "SCHEDULABLE", "API", "ETCD", "CERTS"].map(str::to_owned).into();
    table(&[header].into_iter().chain(rows.iter().map(cells)).collect::<Vec<_>>())
}
