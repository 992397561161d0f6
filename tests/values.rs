//! Values on their way through the real Ansible: random ones come back unchanged, and credentials
//! stay hidden.

mod common;

use common::{Outcome, Sandbox};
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

/// A folder whose playbooks can use `bash_step`, with none of the role's scripts.
fn with_steps() -> Sandbox {
    let role = concat!(env!("CARGO_MANIFEST_DIR"), "/playbooks/roles/kubernetes");
    let sandbox = Sandbox::new();
    for plugin in ["action_plugins/bash_step.py", "library/bash_step.py"] {
        sandbox.write(plugin, std::fs::read(format!("{role}/{plugin}")).unwrap());
    }
    for library in [
        "lib.sh",
        "lib-packages.sh",
        "lib-resolver.sh",
        "lib-runtime.sh",
        "lib-inotify.sh",
        "lib-apparmor.sh",
    ] {
        sandbox.write(&format!("files/{library}"), "");
    }
    sandbox
}

/// Ansible writes a step's script into the module's own source.
#[test]
fn a_step_gets_its_script_and_inputs_unchanged_and_a_check_runs_none() {
    let text = "\"\"\" ' \\\" \\\\ \\n \\u00e9 é 日本 {{ 1 }} $HOME \t\\\n\"\"\"\"";
    let sandbox = with_steps();
    sandbox.write("text", text);
    sandbox.write(
        "files/copy.sh",
        format!(
            r#"cat >copy <<'E'
{text}
E
printf '<%s>' "$USUAL" "$TEXT" "${{LIST[@]}}" "${{EMPTY[@]}}" "${{NOTHING?}}" "$FLAG" >inputs
printf '\377'"#
        ),
    );
    sandbox.write(
        "play.yml",
        r#"- hosts: localhost
  gather_facts: false
  vars: {kube_step_inputs: {USUAL: "{{ inventory_hostname }}"}, text: "{{ lookup('file', 'text') }}"}
  tasks:
    - bash_step:
        script: copy.sh
        inputs: {TEXT: "{{ text }}", LIST: ["{{ text }}", 2, ""], EMPTY: [], NOTHING: null, FLAG: true}
"#,
    );
    let play = |flags: &[&str]| {
        Outcome::of(sandbox.program("ansible-playbook").arg("play.yml").args(flags)).success();
    };
    play(&["--check"]);
    assert!(!sandbox.path("copy").exists());
    play(&[]);
    assert_eq!(sandbox.read("copy"), format!("{text}\n"));
    assert_eq!(sandbox.read("inputs"), format!("<localhost><{text}><{text}><2><><><True>"));
}

/// The tasks run without their role, so a harmless script stands in for the real one, as does
/// `ssh`.
#[test]
fn the_tasks_that_carry_credentials_hide_them_but_not_why_they_failed() {
    let project = env!("CARGO_MANIFEST_DIR");
    let sandbox = with_steps();
    for file in ["runtime.sh", "proxy.sh", "containerd.service", "cluster.yml.j2", "proxy.env.j2"] {
        let folder = if file.ends_with(".j2") { "templates" } else { "files" };
        sandbox.write(&format!("{folder}/{file}"), r#"eval "$DOES""#);
    }
    sandbox.write("ssh", "#!/bin/sh\nexit 255\n");
    std::fs::set_permissions(
        sandbox.path("ssh"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    sandbox.write(
        "hosts.yml",
        r#"all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    kube_wants_proxy: true
    kube_runtime_inputs: {}
    kube_step_inputs: {DOES: "{{ does }} # hunter22"}
  hosts:
    fine: {does: "echo 'changed: a file'; echo 'ooinstall notice: kept a copy'"}
    failing: {does: "echo 'the disk is full' >&2; exit 1"}
    mistyped: {does: "{{ no_such_variable }}"}
    cut_off: {does: "true", ansible_connection: ssh, ansible_ssh_executable: ./ssh}
"#,
    );
    for tasks in ["runtime", "proxy"] {
        let path = format!("{project}/playbooks/roles/kubernetes/tasks/{tasks}.yml");
        sandbox.write(
            "play.yml",
            format!("- {{hosts: all, gather_facts: false, tasks: [import_tasks: '{path}']}}"),
        );
        sandbox.write("events", "");
        let mut ansible = sandbox.program("ansible-playbook");
        ansible.env("ANSIBLE_CALLBACK_PLUGINS", format!("{project}/src/remote/ansible"));
        ansible.env("OOINSTALL_EVENTS", sandbox.path("events")).env("PYTHONDONTWRITEBYTECODE", "1");
        let run = Outcome::of(ansible.args(["-vvv", "-i", "hosts.yml", "play.yml"])).exits(2);
        assert!(
            !run.stdout.contains("hunter22") && !run.stderr.contains("hunter22"),
            "{}{}",
            run.stdout,
            run.stderr
        );

        let events: Vec<serde_json::Value> =
            sandbox.read("events").lines().map(|line| line.parse().unwrap()).collect();
        let last_word = |host: &str| {
            events
                .iter()
                .rfind(|event| event["host"] == host && event["message"].is_string())
                .map(|event| event["message"].to_string())
        };
        for (host, cause) in [
            ("failing", "the disk is full"),
            ("mistyped", "no_such_variable"),
            ("cut_off", "Failed to connect"),
        ] {
            assert!(
                last_word(host).is_some_and(|message| message.contains(cause)),
                "{tasks}, {host}: {events:?}"
            );
        }
        assert_eq!(
            last_word("fine").as_deref(),
            (tasks == "runtime").then_some(r#""kept a copy""#)
        );
        let tally = &events.last().unwrap()["hosts"]["fine"];
        assert_eq!([&tally["changed"], &tally["failures"]], [1, 0]);
    }
}
