//! Joining hosts, and what must follow a join.

use super::{Adding, Planner};
use crate::config::{Host, Role, TWO_MASTERS, Version};
use crate::observed::Member;
use crate::plan::{Action, ChangeKind, Guard, Refusable};
use crate::report::{Finding, list};
use crate::variants::Operation;

impl<'a> Planner<'a> {
    pub(super) fn choose_joining(&mut self) -> Refusable<Vec<&'a Host>> {
        let (roster, request) = (self.roster, self.request);
        let is_asked_for = |host: &&Host| match &request.adding {
            Adding::Nothing => false,
            Adding::Only(names) => names.contains(host.connect_to()),
            Adding::Missing => !request.strays.contains(host.connect_to()),
        };
        let mut joining = Vec::new();
        for host in self.cluster.hosts().iter().filter(is_asked_for).filter(|host| roster.is_recorded_kind(host)) {
            match self.doubt(host) {
                Some(why) if matches!(request.adding, Adding::Only(_)) => {
                    return Err(Box::new(
                        Finding::error("cannot-add", format!("{} cannot be added: {why}", host.connect_to()))
                            .fix("see `ooinstall preflight`"),
                    ));
                }
                Some(why) => self.hold_unidentified(host, &why),
                None if self.needs_joining(host)? => joining.push(host),
                None => {}
            }
        }
        let unreadable: Vec<&str> =
            roster.unclaimed.iter().filter(|node| !node.is_readable()).map(|node| node.name.as_str()).collect();
        if !joining.is_empty() && !unreadable.is_empty() && !request.ignores_unidentified_nodes {
            let held = list(joining.drain(..).map(Host::connect_to));
            let hold = Finding::warning(
                "unidentified-node",
                format!(
                    "not adding {held}: the record of the node {} cannot be read, and it might be that machine",
                    list(unreadable)
                ),
            );
            self.plan.holds.push(hold.fix("delete the node if it is stale, or pass --unidentified-nodes ignore"));
        }
        Ok(joining)
    }

    /// Our own unfinished work is no mystery.
    pub(super) fn doubt(&self, host: &Host) -> Option<String> {
        self.roster.doubt(host, self.has_strays() && !self.is_unfinished(host))
    }

    fn hold_unidentified(&mut self, host: &Host, why: &str) {
        let finding =
            Finding::warning("unidentified-host", format!("cannot tell whether this host is in the cluster: {why}"))
                .on(host.connect_to());
        if self.request.ignores_unidentified_hosts {
            self.plan.notes.push(finding);
        } else {
            self.plan.holds.push(
                finding.fix("bring it back, give it its `hostname` in the config, or pass --unidentified-hosts ignore"),
            );
        }
    }

    fn needs_joining(&self, host: &Host) -> Refusable<bool> {
        let roster = self.roster;
        let is_unfinished = self.is_unfinished(host);
        let refuse = |message: &str, fix: String| {
            Err(Box::new(Finding::error("cannot-change", message).on(host.connect_to()).fix(fix)))
        };
        let labels_masters =
            || self.cluster.masters().any(|master| roster.node(master).is_some_and(|node| node.is_master()));
        match roster.node(host) {
            _ if roster.facts(host).is_none() => Ok(false),
            _ if is_unfinished && !(self.roster.is_up(host) && roster.is_installed(host)) => Ok(true),
            _ if roster.is_inside(host) && !roster.is_installed(host) => refuse(
                "the cluster already has a record under this host's name or address, but the machine is blank",
                format!(
                    "if the machine was replaced, run `ooinstall remove --dead {}` and add it again",
                    host.connect_to()
                ),
            ),
            Some(node) if node.is_master() != host.is_master() && !is_unfinished && labels_masters() => refuse(
                "a node cannot become a master in place, nor a master a node",
                format!("restore its roles, run `ooinstall remove {}`, and add it again", host.connect_to()),
            ),
            node => Ok(node.is_none() && host.has_kubelet(self.cluster.topology())
                || self.lacks_member(host)
                || !roster.is_inside(host)),
        }
    }

    fn lacks_member(&self, host: &Host) -> bool {
        host.is_etcd_member(self.cluster.topology())
            && self.roster.live.etcd.is_ok()
            && self.roster.member(host).is_none()
    }

    pub(super) fn refuse_bad_start(&self, joining: &[&Host]) -> Refusable<()> {
        if self.wanted.has_fragile_pair() && joining.iter().any(|host| host.is_master() && !self.is_inside[host.index])
        {
            return Err(Box::new(
                Finding::error(TWO_MASTERS, "this would leave two masters, which are less safe than one")
                    .fix("add two at once, to make three"),
            ));
        }
        let wanted = Version::parse(&self.cluster.rules().node_version);
        let running = self.roster.node(self.lead).and_then(|node| Version::parse(node.version.as_deref()?));
        match wanted.zip(running) {
            Some((wanted, running))
                if !wanted.covers(running)
                    && !joining.is_empty()
                    && self.request.upgrading == super::Upgrading::Nothing =>
            {
                let finding = Finding::error(
                    "version-differs",
                    format!("the cluster runs {running}, but new hosts would get {wanted}"),
                );
                Err(Box::new(finding.fix("finish the upgrade first, or correct `variant_version`")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn add(&mut self, joining: &[&'a Host]) -> Refusable<()> {
        if matches!(self.request.adding, Adding::Nothing) {
            return Ok(());
        }
        self.open_firewalls(joining);
        self.move_endpoint()?;
        let (control_plane, nodes): (Vec<&Host>, Vec<&Host>) =
            joining.iter().partition(|host| host.is_master() || self.lacks_member(host));
        for host in &control_plane {
            self.add_to_control_plane(host)?;
        }
        nodes.iter().for_each(|host| self.admit(host));
        self.push(Action::Playbooks(Operation::AddNodes), &nodes);
        self.plan.note_renames(self.cluster, self.profile, self.roster.survey, joining.iter().copied());

        // These also finish a join that was interrupted after the host itself was done.
        let is_unfinished = |host: &&Host| {
            self.journal.unfinished.contains(host.connect_to())
                && self.roster.is_up(host)
                && !self.is_leaving[host.index]
        };
        let fresh: Vec<&Host> = self
            .nodes_inside()
            .filter(is_unfinished)
            .chain(joining.iter().copied())
            .filter(|host| host.has_kubelet(self.cluster.topology()))
            .collect();
        if fresh.iter().any(|host| host.is_master()) {
            self.balance();
        }
        self.push(Action::Configure, &fresh);
        if !fresh.is_empty() || self.has_stale_routes() {
            self.route();
        }
        Ok(())
    }

    /// Before anything else, since a new host cannot even join through a closed one.
    fn open_firewalls(&mut self, joining: &[&Host]) {
        let mut hosts = self.firewalled(joining);
        if joining.is_empty() {
            hosts.retain(|host| !self.request.firewalls[host.connect_to()] && !self.is_leaving[host.index]);
            for host in &hosts {
                self.plan.record(host, ChangeKind::Changed, "its firewall is opened to the cluster".into());
            }
        }
        self.push(Action::Firewall, &hosts);
    }

    fn add_to_control_plane(&mut self, host: &'a Host) -> Refusable<()> {
        self.snapshot();
        let is_master_already = self.roster.is_serving(host) && !self.is_unfinished(host);
        let operation = if host.is_master() && !is_master_already { Operation::AddMaster } else { Operation::AddEtcd };
        let name = host.connect_to().to_owned();
        self.push_guarded(Action::Playbooks(operation), &[host], Guard::Add(name.clone()))?;
        if host.is_etcd_member(self.cluster.topology()) {
            self.members.retain(|member| member.host.as_ref() != Some(&name));
            self.members.push(Member {
                name: name.clone(),
                address: name.clone(),
                is_learner: false,
                host: Some(name),
                health: Ok(()),
            });
        }
        self.admit(host);
        self.await_control_plane();
        if self.is_leaving[self.lead.index] && host.is_master() {
            self.lead = host;
        }
        Ok(())
    }

    fn admit(&mut self, host: &Host) {
        self.is_inside[host.index] = true;
        self.plan.down.remove(host.connect_to());
        self.plan.record_parts(host, ChangeKind::Added, &self.wanted);
    }

    fn move_endpoint(&mut self) -> Refusable<()> {
        let wanted = self.wanted.api_url();
        let endpoints: Vec<_> =
            self.cluster.masters().filter_map(|master| self.roster.product(master)?.endpoint.as_ref()).collect();
        let has_new_balancer = match (&self.request.adding, self.cluster.balancer()) {
            (Adding::Only(names), Some(balancer)) => names.contains(balancer.connect_to()),
            _ => false,
        };
        if endpoints.iter().all(|endpoint| Some(*endpoint) == wanted.as_ref())
            && !(endpoints.is_empty() && has_new_balancer)
        {
            self.mend_balancer();
            return Ok(());
        }
        let hosts: Vec<&Host> = self.nodes_inside().collect();
        if let Some((host, why)) = hosts
            .iter()
            .filter(|host| !self.is_leaving[host.index])
            .find_map(|host| Some((host, self.roster.silence(host)?)))
        {
            let finding = Finding::error(
                "cannot-change",
                format!("the API's address can change only while every host answers, but {why}"),
            );
            return Err(Box::new(
                finding.on(host.connect_to()).fix("bring it back, or take it out with `ooinstall remove --dead`"),
            ));
        }
        if let Some(balancer) = self.cluster.managed_hosts().find(|host| host.has(&Role::Balancer)) {
            self.plan.record_parts(balancer, ChangeKind::Added, self.cluster);
        }
        let hosts: Vec<&Host> = hosts.into_iter().filter(|host| self.roster.facts(host).is_some()).collect();
        let detail =
            format!("reaches the API at {}; its kubelet restarts, its pods do not", wanted.unwrap_or_default());
        hosts.iter().for_each(|host| self.plan.record(host, ChangeKind::Changed, detail.clone()));
        self.snapshot();
        self.balance();
        self.push(Action::Playbooks(Operation::MoveEndpoint), &hosts);
        self.await_control_plane();
        Ok(())
    }

    /// The masters answer and the balancer does not, as when its machine was rebuilt.
    fn mend_balancer(&mut self) {
        let is_broken = matches!(self.roster.live.balancer, Some(Err(_)));
        if let Some(balancer) =
            self.cluster.balancer().filter(|balancer| is_broken && self.roster.facts(balancer).is_some())
        {
            self.plan.record_parts(balancer, ChangeKind::Reinstalled, self.cluster);
            self.balance();
        }
    }

    /// As on a host that was down while another joined or left, or after an edit of the network's settings.
    fn has_stale_routes(&self) -> bool {
        let tuning = &self.cluster.rules().network_tuning;
        self.nodes_inside().any(|host| {
            let Some(routes) = self.roster.pod_routes(host) else { return false };
            let is_mistuned =
                tuning.is_some() && self.roster.product(host).is_some_and(|own| own.network_tuning != *tuning);
            !routes.missing.is_empty() || routes.has_stale || is_mistuned
        })
    }
}
