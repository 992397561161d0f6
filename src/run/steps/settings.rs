//! Checks new settings, or passes them on, by a task that undoes whatever does not come up.

use anyhow::Result;

use super::Work;
use crate::plan::{SettingsWork, Step};
use crate::remote::Effect;
use crate::run::{Recorder, marks, tasks};
use crate::variants::Task;

pub(super) struct ApplySettings<'a>(pub &'a SettingsWork);

impl Work for ApplySettings<'_> {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        match self.0.task {
            Task::ChangeSettings(_) => format!("Change the settings of {hosts}"),
            Task::StoreSettings(_) => {
                "Store the settings in the cluster, for joins and upgrades".into()
            }
            _ => format!("Have kubeadm check the settings of {hosts}"),
        }
    }

    /// What restarts on a host is in that host's own line of the plan.
    fn details(&self) -> Vec<String> {
        Vec::from_iter(matches!(self.0.task, Task::StoreSettings(_)).then(|| self.0.effect.clone()))
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        marks::stamp(run, &self.0.stamps, Effect::OnceApplied)?;
        tasks::run(run, step, &self.0.task)
    }
}
