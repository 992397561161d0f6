//! `reboot`, `renew-certs`, and etcd's way to 3.6.

use super::*;
use crate::simulation::operator::Said;
use crate::simulation::world::BootFault;

fn boots(operator: &Operator, names: &str) -> Vec<u32> {
    names.split(' ').map(|name| operator.world().machine(name).boots).collect()
}

fn cordoned(operator: &Operator) -> Vec<String> {
    let nodes = operator.world().clusters[0].nodes.clone();
    nodes.into_iter().filter(|node| node.is_cordoned).map(|node| node.name).collect()
}

fn only(said: &Said, verb: &str) -> String {
    let hosts = said.effects.iter().filter_map(|effect| effect.strip_prefix(verb));
    hosts.collect::<String>().trim().to_owned()
}

#[test]
fn masters_reboot_singly_and_nodes_in_batches_and_the_balancer_only_by_name() {
    let operator = Operator::with_cluster("lb m1 m2 m3 w1 w2");
    let rebooted = operator.run("reboot --run patch --batch 2").succeeds();
    let master = |m| format!("cordon {m}, drain {m}, run {m}, reboot {m}, uncordon {m}, ");
    assert_eq!(
        rebooted.changes(),
        ["m1", "m2", "m3"].map(master).concat()
            + "cordon w1, cordon w2, drain w1, drain w2, run w1, run w2, reboot w1, reboot w2, \
               uncordon w1, uncordon w2"
    );
    let balancer = operator.run("reboot lb.sim.test").succeeds().says("warning[api-outage]");
    assert_eq!(balancer.changes(), "reboot lb");
    operator.run("reboot --run patch").succeeds();
    assert_eq!(boots(&operator, "lb m1 w2"), [1, 2, 2]);
}

#[test]
fn a_reboot_that_would_lose_quorum_or_cannot_reach_a_host_is_refused() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    operator.run("reboot w9.sim.test").refuses("unknown-host");
    operator.world().machine_mut("m3").is_on = false;
    operator.run("reboot").refuses("unreachable");
    operator.run("reboot m1.sim.test").refuses("quorum");
    operator.run("reboot w1.sim.test").succeeds().says("except for m3.sim.test");
}

#[test]
fn a_machine_that_is_not_in_the_cluster_is_not_rebooted() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.write(operator.file, &config("m1 w1 w2 w3"));
    operator.run("reboot w3.sim.test").refuses("not-in-cluster");
    operator.world().reimage("w2");
    operator.run("reboot").refuses("not-in-cluster");
}

#[test]
fn it_stops_at_a_host_that_does_not_come_back_and_goes_on_from_there() {
    for fault in [BootFault::StaysOff, BootFault::NoKubelet] {
        let operator = Operator::with_cluster("m1 w1 w2 w3");
        operator.world().machine_mut("w2").boot_fault = Some(fault);
        operator.run("reboot").fails().says("error[not-back]");
        assert_eq!(operator.run("reboot").fails().changes(), "");
        assert_eq!(boots(&operator, "m1 w1 w2 w3"), [1, 1, 1, 0]);

        operator.world().machine_mut("w2").boot_fault = None;
        operator.world().machine_mut("w2").is_on = true;
        operator.colleague(&operator.config()).run("reboot").succeeds();
        assert_eq!(boots(&operator, "m1 w1 w2 w3"), [1, 1, 1, 1]);
        assert_eq!(cordoned(&operator), [""; 0]);
    }
}

#[test]
fn a_host_that_is_named_reboots_whatever_an_unfinished_run_did() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.world().machine_mut("w2").boot_fault = Some(BootFault::StaysOff);
    operator.run("reboot").fails();
    operator.run("reboot w1.sim.test").succeeds();
    assert_eq!(boots(&operator, "m1 w1 w2"), [1, 2, 1]);
}

#[test]
fn a_node_that_was_left_cordoned_is_given_back_even_if_it_needs_no_reboot() {
    let operator = Operator::with_cluster("m1 w1");
    operator.run("reboot w1.sim.test --run false").fails();
    assert_eq!(operator.run("reboot --if-needed").succeeds().changes(), "uncordon w1");
}

#[test]
fn killed_after_any_effect_a_second_run_reboots_each_host_once() {
    let whole = Operator::with_cluster(THREE_MASTERS).run("reboot --run patch").succeeds();
    for fuse in 1..whole.effects.len() {
        let operator = Operator::with_cluster(THREE_MASTERS);
        operator.world().fuse = Some(fuse);
        operator.run("reboot --run patch").fails();
        operator.run("reboot --run patch").succeeds();
        assert_eq!(boots(&operator, "m1 m2 m3 w1"), [1; 4], "killed after {fuse}");
        assert_eq!(cordoned(&operator), [""; 0], "killed after {fuse}");
    }
}

