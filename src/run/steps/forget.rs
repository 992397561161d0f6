//! Takes hosts that have left out of the record, the config and the user's inventory.

use anyhow::Result;

use super::Work;
use crate::plan::Step;
use crate::run::Recorder;

pub(super) struct Forget;

impl Work for Forget {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Take {hosts} out of the config")
    }

    fn run(&self, run: &mut Recorder, _step: &Step) -> Result<()> {
        run.note_gone()
    }
}
