//! Turns a plan's steps into tasks, and runs them in order.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::task::{Task, host};
use super::{Session, named, show};
use crate::commands::project::format_for;
use crate::config::{Cluster, Host};
use crate::plan::{Action, ChangeKind, Plan, Step, Stray};
use crate::remote::{Privilege, Target, quote};
use crate::report::Secrets;
use crate::ui::interrupt;
use crate::variants::{Job, Playbook};

/// A plan with every playbook chosen, so that nothing starts which cannot be finished.
pub(super) struct Execution<'p> {
    plan: &'p Plan,
    pub tasks: Vec<Task<'p>>,
}

impl<'p> Execution<'p> {
    pub fn of(session: &Session, plan: &'p Plan) -> Result<Self> {
        let removed: HashSet<&str> = plan.hosts(ChangeKind::Removed).collect();
        let configured = session.configured();
        let views = |outside: &HashSet<&str>| {
            let inside = session.cluster.with_hosts(|hosts| {
                hosts.retain(|host| !outside.contains(host.connect_to()));
                // Playbooks treat the first master as the founder, so new ones come last.
                hosts.sort_by_key(|host| plan.outside.contains(host.connect_to()));
            });
            let listed =
                inside.only(|host| configured.contains(host.connect_to()) || removed.contains(host.connect_to()));
            (Rc::new(inside), Rc::new(listed))
        };
        let mut outside: HashSet<&str> =
            plan.outside.iter().map(String::as_str).filter(|host| !removed.contains(host)).collect();
        let (mut inside, mut listed) = views(&outside);
        let (mut tasks, mut guard) = (Vec::new(), None);
        for step in &plan.steps {
            if step.joins() {
                outside = &outside - &step.hosts.iter().map(String::as_str).collect();
                (inside, listed) = views(&outside);
            } else if step.action == Action::Drop {
                outside.extend(step.hosts.iter().map(String::as_str));
                (inside, listed) = views(&outside);
            }
            // Where a variant needs no playbook for a guarded step, the next step is what does it.
            guard = step.guard.as_ref().or(guard);
            let playbooks = playbooks(session, step, &inside, &listed)?;
            let is_idle = match step.action {
                Action::Playbooks(_) => playbooks.is_empty(),
                Action::Configure => !needs_configuring(session, plan),
                Action::Drop => true,
                _ => false,
            };
            if !is_idle {
                tasks.push(Task {
                    step,
                    guard: guard.take(),
                    playbooks,
                    inside: inside.clone(),
                    listed: listed.clone(),
                });
            }
        }
        Ok(Self { plan, tasks })
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn run(&self, session: &mut Session) -> Result<()> {
        session.write_configured_inventory()?;
        session.save_config()?;
        session.fetch_cluster_secret()?;
        self.note_start(session)?;
        for (at, task) in self.tasks.iter().enumerate() {
            session.app.ui.heading(&format!("[{}/{}] {}", at + 1, self.tasks.len(), show::describe(task.step)));
            session.hold_lock(&task.inside)?;
            task.run(session, self.plan)?;
            interrupt::check()?;
        }
        let dropped = self.plan.steps.iter().filter(|step| step.action == Action::Drop).flat_map(|step| &step.hosts);
        let dropped: HashSet<&str> = dropped.map(String::as_str).collect();
        session.state.update(|journal| dropped.iter().for_each(|host| journal.forget(host)))?;
        session.cluster = session.cluster.only(|host| !dropped.contains(host.connect_to()));
        session.write_configured_inventory()
    }

    /// Records what a later run must know if this one is cut short.
    fn note_start(&self, session: &mut Session) -> Result<()> {
        let (plan, configured) = (self.plan, session.configured());
        let removed: HashSet<&str> =
            plan.hosts(ChangeKind::Removed).filter(|host| !configured.contains(host)).collect();
        let pruned = session.cluster.hosts().iter().filter(|host| removed.contains(host.connect_to()));
        let pruned: Vec<_> = pruned.map(|host| (host.connect_to().to_owned(), Stray::of(host))).collect();
        let upgrading_to = plan.hosts(ChangeKind::Upgraded).next().map(|_| session.cluster.version().to_owned());
        session.state.update(|journal| {
            journal.unfinished.extend(plan.hosts(ChangeKind::Added).map(str::to_owned));
            journal.upgrading_to = upgrading_to.or(journal.upgrading_to.take());
            journal.pruning.extend(pruned);
        })
    }
}

fn playbooks(session: &Session, step: &Step, inside: &Cluster, listed: &Cluster) -> Result<Vec<Playbook>> {
    let Action::Playbooks(operation) = step.action else { return Ok(Vec::new()) };
    let (hosts, lead) = (named(listed, &step.hosts), host(inside, &step.lead)?);
    let job = Job { operation, cluster: listed, hosts, lead, running_version: session.running_version.clone() };
    if job.hosts.is_empty() { Ok(Vec::new()) } else { session.project.variant.playbooks(&job) }
}

/// `--no-verify` spares new nodes a look through the API, where the playbooks have labelled them.
fn needs_configuring(session: &Session, plan: &Plan) -> bool {
    let is_left_to_playbooks = session.app.options.no_verify && session.profile.playbooks_label;
    let is_asked_for = plan.hosts(ChangeKind::Changed).next().is_some() && plan.final_topology.is_some();
    session.project.variant.access(&session.cluster).is_some() && (is_asked_for || !is_left_to_playbooks)
}

impl Session<'_> {
    /// The `connect_to` of each host that the config has.
    pub(super) fn configured(&self) -> HashSet<&str> {
        self.project.cluster.hosts().iter().map(Host::connect_to).collect()
    }

