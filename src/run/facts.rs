//! Fills the gaps in what the config says about its hosts.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use anyhow::Result;

use super::Run;
use crate::app::Strictness;
use crate::config::{Cluster, Fact, Host, SideLink, names, range};
use crate::observed::{Facts, Product};
use crate::prompts;
use crate::record::Record;
use crate::variants::Profile;

/// Fills the named hosts' gaps from the survey.
pub(super) fn fill(run: &mut Run, hosts: &[String]) {
    let hosts: HashSet<&str> = hosts.iter().map(String::as_str).collect();
    let find = |host: &Host, fact| match run.survey.get(host.connect_to()) {
        Some(Ok(facts)) if hosts.contains(host.connect_to()) => {
            found(host, facts, fact, &run.profile, &run.memory.record)
        }
        _ => None,
    };
    run.set_cluster(filled(&run.cluster, &wanted(&run.profile), find));
    if run.profile.names_interface {
        run.cluster = run.cluster.with_hosts(|all| {
            for host in all.iter_mut().filter(|host| hosts.contains(host.connect_to())) {
                let Some(Ok(facts)) = run.survey.get(host.connect_to()) else { continue };
                let product = facts.installed(run.profile.family);
                host.side_link = side_link(host, facts, product, &run.memory.record);
            }
        });
    }
}

/// The address that an installed host already has in the cluster, which must never change.
fn address_in_use(host: &Host, product: &Product, record: &Record) -> Option<IpAddr> {
    let of_node = record.identity(host).and_then(|known| known.address);
    of_node.or_else(|| product.member_host()?.parse().ok())
}

fn side_link(
    host: &Host,
    facts: &Facts,
    product: Option<&Product>,
    record: &Record,
) -> Option<SideLink> {
    let address = match (host.ip(), product) {
        (Some(_), _) => host.address(),
        (None, Some(product)) => address_in_use(host, product, record),
        (None, None) => facts.address_for(host),
    }?;
    let interface = &facts.interface_with(address)?.name;
    // The name goes into a command line.
    (Some(address) != facts.default_address && names::is_identifier(interface, "-."))
        .then(|| SideLink { address: address.to_string(), interface: interface.clone() })
}

/// Lets the user correct the facts that were found, and notes them in the config. The hosts of
/// a range stay a range: theirs are in the record, unless the user changed them.
pub(super) fn keep(run: &mut Run, hosts: &[String]) -> Result<()> {
    let facts = wanted(&run.profile);
    let found = run.cluster.clone();
    let gathered = differing(&run.project.cluster, &found, hosts, &facts);
    if run.app.ui.is_interactive() && !run.mode.is_dry_run && !gathered.is_empty() {
        run.set_cluster(prompts::correct_facts(&run.app.ui, &found, &gathered, &facts)?);
    }
    let mut config = run.project.file.config.clone();
    for corrected in differing(&found, &run.cluster, &gathered, &facts) {
        config.single_out(&corrected);
    }
    let hosts: HashMap<&str, &Host> =
        named(&run.cluster, &gathered).into_iter().map(|host| (host.connect_to(), host)).collect();
    for entry in config.hosts.iter_mut().filter(|entry| !range::is_range(entry.connect_to())) {
        let Some(host) = hosts.get(entry.connect_to()) else { continue };
        for fact in &facts {
            entry.set_fact(*fact, host.fact(*fact).map(str::to_owned));
        }
    }
    // A later ooinstall may have another default, and must not take it for this cluster's.
    config.variant_version.get_or_insert_with(|| run.cluster.version().to_owned());
    run.project = run.app.project(run.project.file.edited(&config)?, Strictness::Silent)?;
    Ok(())
}

pub(super) fn wanted(profile: &Profile) -> Vec<Fact> {
    Fact::ALL.into_iter().filter(|fact| profile.facts.contains(&fact.key())).collect()
}

/// The cluster's hosts with these `connect_to`s, in the cluster's order.
pub(super) fn named<'c>(cluster: &'c Cluster, names: &[String]) -> Vec<&'c Host> {
    let names: HashSet<&str> = names.iter().map(String::as_str).collect();
    cluster.hosts().iter().filter(|host| names.contains(host.connect_to())).collect()
}

/// Those of `hosts` that have other facts in the one cluster than in the other.
fn differing(before: &Cluster, after: &Cluster, hosts: &[String], facts: &[Fact]) -> Vec<String> {
    let after: HashMap<&str, &Host> =
        after.hosts().iter().map(|host| (host.connect_to(), host)).collect();
    let differs = |host: &&Host| {
        after
            .get(host.connect_to())
            .is_some_and(|other| facts.iter().any(|fact| host.fact(*fact) != other.fact(*fact)))
    };
    named(before, hosts)
        .into_iter()
        .filter(differs)
        .map(|host| host.connect_to().to_owned())
        .collect()
}

