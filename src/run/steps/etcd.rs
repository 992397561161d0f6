//! Moves etcd members to another version.

use anyhow::Result;

use super::{Work, on_hosts};
use crate::config::{Host, Version};
use crate::plan::Step;
use crate::remote::Target;
use crate::report::Finding;
use crate::run::Run;
use crate::variants::Maintenance;

pub(super) struct FetchEtcd(pub Maintenance, pub Version);
pub(super) struct ReplaceEtcd(pub Maintenance, pub Version);

impl Work for FetchEtcd {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Download etcd {} to {hosts}", self.1)
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        let fix = "if the images come from a mirror, add that one; then run the same command again";
        on_members(run, step, "Downloading etcd", self.0.fetch_etcd, self.1, fix)
    }
}

impl Work for ReplaceEtcd {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Restart the etcd of {hosts} as {}", self.1)
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        let fix = "mend that, and run the same command again";
        on_members(run, step, "Replacing etcd", self.0.replace_etcd, self.1, fix)
    }
}

fn on_members(
    run: &Run,
    step: &Step,
    doing: &str,
    script: &str,
    version: Version,
    fix: &str,
) -> Result<()> {
    let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
    let version = version.to_string();
    let work = |master: &Host, target: &Target| {
        remote.output_of(target, &scripter(master, script, &[("ETCD_VERSION", &version)]), deadline)
    };
    let explain = |why| {
        Finding::error("etcd-version", format!("etcd did not reach {version}: {why}")).fix(fix)
    };
    on_hosts::each(run, doing, &step.targets(), work, explain).map(drop)
}
