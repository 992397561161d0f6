//! The ways to the API: moving its address, and making the balancers and the virtual address follow
//! the masters.

use std::net::IpAddr;

use super::{Choice, Planner};
use crate::config::{Front, Host};
use crate::observed::{Presence, host_in};
use crate::plan::front::pending_virtual_ip;
use crate::plan::{ChangeKind, Refusable, refuse, running};
use crate::report::{Finding, list};
use crate::variants::Operation;

pub(in crate::plan) const API_MOVES: &str = "api-moves";
const FETCH_AGAIN: &str = "`ooinstall kubeconfig --merge` updates yours";

impl<'a> Planner<'a> {
    pub(super) fn move_endpoint(&mut self) -> Refusable<()> {
        let (roster, cluster) = (self.roster, self.roster.cluster);
        let mut hosts = self.course.nodes_inside();
        if let Some(host) = hosts
            .iter()
            .find(|host| !host.is_stray && !self.course.is_leaving(host) && !roster.is_ours(host))
        {
            let why = roster.silence(host).unwrap_or("ooinstall did not install it".into());
            let message =
                format!("the API's address can change only while every host answers, but {why}");
            let finding = Finding::error("cannot-change", message).on(host.connect_to());
            return refuse(
                finding.fix("bring it back, or take it out with `ooinstall remove --dead`"),
            );
        }
        hosts.retain(|host| roster.is_ours(host));
        if let Some(balancer) = cluster.managed_balancer() {
            self.course.note_parts(balancer, ChangeKind::Added, cluster);
        }
        let way = if cluster.has_local_balancers() {
            "through a balancer of its own".to_owned()
        } else {
            format!("at {}", cluster.api_url().unwrap_or_default())
        };
        for host in &hosts {
            let detail = format!("reaches the API {way}; its kubelet restarts, its pods do not");
            self.course.note_change(host, ChangeKind::Changed, detail);
        }
        self.course.snapshot();
        self.course.play(Operation::Balance, cluster.managed_balancer().as_slice(), None)?;
        if cluster.has_local_balancers() {
            self.course.play(Operation::BalanceLocally, &hosts, None)?;
        }
        self.course.play(Operation::MoveEndpoint, &hosts, None)?;
        self.course.is_balancer_to_come = false;
        self.course.await_health(&[]);
        if !cluster.has_local_balancers() {
            hosts.retain(|host| {
                roster.product(host).is_some_and(|product| product.local_balancer.is_some())
            });
            self.course.play(Operation::BalanceLocally, &hosts, None)?;
        }
        Ok(())
    }

    /// After the masters have changed.
    pub(super) fn balance(&mut self) -> Refusable<()> {
        let cluster = self.roster.cluster;
        if cluster.has_local_balancers() {
            return self.play_where_reached(Operation::BalanceLocally, self.course.nodes_inside());
        }
        let Some(balancer) = cluster.managed_balancer() else { return Ok(()) };
        if self.roster.presence(balancer) == Presence::Unknown {
            self.leave_behind(balancer);
        } else {
            self.course.play(Operation::Balance, &[balancer], None)?;
        }
        Ok(())
    }

    /// As when its machine was rebuilt, or was down while a master came or went.
    pub(super) fn mend_balancer(&mut self) -> Refusable<()> {
        let Some(balancer) = self.roster.cluster.managed_balancer() else { return Ok(()) };
        if self.course.play(Operation::Balance, &[balancer], None)? {
            self.course.note_parts(balancer, ChangeKind::Reinstalled, self.roster.cluster);
        }
        Ok(())
    }

    pub(super) fn mend_local_balancers(&mut self, hosts: &[&Host]) -> Refusable<()> {
        let detail = if self.roster.cluster.has_local_balancers() {
            "its local balancer is brought up to date"
        } else {
            "its local balancer is removed"
        };
        for host in hosts {
            self.course.note_change(host, ChangeKind::Changed, detail);
        }
        self.course.play(Operation::BalanceLocally, hosts, None).map(drop)
    }

