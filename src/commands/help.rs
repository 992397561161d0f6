//! Which of the shared options each command's help shows. Every command still accepts them all, so
//! that a script may pass the same ones to each.

use clap::Command;

const NEED_NO_CONFIG: [&str; 3] = ["completions", "man", "schema"];
const NEVER_ASK: [&str; 2] = ["validate", "summary"];
/// They run as root on the hosts, and have no plan.
const LOOK_AT_HOSTS: [&str; 6] =
    ["preflight", "status", "kubeconfig", "backup", "diagnose", "adopt"];
const RUN_PLAYBOOKS: [&str; 7] =
    ["install", "scaleup", "remove", "upgrade", "apply", "restore", "uninstall"];
const RUN_ONLY_SCRIPTS: [&str; 2] = ["reboot", "renew-certs"];

/// Hides from each command the options that do nothing for it. A command has the global ones only
/// once `cli` is built.
pub(super) fn narrowed(cli: Command) -> Command {
    cli.mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        command.mut_args(|arg| {
            let is_hidden = arg.is_hide_set() || !concerns(&name, arg.get_id().as_str());
            arg.hide(is_hidden)
        })
    })
}

fn concerns(command: &str, option: &str) -> bool {
    let has_config = !NEED_NO_CONFIG.contains(&command);
    let runs_playbooks = RUN_PLAYBOOKS.contains(&command);
    let has_plan = runs_playbooks || RUN_ONLY_SCRIPTS.contains(&command);
    let needs_root = has_plan || LOOK_AT_HOSTS.contains(&command);
    let connects = needs_root || command == "init";
    match option {
        "configuration" => has_config,
        "unattended" => has_config && !NEVER_ASK.contains(&command),
        "debug" => connects || command == "import",
        "accept_new_host_keys" | "parallel" | "ssh_timeout" => connects,
        "ask_become_pass" | "become_password_file" => needs_root,
        // Sudo's password may be in a vault.
        "vault_password_file" | "ask_vault_pass" => needs_root,
        "skip_check" => has_plan || matches!(command, "preflight" | "adopt" | "backup"),
        "no_verify" => has_plan,
        "timeout" => has_plan || matches!(command, "status" | "backup"),
        "ansible_playbook" => runs_playbooks || matches!(command, "preflight" | "import"),
        "ansible_playbook_directory" => runs_playbooks || command == "preflight",
        "verbose" | "install_ansible" => runs_playbooks,
        "ansible_config" | "ansible_log_path" | "ansible_arg" => runs_playbooks,
        "unidentified_hosts" => matches!(command, "scaleup" | "remove" | "apply"),
        "unidentified_nodes" => matches!(command, "scaleup" | "apply"),
        "force_drain" => command != "scaleup",
        "batch" => matches!(command, "upgrade" | "apply" | "reboot"),
        _ => true,
    }
}
