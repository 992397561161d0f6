//! Values on their way through the real Ansible: random ones come back unchanged, and credentials
//! stay hidden.

mod common;

use common::Sandbox;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Map, Value, json};

const TRAPS: [&str; 34] = [
    "",
    " ",
    "3.10",
    "True",
    "true",
    "yes",
    "no",
    "y",
    "None",
    "null",
    "~",
    "010",
    "0x1F",
    "1_000",
    "1e3",
    "1,2",
    "a#b",
    "a #b",
    "it's",
    "a\\b",
    "[1, 2]",
    "{'a': 1}",
    "1:30",
    "52:54:00:12:34:56",
    "2024-01-02",
    "=",
    "<<",
    "*x",
    "@a",
    "192.0.2.1",
    "192.0.2.0/24",
    "a\n[masters]\nb\n",
    "u'x'",
    "\u{2028}\u{85}\u{1f600}",
];

fn texts() -> impl Strategy<Value = String> {
    prop_oneof![
        prop::sample::select(&TRAPS[..]).prop_map(String::from),
        "[ -~\n\t]{0,12}",
        "[a-z_/.@+0-9-]{1,6}",
        "([ a-z#:]{0,4}\n){2,3}",
        any::<String>(),
        "(?s).{0,5}"
    ]
}

fn values() -> impl Strategy<Value = Value> {
    let floats =
        (-9_999_999..9_999_999).prop_map(|thousandths| json!(f64::from(thousandths) / 1000.0));
    let scalar = prop_oneof![1 => Just(Value::Null), 1 => any::<bool>().prop_map(Value::from), 1 => any::<i64>().prop_map(Value::from), 1 => floats, 8 => texts().prop_map(Value::from)];
    scalar.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((texts(), inner), 0..4)
                .prop_map(|pairs| Map::from_iter(pairs).into())
        ]
    })
}

/// JSON is YAML, once the characters that YAML does not allow in a file are escaped.
fn as_yaml(value: &Value) -> String {
    value
        .to_string()
        .chars()
        .map(|c| {
            if (' '..='~').contains(&c) {
                c.to_string()
            } else {
                format!("\\U{:08x}", u32::from(c))
            }
        })
        .collect()
}

#[test]
fn random_values_survive_at_every_level() {
    let mut runner = TestRunner::deterministic();
    let mut draw = |prefix: &str| -> Map<String, Value> {
        (0..400)
            .map(|at| (format!("{prefix}{at}"), values().new_tree(&mut runner).unwrap().current()))
            .collect()
    };
    let (shared, of_role, own) = (draw("shared"), draw("role"), draw("own"));
    let (mut deployment, mut host) = (shared.clone(), own.clone());
    host.extend([("connect_to".into(), json!("a")), ("roles".into(), json!(["master", "node"]))]);
    deployment
        .extend([("hosts".into(), json!([host])), ("roles".into(), json!({"node": of_role}))]);
    let sandbox = Sandbox::with_config(&as_yaml(
        &json!({"version": "v2", "variant": "origin", "deployment": deployment}),
    ));

    for format in ["ini", "yaml"] {
        let listing = sandbox.inventory(&["--format", format]);
        for (name, value) in shared.iter().chain(&of_role).chain(&own) {
            assert_eq!(&listing["_meta"]["hostvars"]["a"][name], value, "{name} in {format}");
        }
    }
}

#[test]
fn what_ini_cannot_hold_goes_to_yaml_or_is_refused() {
    let config = "version: v2\nvariant: origin\ndeployment:
  literal: !unsafe '{{ 1 + 1 }}'
  jinja: '{{ 1 + 1 }}'
  proxy_http: 'http://me:{{x}}@proxy.example.com'
  hosts: [{connect_to: a, roles: [master, node], ansible_connection: local}]";
    let sandbox = Sandbox::with_config(config);
    let refused = sandbox
        .run(&["inventory", "--format", "ini"])
        .exits(1)
        .says("`literal` holds")
        .says("--format yaml");
    assert_eq!(refused.stdout, "");

    sandbox.run(&["inventory", "-o", "hosts"]).success();
    let show = [
        "-i",
        "hosts",
        "a",
        "-e",
        "ansible_become=false",
        "-m",
        "debug",
        "-a",
        "msg='{{ literal }} | {{ jinja }} | {{ openshift_http_proxy }}'",
    ];
    common::Outcome::of(sandbox.program("ansible").args(show))
        .success()
        .prints("{{ 1 + 1 }} | 2 | http://me:{{x}}@proxy.example.com");
}
