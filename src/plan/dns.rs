//! Keeps DNS where it outlives the loss of any one host.

use std::collections::HashSet;

use super::course::Course;
use super::{Action, ChangeKind, Roster};
use crate::config::{Host, Taint};
use crate::observed::{Dns, DnsPlacement, Node, Pod};
use crate::report::Finding;
use crate::variants::Access;

const ID: &str = "dns-single-point";
/// So that a cluster of three has a pod on each host, and needs no other host's.
const WIDEST_SPREAD: usize = 3;
const KUBEADM_REPLICAS: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum DnsChange<'d> {
    Place(DnsPlacement),
    /// Delete this pod, whose successor will find a better node.
    Move(&'d str),
}

impl<'a> Roster<'a> {
    /// What to do next about where DNS runs.
    pub fn dns_change<'d>(&self, dns: &'d Dns) -> Option<DnsChange<'d>> {
        if dns.is_placed_by_user {
            return None;
        }
        let spread = self.wanted_dns_spread();
        let present = dns.spread.unwrap_or(1);
        if spread != present {
            // Any other number is the user's, or an autoscaler's.
            let is_count_ours = dns.replicas == present.max(KUBEADM_REPLICAS);
            let replicas = if is_count_ours { spread.max(KUBEADM_REPLICAS) } else { dns.replicas };
            return Some(DnsChange::Place(DnsPlacement { replicas, spread }));
        }
        if dns.is_rolling_out {
            return None;
        }
        self.dns_pod_on_lone_master(&dns.pods).map(|pod| DnsChange::Move(&pod.name))
    }

    /// Whether as many nodes have a ready pod as are going to.
    pub fn has_dns_settled(&self, dns: &Dns) -> bool {
        let open = self.open_dns_nodes().len();
        let expected = dns.replicas.min(dns.spread.unwrap_or(1)).min(open);
        !dns.is_rolling_out && self.dns_servers(&dns.pods).len() >= expected.max(1)
    }

    /// Whether a worker that is just coming up may yet take the pod of the only master.
    pub fn dns_awaits_worker(&self, dns: &Dns) -> bool {
        let Some(master) = self.lone_master().filter(|_| !dns.is_placed_by_user) else {
            return false;
        };
        // A node is created with this taint, and loses it some seconds after it is Ready.
        let is_coming_up = |node: &&Node| {
            node.taints.iter().any(|taint| taint.key == "node.kubernetes.io/not-ready")
        };
        dns.pods.iter().any(|pod| pod.node == master.name)
            && self.dns_nodes().iter().filter(|node| !node.is_master()).any(is_coming_up)
    }

    /// Whether waiting could keep DNS answering through the drain of this node.
    pub fn dns_needs(&self, dns: &Dns, node: &str) -> bool {
        let servers = self.dns_servers(&dns.pods);
        // In a rollout, the other pod may be about to go.
        let has_other = servers.len() > 1 && !dns.is_rolling_out;
        let could_have_other = self.open_dns_nodes().iter().any(|open| open.name != node);
        servers.contains(node) && !has_other && could_have_other && !dns.is_placed_by_user
    }

    /// A warning if the loss of one host would break DNS, and another node could prevent that.
    pub fn dns_single_point(&self, access: &Access, pods: &[Pod]) -> Option<Finding> {
        let servers = Vec::from_iter(self.dns_servers(pods));
        let open = self.open_dns_nodes();
        let (node, message) = match servers[..] {
            [only] if open.iter().any(|other| other.name != only) => {
                (only, "all DNS runs on this host, and would not survive its loss")
            }
            _ => (
                self.dns_pod_on_lone_master(pods)?.node.as_str(),
                "a DNS pod runs on the only control-plane host; were that lost, nothing could take the pod out of \
                 its Service, and some look-ups would fail",
            ),
        };
        let fix = if access.places_dns {
            "`ooinstall apply` spreads it, unless you have placed or scaled the Deployment `coredns` yourself"
        } else {
            "run two or more of its pods in kube-system, on different workers"
        };
        let host = self.host_of(node).map_or(node, Host::connect_to);
        Some(Finding::warning(ID, message).on(host).fix(fix))
    }

    fn wanted_dns_spread(&self) -> usize {
        let nodes = self.dns_nodes();
        let workers = nodes.iter().filter(|node| !node.is_master()).count();
        let avoids_master = self.lone_master().is_some() && workers >= 2;
        let usable = if avoids_master { workers } else { nodes.len() };
        usable.clamp(1, WIDEST_SPREAD)
    }

    /// Only while a worker without a DNS pod would be sure to get it.
    fn dns_pod_on_lone_master<'d>(&self, pods: &'d [Pod]) -> Option<&'d Pod> {
        let master = self.lone_master()?;
        let taken: HashSet<&str> = pods.iter().map(|pod| pod.node.as_str()).collect();
        let is_free = |node: &&Node| {
            !node.is_master() && node.taints.is_empty() && !taken.contains(node.name.as_str())
        };
        let has_free_worker = self.open_dns_nodes().iter().any(is_free);
        pods.iter().find(|pod| has_free_worker && pod.node == master.name)
    }

    fn lone_master(&self) -> Option<&'a Node> {
        let mut masters = self.live.nodes.iter().flatten().filter(|node| node.is_master());
        masters.next().filter(|_| masters.next().is_none())
    }

    /// Those that can run DNS in the long run, though they may be down or drained now.
    fn dns_nodes(&self) -> Vec<&'a Node> {
        let topology = self.cluster.topology();
        let hosts = self.cluster.hosts().iter();
        let closed =
            hosts.filter(|host| host.is_dedicated_node() && !host.is_schedulable_node(topology));
        let closed: HashSet<&String> =
            closed.filter_map(|host| Some(&self.node(host)?.name)).collect();
        let nodes = self.live.nodes.iter().flatten();
        nodes
            .filter(|node| !closed.contains(&node.name) && !node.taints.iter().any(repels_dns))
            .collect()
    }

    /// Those that can take a new pod now.
    fn open_dns_nodes(&self) -> Vec<&'a Node> {
        let mut nodes = self.dns_nodes();
        nodes.retain(|node| node.is_ready && !node.is_cordoned);
        nodes
    }

    /// The names of the nodes that are up, and have a ready pod.
    fn dns_servers(&self, pods: &[Pod]) -> HashSet<&'a str> {
        let ready = pods.iter().filter(|pod| pod.is_ready);
        let ready: HashSet<&String> = ready.map(|pod| &pod.node).collect();
        let nodes = self.live.nodes.iter().flatten();
        let serving = nodes.filter(|node| node.is_ready && ready.contains(&node.name));
        serving.map(|node| node.name.as_str()).collect()
    }
}

