//! What only the built-in variant can do, since ooinstall sets up its hosts itself.

use std::fmt::Debug;

use anyhow::Result;
use indexmap::IndexSet;
use ipnet::IpNet;

use super::{
    Addon, Description, Job, Operation, Parcels, PodRange, Preview, Runner, Script, Task, TaskJob,
    TaskResult, WantedSettings,
};
use crate::config::names::Checked;
use crate::config::{Cluster, Host};

/// Like a variant, it contacts nothing by itself.
pub(crate) trait Engine: Sync + Debug {
    fn variables(&self) -> &'static EngineVariables;

    fn wanted_settings(&self, cluster: &Cluster) -> WantedSettings;

    /// In the order in which they are applied.
    fn wanted_addons(&self, cluster: &Cluster) -> Vec<Addon>;

    /// Each file that the config ships, add-ons' too: the path of its entry, and its name as written.
    fn shipped_sources(&self, cluster: &Cluster) -> Vec<(String, String)>;

    /// The release that the config's settings, with these operations, give an etcd member. `None` if
    /// they leave each as it is.
    fn etcd_release(&self, cluster: &Cluster, operations: &[Operation]) -> Option<(u32, u32)>;

    /// In bytes, if the config names one.
    fn etcd_quota(&self, cluster: &Cluster) -> Option<u64>;

    /// `None` if nothing is needed.
    fn task_for(&self, job: &Job) -> Result<Option<Task>>;

    /// Shows the files that a task gives its hosts. It fails on whatever in the config the task
    /// could not read. `ranges` are those of all nodes, if they are known yet.
    fn preview(
        &self,
        job: &TaskJob,
        ranges: Option<&[PodRange]>,
        show: &mut dyn FnMut(&Host, Preview),
    ) -> Checked<()>;

    fn run(&self, job: &TaskJob, runner: &dyn Runner) -> TaskResult;

    fn renewal(&self, cluster: &Cluster, master: &Host, address: &str) -> Script;

    /// For after a restore. `gone` are the names of the nodes that are lost.
    fn reconciliation(&self, present: &[PresentNode], gone: &[String]) -> Script;

    /// From the parcels of `ReadForeignCluster`, each named by its address.
    fn foreign_hosts(&self, cluster: &Parcels) -> Checked<Vec<Host>>;

    fn describe_foreign(&self, cluster: &Parcels, hosts: Vec<(Host, Parcels)>) -> Description;

    /// Each file that a config ships, where that lands, and a host that has it.
    fn shipped_copies<'a>(&self, cluster: &'a Cluster) -> Vec<(&'a str, String, &'a Host)>;
}

pub(crate) struct PresentNode {
    pub name: String,
    pub is_master: bool,
    pub pod_range: Option<IpNet>,
}

type Names = &'static [&'static str];

/// The engine's variables, by what other modules need to know of them.
pub(crate) struct EngineVariables {
    /// Those that any host reads, those that only nodes do, and those that hold for the cluster.
    pub of_all: Names,
    pub of_nodes: Names,
    pub of_cluster: Names,
    /// Those that every command must know without Ansible, or that ooinstall derives. Nothing outside
    /// the config may give one another value.
    pub only_in_config: Names,
    /// Jinja may read these although the config does not set them.
    pub defaults: &'static [(&'static str, &'static str)],
    /// Those in the inventory that only the hosts or the release site can settle.
    pub found_later: Names,
    /// A variable that pools merge, and the one in which the inventory has the cluster's own value.
    pub pooled: (&'static str, &'static str),
    /// Those that routes, balancers and firewall rules are made from, by any command.
    pub of_network: Names,
    /// Those that a running host takes only when it is set up again.
    pub of_setup: Names,
    /// In a restore, new hosts get these as they were last applied, rather than as last edited.
    pub restored: Names,
    /// Likewise, but only at the first attempt: they say how images are pulled, and may have to be
    /// corrected before anything can start.
    pub restored_at_first: Names,
    pub addons: &'static str,
    /// The add-on that is the user's own manifest of a pod network, and the variable that names it.
    pub manifest_addon: &'static str,
    pub manifest: &'static str,
    /// Each place in a config that names a file on the control machine: a variable, and the keys
    /// inside it, where `*` is every item.
    pub local_paths: &'static [Names],
    /// Likewise, but the path is the host's own unless the control machine has such a file.
    pub local_or_host_paths: &'static [Names],
}

impl EngineVariables {
    pub fn all(&self) -> impl Iterator<Item = &'static str> {
        let lists = [self.of_all, self.of_nodes, self.of_cluster, self.only_in_config];
        lists.into_iter().flatten().copied().collect::<IndexSet<_>>().into_iter()
    }
}
