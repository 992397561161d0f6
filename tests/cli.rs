//! What every command shares: its help, its old spellings, its result and its suggestions.

mod common;

use common::{CONFIG, Outcome, Sandbox};

const ONE_HOST: &str = "version: v2\nvariant: kubernetes\ndeployment:\n  hosts: [{connect_to: m1, roles: [master, node]}]\n";
const CHANGING: [&str; 11] = [
    "install",
    "scaleup w1",
    "remove w1",
    "upgrade",
    "apply",
    "reboot",
    "renew-certs",
    "restore m1:/a",
    "uninstall",
    "backup",
    "adopt !",
];

fn run(sandbox: &Sandbox, line: &str) -> Outcome {
    sandbox.run(&Vec::from_iter(line.split(' ')))
}

#[test]
fn a_commands_help_shows_only_its_own_options_and_it_accepts_the_rest() {
    let sandbox = Sandbox::with_config(ONE_HOST);
    for (command, shown, hidden) in [
        ("validate", "--configuration", "--ssh-timeout"),
        ("schema", "--help", "--configuration"),
        ("status", "--timeout", "--install-ansible"),
        ("reboot", "--batch", "--ansible-arg"),
        ("scaleup", "--taint", "--force-drain"),
        ("remove", "--force-drain", "--unidentified-nodes"),
        ("install", "-f, --force", "--batch"),
        ("apply", "--overwrite-inventory", "-f, --force"),
        ("preflight", "--ansible-playbook-directory", "--no-verify"),
        ("adopt", "--skip-check", "--ansible-arg"),
    ] {
        sandbox.run(&[command, "--help"]).success().prints(shown).never_says(hidden);
    }
    run(&sandbox, "validate --ssh-timeout 3 --no-verify").success();
    run(&sandbox, "-u scaleup w1 --gen-inventory --force-drain --batch 2").success();
}

#[test]
fn the_old_flags_mean_what_the_new_ones_do() {
    let config_from = |lines: [&str; 2]| {
        let sandbox = Sandbox::new();
        for line in lines {
            run(&sandbox, line).success();
        }
        sandbox.read(CONFIG)
    };
    assert_eq!(
        config_from([
            "-u init --master m1 --node w1",
            "-u scaleup --control-plane m2 m3 --gen-inventory"
        ]),
        config_from([
            "-u init --control-plane m1 --worker w1",
            "-u scaleup --control-plane m2 m3 --gen-inventory"
        ]),
    );
    let sandbox = Sandbox::new();
    run(&sandbox, "upgrade --latest-minor --next-major")
        .exits(2)
        .says("'--latest-patch' cannot be used with '--next-minor'");
}

#[test]
fn a_changing_command_that_is_refused_still_gives_its_result_as_json() {
    let sandbox = Sandbox::with_config(&ONE_HOST.replace("node", "worker"));
    for command in CHANGING {
        let result = run(&sandbox, &format!("-u {command} --format json")).exits(1).json();
        let first = &result["errors"][0];
        assert_eq!(result["result"], "failed", "{command}");
        if command.starts_with("adopt") {
            assert_eq!(first["id"], "bad-host-name");
        } else {
            assert_eq!(
                (&first["id"], &first["line"]),
                (&"unknown-role".into(), &4.into()),
                "{command}"
            );
            assert_eq!(first["fix"], "did you mean `node`?");
            assert_eq!(result["errors"][1]["id"], "failed");
        }
    }
    sandbox.write(CONFIG, ONE_HOST);
    let result = run(&sandbox, "-u install --gen-inventory --format json").success().json();
    assert_eq!(result, serde_json::json!({"result": "done", "errors": []}));
}

#[test]
fn a_suggested_command_leads_to_the_same_config_when_it_is_pasted() {
    let sandbox = Sandbox::new();
    let program = env!("CARGO_BIN_EXE_ooinstall");
    let said =
        Outcome::of(sandbox.program(program).args(["-c", "our prod's.yml", "validate"])).exits(1);
    let suggested = said.stderr.split('`').find(|part| part.ends_with(" init")).unwrap();
    let script =
        format!("ooinstall() {{ '{program}' \"$@\"; }}; {suggested} -u --control-plane m1");
    Outcome::of(sandbox.program("sh").args(["-c", &script])).success();
    assert!(sandbox.path("our prod's.yml").exists());
}

#[test]
fn the_summary_has_each_variants_words_and_its_json_has_one_set() {
    let hosts = "[{connect_to: m1, roles: [master, node]}, {connect_to: 'a[1:20]', roles: node}, \
                 {connect_to: 'b[1:20]', roles: node, node_labels: {zone: b}}, {connect_to: c, roles: node}]";
    let config = format!("version: v2\nvariant: kubernetes\ndeployment:\n  hosts: {hosts}\n");
    let sandbox = Sandbox::with_config(&config);
    let summary = run(&sandbox, "summary").success().never_says("master").never_says("dedicated");
    let rows: Vec<_> = summary.stdout.lines().skip(2).take(4).collect();
    assert_eq!(
        rows,
        [
            "  m1       control plane, etcd",
            "  a[1:20]  worker",
            "  c        worker",
            "  b[1:20]  worker               zone=b",
        ]
    );
    let parts = &run(&sandbox, "summary --format json").json()["hosts"][0]["parts"];
    assert_eq!(*parts, serde_json::json!(["master", "node (unscheduled)", "etcd (member)"]));
    sandbox.write(CONFIG, config.replace("kubernetes", "origin"));
    run(&sandbox, "summary").success().prints("node (dedicated)");
}

#[test]
fn a_typed_login_must_be_that_of_a_host_that_is_there_and_is_kept_for_a_new_one() {
    let with_user = "roles: [master, node], ansible_user: deploy";
    let sandbox = Sandbox::with_config(&ONE_HOST.replace("roles: [master, node]", with_user));
    run(&sandbox, "-u scaleup root@m1 --gen-inventory").exits(1).says("another login");
    run(&sandbox, "-u scaleup deploy@m1 root@w1 admin@w2 --gen-inventory").success();
    let config = sandbox.read(CONFIG);
    assert!(config.contains("ansible_ssh_user: admin") && !config.contains("root"), "{config}");
}
