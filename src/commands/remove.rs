//! `ooinstall remove`

use std::collections::HashSet;

use anyhow::Result;

use super::change_args::{ChangeArgs, SafetyArgs, known_hosts};
use crate::app::{App, Project, Strictness};
use crate::plan::Request;
use crate::run::{self, CommandWording, Run};

const WORDING: CommandWording = CommandWording {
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
    pub change: ChangeArgs,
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
    run::confirm_and_run(&mut run, &plan, &live, &WORDING)
}

/// The config is edited last, so find out first that it can be, and would still be valid.
fn check_what_remains(app: &App, project: &Project, leaving: &HashSet<String>) -> Result<()> {
    let mut config = project.file.config.clone();
    config.remove_hosts(leaving);
    let mut remaining = project.file.edited(&config)?;
    remaining.source.name = "the config that would remain".into();
    app.project(remaining, Strictness::Running).map(drop)
}
