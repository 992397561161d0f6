//! The add-ons that the config has and the cluster lacks, or the other way round.

use serde::Serialize;

use super::course::Course;
use super::{Action, AddonWork, Refusable, Roster, refuse, running};
use crate::config::UNEVALUATED;
use crate::observed::{ADDON_FORMAT, AppliedAddon};
use crate::report::{Finding, Severity, list};
use crate::variants::{Addon, AddonJob, EngineVariables, Profile, Task};

pub(super) const PENDING: &str = "pending-addon";
pub(super) const STRAY: &str = "stray-addon";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AddonState {
    Ready,
    NotReady,
    New,
    Changed,
    /// Its last apply failed or was cut short, or a workload of it has been deleted since.
    Incomplete,
    /// It is not in the config.
    Stray,
}

/// An add-on of the config, of the cluster, or of both.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct AddonStanding {
    pub name: String,
    pub state: AddonState,
    /// Where the cluster's is from, and the config's.
    pub old: Option<String>,
    pub new: Option<String>,
    #[serde(skip)]
    wanted: Option<Addon>,
    #[serde(skip)]
    applied: Option<AppliedAddon>,
}

impl AddonStanding {
    fn new(name: &str, wanted: Option<&Addon>, applied: Option<&AppliedAddon>) -> Self {
        let state = match (wanted, applied) {
            (None, _) => AddonState::Stray,
            (_, None) => AddonState::New,
            (_, Some(applied)) if applied.digest.is_empty() => AddonState::Incomplete,
            (Some(wanted), Some(applied))
                if wanted.digest != applied.digest && unevaluated(wanted).is_none() =>
            {
                AddonState::Changed
            }
            (_, Some(applied)) if !applied.missing.is_empty() => AddonState::Incomplete,
            (_, Some(applied)) if !applied.unready.is_empty() => AddonState::NotReady,
            _ => AddonState::Ready,
        };
        Self {
            name: name.to_owned(),
            state,
            old: applied.map(|applied| applied.shown.clone()),
            new: wanted.map(|wanted| wanted.shown.clone()),
            wanted: wanted.cloned(),
            applied: applied.cloned(),
        }
    }

    fn is_pending(&self) -> bool {
        matches!(self.state, AddonState::New | AddonState::Changed | AddonState::Incomplete)
    }

    fn has_leftovers(&self) -> bool {
        self.applied.as_ref().is_some_and(|applied| applied.has_leftovers)
    }

    fn warning(&self) -> Option<Finding> {
        if let Some(why) = self.wanted.as_ref().and_then(unevaluated) {
            return Some(Finding { severity: Severity::Warning, ..why.clone() });
        }
        let warning = |id, what: &str, fix: &str| {
            let finding = Finding::warning(id, format!("the add-on `{}` {what}", self.name));
            Some(finding.about(&self.name).fix(fix))
        };
        let (apply, prune) =
            ("run `ooinstall apply`", "`ooinstall apply --prune` removes what is left");
        match self.state {
            AddonState::New => warning(PENDING, "is not yet applied", apply),
            AddonState::Changed => warning(PENDING, "has changed since it was applied", apply),
            AddonState::Incomplete => warning(PENDING, "is not applied in full", apply),
            AddonState::Stray => warning(STRAY, "is in the cluster but not in the config", prune),
            AddonState::NotReady => {
                let unready = list(self.applied.iter().flat_map(|applied| &applied.unready));
                let what = format!("lacks ready pods in {unready}");
                warning("addon-not-ready", &what, "see `kubectl get pods --all-namespaces`")
            }
            AddonState::Ready if self.has_leftovers() => {
                warning(STRAY, "has objects that have left its manifest", prune)
            }
            AddonState::Ready => None,
        }
    }

    /// What no step may do to it.
    fn refusal(&self) -> Option<Finding> {
        let name = &self.name;
        let applied = self.applied.as_ref()?;
        if applied.format != ADDON_FORMAT {
            let message = format!(
                "the cluster's note of the add-on `{name}` is in a format that is not known"
            );
            let fix = format!(
                "use a newer ooinstall; if it is damaged, delete the Secret kube-system/ooinstall-addon-{name}"
            );
            return Some(Finding::error("newer-addon", message).fix(fix));
        }
        let wanted = self.wanted.as_ref().filter(|wanted| wanted.namespace != applied.namespace)?;
        let place = |namespace: &Option<String>| {
            namespace
                .as_ref()
                .map_or("a manifest".into(), |namespace| format!("a chart in {namespace}"))
        };
        let old = place(&applied.namespace);
        let new = place(&wanted.namespace);
        let message =
            format!("the add-on `{name}` is {old}, and cannot become {new}: both would then run");
        let fix = "set it back; or take it out, run `ooinstall apply --prune`, and add it again";
        Some(Finding::error("cannot-change", message).fix(fix))
    }
}

/// Why there is no telling whether it has changed.
fn unevaluated(addon: &Addon) -> Option<&Finding> {
    addon.obstacle.as_deref().filter(|why| why.id == UNEVALUATED)
}

/// Those of the config in their order, and then the strays, newest first. Empty if the cluster
/// could not be asked.
pub(crate) fn addon_standings(roster: &Roster, profile: &Profile) -> Vec<AddonStanding> {
    if roster.live.addons.is_ok() { compare(roster, profile) } else { Vec::new() }
}

