//! What a plan's tasks would do to the hosts' files.

use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;
use similar::TextDiff;

use super::{Run, tasks, unless_refused};
use crate::config::Host;
use crate::observed::usable_facts;
use crate::plan::Plan;
use crate::remote::Target;
use crate::ui::interrupt;
use crate::variants::{HostFile, Parcels, PodRange, Preview, Script, ScriptName, Setting};

const DEADLINE: Duration = Duration::from_secs(60);
const HIDDEN_LINE: &str = "-(a line that may hold a secret)\n";

/// The same change of one file, on some hosts.
#[derive(Serialize)]
pub(super) struct FileChange {
    pub path: String,
    pub hosts: Vec<String>,
    /// Unified, with secrets masked; or words, for a file that is not shown.
    pub diff: String,
}

/// Fails on whatever in the config a task could not read, so that this comes before any change.
pub(super) fn require_rendering(run: &Run, plan: &Plan) -> Result<()> {
    render(run, plan, None, &mut |_, _| {})
}

pub(super) fn of(run: &Run, plan: &Plan) -> Result<Vec<FileChange>> {
    let mut wanted = IndexMap::<String, IndexMap<String, Preview>>::new();
    render(run, plan, plan.pod_ranges.as_deref(), &mut |host, file| {
        wanted.entry(host.connect_to().to_owned()).or_default().insert(file.path.clone(), file);
    })?;
    let mut hosts = Vec::from_iter(run.cluster.hosts());
    hosts.retain(|host| wanted.contains_key(host.connect_to()));
    hosts.retain(|host| usable_facts(&run.survey, host.connect_to()).is_ok());

    let remote = &run.remote;
    let targets = Target::all(&run.cluster, hosts);
    let present = remote.in_parallel(&targets, |target| {
        let script =
            Script::new(ScriptName::ReadFiles).with_list("PATHS", wanted[&target.name].keys());
        remote.output_of_script(target, &script, DEADLINE).map(|said| Parcels::parse(&said).files())
    });
    interrupt::check()?;

    let mut alike = IndexMap::<(String, String), Vec<String>>::new();
    for (target, present) in targets.iter().zip(present) {
        let hides_old_lines = may_have_secrets(run, &target.name);
        for file in wanted[&target.name].values() {
            let diff = match &present {
                Ok(present) => diff(
                    run,
                    present.iter().find(|own| own.path == file.path),
                    file,
                    hides_old_lines,
                ),
                Err(why) => Some(format!("it cannot be read: {}\n", run.app.ui.clean(why))),
            };
            if let Some(diff) = diff {
                alike.entry((file.path.clone(), diff)).or_default().push(target.name.clone());
            }
        }
    }
    Ok(alike.into_iter().map(|((path, diff), hosts)| FileChange { path, hosts, diff }).collect())
}

fn render(
    run: &Run,
    plan: &Plan,
    ranges: Option<&[PodRange]>,
    show: &mut dyn FnMut(&Host, Preview),
) -> Result<()> {
    for step in &plan.steps {
        let Some(task) = step.task() else { continue };
        let engine = run.engine()?;
        unless_refused(tasks::with_job(run, step, task, |job| engine.preview(job, ranges, show))?)?;
    }
    Ok(())
}

/// Such a host's files may hold one that the config no longer has, and that nothing could mask.
fn may_have_secrets(run: &Run, host: &str) -> bool {
    let applied = usable_facts(&run.survey, host).ok().and_then(|facts| facts.settings.as_ref());
    run.cluster.evaluation().written.is_some()
        || applied
            .is_some_and(|own| own.is_in_doubt || own.settings.values().any(Setting::may_be_secret))
}

/// `None` if the host has it already.
fn diff(
    run: &Run,
    present: Option<&HostFile>,
    wanted: &Preview,
    hides_old_lines: bool,
) -> Option<String> {
    if present.is_some_and(|present| present.contents == wanted.contents) {
        return None;
    }
    let what = if present.is_some() { "other contents" } else { "new" };
    if wanted.is_shipped {
        return Some(format!("{what}; a shipped file is not shown\n"));
    }
    if wanted.contents.starts_with(b"#!") {
        return Some(format!("{what}; a program of ooinstall's\n"));
    }
    let old = with_json_unfolded(present.map_or(&[][..], |present| &present.contents));
    let new = with_json_unfolded(&wanted.contents);
    let diff = TextDiff::from_lines(&old, &new).unified_diff().context_radius(1).to_string();
    let shown =
        |line| if hides_old_lines && str::starts_with(line, '-') { HIDDEN_LINE } else { line };
    let diff: String = diff.split_inclusive('\n').map(shown).collect();
    Some(run.app.ui.scrub(&run.cluster.evaluation().private.mask(&diff)))
}

/// A document on one line would show as changed all over.
fn with_json_unfolded(contents: &[u8]) -> String {
    let unfolded = |line: &str| match serde_json::from_str::<serde_json::Value>(line) {
        Ok(document) if document.is_object() => format!("{document:#}\n"),
        _ => line.to_owned(),
    };
    String::from_utf8_lossy(contents).split_inclusive('\n').map(unfolded).collect()
}
