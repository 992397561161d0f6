//! What `validate`, `summary` and `inventory` make of configs, good and bad.

mod common;

use common::{CONFIG, Sandbox};
use serde_json::{Value, json};

const PAIR: &str = "[{connect_to: m, roles: [master, node]}, {connect_to: n, roles: node, node_labels: {region: infra}}]";

fn config(release: &str, variables: &str, hosts: &str) -> Sandbox {
    let (variant, version) = release.split_once(' ').unwrap();
    Sandbox::with_config(&format!(
        "version: v2\nvariant: {variant}\nvariant_version: {version}\ndeployment:\n  {variables}\n  hosts: {hosts}\n"
    ))
}

fn ids(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.run(&["validate", "--format", "json"]);
    let report = report.exits(i32::from(sandbox.run(&["validate"]).code != Some(0))).json();
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        // It depends on the day, and has a test of its own.
        .filter(|finding| finding["id"] != "end-of-life")
        .map(|finding| {
            format!("{} {}", finding["severity"].as_str().unwrap(), finding["id"].as_str().unwrap())
        })
        .collect()
}

fn hostvars(sandbox: &Sandbox) -> Value {
    sandbox.inventory(&[])["_meta"]["hostvars"].clone()
}

#[test]
fn each_mistake_has_its_own_finding_and_no_other() {
    let with = |host: &str| PAIR.replace("}}]", &format!("}}}}, {host}]"));
    let ha = |more: &str| {
        format!(
            "[{{connect_to: 'm[1:3]', roles: [master, node]}}, {{connect_to: n, roles: node}}{more}]"
        )
    };
    let cases = [
        ("origin 3.7", "", PAIR.into(), ""),
        ("origin 1.5", "ansible_ssh_user:", PAIR.into(), ""),
        (
            "origin 3.7",
            "",
            "[{connect_to: m, roles: 'master, node', node_labels: \"{u'region': u'infra'}\"}]"
                .into(),
            "warning no-dedicated-nodes",
        ),
        ("origin 3.7", "", PAIR.replace("region", "zone"), "warning no-infra-node"),
        ("origin 3.7", "", PAIR.replace("[master, node]", "master"), "warning master-not-node"),
        ("origin 3.7", "", with("{connect_to: 'e[1:2]', roles: etcd}"), "warning even-etcd"),
        ("origin 3.7", "", with("{connect_to: N2, roles: node}"), "warning capitals"),
        (
            "origin 3.7",
            "",
            with("{connect_to: o, roles: node, public_hostnme: x}"),
            "warning mistyped-key",
        ),
        (
            "origin 3.7",
            "",
            with("{connect_to: o, roles: node, labels: {a: b}}"),
            "warning mistyped-key",
        ),
        ("kubernetes 1.34.3", "kube_releases_url: x", PAIR.into(), "warning mistyped-key"),
        ("kubernetes 1.34.3", "kube_api_host: api.test", PAIR.into(), ""),
        ("kubernetes 1.34.3", "kube_api_hots: api.test", PAIR.into(), "warning mistyped-key"),
        ("kubernetes 1.34.3", "kube_network: '{{ net }}'", PAIR.into(), "error bad-pod-network"),
        ("kubernetes 1.34.3", "kube_network: !vault x", PAIR.into(), "error bad-pod-network"),
        ("kubernetes 1.34.3", "kube_network: [vxlan]", PAIR.into(), "error bad-pod-network"),
        (
            "kubernetes 1.34.3",
            "roles: {node: {kube_network: '{{ net }}'}}",
            PAIR.into(),
            "error bad-pod-network",
        ),
        ("kubernetes 1.34.3", "kube_api_port: '{{ port }}'", PAIR.into(), ""),
        ("kubernetes 1.34.3", "kube_api_port: !vault x", PAIR.into(), "error bad-value"),
        ("kubernetes 1.34.3", "kube_version: 1.33.4", PAIR.into(), "error two-versions"),
        (
            "origin 3.7",
            "",
            with("{connect_to: o, role: node}"),
            "error no-role,warning mistyped-key",
        ),
        ("origin 3.7", "", with("{connect_to: o, roles: nodes}"), "error unknown-role"),
        ("origin 3.7", "", with("{connect_to: 101, roles: node}"), "error bad-ip"),
        ("origin 3.7", "", with("{connect_to: a b, roles: node}"), "error bad-host-name"),
        (
            "origin 3.7",
            "",
            with("{connect_to: 'o[1:2]', ip: 192.0.2.1, roles: node}"),
            "error duplicate-host",
        ),
        (
            "origin 3.7",
            "",
            with("{connect_to: o, hostname: m, roles: node}"),
            "error duplicate-host",
        ),
        ("origin 3.7", "", with("{connect_to: o, roles: node, preconfigured: 'no'}"), ""),
        (
            "origin 3.7",
            "",
            with("{connect_to: o, roles: node, preconfigured: true}"),
            "error preconfigured-host",
        ),
        (
            "origin 3.7",
            "",
            with("{connect_to: o, roles: node, schedulable: maybe}"),
            "error bad-boolean",
        ),
        (
            "origin 3.7",
            "",
            with("{connect_to: o, roles: node, node_labels: {a: 'b c'}}"),
            "error bad-label",
        ),
        (
            "origin 3.7",
            "",
            with("{connect_to: 's[1:2]', roles: storage}"),
            "error two-storage-hosts",
        ),
        ("origin 3.7", "", with("{connect_to: 172.30.0.5, roles: node}"), "error network-overlap"),
        ("origin 3.7", "password: <fill in>", PAIR.into(), "warning placeholder"),
        ("origin 3.7", "registries: {a, b}", PAIR.into(), "warning map-for-list"),
        ("origin 3.7", "providers: \"[{'name': 'x}]\"", PAIR.into(), "warning text-like-list"),
        ("origin 3.7", "x: {{ y }}", PAIR.into(), "error bad-key"),
        ("origin 3.7", "x: !include y", PAIR.into(), "error unknown-tag"),
        ("origin 3.7", "service_cidr: 10.96.0.1/12", PAIR.into(), "error bad-network"),
        ("origin 3.7", "roles: [master]", PAIR.into(), "error wrong-type"),
        ("origin 3.7", "roles: {masters: {}}", PAIR.into(), "error bad-role-name"),
        ("origin 3.7", "roles: {unused: }", PAIR.into(), ""),
        ("origin 3.7", "ansible_host: -oProxyCommand=x", PAIR.into(), "error bad-host-name"),
        ("origin 3.7", "\tx: 1", PAIR.into(), "error syntax"),
        ("origin 3.7", "", "".into(), "error no-hosts"),
        ("origin 4.1", "", PAIR.into(), "error bad-version"),
        (
            "origin 3.11",
            "openshift_hostname: x",
            with("{connect_to: o, roles: node}"),
            "warning fatal-variable",
        ),
        ("kubernetes 1.34", "", ha(", {connect_to: lb, roles: master_lb}"), ""),
        ("kubernetes 1.34.3", "", ha(""), ""),
        ("kubernetes 1.34.3", "kube_virtual_ip: 192.0.2.100", ha(""), ""),
        ("kubernetes 1.34.3", "kube_virtual_ip:", ha(""), ""),
        ("kubernetes 1.34.3", "kube_virtual_ip: 192.0.2.100/24", ha(""), "error bad-virtual-ip"),
        ("kubernetes 1.34.3", "kube_virtual_ip: '{{ vip }}'", ha(""), "error bad-virtual-ip"),
        ("kubernetes 1.34.3", "kube_virtual_ip: 2001:db8::1", ha(""), "error bad-virtual-ip"),
        ("kubernetes 1.34.3", "kube_virtual_ip: 127.0.0.1", ha(""), "error bad-virtual-ip"),
        ("kubernetes 1.34.3", "kube_virtual_ip: 10.96.0.9", ha(""), "error bad-virtual-ip"),
        ("kubernetes 1.34.3", "kube_virtual_ip: 10.244.0.9", ha(""), "error bad-virtual-ip"),
        (
            "kubernetes 1.34.3",
            "kube_virtual_ip: 192.0.2.9",
            ha(", {connect_to: 192.0.2.9, roles: node}"),
            "error bad-virtual-ip",
        ),
        (
            "kubernetes 1.34.3",
            "",
            ha(", {connect_to: o, roles: node, kube_virtual_ip: 192.0.2.9}"),
            "error bad-virtual-ip",
        ),
        (
            "kubernetes 1.34.3",
            "kube_virtual_ip: 192.0.2.9",
            ha(", {connect_to: lb, roles: master_lb}"),
            "warning two-addresses",
        ),
        ("kubernetes 1.34.3", "kube_local_balancer_port: 6443", ha(""), "error bad-value"),
        ("kubernetes 1.34.3", "kube_local_balancer_port: '{{ port }}'", ha(""), "error bad-value"),
        ("kubernetes 1.32.0", "", PAIR.into(), "error bad-version"),
        ("kubernetes 1.99.0", "", PAIR.into(), "warning untested-version"),
        ("kubernetes 1.34.3", "", with("{connect_to: e, roles: etcd}"), "error unsupported-role"),
        (
            "kubernetes 1.34.3",
            "",
            with("{connect_to: s, roles: storage}"),
            "error unsupported-role",
        ),
        ("kubernetes 1.37", "kube_network: vxlan", PAIR.into(), ""),
        ("kubernetes 1.99.0", "", PAIR.into(), "warning untested-version"),
        ("kubernetes 1.37", "kube_network_mtu: large", PAIR.into(), "error bad-value"),
        ("kubernetes 1.37", "containerd_version: v2.3.5", PAIR.into(), "error bad-value"),
        ("kubernetes 1.37", "kube_vxlan_port: '{{ port }}'", PAIR.into(), ""),
        ("kubernetes 1.34.3", "kube_network: manifest", PAIR.into(), "error bad-pod-network"),
        ("kubernetes 1.34.3", "pod_cidr: 10.244.0.0/24", PAIR.into(), "warning small-pod-range"),
    ];
    for (release, variables, hosts, expected) in cases {
        assert_eq!(
            ids(&config(release, variables, &hosts)).join(","),
            expected,
            "{release} {variables} {hosts}"
        );
    }
}

