//! What the cluster remembers, and what happens when that is missing or unreadable.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::record::{self, Record};

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/released/5c7fe67");
const STATE: &str = ".ooinstall/cluster.yml/state.json";

pub(super) fn stored(operator: &Operator) -> Record {
    record::decode(
        &BASE64_STANDARD.decode(&operator.world().clusters[0].secret.as_ref().unwrap().1).unwrap(),
    )
    .unwrap()
}

fn store(operator: &Operator, bytes: &[u8]) {
    operator.world().clusters[0].secret = Some((90, BASE64_STANDARD.encode(bytes)));
}

#[test]
fn an_install_records_who_is_who_and_marks_every_host() {
    let operator = Operator::new(World::new(), "lb m[1:3] w1+node_labels={zone=a}");
    operator.edit("variant:", "name: prod # ours\nvariant:");
    operator.run("install").succeeds();

    let record = stored(&operator);
    let (master, change) = (&record.hosts["m2.sim.test"], record.last_change.unwrap());
    assert_eq!((master.node.as_deref(), master.address), (Some("m2"), "192.0.2.12".parse().ok()));
    assert_eq!(master.member, Some(format!("{:x}", operator.world().clusters[0].members[1].id)));
    assert_eq!(
        (master.machine_id.as_ref().map(String::len), master.in_effect["version"].as_str()),
        (Some(32), OLD)
    );
    assert_eq!(record.owned["w1"].labels, ["zone".to_owned()].into());
    assert_eq!((record.config, record.name.as_deref()), (Some(operator.config()), Some("prod")));
    assert!(change.command == "install" && change.is_finished && change.by.contains('@'));
    for name in THREE_MASTERS.split(' ') {
        assert_eq!(
            operator.world().machine(name).mark.as_deref(),
            Some("format=1\ncluster=4000-1107\nname=prod\nstage=member\n")
        );
    }
    assert_eq!(operator.run("apply").succeeds().effects, [""; 0]);
}

#[test]
fn a_cluster_without_a_record_is_taken_over_with_no_restart() {
    let operator = Operator::new(world_with_lists(THREE_MASTERS), THREE_MASTERS);
    assert_eq!(operator.run("status").succeeds().says("note[no-record]").effects, [""; 0]);
    assert_eq!(operator.run("apply --dry-run").succeeds().effects, [""; 0]);
    assert_eq!(operator.run("apply").succeeds().says("now has a record").changes(), "");
    assert_eq!(stored(&operator).hosts.len(), 5);
}

#[test]
fn a_label_that_leaves_the_config_goes_from_any_folder_and_no_other_does() {
    let operator = Operator::new(World::new(), "m1 w1+node_labels={zone=a}");
    operator.run("install").succeeds();
    operator.world().node("w1").labels.insert("theirs".into(), "yes".into());
    operator.edit(", node_labels: {zone: a}", "");
    let fresh = operator.colleague(&operator.config());
    let plans = [&operator, &fresh].map(|who| {
        who.run("apply --dry-run --skip-check old-config")
            .succeeds()
            .says("Last changed at")
            .says("with `install`")
            .stdout
    });
    assert_eq!(plans[0], plans[1]);
    fresh.run("apply --skip-check old-config").succeeds();
    assert_eq!(operator.world().node("w1").labels.keys().collect::<Vec<_>>(), ["theirs"]);
}

#[test]
fn only_our_own_cordon_is_lifted() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().node("w1").is_cordoned = true;
    operator.run("status").succeeds().never_says("drift");
    operator.run("apply").succeeds().says("Nothing to do");
    operator.run(&format!("upgrade --to {NEW}")).succeeds();
    assert!(operator.world().node("w1").is_cordoned);

    let config = |hosts| config(hosts).replace(OLD, NEW);
    let apply = |hosts| {
        operator.colleague(&config(hosts)).run("apply --skip-check old-config").succeeds().changes()
    };
    assert_eq!(apply("m1 w1 w2+schedulable=false"), "cordon w2");
    assert_eq!(apply("m1 w1 w2"), "uncordon w2");
    assert_eq!(apply("m1 w1+schedulable=true w2"), "uncordon w1");
}

#[test]
fn a_lost_or_damaged_record_is_made_again() {
    let operator = Operator::new(World::new(), "m1 w1+node_labels={zone=a}");
    operator.run("install").succeeds();
    let whole = stored(&operator);
    operator.world().clusters[0].secret = None;
    operator.run("status").succeeds().says("has lost its record");
    operator.run("apply").succeeds();
    assert_eq!(stored(&operator), whole);

    store(&operator, b"junk");
    let fresh = operator.colleague(&operator.config());
    fresh.run("status").succeeds().says("warning[damaged-record]").says("The cluster is healthy");
    fresh
        .run("apply --skip-check all")
        .refuses("damaged-record")
        .says("--skip-check damaged-record");
    fresh.run("apply --skip-check damaged-record").succeeds();
    assert_eq!((stored(&operator).hosts, stored(&operator).owned), (whole.hosts, whole.owned));
}

