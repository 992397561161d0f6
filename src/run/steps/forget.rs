//! Takes hosts that have left out of the record, the config and the user's inventory.

use anyhow::Result;

use super::Work;
use crate::app::Strictness;
use crate::plan::Step;
use crate::run::{Run, inventory, remember};

pub(super) struct Forget;

impl Work for Forget {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Take {hosts} out of the config")
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        // The record goes first: once the config lacks the host, the command cannot be run again.
        let identities = run.memory.record.hosts.clone();
        remember::forget(run, &step.view.inside, &step.hosts)?;
        if let Err(error) = take_out_of_config(run, &step.hosts) {
            // Otherwise the next `apply` would take the blank machine for a new host, and join it.
            run.memory.record.hosts = identities;
            remember::save(run, &step.view.inside)?;
            return Err(error);
        }
        inventory::save(run)
    }
}

fn take_out_of_config(run: &mut Run, hosts: &[String]) -> Result<()> {
    let mut config = run.project.file.config.clone();
    config.remove_hosts(&hosts.iter().cloned().collect());
    run.project = run.app.project(run.project.file.edited(&config)?, Strictness::Silent)?;
    run.save_config()
}
