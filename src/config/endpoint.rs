//! The one answer to "where is the API?".

use super::{Cluster, Fact, Host, Value, names, settings};

/// Where the nodes and the users of a cluster reach its API.
#[derive(Clone, Copy)]
pub(crate) struct Endpoint<'a> {
    cluster: &'a Cluster,
    pub front: Front,
    /// The balancer, or else the master that a kubeconfig names if there is no virtual address.
    pub machine: &'a Host,
}

/// What stands in front of the API servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Front {
    FirstMaster,
    /// A balancer on each host's loopback.
    Local,
    /// A balancer that the playbooks install.
    Managed,
    /// A balancer of the user's, which is never contacted.
    External,
}

impl<'a> Endpoint<'a> {
    /// `None` if there is neither a master nor a balancer.
    pub fn of(cluster: &'a Cluster) -> Option<Self> {
        let (front, machine) = match cluster.balancer() {
            Some(balancer) if balancer.is_managed() => (Front::Managed, balancer),
            Some(balancer) => (Front::External, balancer),
            None if cluster.has_local_balancers() => (Front::Local, cluster.masters().next()?),
            None => (Front::FirstMaster, cluster.masters().next()?),
        };
        Some(Self { cluster, front, machine })
    }

    /// Several masters get them, unless the config names another way to reach them all.
    pub(super) fn calls_for_local_balancers(cluster: &Cluster) -> bool {
        cluster.rules().local_balancer_port.is_some()
            && cluster.topology().masters > 1
            && Endpoint::of(cluster)
                .is_some_and(|usual| !usual.has_balancer_host() && usual.own_host().is_none())
    }

    pub fn has_balancer_host(self) -> bool {
        matches!(self.front, Front::Managed | Front::External)
    }

    /// Whether the API must also answer at `url`, and not only on each master.
    pub fn is_balanced(self) -> bool {
        let is_own_name =
            |name| self.cluster.masters().any(|master| master.own_names().any(|own| own == name));
        let is_unlisted = self.cluster.rules().verifies_own_api_host
            && self.own_host().and_then(Value::as_str).is_some_and(|name| !is_own_name(name));
        self.has_balancer_host() || is_unlisted
    }

    /// The virtual address, if that is the one for users. Beside a balancer it serves only those
    /// who still name it.
    pub fn virtual_ip(self) -> Option<&'a str> {
        if self.cluster.virtual_ip().is_none() || self.has_balancer_host() {
            return None;
        }
        self.cluster.setting(settings::VIRTUAL_IP)?.as_str()
    }

    /// Whether a user's kubeconfig can name only one of the masters.
    pub fn has_no_shared_address(self) -> bool {
        !self.has_balancer_host()
            && self.virtual_ip().is_none()
            && self.own_host().is_none()
            && self.cluster.setting(settings::PUBLIC_CLUSTER_NAME).is_none()
    }

    /// The same, for users who are to reach this master.
    pub fn at(self, master: &'a Host) -> Self {
        Self { machine: master, ..self }
    }

    /// The name or address that nodes use; `None` if only Ansible can read the user's own. An
    /// address needs no DNS, so a machine of ours goes by that. Those behind an external balancer's
    /// name may change.
    pub fn host(self) -> Option<&'a str> {
        match self.own_host() {
            Some(own) => own.as_str(),
            None if self.front == Front::Local => Some("127.0.0.1"),
            None if self.front == Front::External => Some(self.machine.internal_name()),
            None => Some(self.address()),
        }
    }

    /// Like `host`, but not a `connect_to` that is only a label for `ansible_host`.
    pub fn resolvable_host(self) -> Option<&'a str> {
        let is_label = self.own_host().is_none()
            && self.front != Front::External
            && self.machine.ip().is_none();
        match self.cluster.ssh_address_of(self.machine).and_then(Value::as_str) {
            Some(address) if is_label => Some(address),
            _ => self.host(),
        }
    }

    /// The machine's address, as far as the config tells.
    pub fn address(self) -> &'a str {
        self.machine.ip().unwrap_or(self.machine.connect_to())
    }

    pub fn url(self) -> Option<String> {
        let port = match (self.front, self.cluster.rules().local_balancer_port) {
            (Front::Local, Some(port)) => port,
            _ => self.public_port(),
        };
        Some(url(self.host()?, port))
    }

    /// The name or address for the kubeconfig of a user outside the cluster.
    pub fn public_host(self) -> &'a str {
        let stated = self.cluster.setting(settings::PUBLIC_CLUSTER_NAME).and_then(Value::as_str);
        let public = self.machine.fact(Fact::PublicHostname).or(self.machine.fact(Fact::PublicIp));
        // Without a balancer in the config, the user's own name stands for one that it does not
        // list.
        let unlisted =
            if self.has_balancer_host() { None } else { self.own_host().and_then(Value::as_str) };
        // `connect_to` serves unless it is only an alias, for SSH or for this machine.
        let connect_to = self.machine.connect_to();
        let is_direct =
            connect_to.contains(['.', ':']) && self.cluster.ssh_address_of(self.machine).is_none();
        let inner = if self.front == Front::Local { None } else { self.host() };
        stated
            .or(self.virtual_ip())
            .or(unlisted)
            .or(public)
            .or(is_direct.then_some(connect_to))
            .or(inner)
            .unwrap_or(self.address())
    }

    pub fn public_url(self) -> String {
        url(self.public_host(), self.public_port())
    }

    pub fn public_port(self) -> u16 {
        self.cluster.rules().balancer_port.unwrap_or(self.cluster.api_port())
    }

    /// Every name of the machine that a client may use, for the API's certificate.
    pub fn machine_names(self) -> impl Iterator<Item = &'a str> {
        Fact::ALL
            .into_iter()
            .filter_map(|fact| self.machine.fact(fact))
            .chain([self.machine.connect_to()])
    }

    /// The variable that the user set for it, where the variant has one.
    pub fn own_host(self) -> Option<&'a Value> {
        let rules = self.cluster.rules();
        match rules.variable_for("api_host") {
            Some(_) => self.cluster.setting("api_host"),
            None => rules.own_api_host.as_ref(),
        }
    }
}

