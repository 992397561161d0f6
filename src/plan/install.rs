//! The plans that cover every host.

use super::{Action, ChangeKind, Journal, Plan, Refusable};
use crate::config::{Cluster, Host, Value, Version};
use crate::observed::{Product, Survey};
use crate::report::Finding;
use crate::variants::{Operation, Profile};

/// `is_forced` lets the playbooks run over hosts that are installed. `firewalled` are
/// the hosts whose firewall is to be opened.
pub(crate) fn install(
    cluster: &Cluster,
    profile: &Profile,
    survey: &Survey,
    journal: &Journal,
    is_forced: bool,
    firewalled: &[&Host],
) -> Refusable<Plan> {
    let product = |host: &Host| survey.get(host.connect_to())?.as_ref().ok()?.installed(profile.family);
    let installed: Vec<&Host> = cluster
        .hosts()
        .iter()
        .filter(|host| product(host).is_some() && !journal.unfinished.contains(host.connect_to()))
        .collect();
    if !installed.is_empty() && !is_forced {
        let finding = Finding::error("already-installed", format!("{} is already installed", profile.name));
        let fix = "`ooinstall scaleup` adds the other hosts, `ooinstall apply` makes an edit take effect, and --force \
                   runs the playbooks again";
        return Err(Box::new(installed.iter().fold(finding, |finding, host| finding.on(host.connect_to())).fix(fix)));
    }
    cluster
        .hosts()
        .iter()
        .filter_map(|host| Some((host, product(host)?)))
        .try_for_each(|(host, product)| refuse_change(cluster, host, product))?;

    // A blank first master must join the cluster, not found a second one.
    let lead = cluster
        .masters()
        .find(|master| product(master).is_some())
        .or(cluster.masters().next())
        .ok_or_else(no_master)?;
    let mut plan = Plan::default();
    for host in cluster.managed_hosts() {
        plan.record_parts(
            host,
            if product(host).is_some() { ChangeKind::Reinstalled } else { ChangeKind::Added },
            cluster,
        );
    }
    if !installed.is_empty() {
        let finding = Finding::warning(
            "forced",
            "the playbooks run over a live cluster, with no snapshot and no check of its quorum",
        );
        plan.notes.push(finding.fix("to add hosts or make an edit take effect, `ooinstall apply` is safer"));
    }
    plan.note_renames(cluster, profile, survey, cluster.managed_hosts());
    if !firewalled.is_empty() {
        plan.push(Action::Firewall, firewalled.iter().copied(), lead);
    }
    plan.push(Action::Playbooks(Operation::Install), cluster.managed_hosts(), lead);
    plan.push(Action::Configure, cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology())), lead);
    Ok(plan)
}

/// Only root can see what a host has, so one that gives no root may be a live cluster's.
pub(crate) fn refuse_unknown(survey: &Survey) -> Refusable<()> {
    let unknown = survey.iter().filter(|(_, facts)| facts.as_ref().is_ok_and(|facts| !facts.can_become_root));
    let hosts: Vec<String> = unknown.map(|(host, _)| host.clone()).collect();
    if hosts.is_empty() {
        return Ok(());
    }
    let finding =
        Finding::error("unknown-state", "without root, there is no telling whether a cluster runs here already");
    Err(Box::new(
        Finding { hosts, ..finding }
            .fix("give ooinstall a way to root, or pass --force to run the playbooks whatever is there"),
    ))
}

pub(crate) fn uninstall(cluster: &Cluster) -> Refusable<Plan> {
    let mut plan = Plan::default();
    cluster.managed_hosts().for_each(|host| plan.record_parts(host, ChangeKind::Removed, cluster));
    plan.push(
        Action::Playbooks(Operation::Uninstall),
        cluster.managed_hosts(),
        cluster.masters().next().or(cluster.hosts().first()).ok_or_else(no_master)?,
    );
    Ok(plan)
}

/// Installing over a cluster takes none of the care that these changes need.
fn refuse_change(cluster: &Cluster, host: &Host, product: &Product) -> Refusable<()> {
    let versions = Version::parse(cluster.version()).zip(product.version.as_deref().and_then(Version::parse));
    let (message, command) = match versions.filter(|(wanted, running)| !wanted.covers(*running)) {
        Some((wanted, running)) => {
            (format!("version {running} is installed, and an install cannot change it to {wanted}"), "upgrade")
        }
        None if product.endpoint.is_some() && product.endpoint != cluster.api_url() => {
            ("an install cannot move a cluster's API to another address".into(), "apply")
        }
        None => return Ok(()),
    };
    Err(Box::new(
        Finding::error("cannot-change", message)
            .on(host.connect_to())
            .fix(format!("use `ooinstall {command}`, or uninstall first")),
    ))
}

fn no_master() -> Box<Finding> {
    Box::new(Finding::error("no-master", "the cluster has no master"))
}

impl Plan {
    pub(super) fn note_renames<'a>(
        &mut self,
        cluster: &Cluster,
        profile: &Profile,
        survey: &Survey,
        hosts: impl Iterator<Item = &'a Host>,
    ) {
        let is_declined = cluster.setting("renames_machines").and_then(Value::as_bool) == Some(false);
        for host in hosts.filter(|_| profile.renames_machines && !is_declined) {
            let present = survey.get(host.connect_to()).and_then(|facts| facts.as_ref().ok()?.hostname.as_ref());
            if let Some(present) = present.filter(|present| *present != cluster.name_of(host)) {
                self.record(
                    host,
                    ChangeKind::Changed,
                    format!("the machine is renamed from {present} to {}", cluster.name_of(host)),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observed::Facts;

    #[test]
    fn a_host_that_gives_no_root_is_not_taken_for_blank() {
        let host = |(name, can_become_root): (&str, bool)| {
            (name.to_owned(), Ok(Facts { can_become_root, ..Facts::default() }))
        };
        assert!(refuse_unknown(&[("a", true)].map(host).into()).is_ok());
        assert_eq!(refuse_unknown(&[("a", true), ("b", false)].map(host).into()).unwrap_err().hosts, ["b"]);
    }
}
