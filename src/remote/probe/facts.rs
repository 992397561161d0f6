//! Reads what `survey.sh` prints. A value that is not what it should be is dropped.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;

use super::{plain, word};
use crate::config::names;
use crate::observed::{Applied, Facts, Interface, Mark, Product, Route, SettingsScope, System};
use crate::variants::{Firewall, Settings};

/// Lines under their names: those of a section, or of a file.
#[derive(Default)]
struct Lines<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Lines<'a> {
    fn all(&self, name: &str) -> impl Iterator<Item = &'a str> + Clone + use<'a, '_> {
        self.0.get(name).into_iter().flatten().copied()
    }

    fn first(&self, name: &str) -> Option<&'a str> {
        self.all(name).next()
    }

    /// The rest of the line that starts with `key`.
    fn value(&self, name: &str, key: &str) -> Option<&'a str> {
        self.all(name)
            .find_map(|line| line.strip_prefix(key))
            .map(|value| value.trim().trim_matches(['"', '\'']))
    }
}

pub(super) fn parse(text: &str) -> Facts {
    let sections = sections(text);
    let mut files = Lines::default();
    for (path, line) in sections.all("files").filter_map(|line| line.split_once(':')) {
        files.0.entry(path).or_default().push(line);
    }
    let mut uname = sections.first("uname").unwrap_or_default().rsplitn(3, ' ');
    let (architecture, kernel, own_name) = (uname.next(), uname.next(), uname.next());
    let hostname = own_name.and_then(host_name);
    let bytes = |key| {
        files
            .value("/proc/meminfo", key)?
            .strip_suffix(" kB")?
            .parse::<u64>()
            .ok()?
            .checked_mul(1024)
    };
    let can_become_root = sections.0.contains_key("root");
    let routes: Vec<_> = [("routes4", "0.0.0.0/0"), ("routes6", "::/0")]
        .into_iter()
        .flat_map(|(section, everywhere)| {
            sections.all(section).filter_map(move |line| route(line, everywhere))
        })
        .collect();
    let interfaces = interfaces(&sections, &files);
    Facts {
        fqdn: sections.first("fqdn").and_then(host_name).or(hostname.clone()),
        invalid_hostname: if hostname.is_none() { own_name.map(plain) } else { None },
        hostname,
        default_address: routes
            .iter()
            .find_map(|(route, source)| default_address(route, *source, &interfaces)),
        can_become_root,
        products: products(&sections),
        logs_in_as_root: sections.first("uid") == Some("0"),
        sudo_refusal: None,
        refuses_sudo_password: false,
        firewall: sections.first("firewall").and_then(Firewall::named),
        openings: sections.first("openings").and_then(word),
        settings: applied(&sections, SettingsScope::Host),
        shared_settings: applied(&sections, SettingsScope::Shared),
        machine_id: files.first("/etc/machine-id").and_then(identifier),
        product_uuid: sections.first("root").and_then(identifier),
        boot_id: files.first("/proc/sys/kernel/random/boot_id").and_then(identifier),
        cpus: sections.first("cpus").and_then(|cpus| cpus.parse().ok()),
        memory_bytes: bytes("MemTotal:"),
        swap_bytes: bytes("SwapTotal:"),
        architecture: architecture.and_then(word),
        kernel: kernel.and_then(word),
        system: system(&files),
        interfaces,
        routes: routes.into_iter().map(|(route, _)| route).collect(),
        pod_peers: sections.all("pod_peers").filter_map(pod_peer).collect(),
        last_backup: sections.first("last-backup").and_then(|line| serde_json::from_str(line).ok()),
        snapshots: sections.all("snapshots").map(super::plain).collect(),
        mark: Mark::parse(sections.all("mark")),
    }
}

fn applied(sections: &Lines, scope: SettingsScope) -> Option<Applied> {
    let is_cut_short = sections.all("changing").any(|name| name == scope.file_name());
    let mut applied = match sections.first(scope.file_name()) {
        Some(line) => Applied::parse(line),
        None if is_cut_short => Applied::new(Settings::new(), true),
        None => return None,
    };
    applied.is_in_doubt |= is_cut_short;
    Some(applied)
}

fn pod_peer(line: &str) -> Option<(IpNet, IpAddr)> {
    let (range, address) = line.split_once(' ')?;
    Some((range.parse().ok()?, address.parse().ok()?))
}

