//! Workers whose machines came back blank: the old node goes, and they join like new hosts.

use super::Planner;
use crate::config::Host;
use crate::observed::Presence;
use crate::plan::{Action, ChangeKind, Roster};

impl Roster<'_> {
    /// Whether the host is a worker with a blank machine, whose node no other machine can be
    /// running.
    pub(in crate::plan) fn can_rejoin(&self, host: &Host) -> bool {
        let Some((node, facts)) = self.node(host).zip(self.facts(host)) else { return false };
        if self.presence(host) != Presence::Blank || self.is_control_plane(host) || node.is_master()
        {
            return false;
        }
        // A node stays Ready for a while after its kubelet has gone.
        let has_its_address =
            node.address.is_some_and(|address| facts.interface_with(address).is_some());
        let recorded = self.record.identity(host).and_then(|identity| identity.node.as_ref());
        has_its_address || !node.is_ready && recorded == Some(&node.name)
    }

    /// What to do about a host that the cluster has, and whose machine is blank.
    pub(in crate::plan) fn advice_on_blank(&self, host: &Host) -> String {
        let name = host.connect_to();
        if self.can_rejoin(host) {
            return "`ooinstall apply` joins it again, as the config has it".into();
        }
        let removal = format!(
            "run `ooinstall remove --dead {name}`, put its entry back into the config, and run \
             `ooinstall apply`"
        );
        if self.is_control_plane(host) {
            return format!("if the machine was replaced, {removal}");
        }
        if self.node(host).is_some_and(|node| node.is_ready) {
            return "its node is Ready at an address that this machine lacks: check its \
                    `connect_to`. If the old machine is gone, `ooinstall apply` joins this one once \
                    that node is NotReady"
                .into();
        }
        format!("its node may be another machine's; if that is gone for good, {removal}")
    }
}

impl Planner<'_> {
    /// Early, like the removal of dead hosts, since a node that is down holds up other steps.
    pub(super) fn delete_old_nodes(&mut self, joining: &[&Host]) {
        let mut hosts = joining.to_vec();
        hosts.retain(|host| self.roster.can_rejoin(host));
        self.course.push(Action::DeleteNode, &hosts);
        for host in hosts {
            let detail = "its machine is blank, so its old node is deleted";
            self.course.note_change(host, ChangeKind::Changed, detail);
            self.course.leave(host);
        }
    }
}