/// The cluster with each gap filled by `find`. A name or address that
/// would stand for two hosts is not filled in; preflight reports it.
pub(super) fn filled(
    cluster: &Cluster,
    facts: &[Fact],
    find: impl Fn(&Host, Fact) -> Option<String>,
) -> Cluster {
    let gaps = cluster
        .hosts()
        .iter()
        .flat_map(|host| facts.iter().map(move |fact| (host, *fact)))
        .filter(|(host, fact)| host.fact(*fact).is_none());
    let found: Vec<_> = gaps
        .filter_map(|(host, fact)| Some((host, fact, fact.check(&find(host, fact)?).ok()?)))
        .collect();
    let is_private = |fact: &Fact| matches!(fact, Fact::Ip | Fact::Hostname);

    let stated = cluster
        .hosts()
        .iter()
        .flat_map(|host| host.own_names().map(move |name| (name, host.index)));
    let mut owners = HashMap::<String, HashSet<usize>>::new();
    for (name, owner) in stated.chain(
        found
            .iter()
            .filter(|(_, fact, _)| is_private(fact))
            .map(|(host, _, value)| (value.as_str(), host.index)),
    ) {
        owners.entry(name.to_ascii_lowercase()).or_default().insert(owner);
    }
    cluster.with_hosts(|hosts| {
        for (host, fact, value) in found.iter().filter(|(_, fact, value)| {
            !is_private(fact) || owners[&value.to_ascii_lowercase()].len() == 1
        }) {
            hosts[host.index].set_fact(*fact, Some(value.clone()));
        }
    })
}

fn found(
    host: &Host,
    facts: &Facts,
    fact: Fact,
    profile: &Profile,
    record: &Record,
) -> Option<String> {
    let prefers_fqdn = profile.names_nodes_by_fqdn;
    let names =
        if prefers_fqdn { [&facts.fqdn, &facts.hostname] } else { [&facts.hostname, &None] };
    let name = || {
        names
            .into_iter()
            .flatten()
            .find(|name| name.split('.').next() != Some("localhost"))
            .map(|name| name.to_ascii_lowercase())
    };
    let address = || {
        let in_use = facts
            .installed(profile.family)
            .and_then(|product| address_in_use(host, product, record))
            .filter(|address| facts.interface_with(*address).is_some());
        Some(in_use.or(facts.address_for(host))?.to_string())
    };
    // An address that reaches the host without being one of its own is a public one, behind NAT.
    let outer = host
        .connect_to()
        .parse::<IpAddr>()
        .ok()
        .filter(|outer| !outer.is_loopback() && facts.interface_with(*outer).is_none());
    match fact {
        Fact::Ip => address(),
        Fact::Hostname => name(),
        Fact::PublicIp => {
            outer.map(|outer| outer.to_string()).or(host.ip().map(str::to_owned)).or_else(address)
        }
        Fact::PublicHostname => host.hostname().map(str::to_owned).or_else(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observed::Interface;

    fn with_two_interfaces() -> Facts {
        let interface = |name: &str, address: &str| Interface {
            name: name.into(),
            addresses: vec![address.parse().unwrap()],
            ..Interface::default()
        };
        Facts {
            default_address: "198.51.100.1".parse().ok(),
            interfaces: vec![
                interface("eth0", "198.51.100.1/24"),
                interface("eth1", "192.0.2.1/24"),
            ],
            ..Facts::default()
        }
    }

    fn member(address: &str) -> Product {
        let member_url = Some(format!("https://{address}:2380"));
        Product { installed: true, member_url, ..Product::default() }
    }

    #[test]
    fn an_installed_host_keeps_its_address_whatever_it_is_reached_by() {
        let host = Host::new("192.0.2.1", []);
        let profile = Profile::new("own", "", &["1"]);
        let mut record = Record::default();
        let ip = |product: Product, record: &Record| {
            let facts =
                Facts { products: [("own".into(), product)].into(), ..with_two_interfaces() };
            found(&host, &facts, Fact::Ip, &profile, record).unwrap()
        };
        assert_eq!(ip(Product::default(), &record), "192.0.2.1");
        assert_eq!(ip(member("198.51.100.1"), &record), "198.51.100.1");
        record.hosts.entry("192.0.2.1".into()).or_default().address = "198.51.100.1".parse().ok();
        assert_eq!(ip(Product { installed: true, ..Product::default() }, &record), "198.51.100.1");
    }

    #[test]
    fn a_second_interface_is_named_unless_the_host_already_runs_on_its_first() {
        let facts = with_two_interfaces();
        for (connect_to, ip, product, is_named) in [
            ("192.0.2.1", None, None, true),
            ("m1", Some("192.0.2.1"), None, true),
            ("m1", None, None, false),
            ("192.0.2.1", Some("198.51.100.1"), None, false),
            ("192.0.2.1", None, Some(member("198.51.100.1")), false),
            ("192.0.2.1", None, Some(Product::default()), false),
            ("m1", None, Some(member("192.0.2.1")), true),
        ] {
            let mut host = Host::new(connect_to, []);
            host.set_fact(Fact::Ip, ip.map(str::to_owned));
            let second = SideLink { address: "192.0.2.1".into(), interface: "eth1".into() };
            let link = side_link(&host, &facts, product.as_ref(), &Record::default());
            assert_eq!(link, is_named.then_some(second), "{connect_to} {ip:?} {product:?}");
        }
    }
}
