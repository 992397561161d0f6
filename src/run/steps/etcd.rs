//! Moves etcd members to another version.

use anyhow::Result;

use super::{Work, on_hosts};
use crate::config::{Host, Version};
use crate::plan::Step;
use crate::report::Finding;
use crate::run::{Recorder, Run};
use crate::variants::{Script, ScriptName};

pub(super) struct FetchEtcd(pub Version);
pub(super) struct ReplaceEtcd(pub Version);

impl Work for FetchEtcd {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Download etcd {} to {hosts}", self.0)
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let fix = "if the images come from a mirror, add that one; then run the same command again";
        on_members(run, step, "Downloading etcd", ScriptName::FetchEtcd, self.0, fix)
    }
}

impl Work for ReplaceEtcd {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Restart the etcd of {hosts} as {}", self.0)
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let fix = "mend that, and run the same command again";
        on_members(run, step, "Replacing etcd", ScriptName::ReplaceEtcd, self.0, fix)
    }
}

fn on_members(
    run: &Run,
    step: &Step,
    doing: &str,
    name: ScriptName,
    version: Version,
    fix: &str,
) -> Result<()> {
    let script = |_: &Host| Script::new(name).with("ETCD_VERSION", version);
    let explain = |why| {
        Finding::error("etcd-version", format!("etcd did not reach {version}: {why}")).fix(fix)
    };
    on_hosts::run_script(run, doing, &step.targets(), script, explain).map(drop)
}
