//! Turns a plan's steps into playbooks and API calls, and runs them in order.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::{Session, named};
use crate::commands::project::{Strictness, format_for};
use crate::config::{Cluster, Host};
use crate::observed::Answer;
use crate::plan::health::Demand;
use crate::plan::{Action, ChangeKind, NodeSettings, Plan, Roster, Step};
use crate::remote::ansible::Invocation;
use crate::remote::{Api, Privilege, Target, quote};
use crate::report::{Finding, Secrets, count};
use crate::ui::{self, interrupt};
use crate::variants::{Access, Job, Operation, Playbook};

/// How long a call is tried again while API servers restart, and etcd is given to settle.
const PATIENCE: Duration = Duration::from_secs(60);

/// A plan with every playbook chosen, so that nothing starts which cannot be finished.
pub(super) struct Execution<'p> {
    plan: &'p Plan,
    pub tasks: Vec<Task<'p>>,
}

pub(super) struct Task<'p> {
    pub step: &'p Step,
    pub playbooks: Vec<Playbook>,
    /// The hosts that are in the cluster during this step, strays included.
    inside: Rc<Cluster>,
    /// Those that Ansible is told of.
    listed: Rc<Cluster>,
}

impl<'p> Execution<'p> {
    pub fn of(session: &Session, plan: &'p Plan) -> Result<Self> {
        let removed: HashSet<&str> = plan
            .changes
            .iter()
            .filter(|change| change.kind == ChangeKind::Removed)
            .map(|change| change.host.as_str())
            .collect();
        let configured: HashSet<&str> = session.project.cluster.hosts().iter().map(Host::connect_to).collect();
        let mut outside: HashSet<&str> =
            plan.outside.iter().map(String::as_str).filter(|host| !removed.contains(host)).collect();
        let views = |outside: &HashSet<&str>| {
            let inside = session.cluster.with_hosts(|hosts| {
                hosts.retain(|host| !outside.contains(host.connect_to()));
                // Playbooks treat the first master as the founder, so new ones come last.
                hosts.sort_by_key(|host| plan.outside.contains(host.connect_to()));
            });
            let listed = inside.with_hosts(|hosts| {
                hosts.retain(|host| configured.contains(host.connect_to()) || removed.contains(host.connect_to()))
            });
            (Rc::new(inside), Rc::new(listed))
        };
        let (mut inside, mut listed) = views(&outside);
        let mut tasks = Vec::new();
        for step in &plan.steps {
            if step.joins() || step.action == Action::Drop {
                for host in &step.hosts {
                    if step.joins() {
                        outside.remove(host.as_str())
                    } else {
                        outside.insert(host)
                    };
                }
                (inside, listed) = views(&outside);
            }
            let playbooks = match step.action {
                Action::Playbooks(operation) => {
                    let lead = host(&inside, &step.lead)?;
                    let job = Job {
                        operation,
                        cluster: &listed,
                        hosts: named(&listed, &step.hosts),
                        lead,
                        running_version: session.running_version.clone(),
                    };
                    if job.hosts.is_empty() { Vec::new() } else { session.project.variant.playbooks(&job)? }
                }
                _ => Vec::new(),
            };
            let is_idle = match step.action {
                Action::Playbooks(_) => playbooks.is_empty(),
                Action::Configure => {
                    session.project.variant.access(&inside).is_none()
                        || session.app.options.no_verify
                            && session.profile.playbooks_label
                            && !plan.changes.iter().any(|change| change.kind == ChangeKind::Changed)
                }
                Action::Drop => true,
                _ => false,
            };
            if !is_idle {
                tasks.push(Task { step, playbooks, inside: inside.clone(), listed: listed.clone() });
            }
        }
        Ok(Self { plan, tasks })
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn run(&mut self, session: &mut Session) -> Result<()> {
        let plan = self.plan;
        session.write_configured_inventory()?;
        session.save_config()?;
        session.fetch_cluster_secret()?;
        let those = |kinds: &'static [ChangeKind]| {
            plan.changes.iter().filter(move |change| kinds.contains(&change.kind)).map(|change| change.host.clone())
        };
        let upgrading_to = those(&[ChangeKind::Upgraded]).next().map(|_| session.cluster.version().to_owned());
        session.state.update(|journal| {
            journal.unfinished.extend(those(&[ChangeKind::Added]));
            journal.upgrading_to = upgrading_to.or(journal.upgrading_to.take());
        })?;

        for (at, task) in self.tasks.iter().enumerate() {
            session.app.ui.heading(&format!("[{}/{}] {}", at + 1, self.tasks.len(), super::show::describe(task.step)));
            session.hold_lock(&task.inside)?;
            task.run(session, plan)?;
            interrupt::check()?;
        }
        let removed: HashSet<String> =
            plan.steps.iter().filter(|step| step.action == Action::Drop).flat_map(|step| step.hosts.clone()).collect();
        session.cluster = session.cluster.with_hosts(|hosts| hosts.retain(|host| !removed.contains(host.connect_to())));
        session.write_configured_inventory()
    }
}