#[test]
fn no_variable_of_the_built_in_variant_is_taken_for_a_slip() {
    let source = include_str!("../src/variants/kubernetes/blueprint/variables.rs");
    let (read, _) = source.split_once("const PORT").unwrap();
    let name = regex_lite::Regex::new(r#""([a-z]+_[a-z_]+)""#).unwrap();
    let names: std::collections::BTreeSet<_> =
        name.captures_iter(read).map(|found| format!("{}: x", &found[1])).collect();
    assert!(names.contains("kube_no_proxy: x"));
    let ids = ids(&config("kubernetes 1.34.3", &Vec::from_iter(names).join("\n  "), PAIR));
    assert!(!ids.contains(&"warning mistyped-key".to_owned()), "{ids:?}");
}

#[test]
fn a_host_that_is_named_like_a_group_is_warned_of_at_its_line() {
    for (variant, host, is_warned_of) in [
        ("k3s", "connect_to: agent", true),
        ("k3s", "connect_to: agent.test", false),
        ("kubernetes", "connect_to: agent", false),
        ("kubernetes", "connect_to: masters", true),
        ("kubernetes", "connect_to: etcd", true),
        ("kubernetes", "connect_to: all", true),
        ("kubernetes", "connect_to: gpu", true),
        ("kubernetes", "connect_to: 192.0.2.1, hostname: masters", false),
        ("kubespray", "connect_to: 192.0.2.1, hostname: gpu", true),
    ] {
        let hosts =
            format!("  - {{connect_to: m, roles: [master, node]}}\n  - {{{host}, roles: node}}\n");
        let sandbox = Sandbox::with_config(&format!(
            "version: v2\nvariant: {variant}\ndeployment:\n  roles: {{gpu: }}\n  hosts:\n{hosts}"
        ));
        let report = sandbox.run(&["validate", "--format", "json"]).success().json();
        let warning = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|found| found["id"] == "host-named-like-group");
        assert_eq!(
            warning.map(|found| &found["line"]),
            is_warned_of.then_some(&json!(7)),
            "{variant} {host}"
        );
    }
}

