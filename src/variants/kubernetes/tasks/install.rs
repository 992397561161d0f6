//! Installs a cluster, or joins hosts to one. Once every host has verified its downloads, each
//! waits only for what it needs.

use std::collections::HashSet;
use std::sync::{Mutex, OnceLock, PoisonError};

use serde_json::Value as Json;

use super::ticket::Tickets;
use super::{TaskRun, front, network, prepare};
use crate::config::names::Checked;
use crate::config::{Host, Role};
use crate::report::Finding;
use crate::variants::kubernetes::blueprint::HostBlueprint;
use crate::variants::kubernetes::blueprint::variables::{INIT, JOIN};
use crate::variants::kubernetes::render::documents;
use crate::variants::kubernetes::tree::texts;
use crate::variants::{Script, ScriptName, TaskResult};

/// Where `join.sh` puts the kubeconfig that holds the token.
const DISCOVERY: &str = "/run/ooinstall-join/discovery.conf";

struct Installation<'a> {
    work: &'a TaskRun<'a>,
    /// By `Host::index`: those that were in the cluster before.
    members: HashSet<usize>,
    /// Whichever host needs one of these first brings it about, and the others wait.
    balancer: OnceLock<TaskResult>,
    cluster: OnceLock<TaskResult>,
    /// etcd takes one new member at a time.
    masters_turn: Mutex<()>,
    tickets: Tickets<'a>,
}

pub(super) fn run(work: &TaskRun, sets_routes: bool) -> TaskResult {
    let installation = Installation {
        work,
        members: admit(work)?,
        balancer: OnceLock::new(),
        cluster: OnceLock::new(),
        masters_turn: Mutex::default(),
        tickets: Tickets::new(work),
    };
    let hosts = Vec::from_iter(balancer_of(work).into_iter().chain(work.nodes()));
    let installed = work.each(&hosts, |host| installation.install(host));
    installed.and(installation.tickets.revoke())?;

    if sets_routes && work.job.cluster.rules().routes_pods {
        network::route(work)?;
    }
    if work.shared.network() == "flannel" {
        work.run(work.lead(), &work.lead().script(ScriptName::AdmitToFlannel))?;
    }
    Ok(())
}

/// Returns the members.
fn admit(work: &TaskRun) -> TaskResult<HashSet<usize>> {
    let members = Mutex::new(HashSet::new());
    work.each(&work.nodes(), |host| {
        let said = work.run(host, &prepare::download(host, ScriptName::Admit)?)?;
        if said.lines().any(|line| line == "member") {
            members.lock().unwrap_or_else(PoisonError::into_inner).insert(host.host.index);
        }
        Ok(())
    })?;
    let members = members.into_inner().unwrap_or_else(PoisonError::into_inner);
    if has_lead(work) && !members.contains(&work.job.lead.index) && !members.is_empty() {
        let message = "this host has no cluster, but other hosts are members of one";
        let finding = Finding::error("task-failed", message).on(work.job.lead.connect_to());
        return Err(Box::new(finding).into());
    }
    Ok(members)
}

fn has_lead(work: &TaskRun) -> bool {
    work.job.hosts.iter().any(|host| work.is_lead(host))
}

fn balancer_of<'a>(work: &TaskRun<'a>) -> Option<&'a Host> {
    work.job.hosts.iter().copied().find(|host| host.has(&Role::Balancer))
}

impl Installation<'_> {
    fn install(&self, host: HostBlueprint) -> TaskResult {
        let work = self.work;
        if host.host.has(&Role::Balancer) {
            return self.await_balancer();
        }
        if work.is_lead(host.host) {
            self.await_cluster()?;
        } else {
            self.join(host)?;
        }
        if host.host.is_master() {
            work.run(host, &host.script(ScriptName::InstallFence))?;
        }
        Ok(())
    }

    fn join(&self, host: HostBlueprint) -> TaskResult {
        let work = self.work;
        prepare::run(work, host)?;
        self.await_cluster()?;
        let _turn = host.host.is_master().then(|| self.masters_turn.lock());
        if self.members.contains(&host.host.index) {
            return work.run(host, &host.script(ScriptName::Register)).map(drop);
        }
        let ticket = self.tickets.for_host(host.host)?;
        let script = join(host, &ticket.certificate_key)?.with("DISCOVERY", &ticket.discovery);
        work.run(host, &script).map(drop)
    }

    fn await_balancer(&self) -> TaskResult {
        let work = self.work;
        let balance = || work.on_each(balancer_of(work).as_slice(), front::balancer);
        self.balancer.get_or_init(balance).clone()
    }

    fn await_cluster(&self) -> TaskResult {
        let work = self.work;
        let create = || {
            if !has_lead(work) {
                return Ok(());
            }
            let lead = work.lead();
            prepare::run(work, lead)?;
            self.await_balancer()?;
            let is_member = self.members.contains(&lead.host.index);
            let script = if is_member { lead.script(ScriptName::Register) } else { init(lead)? };
            work.run(lead, &script).map(drop)
        };
        self.cluster.get_or_init(create).clone()
    }
}

fn init(lead: HostBlueprint) -> Checked<Script> {
    Ok(lead
        .script(ScriptName::Init)
        .with("KUBEADM_CONFIG", prepare::init_documents(lead)?)
        .with("ETCD_DATA", lead.etcd_folder()?)
        .with("WAIVES_ALL", waives_all(&lead.init_config()?["nodeRegistration"]))
        .with_list("SKIP_PHASES", lead.skipped_phases(INIT)?))
}

pub(super) fn join(host: HostBlueprint, certificate_key: &str) -> Checked<Script> {
    let config = host.join_config(DISCOVERY, certificate_key)?;
    Ok(host
        .script(ScriptName::Join)
        .with("ETCD_DATA", host.etcd_folder()?)
        .with("WAIVES_ALL", waives_all(&config["nodeRegistration"]))
        .with_list("SKIP_PHASES", host.skipped_phases(JOIN)?)
        .with("KUBEADM_CONFIG", documents(&[config])))
}

pub(super) fn waives_all(section: &Json) -> bool {
    texts(&section["ignorePreflightErrors"]).any(|check| check.eq_ignore_ascii_case("all"))
}
