//! What the checks need to know beyond the survey, and who calls whom.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Site, Subject, virtual_ip};
use crate::config::{Cluster, Host, settings};
use crate::observed::{Call, Download, Facts, PullQuestion, Questions, Socket};
use crate::variants::{Callers, Port, Pull};

/// With no more servers or callers than this, every pair is tested. It is also how many hosts fetch
/// from the mirror; the rest only connect to it.
const FEW: usize = 8;
/// Stands for the API's own address in a call, where a host's `connect_to` would.
pub(super) const ENDPOINT: &str = "(the API)";

impl<'a> Site<'a> {
    /// For each joining host, and each peer that takes part in a call.
    pub fn questions(&self) -> Vec<(&'a Host, &'a Facts, Questions)> {
        let proxy = proxy_of(self.cluster);
        let mut downloads = 0;
        let mut trials = HashMap::new();
        let mut asked = Vec::new();
        for (subject, calls) in self.subjects.iter().zip(self.calls()) {
            let mut questions =
                if subject.is_joining { self.about(subject) } else { Questions::default() };
            questions.calls = calls;
            questions.virtual_ip = virtual_ip::questions(self, subject);
            for pull in self.pulls(subject) {
                let earlier = trials.entry(&pull.registry).or_insert(0);
                questions.pulls.push(pull_question(pull, *earlier, proxy.as_deref()));
                *earlier += 1;
            }
            if let Some(environment) = &proxy {
                let download = |url| Download {
                    url,
                    is_thorough: downloads < FEW,
                    environment: environment.clone(),
                };
                questions.download = self.download_url(subject).map(download);
                if subject.needs.downloads_without_proxy
                    && let Some(download) = &mut questions.download
                {
                    download.environment.clear();
                }
                questions.runtime_download = self.runtime_url(subject).map(download);
                downloads += usize::from(questions.download.is_some());
            }
            if subject.is_joining || subject.host.is_master() || !questions.calls.is_empty() {
                asked.push((subject.host, subject.facts, questions));
            }
        }
        asked
    }

    fn about(&self, subject: &Subject) -> Questions {
        let needs = &subject.needs;
        let api_name = if self.is_node(subject) { self.api_name.as_ref() } else { None };
        Questions {
            folders: needs.disk.iter().map(|need| need.value.0).collect(),
            modules: needs.kernel_modules.to_vec(),
            programs: needs.programs(),
            leftovers: needs.all_leftovers().iter().map(|need| need.value.to_owned()).collect(),
            mounts: needs.program_folders.iter().chain(&needs.layers_folder).cloned().collect(),
            resolv_conf: needs.resolv_conf.clone().filter(|_| !self.is_upgrade),
            runtime: needs.runtime.map(|need| need.value.0),
            names: subject.name.iter().chain(api_name).cloned().collect(),
            fsync_folder: self.has_store(subject).then(|| subject.store_folder().to_owned()),
            about_selinux: needs.refuses_selinux,
            about_resolver: needs.needs_resolver,
            about_haproxy: needs.takes_over_haproxy,
            about_containerd: needs.takes_over_containerd.is_some(),
            // A service that is restarting must not find its port taken by us.
            listen: if subject.is_ours || subject.is_repeat {
                Vec::new()
            } else {
                needs.ports.iter().map(Port::socket).collect()
            },
            ..Questions::default()
        }
    }

    /// What the host has yet to download.
    pub(super) fn download_url(&self, subject: &Subject) -> Option<String> {
        self.url_for(subject, &subject.needs.download.as_ref()?.value)
    }

    pub(super) fn runtime_url(&self, subject: &Subject) -> Option<String> {
        self.url_for(subject, subject.needs.runtime_download.as_ref()?)
    }