fn sections(text: &str) -> Lines<'_> {
    let (mut sections, mut name) = (Lines::default(), "");
    for line in text.lines().filter(|line| !line.is_empty()) {
        name = line.strip_prefix('@').unwrap_or(name);
        sections.0.entry(name).or_default().extend((!line.starts_with('@')).then_some(line));
    }
    sections
}

fn host_name(text: &str) -> Option<String> {
    names::host_name(text).ok()
}

/// Hexadecimal text. All zeros or all ones stands for "none" in firmware and in images.
pub(crate) fn identifier(text: &str) -> Option<String> {
    let text = text.to_ascii_lowercase();
    let digits = || text.chars().filter(|c| !"-:".contains(*c));
    let is_blank = digits().all(|c| c == '0') || digits().all(|c| c == 'f');
    (text.len() <= 64 && digits().all(|c| c.is_ascii_hexdigit()) && !is_blank).then(|| text.clone())
}

fn system(files: &Lines) -> Option<System> {
    let value = |key| files.value("/etc/os-release", key);
    let id = value("ID=")?;
    Some(System {
        name: plain(value("PRETTY_NAME=").unwrap_or(id)),
        ids: [id]
            .into_iter()
            .chain(value("ID_LIKE=").unwrap_or_default().split(' '))
            .filter_map(word)
            .collect(),
        version: value("VERSION_ID=").and_then(word),
    })
}

fn products(sections: &Lines) -> BTreeMap<String, Product> {
    let mut products = BTreeMap::<String, Product>::new();
    for (name, lines) in &sections.0 {
        let Some(family) = name.strip_prefix("product ").and_then(word) else { continue };
        for (field, value) in lines.iter().filter_map(|line| line.split_once('=')) {
            if plain(value) == value.trim() {
                products.entry(family.clone()).or_default().set(field, value);
            }
        }
    }
    products
}

/// From lines such as `2: eth0    inet 192.0.2.5/24 scope global eth0`.
fn interfaces(sections: &Lines, files: &Lines) -> Vec<Interface> {
    let mut addresses = IndexMap::<String, Vec<IpNet>>::new();
    let mut leased = Vec::new();
    for line in sections.all("addresses").filter(|line| !line.contains(" temporary ")) {
        let mut words = line.split_whitespace();
        let (name, address) = (words.nth(1).and_then(word), words.nth(1).and_then(network));
        if let Some((name, address)) = name.zip(address.filter(|address| is_usable(address.addr())))
        {
            if line.contains(" dynamic ") {
                leased.push(address.addr());
            }
            addresses.entry(name).or_default().push(address);
        }
    }
    let describe = |(name, addresses): (String, Vec<IpNet>)| {
        let leased = addresses.iter().map(IpNet::addr).filter(|own| leased.contains(own)).collect();
        let file = |file| files.first(&format!("/sys/class/net/{name}/{file}"));
        let (mtu, mac) =
            (file("mtu").and_then(|mtu| mtu.parse().ok()), file("address").and_then(identifier));
        Interface { name, addresses, leased, mtu, mac }
    };
    addresses.into_iter().map(describe).collect()
}

fn is_usable(address: IpAddr) -> bool {
    let is_link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    !(is_link_local || address.is_loopback() || address.is_unspecified() || address.is_multicast())
}

