//! Adopting a running cluster: finding its config, and making its hosts ours.

mod look;

use anyhow::{Context, Result};

use super::steps::on_hosts;
use super::{Errand, Run, inventory, marks, remember};
use crate::config::Host;
use crate::observed::{Presence, presence};
use crate::plan;
use crate::remote::{Effect, Target};
use crate::report::Finding;
pub(crate) use look::{Discovery, discover};

/// The config has been written. Nothing restarts.
pub(crate) fn take_over(run: &mut Run, found: &Discovery, errand: &Errand) -> Result<()> {
    super::connect(run, &[])?;
    if !found.is_from_record {
        give_journals(run, found)?;
        super::survey(run)?;
    }
    let live = super::observe(run, &[])?;
    if !found.is_from_record {
        let stamps = plan::stamps_as_configured(&run.roster(&run.cluster, &live), &run.profile);
        marks::stamp(run, &stamps, Effect::AtOnce)?;
    }
    remember::adopted(run, errand, !found.is_from_record)?;
    inventory::save(run)
}

fn give_journals(run: &Run, found: &Discovery) -> Result<()> {
    let script = run.profile.adoption.context("this variant adopts no cluster")?.take_over;
    let is_foreign = |host: &&Host| {
        presence(&run.survey, host.connect_to(), run.profile.family) == Presence::Foreign
    };
    let hosts: Vec<&Host> = run.cluster.managed_hosts().filter(is_foreign).collect();
    let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
    let version = format!("v{}", run.cluster.version());
    let take = |host: &Host, target: &Target| {
        let is_read = (!found.unread_runtimes.contains(host.connect_to())).to_string();
        let variables = [("VERSION", version.as_str()), ("RUNTIME_IS_READ", &is_read)];
        remote.output_of(target, &scripter(host, script, &variables), deadline)
    };
    let explain = |why| {
        Finding::error("cannot-adopt", format!("it cannot be taken over: {why}"))
            .fix("mend that, and run the same command again")
    };
    on_hosts::each(run, "Taking over", &hosts, take, explain).map(drop)
}
