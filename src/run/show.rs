//! A plan as a diff and a list of steps, or as JSON.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Conclusion, Run, steps};
use crate::app::OutputFormat;
use crate::config::{Host, range};
use crate::plan::{Action, AddonStanding, AddonState, ChangeKind, Edit, Plan, Step};
use crate::report::{Source, count, list, merge_hosts};
use crate::ui::table;
use crate::variants::Operation;

/// A dry run's plan is its result; a real one's is part of the conversation.
pub(super) fn plan(run: &Run, plan: &Plan) -> Result<()> {
    let ui = &run.app.ui;
    if run.mode.is_dry_run && run.mode.format == OutputFormat::Json {
        return Ok(());
    }
    ui.findings(&merge_hosts(plan.notes.iter().chain(&plan.holds).cloned()), &Source::default());
    if run.mode.is_dry_run {
        ui.out(&ui.clean(&text(run, plan)))?;
        ui.say("\nThis was a dry run; nothing was changed.");
    } else {
        ui.say(&text(run, plan));
    }
    Ok(())
}

/// `conclusion` is `None` for a run that failed.
pub(super) fn json(run: &Run, plan: &Plan, conclusion: Option<&Conclusion>) -> Value {
    let ui = &run.app.ui;
    let step = |step: &Step| json!({"description": steps::title(step), "hosts": step.hosts, "commands": commands(run, step)});
    let result = match conclusion {
        None => "failed",
        Some(Conclusion::OnlyShown) => "dry-run",
        Some(_) if !plan.holds.is_empty() => "held",
        Some(Conclusion::NothingToDo) => "nothing-to-do",
        Some(Conclusion::Done { .. }) => "done",
    };
    json!({
        "changes": plan.changes,
        "settings": plan.settings,
        "addons": plan.addons(),
        "workloads": plan.workloads,
        "untouched": untouched(run, plan),
        "steps": plan.steps.iter().map(step).collect::<Vec<_>>(),
        "files": run.file_changes,
        "environment": environment(run),
        "holds": ui.findings_as_json(&plan.holds, &Source::default()),
        "notes": ui.findings_as_json(&plan.notes, &Source::default()),
        "last_change": run.memory.record.last_change,
        "result": result,
        "verified": matches!(conclusion, Some(Conclusion::Done { is_verified: true, .. })),
    })
}

fn text(run: &Run, plan: &Plan) -> String {
    let record = &run.memory.record;
    let last_change = record
        .last_change
        .as_ref()
        .map(|change| format!("{}.\n", change.describe()))
        .unwrap_or_default();
    if plan.steps.is_empty() {
        let is_whole = !plan.leaves_work();
        return last_change
            + if is_whole {
                "Nothing to do.\n"
            } else {
                "No step can be taken; see above for what is left undone.\n"
            };
    }
    let name = run
        .cluster
        .config()
        .name()
        .or(record.name.as_deref())
        .map(|name| format!("{name}, "))
        .unwrap_or_default();
    let mut text = format!(
        "\n{last_change}Plan for {name}{} {}:\n{}",
        run.profile.name,
        run.cluster.version(),
        diff(plan)
    );
    text += &untouched_line(run, plan);
    text += &settings_diff(plan);
    text += &addons_diff(plan);
    text += &files_diff(run);
    text += "\nSteps:\n";
    for (at, step) in plan.steps.iter().enumerate() {
        text += &format!("{:3}. {}\n", at + 1, steps::title(step));
        let mut lines = steps::work_of(step).details();
        if run.mode.is_dry_run {
            lines.extend(commands(run, step));
        }
        for line in lines {
            text += &format!("       {line}\n");
        }
    }
    if run.mode.is_dry_run && plan.has_playbooks() {
        text += &format!("\nAnsible's environment:\n  {}\n", environment(run).join("\n  "));
    }
    text
}

fn diff(plan: &Plan) -> String {
    let mut alike = IndexMap::<_, Vec<&str>>::new();
    for change in &plan.changes {
        let detail = change.shown.as_ref().unwrap_or(&change.detail);
        alike.entry((change.kind, detail.as_str())).or_default().push(&change.host);
    }
    let mut rows = Vec::new();
    for ((kind, detail), hosts) in alike {
        let sign = match kind {
            ChangeKind::Added => "+ add",
            ChangeKind::Reinstalled => "~ reinstall",
            ChangeKind::Removed => "- remove",
            ChangeKind::Upgraded => "^ upgrade",
            ChangeKind::Changed => "~ change",
            ChangeKind::Rebooted => "~ reboot",
            ChangeKind::Renewed => "~ renew",
            ChangeKind::Restored => "~ restore",
        };
        for hosts in range::compress(hosts) {
            rows.push(vec![format!("  {sign}"), hosts, detail.to_owned()]);
        }
    }
    table(&rows)
}

