//! Masters that come back after the cluster has gone on without them, and etcd's alarm.

use super::*;

const LOCAL: &str = "m1 m2 m3 w1";
const BOTH: &str = "m1.sim.test m2.sim.test";

/// m1 and m2 are left out by a restore, and come back with a quorum of their own and no fence.
fn split(hosts: &str) -> (Operator, String) {
    let operator = Operator::with_cluster(hosts);
    let file = operator.path("backup.tar").display().to_string();
    operator.run(&format!("backup -o {file}")).succeeds();
    let power_on = operator.world().cut_off(&["m1", "m2"]);
    operator.run(&format!("restore {file} --dead m1.sim.test,m2.sim.test")).succeeds();
    power_on(&mut operator.world());
    (operator, format!("restore {file}"))
}

fn backup_source(operator: &Operator) -> serde_json::Value {
    let command = format!("backup --format json -o {}", operator.path("second.tar").display());
    let said = operator.run(&command).succeeds().json();
    serde_json::json!([said["backup"]["taken_on"], said["warnings"][0]["id"]])
}

#[test]
fn no_balancer_follows_masters_that_were_left_out_and_every_command_knows_of_them() {
    for hosts in [LOCAL, THREE_MASTERS] {
        let (operator, _) = split(hosts);
        {
            let world = operator.world();
            assert_eq!(world.served_by(world.machine("m1")), Some(1));
            assert!(world.works(world.machine("w1")) && world.works(world.machine("m3")));
        }
        for command in ["status", "diagnose"] {
            operator
                .run(command)
                .fails()
                .says("error[two-clusters]")
                .says("c1, on m1.sim.test, m2.sim.test, was left out")
                .says("c0, on m3.sim.test, is the one that was restored");
        }
        assert_eq!(backup_source(&operator), serde_json::json!(["m3.sim.test", "two-clusters"]));
        let upgrade = format!("upgrade --to {NEW}");
        for command in ["apply", "reboot", "renew-certs", "install --force", &upgrade] {
            operator.run(command).refuses("two-clusters");
        }
        operator.run("remove m1.sim.test").refuses("two-clusters").says(BOTH);
    }
}

#[test]
fn masters_that_were_left_out_are_stopped_removed_wiped_and_joined_again() {
    for hosts in [LOCAL, THREE_MASTERS] {
        let (operator, _) = split(hosts);
        let said = operator.run(&format!("remove --dead {BOTH}")).succeeds();
        assert!(said.changes().starts_with("shut m1, shut m2"), "{}", said.changes());
        operator.run("status").succeeds();

        let scaleup = format!("scaleup --control-plane {BOTH}");
        operator.run(&scaleup).refuses("not-wiped").says(&format!("{scaleup} --gen-inventory"));
        operator.run(&format!("{scaleup} --gen-inventory")).succeeds();
        operator.run(&format!("remove {BOTH}")).succeeds();
        operator.run(&scaleup).succeeds();
        assert_eq!(operator.world().member_names(), "m3 m1 m2");
    }
}

#[test]
fn masters_that_died_in_one_restore_and_were_left_out_of_the_next_are_removed() {
    let (operator, _) = split(LOCAL);
    for name in ["m1", "m2"] {
        let mut world = operator.world();
        let recovery = &mut world.machine_mut(name).recovery;
        (recovery.is_restoring, recovery.is_stopped) = (true, true);
    }
    operator.run("status").fails().says("error[two-clusters]").never_says("unfinished-restore");
    operator.run(&format!("remove {BOTH}")).succeeds();
    operator.run("status").succeeds();
}

#[test]
fn removing_one_of_them_does_not_tell_a_balancer_of_the_other() {
    let (operator, _) = split(THREE_MASTERS);
    operator.world().machine_mut("m2").is_on = false;
    operator.world().after("balance", |world| {
        assert_eq!(world.machine("lb").backends, [world.machine("m3").address.clone()]);
    });
    let said = operator.run(&format!("remove --dead {BOTH}")).succeeds();
    assert!(said.changes().contains("balance"), "{}", said.changes());
}

#[test]
fn another_restore_stops_them_or_takes_them_in() {
    let (operator, restore) = split(LOCAL);
    let said = operator.run(&format!("{restore} --dead m1.sim.test,m2.sim.test")).succeeds();
    assert!(said.changes().contains("shut m1, shut m2"), "{}", said.changes());
    operator.run(&restore).succeeds();
    operator.run("status").succeeds().never_says("stale-balancer");
    assert_eq!(operator.world().member_names(), "m1 m2 m3");
}

#[test]
fn after_an_earlier_releases_restore_only_the_user_can_say_which_cluster_counts() {
    let (operator, _) = split(LOCAL);
    operator.world().machine_mut("m3").member.restored_at = 0;
    let backup = format!("backup -o {}", operator.path("second.tar").display());
    for command in [&backup, "apply", &format!("remove {BOTH}")] {
        operator.run(command).refuses("two-clusters").says("remove --dead HOST");
    }
    operator.run("status").fails().says("c0, on m3.sim.test").never_says("no-quorum");
    operator.run(&format!("remove --dead {BOTH}")).succeeds();
    operator.run("status").succeeds();
}

#[test]
fn a_master_that_was_removed_as_dead_must_be_wiped_before_it_joins_again() {
    let operator = Operator::with_cluster("m1 m2 m3 m4 w1");
    operator.world().machine_mut("m4").is_on = false;
    operator.run("remove --dead m4.sim.test").succeeds();
    operator.world().machine_mut("m4").is_on = true;
    operator.run("scaleup --control-plane m4.sim.test").refuses("not-wiped");
}

#[test]
fn apply_gives_an_earlier_releases_masters_their_fence() {
    let operator = Operator::with_cluster(LOCAL);
    operator.run("apply").succeeds();
    operator.world().machine_mut("m2").member.lacks_fence = true;
    operator.run("status").succeeds().says("warning[no-fence]");
    assert_eq!(operator.run("apply").succeeds().changes(), "fence m2");
    operator.run("status").succeeds().never_says("no-fence");
}

#[test]
fn an_alarm_is_no_loss_of_quorum_and_a_larger_quota_clears_it() {
    let quota = "deployment:\n  kubeadm_cluster_config: \
        {etcd: {local: {extraArgs: [{name: quota-backend-bytes, value: '4000000000'}]}}}";
    for fuse in [None, Some(2), Some(3)] {
        let operator = Operator::with_cluster(LOCAL);
        operator.run("apply").succeeds();
        operator.world().clusters[0].is_full = true;
        operator.run("status").fails().says("error[etcd-alarm]").never_says("quorum");
        operator.run("apply").refuses("etcd-alarm").never_says("quorum");
        assert_eq!(backup_source(&operator)[1], "etcd-alarm");

        operator.edit("deployment:", quota);
        if fuse.is_some() {
            operator.world().fuse = fuse;
            operator.run("apply").fails();
        }
        let changes = operator.run("apply").succeeds().changes();
        let wanted =
            ["quota m1, quota m2, quota m3, disarm m1", "quota m3, disarm m1", "disarm m1"];
        assert!(changes.starts_with(wanted[fuse.map_or(0, |fuse| fuse - 1)]), "{changes}");
        operator.run("status").succeeds();
    }
}

#[test]
fn an_alarm_is_named_also_during_a_restore() {
    let operator = Operator::with_cluster(LOCAL);
    operator.world().clusters[0].is_full = true;
    operator.world().machine_mut("m1").recovery.is_restoring = true;
    for command in ["status", "diagnose"] {
        operator.run(command).fails().says("error[unfinished-restore]").says("alarm disarm");
    }
}
