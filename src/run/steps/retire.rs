//! Keeps an etcd member that is about to leave from joining again.

use std::time::Duration;

use anyhow::Result;

use super::{Work, on_hosts};
use crate::plan::Step;
use crate::report::Finding;
use crate::run::Recorder;

const DEADLINE: Duration = Duration::from_secs(60);

pub(super) struct Retire(pub &'static str);

impl Work for Retire {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Keep {hosts} from restarting once it has left")
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let remote = &run.remote;
        let explain = |why| {
            Finding::error("not-retired", format!("its service could not be changed: {why}"))
                .fix("mend that and run this again, or turn the machine off and pass --dead")
        };
        on_hosts::each(
            run,
            "Changing the service",
            &step.targets(),
            |_, target| remote.output_of(target, self.0, DEADLINE),
            explain,
        )
        .map(drop)
    }
}
