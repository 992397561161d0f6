use proptest::prelude::*;

use super::*;
use crate::config::ConfigFile;
use crate::variants::kubernetes::blueprint::{Blueprint, wanted};
use crate::variants::{Part, Registry, Settings};

/// In a folder that has `ca.pem`.
fn cluster(folder: &tempfile::TempDir, settings: &str) -> Cluster {
    std::fs::write(folder.path().join("ca.pem"), "-----BEGIN CERTIFICATE-----").unwrap();
    let text = format!(
        "version: v2\nvariant: kubernetes\nvariant_version: 1.34.3\ndeployment:\n  {settings}\n  \
         hosts: [{{connect_to: m, roles: [master, node]}}]\n"
    );
    let file = ConfigFile::from_text(&folder.path().join("cluster.yml"), text);
    Registry::new(Vec::new()).resolve(file.config).cluster
}

fn settings(registries: &str) -> Settings {
    let folder = tempfile::tempdir().unwrap();
    let cluster = cluster(&folder, &format!("{REGISTRIES}: {registries}"));
    let mut own = Settings::clone(&wanted::of(&cluster).of_hosts[0]);
    own.retain(|name, _| name.starts_with(REGISTRIES));
    own
}

fn restarting(registries: &str) -> Vec<String> {
    let mut own = settings(registries);
    own.retain(|_, setting| setting.parts.contains(&Part::Containerd));
    own.into_keys().map(|name| name.replace(REGISTRIES, "")).collect()
}

#[test]
fn only_what_a_login_is_made_from_restarts_containerd() {
    assert!(restarting("{a.test: 'http://b.test', c.test: {url: c.test, ca: ca.pem}}").is_empty());
    assert_eq!(
        restarting("{a.test: {url: a.test, ca: ca.pem, username: me, password: sesame}}"),
        [".a.test.password", ".a.test.url", ".a.test.username"]
    );
    assert_eq!(restarting("{a.test: !vault '$ANSIBLE_VAULT;1.1'}"), [".a.test"]);
}

#[test]
fn a_ca_comes_from_kube_files_or_the_control_machine_or_else_the_host() {
    let folder = tempfile::tempdir().unwrap();
    let cluster = cluster(
        &folder,
        "kube_files: [{src: ca.pem, dest: /etc/shipped.pem}]\n  \
         containerd_registries: {a.test: {url: a.test, ca: [/etc/shipped.pem, ca.pem, /no/such.pem, gone.pem]}}",
    );
    let registry =
        Blueprint::of(&cluster).host(&cluster.hosts()[0]).registries().unwrap().remove(0);
    let own = |name| format!("{FOLDER}/a.test/{name}");
    let shipped = own("ooinstall-ca-2.pem");
    assert_eq!(
        registry.authorities,
        ["/etc/shipped.pem", &shipped, "/no/such.pem", &own("gone.pem")]
    );
    assert_eq!(registry.optional_authorities, [own("ca.pem")]);
    assert_eq!(local_files(&cluster), [folder.path().join("ca.pem")]);
}

#[test]
fn the_clusters_images_are_looked_for_where_containerd_will() {
    let folder = tempfile::tempdir().unwrap();
    let place = |settings: &str| {
        let cluster = cluster(&folder, settings);
        let pull = pulls(&cluster, &cluster.hosts()[0]).remove(0);
        pull.handshake.map(|handshake| format!("{} {}", handshake.api, pull.images[0]))
    };
    for (settings, expected) in [
        ("", "https://registry.k8s.io/v2 pause:3.10.1"),
        ("kube_image_repository: me", "https://registry-1.docker.io/v2 me/pause:3.10.1"),
        ("kubeadm_cluster_config: {imageRepository: 'a:1/b/c'}", "https://a:1/v2 b/c/pause:3.10.1"),
        ("containerd_registries: {_default: 'http://a/'}", "http://a/v2 pause:3.10.1"),
        (
            "containerd_registries: {registry.k8s.io: {url: a/v2/k8s, override_path: true}}",
            "https://a/v2/k8s pause:3.10.1",
        ),
    ] {
        assert_eq!(place(settings).as_deref(), Some(expected), "{settings}");
    }
    for settings in [
        "containerd_registries: {registry.k8s.io: '{{ mirror }}'}",
        "containerd_config: {plugins: {io.containerd.grpc.v1.cri: {registry: {configs: {}}}}}",
        "kube_files: [{src: ca.pem, dest: /etc/containerd/certs.d/registry.k8s.io/ca.crt}]",
    ] {
        assert_eq!(place(settings), None, "{settings}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn no_password_is_in_a_hosts_list_of_settings(password in "Z[ -z]{1,20}Z") {
        let written = serde_json::to_string(&password).unwrap();
        let own = settings(&format!("{{a.test: {{url: a.test, username: me, password: {written}}}}}"));
        prop_assert_eq!(&own["containerd_registries.a.test.password"].shown, "(secret)");
        prop_assert!(!serde_json::to_string(&own).unwrap().contains('Z'));
    }
}
