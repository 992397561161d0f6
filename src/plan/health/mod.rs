//! What "healthy" means: the one judgement behind plans, verification and `status`.

mod front;
mod services;
#[cfg(test)]
mod tests;
pub(crate) mod traffic;

use std::collections::HashSet;

use serde::Serialize;

use super::Roster;
use crate::config::{Host, Version};
use crate::observed::{Answer, NoAnswer, Presence, Services};
use crate::report::{Finding, Severity, merge_hosts};
use crate::variants::{Access, Profile};

const UNHEALTHY: &str = "unhealthy";
pub(crate) const COULD_NOT_ASK: &str = "could-not-ask";
pub(crate) const POD_ROUTES: &str = "pod-routes";
pub(crate) const LOCAL_BALANCER: &str = "local-balancer";
pub(crate) const VIRTUAL_IP: &str = "virtual-ip";

/// Something that is not as it should be, or that could not be seen to be.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Problem {
    /// The host's `connect_to`, unless it concerns the whole cluster.
    pub host: Option<String>,
    pub message: String,
    pub id: &'static str,
    pub fix: Option<String>,
}

/// How much is demanded. The default is everything.
#[derive(Default)]
pub(crate) struct Demand<'a> {
    /// Hosts that were down beforehand, and may stay so.
    pub down: Option<&'a HashSet<String>>,
    /// The only hosts whose nodes are judged, in the middle of a plan.
    pub only_nodes: Option<&'a HashSet<String>>,
    /// The cluster's version is not what this run is about.
    pub accepts_any_version: bool,
    /// The API has yet to move to the config's balancer, which need not serve until then.
    pub is_balancer_to_come: bool,
    /// Likewise for the config's virtual address.
    pub is_virtual_ip_to_come: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub problems: Vec<Problem>,
    /// What this cluster gives no way to test. It is said, and is no failure.
    pub untested: Vec<String>,
}

impl Problem {
    pub fn new(id: &'static str, host: Option<&str>, message: impl Into<String>) -> Self {
        Self { host: host.map(str::to_owned), message: message.into(), id, fix: None }
    }

    pub fn unhealthy(host: Option<&str>, message: impl Into<String>) -> Self {
        Self::new(UNHEALTHY, host, message)
    }

    /// `None` for a good answer. `subject` is what was asked about, and `fault` what a bad answer
    /// means.
    pub fn of<T>(
        answer: &Answer<T>,
        host: Option<&str>,
        subject: &str,
        fault: &str,
    ) -> Option<Self> {
        Some(match answer.as_ref().err()? {
            NoAnswer::CouldNotAsk(why) => {
                Self::new(COULD_NOT_ASK, host, format!("could not ask about {subject}: {why}"))
            }
            NoAnswer::Failed(why) => Self::unhealthy(host, format!("{subject} {fault}: {why}")),
        })
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

impl Verdict {
    pub fn extend(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.untested.extend(other.untested);
    }

    pub fn findings(&self) -> Vec<Finding> {
        let finding = |problem: &Problem| Finding {
            hosts: Vec::from_iter(problem.host.clone()),
            fix: problem.fix.clone(),
            ..Finding::error(problem.id, &problem.message)
        };
        let untested = self.untested.iter().map(|what| {
            Finding::new(Severity::Unknown, "not-tested", format!("could not test {what}"))
        });
        merge_hosts(self.problems.iter().map(finding).chain(untested))
    }
}

impl Demand<'_> {
    pub fn excuses(&self, host: &str) -> bool {
        self.down.is_some_and(|down| down.contains(host))
    }

    fn judges_node(&self, host: &Host) -> bool {
        self.only_nodes.is_none_or(|only| only.contains(host.connect_to()))
    }
}

impl Roster<'_> {
    /// Whether the host answers and does its part. One that only lacks a pod network is up: it is
    /// not to be taken for dead, nor excused from verification.
    pub fn is_up(&self, host: &Host) -> bool {
        self.is_inside(host)
            && !matches!(self.presence(host), Presence::Unknown | Presence::Blank)
            && self.node(host).is_none_or(|node| node.is_ready || node.lacks_only_network)
            && self
                .member(host)
                .is_none_or(|member| !member.is_learner && self.etcd_health(host).is_ok())
            && (!host.is_master() || self.is_serving(host))
    }
}