    /// The registries that the host has yet to pull from.
    pub(super) fn pulls<'s>(&self, subject: &'s Subject) -> &'s [Pull] {
        if self.will_download(subject) { &subject.needs.pulls } else { &[] }
    }

    fn will_download(&self, subject: &Subject) -> bool {
        subject.is_joining && (self.is_upgrade || !subject.is_installed)
    }

    fn url_for(&self, subject: &Subject, pattern: &str) -> Option<String> {
        let is_arm = subject.facts.architecture.as_deref() == Some("aarch64");
        self.will_download(subject)
            .then(|| pattern.replace("{arch}", if is_arm { "arm64" } else { "amd64" }))
    }

    /// The calls that each subject makes.
    fn calls(&self) -> Vec<Vec<Call>> {
        let mut servers = IndexMap::<Port, Vec<usize>>::new();
        for (at, subject) in self
            .subjects
            .iter()
            .enumerate()
            .filter(|(_, subject)| subject.can_be_called() && !self.is_upgrade)
        {
            for port in &subject.needs.ports {
                servers.entry(*port).or_default().push(at);
            }
        }
        let mut calls = vec![Vec::new(); self.subjects.len()];
        for (port, servers) in servers {
            let callers: Vec<_> = (0..self.subjects.len())
                .filter(|at| self.is_among(port.callers, &self.subjects[*at]))
                .collect();
            for (from, to) in pairs(&callers, &servers) {
                let (caller, server) = (&self.subjects[from], &self.subjects[to]);
                // Only our own listener answers a datagram.
                let can_answer = !port.is_udp || server.is_joining && !server.is_ours;
                if can_answer
                    && (caller.is_joining || server.is_joining)
                    && let Some(address) = server.needs.access_address_of(&port).or(server.address)
                {
                    calls[from].push(Call {
                        to: server.label().to_owned(),
                        address,
                        socket: port.socket(),
                    });
                }
            }
        }
        let to_endpoint = self.call_to_endpoint();
        for (subject, calls) in self.subjects.iter().zip(&mut calls) {
            if subject.is_joining && !self.is_upgrade {
                calls.extend(subject.calls_to_itself());
                if self.is_node(subject) {
                    calls.extend(to_endpoint.clone());
                }
            }
        }
        calls
    }

    /// An address of the user's for the API that is none of the hosts'.
    fn call_to_endpoint(&self) -> Option<Call> {
        let endpoint = self.cluster.endpoint()?;
        let address = endpoint.own_host()?.as_str()?.parse().ok()?;
        let is_a_hosts = |host: &Subject| host.facts.interface_with(address).is_some();
        let is_apart = endpoint.is_balanced() && !self.subjects.iter().any(is_a_hosts);
        let socket = Socket { port: endpoint.public_port(), is_udp: false };
        is_apart.then(|| Call { to: ENDPOINT.to_owned(), address, socket })
    }

    fn is_among(&self, callers: Callers, subject: &Subject) -> bool {
        callers.include(subject.host, self.cluster.topology())
    }
}

/// The proxy's variables for a host's downloads; `None` if only Ansible can read one.
pub(crate) fn proxy_of(cluster: &Cluster) -> Option<Vec<(&'static str, String)>> {
    let text = |key| cluster.setting(key).map_or(Some(None), |value| value.as_str().map(Some));
    let mut variables = Vec::new();
    for (name, key) in
        [("http_proxy", settings::PROXY_HTTP), ("https_proxy", settings::PROXY_HTTPS)]
    {
        variables.extend(text(key)?.map(|url| (name, url.to_owned())));
    }
    if !variables.is_empty() {
        text(settings::PROXY_EXCLUDE)?;
        variables.push(("no_proxy", cluster.unproxied()));
    }
    Some(variables)
}

/// `earlier` hosts have been asked about this registry. `proxy` is as [`proxy_of`] gives it.
fn pull_question(
    pull: &Pull,
    earlier: usize,
    proxy: Option<&[(&'static str, String)]>,
) -> PullQuestion {
    let trusts_own_file = pull.authorities.iter().any(|authority| authority.source.is_none());
    PullQuestion {
        pull: Pull { handshake: proxy.and(pull.handshake.clone()), ..pull.clone() },
        is_thorough: earlier < FEW || trusts_own_file,
        environment: proxy.unwrap_or_default().to_vec(),
    }
}

/// Every pair if one side is few, and otherwise a ring: either way, linear in the hosts.
fn pairs(callers: &[usize], servers: &[usize]) -> Vec<(usize, usize)> {
    let mut pairs: Vec<_> = if callers.len().min(servers.len()) <= FEW {
        callers.iter().flat_map(|from| servers.iter().map(|to| (*from, *to))).collect()
    } else {
        let ring = callers.iter().copied().cycle().zip(servers.iter().copied().cycle().skip(1));
        ring.take(callers.len().max(servers.len())).collect()
    };
    pairs.retain(|(from, to)| from != to);
    pairs
}

impl Subject<'_> {
    pub(super) fn store_folder(&self) -> &str {
        self.needs.store_folder.as_ref().map_or("/var/lib/etcd", |need| &need.value)
    }

    /// The playbooks have it call its access address too, which a NAT may not turn back.
    fn calls_to_itself(&self) -> impl Iterator<Item = Call> {
        self.needs.ports.iter().filter_map(|port| {
            let address = self.needs.access_address_of(port)?;
            Some(Call { to: self.label().to_owned(), address, socket: port.socket() })
        })
    }

    /// An address that is not the host's own may be a stranger's, so it is never called.
    pub(super) fn can_be_called(&self) -> bool {
        self.interface().is_some()
    }
}

impl Port {
    pub(super) fn socket(&self) -> Socket {
        Socket { port: self.number, is_udp: self.is_udp }
    }
}
