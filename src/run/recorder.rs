//! What a step may change of its run.

use std::ops::Deref;

use anyhow::Result;

use super::{Run, inventory, marks, remember};
use crate::app::Strictness;
use crate::config::Host;
use crate::plan::Step;
use crate::record::Record;
use crate::remote::Target;

/// A step reads the run through this, and so cannot alter the cluster that was planned for. What it
/// has done, or is about to do, it reports here.
pub(super) struct Recorder<'r, 'a> {
    run: &'r mut Run<'a>,
    step: &'r Step,
}

impl<'a> Deref for Recorder<'_, 'a> {
    type Target = Run<'a>;

    fn deref(&self) -> &Run<'a> {
        self.run
    }
}

impl<'r, 'a> Recorder<'r, 'a> {
    pub fn new(run: &'r mut Run<'a>, step: &'r Step) -> Self {
        Self { run, step }
    }

    /// Changes last only once they are saved.
    pub fn record(&mut self) -> &mut Record {
        &mut self.run.memory.record
    }

    pub fn save_record(&mut self) -> Result<()> {
        remember::save(self.run, &self.step.view.inside)
    }

    /// The step's hosts have been installed, joined or upgraded.
    pub fn note_set_up(&mut self) -> Result<()> {
        remember::set_up(self.run, self.step)
    }

    pub fn note_cleaned(&mut self) -> Result<()> {
        marks::set(self.run, &self.step.targets(), None)
    }

    /// The first that is named, as `HOST:PATH`, is the way back from a restore.
    pub fn note_former_data(&mut self, snapshot: String) {
        self.run.former_data.get_or_insert(snapshot);
    }

    pub fn note_restored(&mut self, lost: &[String]) -> Result<()> {
        remember::restored(self.run, &self.step.view.inside, lost)
    }

    /// Takes the step's hosts out of the record, the config and the user's inventory.
    pub fn note_gone(&mut self) -> Result<()> {
        // The record goes first: once the config lacks the host, the command cannot be run again.
        let identities = self.record().hosts.clone();
        remember::forget(self.run, &self.step.view.inside, &self.step.hosts)?;
        if let Err(error) = self.take_out_of_config() {
            // Otherwise the next `apply` would take the blank machine for a new host, and join it.
            self.record().hosts = identities;
            self.save_record()?;
            return Err(error);
        }
        inventory::save(self.run)
    }

    /// A master's lock ends with its boot. The others' keep other runs out meanwhile.
    pub fn without_locks_of(
        &mut self,
        hosts: &[&Host],
        work: impl FnOnce(&Run) -> Result<()>,
    ) -> Result<()> {
        let mut locked = hosts.to_vec();
        locked.retain(|host| self.run.lock.release(host.connect_to()));
        work(self.run)?;
        self.run.lock.take_back(&self.run.remote, Target::all(&self.run.cluster, locked))
    }

    fn take_out_of_config(&mut self) -> Result<()> {
        let file = &self.run.project.file;
        let mut config = file.config.clone();
        config.remove_hosts(&self.step.hosts.iter().cloned().collect());
        self.run.project = self.run.app.project(file.edited(&config)?, Strictness::Silent)?;
        self.run.save_config()
    }
}
