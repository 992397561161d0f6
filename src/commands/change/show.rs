//! A plan as a diff and a list of steps, or as JSON.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::json;

use super::execute::Execution;
use super::task::Task;
use super::{Session, named};
use crate::commands::cli::OutputFormat;
use crate::config::{Host, range};
use crate::plan::{Action, ChangeKind, Plan, Step};
use crate::report::{Source, count, list, merge_hosts};
use crate::ui::table;
use crate::variants::Operation;

pub(super) fn plan(session: &Session, plan: &Plan, execution: &Execution) {
    remarks(session, plan);
    session.app.ui.say(&text(session, plan, execution, false));
}

pub(super) fn dry_run(session: &Session, plan: &Plan, execution: &Execution, format: OutputFormat) -> Result<()> {
    let ui = &session.app.ui;
    if format == OutputFormat::Text {
        remarks(session, plan);
        ui.out(&ui.clean(&text(session, plan, execution, true)))?;
        ui.say("\nThis was a dry run; nothing was changed.");
        return Ok(());
    }
    let step = |task: &Task| {
        let (description, commands) = (describe(task.step), commands(session, plan, task));
        json!({"description": description, "hosts": task.step.hosts, "commands": commands})
    };
    ui.out_json(&json!({
        "changes": plan.changes,
        "untouched": untouched(session, plan),
        "steps": execution.tasks.iter().map(step).collect::<Vec<_>>(),
        "environment": environment(session),
        "holds": ui.findings_as_json(&plan.holds, &Source::default()),
        "notes": ui.findings_as_json(&plan.notes, &Source::default()),
    }))
}

fn remarks(session: &Session, plan: &Plan) {
    session.app.ui.findings(&merge_hosts(plan.notes.iter().chain(&plan.holds).cloned()), &Source::default());
}

fn text(session: &Session, plan: &Plan, execution: &Execution, shows_commands: bool) -> String {
    if execution.is_empty() {
        return "Nothing to do.\n".into();
    }
    let mut alike = IndexMap::<_, Vec<&str>>::new();
    plan.changes
        .iter()
        .for_each(|change| alike.entry((change.kind, change.detail.as_str())).or_default().push(&change.host));
    let rows = alike.iter().flat_map(|((kind, detail), hosts)| {
        let sign = match kind {
            ChangeKind::Added => "+ add",
            ChangeKind::Reinstalled => "~ reinstall",
            ChangeKind::Removed => "- remove",
            ChangeKind::Upgraded => "^ upgrade",
            ChangeKind::Changed => "~ change",
        };
        range::compress(hosts.iter().copied())
            .into_iter()
            .map(move |hosts| vec![format!("  {sign}"), hosts, (*detail).to_owned()])
    });
    let mut text = format!(
        "\nPlan for {} {}:\n{}",
        session.profile.name,
        session.cluster.version(),
        table(&rows.collect::<Vec<_>>())
    );
    let untouched = untouched(session, plan);
    let is_wider = execution.tasks.iter().flat_map(|task| &task.playbooks).any(|playbook| playbook.caution.is_some());
    if !untouched.is_empty() && !is_wider {
        let has = |action| execution.tasks.iter().any(|task| task.step.action == action);
        let but = match (has(Action::Playbooks(Operation::Route)), has(Action::Firewall)) {
            (true, true) => ", but for pod routes and firewall rules",
            (true, false) => ", but for pod routes",
            (false, true) => ", but for firewall rules",
            (false, false) => "",
        };
        text +=
            &format!("  = {} untouched{but}: {}\n", count(untouched.len(), "host"), list(range::compress(untouched)));
    }
    text += "\nSteps:\n";
    for (at, task) in execution.tasks.iter().enumerate() {
        text += &format!("{:3}. {}\n", at + 1, describe(task.step));
        if task.step.action == Action::Firewall {
            text += &firewalls(session, task);
        }
        for playbook in &task.playbooks {
            playbook.caution.iter().for_each(|effect| text += &format!("       {} {effect}\n", playbook.file));
        }
        commands(session, plan, task)
            .iter()
            .filter(|_| shows_commands)
            .for_each(|command| text += &format!("       {command}\n"));
    }
    if shows_commands && execution.tasks.iter().any(|task| !task.playbooks.is_empty()) {
        text += &format!("\nAnsible's environment:\n  {}\n", environment(session).join("\n  "));
    }
    text
}

