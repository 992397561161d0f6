//! Settings, files and taints reach a running cluster, or are refused by name.

use super::*;

const AUDIT: &str = "kubeadm_cluster_config: {apiServer: {extraArgs: [{name: audit-policy-file, value: /etc/pki/policy.yml}]}}";

fn assert_settled(operator: &Operator) {
    let said = operator.run("apply --check").succeeds().says("Nothing to do");
    assert_eq!(said.effects, [""; 0]);
    operator.run("status").succeeds().never_says("pending-settings");
}

#[test]
fn a_setting_may_arrive_with_a_new_balancer_or_a_rebuilt_one() {
    let operator = installed("m1 w1");
    operator.write(operator.file, &super::config("lb m1 m2 m3 w1"));
    add(&operator, AUDIT);
    operator.run("apply").succeeds();
    assert_settled(&operator);

    operator.world().reimage("lb");
    operator.edit("policy.yml", "other.yml");
    operator.run("apply").succeeds();
    assert_settled(&operator);
}

#[test]
fn an_edit_restarts_only_what_it_concerns_masters_first_and_a_removal_takes_it_away() {
    let operator = installed("lb m1 m2 m3 w1");
    assert_settled(&operator);
    add(&operator, AUDIT);
    operator.run("status").succeeds().says("not yet in effect: kubeadm_cluster_config.apiServer");
    operator.run("apply --check").refuses("pending");
    let expected = "settings m1 kube-apiserver, settings m2 kube-apiserver, settings m3 kube-apiserver, \
                    shared-settings m1 stored, shared-settings m2 stored, shared-settings m3 stored";
    let said = operator.run("apply").succeeds().says("restarts kube-apiserver");
    assert_eq!(
        said.says("+ kubeadm_cluster_config.apiServer.extraArgs.audit-policy-file").changes(),
        expected
    );
    assert_settled(&operator);

    operator.edit("policy.yml", "other.yml");
    operator.run("apply --dry-run").says("/etc/pki/policy.yml -> /etc/pki/other.yml");
    operator.edit(&AUDIT.replace("policy.yml", "other.yml"), "kubeadm_cluster_config:");
    let said = operator.run("apply").succeeds().says("- kubeadm_cluster_config.apiServer");
    assert_eq!(said.changes(), expected);
    assert_settled(&operator);
}

#[test]
fn each_kind_of_setting_has_its_part() {
    for (line, of_master, of_node, shared) in [
        ("kubelet_config: {maxPods: 9}", "kubelet", "kubelet", "stored"),
        ("containerd_config: {debug: {level: info}}", "containerd", "containerd", ""),
        ("containerd_registries: {a.test: 'http://b.test'}", "registries", "registries", ""),
        ("proxy_http: 'http://proxy.test:3128'", "containerd", "containerd", ""),
        ("kube_proxy_config: {mode: nftables}", "", "", "stored+kube-proxy"),
        ("kubeadm_cluster_config: {apiServer: {certSANs: [a.test]}}", "certificate", "", "stored"),
        (
            "kubeadm_cluster_config: {scheduler: {extraArgs: [{name: v, value: '2'}]}}",
            "kube-scheduler",
            "",
            "stored",
        ),
        (
            "kubeadm_cluster_config: {etcd: {local: {extraArgs: [{name: v, value: '2'}]}}}",
            "etcd",
            "",
            "stored",
        ),
    ] {
        let operator = installed("m1 w1");
        add(&operator, line);
        let expected =
            [("settings m1", of_master), ("settings w1", of_node), ("shared-settings m1", shared)];
        let expected = expected.iter().filter(|(_, parts)| !parts.is_empty());
        let expected: Vec<String> =
            expected.map(|(step, parts)| format!("{step} {parts}")).collect();
        let changes = operator.run("apply").succeeds().changes();
        assert_eq!(changes.trim_start_matches("snapshot m1, "), expected.join(", "), "{line}");
        assert_eq!(changes.starts_with("snapshot"), of_master == "etcd");
        assert_settled(&operator);
    }
}