/// For good: Kubernetes' own taints of a node's condition pass.
fn repels_dns(taint: &Taint) -> bool {
    let is_tolerated = taint.key == "CriticalAddonsOnly"
        || taint.key == "node-role.kubernetes.io/control-plane" && taint.effect == "NoSchedule";
    !is_tolerated
        && taint.effect != "PreferNoSchedule"
        && !taint.key.starts_with("node.kubernetes.io/")
}

fn is_pending(roster: &Roster) -> bool {
    matches!(&roster.live.dns, Ok(Some(dns)) if roster.dns_change(dns).is_some())
}

/// For `status`: the single point, or else that nothing keeps one from coming about.
pub(super) fn drift(roster: &Roster, access: &Access, pods: &[Pod]) -> Option<Finding> {
    let pending = || {
        Finding::warning("drift", "DNS is not spread as these nodes allow")
            .fix("run `ooinstall apply`")
    };
    roster.dns_single_point(access, pods).or_else(|| is_pending(roster).then(pending))
}

impl Course<'_> {
    /// The last step of a plan that has moved pods or changed the nodes, or that finds DNS misplaced.
    pub fn spread_dns(&mut self, has_moved_pods: bool) {
        let roster = self.roster;
        let is_ours = self.variant.access(roster.cluster).is_some_and(|access| access.places_dns);
        let nodes_before = roster.live.nodes.as_ref().map_or(0, Vec::len);
        let has_choice = nodes_before.max(self.nodes_inside().len()) > 1;
        if is_pending(roster) && !has_moved_pods {
            let detail = "DNS is spread over the nodes; only its own pods restart";
            self.note_change(self.lead, ChangeKind::Changed, detail);
        }
        if is_pending(roster) || is_ours && has_moved_pods && has_choice {
            self.push(Action::SpreadDns, &[self.lead]);
        }
    }
}
