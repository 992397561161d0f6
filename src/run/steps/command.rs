//! Runs the user's command as root.

use anyhow::Result;

use super::{Work, on_hosts};
use crate::plan::Step;
use crate::remote::COMMAND_LOG;
use crate::report::Finding;
use crate::run::{Recorder, Run};

pub(super) struct RunCommand<'a>(pub &'a str);

impl Work for RunCommand<'_> {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Run the command on {hosts}")
    }

    fn commands(&self, _run: &Run, _step: &Step) -> Vec<String> {
        vec![format!("as root: {}", self.0)]
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let (remote, deadline) = (&run.remote, run.timeout());
        let explain = |why| {
            Finding::error("command-failed", format!("the command failed: {why}")).fix(format!(
                "its output is in {COMMAND_LOG} there, and --timeout gives it longer. The host was \
                 not rebooted; a drained node stays cordoned until this command or `apply` has run"
            ))
        };
        on_hosts::each(
            run,
            "Running the command",
            &step.targets(),
            |_, target| remote.run_users_command(target, self.0, deadline),
            explain,
        )
        .map(drop)
    }
}
