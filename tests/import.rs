//! `ooinstall import`, judged by what the real Ansible reads before and after.

mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use common::{CONFIG, Outcome, Sandbox};
use serde_json::{Value, json};

const KUBESPRAY: &str = "\
[kube_control_plane]
m2 ansible_host=192.0.2.2
m1 ansible_host=192.0.2.1
m3 ansible_host=192.0.2.3
[etcd:children]
kube_control_plane
[kube_node]
n[1:3]
[all:vars]
ansible_user=deploy
kube_version=1.34.3
";
const VAULT: &str = "$ANSIBLE_VAULT;1.1;AES256\n6162\n6364\n";

fn with_inventory(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("old/inventory", text);
    sandbox
}

fn import(sandbox: &Sandbox, args: &[&str]) -> Outcome {
    sandbox.run(&[&["-u", "import", "old/inventory"], args].concat())
}

/// Imports, and checks that every host keeps every variable. Returns the config.
fn round_trip(sandbox: &Sandbox) -> Value {
    import(sandbox, &[]).success();
    let (old, new) = (sandbox.ansible_reads("old/inventory"), sandbox.inventory(&[]));
    for (host, vars) in old["_meta"]["hostvars"].as_object().unwrap() {
        for (name, value) in vars.as_object().unwrap() {
            assert_eq!(&new["_meta"]["hostvars"][host][name], value, "{host}: {name}");
        }
    }
    config(sandbox)
}

fn config(sandbox: &Sandbox) -> Value {
    serde_yaml::from_str(&sandbox.read(CONFIG).replace("!vault", "").replace("!unsafe", ""))
        .unwrap()
}

#[track_caller]
fn refused(text: &str, args: &[&str]) -> Outcome {
    let sandbox = with_inventory(text);
    let outcome = import(&sandbox, args).exits(1);
    assert!(!sandbox.path(CONFIG).exists());
    outcome
}

#[test]
fn variables_stay_where_they_were_shared_and_masters_in_their_order() {
    let sandbox = with_inventory(format!(
        "{KUBESPRAY}tier=a\n[kube_node:vars]\ntier=b\n[gpu]\nn2 tier=c\n[gpu:vars]\ndriver=550\n"
    ));
    sandbox.write(
        "old/host_vars/m1.yml",
        "hostname: other\nnode_labels: {zone: a}\nbig: 123456789012345678901234567890\n",
    );
    import(&sandbox, &[]).success().says("reserved-name");
    assert!(sandbox.read(CONFIG).contains("big: 123456789012345678901234567890\n"));
    sandbox.write("old/host_vars/m1.yml", "hostname: other\nnode_labels: {zone: a}\n");
    fs::remove_file(sandbox.path(CONFIG)).unwrap();

    let config = round_trip(&sandbox);
    let deployment = &config["deployment"];
    assert_eq!(
        (&config["variant"], &config["variant_version"]),
        (&json!("kubespray"), &json!("1.34.3"))
    );
    assert_eq!(
        (&deployment["ansible_ssh_user"], &deployment["tier"]),
        (&json!("deploy"), &json!("a"))
    );
    assert_eq!(
        deployment["roles"],
        json!({"node": {"tier": "b"}, "gpu": {"driver": 550}, "host_m1": {"hostname": "other"}})
    );
    assert_eq!(deployment["hosts"][1]["node_labels"], json!({"zone": "a"}));
    let listing = sandbox.inventory(&[]);
    assert_eq!(listing["kube_control_plane"]["hosts"], json!(["m2", "m1", "m3"]));
    assert_eq!(listing["kube_node"]["hosts"], json!(["n1", "n2", "n3"]));
}

#[test]
fn kubespray_gets_the_variables_of_groups_that_only_its_playbooks_make() {
    let sandbox = with_inventory("[kube-master]\nm1\n[etcd]\ne1\n[kube-node]\nn1\n");
    sandbox.write(
        "old/group_vars/k8s_cluster/a.yml",
        "kube_version: v1.30.4\nkube_network_plugin: flannel\n",
    );
    sandbox.write("old/group_vars/kube-master.yml", "old: 1\n");
    sandbox.write("old/group_vars/kube_control_plane.yml", "new: 2\n");
    sandbox.write("old/group_vars/ETCD.yml", "never: 3\n");
    import(&sandbox, &[])
        .success()
        .says("`kube-master` move to `kube_control_plane`")
        .says("ETCD.yml");
    let hosts = &sandbox.inventory(&[])["_meta"]["hostvars"];
    assert_eq!([&hosts["m1"]["old"], &hosts["m1"]["new"]], [1, 2]);
    assert_eq!(
        [&hosts["n1"]["kube_version"], &hosts["n1"]["kube_network_plugin"]],
        ["v1.30.4", "flannel"]
    );
    assert_eq!(hosts["e1"].get("kube_network_plugin"), None);
}

