//! Answers given as flags.

use crate::common::{CONFIG, Outcome};
use crate::*;

fn unattended(sandbox: &Sandbox, flags: &str) -> Outcome {
    Outcome::of(sandbox.command(&["-u", "init"]).args(flags.split_whitespace()))
}

#[test]
fn a_master_is_enough() {
    let sandbox = Sandbox::new();
    unattended(&sandbox, "--master m1")
        .success()
        .prints("kubernetes 1.")
        .says("Next: ooinstall -c");
    assert_eq!(hosts(&sandbox), ["m1 master+node"]);
    assert!(sandbox.path("hosts").exists() && !sandbox.path(DRAFT).exists());
}

#[test]
fn none_leaves_an_answer_empty_as_at_the_prompt() {
    let sandbox = Sandbox::new();
    unattended(&sandbox, "--variant origin --master m1 --lb none --storage none --proxy-http none")
        .success();
    assert!(!sandbox.read(CONFIG).contains("none"), "{}", sandbox.read(CONFIG));
}

#[test]
fn every_flag_reaches_the_inventory() {
    let sandbox = Sandbox::new();
    let flags = "--variant origin --variant-version 3.9 --variant-subtype registry --ssh-user deploy \
        --master m[1:2] --master m3 --node m1,n[1:2] --node n3 --lb api.test --lb-preconfigured --storage nfs.test \
        --infra n1 --containerized --cluster-name console.test --subdomain apps.test --pod-cidr 10.4.0.0/14 \
        --service-cidr 10.8.0.0/16 --proxy-http http://a.test:1 --proxy-https http://b.test:2 --proxy-exclude .c.test";
    unattended(&sandbox, flags).success();
    assert_eq!(
        hosts(&sandbox)[2..],
        [
            "m3 master+node",
            "n1 node",
            "n2 node",
            "n3 node",
            "api.test master_lb",
            "nfs.test storage"
        ]
    );
    let inventory = sandbox.ansible_reads("hosts");
    let vars = &inventory["_meta"]["hostvars"]["n1"];
    for (name, value) in [
        ("deployment_subtype", "registry"),
        ("ansible_ssh_user", "deploy"),
        ("openshift_master_cluster_hostname", "console.test"),
        ("openshift_master_cluster_public_hostname", "console.test"),
        ("openshift_master_default_subdomain", "apps.test"),
        ("osm_cluster_network_cidr", "10.4.0.0/14"),
        ("openshift_portal_net", "10.8.0.0/16"),
        ("openshift_http_proxy", "http://a.test:1"),
        ("openshift_https_proxy", "http://b.test:2"),
        ("openshift_no_proxy", ".c.test"),
    ] {
        assert_eq!(vars[name], value, "{name}");
    }
    assert_eq!(
        (&vars["containerized"], &vars["openshift_node_labels"]["region"]),
        (&true.into(), &"infra".into())
    );
    assert!(inventory["lb"].is_null());
}

#[test]
fn an_invalid_result_writes_nothing() {
    for (flags, reason) in [
        ("", "--control-plane HOST"),
        ("--master m[1:2] --lb lb", "two-masters"),
        ("--variant origin --master m[1:3]", "pass --lb HOST"),
        ("--master m[1:3] --virtual-ip api.test", "must be a plain address"),
        ("--variant k3s --master m[1:3] --virtual-ip 192.0.2.100", "does not apply"),
        ("--master m1,m1", "names two hosts"),
        ("--master m1 --node n1 --lb n1", "cannot also be a control-plane host"),
        ("--master 999.999.999.999", "not an IP address"),
        ("--master m1 --node n[1:99999]", "the limit is 50,000"),
        ("--master m1 --variant kubernets", "did you mean `kubernetes`?"),
        ("--master m1 --variant-version 3.11", "not a version of kubernetes"),
        ("--master m1 --storage m1", "--storage does not apply"),
        ("--master m1 --variant origin --infra n1", "not one of the hosts"),
        ("--master m1 --variant origin --variant-subtype tiny", "unknown `variant_subtype`"),
        ("--master m1 --ssh-user a;b", "not a login name"),
        ("--master 10.244.0.5", "pass --pod-cidr"),
    ] {
        let sandbox = Sandbox::new();
        unattended(&sandbox, flags).exits(1).says(reason);
        assert_eq!(sandbox.root().read_dir().unwrap().count(), 0, "{flags}");
    }
}

#[test]
fn a_config_is_replaced_only_by_force_and_then_backed_up() {
    let sandbox = Sandbox::with_config("precious: [");
    unattended(&sandbox, "--master m1").exits(1).says("--force");
    unattended(&sandbox, "--master m[1:2] --force").exits(1);
    assert_eq!(sandbox.read(CONFIG), "precious: [");
    unattended(&sandbox, "--master m1 --force").success();
    assert_eq!(sandbox.read("installer.cfg.yml.bak"), "precious: [");
    assert_eq!(hosts(&sandbox), ["m1 master+node"]);
}

#[test]
fn a_foreign_inventory_stops_it_before_the_config_is_written() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts", "mine\n");
    unattended(&sandbox, "--master m1").exits(1).says("--overwrite-inventory");
    assert!(sandbox.read("hosts") == "mine\n" && !sandbox.path(CONFIG).exists());
    unattended(&sandbox, "--master m1 --overwrite-inventory").success();
    assert_eq!(sandbox.read("hosts.bak"), "mine\n");
}

#[test]
fn without_a_terminal_it_names_the_unattended_option() {
    Sandbox::new().run(&["init", "--master", "m1"]).exits(1).says("no terminal").says("-u");
}

#[test]
fn at_a_terminal_flags_answer_their_questions_and_a_bad_one_is_asked() {
    let sandbox = Sandbox::new();
    let mut terminal = init(
        &sandbox,
        "--variant kubernetes --variant-version 1.33.4 --name a --ssh-user a;b --node n1",
    );
    terminal.sees("not a login name").answer("Which user", "deploy").answer(MORE_HOSTS, "master1");
    save(&mut terminal);
    assert_eq!(hosts(&sandbox), ["n1 node", "master1 master+node"]);
    assert_holds(&sandbox.read(CONFIG), &["1.33.4"]);
}

#[test]
fn a_name_is_checked_and_saved() {
    let sandbox = Sandbox::new();
    unattended(&sandbox, "--master m1 --name ../prod")
        .exits(1)
        .says("cannot be a cluster's name")
        .says("up to 63");
    assert!(!sandbox.path(CONFIG).exists());
    unattended(&sandbox, "--master m1 --name prod").success();
    assert_holds(&sandbox.read(CONFIG), &["\nname: prod\n"]);
    assert_holds(&sandbox.read("prod.hosts"), &["m1"]);
}
