//! The stages of a command that works on a cluster: connect and lock, observe, plan, agree,
//! execute, verify, remember. Each is a function of a [`Run`], and a command calls those that it
//! needs.

pub(crate) mod adoption;
mod agree;
pub(crate) mod backup;
pub(crate) mod bundle;
mod cluster_secret;
mod connect;
pub(crate) mod diagnosis;
mod etcd_lead;
mod execute;
mod facts;
mod file_changes;
mod history;
mod inventory;
mod keys;
mod marks;
mod memory;
mod observe;
mod planning;
pub(crate) mod preflight;
mod recorder;
pub(crate) mod releases;
pub(crate) mod remember;
pub(crate) mod restore;
mod show;
mod stall;
mod steps;
mod tasks;
mod traffic;
mod verify;
pub(crate) mod watch;
mod workloads;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::app::{self, App, ConfigEvaluator, OutputFormat, Project};
use crate::config::Cluster;
use crate::observed::{Live, Survey};
use crate::plan::{Refusable, Roster, Step};
use crate::remote::ansible::Ansible;
use crate::remote::{Api, ClusterLock, Remote, probe};
use crate::report::{Finding, Source};
use crate::ui::interrupt;
use crate::variants::{Access, Engine, Operation, Profile};
use memory::Memory;
use recorder::Recorder;
use releases::Settled;

pub(crate) use agree::{CommandWording, Conclusion, agree, carry_out, conclude, confirm_and_run};
pub(crate) use connect::{connect, require_all_hosts};
pub(crate) use execute::execute;
pub(crate) use inventory::save as save_inventory;
pub(crate) use observe::{add_strays, observe, read_addons_and_dns, recall, take_in};
pub(crate) use planning::{plan_change, plan_install, plan_renewal, plan_uninstall};
pub(crate) use verify::{verify, verify_gone};

/// How long a call is tried again while API servers restart, and etcd is given to settle.
const PATIENCE: Duration = Duration::from_secs(60);

/// One command's work on one cluster, and what it knows so far.
pub(crate) struct Run<'a> {
    pub app: &'a App,
    pub mode: Mode,
    pub project: Project<'a>,
    pub profile: Profile,
    /// The project's cluster, evaluated, with the facts that were found, and then with its strays.
    pub cluster: Cluster,
    pub survey: Survey,
    pub memory: Memory,
    review: history::Review,
    /// Once a restore has replaced the data: the snapshot that undoes it, as `HOST:PATH`.
    pub former_data: Option<String>,
    /// Only in a dry run, once its plan is shown.
    file_changes: Vec<file_changes::FileChange>,
    /// Only once a playbook is to run.
    ansible: Option<Ansible>,
    /// Only if the config needs one.
    evaluator: Option<ConfigEvaluator>,
    // Declared before `remote`, so that it is released while the connections still stand.
    lock: ClusterLock,
    pub remote: Remote<'a>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    /// Nothing is locked or written, here or on a host.
    pub is_dry_run: bool,
    pub format: OutputFormat,
    pub overwrites_inventory: bool,
}

impl Mode {
    pub const LOOKING: Self =
        Self { is_dry_run: true, format: OutputFormat::Text, overwrites_inventory: false };
}

impl<'a> Run<'a> {
    /// No host is contacted yet.
    pub fn new(app: &'a App, project: Project<'a>, mode: Mode) -> Result<Self> {
        if !mode.is_dry_run {
            app.ui.require_terminal_or_unattended()?;
            app.lock_config()?;
        }
        let mut run = Self {
            evaluator: ConfigEvaluator::new(app, &project, mode.is_dry_run)?,
            app,
            mode,
            profile: project.variant.profile(),
            cluster: project.cluster.clone(),
            survey: Survey::new(),
            memory: Memory::empty(project.file.state_dir()),
            review: history::Review::default(),
            project,
            former_data: None,
            file_changes: Vec::new(),
            ansible: None,
            lock: ClusterLock::new()?,
            remote: app.remote()?,
        };
        run.set_cluster(run.project.cluster.clone());
        interrupt::check()?;
        Ok(run)
    }

    /// Evaluates it again if its Jinja reads something that has changed, such as a host's address.
    pub fn set_cluster(&mut self, cluster: Cluster) {
        let evaluator = self.evaluator.as_ref();
        let evaluated = evaluator.and_then(|own| own.evaluate(self.app, &self.project, &cluster));
        self.cluster = evaluated.unwrap_or(cluster);
    }

