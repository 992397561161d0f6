//! Local balancers, the virtual address, and moving between the ways to the API.

use super::*;

const VIRTUAL_IP: &str = "kube_virtual_ip: 192.0.2.100";
const THREE: &str = "m1 m2 m3 w1";

/// A config of these hosts; `vip` among them stands for the virtual address.
fn config_of(way: &str) -> String {
    match way.strip_prefix("vip ") {
        Some(hosts) => {
            config(hosts).replace("deployment:", &format!("deployment:\n  {VIRTUAL_IP}"))
        }
        None => config(way),
    }
}

fn installed(way: &str) -> Operator {
    let operator = Operator::new(World::new(), "m1").colleague(&config_of(way));
    operator.run("install").succeeds();
    operator
}

fn holders(operator: &Operator) -> Vec<String> {
    let world = operator.world();
    let holders = world.machines.iter().filter(|machine| world.holds_virtual_ip(machine));
    holders.map(|holder| holder.name.clone()).collect()
}

#[test]
fn every_way_becomes_every_other_wherever_the_run_is_killed() {
    let ways = ["m1 w1", "vip m1 w1", THREE, "vip m1 m2 m3 w1", "lb m1 m2 m3 w1"];
    for (from, to) in ways.iter().flat_map(|from| ways.map(|to| (from, to))) {
        for fuse in (1..).step_by(3) {
            let operator = installed(from);
            operator.write(operator.file, &config_of(to));
            operator.world().fuse = Some(fuse);
            let is_done = operator.run("apply --prune").is_success;
            let context = format!("from {from} to {to}, killed after {fuse}");
            let worker = operator.world().machine("w1").clone();
            assert!(operator.world().works(&worker), "{context}");
            let second = operator.run("apply --prune");
            assert!(second.is_success, "{context}: {second:?}");
            assert_eq!(operator.run("apply").succeeds().changes(), "", "{context}");
            operator.run("status").succeeds().never_says("ooinstall apply");

            let is_local = to.contains("m3") && !to.contains("lb");
            assert_eq!(
                operator.world().machine("w1").local_backends.is_some(),
                is_local,
                "{context}"
            );
            assert_eq!(holders(&operator).len(), usize::from(to.contains("vip")), "{context}");
            if is_done {
                break;
            }
        }
    }
}

#[test]
fn one_master_grows_to_three_with_no_balancer_and_says_what_a_kubeconfig_names() {
    let operator = installed("m1 w1");
    let said = operator.run("scaleup --control-plane m[2:3].sim.test").succeeds();
    assert_eq!(
        said.all
            .matches("warning[api-moves]: a kubeconfig will name one control-plane host")
            .count(),
        2
    );
    let mut world = operator.world();
    world.machine_mut("m1").is_on = false;
    assert!(["m2", "m3", "w1"].iter().all(|name| world.works(world.machine(name))));
}

#[test]
fn a_merge_follows_the_cluster_to_a_healthy_master_and_then_to_its_virtual_address() {
    let operator = installed(THREE);
    let merge = || {
        let said =
            operator.run(&format!("kubeconfig --merge -o {}", operator.path("kube").display()));
        let file = operator.read("kube");
        let servers: Vec<&str> = file.lines().filter(|line| line.contains("server:")).collect();
        (said.succeeds(), servers.concat().replace(['"', '\'', ' '], ""))
    };
    assert_eq!(merge().1, "server:https://m1.sim.test:6443");
    operator.world().machine_mut("m1").has_broken_api = true;
    let (said, servers) = merge();
    said.says("this kubeconfig names m2.sim.test alone");
    assert_eq!(servers, "server:https://m2.sim.test:6443");

    operator.world().machine_mut("m1").has_broken_api = false;
    operator.edit("deployment:", &format!("deployment:\n  {VIRTUAL_IP}"));
    merge().0.says("warning[virtual-ip-pending]");
    operator.run("apply").succeeds().says("kubeconfigs becomes https://192.0.2.100:6443");
    let (said, servers) = merge();
    said.never_says("one-master").never_says("warning");
    assert_eq!(servers, "server:https://192.0.2.100:6443");
}

#[test]
fn a_host_that_was_down_while_the_masters_changed_is_mended_later() {
    let operator = installed("vip m1 m2 m3 w1");
    operator.world().machine_mut("w1").is_on = false;
    operator.run("scaleup --control-plane m4.sim.test").succeeds().says("warning[left-behind]");
    operator.world().machine_mut("w1").is_on = true;
    operator.run("status").says("warning[stale-balancer]");
    assert!(operator.run("apply").succeeds().changes().contains("balance-locally w1"));
    assert_eq!(operator.world().machine("m1").virtual_ip.as_ref().unwrap().1.len(), 4);
}

#[test]
fn status_names_the_holder_and_fails_if_there_are_several_or_none() {
    let operator = installed("vip m1 m2 m3 w1");
    operator.run("status").succeeds().says("192.0.2.100 is held by m1.sim.test.");
    let json = operator.run("status --format json").json();
    assert_eq!(json["virtual_ip"]["holders"], serde_json::json!(["m1.sim.test"]));

    operator.world().machine_mut("m1").virtual_ip.as_mut().unwrap().1.pop();
    operator.world().machine_mut("m2").virtual_ip.as_mut().unwrap().1.pop();
    operator.run("status").fails().says("several hosts hold the virtual address");
    operator.run("apply").succeeds();
    assert_eq!(holders(&operator), ["m1"]);

    operator.world().machine_mut("m3").virtual_ip = None;
    operator.run("status").fails().says("it would not take over");
    operator.world().machines.iter_mut().for_each(|machine| machine.virtual_ip = None);
    operator.run("status").fails().says("no host holds the virtual address");
}

#[test]
fn only_apply_takes_the_virtual_address_away() {
    let operator = installed("vip m1 m2 m3 w1").colleague(&config(THREE));
    operator.run("scaleup w2.sim.test").succeeds().says("warning[virtual-ip-pending]");
    operator.run("remove m3.sim.test").succeeds();
    assert_eq!(holders(&operator), ["m1"]);
    operator.run("apply").refuses("old-config").says("added `kube_virtual_ip`");
    operator
        .run("apply --skip-check old-config")
        .succeeds()
        .says("those that name 192.0.2.100 stop working");
    assert!(holders(&operator).is_empty());
}

#[test]
fn a_partial_config_writes_no_short_list_and_leaves_no_balancer_behind() {
    let whole = installed("m1 m2 m3 m4 m5 w1");
    whole.colleague(&config(THREE)).run("scaleup w2.sim.test").refuses("outside-config");
    whole.colleague(&config_of("vip m1 m2 m3 w1")).run("apply").refuses("outside-config");
    whole.colleague(&config("m1 m2 m3 m4 m5")).run("remove m5.sim.test").refuses("outside-config");
}

#[test]
fn no_reboot_of_a_master_is_called_an_outage() {
    installed(THREE).run("reboot --dry-run").succeeds().never_says("api-outage");
}