fn url(host: &str, port: u16) -> String {
    format!("https://{}:{port}", names::in_url(host))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::config::{Cluster, ConfigFile, Rules};

    /// The URLs for the nodes and for the users.
    fn urls(variables: &str, balancer: &str) -> [String; 2] {
        let master = "{connect_to: m1.example.com, ip: 192.0.2.1, roles: master}";
        let text =
            format!("{{version: v2, deployment: {{hosts: [{master}, {balancer}], {variables}}}}}");
        let mut rules = Rules::new("1");
        rules.variables = vec![("api_host", "api_endpoint"), ("virtual_ip", "vip")];
        rules.local_balancer_port = Some(7443);
        let cluster = Cluster::new(ConfigFile::from_text(Path::new("c.yml"), text).config, rules);
        let endpoint = cluster.endpoint().unwrap();
        [endpoint.url().unwrap_or_default(), endpoint.public_url()]
            .map(|url| url.replace("https://", "").replace(":6443", ""))
    }

    #[test]
    fn nodes_and_users_are_each_given_an_address_that_they_can_reach() {
        let ours = "{connect_to: lb.example.com, ip: 192.0.2.9, roles: master_lb}";
        let theirs =
            "{connect_to: lb.example.com, ip: 192.0.2.9, roles: master_lb, preconfigured: true}";
        let more = "{connect_to: m2, roles: master}, {connect_to: m3, roles: master}";
        for (variables, balancer, expected) in [
            ("", more, ["127.0.0.1:7443", "m1.example.com"]),
            ("vip: 192.0.2.8", more, ["127.0.0.1:7443", "192.0.2.8"]),
            ("vip: 192.0.2.8", "", ["192.0.2.1", "192.0.2.8"]),
            ("vip: 192.0.2.8", ours, ["192.0.2.9", "lb.example.com"]),
            ("api_endpoint: api.example.com", more, ["api.example.com", "api.example.com"]),
            ("", "", ["192.0.2.1", "m1.example.com"]),
            ("", ours, ["192.0.2.9", "lb.example.com"]),
            ("", theirs, ["lb.example.com", "lb.example.com"]),
            ("api_endpoint: api.example.com", "", ["api.example.com", "api.example.com"]),
            ("api_endpoint: api.internal", ours, ["api.internal", "lb.example.com"]),
            ("api_endpoint: '{{ vip }}'", "", ["", "m1.example.com"]),
        ] {
            assert_eq!(urls(variables, balancer), expected, "{variables} {balancer}");
        }
    }
}