#[test]
fn k3s_nodes_keep_their_names_taints_and_secrets() {
    let cipher = VAULT.trim().replace('\n', "\n      ");
    let sandbox = with_inventory(format!(
        "k3s_cluster:
  vars:
    ansible_user: admin
    k3s_version: v1.33.4+k3s1
    motd: !unsafe '{{{{ no }}}}'
    server_config_yaml: 'cluster-cidr: 10.9.0.0/16'
    token: !vault |
      {cipher}
  children:
    server:
      hosts:
        s1: {{ansible_host: 192.0.2.1, extra_server_args: '--node-taint CriticalAddonsOnly=true:NoExecute'}}
        s2:
        s3:
    agent:
      vars: {{extra_agent_args: --debug, ansible_port: 2222}}
      hosts:
        a[1:3]:
"
    ));
    let deployment = &round_trip(&sandbox)["deployment"];
    assert_eq!(
        (&deployment["token"], &deployment["pod_cidr"]),
        (&json!(VAULT), &json!("10.9.0.0/16"))
    );
    assert_eq!(
        deployment["hosts"][3],
        json!({"connect_to": "a[1:3]", "roles": ["node", "agent_only"]})
    );
    assert_eq!(
        deployment["roles"],
        json!({"node": {"extra_agent_args": "--debug"}, "agent_only": {"ansible_port": 2222}})
    );
    let hosts = &sandbox.inventory(&[])["_meta"]["hostvars"];
    assert_eq!(
        (hosts["s2"].get("extra_server_args"), hosts["s2"].get("ansible_port")),
        (None, None)
    );
    assert_eq!(hosts["a1"]["api_endpoint"], "192.0.2.1");
}

#[test]
fn openshift_keeps_its_balancer_and_its_cordoned_masters() {
    let sandbox = with_inventory(
        "[OSEv3:children]\nmasters\nnodes\netcd\nnew_nodes\n[OSEv3:vars]\ndeployment_type=openshift-enterprise\n\
         openshift_image_tag=v3.7.23\nopenshift_master_cluster_hostname=api.example.com\n\
         [masters]\nm[1:3]\n[etcd]\nm[1:3]\n[nodes]\nm[1:3]\n[new_nodes]\nn1 openshift_node_labels=\"{'region': 'infra'}\"\n",
    );
    let config = round_trip(&sandbox);
    assert_eq!([&config["variant"], &config["variant_version"]], ["openshift-enterprise", "3.7"]);
    assert_eq!(
        config["deployment"]["hosts"],
        json!([
            {"connect_to": "m[1:3]", "roles": ["master", "node", "etcd"], "schedulable": false},
            {"connect_to": "n1", "roles": ["node"], "node_labels": {"region": "infra"}},
            {"connect_to": "api.example.com", "roles": ["master_lb"], "preconfigured": true},
        ])
    );
}