#[test]
fn no_name_and_no_key_like_it_is_an_error() {
    let long = format!("name: {}", "a".repeat(64));
    for (line, expected) in [
        ("name: prod-1.eu", ""),
        ("name: 2024", ""),
        ("name:", ""),
        ("Name: OpenShift Installer Configuration", ""),
        ("name: my cluster", "warning bad-cluster-name"),
        ("name: ../prod", "warning bad-cluster-name"),
        ("name: '{{ x }}'", "warning bad-cluster-name"),
        ("name: {first: a}", "warning bad-cluster-name"),
        ("name: !vault x", "warning bad-cluster-name"),
        (&long, "warning bad-cluster-name"),
        ("names: [a]", "warning unknown-key"),
        ("game: a", "warning unknown-key"),
        ("NAME: a", "warning unknown-key"),
    ] {
        let sandbox = config("origin 3.7", "", PAIR);
        sandbox.write(CONFIG, format!("{line}\n{}", sandbox.read(CONFIG)));
        assert_eq!(ids(&sandbox).join(","), expected, "{line}");
        if expected.ends_with("bad-cluster-name") {
            sandbox
                .run(&["validate"])
                .says("has no effect")
                .says("installer.cfg.yml:1:1")
                .says("up to 63 letters");
        }
    }
}

