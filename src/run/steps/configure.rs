//! Makes the nodes' labels, taints and schedulability match the config.

use anyhow::Result;

use super::{Work, nodes};
use crate::config::{Host, Taint, Topology};
use crate::observed::{Answer, Node};
use crate::plan::{NodeSettings, Step};
use crate::record::Cordon;
use crate::remote::Api;
use crate::run::Recorder;
use crate::variants::UNSCHEDULABLE_TAINT;

/// With the shape of the cluster that decides who is schedulable.
pub(super) struct Configure<'a>(pub &'a Topology);

impl Work for Configure<'_> {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Set the labels and schedulability of {hosts}")
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let access = run.access()?;
        let mut work = Vec::new();
        for (host, node) in nodes::all(run, step, &step.targets())? {
            let settings = NodeSettings::to_change(
                &step.view.inside,
                host,
                self.0,
                &node,
                &run.memory.record,
                &access,
            );
            // What is about to be ours is recorded first. What was taken away drops out at the next
            // reading.
            let owned = run.record().owned_mut(&node.name);
            owned.labels.extend(host.labels().map(|(key, _)| key.to_owned()));
            owned.taints.extend(settings.new_taints.iter().map(Taint::identity));
            if settings.cordon == Some(true) {
                owned.cordon = Some(Cordon::ByConfig);
            }
            work.push((host, node, settings));
        }
        run.save_record()?;
        for (host, node, settings) in &work {
            nodes::call(run, step, "configure", node, |api, lead| {
                apply(api, lead, host, node, settings)
            })?;
        }
        Ok(())
    }
}

pub(super) fn apply(
    api: &Api,
    lead: &Host,
    host: &Host,
    node: &Node,
    settings: &NodeSettings,
) -> Answer<()> {
    if !settings.labels.is_empty() {
        api.label(lead, &node.name, &settings.labels)?;
    }
    for taint in &settings.new_taints {
        api.taint(lead, &node.name, &taint.to_string())?;
    }
    for taint in &settings.old_taints {
        api.untaint(lead, &node.name, &taint.identity())?;
    }
    match (settings.master_taint, api.access.master_taint) {
        (Some(true), Some(taint)) => api.taint(lead, &node.name, taint)?,
        (Some(false), Some(taint)) => api.untaint_key(lead, &node.name, taint)?,
        _ => {}
    }
    match settings.cordon {
        Some(true) => api.cordon(lead, &node.name),
        Some(false) => {
            // Playbooks that cannot cordon have tainted it as well.
            if !host.is_master() && api.access.master_taint.is_some() {
                api.untaint(lead, &node.name, UNSCHEDULABLE_TAINT)?;
            }
            api.uncordon(lead, &node.name)
        }
        None => Ok(()),
    }
}