impl Task<'_> {
    /// What the cluster's client is told to do, for a dry run to show.
    pub fn client_calls(&self, session: &Session) -> Vec<String> {
        let Some(access) = session.project.variant.access(&self.inside) else { return Vec::new() };
        let words = match self.step.action {
            Action::Drain => access.drain_words(session.timeout(), session.evicts_bare_pods),
            Action::Uncordon => format!("{} uncordon", access.admin),
            Action::DeleteNode => "delete node".into(),
            _ => return Vec::new(),
        };
        named(&self.inside, &self.step.hosts)
            .iter()
            .map(|host| format!("{} {} {}", access.client, words.trim(), host.internal_name()))
            .collect()
    }

    fn run(&self, session: &mut Session, plan: &Plan) -> Result<()> {
        self.check_quorum(session)?;
        match self.step.action {
            Action::Playbooks(operation) => self.run_playbooks(session, operation),
            Action::Snapshot => self.snapshot(session),
            Action::Drain => self.drain(session),
            Action::Uncordon => {
                self.on_nodes(session, "uncordon", |api, lead, node| api.uncordon(lead, node))?;
                session.state.update(|journal| journal.cordoned.retain(|host| !self.step.hosts.contains(host)))
            }
            Action::DeleteNode => self.on_nodes(session, "delete", |api, lead, node| api.delete_node(lead, node)),
            Action::Configure => self.configure(session, plan),
            Action::AwaitHealth => {
                let demand = Demand { down: Some(&plan.down), only_nodes: Some(&self.step.hosts), ..Demand::default() };
                session.await_health(&session.access(&self.inside)?, &self.inside, &demand)
            }
            Action::Forget => self.forget(session),
            Action::Drop => Ok(()),
        }
    }

    /// The plan's own check is by now out of date.
    fn check_quorum(&self, session: &Session) -> Result<()> {
        let Some(guard) = &self.step.guard else { return Ok(()) };
        let access = session.access(&self.inside)?;
        let unreadable = |why| {
            Box::new(Finding::error(
                "quorum",
                format!("etcd's members cannot be read, so this step is not safe: {why}"),
            ))
        };
        Ok(patiently(|| guard.check(&session.api(&access, &self.inside).etcd().map_err(unreadable)?))?
            .map_err(|refusal| *refusal)?)
    }

    fn run_playbooks(&self, session: &Session, operation: Operation) -> Result<()> {
        let hosts = named(&self.listed, &self.step.hosts);
        session.write_inventory(&self.listed, if self.step.joins() { &hosts } else { &[] })?;
        for playbook in &self.playbooks {
            // A dead host cannot be touched, and some playbooks work only on the lead.
            let is_general = matches!(operation, Operation::Leave | Operation::LeaveDead)
                || !playbook.limit.is_empty()
                || self.playbooks.len() > 1 && self.step.joins();
            let expected = if is_general { self.listed.managed_hosts().collect() } else { hosts.clone() };
            let expected = expected.into_iter().map(|host| self.listed.name_of(host).to_owned()).collect();
            let started = Instant::now();
            let changed = session.ansible.run(&session.remote, &Invocation { playbook: playbook.clone(), expected })?;
            session.app.ui.say(&format!(
                "  {} finished in {} with {}",
                playbook.file,
                ui::duration(started.elapsed()),
                count(changed, "change")
            ));
        }
        Ok(())
    }

    fn snapshot(&self, session: &Session) -> Result<()> {
        let (access, member) = (session.access(&self.inside)?, host(&self.inside, &self.step.hosts[0])?);
        let path = format!("/var/backups/ooinstall/etcd-{}.db", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
        if let Err(why) = patiently(|| session.api(&access, &self.inside).snapshot(member, &path, session.timeout()))? {
            let finding = Finding::error("snapshot", format!("etcd's snapshot failed: {why}"))
                .on(member.connect_to())
                .fix("`--skip-check snapshot` goes on without one");
            return session.app.report(&[session.app.waived(finding)], &Default::default(), "taking the snapshot");
        }
        session.app.ui.say(&format!("  The snapshot is {}:{path}", member.connect_to()));
        Ok(())
    }

    fn drain(&self, session: &mut Session) -> Result<()> {
        let access = session.access(&self.inside)?;
        for (host, node) in self.nodes(session, &access)? {
            if !node.is_cordoned {
                session.state.update(|journal| journal.cordoned.extend([host.connect_to().to_owned()]))?;
            }
            let (api, lead) = (session.api(&access, &self.inside), self::host(&self.inside, &self.step.lead)?);
            let progress = session.app.ui.progress(&format!("Draining {}", node.name), None);
            let Err(why) = api.drain(lead, &node.name, session.timeout(), session.evicts_bare_pods) else { continue };
            drop(progress);
            interrupt::check()?;
            if !node.is_cordoned && api.uncordon(lead, &node.name).is_ok() {
                session.state.update(|journal| journal.cordoned.retain(|name| name != host.connect_to()))?;
            }
            let finding =
                Finding::error("drain-failed", format!("the drain failed, so the host is left as it is\n{why}"))
                    .on(host.connect_to());
            bail!(finding.fix("move or delete the pods that it names, and run this command again; --force-drain deletes pods that have no controller"));
        }
        Ok(())
    }

    fn configure(&self, session: &mut Session, plan: &Plan) -> Result<()> {
        let access = session.access(&self.inside)?;
        let nodes = self.nodes(session, &access)?;
        let (api, lead) = (session.api(&access, &self.inside), host(&self.inside, &self.step.lead)?);
        let topology = plan.final_topology.as_ref().unwrap_or(self.inside.topology());
        for (host, node) in &nodes {
            let settings = NodeSettings::to_change(host, topology, node, &session.state.journal);
            let apply = || {
                if !settings.labels.is_empty() {
                    api.label(lead, &node.name, &settings.labels)?;
                }
                settings
                    .schedulable
                    .map_or(Ok(()), |wanted| api.set_schedulable(lead, &node.name, host.is_master(), wanted))
            };
            patiently(apply)?
                .map_err(|why| Finding::error("api", format!("cannot configure the node {}: {why}", node.name)))?;
        }
        session.state.update(|journal| {
            for (host, _) in &nodes {
                journal
                    .labels
                    .insert(host.connect_to().to_owned(), host.labels().map(|(key, _)| key.to_owned()).collect());
            }
            journal.labels.retain(|_, keys| !keys.is_empty());
        })
    }

    fn forget(&self, session: &mut Session) -> Result<()> {
        for name in &self.step.hosts {
            let mut config = session.project.file.config.clone();
            config.remove_host(name);
            session.project = session.app.project(session.project.file.edited(&config)?, Strictness::Silent)?;
            session.state.update(|journal| journal.forget(name))?;
        }
        session.save_config()
    }

    fn on_nodes(&self, session: &Session, verb: &str, call: impl Fn(&Api, &Host, &str) -> Answer<()>) -> Result<()> {
        let access = session.access(&self.inside)?;
        let (api, lead) = (session.api(&access, &self.inside), host(&self.inside, &self.step.lead)?);
        for (_, node) in self.nodes(session, &access)? {
            patiently(|| call(&api, lead, &node.name))?
                .map_err(|why| Finding::error("api", format!("cannot {verb} the node {}: {why}", node.name)))?;
        }
        Ok(())
    }

    /// The step's hosts with their nodes as they are now. One that has just joined may take a moment
    /// to appear; one that is being deleted may be gone already.
    fn nodes(&self, session: &Session, access: &Access) -> Result<Vec<(&Host, crate::observed::Node)>> {
        let hosts = named(&self.inside, &self.step.hosts);
        let read = || {
            let live = session.api(access, &self.inside).read_nodes(&self.step.lead);
            let roster = Roster::new(&self.inside, &session.survey, &live, session.profile.family);
            live.nodes.as_ref().map_err(String::clone)?;
            match hosts.iter().find(|host| roster.node(host).is_none()) {
                Some(missing) if self.step.action != Action::DeleteNode => {
                    Err(format!("{} has not joined the cluster", missing.connect_to()))
                }
                _ => Ok(hosts.iter().filter_map(|host| Some((*host, roster.node(host)?.clone()))).collect()),
            }
        };
        let finding = |why| {
            Finding::error("not-ready", format!("the nodes are not as expected: {why}")).fix("see `ooinstall status`")
        };
        Ok(retry(PATIENCE.min(session.timeout()), read)?.map_err(finding)?)
    }
}

