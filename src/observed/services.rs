//! What the cluster runs for its workloads' sake, beyond the API and etcd.

use std::collections::HashMap;
use std::net::IpAddr;

use super::Answer;

#[derive(Clone, Debug)]
pub(crate) struct Services {
    /// A master's `connect_to`, a component such as `scheduler`, and its health.
    pub components: Vec<(String, &'static str, Answer<()>)>,
    /// By node name: for how many seconds a heartbeat that is overdue has been missing.
    pub missed_heartbeats: Answer<HashMap<String, i64>>,
    pub workloads: Answer<Vec<Workload>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Dns,
    Proxy,
    /// It installs a CNI plugin or its settings.
    Network,
}

#[derive(Clone, Debug)]
pub(crate) struct Workload {
    pub purpose: Purpose,
    pub namespace: String,
    pub name: String,
    /// On how many nodes it should run and has no pod.
    pub unstarted: usize,
    /// Without those that are being deleted.
    pub pods: Vec<Pod>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pod {
    pub name: String,
    pub uid: String,
    /// Empty until it is scheduled.
    pub node: String,
    pub address: Option<IpAddr>,
    pub is_ready: bool,
    /// It will never run again.
    pub has_ended: bool,
    /// As `CrashLoopBackOff`, or else its phase.
    pub state: String,
    /// The end of its log, or its latest warning. Fetched only to explain a failure.
    pub last_words: String,
}

impl Services {
    pub fn dns_pods(&self) -> impl Iterator<Item = &Pod> {
        self.workloads
            .iter()
            .flatten()
            .filter(|workload| workload.purpose == Purpose::Dns)
            .flat_map(|dns| &dns.pods)
    }
}
