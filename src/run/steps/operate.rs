//! Does one operation, by the variant's task or by its playbooks.

use anyhow::Result;

use super::{Work, exposed_file, playbooks};
use crate::plan::{Method, OperationWork, Step};
use crate::remote::Effect;
use crate::run::{Recorder, Run, marks, tasks};
use crate::variants::Operation;

pub(super) struct Operate<'a>(pub &'a OperationWork);

impl Work for Operate<'_> {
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
        let Method::Playbooks(all) = &self.0.method else { return Vec::new() };
        all.iter().filter_map(|one| Some(format!("{} {}", one.file, one.caution?))).collect()
    }

    fn commands(&self, run: &Run, step: &Step) -> Vec<String> {
        playbooks::spelled(run, step)
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        marks::stamp(run, &self.0.stamps, Effect::AtOnce)?;
        match (&self.0.method, self.0.operation) {
            (Method::Task(task), _) => tasks::run(run, step, task)?,
            (_, Operation::Clean | Operation::Uninstall) => playbooks::play(run, step)?,
            _ => exposed_file::guard(run, step, || playbooks::play(run, step))?,
        }
        match self.0.operation {
            Operation::Install
            | Operation::AddMaster
            | Operation::AddEtcd
            | Operation::AddNodes
            | Operation::Upgrade => run.note_set_up(),
            Operation::Clean => run.note_cleaned(),
            _ => Ok(()),
        }
    }
}
