//! etcd's lead moves before its member stops, and only while the API servers are paused.

use super::*;
use crate::simulation::world::Fault;

const ROUND: [&str; 2] = ["to m3, with m1 m2 m3 paused", "to m2, with m1 m2 m3 paused"];

fn lead_changes(operator: &Operator, command: &str) -> Vec<String> {
    operator.run(command).succeeds();
    assert_eq!(operator.world().paused.len(), 0, "an API server is still paused");
    std::mem::take(&mut operator.world().lead_changes)
}

fn with_flag_of(component: &str) -> Operator {
    let operator = installed(THREE_MASTERS);
    let flags = "{extraArgs: [{name: v, value: '2'}]}";
    add(&operator, &format!("kubeadm_cluster_config: {}", component.replace("FLAGS", flags)));
    operator
}

#[test]
fn no_command_stops_the_leader() {
    for command in ["reboot", &format!("upgrade --to {NEW}")] {
        assert_eq!(lead_changes(&installed(THREE_MASTERS), command), ROUND);
    }
    assert_eq!(lead_changes(&with_flag_of("{etcd: {local: FLAGS}}"), "apply"), ROUND);

    let operator = installed("lb m1 m2 m3 m4");
    assert_eq!(lead_changes(&operator, "remove m1.sim.test"), ["to m4, with m1 m2 m3 m4 paused"]);

    let operator = installed(THREE_MASTERS);
    operator.world().machine_mut("m1").etcd_version = Some("3.5.21".into());
    assert_eq!(lead_changes(&operator, &format!("upgrade --to {NEW}")), ROUND);
}

#[test]
fn the_lead_stays_where_its_etcd_does_not_stop() {
    assert_eq!(lead_changes(&with_flag_of("{scheduler: FLAGS}"), "apply"), [""; 0]);
    for command in ["renew-certs", "reboot m2.sim.test w1.sim.test"] {
        assert_eq!(lead_changes(&installed(THREE_MASTERS), command), [""; 0]);
    }
}

#[test]
fn a_member_that_is_down_does_not_get_it() {
    let operator = installed("lb m1 m2 m3 m4 m5");
    operator.world().machine_mut("m5").is_on = false;
    assert_eq!(lead_changes(&operator, "reboot m1.sim.test"), ["to m4, with m1 m2 m3 m4 paused"]);
}

#[test]
fn a_hand_over_that_fails_ends_the_pause_and_not_the_run() {
    let operator = installed(THREE_MASTERS);
    operator.world().machine_mut("m1").fault =
        Some(Fault { words: "MoveEtcdLead", answer: Err("503") });
    operator.run("reboot m1.sim.test").succeeds().says("may fail while etcd's lead moves: 503");
    assert_eq!(operator.world().paused.len(), 0);
}
