//! A config that is old, partial or copied harms nothing.

use super::*;

#[test]
fn a_partial_config_can_neither_uninstall_nor_install_again() {
    let operator = Operator::with_cluster(THREE_MASTERS).colleague(&config("lb m2"));
    for command in ["uninstall", "uninstall --skip-check all", "install --force"] {
        operator.run(command).refuses("outside-config").says("m1, m3, w1");
    }
    operator.run("uninstall --skip-check outside-config").succeeds();
}

#[test]
fn that_holds_while_the_api_is_down() {
    let operator = Operator::new(World::with(THREE_MASTERS), "lb m2");
    for master in ["m1", "m3"] {
        operator.world().machine_mut(master).is_on = false;
    }
    // etcd still lists its members, and the routes show the node.
    operator.run("uninstall").refuses("outside-config").says("m1, m3, 192.0.2.21");
}

#[test]
fn another_clusters_node_is_not_wiped_or_joined() {
    let mut world = World::with("m1 w1");
    world.found("xm1 xw1");
    let operator = Operator::new(world, "m2 xw1");
    operator.run("uninstall").refuses("outside-config");
    operator.run("install --force").refuses("outside-config");
    // Nor if the master has leftovers, and the node no routes to tell by.
    operator.world().machine_mut("m2").has_traces = true;
    operator.world().machine_mut("xw1").routes.clear();
    operator.run("uninstall").refuses("outside-config");
    operator.colleague(&config("m1 w1")).run("scaleup xw1.sim.test").refuses("different-clusters");
}

#[test]
fn an_interrupted_uninstall_is_finished_with_its_masters_gone() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    operator.world().after("clean m3", |world| world.fuse = Some(0));
    operator.run("uninstall").fails();
    operator
        .colleague(&operator.config())
        .run("uninstall")
        .succeeds()
        .says("Uninstalled and verified");
    assert_eq!(operator.world().machines, World::new().machines);
    operator.run("uninstall").succeeds().says("Nothing to do").never_says("Uninstalled");
}

#[test]
fn another_clusters_balancer_refuses() {
    for is_recorded in [true, false] {
        let operator = Operator::new(World::with(THREE_MASTERS), THREE_MASTERS);
        if is_recorded {
            operator.run("apply").succeeds();
        }
        let copy = operator.colleague(&config("lb m4"));
        for command in ["preflight", "install", "install --force --skip-check all", "uninstall"] {
            copy.run(command)
                .refuses("foreign-balancer")
                .says("192.0.2.11, 192.0.2.12, 192.0.2.13");
        }
        operator.world().found("m4");
        copy.write(copy.file, &config("m4"));
        copy.run("scaleup --control-plane m[5:6].sim.test --lb lb.sim.test")
            .refuses("foreign-balancer");
    }
}

#[test]
fn a_balancer_is_taken_again_by_the_masters_that_it_served() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    for name in ["m1", "m2", "m3", "w1"] {
        operator.world().reimage(name);
    }
    operator.run("install").succeeds();
}

#[test]
fn the_api_does_not_move_while_the_pruning_is_held() {
    let operator = Operator::new(world_with_lists("m1 w1 w2"), "m1 w1 w2");
    let old = operator.colleague(&config("m1 w1 w2 w3 w4"));
    operator.run("scaleup --control-plane m[2:3].sim.test --lb lb.sim.test").succeeds();
    operator.world().machine_mut("w3").is_on = false;

    let held = old
        .run("apply --prune")
        .fails()
        .says("not pruning m2, m3")
        .says("held with the pruning: moving the API's address");
    assert_eq!(held.says("not adding w4.sim.test").never_says("Nothing to do").changes(), "");
    old.run("apply --unidentified-hosts ignore").refuses("outside-config").says("m2, m3");
    old.run("status")
        .says("its API at https://192.0.2.10:6443, and the config says https://192.0.2.11:6443");
    operator
        .run("status")
        .succeeds()
        .says("The API is at https://192.0.2.10:6443")
        .never_says("warning[endpoint]");
}

#[test]
fn status_shows_a_master_that_goes_by_another_address() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    operator.world().machine_mut("m1").install.as_mut().unwrap().endpoint = "192.0.2.11".into();
    operator
        .run("status")
        .says("warning[endpoint]")
        .says("https://192.0.2.11:6443, https://192.0.2.10:6443");
    operator.run("apply").succeeds();
    operator.run("status").never_says("warning[endpoint]");
}

