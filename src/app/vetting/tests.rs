use std::path::Path;

use super::effects::{self, Surroundings};
use super::jinja;
use crate::config::ConfigFile;
use crate::variants::Registry;

/// What a config lists that has this line at its top, and this one under `deployment`.
fn listed(folder: &Path, top: &str, line: &str, files: &[(&str, &str)]) -> String {
    let variant = if top.contains("variant") { "" } else { "variant: kubernetes" };
    let hosts =
        if line.contains("hosts:") { "" } else { "hosts: [{connect_to: m1, roles: master}]" };
    let text = format!("version: v2\n{variant}\n{top}\ndeployment:\n  {line}\n  {hosts}\n");
    let path = folder.join("cluster.yml");
    let file = ConfigFile::from_text(&path, text);
    assert!(file.is_whole && !file.findings.iter().any(|own| own.is_error()), "{line}");
    let registry = Registry::new(Vec::new());
    let resolved = registry.resolve(file.config);
    let around = Surroundings {
        config_path: &path,
        playbooks: Some(&folder.join("checkout")),
        typed_host: Some("127.0.0.9"),
        profile: resolved.variant.map(|variant| variant.profile()),
    };
    let files = Vec::from_iter(files.iter().map(|(name, text)| (*name, Some(text.as_bytes()))));
    effects::of(&resolved.cluster, &files, &around).iter().map(ToString::to_string).collect()
}

#[test]
fn an_ordinary_config_lists_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let listed = |top, line, files| listed(folder.path(), top, line, files);
    for line in [
        "ansible_ssh_user: deploy",
        "ansible_become_password: '{{ vault_sudo }}'",
        "ansible_ssh_private_key_file: ~/.ssh/prod",
        "ansible_python_interpreter: /usr/bin/python3.11",
        "hosts: [{connect_to: 'm1:2222', ansible_host: 192.0.2.1, roles: master}]",
        "hosts: [{connect_to: 127.0.0.9, roles: master}]",
        "kube_addons: [{name: a, manifest: 'https://example.com/a.yml'}, {name: b, manifest: ./b}]",
        "containerd_registries: {r: {url: 'https://r', ca: [/only/on/hosts.pem, ca.pem]}}",
        "kubelet_config: {resolvConf: /etc/resolv.conf}",
    ] {
        assert_eq!(listed("", line, &[]), "", "{line}");
    }
    let files = [
        ("files/audit.yml", "kind: Policy"),
        ("host_vars/m1.example.com", "zone: b"),
        ("web/a.yml", "{{ not evaluated }}"),
        ("group_vars/all.yml", "ansible_become_password: abc\nzone: a"),
    ];
    let names = "kube_files: [{src: files/audit.yml, dest: /etc/a}]\n  \
                 kube_addons: [{name: web, manifest: web}]";
    assert_eq!(listed("ansible_inventory_path: generated/hosts", names, &files), "");
    assert_eq!(listed("variant: k3s", "extra_server_args: --disable traefik", &[]), "");
}

#[test]
fn each_way_to_act_on_this_machine_is_listed() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/etc", folder.path().join("link")).unwrap();
    let listed = |top, line| listed(folder.path(), top, line, &[]);
    for (line, named) in [
        ("ansible_ssh_common_args: -o ProxyCommand=true", "ProxyCommand=true"),
        ("roles: {master: {ansible_ssh_extra_args: -F x}}", "-F x"),
        ("ansible_ssh_executable: x", "ansible_ssh_executable"),
        ("ansible_python_interpreter: files/x", "files/x"),
        ("ansible_connection: local", "one of the hosts"),
        ("ansible_connection: community.docker.docker", "docker"),
        ("ansible_user: 'a b'", "a b"),
        ("hosts: [{connect_to: LocalHost, roles: master}]", "one of the hosts"),
        ("hosts: [{connect_to: m1, ansible_host: '::1', roles: master}]", "one of the hosts"),
        ("ansible_become_password: \"{{ lookup('pipe', 'true') }}\"", "pipe"),
        ("kubelet_config: {a: [\"{{ q('env', 'HOME') }}\"]}", "HOME"),
        ("a: '{'\n  b: '{{ a }}{{ a }}'", "a: \"{\""),
        ("kube_files: [{src: ../x, dest: /x}]", "../x"),
        ("kube_files: [{src: ~/x, dest: /x}]", "~/x"),
        ("kube_files: [{src: .ssh/id, dest: /x}]", ".ssh/id"),
        ("kube_files: [{src: link/hostname, dest: /x}]", "link/hostname"),
        ("kube_files: [{src: 'a://../../x', dest: /x}]", "../x"),
        ("kube_addons: [{name: a, manifest: /srv/a}]", "/srv/a"),
        ("kube_network_manifest: '{{ a }}'", "kube_network_manifest"),
        ("containerd_registries: {r: {url: 'https://r', ca: '{{ a }}'}}", "containerd_registries"),
        ("containerd_registries: {r: {url: 'https://r', ca: /etc/hosts}}", "/etc/hosts"),
    ] {
        assert!(listed("", line).contains(named), "{line}: {}", listed("", line));
    }
    for top in [
        "ansible_config: a.cfg",
        "ansible_inventory_path: ../hosts",
        "ansible_inventory_path: group_vars/all",
        "ansible_inventory_directory: /srv",
        "ansible_log_path: deploy.sh",
        "ansible_log_path: link/a.log",
    ] {
        assert!(listed(top, "a: b").contains(top.split(':').next().unwrap()), "{top}");
    }
    assert!(listed("variant: kubespray", "artifacts_dir: ~/bin").contains("~/bin"));
}

#[test]
fn each_file_that_would_be_loaded_is_listed_though_the_config_names_it() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("ansible.cfg", ""),
        (".git/config", ""),
        ("vars_plugins/a", ""),
        ("venv.py", ""),
        ("checkout/site.yml", ""),
        ("cluster.yml", ""),
        ("host_vars/m1", "ansible_ssh_args: -F x"),
        ("group_vars/all/a.yml", "x: &x {ansible_connection: local}\n<<: *x"),
        ("group_vars/all.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162"),
    ] {
        let line = format!("kube_files: [{{src: {name}, dest: /x}}]");
        assert!(listed(folder.path(), "", &line, &[(name, text)]).contains(name), "{name}");
    }
    std::os::unix::fs::symlink("/etc", folder.path().join("group_vars")).unwrap();
    assert!(listed(folder.path(), "", "a: b", &[("group_vars/all", "a: b")]).contains("outside"));
    assert!(listed(folder.path(), "", "a: b", &[("Makefile", "")]).contains("does not name it"));
}

#[test]
fn only_jinja_that_reads_variables_passes() {
    for text in [
        "plain {text}",
        "{{ a }}:{{ b.c | default(6443) | int }}",
        "{{ hostvars[groups['server'][0]]['ansible_host'] | default(groups['server'][0]) }}",
        "{{ inventory_hostname ~ '.example.com' }}",
    ] {
        assert!(!jinja::may_act(text), "{text}");
    }
    for text in [
        "{{ lookup('env', 'A') }}",
        "{{ a | default(lookup ('env', 'A')) }}",
        "{{ a | d(b)('c') }}",
        "{{ a.upper() }}",
        "{{ a.__class__ }}",
        "{{ '/a' | fileglob }}",
        "{{ a | ansible.builtin.fileglob }}",
        "{{ a[0] }}{{ a.0 }}",
        "{{ '{' }}",
        "{% set a = 1 %}",
        "#jinja2:variable_start_string:'['\n[ a }}",
    ] {
        assert!(jinja::may_act(text), "{text}");
    }
}
