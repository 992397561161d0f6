//! `ooinstall remove`

use std::collections::HashSet;

use anyhow::Result;

use super::change_args::{ChangeArgs, SafetyArgs};
use crate::app::{App, Project, Strictness};
use crate::config::{Host, names, range};
use crate::plan::Request;
use crate::report::{Finding, suggest};
use crate::run::{self, Errand, Run};

const ERRAND: Errand = Errand {
    command: "remove",
    question: "Remove these hosts?",
    name_to_type: None,
    done: "Removed",
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Hosts of the config, by `connect_to`, `hostname` or `ip`; ranges work too
    #[arg(value_name = "HOST", required = true, value_delimiter = ',')]
    hosts: Vec<String>,
    /// They cannot be reached: take them out of the cluster with no drain or cleaning
    #[arg(long)]
    dead: bool,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    safety: SafetyArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load_to_change(args.change.dry_run)?;
    let leaving = known_hosts(&project, &args.hosts)?;
    check_what_remains(app, &project, &leaving)?;

    let mut run = Run::new(app, project, args.change.mode())?;
    let (plan, live) = run::plan_change(
        &mut run,
        Request { leaving, are_dead: args.dead, ..args.safety.request() },
    )?;
    run::see_through(&mut run, &plan, &live, &ERRAND)
}

fn known_hosts(project: &Project, typed: &[String]) -> Result<HashSet<String>> {
    let (hosts, by_name) = (project.cluster.hosts(), project.cluster.by_name());
    let find = |name: String| {
        let known =
            by_name.get(&name.to_ascii_lowercase()).map(|host| host.connect_to().to_owned());
        known.ok_or_else(|| {
            Finding::error("unknown-host", format!("`{name}` is not in the config"))
                .fix(suggest(&name, &hosts.iter().map(Host::connect_to).collect::<Vec<_>>()))
        })
    };
    let patterns: Result<Vec<_>, _> = typed
        .iter()
        .map(|text| names::destination(text.trim()).map_err(|finding| *finding))
        .collect();
    Ok(patterns?
        .iter()
        .flat_map(|(pattern, _)| range::expand(pattern))
        .map(find)
        .collect::<Result<_, _>>()?)
}

/// The config is edited last, so find out first that it can be, and would still be valid.
fn check_what_remains(app: &App, project: &Project, leaving: &HashSet<String>) -> Result<()> {
    let mut config = project.file.config.clone();
    config.remove_hosts(leaving);
    let mut remaining = project.file.edited(&config)?;
    remaining.source.name = "the config that would remain".into();
    app.project(remaining, Strictness::Running).map(drop)
}
