//! From the first question to the review.

use std::os::unix::fs::PermissionsExt;

use crate::common::CONFIG;
use crate::common::terminal::{CTRL_C, ENTER, ESC, UP};
use crate::*;

#[test]
fn one_host_and_every_default_give_a_config_and_an_inventory() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "");
    save(terminal.defaults_until(HOSTS).answer(HOSTS, "solo.example.com"));
    terminal.sees("Next: ooinstall -c installer.cfg.yml install");
    assert_eq!(hosts(&sandbox), ["solo.example.com master+node"]);
    assert_eq!(sandbox.ansible_reads("hosts")["masters"]["hosts"][0], "solo.example.com");
    assert!(!sandbox.path(DRAFT).exists());
}

#[test]
fn three_masters_and_a_balancer_are_proposed_from_the_names() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "");
    terminal.defaults_until(HOSTS).answer(HOSTS, "w1, lb1 ctl[1:3]").sees("5 hosts so far");
    terminal.defaults_until(MASTERS).answer(MASTERS, "");
    save(terminal.answer(WAY, "").answer(BALANCER, "").answer("Install HAProxy on lb1?", "no"));
    assert_eq!(
        hosts(&sandbox),
        ["w1 node", "lb1 master_lb", "ctl1 master+node", "ctl2 master+node", "ctl3 master+node"]
    );
    assert_holds(&sandbox.read(CONFIG), &["preconfigured: true", "ctl[1:3]"]);
}

#[test]
fn three_machines_become_three_schedulable_masters_with_no_balancer() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "");
    save(terminal.defaults_until(HOSTS).answer(HOSTS, "a b c"));
    terminal
        .sees("Pods run on 3")
        .sees("survives the loss of 1 host")
        .sees("A kubeconfig names one");
    assert_eq!(hosts(&sandbox), ["a master+node", "b master+node", "c master+node"]);
}

#[test]
fn the_way_to_the_api_decides_the_next_question_and_can_be_changed() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "--master m[1:3]");
    terminal.defaults_until(WAY).choose(WAY, "lb").asks(BALANCER).send(ESC);
    terminal
        .choose(WAY, "virtual-ip")
        .answer(VIRTUAL_IP, "10.96.0.1")
        .sees("inside the service range");
    save(terminal.answer(VIRTUAL_IP, "192.0.2.100").asks(NETWORK));
    assert_holds(&sandbox.read(CONFIG), &["kube_virtual_ip:", "192.0.2.100"]);

    let mut terminal = init(&sandbox, "");
    terminal.choose(REVIEW, "Change").choose("Which answer?", "API reached by").choose(WAY, "lb");
    save(terminal.answer(BALANCER, "lb1"));
    assert_eq!(hosts(&sandbox)[3], "lb1 master_lb");
    assert!(!sandbox.read(CONFIG).contains("kube_virtual_ip"));
}

#[test]
fn fifty_hosts_take_at_most_a_dozen_answers() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "");
    terminal.defaults_until(HOSTS).answer(HOSTS, "n[01:50].example.com");
    save(terminal.defaults_until(WAY));
    assert!(terminal.answers <= 12, "{} answers", terminal.answers);
    let hosts = hosts(&sandbox);
    assert_eq!(
        (hosts.len(), hosts.iter().filter(|host| host.ends_with("master+node")).count()),
        (50, 3)
    );
}

#[test]
fn a_paste_of_500_lines_is_one_answer_and_the_screen_stays_short() {
    let sandbox = Sandbox::new();
    let lines: String =
        (1..=500).map(|number| format!("my-node{number}.example.com # yes\r")).collect();
    let mut terminal = init(&sandbox, "");
    terminal.defaults_until(HOSTS).answer(HOSTS, &format!("\x1b[200~{lines}\x1b[201~"));
    terminal.sees("500 hosts so far: my-node[1:500].example.com");
    save(&mut terminal);
    assert_eq!(hosts(&sandbox).len(), 500);
    assert!(terminal.screen().lines().count() < 60, "{}", terminal.screen());
}

