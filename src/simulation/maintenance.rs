//! What the scripts for reboots, certificates and etcd's version do on a simulated machine.

use super::scripts::{Call, Printed};
use super::world::{BootFault, Machine, World};

/// `None` for any other command.
pub fn answer(
    world: &mut World,
    machine: &Machine,
    script: &str,
) -> Option<Result<String, String>> {
    let (name, has) = (machine.name.as_str(), |words: &str| script.contains(words));
    let yes_if = |is_so: bool| if is_so { "yes".to_owned() } else { String::new() };
    Some(Ok(if script.starts_with("cat /proc/sys/kernel/random/boot_id") {
        machine.boot_id()
    } else if has("/run/reboot-required") {
        yes_if(machine.asks_for_reboot)
    } else if script.starts_with("flock -n") {
        String::new()
    } else if script.starts_with("users_command=false") {
        return Some(Err("it exited with 1".into()));
    } else if script.starts_with("users_command=") {
        done(world, "run", name)
    } else if has("shutdown -r now") {
        reboot(world, machine)
    } else {
        return None;
    }))
}

pub fn renew(call: &mut Call) -> Printed {
    call.own().has_expired_certificates = false;
    call.did("renew")
}

pub fn certify(call: &mut Call) -> Printed {
    call.own().has_expired_kubelet = false;
    call.did("certify")
}

pub fn replace_etcd(call: &mut Call) -> Printed {
    call.world.stop_member(call.machine);
    call.own().etcd_version = Some(call.text("ETCD_VERSION").to_owned());
    call.did("etcd")
}

pub fn reboot(world: &mut World, machine: &Machine) -> String {
    let name = machine.name.as_str();
    if let Some(cluster) = machine.cluster() {
        let kube = &world.clusters[cluster];
        let is_drained = kube.nodes.iter().any(|node| node.name == name && node.is_drained);
        if world.works(machine) && !is_drained {
            world.harms.push(format!("{name} was rebooted with its pods"));
        }
    }
    world.stop_member(machine);
    let machine = world.machine_mut(name);
    machine.boots += 1;
    (machine.lock, machine.asks_for_reboot) = (None, false);
    machine.is_on = machine.boot_fault != Some(BootFault::StaysOff);
    done(world, "reboot", name)
}

fn done(world: &mut World, verb: &str, name: &str) -> String {
    world.did(format!("{verb} {name}"));
    String::new()
}
