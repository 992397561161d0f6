//! DNS outlives any one host.

use super::*;
use crate::simulation::dns::servers;

fn hosts_of_dns(operator: &Operator) -> String {
    let world = operator.world();
    let names: Vec<&str> = servers(&world, 0).iter().map(|node| node.name.as_str()).collect();
    names.join(" ")
}

#[test]
fn an_install_spreads_it_over_up_to_three_nodes_and_away_from_a_lone_master() {
    for (hosts, expected) in [
        ("m1", "m1"),
        ("m1 w1", "w1 m1"),
        ("m1 w1 w2", "w1 w2"),
        ("m1 w1 w2 w3 w4", "w1 w2 w3"),
        ("m1 m2 m3", "m1 m2 m3"),
        ("m1 w1+node_taints=['gpu:NoSchedule']", "m1"),
    ] {
        let operator = Operator::new(World::new(), hosts);
        operator.run("install").succeeds().never_says("dns-single-point");
        assert_eq!(hosts_of_dns(&operator), expected, "{hosts}");
        operator.run("apply --check").succeeds();
    }
}

#[test]
fn it_follows_the_nodes_through_every_change() {
    let operator = Operator::with_cluster("m1");
    for (command, expected) in [
        ("scaleup w1.sim.test".to_owned(), "w1 m1"),
        ("scaleup w2.sim.test".to_owned(), "w1 w2"),
        (format!("upgrade --to {NEW}"), "w1 w2"),
        ("reboot".to_owned(), "w1 w2"),
        ("remove w1.sim.test".to_owned(), "w2 m1"),
        ("remove w2.sim.test".to_owned(), "m1"),
    ] {
        operator.run(&command).succeeds().never_says("dns-single-point");
        assert_eq!(hosts_of_dns(&operator), expected, "{command}");
        operator.run("apply --check").succeeds();
    }
}

#[test]
fn that_of_an_earlier_release_is_named_by_status_and_verification_and_mended_by_apply() {
    let operator = Operator::with_cluster("m1 m2 m3");
    operator.world().clusters[0].dns.spread = None;
    operator.run("status").says_in_order(&["warning[dns-single-point]", "on: m1.sim.test"]);
    operator.run("renew-certs").says("warning[dns-single-point]");
    operator.run("apply --check").refuses("pending");

    let said = operator.run("apply").succeeds().says("only its own pods restart");
    assert_eq!(said.changes(), "");
    assert_eq!(hosts_of_dns(&operator), "m1 m2 m3");
    operator.run("status").succeeds().never_says("warning[dns");
}

#[test]
fn a_pod_leaves_the_only_master_once_a_worker_is_free() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().clusters[0].dns.has_pod_on_master = true;
    operator.run("status").says("a DNS pod runs on the only control-plane host");
    operator.run("apply").succeeds();
    assert_eq!(hosts_of_dns(&operator), "w1 w2");
}

#[test]
fn a_node_with_all_of_it_is_drained_only_once_another_has_some() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().clusters[0].dns.spread = None;
    let effects = operator.run("reboot m1.sim.test").succeeds().effects;
    let place = |effect: &str| effects.iter().position(|one| one == effect).unwrap();
    assert!(place("dns") < place("drain m1"), "{effects:?}");
}

#[test]
fn the_users_own_placement_is_left_alone_and_still_judged() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().clusters[0].dns.spread = None;
    operator.world().clusters[0].dns.is_placed_by_user = true;
    operator.run("apply --check").succeeds();
    let said = operator.run("scaleup w2.sim.test").succeeds().says("warning[dns-single-point]");
    assert!(!said.effects.contains(&"dns".to_owned()));
}
