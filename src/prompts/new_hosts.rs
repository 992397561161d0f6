//! Asks for hosts to add to a running cluster.

use anyhow::Result;

use super::edit_hosts::is_containerized;
use super::host_list::{self, HOW_TO_LIST};
use super::questions::CONTAINERIZED;
use super::questions::roles::{HAPROXY_HELP, WHICH_BALANCER, install_haproxy_on};
use super::situation::{NO_BALANCER, refuse_new_errors};
use crate::config::names::Checked;
use crate::config::{Cluster, Host, Role, TWO_MASTERS, Topology, validate};
use crate::report::Finding;
use crate::ui::Ui;
use crate::ui::ask::{Prompt, unless_back};

/// The entries to append, which may be ranges. A balancer comes last, if new masters need one.
pub(crate) fn ask_new_hosts(ui: &Ui, cluster: &Cluster, as_masters: bool) -> Result<Vec<Host>> {
    loop {
        if let Some(hosts) = unless_back(ask(ui, cluster, as_masters))? {
            return Ok(hosts);
        }
    }
}

fn ask(ui: &Ui, cluster: &Cluster, as_masters: bool) -> Result<Vec<Host>> {
    let question = match (as_masters, cluster.rules().says_master) {
        (true, true) => "Which hosts join as masters?",
        (true, false) => "Which hosts join the control plane?",
        (false, true) => "Which hosts join as nodes?",
        (false, false) => "Which hosts join as workers?",
    };
    let roles: &[Role] = match (as_masters, Topology::masters_are_the_etcd_hosts(cluster.hosts())) {
        (false, _) => &[Role::Node],
        (true, false) => &[Role::Master, Role::Node],
        (true, true) => &[Role::Master, Role::Etcd, Role::Node],
    };
    let (mut hosts, findings) = ui.input(Prompt::new(question).help(HOW_TO_LIST), "", |text| {
        let hosts = host_list::parse(host_list::words(text), roles, host_list::room_in(cluster))?;
        if hosts.is_empty() {
            return Err(host_list::no_host());
        }
        check(cluster, &hosts).map(|findings| (hosts, findings))
    })?;
    // A setting for the whole cluster reaches new hosts by itself.
    if let Some(example) =
        cluster.hosts().iter().rfind(|host| host.vars.get(CONTAINERIZED).is_some())
    {
        let prompt = Prompt::new("Run their services in containers, not from RPMs?").or_back();
        let is_set = ui.yes_or_no(prompt, is_containerized(cluster, example))?;
        for host in &mut hosts {
            host.vars.set(CONTAINERIZED, is_set);
        }
    }
    if findings.iter().any(|finding| finding.id == NO_BALANCER) {
        hosts.push(ask_balancer(ui, cluster, &hosts)?);
    }
    Ok(hosts)
}

fn ask_balancer(ui: &Ui, cluster: &Cluster, masters: &[Host]) -> Result<Host> {
    let can_install = cluster.rules().installs_balancer;
    let prompt = Prompt::new(WHICH_BALANCER)
        .help("A control plane of several hosts needs one, apart from the cluster's hosts.");
    let mut balancer = ui.input(prompt.or_back(), "", |text| {
        let mut balancer = host_list::parse_one(text, Role::Balancer)?;
        balancer.preconfigured = true;
        check(cluster, &[masters, &[balancer.clone()]].concat()).map(|_| balancer)
    })?;
    let question = install_haproxy_on(&balancer);
    balancer.preconfigured = !(can_install
        && ui.yes_or_no(Prompt::new(&question).help(HAPROXY_HELP).or_back(), true)?);
    Ok(balancer)
}

/// The findings of the grown cluster. It may pass through two masters on its way to three.
fn check(cluster: &Cluster, added: &[Host]) -> Checked<Vec<Finding>> {
    let mut findings = validate(&cluster.with_hosts(|hosts| hosts.extend_from_slice(added)));
    findings.retain(|finding| finding.id != TWO_MASTERS);
    refuse_new_errors(&validate(cluster), &findings).map(|()| findings)
}
