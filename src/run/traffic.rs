//! Proves the pod network with real packets.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::watch::{POLL, Reading, Watch, announce};
use crate::config::Host;
use crate::observed::{Answer, Pod, Sender, ServiceAddresses, TestPod};
use crate::plan::Roster;
use crate::plan::health::traffic::{self, Network, POD_TRAFFIC};
use crate::plan::health::{Demand, Problem, Verdict};
use crate::remote::{TestPods, probe};
use crate::report::count;
use crate::ui::interrupt;

/// Once all is ready, kube-proxy and an add-on need only moments to learn of a new pod or node.
const SETTLING: Duration = Duration::from_secs(60);
/// What a round of traffic and a clean-up may take on top of the waits.
const SLACK: Duration = Duration::from_secs(120);

/// The outcome of a test, with a sentence for each thing that it has shown.
#[derive(Default)]
pub(crate) struct Proof {
    pub verdict: Verdict,
    pub shown: Vec<String>,
}

/// Each host's test pod once all run, or else why some do not.
type RunningPods<'a> = Result<Vec<(&'a Host, TestPod)>, Vec<Problem>>;

struct Test<'a> {
    watch: &'a Watch<'a>,
    roster: Roster<'a>,
    lead: &'a Host,
    services: ServiceAddresses,
    /// Those that take part, each with its node's name.
    nodes: Vec<(&'a Host, &'a str)>,
    patience: Duration,
}

impl Watch<'_> {
    /// Sends from a test pod on each of the `fresh` hosts. With none, it sends from every node's
    /// own network, and creates nothing in the cluster.
    pub fn prove_traffic(
        &self,
        reading: &Reading,
        demand: &Demand,
        fresh: &HashSet<&str>,
        patience: Duration,
    ) -> Result<Proof> {
        let (api, roster) = (self.api(), self.roster(&reading.live));
        // The reading has said so already, if there is no API or only a very old one.
        let Ok(lead) = api.lead(&reading.live) else { return Ok(Proof::default()) };
        if !self.access.shows_workloads {
            return Ok(Proof::default());
        }
        let services = match api.service_addresses(lead) {
            Ok(services) => services,
            failed => {
                return Ok(Proof::of(Problem::of(
                    &failed,
                    None,
                    "the Services",
                    "cannot be listed",
                )));
            }
        };
        let can_send = |host: &&Host| roster.is_up(host) && !demand.excuses(host.connect_to());
        let all = self
            .cluster
            .hosts()
            .iter()
            .filter(can_send)
            .filter_map(|host| Some((host, roster.node(host)?.name.as_str())));
        let (mut nodes, others): (Vec<_>, Vec<_>) =
            all.partition(|(host, _)| fresh.contains(host.connect_to()));
        let lacks_namespace = !nodes.is_empty() && self.access.test_namespace.is_none();
        let has_pods = !nodes.is_empty() && !lacks_namespace;
        // New nodes must reach the old ones too, and one of those stands for the rest.
        nodes.extend(others.into_iter().take(if has_pods { 1 } else { usize::MAX }));

        let mut test = Test { watch: self, roster, lead, services, nodes, patience };
        let mut proof = test.call_kubelets()?;
        test.nodes.retain(|(host, _)| test.roster.node(host).is_some_and(|node| node.is_ready));
        if test.nodes.is_empty() {
            return Ok(proof);
        }
        let verdict =
            if has_pods { test.send_between_pods()? } else { test.send_between_hosts(reading)? };
        if lacks_namespace {
            proof.verdict.untested.push(
                "traffic from inside pods: this release lets no pod run on every node".into(),
            );
        }
        if services.dns.is_none() {
            proof.verdict.untested.push("DNS: the cluster has no DNS Service".into());
        }
        proof.shown.push(test.summary(has_pods));
        proof.verdict.extend(verdict);
        Ok(proof)
    }
}

impl Proof {
    fn of(problems: impl IntoIterator<Item = Problem>) -> Self {
        Self { verdict: verdict_of(problems), shown: Vec::new() }
    }
}