#[test]
fn a_newer_record_is_never_overwritten() {
    let operator = Operator::with_cluster("m1 w1");
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(br#"{"format": 2, "written_by": "9.1.0", "record": []}"#).unwrap();
    store(&operator, &packer.finish().unwrap());
    operator.run("status").succeeds().says("warning[newer-record]");
    for command in
        ["apply --skip-check all,damaged-record,no-record", "uninstall", "install --force"]
    {
        operator.run(command).refuses("newer-record").says("ooinstall 9.1.0");
    }
}

#[test]
fn the_copy_serves_while_the_api_is_down() {
    let operator = Operator::new(World::with("m1 w1"), "m1 w1");
    operator.world().after("join m2", |world| world.machine_mut("m2").is_on = false);
    operator
        .run("scaleup --control-plane m[2:3].sim.test --lb lb.sim.test")
        .fails()
        .says("warning[two-members]");
    let way_back = " restore m1.sim.test:/var/backups/ooinstall/etcd-";
    operator.run("apply").refuses("no-api").says(way_back);
    operator.run("status").fails().says("with `scaleup`, which did not finish");
}

#[test]
fn a_state_file_never_stops_a_command_or_misleads_it_about_another_cluster() {
    let operator = Operator::new(World::with("m1 w1"), "m1 w1");
    operator.write(STATE, "{\"variant\": ");
    operator.run("status").succeeds().says("warning[damaged-state]").says("The cluster is healthy");
    operator.write(STATE, r#"{"variant": "k3s", "upgrading_to": "1.35.0"}"#);
    operator.run("status").succeeds().never_says("1.35.0");
    operator.run("apply").succeeds();
}

#[test]
fn the_last_releases_state_is_taken_into_the_record() {
    // It was interrupted while it upgraded w1, which had the label `zone`.
    let state = std::fs::read_to_string(format!("{RELEASED}/state.json")).unwrap();
    let operator = Operator::new(World::with("m1 w1"), "m1 w1");
    operator.write(STATE, &state.replace("10.77.0.21", "w1.sim.test"));
    operator.world().node("w1").labels.insert("zone".into(), "a".into());
    operator.world().node("w1").is_cordoned = true;
    operator.run("status").says("the upgrade to 1.34.3 is not finished");
    operator.run("upgrade").succeeds().says("Upgraded to 1.34.3 and verified");
    assert!(!operator.world().node("w1").is_cordoned && !operator.path(STATE).exists());
    assert_eq!(
        operator.colleague(&operator.config()).run("apply").succeeds().changes(),
        "label w1"
    );
}

#[test]
fn the_last_releases_unfinished_install_and_pruning_are_finished() {
    let operator = Operator::new(World::with("m1 w1"), "m1 w1 w2");
    operator.write(STATE, r#"{"unfinished": ["m1.sim.test", "w1.sim.test", "w2.sim.test"]}"#);
    operator.run("install").succeeds();
    assert_eq!(operator.world().node_names(), "m1 w1 w2");

    let operator = Operator::new(World::with("m1 w1 w2"), "m1 w1");
    operator.world().clusters[0].nodes.pop();
    operator.write(STATE, r#"{"pruning": {"w2": {"address": "192.0.2.22", "is_master": false}}}"#);
    assert!(operator.run("apply --prune").succeeds().changes().starts_with("clean w2"));
}

#[test]
fn a_partial_config_does_not_become_the_one_last_applied() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.colleague(&config("m1 w1+node_labels={zone=a}")).run("apply").succeeds();
    let record = stored(&operator);
    assert_eq!((record.config, record.hosts.len()), (Some(operator.config()), 3));
}

#[test]
fn the_snapshot_from_before_an_upgrade_is_kept_and_named_until_that_is_verified() {
    let operator = Operator::with_cluster("m1 w1");
    let first_snapshots = || {
        let (_, data) = operator.world().clusters[0].secret.clone().unwrap();
        record::decode(&BASE64_STANDARD.decode(data).unwrap()).unwrap().first_snapshots
    };
    operator.world().clusters[0].budgets.push(("db".into(), "w1".into()));
    operator.run(&format!("upgrade --to {NEW}")).fails().never_says("The first is kept");
    let first = first_snapshots();
    let way_back =
        format!("restore {}` goes back to the data from before the upgrade", first[0].place);

    // A snapshot is named by its second.
    std::thread::sleep(std::time::Duration::from_secs(1));
    operator.colleague(&operator.config()).run("upgrade").fails().says(&way_back);
    operator.run("reboot m1.sim.test").succeeds();
    operator.run("status").says(&way_back);
    assert_eq!(first_snapshots(), first);

    operator.world().clusters[0].budgets.clear();
    operator.run("upgrade").succeeds();
    assert_eq!(first_snapshots(), []);
}
