//! Which host is which node and member.

use super::*;

#[test]
fn a_clone_never_vouches_for_a_dead_member() {
    for knows_itself in [true, false] {
        let mut world = World::with(THREE_MASTERS);
        for master in ["m1", "m2", "m3"] {
            let machine = world.machine_mut(master);
            (machine.uname, machine.knows_itself) = ("m1".into(), knows_itself);
        }
        world.machine_mut("m1").is_on = false;
        let operator = Operator::new(world, "lb m1+ip=192.0.2.11 m2+hostname=m2 m3+hostname=m3 w1");
        operator.run("remove m3").refuses("quorum").says("1 of 2 members would be healthy");
    }
}

#[test]
fn a_stale_member_does_not_share_the_health_of_its_namesake() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    operator.world().clusters[0].members.push(EtcdMember {
        id: 0xdead,
        name: "m2".into(),
        address: "192.0.2.99".into(),
    });
    operator
        .run(&format!("upgrade --to {NEW}"))
        .refuses("quorum")
        .says("2 of 4 members would be healthy");
    assert!(operator.run("apply --prune").succeeds().changes().contains("leave dead"));
    assert_eq!(operator.world().member_names(), "m1 m2 m3");
}

#[test]
fn a_dead_master_in_a_range_is_known_and_replaced() {
    let operator = Operator::new(World::new(), "lb m[1:3] w1");
    // The name of its node has nothing to do with its name in DNS.
    operator.world().machine_mut("m2").uname = "ip-192-0-2-12".into();
    operator.run("install").succeeds();
    operator.world().machine_mut("m2").is_on = false;

    let operator = operator.colleague(&operator.config());
    operator
        .run("status")
        .fails()
        .says("m2.sim.test NotReady")
        .never_says("has not joined")
        .never_says("--prune");
    operator.run("remove --dead m2.sim.test").succeeds();
    operator.run("scaleup --control-plane m4.sim.test").succeeds();
    assert_eq!(operator.world().member_names(), "m1 m3 m4");
    assert_eq!(operator.world().machine("lb").backends, ["192.0.2.11", "192.0.2.13", "192.0.2.14"]);
}

#[test]
fn a_master_that_died_before_there_was_a_record_is_found_by_the_first_part_of_its_name() {
    let operator = Operator::new(World::with(THREE_MASTERS), "lb m[1:3] w1");
    operator.world().machine_mut("m2").is_on = false;
    operator.run("remove --dead m2.sim.test").succeeds();
    assert_eq!(operator.world().member_names(), "m1 m3");
}

#[test]
fn a_member_with_a_name_and_an_address_of_its_own_is_no_stray() {
    let operator = Operator::new(World::with(THREE_MASTERS), "lb m1 m2 m3+ip=198.51.100.13 w1");
    operator.world().clusters[0].members[2].name = "etcd3".into();
    operator.world().node("m3").address = "198.51.100.13".into();
    operator.world().machine_mut("m3").second_address = Some("198.51.100.13");
    operator.run("apply --prune --dry-run").succeeds().never_says("remove");

    // Not even if its host cannot say so, and the user is sure.
    operator.world().machine_mut("m3").knows_itself = false;
    let held =
        operator.run("apply --prune --unidentified-hosts ignore").fails().says("not pruning etcd3");
    assert!(!held.changes().contains("leave"), "{}", held.changes());
}

#[test]
fn an_address_that_has_gone_to_another_node_is_not_taken_for_the_host() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().machine_mut("w1").name = "gone".into();
    operator.world().machine_mut("gone").is_on = false;
    operator.world().machine_mut("w2").name = "w1".into();
    let operator = operator.colleague(&config("m1 w1"));
    operator
        .run("remove w1.sim.test")
        .refuses("other-machine")
        .says("should be the node w1, but answers as w2");
    operator.run("remove --dead w1.sim.test").succeeds();
    assert_eq!(operator.world().node_names(), "m1 w2");
}

#[test]
fn two_entries_for_one_node_are_refused() {
    let operator = Operator::new(World::with("m1 w1"), "m1 w1 w2+ansible_host=192.0.2.21");
    operator.run("remove w2.sim.test").refuses("same-machine");
}

#[test]
fn a_host_that_gives_no_root_is_not_taken_for_blank() {
    let operator = Operator::new(World::with("m1 w1"), "m1 w2");
    operator.world().machine_mut("m1").gives_root = false;
    operator.run("install").refuses("sudo");
    operator.run("install --skip-check all").refuses("unknown-state");
    operator.run("uninstall --skip-check all").refuses("unknown-state");
    operator.run("uninstall --skip-check all --force --dry-run").succeeds();
    operator.world().machine_mut("m1").is_on = false;
    operator.run("install --skip-check all").refuses("unknown-state");
}

#[test]
fn a_reimaged_machine_is_neither_drained_nor_joined_over_its_old_node() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().reimage("w1");
    operator.world().node("w1").lingers = true;
    operator.run("status").fails().says("the machine is blank");
    operator.run("apply --dry-run").succeeds().says("1. Delete the node of w1").never_says("Drain");
    operator.run("install --force").refuses("cannot-change").says("apply` joins it again");
    let removal = operator
        .run("remove w1.sim.test")
        .succeeds()
        .says("with no drain; the machine is not touched");
    assert_eq!(removal.changes(), "delete w1, route m1, route w2");
}

#[test]
fn a_node_that_was_deleted_by_hand_joins_again() {
    for name in ["w1", "m2"] {
        let operator = Operator::with_cluster(THREE_MASTERS);
        operator.world().clusters[0].nodes.retain(|node| node.name != name);
        operator.run("apply").succeeds();
        assert!(operator.world().node_names().ends_with(name));
    }
}

#[test]
fn the_live_node_at_a_dead_hosts_address_is_not_removed_in_its_place() {
    for (is_recorded, answers) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut world = World::new();
        world.machine_mut("w5").address = "192.0.2.21".into();
        world.machines.retain(|machine| machine.name != "w1");
        world.found("m1 w5");
        let operator = Operator::new(world, "m1 w5");
        if is_recorded {
            operator.run("apply").succeeds();
        }
        operator.world().machine_mut("w5").gives_root = answers;
        let old =
            operator.colleague(&config("m1 w1+hostname=w1").replace("w1.sim.test", "192.0.2.21"));
        old.run("remove --dead w1").refuses("other-machine");
    }
}

#[test]
fn a_mark_that_is_left_from_a_former_cluster_stands_in_no_way() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().machine_mut("w2").mark = Some("format=1\ncluster=7-7\nstage=member\n".into());
    operator.world().machine_mut("w2").has_traces = true;
    operator.run("scaleup w2.sim.test").succeeds();
}
