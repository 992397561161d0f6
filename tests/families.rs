//! How a config maps to Kubespray's and k3s-ansible's variables, and what each variant refuses.

mod common;

use common::Sandbox;
use serde_json::{Value, json};

const ONE: &str = "hosts: [{connect_to: m1, roles: [master, node]}]";

fn sandbox(variant: &str, deployment: &str) -> Sandbox {
    let indented = deployment.trim().replace('\n', "\n  ");
    Sandbox::with_config(&format!("version: v2\nvariant: {variant}\ndeployment:\n  {indented}\n"))
}

fn host_vars(variant: &str, deployment: &str) -> Value {
    sandbox(variant, deployment).inventory(&[])["_meta"]["hostvars"].take()
}

#[test]
fn kubespray_merges_with_the_users_variables() {
    let listing = sandbox(
        "kubespray",
        "
proxy_http: http://proxy.example.com:3128
proxy_exclude_hosts: .example.com
additional_no_proxy: .example.org
kube_apiserver_port: 8443
hosts:
  - {connect_to: m1, roles: [master, node], schedulable: true}
  - {connect_to: 'm[2:3]', roles: [master, node]}
  - {connect_to: n1, roles: node, schedulable: false, node_labels: {zone: a}}
  - {connect_to: 192.0.2.5, hostname: api.example.com, roles: master_lb, preconfigured: true}
roles:
  node: {node_labels: {zone: z, tier: web}, node_taints: ['gpu=yes:NoSchedule']}",
    )
    .inventory(&[]);
    assert_eq!(listing["kube_node"]["hosts"], json!(["m1", "n1"]));
    let node = &listing["_meta"]["hostvars"]["n1"];
    assert_eq!(node["node_labels"], json!({"tier": "web", "zone": "a"}));
    assert_eq!(
        node["node_taints"],
        json!(["gpu=yes:NoSchedule", "ooinstall.io/unschedulable=true:NoSchedule"])
    );
    assert_eq!(node["http_proxy"], "http://proxy.example.com:3128");
    assert_eq!(node["additional_no_proxy"], ".example.org,.example.com");
    assert_eq!(node["loadbalancer_apiserver"], json!({"address": "192.0.2.5", "port": 8443}));
    assert_eq!(node["apiserver_loadbalancer_domain_name"], "api.example.com");
}

#[test]
fn kubespray_has_other_names_for_ipv6() {
    let hosts = host_vars(
        "kubespray",
        "pod_cidr: 2001:db8:1::/56\nhosts: [{connect_to: m1, ip: '2001:db8::1', roles: [master, node]}]",
    );
    assert_eq!(hosts["m1"]["kube_pods_subnet_ipv6"], "2001:db8:1::/56");
    assert_eq!(
        (&hosts["m1"]["ipv4_stack"], &hosts["m1"]["ip6"]),
        (&json!(false), &json!("2001:db8::1"))
    );
}

#[test]
fn k3s_merges_with_the_users_variables() {
    let hosts = host_vars(
        "k3s",
        r#"
pod_cidr: 10.200.0.0/16
proxy_https: http://proxy.example.com:3128
server_config_yaml: "disable: [traefik]"
extra_service_envs: [GOGC=50]
hosts:
  - {connect_to: 198.51.100.1, ip: 192.0.2.1, hostname: M1, roles: [master, node]}
  - connect_to: n1
    ip: 192.0.2.2
    roles: node
    node_labels: {zone: a, node-role.kubernetes.io/worker: "true"}
    extra_agent_args: "--node-ip={{ vpn }}"
  - {connect_to: n2, roles: node, node_labels: {zone: b}, agent_config_yaml: "node-label: [own=1]"}
roles:
  master: {extra_server_args: --secrets-encryption, server_config_yaml: "tls-san: [a]\n"}"#,
    );
    assert_eq!(
        hosts["M1"]["extra_server_args"],
        "--secrets-encryption --node-name m1 --node-ip 192.0.2.1 --node-taint CriticalAddonsOnly=true:NoExecute"
    );
    assert_eq!(
        hosts["M1"]["server_config_yaml"],
        "tls-san: [a]\ncluster-cidr: \"10.200.0.0/16\"\n"
    );
    assert_eq!(
        hosts["n1"]["server_config_yaml"],
        "disable: [traefik]\ncluster-cidr: \"10.200.0.0/16\"\n"
    );
    assert_eq!(hosts["n1"]["extra_agent_args"], "--node-ip={{ vpn }} --node-label zone=a");
    assert_eq!(hosts["n2"].get("extra_agent_args"), None);
    assert_eq!(hosts["n1"]["api_endpoint"], "192.0.2.1");
    assert_eq!(hosts["n1"]["kubeconfig"], "{{ inventory_dir }}/k3s.kubeconfig");
    let service = hosts["n1"]["extra_service_envs"].as_array().unwrap();
    assert_eq!(service[..2], ["GOGC=50", "HTTPS_PROXY=http://proxy.example.com:3128"]);
    assert!(service[2].as_str().unwrap().contains("192.0.2.2,10.200.0.0/16"), "{}", service[2]);
    assert_eq!(hosts["n1"]["extra_install_envs"]["HTTPS_PROXY"], "http://proxy.example.com:3128");
}

