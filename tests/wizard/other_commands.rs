//! The questions of `install` and `scaleup`. With `--gen-inventory` they contact no host.

use crate::common::CONFIG;
use crate::common::terminal::ESC;
use crate::*;

const ONE_MASTER: &str = "\
version: v2
variant: origin
variant_version: 3.9
deployment:
  hosts:
    - {connect_to: m1, roles: [master, etcd, node], containerized: true}
";

fn start(sandbox: &Sandbox, args: &[&str]) -> Terminal {
    Terminal::start(sandbox.command(args).arg("--gen-inventory"))
}

#[test]
fn install_asks_nothing_of_a_complete_config_that_omits_the_version() {
    let sandbox = Sandbox::with_config(ONE_MASTER);
    start(&sandbox, &["install"]).exits(0);
    assert_eq!(sandbox.read(CONFIG), ONE_MASTER);
}

#[test]
fn install_runs_the_wizard_and_then_goes_on_or_quits() {
    for (choice, goes_on) in [("Save and go on", true), ("Save and quit", false)] {
        let sandbox = Sandbox::new();
        let mut terminal = start(&sandbox, &["install"]);
        terminal
            .defaults_until(HOSTS)
            .answer(HOSTS, "m1")
            .defaults_until(REVIEW)
            .choose(REVIEW, choice)
            .exits(0);
        assert_eq!(hosts(&sandbox), ["m1 master+node"]);
        assert_eq!(sandbox.path("hosts").exists(), goes_on);
    }
}

#[test]
fn scaleup_refuses_a_host_that_is_already_there() {
    let sandbox = Sandbox::with_config(ONE_MASTER);
    let mut terminal = start(&sandbox, &["scaleup"]);
    terminal
        .answer("join as nodes?", "n1 m1")
        .sees("`m1` names two hosts")
        .answer("join as nodes?", "n[1:2]");
    terminal.answer("in containers, not from RPMs? [Y/n]", "n").exits(0);
    assert_eq!(hosts(&sandbox)[1..], ["n1 node", "n2 node"]);
    assert_holds(&sandbox.read(CONFIG), &["containerized: false"]);
}

#[test]
fn scaleup_asks_for_the_balancer_that_new_masters_need() {
    let sandbox = Sandbox::with_config(&ONE_MASTER.replace(", containerized: true", ""));
    let mut terminal = start(&sandbox, &["scaleup", "--control-plane"]);
    terminal
        .answer("join as masters?", "oops1 oops2")
        .asks(BALANCER)
        .send(ESC)
        .answer("join as masters?", "m2 m3");
    terminal
        .answer(BALANCER, "m3")
        .sees("names two hosts")
        .answer(BALANCER, "lb")
        .answer("HAProxy on lb?", "")
        .exits(0);
    assert_eq!(
        hosts(&sandbox)[1..],
        ["m2 master+etcd+node", "m3 master+etcd+node", "lb master_lb"]
    );
}