#[test]
fn an_edit_past_the_limit_of_hosts_names_that_limit() {
    let sandbox = config("origin 3.7", "", &PAIR.replace("to: n", "to: 'n[1:49999]'"));
    let before = sandbox.read(CONFIG);
    sandbox.run(&["-u", "scaleup", "more", "--gen-inventory"]).exits(1).says("the limit is 50,000");
    assert_eq!(sandbox.read(CONFIG), before);
}

#[test]
fn findings_read_like_a_compiler_s_and_come_all_at_once() {
    let sandbox = Sandbox::with_config(
        "version: v2\nvariant: orign\ndeployment:\n  hosts:\n    - {connect_to: é, roles: mastr, token: hunter22}\n",
    );
    let expected = "\
error[unknown-variant]: unknown variant `orign`
 --> installer.cfg.yml:2:10
  |
2 | variant: orign
  |          ^^^^^
  help: did you mean `origin`?
";
    let outcome = sandbox
        .run(&["validate"])
        .exits(1)
        .says(expected)
        .says("installer.cfg.yml:5:30")
        .says("did you mean `master`?")
        .says("4 errors in");
    assert!(!outcome.stderr.contains("hunter22"));
}

#[test]
fn a_file_that_is_no_config_is_refused_with_its_cause() {
    for (text, cause) in [
        (&b"version: v9\n"[..], "format `v9`"),
        (b"[masters]\nm1\n", "not valid YAML"),
        (b"- a\n", "installer.cfg.yml import"),
        (b"```yaml\nversion: v2\n```\n", "delete the ``` lines"),
        (b"version:\xc2\xa0v2\nvariant: origin\n", "non-breaking spaces"),
        (b"deployment: {ansible_ssh_user: root.}\n", "`root.` is not a login name"),
        (b"version: v2\nvariant: origin\nhosts: []\n", "does not belong at the top level"),
        (b"version: v2\nsite: Z\xfcrich\n", "installer.cfg.yml:2:8"),
        (b"version: v2\n---\nversion: v2\n", "one document"),
        (
            b"version: v1\nvariant: origin\nhosts: [{hostname: a, master: true}]\n",
            "no `connect_to`",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(CONFIG, text);
        sandbox.run(&["inventory"]).exits(1).says(cause);
    }
    let sandbox = Sandbox::new();
    sandbox.run(&["-u", "install"]).exits(1).says("no such file").says("installer.cfg.yml import");
    assert_eq!(std::fs::read_dir(sandbox.root()).unwrap().count(), 0);
}

#[test]
fn a_file_past_a_limit_is_refused_briefly_and_in_bounded_memory() {
    let doubling: String =
        (1..40).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1)).collect();
    let wide = |item: &str| format!("a: &a {item}\nb: [{}]\n", "*a, ".repeat(10_000));
    let host = |keys: &str| {
        format!(
            "version: v2\nvariant: origin\ndeployment:\n  hosts:\n  - {{roles: [master, node], {keys}}}\n"
        )
    };
    for (text, limit) in [
        (format!("a0: &a0 x\n{doubling}"), "1,000,000 values"),
        (wide(&format!("[{}]", "x, ".repeat(10_000))), "1,000,000 values"),
        (wide(&"x".repeat(200_000)), "64 MiB"),
        (format!("a: {}", "[".repeat(50_000)), "64 levels"),
        (format!("a:\n{}x", "- ".repeat(50_000)), "64 levels"),
        (format!("a: [{}]", "x,".repeat(8_000_000)), "1,000,000 values"),
        (
            host(&format!(
                "connect_to: m, node_labels: \"{}\"",
                "{'a': ".repeat(500) + &"}".repeat(500)
            )),
            "64 levels",
        ),
        (host("connect_to: 'a[1:999]b[1:999]'"), "50,000"),
        (host("connect_to: 'a[1:[2:3]]'"), "one level of brackets"),
        (host(&format!("connect_to: 'a[1:40000]', x: {}", "x".repeat(100_000))), "64 MiB"),
        ("#".repeat(33 << 20), "32 MiB"),
    ] {
        let sandbox = Sandbox::with_config(&text);
        let mut capped = sandbox.program("sh");
        capped.args([
            "-c",
            r#"ulimit -v 500000 && exec "$@""#,
            "sh",
            env!("CARGO_BIN_EXE_ooinstall"),
            "-c",
            CONFIG,
            "validate",
        ]);
        let outcome = common::Outcome::of(&mut capped).exits(1).says(limit);
        assert!(outcome.stderr.len() < 1500, "{}", outcome.stderr);
    }
}

