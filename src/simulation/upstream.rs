//! A variant that, like Kubespray, k3s and OpenShift, has settings that only its playbooks pass on.

use anyhow::{Context, Result};

use super::inventory::Hosts;
use super::world::{Install, Kube, World};
use crate::config::{Cluster, Host, Rules, Vars, Version};
use crate::inventory::Inventory;
use crate::remote::ansible::Invocation;
use crate::variants::{
    self, Access, Job, Operation, Playbook, Profile, Toolchain, Variant, Workspace,
};

/// In all else it is the built-in one.
pub struct Upstream(Box<dyn Variant>);

impl Upstream {
    pub fn boxed() -> Box<dyn Variant> {
        Box::new(Self(variants::built_in().remove(0)))
    }
}

impl Variant for Upstream {
    fn profile(&self) -> Profile {
        Profile {
            name: "upstream",
            needs_every_host: true,
            is_remembered: |_, _| true,
            retire: Some("retire"),
            exposed_file: Some("/etc/upstream/server/config"),
            engine: None,
            ..self.0.profile()
        }
    }

    fn rules(&self, version: &str, vars: &Vars) -> Result<Rules> {
        let mut rules = self.0.rules(version.split('+').next().unwrap_or(version), vars)?;
        (rules.version, rules.node_build) = (version.to_owned(), Version::build(version));
        rules.routes_pods = false;
        Ok(rules)
    }

    fn inventory<'a>(&self, cluster: &'a Cluster, joining: &[&Host]) -> Inventory<'a> {
        self.0.inventory(cluster, joining)
    }

    fn toolchain(&self, cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
        self.0.toolchain(cluster, workspace)
    }

    fn playbooks(&self, job: &Job) -> Result<Vec<Playbook>> {
        let file = match job.operation {
            Operation::Install | Operation::AddMaster | Operation::AddNodes => "install.yml",
            Operation::Regroup => "regroup.yml",
            Operation::Upgrade => "upgrade.yml",
            Operation::Clean | Operation::Uninstall => "uninstall.yml",
            _ => return Ok(Vec::new()),
        };
        Ok(vec![Playbook::new(file).limit(job.names())])
    }

    fn access(&self, cluster: &Cluster) -> Option<Access> {
        self.0.access(cluster)
    }
}

/// Like a real playbook, it knows only its inventory. Only `install.yml` is ever run.
pub fn play(world: &mut World, invocation: &Invocation) -> Result<()> {
    assert_eq!(invocation.playbook.file, "install.yml");
    let hosts = Hosts::read(&std::fs::read_to_string(invocation.inventory)?);
    for host in &invocation.playbook.limit {
        let machine = world.reach(host).with_context(|| format!("{host} is unreachable"))?.clone();
        if machine.install.is_some() {
            continue;
        }
        if world.clusters.is_empty() {
            world.clusters.push(Kube::default());
        }
        let install = Install {
            cluster: 0,
            node: hosts.own[host]["kube_node_name"].clone(),
            is_master: hosts.groups["masters"].contains(host),
            version: hosts.shared["kube_version"].clone(),
            endpoint: hosts.shared["kube_api_host"].clone(),
        };
        world.admit(&machine.name, install);
    }
    Ok(())
}
