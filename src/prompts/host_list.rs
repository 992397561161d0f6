//! Lists of hosts as people type them, and changes to a config's hosts that keep its ranges.

use std::collections::{HashMap, HashSet};

use crate::config::names::{self, Checked};
use crate::config::range::{self, Pattern};
use crate::config::{Cluster, Config, Fact, Host, MAX_HOSTS, Role, typed};
use crate::report::{Finding, closest, excerpt, list};

pub(super) const HOW_TO_LIST: &str = "Names, addresses or ranges, with spaces or commas between: 192.0.2.11-13, deploy@web[1:9].example.com. You can paste many lines.";

/// The words of a list, without its `#` comments.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().filter_map(|line| line.split('#').next());
    lines
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || ",;".contains(c)))
        .filter(|word| !word.is_empty())
}

/// An entry for each word, where `room` more hosts are allowed. Runs of numbered names become
/// ranges.
pub(super) fn parse<'a>(
    words: impl Iterator<Item = &'a str>,
    roles: &[Role],
    room: usize,
) -> Checked<Vec<Host>> {
    let (mut entries, mut hosts) = (Vec::new(), 0);
    for word in words {
        let entry = typed::host(word, roles)?;
        hosts += Pattern::parse(entry.connect_to())?.count();
        if hosts > room {
            return Err(Box::new(range::too_many_hosts()));
        }
        entries.push(entry);
    }
    Ok(fold_new(entries))
}

pub(super) fn room_in(cluster: &Cluster) -> usize {
    MAX_HOSTS.saturating_sub(cluster.hosts().len())
}

/// Exactly one name, which need not be listed yet.
pub(super) fn parse_one(text: &str, role: Role) -> Checked<Host> {
    match parse(words(text), &[role], MAX_HOSTS)?.as_slice() {
        [host] if !range::is_range(host.connect_to()) => Ok(host.clone()),
        _ => Err(Box::new(Finding::error("bad-host-name", "give one name or address here"))),
    }
}

/// The `connect_to` of each listed host that `text` names. A name's first part will do if only one
/// host has it.
pub(super) fn pick(cluster: &Cluster, text: &str) -> Checked<HashSet<String>> {
    let mut known = HashMap::<String, Option<&str>>::new();
    for host in cluster.hosts() {
        let short = short_name(host).to_ascii_lowercase();
        known.entry(short).and_modify(|shared| *shared = None).or_insert(Some(host.connect_to()));
    }
    for host in cluster.hosts() {
        let own = [host.ip(), host.hostname(), Some(host.connect_to())].into_iter().flatten();
        known.extend(own.map(|name| (name.to_ascii_lowercase(), Some(host.connect_to()))));
    }
    let find = |name: String| match known.get(&name.to_ascii_lowercase()) {
        Some(Some(connect_to)) => Ok((*connect_to).to_owned()),
        Some(None) => {
            Err(Finding::error("unknown-host", format!("several hosts start with `{name}`"))
                .fix("give the whole name")
                .into())
        }
        None => Err(Box::new(not_listed(cluster, &name))),
    };
    let entries = parse(words(text), &[], MAX_HOSTS)?;
    entries.iter().flat_map(|entry| range::expand(entry.connect_to())).map(find).collect()
}

/// Like [`pick`], where none is no answer.
pub(super) fn pick_some(cluster: &Cluster, text: &str) -> Checked<HashSet<String>> {
    Some(pick(cluster, text)?).filter(|picked| !picked.is_empty()).ok_or_else(no_host)
}

pub(super) fn no_host() -> Box<Finding> {
    Box::new(Finding::error("no-hosts", "name at least one host"))
}

fn not_listed(cluster: &Cluster, name: &str) -> Finding {
    let fix = match closest(name, cluster.hosts().iter().map(Host::connect_to)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("they are: {}", brief(cluster.hosts())),
    };
    Finding::error("unknown-host", format!("`{}` is not one of the hosts", excerpt(name, 80)))
        .fix(fix)
}

/// `web1` of `web1.example.com`; an address stays whole.
pub(super) fn short_name(host: &Host) -> &str {
    let name = host.connect_to();
    if names::address(name).is_ok() { name } else { name.split('.').next().unwrap_or(name) }
}

/// Hosts as an answer that [`pick`] reads back; `None` if there are none.
pub(super) fn as_answer(hosts: &[&Host]) -> Option<String> {
    (!hosts.is_empty())
        .then(|| range::compress(hosts.iter().map(|host| host.connect_to())).join(" "))
}

/// Hosts for a sentence, however many they are.
pub(super) fn brief<'a>(hosts: impl IntoIterator<Item = &'a Host>) -> String {
    list(range::compress(hosts.into_iter().map(Host::connect_to)))
}

