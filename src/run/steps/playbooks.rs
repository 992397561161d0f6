//! Runs the variant's playbooks for one operation.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Work, exposed_file};
use crate::config::{Cluster, Host};
use crate::plan::{Playbooks, Step};
use crate::remote::ansible::Invocation;
use crate::remote::{Effect, Target};
use crate::report::{count, excerpt};
use crate::run::{Run, inventory, marks, remember};
use crate::ui;
use crate::variants::{Operation, Playbook};

/// A download may well take a minute or two.
const PATIENCE: Duration = Duration::from_secs(180);
const HOSTS_WITH_LOGS: usize = 3;

pub(super) struct RunPlaybooks<'a>(pub &'a Playbooks);

impl Work for RunPlaybooks<'_> {
    fn title(&self, step: &Step, hosts: &str) -> String {
        match self.0.operation {
            Operation::Install => format!("Install on {hosts}"),
            Operation::AddMaster => format!("Join {hosts} to the control plane"),
            Operation::AddEtcd => format!("Join the etcd member {hosts}"),
            Operation::AddNodes => format!("Join {hosts}"),
            Operation::Balance => format!("Update the balancer {hosts}"),
            Operation::BalanceLocally if step.view.listed.has_local_balancers() => {
                format!("Update the local balancers of {hosts}")
            }
            Operation::BalanceLocally => format!("Remove the local balancers of {hosts}"),
            Operation::PlaceVirtualIp => match step.view.listed.virtual_ip() {
                Some(address) => format!("Share the virtual address {address} among {hosts}"),
                None => format!("Take the virtual address from {hosts}"),
            },
            Operation::MoveEndpoint => format!("Point {hosts} at the API's new address"),
            Operation::Route => format!("Update the pod routes of {hosts}"),
            Operation::Leave | Operation::LeaveDead if step.guard.is_some() => {
                format!("Take {hosts} out of etcd")
            }
            Operation::Leave | Operation::LeaveDead => format!("Take {hosts} out of the cluster"),
            Operation::Regroup => format!("Update the settings of {hosts}"),
            Operation::Clean => format!("Clean {hosts}"),
            Operation::PrepareUpgrade => format!("Download the new version to {hosts}"),
            Operation::Upgrade => format!("Upgrade {hosts}"),
            Operation::Uninstall => format!("Uninstall from {hosts}"),
        }
    }

    fn details(&self) -> Vec<String> {
        self.0
            .playbooks
            .iter()
            .filter_map(|playbook| Some(format!("{} {}", playbook.file, playbook.caution?)))
            .collect()
    }

    fn commands(&self, run: &Run, step: &Step) -> Vec<String> {
        spelled(run, step, &self.0.playbooks)
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        marks::stamp(run, &self.0.stamps, Effect::AtOnce)?;
        let play_all = || play(run, step, &self.0.playbooks);
        match self.0.operation {
            Operation::Clean | Operation::Uninstall => play_all()?,
            _ => exposed_file::guard(run, step, play_all)?,
        }
        match self.0.operation {
            Operation::Install
            | Operation::AddMaster
            | Operation::AddEtcd
            | Operation::AddNodes
            | Operation::Upgrade => remember::set_up(run, step),
            Operation::Clean => marks::set(run, &step.targets(), None),
            _ => Ok(()),
        }
    }
}

pub(super) fn spelled(run: &Run, step: &Step, playbooks: &[Playbook]) -> Vec<String> {
    let (Ok(ansible), Ok(inventory)) = (run.ansible(), inventory::path_for(run, step)) else {
        return Vec::new();
    };
    playbooks.iter().map(|playbook| ansible.spelled(playbook, &inventory)).collect()
}

pub(super) fn play(run: &Run, step: &Step, playbooks: &[Playbook]) -> Result<()> {
    let operation = step.operation();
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
        // Uninstalling may well take the network, and so the lock, from under itself.
        let may_go_on =
            || if operation == Some(Operation::Uninstall) { Ok(()) } else { run.lock.check_any() };
        let started = Instant::now();
        let invocation = Invocation {
            playbook,
            inventory: &inventory,
            expected,
            may_go_on: &may_go_on,
            patience: PATIENCE,
            on_stall: &|names| show_logs(run, listed, names),
        };
        let changes = run.remote.transport.play(run.ansible()?, &invocation)?;
        let (took, changes) = (ui::duration(started.elapsed()), count(changes, "change"));
        run.app.ui.say(&format!("  {} finished in {took} with {changes}", playbook.file));
    }
    Ok(())
}

/// The last lines of the services of hosts that keep a task waiting, by their inventory names.
fn show_logs(run: &Run, listed: &Cluster, names: &[String]) {
    let waited_for = |host: &&Host| names.iter().any(|name| name == listed.name_of(host));
    for host in listed.managed_hosts().filter(waited_for).take(HOSTS_WITH_LOGS) {
        let units = (run.profile.anatomy.units)(listed, host).join(" ");
        let script = format!(
            "for unit in {units}; do \
             journalctl -q -u \"$unit.service\" -n 3 -o cat --no-pager | sed \"s/^/$unit: /\"; done"
        );
        let log = run.remote.output_of(&Target::of(listed, host), &script, Duration::from_secs(10));
        for line in log.iter().flat_map(|log| log.lines()) {
            let line = excerpt(&run.app.ui.scrub(line), 200);
            run.app.ui.say(&format!("      {}, {line}", host.connect_to()));
        }
    }
}