    pub(super) fn change_virtual_ip(&mut self) -> Refusable<()> {
        let detail = match self.roster.cluster.virtual_ip() {
            Some(address) => format!("shares the virtual address {address}"),
            None => "gives up the virtual address".to_owned(),
        };
        let masters = self.masters_inside();
        for master in masters.iter().filter(|master| self.roster.is_installed(master)) {
            self.course.note_change(master, ChangeKind::Changed, detail.clone());
        }
        self.course.is_virtual_ip_to_come = false;
        self.play_where_reached(Operation::PlaceVirtualIp, masters)
    }

    /// Tells all masters of each other, unless the address itself is to change.
    pub(super) fn mend_virtual_ip(&mut self, stale: &[&Host]) -> Refusable<()> {
        if self.roster.cluster.virtual_ip().is_none() || self.course.is_virtual_ip_to_come {
            return Ok(());
        }
        for master in stale {
            let detail = "its part in the virtual address is brought up to date";
            self.course.note_change(master, ChangeKind::Changed, detail);
        }
        self.play_where_reached(Operation::PlaceVirtualIp, self.masters_inside())
    }

    /// Says what becomes of the kubeconfigs that users have.
    pub(super) fn note_api_for_users(&mut self, choice: &Choice) {
        let roster = self.roster;
        if self.course.is_virtual_ip_to_come {
            self.course.notes.extend(pending_virtual_ip(roster));
        }
        let Some(endpoint) = self.wanted.endpoint() else { return };
        let leaving_masters: Vec<&str> = choice
            .leaving
            .iter()
            .filter(|host| host.is_master())
            .map(|host| host.connect_to())
            .collect();
        let names_a_master = endpoint.front == Front::Local && endpoint.has_no_shared_address();

        let mut lines = Vec::new();
        if choice.moves_endpoint || choice.changes_virtual_ip {
            lines.push(if names_a_master {
                "a kubeconfig will name one control-plane host, and fail while that one is down"
                    .to_owned()
            } else {
                format!("the API's address for kubeconfigs becomes {}", endpoint.public_url())
            });
        }
        if names_a_master && !leaving_masters.is_empty() {
            lines.push(format!("kubeconfigs that name {} stop working", list(leaving_masters)));
        }
        if choice.changes_virtual_ip {
            let mut dropped = roster.virtual_ips();
            dropped.retain(|address| Some(*address) != roster.cluster.virtual_ip());
            lines.extend(dropped.iter().map(|old| format!("those that name {old} stop working")));
        }
        if choice.moves_endpoint
            && let Some(former) = self.former_balancer()
        {
            lines.push(format!(
                "{former} is left running for those that name it, but no longer follows the control plane"
            ));
            let has_firewall =
                |master: &Host| roster.facts(master).is_some_and(|facts| facts.firewall.is_some());
            if roster.cluster.masters().any(has_firewall) {
                lines.push(format!(
                    "the control plane's firewalls shut {former} out at the next change; open the API's port to your clients"
                ));
            }
        }
        if lines.is_empty() {
            return;
        }
        let fix = if names_a_master {
            format!(
                "{FETCH_AGAIN} to a healthy control-plane host; `kube_virtual_ip` or a `master_lb` host gives one address for all"
            )
        } else {
            format!("{FETCH_AGAIN}; other copies must be fetched again")
        };
        self.course.notes.push(Finding::warning(API_MOVES, lines.join("; ")).fix(fix));
    }

    /// The cluster's present endpoint, if that is none of the config's hosts.
    fn former_balancer(&self) -> Option<&'a str> {
        let (roster, known) = (self.roster, self.roster.cluster.by_name());
        let is_loopback =
            |host: &str| host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let endpoints = running::endpoints(roster.survey, roster.family);
        endpoints.into_iter().filter_map(host_in).find(|host| {
            !is_loopback(host)
                && !known.contains_key(*host)
                && Some(*host) != roster.cluster.api_host()
        })
    }

    fn masters_inside(&self) -> Vec<&'a Host> {
        self.roster.cluster.masters().filter(|master| self.course.is_inside(master)).collect()
    }
}
