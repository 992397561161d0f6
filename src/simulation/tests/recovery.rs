//! Backups, restores and diagnoses.

use super::*;

const LOCAL: &str = "m1 m2 m3 w1";

/// With the words that restore its backup.
fn backed_up(hosts: &str) -> (Operator, String) {
    let operator = Operator::with_cluster(hosts);
    let restore = back_up(&operator);
    (operator, restore)
}

fn lose(operator: &Operator, names: &str) {
    names.split(' ').for_each(|name| operator.world().reimage(name));
}

#[test]
fn a_backup_needs_no_api_and_no_lock_and_status_knows_of_it() {
    let operator = Operator::with_cluster(LOCAL);
    operator.run("status").says("No backup is known");
    operator.world().machine_mut("m1").is_on = false;
    operator.world().machine_mut("m2").is_on = false;
    operator.world().machine_mut("m3").lock = Some("someone".into());
    let said = operator
        .run(&format!("backup --format json -o {}", operator.path("").display()))
        .succeeds();
    assert_eq!(said.json()["backup"]["taken_on"], "m3.sim.test");
    assert_eq!(said.json()["warnings"][0]["id"], "no-quorum");
    operator.run("status").says("Last backed up at");
    operator
        .run(&format!("backup -o {}", operator.path(operator.file).display()))
        .refuses("bad-output");
}

#[test]
fn a_healthy_cluster_goes_back_and_keeps_a_newer_node() {
    let (operator, restore) = backed_up(THREE_MASTERS);
    operator.run("scaleup w2.sim.test").succeeds();
    let range = operator.world().node("w2").pod_range.clone();
    operator.run(&format!("{restore} --dry-run")).succeeds().says("warning[data-loss]");
    let said =
        operator.run(&restore).succeeds().says("Restored and verified").says("note[after-restore]");
    let each = |verb: &str| format!("{verb} m1, {verb} m2, {verb} m3");
    assert_eq!(
        said.changes(),
        ["stage", "stop", "swap", "start"].map(each).join(", ") + ", reconcile m1"
    );
    assert_eq!(operator.world().node("w2").pod_range, range);
    operator.run("status").succeeds().says("with `restore`");
}

#[test]
fn a_silent_master_is_left_out_only_by_name() {
    let (operator, restore) = backed_up(LOCAL);
    operator.run(&format!("{restore} --dead m2.sim.test")).refuses("not-dead");
    operator.world().machine_mut("m2").is_on = false;
    operator.world().machine_mut("m3").is_on = false;
    operator.run("apply").refuses("no-api").says(" restore FILE");
    operator.run(&restore).refuses("unknown-state").says("--dead m2.sim.test,m3.sim.test");
    let from_master =
        "restore m1.sim.test:/var/backups/ooinstall/etcd-1.db --dead m2.sim.test,m3.sim.test";
    operator.run(from_master).succeeds().says(" remove --dead m2.sim.test m3.sim.test");
    assert_eq!(operator.world().member_names(), "m1");
    operator.run("remove --dead m2.sim.test m3.sim.test").succeeds();
    operator.run("status").succeeds();
}

#[test]
fn a_config_that_is_partial_old_or_another_clusters_is_refused() {
    let (operator, restore) = backed_up(THREE_MASTERS);
    operator.colleague(&config("lb m1 w1")).run(&restore).refuses("outside-config").says("m2, m3");
    operator
        .colleague(&config("lb m4 m5 m6 w1"))
        .run(&restore)
        .refuses("outside-config")
        .says("still reach");
    operator.world().found("xm1 xw1");
    operator.colleague(&config("xm1 xw1")).run(&restore).refuses("other-cluster");

    let (operator, restore) = backed_up("m1 w1");
    lose(&operator, "m1");
    operator.colleague(&config("m2 w1")).run(&restore).refuses("other-endpoint");
    operator.colleague(&config("m1 w1").replace(OLD, NEW)).run(&restore).refuses("other-version");
}

#[test]
fn an_old_config_is_refused_also_while_its_own_etcd_is_down() {
    for (hosts, old) in [(LOCAL, "m1 w1"), (THREE_MASTERS, "lb m1 w1")] {
        let (operator, restore) = backed_up(hosts);
        operator.world().machine_mut("m1").recovery.is_stopped = true;
        operator.colleague(&config(old)).run(&restore).refuses("outside-config").says("last known");
        operator.run(&format!("{restore} --dry-run")).succeeds();
    }
}