    /// Finds the playbooks, if the variant has any, and an Ansible for them. A command that is
    /// sure to need those does it first.
    pub fn ready_ansible(&mut self) -> Result<()> {
        if self.ansible.is_none() && self.profile.engine.is_none() {
            self.ansible =
                Some(app::ansible::prepare(self.app, &self.project, self.mode.is_dry_run)?);
        }
        Ok(())
    }

    pub fn save_config(&mut self) -> Result<()> {
        let wanted = self.project.file.config.clone();
        if self.mode.is_dry_run {
            Ok(())
        } else {
            self.app.save_config(&mut self.project.file, &wanted)
        }
    }

    /// Puts the values into the config, which is not yet saved.
    pub fn put_in_config(&mut self, settled: &Settled) -> Result<()> {
        if settled.is_empty() {
            return Ok(());
        }
        self.project.amend(self.app, |config| settled.write_into(config))?;
        self.assume(settled);
        Ok(())
    }

    /// Puts the values only into the run's cluster.
    pub fn assume(&mut self, settled: &Settled) {
        if !settled.is_empty() {
            self.set_cluster(self.app.amended(&self.cluster, |config| settled.write_into(config)));
        }
    }

    pub fn access(&self) -> Result<Access> {
        let finding = || {
            Finding::error(
                "unsupported",
                format!("{} gives no way to ask a running cluster", self.profile.name),
            )
        };
        Ok(self.project.variant.access(&self.cluster).ok_or_else(finding)?)
    }

    /// Asks these hosts who they are.
    pub fn survey_of(&self, hosts: &Cluster) -> Result<Survey> {
        probe::survey(&self.remote, hosts, &self.app.variants)
    }

    pub fn api<'s>(&'s self, access: &'s Access, cluster: &'s Cluster) -> Api<'s> {
        Api { remote: &self.remote, access, cluster, survey: &self.survey }
    }

    pub fn roster<'s>(&'s self, cluster: &'s Cluster, live: &'s Live) -> Roster<'s> {
        Roster::new(cluster, &self.survey, live, &self.memory.record, self.profile.family)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.app.options.timeout.into())
    }

    /// For steps that only a variant with one is planned.
    fn engine(&self) -> Result<&'static dyn Engine> {
        self.profile.engine.context("this variant has no engine")
    }

    fn ansible(&self) -> Result<&Ansible> {
        self.ansible.as_ref().context("Ansible was not readied")
    }

    /// While a step is under way. Uninstalling may well take the network, and so the lock, from
    /// under itself.
    fn require_lock(&self, step: &Step) -> Result<()> {
        if step.operation() == Some(Operation::Uninstall) { Ok(()) } else { self.lock.check_any() }
    }

    /// Fails with the finding, unless the user has waived it; then it is shown as a warning.
    fn refuse_unless_waived(&self, finding: Option<Finding>) -> Result<()> {
        let Some(finding) = finding.map(|finding| self.app.waived(finding)) else { return Ok(()) };
        if finding.span != crate::report::Span::NOWHERE {
            let source = &self.project.file.source;
            return self.app.report(&[finding], source, &source.name);
        }
        if finding.is_error() {
            return Err(finding.into());
        }
        self.app.ui.findings(&[finding], &Source::default());
        Ok(())
    }

    /// Tries [`until`] for as long as API servers take to restart.
    fn patiently<T, E>(&self, attempt: impl FnMut() -> Result<T, E>) -> Result<Result<T, E>> {
        until(PATIENCE.min(self.timeout()), attempt)
    }
}

/// The first success, or the last failure within `patience`. The outer error is an interruption.
fn until<T, E>(
    patience: Duration,
    mut attempt: impl FnMut() -> Result<T, E>,
) -> Result<Result<T, E>> {
    let started = Instant::now();
    loop {
        let result = attempt();
        if result.is_ok() || started.elapsed() >= patience {
            return Ok(result);
        }
        // Soon at first, when it is most likely to have changed.
        interrupt::pause((started.elapsed() / 20).clamp(watch::POLL, Duration::from_secs(1)))?;
    }
}

/// A refusal as the command's error.
pub(crate) fn unless_refused<T>(result: Refusable<T>) -> Result<T> {
    result.map_err(|refusal| (*refusal).into())
}
