//! Moves one etcd member to another version.

use anyhow::Result;

use super::{Work, on_hosts};
use crate::config::{Host, Version};
use crate::plan::Step;
use crate::remote::Target;
use crate::report::Finding;
use crate::run::Run;
use crate::variants::Maintenance;

pub(super) struct ReplaceEtcd(pub Maintenance, pub Version);

impl Work for ReplaceEtcd {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Restart the etcd of {hosts} as {}", self.1)
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
        let version = self.1.to_string();
        let replace = |master: &Host, target: &Target| {
            let script = scripter(master, self.0.replace_etcd, &[("ETCD_VERSION", &version)]);
            remote.output_of(target, &script, deadline)
        };
        let explain = |why| {
            Finding::error("etcd-version", format!("etcd did not reach {version}: {why}")).fix(
                "if the images come from a mirror, add that one; then run the same command again",
            )
        };
        on_hosts::each(run, "Replacing etcd", &step.targets(), replace, explain).map(drop)
    }
}
