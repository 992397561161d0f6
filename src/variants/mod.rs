//! The [`Variant`] trait, and one module for each family of playbooks.

mod access;
mod addons;
mod adoption;
mod checkout;
mod engine;
mod firewall;
mod job;
mod k3s;
mod kubernetes;
mod kubespray;
mod openshift;
mod parcels;
mod pod_range;
mod pull;
mod recovery;
mod registry;
mod requirements;
mod script;
mod settings;
mod task;
#[cfg(test)]
mod tests;
mod toolchain;

use anyhow::Result;

use crate::config::{Cluster, Host, Rules, Vars};
use crate::import::Importer;
use crate::inventory::{Format, Inventory};
use crate::report::Finding;

pub use access::{Access, EtcdAccess};
pub(crate) use access::{Component, MASTER_TAINT, UNSCHEDULABLE_TAINT};
pub(crate) use addons::{Addon, AddonJob};
pub(crate) use adoption::Description;
pub(crate) use engine::{Engine, EngineVariables, PresentNode};
pub(crate) use firewall::{Firewall, MANAGE_FIREWALL, Peers, PodTraffic, Rule};
pub(crate) use job::LeavingMember;
pub use job::{Job, Operation, Playbook};
pub(crate) use kubernetes::{END_OF_LIFE, MISMATCH, RESOLVER, built_in_variables};
pub(crate) use parcels::{HostFile, Parcels};
pub(crate) use pull::{Authority, Handshake, Login, Pull};
pub(crate) use recovery::{Anatomy, BackupSupport};
pub(crate) use registry::{Registry, Resolved};
pub use requirements::*;
pub(crate) use script::{Input, RenderedFile, Script, ScriptName};
pub(crate) use settings::*;
pub(crate) use task::{
    Link, MachineFacts, PodRange, Preview, Runner, Task, TaskError, TaskJob, TaskResult,
};
pub use toolchain::{Toolchain, Workspace};

/// A product, and the playbooks that install it.
///
/// A variant only describes: it contacts no host and runs nothing.
pub trait Variant: Sync {
    /// What it is called, and what holds for all its releases.
    fn profile(&self) -> Profile;

    /// The rules of the release that the user typed; `vars` are those under `deployment`.
    fn rules(&self, version: &str, vars: &Vars) -> Result<Rules>;

    /// Findings beyond those that [`Rules`] already gives.
    fn validate(&self, _cluster: &Cluster) -> Vec<Finding> {
        Vec::new()
    }

    /// The inventory. `joining` are the hosts that are being added to a running cluster.
    fn inventory<'a>(&self, cluster: &'a Cluster, joining: &[&Host]) -> Inventory<'a>;

    /// Where the playbooks are, and the Ansible that they need.
    fn toolchain(&self, cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain>;

    /// The playbooks that do a job, in order: none if nothing is needed, and an error if the
    /// variant cannot do it. Every job of a plan is asked for before the first one runs.
    fn playbooks(&self, job: &Job) -> Result<Vec<Playbook>>;

    /// How to ask the running cluster. Without it, a run cannot be verified.
    fn access(&self, _cluster: &Cluster) -> Option<Access> {
        None
    }

    /// What preflight demands of a host.
    fn requirements(&self, _cluster: &Cluster, _host: &Host) -> Requirements {
        Requirements::default()
    }

    /// How `ooinstall import` reads this variant's inventories.
    fn importer(&self) -> Option<&dyn Importer> {
        None
    }
}

