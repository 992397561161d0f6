//! The config and all that the hosts have said, side by side.

use std::collections::HashSet;
use std::hash::Hash;
use std::net::IpAddr;

use crate::config::{Cluster, Fact, Front, Host, Version, settings};
use crate::observed::{
    Facts, Failure, Inspection, Inspections, Interface, Survey, managed_firewall, peers,
};
use crate::variants::{Firewall, Peers, Profile, Requirements, Variant};

pub(crate) struct Site<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) survey: &'a Survey,
    pub(super) profile: Profile,
    /// The hosts that answered the survey.
    pub(super) subjects: Vec<Subject<'a>>,
    /// Each host that did not answer, whether it is joining, and why.
    pub(super) failures: Vec<(&'a Host, bool, Failure)>,
    /// The name that nodes reach the API by, unless they use an address.
    pub(super) api_name: Option<String>,
    /// The hosts to judge are not joining, but about to get a new release.
    pub is_upgrade: bool,
    /// The control machine's, if it was asked for.
    pub ansible: Option<Version>,
    /// What a firewall must let in.
    pub(super) peers: Peers,
}

pub(super) struct Subject<'a> {
    pub host: &'a Host,
    pub facts: &'a Facts,
    pub needs: Requirements,
    pub inspection: Inspection,
    /// The others are only peers, and are not judged.
    pub is_joining: bool,
    /// The variant's playbooks have worked on it, so its ports, pod routes and files are their own.
    pub is_ours: bool,
    pub is_installed: bool,
    /// An earlier entry leads to the same machine.
    pub is_repeat: bool,
    /// The name that the machine gives itself, in the variant's form.
    pub own_name: Option<String>,
    /// The name that it will have in the cluster.
    pub name: Option<String>,
    /// The address that it will advertise.
    pub address: Option<IpAddr>,
}

impl<'a> Site<'a> {
    pub fn new(
        variant: &dyn Variant,
        cluster: &'a Cluster,
        survey: &'a Survey,
        joining: &[&Host],
    ) -> Self {
        let joining: HashSet<&str> = joining.iter().map(|host| host.connect_to()).collect();
        let mut site = Self {
            cluster,
            survey,
            profile: variant.profile(),
            subjects: Vec::new(),
            failures: Vec::new(),
            api_name: None,
            is_upgrade: false,
            ansible: None,
            peers: peers(cluster, survey, cluster.hosts().iter()),
        };
        for host in cluster.managed_hosts() {
            let is_joining = joining.contains(host.connect_to());
            match survey.get(host.connect_to()) {
                Some(Ok(facts)) => {
                    site.subjects.push(site.subject(
                        host,
                        facts,
                        variant.requirements(cluster, host),
                        is_joining,
                    ));
                }
                Some(Err(failure)) => site.failures.push((host, is_joining, failure.clone())),
                None => {}
            }
        }
        let mut machines = HashSet::new();
        for subject in &mut site.subjects {
            subject.is_repeat =
                machine(subject.facts).is_some_and(|machine| !machines.insert(machine));
        }
        site.api_name = site.find_api_name().filter(|name| name.parse::<IpAddr>().is_err());
        site
    }

    /// Takes in the answers to [`Site::questions`].
    pub fn learn(&mut self, inspections: &Inspections) {
        for subject in &mut self.subjects {
            match inspections.get(subject.label()) {
                Some(Ok(inspection)) => subject.inspection = inspection.clone(),
                Some(Err(failure)) => {
                    self.failures.push((subject.host, subject.is_joining, failure.clone()))
                }
                None => {}
            }
        }
    }

    pub(super) fn joining(&self) -> impl Iterator<Item = &Subject<'a>> {
        self.subjects.iter().filter(|subject| subject.is_joining)
    }

    pub(super) fn is_node(&self, subject: &Subject) -> bool {
        subject.host.has_kubelet(self.cluster.topology())
    }

    /// Whether the playbooks installed its container runtime, and so will replace it when it is too
    /// old.
    pub(super) fn owns_runtime(&self, subject: &Subject) -> bool {
        subject.facts.products.get(self.profile.family).is_some_and(|product| product.owns_runtime)
    }

    /// Whether the cluster's data is kept on it.
    pub(super) fn has_store(&self, subject: &Subject) -> bool {
        let topology = self.cluster.topology();
        subject.host.is_etcd_member(topology) || subject.host.has_embedded_store(topology)
    }

    fn subject(
        &self,
        host: &'a Host,
        facts: &'a Facts,
        needs: Requirements,
        is_joining: bool,
    ) -> Subject<'a> {
        let own_name =
            if self.profile.names_nodes_by_fqdn { &facts.fqdn } else { &facts.hostname }.as_deref();
        let is_renamed = self.profile.renames_machines && !self.will_find(Fact::Hostname);
        let given = if needs.ignores_hostname {
            None
        } else {
            host.hostname().or(is_renamed.then(|| self.cluster.name_of(host)))
        };
        Subject {
            host,
            facts,
            inspection: Inspection::default(),
            is_joining,
            is_ours: facts.has_traces_of(self.profile.family),
            is_installed: facts.installed(self.profile.family).is_some(),
            is_repeat: false,
            own_name: own_name.map(str::to_ascii_lowercase),
            name: given.or(own_name).map(str::to_ascii_lowercase),
            address: host.ip().and(host.address()).or(facts.address_for(host)),
            needs,
        }
    }

    /// Whether an install takes it from the host when the config omits it.
    fn will_find(&self, fact: Fact) -> bool {
        self.profile.facts.contains(&fact.key())
    }

    fn find_api_name(&self) -> Option<String> {
        let (cluster, endpoint) = (self.cluster, self.cluster.endpoint()?);
        if cluster.rules().variable_for(settings::CLUSTER_NAME).is_some()
            && let Some(name) = cluster.setting(settings::CLUSTER_NAME)
        {
            return name.as_str().map(str::to_owned);
        }
        if endpoint.front != Front::External && endpoint.own_host().is_none() {
            if self.profile.names_nodes_by_fqdn {
                return self
                    .subjects
                    .iter()
                    .find(|subject| subject.host.index == endpoint.machine.index)?
                    .name
                    .clone();
            }
            if self.will_find(Fact::Ip) {
                return None;
            }
        }
        endpoint.resolvable_host().map(str::to_owned)
    }
}

/// What tells machines apart: clones differ in their boot ID, and containers on one kernel in their
/// addresses.
pub(super) fn machine(facts: &Facts) -> Option<impl Hash + Eq> {
    let addresses: Vec<_> = facts.interfaces.iter().map(|interface| &interface.addresses).collect();
    Some((facts.boot_id.as_ref()?, &facts.machine_id, &facts.hostname, addresses))
}

impl Subject<'_> {
    /// How findings name it.
    pub fn label(&self) -> &str {
        self.host.connect_to()
    }

    /// The interface that has its advertised address.
    pub fn interface(&self) -> Option<&Interface> {
        self.facts.interface_with(self.address?)
    }

    /// Its firewall, if ooinstall is going to open that.
    pub fn managed_firewall(&self) -> Option<Firewall> {
        managed_firewall(self.facts, &self.needs)
    }

    /// Whether it is certain that nothing on it is the variant's own; only root can tell.
    pub fn is_untouched(&self) -> bool {
        self.facts.can_become_root && !self.is_ours
    }
}
