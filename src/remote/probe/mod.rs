//! Asks hosts about themselves. Nothing here changes a host, and nothing a host says is trusted.

mod dialogue;
mod facts;
mod inspect;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::ssh::as_root;
use super::{Privilege, Remote, Target};
use crate::config::Cluster;
use crate::observed::Survey;
use crate::variants::Registry;

pub(crate) use inspect::inspect;

/// Who each managed host is, and which products it has. Quick, and enough to plan by.
pub(crate) fn survey(remote: &Remote, cluster: &Cluster, variants: &Registry) -> Result<Survey> {
    let families: BTreeMap<_, _> =
        variants.all().map(|variant| (variant.profile().family, variant.profile().detect)).collect();
    let detect: String = families
        .iter()
        .map(|(family, script)| format!("echo; echo '@product {family}'\n(\n:\n{script}\n)\n"))
        .collect();
    let script =
        include_str!("survey.sh").to_owned() + &as_root(&(include_str!("survey_root.sh").to_owned() + &detect));
    let targets = Target::all(cluster, cluster.managed_hosts());
    let probe = |target: &Target| {
        remote.run(target, &script, Privilege::Login, Duration::from_secs(20)).map(|reply| facts::parse(&reply.text))
    };
    let results = remote.on_each("Asking the hosts", &targets, probe)?;
    Ok(targets.into_iter().map(|target| target.name).zip(results).collect())
}

/// A host's words, made fit for a message: short, and in plain ASCII.
fn plain(text: &str) -> String {
    text.trim().chars().take(200).map(|c| if c == ' ' || c.is_ascii_graphic() { c } else { '?' }).collect()
}

/// A short word such as `eth0` or `6.1.0-9-amd64`, which no file format would need to quote.
fn word(text: &str) -> Option<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte);
    (text.len() <= 64 && text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.bytes().all(is_allowed))
        .then(|| text.to_owned())
}