#[test]
fn utf_16_from_windows_reads_the_same() {
    let sandbox = config("origin 3.7", "site: Zürich", PAIR);
    let clean = sandbox.run(&["inventory"]).success().stdout;
    sandbox.write(
        CONFIG,
        format!("\u{feff}{}", sandbox.read(CONFIG))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!(sandbox.run(&["inventory"]).success().stdout, clean);
}

#[test]
fn what_the_user_sets_wins_over_what_is_derived() {
    let variables = "deployment_type: online\n  openshift_hostname_check: true\n  ansible_ssh_user: deploy\n  roles: {master: {openshift_schedulable: true, zero: 0}}";
    let hosts = "[{connect_to: m, roles: [master, node]}, {connect_to: 'n:2222', roles: node, ansible_user: root}, {connect_to: lb, hostname: api, roles: master_lb}]";
    let sandbox = config("origin 3.7", variables, hosts);
    let found = hostvars(&sandbox);
    for (host, name, value) in [
        ("m", "openshift_deployment_type", json!("online")),
        ("m", "openshift_hostname_check", json!(true)),
        ("m", "openshift_schedulable", json!(true)),
        ("m", "zero", json!(0)),
        ("m", "ansible_become", json!(true)),
        ("m", "ansible_connection", Value::Null),
        ("m", "openshift_master_cluster_public_hostname", json!("api")),
        ("n", "ansible_ssh_user", json!("root")),
        ("n", "ansible_become", Value::Null),
        ("n", "ansible_port", json!(2222)),
    ] {
        assert_eq!(found[host][name], value, "{host}: {name}");
    }
    assert_eq!(
        sandbox.run(&["summary", "--format", "json"]).json()["hosts"][0]["schedulable"],
        true
    );
}

#[test]
fn from_3_10_other_labels_travel_in_a_generated_node_group() {
    let found =
        &hostvars(&config("origin 3.11", "", &PAIR.replace("infra}", "infra, zone: 1}")))["n"];
    let group = found["openshift_node_groups"]
        .as_array()
        .unwrap()
        .iter()
        .find(|group| group["name"] == found["openshift_node_group_name"])
        .unwrap();
    assert_eq!(group["labels"], json!(["node-role.kubernetes.io/infra=true", "zone=1"]));
}

#[test]
fn a_summary_of_500_hosts_fits_a_screen() {
    let hosts = "[{connect_to: 'm[1:5]', roles: [master, node]}, {connect_to: 'w[001:494]', roles: node}, {connect_to: lb, roles: master_lb, preconfigured: true}]";
    let expected = "\
kubernetes 1.34.3

  m[1:5]      control plane, etcd
  w[001:494]  worker
  lb          balancer (preconfigured)

500 hosts: 5 in the control plane, 5 etcd members, 494 workers. Pods run on 494.
The control plane survives the loss of 2 hosts.
";
    assert_eq!(config("kubernetes 1.34.3", "", hosts).run(&["summary"]).success().stdout, expected);
    config("kubernetes 1.34.3", "", &hosts.replace("w[001:494]", "w1"))
        .run(&["summary"])
        .prints("Your pods do not: they have only one host to run on.");
    config("origin 3.6", "", PAIR)
        .run(&["summary"])
        .prints("m  master, node (unscheduled), etcd (embedded)")
        .prints("survives no loss");
}

#[test]
fn the_users_own_templates_see_the_host_model_and_can_quote() {
    let sandbox = config("origin 3.7", "motd: it's 3.10", PAIR);
    sandbox.write("own.j2", "{% for host in hosts if host.dedicated %}\n{{ host.name }} m={{ vars.motd|ini_host }} {{ host.labels|yaml }} {{ vars.motd|shell }}\n{% endfor %}\n");
    assert_eq!(
        sandbox.run(&["inventory", "--template", "own.j2"]).success().stdout,
        "n m='\"it\\x27s 3.10\"' {region: infra} \"it's 3.10\"\n"
    );
    sandbox.write("own.j2", "{{ totals.nodes }}\n{{ totals.nodez }}\n");
    sandbox.run(&["summary", "--template", "own.j2"]).exits(1).says("own.j2:2:").says("undefined");
}