/// A line for each kind of host.
fn firewalls(session: &Session, task: &Task) -> String {
    let mut alike = IndexMap::<String, Vec<&str>>::new();
    for host in named(&session.cluster, &task.step.hosts) {
        if let Some(description) = session.describe_firewall(host) {
            alike.entry(description).or_default().push(host.connect_to());
        }
    }
    alike
        .into_iter()
        .map(|(description, hosts)| format!("       {}: {description}\n", list(range::compress(hosts))))
        .collect()
}

fn environment(session: &Session) -> Vec<String> {
    session.ansible.spelled_environment().iter().map(|setting| session.app.ui.clean(setting)).collect()
}

fn untouched<'s>(session: &'s Session, plan: &Plan) -> Vec<&'s str> {
    let touched: HashSet<&str> = plan.changes.iter().map(|change| change.host.as_str()).collect();
    session.project.cluster.hosts().iter().map(Host::connect_to).filter(|host| !touched.contains(host)).collect()
}

fn commands(session: &Session, plan: &Plan, task: &Task) -> Vec<String> {
    if task.step.action == Action::Firewall {
        let peers = task.peers(session, plan);
        let of = |host: &Host| {
            let Some(openings) = session.openings(host, &peers) else { return Vec::new() };
            let commands = openings.preamble.into_iter().chain(openings.rules.into_iter().map(|rule| rule.open));
            commands.map(|command| format!("on {}: {command}", host.connect_to())).collect()
        };
        return named(&session.cluster, &task.step.hosts).into_iter().flat_map(of).collect();
    }
    let playbooks = task.playbooks.iter().map(|playbook| session.ansible.spelled(playbook));
    let calls = task.client_calls(session).into_iter().map(|call| format!("on {}: {call}", task.step.lead));
    playbooks.chain(calls).map(|command| session.app.ui.clean(&command)).collect()
}

pub(super) fn describe(step: &Step) -> String {
    let names = range::compress(step.hosts.iter().map(String::as_str));
    let hosts = if names.len() > 3 { count(step.hosts.len(), "host") } else { names.join(", ") };
    match step.action {
        Action::Playbooks(operation) => match operation {
            Operation::Install => format!("Install on {hosts}"),
            Operation::AddMaster => format!("Join the master {hosts}"),
            Operation::AddEtcd => format!("Join the etcd member {hosts}"),
            Operation::AddNodes => format!("Join {hosts}"),
            Operation::Balance => format!("Update the balancer {hosts}"),
            Operation::MoveEndpoint => format!("Point {hosts} at the API's new address"),
            Operation::Route => format!("Update the pod routes of {hosts}"),
            Operation::Leave | Operation::LeaveDead if step.guard.is_some() => format!("Take {hosts} out of etcd"),
            Operation::Leave | Operation::LeaveDead => format!("Take {hosts} out of the cluster"),
            Operation::Clean => format!("Clean {hosts}"),
            Operation::PrepareUpgrade => format!("Download the new version to {hosts}"),
            Operation::Upgrade => format!("Upgrade {hosts}"),
            Operation::Uninstall => format!("Uninstall from {hosts}"),
        },
        Action::Firewall => format!("Set the firewall rules of {hosts}"),
        Action::Snapshot => format!("Take an etcd snapshot on {hosts}"),
        Action::Drain => format!("Drain {hosts}"),
        Action::Uncordon => format!("Uncordon {hosts}"),
        Action::DeleteNode => format!("Delete the node of {hosts}"),
        Action::Configure => format!("Set the labels and schedulability of {hosts}"),
        Action::AwaitHealth => "Wait until the cluster is healthy".into(),
        Action::Drop | Action::Forget => format!("Take {hosts} out of the config"),
    }
}
