//! Which member of a simulated etcd leads, and what it means when one stops.

use super::scripts::{Call, Printed};
use super::world::{Machine, World};

impl World {
    /// The member that was last given the lead, or else the first that runs.
    pub fn leads(&self, machine: &Machine) -> bool {
        let Some(cluster) = machine.cluster() else { return false };
        let kube = &self.clusters[cluster];
        let is_running = |address: &str| {
            self.machines.iter().any(|other| other.address == address && self.runs_member(other))
        };
        let running = kube.members.iter().filter(|member| is_running(&member.address));
        let leader = running.min_by_key(|member| Some(member.id) != kube.leader);
        leader.is_some_and(|member| member.address == machine.address)
    }

    /// Call before the machine's etcd stops for a while.
    pub fn stop_member(&mut self, machine: &Machine) {
        self.note_if_leader_stops(machine);
        self.note_if_quorum_needs(machine);
    }

    pub fn note_if_quorum_needs(&mut self, machine: &Machine) {
        let Some(cluster) = machine.cluster().filter(|_| self.runs_member(machine)) else { return };
        let members = self.clusters[cluster].members.len();
        let others = self.running_members(cluster) - 1;
        if members > 1 && others * 2 <= members {
            self.harms.push(format!("stopping {} lost the quorum", machine.name));
        }
    }

    pub fn note_if_leader_stops(&mut self, machine: &Machine) {
        if self.leads(machine) {
            self.lead_changes.push(format!("{} stops while it leads", machine.name));
        }
    }
}

pub fn pause(call: &mut Call, is_paused: bool) -> Printed {
    call.world.paused.remove(&call.machine.name);
    call.world.paused.extend(is_paused.then(|| call.machine.name.clone()));
    Ok(String::new())
}

pub fn hand_over(call: &mut Call) -> Printed {
    let id = call.text("SUCCESSOR").parse().unwrap();
    let world = &mut *call.world;
    let kube = &mut world.clusters[call.machine.cluster().unwrap()];
    kube.leader = Some(id);
    let successor = &kube.members.iter().find(|member| member.id == id).unwrap().name;
    let paused = Vec::from_iter(world.paused.iter().map(String::as_str)).join(" ");
    world.lead_changes.push(format!("to {successor}, with {paused} paused"));
    Ok(String::new())
}