#[test]
fn a_pool_changes_alone_and_keeps_the_clusters_settings() {
    let operator = Operator::new(World::new(), "m1 w1 w2");
    add(&operator, "kubelet_config: {maxPods: 100, podsPerCore: 5}\n  roles: {gpu: {}}");
    operator.edit("w2.sim.test', roles: [node", "w2.sim.test', roles: [node, gpu");
    operator.run("install").succeeds();
    operator.edit(
        "gpu: {}",
        "gpu: {kubelet_config: {maxPods: 30}, node_taints: ['gpu=yes:NoSchedule']}",
    );
    let said =
        operator.run("apply").succeeds().says("maxPods: 100 -> 30").never_says("podsPerCore");
    assert_eq!(said.changes(), "settings w2 kubelet, taint w2");
    assert_settled(&operator);
}

#[test]
fn only_our_own_taints_are_taken_away() {
    let operator = Operator::with_cluster("m1 w1");
    let theirs = crate::config::Taint::parse("repair:NoSchedule").unwrap();
    operator.world().node("w1").taints.push(theirs.clone());
    operator.edit("roles: [node]", "roles: [node], node_taints: ['gpu=a:NoExecute']");
    operator.run("apply").succeeds().says("taint gpu=a:NoExecute, which evicts pods");
    operator.edit("gpu=a", "gpu=b");
    operator.run("apply").succeeds();
    assert_eq!(operator.world().node("w1").taints[1].to_string(), "gpu=b:NoExecute");
    let colleague = operator.colleague(&operator.config().replace("'gpu=b:NoExecute'", ""));
    colleague.run("apply --skip-check old-config").succeeds().says("remove taint gpu=b:NoExecute");
    assert_eq!(operator.world().node("w1").taints, [theirs]);
}

#[test]
fn scaleup_gives_labels_taints_and_roles_and_can_be_repeated() {
    let operator = installed("m1 w1");
    add(&operator, "roles: {gpu: {}}");
    let command = "scaleup w2.sim.test --role gpu --label zone=a --taint gpu=yes:NoSchedule";
    operator.run(&command.replace("role gpu", "role gpus")).refuses("unknown-role");
    operator.run(&command.replace("NoSchedule", "noschedule")).refuses("bad-taint");
    operator.run(command).succeeds();
    assert_eq!(operator.world().node("w2").labels["zone"], "a");
    assert_eq!(operator.world().node("w2").taints[0].to_string(), "gpu=yes:NoSchedule");
    assert!(operator.config().contains("[node, gpu]"), "{}", operator.config());
    operator.run(command).succeeds().says("Nothing to do");
    operator.run(&command.replace("zone=a", "zone=b")).refuses("cannot-change");
}

#[test]
fn a_changed_file_restarts_what_reads_it() {
    let operator = Operator::new(World::new(), "m1 w1");
    add(
        &operator,
        &format!("{AUDIT}\n  kube_files: [{{src: policy.yml, dest: /etc/pki/policy.yml}}]"),
    );
    operator.run("install").refuses("missing-file");
    operator.write("policy.yml", "one");
    operator.run("install").succeeds();
    assert_settled(&operator);
    operator.write("policy.yml", "two");
    let said = operator.run("apply").succeeds().never_says("two");
    assert_eq!(said.changes(), "settings m1 files+kube-apiserver, settings w1 files");

    // Without the file, nothing is taken off the hosts, and the cluster can still be looked after.
    std::fs::remove_file(operator.path("policy.yml")).unwrap();
    operator.run("apply").refuses("missing-file");
    operator.run("status").succeeds();
    operator.run("remove w1.sim.test").succeeds();
}

#[test]
fn a_host_that_rolls_back_stops_the_run_and_the_old_config_is_then_whole_again() {
    let operator = installed("lb m1 m2 m3");
    let before = operator.config();
    add(&operator, AUDIT);
    operator.world().machine_mut("m2").breaks_on = Some("audit");
    assert_eq!(operator.run("apply").fails().changes(), "settings m1 kube-apiserver");
    operator.write(operator.file, &before);
    assert_eq!(operator.run("apply").succeeds().changes(), "settings m1 kube-apiserver");
    assert_settled(&operator);
}

