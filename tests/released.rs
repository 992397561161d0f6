//! What release 5c7fe67 wrote still works.

mod common;

use std::path::Path;

use common::terminal::{CTRL_C, Terminal};
use common::{CONFIG, Outcome, Sandbox};
use serde_json::{Value, json};

const RELEASED_CONFIG: &str = include_str!("fixtures/released/5c7fe67/installer.cfg.yml");
const DRAFT: &str = ".ooinstall/installer.cfg.yml/draft.json";

#[test]
fn its_config_is_read_whole_and_edited_in_place() {
    let sandbox = Sandbox::with_config(RELEASED_CONFIG);
    let inventory = sandbox.inventory(&[]);
    assert_eq!(
        inventory["masters"]["hosts"],
        json!(["ctl1.example.com", "ctl2.example.com", "ctl3.example.com"])
    );
    assert_eq!(inventory["lb"]["hosts"], json!(["lb.example.com"]));
    for (name, value) in [
        ("kube_version", "1.34.3"),
        ("ansible_user", "deploy"),
        ("kube_api_host", "lb.example.com"),
        ("kube_https_proxy", "http://proxy.example.com:3128"),
    ] {
        assert_eq!(inventory["_meta"]["hostvars"]["work2.example.com"][name], value, "{name}");
    }
    sandbox.run(&["-u", "scaleup", "gpu", "--gen-inventory"]).success();
    assert_eq!(
        sandbox.read(CONFIG),
        format!("{RELEASED_CONFIG}    - connect_to: gpu\n      roles: [node]\n")
    );
}

#[test]
fn its_draft_resumes_at_the_first_open_question() {
    let sandbox = Sandbox::new();
    sandbox.write(DRAFT, include_str!("fixtures/released/5c7fe67/draft.json"));
    let resume = "Resume with your earlier answers (kubernetes, 6 hosts)?";
    let mut first = Terminal::start(&sandbox.command(&["init"]));
    first.answer(resume, "").answer("Which pod network", "");
    first.choose("What next?", "Change").choose("Which answer?", "HTTP proxy");
    first.answer("Which HTTP proxy", "http://proxy.example.com:3128");
    first.asks("Which proxy for HTTPS?").send(CTRL_C).exits(130);
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read(DRAFT)).unwrap()["format"], 1);

    let mut second = Terminal::start(&sandbox.command(&["init"]));
    second
        .answer(resume, "")
        .answer("Which proxy for HTTPS?", "")
        .answer("without the proxy?", ".example.com");
    second.choose("What next?", "Save and quit").exits(0);
    assert_eq!(sandbox.read(CONFIG), RELEASED_CONFIG);
}

#[test]
fn its_draft_with_every_answer_goes_straight_to_the_review() {
    let (sandbox, draft) =
        (Sandbox::new(), include_str!("fixtures/released/5c7fe67/draft-at-review.json"));
    sandbox.write(DRAFT, draft);
    Terminal::start(&sandbox.command(&["init"]))
        .answer("Resume", "")
        .choose("What next?", "Save and quit")
        .exits(0);
    assert_eq!(serde_json::from_str::<Value>(draft).unwrap()["config"], sandbox.read(CONFIG));
}

/// Runs a script of today's on a master of that release, whose files are in the sandbox.
fn on_its_master(script: &str) -> String {
    let sandbox = Sandbox::new();
    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released/5c7fe67/master");
    Outcome::of(sandbox.program("cp").arg("-r").arg(fixture).arg("state")).success();
    sandbox.write("kubernetes/kubelet.conf", "");
    sandbox.write("kubernetes/pki/ca.crt", "");
    let script = script
        .replace("/var/lib/ooinstall", "state")
        .replace("/etc/kubernetes", "kubernetes")
        .replace("/run/", "./");
    Outcome::of(sandbox.program("bash").args(["-c", &script])).success().stdout
}

#[test]
fn its_master_is_recognised_as_ours() {
    let helpers = "say_backends() { :; }; say_node() { :; }; say_member_of_pod() { :; }";
    let said = on_its_master(&format!(
        "{helpers}\n{}",
        include_str!("../src/variants/kubernetes/host/detect.sh")
    ));
    for line in ["installed=yes", "network=bridge", "version=1.33.4"] {
        assert!(said.lines().any(|found| found == line), "{line} is not in {said}");
    }
    assert!(!said.contains("foreign"));
}

#[test]
fn every_kind_of_line_in_its_masters_journal_is_still_acted_on() {
    let library = include_str!("../src/variants/kubernetes/host/lib.sh");
    let questions = "is_member && noted ran kubeadm && applied kubelet v1.33.4 && is_claimed /etc/containerd/config.toml && entries unit";
    let units = on_its_master(&format!("OWN_API=\n{library}\n{questions}"));
    assert_eq!(units, "containerd.service\nkubelet.service\nooinstall-network.service\n");

    let scripts = std::fs::read_dir(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("src/variants/kubernetes/host"),
    )
    .unwrap();
    let scripts: String =
        scripts.filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok()).collect();
    for line in include_str!("fixtures/released/5c7fe67/master/journal").lines() {
        let kind = line.split(' ').next().unwrap();
        assert!(
            scripts.contains(&format!("entries {kind}"))
                || scripts.contains(&format!("noted {kind}")),
            "nothing reads `{line}`"
        );
    }
}
