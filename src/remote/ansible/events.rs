//! Follows a playbook run, and gives the verdict on it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::report::{Finding, count, excerpt, list, merge_hosts};
use crate::ui::{self, Progress, Ui};

const KEPT_LINES: usize = 12;
/// Ansible tells that it skipped a task only afterwards. One that takes this long is running.
const TIME_TO_SKIP: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Play { name: String },
    Task { name: String, is_work: bool },
    Start { host: String },
    Done { host: String },
    Skipped { host: String },
    Notice { host: String, message: String },
    Failed { host: String, task: String, message: String },
    Stats { hosts: BTreeMap<String, Tally> },
}

#[derive(Default, Deserialize)]
struct Tally {
    changed: usize,
    failures: usize,
    unreachable: usize,
}

/// Whether the user has been told of the present task.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Showing {
    /// It began after this long, and may yet be skipped.
    NotYet(Duration),
    Shown,
    Never,
}

pub(super) struct Follower<'a> {
    ui: &'a Ui,
    progress: Progress<'a>,
    /// Whether plays and tasks are said as lines; Ansible's own output says them under `-v`.
    says_lines: bool,
    started: Instant,
    play: String,
    /// A play is announced with its first task that runs, since many have none; and only once,
    /// though it starts again for each batch of hosts.
    announced_play: String,
    task: String,
    showing: Showing,
    hosts_done: usize,
    /// The hosts that the task has begun on and not ended. Ansible tells that from 2.8.
    busy: BTreeSet<String>,
    /// When a host last began or ended a task, unless that has been named as a stall.
    quiet_since: Option<Instant>,
    /// Each host's latest failure, which a playbook may yet rescue.
    failures: BTreeMap<String, (String, String)>,
    tallies: BTreeMap<String, Tally>,
    last_lines: VecDeque<String>,
}

impl<'a> Follower<'a> {
    pub fn new(ui: &'a Ui, says_lines: bool) -> Self {
        Self {
            ui,
            progress: ui.progress("Starting Ansible", None),
            says_lines,
            started: Instant::now(),
            play: String::new(),
            announced_play: String::new(),
            task: String::new(),
            showing: Showing::Never,
            hosts_done: 0,
            busy: BTreeSet::new(),
            quiet_since: None,
            failures: BTreeMap::new(),
            tallies: BTreeMap::new(),
            last_lines: VecDeque::new(),
        }
    }

    pub fn on_event(&mut self, line: &str) {
        self.quiet_since = Some(Instant::now());
        match serde_json::from_str(line) {
            Ok(Event::Play { name }) => self.play = name,
            Ok(Event::Task { name, is_work }) => self.start_task(name, is_work),
            Ok(Event::Start { host }) => {
                self.busy.insert(host);
            }
            Ok(Event::Done { host }) => {
                self.busy.remove(&host);
                self.hosts_done += 1;
                self.show_task();
            }
            Ok(Event::Skipped { host }) => {
                self.busy.remove(&host);
            }
            Ok(Event::Notice { host, message }) => {
                self.show_task();
                self.ui.say(&format!("    {host}: {}", self.shortened(&message, 400)))
            }
            Ok(Event::Failed { host, task, message }) => {
                self.busy.remove(&host);
                self.failures.insert(host, (task, message));
                self.show_task();
            }
            Ok(Event::Stats { hosts }) => self.tallies = hosts,
            Err(_) => {}
        }
        self.update_label();
    }

    /// Shows a task that has no result yet, once it cannot be a skipped one.
    pub fn show_slow_task(&mut self) {
        if self.quiet_since.is_some_and(|since| since.elapsed() >= TIME_TO_SKIP) {
            self.show_task();
            self.update_label();
        }
    }

    /// Says once that nothing has happened for this long, and returns the hosts that are awaited.
    pub fn name_stall(&mut self, patience: Duration) -> Option<Vec<String>> {
        self.quiet_since.take_if(|since| since.elapsed() >= patience)?;
        let hosts = Vec::from_iter(self.busy.iter().cloned());
        let on = if hosts.is_empty() { String::new() } else { format!(" on {}", list(&hosts)) };
        let (task, waited) = (self.shortened(&self.task, 80), ui::duration(patience));
        self.ui.say(&format!("    \"{task}\" has taken {waited}{on}, and is still waited for"));
        Some(hosts)
    }