#[test]
fn an_apply_that_is_killed_at_any_point_is_finished_from_another_folder() {
    for fuse in 1.. {
        let operator = installed("lb m1 m2 m3 w1");
        add(&operator, &format!("{AUDIT}\n  kubelet_config: {{maxPods: 9}}"));
        operator.world().fuse = Some(fuse);
        let first = operator.run("apply");
        let colleague = operator.colleague(&operator.config());
        let second = colleague.run("apply").succeeds();
        assert_settled(&colleague);
        let visits = first.effects.iter().chain(&second.effects);
        assert_eq!(visits.filter(|effect| effect.starts_with("settings ")).count(), 4, "at {fuse}");
        if first.is_success {
            break;
        }
    }
}

#[test]
fn no_master_is_restarted_while_another_is_down_and_a_silent_node_is_named() {
    let operator = installed("lb m1 m2 m3 w1 w2");
    add(&operator, "kubelet_config: {maxPods: 9}");
    operator.world().machine_mut("m3").is_on = false;
    assert_eq!(operator.run("apply").fails().says("error[held-settings]").changes(), "");

    operator.world().machine_mut("m3").is_on = true;
    operator.world().machine_mut("w2").is_on = false;
    operator.run("apply").fails().says("keep the settings that they have on: w2.sim.test");
    operator.world().machine_mut("w2").is_on = true;
    assert_eq!(operator.run("apply").succeeds().changes(), "settings w2 kubelet");
}

#[test]
fn joins_and_upgrades_get_the_settings_of_the_config() {
    let operator = installed("m1 w1");
    add(&operator, "kubelet_config: {maxPods: 9}");
    let changes = operator.run("scaleup w2.sim.test").succeeds().says("pending-settings").changes();
    assert!(changes.contains("settings w2") && !changes.contains("settings m1"), "{changes}");

    let changes = operator.run(&format!("upgrade --to {NEW}")).succeeds().changes();
    let first = "settings m1 kubelet, settings w1 kubelet, shared-settings m1 stored, snapshot";
    assert!(changes.starts_with(first), "{changes}");
    let changes = operator.run("scaleup w3.sim.test").succeeds().changes();
    assert!(!changes.contains("settings"), "{changes}");
    assert_settled(&operator);

    operator.edit("maxPods: 9", "maxPods: 10");
    operator.run("install --force").succeeds();
    assert_settled(&operator);
}

#[test]
fn what_cannot_change_is_refused_by_every_command_and_named_by_status() {
    for (line, name) in [
        ("kubeadm_cluster_config: {networking: {dnsDomain: other.test}}", "dnsDomain"),
        ("kubeadm_cluster_config: {etcd: {local: {dataDir: /srv/etcd}}}", "dataDir"),
        ("containerd_config: {root: /srv}", "containerd_config.root"),
        ("kube_api_port: 8443", "kube_api_port"),
    ] {
        let operator = installed("m1 w1");
        add(&operator, line);
        for command in
            ["apply", "scaleup w2.sim.test", "install --force", &format!("upgrade --to {NEW}")]
        {
            operator.run(command).refuses("cannot-change").says(name);
        }
        operator.run("status").says("warning[cannot-change]").says(name);
    }
    let operator = installed("m1");
    operator.edit("kube_network: bridge", "kube_network: vxlan");
    operator.run("scaleup w1.sim.test").refuses("cannot-change");
}

#[test]
fn secrets_are_in_no_plan_and_on_no_list_but_their_change_is_seen() {
    let operator = installed("m1");
    add(
        &operator,
        "proxy_http: 'http://me:first-word@proxy.test:3128'\n  \
         kubeadm_cluster_config: {apiServer: {extraArgs: [{name: oidc-client-secret, value: first-key}]}}",
    );
    operator.run("apply --format json").succeeds().never_says("first-");
    assert!(!format!("{:?}", operator.world().machine("m1").lists).contains("first-"));
    operator.edit("first-key", "other-key");
    operator.run("apply").succeeds().says("(secret) -> (secret)").never_says("-key");
}

