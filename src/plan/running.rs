//! What the hosts say that the cluster runs, and the configs that do not fit it.

use std::collections::HashSet;

use indexmap::IndexMap;
use ipnet::IpNet;

use super::{Refusable, refuse};
use crate::config::{Cluster, Host, Version, settings};
use crate::observed::{Facts, Presence, Product, Sides, Survey, presence};
use crate::record::Record;
use crate::report::{Finding, list};
use crate::variants::Profile;

fn products<'a>(survey: &'a Survey, family: &'a str) -> impl Iterator<Item = &'a Product> {
    survey.values().filter_map(move |facts| facts.as_ref().ok()?.installed(family))
}

/// The hosts by the certificate authority that they trust.
fn by_cluster<'a>(survey: &'a Survey, family: &str) -> IndexMap<&'a str, Vec<&'a str>> {
    let mut clusters = IndexMap::<&str, Vec<&str>>::new();
    for (host, facts) in survey {
        if let Ok(facts) = facts
            && let Some(authority) =
                facts.installed(family).and_then(|product| product.cluster.as_ref())
        {
            clusters.entry(authority).or_default().push(host);
        }
    }
    clusters
}

/// As an installed host says it, a master if possible. The mark of any other may be left from a
/// former cluster.
pub(crate) fn cluster_id(cluster: &Cluster, survey: &Survey, family: &str) -> Option<String> {
    cluster.masters().chain(cluster.hosts()).find_map(|host| {
        let facts = survey.get(host.connect_to())?.as_ref().ok()?;
        facts.installed(family)?;
        facts.cluster_id(family)
    })
}

/// Refuses hosts that belong to different clusters.
pub(crate) fn require_one_cluster(survey: &Survey, family: &str) -> Refusable<()> {
    let clusters = by_cluster(survey, family);
    if clusters.len() < 2 {
        return Ok(());
    }
    let groups: Vec<String> = clusters
        .values()
        .enumerate()
        .map(|(at, hosts)| format!("cluster {}: {}", at + 1, list(hosts)))
        .collect();
    let message = format!("these hosts belong to different clusters\n{}", groups.join("\n"));
    refuse(
        Finding::error("different-clusters", message)
            .fix("a config describes one cluster; check each `connect_to`"),
    )
}

/// Refuses these hosts if they are in a cluster that was made without ooinstall.
pub(crate) fn refuse_foreign<'a>(
    hosts: impl IntoIterator<Item = &'a Host>,
    survey: &Survey,
    family: &str,
) -> Refusable<()> {
    let is_foreign =
        |host: &&Host| presence(survey, host.connect_to(), family) == Presence::Foreign;
    let hosts: Vec<String> =
        hosts.into_iter().filter(is_foreign).map(|host| host.connect_to().to_owned()).collect();
    if hosts.is_empty() {
        return Ok(());
    }
    let finding = Finding::error(
        "foreign-cluster",
        "these hosts are in a cluster that ooinstall did not install",
    );
    refuse(Finding { hosts, ..finding }.fix(
        "it is left alone; check each `connect_to`. If kubeadm made it, `ooinstall adopt HOST` takes it over",
    ))
}

/// Any other change would meet masters that are stopped, or that have different data.
pub(crate) fn refuse_unfinished_restore(survey: &Survey, family: &str) -> Refusable<()> {
    let is_restoring =
        |facts: &Facts| facts.products.get(family).is_some_and(|own| own.is_restoring);
    let hosts = survey.iter().filter(|(_, facts)| facts.as_ref().is_ok_and(is_restoring));
    let mut hosts: Vec<String> = hosts.map(|(host, _)| host.clone()).collect();
    // One that died in a restore may have been left out of the next.
    hosts.retain(|host| !Sides::of(survey).is_left_out(host));
    if hosts.is_empty() {
        return Ok(());
    }
    let finding = Finding::error("unfinished-restore", "a restore began here, and did not finish");
    refuse(Finding { hosts, ..finding }.fix("run the same `ooinstall restore` again"))
}

/// Refuses a cluster whose masters all answer, and do not have the product.
pub(crate) fn require_installed(cluster: &Cluster, survey: &Survey, family: &str) -> Refusable<()> {
    refuse_foreign(cluster.masters(), survey, family)?;
    let has_none = |master: &Host| {
        matches!(presence(survey, master.connect_to(), family), Presence::Blank | Presence::Traces)
    };
    if cluster.masters().all(has_none) {
        refuse_unfinished_restore(survey, family)?;
        let fix = if products(survey, family).next().is_some() {
            "other hosts are still in one; `ooinstall restore FILE` rebuilds its control plane from a backup"
        } else {
            "run `ooinstall install` first; if the control plane was lost, `ooinstall restore FILE` rebuilds it"
        };
        let finding = Finding::error("not-installed", "no control-plane host has a cluster on it");
        return refuse(finding.fix(fix));
    }
    Ok(())
}

