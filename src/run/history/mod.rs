//! Keeps a config from undoing a change that its folder has never seen, and notes the changes that
//! it makes itself.

mod checkout;
mod sight;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::{CommandWording, Run};
use crate::config::ConfigFile;
use crate::observed::Live;
use crate::plan::{ChangeKind, Plan, PlanReach, View, describe_undone};
use crate::record::{self, Author, ChangeId, ConfigKey, History, KeyPlace, Outline, Record};
use crate::remote::this_user;
use crate::report::Finding;
use crate::variants::Profile;
use sight::Sight;

const OLD_CONFIG: &str = "old-config";

/// What the config means for the history, once its plan is agreed to.
#[derive(Default)]
pub(crate) struct Review {
    outline: Outline,
    /// Those that the run sets.
    values: BTreeMap<ConfigKey, Option<u32>>,
    /// The git commit that has this very config.
    commit: Option<String>,
    /// The config lacks a change that stays in effect, so it is not the cluster's.
    pub is_old: bool,
}

/// What a command takes from the config, beside what its steps read.
pub(super) struct Intent<'a> {
    /// All of it, as `apply` does.
    pub takes_all: bool,
    /// The hosts that were named to be added, which is no accident of an old config.
    pub named: Option<&'a HashSet<String>>,
}

/// Gives the plan its refusal, or a warning of the changes that the config lacks and it leaves alone.
pub(super) fn review(run: &mut Run, live: &Live, plan: &mut Plan, intent: &Intent) {
    if run.memory.record.history.changes.is_empty() {
        run.memory.record.history = from_last_config(&run.memory.record, &run.profile);
    }
    let history = &run.memory.record.history;
    let outline = outline_with_files(run);
    let mut values = history.differences(&outline);
    // A host that the config lacks is one difference, not one for each of its keys.
    values.retain(|subject, _| match &subject.place {
        KeyPlace::Host(host) => {
            subject.is_host_itself() || outline.contains_key(&ConfigKey::host(host))
        }
        _ => true,
    });

    let roster = run.roster(&run.cluster, live);
    let reach = PlanReach::of(plan, &roster, &run.profile);
    let is_passed_on = |subject: &ConfigKey, wanted| {
        let present = history.entries.get(subject).and_then(|entry| entry.value);
        reach.passes_on(subject, [present, wanted])
    };
    let sight = Sight::of(run);
    let unseen = sight.unseen(contested(history, &values, intent));
    let (undone, mut left): (Vec<_>, Vec<_>) =
        unseen.into_iter().partition(|(subject, wanted)| is_passed_on(subject, *wanted));
    let unchanged: HashSet<ConfigKey> =
        left.iter().map(|(subject, _)| (*subject).clone()).collect();
    // Plans name the hosts that a config lacks anyway.
    left.retain(|(subject, _)| !subject.is_host_itself());

    let fix = advice(&plan.end, &sight);
    let finding = |make: fn(&'static str, String) -> Finding, what: &str, values: &[_]| {
        let message = format!("{what}\n{}", describe_undone(history, values));
        (!values.is_empty()).then(|| make(OLD_CONFIG, message).fix(&fix))
    };
    let refusal = finding(
        Finding::error,
        "this config would undo changes that its folder has never seen",
        &undone,
    );
    let warning = finding(
        Finding::warning,
        "this config lacks newer changes, which this command leaves alone",
        &left,
    );

    let is_first = history.changes.is_empty();
    values.retain(|subject, wanted| {
        let (is_there, is_named) = match &subject.place {
            KeyPlace::Host(host) => (
                plan.end.host(host).is_some() && outline.contains_key(&ConfigKey::host(host)),
                intent.named.is_some_and(|named| named.contains(host)),
            ),
            _ => (true, false),
        };
        let is_taken = (intent.takes_all || is_first || is_named) && is_there;
        is_passed_on(subject, *wanted) || is_taken && !unchanged.contains(subject)
    });
    let commit = sight.commit_of(&outline);
    run.review = Review { outline, values, commit, is_old: warning.is_some() };
    plan.refusals.extend(refusal);
    plan.notes.extend(warning);
}

/// Before the first step, since a change that is cut short is partly in effect.
pub(super) fn begin(run: &mut Run, wording: &CommandWording) -> Result<()> {
    // A command that takes nothing from the config, such as `renew-certs`, has no review.
    if run.review.outline.is_empty() {
        return Ok(());
    }
    let values = std::mem::take(&mut run.review.values);
    note(run, values, wording)?;
    if let Some(commit) = &run.review.commit {
        let history = &mut run.memory.record.history;
        history.note_commit(commit, history.changes_in(&run.review.outline));
    }
    Ok(())
}

