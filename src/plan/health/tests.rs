//! Faults planted in what a healthy cluster of a master and two workers says.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use proptest::prelude::*;

use super::traffic::{Network, between_hosts, between_pods};
use super::*;
use crate::config::{Cluster, ConfigFile};
use crate::observed::{
    Facts, Failure, FailureKind, Hop, Live, Member, Node, Passage, Pod, Product, Purpose, Route,
    ServiceAddresses, Survey, TestPod, Workload,
};
use crate::variants::{Firewall, Registry};

const NAMES: [&str; 3] = ["m1", "w1", "w2"];

struct World {
    network: &'static str,
    survey: Survey,
    live: Live,
    services: Services,
    down: HashSet<String>,
}

fn peer(at: usize) -> (ipnet::IpNet, std::net::IpAddr) {
    (format!("10.244.{at}.0/24").parse().unwrap(), [192, 0, 2, at as u8].into())
}

fn cluster(network: &str, hosts: &str) -> Cluster {
    let text = format!(
        "version: v2\nvariant: kubernetes\nvariant_version: 1.34.3\ndeployment:\n  kube_network: {network}\n  hosts: {hosts}"
    );
    Registry::new(Vec::new())
        .resolve(ConfigFile::from_text(Path::new("lab.yml"), text).config)
        .cluster
}

fn addresses() -> ServiceAddresses {
    ServiceAddresses { api: "10.96.0.1:443".parse().unwrap(), dns: "10.96.0.10".parse().ok() }
}

impl World {
    fn new(network: &'static str) -> Self {
        let facts = |own: usize| {
            let pod_peers: Vec<_> = (0..3).filter(|at| *at != own).map(peer).collect();
            let routes = pod_peers
                .iter()
                .map(|(range, via)| Route { destination: *range, via: Some(*via), interface: None })
                .collect();
            let products =
                [("kubernetes".into(), Product { installed: true, ..Product::default() })].into();
            Facts { can_become_root: true, products, routes, pod_peers, ..Facts::default() }
        };
        let node = |at: usize| {
            let (range, address) = peer(at);
            Node {
                name: NAMES[at].into(),
                is_ready: true,
                pod_range: Some(range),
                address: Some(address),
                ..Node::default()
            }
        };
        let member = Member {
            id: "1".into(),
            name: "m1".into(),
            peer_url: "https://m1:2380".into(),
            is_learner: false,
        };
        let pod = Pod { node: "w1".into(), is_ready: true, ..Pod::default() };
        let dns = Workload {
            purpose: Purpose::Dns,
            namespace: "kube-system".into(),
            name: "DNS".into(),
            unstarted: 0,
            pods: vec![pod],
        };
        Self {
            network,
            survey: (0..3).map(|at| (NAMES[at].to_owned(), Ok(facts(at)))).collect(),
            live: Live {
                masters: [("m1".to_owned(), Ok(()))].into(),
                balancer: None,
                default_account: Ok(()),
                nodes: Ok((0..3).map(node).collect()),
                etcd: Ok(vec![member]),
                etcd_health: [("m1".to_owned(), Ok(()))].into(),
                ..Live::unasked()
            },
            services: Services {
                components: vec![("m1".into(), "scheduler", Ok(()))],
                missed_heartbeats: Ok(HashMap::new()),
                workloads: Ok(vec![dns]),
            },
            down: HashSet::new(),
        }
    }

    fn with(mut self, fault: impl FnOnce(&mut Self)) -> Self {
        fault(&mut self);
        self
    }

    fn facts(&mut self, host: &str) -> &mut Facts {
        self.survey[host].as_mut().unwrap()
    }

    fn node(&mut self, at: usize) -> &mut Node {
        &mut self.live.nodes.as_mut().unwrap()[at]
    }

    fn dns(&mut self) -> &mut Workload {
        &mut self.services.workloads.as_mut().unwrap()[0]
    }

    fn unplug(&mut self) {
        for at in 0..3 {
            (self.node(at).is_ready, self.node(at).lacks_only_network) = (false, true);
        }
        self.dns().pods[0].is_ready = false;
    }

    fn look<T>(&self, at: impl FnOnce(&Roster, &dyn crate::variants::Variant) -> T) -> T {
        let cluster = cluster(
            self.network,
            "[{connect_to: m1, roles: [master, node]}, {connect_to: 'w[1:2]', roles: node}]",
        );
        at(
            &Roster::new(&cluster, &self.survey, &self.live, &Default::default(), "kubernetes"),
            Registry::new(Vec::new()).find("kubernetes").unwrap(),
        )
    }