#[test]
fn an_unmarked_paste_never_answers_a_later_question() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "");
    terminal
        .defaults_until(HOSTS)
        .answer(HOSTS, "a.example.com\r\n\r\nmy-host.example.com\r\n2001:db8::5");
    terminal.asks(MORE_HOSTS).sees("3 hosts so far").answer(MORE_HOSTS, "");
    terminal.answer("Look at the hosts", "my-host\ry").sees("answer y or n");
    terminal
        .defaults_until(REVIEW)
        .send(ESC)
        .asks(NETWORK)
        .send(ESC)
        .asks(WAY)
        .send(ESC)
        .asks(MASTERS)
        .send(ESC)
        .asks("Look")
        .send(ESC);
    terminal
        .asks(MORE_HOSTS)
        .send(ESC)
        .asks("Which user")
        .send(ESC)
        .asks(NAME)
        .send(ESC)
        .asks("Which version")
        .send(ESC);
    // The rest of a paste that a menu did not use is dropped too.
    terminal.answer(VARIANT, "\r1.33.4\rintruder");
    save(terminal.asks("Which version of kubernetes? [1.37]"));
    assert_holds(&sandbox.read(CONFIG), &["1.37", "ansible_ssh_user: root", "2001:db8::5"]);
}

#[test]
fn going_back_offers_the_earlier_answer_and_loses_no_other() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "");
    terminal.defaults_until("Which user").answer("Which user", "deplyo").answer(HOSTS, "a b oops");
    terminal.answer(MORE_HOSTS, "<").answer("Which user does SSH log in as? [deplyo]", "deploy");
    terminal.answer(MORE_HOSTS, "-oops c").answer(MORE_HOSTS, "no");
    terminal.defaults_until(MASTERS).answer(MASTERS, "a b c").asks(WAY).send(ESC);
    save(terminal.answer("Which hosts form the control plane? [a b c]", "b"));
    assert_eq!(hosts(&sandbox), ["a node", "b master+node", "c node"]);
    assert_holds(&sandbox.read(CONFIG), &["ansible_ssh_user: deploy"]);
}

