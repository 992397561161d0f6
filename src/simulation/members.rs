//! Which etcd cluster a simulated master is of, its fence, and etcd's alarm.

use super::scripts::{Call, Printed};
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

pub fn install_fence(call: &mut Call) -> Printed {
    let lacked_one = std::mem::take(&mut call.own().member.lacks_fence);
    if lacked_one { call.did("fence") } else { Ok(String::new()) }
}

pub fn note_restore(call: &mut Call) -> Printed {
    let latest =
        call.world.machines.iter().map(|machine| machine.member.restored_at).max().unwrap();
    let own = call.own();
    if let (Some(cluster), Some(install)) = (own.member.authority, &mut own.install) {
        install.cluster = cluster;
    }
    let quota = own.member.quota;
    own.member = MemberState { restored_at: latest + 1, quota, ..MemberState::default() };
    Ok(String::new())
}

pub fn stop_left_out(call: &mut Call) -> Printed {
    call.own().member.is_stopped_by_fence = true;
    call.did("shut")
}

pub fn point_balancer(call: &mut Call) -> Printed {
    let servers = call.text("SERVERS").lines();
    let addresses = servers.map(|line| line.split([' ', ':']).nth(1).unwrap().into()).collect();
    if call.is("IS_LOCAL") {
        call.own().local_backends = Some(addresses);
    } else {
        call.own().backends = addresses;
    }
    call.did("point")
}

pub fn raise_quota(call: &mut Call) -> Printed {
    call.world.stop_member(call.machine);
    call.own().member.quota = call.text("QUOTA").parse().ok();
    call.did("quota")
}

pub fn clear_alarm(call: &mut Call) -> Printed {
    call.world.clusters[call.machine.cluster().unwrap()].is_full = false;
    call.did("disarm")
}
