//! Locks, drains, interruptions, and saying only what was done.

use super::*;

#[test]
fn the_lock_is_taken_before_any_host_is_looked_at() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    assert_eq!(operator.world().visits[..4], ["lock m1", "lock m2", "lock m3", "survey lb"]);
    operator.world().machine_mut("m3").lock = Some("process 7 on elsewhere".into());
    operator.world().visits.clear();
    operator.run("apply").refuses("locked").says("process 7 on elsewhere");
    assert_eq!(operator.world().visits, ["lock m1", "lock m2"]);
}

#[test]
fn a_lost_lock_stops_the_run() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    operator.world().after("drain m3", |world| world.machine_mut("m2").lock = None);
    let stopped = operator.run("remove m3.sim.test").fails().says("error[lock-lost]");
    assert_eq!(stopped.changes(), "snapshot m1, cordon m3, drain m3");
    operator.run("remove m3.sim.test").succeeds();
}

#[test]
fn a_record_that_another_run_has_written_meanwhile_is_not_overwritten() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().after("record", |world| world.clusters[0].secret.as_mut().unwrap().0 += 5);
    assert_eq!(operator.run("remove w2.sim.test").fails().says("error[locked]").changes(), "");
}

#[test]
fn quorum_is_checked_again_just_before_the_step() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    // Its etcd goes, while SSH and the lock stay.
    operator.world().after("drain m3", |world| world.machine_mut("m2").install = None);
    operator.run("remove m3.sim.test").fails().says("error[quorum]");
    assert_eq!(operator.world().member_names(), "m1 m2 m3");
}

#[test]
fn a_batch_is_cordoned_before_any_of_it_is_drained() {
    let upgrade = Operator::with_cluster("m1 w1 w2 w3")
        .run(&format!("upgrade --to {NEW} --batch 3"))
        .succeeds();
    assert!(
        upgrade
            .changes()
            .contains("cordon w1, cordon w2, cordon w3, drain w1, drain w2, drain w3, upgrade w1"),
        "{upgrade:?}"
    );
}

#[test]
fn a_blocked_drain_names_its_budget_and_puts_back_what_a_killed_one_left() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().clusters[0].budgets.push(("db".into(), "w1".into()));
    operator
        .run("remove w1.sim.test --dry-run")
        .succeeds()
        .says("the disruption budget shop/db allows no eviction");
    operator.world().after("stuck drain", |world| world.fuse = Some(0));
    operator.run("remove w1.sim.test").fails();
    let state = |operator: &Operator| {
        let mut world = operator.world();
        (world.node("w1").is_cordoned, world.node("m1").is_tainted)
    };
    assert_eq!(state(&operator), (true, false));

    let again = operator.colleague(&operator.config()).run("remove w1.sim.test").fails();
    again.says("help: the disruption budget shop/db").never_says("--force-drain");
    assert_eq!(state(&operator), (false, true));
}

#[test]
fn a_half_removed_host_is_not_joined_again() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    operator.world().after("delete m3", |world| world.fuse = Some(0));
    operator.run("remove m3.sim.test").fails();
    operator.run("apply").fails().says("ansible-playbook remove m3.sim.test`");
    operator.run("remove m3.sim.test").succeeds().says("already out of the cluster, and cleaned");
    operator.run("scaleup --control-plane m3.sim.test").succeeds();
}

#[test]
fn a_removal_that_failed_leaves_nothing_in_the_way_of_a_later_prune_and_join() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().clusters[0].budgets.push(("db".into(), "w2".into()));
    operator.run("remove w2.sim.test").fails();
    operator.world().clusters[0].budgets.clear();
    operator.write(operator.file, &config("m1 w1"));
    operator.run("apply --prune").succeeds();
    operator.write(operator.file, &config("m1 w1 w2"));
    operator.run("apply").succeeds();
    assert_eq!(operator.world().node_names(), "m1 w1 w2");
}

#[test]
fn nothing_to_do_is_no_success_on_a_cluster_that_is_down() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().machine_mut("w1").is_on = false;
    operator.run("apply").fails().says("the cluster is not healthy").says("w1.sim.test");
    operator
        .run("scaleup w2.sim.test")
        .succeeds()
        .says("Added and verified, except for w1.sim.test");
}

