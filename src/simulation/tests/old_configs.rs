//! A config undoes only the changes that its folder has seen.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::record;

const SETTING: &str = "  kubelet_config: {maxPods: 50}\n";
const FILE: &str = "  kube_files: [{src: policy, dest: /etc/policy}]\n";
const STATE: &str = ".ooinstall/cluster.yml";

fn add(operator: &Operator, lines: &str) {
    operator.edit("  hosts:", &format!("{lines}  hosts:"));
}

/// With its state folder.
fn copy_of(operator: &Operator) -> Operator {
    let copy = operator.colleague("");
    let status = Command::new("cp").arg("-a").arg(operator.path(".")).arg(copy.path("")).status();
    assert!(status.unwrap().success());
    copy
}

/// Commits are dated this many minutes from now.
fn git(operator: &Operator, minutes: i64, words: &str) {
    let date = format!("{} +0000", jiff::Timestamp::now().as_second() + minutes * 60);
    let mut command = Command::new("git");
    command.current_dir(operator.path("")).args([
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@sim.test",
    ]);
    command.env("GIT_COMMITTER_DATE", date).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = command.args(words.split(' ')).output().unwrap();
    assert!(output.status.success(), "git {words}: {output:?}");
}

fn commit(operator: &Operator, minutes: i64) {
    git(operator, 0, "add -A");
    git(operator, minutes, "commit --allow-empty -m edit");
}

fn in_git(lines: &str) -> Operator {
    let operator = Operator::new(World::with("m1 w1"), "m1 w1");
    operator.write("policy", "first");
    operator.write(".gitignore", "hosts\n");
    add(&operator, lines);
    git(&operator, 0, "init -b main");
    commit(&operator, -10);
    operator.run("apply").succeeds();
    operator
}

/// As CI makes it.
fn checkout(origin: &Operator, revision: &str, is_shallow: bool) -> Operator {
    git(origin, 0, &format!("branch -f ci {revision}"));
    let clone = origin.colleague("");
    std::fs::remove_file(clone.path(clone.file)).unwrap();
    let depth = if is_shallow { " --depth 1" } else { "" };
    git(&clone, 0, &format!("clone -b ci{depth} file://{} .", origin.path("").display()));
    assert!(!clone.path(STATE).exists());
    clone
}

#[test]
fn an_old_copy_is_refused_by_each_command_that_would_undo_a_change() {
    let operator = Operator::with_cluster("m1 w1 w2");
    let fresh = operator.colleague(&operator.config());
    let copy = copy_of(&operator);
    add(&operator, SETTING);
    operator.run("apply").succeeds();
    let upgrade = format!("upgrade --to {NEW}");
    for old in [&fresh, &copy] {
        for command in
            ["apply", "apply --check", "install --force", "scaleup w3.sim.test", &upgrade]
        {
            old.run(&format!("{command} --skip-check all"))
                .refuses("old-config")
                .says(&format!("`apply` by {} at 2", crate::remote::this_user()))
                .says("added `kubelet_config.maxPods`")
                .says("adopt m1.sim.test");
        }
    }
    // Neither undoes it, and neither lets the folder see it.
    copy.run("reboot w1.sim.test").succeeds().says("warning[old-config]");
    copy.run("remove w2.sim.test").succeeds();
    copy.run("apply").refuses("old-config");
    assert!(super::record::stored(&operator).config.unwrap().contains("maxPods"));

    copy.run("apply --skip-check old-config").succeeds().says("- kubelet_config.maxPods");
    operator.run("renew-certs").succeeds();
    operator.run("apply").refuses("old-config").says("removed `kubelet_config.maxPods`");
}

#[test]
fn a_folder_that_made_or_saw_a_change_may_revert_it() {
    let operator = Operator::with_cluster("m1 w1");
    let before = operator.config();
    add(&operator, SETTING);
    operator.run("apply").succeeds();
    let witness = operator.colleague(&operator.config());
    witness.run("apply").succeeds().says("Nothing to do");
    operator.write(operator.file, &before);
    operator.run("apply --dry-run").succeeds();
    witness.write(witness.file, &before);
    witness.run("apply").succeeds().says("- kubelet_config.maxPods");
}

#[test]
fn a_fresh_folder_may_add_and_edit_but_an_old_one_may_not_overwrite() {
    let operator = Operator::with_cluster("m1 w1");
    let old = copy_of(&operator);
    add(&operator, SETTING);
    operator.run("apply").succeeds();
    add(&old, &SETTING.replace("50", "60"));
    old.run("apply").refuses("old-config").says("changed `kubelet_config.maxPods`");

    let fresh = operator.colleague(&config("m1 w1+node_labels={zone=a} w2"));
    add(&fresh, "  kubelet_config: {maxPods: 70, podPidsLimit: 999}\n  ansible_ssh_user: root\n");
    fresh.run("apply").succeeds().never_says("old-config");
    operator.colleague(&operator.config()).run("apply").refuses("old-config");
}

