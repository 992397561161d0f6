//! The keys that a snapshot's data is encrypted with, and whether a master has them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use super::{Contents, MasterFiles, fingerprint};
use crate::report::{excerpt, list};

/// The id of the findings about a key that some data needs.
pub(crate) const MISSING_KEY: &str = "missing-key";

/// Those whose rule in a key file is known for sure from their place in etcd.
pub(super) const WATCHED_RESOURCES: [&str; 2] = ["secrets", "configmaps"];
const IDENTITY: &str = "identity";
const NOTE_FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct KeyName {
    pub provider: String,
    pub name: String,
}

/// Some object is stored with this key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct KeyUse {
    /// `None` for any that is not watched.
    pub resource: Option<&'static str>,
    pub key: KeyName,
}

/// Its `Debug` leaves the keys' digests out.
pub(crate) struct NeededKeys {
    uses: BTreeSet<KeyUse>,
    known: Vec<EncryptionKey>,
}

/// The keys as they were when some data was saved. A name alone may have been used again since.
/// This is also the note beside a snapshot.
#[derive(Serialize, Deserialize)]
pub(crate) struct KnownKeys {
    format: u32,
    keys: Vec<EncryptionKey>,
}

#[derive(Serialize, Deserialize)]
struct EncryptionKey {
    #[serde(flatten)]
    name: KeyName,
    /// Of its secret, if the file has one.
    sha256: Option<String>,
    /// The resources of its rule.
    resources: Vec<String>,
}

impl KeyName {
    /// It stands for no encryption.
    pub fn identity() -> Self {
        Self { provider: IDENTITY.into(), name: String::new() }
    }

    fn shown(&self) -> String {
        if *self == Self::identity() {
            return format!("the provider `{IDENTITY}`");
        }
        format!("the {} key `{}`", excerpt(&self.provider, 20), excerpt(&self.name, 60))
    }
}

impl KnownKeys {
    pub fn of(master: MasterFiles) -> Self {
        Self { format: NOTE_FORMAT, keys: master.key_file_versions().flat_map(keys_in).collect() }
    }

    /// `None` for one that is damaged, or in a newer format.
    pub fn from_note(note: &[u8]) -> Option<Self> {
        serde_json::from_slice::<Self>(note).ok().filter(|read| read.format == NOTE_FORMAT)
    }

    /// `None` if there is no secret to tell of.
    pub fn to_note(&self) -> Option<String> {
        let has_secret = self.keys.iter().any(|key| key.sha256.is_some());
        has_secret.then(|| serde_json::json!(self).to_string())
    }
}

impl NeededKeys {
    /// If the data could not be read, it may need every key that is known.
    pub fn of(contents: Option<&Contents>, known: KnownKeys) -> Self {
        let known = known.keys;
        let uses = match contents {
            Some(contents) => contents.key_uses.clone(),
            None => {
                let secret_keys = known.iter().filter(|key| key.sha256.is_some());
                secret_keys.map(|key| KeyUse { resource: None, key: key.name.clone() }).collect()
            }
        };
        Self { uses, known }
    }

    /// Whether the data needs a key that is known by its secret.
    pub fn has_secret(&self) -> bool {
        let is_used = |key: &EncryptionKey| self.uses.iter().any(|key_use| key_use.key == key.name);
        self.known.iter().any(|key| key.sha256.is_some() && is_used(key))
    }

    /// In words, what an API server with these files could not read the data for.
    pub fn lacking_in(&self, master: MasterFiles) -> Option<String> {
        let present = master.key_file().map(keys_in).unwrap_or_default();
        let lacking = self.uses.iter().filter(|key_use| !self.can_read(&present, key_use));
        let lacking: BTreeSet<String> = lacking.map(|key_use| key_use.key.shown()).collect();
        (!lacking.is_empty()).then(|| list(lacking))
    }

    fn can_read(&self, present: &[EncryptionKey], key_use: &KeyUse) -> bool {
        let applies =
            |key: &&EncryptionKey| key_use.resource.is_none_or(|resource| key.is_for(resource));
        let mut applying = present.iter().filter(applies).peekable();
        if applying.peek().is_none() {
            return key_use.key == KeyName::identity();
        }
        let known: Vec<&EncryptionKey> =
            self.known.iter().filter(|key| key.name == key_use.key).collect();
        let is_as_known = |key: &EncryptionKey| {
            known.is_empty() || known.iter().any(|known| known.sha256 == key.sha256)
        };
        applying.any(|key| key.name == key_use.key && is_as_known(key))
    }
}

impl std::fmt::Debug for NeededKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.uses.fmt(f)
    }
}

impl EncryptionKey {
    fn is_for(&self, resource: &str) -> bool {
        self.resources.iter().any(|own| [resource, "*.", "*.*"].contains(&own.as_str()))
    }
}

/// Of an `EncryptionConfiguration`.
fn keys_in(file: &[u8]) -> Vec<EncryptionKey> {
    let document: Value = serde_yaml::from_slice(file).unwrap_or_default();
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let mut keys = Vec::new();
    for rule in items(&document["resources"]) {
        let resources: Vec<String> = items(&rule["resources"]).iter().filter_map(text).collect();
        let providers = items(&rule["providers"]).iter().filter_map(Value::as_mapping).flatten();
        for (provider, settings) in providers {
            // `identity` and `kms` have no list of keys.
            let entries = match items(&settings["keys"]) {
                [] => std::slice::from_ref(settings),
                entries => entries,
            };
            keys.extend(entries.iter().map(|entry| EncryptionKey {
                name: KeyName {
                    provider: text(provider).unwrap_or_default(),
                    name: text(&entry["name"]).unwrap_or_default(),
                },
                sha256:
                    text(&entry["secret"]).map(|secret| fingerprint::of_bytes(secret.as_bytes())),
                resources: resources.clone(),
            }));
        }
    }
    keys
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_sequence().map_or(&[], Vec::as_slice)
}
