//! Joining hosts.

use super::{Adding, Choice, Planner};
use crate::config::Host;
use crate::plan::{Action, ChangeKind, Guard, Refusable, Seat};
use crate::report::Finding;
use crate::variants::Operation;

impl<'a> Planner<'a> {
    /// Early, since no wait ends while hosts cannot reach each other or the API.
    pub(super) fn clear_the_way(&mut self, choice: &Choice<'a>) -> Refusable<()> {
        if matches!(self.request.adding, Adding::Nothing) {
            return Ok(());
        }
        self.open_firewalls(&choice.joining);
        if choice.mends_balancer {
            self.mend_balancer()?;
        }
        self.mend_local_balancers(&choice.unbalanced)
    }

    pub(super) fn add(&mut self, choice: &Choice<'a>) -> Refusable<()> {
        if matches!(self.request.adding, Adding::Nothing) {
            return Ok(());
        }
        let roster = self.roster;
        let joining = &choice.joining;
        if choice.moves_endpoint {
            self.move_endpoint()?;
        }
        let (control_plane, nodes): (Vec<&Host>, Vec<&Host>) =
            joining.iter().copied().partition(|host| roster.is_control_plane(host));
        for host in control_plane {
            self.add_to_control_plane(host)?;
        }
        for host in &nodes {
            self.mark_joined(host);
        }
        self.course.play(Operation::AddNodes, &nodes, None)?;
        self.course.note_renames(joining);

        // What follows also finishes a join that was interrupted after the host itself was done.
        let joining: std::collections::HashSet<usize> =
            joining.iter().map(|host| host.index).collect();
        let mut fresh = self.course.nodes_inside();
        fresh.retain(|host| {
            let was_interrupted =
                roster.is_unfinished(host) && roster.is_up(host) && !self.course.is_leaving(host);
            joining.contains(&host.index) || was_interrupted
        });
        for host in fresh.iter().filter(|host| !joining.contains(&host.index)) {
            self.course.note_change(host, ChangeKind::Changed, "its interrupted join is finished");
        }
        // The balancer of one that was interrupted shows as stale, and has been mended above.
        let has_new_master =
            fresh.iter().any(|host| host.is_master() && joining.contains(&host.index));
        if has_new_master {
            self.balance()?;
        }
        if choice.changes_virtual_ip {
            self.change_virtual_ip()?;
        } else if has_new_master || !choice.stale_keepers.is_empty() {
            self.mend_virtual_ip(&choice.stale_keepers)?;
        }
        if !self.request.skips_labels {
            self.course.push(Action::Configure(self.wanted.topology().clone()), &fresh);
        }
        let mut misrouted = self.course.nodes_inside();
        misrouted.retain(|host| !self.course.is_leaving(host) && self.has_stale_routes(host));
        for host in &misrouted {
            let detail = if roster.admits_other_clients(host) {
                roster.describe_pod_clients()
            } else {
                "its pod network is brought up to date".to_owned()
            };
            self.course.note_change(host, ChangeKind::Changed, detail);
        }
        if !fresh.is_empty() || !misrouted.is_empty() {
            self.route()?;
        }
        Ok(())
    }

    /// A new host cannot even join through a closed one.
    fn open_firewalls(&mut self, joining: &[&Host]) {
        let mut openings = self.course.openings(joining);
        if joining.is_empty() {
            openings.retain(|(host, wanted)| {
                let present = self.roster.facts(host).and_then(|facts| facts.openings.as_ref());
                present != Some(&wanted.digest) && !self.course.is_leaving(host)
            });
            for (host, _) in &openings {
                self.course.note_change(
                    host,
                    ChangeKind::Changed,
                    "its firewall is opened to the cluster",
                );
            }
        }
        self.course.open_firewalls(openings);
    }

    fn add_to_control_plane(&mut self, host: &'a Host) -> Refusable<()> {
        let roster = self.roster;
        let name = host.connect_to().to_owned();
        self.course.snapshot();
        let is_master_already = roster.is_serving(host) && !roster.is_unfinished(host);
        let lacks_only_member =
            roster.lacks_member(host) && (is_master_already || !host.is_master());
        let operation = if lacks_only_member {
            Operation::AddEtcd
        } else if host.is_master() {
            Operation::AddMaster
        } else if roster.member(host).is_some() && host.is_node() {
            Operation::AddNodes
        } else {
            Operation::AddEtcd
        };
        self.mark_joined(host);
        self.course.play(operation, &[host], Some(Guard::Add(name.clone())))?;
        if host.is_etcd_member(roster.cluster.topology()) {
            let seats = &mut self.course.seats;
            seats.retain(|seat| !seat.is_on(&name));
            seats.push(Seat {
                host: Some(name.clone()),
                name,
                is_learner: false,
                is_healthy: true,
            });
            if seats.len() == 2 {
                self.warn_of_two_members(host);
            }
        }
        self.course.await_health(&[]);
        if self.course.is_leaving(self.course.lead) && host.is_master() {
            self.course.lead = host;
        }
        Ok(())
    }

    fn warn_of_two_members(&mut self, second: &Host) {
        let message = format!(
            "from when {} joins etcd until a third member has, the loss of either stops the cluster",
            second.connect_to()
        );
        let finding = Finding::warning("two-members", message);
        self.course.notes.push(
            finding.fix("keep both machines up; should one be lost, the way back is `ooinstall restore`, from the snapshot that is taken first"),
        );
    }

    fn mark_joined(&mut self, host: &Host) {
        self.course.enter(host);
        self.course.expect_health(host);
        self.course.note_parts(host, ChangeKind::Added, self.wanted);
    }

    /// As on a host that was down while another joined or left, or after an edit of the network's
    /// settings.
    fn has_stale_routes(&self, host: &Host) -> bool {
        let (Some(routes), Some(product)) =
            (self.roster.pod_routes(host), self.roster.product(host))
        else {
            return false;
        };
        let tuning = &self.roster.cluster.rules().network_tuning;
        let is_mistuned = tuning.is_some() && product.network_tuning != *tuning;
        routes.missing.is_some()
            || routes.has_stale
            || is_mistuned
            || self.roster.admits_other_clients(host)
    }
}
