//! `ooinstall reboot`

use std::rc::Rc;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::change_args::{ChangeArgs, DrainArgs, known_hosts};
use crate::app::App;
use crate::plan::{Reboot, Rebooting, Request};
use crate::remote::own_boot;
use crate::run::{self, CommandWording, Run};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Hosts of the config; ranges work too [default: every master, etcd member and node]
    #[arg(value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<String>,
    /// A shell command to run as root on each drained host, before its reboot
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    run: Option<String>,
    /// Skip the hosts that ask for no reboot; with --run, ask after the command
    #[arg(long)]
    if_needed: bool,
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    drain: DrainArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load_to_change(args.change.dry_run)?;
    let hosts = Rc::new(known_hosts(&project, &args.hosts)?.into_iter().collect());
    let order = Reboot { hosts, command: args.run.clone(), if_needed: args.if_needed };
    let wording = CommandWording {
        command: "reboot",
        question: "Reboot these hosts?",
        name_to_type: None,
        done: if order.asks_first() { "Done" } else { "Rebooted" },
    };
    let rebooting = Some(Rebooting { order, own_boot: own_boot(), ..Rebooting::default() });

    let mut run = Run::new(app, project, args.change.mode())?;
    let (plan, live) = run::plan_change(&mut run, Request { rebooting, ..args.drain.request() })?;
    run::confirm_and_run(&mut run, &plan, &live, &wording)
}