/// A block for each set of hosts.
fn settings_diff(plan: &Plan) -> String {
    let mut blocks = IndexMap::<&[String], String>::new();
    for change in &plan.settings {
        let Edit { setting, old, new, is_old_known } = &change.edit;
        let valued = |value: &str| {
            if value.is_empty() { setting.clone() } else { format!("{setting}: {value}") }
        };
        let line = match (old, new) {
            (Some(old), Some(new)) => format!("~ {setting}: {old} -> {new}"),
            (Some(old), None) => format!("- {}", valued(old)),
            (None, new) => {
                let sign = if *is_old_known { '+' } else { '?' };
                format!("{sign} {}", valued(new.as_deref().unwrap_or_default()))
            }
        };
        *blocks.entry(&change.hosts).or_default() += &format!("  {line}\n");
    }
    let mut text = String::new();
    for (hosts, lines) in blocks {
        let names = range::compress(hosts.iter().map(String::as_str));
        let whose = if names.is_empty() { "the cluster".into() } else { list(names) };
        text += &format!("\nSettings of {whose}:\n{lines}");
    }
    if plan.settings.iter().any(|change| !change.edit.is_old_known) {
        text +=
            "\nA setting with a ? may already be in effect; the host has no list of its own yet.\n";
    }
    text
}

fn addons_diff(plan: &Plan) -> String {
    let row = |addon: &AddonStanding| {
        let old = addon.old.clone().unwrap_or_default();
        let new = addon.new.clone().unwrap_or_default();
        let (sign, detail) = match addon.state {
            AddonState::New => ('+', new),
            AddonState::Stray => ('-', format!("{old}, with its objects and their data")),
            _ if old != new => ('~', format!("{old} -> {new}")),
            AddonState::Changed => ('~', format!("{new}, with other values or contents")),
            AddonState::Incomplete => ('~', format!("{new}, which is not applied in full")),
            AddonState::Ready | AddonState::NotReady => {
                ('~', format!("{new}, without the objects that have left it"))
            }
        };
        vec![format!("  {sign} {}", addon.name), detail]
    };
    let rows: Vec<_> = plan.addons().into_iter().map(row).collect();
    if rows.is_empty() { String::new() } else { format!("\nAdd-ons:\n{}", table(&rows)) }
}

fn files_diff(run: &Run) -> String {
    let mut text = String::new();
    for change in &run.file_changes {
        let hosts = list(range::compress(change.hosts.iter().map(String::as_str)));
        text += &format!("\n{} on {hosts}:\n{}", change.path, textwrap::indent(&change.diff, "  "));
    }
    text
}

/// Empty if a playbook does more than its job.
fn untouched_line(run: &Run, plan: &Plan) -> String {
    let is_wider = |step: &Step| step.playbooks().iter().any(|playbook| playbook.caution.is_some());
    let untouched = untouched(run, plan);
    if untouched.is_empty() || plan.steps.iter().any(is_wider) {
        return String::new();
    }
    let has = |operation| plan.steps.iter().any(|step| step.operation() == Some(operation));
    let exceptions = [
        (has(Operation::Route), "pod routes"),
        (
            has(Operation::BalanceLocally) || has(Operation::PlaceVirtualIp),
            "their lists of API servers",
        ),
        (
            plan.steps.iter().any(|step| matches!(step.action, Action::Firewall(_))),
            "firewall rules",
        ),
        (
            has(Operation::Balance)
                && untouched
                    .iter()
                    .any(|host| Some(*host) == run.cluster.balancer().map(Host::connect_to)),
            "the balancer's list",
        ),
    ];
    let exceptions: Vec<&str> =
        exceptions.into_iter().filter(|(applies, _)| *applies).map(|(_, what)| what).collect();
    let but = if exceptions.is_empty() {
        String::new()
    } else {
        format!(", but for {}", exceptions.join(" and "))
    };
    format!(
        "  = {} untouched{but}: {}\n",
        count(untouched.len(), "host"),
        list(range::compress(untouched))
    )
}

fn environment(run: &Run) -> Vec<String> {
    let settings = run.ansible.iter().flat_map(|ansible| ansible.spelled_environment());
    settings.map(|setting| run.app.ui.clean(&setting)).collect()
}

fn untouched<'r>(run: &'r Run, plan: &Plan) -> Vec<&'r str> {
    let touched: HashSet<&str> = plan.changes.iter().map(|change| change.host.as_str()).collect();
    run.project
        .cluster
        .hosts()
        .iter()
        .map(Host::connect_to)
        .filter(|host| !touched.contains(host))
        .collect()
}

fn commands(run: &Run, step: &Step) -> Vec<String> {
    steps::work_of(step)
        .commands(run, step)
        .iter()
        .map(|command| run.app.ui.clean(command))
        .collect()
}