    fn verdict(&self) -> Verdict {
        let demand = Demand { down: Some(&self.down), ..Demand::default() };
        self.look(|roster, variant| {
            judge(roster, &variant.access(roster.cluster).unwrap(), &demand, Some(&self.services))
        })
    }

    /// Each as `id host`.
    fn problems(&self) -> Vec<String> {
        let problems = self.verdict().problems;
        problems
            .iter()
            .map(|problem| format!("{} {}", problem.id, problem.host.as_deref().unwrap_or("-")))
            .collect()
    }

    /// The help for w1's pod, whose hop at this place has failed.
    fn cure(&self, pod_address: &str, hop: usize, passage: Passage) -> String {
        self.look(|roster, variant| {
            let pod = TestPod { uid: String::new(), address: pod_address.parse().unwrap() };
            let pods: Vec<_> =
                roster.cluster.hosts()[1..].iter().map(|host| (host, pod.clone())).collect();
            let needs = variant.requirements(roster.cluster, pods[0].0);
            let passages = [[vec![Passage::Passed; hop], vec![passage]].concat()];
            let verdict =
                Network { roster, needs, mtu_key: Some("mtu"), dns_service: addresses().dns }
                    .judge(&between_pods(&pods, &addresses()), &passages);
            verdict.problems[0].fix.clone().unwrap()
        })
    }
}

#[test]
fn dns_is_asked_where_the_kubelet_sends_its_pods() {
    let world = World::new("vxlan").with(|world| {
        let facts = world.facts("w1");
        facts.routes.push(Route::default());
        facts.products.get_mut("kubernetes").unwrap().set("name_server", "10.100.0.10");
        world.dns().pods[0].address = "10.244.1.5".parse().ok();
    });
    let senders = world.look(|roster, _| {
        between_hosts(roster, &[&roster.cluster.hosts()[1]], &world.services, &addresses())
    });
    let asked = senders[0].hops.iter().find_map(|hop| match hop {
        Hop::Reverse { server, .. } => Some(server.to_string()),
        _ => None,
    });
    assert_eq!(asked.unwrap(), "10.100.0.10");
    assert!(world.cure("10.244.1.2", 3, Passage::Rejected).contains("`clusterDNS: [10.96.0.10]`"));
    assert!(!world.cure("10.244.1.2", 2, Passage::Rejected).contains("clusterDNS"));
}

#[test]
fn each_fault_gives_its_problem_and_no_other() {
    type Fault = fn(&mut World);
    let cases: [(Fault, &[&str]); 10] = [
        (|_| {}, &[]),
        (|world| world.services.components[0].2 = Err("refused".into()), &["unhealthy m1"]),
        (
            |world| world.services.missed_heartbeats = Ok([("w2".into(), 90)].into()),
            &["stale-heartbeat w2"],
        ),
        (
            |world| world.survey["w2"] = Err(Failure::new(FailureKind::Timeout, "")),
            &["could-not-ask w2"],
        ),
        (|world| world.facts("w2").can_become_root = false, &["could-not-ask w2"]),
        (|world| world.dns().pods[0].is_ready = false, &["pod-not-ready w1"]),
        (|world| world.dns().pods.clear(), &["pod-not-ready -"]),
        (
            |world| world.services.workloads = Err(NoAnswer::CouldNotAsk("cut".into())),
            &["could-not-ask -"],
        ),
        (|world| drop(world.facts("w1").routes.pop()), &["pod-routes w1"]),
        // w2 was replaced by a machine that got the same range.
        (
            |world| world.node(2).address = "192.0.2.99".parse().ok(),
            &["pod-routes m1", "pod-routes w1"],
        ),
    ];
    for (fault, expected) in cases {
        assert_eq!(World::new("vxlan").with(fault).problems(), expected);
    }
}

#[test]
fn a_master_that_cannot_be_asked_is_not_called_down() {
    let world = World::new("vxlan").with(|world| {
        let silence = NoAnswer::CouldNotAsk("timed out".into());
        world.survey["m1"] = Err(Failure::new(FailureKind::Timeout, ""));
        world.live.masters["m1"] = Err(silence.clone());
        world.services.components[0].2 = Err(silence.clone());
        (world.live.nodes, world.live.etcd) = (Err(silence.clone()), Err(silence));
    });
    assert_eq!(world.problems(), ["could-not-ask m1", "could-not-ask -", "could-not-ask -"]);
}

