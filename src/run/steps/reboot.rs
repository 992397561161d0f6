//! Reboots hosts, and waits until each answers with another boot id.

use std::collections::HashMap;

use anyhow::Result;

use super::{Work, on_hosts};
use crate::config::Host;
use crate::plan::{Reboot, Step};
use crate::remote::{ASKS_FOR_REBOOT, REBOOT, Target};
use crate::report::Finding;
use crate::run::{Recorder, Run, until};
use crate::ui;
use crate::variants::{Script, ScriptName};

pub(super) struct RebootHosts<'a>(pub &'a Reboot);

impl Work for RebootHosts<'_> {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        let condition = if self.0.asks_first() { ", if needed" } else { "" };
        format!("Reboot {hosts}{condition}")
    }

    fn commands(&self, _run: &Run, _step: &Step) -> Vec<String> {
        vec![format!("as root: {REBOOT}")]
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let mut hosts = step.targets();
        let mut ending = HashMap::new();
        let boots = self.boots_to_end(run, &hosts)?;
        let mut round = self.0.round(&run.memory.record);
        for (host, boot) in hosts.iter().zip(boots) {
            round.note_visit(host.connect_to(), boot.as_deref());
            if let Some(boot) = boot {
                ending.insert(host.connect_to(), boot);
            } else {
                run.app.ui.say(&format!("  {} asks for no reboot", host.connect_to()));
            }
        }
        run.record().reboots = Some(round);
        run.save_record()?;

        hosts.retain(|host| ending.contains_key(host.connect_to()));
        run.without_locks_of(&hosts, |run| {
            send(run, step, &hosts)?;
            await_return(run, &hosts, &ending)
        })
    }
}

impl RebootHosts<'_> {
    /// `None` for a host that needs no reboot.
    fn boots_to_end(&self, run: &Run, hosts: &[&Host]) -> Result<Vec<Option<String>>> {
        let remote = &run.remote;
        let asks_first = self.0.asks_first();
        let ask = |_: &Host, target: &Target| {
            if asks_first && !remote.says_yes(target, ASKS_FOR_REBOOT)? {
                return Ok(None);
            }
            remote.boot_of(target).map(Some)
        };
        on_hosts::each(run, "Asking the hosts", hosts, ask, not_rebooted)
    }
}

fn send(run: &Run, step: &Step, hosts: &[&Host]) -> Result<()> {
    let remote = &run.remote;
    let for_host = on_hosts::with_identity(run);
    let hands_over = run.profile.engine.is_some() && step.view.inside.topology().masters > 1;
    let send = |host: &Host, target: &Target| {
        let script = for_host(host, Script::new(ScriptName::RebootMaster));
        remote.send_reboot(target, (hands_over && host.is_master()).then_some(&script))
    };
    on_hosts::each(run, "Shutting down", hosts, send, not_rebooted).map(drop)
}

fn await_return(run: &Run, hosts: &[&Host], ending: &HashMap<&str, String>) -> Result<()> {
    let remote = &run.remote;
    let timeout = run.timeout();
    let wait = |host: &Host, target: &Target| {
        let has_returned = || {
            if remote.boot_of(target)? == ending[host.connect_to()] {
                return Err("it has not shut down".to_owned());
            }
            Ok(())
        };
        until(timeout, has_returned).map_err(|interrupted| interrupted.to_string())?
    };
    let explain = |why| {
        let message = format!("it has not come back after {}: {why}", ui::duration(timeout));
        Finding::error("not-back", message).fix(
            "look at its console. Once it is back, the same command goes on where this one stopped",
        )
    };
    on_hosts::each(run, "Waiting for the reboot", hosts, wait, explain).map(drop)
}

fn not_rebooted(why: String) -> Finding {
    Finding::error("not-rebooted", format!("it cannot be rebooted: {why}"))
        .fix("mend that, and run the same command again")
}
