//! Runs the variant's playbooks for one operation.

use std::time::Instant;

use anyhow::Result;

use crate::config::Host;
use crate::plan::Step;
use crate::remote::ansible::Invocation;
use crate::report::count;
use crate::run::stall::{PATIENCE, show_logs};
use crate::run::{Run, inventory};
use crate::ui;
use crate::variants::Operation;

pub(super) fn spelled(run: &Run, step: &Step) -> Vec<String> {
    let (Ok(ansible), Ok(inventory)) = (run.ansible(), inventory::path_for(run, step)) else {
        return Vec::new();
    };
    step.playbooks().iter().map(|playbook| ansible.spelled(playbook, &inventory)).collect()
}

pub(super) fn play(run: &Run, step: &Step) -> Result<()> {
    let operation = step.operation();
    let playbooks = step.playbooks();
    let listed = &step.view.listed;
    let hosts: Vec<&Host> =
        step.hosts.iter().filter_map(|host| step.view.listed_host(host)).collect();
    let joins =
        matches!(operation, Some(Operation::AddMaster | Operation::AddEtcd | Operation::AddNodes));
    let inventory = inventory::path_for(run, step)?;
    let _file = inventory::write_for(run, step, if joins { &hosts } else { &[] })?;
    for (at, playbook) in playbooks.iter().enumerate() {
        // A host is taken out by way of the others, and a join may be prepared on the others.
        let works_elsewhere = matches!(operation, Some(Operation::Leave | Operation::LeaveDead))
            || joins && at + 1 < playbooks.len();
        let expected = if works_elsewhere || !playbook.limit.is_empty() {
            listed.managed_hosts().collect()
        } else {
            hosts.clone()
        };
        let expected = expected.into_iter().map(|host| listed.name_of(host).to_owned()).collect();
        let started = Instant::now();
        let invocation = Invocation {
            playbook,
            inventory: &inventory,
            expected,
            may_go_on: &|| run.require_lock(step),
            patience: PATIENCE,
            on_stall: &|names| show_logs(run, listed, names),
        };
        let changes = run.remote.transport.play(run.ansible()?, &invocation)?;
        let took = ui::duration(started.elapsed());
        let changes = count(changes, "change");
        run.app.ui.say(&format!("  {} finished in {took} with {changes}", playbook.file));
    }
    Ok(())
}