/// Without `services`, it judges only the hosts, the API, the nodes and etcd.
pub(crate) fn judge(
    roster: &Roster,
    access: &Access,
    demand: &Demand,
    services: Option<&Services>,
) -> Verdict {
    let mut verdict = Verdict::default();
    verdict.problems.extend(api_problems(roster, demand));
    verdict.problems.extend(front::problems(roster, demand));
    verdict.problems.extend(node_problems(roster, access, demand));
    if roster.cluster.topology().etcd_members > 0 && access.etcd.is_some() {
        verdict.problems.extend(etcd_problems(roster));
    }
    if let Some(services) = services {
        verdict.extend(services::judge(roster, access, demand, services));
    }
    // A silent host is named once, and not again for each thing that could not be asked of it.
    let silent = silent_hosts(roster, demand);
    let silent_names: HashSet<_> = silent.iter().map(|problem| problem.host.clone()).collect();
    verdict
        .problems
        .retain(|problem| problem.id != COULD_NOT_ASK || !silent_names.contains(&problem.host));
    verdict.problems.splice(0..0, silent);
    let left_out = super::left_out::problems(roster);
    verdict.problems.retain(|problem| left_out.iter().all(|own| own.host != problem.host));
    verdict.problems.splice(0..0, left_out);
    verdict
        .problems
        .retain(|problem| !problem.host.as_ref().is_some_and(|host| demand.excuses(host)));
    verdict
}

/// A master's first certificate to expire has `days` left. Only `status` asks, since no wait cures
/// this and the changes that do must not be held up by it.
pub(crate) fn judge_certificate(
    host: &str,
    days: i64,
    profile: &Profile,
    problems: &mut Vec<Problem>,
    warnings: &mut Vec<Finding>,
) {
    const WARNING_DAYS: i64 = 30;
    let fix = if profile.engine.is_some() {
        "run `ooinstall renew-certs`"
    } else {
        "an upgrade renews the certificates"
    };
    if days < 0 {
        problems.push(Problem::unhealthy(Some(host), "a certificate has expired").fix(fix));
    } else if days < WARNING_DAYS {
        let finding =
            Finding::warning("certificate-expiry", format!("a certificate expires in {days} days"));
        warnings.push(finding.on(host).fix(fix));
    }
}

fn silent_hosts(roster: &Roster, demand: &Demand) -> Vec<Problem> {
    let problem = |host: &Host| {
        let fix = match roster.survey.get(host.connect_to())? {
            Ok(facts) => facts.root_finding()?.fix,
            Err(failure) => failure.finding("").fix,
        };
        let message = format!("could not ask the host: {}", roster.silence(host)?);
        Some(Problem { fix, ..Problem::new(COULD_NOT_ASK, Some(host.connect_to()), message) })
    };
    roster
        .cluster
        .managed_hosts()
        .filter(|host| host.is_master() || demand.judges_node(host))
        .filter_map(problem)
        .collect()
}

fn api_problems(roster: &Roster, demand: &Demand) -> Vec<Problem> {
    let cluster = roster.cluster;
    let live = roster.live;
    let mut problems = Vec::new();
    if cluster.masters().all(|master| demand.excuses(master.connect_to())) {
        problems.push(Problem::unhealthy(
            None,
            "no control-plane host can be judged, since all were down beforehand",
        ));
    }
    for master in cluster.masters() {
        let Some(health) = live.masters.get(master.connect_to()) else { continue };
        let problem =
            Problem::of(health, Some(master.connect_to()), "its API server", "is not ready");
        problems.extend(
            problem
                .map(|problem| Problem { fix: advice_on_lost_address(roster, master), ..problem }),
        );
    }
    if live.masters.values().any(Result::is_ok) {
        if let Some(health) = &live.balancer
            && !demand.is_balancer_to_come
        {
            // One whose SSH was down beforehand must serve all the same.
            let balancer =
                cluster.balancer().map(Host::connect_to).filter(|host| !demand.excuses(host));
            problems.extend(Problem::of(
                health,
                balancer,
                "the API",
                "is not ready through the balancer",
            ));
        }
        problems.extend(Problem::of(
            &live.default_account,
            None,
            "the default namespace",
            "has no service account yet",
        ));
    }
    problems
}

