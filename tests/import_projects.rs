//! `ooinstall import` loses no host and no variable of a project that is laid out in its own way.

mod common;

use common::{CONFIG, Outcome, Sandbox};
use serde_json::{Value, json};

const KUBESPRAY: &str = "[kube_control_plane]\nm1\n[etcd]\nm1\n[kube_node]\nn1\n\
                         [k8s_cluster:children]\nkube_control_plane\nkube_node\n";
const KUBEADM: &str = "[masters]\nm1\n[workers]\nn1\n";
const PLAYBOOK: &str = "- name: Install\n  hosts: all\n";

fn import(text: &str, args: &[&str]) -> (Sandbox, Outcome) {
    let sandbox = Sandbox::new();
    sandbox.write("old/hosts", text);
    let outcome = sandbox.run(&[&["-u", "import", "old/hosts"], args].concat());
    (sandbox, outcome)
}

fn config(sandbox: &Sandbox) -> Value {
    serde_yaml::from_str(&sandbox.read(CONFIG)).unwrap()
}

/// As `m1=master n1=node+gpu`.
fn roles(sandbox: &Sandbox) -> String {
    let summary = sandbox.run(&["summary", "--format", "json"]).success().json();
    let shown = |host: &Value| {
        let roles: Vec<String> = serde_json::from_value(host["roles"].clone()).unwrap();
        format!("{}={}", host["name"].as_str().unwrap(), roles.join("+"))
    };
    summary["hosts"].as_array().unwrap().iter().map(shown).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_variables_beside_the_playbook_are_read_as_ansible_ranks_them() {
    for (playbooks, inventory) in
        [("project", "project/inventories/prod"), ("project/playbooks", "project/inventory")]
    {
        let sandbox = Sandbox::new();
        let hosts = format!("{inventory}/hosts.ini");
        sandbox.write(&hosts, KUBESPRAY);
        sandbox.write(&format!("{inventory}/group_vars/all.yml"), "tier: a\nown: 1\n");
        sandbox.write(&format!("{inventory}/host_vars/m1.yml"), "zone: inventory\n");
        sandbox.write(&format!("{playbooks}/site.yml"), PLAYBOOK);
        sandbox.write(&format!("{playbooks}/group_vars/all.yml"), "tier: b\nzone: all\n");
        sandbox.write(&format!("{playbooks}/host_vars/n1.yml"), "disk: ssd\n");
        sandbox.write(
            &format!("{playbooks}/group_vars/k8s_cluster.yml"),
            "kube_version: 1.33.4\nkube_pods_subnet: 10.120.0.0/16\n",
        );
        let mut ansible = sandbox.program("ansible-inventory");
        let old = Outcome::of(ansible.args(["--list", "-i", &hosts, "--playbook-dir", playbooks]));
        let old = old.success().json();
        assert_eq!(old["_meta"]["hostvars"]["n1"]["tier"], "b");

        let plugin = format!("open('{}', 'w')", sandbox.path("ran").display());
        sandbox.write(&format!("{playbooks}/vars_plugins/own.py"), plugin);
        sandbox.run(&["-u", "import", &hosts]).success().says("project-variables");
        assert!(!sandbox.path("ran").exists());
        let (config, new) = (config(&sandbox), sandbox.inventory(&[]));
        assert_eq!(config["variant_version"], "1.33.4");
        assert_eq!(config["deployment"]["pod_cidr"], "10.120.0.0/16");
        for (host, vars) in old["_meta"]["hostvars"].as_object().unwrap() {
            for (name, value) in vars.as_object().unwrap() {
                assert_eq!(&new["_meta"]["hostvars"][host][name], value, "{host}: {name}");
            }
        }
    }
}

#[test]
fn variables_that_no_playbook_is_beside_are_named_with_the_way_to_include_them() {
    let sandbox = Sandbox::new();
    sandbox.write("a/b/hosts", KUBESPRAY);
    sandbox.write("a/group_vars/all.yml", "tier: a\n");
    let import =
        |args: &[&str]| sandbox.run(&[&["-u", "import", "-f", "a/b/hosts"], args].concat());
    import(&[]).success().says("not read: a/group_vars").says("`--playbook-dir a`");
    assert_eq!(config(&sandbox)["deployment"]["tier"], Value::Null);
    import(&["--playbook-dir", "a"]).success().never_says("not read");
    assert_eq!(config(&sandbox)["deployment"]["tier"], "a");
    import(&["--playbook-dir", "c"]).exits(1).says("no folder c");
}

#[test]
fn every_host_that_kubespray_would_join_is_a_node_and_gains_no_variable() {
    let text = format!("{KUBESPRAY}gpu\n[gpu]\ng1\n[kube_node:vars]\npool=plain\n");
    let (sandbox, outcome) = import(&text, &[]);
    outcome.success().says("all of `k8s_cluster`").never_says("left out");
    assert_eq!(roles(&sandbox), "m1=master+etcd n1=node g1=node+gpu");
    let hosts = &sandbox.inventory(&[])["_meta"]["hostvars"];
    assert_eq!([&hosts["n1"]["pool"], &hosts["g1"]["pool"]], [&json!("plain"), &Value::Null]);
}

#[test]
fn groups_are_known_by_their_words() {
    for (text, variant, expected) in [
        ("[k8s_master]\nm1\n[k8s_node]\nn1\n", "kubernetes", "m1=master n1=node"),
        (
            "[k8s_control_plane]\nm1\n[worker-nodes]\nn1\n[loadbalancer]\nb1\n[nfs]\ns1\n",
            "kubernetes",
            "m1=master n1=node b1=master_lb",
        ),
        // Kubespray has the first of these names, and would find no worker.
        ("[kube_master]\nm1 a=b\n[kube_workers]\nn1\n", "kubernetes", "m1=master n1=node"),
        (
            "[additional_masters]\nm1\nm2\n[primary_master]\nm3\n[controller]\nlocalhost\n",
            "kubernetes",
            "m3=master+primary_master m1=master+additional_masters m2=master+additional_masters",
        ),
        (
            "[kubemaster]\nm1\n[workers]\nn1\n[k8s_nodes:children]\nkubemaster\nworkers\n",
            "kubernetes",
            "m1=master+k8s_nodes n1=node+k8s_nodes",
        ),
        ("[k3s_server]\nm1\n[k3s_agents]\nn1\n", "k3s", "m1=master+node n1=node"),
    ] {
        let (sandbox, outcome) = import(text, &[]);
        outcome.success();
        assert_eq!(config(&sandbox)["variant"], variant, "{text}");
        assert_eq!(roles(&sandbox), expected);
    }
}

#[test]
fn hosts_that_may_be_nodes_are_never_left_out_on_a_guess() {
    for (text, group) in [
        ("[masters]\nm1\n[rest]\nn1\n".to_owned(), "rest"),
        ("n1\n[masters]\nm1\n".to_owned(), "ungrouped"),
        (format!("{KUBEADM}[gpu]\ng1\n[k8s:children]\nmasters\nworkers\ngpu\n"), "gpu"),
    ] {
        let (sandbox, outcome) = import(&text, &[]);
        outcome.exits(1).says("unclear-group").says(&format!("`--group {group}=node`"));
        assert!(!sandbox.path(CONFIG).exists());
        import(&text, &["--group", &format!("{group}=none")]).1.success().says("left out");
        import(&text, &["--group", &format!("{group}=node")]).1.success().never_says("left out");
    }
}

#[test]
fn an_option_says_which_group_is_which() {
    let text = "[heads]\nm1\n[rest]\nn1\n[rest:vars]\nlead={{ groups.heads[0] }}\n";
    import(text, &[]).1.exits(1).says("--group heads=master");
    let (sandbox, outcome) = import(text, &["--group", "heads=master", "--group", "rest=worker"]);
    outcome.success();
    assert_eq!(roles(&sandbox), "m1=master+heads n1=node+rest");
    import(text, &["--group", "head=master"]).1.exits(1).says("did you mean `heads`?");
    import(KUBESPRAY, &["--group", "etcd=master_lb", "--variant", "kubespray"])
        .1
        .exits(1)
        .says("no group for the role");
    import(KUBEADM, &["--group", "masters=none"]).1.exits(1).says("bad-group");
}

#[test]
fn ranges_and_the_version_become_the_configs_keys() {
    let variables = "[all:vars]\nkubernetes_version=1.34.3-1.1\npod_network_cidr=10.120.0.0/16\n\
                     service_cidr=10.121.0.0/16\n";
    let (sandbox, outcome) = import(&format!("{KUBEADM}{variables}cluster_name=prod\n"), &[]);
    let outcome = outcome.success().says("did you mean `name`?").never_says("dnsDomain");
    outcome.never_says("remove it").never_says("assumed-version");
    let config = config(&sandbox);
    assert_eq!(config["variant_version"], "1.34.3");
    assert_eq!(config["deployment"]["pod_cidr"], "10.120.0.0/16");
    assert_eq!(config["deployment"]["service_cidr"], "10.121.0.0/16");

    let (sandbox, outcome) =
        import(&format!("{KUBEADM}{variables}own=a{{{{ pod_network_cidr }}}}\n"), &[]);
    outcome.success();
    let host = &sandbox.inventory(&[])["_meta"]["hostvars"]["n1"];
    assert_eq!([&host["pod_network_cidr"], &host["kube_pod_cidr"]], ["10.120.0.0/16"; 2]);

    let (_, outcome) = import(&format!("{KUBEADM}{variables}pod_cidr=10.9.0.0/16\n"), &[]);
    outcome.exits(1).says("different values for `pod_cidr`");
}