#[test]
fn a_variable_that_a_settings_jinja_reads_counts_as_that_setting() {
    let operator = Operator::new(World::new(), "m1");
    add(&operator, "most: 9\n  kubelet_config: {maxPods: '{{ most }}'}");
    operator.run("install").succeeds().never_says("do not read");
    operator.edit("most: 9", "most: 10");
    operator.run("apply --check").refuses("pending");
}

#[test]
fn a_cluster_that_has_no_lists_is_compared_once_and_an_edited_file_is_named() {
    let operator = Operator::new(World::with("m1 w1"), "m1 w1");
    add(&operator, "kubelet_config: {maxPods: 9}");
    operator.run("status").says("not known which settings are in effect");
    operator.run("apply").succeeds().says("? kubelet_config.maxPods: 9").says("only what differs");
    assert_settled(&operator);

    operator.world().machine_mut("w1").lists.insert("settings".into(), "{\"format\": 2}".into());
    let changes = operator.run("apply").succeeds().changes();
    assert_eq!(changes, "settings w1 files+registries+containerd+kubelet");
    operator.world().machine_mut("w1").edited_file = Some("/etc/containerd/config.toml");
    operator.run("status").succeeds().says("config.toml was changed on the host on: w1.sim.test");
}

#[test]
fn a_host_that_has_no_list_loses_a_setting_that_has_left_the_config() {
    let operator = installed("m1 w1");
    operator.world().machines.iter_mut().for_each(|machine| machine.lists.clear());
    operator.run("apply --check").refuses("pending");
    let changes = operator.run("apply").succeeds().says("only what differs").changes();
    for part in ["kube-apiserver", "settings w1 files+registries+containerd+kubelet", "kube-proxy"]
    {
        assert!(changes.contains(part), "{changes}");
    }
    assert_settled(&operator);
}

#[test]
fn where_only_playbooks_pass_an_edit_on_it_is_named_until_they_have_run() {
    let operator = Operator::new(World::new(), "m1 w1");
    operator.edit("variant: kubernetes", "variant: upstream");
    operator.run("install").succeeds();
    add(&operator, "kubelet_max_pods: 9");
    let said = operator.run("apply").fails().says("error[held]").never_says("Nothing to do");
    said.says("`kubelet_max_pods` was edited").says("install --force");
    operator.run("apply --check").refuses("pending");
    operator.run("install --force").succeeds();
    assert_settled(&operator);
}

#[test]
fn an_upgrade_that_stopped_in_its_settings_goes_on_with_those() {
    let operator = installed("m1 w1");
    add(&operator, "kubelet_config: {maxPods: 9}");
    operator.world().machine_mut("w1").breaks_on = Some("maxPods");
    operator.run(&format!("upgrade --to {NEW}")).fails();
    operator.world().machine_mut("w1").breaks_on = None;
    let changes = operator.run("upgrade").succeeds().changes();
    assert!(
        changes.starts_with("settings w1 kubelet, shared-settings m1 stored, snapshot"),
        "{changes}"
    );
}

#[test]
fn a_setting_that_only_the_cluster_keeps_is_checked_by_kubeadm_too() {
    let operator = installed("m1 w1");
    add(&operator, "kube_proxy_config: {mode: ipvs}");
    operator.run("apply --dry-run").succeeds().says("1. Have kubeadm check");
}

#[test]
fn a_login_that_an_earlier_release_listed_and_ignored_is_pending() {
    let operator = Operator::with_cluster("m1");
    let registry = "{url: 'https://a.test', username: puller, password: hunter22}";
    operator
        .edit("  hosts:", &format!("  containerd_registries: {{a.test: {registry}}}\n  hosts:"));
    operator.run("apply").succeeds();
    operator.run("apply --check").succeeds();

    let as_listed_then =
        operator.world().machine("m1").lists["settings"].replace(", as a login", "");
    operator.world().machine_mut("m1").lists.insert("settings".into(), as_listed_then);
    operator.run("apply --check").refuses("pending").says("restarts containerd");
}
