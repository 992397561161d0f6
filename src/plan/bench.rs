//! How planning grows with the number of hosts.

use std::net::Ipv4Addr;
use std::time::Instant;

use ipnet::IpNet;

use super::*;
use crate::config::{Config, Fact, Host, Role};
use crate::observed::{Facts, Live, Member, Node, Product, Survey};
use crate::record::Record;
use crate::variants::Registry;

/// Of the hosts, a tenth are new and a tenth are strays; every other one needs an upgrade and a
/// label. No host lists a route, as the answers would then themselves grow with the square.
fn observed(hosts: usize) -> (Config, Survey, Live) {
    let mut config = Config::default();
    let mut survey = Survey::new();
    let mut live = Live::unasked();
    let mut nodes = Vec::new();
    let mut members = Vec::new();
    for at in 0..hosts {
        let name = format!("n{at}");
        let is_master = at < 3;
        let is_new = at % 10 == 4;
        let is_stray = at % 10 == 5;
        if !is_new {
            let labels =
                is_master.then(|| ("node-role.kubernetes.io/control-plane".into(), String::new()));
            let version = Some("1.33.4".into());
            nodes.push(Node {
                name: name.clone(),
                is_ready: true,
                version,
                address: Some(Ipv4Addr::from_bits(0xac10_0000 + at as u32).into()),
                pod_range: Some(IpNet::new_assert(
                    Ipv4Addr::from_bits(0x0a00_0000 + 256 * at as u32).into(),
                    24,
                )),
                labels: labels.into_iter().collect(),
                ..Node::default()
            });
        }
        if is_master {
            members.push(Member {
                id: at.to_string(),
                name: name.clone(),
                peer_url: format!("https://{name}:2380"),
                is_learner: false,
            });
            live.masters.insert(name.clone(), Ok(()));
            live.etcd_health.insert(name.clone(), Ok(()));
        }
        if !is_stray {
            let mut host =
                Host::new(&name, [Role::Node].into_iter().chain(is_master.then_some(Role::Master)));
            host.set_fact(Fact::Hostname, Some(name.clone()));
            host.labels = vec![("zone".into(), "a".into())];
            config.hosts.push(host);
            let product = Product {
                installed: !is_new,
                node: Some(name.clone()),
                etcd_version: crate::config::Version::parse("3.6.11"),
                ..Product::default()
            };
            survey.insert(
                name,
                Ok(Facts {
                    can_become_root: true,
                    products: [("kubernetes".into(), product)].into(),
                    ..Facts::default()
                }),
            );
        }
    }
    (config.variant, config.variant_version) = (Some("kubernetes".into()), Some("1.34.3".into()));
    (config, survey, Live { nodes: Ok(nodes), etcd: Ok(members), ..live })
}

#[test]
#[ignore = "a benchmark, which scripts/bench runs"]
fn planning_at_scale() {
    let registry = Registry::new(Vec::new());
    let variant = registry.find("kubernetes").unwrap();
    let request = Request {
        adding: Adding::Missing,
        upgrading: Upgrading::Outdated,
        configures: true,
        prunes: true,
        batch: Some(2),
        ..Request::default()
    };
    let best_seconds = |hosts: usize| {
        let (config, survey, live) = observed(hosts);
        let cluster = registry.resolve(config).cluster;
        let empty = Record::default();
        let access = variant.access(&cluster).unwrap();
        let time = |_| {
            let started = Instant::now();
            let roster = Roster::new(&cluster, &survey, &live, &empty, "kubernetes");
            let record = learn(&roster, &access);
            let cluster = cluster.with_hosts(|hosts| hosts.extend(roster.strays(true)));
            let roster = Roster::new(&cluster, &survey, &live, &record, "kubernetes");
            assert!(
                change(&roster, variant, &access, &request, &|_| false).unwrap().changes.len()
                    >= hosts
            );
            started.elapsed().as_secs_f64()
        };
        (0..3).map(time).fold(f64::MAX, f64::min)
    };
    let small = best_seconds(5_000);
    let large = best_seconds(50_000);
    println!("| planning | {:.0} ms | {:.0} ms | {:.1} |", small * 1e3, large * 1e3, large / small);
}
