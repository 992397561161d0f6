mod addons;
mod adoption;
mod advice;
mod dns;
mod edits;
mod encrypted_backups;
mod etcd_lead;
mod evaluation;
mod faults;
mod file_changes;
mod fronts;
mod guards;
mod identity;
mod maintenance;
mod members;
mod names;
mod old_configs;
mod pod_network;
mod property;
mod rebuilding;
mod record;
mod recovery;
mod runs;
mod settings;
mod trust;
mod workloads;

use super::operator::{Operator, config};
use super::world::{EtcdMember, NEW, OLD, World};

const THREE_MASTERS: &str = "lb m1 m2 m3 w1";

fn installed(hosts: &str) -> Operator {
    let operator = Operator::new(World::new(), hosts);
    operator.run("install").succeeds();
    operator
}

/// A cluster with no record, whose settings need not be compared.
fn world_with_lists(hosts: &str) -> World {
    let (mut world, listed) = (World::with(hosts), installed(hosts));
    for machine in &mut world.machines {
        machine.lists.clone_from(&listed.world().machine(&machine.name).lists);
    }
    world
}

/// Returns the words that restore it.
fn back_up(operator: &Operator) -> String {
    let file = operator.path("backup.tar").display().to_string();
    assert_eq!(operator.run(&format!("backup -o {file}")).succeeds().effects, [""; 0]);
    format!("restore {file}")
}

fn with_empty_folder(operator: &Operator) -> Operator {
    let colleague = operator.colleague("");
    std::fs::remove_file(colleague.path(colleague.file)).unwrap();
    colleague
}

fn add(operator: &Operator, line: &str) {
    operator.edit("  hosts:", &format!("  {line}\n  hosts:"));
}
