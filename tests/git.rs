//! What real git would commit after ooinstall has written a file with a secret in it.

mod common;

use std::fs;

use common::terminal::{CTRL_C, Terminal};
use common::{CONFIG, Outcome, Sandbox};

const PLAIN: &str = "version: v2\nvariant: kubernetes\ndeployment:\n  \
                     ansible_become_password: '{{ vault_sudo }}'\n  \
                     hosts: [{connect_to: m1, roles: [master, node]}]\n";
const SECRET: &str = "hunter22";

fn with_secret() -> Sandbox {
    Sandbox::with_config(&PLAIN.replace("{{ vault_sudo }}", SECRET))
}

fn shell(sandbox: &Sandbox, script: &str) -> Outcome {
    let mut command = sandbox.program("sh");
    command.env("OO", env!("CARGO_BIN_EXE_ooinstall")).env("GIT_CONFIG_NOSYSTEM", "1");
    sandbox.write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n");
    Outcome::of(command.args(["-ec", script])).success()
}

/// The files that the next commit of everything in `folder` would have.
fn committed(sandbox: &Sandbox, folder: &str) -> String {
    let listed = shell(sandbox, &format!("cd {folder}; git add -A; git ls-files"));
    listed.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn write_inventory(sandbox: &Sandbox, path: &str) -> Outcome {
    sandbox.run(&["inventory", "-o", path])
}

#[test]
fn an_inventory_is_ignored_only_if_it_has_a_secret() {
    let plain = Sandbox::with_config(PLAIN);
    shell(&plain, "git init -q repo");
    write_inventory(&plain, "repo/hosts").success().never_says("git");
    assert_eq!(committed(&plain, "repo"), "hosts");

    let sandbox = with_secret();
    shell(&sandbox, "git init -q repo");
    write_inventory(&sandbox, "repo/a b/hosts").success().says("Told git to ignore repo/a b/hosts");
    write_inventory(&sandbox, "repo/a b/hosts").success().never_says("git");
    // It goes on being ignored when its folder moves.
    shell(&sandbox, "mv 'repo/a b' repo/c; touch repo/hosts");
    assert_eq!(committed(&sandbox, "repo"), "c/.gitignore hosts");
}

#[test]
fn a_folder_may_become_a_repository_later_and_the_shell_may_write_the_file() {
    let sandbox = with_secret();
    write_inventory(&sandbox, "later/sub/hosts").success();
    shell(&sandbox, &format!("$OO -c {CONFIG} inventory >later/piped; git init -q later"));
    assert!(sandbox.read("later/piped").contains(SECRET));
    assert_eq!(committed(&sandbox, "later"), ".gitignore sub/.gitignore");
}

#[test]
fn a_committed_list_stays_as_it_is_also_in_a_linked_worktree() {
    let sandbox = with_secret();
    shell(
        &sandbox,
        "git init -q repo; cd repo; echo target >.gitignore; git add -A; git commit -qm a
         git worktree add -q ../linked",
    );
    write_inventory(&sandbox, "linked/hosts").success().says("info/exclude");
    assert_eq!(shell(&sandbox, "cd linked; git status --porcelain").stdout, "");

    write_inventory(&sandbox, "linked/sub/hosts").success();
    shell(&sandbox, "cd linked; git clean -qfd; test -e sub/hosts");
    assert_eq!(committed(&sandbox, "linked"), ".gitignore");
}

#[test]
fn the_users_own_rules_are_kept_and_no_exception_lets_a_secret_through() {
    let sandbox = with_secret();
    let own = "*.ini\r\n!*.yml\r\nlast";
    shell(&sandbox, "git init -q repo");
    sandbox.write("repo/.gitignore", own);
    shell(&sandbox, "cd repo; git add -A; git commit -qm a; touch last");
    write_inventory(&sandbox, "repo/hosts.ini").success().never_says("git");
    assert_eq!(sandbox.read("repo/.gitignore"), own);
    write_inventory(&sandbox, "repo/hosts.yml").success();
    assert!(sandbox.read("repo/.gitignore").starts_with(own));
    assert_eq!(committed(&sandbox, "repo"), ".gitignore");
}

#[test]
fn links_are_followed_to_the_file_and_never_to_a_list() {
    let sandbox = with_secret();
    shell(
        &sandbox,
        "git init -q repo; echo a >own; ln -s ../own repo/.gitignore; ln -s repo/hosts link",
    );
    write_inventory(&sandbox, "link").success();
    assert_eq!(
        (sandbox.read("own"), committed(&sandbox, "repo")),
        ("a\n".into(), ".gitignore".into())
    );
}

#[test]
fn a_file_that_git_tracks_gets_no_secret_unless_the_user_says_so() {
    let sandbox = Sandbox::with_config(PLAIN);
    shell(&sandbox, "git init -q repo");
    write_inventory(&sandbox, "repo/hosts").success();
    committed(&sandbox, "repo");
    sandbox.write(CONFIG, with_secret().read(CONFIG));
    let waived = |id| sandbox.run(&["inventory", "-o", "repo/hosts", "--skip-check", id]);
    waived("all").exits(1).says("secret-in-git").says("git rm --cached repo/hosts");
    assert!(!sandbox.read("repo/hosts").contains(SECRET));
    waived("secret-in-git").success();
    assert!(sandbox.read("repo/hosts").contains(SECRET));
}

#[test]
fn the_copy_of_a_replaced_config_is_ignored_and_the_config_never_is() {
    let sandbox = with_secret();
    let init = ["-u", "init", "--force", "--variant", "kubernetes", "--master", "m1"];
    sandbox.run(&init).success();
    assert!(sandbox.read("installer.cfg.yml.bak").contains(SECRET));
    sandbox.run(&init).success();
    shell(&sandbox, "git init -q");
    assert_eq!(
        committed(&sandbox, "."),
        ".gitconfig .gitignore hosts installer.cfg.yml installer.cfg.yml.bak.2"
    );
}

#[test]
fn a_write_that_is_killed_leaves_nothing_to_commit() {
    let sandbox = with_secret();
    sandbox.write(CONFIG, format!("{}  long: {}\n", sandbox.read(CONFIG), "x".repeat(100_000)));
    shell(&sandbox, "git init -q repo; echo hosts >repo/.gitignore");
    shell(
        &sandbox,
        &format!("ulimit -c 0; ulimit -f 8; ! $OO -c {CONFIG} inventory -o repo/hosts"),
    );
    let left = fs::read_dir(sandbox.path("repo")).unwrap().flatten();
    assert_eq!(left.filter(|own| own.file_name().to_string_lossy().starts_with(".oo")).count(), 1);
    assert_eq!(committed(&sandbox, "repo"), ".gitignore");
}

#[test]
fn the_keys_that_outside_playbooks_write_beside_the_inventory_are_ignored_first() {
    for (variant, landmark, keys) in [
        ("k3s", "playbooks/site.yml", &["k3s.kubeconfig"][..]),
        ("kubespray", "cluster.yml", &["credentials/a.creds", "artifacts/admin.conf"]),
    ] {
        let sandbox = Sandbox::new();
        // No host is reached, so the run ends before its first playbook.
        let unreachable = "deployment:\n  ansible_ssh_common_args: -o ProxyCommand=false";
        let config = PLAIN.replace("kubernetes", variant).replace("deployment:", unreachable);
        sandbox.write(CONFIG, format!("ansible_inventory_path: repo/hosts\n{config}"));
        sandbox.write(&format!("checkout/{landmark}"), "");
        let install = ["-u", "-a", "checkout", "--ansible-playbook", "false", "install"];
        sandbox.run(&install).exits(1).says("Told git to ignore");
        for name in keys.iter().chain(&["artifacts/own"]) {
            sandbox.write(&format!("repo/{name}"), "");
        }
        shell(&sandbox, "git init -q repo");
        assert_eq!(committed(&sandbox, "repo"), ".gitignore artifacts/own");
    }
}

#[test]
fn the_draft_of_an_unfinished_wizard_is_ignored() {
    let sandbox = Sandbox::new();
    Terminal::start(&sandbox.command(&["init"]))
        .defaults_until("Which hosts make up the cluster?")
        .send(CTRL_C)
        .exits(130);
    assert!(sandbox.path(".ooinstall/installer.cfg.yml/draft.json").exists());
    shell(&sandbox, "git init -q");
    assert_eq!(committed(&sandbox, "."), ".gitconfig");
}
