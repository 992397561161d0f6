//! What drains and removals do to pods and their data.

use super::*;

fn add_pod(operator: &Operator, pod: [&str; 4]) {
    operator.world().clusters[0].workloads.pods.push(pod.map(str::to_owned));
}

fn add_volume(operator: &Operator, volume: [&str; 4]) {
    operator.world().clusters[0].workloads.volumes.push(volume.map(str::to_owned));
}

fn with_volume_on_w1() -> Operator {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().node("w1").labels.insert("disk".into(), "one".into());
    add_volume(&operator, ["db", "Bound", "disk In one two;os Exists;|", "\"/srv/db\""]);
    operator
}

#[test]
fn every_drain_names_its_empty_dirs_and_stops_for_a_bare_pod_before_it_starts() {
    for command in ["remove w1.sim.test", "apply --prune", "reboot", &format!("upgrade --to {NEW}")]
    {
        let operator = with_volume_on_w1();
        if command.contains("prune") {
            operator.write(operator.file, &config("m1 w2"));
        }
        add_pod(&operator, ["cache", "w1", "ReplicaSet", "tmp spool"]);
        add_pod(&operator, ["plain", "w1", "ReplicaSet", ""]);
        add_pod(&operator, ["debug", "w1", "", ""]);
        operator
            .run(&format!("{command} --skip-check all,local-data"))
            .refuses("bare-pod")
            .says("lose their `emptyDir` data: shop/cache (tmp, spool)")
            .says("have no controller: shop/debug")
            .says("db (claim shop/db, at /srv/db)")
            .never_says("shop/plain");

        let plan = operator.run(&format!("{command} --dry-run --format json")).fails().json();
        let workloads = plan["workloads"].as_array().unwrap().iter();
        let kinds: Vec<_> = workloads.map(|one| one["kind"].as_str().unwrap()).collect();
        assert_eq!(kinds, ["empty-dir", "bare-pod", "local-volume"]);

        operator
            .run(&format!("{command} --force-drain --skip-check local-data"))
            .succeeds()
            .says("will start these pods again: shop/debug");
    }
}

#[test]
fn a_host_with_a_local_volume_is_removed_only_by_that_waiver() {
    let operator = with_volume_on_w1();
    operator.run("remove w1.sim.test --skip-check all --force-drain").refuses("local-data");
    operator.run("remove w2.sim.test --dry-run").succeeds().never_says("shop/db");
    operator.run("reboot --dry-run").succeeds().says("warning[local-volume]");

    // Nobody has said that a stray which is down will not come back.
    operator.world().machine_mut("w1").is_on = false;
    let whole = operator.config();
    operator.write(operator.file, &config("m1 w2"));
    operator.run("apply --prune").refuses("local-data");
    operator.write(operator.file, &whole);
    let loss = "loses the data of these local volumes with the machine: db";
    operator.run("remove --dead w1.sim.test").succeeds().says_in_order(&[loss, "Steps:", loss]);
}

#[test]
fn only_a_bound_volume_on_the_nodes_own_disk_counts() {
    for (volume, is_there) in [
        (["a", "Available", "os In linux;|", "\"/a\""], false),
        (["a", "Bound", "os In linux;metadata.name NotIn w1;|", "\"/a\""], false),
        (["a", "Bound", "os In windows;|metadata.name In w1;|", "\"/a\""], true),
        (["a", "Bound", "gpu DoesNotExist;|", "\"/a\""], true),
        (["zonal", "Bound", "os In linux;|", ""], false),
        (["lvm", "Bound", "driver/node In w1;|", ""], true),
    ] {
        let operator = Operator::with_cluster("m1 w1 w2");
        operator.world().node("w1").labels.insert("driver/node".into(), "w1".into());
        add_volume(&operator, volume);
        let said = operator.run("remove w1.sim.test --dry-run");
        assert_eq!(said.all.contains("error[local-data]"), is_there, "{volume:?}");
        assert_eq!(said.is_success, !is_there);
    }
}

#[test]
fn volumes_that_cannot_be_listed_are_not_taken_for_none() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().clusters[0].workloads.are_unreadable = true;
    operator.run("remove w1.sim.test").refuses("local-data").says("cannot be listed");
    operator.run("reboot --dry-run").succeeds().says("warning[unlisted-pods]");
}

#[test]
fn many_pods_make_a_short_plan_and_a_whole_result() {
    let operator = Operator::with_cluster("m1 w1 w2");
    for number in 0..20_000 {
        add_pod(&operator, [&format!("pod-{number}"), "w1", "Job", "tmp"]);
    }
    let plan = operator.run("remove w1.sim.test --dry-run").succeeds().says("and 19988 more");
    assert!(plan.all.len() < 5_000, "{}", plan.all);
    let result = operator.run("remove w1.sim.test --dry-run --format json").json();
    assert_eq!(result["workloads"].as_array().unwrap().len(), 20_000);
}