fn network(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// A line of `ip route`, and the source address that it names. The destination may follow a type,
/// as in `blackhole 10.244.0.0/26`.
fn route(line: &str, everywhere: &str) -> Option<(Route, Option<IpAddr>)> {
    let after = |key| line.split_whitespace().skip_while(|word| *word != key).nth(1);
    let address = |key| after(key)?.parse().ok();
    let mut start = line.split_whitespace().take(2);
    let destination =
        start.find_map(|word| network(if word == "default" { everywhere } else { word }))?.trunc();
    Some((
        Route { destination, via: address("via"), interface: after("dev").and_then(word) },
        address("src"),
    ))
}

/// The address that the kernel would send from, if this is a default route.
fn default_address(
    route: &Route,
    source: Option<IpAddr>,
    interfaces: &[Interface],
) -> Option<IpAddr> {
    if route.destination.prefix_len() != 0 {
        return None;
    }
    let device = route.interface.as_ref()?;
    source.filter(|source| is_usable(*source)).or_else(|| {
        let addresses = &interfaces.iter().find(|interface| interface.name == *device)?.addresses;
        let of_its_family = addresses.iter().filter(|own| route.destination.contains(&own.addr()));
        of_its_family
            .min_by_key(|own| !route.via.is_some_and(|via| own.contains(&via)))
            .map(IpNet::addr)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const RECORDED: &str = include_str!("../../../tests/fixtures/facts/survey.txt");

    #[test]
    fn a_recorded_answer_is_read() {
        let facts = parse(RECORDED);
        assert_eq!(facts.hostname.as_deref(), Some("m1"));
        assert_eq!(facts.default_address, "10.77.0.11".parse().ok());
        assert_eq!(facts.system.unwrap().ids, ["debian"]);
        assert_eq!(
            (facts.cpus, facts.swap_bytes, facts.interfaces[0].mtu),
            (Some(2), Some(0), Some(1500))
        );
        assert!(
            facts.can_become_root
                && facts.machine_id.is_some()
                && facts.memory_bytes > Some(1 << 30)
        );
    }

    #[test]
    fn the_default_address_is_the_one_that_the_kernel_would_pick() {
        let addresses = "@addresses\n2: eth0 inet 192.0.2.5/24\n2: eth0 inet 198.51.100.5/24\n2: eth0 inet6 \
                         2001:db8::9/64 scope global temporary dynamic\n2: eth0 inet6 2001:db8::5/64\n3: tun0 inet \
                         203.0.113.2 peer 203.0.113.1/32\n";
        for (routes, expected) in [
            ("@routes4\ndefault via 198.51.100.1 dev eth0", "198.51.100.5"),
            ("@routes4\ndefault via 198.51.100.1 dev eth0 proto dhcp src 192.0.2.5", "192.0.2.5"),
            (
                "@routes4\ndefault dev tun0 scope link\ndefault via 192.0.2.1 dev eth0 metric 9",
                "203.0.113.2",
            ),
            (
                "@routes4\ndefault proto static \\\tnexthop via 192.0.2.1 dev eth0 weight 1",
                "192.0.2.5",
            ),
            (
                "@routes4\nunreachable default\n@routes6\ndefault via fe80::1 dev eth0",
                "2001:db8::5",
            ),
            ("@routes4\n192.0.2.0/24 dev eth0 src 192.0.2.5", "none"),
        ] {
            assert_eq!(
                parse(&format!("{addresses}{routes}")).default_address,
                expected.parse().ok(),
                "{routes}"
            );
        }
    }

    /// The recorded answer, with noise put into some of its lines.
    fn damaged() -> impl Strategy<Value = String> {
        let noise = prop_oneof![
            "\\PC{0,12}",
            "[\\x00-\\x20\"'{}$:=@/\u{9b}\u{202e}]{1,6}",
            "[0-9]{18,22}",
            "x{300}"
        ];
        prop::collection::vec(
            (any::<prop::sample::Index>(), any::<prop::sample::Index>(), noise),
            0..40,
        )
        .prop_map(|edits| {
            let mut lines: Vec<Vec<char>> =
                RECORDED.lines().map(|line| line.chars().collect()).collect();
            lines.push("version=1.2".chars().collect());
            for (line, place, noise) in edits {
                let line = line.get_mut(&mut lines);
                let at = place.index(line.len() + 1);
                line.splice(at..at, noise.chars());
            }
            lines.iter().map(String::from_iter).collect::<Vec<_>>().join("\n")
        })
    }

    fn is_plain(value: &serde_json::Value) -> bool {
        match value {
            serde_json::Value::String(text) => {
                text.len() <= 253 && text.bytes().all(|byte| (32..127).contains(&byte))
            }
            serde_json::Value::Array(items) => items.iter().all(is_plain),
            serde_json::Value::Object(map) => {
                map.iter().all(|(key, item)| word(key).is_some() && is_plain(item))
            }
            _ => true,
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn no_output_gives_unclean_facts(text in prop_oneof![4 => damaged(), 1 => any::<String>()]) {
            let facts = parse(&text);
            prop_assert!(is_plain(&serde_json::to_value(&facts).unwrap()));
            let interfaces = facts.interfaces.iter().map(|interface| &interface.name);
            for name in facts.hostname.iter().chain(&facts.fqdn).chain(interfaces) {
                prop_assert!(!name.starts_with('-') && !name.contains([' ', '{', '$', '"', '\'', '=']), "{name}");
            }
        }
    }
}