#[test]
fn no_command_reports_what_it_did_not_do() {
    let operator = Operator::with_cluster("lb m1 m2 m3 w1 w2");
    operator
        .run(&format!("upgrade --to {OLD}"))
        .succeeds()
        .says("Already at 1.33.4")
        .never_says("Upgraded");
    operator.run("remove --dead m3.sim.test").refuses("not-dead");
    operator.world().machine_mut("w2").install.as_mut().unwrap().endpoint = "192.0.2.99".into();
    operator
        .run("remove w2.sim.test")
        .succeeds()
        .says("with no drain, and cleaned")
        .never_says("drained");
}

#[test]
fn a_node_that_was_down_gets_its_routes_though_their_number_is_right() {
    let operator = Operator::with_cluster("m1 w1 w3");
    operator.world().machine_mut("w3").is_on = false;
    operator.run("remove w1.sim.test").succeeds().says("left-behind");
    operator.run("scaleup w2.sim.test").succeeds();
    operator.world().machine_mut("w3").is_on = true;
    let mended = operator.run("apply").succeeds().says("~ change w3.sim.test its pod network");
    assert_eq!(mended.says("Pods on 2 nodes reach each other").changes(), "route w3");
}

#[test]
fn an_upgrade_whose_config_cannot_be_saved_is_resumed_from_any_folder() {
    let operator = Operator::with_cluster("m1 w1");
    let (path, commented) = (operator.path(operator.file), operator.config() + "# a thought\n");
    operator.world().after("upgrade w1", move |_| std::fs::write(path, commented).unwrap());
    operator.run(&format!("upgrade --to {NEW}")).fails().says("config-changed");
    let fresh = operator.colleague(&operator.config());
    fresh.run("upgrade").succeeds().says("Upgraded to 1.34.3");
    assert!(fresh.config().contains(NEW));
    fresh.run("status").succeeds().never_says("unfinished-upgrade");
}

#[test]
fn an_install_whose_cluster_came_up_late_does_not_set_its_hosts_up_again() {
    let operator = Operator::new(World::new(), "m1 w1");
    operator.world().after("route w1", |world| {
        world.machine_mut("w1").install.as_mut().unwrap().endpoint = "192.0.2.99".into()
    });
    operator.run("install").fails().says("not-ready");
    operator.world().machine_mut("w1").install.as_mut().unwrap().endpoint = "192.0.2.11".into();
    operator.run("status --wait").succeeds().says("unfinished-install");
    operator.colleague(&operator.config()).run("install").succeeds().never_says("install.yml");
    operator.run("install").refuses("already-installed");
}

#[test]
fn a_real_run_gives_its_result_as_json() {
    let operator = Operator::with_cluster("m1 w1");
    let added = operator.run("scaleup w2.sim.test --format json").succeeds().json();
    assert!(
        added["result"] == "done"
            && added["verified"] == true
            && added["changes"][0]["change"] == "added",
        "{added}"
    );
    assert_eq!(operator.run("apply --format json").succeeds().json()["result"], "nothing-to-do");
    operator.world().clusters[0].budgets.push(("db".into(), "w2".into()));
    assert_eq!(operator.run("remove w2.sim.test --format json").fails().json()["result"], "failed");
}

#[test]
fn an_upgrade_that_changed_nothing_can_be_given_up() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().after("snapshot", |world| world.fuse = Some(0));
    operator.run(&format!("upgrade --to {NEW}")).fails();
    operator.run("status").says("unfinished-upgrade");
    operator.run(&format!("upgrade --to {OLD}")).succeeds().says("Already at");
    operator.run("status").never_says("unfinished-upgrade");
}

#[test]
fn a_removed_host_that_the_config_could_not_lose_is_not_joined_again() {
    let operator = Operator::with_cluster("m1 w1 w2");
    let (path, edited) = (operator.path(operator.file), operator.config() + "# meanwhile\n");
    operator.world().after("drain", move |_| std::fs::write(path, edited).unwrap());
    operator.run("remove w2.sim.test").fails().says("config-changed");
    operator.run("apply").fails().says("unfinished-removal");
    assert_eq!(operator.world().node_names(), "m1 w1");
    operator.run("remove w2.sim.test").succeeds();
}

#[test]
fn having_nothing_to_do_is_no_success_while_dns_is_down() {
    let operator = Operator::with_cluster("m1 w1");
    operator.run("apply").succeeds();
    operator.world().clusters[0].lacks_dns = true;
    operator.run("status").fails();
    operator.run("apply").fails().says("nothing to change").says("DNS");
}
