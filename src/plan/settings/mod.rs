//! The settings that the config has and the cluster lacks, or the other way round.

mod steps;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use super::{Roster, Stamp};
use crate::config::{Host, Value};
use crate::observed::{Applied, SettingsScope};
use crate::report::{Finding, Severity, list};
use crate::variants::{Part, Profile, Setting, Settings, SettingsJob, WantedSettings};

pub(super) const PENDING: &str = "pending-settings";

pub(super) struct Pending<'a> {
    wanted: WantedSettings,
    /// The installed hosts that differ.
    hosts: Vec<(&'a Host, Difference)>,
    shared: Difference,
    /// Why some settings cannot be compared.
    unevaluated: Option<Finding>,
}

/// Between what is in effect and what is wanted.
#[derive(Clone, Default)]
struct Difference {
    edits: Vec<Edit>,
    job: SettingsJob,
    /// Those of the edits that no running cluster can take.
    impossible: Vec<Edit>,
    /// What is in effect is not known, so it is compared on the host.
    is_guess: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Edit {
    pub setting: String,
    pub old: Option<String>,
    pub new: Option<String>,
    /// Without it, no `old` may also mean that it is not known.
    pub is_old_known: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct SettingChange {
    #[serde(flatten)]
    pub edit: Edit,
    /// Empty for one that only the cluster itself keeps.
    pub hosts: Vec<String>,
}

impl<'a> Pending<'a> {
    /// `None` for a variant whose settings only its own playbooks pass on.
    pub fn of(roster: &Roster<'a>, profile: &Profile) -> Option<Self> {
        let wanted = profile.engine?.wanted_settings(roster.cluster);
        let mut hosts = Vec::new();
        let mut shared = Difference::default();
        let mut unevaluated = None;
        for host in roster.cluster.hosts().iter().filter(|host| has_settings(roster, host)) {
            let applied = |scope| roster.facts(host).and_then(|facts| facts.applied(scope));
            let parts = Part::of(host);
            if host.is_master() {
                // The masters' lists differ only after an interruption.
                shared.merge(Difference::between(
                    applied(SettingsScope::Shared),
                    &wanted.shared,
                    &Part::SHARED,
                    wanted.is_restated,
                ));
            }
            let own = Difference::between(
                applied(SettingsScope::Host),
                &wanted.of_hosts[host.index],
                &parts,
                wanted.is_restated,
            );
            unevaluated = unevaluated.or_else(|| {
                let name = unknown_variables(&wanted.of_hosts[host.index]).next()?;
                Some(*roster.cluster.evaluation().refusal(name))
            });
            if own.has_work() || !own.impossible.is_empty() {
                hosts.push((host, own));
            }
        }
        let of_cluster = unknown_variables(&wanted.shared).next();
        let of_cluster = of_cluster.map(|name| *roster.cluster.evaluation().refusal(name));
        Some(Self { hosts, shared, unevaluated: unevaluated.or(of_cluster), wanted })
    }

    fn has_work(&self) -> bool {
        self.shared.has_work() || self.hosts.iter().any(|(_, own)| own.has_work())
    }

    /// Each edit once, with the hosts that it has yet to reach.
    fn changes(&self, edits: fn(&Difference) -> &Vec<Edit>) -> Vec<SettingChange> {
        let mut reach = IndexMap::<&Edit, Vec<String>>::new();
        for (host, own) in &self.hosts {
            for edit in edits(own) {
                reach.entry(edit).or_default().push(host.connect_to().to_owned());
            }
        }
        for edit in edits(&self.shared) {
            reach.entry(edit).or_default();
        }
        reach.sort_by(|a, _, b, _| a.setting.cmp(&b.setting));
        reach.into_iter().map(|(edit, hosts)| SettingChange { edit: edit.clone(), hosts }).collect()
    }

    fn warning(&self) -> Option<Finding> {
        if !self.has_work() {
            return None;
        }
        let changes = self.changes(|difference| &difference.edits);
        let known = changes.iter().filter(|change| change.edit.is_old_known);
        let known: BTreeSet<&String> = known.map(|change| &change.edit.setting).collect();
        let (message, fix) = if known.is_empty() {
            let message = "it is not known which settings are in effect".to_owned();
            (message, "`ooinstall apply` compares them, and restarts only what differs")
        } else {
            let message = format!("these settings are not yet in effect: {}", list(known));
            (message, "run `ooinstall apply`")
        };
        let hosts = self.hosts.iter().filter(|(_, own)| own.has_work());
        let hosts = hosts.map(|(host, _)| host.connect_to().to_owned()).collect();
        Some(Finding { hosts, ..Finding::warning(PENDING, message).fix(fix) })
    }

    fn refusals(&self, roster: &Roster) -> Vec<Finding> {
        let refusal = |SettingChange { edit, hosts }| {
            let Edit { setting, old, new, .. } = edit;
            let message = format!(
                "`{setting}` is {}, and cannot become {}: certificates, data or running pods rest on it",
                old.as_deref().unwrap_or("at its default"),
                new.as_deref().unwrap_or("the default"),
            );
            let variable = setting.split('.').next().unwrap_or_default();
            let finding =
                Finding::error("cannot-change", message).at(roster.cluster.span(variable));
            Finding { hosts, ..finding }.fix("set it back; only a new install can have another")
        };
        self.changes(|difference| &difference.impossible).into_iter().map(refusal).collect()
    }
}

impl Difference {
    /// `all` are the parts that there are to compare.
    fn between(
        applied: Option<&Applied>,
        wanted: &Settings,
        all: &[Part],
        is_restated: fn(&str, &Setting) -> bool,
    ) -> Self {
        let nothing = Settings::new();
        let old = applied.map_or(&nothing, |applied| &applied.settings);
        // A host with no list may have any setting, also one that has left the config.
        let is_in_doubt = applied.is_none_or(|applied| applied.is_in_doubt);
        let is_old_known = !(is_in_doubt && old.is_empty());
        let mut difference = Self { is_guess: is_in_doubt, ..Self::default() };
        let unknown: Vec<&str> = unknown_variables(wanted).collect();
        for name in old.keys().chain(wanted.keys()).collect::<BTreeSet<_>>() {
            let counts = |setting: &&Setting| !is_restated(name, setting);
            let old = old.get(name).filter(counts);
            let new = wanted.get(name).filter(counts);
            let variable = name.split(['.', ' ']).next().unwrap_or_default();
            if unknown.contains(&variable)
                || old.map(|old| &old.digest) == new.map(|new| &new.digest)
            {
                continue;
            }
            if may_be_in_effect(old, new) {
                difference.is_guess = true;
                // The host refuses it, if it does differ.
                if old.into_iter().chain(new).any(is_fixed) {
                    difference.job.parts.extend(all);
                    continue;
                }
            }
            difference.note(name, old, new, is_old_known);
        }
        if is_in_doubt {
            difference.job.parts.extend(all);
            difference.job.file_readers.extend(wanted.values().flat_map(file_readers));
        }
        difference
    }

    fn note(
        &mut self,
        name: &str,
        old: Option<&Setting>,
        new: Option<&Setting>,
        is_old_known: bool,
    ) {
        let shown = |setting: Option<&Setting>| setting.map(|setting| setting.shown.clone());
        let edit =
            Edit { setting: name.to_owned(), old: shown(old), new: shown(new), is_old_known };
        let both = || old.into_iter().chain(new);
        if both().any(is_fixed) {
            if is_old_known {
                self.impossible.push(edit);
            }
            return;
        }
        self.edits.push(edit);
        self.job.parts.extend(both().flat_map(|setting| &setting.parts));
        self.job.file_readers.extend(new.into_iter().flat_map(file_readers));
        if new.is_none() {
            self.job.removed.insert(name.to_owned());
        }
    }

    fn merge(&mut self, other: Self) {
        self.edits.extend(other.edits);
        self.impossible.extend(other.impossible);
        self.job.parts.extend(other.job.parts);
        self.job.file_readers.extend(other.job.file_readers);
        self.job.removed.extend(other.job.removed);
        self.is_guess |= other.is_guess;
    }

    fn has_work(&self) -> bool {
        !self.job.parts.is_empty()
    }
}

/// The edits that no running cluster can take. `leaving` hosts need not take them.
pub(crate) fn impossible_edits(
    roster: &Roster,
    profile: &Profile,
    is_leaving: impl Fn(&Host) -> bool,
) -> Vec<Finding> {
    let Some(mut pending) = Pending::of(roster, profile) else { return Vec::new() };
    pending.hosts.retain(|(host, _)| !is_leaving(host));
    pending.refusals(roster)
}

/// For a config that was read from the cluster: tells each host that has no list of its settings
/// that it has the config's.
pub(crate) fn stamps_as_configured(roster: &Roster, profile: &Profile) -> Vec<Stamp> {
    let Some(engine) = profile.engine else { return Vec::new() };
    let wanted = engine.wanted_settings(roster.cluster);
    let mut stamps = Vec::new();
    for host in roster.cluster.hosts().iter().filter(|host| has_settings(roster, host)) {
        let mut lists = vec![(SettingsScope::Host, &*wanted.of_hosts[host.index])];
        if host.is_master() {
            lists.push((SettingsScope::Shared, &wanted.shared));
        }
        for (scope, settings) in lists {
            if roster.facts(host).is_some_and(|facts| facts.applied(scope).is_none()) {
                let applied = Applied::new(settings.clone(), false);
                stamps.push(Stamp { host: host.connect_to().to_owned(), scope, applied });
            }
        }
    }
    stamps
}

/// For `status`: what is pending or impossible, and the files of ours that someone has changed.
pub(super) fn drift(roster: &Roster, profile: &Profile) -> Vec<Finding> {
    let Some(pending) = Pending::of(roster, profile) else { return Vec::new() };
    let mut drift = pending.refusals(roster);
    drift.extend(pending.warning());
    drift.extend(pending.unevaluated.map(|why| Finding { severity: Severity::Warning, ..why }));
    for host in roster.cluster.hosts() {
        for path in roster.product(host).iter().flat_map(|product| &product.edited_files) {
            let finding =
                Finding::warning("edited-file", format!("{path} was changed on the host"));
            drift.push(finding.on(host.connect_to()).fix(
                "put that change into the config; when ooinstall next writes the file, it only keeps a copy",
            ));
        }
    }
    drift
}

fn unknown_variables(wanted: &Settings) -> impl Iterator<Item = &str> {
    wanted.iter().filter(|(_, setting)| setting.is_unknown()).map(|(name, _)| name.as_str())
}

/// A list from a release that did not ask Ansible has Jinja as it was written, and lacks what came
/// from `group_vars`.
fn may_be_in_effect(old: Option<&Setting>, new: Option<&Setting>) -> bool {
    match old {
        Some(old) => !old.is_evaluated && Value::Text(old.shown.clone()).is_jinja(),
        None => new.is_some_and(|new| new.is_evaluated),
    }
}

fn is_fixed(setting: &Setting) -> bool {
    setting.parts.contains(&Part::Fixed)
}

fn has_settings(roster: &Roster, host: &Host) -> bool {
    !host.is_stray && host.has_kubelet(roster.cluster.topology()) && roster.is_installed(host)
}

fn file_readers(setting: &Setting) -> impl Iterator<Item = Part> {
    let is_file = setting.parts.contains(&Part::Files);
    setting.parts.iter().copied().filter(move |part| is_file && *part != Part::Files)
}