#[test]
fn the_masters_stay_closed_while_the_pruning_of_the_last_node_is_held() {
    let operator = Operator::with_cluster("m1 w1").colleague(&config("m1 w2"));
    operator.world().machine_mut("w2").is_on = false;
    assert_eq!(operator.run("apply --prune").fails().says("not pruning w1").changes(), "");
}

#[test]
fn the_balancer_is_not_rewritten_without_a_master_that_the_config_lacks() {
    let operator = Operator::with_cluster("lb m1 m2 m3 m4 m5").colleague(&config("lb m1 m2 m3"));
    operator.run("remove m3.sim.test").refuses("outside-config").says("m4, m5");
    operator.run("scaleup --control-plane m6.sim.test --dry-run").fails();
    operator.world().reimage("lb");
    operator.run("apply").refuses("outside-config").says("rewriting the list of API servers");
}

#[test]
fn a_cluster_of_plain_kubeadm_is_called_that_by_every_command() {
    let operator = Operator::new(World::with("m1 w1"), "m1 w1");
    for name in ["m1", "w1"] {
        operator.world().machine_mut(name).is_foreign = true;
    }
    let upgrade = format!("upgrade --to {NEW}");
    let changing = [
        "install",
        "install --force",
        "uninstall",
        "apply",
        "scaleup w2.sim.test",
        "remove w1.sim.test",
        &upgrade,
    ];
    for command in
        changing.into_iter().chain(["preflight", "status", "status --wait", "kubeconfig"])
    {
        operator
            .run(command)
            .refuses("foreign-cluster")
            .says("a cluster that ooinstall did not install");
    }
}

fn installed_by_upstream(hosts: &str) -> Operator {
    let operator = Operator::new(World::new(), hosts);
    operator.edit("variant: kubernetes", "variant: upstream");
    operator.run("install").succeeds();
    operator
}

#[test]
fn playbooks_that_need_every_host_are_not_begun_while_one_is_down() {
    let operator = installed_by_upstream("m1 w1 w2");
    operator.world().machine_mut("w1").is_on = false;
    for command in ["scaleup w3.sim.test", "remove w2.sim.test"] {
        assert_eq!(
            operator.run(command).refuses("unreachable").says("remove --dead").changes(),
            ""
        );
    }
    operator.run("remove --dead w1.sim.test").succeeds();
    operator.run("scaleup w3.sim.test").succeeds();
}

#[test]
fn another_build_of_a_release_is_an_upgrade_or_a_downgrade() {
    let operator = installed_by_upstream("m1");
    operator.edit(OLD, &format!("{OLD}+k3s2"));
    operator.world().node("m1").version = format!("{OLD}+k3s2");
    operator.run(&format!("upgrade --dry-run --to {OLD}+k3s3")).succeeds().says("Upgrade m1");
    operator.run(&format!("upgrade --to {OLD}+k3s1")).refuses("downgrade");
}

#[test]
fn a_master_is_retired_before_its_node_goes_and_forgotten_by_the_others_after() {
    let operator = Operator::new(World::new(), "m1 m2 m3 w1");
    operator.edit("variant: kubernetes", "variant: upstream");
    operator.edit("deployment:", "deployment:\n  kube_api_host: 192.0.2.11");
    operator.run("install").succeeds();
    let planned = || operator.run("remove --dry-run m3.sim.test").succeeds();
    planned().says_in_order(&["from restarting", "Delete the node", "regroup.yml", "the config"]);
    operator.run("remove --dry-run w1.sim.test").succeeds().never_says("regroup.yml");
    for dead in ["m3", "w1"] {
        operator.world().machine_mut(dead).is_on = false;
    }
    let without_w1 = operator.run("remove --dry-run --dead m3.sim.test");
    without_w1.says("stale-members").never_says("regroup.yml").never_says("from restarting");
}

#[test]
fn a_secret_that_the_playbooks_expose_is_hidden_while_they_run_and_private_however_they_end() {
    for fails in [false, true] {
        let operator = Operator::new(World::new(), "m1 w1");
        operator.edit("variant: kubernetes", "variant: upstream");
        operator.world().after("join m1", move |world| world.machine_mut("w1").is_on = !fails);
        let said = operator.run("install");
        assert_eq!(said.is_success, !fails, "{}", said.all);

        let when = |start: &str| -> usize {
            let world = operator.world();
            world
                .visits
                .iter()
                .find_map(|visit| visit.strip_prefix(start))
                .unwrap()
                .parse()
                .unwrap()
        };
        let joined = said.effects.iter().position(|effect| effect == "join m1").unwrap();
        assert!(when("hide m1 after ") <= joined && joined < when("make private m1 after "));
    }
}
