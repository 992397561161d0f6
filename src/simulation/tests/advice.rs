//! No failure is a dead end: from each, doing only what ooinstall says leads to a healthy cluster.

use super::*;
use crate::simulation::operator::Said;

const MOST_COMMANDS: usize = 8;
const GATE: &str = "OldGate";

const QUOTA: &str = "kubeadm_cluster_config: \
    {etcd: {local: {extraArgs: [{name: quota-backend-bytes, value: '4000000000'}]}}}";
const BAD_FLAG: &str =
    "kubeadm_cluster_config: {apiServer: {extraArgs: [{name: no-such-flag, value: '1'}]}}";

/// Advice that is no command: its words, and what the operator then does by hand.
type Chore<'a> = (&'a str, &'a dyn Fn(&Operator));

/// The changing commands that the findings name.
fn advice(said: &Said, failed: &str) -> Vec<String> {
    let all = said.all.replace("error: ", "error[");
    let findings = all.split("error[").flat_map(|part| part.split("warning[")).skip(1);
    let mut commands = Vec::new();
    for text in findings.filter(|text| !text.starts_with("end-of-life")) {
        for quoted in text.split('`').skip(1).step_by(2) {
            let Some((_, command)) = quoted.split_once("--ansible-playbook ansible-playbook ")
            else {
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
/// `status`. A chore is done once, and only when it is advised.
#[track_caller]
fn follow(operator: &Operator, failed: &str, mut said: Said, chores: &[Chore]) {
    let (mut followed, mut chores) = (Vec::new(), chores.to_vec());
    while followed.len() < MOST_COMMANDS {
        let mut commands = if said.is_success { Vec::new() } else { advice(&said, failed) };
        if commands.is_empty() {
            said = operator.run("status");
            commands = advice(&said, failed);
        }
        for (_, chore) in chores.extract_if(.., |(words, _)| said.all.contains(*words)) {
            chore(operator);
        }
        let Some(command) = commands.into_iter().next() else {
            assert!(said.is_success, "`{failed}`, then {followed:?}, has no advice: {}", said.all);
            let check = operator.run("apply --check");
            assert!(check.is_success, "`{failed}`, then {followed:?}, leaves work: {}", check.all);
            return;
        };
        said = operator.run(&command);
        followed.push(command);
    }
    panic!("`{failed}` goes round in circles: {followed:?}\n{}", said.all)
}

/// Kills the command after each of its effects in turn.
fn from_every_point(prepare: &dyn Fn() -> (Operator, String)) {
    // The config keeps its version through an upgrade.
    let set_version = |operator: &Operator| operator.edit(OLD, NEW);
    for fuse in 1.. {
        let (operator, command) = prepare();
        operator.world().fuse = Some(fuse);
        let said = operator.run(&command);
        if said.effects.len() < fuse {
            assert!(said.is_success && fuse > 2, "{command}: {}", said.all);
            return;
        }
        // Whoever killed it has seen no error.
        follow(
            &operator,
            &command,
            operator.run("status"),
            &[("set `variant_version` to", &set_version)],
        );
    }
}

/// For a command that fails until the chores are done: follows its error, and then likewise with
/// the operator's machine killed after each effect of the command that comes next.
fn from_failure(prepare: &dyn Fn() -> (Operator, String), chores: &[Chore]) -> Operator {
    from_every_point(&|| {
        let (operator, command) = prepare();
        operator.run(&command).fails();
        chores.iter().for_each(|(_, chore)| chore(&operator));
        (operator, command)
    });
    let (operator, command) = prepare();
    follow(&operator, &command, operator.run(&command).fails(), chores);
    operator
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
            let restore = back_up(&operator);
            lost.iter().for_each(|master| operator.world().reimage(master));
            (operator, restore)
        });
    }
}

#[test]
fn a_killed_apply_is_finished() {
    from_every_point(&|| {
        let operator = Operator::with_cluster("m1 w1");
        operator.write(operator.file, &config("m1 w1+node_labels={zone=a} w2"));
        add(&operator, "kubelet_config: {maxPods: 9}");
        add(&operator, "kube_addons: [{name: web, manifest: 'https://sim.test/web.yml'}]");
        (operator, "apply".into())
    });
}

#[test]
fn an_apply_that_a_host_rolled_back_is_finished() {
    let prepare = || {
        let operator = Operator::with_cluster("m1 m2 m3");
        add(&operator, BAD_FLAG);
        operator.world().machine_mut("m2").breaks_on = Some("no-such-flag");
        (operator, "apply".into())
    };
    from_failure(&prepare, &[("correct the config", &|operator| operator.edit(BAD_FLAG, ""))]);
}

#[test]
fn an_upgrade_that_a_setting_stopped_is_finished() {
    let gate = format!("kubelet_config: {{featureGates: {{{GATE}: true}}}}");
    let prepare = || {
        let operator = with_setting("m1 w1", &gate);
        operator.world().machine_mut("m1").outgrows = Some(GATE);
        (operator, format!("upgrade --to {NEW}"))
    };
    let correct = |operator: &Operator| operator.edit(&gate, "");
    assert_eq!(versions(&from_failure(&prepare, &[("correct the config", &correct)])), [NEW]);
}

#[test]
fn a_control_plane_that_is_lost_in_an_upgrade_is_rebuilt_and_the_upgrade_finished() {
    let prepare = || {
        let operator = Operator::with_cluster("m1 w1");
        operator.world().clusters[0].budgets.push(("web".into(), "w1".into()));
        operator.run(&format!("upgrade --to {NEW}")).fails();
        operator.world().clusters[0].budgets.clear();
        let restore = back_up(&operator);
        operator.world().reimage("m1");
        (operator, restore)
    };
    from_every_point(&prepare);
    for first in ["status", "upgrade", "apply"] {
        let (operator, restore) = prepare();
        follow(&operator, &restore, operator.run(first).fails(), &[]);
        assert_eq!(versions(&operator), [NEW], "{first}");
    }
}

#[test]
fn a_rebuilt_master_that_a_bad_flag_keeps_down_comes_up() {
    let prepare = || {
        let operator = with_setting("m1 w1", BAD_FLAG);
        let restore = back_up(&operator);
        operator.world().reimage("m1");
        operator.world().machine_mut("m1").breaks_on = Some("no-such-flag");
        (operator, restore)
    };
    from_failure(&prepare, &[("correct its settings", &|operator| operator.edit(BAD_FLAG, ""))]);
}

#[test]
fn a_full_etcd_gets_room() {
    let prepare = || {
        let operator = Operator::with_cluster("m1 m2 m3");
        operator.world().clusters[0].is_full = true;
        (operator, "apply".into())
    };
    let raise = |operator: &Operator| add(operator, QUOTA);
    let operator = from_failure(&prepare, &[("raise etcd's `quota-backend-bytes`", &raise)]);
    assert!(!operator.world().clusters[0].is_full);
}

#[test]
fn a_backup_of_a_full_etcd_is_restored() {
    from_every_point(&|| {
        let operator = Operator::with_cluster("m1 w1");
        operator.world().clusters[0].is_full = true;
        let restore = back_up(&operator);
        add(&operator, QUOTA);
        operator.run("apply").succeeds();
        (operator, restore)
    });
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
            follow(&operator, &command, operator.run(first), &[]);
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
