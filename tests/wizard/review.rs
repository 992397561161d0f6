//! The review's menu, and configs that already exist.

use crate::common::CONFIG;
use crate::common::terminal::{CTRL_C, DOWN};
use crate::*;

const EXISTING: &str = "\
# Our cluster.
version: v2
variant: kubernetes
deployment:
  ansible_user: deploy  # not root
  hosts:
    # The first rack.
    - connect_to: m1
      public_hostname: console.example.com
      roles: [master, node]
    - connect_to: w[1:4]  # the workers
      roles: [node]
";

#[test]
fn a_complete_config_goes_straight_to_the_review_and_is_left_as_it_is() {
    let sandbox = Sandbox::with_config(EXISTING);
    init(&sandbox, "").choose(REVIEW, "Save").exits(0);
    assert_eq!(sandbox.read(CONFIG), EXISTING);
    assert_holds(&sandbox.read("hosts"), &["w4"]);
}

#[test]
fn only_what_is_lacking_is_asked() {
    let sandbox = Sandbox::with_config(
        &EXISTING
            .replace("w[1:4]", "m[2:3]")
            .replace("[node]", "[master, node]")
            .replace("kubernetes", "origin"),
    );
    init(&sandbox, "")
        .answer(BALANCER, "lb")
        .answer("Install HAProxy", "")
        .choose(REVIEW, "Save")
        .exits(0);
    assert_eq!(hosts(&sandbox)[3], "lb master_lb");
}

#[test]
fn edits_keep_the_comments_even_across_a_resume() {
    let sandbox = Sandbox::with_config(EXISTING);
    let mut first = init(&sandbox, "");
    first.choose(REVIEW, "Change").choose("Which answer?", "SSH user").answer("[deploy]", "admin");
    first.choose(REVIEW, "Remove").answer("to remove?", "w4").asks(REVIEW).send(CTRL_C).exits(130);
    assert_eq!(sandbox.read(CONFIG), EXISTING);

    let mut second = init(&sandbox, "");
    second.answer("Resume", "").choose(REVIEW, "Add").answer(MORE_HOSTS, "gpu:2222");
    second.choose(REVIEW, "Edit").answer("to edit?", "gpu").choose("change on gpu", "ip ");
    second
        .answer("New ip?", "192.0.2.999")
        .sees("is not an IP address")
        .answer("New ip?", "192.0.2.9");
    second
        .choose("change on gpu", "node_labels")
        .answer("New node_labels?", "kind=gpu")
        .choose("change on", "Done");
    save(&mut second);
    assert_eq!(hosts(&sandbox), ["m1 master+node", "w1 node", "w2 node", "w3 node", "gpu node"]);
    let kept = [
        "# Our cluster.",
        "ansible_user: admin  # not root",
        "# The first rack.",
        "# the workers",
        "console.",
    ];
    assert_holds(&sandbox.read(CONFIG), &kept);
    assert_holds(&sandbox.read(CONFIG), &["ip: 192.0.2.9", "{kind: gpu}", "ansible_port: 2222"]);
}

#[test]
fn two_masters_cannot_be_saved_and_can_be_undone() {
    let sandbox = Sandbox::with_config(EXISTING);
    let mut terminal = init(&sandbox, "");
    terminal
        .choose(REVIEW, "Edit")
        .answer("to edit?", "w1")
        .choose("change on w1", "roles")
        .answer("New roles?", " ");
    terminal
        .choose("change on w1", "Done")
        .choose(WAY, "lb")
        .answer(BALANCER, "lb")
        .defaults_until(REVIEW)
        .sees("error[two-masters]");
    terminal.asks("once the errors above are put right").sees("> Change an answer");
    terminal.choose(REVIEW, "Edit").answer("to edit?", "w1").choose("change on w1", "roles");
    terminal.answer("New roles?", &format!(" {DOWN}")).choose("change on w1", "Done");
    save(terminal.choose(REVIEW, "Remove").answer("to remove?", "lb w[2:4]"));
    assert_eq!(hosts(&sandbox), ["m1 master+node", "w1 node"]);
}

#[test]
fn removing_the_only_master_asks_for_another() {
    let sandbox = Sandbox::with_config(EXISTING);
    save(
        init(&sandbox, "")
            .choose(REVIEW, "Remove")
            .answer("to remove?", "m1 w[3:4]")
            .answer(MASTERS, "w2"),
    );
    assert_eq!(hosts(&sandbox), ["w1 node", "w2 master+node"]);
}

#[test]
fn another_variant_drops_the_answers_that_it_has_no_use_for() {
    let sandbox = Sandbox::new();
    let mut terminal = init(
        &sandbox,
        "--variant origin --master m1 --node n1 --storage nfs --subdomain apps.test",
    );
    terminal.defaults_until(REVIEW).choose(REVIEW, "Change").choose("Which answer?", "Variant");
    save(
        terminal
            .choose(VARIANT, "kubernetes")
            .asks("Which version of kubernetes?")
            .sees("Subdomain"),
    );
    assert_eq!(hosts(&sandbox), ["m1 master+node", "n1 node"]);
    assert!(!sandbox.read(CONFIG).contains("apps.test"));
}

#[test]
fn quitting_writes_no_config_and_a_draft_never_undoes_a_later_edit() {
    let sandbox = Sandbox::with_config(EXISTING);
    let mut terminal = init(&sandbox, "");
    terminal
        .choose(REVIEW, "Add")
        .answer(MORE_HOSTS, "extra")
        .choose(REVIEW, "Quit without saving")
        .exits(1);
    assert_eq!(sandbox.read(CONFIG), EXISTING);
    sandbox.write(CONFIG, EXISTING.replace("w[1:4]", "w1"));
    init(&sandbox, "").sees("The config has changed").choose(REVIEW, "Save").exits(0);
    assert_eq!(hosts(&sandbox), ["m1 master+node", "w1 node"]);
}

#[test]
fn a_config_with_a_bad_value_is_reported_and_not_touched() {
    let broken = EXISTING.replace("console.example.com", "not a name");
    let sandbox = Sandbox::with_config(&broken);
    init(&sandbox, "").exits(1).sees("installer.cfg.yml:9");
    assert_eq!(sandbox.read(CONFIG), broken);
}

#[test]
fn the_review_shows_the_name_and_can_change_or_remove_it() {
    let sandbox = Sandbox::with_config(&format!("name: trial\n{EXISTING}"));
    let mut terminal = init(&sandbox, "");
    terminal.sees("Name trial").choose(REVIEW, "Change").choose("Which answer?", "Name");
    save(
        terminal
            .answer(NAME, "my prod")
            .sees("cannot be a cluster's name")
            .answer(NAME, "prod")
            .sees("Name prod"),
    );
    assert_eq!(sandbox.read(CONFIG), format!("name: prod\n{EXISTING}"));

    save(
        init(&sandbox, "")
            .choose(REVIEW, "Change")
            .choose("Which answer?", "Name")
            .answer(NAME, "none"),
    );
    assert_eq!(sandbox.read(CONFIG), EXISTING);
}