impl Test<'_> {
    fn call_kubelets(&self) -> Result<Proof> {
        let names: Vec<&str> = self.nodes.iter().map(|(_, node)| *node).collect();
        let verdict = self.until_good("Calling the kubelets", || {
            let answers = self.watch.api().call_kubelets(self.lead, &names);
            Ok(verdict_of(
                self.nodes
                    .iter()
                    .zip(answers)
                    .filter_map(|((host, _), answer)| traffic::kubelet_problem(host, &answer)),
            ))
        })?;
        Ok(Proof {
            verdict,
            shown: vec![format!("The API reaches {}", count(names.len(), "kubelet"))],
        })
    }

    fn send_between_hosts(&self, reading: &Reading) -> Result<Verdict> {
        let hosts: Vec<&Host> = self.nodes.iter().map(|(host, _)| *host).collect();
        let senders =
            traffic::between_hosts(&self.roster, &hosts, &reading.services, &self.services);
        let mut verdict = self.send(&senders)?;
        verdict.untested.extend(traffic::left_out(&senders, &self.services));
        Ok(verdict)
    }

    fn send_between_pods(&self) -> Result<Verdict> {
        let api = self.watch.api();
        let started = api.start_test_pods(self.lead, &self.nodes, self.patience + SETTLING + SLACK);
        let pods = match started {
            Ok(pods) => pods,
            failed => {
                return Ok(verdict_of(Problem::of(
                    &failed,
                    None,
                    "the test pods",
                    "cannot be made",
                )));
            }
        };
        let verdict = match self.await_pods(&pods)? {
            Ok(running) => self.send(&traffic::between_pods(&running, &self.services))?,
            Err(problems) => verdict_of(problems),
        };
        let _progress = self.watch.app.ui.progress("Deleting the test pods", None);
        if !pods.delete(SLACK) {
            interrupt::check()?;
            self.watch
                .app
                .ui
                .say("  The test pods are not gone yet; the cluster deletes them by itself.");
        }
        Ok(verdict)
    }

    fn await_pods(&self, pods: &TestPods) -> Result<RunningPods<'_>> {
        let (started, _progress) =
            (Instant::now(), self.watch.app.ui.progress("Starting test pods", None));
        let mut is_last = false;
        loop {
            let listed = pods.read(is_last);
            match self.running(&listed) {
                Err(_) if !is_last => interrupt::pause(POLL)?,
                outcome => return Ok(outcome),
            }
            is_last = started.elapsed() >= self.patience
                || listed.iter().flatten().any(|pod| pod.has_ended);
        }
    }

    fn running(&self, listed: &Answer<Vec<Pod>>) -> RunningPods<'_> {
        if let Some(problem) = Problem::of(listed, None, "the test pods", "cannot be listed") {
            return Err(vec![problem]);
        }
        let mut problems = Vec::new();
        let by_node: HashMap<&str, &Pod> =
            listed.iter().flatten().map(|pod| (pod.node.as_str(), pod)).collect();
        let mut running = Vec::new();
        for (host, node) in &self.nodes {
            match by_node.get(node) {
                Some(Pod { is_ready: true, address: Some(address), uid, .. }) => {
                    running.push((*host, TestPod { uid: uid.clone(), address: *address }));
                }
                pod => {
                    let state = pod.map_or("it was deleted".into(), |pod| {
                        format!("{}\n{}", pod.state, pod.last_words)
                    });
                    let message =
                        format!("a pod does not start on this node: {}", state.trim_end());
                    problems.push(
                        Problem::new(POD_TRAFFIC, Some(host.connect_to()), message)
                            .fix("see `journalctl -u kubelet` there"),
                    );
                }
            }
        }
        if problems.is_empty() { Ok(running) } else { Err(problems) }
    }

    fn send(&self, senders: &[Sender]) -> Result<Verdict> {
        let Watch { variant, cluster, remote, .. } = self.watch;
        let own_network =
            if cluster.rules().routes_pods { variant.profile().network_choice } else { None };
        let mtu_key = own_network.map(|choice| choice.mtu_key);
        let network = Network {
            roster: &self.roster,
            needs: variant.requirements(cluster, self.lead),
            mtu_key,
            dns_service: self.services.dns,
        };
        self.until_good("Sending test traffic", || {
            Ok(network.judge(senders, &probe::send(remote, cluster, senders)?))
        })
    }

    fn until_good(&self, label: &str, attempt: impl Fn() -> Result<Verdict>) -> Result<Verdict> {
        let (started, progress) = (Instant::now(), self.watch.app.ui.progress(label, None));
        loop {
            let verdict = attempt()?;
            if verdict.problems.is_empty() || started.elapsed() >= self.patience.min(SETTLING) {
                return Ok(verdict);
            }
            announce(&progress, &verdict.problems);
            interrupt::pause(POLL)?;
        }
    }

    fn summary(&self, has_pods: bool) -> String {
        let nodes = count(self.nodes.len(), "node");
        let services = if self.services.dns.is_some() { "a Service and DNS" } else { "a Service" };
        match (has_pods, self.nodes.len()) {
            (true, 1) => format!("A pod reaches {services}"),
            (true, _) => format!("Pods on {nodes} reach each other, {services}"),
            (false, _) => format!("The pod network answers on {nodes}"),
        }
    }
}

fn verdict_of(problems: impl IntoIterator<Item = Problem>) -> Verdict {
    Verdict { problems: problems.into_iter().collect(), untested: Vec::new() }
}
