//! The questions that set a variant's own variables.

use crate::common::CONFIG;
use crate::*;

const WITH_CHART: &str = "\
version: v2
variant: kubernetes
deployment:
  kubeadm_cluster_config:
    apiServer:
      extraArgs: [{name: v, value: '2'}]  # while we debug
  kube_addons:
    # Our shop.
    - {name: web, chart: web, repository: 'https://charts.example.com', version: 1.0.0}
  hosts:
    - {connect_to: m1, roles: [master, node]}
";

#[test]
fn the_pod_network_is_left_to_the_install_unless_one_is_chosen() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "--control-plane m1");
    save(&mut terminal);
    terminal.sees("Pod network auto").sees("Download mirror none").sees("Add-ons none");
    assert!(!sandbox.read(CONFIG).contains("kube_network"));

    save(change(&mut init(&sandbox, ""), "Pod network").choose(NETWORK, "calico"));
    assert_holds(&sandbox.read(CONFIG), &["kube_network: calico"]);
    save(change(&mut init(&sandbox, ""), "Pod network").choose(NETWORK, "auto"));
    assert!(!sandbox.read(CONFIG).contains("kube_network"));
}

#[test]
fn the_review_adds_names_mirrors_and_manifests_and_keeps_what_is_there() {
    let sandbox = Sandbox::with_config(WITH_CHART);
    sandbox.write("My_App.yaml", "{}");
    let mut terminal = init(&sandbox, "");
    change(&mut terminal, "More API names").answer("other names", "api.example.com, 192.0.2.9");
    change(&mut terminal, "Download mirror")
        .answer("Which mirror", "mirror.example.com")
        .sees("with its https://")
        .answer("Which mirror", "https://mirror.example.com");
    change(&mut terminal, "Add-ons").answer("[web]", "web absent.yaml").sees("absent.yaml");
    save(terminal.answer("[web]", "web My_App.yaml"));
    assert_holds(
        &sandbox.read(CONFIG),
        &[
            "# while we debug",
            "# Our shop.",
            "certSANs",
            "192.0.2.9",
            "https://mirror.",
            "chart: web",
            "my-app",
        ],
    );

    save(change(&mut init(&sandbox, ""), "More API names").answer("other names", "none"));
    let config = sandbox.read(CONFIG);
    assert!(!config.contains("certSANs") && config.contains("# while we debug"), "{config}");
}

#[test]
fn each_has_a_flag_that_is_checked() {
    let sandbox = Sandbox::new();
    let run = |flags: &str| {
        sandbox.run(&Vec::from_iter(format!("-u init --control-plane m1 {flags}").split(' ')))
    };
    run("--pod-network weave").exits(1).says("bad-pod-network");
    run("--api-name https://a.test").exits(1).says("bad-host-name");
    run("--variant k3s --mirror https://a.test").exits(1).says("--mirror does not apply");
    run("--pod-network bridge --api-name a.test --api-name b.test --image-mirror r.test/k8s")
        .success();
    assert_holds(&sandbox.read(CONFIG), &["bridge", "a.test", "b.test", "r.test/k8s"]);
}

#[test]
fn the_registry_login_is_asked_for_and_its_password_never_shown() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "--variant openshift-enterprise --master m1");
    terminal.defaults_until("Red Hat's registry").answer("Red Hat's registry", "1234|robot");
    save(terminal.answer("The password of", "open {{ sesame"));
    assert!(!terminal.raw_output().contains("sesame"));
    sandbox.run(&["validate"]).success().never_says("no-registry-login");
    assert_holds(&sandbox.read(CONFIG), &["1234|robot", "!unsafe", "open {{ sesame"]);
}

#[test]
fn a_manifest_is_found_from_where_it_was_typed_and_can_be_named() {
    let sandbox = Sandbox::new();
    for file in ["my apps/web.yaml", "prod/own.yaml"] {
        sandbox.write(file, "{}");
    }
    let mut command = sandbox.program(env!("CARGO_BIN_EXE_ooinstall"));
    command.args(["-u", "-c", "prod/c.yml", "init", "--control-plane", "m1"]);
    for addon in ["my apps/web.yaml", "prod/own.yaml", "cd=https://a.test/install.yaml?v=1"] {
        command.args(["--addon", addon]);
    }
    crate::common::Outcome::of(&mut command).success();
    let whole_path = sandbox.path("my apps/web.yaml").display().to_string();
    assert_holds(&sandbox.read("prod/c.yml"), &[&whole_path, "manifest: own.yaml", "name: cd"]);
}
