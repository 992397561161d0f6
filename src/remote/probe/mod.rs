//! Asks hosts about themselves.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::ssh::as_root;
use super::{Privilege, Remote, Target};
use crate::config::Cluster;
use crate::observed::{Facts, Survey};
use crate::variants::Registry;

/// Who each managed host is, and which products it has. Quick, and enough to plan by.
pub(crate) fn survey(remote: &Remote, cluster: &Cluster, variants: &Registry) -> Result<Survey> {
    let families: BTreeMap<_, _> =
        variants.all().map(|variant| (variant.profile().family, variant.profile().detect)).collect();
    let detect: String = families
        .iter()
        .map(|(family, script)| format!("(\n:\n{script}\n) 2>/dev/null | sed 's/^/product.{family}./'\n"))
        .collect();
    let script = format!("{}\n{}", include_str!("identity.sh"), as_root(&format!("echo root=yes\n{detect}")));
    let targets = Target::all(cluster, cluster.managed_hosts());
    let probe = |target: &Target| {
        remote.run(target, &script, Privilege::Login, Duration::from_secs(20)).map(|reply| parse(&reply.text))
    };
    let results = remote.on_each("Asking the hosts", &targets, probe)?;
    Ok(targets.into_iter().map(|target| target.name).zip(results).collect())
}

fn parse(text: &str) -> Facts {
    let mut facts = Facts::default();
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        match key.splitn(3, '.').collect::<Vec<_>>()[..] {
            ["hostname"] => facts.hostname = Some(value.to_owned()),
            ["fqdn"] => facts.fqdn = Some(value.to_owned()),
            ["address"] => facts.default_address = value.parse().ok(),
            ["root"] => facts.can_become_root = true,
            ["product", family, field] => facts.products.entry(family.to_owned()).or_default().set(field, value),
            _ => {}
        }
    }
    facts
}
