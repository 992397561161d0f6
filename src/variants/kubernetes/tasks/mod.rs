//! Each task: which scripts run on which hosts, in what order, and with which inputs.

mod addon;
mod endpoint;
mod front;
mod install;
mod network;
mod prepare;
mod preview;
mod restore;
mod settings;
mod stored;
mod ticket;
mod upgrade;

use anyhow::Result;

use super::blueprint::{Blueprint, HostBlueprint};
use crate::config::Host;
use crate::config::names::Checked;
use crate::variants::{Job, Operation, Runner, Script, ScriptName, Task, TaskJob, TaskResult};
pub(super) use preview::preview;
pub(super) use restore::{reconciliation, renewal};

pub(super) fn task_for(job: &Job) -> Result<Option<Task>> {
    Ok(match job.operation {
        Operation::Install | Operation::AddMaster => Some(Task::Install { sets_routes: true }),
        Operation::AddNodes => Some(Task::Install { sets_routes: false }),
        Operation::AddEtcd => {
            return Err(job.unsupported(
                "run etcd apart from the control plane",
                "add a control-plane host instead",
            ));
        }
        Operation::Balance => Some(Task::Balance),
        Operation::BalanceLocally => Some(Task::BalanceLocally),
        Operation::PlaceVirtualIp => Some(Task::PlaceVirtualIp),
        Operation::Regroup => None,
        Operation::MoveEndpoint => Some(Task::MoveEndpoint),
        Operation::Route => job.cluster.rules().routes_pods.then_some(Task::Route),
        Operation::Leave | Operation::LeaveDead => {
            job.member.as_ref().map(|member| Task::LeaveEtcd(member.id.clone()))
        }
        Operation::Clean | Operation::Uninstall => Some(Task::Uninstall),
        Operation::PrepareUpgrade => Some(Task::PrepareUpgrade),
        Operation::Upgrade => Some(Task::Upgrade),
    })
}

pub(super) fn run(job: &TaskJob, runner: &dyn Runner) -> TaskResult {
    let work = TaskRun { job, runner, shared: Blueprint::of(job.cluster) };
    match job.task {
        Task::Install { sets_routes } => install::run(&work, *sets_routes),
        Task::Balance => work.on_each(&job.hosts, front::balancer),
        Task::BalanceLocally => work.on_each(&work.nodes(), front::local_balancer),
        Task::PlaceVirtualIp => front::place_virtual_ip(&work),
        Task::MoveEndpoint => endpoint::run(&work),
        Task::Route => network::route(&work),
        Task::LeaveEtcd(member) => {
            let script = work.lead().script(ScriptName::LeaveEtcd).with("LEAVING_MEMBER", member);
            work.run(work.lead(), &script).map(drop)
        }
        Task::Uninstall => work.on_each(&job.hosts, |host| Ok(host.script(ScriptName::Uninstall))),
        Task::PrepareUpgrade => upgrade::prepare(&work),
        Task::Upgrade => upgrade::run(&work),
        Task::CheckSettings => work.on_each(&work.nodes(), settings::check),
        Task::ChangeSettings(changes) => settings::change(&work, changes),
        Task::StoreSettings(changes) => settings::store(&work, changes),
        Task::Addon(change) => work.run(work.lead(), &addon::script(job, change)?).map(drop),
        Task::PrepareRestore(certificate) => restore::prepare(&work, certificate),
    }
}

/// A task under way.
struct TaskRun<'a> {
    job: &'a TaskJob<'a>,
    runner: &'a dyn Runner,
    shared: Blueprint<'a>,
}

impl<'a> TaskRun<'a> {
    fn lead(&self) -> HostBlueprint<'a> {
        self.shared.host(self.job.lead)
    }

    fn is_lead(&self, host: &Host) -> bool {
        host.index == self.job.lead.index
    }

    /// The task's hosts that have a kubelet: the lead, the other masters, and then the workers.
    fn nodes(&self) -> Vec<&'a Host> {
        let mut nodes = self.job.hosts.clone();
        nodes.retain(|host| host.has_kubelet(self.job.cluster.topology()));
        nodes.sort_by_key(|host| (!self.is_lead(host), !host.is_master()));
        nodes
    }

    fn masters(&self) -> Vec<&'a Host> {
        self.nodes().into_iter().filter(|host| host.is_master()).collect()
    }

    fn run(&self, host: HostBlueprint, script: &Script) -> TaskResult<String> {
        self.runner.run(host.host, script)
    }

    fn each(
        &self,
        hosts: &[&Host],
        work: impl Fn(HostBlueprint) -> TaskResult + Sync,
    ) -> TaskResult {
        self.runner.each(hosts, &|host| work(self.shared.host(host)))
    }

    fn on_each(
        &self,
        hosts: &[&Host],
        script: impl Fn(HostBlueprint) -> Checked<Script> + Sync,
    ) -> TaskResult {
        self.each(hosts, |host| self.run(host, &script(host)?).map(drop))
    }
}
