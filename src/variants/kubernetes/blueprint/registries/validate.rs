//! What containerd would ignore in a registry's settings, or fail on at the first pull.

use super::{FALLBACK, RegistryEntry, entries, items, server_of, source_of, usual_url};
use crate::config::{Cluster, Value, Written};
use crate::report::Finding;
use crate::variants::kubernetes::blueprint::shape::Shape::{
    self, Any, Closed, Either, Flag, List, Map, OneOf, Tested, Text,
};
use crate::variants::kubernetes::blueprint::shape::{Fields, shape_of};
use crate::variants::kubernetes::blueprint::variables::REGISTRIES;

pub(in super::super) const SHAPE: Shape = Map(&Either(&Text, &Closed(FIELDS, &[])));

/// Ours, and those that containerd reads in `hosts.toml`.
const FIELDS: Fields = &[
    ("url username password dial_timeout", &Text),
    ("ca", &Tested(is_paths, "a file's path, or a list of them")),
    ("client", &Any),
    ("skip_verify override_path", &Flag),
    ("capabilities", &List(&OneOf(&["pull", "resolve", "push", "referrers"]))),
    ("header", &Map(&Any)),
];

pub fn is_read_by_containerd(key: &str) -> bool {
    shape_of(FIELDS, key).is_some() && !["url", "username", "password"].contains(&key)
}

/// What the shape alone does not show.
pub fn findings(cluster: &Cluster, written: &Written) -> Vec<Finding> {
    let all = entries((written.name == REGISTRIES).then_some(written.value));
    let mut findings = Vec::new();
    for (at, entry) in all.iter().copied().enumerate() {
        let by_key = [
            ("", bad_name(entry)),
            ("url", bad_url(entry)),
            ("password", bad_login(entry).or_else(|| second_login(entry, &all[..at]))),
            ("url", unencrypted_login(entry)),
            ("ca", bad_authority(cluster, entry)),
        ];
        for (key, finding) in by_key {
            let span = written.span(&[entry.name.to_owned(), key.to_owned()]);
            findings.extend(finding.map(|finding| finding.about(entry.name).at(span)));
        }
    }
    findings
}

fn refusal(entry: RegistryEntry, why: &str, fix: impl Into<String>) -> Option<Finding> {
    Some(Finding::error("bad-value", format!("the registry `{}` {why}", entry.name)).fix(fix))
}

/// It becomes a folder, which containerd looks for by the first part of an image's name.
fn bad_name(entry: RegistryEntry) -> Option<Finding> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
    let is_name = entry.name.contains(|c: char| c.is_ascii_alphanumeric());
    if is_name && entry.name.chars().all(is_allowed) {
        return None;
    }
    let fix = format!(
        "name it as images do, such as `registry.example.com:5000`; `{FALLBACK}` stands for all others"
    );
    refusal(entry, "matches no image", fix)
}

fn bad_url(entry: RegistryEntry) -> Option<Finding> {
    if matches!(entry.value, Value::Map(_)) && entry.get("url").is_none() {
        return refusal(entry, "has no `url`", format!("add `url: {}`", usual_url(entry.name)));
    }
    let url = entry.url()?;
    if server_of(url).contains('@') {
        let fix = "write it as `{url: ..., username: ..., password: ...}`";
        return refusal(entry, "has a login in its URL, where containerd ignores it", fix);
    }
    let scheme = url.split_once("://").map_or("https", |(scheme, _)| scheme);
    if server_of(url).is_empty() || !["http", "https"].contains(&scheme) {
        return refusal(
            entry,
            "has no usable URL",
            "write one such as https://registry.example.com",
        );
    }
    None
}

fn bad_login(entry: RegistryEntry) -> Option<Finding> {
    let filled = |key| entry.get(key).filter(|value| value.as_str() != Some(""));
    let is_begun = entry.get("username").or(entry.get("password")).is_some();
    if is_begun && filled("username").zip(filled("password")).is_none() {
        return refusal(entry, "has half a login", "give it both a `username` and a `password`");
    }
    None
}

fn second_login(entry: RegistryEntry, earlier: &[RegistryEntry]) -> Option<Finding> {
    let server = server_of(entry.url()?);
    let own = entry.get("username").zip(entry.get("password"))?;
    let other = earlier.iter().find(|other| {
        let theirs = other.get("username").zip(other.get("password"));
        other.url().map(server_of) == Some(server) && theirs.is_some_and(|theirs| theirs != own)
    })?;
    let why = format!("has another login for {server} than `{}`", other.name);
    refusal(entry, &why, "containerd keeps one login for each server: give both the same")
}

fn unencrypted_login(entry: RegistryEntry) -> Option<Finding> {
    (entry.get("password").is_some() && entry.url()?.starts_with("http://")).then(|| {
        let message = format!("the password of `{}` crosses the network unencrypted", entry.name);
        Finding::warning("plain-password", message).fix("serve the registry by https://")
    })
}

/// One that is not on the control machine may be on the hosts, where preflight looks.
fn bad_authority(cluster: &Cluster, entry: RegistryEntry) -> Option<Finding> {
    let written = entry.written_authorities()?;
    for source in written.iter().filter_map(|written| source_of(cluster, written)) {
        let why = match std::fs::read(&source) {
            Ok(bytes) if holds_certificate(&String::from_utf8_lossy(&bytes)) => continue,
            Ok(_) => "it holds no certificate".to_owned(),
            Err(why) => why.to_string(),
        };
        let why = format!("cannot use {} as its `ca`: {why}", source.display());
        return refusal(entry, &why, "name a file in PEM form, with `BEGIN CERTIFICATE` in it");
    }
    None
}

fn holds_certificate(text: &str) -> bool {
    text.contains("-----BEGIN CERTIFICATE-----") || text.starts_with("$ANSIBLE_VAULT")
}

fn is_paths(value: &Value) -> bool {
    let is_odd = |c: char| c.is_control() || c == '"' || c == '\\';
    let is_path = |text: &str| !text.is_empty() && !text.contains(is_odd);
    items(value).iter().all(|item| item.is_left_to_ansible() || item.as_str().is_some_and(is_path))
}
