//! Runs a task's scripts, shows what each host is doing, and keeps the log.

use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use crate::config::{Cluster, Host, range};
use crate::remote::{Remote, Reply, Target};
use crate::report::{Finding, excerpt, list};
use crate::ui::{self, Progress, Ui};
use crate::variants::{Runner, Script, ScriptName, TaskError, TaskResult};

/// A script's own waits are bounded, and a dead connection is noticed within a minute. This is for
/// a download over a very slow line.
const DEADLINE: Duration = Duration::from_secs(6 * 3600);
const UPLOAD_PATIENCE: Duration = Duration::from_secs(120);
const SHOWN_LINES: usize = 30;

pub(super) struct HostRunner<'a> {
    remote: &'a Remote<'a>,
    cluster: &'a Cluster,
    progress: Progress<'a>,
    started: Instant,
    /// It shows each change, too.
    is_verbose: bool,
    state: Mutex<State>,
}

struct State {
    log: File,
    /// By the host's name in the inventory.
    running: IndexMap<String, Running>,
    failures: Vec<Finding>,
    changes: usize,
    is_stopped: bool,
}

struct Running {
    activity: &'static str,
    /// Unless it has been named as stalled.
    since: Option<Instant>,
}

impl<'a> HostRunner<'a> {
    pub fn new(
        remote: &'a Remote<'a>,
        cluster: &'a Cluster,
        mut log: File,
        title: &str,
        is_verbose: bool,
    ) -> Self {
        // Here and below, a full disk must not stop a run half way.
        let _ = writeln!(log, "\n# {}\n# {title}", jiff::Timestamp::now().strftime("%F %T UTC"));
        let state = State {
            log,
            running: IndexMap::new(),
            failures: Vec::new(),
            changes: 0,
            is_stopped: false,
        };
        Self {
            remote,
            cluster,
            progress: remote.ui.progress_with_rows(),
            started: Instant::now(),
            is_verbose,
            state: Mutex::new(state),
        }
    }

    /// The scripts under way run to their ends.
    pub fn stop(&self) {
        self.state().is_stopped = true;
    }

    /// The hosts whose scripts have taken this long, each only once.
    pub fn newly_stalled(&self, patience: Duration) -> Vec<String> {
        let mut stalled = Vec::new();
        for (host, running) in &mut self.state().running {
            if running.since.take_if(|since| since.elapsed() >= patience).is_some() {
                stalled.push(host.clone());
            }
        }
        stalled
    }

    /// Returns the hosts' failures, and the number of their changes.
    pub fn finish(self) -> (Vec<Finding>, usize) {
        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        (state.failures, state.changes)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clean(&self, text: &str) -> String {
        self.remote.ui.clean(&self.cluster.evaluation().private.mask(text))
    }

    fn begin(&self, host: &Host, name: ScriptName) -> TaskResult {
        let mut state = self.state();
        if state.is_stopped && !name.cleans_up() {
            return Err(TaskError::Stopped);
        }
        let activity = name.activity();
        let running = Running { activity, since: Some(Instant::now()) };
        state.running.insert(self.cluster.name_of(host).to_owned(), running);
        self.show(&state);
        let line =
            format!("[{}] {}: {activity}", ui::duration(self.started.elapsed()), host.connect_to());
        let _ = writeln!(state.log, "{line}");
        if !Ui::can_redraw() {
            self.remote.ui.say(&format!("    {line}"));
        }
        Ok(())
    }

    fn end(&self, host: &Host, reply: Option<&Reply>) {
        let ui = self.remote.ui;
        let mut state = self.state();
        state.running.shift_remove(self.cluster.name_of(host));
        self.show(&state);
        let Some(reply) = reply else { return };
        let name = host.connect_to();
        let changes: Vec<&str> = Script::changes_in(&reply.text).collect();
        let notices: Vec<&str> = Script::notices_in(&reply.text).collect();
        state.changes += changes.len();
        let errors = reply.errors.lines().filter(|line| !line.is_empty());
        for line in changes.iter().chain(&notices).copied().chain(errors) {
            let _ = writeln!(state.log, "{name}: {}", self.clean(line));
        }
        for line in changes.iter().filter(|_| self.is_verbose).chain(&notices) {
            ui.say(&format!("    {name}: {}", excerpt(&self.clean(line), 400)));
        }
    }

    fn show(&self, state: &State) {
        if !Ui::can_redraw() {
            return;
        }
        let mut by_activity = IndexMap::<&str, Vec<&str>>::new();
        for (host, running) in &state.running {
            by_activity.entry(running.activity).or_default().push(host);
        }
        let row = |(activity, mut hosts): (&str, Vec<&str>)| {
            hosts.sort_unstable();
            format!("{activity}: {}", list(range::compress(hosts)))
        };
        self.progress.set_rows(&Vec::from_iter(by_activity.into_iter().map(row)));
    }

    /// With the last lines of `why`. It masks first, since a secret that is cut in two is no longer
    /// recognised.
    fn fail(&self, host: &Host, activity: &str, why: &str) -> TaskError {
        let why = self.clean(why);
        let lines: Vec<String> = why.trim().lines().map(|line| excerpt(line, 600)).collect();
        let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
        let finding = Finding::error("task-failed", format!("{activity} failed\n{last}"));
        let mut state = self.state();
        state.failures.push(finding.on(host.connect_to()));
        state.is_stopped = true;
        TaskError::Stopped
    }
}

impl Runner for HostRunner<'_> {
    fn run(&self, host: &Host, script: &Script) -> TaskResult<String> {
        self.begin(host, script.name)?;
        let reply = self.remote.run_script(&Target::of(self.cluster, host), script, DEADLINE);
        self.end(host, reply.as_ref().ok());
        match reply {
            Ok(reply) if reply.is_success => Ok(reply.text),
            Ok(reply) => Err(self.fail(host, script.name.activity(), &reply.errors)),
            Err(failure) => Err(self.fail(host, script.name.activity(), &failure.to_string())),
        }
    }

    fn upload(&self, host: &Host, mut contents: &[u8], path: &str) -> TaskResult {
        if self.state().is_stopped {
            return Err(TaskError::Stopped);
        }
        let target = Target::of(self.cluster, host);
        let sent = self.remote.upload(&target, &mut contents, path, UPLOAD_PATIENCE);
        sent.map_err(|why| self.fail(host, "sending a file", &why))
    }

    fn each(&self, hosts: &[&Host], work: &(dyn Fn(&Host) -> TaskResult + Sync)) -> TaskResult {
        let work = |host: &&Host| work(host).inspect_err(|_| self.stop());
        let errors = self.remote.in_parallel(hosts, work).into_iter().filter_map(Result::err);
        // A refusal says why the others were stopped.
        errors.min_by_key(|error| matches!(error, TaskError::Stopped)).map_or(Ok(()), Err)
    }
}
