//! One step of a plan, carried out.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::{Session, named};
use crate::commands::project::Strictness;
use crate::config::{Cluster, Host};
use crate::observed::{Answer, Node, peers};
use crate::plan::health::Demand;
use crate::plan::{Action, ChangeKind, Guard, NodeSettings, Plan, Roster, Step};
use crate::remote::Api;
use crate::remote::ansible::Invocation;
use crate::report::{Finding, count};
use crate::ui::{self, interrupt};
use crate::variants::{Access, Operation, Peers, Playbook};

/// How long a call is tried again while API servers restart, and etcd is given to settle.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Task<'p> {
    pub step: &'p Step,
    pub guard: Option<&'p Guard>,
    pub playbooks: Vec<Playbook>,
    /// The hosts that are in the cluster during this step, strays included.
    pub inside: Rc<Cluster>,
    /// Those that Ansible is told of.
    pub listed: Rc<Cluster>,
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

    pub fn run(&self, session: &mut Session, plan: &Plan) -> Result<()> {
        self.check_quorum(session)?;
        match self.step.action {
            Action::Playbooks(operation) => self.run_playbooks(session, operation),
            Action::Firewall => session.open_firewalls(&self.step.hosts, &self.peers(session, plan)),
            Action::Snapshot => self.snapshot(session),
            Action::Drain => self.drain(session),
            Action::Uncordon => {
                self.on_nodes(session, "uncordon", |api, lead, node| api.uncordon(lead, node))?;
                session.state.update(|journal| journal.cordoned.retain(|host| !self.step.hosts.contains(host)))
            }
            Action::DeleteNode => self.on_nodes(session, "delete", |api, lead, node| api.delete_node(lead, node)),
            Action::Configure => self.configure(session, plan),
            Action::AwaitHealth => {
                let nodes: HashSet<String> = self.step.hosts.iter().cloned().collect();
                let demand = Demand { down: Some(&plan.down), only_nodes: Some(&nodes), ..Demand::default() };
                session.await_health(&session.access(&self.inside)?, &self.inside, &demand)
            }
            Action::Forget => self.forget(session),
            Action::Drop => Ok(()),
        }
    }

    /// The nodes that are in the cluster at this step, or that the plan adds.
    pub fn peers(&self, session: &Session, plan: &Plan) -> Peers {
        let wanted: HashSet<&str> =
            self.inside.hosts().iter().map(Host::connect_to).chain(plan.hosts(ChangeKind::Added)).collect();
        peers(
            &session.cluster,
            &session.survey,
            session.cluster.hosts().iter().filter(|host| wanted.contains(host.connect_to())),
        )
    }

    /// The plan's own check is by now out of date.
    fn check_quorum(&self, session: &Session) -> Result<()> {
        let Some(guard) = self.guard else { return Ok(()) };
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
        for (at, playbook) in self.playbooks.iter().enumerate() {
            session.write_inventory(&self.listed, if self.step.joins() { &hosts } else { &[] })?;
            // A host is taken out by way of the others, and a join may be prepared on the others.
            let works_elsewhere = matches!(operation, Operation::Leave | Operation::LeaveDead)
                || self.step.joins() && at + 1 < self.playbooks.len();
            let expected = if works_elsewhere || !playbook.limit.is_empty() {
                self.listed.managed_hosts().collect()
            } else {
                hosts.clone()
            };
            let expected = expected.into_iter().map(|host| self.listed.name_of(host).to_owned()).collect();
            let started = Instant::now();
            let changed = session.ansible.run(&session.remote, &Invocation { playbook: playbook.clone(), expected })?;
            let (took, changes) = (ui::duration(started.elapsed()), count(changed, "change"));
            session.app.ui.say(&format!("  {} finished in {took} with {changes}", playbook.file));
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

    /// If one node cannot be drained, all that this step cordoned are given back.
    fn drain(&self, session: &mut Session) -> Result<()> {
        let (access, lead) = (session.access(&self.inside)?, host(&self.inside, &self.step.lead)?);
        let nodes = self.nodes(session, &access)?;
        let ours: Vec<_> = nodes.iter().filter(|(_, node)| !node.is_cordoned).collect();
        session
            .state
            .update(|journal| journal.cordoned.extend(ours.iter().map(|(host, _)| host.connect_to().to_owned())))?;

        let api = session.api(&access, &self.inside);
        let drain = |(host, node): &(&Host, Node)| {
            let _progress = session.app.ui.progress(&format!("Draining {}", node.name), None);
            api.drain(lead, &node.name, session.timeout(), session.evicts_bare_pods)
                .map_err(|why| (host.connect_to().to_owned(), why))
        };
        let Err((failed, why)) = nodes.iter().try_for_each(drain) else { return Ok(()) };
        interrupt::check()?;
        let given_back = ours.iter().filter(|(_, node)| api.uncordon(lead, &node.name).is_ok());
        let given_back: HashSet<&str> = given_back.map(|(host, _)| host.connect_to()).collect();
        session.state.update(|journal| journal.cordoned.retain(|host| !given_back.contains(host.as_str())))?;
        let finding =
            Finding::error("drain-failed", format!("the drain failed, so the host stays in the cluster\n{why}"));
        bail!(finding.on(failed).fix(
            "move or delete the pods that it names, and run this command again; --force-drain deletes pods that have \
             no controller"
        ))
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
        let mut config = session.project.file.config.clone();
        config.remove_hosts(&self.step.hosts.iter().cloned().collect());
        session.project = session.app.project(session.project.file.edited(&config)?, Strictness::Silent)?;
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
    fn nodes(&self, session: &Session, access: &Access) -> Result<Vec<(&Host, Node)>> {
        let hosts = named(&self.inside, &self.step.hosts);
        let read = || {
            let live = session.api(access, &self.inside).read_nodes(&self.step.lead);
            let roster = Roster::new(&self.inside, &session.survey, &live, session.profile.family);
            live.nodes.as_ref().map_err(ToString::to_string)?;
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

pub(super) fn host<'c>(cluster: &'c Cluster, name: &str) -> Result<&'c Host> {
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
