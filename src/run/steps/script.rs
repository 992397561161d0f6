//! Runs one of the variant's scripts on the step's hosts, all at once.

use anyhow::Result;

use super::{Work, on_hosts};
use crate::config::Host;
use crate::plan::{ScriptWork, Step};
use crate::report::Finding;
use crate::run::{Recorder, Run, facts};
use crate::variants::Script;

pub(super) struct RunScript<'a>(pub &'a ScriptWork);

impl Work for RunScript<'_> {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        self.0.title.replace("HOSTS", hosts)
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let explain = |why| {
            Finding::error("step-failed", format!("the step failed: {why}"))
                .fix("mend that, and run the same command again")
        };
        // A master that is left out is in no view.
        let hosts = facts::named(&run.cluster, &step.hosts);
        let outputs =
            on_hosts::run_script(run, "Working", &hosts, |_| self.0.script.clone(), explain)?;
        say_notices(run, &hosts, &outputs);
        Ok(())
    }
}

/// Shows what each host's script meant for the user.
pub(super) fn say_notices(run: &Run, hosts: &[&Host], outputs: &[String]) {
    for (host, output) in hosts.iter().zip(outputs) {
        for notice in Script::notices_in(output) {
            run.app.ui.say(&format!("  {}: {notice}", host.connect_to()));
        }
    }
}
