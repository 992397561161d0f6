//! Gives drained nodes back.

use anyhow::Result;

use super::{Work, nodes};
use crate::observed::Node;
use crate::plan::Step;
use crate::run::{Recorder, Run};

pub(super) struct Uncordon;

impl Work for Uncordon {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Uncordon {hosts}")
    }

    fn commands(&self, run: &Run, step: &Step) -> Vec<String> {
        nodes::spelled(run, step, |access| access.admin_words("uncordon"))
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        for (_, node) in nodes::all(run, step, &step.targets())? {
            // Someone may have cordoned it between the plan and the drain.
            if run.memory.record.cordon_of(&node.name).is_some() {
                give_back(run, step, &node)?;
            }
        }
        run.save_record()
    }
}

/// Uncordons the node, and takes its cordon out of the record, which the caller saves.
pub(super) fn give_back(run: &mut Recorder, step: &Step, node: &Node) -> Result<()> {
    nodes::call(run, step, "uncordon", node, |api, lead| api.uncordon(lead, &node.name))?;
    run.record().owned_mut(&node.name).cordon = None;
    Ok(())
}
