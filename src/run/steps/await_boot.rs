//! Waits until nodes report their hosts' present boots. Before that, their Ready is the old one's.

use anyhow::Result;

use super::{Work, nodes, on_hosts};
use crate::config::Host;
use crate::plan::Step;
use crate::remote::Target;
use crate::report::Finding;
use crate::run::{Recorder, until};
use crate::ui;

pub(super) struct AwaitBoot;

impl Work for AwaitBoot {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Wait for the kubelet of {hosts}")
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let (access, lead, timeout) = (run.access()?, nodes::lead(step)?, run.timeout());
        let (api, node_of) = (run.api(&access, &step.view.inside), on_hosts::node_namer(run));
        let wait = |host: &Host, target: &Target| {
            let reports = || {
                let reported = api.boot_of(lead, &node_of(host)).map_err(|why| why.to_string())?;
                if reported != Some(api.remote.boot_of(target)?) {
                    return Err("its node's last report is from before the reboot".to_owned());
                }
                Ok(())
            };
            until(timeout, reports).map_err(|interrupted| interrupted.to_string())?
        };
        let explain = |why| {
            let message = format!("its kubelet is not back after {}: {why}", ui::duration(timeout));
            Finding::error("not-back", message).fix(
                "see the kubelet's log there. Once it runs, the same command goes on where this one stopped",
            )
        };
        on_hosts::each(run, "Waiting for the kubelet", &step.targets(), wait, explain).map(drop)
    }
}
