//! Which etcd cluster a simulated master is of, its fence, and etcd's alarm.

use super::world::{Machine, World};
use crate::observed::log_of_cluster;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemberState {
    /// The cluster whose keys it has, if its data is another's.
    pub authority: Option<usize>,
    pub restored_at: u32,
    pub is_stopped_by_fence: bool,
    pub lacks_fence: bool,
    pub quota: Option<u64>,
}

impl World {
    /// The power of these masters of the first cluster is cut. They keep its data as it is now.
    pub fn cut_off(&mut self, names: &[&str]) -> impl FnOnce(&mut Self) + use<> {
        let (data, names) = (self.clusters[0].clone(), names.join(" "));
        names.split(' ').for_each(|name| self.machine_mut(name).is_on = false);
        move |world| {
            world.clusters.push(data);
            let cluster = world.clusters.len() - 1;
            for name in names.split(' ') {
                let machine = world.machine_mut(name);
                machine.is_on = true;
                machine.member.authority = Some(0);
                machine.install.as_mut().unwrap().cluster = cluster;
            }
        }
    }
}

pub fn detect(machine: &Machine) -> Vec<String> {
    let Some(install) = machine.install.as_ref().filter(|install| install.is_master) else {
        return Vec::new();
    };
    let own = &machine.member;
    let mut lines = vec![
        format!("etcd_log={}", log_of_cluster(0xc0 + install.cluster as u64)),
        format!("etcd_restored={}", own.restored_at),
    ];
    lines.extend(own.is_stopped_by_fence.then(|| "etcd_left_out=yes".into()));
    lines.extend(own.lacks_fence.then(|| "etcd_lacks_fence=yes".into()));
    lines.extend(own.quota.map(|bytes| format!("etcd_quota={bytes}")));
    lines
}

/// `None` for any other script.
pub fn answer(
    world: &mut World,
    machine: &Machine,
    script: &str,
) -> Option<Result<String, String>> {
    let (name, has) = (machine.name.as_str(), |words: &str| script.contains(words));
    let variable = |name: &str| {
        let script = &shlex::split(script).unwrap()[2];
        let (_, rest) = script.split_once(&format!("\n{name}=")).unwrap();
        shlex::Shlex::new(rest).next().unwrap()
    };
    let latest = world.machines.iter().map(|machine| machine.member.restored_at).max()?;
    if has("with the quota QUOTA") {
        world.stop_member(machine);
    }
    let own = world.machine_mut(name);
    let verb = if has("# Gives this master its fence") {
        own.member.lacks_fence = false;
        "fence"
    } else if has("# Notes when this master") {
        let quota = own.member.quota;
        own.member = MemberState { restored_at: latest + 1, quota, ..MemberState::default() };
        if let (Some(cluster), Some(install)) = (machine.member.authority, &mut own.install) {
            install.cluster = cluster;
        }
        return Some(Ok(String::new()));
    } else if has("# Stops a master that the cluster has left out") {
        own.member.is_stopped_by_fence = true;
        "shut"
    } else if has("send to SERVERS and no others") {
        let servers = variable("SERVERS");
        let addresses = servers.lines().map(|line| line.split([' ', ':']).nth(1).unwrap().into());
        if variable("IS_LOCAL") == "true" {
            own.local_backends = Some(addresses.collect());
        } else {
            own.backends = addresses.collect();
        }
        "point"
    } else if has("with the quota QUOTA") {
        own.member.quota = variable("QUOTA").parse().ok();
        "quota"
    } else if has("now that every member has room") {
        world.clusters[machine.cluster()?].is_full = false;
        "disarm"
    } else {
        return None;
    };
    world.did(format!("{verb} {name}"));
    Some(Ok(String::new()))
}
