//! Checks new settings, or passes them on, by a playbook that undoes whatever does not come up.

use anyhow::Result;

use super::{Work, playbooks};
use crate::plan::{SettingsWork, Step};
use crate::remote::Effect;
use crate::run::{Run, marks};
use crate::variants::SettingsPhase;

pub(super) struct ApplySettings<'a>(pub &'a SettingsWork);

impl Work for ApplySettings<'_> {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        match self.0.phase {
            SettingsPhase::Check => format!("Have kubeadm check the settings of {hosts}"),
            SettingsPhase::Hosts => format!("Change the settings of {hosts}"),
            SettingsPhase::Shared => {
                "Store the settings in the cluster, for joins and upgrades".into()
            }
        }
    }

    /// What restarts on a host is in that host's own line of the plan.
    fn details(&self) -> Vec<String> {
        Vec::from_iter((self.0.phase == SettingsPhase::Shared).then(|| self.0.effect.clone()))
    }

    fn commands(&self, run: &Run, step: &Step) -> Vec<String> {
        playbooks::spelled(run, step, std::slice::from_ref(&self.0.playbook))
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        marks::stamp(run, &self.0.stamps, Effect::OnceApplied)?;
        playbooks::play(run, step, std::slice::from_ref(&self.0.playbook))
    }
}
