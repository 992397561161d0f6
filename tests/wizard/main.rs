//! The wizard through a real pseudo-terminal, and `-u init`.

#[path = "../common/mod.rs"]
mod common;

mod conversation;
mod flags;
mod other_commands;
mod probe;
mod review;
mod variables;

use common::Sandbox;
use common::terminal::Terminal;

const VARIANT: &str = "What do you want to install?";
const HOSTS: &str = "Which hosts make up the cluster?";
const MORE_HOSTS: &str = "Any more hosts?";
const NAME: &str = "What is the cluster called?";
const MASTERS: &str = "Which hosts form the control plane?";
const OPENSHIFT_MASTERS: &str = "Which hosts are the masters?";
const WAY: &str = "How is the API reached?";
const VIRTUAL_IP: &str = "Which virtual address";
const BALANCER: &str = "Which load balancer";
const NETWORK: &str = "Which pod network?";
const PROXY: &str = "Which HTTP proxy";
const REVIEW: &str = "What next?";
const DRAFT: &str = ".ooinstall/installer.cfg.yml/draft.json";

/// `ooinstall init`, with flags that are separated by spaces.
fn init(sandbox: &Sandbox, flags: &str) -> Terminal {
    Terminal::start(sandbox.command(&["init"]).args(flags.split_whitespace()))
}

/// Opens a question from the review.
#[track_caller]
fn change<'t>(terminal: &'t mut Terminal, label: &str) -> &'t mut Terminal {
    terminal.defaults_until(REVIEW).choose(REVIEW, "Change").choose("Which answer?", label)
}

#[track_caller]
fn save(terminal: &mut Terminal) {
    terminal.defaults_until(REVIEW).choose(REVIEW, "Save and quit").exits(0);
}

/// Each host of the saved config, as `name role+role`.
fn hosts(sandbox: &Sandbox) -> Vec<String> {
    let summary = sandbox.run(&["summary", "--format", "json"]).success().json();
    let describe = |host: &serde_json::Value| {
        let roles: Vec<_> =
            host["roles"].as_array().unwrap().iter().map(|role| role.as_str().unwrap()).collect();
        format!("{} {}", host["connect_to"].as_str().unwrap(), roles.join("+"))
    };
    summary["hosts"].as_array().unwrap().iter().map(describe).collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}
