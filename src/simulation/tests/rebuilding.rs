//! A restore brings back what was in effect, and leaves the config's edits to `apply`.

use super::*;

const FLAG: &str =
    "kubeadm_cluster_config: {apiServer: {extraArgs: [{name: event-ttl, value: 2h}]}}";
const PENDING_FLAG: &str =
    "not yet in effect: kubeadm_cluster_config.apiServer.extraArgs.event-ttl";

fn backup_command(operator: &Operator) -> String {
    format!("backup -o {}", operator.path("backup.tar").display())
}

fn key_file(secret: &str) -> String {
    let providers = format!("[secretbox: {{keys: [{{name: first, secret: {secret}}}]}}]");
    format!("resources: [{{resources: [secrets], providers: {providers}}}]")
}

fn encrypting(hosts: &str) -> Operator {
    let operator = installed(hosts);
    for machine in &mut operator.world().machines {
        machine.recovery.encrypts = machine.install.is_some();
        machine.recovery.key_file = machine.install.as_ref().map(|_| key_file("a"));
    }
    operator
}

#[test]
fn with_no_edit_nothing_is_pending_afterwards() {
    let operator = installed("m1 w1");
    operator.run(&backup_command(&operator)).succeeds().never_says("warning[");
    let restore = back_up(&operator);
    for is_lost in [false, true] {
        if is_lost {
            operator.world().reimage("m1");
        }
        operator.run(&restore).succeeds().never_says("after-restore");
        operator.run("apply --check").succeeds();
    }
}

#[test]
fn an_edit_that_was_applied_after_the_backup_is_stored_again() {
    let operator = installed("m1 w1");
    add(&operator, FLAG);
    operator.run(&backup_command(&operator)).succeeds().says("warning[pending-settings]");
    let restore = back_up(&operator);
    operator.run("apply").succeeds();
    operator.run(&restore).succeeds().says("note[after-restore]");
    operator.run("status").says(PENDING_FLAG);
    assert_eq!(operator.run("apply").succeeds().changes(), "shared-settings m1 stored");
    operator.run("apply --check").succeeds();
}

#[test]
fn a_blank_master_gets_no_edit_until_apply() {
    let operator = installed("m1 w1");
    add(&operator, FLAG);
    add(&operator, "kubelet_config: {maxPods: 7}");
    let restore = back_up(&operator);
    operator.world().reimage("m1");
    operator.run(&restore).succeeds().says("were in effect at the backup");
    let list = operator.world().machine("m1").lists["settings"].clone();
    assert!(!list.contains("event-ttl") && !list.contains("maxPods"), "{list}");
    operator.run("status").says(PENDING_FLAG);
    let changes = operator.run("apply").succeeds().changes();
    assert!(changes.starts_with("settings m1 kubelet+kube-apiserver"), "{changes}");
    operator.run("apply --check").succeeds();
}

#[test]
fn an_edit_that_only_came_along_with_another_command_is_not_taken_for_applied() {
    let operator = installed("m1 w1 w2");
    add(&operator, "kubelet_config: {maxPods: 7}");
    operator.run("remove w2.sim.test").succeeds();
    let is_rebuilt_with_it = || {
        let restore = back_up(&operator);
        operator.world().reimage("m1");
        operator.run(&restore).succeeds();
        operator.world().machine("m1").lists["settings"].contains("maxPods")
    };
    assert!(!is_rebuilt_with_it());
    assert!(!is_rebuilt_with_it(), "the first restore has taken it for applied");
    operator.run("apply").succeeds();
    assert!(is_rebuilt_with_it());
}

#[test]
fn a_blank_master_is_made_like_one_that_survives() {
    let operator = encrypting("m1 m2 m3");
    let restore = back_up(&operator);
    add(&operator, FLAG);
    operator.run("apply").succeeds();
    let rotated = key_file("a").replace("keys: [", "keys: [{name: second, secret: b}, ");
    operator.world().machine_mut("m3").recovery.key_file = Some(rotated.clone());
    operator.world().reimage("m1");
    operator.world().reimage("m2");
    operator.run(&restore).succeeds().says("are in effect on m3.sim.test");
    assert_eq!(operator.world().machine("m1").recovery.key_file, Some(rotated));
    assert!(operator.world().machine("m1").lists["settings"].contains("event-ttl"));
}

#[test]
fn jinja_in_the_backups_record_is_not_evaluated() {
    let operator = installed("m1");
    let line = "kubelet_config: {providerID: \"{{ lookup('env', 'PATH') | length | string }}\"}";
    add(&operator, line);
    operator.run("apply").succeeds();
    let restore = back_up(&operator);
    operator.edit(line, "");
    operator.world().reimage("m1");
    operator.run(&restore).succeeds();
    assert!(!operator.world().machine("m1").lists["settings"].contains("providerID"));
}

