//! Who reaches pods.

use super::*;

#[test]
fn the_pods_of_an_earlier_release_are_named_as_open_and_closed_by_apply() {
    let operator = Operator::with_cluster("m1 w1");
    operator.run("status").succeeds().never_says("open-pods");
    operator.world().machine_mut("w1").pod_clients = None;

    operator.run("status").says_in_order(&["warning[open-pods]", "on: w1.sim.test"]);
    operator.run("apply --check").refuses("pending");
    let said = operator.run("apply").succeeds().says("closed to machines outside the cluster");
    assert_eq!(said.changes(), "route w1");
    operator.run("status").succeeds().never_says("open-pods");
}

#[test]
fn clients_come_and_go_with_the_config() {
    let operator = Operator::with_cluster("m1 w1");
    let listed = "  kube_pod_clients: [192.0.2.7, 198.51.100.9/24]\n  hosts:";
    operator.edit("  hosts:", listed);
    operator.run("status").says("`kube_pod_clients` is not yet in effect");
    assert_eq!(operator.run("apply").succeeds().changes(), "route m1, route w1");
    let clients = || operator.world().machine("w1").pod_clients.clone().unwrap();
    assert_eq!(clients(), "192.0.2.7/32+198.51.100.0/24");
    operator.run("apply --check").succeeds();

    operator.edit("[192.0.2.7, 198.51.100.9/24]", "[]");
    operator.run("apply").succeeds();
    assert_eq!(clients(), "");
}

#[test]
fn clients_that_could_not_be_let_in_are_refused() {
    for (network, clients, why) in [
        ("bridge", "[office.example.com]", "takes only plain addresses and ranges"),
        ("bridge", "'192.0.2.7 -j ACCEPT'", "takes only plain addresses and ranges"),
        ("bridge", "'{{ office }}'", "takes only plain addresses and ranges"),
        ("bridge", "['2001:db8::/64']", "is not of the address family of the pods"),
        ("none", "[192.0.2.7]", "works only where `kube_network` is vxlan or bridge"),
    ] {
        let operator = Operator::new(World::new(), "m1 w1");
        operator.edit("bridge", &format!("{network}\n  kube_pod_clients: {clients}"));
        operator.run("validate").refuses("bad-value").says(why);
    }
}
