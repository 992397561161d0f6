use std::io::Read;
use std::sync::LazyLock;

use age::pq::Identity;
use age::secrecy::ExposeSecret;
use proptest::prelude::*;
use sha2::{Digest, Sha256};

use super::*;

static KEY: LazyLock<Identity> = LazyLock::new(Identity::generate);

fn sealed(body: &[u8]) -> Vec<u8> {
    [body, &Sha256::digest(body)].concat()
}

fn packed_with(snapshot: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut packer =
        Packer::new(&mut bytes, Origin { name: Some("prod".into()), ..Origin::default() });
    packer.add(CONFIG, 0o600, b"# mine\n").unwrap();
    packer.add(&format!("shipped/{}/policy.yml", "deep".repeat(30)), 0o600, b"rules").unwrap();
    packer.add("host/etc/kubernetes/pki/ca.crt", 0o644, b"authority").unwrap();
    packer.add(ETCD_SNAPSHOT, 0o600, snapshot).unwrap();
    packer.finish().unwrap();
    bytes
}

fn packed() -> Vec<u8> {
    packed_with(&sealed(&[7; 1024]))
}

fn open(bytes: &[u8]) -> Result<Backup, &'static str> {
    let [file, key] = [bytes, KEY.to_string().expose_secret().as_bytes()].map(|contents| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        file
    });
    let identities = Identities::read(&[key.path().to_owned()]).unwrap();
    Backup::open(file.path(), &identities).map_err(|refusal| refusal.id)
}

fn encrypted() -> Vec<u8> {
    age::encrypt(&KEY.to_public(), &packed()).unwrap()
}

fn snapshot_of(backup: &Backup) -> Vec<u8> {
    let mut bytes = Vec::new();
    backup.snapshot.as_ref().unwrap().reader().read_to_end(&mut bytes).unwrap();
    bytes
}

fn with_entry(name: &str, kind: tar::EntryType) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(0);
    header.set_cksum();
    [header.as_bytes(), &packed()[..]].concat()
}

#[test]
fn what_is_packed_comes_back() {
    let backup = open(&packed()).unwrap();
    assert_eq!(backup.origin.name.as_deref(), Some("prod"));
    assert_eq!(backup.config.as_deref(), Some(&b"# mine\n"[..]));
    assert!(backup.shipped[0].0.ends_with("deep/policy.yml"));
    let file = &backup.host_files[0];
    assert_eq!((file.path.as_str(), file.mode), ("/etc/kubernetes/pki/ca.crt", 0o644));
    assert_eq!(snapshot_of(&backup), sealed(&[7; 1024]));
}

#[test]
fn an_entry_that_could_lead_elsewhere_is_refused() {
    use tar::EntryType::{Link, Regular, Symlink};
    for (name, kind) in [
        ("../x", Regular),
        ("shipped/../../x", Regular),
        ("/etc/passwd", Regular),
        ("shipped//etc/passwd", Regular),
        ("host/a\nb", Regular),
        ("shipped/link", Symlink),
        ("shipped/link", Link),
    ] {
        assert_eq!(open(&with_entry(name, kind)).err(), Some("unsafe-backup"), "{name}");
    }
    assert_eq!(open(&with_entry("shipped/new", Regular)).err(), Some("damaged-backup"));
    assert_eq!(open(&with_entry(CONFIG, Regular)).err(), Some("damaged-backup"));
    assert!(open(&with_entry("./", tar::EntryType::Directory)).is_ok());
}

#[test]
fn a_newer_format_another_file_and_a_snapshot_that_etcd_would_refuse_are_told_apart() {
    let mut newer = packed();
    let at = newer.windows(11).position(|text| text == b"\"format\": 1").unwrap();
    newer[at + 10] = b'2';
    assert_eq!(open(&newer).err(), Some("newer-backup"));
    for other in [&b""[..], b"version: v2\n", &[0x1f; 4096], &[0; 4096]] {
        assert_eq!(open(other).err(), Some("no-backup"));
    }
    assert_eq!(open(&packed_with(&[7; 1056])).err(), Some("damaged-backup"));
}

#[test]
fn both_forms_of_age_open() {
    let as_text = age::encrypt_and_armor(&KEY.to_public(), &packed()).unwrap();
    for bytes in [encrypted(), as_text.into_bytes()] {
        assert_eq!(snapshot_of(&open(&bytes).unwrap()), sealed(&[7; 1024]));
    }
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn a_cut_anywhere_is_refused(length in 0..packed().len()) {
        prop_assert!(open(&packed()[..length]).is_err());
    }

    /// Padding may change, since nothing is read from it.
    #[test]
    fn a_changed_byte_is_refused_or_changes_nothing(at in 0..packed().len(), flip in 1..=255_u8) {
        let mut bytes = packed();
        bytes[at] ^= flip;
        if let Ok(backup) = open(&bytes) {
            let whole = open(&packed()).unwrap();
            let all = |one: &Backup| {
                format!("{:?}", (&one.origin, &one.config, &one.shipped, &one.host_files, snapshot_of(one)))
            };
            prop_assert_eq!(all(&backup), all(&whole));
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(50))]

    #[test]
    fn an_encrypted_backup_that_is_cut_or_changed_is_refused(
        at in any::<prop::sample::Index>(),
        flip in 1..=255_u8,
    ) {
        let mut bytes = encrypted();
        let at = at.index(bytes.len());
        prop_assert!(matches!(open(&bytes[..at]), Err("damaged-backup" | "no-backup")));
        bytes[at] ^= flip;
        let refusal = open(&bytes).err();
        // A changed header may look like another format, or like another recipient's.
        let is_in_header = at + packed().len() < bytes.len();
        prop_assert!(refusal == Some("damaged-backup") || is_in_header && refusal.is_some());
    }
}
