//! Adopting a running cluster: finding its config, and making its hosts ours.

mod look;

use anyhow::Result;

use super::steps::on_hosts;
use super::{CommandWording, Run, inventory, marks, remember};
use crate::config::Host;
use crate::observed::{Presence, presence};
use crate::plan;
use crate::remote::Effect;
use crate::report::Finding;
use crate::variants::{Script, ScriptName};
pub(crate) use look::{Discovery, discover};

/// The config has been written. Nothing restarts.
pub(crate) fn take_over(run: &mut Run, found: &Discovery, wording: &CommandWording) -> Result<()> {
    super::connect(run, &[])?;
    if !found.is_from_record {
        give_journals(run, found)?;
        run.survey = run.survey_of(&run.cluster)?;
    }
    let live = super::observe(run, &[])?;
    if !found.is_from_record {
        let stamps = plan::stamps_as_configured(&run.roster(&run.cluster, &live), &run.profile);
        marks::stamp(run, &stamps, Effect::AtOnce)?;
    }
    remember::adopted(run, wording, !found.is_from_record)?;
    inventory::save(run)
}

fn give_journals(run: &Run, found: &Discovery) -> Result<()> {
    let is_foreign = |host: &&Host| {
        presence(&run.survey, host.connect_to(), run.profile.family) == Presence::Foreign
    };
    let hosts: Vec<&Host> = run.cluster.managed_hosts().filter(is_foreign).collect();
    let version = format!("v{}", run.cluster.version());
    let script = |host: &Host| {
        let is_read = !found.unread_runtimes.contains(host.connect_to());
        Script::new(ScriptName::TakeOver).with("VERSION", &version).with("RUNTIME_IS_READ", is_read)
    };
    let explain = |why| {
        Finding::error("cannot-adopt", format!("it cannot be taken over: {why}"))
            .fix("mend that, and run the same command again")
    };
    on_hosts::run_script(run, "Taking over", &hosts, script, explain).map(drop)
}
