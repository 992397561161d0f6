//! Notices edits of variables, for the variants whose settings `apply` does not pass on.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::config::{BACKUP_RECIPIENTS, Cluster, Host, NODE_TAINTS, emit};

/// A digest of each variable's value, by its name.
type Digests = BTreeMap<String, String>;

/// The variables as they stood when each host was set up or, for those that were
/// taken over, first recorded. A difference shows an edit; no difference is no proof that a value
/// is in effect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct VariableDigests {
    /// Most hosts have the same, so each set is kept once, with their `connect_to`s.
    of_hosts: Vec<(Digests, BTreeSet<String>)>,
}

impl VariableDigests {
    /// The playbooks have just passed these hosts their variables, all but the `unread` one.
    pub fn note<'a>(
        &mut self,
        cluster: &Cluster,
        hosts: impl IntoIterator<Item = &'a Host>,
        unread: Option<&str>,
    ) {
        let before = self.by_host();
        let written = cluster.as_written();
        let passed_on = |host: &'a Host| {
            let mut digests = digests(&written, host);
            if let (Some(unread), Some(before)) = (unread, before.get(host.connect_to())) {
                digests.remove(unread);
                digests.extend(before.get(unread).map(|old| (unread.to_owned(), old.clone())));
            }
            (host.connect_to(), digests)
        };
        let hosts: BTreeMap<&str, Digests> = hosts.into_iter().map(passed_on).collect();
        self.keep_only(|host| !hosts.contains_key(host));
        let mut sets: BTreeMap<Digests, BTreeSet<String>> =
            std::mem::take(&mut self.of_hosts).into_iter().collect();
        for (host, digests) in hosts {
            sets.entry(digests).or_default().insert(host.to_owned());
        }
        self.of_hosts = sets.into_iter().collect();
    }

    pub fn keep_only(&mut self, stays: impl Fn(&str) -> bool) {
        for (_, hosts) in &mut self.of_hosts {
            hosts.retain(|host| stays(host));
        }
        self.of_hosts.retain(|(_, hosts)| !hosts.is_empty());
    }

    pub fn by_host(&self) -> BTreeMap<&str, &Digests> {
        let sets = self.of_hosts.iter();
        sets.flat_map(|(digests, hosts)| hosts.iter().map(move |host| (host.as_str(), digests)))
            .collect()
    }

    /// Each edited variable, with the hosts that it has not reached.
    pub fn edits<'a>(&self, cluster: &'a Cluster) -> BTreeMap<String, Vec<&'a Host>> {
        let (noted, mut edits) = (self.by_host(), BTreeMap::<String, Vec<&Host>>::new());
        let written = cluster.as_written();
        for host in cluster
            .managed_hosts()
            .filter(|host| host.has_kubelet(cluster.topology()) && !host.is_stray)
        {
            let Some(before) = noted.get(host.connect_to()) else { continue };
            for variable in differing(before, &digests(&written, host)) {
                edits.entry(variable).or_default().push(host);
            }
        }
        edits
    }
}

fn differing(before: &Digests, now: &Digests) -> BTreeSet<String> {
    before
        .keys()
        .chain(now.keys())
        .filter(|name| before.get(*name) != now.get(*name))
        .cloned()
        .collect()
}

/// `host` may be the one that stands for it in the evaluated cluster.
fn digests(cluster: &Cluster, host: &Host) -> Digests {
    let written = cluster.hosts().get(host.index);
    let host = written.filter(|own| own.connect_to() == host.connect_to()).unwrap_or(host);
    let is_wanted = |name: &str| {
        !name.starts_with("ansible_") && ![NODE_TAINTS, BACKUP_RECIPIENTS].contains(&name)
    };
    let wanted = cluster.variables_of(host).into_iter().filter(|(name, _)| is_wanted(name));
    wanted
        .map(|(name, value)| {
            (name.to_owned(), format!("{:08x}", crc32fast::hash(emit::inline(value).as_bytes())))
        })
        .collect()
}