/// For `status`.
pub(super) fn drift(roster: &Roster, profile: &Profile) -> Vec<Finding> {
    let finding = |one: &AddonStanding| one.refusal().or_else(|| one.warning());
    addon_standings(roster, profile).iter().filter_map(finding).collect()
}

fn wanted(roster: &Roster, profile: &Profile) -> Vec<Addon> {
    profile.engine.map(|engine| engine.wanted_addons(roster.cluster)).unwrap_or_default()
}

/// A cluster that could not be asked counts as having no notes.
fn compare(roster: &Roster, profile: &Profile) -> Vec<AddonStanding> {
    let Some(engine) = profile.engine else { return Vec::new() };
    let variables = engine.variables();
    let wanted = engine.wanted_addons(roster.cluster);
    let applied = roster.live.addons.as_deref().unwrap_or_default();
    let mut standings = Vec::new();
    for addon in &wanted {
        let noted = applied.iter().find(|applied| applied.name == addon.name).cloned();
        let applied = noted.or_else(|| applied_without_note(roster, variables, addon));
        standings.push(AddonStanding::new(&addon.name, Some(addon), applied.as_ref()));
    }
    // One who takes the network's manifest out of the config looks after it from then on.
    for addon in applied.iter().rev().filter(|addon| addon.name != variables.manifest_addon) {
        if wanted.iter().all(|wanted| wanted.name != addon.name) {
            standings.push(AddonStanding::new(&addon.name, None, Some(addon)));
        }
    }
    standings
}

/// The network's manifest, if an earlier release applied it and it has not been edited since. What
/// is behind a URL may have moved on, and must not be fetched unasked.
fn applied_without_note(
    roster: &Roster,
    variables: &EngineVariables,
    addon: &Addon,
) -> Option<AppliedAddon> {
    let products = roster.cluster.masters().filter_map(|master| roster.product(master));
    let checksums: Vec<&String> =
        products.filter_map(|product| product.network_manifest.as_ref()).collect();
    if addon.name != variables.manifest_addon || checksums.is_empty() {
        return None;
    }
    let is_unchanged = match &addon.checksum_on_host {
        Some(wanted) => checksums.iter().all(|checksum| *checksum == wanted),
        None => !roster.record.variables.edits(roster.cluster).contains_key(variables.manifest),
    };
    is_unchanged.then(|| AppliedAddon {
        name: addon.name.clone(),
        format: ADDON_FORMAT.into(),
        shown: addon.shown.clone(),
        digest: addon.digest.clone(),
        ..AppliedAddon::default()
    })
}

impl Course<'_> {
    /// On a running cluster.
    pub fn change_addons(&mut self, prunes: bool) -> Refusable<()> {
        match &self.roster.live.addons {
            Ok(_) => self.push_addons(prunes)?,
            Err(why) if !wanted(self.roster, &self.profile).is_empty() => {
                let message =
                    format!("the add-ons are left alone, since they cannot be read: {why}");
                self.holds.push(
                    Finding::error("held-addons", message).fix("run `ooinstall apply` again"),
                );
            }
            Err(_) => {}
        }
        Ok(())
    }

    /// On a cluster that may not be there yet.
    pub fn install_addons(&mut self) -> Refusable<()> {
        self.push_addons(false)
    }

    fn push_addons(&mut self, prunes: bool) -> Refusable<()> {
        let Some(engine) = self.profile.engine else { return Ok(()) };
        let standings = compare(self.roster, &self.profile);
        self.refuse_second_network(&standings, engine.variables())?;
        for standing in standings {
            let obstacle =
                standing.wanted.as_ref().and_then(|addon| addon.obstacle.as_deref().cloned());
            if let Some(refusal) = obstacle.or_else(|| standing.refusal()) {
                return refuse(refusal);
            }
            let job = match standing.wanted.clone() {
                Some(addon) if standing.is_pending() || prunes && standing.has_leftovers() => {
                    AddonJob::Apply { addon, prunes }
                }
                None if prunes => AddonJob::Remove { name: standing.name.clone() },
                _ => {
                    self.notes.extend(standing.warning());
                    continue;
                }
            };
            let work = AddonWork { task: Task::Addon(job), standing };
            self.push(Action::Addon(Box::new(work)), &[self.lead]);
        }
        Ok(())
    }

    /// A node is Ready only with a pod network, so one that is has got that from someone else.
    /// The user's own manifest may well be that very network.
    fn refuse_second_network(
        &self,
        standings: &[AddonStanding],
        variables: &EngineVariables,
    ) -> Refusable<()> {
        let roster = self.roster;
        let new = standings.iter().filter(|standing| standing.state == AddonState::New);
        let mut new = new.filter_map(|standing| standing.wanted.as_ref());
        let brings_network =
            new.any(|addon| addon.is_network && addon.name != variables.manifest_addon);
        let has_ours = running::network(roster.survey, &self.profile).is_some();
        if !brings_network
            || has_ours
            || !roster.live.nodes.iter().flatten().any(|node| node.is_ready)
        {
            return Ok(());
        }
        let message =
            "the cluster has a pod network that ooinstall did not bring, and cannot get a second";
        refuse(Finding::error("cannot-change", message).fix("set `kube_network` back to none"))
    }
}
