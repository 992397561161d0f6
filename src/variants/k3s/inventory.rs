//! The config in k3s-ansible's groups and variables.

use super::options::{self, SERVER_CONFIG};
use super::{AGENTS, API_ENDPOINT, PARENT, RANGES, SERVER_TAINT, SERVERS, VERSION};
use crate::config::{Cluster, Endpoint, Host, Role, Value, settings};
use crate::inventory::Inventory;
use crate::variants::UNSCHEDULABLE_TAINT;

/// The user's value of a variable with ours merged in. `None` if theirs cannot take it.
type Merge<'a> = Box<dyn Fn(Option<&Value>) -> Option<Value> + 'a>;

pub(super) fn build(cluster: &Cluster) -> Inventory<'_> {
    let mut inventory = Inventory::new(cluster, PARENT);
    inventory.role_group(SERVERS, &Role::Master, Host::is_master);
    // A server is a node already, and would be installed twice.
    inventory.role_group(AGENTS, &Role::Node, Host::is_dedicated_node);
    if cluster.config().roles.contains_key(&Role::Etcd) {
        inventory.role_group("etcd", &Role::Etcd, |host| host.is_etcd_member(cluster.topology()));
    }
    inventory.derive(VERSION, cluster.version());
    if let Some(host) = cluster.endpoint().and_then(Endpoint::resolvable_host) {
        inventory.derive(API_ENDPOINT, host);
    }
    if let Some(token) = options::own_token(cluster) {
        inventory.derive("token", Value::Text(token));
    }
    // Left at its default, this makes the playbooks rewrite the operator's ~/.kube/config.
    inventory.derive("kubeconfig", Value::Text("{{ inventory_dir }}/k3s.kubeconfig".into()));

    for (name, merge) in shared_merges(cluster) {
        let shared = cluster.vars().get(name);
        if let Some(value) = merge(shared) {
            inventory.set(name, value);
        }
        for host in cluster.managed_hosts().filter(|host| cluster.var(host, name) != shared) {
            if let Some(value) = merge(cluster.var(host, name)) {
                inventory.set_for(host, name, value);
            }
        }
    }
    for host in cluster.managed_hosts() {
        let (name, flags) = (options::variables(host.is_master()).0, flags(cluster, host));
        if !flags.is_empty()
            && let Some(all) = options::extended(cluster.var(host, name), " ", &flags)
        {
            inventory.set_for(host, name, all);
        }
        if host.is_master() && cluster.is_local(host) {
            inventory.derive_for(host, "user_kubectl", false);
        }
    }
    inventory
}

/// The variables that ours cannot be merged into, because of how the user wrote them.
pub(super) fn unmerged(cluster: &Cluster) -> Vec<&'static str> {
    let refuses = |name, merge: &Merge| {
        cluster.managed_hosts().any(|host| merge(cluster.var(host, name)).is_none())
    };
    let shared = shared_merges(cluster)
        .into_iter()
        .filter(|(name, merge)| refuses(name, merge))
        .map(|(name, _)| name);
    let per_host = cluster.managed_hosts().filter_map(|host| {
        let name = options::variables(host.is_master()).0;
        (options::extended(cluster.var(host, name), "", "").is_none()
            && !flags(cluster, host).is_empty())
        .then_some(name)
    });
    shared.chain(per_host).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

fn shared_merges(cluster: &Cluster) -> Vec<(&'static str, Merge<'_>)> {
    let mut merges: Vec<(_, Merge)> = Vec::new();
    // Every host's firewall rules read the ranges from this variable, so they cannot be flags.
    let is_own = |option| cluster.masters().any(|host| options::of(cluster, host).has(option));
    let range =
        |(key, option)| Some(format!("{option}: \"{}\"\n", cluster.setting(key)?.as_str()?));
    let ranges: String =
        RANGES.into_iter().filter(|(_, option)| !is_own(option)).filter_map(range).collect();
    if !ranges.is_empty() {
        merges.push((SERVER_CONFIG, Box::new(move |own| options::extended_config(own, &ranges))));
    }
    let environment = proxy_environment(cluster);
    if !environment.is_empty() {
        let for_service = environment.clone();
        merges.push(("extra_service_envs", Box::new(move |own| into_list(own, &for_service))));
        merges.push(("extra_install_envs", Box::new(move |own| into_map(own, &environment))));
    }
    merges
}

fn proxy_environment(cluster: &Cluster) -> Vec<(&'static str, String)> {
    let mut environment: Vec<_> =
        [("HTTP_PROXY", settings::PROXY_HTTP), ("HTTPS_PROXY", settings::PROXY_HTTPS)]
            .into_iter()
            .filter_map(|(name, key)| Some((name, cluster.setting(key)?.as_str()?.to_owned())))
            .collect();
    if !environment.is_empty() {
        environment.push(("NO_PROXY", cluster.unproxied()));
    }
    environment
}

fn into_list(own: Option<&Value>, environment: &[(&str, String)]) -> Option<Value> {
    let mut lines = match own {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::List(lines)) => lines.clone(),
        Some(_) => return None,
    };
    for (name, value) in environment {
        let sets_it = |line: &Value| matches!(line, Value::Text(line) if line.split('=').next() == Some(name));
        if !lines.iter().any(sets_it) {
            lines.push(format!("{name}={value}").into());
        }
    }
    Some(Value::List(lines))
}

fn into_map(own: Option<&Value>, environment: &[(&str, String)]) -> Option<Value> {
    let mut pairs = match own {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Map(pairs)) => pairs.clone(),
        Some(_) => return None,
    };
    let missing =
        environment.iter().filter(|(name, _)| own.and_then(|own| own.get(name)).is_none());
    pairs.extend(missing.map(|(name, value)| ((*name).into(), value.as_str().into())));
    Some(Value::Map(pairs))
}

/// What we add to a host's flags. Labels and taints that are left out here are set through the API.
fn flags(cluster: &Cluster, host: &Host) -> String {
    let own = options::of(cluster, host);
    let name = host.hostname().map(str::to_ascii_lowercase);
    // An address of the user's own may be on any interface.
    let link = host.side_link.as_ref().filter(|_| !own.has("node-ip"));
    let single = [
        ("node-name", name.as_deref()),
        ("node-ip", host.ip().or(link.map(|link| link.address.as_str()))),
        ("flannel-iface", link.map(|link| link.interface.as_str())),
    ];
    let single = single.into_iter().filter_map(|(option, value)| Some((option, value?.to_owned())));
    let taint = if host.is_master() { SERVER_TAINT } else { UNSCHEDULABLE_TAINT };
    let needs_taint = !host.is_schedulable_node(cluster.topology()) && !own.mentions(taint);
    let taints = cluster.taints_of(host).unwrap_or_default();
    let labels = host.labels().filter(|(key, _)| !is_reserved(key));
    let repeated = labels
        .map(|(key, value)| ("node-label", format!("{key}={value}")))
        .chain(needs_taint.then(|| ("node-taint", taint.to_owned())))
        .chain(taints.iter().map(|taint| ("node-taint", taint.to_string())));
    // A flag would replace the whole list that the config file gives.
    let all = single
        .filter(|(option, _)| !own.has(option))
        .chain(repeated.filter(|(option, _)| !own.is_in_config(option)));
    all.map(|(option, value)| format!("--{option} {value}")).collect::<Vec<_>>().join(" ")
}

/// A kubelet does not start when it is told to give itself most such labels.
fn is_reserved(label: &str) -> bool {
    let domain = label.split_once('/').map(|(domain, _)| format!(".{domain}"));
    domain.is_some_and(|domain| domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io"))
}