    fn write_configured_inventory(&self) -> Result<()> {
        let configured = self.configured();
        self.write_inventory(&self.cluster.only(|host| configured.contains(host.connect_to())), &[])
    }

    pub(super) fn write_inventory(&self, cluster: &Cluster, joining: &[&Host]) -> Result<()> {
        let path = self.project.file.inventory_path();
        let text = self.project.render_inventory(cluster, joining, format_for(&path))?;
        self.project.write_inventory(self.app, &path, &text, self.args.force)
    }

    /// A running cluster must never be handed a new secret.
    fn fetch_cluster_secret(&mut self) -> Result<()> {
        let Some((variable, file)) = self.ansible.toolchain.cluster_secret else { return Ok(()) };
        if self.cluster.masters().any(|master| self.cluster.var(master, variable).is_some()) {
            return Ok(());
        }
        let is_installed =
            |master: &&Host| self.facts(master).is_some_and(|facts| facts.installed(self.profile.family).is_some());
        let installed = Target::all(&self.cluster, self.cluster.masters().filter(is_installed));
        let script = format!("if [ -e {0} ]; then cat {0}; fi", quote(file));
        let read = |master| {
            self.remote
                .run(master, &script, Privilege::Root, Duration::from_secs(20))
                .ok()
                .filter(|reply| reply.is_success)
        };
        let kept = if installed.is_empty() {
            let is_unknown = |master: &Host| matches!(self.survey.get(master.connect_to()), Some(Ok(facts)) if !facts.can_become_root);
            ensure!(
                !self.cluster.masters().any(is_unknown),
                "without root, {file} cannot be read; set `{variable}` in the config"
            );
            String::new()
        } else {
            installed
                .iter()
                .find_map(read)
                .with_context(|| format!("no master gave the cluster's {variable}, from {file}"))?
                .text
        };
        let secret = if kept.trim().is_empty() { self.state.cluster_secret()? } else { kept.trim().to_owned() };
        let mut secrets = Secrets::default();
        // What follows a colon is often the secret proper, and may be printed alone.
        [secret.as_str()].into_iter().chain(secret.rsplit(':').next()).for_each(|part| secrets.add(part));
        self.app.ui.hide(secrets);
        self.ansible.secret_vars.set(variable, secret);
        Ok(())
    }
}
