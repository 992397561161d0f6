//! What a dry run shows of the hosts' files.

use super::*;

#[test]
fn a_dry_run_shows_each_change_once_with_the_hosts_that_get_it() {
    let operator = installed("m1 w1 w2");
    add(&operator, "containerd_config: {oom_score: -7}");
    let said = operator.run("apply --dry-run --format json").succeeds();
    assert_eq!(said.effects, [""; 0]);
    let report = said.json();
    let [file] = &report["files"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(file["path"], "/etc/containerd/config.toml");
    assert_eq!(file["hosts"].as_array().unwrap().len(), 3);
    operator.run("apply --dry-run").says_in_order(&["config.toml", "+\"oom_score\" = -7"]);
}

#[test]
fn a_json_document_shows_only_the_fields_that_change() {
    let operator = installed("m1");
    add(&operator, "kubelet_config: {maxPods: 77}");
    let said = operator.run("apply --dry-run").succeeds().says("+ \"maxPods\": 77");
    said.never_says("+{");
}

#[test]
fn neither_the_old_secret_nor_the_new_one_is_shown() {
    let operator = Operator::new(World::new(), "m1 w1");
    operator.write("key", "shipped-word");
    add(&operator, "kube_files: [{src: key, dest: /etc/key}]");
    add(&operator, "proxy_https: 'http://me:old-word@proxy.sim.test:3128'");
    let registry = "{url: 'https://r.sim.test', username: me, password: old-word}";
    add(&operator, &format!("containerd_registries: {{r.sim.test: {registry}}}"));
    let said = operator.run("install --dry-run").succeeds().says("/etc/key").says("config.toml");
    said.never_says("-word");

    operator.run("install").succeeds();
    operator.write(operator.file, &operator.config().replace("old-word", "new-word"));
    for format in ["text", "json"] {
        let said = operator.run(&format!("apply --dry-run --format {format}")).succeeds();
        said.says("config.toml").never_says("-word");
    }
}
