//! What each kind of step does. A kind is one file here, and its line in [`work_of`].

mod addon;
mod await_boot;
mod await_health;
mod certificates;
mod command;
mod configure;
mod delete_node;
mod dns;
mod drain;
mod etcd;
mod exposed_file;
mod firewall;
mod forget;
mod nodes;
pub(super) mod on_hosts;
mod operate;
mod playbooks;
mod reboot;
mod restore;
mod retire;
mod script;
mod settings;
mod snapshot;
mod uncordon;

use anyhow::Result;

use super::{Recorder, Run};
use crate::config::range;
use crate::plan::{Action, Step};
use crate::report::count;

pub(super) trait Work {
    /// Its line in the plan; `hosts` are the step's, in words.
    fn title(&self, step: &Step, hosts: &str) -> String;

    /// What the plan says below that line.
    fn details(&self) -> Vec<String> {
        Vec::new()
    }

    /// What a dry run shows of it, as a user could type it.
    fn commands(&self, _run: &Run, _step: &Step) -> Vec<String> {
        Vec::new()
    }

    /// Must be safe to run again after an interruption.
    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()>;
}

pub(super) fn work_of(step: &Step) -> Box<dyn Work + '_> {
    match &step.action {
        Action::Operate(work) => Box::new(operate::Operate(work)),
        Action::Firewall(openings) => Box::new(firewall::OpenFirewalls(openings)),
        Action::Settings(work) => Box::new(settings::ApplySettings(work)),
        Action::Addon(work) => Box::new(addon::ChangeAddon(work)),
        Action::Snapshot => Box::new(snapshot::TakeSnapshot),
        Action::Command(command) => Box::new(command::RunCommand(command)),
        Action::Reboot(reboot) => Box::new(reboot::RebootHosts(reboot)),
        Action::AwaitBoot => Box::new(await_boot::AwaitBoot),
        Action::FetchEtcd(version) => Box::new(etcd::FetchEtcd(*version)),
        Action::ReplaceEtcd(version) => Box::new(etcd::ReplaceEtcd(*version)),
        Action::RenewMaster => Box::new(certificates::RenewMaster),
        Action::RenewKubelets => Box::new(certificates::RenewKubelets),
        Action::ProveCertificates => Box::new(certificates::ProveCertificates),
        Action::Restore(work) => Box::new(restore::RestoreData(work)),
        Action::Script(work) => Box::new(script::RunScript(work)),
        Action::Drain(drain) => Box::new(drain::DrainNodes(*drain)),
        Action::Uncordon => Box::new(uncordon::Uncordon),
        Action::SpreadDns => Box::new(dns::SpreadDns),
        Action::Retire(script) => Box::new(retire::Retire(script)),
        Action::DeleteNode => Box::new(delete_node::DeleteNode),
        Action::Configure(topology) => Box::new(configure::Configure(topology)),
        Action::AwaitHealth(health) => Box::new(await_health::AwaitHealth(health)),
        Action::Forget => Box::new(forget::Forget),
    }
}

pub(super) fn title(step: &Step) -> String {
    let names = range::compress(step.hosts.iter().map(String::as_str));
    let hosts = if names.len() > 3 { count(step.hosts.len(), "host") } else { names.join(", ") };
    work_of(step).title(step, &hosts)
}
