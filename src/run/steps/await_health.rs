//! Waits for the masters, etcd and the step's own nodes.

use std::collections::HashSet;

use anyhow::Result;

use super::Work;
use crate::plan::Step;
use crate::plan::health::Demand;
use crate::run::Run;
use crate::run::verify::healthy_reading;
use crate::run::watch::Watch;

/// With the hosts that are excused.
pub(super) struct AwaitHealth<'a>(pub &'a HashSet<String>);

impl Work for AwaitHealth<'_> {
    fn title(&self, _step: &Step, _hosts: &str) -> String {
        "Wait until the cluster is healthy".into()
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        let (access, nodes) = (run.access()?, step.hosts.iter().cloned().collect());
        let demand = Demand { down: Some(self.0), only_nodes: Some(&nodes), ..Demand::default() };
        healthy_reading(run, &mut Watch::of(run, &access, &step.view.inside), &demand).map(drop)
    }
}