/// As when DHCP has given it another.
fn advice_on_lost_address(roster: &Roster, master: &Host) -> Option<String> {
    let facts = roster.facts(master)?;
    let address = master.ip().and(master.address())?;
    facts.lacks_address(address).then(|| {
        format!("the host no longer has the address {address}, which etcd and the certificates go by; give it back")
    })
}

/// Whether the user has yet to bring the pod network that they chose to bring. Once any node has
/// it, all must.
fn has_no_network(roster: &Roster, access: &Access) -> bool {
    access.awaits_pod_network && roster.live.nodes.iter().flatten().all(|node| !node.is_ready)
}

fn node_problems(roster: &Roster, access: &Access, demand: &Demand) -> Vec<Problem> {
    if let Some(problem) = Problem::of(&roster.live.nodes, None, "the nodes", "cannot be listed") {
        return vec![problem];
    }
    let cluster = roster.cluster;
    let judged = cluster
        .hosts()
        .iter()
        .filter(|host| host.has_kubelet(cluster.topology()) && demand.judges_node(host));
    let has_no_network = has_no_network(roster, access);
    judged.filter_map(|host| node_problem(roster, host, demand, has_no_network)).collect()
}

fn node_problem(
    roster: &Roster,
    host: &Host,
    demand: &Demand,
    has_no_network: bool,
) -> Option<Problem> {
    let problem = |message: String| Some(Problem::unhealthy(Some(host.connect_to()), message));
    let Some(node) = roster.node(host) else {
        let problem = problem("it has not joined the cluster".into())?;
        // One whose removal has begun has advice of its own.
        let is_to_join = !roster.is_half_removed(host);
        return Some(if is_to_join { problem.fix("`ooinstall apply` joins it") } else { problem });
    };
    if roster.presence(host) == Presence::Blank {
        let blank = problem("the cluster has a node for it, but the machine is blank".into());
        return blank.map(|blank| blank.fix(roster.advice_on_blank(host)));
    }
    let is_excused = has_no_network && node.lacks_only_network;
    if !node.is_ready && !is_excused {
        let complaint = node.complaint.as_ref().map(|said| format!(": {said}")).unwrap_or_default();
        return problem(format!("its node is not Ready{complaint}"));
    }
    let wanted = Version::parse(&roster.cluster.rules().node_version);
    if let Some((wanted, running)) = wanted.zip(node.version.as_deref().and_then(Version::parse))
        && !wanted.covers(running)
        && !demand.accepts_any_version
    {
        return problem(format!("it runs {running}, not {wanted}"));
    }
    if let Some(running) = &node.version
        && roster.cluster.rules().compare_build(running).is_lt()
        && !demand.accepts_any_version
    {
        return problem(format!("it runs {running}, not {}", roster.cluster.version()));
    }
    // In the middle of a plan, the routes are yet to be set.
    if demand.only_nodes.is_some() {
        return None;
    }
    let unrouted = roster.pod_routes(host)?.missing?;
    let message = format!("it has no route to the pods of {unrouted}");
    let fix = "run `ooinstall apply`; if that changes nothing, see `journalctl -u ooinstall-network` there";
    Some(Problem::new(POD_ROUTES, Some(host.connect_to()), message).fix(fix))
}

fn etcd_problems(roster: &Roster) -> Vec<Problem> {
    if let Some(problem) = Problem::of(&roster.live.etcd, None, "etcd's members", "cannot be read")
    {
        return vec![problem];
    }
    let of_host = |host: &Host| {
        let name = Some(host.connect_to());
        let Some(member) = roster.member(host) else {
            // A silent host cannot show which member is its own.
            return roster
                .facts(host)
                .map(|_| Problem::unhealthy(name, "it is not an etcd member"));
        };
        if member.is_learner {
            return Some(Problem::unhealthy(name, "its etcd member is still catching up"));
        }
        Problem::of(&roster.etcd_health(host), name, "its etcd member", "is not healthy")
    };
    let strangers = roster.unclaimed_members.iter();
    let strangers = strangers.map(|member| {
        Problem::unhealthy(
            None,
            format!("etcd has a member that the config does not: {}", member.name),
        )
    });
    let alarm = roster.live.etcd_alarms.first().map(|(_, alarm)| {
        Problem::unhealthy(None, format!("etcd takes no writes, for its alarm {alarm}"))
    });
    roster.cluster.etcd_members().filter_map(of_host).chain(strangers).chain(alarm).collect()
}
