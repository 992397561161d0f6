//! No failure is a dead end: from each, doing only what ooinstall says leads to a healthy cluster.

use super::*;
use crate::simulation::operator::Said;

const MOST_COMMANDS: usize = 8;
const GATE: &str = "OldGate";

/// The changing commands that the findings name.
fn advice(said: &Said, failed: &str) -> Vec<String> {
    let findings = said.all.split("error[").flat_map(|part| part.split("warning[")).skip(1);
    let mut commands = Vec::new();
    for text in findings.filter(|text| !text.starts_with("end-of-life")) {
        for quoted in text.split('`').skip(1).step_by(2) {
            let Some((_, command)) = quoted.split_once("--ansible-playbook simulated ") else {
                continue;
            };
            let is_the_same = text.contains("the same") && failed.starts_with(command);
            commands.push(if is_the_same { failed } else { command }.to_owned());
        }
        if text.contains("command again") {
            commands.push(failed.to_owned());
        }
    }
    // The backup is the one that the operator has already.
    for command in &mut commands {
        if command == "restore FILE" && failed.starts_with("restore") {
            *command = failed.to_owned();
        }
    }
    // Giving a machine up is the operator's own decision.
    let is_left_out = ["status", "diagnose", "restore FILE", "remove --dead", "apply --prune"];
    commands.retain(|command| !is_left_out.iter().any(|start| command.starts_with(start)));
    commands
}

/// Takes the first advice each time: that of the last command if it failed, and else that of
/// `status`. Returns the commands.
#[track_caller]
fn follow(operator: &Operator, failed: &str, mut said: Said) -> Vec<String> {
    let mut followed = Vec::new();
    while followed.len() < MOST_COMMANDS {
        let mut commands = if said.is_success { Vec::new() } else { advice(&said, failed) };
        if commands.is_empty() {
            said = operator.run("status");
            commands = advice(&said, failed);
        }
        let Some(command) = commands.into_iter().next() else {
            assert!(said.is_success, "`{failed}`, then {followed:?}, has no advice: {}", said.all);
            let check = operator.run("apply --check");
            assert!(check.is_success, "`{failed}`, then {followed:?}, leaves work: {}", check.all);
            return followed;
        };
        said = operator.run(&command);
        followed.push(command);
    }
    panic!("`{failed}` goes round in circles: {followed:?}\n{}", said.all)
}

/// Kills the command after each of its effects in turn.
fn from_every_point(prepare: &dyn Fn() -> (Operator, String)) {
    for fuse in 1.. {
        let (operator, command) = prepare();
        operator.world().fuse = Some(fuse);
        let said = operator.run(&command);
        if said.effects.len() < fuse {
            assert!(said.is_success && fuse > 2, "{command}: {}", said.all);
            return;
        }
        // Whoever killed it has seen no error.
        follow(&operator, &command, operator.run("status"));
    }
}

fn with_setting(hosts: &str, setting: &str) -> Operator {
    let operator = Operator::with_cluster(hosts);
    add(&operator, setting);
    operator.run("apply").succeeds();
    operator
}

fn versions(operator: &Operator) -> Vec<String> {
    let world = operator.world();
    let mut versions: Vec<_> =
        world.clusters[0].nodes.iter().map(|node| node.version.clone()).collect();
    versions.dedup();
    versions
}

#[test]
fn a_killed_install_is_finished() {
    from_every_point(&|| (Operator::new(World::new(), "m1 m2 m3 w1"), "install".into()));
}

#[test]
fn a_killed_scaleup_is_finished() {
    from_every_point(&|| (Operator::with_cluster("m1 w1"), "scaleup w2.sim.test".into()));
}

#[test]
fn a_killed_growth_of_the_control_plane_is_finished() {
    from_every_point(&|| {
        (Operator::with_cluster("m1 w1"), "scaleup --control-plane m[2:3].sim.test".into())
    });
}

#[test]
fn a_killed_removal_of_a_worker_is_finished() {
    from_every_point(&|| (Operator::with_cluster("m1 w1 w2"), "remove w1.sim.test".into()));
}

#[test]
fn a_killed_removal_of_a_master_is_finished() {
    from_every_point(&|| (Operator::with_cluster("lb m1 m2 m3 m4"), "remove m4.sim.test".into()));
}

#[test]
fn a_killed_upgrade_is_finished() {
    from_every_point(&|| (Operator::with_cluster("m1 m2 m3 w1"), format!("upgrade --to {NEW}")));
}

#[test]
fn a_killed_reboot_is_finished() {
    from_every_point(&|| (Operator::with_cluster("m1 w1"), "reboot".into()));
}

#[test]
fn a_killed_renewal_is_finished() {
    from_every_point(&|| (Operator::with_cluster("m1 m2 m3"), "renew-certs".into()));
}

#[test]
fn a_killed_restore_is_finished() {
    for lost in [&[][..], &["m1", "m2", "m3"]] {
        from_every_point(&|| {
            let operator = Operator::with_cluster("m1 m2 m3 w1");
            let file = operator.path("backup.tar").display().to_string();
            operator.run(&format!("backup -o {file}")).succeeds();
            lost.iter().for_each(|master| operator.world().reimage(master));
            (operator, format!("restore {file}"))
        });
    }
}

#[test]
fn an_upgrade_that_a_setting_stopped_takes_the_corrected_config() {
    let flag = format!(
        "kubeadm_cluster_config: {{apiServer: {{extraArgs: [{{name: feature-gates, value: {GATE}=true}}]}}}}"
    );
    let gate = format!("kubelet_config: {{featureGates: {{{GATE}: true}}}}");
    for (hosts, setting, stops_at) in [
        ("m1", &flag, "m1"),
        ("m1 m2 m3 w1", &flag, "m1"),
        ("m1 m2 m3 w1", &flag, "m2"),
        ("m1 w1", &gate, "m1"),
        ("m1 w1 w2", &gate, "w2"),
    ] {
        // Whichever of the two commands the operator tries first.
        for first in ["upgrade", "apply"] {
            let operator = with_setting(hosts, setting);
            operator.world().machine_mut(stops_at).outgrows = Some(GATE);
            let command = format!("upgrade --to {NEW}");
            operator.run(&command).fails();
            operator.edit(setting, "");
            follow(&operator, &command, operator.run(first));
            assert_eq!(versions(&operator), [NEW], "{hosts}, {stops_at}, {first}");
        }
    }
}

#[test]
fn a_master_that_a_setting_left_down_gets_the_correction_before_another_is_stopped() {
    let gate = format!("kubelet_config: {{featureGates: {{{GATE}: true}}}}");
    let operator = with_setting("m1 m2 m3", &gate);
    operator.world().after("upgrade m2", |world| {
        world.machine_mut("m2").outgrows = Some(GATE);
        world.machine_mut("m2").has_crashing_kubelet = true;
    });
    let command = format!("upgrade --to {NEW}");
    operator.run(&command).fails();
    operator.edit(&gate, "");
    let said = operator.run("upgrade").succeeds();
    assert!(said.changes().starts_with("settings m2 kubelet, "), "{}", said.changes());
    operator.run("status").succeeds();
}
