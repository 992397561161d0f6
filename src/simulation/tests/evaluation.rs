//! Jinja, vaults and `group_vars` reach the plan and the hosts alike. A real Ansible evaluates them.

use std::path::Path;

use super::*;

const KUBELET_FILE: &str = "/etc/ooinstall/kubelet.conf.d/20-settings.conf";

fn file_on(operator: &Operator, host: &str, path: &str) -> String {
    operator.world().files[&(host.to_owned(), path.to_owned())].clone()
}

#[test]
fn hosts_get_the_bytes_that_they_always_got() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/golden/evaluated");
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    let operator = Operator::new(World::new(), "m1 w1");
    for name in ["cluster.yml", "group_vars/all.yml", "vault-password"] {
        operator.write(name, &read(name));
    }
    let vault = format!("--vault-password-file {}", operator.path("vault-password").display());
    operator.run("install").refuses("unevaluated").says("--vault-password-file");
    operator.run(&format!("install {vault}")).succeeds();

    let golden = read("hosts.txt");
    let sections: Vec<_> = golden.split("=== ").filter(|text| text.starts_with('/')).collect();
    assert_eq!(sections.len(), 5);
    for section in sections {
        let (head, expected) = section.split_once('\n').unwrap();
        let (path, hosts) = head.split_once(" on ").unwrap();
        for host in hosts.split(' ') {
            assert_eq!(file_on(&operator, host, path), expected, "{path} on {host}");
        }
    }
    operator.run(&format!("apply --check {vault}")).succeeds();
    operator.run("apply --check").refuses("unevaluated");
    operator.run("status").succeeds().says("warning[unevaluated]");
}

#[test]
fn a_new_result_of_a_lookup_is_a_change_and_is_not_shown() {
    let operator = installed("m1 w1");
    let lookup = format!("{{{{ lookup('file', '{}') }}}}", operator.path("secret").display());
    add(&operator, &format!("kubelet_config: {{providerID: \"{lookup}\"}}"));
    for secret in ["first-word", "second-word"] {
        operator.write("secret", secret);
        let said = operator.run("apply --check").refuses("pending").says("providerID");
        said.never_says("first-word").never_says("second-word");
        operator.run("apply").succeeds().never_says(secret);
        assert!(file_on(&operator, "w1", KUBELET_FILE).contains(secret));
        assert!(!operator.world().machine("w1").lists["settings"].contains(secret));
        operator.run("apply --check").succeeds();
    }
}

#[test]
fn group_vars_may_add_to_the_config_but_not_contradict_it() {
    let operator = installed("m1 w1");
    for pods in [41, 42] {
        operator.write("group_vars/all.yml", &format!("kubelet_config: {{maxPods: {pods}}}\n"));
        operator.run("apply").succeeds();
        assert!(file_on(&operator, "w1", KUBELET_FILE).contains(&format!("\"maxPods\": {pods}")));
        operator.run("apply --check").succeeds();
    }

    add(&operator, "kubelet_config: {maxPods: 43}");
    for line in ["kubelet_config: {maxPods: 42}", "kube_version: 1.34.3", "kube_network: vxlan"] {
        operator.write("group_vars/all.yml", &format!("zone: a\n{line}\n"));
        for command in ["validate", "apply"] {
            operator.run(command).refuses("second-source").says("all.yml:2:");
        }
    }
}

#[test]
fn a_groups_variable_reaches_only_its_hosts() {
    let operator = installed("m1 w1");
    operator.write("group_vars/masters.yml", "kubelet_config: {maxPods: 41}\n");
    operator.write("group_vars/all.yml", "kube_manage_firewall: true\n");
    operator.run("apply").succeeds();
    assert!(file_on(&operator, "m1", KUBELET_FILE).contains("maxPods"));
    assert!(!file_on(&operator, "w1", KUBELET_FILE).contains("maxPods"));
}

#[test]
fn each_host_of_a_range_has_its_own_result() {
    let operator = Operator::new(World::new(), "m1 w[1:2]");
    add(&operator, "kubeadm_join_config: {nodeRegistration: {name: '{{ kube_node_name }}'}}");
    operator.run("install").succeeds();
}

#[test]
fn a_value_that_cannot_be_worked_out_stops_an_install_before_any_change() {
    for name in ["kube_network_mtu", "kube_vxlan_port", "containerd_version", "kube_release_url"] {
        let operator = Operator::new(World::new(), "m1 w1");
        add(&operator, &format!("{name}: '{{{{ not_defined }}}}'"));
        operator.run("install").refuses("unevaluated").says(name);
    }
}

#[test]
fn jinja_does_not_hide_an_edit_of_what_cannot_change() {
    let operator = installed("m1 w1");
    add(&operator, "kube_api_port: '{{ 6000 + 1 }}'");
    operator.run("apply").refuses("cannot-change");
}

#[test]
fn a_result_must_pass_what_a_written_value_must() {
    let operator = installed("m1 w1");
    add(&operator, "own: {networking: {podSubnet: 10.9.0.0/16}}");
    add(&operator, "kubeadm_cluster_config: '{{ own }}'");
    operator.run("apply").fails().says("`pod_cidr`");
    assert_eq!(operator.world().effects, [""; 0]);
}

#[test]
fn an_argument_that_would_have_narrowed_a_playbook_is_refused() {
    let operator = Operator::new(World::new(), "m1 w1");
    for argument in ["--check", "-C", "--limit=w1.sim.test", "--tags=runtime"] {
        operator.run(&format!("install --ansible-arg {argument}")).refuses("bad-option");
    }
}
