//! A config that comes out of a cluster or a backup, and the files that come with it.

use std::process::Command;

use super::*;

const JUMP: &str = "ansible_ssh_common_args: -o ProxyCommand=anything";

/// A cluster that was given this setting, and the words that restore its backup.
fn backed_up(operator: &Operator, setting: &str) -> String {
    operator.edit("deployment:", &format!("deployment:\n  {setting}"));
    operator.run("apply").succeeds();
    let file = operator.path("backup.tar").display().to_string();
    operator.run(&format!("backup -o {file}")).succeeds();
    format!("restore {file}")
}

/// What `git add -A` takes from the operator's folder.
fn committed(operator: &Operator) -> String {
    let mut git = Command::new("sh");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(operator.path(""));
    let listed = git.args(["-ec", "git init -q; git add -A; git ls-files"]).output().unwrap();
    String::from_utf8(listed.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn what_acts_on_this_machine_needs_a_waiver_by_its_own_id() {
    let operator = Operator::with_cluster("m1 w1");
    let restore = backed_up(&operator, JUMP);
    for command in ["adopt m1.sim.test", &restore] {
        let colleague = with_empty_folder(&operator);
        colleague.run(command).refuses("untrusted-config").says("ProxyCommand=anything");
        colleague.run(&format!("{command} --skip-check all")).refuses("untrusted-config");
        assert_eq!(colleague.path("").read_dir().unwrap().count(), 0);
        colleague.run(&format!("{command} --skip-check untrusted-config")).succeeds();
        assert!(colleague.config().contains(JUMP));
        // Now it is the colleague's own.
        colleague.run(command).succeeds().never_says("untrusted-config");
    }
}

#[test]
fn a_dry_run_needs_consent_only_if_it_would_connect_as_the_config_says() {
    let operator = Operator::with_cluster("m1 w1");
    let restore = backed_up(&operator, JUMP);
    let colleague = with_empty_folder(&operator);
    colleague.run("adopt m1.sim.test --dry-run").succeeds().says("warning[untrusted-config]");
    colleague.run(&format!("{restore} --dry-run")).refuses("untrusted-config");
}

#[test]
fn a_backups_variables_are_judged_like_its_config() {
    let operator = Operator::with_cluster("m1 w1");
    operator.write("host_vars/w1.sim.test", JUMP);
    let restore = backed_up(&operator, "ansible_ssh_user: root");
    let said = with_empty_folder(&operator).run(&restore).refuses("untrusted-config");
    said.says("host_vars/w1.sim.test: ansible_ssh_common_args");
}

#[test]
fn an_ordinary_backup_is_unpacked_with_no_question_and_git_gets_none_of_its_keys() {
    let operator = Operator::with_cluster("m1 w1");
    operator.write("files/audit.yml", "kind: Policy\nrules: [{level: None}]\n");
    operator.write("files/keys.yml", "keys:\n- name: a\n  secret: c2VjcmV0\n");
    operator.write("group_vars/all.yml", "zone: a\n");
    let restore = backed_up(
        &operator,
        "kube_files: [{src: files/audit.yml, dest: /etc/a}, {src: files/keys.yml, dest: /etc/k}]",
    );
    let colleague = with_empty_folder(&operator);
    colleague.run(&restore).succeeds().never_says("untrusted-config").says("Told git to ignore");
    assert_eq!(colleague.read("files/keys.yml"), operator.read("files/keys.yml"));

    let folder = colleague.path("").display().to_string();
    colleague.run(&format!("backup -o {folder}")).succeeds();
    colleague.run(&format!("backup -o {folder}named")).succeeds();
    assert_eq!(
        committed(&colleague),
        ".gitignore cluster.yml files/.gitignore files/audit.yml group_vars/all.yml hosts"
    );
}
