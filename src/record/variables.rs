//! Notices edits of the variables that `apply` does not pass on to running hosts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::config::{Cluster, Host, emit};
use crate::variants::Profile;

/// A digest of each variable's value, by its name.
type Digests = BTreeMap<String, String>;

/// The variables as they stood when the cluster and each host were set up or, for those that were
/// taken over, first recorded. A difference shows an edit; no difference is no proof that a value
/// is in effect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct VariableDigests {
    of_the_cluster: Option<Digests>,
    /// Most hosts have the same, so each set is kept once, with their `connect_to`s.
    of_hosts: Vec<(Digests, BTreeSet<String>)>,
}

impl VariableDigests {
    /// The playbooks have just passed these hosts their variables.
    pub fn note<'a>(
        &mut self,
        cluster: &Cluster,
        profile: &Profile,
        hosts: impl IntoIterator<Item = &'a Host>,
    ) {
        if self.of_the_cluster.is_none() {
            self.of_the_cluster =
                cluster.masters().next().map(|founder| of_the_cluster(cluster, profile, founder));
        }
        let hosts: Vec<&Host> = hosts.into_iter().collect();
        let names: BTreeSet<&str> = hosts.iter().map(|host| host.connect_to()).collect();
        self.keep_only(|host| !names.contains(host));
        let mut sets: BTreeMap<Digests, BTreeSet<String>> =
            std::mem::take(&mut self.of_hosts).into_iter().collect();
        for host in hosts {
            sets.entry(of_the_host(cluster, profile, host))
                .or_default()
                .insert(host.connect_to().to_owned());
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
    pub fn edits<'a>(
        &self,
        cluster: &'a Cluster,
        profile: &Profile,
    ) -> BTreeMap<String, Vec<&'a Host>> {
        let (noted, mut edits) = (self.by_host(), BTreeMap::<String, Vec<&Host>>::new());
        for host in cluster
            .managed_hosts()
            .filter(|host| host.has_kubelet(cluster.topology()) && !host.is_stray)
        {
            let mut edited = BTreeSet::new();
            if let Some(before) = &self.of_the_cluster {
                edited.extend(differing(before, &of_the_cluster(cluster, profile, host)));
            }
            if let Some(before) = noted.get(host.connect_to()) {
                edited.extend(differing(before, &of_the_host(cluster, profile, host)));
            }
            for variable in edited {
                edits.entry(variable).or_default().push(host);
            }
        }
        edits
    }
}

fn differing(before: &Digests, now: &Digests) -> Vec<String> {
    before
        .keys()
        .chain(now.keys())
        .filter(|name| before.get(*name) != now.get(*name))
        .cloned()
        .collect()
}

fn of_the_cluster(cluster: &Cluster, profile: &Profile, host: &Host) -> Digests {
    digests(cluster, host, |name| {
        profile.setup_variables.is_some_and(|setup| setup.of_the_cluster.contains(&name))
    })
}

fn of_the_host(cluster: &Cluster, profile: &Profile, host: &Host) -> Digests {
    digests(cluster, host, |name| match profile.setup_variables {
        Some(setup) => setup.of_each_host.contains(&name),
        None => !name.starts_with("ansible_"),
    })
}

fn digests(cluster: &Cluster, host: &Host, is_wanted: impl Fn(&str) -> bool) -> Digests {
    let wanted = cluster.variables_of(host).into_iter().filter(|(name, _)| is_wanted(name));
    wanted
        .map(|(name, value)| {
            (name.to_owned(), format!("{:08x}", crc32fast::hash(emit::inline(value).as_bytes())))
        })
        .collect()
}
