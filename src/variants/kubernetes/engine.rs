//! Where each of the engine's answers comes from.

use anyhow::Result;

use super::blueprint::{Blueprint, addons, etcd, files, registries, variables, wanted};
use super::{Kubernetes, adoption, tasks};
use crate::config::names::Checked;
use crate::config::{Cluster, Host};
use crate::variants::{
    Addon, Description, Engine, EngineVariables, Job, Operation, Parcels, PodRange, PresentNode,
    Preview, Runner, Script, Task, TaskJob, TaskResult, WantedSettings,
};

impl Engine for Kubernetes {
    fn variables(&self) -> &'static EngineVariables {
        &variables::BY_USE
    }

    fn wanted_settings(&self, cluster: &Cluster) -> WantedSettings {
        wanted::of(cluster)
    }

    fn wanted_addons(&self, cluster: &Cluster) -> Vec<Addon> {
        addons::wanted(cluster)
    }

    fn shipped_sources(&self, cluster: &Cluster) -> Vec<(String, String)> {
        let mut sources = Vec::new();
        for file in files::shipped(cluster) {
            sources.push((format!("{}.{}", files::VARIABLE, file.dest), file.src.to_owned()));
        }
        let folder = std::path::absolute(cluster.config().resolve(".")).unwrap_or_default();
        for path in registries::local_files(cluster) {
            let written = path.strip_prefix(&folder).unwrap_or(&path);
            sources.push((variables::REGISTRIES.to_owned(), written.display().to_string()));
        }
        sources.extend(addons::written_files(cluster));
        sources
    }

    fn etcd_release(&self, cluster: &Cluster, operations: &[Operation]) -> Option<(u32, u32)> {
        etcd::release(Blueprint::of(cluster).first_master()?, operations)
    }

    fn etcd_quota(&self, cluster: &Cluster) -> Option<u64> {
        etcd::quota(Blueprint::of(cluster).first_master()?)
    }

    fn task_for(&self, job: &Job) -> Result<Option<Task>> {
        tasks::task_for(job)
    }

    fn preview(
        &self,
        job: &TaskJob,
        ranges: Option<&[PodRange]>,
        show: &mut dyn FnMut(&Host, Preview),
    ) -> Checked<()> {
        tasks::preview(job, ranges, show)
    }

    fn run(&self, job: &TaskJob, runner: &dyn Runner) -> TaskResult {
        tasks::run(job, runner)
    }

    fn renewal(&self, cluster: &Cluster, master: &Host, address: &str) -> Script {
        tasks::renewal(Blueprint::of(cluster).host(master), address)
    }

    fn reconciliation(&self, present: &[PresentNode], gone: &[String]) -> Script {
        tasks::reconciliation(present, gone)
    }

    fn foreign_hosts(&self, cluster: &Parcels) -> Checked<Vec<Host>> {
        adoption::hosts(cluster)
    }

    fn describe_foreign(&self, cluster: &Parcels, hosts: Vec<(Host, Parcels)>) -> Description {
        adoption::describe(cluster, hosts)
    }

    fn shipped_copies<'a>(&self, cluster: &'a Cluster) -> Vec<(&'a str, String, &'a Host)> {
        adoption::shipped(cluster)
    }
}
