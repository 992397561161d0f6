//! What a backup's data needs, and what its master's files say.

use std::io::Read;
use std::net::IpAddr;
use std::process::Command;

use proptest::prelude::*;

use super::*;
use crate::config::Version;
use crate::variants::HostFile;

const ETCD: &str = "\
metadata:
  annotations:
    kubeadm.kubernetes.io/etcd.advertise-client-urls: https://192.0.2.1:2379
spec:
  containers:
  - command:
    - etcd
    - --initial-advertise-peer-urls=https://192.0.2.1:2380
    - --initial-cluster=m1=https://192.0.2.1:2380,m2=https://192.0.2.12:2380
    - --initial-cluster-state=existing
    - --listen-client-urls=https://127.0.0.1:2379,https://192.0.2.1:2379
    - --name=m1
";

/// From a real etcd; `make.sh` beside it says what it has.
fn snapshot() -> Vec<u8> {
    let packed = include_bytes!("../../tests/fixtures/snapshot/etcd.db.gz");
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

fn contents_of(bytes: &[u8]) -> Option<Contents> {
    Database::keep(bytes, bytes.len() as u64, tempfile::tempfile().unwrap()).unwrap().contents()
}

fn api_server(flag_path: &str, mount_path: &str, host_path: &str) -> String {
    format!(
        "\
spec:
  containers:
  - command:
    - kube-apiserver
    - --advertise-address=192.0.2.1
    - --encryption-provider-config={flag_path}
    - --etcd-servers=https://192.0.2.1:2379,https://192.0.2.12:2379
    - --oidc-issuer-url=https://192.0.2.1/issuer
    image: registry.example.com:5000/kube-apiserver:v1.33.4
    livenessProbe:
      httpGet:
        host: 192.0.2.1
        path: /livez
    name: kube-apiserver
    volumeMounts:
    - mountPath: /etc
      name: outer
    - mountPath: {mount_path}
      name: keys
      readOnly: true
  volumes:
  - hostPath:
      path: {host_path}
      type: Directory
    name: keys
  - hostPath:
      path: /elsewhere
    name: outer
"
    )
}

fn file(path: &str, contents: &str) -> HostFile {
    HostFile { path: path.into(), mode: 0o600, contents: contents.into() }
}

fn manifest(pod: &str, contents: &str) -> HostFile {
    file(&format!("/etc/kubernetes/manifests/{pod}.yaml"), contents)
}

/// `rules` are the `resources` of its key file.
fn master_with(rules: &str) -> Vec<HostFile> {
    vec![
        manifest("kube-apiserver", &api_server("/etc/keys/enc.yml", "/etc/keys", "/srv/keys")),
        file("/srv/keys/enc.yml", &format!("resources: [{rules}]")),
    ]
}

#[test]
fn only_the_last_revision_of_each_object_needs_its_key() {
    let contents = contents_of(&snapshot()).unwrap();
    assert_eq!(contents.version, Version::parse("1.34.3"));
    let needed = NeededKeys::of(Some(&contents), KnownKeys::of(MasterFiles(&[])));
    let lacking = |rules: &str| needed.lacking_in(MasterFiles(&master_with(rules)));

    let first = "secretbox: {keys: [{name: second, secret: b}, {name: first, secret: a}]}";
    let widgets = "{resources: [widgets.example.com], providers: [kms: {name: vault}]}";
    let with = |resources: &str, providers: &str| {
        lacking(&format!("{{resources: [{resources}], providers: [{providers}]}}, {widgets}"))
    };
    assert_eq!(with("secrets", first), None);
    assert_eq!(with("'*.'", &format!("{first}, identity: {{}}")), None);
    assert_eq!(with("'*.'", first).unwrap(), "the provider `identity`");
    let first_key = "the secretbox key `first`";
    assert_eq!(with("secrets", &first.replace("first", "third")).unwrap(), first_key);
    assert_eq!(with("secrets", &first.replace("secretbox", "aescbc")).unwrap(), first_key);
    assert_eq!(with("events", first).unwrap(), first_key);
    let without_widgets = format!("{{resources: [secrets], providers: [{first}]}}");
    assert_eq!(lacking(&without_widgets).unwrap(), "the kms key `vault`");
    assert!(needed.lacking_in(MasterFiles(&[])).unwrap().contains(first_key));
}

#[test]
fn a_key_must_be_the_one_that_the_backup_has_under_its_name() {
    let with = |secret: &str| {
        let providers = format!("[secretbox: {{keys: [{{name: first, secret: {secret}}}]}}]");
        master_with(&format!("{{resources: [secrets], providers: {providers}}}"))
    };
    let mut backed_up = with("a");
    let needed = NeededKeys::of(None, KnownKeys::of(MasterFiles(&backed_up)));
    assert_eq!(needed.lacking_in(MasterFiles(&with("a"))), None);
    assert!(needed.lacking_in(MasterFiles(&with("b"))).is_some());
    assert!(!format!("{needed:?}").contains("secret:"));

    // It was taken while an `apply` tried another key.
    let former = "/var/lib/ooinstall/undo/settings/old/srv/keys/enc.yml";
    backed_up.push(HostFile { path: former.into(), ..with("b").remove(1) });
    let needed = NeededKeys::of(None, KnownKeys::of(MasterFiles(&backed_up)));
    assert_eq!(needed.lacking_in(MasterFiles(&with("b"))), None);
}

#[test]
fn a_note_in_format_1_tells_keys_of_one_name_apart_and_has_no_secret() {
    let with = |secret: &str| {
        let providers = format!("[secretbox: {{keys: [{{name: first, secret: {secret}}}]}}]");
        master_with(&format!("{{resources: [secrets], providers: {providers}}}"))
    };
    let note = r#"{"format":1,"keys":[{"provider":"secretbox","name":"first","sha256":"1c1185e02ff3e23b3e5a1c5bc86cf15d4126caa3dcde0fdb6e93adc4deec119e","resources":["secrets"]}]}"#;
    assert_eq!(KnownKeys::of(MasterFiles(&with("c2VjcmV0"))).to_note().unwrap(), note);
    let contents = contents_of(&snapshot());
    let needed = NeededKeys::of(contents.as_ref(), KnownKeys::from_note(note.as_bytes()).unwrap());
    let lacks_it =
        |secret| needed.lacking_in(MasterFiles(&with(secret))).unwrap().contains("first");
    assert!(lacks_it("b3RoZXI=") && !lacks_it("c2VjcmV0"));
    assert!(KnownKeys::from_note(note.replacen('1', "2", 1).as_bytes()).is_none());
}

#[test]
fn the_script_and_the_check_find_a_key_at_the_same_place() {
    let folder = tempfile::tempdir().unwrap();
    let keys = folder.path().join("my keys").display().to_string();
    let key = format!("{keys}/enc.yml");
    std::fs::create_dir(&keys).unwrap();
    std::fs::write(&key, "").unwrap();
    for (flag, mount, source) in [
        ("/etc/keys/enc.yml", "/etc/keys", &keys),
        ("/etc/keys/enc.yml", "/etc/keys/", &format!("{keys}/")),
        ("/etc/other.yml", "/etc/other.yml", &key),
        (&key, &keys, &keys),
    ] {
        let text = api_server(flag, mount, source);
        let files = [manifest("kube-apiserver", &text)];
        assert_eq!(MasterFiles(&files).key_path().as_ref(), Some(&key), "{mount}");

        std::fs::write(folder.path().join("kube-apiserver.yaml"), text).unwrap();
        let script = format!("{}named_files \"$0\"", include_str!("../variants/named-files.sh"));
        let output = Command::new("sh").args(["-c", &script]).arg(folder.path()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), key, "{mount}");
    }
    let beside = [manifest("kube-apiserver", &api_server("/etc/keys2/a", "/etc/keys", "/srv"))];
    assert_eq!(MasterFiles(&beside).key_path().unwrap(), "/elsewhere/keys2/a");
}