#[test]
fn the_same_config_comes_from_windows_an_executable_file_and_a_saved_listing() {
    let plain = with_inventory(KUBESPRAY);
    import(&plain, &[]).success();
    let windows = format!("\u{feff}{}", KUBESPRAY.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in
        [windows.into_bytes(), wide, plain.ansible_reads("old/inventory").to_string().into_bytes()]
    {
        let sandbox = with_inventory(text);
        fs::set_permissions(sandbox.path("old/inventory"), fs::Permissions::from_mode(0o755))
            .unwrap();
        import(&sandbox, &[]).success();
        assert_eq!(sandbox.read(CONFIG), plain.read(CONFIG));
    }
}

#[test]
fn nothing_is_run_or_decrypted() {
    let sandbox = with_inventory("#!/bin/sh\ntouch \"$HOME/ran\"\n");
    fs::set_permissions(sandbox.path("old/inventory"), fs::Permissions::from_mode(0o755)).unwrap();
    import(&sandbox, &[]).exits(1).says("--list > saved.json");
    refused("plugin: ansible.builtin.generator\n", &[]).says("dynamic-inventory");

    fs::rename(sandbox.path("old/inventory"), sandbox.path("password.sh")).unwrap();
    sandbox.write("ansible.cfg", "[defaults]\nvault_password_file = password.sh\n");
    sandbox.write("old/inventory", KUBESPRAY);
    sandbox.write("old/group_vars/all.yml", VAULT);
    let mut command = sandbox.command(&["import", "old/inventory"]);
    Outcome::of(command.env("ANSIBLE_VAULT_PASSWORD_FILE", sandbox.path("password.sh")))
        .exits(1)
        .says("encrypted-file");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn the_users_files_are_safe() {
    let sandbox = with_inventory(KUBESPRAY);
    sandbox.write(CONFIG, "mine");
    sandbox.write("hosts", KUBESPRAY);
    import(&sandbox, &[]).exits(1).says("--force");
    assert_eq!(sandbox.read(CONFIG), "mine");
    import(&sandbox, &["--force"]).success();
    assert_eq!(sandbox.read(&format!("{CONFIG}.bak")), "mine");
    assert_eq!(fs::metadata(sandbox.path(CONFIG)).unwrap().permissions().mode() & 0o777, 0o600);
    sandbox.run(&["-u", "install", "--gen-inventory"]).success();
    assert_eq!(sandbox.read("hosts"), KUBESPRAY);
    assert!(sandbox.read("generated/hosts").contains("kube_node"));
    sandbox.run(&["import", CONFIG, "--force"]).exits(1).says("the inventory itself");
}

#[test]
fn slips_are_reported_without_showing_secrets() {
    let sandbox = with_inventory(
        "[k3s_cluster:children]\nserver\nagent\n[server]\ns1 # ip=192.0.2.1\n[agent]\na1\ns1\n[spare]\n[spare:vars]\nlost=1\n\
         [server:vars]\ntoken=changeme!\napi_port=6444\n[agent:vars]\nchart_version=1.10\nzone=a # old\nlabels={'a': true}\n",
    );
    let mut outcome = import(&sandbox, &["--variant-version", "1.33.4"]).success();
    for id in [
        "sample-token",
        "commented-out",
        "server-and-agent",
        "version-as-number",
        "text-like-map",
        "comment-in-value",
        "assumed-login",
    ] {
        outcome = outcome.says(id);
    }
    let outcome =
        outcome.says("`api_port` is a setting of the whole cluster").says("left out: lost");
    assert!(!outcome.stderr.contains("changeme"));
}

#[test]
fn what_cannot_be_imported_is_refused_with_its_cause() {
    refused("# empty\n", &[]).says("lists no hosts");
    refused("all:\n  hosts:\n\ta:\n", &[]).says("old/inventory:3");
    refused("[web]\nw1\n", &[]).says("does not look like a cluster's inventory");
    refused(KUBESPRAY, &["--variant", "k3s"]).says("looks for it in server");
    refused("[web]\nw1\n", &["--variant", "kubernetes"]).says("looks for it in masters");
    refused(KUBESPRAY, &["--variant-version", "latest"]).says("bad-version");
    refused(&format!("{KUBESPRAY}[kube_node]\nn4 two words\n"), &[])
        .says("bad-inventory")
        .says("two");
    refused(&format!("{KUBESPRAY}[kube_node]\nn4ansible_host=192.0.2.4\n"), &[])
        .says("bad-host-name");
    refused(&format!("{KUBESPRAY}service_cidr=10.1.0.0/16\n"), &[]).says("would-change");
    refused(
        "k3s_cluster:\n  children:\n    server:\n      hosts:\n        s1:\n        vars: {a: 1}\n",
        &[],
    )
    .says("key-as-host");
}

#[test]
fn jinja_that_names_a_renamed_group_is_refused() {
    let k3s = "[master]\ns1\n[node]\na1\n[all:vars]\nk3s_version=v1.33.4+k3s1\n";
    for jinja in ["groups['master'] | first", "groups.node", "1 if 'node' in group_names else 2"] {
        refused(&format!("{k3s}own={{{{ {jinja} }}}}\n"), &[]).says("`own` names the group");
    }
    let unrelated = "own={{ groups.node_pools | default(groups['all']) }}\nrole='master'\n";
    import(&with_inventory(format!("{k3s}{unrelated}")), &[]).success();
    refused(&format!("{k3s}apiserver_endpoint=192.0.2.9\nk3s_token=a\n"), &[])
        .says("other-playbooks");
}

#[test]
fn an_ordinary_kubespray_inventory_draws_no_warning() {
    let sandbox = with_inventory(KUBESPRAY);
    sandbox.write("old/group_vars/all.yml", "docker_iptables_enabled: \"false\"\n");
    sandbox
        .write("old/group_vars/etcd.yml", "credentials_dir: '{{ inventory_dir }}/credentials'\n");
    sandbox.write("old/group_vars/kube_node.yml", "kubelet_max_pods: 200\n");
    let outcome = import(&sandbox, &[]).success();
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
}

#[test]
fn an_old_kubespray_keeps_its_old_groups() {
    let sandbox = with_inventory(
        "[kube-master]\nm1\n[etcd]\nm1\n[kube-node]\nn1\n[all:vars]\nkube_version=v1.18.9\n",
    );
    import(&sandbox, &[]).success();
    let listing = sandbox.inventory(&[]);
    assert_eq!(listing["kube-master"]["hosts"], json!(["m1"]));
    assert_eq!(listing["kube-node"]["hosts"], json!(["n1"]));
}

#[test]
fn openshifts_oldest_type_a_repeated_variable_and_a_placeholder_are_read_rightly() {
    let text = "[OSEv3:children]\nmasters\nnodes\n[OSEv3:vars]\ndeployment_type=enterprise\n\
                cockpit=true\ncockpit=false\n[masters]\nm1\n[nodes]\nm1\n";
    let sandbox = with_inventory(text);
    import(&sandbox, &[]).success().says("old/inventory:7:");
    assert_eq!(config(&sandbox)["variant_version"], "3.0");
    refused(&text.replace("m1", "m1.%%DOMAIN%%"), &[]).says("error[placeholder]");
}

#[test]
fn findings_in_files_of_variables_give_their_file_and_line() {
    let sandbox = with_inventory(KUBESPRAY);
    sandbox.write("old/group_vars/all.yml", "# nothing yet\n");
    sandbox.write("old/group_vars/kube_node/own.yml", "helm_enabled: true\nreserve: %10\n");
    import(&sandbox, &[])
        .exits(1)
        .says("old/group_vars/kube_node/own.yml:2:")
        .says("cannot read old/group_vars/kube_node/own.yml");
    sandbox.write("old/group_vars/kube_node/own.yml", "a: 1\nchart_version: 1.10\n");
    sandbox.write("old/host_vars/m1", "a: 1\nb: 2\nenabled: 'false'");
    import(&sandbox, &[])
        .success()
        .says("old/group_vars/kube_node/own.yml:2:1")
        .says("old/host_vars/m1:3:1");
}

#[test]
fn jinja_must_evaluate_to_the_same_and_no_lookup_is_run() {
    // The outsider is left out, and no search of the text could tell that this matters.
    let inventory = format!("[spare]\ns1\n{KUBESPRAY}pool=spare\n");
    refused(&format!("{inventory}own={{{{ groups[pool] | first }}}}\n"), &[])
        .says("`own` would keep its Jinja")
        .says("old/inventory:15:");
    let sandbox = Sandbox::new();
    let touch = format!("lookup('pipe', 'touch {}')", sandbox.path("ran").display());
    let harmless = format!(
        "piped={{{{ {touch} }}}}\nvia=a{{{{ piped }}}}\nfirst={{{{ groups.etcd[0] }}}}\n\
         fact={{{{ ansible_default_ipv4.address }}}}\ntag=v{{{{ kube_version }}}}\ndie={{{{ 999 | random }}}}\n"
    );
    sandbox.write("old/inventory", format!("{inventory}{harmless}"));
    import(&sandbox, &["--variant-version", "1.33.5"]).success();
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn an_inventory_for_plain_kubeadm_is_a_guess_that_points_at_adopt() {
    for (masters, nodes) in [
        ("master", "node"),
        ("masters", "workers"),
        ("control_plane", "workers"),
        ("kube-master", "kube-node"),
    ] {
        let sandbox = with_inventory(format!("[{masters}]\nm1\n[{nodes}]\nn1\n"));
        import(&sandbox, &[]).success().says("assumed-variant").says("installer.cfg.yml adopt");
        let config = config(&sandbox);
        assert_eq!(config["variant"], "kubernetes");
        assert_eq!(sandbox.inventory(&[])["nodes"]["hosts"], json!(["n1"]));
    }
}

#[test]
fn our_own_inventory_gives_a_config_with_the_same_inventory() {
    let masters = "{connect_to: 'm[1:3]', roles: [master, node]}";
    let node = "{connect_to: n1, hostname: big, ip: 192.0.2.7, roles: node, node_taints: ['a=b:NoSchedule']}";
    for deployment in [
        "hosts: [{connect_to: 192.0.2.1, roles: [master, node]}]".to_owned(),
        format!(
            "hosts: [{masters}, {{connect_to: lb, roles: master_lb}}], ansible_ssh_user: deploy"
        ),
        format!(
            "hosts: [{masters}, {node}], kube_virtual_ip: 192.0.2.9, proxy_https: 'http://p:3128'"
        ),
        format!(
            "hosts: [{masters}], kube_api_host: api.example.com, kubelet_config: {{maxPods: 9}}"
        ),
    ] {
        let config = format!(
            "{{version: v2, variant_version: 1.34.3, variant: kubernetes, deployment: {{{deployment}}}}}"
        );
        let first = Sandbox::with_config(&config);
        let sandbox = with_inventory(first.run(&["inventory"]).success().stdout);
        let outcome = import(&sandbox, &[]).success();
        assert!(!outcome.stderr.contains("assumed"), "{}", outcome.stderr);
        assert_eq!(sandbox.inventory(&[]), first.inventory(&[]), "{deployment}");
        assert!(!sandbox.read(CONFIG).contains("kube_cert_sans"));
    }
}
