//! What a plan asks a variant to do, and the playbooks that it answers with.

use crate::config::{Cluster, Host, Value, Vars};
use crate::report::Finding;

/// A change that may need playbooks. ooinstall itself drains, labels and deletes nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Install the whole cluster. Running it again must be safe.
    Install,
    /// Join one master, with its etcd member if it is one.
    AddMaster,
    /// Join one etcd member that is not a master.
    AddEtcd,
    /// Join dedicated nodes.
    AddNodes,
    /// Make the balancer, which is the one host, serve the cluster's masters.
    Balance,
    /// Point the hosts at another API endpoint, as when a first balancer arrives.
    MoveEndpoint,
    /// Bring the hosts' pod routes up to date after nodes came or went.
    Route,
    /// Take one drained host out of the cluster's own records, such as etcd's members.
    Leave,
    /// Like `Leave`, for a host that must not be contacted.
    LeaveDead,
    /// Remove the product from one host that has left.
    Clean,
    /// Download a new version to the hosts, changing nothing that runs.
    PrepareUpgrade,
    /// Upgrade the hosts: all of them, or with `Profile::upgrades_host_by_host`, some drained ones.
    Upgrade,
    /// Remove the product from every host.
    Uninstall,
    /// Give the hosts the balancers of their own that the cluster calls for, or take those away.
    /// Only the built-in variant is asked.
    BalanceLocally,
    /// Likewise, for the masters and the virtual address.
    PlaceVirtualIp,
    /// Make the hosts that stay forget a master or an etcd member that has left. Only Kubespray and
    /// k3s are asked.
    Regroup,
}

/// An operation on some hosts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    /// What to do.
    pub operation: Operation,
    /// The cluster as the inventory describes it during this job, at the version to reach.
    pub cluster: &'a Cluster,
    /// The hosts to do it to.
    pub hosts: Vec<&'a Host>,
    /// A healthy master that stays; on a fresh install, the first.
    pub lead: &'a Host,
    /// The oldest version that a node reports, if the cluster is running.
    pub running_version: Option<String>,
    /// The etcd member of the one host that leaves.
    pub(crate) member: Option<LeavingMember>,
    /// Whether firewalld runs on any host of the cluster.
    pub(crate) meets_firewalld: bool,
}

/// As etcd itself lists it.
#[derive(Clone, Debug)]
pub(crate) struct LeavingMember {
    /// In hexadecimal.
    pub id: String,
    pub peer_url: String,
}

impl Job<'_> {
    /// The hosts' names in the inventory.
    pub fn names(&self) -> Vec<&str> {
        self.hosts.iter().map(|host| self.cluster.name_of(host)).collect()
    }

    /// The error for a job that the variant cannot do: it "cannot" do `what`.
    pub fn unsupported(&self, what: &str, fix: &str) -> anyhow::Error {
        let variant = self.cluster.config().variant.as_deref().unwrap_or_default();
        Finding::error("unsupported", format!("{variant} {} cannot {what}", self.cluster.version()))
            .fix(fix)
            .into()
    }
}

/// One run of `ansible-playbook`.
#[derive(Clone, Debug, PartialEq)]
pub struct Playbook {
    pub(crate) file: String,
    pub(crate) limit: Vec<String>,
    pub(crate) vars: Vars,
    pub(crate) args: Vec<String>,
    pub(crate) caution: Option<&'static str>,
}

impl Playbook {
    /// A playbook, by its path from the [`Toolchain`](super::Toolchain)'s folder.
    pub fn new(file: impl Into<String>) -> Self {
        Self {
            file: file.into(),
            limit: Vec::new(),
            vars: Vars::default(),
            args: Vec::new(),
            caution: None,
        }
    }

    /// Limits the run to these hosts or groups.
    #[must_use]
    pub fn limit<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.limit.extend(names.into_iter().map(str::to_owned));
        self
    }

    /// Adds an extra variable. It appears in the command line, so it must not be a secret.
    #[must_use]
    pub fn var(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.vars.set(name, value);
        self
    }

    /// Says in the plan what the playbook does beyond its job, as "reconfigures every host".
    #[must_use]
    pub fn caution(mut self, effect: &'static str) -> Self {
        self.caution = Some(effect);
        self
    }

    /// Adds an argument, such as `--become`.
    #[must_use]
    pub fn arg(mut self, arg: impl Into<String>) -> Self {
        self.args.push(arg.into());
        self
    }
}