#[test]
fn another_master_gets_the_manifests_with_only_its_own_name_and_address() {
    let api = api_server("/etc/keys/enc.yml", "/etc/keys", "/srv/keys");
    let mut files = vec![manifest("etcd", ETCD), manifest("kube-apiserver", &api)];
    let address: IpAddr = "192.0.2.14".parse().unwrap();
    assert_eq!(MasterFiles(&files).manifests_for("m4", address), None);
    files.extend(["kube-controller-manager", "kube-scheduler"].map(|pod| manifest(pod, "spec:\n")));
    assert_eq!(MasterFiles(&files).version(), Version::parse("1.33.4"));

    let moved = MasterFiles(&files).manifests_for("m4", address).unwrap();
    let etcd = ETCD
        .replace("    - --initial-cluster-state=existing\n", "")
        .replace(",m2=https://192.0.2.12:2380", "")
        .replace("m1", "m4")
        .replace("192.0.2.1:", "192.0.2.14:");
    assert_eq!(String::from_utf8_lossy(&moved[0].contents), etcd);
    let api = api.replace("192.0.2.1\n", "192.0.2.14\n").replace("192.0.2.1:", "192.0.2.14:");
    assert_eq!(String::from_utf8_lossy(&moved[1].contents), api);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Damage to the pages' heads, where the lengths and the links are.
    #[test]
    fn damaged_data_is_read_without_a_panic_or_a_loop(
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..64_usize, any::<u8>()), 1..8),
    ) {
        let mut bytes = snapshot();
        let pages = bytes.len() / 4096;
        for (page, offset, byte) in damage {
            bytes[page.index(pages) * 4096 + offset] = byte;
        }
        let version = contents_of(&bytes).and_then(|contents| contents.version);
        prop_assert!(version.is_none_or(|version| version.major == 1));
        prop_assert_eq!(contents_of(&bytes[..3 * 4096]), None);
    }
}
