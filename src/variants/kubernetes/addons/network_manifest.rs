//! `kube_network_manifest`, as the add-on that `kube_network: manifest` brings.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::config::{Value, Vars};

pub(super) const NAME: &str = "kube-network-manifest";
pub(in super::super) const VARIABLE: &str = "kube_network_manifest";

/// For a value in Jinja or `!vault`, of which only Ansible can tell whether it is a file or a URL.
pub(super) const HIDDEN_FILES: &str =
    "{{ [] if kube_network_manifest is url else [kube_network_manifest | string] }}";
pub(super) const HIDDEN_URL: &str =
    "{{ kube_network_manifest if kube_network_manifest is url else '' }}";

/// As a user would write it in `kube_addons`.
pub(super) fn entry(vars: &Vars) -> Option<Value> {
    Some(Value::map([("name", NAME.into()), ("manifest", vars.get(VARIABLE)?.clone())]))
}

/// See `Addon::checksum_on_host`. Ansible stripped the file's end, and the script added a line's.
pub(super) fn checksum_on_host(files: &[PathBuf]) -> Option<String> {
    let contents = std::fs::read(files.first()?).unwrap_or_default();
    let sent = format!("{}\n", String::from_utf8_lossy(&contents).trim_end());
    Some(hex::encode(Sha256::digest(sent)))
}
