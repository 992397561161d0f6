//! What a snapshot's own data says of its release and its encryption. Old revisions do not count,
//! since an API server reads only the last of each object.

use std::collections::{BTreeSet, HashMap};

use super::bolt::{self, ReadAt};
use super::encryption::{KeyName, KeyUse, WATCHED_RESOURCES};
use crate::config::Version;

const KUBEADM_CONFIG: &str = "/configmaps/kube-system/kubeadm-config";
/// A revision's key is that long, and a deletion's has one more byte.
const REVISION_LENGTH: usize = 17;
/// Their numbers in etcd's `KeyValue` message.
const KEY_FIELD: u64 = 1;
const VALUE_FIELD: u64 = 5;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Contents {
    /// As kubeadm stored it. Unknown if ConfigMaps are encrypted.
    pub version: Option<Version>,
    pub(super) key_uses: BTreeSet<KeyUse>,
}

impl Contents {
    pub(super) fn read(read_at: ReadAt) -> Option<Self> {
        let mut version = None;
        let mut key_uses = HashMap::new();
        bolt::visit_bucket(read_at, b"key", &mut |revision, message| {
            let path = String::from_utf8_lossy(field(message, KEY_FIELD).unwrap_or_default());
            let value = field(message, VALUE_FIELD).unwrap_or_default();
            if path.ends_with(KUBEADM_CONFIG) {
                version = stored_version(value);
            }
            let is_deleted = revision.len() > REVISION_LENGTH;
            match key_use(&path, value) {
                Some(key_use) if !is_deleted => key_uses.insert(path.into_owned(), key_use),
                _ => key_uses.remove(&*path),
            };
        })?;
        Some(Self { version, key_uses: key_uses.into_values().collect() })
    }
}

fn stored_version(config_map: &[u8]) -> Option<Version> {
    let text = String::from_utf8_lossy(config_map);
    Version::parse(text.split_once("\nkubernetesVersion: ")?.1.lines().next()?)
}

/// `path` is as `/registry/secrets/NAMESPACE/NAME`. An encrypted value starts with
/// `k8s:enc:PROVIDER:v1:KEY:`.
fn key_use(path: &str, value: &[u8]) -> Option<KeyUse> {
    let folder = path.split('/').nth(2);
    let resource = WATCHED_RESOURCES.into_iter().find(|resource| Some(*resource) == folder);
    let Some(rest) = value.strip_prefix(b"k8s:enc:") else {
        return resource.is_some().then(|| KeyUse { resource, key: KeyName::identity() });
    };
    let mut words = rest.split(|byte| *byte == b':').map(String::from_utf8_lossy);
    let provider = words.next()?.into_owned();
    let name = words.nth(1)?.into_owned();
    Some(KeyUse { resource, key: KeyName { provider, name } })
}

/// Of a protobuf message that has only numbers and bytes.
fn field(mut message: &[u8], wanted: u64) -> Option<&[u8]> {
    loop {
        let tag = take_number(&mut message)?;
        let number = take_number(&mut message)?;
        let has_bytes = tag & 7 == 2;
        if has_bytes {
            let bytes = message.split_off(..usize::try_from(number).ok()?)?;
            if tag >> 3 == wanted {
                return Some(bytes);
            }
        }
    }
}

fn take_number(message: &mut &[u8]) -> Option<u64> {
    let length = message.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    let digits = message.split_off(..length)?;
    Some(digits.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}