#[test]
fn what_cannot_change_is_refused_by_the_backups_word() {
    for line in [
        "service_cidr: 10.100.0.0/16",
        "pod_cidr: 10.50.0.0/16",
        "kubeadm_cluster_config: {networking: {dnsDomain: other.test}}",
    ] {
        let operator = installed("m1");
        add(&operator, line);
        let restore = back_up(&operator);
        operator.world().reimage("m1");
        operator.run(&restore).refuses("cannot-change");
        operator.edit(line, "");
        operator.run(&restore).succeeds();
    }
}

#[test]
fn a_master_that_does_not_come_up_is_built_again_from_the_config() {
    let operator = installed("m1 w1");
    let restore = back_up(&operator);
    operator.world().reimage("m1");
    operator.world().machine_mut("m1").recovery.rejects_copied_manifests = true;
    operator.run(&restore).fails().says("built again from the config");
    add(&operator, FLAG);
    operator.run(&restore).succeeds().says("warning[rebuilt-from]");
    assert!(operator.world().machine("m1").lists["settings"].contains("event-ttl"));
    operator.run("apply").succeeds();
    operator.run("status").succeeds().never_says("pending-settings");
}

#[test]
fn a_control_plane_that_is_lost_in_an_upgrade_comes_back_with_either_version() {
    for configured in [OLD, NEW] {
        let operator = installed("m1 w1");
        operator.world().clusters[0].budgets.push(("web".into(), "w1".into()));
        operator.run(&format!("upgrade --to {NEW}")).fails();
        operator.world().clusters[0].budgets.clear();
        let restore = back_up(&operator);
        operator.world().reimage("m1");
        let colleague = operator.colleague(&operator.config().replace(OLD, configured));
        colleague.run(&restore).succeeds().says("the upgrade to 1.34.3 is not finished");
        assert_eq!(operator.world().machine("m1").install.as_ref().unwrap().version, NEW);
        assert!(colleague.config().contains(configured));
        colleague.run("upgrade").succeeds().says("Upgraded to 1.34.3");
        colleague.run("status").succeeds().never_says("unfinished");
    }
}

#[test]
fn a_backup_has_the_key_that_goes_with_its_data_or_fails() {
    let operator = encrypting("m1");
    let command = backup_command(&operator);
    let key_files = |secrets: &str| secrets.split(' ').map(key_file).collect();
    operator.world().machine_mut("m1").recovery.coming_key_files = key_files("e d c b");
    operator.run(&command).refuses("backup").says("kept changing");
    operator.world().machine_mut("m1").recovery.key_file = None;
    operator.run(&format!("{command} --skip-check all")).refuses("missing-key");
    assert!(!operator.path("backup.tar").exists());
    operator.run(&format!("{command} --skip-check missing-key")).succeeds();

    operator.world().machine_mut("m1").recovery.key_file = Some(key_file("a"));
    operator.world().machine_mut("m1").recovery.coming_key_files = key_files("b");
    let restore = back_up(&operator);
    operator.world().reimage("m1");
    operator.run(&restore).succeeds();
    assert_eq!(operator.world().machine("m1").recovery.key_file, Some(key_file("b")));
}

#[test]
fn a_lost_key_is_refused_before_any_host_changes() {
    let operator = encrypting("m1 m2 m3");
    let restore = back_up(&operator);
    operator.world().reimage("m1");
    operator.world().machine_mut("m3").recovery.key_file = Some(key_file("b"));
    operator.run(&restore).refuses("missing-key").says("m3.sim.test").says("key `first`");
    operator.run(&format!("{restore} --skip-check all")).refuses("missing-key");
    operator.run(&format!("{restore} --skip-check missing-key")).succeeds();
    assert_eq!(operator.world().machine("m1").recovery.key_file, Some(key_file("a")));
}

#[test]
fn an_error_after_the_swap_names_the_former_data() {
    let operator = installed("m1 w1");
    let restore = back_up(&operator);
    operator.world().after("start m1", |world| world.machine_mut("m1").has_broken_api = true);
    operator.run(&restore).fails().says("restore m1.sim.test:/before-restore-1/member/snap/db");
}

#[test]
fn a_snapshot_is_refused_once_another_key_has_taken_its_keys_name() {
    let operator = encrypting("m1 w1");
    operator.run(&format!("upgrade --to {NEW}")).succeeds();
    let snapshot = super::record::stored(&operator).last_snapshot.unwrap();
    operator.run(&format!("restore {snapshot}")).succeeds().never_says("unproven-keys");

    operator.world().machine_mut("m1").recovery.key_file = Some(key_file("b"));
    for place in [&snapshot, "m1.sim.test:/before-restore-1/member/snap/db"] {
        operator.run(&format!("restore {place}")).refuses("missing-key").says("key `first`");
    }
    operator.world().machine_mut("m1").recovery.key_notes.clear();
    operator
        .run(&format!("restore {snapshot} --dry-run"))
        .succeeds()
        .says("warning[unproven-keys]");
}
