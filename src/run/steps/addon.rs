//! Applies one add-on and waits for its pods, or removes it.

use anyhow::Result;

use super::{Work, playbooks};
use crate::plan::{AddonWork, Step};
use crate::run::Run;
use crate::variants::{AddonJob, Playbook};

pub(super) struct ChangeAddon<'a>(pub &'a AddonWork);

impl ChangeAddon<'_> {
    fn playbooks(&self, run: &Run, step: &Step) -> Vec<Playbook> {
        let leads = step.targets().into_iter().map(|lead| step.view.inside.name_of(lead));
        leads.map(|lead| (self.0.support.playbook)(&self.0.job, lead, run.timeout())).collect()
    }
}

impl Work for ChangeAddon<'_> {
    fn title(&self, _step: &Step, _hosts: &str) -> String {
        match &self.0.job {
            AddonJob::Apply { addon, .. } => {
                format!("Apply the add-on {}, and wait for it", addon.name)
            }
            AddonJob::Remove { name } => format!("Remove the add-on {name}"),
        }
    }

    fn commands(&self, run: &Run, step: &Step) -> Vec<String> {
        playbooks::spelled(run, step, &self.playbooks(run, step))
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        playbooks::play(run, step, &self.playbooks(run, step))
    }
}
