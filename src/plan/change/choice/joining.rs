//! Who joins, and which joins must be held back or refused.

use super::{Choice, has_other_role};
use crate::config::{Host, TWO_MASTERS, Version};
use crate::observed::Presence;
use crate::plan::guards::replaced_machine;
use crate::plan::{Adding, Refusable, Upgrading, drift, refuse, running};
use crate::report::{Finding, list};

impl Choice<'_> {
    pub(super) fn choose_joining(&mut self) -> Refusable<()> {
        let (roster, request) = (self.roster, self.request);
        for host in roster
            .cluster
            .hosts()
            .iter()
            .filter(|host| !host.is_stray && roster.is_joining_kind(host))
        {
            let is_named = match &request.adding {
                Adding::Missing => false,
                Adding::Only(names) if names.contains(host.connect_to()) => true,
                Adding::Only(_) | Adding::Nothing => continue,
            };
            if roster.is_half_removed(host) {
                self.holds.push(drift::half_removed(host));
            } else if let Some(why) = self.doubt(host) {
                self.set_aside(host, &why, is_named)?;
            } else if self.needs_joining(host)? {
                self.joining.push(host);
            }
        }
        let unreadable = roster.unclaimed_nodes.iter().filter(|node| !node.is_readable());
        let unreadable: Vec<&String> = unreadable.map(|node| &node.name).collect();
        if !self.joining.is_empty() && !unreadable.is_empty() && !request.ignores_unidentified_nodes
        {
            let (held, unreadable) =
                (list(self.joining.drain(..).map(Host::connect_to)), list(unreadable));
            let message = format!(
                "not adding {held}: the record of the node {unreadable} cannot be read, and it might be that machine"
            );
            let hold = Finding::warning("unidentified-node", message);
            self.holds.push(
                hold.fix("delete the node if it is stale, or pass --unidentified-nodes ignore"),
            );
        }
        Ok(())
    }

    /// Why there is no telling whether the host must be added.
    fn doubt(&self, host: &Host) -> Option<String> {
        if !self.roster.is_inside(host)
            && let Some(why) = self.roster.silence(host)
        {
            return Some(why);
        }
        let is_foreign = self.roster.presence(host) == Presence::Foreign;
        (self.might_be_a_stray(host) && !is_foreign)
            .then(|| "it is installed, but no node or etcd member has its name or address".into())
    }

    fn set_aside(&mut self, host: &Host, why: &str, is_named: bool) -> Refusable<()> {
        if is_named {
            let finding = Finding::error(
                "cannot-add",
                format!("{} cannot be added: {why}", host.connect_to()),
            );
            return refuse(finding.fix("see `ooinstall preflight`"));
        }
        let finding = Finding::warning(
            "unidentified-host",
            format!("cannot tell whether this host is in the cluster: {why}"),
        );
        let finding = finding.on(host.connect_to());
        if self.request.ignores_unidentified_hosts {
            self.notes.push(finding);
        } else {
            self.holds.push(
                finding.fix("bring it back, give it its `hostname` in the config, or pass --unidentified-hosts ignore"),
            );
        }
        Ok(())
    }

    fn needs_joining(&self, host: &Host) -> Refusable<bool> {
        let (roster, name) = (self.roster, host.connect_to());
        let presence = roster.presence(host);
        if presence == Presence::Unknown || presence == Presence::Foreign && roster.is_inside(host)
        {
            return Ok(false);
        }
        running::refuse_foreign([host], roster.survey, roster.family)?;
        if roster.can_rejoin(host) {
            return Ok(true);
        }
        if roster.is_unfinished(host) {
            let has_come_up = roster.is_up(host) && presence == Presence::Installed;
            if !has_come_up {
                return Ok(true);
            }
        } else if presence == Presence::Blank && roster.is_inside(host) {
            return refuse(replaced_machine(roster, host));
        } else if has_other_role(roster, host) {
            let finding = Finding::error(
                "cannot-change",
                "a host cannot change between worker and control plane in place",
            );
            return refuse(finding.on(name).fix(format!(
                "restore its roles, run `ooinstall remove {name}`, and add it again"
            )));
        }
        let lacks_node = host.has_kubelet(roster.cluster.topology()) && roster.node(host).is_none();
        Ok(lacks_node || roster.lacks_member(host) || !roster.is_inside(host))
    }

    pub(super) fn refuse_bad_join(&self) -> Refusable<()> {
        let roster = self.roster;
        let adds_master =
            self.joining.iter().any(|host| host.is_master() && !roster.is_inside(host));
        if adds_master && self.wanted.has_fragile_pair() {
            let finding = Finding::error(
                TWO_MASTERS,
                "this would leave a control plane of two hosts, which is less safe than one",
            );
            return refuse(finding.fix("add two at once, to make three"));
        }
        if !self.joining.is_empty()
            && self.request.upgrading == Upgrading::Nothing
            && let Some(wanted) = Version::parse(&roster.cluster.rules().node_version)
            && let Some(running) =
                roster.node(self.lead).and_then(|node| Version::parse(node.version.as_deref()?))
            && !wanted.covers(running)
        {
            let finding = Finding::error(
                "version-differs",
                format!("the cluster runs {running}, but new hosts would get {wanted}"),
            );
            return refuse(finding.fix("finish the upgrade first, or correct `variant_version`"));
        }
        Ok(())
    }
}