/// Once the hosts that `remove` was given have left the config.
pub(super) fn removed(run: &mut Run, plan: &Plan, wording: &CommandWording) -> Result<()> {
    let mut values = BTreeMap::new();
    for host in plan.hosts(ChangeKind::Removed).map(ConfigKey::host) {
        if run.review.outline.remove(&host).is_some() {
            values.insert(host, None);
        }
    }
    if values.is_empty() { Ok(()) } else { note(run, values, wording) }
}

/// For a config that has just come from the cluster.
pub(super) fn adopted(run: &Run) -> Result<()> {
    sight::note_seen(run, &outline_with_files(run))
}

fn note(
    run: &mut Run,
    values: BTreeMap<ConfigKey, Option<u32>>,
    wording: &CommandWording,
) -> Result<()> {
    let author = Author { by: this_user(), command: wording.command.to_owned() };
    run.memory.record.history.note(values, author, jiff::Timestamp::now().as_millisecond());
    sight::note_seen(run, &run.review.outline)
}

/// The differences from what someone has set, as against those that only add.
fn contested<'v>(
    history: &History,
    values: &'v BTreeMap<ConfigKey, Option<u32>>,
    intent: &Intent,
) -> Vec<(&'v ConfigKey, Option<u32>)> {
    let is_contested = |(subject, wanted): &(&ConfigKey, Option<u32>)| {
        let Some(entry) = history.entries.get(*subject) else { return false };
        match &subject.place {
            KeyPlace::Host(host) => intent.named.is_none_or(|named| !named.contains(host)),
            // A file that comes or goes with its entry in the config is judged by that entry.
            KeyPlace::File(_) if wanted.is_none() || entry.value.is_none() => {
                let mut entries =
                    values.keys().filter(|key| !matches!(key.place, KeyPlace::File(_)));
                !entries.any(|entry| entry.is_within(&subject.path))
            }
            _ => true,
        }
    };
    values.iter().map(|(subject, wanted)| (subject, *wanted)).filter(is_contested).collect()
}

fn advice(end: &View, sight: &Sight) -> String {
    let master = end.listed.masters().next().map_or("HOST", |master| master.connect_to());
    format!(
        "get the present config and its files, from git or from them; `ooinstall adopt {master}` \
         fetches the one last applied in full. Run `ooinstall apply` with it, and then make your \
         edit.{} `--skip-check {OLD_CONFIG}` goes on regardless",
        sight.caveat()
    )
}

/// The history of a record from a release that kept none: its last change brought all of its config.
fn from_last_config(record: &Record, profile: &Profile) -> History {
    let mut history = History::default();
    if let Some((outline, time)) = last_config(record, profile)
        && let Some(last) = &record.last_change
    {
        let author = Author { by: last.by.clone(), command: last.command.clone() };
        history.note(history.differences(&outline), author, time);
    }
    history
}

fn last_config(record: &Record, profile: &Profile) -> Option<(Outline, ChangeId)> {
    let time =
        jiff::civil::DateTime::strptime("%F %T UTC", &record.last_change.as_ref()?.at).ok()?;
    let time = jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_millisecond();
    Some((outline_of_text(record.config.as_ref()?, profile)?, time))
}

fn outline_of_text(text: &str, profile: &Profile) -> Option<Outline> {
    let file = ConfigFile::from_text("".as_ref(), text.trim_start_matches('\u{feff}').to_owned());
    file.is_whole.then(|| outline_of(&file, profile))
}

/// An install writes its choice of network into the config, where CI does not keep it.
fn outline_of(file: &ConfigFile, profile: &Profile) -> Outline {
    record::outline(&file.config, profile.network_choice.map(|choice| choice.key).as_slice())
}

fn outline_with_files(run: &Run) -> Outline {
    let mut outline = outline_of(&run.project.file, &run.profile);
    let Some(engine) = run.profile.engine else { return outline };
    for (entry, file) in engine.shipped_sources(&run.project.cluster) {
        let contents = std::fs::read(run.project.file.resolve(&file));
        let subject = ConfigKey { place: KeyPlace::File(file), path: entry };
        // One that cannot be read is not shipped either, and so stays as it is.
        let digest = match contents {
            Ok(bytes) => Some(digest_of_file(&String::from_utf8_lossy(&bytes))),
            Err(_) => run.memory.record.history.entries.get(&subject).and_then(|entry| entry.value),
        };
        outline.extend(digest.map(|digest| (subject, digest)));
    }
    outline
}

fn digest_of_file(contents: &str) -> u32 {
    crc32fast::hash(contents.as_bytes())
}
