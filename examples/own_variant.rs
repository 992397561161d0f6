//! The whole ooinstall command line, with one more product on offer.
//!
//!     cargo run --example own_variant -- -c nomad.yml -u init --variant nomad --master a --node b

use std::process::ExitCode;

use anyhow::{Context, Result};
use ooinstall::{
    Cluster, Host, Inventory, Job, Operation, Playbook, Profile, Role, Rules, Toolchain, Variant,
    Vars, Workspace,
};

struct Nomad;

impl Variant for Nomad {
    fn profile(&self) -> Profile {
        Profile::new("nomad", "Nomad, through our own playbooks", &["1.9"])
    }

    fn rules(&self, version: &str, _vars: &Vars) -> Result<Rules> {
        let mut rules = Rules::new(version);
        rules.allows_storage = false;
        rules.groups = &["servers", "clients"];
        Ok(rules)
    }

    fn inventory<'a>(&self, cluster: &'a Cluster, _joining: &[&Host]) -> Inventory<'a> {
        let mut inventory = Inventory::new(cluster, "nomad");
        inventory.role_group("servers", &Role::Master, Host::is_master);
        inventory.role_group("clients", &Role::Node, |host| {
            host.is_schedulable_node(cluster.topology())
        });
        inventory.derive("nomad_version", cluster.version());
        inventory
    }

    fn toolchain(&self, _cluster: &Cluster, workspace: &Workspace) -> Result<Toolchain> {
        Ok(Toolchain::new(workspace.checkout.context("name the folder of site.yml with -a")?))
    }

    fn playbooks(&self, job: &Job) -> Result<Vec<Playbook>> {
        match job.operation {
            Operation::Install => Ok(vec![Playbook::new("site.yml")]),
            _ => Err(job.unsupported("do more than install", "run the playbook by hand")),
        }
    }
}

fn main() -> ExitCode {
    ooinstall::run(vec![Box::new(Nomad)])
}
