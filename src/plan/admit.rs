//! What no plan may start from.

use indexmap::IndexMap;
use ipnet::IpNet;

use super::{Journal, Refusable};
use crate::config::{Cluster, Host, Version, settings};
use crate::observed::{Product, Survey};
use crate::report::{Finding, list};
use crate::variants::Profile;

fn products<'a>(survey: &'a Survey, family: &'a str) -> impl Iterator<Item = (&'a str, &'a Product)> {
    survey.iter().filter_map(move |(host, facts)| Some((host.as_str(), facts.as_ref().ok()?.installed(family)?)))
}

/// Refuses hosts that belong to different clusters.
pub(crate) fn one_cluster(survey: &Survey, family: &str) -> Refusable<()> {
    let mut clusters = IndexMap::<&str, Vec<&str>>::new();
    for (host, product) in products(survey, family) {
        product.cluster.iter().for_each(|cluster| clusters.entry(cluster).or_default().push(host));
    }
    if clusters.len() < 2 {
        return Ok(());
    }
    let groups: Vec<String> =
        clusters.values().enumerate().map(|(at, hosts)| format!("cluster {}: {}", at + 1, list(hosts))).collect();
    let finding = Finding::error(
        "different-clusters",
        format!("these hosts belong to different clusters\n{}", groups.join("\n")),
    );
    Err(Box::new(finding.fix("a config describes one cluster; check each `connect_to`")))
}

/// Refuses a cluster whose masters all answer, and do not have the product.
pub(crate) fn is_installed(cluster: &Cluster, survey: &Survey, family: &str) -> Refusable<()> {
    let is_blank = |master: &Host| match survey.get(master.connect_to()) {
        Some(Ok(facts)) => facts.can_become_root && facts.installed(family).is_none(),
        _ => false,
    };
    if cluster.masters().all(is_blank) {
        return Err(Box::new(
            Finding::error("not-installed", "no master has a cluster on it").fix("run `ooinstall install` first"),
        ));
    }
    Ok(())
}

/// Refuses a config whose variant is not the one that the hosts run.
pub(crate) fn other_variant(
    cluster: &Cluster,
    profile: &Profile,
    survey: &Survey,
    journal: &Journal,
) -> Option<Finding> {
    let running = if products(survey, profile.family).next().is_some() {
        journal.variant.as_ref().filter(|variant| *variant != profile.name)?
    } else {
        survey.values().flatten().flat_map(|facts| &facts.products).find(|(_, product)| product.installed)?.0
    };
    Some(cannot_change(cluster, "variant", running, profile.name, "each variant lays a host out in its own way"))
}

/// Refuses address ranges, and a kind of pod network, that are not those of the running cluster.
pub(crate) fn other_networks(cluster: &Cluster, profile: &Profile, survey: &Survey) -> Vec<Finding> {
    let differs = |key, wanted: Option<IpNet>, running: fn(&Product) -> Option<&str>| {
        let (wanted, running) =
            (wanted?.to_string(), products(survey, profile.family).find_map(|(_, product)| running(product))?);
        // A dual-stack cluster lists two ranges.
        running
            .split(',')
            .all(|range| range != wanted)
            .then(|| cannot_change(cluster, key, running, &wanted, "addresses from it are in use"))
    };
    let pods = differs(settings::POD_CIDR, cluster.pod_cidr(), |product| product.pod_cidr.as_deref());
    let services = differs(settings::SERVICE_CIDR, cluster.service_cidr(), |product| product.service_cidr.as_deref());
    let kind = || {
        let key = profile.network_choice?.key;
        let (wanted, running) = (cluster.vars().get(key)?.as_str()?, running_network(survey, profile)?);
        // One who applied a manifest may go on to look after that add-on themselves.
        let is_same = wanted == running || !cluster.rules().routes_pods && running == "manifest";
        (!is_same).then(|| cannot_change(cluster, key, running, wanted, "pods on the two could not reach each other"))
    };
    pods.into_iter().chain(services).chain(kind()).collect()
}

pub(crate) fn running_network<'a>(survey: &'a Survey, profile: &Profile) -> Option<&'a str> {
    products(survey, profile.family).find_map(|(_, product)| product.network.as_deref())
}

/// The oldest that an installed host has.
pub(crate) fn running_version(survey: &Survey, profile: &Profile) -> Option<Version> {
    products(survey, profile.family).filter_map(|(_, product)| Version::parse(product.version.as_deref()?)).min()
}

fn cannot_change(cluster: &Cluster, key: &str, running: &str, wanted: &str, why: &str) -> Finding {
    let finding = Finding::error(
        "cannot-change",
        format!("the cluster's `{key}` is {running}, and cannot become {wanted}: {why}"),
    );
    finding.at(cluster.span(key)).fix(format!("set it back to {running}; to change it, uninstall and install again"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observed::Facts;

    #[test]
    fn hosts_of_two_clusters_are_refused_by_name() {
        let host = |(name, cluster): (&str, Option<&str>)| {
            let product = Product { installed: true, cluster: cluster.map(String::from), ..Product::default() };
            (name.to_owned(), Ok(Facts { products: [("family".to_owned(), product)].into(), ..Facts::default() }))
        };
        let mut survey: Survey = [("a", Some("1")), ("b", None), ("c", Some("1"))].map(host).into();
        assert!(one_cluster(&survey, "family").is_ok());
        survey.extend([host(("d", Some("2")))]);
        assert!(one_cluster(&survey, "family").unwrap_err().message.ends_with("cluster 1: a, c\ncluster 2: d"));
    }
}