/// What holds for every release of a variant. Start from [`Profile::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The value of `variant` in the config.
    pub name: &'static str,
    /// One line for the wizard's list.
    pub title: &'static str,
    /// Variants of one family leave the same traces on a host.
    pub family: &'static str,
    /// The releases that the wizard offers, newest first. The first is the default.
    pub versions: &'static [&'static str],
    /// The format that its inventories are usually in.
    pub format: Format,
    /// The optional keys that the wizard asks for, such as `proxy_http` or `containerized`.
    pub questions: &'static [&'static str],
    /// Which of `ip`, `public_ip`, `hostname` and `public_hostname` are filled in over SSH.
    pub facts: &'static [&'static str],
    /// A node is named by `hostname -f` rather than by the machine's own short name.
    pub names_nodes_by_fqdn: bool,
    /// The playbooks rename each machine to its name in the inventory, unless the variable that
    /// `Rules::variables` gives for `renames_machines` is false.
    pub renames_machines: bool,
    /// ooinstall drains and upgrades the hosts in turn; otherwise one playbook upgrades them all.
    pub upgrades_host_by_host: bool,
    /// The playbooks set labels and schedulability themselves; otherwise only ooinstall does.
    pub playbooks_label: bool,
    /// An uninstall is verified to leave no traces, not only to leave nothing installed.
    pub uninstalls_cleanly: bool,
    /// A `sh` script that looks for the product on a host, as root, and changes nothing. It prints
    /// `key=value` lines: `installed=yes` on a configured master, node or etcd member, and, where
    /// it can tell, `version`, `cluster` (equal on all hosts of one cluster), `pod_cidr`,
    /// `service_cidr` and `endpoint` (the API's URL, if it should be at `Cluster::api_host`).
    /// `traces=yes` marks a balancer or a half-installed host, which preflight then does not blame
    /// for the product's own ports, routes and files. `node` (its node's name), `member_name` and
    /// `member_url` (its etcd member's name and peer URL) say who the host is; without them that is
    /// guessed from its names and addresses.
    pub detect: &'static str,
    /// The playbooks contact every host whatever their job, and stop if one is down.
    pub(crate) needs_every_host: bool,
    /// Whether the others' settings still name this master or member once it has left.
    pub(crate) is_remembered: fn(&Cluster, &Host) -> bool,
    /// A `sh` script that keeps an etcd member from joining again when its node is deleted.
    pub(crate) retire: Option<&'static str>,
    /// A file with a secret, two folders below `/etc`, that the playbooks write on masters for all to read.
    pub(crate) exposed_file: Option<&'static str>,
    /// The pod network takes the default route's interface unless it is told another.
    pub(crate) names_interface: bool,
    /// Where releases are published, if patch releases can be looked up there.
    pub(crate) releases: Option<Releases>,
    /// Set if an install chooses the pod network when the config names none.
    pub(crate) network_choice: Option<NetworkChoice>,
    /// The variable that names the cluster's DNS domain, with a dot before each key within it.
    pub(crate) dns_domain_key: Option<&'static str>,
    /// The variables that the wizard can set, each with the keys that lead to it.
    pub(crate) asked_variables: &'static [(AskedVariable, &'static [&'static str])],
    /// With one, ooinstall sets the hosts up itself, and runs no playbook. Only then does it pass
    /// settings on, apply add-ons, renew certificates, restore, and adopt a cluster with no record.
    pub(crate) engine: Option<&'static dyn Engine>,
    pub(crate) backup: Option<BackupSupport>,
    /// How its makers restore a cluster, if it has no engine. It completes "restore it".
    pub(crate) own_restore: &'static str,
    pub(crate) anatomy: Anatomy,
}

/// A site that has each release's newest patch in a file such as `stable-1.36.txt`.
#[derive(Clone, Debug)]
pub(crate) struct Releases {
    /// Unless the config names a mirror.
    pub site: &'static str,
    pub default: &'static str,
    /// The wizard's line on which to choose.
    pub advice: fn() -> String,
}

/// The values of the variable `key`: the better network, and the one for hosts on which that cannot
/// work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NetworkChoice {
    pub key: &'static str,
    pub tunnelled: &'static str,
    pub routed: &'static str,
    /// The variable for the pods' MTU.
    pub mtu_key: &'static str,
    /// The wizard's choices, each with a few words on it.
    pub offered: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AskedVariable {
    ApiNames,
    Addons,
    Mirror,
    ImageRepository,
    RegistryUser,
    RegistryPassword,
}

/// The id of a variant's finding that its playbooks need a login for their images.
pub(crate) const NO_REGISTRY_LOGIN: &str = "no-registry-login";

impl Profile {
    /// A profile with YAML inventories and no optional questions. `versions` must not be empty.
    pub fn new(name: &'static str, title: &'static str, versions: &'static [&'static str]) -> Self {
        Self {
            name,
            title,
            family: name,
            versions,
            format: Format::Yaml,
            questions: &[],
            facts: &[],
            names_nodes_by_fqdn: false,
            renames_machines: false,
            upgrades_host_by_host: false,
            playbooks_label: true,
            uninstalls_cleanly: false,
            detect: "",
            needs_every_host: false,
            is_remembered: |_, _| false,
            retire: None,
            exposed_file: None,
            names_interface: false,
            releases: None,
            network_choice: None,
            dns_domain_key: None,
            asked_variables: &[],
            engine: None,
            backup: None,
            own_restore: "as its own manual describes",
            anatomy: Anatomy::UNKNOWN,
        }
    }

    pub(crate) fn default_version(&self) -> &'static str {
        let first = self.versions.first().copied().unwrap_or_default();
        self.releases.as_ref().map_or(first, |releases| releases.default)
    }
}

/// In the order that the wizard offers them.
pub(crate) fn built_in() -> Vec<Box<dyn Variant>> {
    let mut variants: Vec<Box<dyn Variant>> = vec![Box::new(kubernetes::Kubernetes)];
    variants.extend(kubespray::variants());
    variants.extend(k3s::variants());
    variants.extend(openshift::variants());
    variants
}