#[test]
fn ctrl_c_restores_the_terminal_and_the_next_run_resumes() {
    let sandbox = Sandbox::new();
    let mut first = init(&sandbox, "");
    first.defaults_until(HOSTS).answer(HOSTS, "a b").defaults_until(MASTERS).send(CTRL_C);
    first.exits(130).sees("Your answers are kept");
    assert!(!sandbox.path(CONFIG).exists());
    assert_eq!(sandbox.path(DRAFT).metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let resume = "Resume with your earlier answers (kubernetes, 2 hosts)?";
    let mut in_a_menu = init(&sandbox, "");
    in_a_menu.answer(resume, "").answer(MASTERS, "b").defaults_until(REVIEW).send(CTRL_C);
    in_a_menu.exits(130).sees("Your answers are kept");

    init(&sandbox, "").answer(resume, "y").choose(REVIEW, "Save").exits(0);
    assert_eq!(hosts(&sandbox), ["a node", "b master+node"]);
}

#[test]
fn a_declined_or_damaged_draft_starts_afresh() {
    let sandbox = Sandbox::new();
    sandbox.write(DRAFT, "{");
    init(&sandbox, "").choose(VARIANT, "k3s").asks("Which version").send(CTRL_C).exits(130);
    init(&sandbox, "").answer("Resume", "n").asks(VARIANT).send(CTRL_C).exits(130);
    assert!(!sandbox.path(DRAFT).exists());
}

#[test]
fn a_draft_of_a_newer_format_is_left_alone() {
    let (sandbox, newer) = (Sandbox::new(), r#"{"format": 2, "answers": []}"#);
    sandbox.write(DRAFT, newer);
    init(&sandbox, "")
        .exits(1)
        .sees("from a newer ooinstall")
        .sees("delete the file to start afresh");
    sandbox.run(&["-u", "init", "--master", "m1"]).success();
    assert_eq!(sandbox.read(DRAFT), newer);
}

#[test]
fn a_bad_answer_is_explained_and_asked_again() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "");
    terminal
        .choose(VARIANT, "origin")
        .answer("Which version", "4.1")
        .sees("its releases are 3.0 to 3.11");
    terminal
        .answer("Which version", "3.10")
        .defaults_until(HOSTS)
        .answer(HOSTS, "")
        .sees("name at least one host");
    terminal.answer(HOSTS, "999.999.999.999").sees("is not an IP address");
    terminal.answer(HOSTS, "a.example.com A.example.com").sees("names two hosts");
    terminal.answer(HOSTS, "a.example.com 2001:db8::1 b!").sees("the Up key brings your text back");
    terminal.answer(HOSTS, &format!("{UP}\x7f ")).sees("3 hosts so far");
    terminal.answer(MORE_HOSTS, "yes").sees("type the answer itself");
    terminal
        .defaults_until(OPENSHIFT_MASTERS)
        .answer(OPENSHIFT_MASTERS, "none")
        .sees("name at least one host");
    terminal.answer(OPENSHIFT_MASTERS, "a b").sees("two hosts is less safe than one");
    terminal
        .answer(OPENSHIFT_MASTERS, "a.exmple.com")
        .sees("did you mean `a.example.com`?")
        .answer(OPENSHIFT_MASTERS, "a");
    terminal.answer("Which DNS name", "not a host!").sees("is not a host name");
    save(&mut terminal);
    assert_eq!(
        hosts(&sandbox),
        ["a.example.com master+node+storage", "2001:db8::1 node", "b node"]
    );
    assert_holds(&sandbox.read(CONFIG), &[r#"variant_version: "3.10""#]);
    assert!(
        !sandbox.read("hosts").contains("cluster_hostname"),
        "an empty answer must not be written"
    );
}

#[test]
fn a_needed_balancer_cannot_be_skipped_or_be_a_master() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "--variant origin --master m[1:3]");
    terminal.defaults_until(BALANCER).answer(BALANCER, "none").sees("need a load balancer");
    terminal.answer(BALANCER, "m2").sees("cannot also be a control-plane host");
    save(terminal.answer(BALANCER, "x y").sees("give one name").answer(BALANCER, "x"));
    assert_eq!(hosts(&sandbox)[3], "x master_lb");
}

#[test]
fn a_variant_that_installs_no_balancer_does_not_offer_to() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "--variant k3s --master m[1:3]");
    save(terminal.defaults_until(BALANCER).answer(BALANCER, "api.example.com").asks(REVIEW));
    assert_holds(&sandbox.read(CONFIG), &["preconfigured: true"]);
}

#[test]
fn infra_goes_to_dedicated_nodes_and_any_storage_host_serves_nfs() {
    for storage in ["n3", "nfs.example.com"] {
        let sandbox = Sandbox::new();
        let mut terminal =
            init(&sandbox, "--variant origin --variant-version 3.9 --master m1 --node n[1:3]");
        terminal.defaults_until("router and the registry? [n1 n2]").answer("router", "");
        terminal.answer("stores the registry's images? [m1]", storage).answer("in containers", "y");
        save(terminal.answer("subdomain", "apps.example.com"));
        let inventory = sandbox.ansible_reads("hosts");
        let vars = &inventory["_meta"]["hostvars"];
        assert_eq!(inventory["nfs"]["hosts"][0], storage);
        assert_eq!(vars["m1"]["openshift_hosted_registry_storage_kind"], "nfs");
        assert_eq!(vars["n2"]["openshift_node_labels"]["region"], "infra");
        assert!(vars["m1"]["openshift_node_labels"].is_null());
        assert_eq!(vars["n1"]["containerized"], true);
        assert_eq!(vars["m1"]["openshift_master_default_subdomain"], "apps.example.com");
    }
}

#[test]
fn a_host_inside_the_pod_range_brings_the_question_for_another() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "--master 10.244.0.5");
    terminal.defaults_until("do pods get?").sees("overlaps the address of `10.244.0.5`");
    save(terminal.answer("do pods get?", "172.20.0.0/16"));
    assert_holds(&sandbox.read(CONFIG), &["pod_cidr: 172.20.0.0/16"]);
}

