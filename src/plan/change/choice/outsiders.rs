//! Keeps a change from harming the hosts that stay in the cluster and are not in the config.

use indexmap::IndexSet;

use super::{Choice, has_other_role, indexes};
use crate::config::Host;
use crate::plan::guards::{OUTSIDE_CONFIG, outside_config};
use crate::plan::{Refusable, refuse};
use crate::report::{Finding, Severity, list};

impl Choice<'_> {
    /// The playbooks know only the config's hosts. So the API's address moves only if no stray
    /// stays, and the control plane changes only if no stray master does.
    pub(super) fn spare_outsiders(&mut self) -> Refusable<()> {
        let (roster, leaving) = (self.roster, indexes(&self.leaving));
        let is_control_plane = |host: &Host| roster.is_control_plane(host);
        let staying = roster
            .cluster
            .hosts()
            .iter()
            .filter(|host| !leaving.contains(&host.index) && roster.is_inside(host));
        let name = |host: &Host| host.connect_to().to_owned();

        let strays: Vec<String> = staying.clone().filter(|host| host.is_stray).map(name).collect();
        if self.moves_endpoint && !strays.is_empty() {
            let endpoint = roster.cluster.api_url().unwrap_or_default();
            self.hold_or_refuse(outside_config(
                &format!("moving the API's address to {endpoint}"),
                &strays,
            ))?;
            self.moves_endpoint = false;
            // A new host would be given the address that the cluster does not have.
            self.hold_joins(|_| true, "the move of the API's address");
        }

        let is_unlisted_master = |host: &&Host| {
            if host.is_stray {
                is_control_plane(host)
            } else {
                !host.is_master() && has_other_role(roster, host)
            }
        };
        let masters: Vec<String> = staying.filter(is_unlisted_master).map(name).collect();
        let changes_masters =
            self.leaving.iter().chain(&self.joining).any(|host| is_control_plane(host));
        let is_local = roster.cluster.has_local_balancers();
        // No playbook reaches a stray's own balancer.
        let harmed =
            if is_local { [masters.as_slice(), &strays].concat() } else { masters.clone() };
        if changes_masters && !harmed.is_empty() {
            let harmed = Vec::from_iter(IndexSet::<String>::from_iter(harmed));
            self.hold_or_refuse(outside_config("changing the control plane", &harmed))?;
            self.hold_joins(is_control_plane, "the change of the control plane");
        }
        let writes_local_balancers =
            is_local && (!self.unbalanced.is_empty() || !self.joining.is_empty());
        let writes_keepers = self.changes_virtual_ip || !self.stale_keepers.is_empty();
        let lists_masters = self.mends_balancer || writes_local_balancers || writes_keepers;
        if lists_masters && !masters.is_empty() {
            self.hold_or_refuse(outside_config("rewriting the list of API servers", &masters))?;
            (self.mends_balancer, self.changes_virtual_ip) = (false, false);
            (self.unbalanced, self.stale_keepers) = (Vec::new(), Vec::new());
            self.hold_joins(|_| is_local, "the list of API servers");
        }
        Ok(())
    }

    /// If the strays stay only because their pruning is held, then what follows from that is held
    /// too.
    fn hold_or_refuse(&mut self, refusal: Finding) -> Refusable<()> {
        let is_pruning_held = self.request.prunes && self.leaving.is_empty();
        if !is_pruning_held {
            return refuse(refusal);
        }
        let message = format!("held with the pruning: {}", refusal.message);
        self.holds.push(Finding { severity: Severity::Warning, message, fix: None, ..refusal });
        Ok(())
    }

    fn hold_joins(&mut self, follows: impl Fn(&Host) -> bool, cause: &str) {
        let (held, others): (Vec<&Host>, Vec<&Host>) =
            self.joining.iter().partition(|host| follows(host));
        if !held.is_empty() {
            let message = format!(
                "not adding {}: it follows from {cause}",
                list(held.iter().map(|host| host.connect_to()))
            );
            self.holds.push(Finding::warning(OUTSIDE_CONFIG, message));
        }
        self.joining = others;
    }
}
