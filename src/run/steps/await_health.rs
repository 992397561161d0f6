//! Waits for the masters, etcd and the step's own nodes.

use anyhow::Result;

use super::Work;
use crate::plan::health::Demand;
use crate::plan::{Health, Step};
use crate::run::Recorder;
use crate::run::verify::healthy_reading;
use crate::run::watch::Watch;

pub(super) struct AwaitHealth<'a>(pub &'a Health);

impl Work for AwaitHealth<'_> {
    fn title(&self, _step: &Step, _hosts: &str) -> String {
        "Wait until the cluster is healthy".into()
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let (access, nodes) = (run.access()?, step.hosts.iter().cloned().collect());
        let demand = Demand {
            down: Some(&self.0.excused),
            only_nodes: Some(&nodes),
            accepts_any_version: !self.0.demands_version,
            is_balancer_to_come: self.0.is_balancer_to_come,
            ..Demand::default()
        };
        healthy_reading(run, &mut Watch::of(run, &access, &step.view.inside), &demand).map(drop)
    }
}
