//! Deletes nodes from the API.

use anyhow::Result;

use super::{Work, nodes};
use crate::plan::Step;
use crate::run::{Recorder, Run};

pub(super) struct DeleteNode;

impl Work for DeleteNode {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Delete the node of {hosts}")
    }

    fn commands(&self, run: &Run, step: &Step) -> Vec<String> {
        nodes::spelled(run, step, |_| "delete node".into())
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        for (_, node) in nodes::remaining(run, step, &step.targets())? {
            nodes::call(run, step, "delete", &node, |api, lead| api.delete_node(lead, &node.name))?;
        }
        Ok(())
    }
}
