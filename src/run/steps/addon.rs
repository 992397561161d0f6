//! Applies one add-on and waits for its pods, or removes it.

use anyhow::Result;

use super::Work;
use crate::plan::{AddonWork, Step};
use crate::run::{Recorder, tasks};
use crate::variants::{AddonJob, Task};

pub(super) struct ChangeAddon<'a>(pub &'a AddonWork);

impl Work for ChangeAddon<'_> {
    fn title(&self, _step: &Step, _hosts: &str) -> String {
        let name = &self.0.standing.name;
        match self.0.task {
            Task::Addon(AddonJob::Remove { .. }) => format!("Remove the add-on {name}"),
            _ => format!("Apply the add-on {name}, and wait for it"),
        }
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        tasks::run(run, step, &self.0.task)
    }
}
