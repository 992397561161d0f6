//! What every changing command does: observe, check, plan, confirm, run, verify.

mod execute;
mod facts;
mod firewall;
mod observe;
mod show;
mod state;
mod task;
mod verify;

use std::time::Instant;

use anyhow::{Result, bail};
use clap::ValueEnum;

use super::cli::OutputFormat;
use super::preflight::{Examiner, Occasion};
use super::project::Project;
use super::releases::{ReleaseSite, Settled};
use super::{App, runner};
use crate::config::{Cluster, Host};
use crate::observed::{Facts, Reach, Survey};
use crate::plan::{self, Plan};
use crate::remote::ansible::Ansible;
use crate::remote::{ClusterLock, Remote, Target, probe};
use crate::report::{Finding, Source, merge_hosts};
use crate::ui;
use crate::variants::Profile;
use execute::Execution;
pub(super) use state::State;

#[derive(clap::Args)]
#[group(id = "change")]
pub(super) struct ChangeArgs {
    /// Show the plan and the exact commands, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// How a dry run shows the plan
    #[arg(long, value_enum, default_value_t, requires = "dry_run")]
    format: OutputFormat,
    /// Replace an inventory that ooinstall did not write; with install, also run over installed hosts
    #[arg(short, long)]
    pub force: bool,
}

/// The switches of the commands that change a running cluster.
#[derive(clap::Args)]
pub(super) struct SafetyArgs {
    /// While a configured host cannot be identified: hold back removals, or ignore it
    #[arg(long, value_enum, default_value_t, value_name = "WHAT")]
    unidentified_hosts: Unidentified,
    /// While a node's record cannot be read: hold back additions, or ignore it
    #[arg(long, value_enum, default_value_t, value_name = "WHAT")]
    unidentified_nodes: Unidentified,
    /// Let a drain delete pods that no controller would start again
    #[arg(long)]
    force_drain: bool,
    /// How many dedicated nodes to drain and upgrade at once [default: a fifth of them]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    batch: Option<u16>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Unidentified {
    #[default]
    Hold,
    Ignore,
}

/// One run of a changing command.
pub(super) struct Session<'a> {
    pub app: &'a App,
    pub project: Project<'a>,
    pub profile: Profile,
    /// The project's cluster with the facts that were found, and the strays that a plan deals with.
    pub cluster: Cluster,
    pub survey: Survey,
    pub state: State,
    args: &'a ChangeArgs,
    ansible: Ansible,
    // Declared before `remote`, so that it is released while the connections still stand.
    lock: ClusterLock,
    remote: Remote<'a>,
    /// The oldest version that a node reports.
    running_version: Option<String>,
    evicts_bare_pods: bool,
    started: Instant,
}

/// How far a plan got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    OnlyShown,
    NothingToDo,
    Done,
}

impl<'a> Session<'a> {
    /// Readies Ansible, takes the locks and asks the hosts who they are. Whatever answers at the address
    /// of a `dead` host may belong to another cluster.
    pub fn open(app: &'a App, project: Project<'a>, args: &'a ChangeArgs, dead: &[String]) -> Result<Self> {
        if !args.dry_run {
            app.ui.require_terminal_or_unattended()?;
        }
        let state = State::open(&project.file, !args.dry_run)?;
        let mut session = Self {
            app,
            profile: project.variant.profile(),
            cluster: project.cluster.clone(),
            survey: Survey::new(),
            state,
            args,
            ansible: runner::prepare(app, &project, args.dry_run)?,
            lock: ClusterLock::new()?,
            remote: app.remote()?,
            running_version: None,
            evicts_bare_pods: false,
            started: Instant::now(),
            project,
        };
        session.survey = probe::survey(&session.remote, &session.cluster, &app.variants)?;
        if plan::one_cluster(&session.survey, session.profile.family).is_err() {
            session.survey.retain(|host, _| !dead.contains(host));
        }
        plan::one_cluster(&session.survey, session.profile.family).map_err(|finding| *finding)?;
        session.refuse_wrong_passwords(dead)?;
        session.settle(&Settled::as_running(&session.cluster, &session.profile, &session.survey))?;
        session.hold_lock(&session.project.cluster.clone())?;
        Ok(session)
    }

    /// Ansible would try each again, and the host would pass for one that is down.
    fn refuse_wrong_passwords(&self, dead: &[String]) -> Result<()> {
        let refusal = |(host, facts): (&String, &Reach<Facts>)| {
            let facts = facts.as_ref().ok().filter(|facts| facts.refuses_sudo_password && !dead.contains(host))?;
            Some(facts.root_finding()?.on(host))
        };
        self.app.report(
            &merge_hosts(self.survey.iter().filter_map(refusal)),
            &Source::default(),
            "becoming root; no host was changed",
        )
    }

    /// Puts the values into the config, which is not yet saved.
    fn settle(&mut self, settled: &Settled) -> Result<()> {
        if !settled.is_empty() {
            self.project.amend(self.app, |config| settled.write_into(config))?;
            self.cluster = self.app.amended(&self.cluster, |config| settled.write_into(config));
        }
        Ok(())
    }

    /// Looks up the patch release, if the config names none.
    pub fn pin_release(&mut self) -> Result<()> {
        let Self { app, remote, cluster, profile, survey, .. } = &*self;
        let settled = ReleaseSite { app, remote, cluster, profile, survey }.settle()?;
        self.settle(&settled)
    }

