//! `kube_network_manifest`, as the add-on that `kube_network: manifest` brings.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::config::{Value, Vars};
use crate::variants::kubernetes::blueprint::variables::MANIFEST;

pub const NAME: &str = "kube-network-manifest";

/// As a user would write it in `kube_addons`.
pub(super) fn entry(vars: &Vars) -> Option<Value> {
    Some(Value::map([("name", NAME.into()), ("manifest", vars.get(MANIFEST)?.clone())]))
}

/// See `Addon::checksum_on_host`. Ansible stripped the file's end, and the script added a line's.
pub(super) fn checksum_on_host(files: &[PathBuf]) -> Option<String> {
    let contents = std::fs::read(files.first()?).unwrap_or_default();
    let sent = format!("{}\n", String::from_utf8_lossy(&contents).trim_end());
    Some(hex::encode(Sha256::digest(sent)))
}