#[test]
fn a_verification_that_judges_no_master_fails() {
    assert_eq!(
        World::new("vxlan").with(|world| world.down = ["m1".into()].into()).problems(),
        ["unhealthy -"]
    );
}

#[test]
fn a_node_without_a_network_is_up_and_excused_only_where_none_was_asked_for() {
    let awaiting = World::new("none").with(World::unplug);
    assert_eq!(awaiting.problems(), [""; 0]);
    assert_eq!(awaiting.verdict().untested, ["DNS and pod traffic: there is no pod network yet"]);
    assert_eq!(
        awaiting.with(|world| world.node(2).lacks_only_network = false).problems(),
        ["unhealthy w2"]
    );

    let half_done = World::new("none")
        .with(|world| (world.node(2).is_ready, world.node(2).lacks_only_network) = (false, true));
    assert_eq!(half_done.problems(), ["unhealthy w2"]);

    let outage = World::new("vxlan").with(World::unplug);
    assert_eq!(
        outage.problems(),
        ["unhealthy m1", "unhealthy w1", "unhealthy w2", "pod-not-ready -"]
    );
    assert!(outage.look(|roster, _| roster.cluster.hosts().iter().all(|host| roster.is_up(host))));
}

#[test]
fn a_route_to_a_node_that_has_gone_is_stale() {
    let world = World::new("bridge").with(|world| drop(world.live.nodes.as_mut().unwrap().pop()));
    assert!(
        world.look(|roster, _| roster.pod_routes(&roster.cluster.hosts()[0]).unwrap().has_stale)
    );
}

#[test]
fn dns_on_the_only_master_waits_for_a_new_worker_but_not_for_a_dead_one() {
    for (host_of_pod, condition, awaits) in
        [("m1", "not-ready", true), ("m1", "unreachable", false), ("w1", "not-ready", false)]
    {
        let world = World::new("bridge").with(|world| {
            let nodes = world.live.nodes.as_mut().unwrap();
            nodes[0].labels.insert("node-role.kubernetes.io/control-plane".into(), String::new());
            let taint = format!("node.kubernetes.io/{condition}:NoSchedule");
            nodes[2].taints.push(crate::config::Taint::parse(&taint).unwrap());
        });
        let pods = vec![Pod { node: host_of_pod.into(), ..Pod::default() }];
        let dns = crate::observed::Dns { pods, ..Default::default() };
        let found = world.look(|roster, _| roster.dns_awaits_worker(&dns));
        assert_eq!(found, awaits, "{host_of_pod} {condition}");
    }
}

#[test]
fn a_lost_packet_is_blamed_on_the_likeliest_cause() {
    let (inside, lost) = ("10.244.1.5", Passage::Lost);
    let behind_ufw =
        World::new("vxlan").with(|world| world.facts("w2").firewall = Some(Firewall::Ufw));
    for (cure, expected) in [
        (World::new("vxlan").cure(inside, 0, lost.clone()), "allow 4789/udp"),
        (
            World::new("bridge").cure(inside, 0, lost.clone()),
            "drops packets that carry pod addresses",
        ),
        (
            World::new("none").cure("192.168.0.5", 0, lost.clone()),
            "set the add-on's own range to 10.244.0.0/16",
        ),
        (
            World::new("vxlan").cure(inside, 1, Passage::TooLarge { largest: 1300, wanted: 1450 }),
            "`mtu: 1300`",
        ),
        (World::new("vxlan").cure(inside, 2, lost.clone()), "kube-proxy"),
        (behind_ufw.cure(inside, 0, lost), "ufw, the firewall of w2; `ooinstall apply`"),
    ] {
        assert!(cure.contains(expected), "{cure}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(20))]

    #[test]
    fn every_pod_sends_to_another_and_is_sent_to_once(nodes in 2..200_usize) {
        let cluster = cluster("vxlan", &format!("[{{connect_to: 'n[1:{nodes}]', roles: node}}]"));
        let pods: Vec<_> = cluster.hosts().iter().map(|host| (host, TestPod { uid: String::new(), address: peer(host.index).1 })).collect();
        let mut reached = HashSet::new();
        for sender in between_pods(&pods, &addresses()) {
            let [Hop::ToPod { on, .. }, Hop::FullSize { .. }, Hop::ToService(_), Hop::Resolve { .. }] = &sender.hops[..] else {
                panic!("{sender:?}")
            };
            prop_assert!(*on != sender.host && reached.insert(on.clone()));
        }
        prop_assert_eq!(reached.len(), nodes);
    }
}
