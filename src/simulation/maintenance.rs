//! What the scripts for reboots, certificates and etcd's version do on a simulated machine.

use super::world::{BootFault, Machine, World};

/// `None` for any other script.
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
    } else if has("-checkend 3600") {
        yes_if(machine.has_expired_kubelet)
    } else if script.starts_with("users_command=false") {
        return Some(Err("it exited with 1".into()));
    } else if script.starts_with("users_command=") {
        done(world, "run", name)
    } else if has("# Pulls the image of ETCD_VERSION") {
        String::new()
    } else if let Some((_, rest)) = script.split_once("\nETCD_VERSION=") {
        world.stop_member(machine);
        world.machine_mut(name).etcd_version = rest.lines().next().map(str::to_owned);
        done(world, "etcd", name)
    } else if has("shutdown -r now") {
        reboot(world, machine)
    } else if has("kubeadm certs renew all") {
        world.machine_mut(name).has_expired_certificates = false;
        done(world, "renew", name)
    } else if has("s_client") {
        if world.served_by(machine).is_none() {
            return Some(Err("it does not serve".into()));
        }
        "2030-01-01 00:00 UTC".into()
    } else if has("-x509toreq") || has("-CAkey") {
        "pem".into()
    } else if has("openssl pkey") {
        world.machine_mut(name).has_expired_kubelet = false;
        done(world, "certify", name)
    } else {
        return None;
    }))
}

fn reboot(world: &mut World, machine: &Machine) -> String {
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
