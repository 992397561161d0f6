//! What a host must know of the others to tell its own parts.

use super::{Host, Role, Rules};

/// The cluster's shape, counted once so that [`Host`] answers in constant time.
#[derive(Clone, Debug)]
pub struct Topology {
    pub(super) has_etcd_role: bool,
    pub(super) has_embedded_store: bool,
    pub(super) has_outside_store: bool,
    pub(super) masters_run_pods: bool,
    pub(super) masters_have_kubelets: bool,
    /// How many masters there are.
    pub masters: usize,
    /// How many nodes are not masters.
    pub dedicated_nodes: usize,
    /// How many etcd members there are.
    pub etcd_members: usize,
}

impl Topology {
    pub(super) fn of(hosts: &[Host], rules: &Rules) -> Self {
        let count = |test: &dyn Fn(&Host) -> bool| hosts.iter().filter(|host| test(host)).count();
        let (masters, dedicated_nodes) = (count(&Host::is_master), count(&Host::is_dedicated_node));
        let has_etcd_role = hosts.iter().any(|host| host.has(&Role::Etcd));
        let mut topology = Self {
            has_etcd_role,
            has_embedded_store: !has_etcd_role
                && masters == 1
                && rules.embeds_store
                && !rules.has_outside_store,
            has_outside_store: rules.has_outside_store,
            masters_run_pods: dedicated_nodes == 0 || rules.masters_always_schedulable,
            masters_have_kubelets: rules.masters_have_kubelets,
            masters,
            dedicated_nodes,
            etcd_members: 0,
        };
        topology.etcd_members = count(&|host| host.is_etcd_member(&topology));
        topology
    }

    /// How many of its masters and etcd members the cluster can lose, whichever they are.
    pub(crate) fn failures_survived(&self) -> usize {
        let spare_members = self.etcd_members.saturating_sub(Self::quorum(self.etcd_members));
        let spare_masters = self.masters.saturating_sub(1);
        if self.has_outside_store { spare_masters } else { spare_members.min(spare_masters) }
    }

    /// Whether the config spells out `etcd` on its masters, so that a new master needs it too.
    pub(crate) fn masters_are_the_etcd_hosts(hosts: &[Host]) -> bool {
        hosts.iter().any(Host::is_master)
            && hosts.iter().all(|host| host.is_master() == host.has(&Role::Etcd))
    }

    /// The healthy members that an etcd cluster of this size needs.
    pub(crate) fn quorum(members: usize) -> usize {
        members / 2 + 1
    }
}
