//! Who leaves: the hosts that the user names, and strays under `--prune`.

use super::Choice;
use crate::config::{Host, Role};
use crate::observed::Presence;
use crate::plan::{Refusable, refuse};
use crate::report::{Finding, list};

const NAME_THE_MEMBER: &str =
    "set the `ip` of each control-plane host to the address in its etcd member's peer URL";

impl Choice<'_> {
    pub(super) fn choose_named_removals(&mut self) -> Refusable<()> {
        for host in self
            .roster
            .cluster
            .hosts()
            .iter()
            .filter(|host| self.request.leaving.contains(host.connect_to()))
        {
            self.refuse_unsafe_removal(host)?;
            if self.might_be_a_stray(host) {
                self.forgotten.push(host);
            } else {
                self.leaving.push(host);
            }
        }
        Ok(())
    }

    fn refuse_unsafe_removal(&self, host: &Host) -> Refusable<()> {
        let (roster, request, name) = (self.roster, self.request, host.connect_to());
        if host.has(&Role::Balancer) {
            let finding = Finding::error("cannot-remove", format!("{name} is the load balancer"));
            return refuse(
                finding.fix("replace or delete it in the config, and run `ooinstall apply`"),
            );
        }
        if !roster.is_joining_kind(host) {
            return Ok(());
        }
        if !request.are_dead
            && let Some(why) = roster.silence(host)
        {
            let finding = Finding::error("unreachable", format!("{name} cannot be cleaned: {why}"));
            return refuse(
                finding
                    .fix(format!("if it is gone for good, run `ooinstall remove --dead {name}`")),
            );
        }
        if request.are_dead && roster.is_up(host) {
            let finding = Finding::error("not-dead", format!("{name} answers and is healthy"));
            return refuse(
                finding.fix("remove it without --dead, so that it is drained and cleaned"),
            );
        }
        if request.are_dead
            && let Some(node) = roster.node(host).filter(|node| node.is_ready)
            && let Some(expected) = roster.expected_name(host)
            && !expected.eq_ignore_ascii_case(&node.name)
        {
            let message = format!(
                "{name} should be the node {expected}, but the node at its address is {}, and Ready",
                node.name
            );
            let fix = format!(
                "if {expected} is gone, take the host out of the config by hand; otherwise correct its `hostname`"
            );
            return refuse(Finding::error("other-machine", message).fix(fix));
        }
        // No switch drops what may be a healthy member.
        if self.is_unidentified(host) && roster.etcd_health(host).is_ok() {
            let message =
                format!("{name} runs a healthy etcd, and no member is known to be its own");
            return refuse(Finding::error("unidentified-host", message).fix(NAME_THE_MEMBER));
        }
        if self.might_be_a_stray(host) && !request.ignores_unidentified_hosts {
            let finding = Finding::error(
                "unidentified-host",
                format!("cannot tell which of the cluster's nodes is {name}"),
            );
            return refuse(finding.fix(
                "give it its `hostname` in the config; or pass --unidentified-hosts ignore, to edit the config only",
            ));
        }
        Ok(())
    }

    /// Whether a configured host has no node or member, while one that the config seems to lack
    /// could be its own.
    pub(super) fn might_be_a_stray(&self, host: &Host) -> bool {
        self.is_unidentified(host) && self.roster.has_outsiders()
    }

    fn is_unidentified(&self, host: &Host) -> bool {
        let roster = self.roster;
        if host.is_stray || !roster.is_joining_kind(host) {
            return false;
        }
        // Its etcd works, so it is one of the members.
        if roster.lacks_member(host) && roster.etcd_health(host).is_ok() {
            return true;
        }
        if roster.is_inside(host) {
            return false;
        }
        let has_known_name =
            roster.record.identity(host).is_some_and(|identity| identity.node.is_some())
                || roster.product(host).is_some_and(|product| product.node.is_some());
        match roster.presence(host) {
            Presence::Unknown | Presence::Foreign => !has_known_name,
            Presence::Installed => !has_known_name && !roster.is_unfinished(host),
            Presence::Blank | Presence::Traces => false,
        }
    }

    pub(super) fn choose_pruning(&mut self) {
        let hosts = self.roster.cluster.hosts();
        let strays: Vec<&Host> = hosts.iter().filter(|host| host.is_stray).collect();
        if strays.is_empty() {
            return;
        }
        let names = list(strays.iter().map(|stray| stray.connect_to()));
        if !self.request.prunes {
            let finding = Finding::note(
                "stray-node",
                format!("in the cluster but not in the config: {names}"),
            );
            self.notes.push(finding.fix("`ooinstall apply --prune` removes them"));
            return;
        }
        let unidentified: Vec<&Host> =
            hosts.iter().filter(|host| self.might_be_a_stray(host)).collect();
        // No switch prunes what may be the healthy member of a configured host.
        let has_working_etcd =
            unidentified.iter().any(|host| self.roster.etcd_health(host).is_ok());
        let is_waived = self.request.ignores_unidentified_hosts && !has_working_etcd;
        if unidentified.is_empty() || is_waived {
            self.leaving.extend(strays);
            return;
        }
        let unidentified = list(unidentified.iter().map(|host| host.connect_to()));
        let message = format!(
            "not pruning {names}: {unidentified} cannot be identified, and might be that machine"
        );
        let fix = if has_working_etcd {
            NAME_THE_MEMBER
        } else {
            "pass --unidentified-hosts ignore if you are sure that it is not"
        };
        self.holds.push(Finding::warning("unidentified-host", message).fix(fix));
    }
}
