//! From symptoms to causes. They are listed so that none comes after something that it would
//! explain, and a host shows only the first of a chain.

mod cluster;
mod host;
mod network;

use super::health::{COULD_NOT_ASK, Problem};
use super::{Roster, alarm, left_out, running};
use crate::config::Host;
use crate::observed::{Symptoms, SymptomsByHost, Troubles};
use crate::report::{Finding, merge_hosts};
use crate::variants::Variant;
pub(crate) use network::ports_to_try;

struct Case<'a> {
    roster: &'a Roster<'a>,
    variant: &'a dyn Variant,
    symptoms: &'a SymptomsByHost,
    troubles: &'a Troubles,
}

pub(crate) fn causes(
    roster: &Roster,
    variant: &dyn Variant,
    symptoms: &SymptomsByHost,
    troubles: &Troubles,
) -> Vec<Finding> {
    let case = Case { roster, variant, symptoms, troubles };
    let restore = running::refuse_unfinished_restore(roster.survey, roster.family).err();
    let alarm = Vec::from_iter(alarm::finding(roster, &variant.profile()));
    if let Some(restore) = restore {
        return [vec![*restore], case.absent_hosts(), alarm].concat();
    }
    if let Err(undecided) = left_out::refuse_undecided(roster.survey) {
        return [vec![*undecided], case.absent_hosts()].concat();
    }
    let mut found = [
        Vec::from_iter(left_out::finding(roster.survey)),
        case.absent_hosts(),
        case.changed_addresses(),
        case.full_disks(),
        case.skewed_clocks(),
        case.expired_certificates(),
        case.ailing_units(),
        case.blocked_ports(),
        alarm,
    ]
    .concat();
    // A host's pods fail with whatever else is wrong there.
    let is_news =
        |found: &[Finding], finding: &Finding| !finding.hosts.iter().any(|host| names(found, host));
    for later in [case.ailing_static_pods(), case.stuck_pods(), case.pressures()] {
        let fresh: Vec<Finding> =
            later.into_iter().filter(|finding| is_news(&found, finding)).collect();
        found.extend(fresh);
    }
    found.extend(case.lost_quorum(&found));
    merge_hosts(found)
}

/// Whether a cause is about the host that the problem shows on, or the problem is the whole
/// cluster's.
pub(crate) fn explained_by(causes: &[Finding], problem: &Problem) -> bool {
    match &problem.host {
        Some(host) if problem.id != COULD_NOT_ASK => names(causes, host),
        _ => !causes.is_empty(),
    }
}

fn names(findings: &[Finding], host: &str) -> bool {
    findings.iter().any(|finding| finding.hosts.iter().any(|named| named == host))
}

impl<'a> Case<'a> {
    /// The hosts that were looked at, in the config's order.
    fn examined(&self) -> impl Iterator<Item = (&'a Host, &'a Symptoms)> {
        let symptoms = self.symptoms;
        // What is stopped on one that was left out is meant to be.
        let roster = self.roster;
        let hosts = roster.cluster.hosts().iter().filter(move |host| !roster.is_left_out(host));
        hosts.filter_map(move |host| Some((host, symptoms.get(host.connect_to())?)))
    }
}

fn with_lines(message: String, lines: &str) -> String {
    if lines.is_empty() {
        return message;
    }
    let lines: String = lines.lines().map(|line| format!("\n  {line}")).collect();
    format!("{message}\nIts last lines:{lines}")
}
