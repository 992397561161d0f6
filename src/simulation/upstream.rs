//! A variant that, like Kubespray, k3s and OpenShift, has settings that only its playbooks pass on.

use anyhow::Result;

use crate::config::{Cluster, Host, Rules, Vars, Version};
use crate::inventory::Inventory;
use crate::variants::{
    self, Access, Job, Operation, Playbook, Profile, Toolchain, Variant, Workspace,
};

/// In all else it is the built-in one, whose playbooks the world knows.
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
            settings: None,
            addons: None,
            maintenance: None,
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
        match job.operation {
            Operation::Regroup => Ok(vec![Playbook::new("regroup.yml")]),
            _ => self.0.playbooks(job),
        }
    }

    fn access(&self, cluster: &Cluster) -> Option<Access> {
        self.0.access(cluster)
    }
}