impl Session<'_> {
    fn write_configured_inventory(&self) -> Result<()> {
        let configured: HashSet<&str> = self.project.cluster.hosts().iter().map(Host::connect_to).collect();
        self.write_inventory(
            &self.cluster.with_hosts(|hosts| hosts.retain(|host| configured.contains(host.connect_to()))),
            &[],
        )
    }

    fn write_inventory(&self, cluster: &Cluster, joining: &[&Host]) -> Result<()> {
        let path = self.project.file.inventory_path();
        let text = self.project.render_inventory(cluster, joining, format_for(&path))?;
        self.project.write_inventory(self.app, &path, &text, self.args.force)
    }

    fn fetch_cluster_secret(&mut self) -> Result<()> {
        let Some((variable, file)) = self.ansible.toolchain.cluster_secret else { return Ok(()) };
        if self.cluster.masters().any(|master| self.cluster.var(master, variable).is_some()) {
            return Ok(());
        }
        let is_installed = |master: &&Host| matches!(self.survey.get(master.connect_to()), Some(Ok(facts)) if facts.installed(self.profile.family).is_some());
        let read = |master| {
            self.remote
                .run(&Target::of(&self.cluster, master), &format!("cat {}", quote(file)), Privilege::Root, PATIENCE)
                .ok()
                .filter(|reply| reply.is_success)
        };
        let secret = match self.cluster.masters().filter(is_installed).find_map(read) {
            Some(reply) => reply.text.trim().to_owned(),
            None => self.state.cluster_secret()?,
        };
        let mut secrets = Secrets::default();
        // k3s keeps its token as `HASH::server:TOKEN`.
        [secret.as_str()].into_iter().chain(secret.rsplit(':').next()).for_each(|part| secrets.add(part));
        self.app.ui.hide(secrets);
        self.ansible.secret_vars.set(variable, secret);
        Ok(())
    }
}

fn host<'c>(cluster: &'c Cluster, name: &str) -> Result<&'c Host> {
    cluster
        .hosts()
        .iter()
        .find(|host| host.connect_to() == name)
        .with_context(|| format!("{name} is not in the cluster at this step"))
}

fn patiently<T, E>(attempt: impl FnMut() -> Result<T, E>) -> Result<Result<T, E>> {
    retry(PATIENCE, attempt)
}

/// The first success, or the last failure before the deadline.
fn retry<T, E>(deadline: Duration, mut attempt: impl FnMut() -> Result<T, E>) -> Result<Result<T, E>> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(_) if started.elapsed() < deadline => interrupt::pause(Duration::from_secs(1))?,
            result => return Ok(result),
        }
    }
}