#[test]
fn a_proxy_password_is_saved_but_never_shown_back() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "--master m1");
    change(&mut terminal, "HTTP proxy").answer(PROXY, "http://me:sesame@proxy.example.com:3128");
    save(
        terminal
            .answer("Which proxy for HTTPS? [http://me:******@", "")
            .answer("without the proxy", ".a.test, b"),
    );
    assert!(!terminal.screen().contains("sesame"), "{}", terminal.screen());
    assert_eq!(sandbox.read(CONFIG).matches("me:sesame@").count(), 2);
    assert_holds(&sandbox.read(CONFIG), &[".a.test,b"]);
}

#[test]
fn a_line_can_be_edited() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "");
    terminal
        .defaults_until(HOSTS)
        .send("junk\x15ést oops\x17\x01\x1b[3~we\x05\x1b[D\x1b[C2")
        .sees("> west 2");
    terminal.send("\x1b[D\x7f").sees("> west2").send(ENTER);
    save(&mut terminal);
    assert_eq!(hosts(&sandbox), ["west2 master+node"]);
}

#[test]
fn a_dumb_terminal_gets_numbered_menus_and_no_escape_sequence() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::start(sandbox.command(&["init"]).env("TERM", "dumb"));
    for out_of_range in ["9", "0"] {
        terminal.answer(VARIANT, out_of_range).asks("type a number from 1 to");
    }
    terminal
        .answer(VARIANT, "origin")
        .defaults_until(HOSTS)
        .answer(HOSTS, "a\rb")
        .defaults_until(REVIEW);
    terminal
        .answer(REVIEW, "Edit hosts")
        .answer("to edit?", "b")
        .answer("change on b", "2")
        .answer("roles", "2 3");
    terminal.answer("change on b", "").answer(REVIEW, "1").exits(0);
    assert_eq!(hosts(&sandbox), ["a master+node+storage", "b etcd+node"]);
    assert!(!terminal.raw_output().contains('\x1b'), "{:?}", terminal.raw_output());
}

#[test]
fn no_color_is_honoured() {
    let has_colour = |no_color: Option<&str>| {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&["init", "--master", "m1"]);
        let mut terminal = Terminal::start(command.envs(no_color.map(|value| ("NO_COLOR", value))));
        save(&mut terminal);
        regex_lite::Regex::new("\x1b\\[[0-9;]*m").unwrap().is_match(&terminal.raw_output())
    };
    assert!(has_colour(None) && !has_colour(Some("1")));
}

#[test]
fn a_login_and_a_range_are_taken_as_typed_and_the_config_names_the_cluster() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.program(env!("CARGO_BIN_EXE_ooinstall"));
    let mut terminal = Terminal::start(command.args(["-c", "prod.yml", "init"]));
    terminal.defaults_until(HOSTS).answer(HOSTS, "deploy@192.0.2.11-13");
    save(terminal.answer(MORE_HOSTS, "deploy@w1 admin@w2"));
    assert_eq!(terminal.screen().matches("5 hosts: 3 in the control plane").count(), 1);
    let config = sandbox.read("prod.yml");
    assert_holds(&config, &["name: prod", "192.0.2.[11:13]"]);
    assert_eq!(config.matches("deploy").count(), ["deployment", "deploy"].len());
    let vars = &sandbox.ansible_reads("prod.hosts")["_meta"]["hostvars"];
    let user = |host: &str| {
        vars[host]["ansible_ssh_user"].as_str().or(vars[host]["ansible_user"].as_str())
    };
    assert_eq!(
        [user("192.0.2.12"), user("w1"), user("w2")],
        ["deploy", "deploy", "admin"].map(Some)
    );
}

#[test]
fn a_host_named_like_a_file_server_is_proposed_for_storage() {
    let sandbox = Sandbox::new();
    let mut terminal = init(&sandbox, "--variant origin --master m1 --node nfs.example.com");
    save(terminal.defaults_until("stores the registry's images? [nfs.example.com]"));
}