#[test]
fn with_no_config_the_backups_is_written_but_not_by_a_dry_run() {
    let (operator, restore) = backed_up("m1 w1");
    let text = operator.config();
    lose(&operator, "m1");
    std::fs::remove_file(operator.path(operator.file)).unwrap();
    assert_eq!(operator.run(&format!("{restore} --dry-run")).succeeds().effects, [""; 0]);
    assert!(!operator.path(operator.file).exists());
    operator.run(&restore).succeeds();
    assert!(operator.config().starts_with(text.split("  hosts:").next().unwrap()));
}

#[test]
fn a_restore_that_is_killed_at_any_point_can_be_run_again() {
    for (hosts, lost) in [("m1 w1", "m1 w1"), (LOCAL, ""), (LOCAL, "m2 m3")] {
        for fuse in 1.. {
            let (operator, restore) = backed_up(hosts);
            if !lost.is_empty() {
                lose(&operator, lost);
            }
            operator.world().fuse = Some(fuse);
            let first = operator.run(&restore);
            if operator.world().machines.iter().any(|machine| machine.recovery.is_restoring) {
                operator.run("apply").refuses("unfinished-restore");
                operator.run("install").refuses("unfinished-restore");
            }
            operator.run(&restore).succeeds().says("Restored and verified");
            operator.run("status").succeeds().never_says("unfinished");
            if first.effects.len() < fuse {
                break;
            }
        }
    }
}

#[test]
fn a_deleted_config_comes_back_from_the_record_and_replaces_none_unasked() {
    let operator = Operator::with_cluster("m1 w1");
    operator.edit("deployment:", "# with care\ndeployment:");
    operator.run("apply").succeeds();
    let colleague = operator.colleague("mine");
    colleague.run("adopt m1.sim.test").refuses("would-overwrite");
    colleague.run("adopt m6.sim.test").refuses("not-installed");
    assert_eq!(colleague.run("adopt m1.sim.test --dry-run").succeeds().stdout, operator.config());
    assert_eq!(colleague.config(), "mine");
    assert_eq!(colleague.run("adopt m1.sim.test --force").succeeds().effects, [""; 0]);
    assert_eq!(
        (colleague.config(), colleague.read("cluster.yml.bak")),
        (operator.config(), "mine".into())
    );
}

#[test]
fn a_cause_comes_before_what_it_explains_and_has_no_secret() {
    let operator = Operator::with_cluster(LOCAL);
    let ids = || {
        let findings = operator.run("diagnose --format json").json()["findings"].take();
        Vec::from_iter(
            findings.as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(ids(), [""; 0]);

    operator.world().machine_mut("m2").has_broken_api = true;
    assert_eq!(ids(), ["unhealthy"]);
    let symptoms = [
        ("pod kube-apiserver crashing", "bad --token=hunter22", vec!["static-pod-crashing"]),
        ("unit containerd stopped", "", vec!["unit-stopped"]),
        ("unit kubelet crashing", "", vec!["unit-stopped"]),
        ("blocks", "/dev/a 9000000 9000000 0 100% /", vec!["disk-full", "unit-stopped"]),
    ];
    for (name, text, expected) in symptoms {
        operator.world().machine_mut("m2").symptoms.push((name, text));
        assert_eq!(ids(), expected, "{name}");
        operator.run("status").fails().says(expected[0]).never_says("hunter22");
    }

    operator.world().machine_mut("m2").is_on = false;
    operator.world().machine_mut("m3").is_on = false;
    operator.world().machine_mut("m1").symptoms = vec![("pod kube-apiserver crashing", "no etcd")];
    assert_eq!(ids(), ["ssh-timeout", "no-quorum"]);
}

#[test]
fn a_port_is_blocked_only_if_something_listens_there() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().machine_mut("m1").symptoms = vec![("unreached", "192.0.2.21:10250")];
    operator.run("diagnose").succeeds();
    operator.world().machine_mut("w1").symptoms = vec![("listening", "00000000:280A")];
    operator.run("diagnose").fails().says("error[port-blocked]").says("from m1.sim.test");
}

#[test]
fn a_failed_verification_prints_the_diagnosis() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().after("join w2", |world| {
        world.machine_mut("w2").has_expired_kubelet = true;
        world.machine_mut("w2").symptoms = vec![("unit kubelet crashing", "no cgroup")];
    });
    operator
        .run("scaleup w2.sim.test")
        .fails()
        .says("Diagnosis error[unit-crashing]")
        .says("no cgroup");
}

#[test]
fn a_restore_says_which_of_the_configs_taints_it_brings() {
    let (operator, restore) = backed_up("m1 w1");
    operator.edit("deployment:", "deployment:\n  node_taints: ['a=b:NoExecute']");
    operator.run(&format!("{restore} --dry-run")).succeeds().says("which evicts pods");
}