    pub fn refuse_other_networks(&self) -> Result<()> {
        let source = &self.project.file.source;
        self.app.report(&plan::other_networks(&self.cluster, &self.profile, &self.survey), source, &source.name)
    }

    pub fn refuse_other_variant(&self) -> Result<()> {
        let (refusal, source) = (
            plan::other_variant(&self.cluster, &self.profile, &self.survey, &self.state.journal),
            &self.project.file.source,
        );
        self.app.report(refusal.as_slice(), source, &source.name)
    }

    /// Finds the missing facts of the hosts that are about to be installed, and runs preflight on
    /// them. Their facts go into the project's config, which is not yet saved. So does the pod network
    /// that a new cluster gets, which the returned note tells of.
    pub fn check(&mut self, joining: &[String], occasion: Occasion) -> Result<Option<Finding>> {
        self.fill_facts(joining);
        let choice = self.examine(joining, occasion)?;
        self.keep_facts(joining)?;
        let Some((network, note)) = choice else { return Ok(None) };
        self.settle(&network)?;
        Ok(Some(note))
    }

    fn examine(&self, hosts: &[String], occasion: Occasion) -> Result<Option<(Settled, Finding)>> {
        let (app, variant, ansible) = (self.app, self.project.variant, || self.ansible.program.clone());
        let examiner = Examiner { app, remote: &self.remote, variant, survey: &self.survey, ansible: &ansible };
        Ok(examiner.examine(&self.cluster, &named(&self.cluster, hosts), occasion)?.choice)
    }

    /// Shows the plan, asks, and runs it.
    pub fn carry_out(&mut self, plan: &Plan, question: &str) -> Result<Outcome> {
        let execution = Execution::of(self, plan)?;
        if self.args.dry_run {
            show::dry_run(self, plan, &execution, self.args.format)?;
            return Ok(Outcome::OnlyShown);
        }
        show::plan(self, plan, &execution);
        if execution.is_empty() {
            // The config may have gained a host that the cluster already has.
            if plan.holds.is_empty() {
                self.save_config()?;
            }
            return Ok(Outcome::NothingToDo);
        }
        if self.app.ui.is_interactive() && !self.app.ui.confirm(question, false)? {
            bail!("cancelled; no host was changed");
        }
        self.started = Instant::now();
        execution.run(self)?;
        Ok(Outcome::Done)
    }

    pub fn save_config(&mut self) -> Result<()> {
        let wanted = self.project.file.config.clone();
        if self.args.dry_run { Ok(()) } else { self.app.save_config(&mut self.project.file, &wanted) }
    }

    /// Says what was done and how long it took, or fails if part of it was held back.
    pub fn conclude(&self, plan: &Plan, done: &str, is_verified: bool) -> Result<()> {
        let proof = if is_verified { "and verified" } else { "but NOT verified" };
        self.app.ui.success(&format!("\n{done} {proof}, in {}.", ui::duration(self.started.elapsed())));
        self.fail_if_held(plan)
    }

    pub fn fail_if_held(&self, plan: &Plan) -> Result<()> {
        anyhow::ensure!(plan.holds.is_empty(), "part of the change is held back, as shown above");
        Ok(())
    }

    /// Runs a plan for a running cluster through to its verification.
    pub fn see_through(&mut self, plan: &Plan, question: &str, done: &str) -> Result<()> {
        match self.carry_out(plan, question)? {
            Outcome::OnlyShown => Ok(()),
            Outcome::NothingToDo => self.fail_if_held(plan),
            Outcome::Done => {
                let is_verified = self.verify(plan)?;
                self.conclude(plan, done, is_verified)
            }
        }
    }

    /// Names the hosts that did not answer, and fails unless the user waived that. Then they are
    /// left out.
    pub fn require_all_hosts(&mut self) -> Result<()> {
        let failures = self.survey.iter().filter_map(|(host, facts)| match facts {
            Ok(facts) => Some(facts.root_finding()?.on(host)),
            Err(failure) => Some(failure.finding(host)),
        });
        let findings: Vec<Finding> =
            merge_hosts(failures).into_iter().map(|finding| self.app.waived(finding)).collect();
        self.app.report(
            &findings,
            &Source::default(),
            "reaching the hosts; `--skip-check all` goes on without them",
        )?;
        self.cluster = self.cluster.only(|host| self.survey.get(host.connect_to()).is_none_or(Result::is_ok));
        Ok(())
    }

    fn hold_lock(&mut self, cluster: &Cluster) -> Result<()> {
        let is_lockable = |master: &&Host| self.facts(master).is_some();
        let mut masters = Target::all(cluster, cluster.masters().filter(is_lockable));
        // In one order everywhere, so that of two runs that start together, one wins.
        masters.sort_by(|a, b| a.name.cmp(&b.name));
        if !self.args.dry_run && !masters.is_empty() && !self.lock.take(&self.remote, &masters)? {
            let finding = Finding::error("no-lock", "the cluster could not be locked against other runs")
                .fix("check that the masters answer and have `flock`, or pass --skip-check no-lock");
            self.app.report(&[self.app.waived(finding)], &Source::default(), "locking the cluster")?;
        }
        Ok(())
    }
}

/// The cluster's hosts with these `connect_to`s, in the cluster's order.
fn named<'c>(cluster: &'c Cluster, names: &[String]) -> Vec<&'c Host> {
    let names: std::collections::HashSet<&str> = names.iter().map(String::as_str).collect();
    cluster.hosts().iter().filter(|host| names.contains(host.connect_to())).collect()
}
