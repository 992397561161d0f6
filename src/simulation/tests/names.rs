//! The cluster's name, and whose inventory is whose.

use super::*;

fn named(name: &str, hosts: &str) -> String {
    format!("name: {name}\n{}", config(hosts))
}

#[test]
fn two_named_configs_share_a_folder() {
    let mut operator = Operator::new(World::new(), "m1");
    for (file, name, hosts) in [("prod.yml", "prod", "m1 w1"), ("staging.yml", "staging", "m2 w2")]
    {
        operator.file = file;
        operator.write(file, &named(name, hosts));
        operator.run("install").succeeds().says(&format!("Plan for {name}, kubernetes"));
        operator.run("kubeconfig").succeeds().says(&format!("current-context: {name}"));
    }
    operator.run("scaleup w3.sim.test").succeeds();
    assert!(
        operator.read("staging.hosts").contains("w3.sim.test")
            && !operator.read("prod.hosts").contains("w3.sim.test")
    );
    assert!(!operator.path("hosts").exists());
}

#[test]
fn a_copied_config_with_another_name_refuses() {
    let operator = Operator::with_cluster("m1 w1");
    operator.colleague(&named("prod", "m1 w1")).run("apply").succeeds();
    let copy = operator.colleague(&named("staging", "m1 w1"));
    copy.run("uninstall --skip-check all")
        .refuses("other-name")
        .says("the cluster `prod`, not `staging`");
    copy.run("status").succeeds().says("warning[other-name]");
    copy.run("apply --skip-check other-name").succeeds();
    operator.run("status").succeeds().says("The API of staging");
}

#[test]
fn a_steps_view_never_replaces_the_users_inventory() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().after("clean w2", |world| world.machine_mut("w1").is_on = false);
    operator.run("remove w2.sim.test").fails();
    assert!(
        operator.config().contains("w2.sim.test") && operator.read("hosts").contains("w2.sim.test")
    );

    operator.world().machine_mut("w1").is_on = true;
    operator.run("remove w2.sim.test").succeeds();
    operator.world().after("upgrade m1", |world| world.fuse = Some(0));
    operator.run(&format!("upgrade --to {NEW}")).fails();
    assert!(
        !operator.read("hosts").contains("w2.sim.test") && !operator.read("hosts").contains(NEW)
    );
    operator.run("upgrade").succeeds();
    assert!(
        operator.read("hosts").contains(NEW)
            && !operator.path(".ooinstall-step-cluster_yml").exists()
    );
}

#[test]
fn overwriting_an_inventory_has_a_flag_that_allows_nothing_else() {
    let operator = Operator::with_cluster("m1 w1");
    operator.write("hosts", "mine");
    operator
        .run("scaleup w2.sim.test")
        .refuses("would-overwrite")
        .says("--overwrite-inventory")
        .says("`name`")
        .never_says("--force");
    operator.run("install --overwrite-inventory").refuses("already-installed");
    operator.run("scaleup w2.sim.test --overwrite-inventory").succeeds();
    assert_eq!(operator.read("hosts.bak"), "mine");
}