    pub fn on_output(&mut self, line: &str) {
        // Ansible 1.9 sends no events, so its recap has to serve.
        if let Some((host, _)) = line.split_once(" : ok=") {
            self.tallies.entry(host.trim().to_owned()).or_default();
        }
        if !line.trim().is_empty() {
            self.last_lines.push_back(self.shortened(line, 300));
            self.last_lines.drain(..self.last_lines.len().saturating_sub(KEPT_LINES));
        }
    }

    /// How many tasks changed something, or why the run failed. Exit 0 alone is not success:
    /// Ansible also gives it when no play matched a host.
    pub fn verdict(
        self,
        status: ExitStatus,
        playbook: &str,
        expected: &[String],
    ) -> Result<usize, Vec<Finding>> {
        let has_failed = |host: &String| {
            self.tallies
                .get(host)
                .map_or(!status.success(), |tally| tally.failures + tally.unreachable > 0)
        };
        let explain = |(host, (task, message)): (&String, &(String, String))| {
            let lines: Vec<_> = message.lines().map(|line| self.shortened(line, 600)).collect();
            let shown = &lines[lines.len().saturating_sub(2 * KEPT_LINES)..];
            Finding::error(
                "task-failed",
                format!("the task \"{task}\" failed\n{}", shown.join("\n")),
            )
            .on(host)
        };
        let failures =
            merge_hosts(self.failures.iter().filter(|(host, _)| has_failed(host)).map(explain));
        if !failures.is_empty() {
            return Err(failures);
        }
        let last_lines = Vec::from(self.last_lines).join("\n");
        if !status.success() {
            return Err(vec![Finding::error(
                "ansible-failed",
                format!("{playbook} ended with {status}\n{last_lines}"),
            )]);
        }
        if !expected.iter().any(|host| self.tallies.contains_key(host)) {
            return Err(vec![Finding::error(
                "nothing-ran",
                format!("{playbook} touched none of {}\n{last_lines}", list(expected)),
            )]);
        }
        Ok(self.tallies.values().map(|tally| tally.changed).sum())
    }

    /// Masks first, since a secret that is cut in two is no longer recognised.
    fn shortened(&self, line: &str, chars: usize) -> String {
        excerpt(&self.ui.clean(line), chars)
    }

    fn start_task(&mut self, name: String, is_work: bool) {
        // Ansible puts the role before the name.
        self.task = name.split_once(" : ").map_or(name.clone(), |(_, task)| task.to_owned());
        self.showing =
            if is_work { Showing::NotYet(self.started.elapsed()) } else { Showing::Never };
        self.hosts_done = 0;
        self.busy.clear();
    }

    fn show_task(&mut self) {
        let Showing::NotYet(began) = self.showing else { return };
        self.showing = Showing::Shown;
        if !self.says_lines {
            return;
        }
        if self.play != self.announced_play {
            self.announced_play.clone_from(&self.play);
            self.ui.say(&format!("  {}", self.play));
        }
        if !Ui::can_redraw() {
            self.ui.say(&format!("    [{}] {}", ui::duration(began), self.task));
        }
    }

    fn update_label(&self) {
        if self.showing != Showing::Shown {
            return;
        }
        let state = match (self.busy.len(), self.hosts_done) {
            (0, 0) => String::new(),
            (0, done) => format!(": done on {}", count(done, "host")),
            (1, _) => format!(": on {}", list(&self.busy)),
            (busy, 0) => format!(": on {}", count(busy, "host")),
            (busy, done) => format!(": done on {done}, and still on {busy}"),
        };
        self.progress.set_label(&format!("{}{state}", self.shortened(&self.task, 44)));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;
    use crate::report::Secrets;

    #[test]
    fn a_secret_across_the_cut_of_a_long_line_is_not_shown_in_part() {
        let ui = Ui::new(false, false);
        let mut secrets = Secrets::default();
        secrets.add("hunter22-hunter22");
        ui.hide(secrets);
        let line = |before| format!("{}hunter22-hunter22", ".".repeat(before));
        let failure = serde_json::json!({"event": "failed", "host": "m1", "task": "Pull", "message": line(592)});

        let (mut with_event, mut with_output) =
            (Follower::new(&ui, false), Follower::new(&ui, false));
        with_event.on_event(&failure.to_string());
        with_output.on_output(&line(292));
        for follower in [with_event, with_output] {
            let findings =
                follower.verdict(ExitStatus::from_raw(2 << 8), "install.yml", &[]).unwrap_err();
            assert!(findings[0].message.ends_with(".********..."), "{}", findings[0].message);
        }
    }
}