/// Shows `change` each single host, and keeps those for which it returns true. A range is split
/// only where its hosts come to differ.
pub(super) fn change(config: &mut Config, mut change: impl FnMut(&mut Host) -> bool) {
    let mut entries = Vec::new();
    for entry in &config.hosts {
        let names = range::expand(entry.connect_to());
        let mut hosts: Vec<Host> = names.iter().map(|name| renamed(entry, name)).collect();
        hosts.retain_mut(&mut change);
        let is_whole = hosts.iter().map(Host::connect_to).eq(&names)
            && hosts.iter().all(|one| is_alike(one, &hosts[0]));
        let mut parts = match hosts.first() {
            Some(first) if is_whole => vec![renamed(first, entry.connect_to())],
            _ => hosts.chunk_by(is_alike).flat_map(fold).collect(),
        };
        // The entry in the file, with its comments, goes on as the first part.
        for part in parts.iter_mut().skip(1) {
            part.entry = None;
        }
        entries.extend(parts);
    }
    config.hosts = fold_new(entries);
}

pub(super) fn set_role(host: &mut Host, role: &Role, has_it: bool) {
    if !has_it {
        host.roles.retain(|own| own != role);
    } else if !host.has(role) {
        host.roles.push(role.clone());
        host.roles.sort();
    }
}

/// Joins neighbours that are alike and not yet in the file, where that makes the list shorter.
fn fold_new(entries: Vec<Host>) -> Vec<Host> {
    // A range of letters or with a step would come back as single names.
    let can_join =
        |entry: &Host| entry.entry.is_none() && fold(std::slice::from_ref(entry)).len() == 1;
    let runs = entries.chunk_by(|a, b| is_alike(a, b) && can_join(a) && can_join(b));
    runs.flat_map(|run| {
        Some(fold(run)).filter(|folded| folded.len() < run.len()).unwrap_or_else(|| run.to_vec())
    })
    .collect()
}

fn fold(alike: &[Host]) -> Vec<Host> {
    let names: Vec<String> =
        alike.iter().flat_map(|entry| range::expand(entry.connect_to())).collect();
    range::compress(names.iter().map(String::as_str))
        .iter()
        .map(|pattern| renamed(&alike[0], pattern))
        .collect()
}

fn renamed(host: &Host, connect_to: &str) -> Host {
    let mut host = host.clone();
    connect_to.clone_into(&mut host.connect_to);
    host
}

fn is_alike(a: &Host, b: &Host) -> bool {
    (&a.roles, &a.labels, &a.vars, a.schedulable, a.preconfigured)
        == (&b.roles, &b.labels, &b.vars, b.schedulable, b.preconfigured)
        && Fact::ALL.into_iter().all(|fact| a.fact(fact) == b.fact(fact))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Rules;

    fn config(text: &str) -> Config {
        let mut config = Config::default();
        config.hosts = parse(words(text), &[Role::Node], MAX_HOSTS).unwrap();
        config
    }

    fn entries(config: &Config) -> Vec<&str> {
        config.hosts.iter().map(Host::connect_to).collect()
    }

    #[test]
    fn a_pasted_list_is_folded_into_ranges() {
        let config = config("n1.x, n2.x # rack 1\r\nn3.x\t2001:db8::1;r[a:c]");
        assert_eq!(entries(&config), ["n[1:3].x", "2001:db8::1", "r[a:c]"]);
    }

    #[test]
    fn a_range_splits_where_its_hosts_differ_and_joins_again() {
        let mut config = config("n[1:7]");
        let mut make_master = |name: &str| {
            change(&mut config, |host| {
                (set_role(host, &Role::Master, host.connect_to() == name), true).1
            });
            entries(&config).join(" ")
        };
        assert_eq!(make_master("n4"), "n[1:3] n4 n[5:7]");
        assert_eq!(make_master("n1"), "n1 n[2:7]");
    }

    #[test]
    fn a_short_name_picks_a_host_unless_two_share_it() {
        let cluster = Cluster::new(config("a.one b.one b.two"), Rules::new(""));
        assert_eq!(
            pick(&cluster, "A b.two").unwrap(),
            HashSet::from(["a.one".into(), "b.two".into()])
        );
        assert!(pick(&cluster, "b").is_err() && pick(&cluster, "c").is_err());
    }

    #[test]
    fn the_host_limit_holds_across_words() {
        assert_eq!(
            parse(words("a[1:30000] b[1:30000]"), &[], MAX_HOSTS).err().map(|error| error.id),
            Some("limit")
        );
    }
}
