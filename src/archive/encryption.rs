//! The keys that a snapshot's data is encrypted with, and whether a master has them.

use std::collections::BTreeSet;

use serde_yaml::Value;

use super::{Contents, MasterFiles};
use crate::report::{excerpt, list};

/// The id of the findings about a key that some data needs.
pub(crate) const MISSING_KEY: &str = "missing-key";

/// Those whose rule in a key file is known for sure from their place in etcd.
pub(super) const WATCHED_RESOURCES: [&str; 2] = ["secrets", "configmaps"];
const IDENTITY: &str = "identity";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

/// Its `Debug` leaves the keys themselves out.
pub(crate) struct NeededKeys {
    uses: BTreeSet<KeyUse>,
    /// The keys as they were then, where the backup has them. A name alone may have been used again.
    known: Vec<EncryptionKey>,
}

struct EncryptionKey {
    name: KeyName,
    secret: Option<String>,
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

impl NeededKeys {
    /// If the data could not be read, it may need every key that the backup has.
    pub fn of(contents: Option<&Contents>, backed_up: MasterFiles) -> Self {
        let known: Vec<EncryptionKey> = backed_up.key_file_versions().flat_map(keys_in).collect();
        let uses = match contents {
            Some(contents) => contents.key_uses.clone(),
            None => {
                let secret_keys = known.iter().filter(|key| key.secret.is_some());
                secret_keys.map(|key| KeyUse { resource: None, key: key.name.clone() }).collect()
            }
        };
        Self { uses, known }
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
            known.is_empty() || known.iter().any(|known| known.secret == key.secret)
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
                secret: text(&entry["secret"]),
                resources: resources.clone(),
            }));
        }
    }
    keys
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_sequence().map_or(&[], Vec::as_slice)
}