/// Refuses a config whose variant is not the one that the hosts run.
pub(crate) fn other_variant(
    cluster: &Cluster,
    profile: &Profile,
    survey: &Survey,
    record: &Record,
) -> Option<Finding> {
    let running = if products(survey, profile.family).next().is_some() {
        record.variant.as_ref().filter(|variant| *variant != profile.name)?
    } else {
        survey
            .values()
            .flatten()
            .flat_map(|facts| &facts.products)
            .find(|(_, product)| product.installed)?
            .0
    };
    Some(cannot_change(
        cluster,
        "variant",
        running,
        profile.name,
        "each variant lays a host out in its own way",
    ))
}

/// Refuses a config that has another cluster's name, as when it was copied and its hosts were not
/// changed.
pub(crate) fn other_name(cluster: &Cluster, record: &Record) -> Option<Finding> {
    let (wanted, running) = (cluster.config().name()?, record.name.as_deref()?);
    if wanted == running {
        return None;
    }
    let finding = Finding::error(
        "other-name",
        format!("these hosts are the cluster `{running}`, not `{wanted}`"),
    );
    Some(
        finding
            .at(cluster.span("name"))
            .fix("check each `connect_to`; to rename the cluster, run `ooinstall apply --skip-check other-name`"),
    )
}

/// Refuses address ranges, a kind of pod network and a DNS domain that are not those of the running cluster.
pub(crate) fn other_networks(
    cluster: &Cluster,
    profile: &Profile,
    survey: &Survey,
) -> Vec<Finding> {
    let differs = |key, wanted: Option<IpNet>, running: fn(&Product) -> Option<&str>| {
        let (wanted, running) =
            (wanted?.to_string(), products(survey, profile.family).find_map(running)?);
        // A dual-stack cluster lists two ranges.
        let is_same = running.split(',').any(|range| range == wanted);
        (!is_same)
            .then(|| cannot_change(cluster, key, running, &wanted, "addresses from it are in use"))
    };
    let pods =
        differs(settings::POD_CIDR, cluster.pod_cidr(), |product| product.pod_cidr.as_deref());
    let services = differs(settings::SERVICE_CIDR, cluster.service_cidr(), |product| {
        product.service_cidr.as_deref()
    });
    let kind = || {
        let key = profile.network_choice?.key;
        let (wanted, running) = (cluster.vars().get(key)?.as_str()?, network(survey, profile)?);
        // One who applied a manifest may go on to look after that add-on themselves.
        let is_same = wanted == running || (running, wanted) == ("manifest", "none");
        (!is_same).then(|| {
            cannot_change(
                cluster,
                key,
                running,
                wanted,
                "pods on the two could not reach each other",
            )
        })
    };
    let domain = || {
        let running =
            products(survey, profile.family).find_map(|product| product.dns_domain.as_deref())?;
        let key = profile.dns_domain_key?;
        let mut path = key.split('.');
        let variable = cluster.setting(path.next()?)?;
        let wanted = path.try_fold(variable, |value, name| value.get(name))?.as_str()?;
        let why = "certificates, tokens and every pod's resolver name it";
        (wanted != running).then(|| cannot_change(cluster, key, running, wanted, why))
    };
    pods.into_iter().chain(services).chain(kind()).chain(domain()).collect()
}

pub(crate) fn network<'a>(survey: &'a Survey, profile: &Profile) -> Option<&'a str> {
    products(survey, profile.family).find_map(|product| product.network.as_deref())
}

/// The oldest that an installed host has.
pub(crate) fn version(survey: &Survey, profile: &Profile) -> Option<Version> {
    products(survey, profile.family)
        .filter_map(|product| Version::parse(product.version.as_deref()?))
        .min()
}

/// Whether an upgrade has begun to change the hosts, and has not changed them all.
pub(super) fn is_mid_upgrade(survey: &Survey, family: &str) -> bool {
    let versions: HashSet<_> = products(survey, family).map(|product| &product.version).collect();
    versions.len() > 1 || products(survey, family).any(|product| product.is_upgrading)
}

/// The API's address on the masters that name one. There are several while it is being moved.
pub(crate) fn endpoints<'a>(survey: &'a Survey, family: &'a str) -> indexmap::IndexSet<&'a str> {
    products(survey, family).filter_map(|product| product.endpoint.as_deref()).collect()
}

fn cannot_change(cluster: &Cluster, key: &str, running: &str, wanted: &str, why: &str) -> Finding {
    let message = format!("the cluster's `{key}` is {running}, and cannot become {wanted}: {why}");
    let finding = Finding::error("cannot-change", message).at(cluster.span(key));
    finding.fix(format!("set it back to {running}; to change it, uninstall and install again"))
}