#[test]
fn a_failed_command_reboots_nothing_and_a_cordon_of_the_users_stays() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().node("w1").is_cordoned = true;
    operator.run("reboot --run false").fails().says("error[command-failed]");
    assert_eq!(boots(&operator, "m1 w1"), [0, 0]);
    operator.run("reboot").succeeds();
    assert_eq!(cordoned(&operator), ["w1"]);
}

#[test]
fn if_needed_asks_when_planning_or_after_the_command() {
    let operator = Operator::with_cluster("m1 w1 w2");
    operator.run("reboot --if-needed").succeeds().says("Nothing to do");
    operator.world().machine_mut("w2").asks_for_reboot = true;
    let rebooted = operator.run("reboot --if-needed").succeeds();
    assert_eq!(rebooted.changes(), "cordon w2, drain w2, reboot w2, uncordon w2");

    operator.world().after("run w1", |world| world.machine_mut("w1").asks_for_reboot = true);
    let patched = operator.run("reboot --if-needed --run patch").succeeds();
    assert_eq!([only(&patched, "run"), only(&patched, "reboot")], ["m1 w1 w2", "w1"]);
}

#[test]
fn a_master_is_locked_again_after_its_reboot() {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().after("reboot m1", |world| {
        world.machine_mut("m1").lock = Some("process 7 on elsewhere".into());
    });
    operator.run("reboot").fails().says("error[locked]");
    assert_eq!(boots(&operator, "m1 w1"), [1, 0]);
}

#[test]
fn a_variant_that_is_not_built_in_reboots_but_renews_nothing() {
    let operator = Operator::new(World::with(THREE_MASTERS), THREE_MASTERS);
    operator.edit("variant: kubernetes", "variant: upstream");
    operator.run("renew-certs").refuses("unsupported");
    assert_eq!(only(&operator.run("reboot").succeeds(), "reboot"), "m1 m2 m3 w1");
}

#[test]
fn a_renewal_goes_on_without_a_dead_master_and_says_so() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    let renewed = operator.run("renew-certs").succeeds().says("note[old-kubeconfigs]");
    assert_eq!(renewed.changes(), "renew m1, renew m2, renew m3");
    operator.world().machine_mut("m2").is_on = false;
    let partly = operator.run("renew-certs").fails().says("error[not-renewed]");
    assert_eq!(partly.changes(), "renew m1, renew m3");
}

#[test]
fn a_broken_master_does_not_keep_the_others_from_their_renewal() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    operator.world().machine_mut("m1").has_broken_api = true;
    assert_eq!(operator.run("renew-certs").fails().changes(), "renew m2, renew m3, renew m1");
}

#[test]
fn expired_certificates_are_renewed_with_no_api_whenever_the_run_is_killed() {
    for fuse in [None, Some(1), Some(2), Some(3), Some(4), Some(5)] {
        let operator = Operator::with_cluster(THREE_MASTERS);
        for name in ["m1", "m2", "m3"] {
            operator.world().machine_mut(name).has_expired_certificates = true;
        }
        for name in ["m1", "w1"] {
            operator.world().machine_mut(name).has_expired_kubelet = true;
        }
        let stranger = operator.colleague(&operator.config());
        stranger.world().fuse = fuse;
        let first = stranger.run("renew-certs");
        if fuse.is_none() {
            assert_eq!(
                first.succeeds().changes(),
                "certify m1, renew m1, renew m2, renew m3, certify w1"
            );
        } else {
            first.fails();
            stranger.run("renew-certs").succeeds();
        }
        operator.run("status").succeeds().says("with `renew-certs`");
    }
}

fn with_etcd(versions: [&str; 3], setting: &str) -> Operator {
    let operator = Operator::with_cluster(THREE_MASTERS);
    for (master, version) in ["m1", "m2", "m3"].into_iter().zip(versions) {
        operator.world().machine_mut(master).etcd_version = Some(version.into());
    }
    operator.edit("  hosts:", &format!("  {setting}\n  hosts:"));
    operator
}

