//! What the config says of a host takes effect, or the command says that it did not.

use super::*;

fn installed(hosts: &str) -> Operator {
    let operator = Operator::new(World::new(), hosts);
    operator.run("install").succeeds();
    operator
}

#[test]
fn a_check_never_passes_a_host_that_it_could_not_ask() {
    for name in ["w1", "m3", "lb"] {
        let operator = Operator::with_cluster(THREE_MASTERS);
        operator.run("apply --check").succeeds();
        operator.world().machine_mut(name).gives_root = false;
        operator
            .run("apply --check --unidentified-hosts ignore --no-verify")
            .refuses("could-not-ask")
            .says(&format!("{name}.sim.test"))
            .never_says("Nothing to do");
    }
    let operator = Operator::with_cluster("m1 w1");
    operator.world().machine_mut("w1").is_on = false;
    operator.world().node("w1").lingers = true;
    operator.run("apply --check").refuses("could-not-ask");
}

#[test]
fn a_running_host_keeps_its_name_its_address_and_its_node() {
    for (old, new) in [
        ("hostname: w1", "hostname: other"),
        ("ip: 192.0.2.21", "ip: 192.0.2.99"),
        ("ip: 192.0.2.11", "ip: 192.0.2.99"),
        ("roles: [node]", "roles: [master_lb]"),
    ] {
        let operator = installed("m1 w1 w2");
        operator.edit(old, new);
        for command in ["apply", "apply --check", "install --force", "scaleup w3.sim.test"] {
            operator.run(command).refuses("cannot-change");
        }
        operator.run("status").says("cannot-change");
    }
}

#[test]
fn the_advice_on_renaming_a_host_works() {
    let operator = installed("m1 w1 w2");
    operator.edit("hostname: w1", "hostname: other");
    let wanted = operator.config();
    operator.run("apply").refuses("cannot-change").says("remove w1.sim.test`, put its entry back");
    operator.run("remove w1.sim.test").succeeds();
    operator.write(operator.file, &wanted);
    operator.run("apply").succeeds();
    assert_eq!(operator.world().node_names(), "m1 w2 other");
}

#[test]
fn an_edit_that_only_an_install_passes_on_is_held() {
    let operator = Operator::with_cluster("m1 w1");
    operator.edit("  hosts:", "  containerd_version: 2.3.6\n  hosts:");
    operator.run("apply").fails().says("`containerd_version` was edited").says("error[held]");
    operator.run("install --force").succeeds();
    operator.run("apply --check").succeeds();
}

#[test]
fn a_plan_says_where_new_pins_restart_containerd() {
    let operator = installed("m1 w1 w2");
    add(&operator, "containerd_version: 2.3.7\n  runc_version: 1.5.3");
    operator.world().machine_mut("w1").runtime_archives = Some("2.3.5 1.5.1");
    operator.world().machine_mut("w2").runtime_archives = Some("2.3.7 1.5.3");
    for command in ["install --force", &format!("upgrade --to {NEW}")] {
        let said = operator
            .run(&format!("{command} --dry-run"))
            .succeeds()
            .says("w1.sim.test containerd 2.3.5 with runc 1.5.1 restarts as 2.3.7 with runc 1.5.3");
        assert_eq!(said.all.matches("restarts as").count(), 1, "{said:?}");
    }
    operator.run("apply --dry-run").never_says("restarts as");
}

#[test]
fn a_blank_worker_joins_again_as_the_config_has_it_wherever_the_run_is_killed() {
    for fuse in 1.. {
        let operator = installed("m1 w1+node_labels={zone=a}+node_taints=['gpu:NoSchedule'] w2");
        operator.world().reimage("w1");
        operator.world().node("w1").lingers = true;
        operator.run("status").fails().says("apply` joins it again").never_says("remove --dead");
        operator.run("diagnose").says("apply` joins it again").never_says("remove --dead");
        operator.world().fuse = Some(fuse);
        let is_done = operator.run("apply").is_success;
        operator.colleague(&operator.config()).run("apply").succeeds();

        let mut world = operator.world();
        assert!(world.works(world.machine("w1")));
        assert_eq!(world.machine("w2").routes, world.wanted_routes(world.machine("w2")));
        let node = world.node("w1");
        assert_eq!((node.labels["zone"].as_str(), node.taints[0].key.as_str()), ("a", "gpu"));
        if is_done {
            break;
        }
    }
}

#[test]
fn a_blank_worker_does_not_stop_an_upgrade_for_good() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().reimage("w1");
    operator.run(&format!("upgrade --to {NEW}")).refuses("unreachable").says("`variant_version`");
    operator.edit(OLD, NEW);
    operator.run("apply").succeeds();
    assert_eq!(operator.world().node("w1").version, NEW);
}

#[test]
fn a_blank_machine_never_replaces_a_node_that_runs_on_another() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.edit("'w1.sim.test'", "'w1.sim.test', ansible_host: 192.0.2.23");
    operator.run("apply").refuses("cannot-change").says("check its `connect_to`");
    operator.world().machine_mut("w1").is_on = false;
    operator.run("apply").succeeds();
    assert_eq!(operator.world().node("w1").address, "192.0.2.23");
}

#[test]
fn an_unidentified_host_leaves_only_the_config() {
    let operator = Operator::new(World::with("m1 w1 w2"), "m1 w1 w2");
    operator.world().machine_mut("w1").knows_itself = false;
    operator.world().node("w1").address = "198.51.100.21".into();
    operator.world().node("w1").name = "other".into();
    operator.world().machine_mut("w1").install.as_mut().unwrap().node = "other".into();
    operator.world().route("m1");
    operator.world().route("w2");
    let before = operator.world().machine("w1").clone();
    operator.run("remove w1.sim.test").refuses("unidentified-host");
    let removal = operator.run("remove w1.sim.test --unidentified-hosts ignore").succeeds();
    assert_eq!(removal.changes(), "");
    assert_eq!(*operator.world().machine("w1"), before);
    assert!(!operator.config().contains("w1"));
}

#[test]
fn an_unidentified_host_whose_etcd_works_is_not_removed() {
    let operator = Operator::new(World::with(THREE_MASTERS), "lb m1 m2 m3+ip=198.51.100.13 w1");
    operator.world().clusters[0].members[2].name = "etcd3".into();
    operator.world().node("m3").address = "198.51.100.13".into();
    operator.world().machine_mut("m3").knows_itself = false;
    operator
        .run("remove m3.sim.test --unidentified-hosts ignore --skip-check outside-config")
        .refuses("unidentified-host")
        .says("runs a healthy etcd");
}
