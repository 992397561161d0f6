//! Reads Kubespray's inventories.

use std::collections::HashMap;

use super::{ETCD, KUBELETS, Kubespray, MASTERS, NODES, REFLECTORS, VERSION};
use crate::config::{Fact, Role, Value, names};
use crate::import::{Draft, DraftHost, Importer, Layout};
use crate::report::Finding;

const BASTION: &str = "bastion";
const ADDRESS: &str = "ansible_host";

impl Importer for Kubespray {
    fn layout(&self) -> Layout {
        let mut layout =
            Layout::new([(MASTERS, Role::Master), (NODES, Role::Node), (ETCD, Role::Etcd)]);
        layout.parent = Some(KUBELETS);
        layout.implied_children = &[MASTERS, NODES, REFLECTORS];
        layout.joins_all_of_parent = true;
        layout.other_members = &[REFLECTORS, BASTION];
        layout.old_names = &[
            ("kube-master", MASTERS),
            ("kube_master", MASTERS),
            ("kube-node", NODES),
            ("k8s-cluster", KUBELETS),
            ("calico-rr", REFLECTORS),
            ("no-floating", "no_floating"),
        ];
        layout.is_certain = is_certain;
        // The first is read as text. What the second holds is made anew, or read from the cluster.
        layout.harmless = &["docker_iptables_enabled", "credentials_dir"];
        layout.cluster_variables = &[
            VERSION,
            "cluster_name",
            "kube_apiserver_port",
            "kube_network_plugin",
            "kube_pods_subnet",
            "kube_service_addresses",
            "loadbalancer_apiserver",
        ];
        layout
    }

    fn recognizes(&self, draft: &Draft) -> bool {
        let mut variables = draft.hosts.iter().flat_map(|host| host.vars.iter());
        // A group that only `--group` makes the masters' says nothing for Kubespray.
        let has_its_group =
            [MASTERS, "kube-master", "kube_master"].iter().any(|name| draft.spells_group(name));
        has_its_group
            && (is_certain(draft) || variables.any(|(name, _)| !name.starts_with("ansible_")))
    }

    fn adopt(&self, draft: &mut Draft) {
        draft.take_version(VERSION);
        draft.take_labels("node_labels", |_| true);
        name_hosts(&mut draft.hosts);
        // The role's variables would reach a master that was kept out of the group.
        let may_be_node = draft.vars_of(NODES).is_empty();
        let has_dedicated_nodes = draft.has_dedicated_nodes();
        for master in
            draft.hosts.iter_mut().map(|host| &mut host.entry).filter(|host| host.is_master())
        {
            if master.is_node() {
                master.schedulable = Some(true);
            } else if may_be_node {
                master.roles.insert(1, Role::Node);
                master.schedulable = (!has_dedicated_nodes).then_some(false);
            }
        }
        if draft.hosts.iter().any(|host| host.entry.has(&Role::Custom(BASTION.into()))) {
            let finding = Finding::warning(
                "bastion",
                "only Kubespray's playbooks go through the `bastion` host",
            );
            let fix =
                "for ooinstall's own connections, give the others a ProxyJump in ~/.ssh/config";
            draft.report_on(BASTION, finding.fix(fix));
        }
    }
}

/// Many playbooks for plain kubeadm borrowed the old name of the masters' group. The Kubespray that
/// had it also needed a group of all kubelets.
fn is_certain(draft: &Draft) -> bool {
    let settings = Kubespray.layout().cluster_variables;
    draft.spells_group(MASTERS)
        || draft.has_group(KUBELETS)
        || settings.iter().any(|name| draft.var(name).is_some())
}

/// The inventory's name is the node's, so it is always written as `hostname`: one that is left out
/// would be asked of the machine.
fn name_hosts(hosts: &mut [DraftHost]) {
    let text = |host: &DraftHost, name| {
        host.vars.get(name).and_then(Value::as_str).map(str::to_ascii_lowercase)
    };
    let mut owners = HashMap::<String, usize>::new();
    for host in hosts.iter() {
        let mut own =
            vec![Some(host.name.to_ascii_lowercase()), text(host, ADDRESS), text(host, "ip")];
        own.sort();
        own.dedup();
        for name in own.into_iter().flatten() {
            *owners.entry(name).or_default() += 1;
        }
    }
    for host in hosts {
        host.entry.set_fact(Fact::Hostname, Fact::Hostname.check(&host.name).ok());
        host.take_fact("ip", Fact::Ip);
        // Several hosts can be behind one address, on different ports.
        let identifies = |address: &&str| {
            names::host_name(address).is_ok()
                && owners.get(*address) == Some(&1)
                && ![host.name.as_str(), "localhost"].contains(address)
                && host.vars.get("ansible_ssh_host").is_none()
        };
        if let Some(address) = host.vars.get(ADDRESS).and_then(Value::as_str).filter(identifies) {
            host.entry.connect_to = address.to_owned();
            host.vars.remove(ADDRESS);
        }
    }
}
