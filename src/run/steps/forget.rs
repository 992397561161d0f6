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
        remember::forget(run, &step.view.inside, &step.hosts)?;
        let mut config = run.project.file.config.clone();
        config.remove_hosts(&step.hosts.iter().cloned().collect());
        run.project = run.app.project(run.project.file.edited(&config)?, Strictness::Silent)?;
        run.save_config()?;
        inventory::save(run)
    }
}