#[test]
fn hosts_labels_add_ons_and_the_network_count() {
    let addon = "  kube_addons: [{name: web, manifest: 'https://sim.test/web.yml'}]\n";
    for (edited, command, old_command, undone) in [
        (config("m1 w1 w2 w3"), "apply", "apply --prune", "added the host w3.sim.test"),
        (config("m1 w1"), "apply --prune", "apply", "removed the host w2.sim.test"),
        (config("m1 w1 w2"), "remove w2.sim.test", "scaleup", "removed the host w2.sim.test"),
        (config("m1 w1 w2 lb"), "apply", "apply", "added the host lb.sim.test"),
        (config("m1 w1+node_labels={a=b} w2"), "apply", "apply", "`node_labels.a` of w1.sim.test"),
        (config("m1 w1 w2") + addon, "apply", "apply --prune", "added `kube_addons.web`"),
        (
            config("m1 w1 w2") + "  kube_pod_clients: [192.0.2.0/28]\n",
            "apply",
            "remove w2.sim.test",
            "`kube_pod_clients.",
        ),
    ] {
        let operator = Operator::with_cluster("m1 w1 w2");
        let old = copy_of(&operator);
        operator.write(operator.file, &edited);
        operator.run(command).succeeds();
        old.run(old_command).refuses("old-config").says(undone);
        // To name a host is no accident.
        if undone.starts_with("removed the host") {
            old.run("scaleup w2.sim.test").succeeds();
        }
    }
}

#[test]
fn a_shipped_file_counts() {
    let operator = in_git(FILE);
    let old = copy_of(&operator);
    operator.write("policy", "second");
    operator.run("apply").succeeds();
    old.run("apply").refuses("old-config").says("changed the file policy");
    commit(&operator, 0);
    git(&operator, 0, "revert --no-edit HEAD");
    for is_shallow in [false, true] {
        checkout(&operator, "HEAD~2", is_shallow).run("apply").refuses("old-config");
        checkout(&operator, "HEAD", is_shallow).run("apply --dry-run").succeeds().says("policy");
    }
}

#[test]
fn in_ci_a_revert_goes_through_and_an_older_commit_or_a_stale_branch_does_not() {
    for (is_shallow, is_committed_first) in
        [(false, false), (false, true), (true, false), (true, true)]
    {
        let operator = in_git("");
        git(&operator, 0, "branch stale");
        add(&operator, SETTING);
        if is_committed_first {
            commit(&operator, -5);
            checkout(&operator, "HEAD", is_shallow).run("apply").succeeds();
        } else {
            operator.run("apply").succeeds();
            commit(&operator, 0);
        }
        git(&operator, 1, "revert --no-edit HEAD");
        git(&operator, 0, "switch stale");
        operator.write("policy", "unrelated");
        commit(&operator, 2);
        for old in ["main~2", "stale"] {
            checkout(&operator, old, is_shallow).run("apply").refuses("old-config");
        }
        checkout(&operator, "main", is_shallow).run("apply").succeeds().says("- kubelet_config");
        checkout(&operator, "main~1", is_shallow).run("apply").refuses("old-config");
    }
}

#[test]
fn in_a_shallow_clone_a_revert_of_something_else_undoes_no_change() {
    let operator = in_git("");
    let colleague = operator.colleague(&operator.config());
    add(&colleague, SETTING);
    colleague.run("apply").succeeds();
    operator.write("policy", "unrelated");
    commit(&operator, 1);
    git(&operator, 2, "revert --no-edit HEAD");
    checkout(&operator, "HEAD", true).run("apply").refuses("old-config").says("maxPods");

    let cut_off = checkout(&operator, "HEAD", true);
    git(&cut_off, 0, "remote remove origin");
    cut_off.run("apply").refuses("old-config").says("git fetch --unshallow");
}

#[test]
fn a_commit_that_reverted_a_change_has_not_seen_it_come_back() {
    let operator = in_git("");
    let without = operator.config();
    add(&operator, SETTING);
    let with = operator.config();
    commit(&operator, -9);
    git(&operator, -8, "revert --no-edit HEAD");
    for text in [&with, &without, &with] {
        operator.write(operator.file, text);
        operator.run("apply").succeeds();
    }
    for is_shallow in [false, true] {
        checkout(&operator, "HEAD", is_shallow).run("apply").refuses("old-config");
    }
}

#[test]
fn a_shallow_clone_that_hides_the_change_says_how_to_show_it() {
    let operator = in_git("");
    add(&operator, SETTING);
    operator.run("apply").succeeds();
    commit(&operator, 0);
    operator.edit(SETTING, "");
    commit(&operator, 1);
    let clone = checkout(&operator, "HEAD", true);
    clone.run("apply").refuses("old-config").says("git fetch --unshallow");
    git(&clone, 0, "fetch --unshallow");
    clone.run("apply").succeeds();
}

#[test]
fn a_record_without_a_history_guards_its_last_config() {
    let operator = Operator::with_cluster("m1 w1");
    let old = operator.colleague(&operator.config());
    add(&operator, SETTING);
    operator.run("apply").succeeds();

    let mut stored = super::record::stored(&operator);
    stored.history = record::History::default();
    let bytes = record::encode(&stored).unwrap();
    operator.world().clusters[0].secret = Some((90, BASE64_STANDARD.encode(&bytes)));
    std::fs::write(operator.path(&format!("{STATE}/record-4000-1107.json.gz")), bytes).unwrap();
    std::fs::remove_file(operator.path(&format!("{STATE}/seen.json"))).unwrap();

    old.run("apply").refuses("old-config").says("kubelet_config.maxPods");
    operator.colleague(&operator.config()).run("apply").succeeds();
    operator.edit(SETTING, "");
    operator.run("apply").succeeds();
}
