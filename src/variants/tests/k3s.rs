//! k3s-ansible.

use super::*;

#[test]
fn k3s_users_reach_the_api_at_their_own_endpoint() {
    let case =
        Case::new("k3s", "v1.34.3+k3s1", &format!("{SINGLE}, api_endpoint: api.example.com"));
    assert_eq!(case.cluster.endpoint().unwrap().public_url(), "https://api.example.com:6443");
}

#[test]
fn k3s_tells_builds_apart_and_evicts_nothing_from_a_running_server() {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let case = Case::new("k3s", "v1.34.3+k3s2", SINGLE);
    let reported = ["1.34.3+k3s1", "1.34.3+k3s2", "1.34.3+k3s10", "1.33.4+k3s3", "1.34.3"];
    let builds = reported.map(|version| case.cluster.rules().compare_build(version));
    assert_eq!(builds, [Less, Equal, Greater, Equal, Equal]);
    let taint = case.variant().access(&case.cluster).unwrap().master_taint;
    assert_eq!(taint, Some("CriticalAddonsOnly=true:NoSchedule"));
}

#[test]
fn k3s_playbooks() {
    let site = |args: &str| format!("playbooks/site.yml {args}kubectl_installed={{rc: 1}}");
    Case::new("k3s", "1.34.3", THREE).gives(&[
        (Install, "", &site("--forks=1 ")),
        (AddMaster, "m3", &site("--forks=1 -l m3 ")),
        (AddMaster, "m1", "refused"),
        (AddEtcd, "m3", "refused"),
        (AddNodes, "n1 n2", &site("-l n1,n2 ")),
        (Balance, "", ""),
        (MoveEndpoint, "", "refused"),
        (Route, "", ""),
        (Leave, "m2", ""),
        (LeaveDead, "m1", ""),
        (Clean, "m2", "playbooks/reset.yml -l m2"),
        (Regroup, "", &site("--forks=1 ")),
        (PrepareUpgrade, "", ""),
        (Upgrade, "", "playbooks/upgrade.yml"),
        (Uninstall, "", "playbooks/reset.yml"),
    ]);
    Case::new("k3s", "1.34.3", SINGLE).gives(&[(Install, "", &site(""))]);
    Case::new("k3s", "1.34.3", TWO).gives(&[(AddMaster, "m2", &site("--forks=1 -l m1,m2 "))]);
    Case::new("k3s", "1.34.3", &format!("{SINGLE}, kubeconfig: /k")).gives(&[(
        Install,
        "",
        "playbooks/site.yml",
    )]);
}

#[test]
fn k3s_visits_every_host_when_it_must_open_firewalld_between_them() {
    for (settings, limit) in [("", &[][..]), (", manage_firewall: false", &["n2"])] {
        let case = Case::new("k3s", "1.34.3", &format!("{SINGLE}{settings}"));
        let job = Job { meets_firewalld: true, ..case.job(AddNodes, "n2") };
        assert_eq!(case.variant().playbooks(&job).unwrap()[0].limit, limit);
    }
}

#[test]
fn k3s_hosts_remember_only_the_server_that_they_joined_through() {
    for (settings, expected) in [("", [true, false]), (", api_endpoint: api", [false; 2])] {
        let case = Case::new("k3s", "1.34.3", &format!("{THREE}{settings}"));
        let is_remembered = case.variant().profile().is_remembered;
        assert_eq!(
            [0, 1].map(|at| is_remembered(&case.cluster, &case.cluster.hosts()[at])),
            expected
        );
    }
}

#[test]
fn k3s_is_told_of_a_second_interface() {
    for (settings, flags) in [
        ("", "--node-ip 192.0.2.1 --flannel-iface eth1"),
        (", extra_agent_args: --flannel-iface wg0", "--flannel-iface wg0 --node-ip 192.0.2.1"),
    ] {
        let case = Case::new("k3s", "1.34.3", &format!("{SINGLE}{settings}"));
        let link = SideLink { address: "192.0.2.1".into(), interface: "eth1".into() };
        let cluster = case.cluster.with_hosts(|hosts| hosts[1].side_link = Some(link));
        let inventory = case.variant().inventory(&cluster, &[]).render(Format::Yaml, "").unwrap();
        assert!(inventory.contains(flags), "{inventory}");
    }
}

#[test]
fn a_k3s_reset_spares_the_operators_kubeconfig() {
    let case = Case::new(
        "k3s",
        "1.34.3",
        "[{connect_to: localhost, roles: master}, {connect_to: n1, roles: node}]",
    );
    case.gives(&[(
        Uninstall,
        "",
        "playbooks/reset.yml -l n1 && playbooks/reset.yml -l localhost ansible_user=nobody",
    )]);
}

#[test]
fn k3s_is_run_as_its_checkout_asks() {
    let folder = checkout(&[
        ("playbooks/site.yml", ""),
        ("meta/runtime.yml", "requires_ansible: \">=2.16.0\"\n"),
    ]);
    let toolchain = Case::new("k3s", "1.34.3", SINGLE).toolchain(Some(folder.path())).unwrap();
    assert_eq!(ansible(&toolchain), ("2.16.0", None));
    assert_eq!(toolchain.cluster_secret, Some(("token", "/var/lib/rancher/k3s/server/token")));
    assert_eq!(environment(&toolchain), ["ANSIBLE_ROLES_PATH=./roles"]);
    let with_token =
        Case::new("k3s", "1.34.3", &format!("{SINGLE}, extra_server_args: --token=own"));
    assert_eq!(with_token.toolchain(Some(folder.path())).unwrap().cluster_secret, None);
}
