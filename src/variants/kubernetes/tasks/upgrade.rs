//! Fetches a new release ahead of need, and upgrades drained hosts to it.

use super::install::waives_all;
use super::{TaskRun, prepare};
use crate::config::names::Checked;
use crate::variants::kubernetes::blueprint::HostBlueprint;
use crate::variants::kubernetes::render::documents;
use crate::variants::{Script, ScriptName, TaskJob, TaskResult};

pub(super) fn prepare(work: &TaskRun) -> TaskResult {
    work.each(&work.nodes(), |host| {
        work.run(host, &prepare::download(host, ScriptName::Download)?)?;
        let script = host.script(ScriptName::PullImages);
        work.run(host, &script.with("KUBEADM_CONFIG", prepare::init_documents(host)?)).map(drop)
    })
}

pub(super) fn run(work: &TaskRun) -> TaskResult {
    work.each(&work.nodes(), |host| {
        scripts(work.job, host)?.iter().try_for_each(|script| work.run(host, script).map(drop))
    })
}

pub(super) fn scripts(job: &TaskJob, host: HostBlueprint) -> Checked<Vec<Script>> {
    let runtime = prepare::with_runtime(host.script(ScriptName::SetUpRuntime), host)?;
    let config = host.upgrade_config()?;
    let upgrade = host.script(ScriptName::Upgrade).with("WAIVES_ALL", waives_all(&config["apply"]));
    let mut scripts = vec![
        // Before kubeadm, which may refuse the old runtime.
        runtime.with("KUBEADM_CONFIG", prepare::init_documents(host)?),
        upgrade.with("UPGRADE_CONFIG", documents(&[config])),
        prepare::with_kubelet(host.script(ScriptName::ReplaceKubelet), job, host)?,
    ];
    if host.host.is_master() {
        scripts.push(host.script(ScriptName::AwaitUpgraded));
    }
    Ok(scripts)
}
