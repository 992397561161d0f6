//! From 3.10 a node takes its labels from a node group.

use indexmap::IndexMap;

use super::inventory::LABELS;
use crate::config::{Cluster, Host, Value};
use crate::inventory::Inventory;

pub(super) const GROUPS: &str = "openshift_node_groups";
pub(super) const GROUP_NAME: &str = "openshift_node_group_name";

#[derive(Clone, Copy)]
struct BuiltIn {
    name: &'static str,
    roles: &'static [&'static str],
}

const MASTER: BuiltIn = BuiltIn { name: "node-config-master", roles: &["master"] };
const INFRA: BuiltIn = BuiltIn { name: "node-config-infra", roles: &["infra"] };
const COMPUTE: BuiltIn = BuiltIn { name: "node-config-compute", roles: &["compute"] };
const MASTER_INFRA: BuiltIn =
    BuiltIn { name: "node-config-master-infra", roles: &["master", "infra"] };
const ALL_IN_ONE: BuiltIn =
    BuiltIn { name: "node-config-all-in-one", roles: &["master", "infra", "compute"] };

/// Whether the user marked the node for the router and the registry.
pub(super) fn is_infra(cluster: &Cluster, host: &Host) -> bool {
    let labelled = cluster.var(host, LABELS).and_then(|labels| labels.get("region")?.as_str())
        == Some("infra");
    let grouped = cluster
        .var(host, GROUP_NAME)
        .and_then(Value::as_str)
        .is_some_and(|group| group.contains("infra") || group.contains("all-in-one"));
    host.is_node() && (labelled || grouped || host.labels().any(selects_infra))
}

fn selects_infra(label: (&str, &str)) -> bool {
    matches!(label, ("region", "infra") | ("node-role.kubernetes.io/infra", "true"))
}

/// The labels that no built-in group gives.
pub(super) fn other_labels(host: &Host) -> Vec<String> {
    let mut labels: Vec<_> = host
        .labels()
        .filter(|label| !selects_infra(*label))
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    labels.sort();
    labels
}

/// Whether we define a group for this node, to carry its other labels.
pub(super) fn gets_own_group(cluster: &Cluster, host: &Host) -> bool {
    host.is_node()
        && !other_labels(host).is_empty()
        && cluster.var(host, GROUP_NAME).or(cluster.var(host, GROUPS)).is_none()
}

pub(super) fn add(inventory: &mut Inventory, cluster: &Cluster) {
    let has_infra = cluster.hosts().iter().any(|host| is_infra(cluster, host));
    let mut own_groups = IndexMap::new();
    for host in cluster.hosts().iter().filter(|host| host.is_node()) {
        let base = match (host.is_master(), is_infra(cluster, host)) {
            (true, _) if cluster.topology().dedicated_nodes == 0 => ALL_IN_ONE,
            (true, is_infra) if is_infra || !has_infra => MASTER_INFRA,
            (true, _) => MASTER,
            (false, true) => INFRA,
            (false, false) => COMPUTE,
        };
        let mut name = base.name.to_owned();
        if gets_own_group(cluster, host) {
            // Named by its labels, so that the name stays the same when hosts come and go.
            let labels = other_labels(host);
            name = format!("{name}-{:08x}", crc32fast::hash(labels.join(",").as_bytes()));
            own_groups.entry(name.clone()).or_insert_with(|| define(&name, base, labels));
        }
        inventory.derive_for(host, GROUP_NAME, name);
    }
    if !own_groups.is_empty() {
        // The list replaces the built-in one.
        let built_in = [MASTER, INFRA, COMPUTE, MASTER_INFRA, ALL_IN_ONE]
            .map(|group| define(group.name, group, Vec::new()));
        inventory.derive(GROUPS, Value::list(built_in.into_iter().chain(own_groups.into_values())));
    }
}

fn define(name: &str, base: BuiltIn, labels: Vec<String>) -> Value {
    let roles = base.roles.iter().map(|role| format!("node-role.kubernetes.io/{role}=true"));
    Value::map([
        ("name", name.into()),
        ("labels", Value::list(roles.chain(labels))),
        ("edits", Value::List(Vec::new())),
    ])
}