#[test]
fn every_member_runs_a_late_3_5_before_any_goes_to_3_6() {
    let versions = ["3.5.21", "3.5.26", "3.5.9"];
    let upgraded = with_etcd(versions, "").run(&format!("upgrade --to {NEW}")).succeeds();
    assert!(upgraded.changes().starts_with("snapshot m1, etcd m1, etcd m3, "), "{upgraded:?}");

    let tagged = |tag| format!("kubeadm_cluster_config: {{etcd: {{local: {{imageTag: {tag}}}}}}}");
    let applied = with_etcd(versions, &tagged("3.6.5-0")).run("apply").succeeds();
    assert!(applied.changes().starts_with("snapshot m1, etcd m1, etcd m3, "), "{applied:?}");

    let kept = "kubeadm_upgrade_config: {apply: {etcdUpgrade: false}, node: {etcdUpgrade: false}}";
    for (setting, command) in [
        ("", "apply".into()),
        ("", "upgrade --to 1.33.5".into()),
        (kept, format!("upgrade --to {NEW}")),
        (&tagged("3.5.21-0"), format!("upgrade --to {NEW}")),
    ] {
        assert_eq!(only(&with_etcd(versions, setting).run(&command).succeeds(), "etcd"), "");
    }
}

#[test]
fn a_new_master_brings_3_6_only_to_members_that_run_a_late_3_5() {
    let operator = Operator::with_cluster("m1 w1");
    operator.run(&format!("upgrade --to {NEW}")).succeeds();
    operator.world().machine_mut("m1").etcd_version = Some("3.5.21".into());
    assert_eq!(only(&operator.run("scaleup w2.sim.test").succeeds(), "etcd"), "");
    let grown = operator.run("scaleup --control-plane m[2:3].sim.test --lb lb.sim.test").succeeds();
    assert!(grown.changes().starts_with("snapshot m1, etcd m1, "), "{grown:?}");
}

#[test]
fn the_stop_is_made_wherever_the_tag_is_written_and_whichever_command_brings_it() {
    let tag = "kubeadm_cluster_config: {etcd: {local: {imageTag: 3.6.5-0}}}";
    for (setting, command) in [
        (tag.to_owned(), "install --force"),
        (format!("roles: {{master: {{{tag}}}, node: {{}}, master_lb: {{}}}}"), "apply"),
    ] {
        let said = with_etcd(["3.5.21"; 3], &setting).run(command).succeeds();
        assert!(said.changes().starts_with("snapshot m1, etcd m1, etcd m2, etcd m3, "), "{said:?}");
    }
}

#[test]
fn a_forced_install_makes_the_stop_before_it_joins_a_master() {
    let operator = Operator::with_cluster("lb m1 w1");
    operator.run(&format!("upgrade --to {NEW}")).succeeds();
    operator.world().machine_mut("m1").etcd_version = Some("3.5.21".into());
    operator.write(operator.file, &config("lb m1 w1 m2 m3").replace(OLD, NEW));
    let said = operator.run("install --force --skip-check all").succeeds();
    assert!(said.changes().starts_with("snapshot m1, etcd m1, "), "{said:?}");
}

#[test]
fn every_member_runs_a_late_3_6_before_any_goes_to_3_7() {
    let operator = with_etcd(["3.6.8", "3.6.11", "3.6.5"], "");
    for release in ["1.34.3", "1.35.1", "1.36.5"] {
        assert_eq!(only(&operator.run(&format!("upgrade --to {release}")).succeeds(), "etcd"), "");
    }
    let said = operator.run("upgrade --to 1.37.4").succeeds();
    let said = said.says("etcd 3.6.8 to 3.6.11, which 3.7 requires first");
    assert!(said.changes().starts_with("snapshot m1, etcd m1, etcd m3, "), "{said:?}");
}

#[test]
fn an_etcd_of_an_unknown_version_or_two_releases_behind_goes_nowhere() {
    let unknown = with_etcd(["3.5.26", "sha256", "3.5.26"], "");
    unknown.run(&format!("upgrade --to {NEW}")).refuses("etcd-version").says("on: m2.sim.test");
    unknown.run("apply").succeeds();

    let tag = "kubeadm_cluster_config: {etcd: {local: {imageTag: 3.7.0-0}}}";
    with_etcd(["3.5.26"; 3], tag).run("apply").refuses("etcd-version").says("an image of 3.6");
}

#[test]
fn a_tag_in_jinja_makes_the_stop_too() {
    let tag = "tag: 3.6.5-0\n  kubeadm_cluster_config: {etcd: {local: {imageTag: '{{ tag }}'}}}";
    let stop = "which 3.6 requires first";
    with_etcd(["3.5.26", "3.5.21", "3.5.26"], tag).run("apply --dry-run").succeeds().says(stop);
    with_etcd(["3.5.26"; 3], tag).run("apply --dry-run").succeeds().never_says(stop);
}