#[test]
fn k3s_leaves_the_operators_kubeconfig_alone_and_its_token_out_of_the_inventory() {
    let hosts = host_vars("k3s", "hosts: [{connect_to: localhost, roles: [master, node]}]");
    assert_eq!(hosts["localhost"]["user_kubectl"], false);
    assert_eq!(hosts["localhost"].get("token"), None);
}

#[test]
fn k3s_agents_get_the_token_that_the_servers_options_hold() {
    for options in [
        "extra_server_args: --debug --token 's3.cr-et' --disable traefik",
        "extra_server_args: '--token={{ mine }}', mine: s3.cr-et",
        "server_config_yaml: 'token: s3.cr-et'",
    ] {
        let hosts = format!(
            "hosts: [{{connect_to: m1, roles: [master, node], {options}}}, {{connect_to: n1, roles: node}}]"
        );
        let sandbox = sandbox("k3s", &hosts);
        sandbox.write("new.yml", sandbox.run(&["inventory"]).success().stdout);
        let question = ["n1", "-i", "new.yml", "-m", "debug", "-a", "var=token"];
        let answer = common::Outcome::of(sandbox.program("ansible").args(question)).success();
        assert!(answer.stdout.contains(r#""token": "s3.cr-et""#), "{options}: {}", answer.stdout);
    }
}

#[test]
fn versions_get_each_familys_spelling() {
    for (variant, typed, spelled) in [
        ("kubespray", "v1.35.4", Some("1.35.4")),
        ("kubespray", "v1.30.4", Some("v1.30.4")),
        ("kubespray", "1.34", Some("1.34.3")),
        ("kubespray", "1.29", None),
        ("k3s", "1.31.12", Some("v1.31.12+k3s1")),
        ("k3s", "1.33", Some("v1.33.4+k3s1")),
        ("k3s", "v1.32.1-rc2+k3s3", Some("v1.32.1-rc2+k3s3")),
        ("k3s", "v1.32.1+rke2r1", None),
    ] {
        let config = format!(
            "version: v2\nvariant: {variant}\nvariant_version: {typed}\ndeployment:\n  {ONE}\n"
        );
        let outcome = Sandbox::with_config(&config).run(&["summary", "--format", "json"]);
        match spelled {
            Some(spelled) => assert_eq!(outcome.success().json()["variant_version"], spelled),
            None => drop(outcome.exits(1).says("bad-version")),
        }
    }
}

#[test]
fn what_upstream_checks_late_or_never_is_found() {
    let with_node =
        "hosts: [{connect_to: localhost, roles: [master, node]}, {connect_to: n1, roles: node}]";
    let with_balancer =
        "hosts: [{connect_to: m1, roles: [master, node]}, {connect_to: lb, roles: master_lb}]";
    for (variant, settings, hosts, finding) in [
        (
            "kubespray",
            "",
            "hosts: [{connect_to: m_1, roles: [master, node]}]",
            "error[bad-node-name]",
        ),
        ("kubespray", "", with_balancer, "error[unsupported-role]"),
        ("kubespray", "kube_version: 1.20.1", ONE, "error[two-versions]"),
        ("kubespray", "helm_enabled: 'true'", ONE, "error[wrong-type]"),
        ("kubespray", "node_taints: a=b:NoSchedule", ONE, "warning[wrong-type]"),
        ("kubespray", "kube_network_plugin: flanel", ONE, "error[bad-choice]"),
        ("kubespray", "kube_network_plugin: cilium", ONE, "warning[cilium-owner]"),
        ("kubespray", "no_proxy: a", ONE, "warning[no-proxy]"),
        ("kubespray", "pod_cidr: 10.0.0.0/8", ONE, "error[network-overlap]"),
        (
            "kubespray",
            "pod_cidr: 10.1.0.0/16\nservice_cidr: 2001:db8::/112",
            ONE,
            "error[bad-network]",
        ),
        ("kubespray", "kube_service_addresses: 10.233.0.1/18", ONE, "error[bad-network]"),
        ("kubespray", "https_proxy: a b", ONE, "error[bad-proxy]"),
        ("origin", "openshift_portal_net: 172.30.0.1/16", ONE, "error[bad-network]"),
        ("origin", "pod_cidr: 172.16.0.0/14", ONE, "warning[docker-bridge]"),
        ("k3s", "api_port: 7443", ONE, "warning[two-ports]"),
        ("k3s", "", with_balancer, "error[unsupported-role]"),
        ("k3s", "", with_node, "error[bad-endpoint]"),
        ("k3s", "api_endpoint: https://m1:6443", ONE, "error[bad-endpoint]"),
        ("k3s", "server_config_yaml: {a: b}", ONE, "warning[wrong-type]"),
        ("k3s", "server_config_yaml: '{a: b}'\npod_cidr: 10.1.0.0/16", ONE, "error[cannot-merge]"),
        ("k3s", "extra_server_args: --cluster-cidr=10.2.0.0/16", ONE, "warning[two-ranges]"),
        (
            "k3s",
            "server_config_yaml: 'cluster-cidr: 10.2.0.0/16'\npod_cidr: 10.1.0.0/16",
            ONE,
            "error[two-ranges]",
        ),
        (
            "k3s",
            "extra_server_args: --node-label node-role.kubernetes.io/a=b",
            ONE,
            "warning[role-label]",
        ),
    ] {
        let outcome = sandbox(variant, &format!("{settings}\n{hosts}")).run(&["validate"]);
        outcome.exits(finding.starts_with("error").into()).says(finding);
    }
}
