//! Will each host's own firewall let the cluster in?

use super::{Check, FINE, Judgement, Site, Subject, warning};
use crate::observed::Openings;
use crate::report::Finding;
use crate::variants::MANAGE_FIREWALL;

pub(super) const CHECKS: &[Check] =
    &[Check::site("firewall", "a host's own firewall will be opened, or says how", firewalls)];

/// The hosts that are already there must let the new ones in too.
fn firewalls(site: &Site) -> Vec<Finding> {
    let of = |subject: &Subject| {
        let findings = firewall(site, subject).unwrap_or_else(|| vec![super::unknown()]);
        findings.into_iter().map(|finding| finding.on(subject.label())).collect::<Vec<_>>()
    };
    site.subjects.iter().flat_map(of).collect()
}

fn firewall(site: &Site, subject: &Subject) -> Judgement {
    let Some(is_managed) = subject.needs.manages_firewall else { return FINE };
    if !subject.facts.can_become_root {
        return None;
    }
    let Some(firewall) = subject.facts.firewall else { return FINE };
    let name = firewall.name();
    if is_managed {
        let finding = Finding::note(
            "",
            format!("{name} is on, and ooinstall opens in it what the cluster needs"),
        );
        let is_news = subject.is_joining && subject.facts.openings.is_none();
        return Some(Vec::from_iter(
            is_news.then(|| finding.fix(format!("`{MANAGE_FIREWALL}: false` leaves that to you"))),
        ));
    }
    let openings = Openings::of(
        site.cluster,
        site.survey,
        site.profile.family,
        subject.host,
        &subject.needs,
        &site.peers,
    )?;
    let commands = Vec::from_iter(openings.commands()).join("\n");
    let message =
        format!("{name} is on and left to you; the cluster needs these, as root:\n{commands}");
    Some(vec![warning(
        message,
        format!("run those that you have not yet, or remove `{MANAGE_FIREWALL}: false`"),
    )])
}
