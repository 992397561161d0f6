//! The rules that every cluster must meet, whatever its variant.

use std::collections::{HashMap, HashSet};

use ipnet::IpNet;

use super::{Cluster, Fact, Host, Role, names, recipients, settings};
use crate::report::{Finding, closest, count, excerpt};

/// A cluster passes through this state between one master and three.
pub(crate) const TWO_MASTERS: &str = "two-masters";

pub(crate) const EVEN_ETCD: &str = "even-etcd";

const ANSIBLES_GROUPS: [&str; 2] = ["all", "ungrouped"];

type Validator = fn(&Cluster, &mut Vec<Finding>);

const VALIDATORS: [Validator; 11] = [
    roles,
    custom_roles,
    unique_names,
    group_names,
    masters,
    etcd,
    balancer,
    scheduling,
    respelled_keys,
    networks,
    recipients::validate,
];

pub(crate) fn validate(cluster: &Cluster) -> Vec<Finding> {
    if cluster.hosts().is_empty() {
        let finding =
            Finding::error("no-hosts", "the config has no hosts").at(cluster.span("hosts"));
        return vec![
            finding.fix("list them under `deployment:` `hosts:`, or run `ooinstall init`"),
        ];
    }
    let mut findings = Vec::new();
    for validator in VALIDATORS {
        validator(cluster, &mut findings);
    }
    findings
}

fn roles(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let declared = &cluster.config().roles;
    for host in cluster.entries() {
        let (name, span) = (host.connect_to(), host.span("roles"));
        if host.roles.is_empty() {
            findings.push(
                Finding::error("no-role", format!("host `{name}` has no role"))
                    .about(name)
                    .at(span)
                    .fix("add `roles: [node]`, or another of master, etcd, master_lb and storage"),
            );
        }
        for role in host
            .roles
            .iter()
            .filter(|role| matches!(role, Role::Custom(_)) && !declared.contains_key(*role))
        {
            let built_in = Role::BUILT_IN;
            let fix = match closest(role.name(), built_in.iter().chain(declared.keys()).map(Role::name)).or(role.built_in_for()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => {
                    "use master, node, etcd, master_lb or storage, or declare it under `deployment:` `roles:`".into()
                }
            };
            findings.push(
                Finding::error(
                    "unknown-role",
                    format!("the role `{}` is not declared", excerpt(role.name(), 60)),
                )
                .about(role.name())
                .at(span)
                .fix(fix),
            );
        }
        if host.has(&Role::Storage) && !cluster.rules().allows_storage {
            findings.push(
                Finding::error("unsupported-role", "this variant has no `storage` role")
                    .about(Role::Storage.name())
                    .at(span)
                    .fix("remove the role; add storage to the running cluster instead"),
            );
        }
        if host.preconfigured && host.roles != [Role::Balancer] {
            let finding = Finding::error(
                "preconfigured-host",
                format!("`{name}` is preconfigured, so it would be left out of the install"),
            );
            findings.push(
                finding
                    .about(name)
                    .at(host.span("preconfigured"))
                    .fix("only a host whose one role is `master_lb` can be preconfigured"),
            );
        }
    }
}

fn custom_roles(cluster: &Cluster, findings: &mut Vec<Finding>) {
    for role in cluster.config().roles.keys() {
        let Role::Custom(name) = role else { continue };
        let why = if ANSIBLES_GROUPS.iter().chain(cluster.rules().groups).any(|group| group == name)
        {
            "is the name of a group that ooinstall fills itself"
        } else if !names::is_identifier(name, "-.") {
            "cannot be an Ansible group's name"
        } else {
            continue;
        };
        let finding =
            Finding::error("bad-role-name", format!("the role `{}` {why}", excerpt(name, 60)));
        findings.push(
            finding
                .about(name)
                .at(cluster.span(&format!("roles.{name}")))
                .fix("use master, node, etcd, master_lb, storage, or a name of your own in letters, digits and `_`"),
        );
    }
}

fn unique_names(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let mut seen = HashMap::<String, (&Host, &str)>::with_capacity(cluster.hosts().len());
    let mut reported = None;
    for host in cluster.hosts() {
        let own = [
            ("connect_to", Some(host.connect_to())),
            (Fact::Hostname.key(), host.hostname()),
            (Fact::Ip.key(), host.ip()),
        ];
        for (key, name) in own
            .into_iter()
            .filter_map(|(key, name)| Some((key, name.filter(|name| !name.is_empty())?)))
        {
            let canonical = name.parse::<std::net::IpAddr>().map_or_else(
                |_| name.trim_end_matches('.').to_ascii_lowercase(),
                |ip| ip.to_string(),
            );
            let (first, first_key) = *seen.entry(canonical.clone()).or_insert((host, key));
            if first.index == host.index || host.entry.is_some() && reported == host.entry {
                continue;
            }
            reported = host.entry;
            let finding =
                Finding::error("duplicate-host", format!("`{canonical}` names two hosts"))
                    .about(&canonical)
                    .at(host.span(key));
            findings.push(if host.entry.is_some() && first.entry == host.entry {
                finding.fix(format!(
                    "every host of a range gets its `{key}`; leave that out, or list the hosts one by one"
                ))
            } else {
                finding.first_seen(first.span(first_key)).fix("list each machine once, with all its roles")
            });
        }
    }
    for host in cluster.entries() {
        let (key, name) =
            host.hostname().map_or(("connect_to", host.connect_to()), |name| ("hostname", name));
        if name.contains(|c: char| c.is_ascii_uppercase()) && !name.contains(':') {
            let finding = Finding::warning(
                "capitals",
                format!("`{name}` has capitals, but node names are lower case"),
            );
            findings.push(
                finding
                    .at(host.span(key))
                    .fix(format!("did you mean `{}`?", name.to_ascii_lowercase())),
            );
        }
    }
}

/// Ansible takes such a name for the host alone, so a play for the group misses the group's hosts.
fn group_names(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let custom = cluster
        .config()
        .roles
        .keys()
        .filter(|role| matches!(role, Role::Custom(_)))
        .map(Role::name);
    let mut groups: HashSet<&str> =
        ANSIBLES_GROUPS.iter().chain(cluster.rules().groups).copied().chain(custom).collect();
    if cluster.topology().etcd_members > 0 {
        groups.insert(Role::Etcd.name());
    }
    for host in cluster.managed_hosts().filter(|host| groups.contains(cluster.name_of(host))) {
        let name = cluster.name_of(host);
        // The balancer is alone in its group, so both mean the same host.
        if name == "lb" && host.has(&Role::Balancer) {
            continue;
        }
        let (key, fix) = if cluster.rules().names_hosts_by_hostname {
            ("hostname", "give it another `hostname`")
        } else {
            ("connect_to", "give its full name or its address as `connect_to`")
        };
        let message = format!(
            "host `{name}` is named like a group of the inventory, and Ansible confuses the two"
        );
        findings
            .push(Finding::warning("host-named-like-group", message).at(host.span(key)).fix(fix));
    }
}

fn masters(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let topology = cluster.topology();

    if topology.masters == 0 {
        findings.push(
            Finding::error("no-master", "the cluster has no control plane")
                .at(cluster.span("hosts"))
                .fix("give one host, or three, the `master` role"),
        );
    } else if cluster.has_fragile_pair()
        && let Some(second) = cluster.masters().nth(1)
    {
        let finding = Finding::error(
            TWO_MASTERS,
            "a control plane of two hosts is less safe than one: losing either stops etcd and the cluster",
        );
        findings.push(
            finding.at(second.span("roles")).fix("give one host, or three, the `master` role"),
        );
    }
    if !cluster.rules().expects_masters_to_be_nodes {
        return;
    }
    // One whose name was refused has its error already.
    let named = cluster.entries().filter(|host| !host.connect_to().is_empty());
    for host in named.filter(|host| host.is_master() && !host.is_node()) {
        let effect = if host.has_kubelet(topology) {
            "so it can never run pods"
        } else {
            "so it cannot reach pods, and the console and metrics will not work"
        };
        let finding = Finding::warning(
            "master-not-node",
            format!("`{}` has the `master` role but not `node`, {effect}", host.connect_to()),
        );
        findings.push(finding.at(host.span("roles")).fix("add the `node` role"));
    }
}

fn etcd(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let topology = cluster.topology();
    let is_apart = |host: &&Host| {
        host.is_master()
            != (host.is_etcd_member(topology)
                || host.has_embedded_store(topology)
                || host.is_master() && topology.has_outside_store)
    };
    if !cluster.rules().allows_separate_etcd
        && let Some(host) = cluster.hosts().iter().find(is_apart)
    {
        let finding = Finding::error(
            "unsupported-role",
            "in this variant etcd runs on every control-plane host, and nowhere else",
        )
        .about(Role::Etcd.name());
        findings.push(finding.at(host.span("roles")).fix("remove the `etcd` role from all hosts"));
    }
    let is_reported = findings.iter().any(|finding| finding.id == TWO_MASTERS);
    if topology.etcd_members.is_multiple_of(2)
        && !is_reported
        && let Some(last) = cluster.etcd_members().last()
    {
        let members = topology.etcd_members;
        let finding = Finding::warning(
            EVEN_ETCD,
            format!("{members} etcd members survive no more failures than {} would", members - 1),
        );
        findings.push(finding.at(last.span("roles")).fix("use an odd number: 1, 3 or 5"));
    }
}

fn balancer(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let mut balancers = cluster.hosts().iter().filter(|host| host.has(&Role::Balancer));
    let Some(first) = balancers.next() else {
        if cluster.rules().needs_balancer
            && let Some(second) = cluster.masters().nth(1)
        {
            let finding = Finding::error(
                "no-balancer",
                format!(
                    "{} need a load balancer",
                    count(cluster.topology().masters, "control-plane host")
                ),
            );
            findings.push(finding.at(second.span("roles")).fix(
                "add a host with `roles: [master_lb]`; with `preconfigured: true` if the balancer already exists",
            ));
        }
        return;
    };
    if let Some(second) = balancers.next() {
        let finding = Finding::error("two-balancers", "there can be only one load balancer");
        findings.push(
            finding
                .at(second.span("roles"))
                .first_seen(first.span("roles"))
                .fix("keep one `master_lb` host"),
        );
    }
    if first.is_master() || first.is_node() {
        let finding = Finding::error(
            "shared-balancer",
            format!(
                "the load balancer `{}` cannot also be a control-plane host or a node",
                first.connect_to()
            ),
        );
        findings.push(
            finding
                .about(first.connect_to())
                .at(first.span("roles"))
                .fix("give it a machine of its own"),
        );
    } else if first.is_managed() && !cluster.rules().installs_balancer {
        let finding =
            Finding::error("unsupported-role", "this variant does not install a load balancer")
                .about(Role::Balancer.name());
        findings.push(
            finding
                .at(first.span("roles"))
                .fix("set one up yourself and add `preconfigured: true`, or remove the host"),
        );
    }
}

fn scheduling(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let topology = cluster.topology();
    for host in cluster.entries() {
        let span = host.span("schedulable");
        match host.schedulable {
            Some(false)
                if host.is_master()
                    && host.is_node()
                    && cluster.rules().masters_always_schedulable =>
            {
                let finding = Finding::error(
                    "unschedulable-master",
                    format!("masters must be schedulable in release {}", cluster.version()),
                );
                findings.push(
                    finding
                        .at(span)
                        .fix("remove `schedulable: false`; node selectors keep ordinary pods off the masters"),
                );
            }
            Some(true) if !host.is_node() && span != host.span("") => {
                findings.push(
                    Finding::warning(
                        "not-a-node",
                        format!(
                            "`schedulable` has no effect: `{}` is not a node",
                            host.connect_to()
                        ),
                    )
                    .at(span)
                    .fix("add the `node` role"),
                );
            }
            _ => {}
        }
    }
    if topology.masters == 0 {
        return;
    }
    if !cluster.hosts().iter().any(|host| host.is_schedulable_node(topology)) {
        findings.push(
            Finding::warning("nothing-schedulable", "no node is schedulable, so no pod can run")
                .fix("add a node, or set `schedulable: true` on one"),
        );
    } else if topology.dedicated_nodes == 0 {
        findings.push(
            Finding::warning(
                "no-dedicated-nodes",
                "there are no workers, so your pods share the hosts of the control plane",
            )
            .fix("that suits a small cluster; to keep them apart, add a host with `roles: [node]`"),
        );
    }
}

/// What holds for a key of the config holds under the variant's own name for it.
fn respelled_keys(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let respelled = settings::ALL.iter().filter_map(|setting| {
        let variable = cluster.rules().variable_for(setting.key)?;
        (variable != setting.key).then_some((variable, setting.check))
    });
    let checks: HashMap<_, _> = respelled.collect();
    for written in cluster.written() {
        let Some((check, text)) = checks.get(written.name).zip(written.value.as_str()) else {
            continue;
        };
        // Inventories say in these ways that it is not set.
        if !["", "None"].contains(&text)
            && let Err(finding) = check(text)
        {
            findings.push(finding.about(written.name).at(written.span(&[])));
        }
    }
}

fn networks(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let span =
        |key| cluster.span(key).or(cluster.span(cluster.rules().variable_for(key).unwrap_or(key)));
    let overlap = |a: &IpNet, b: &IpNet| a.contains(b) || b.contains(a);
    if let Some((pods, services)) = cluster
        .pod_cidr()
        .zip(cluster.service_cidr())
        .filter(|(pods, services)| overlap(pods, services))
    {
        let finding = Finding::error(
            "network-overlap",
            format!("the pod range {pods} and the service range {services} overlap"),
        );
        findings.push(
            finding
                .about(settings::POD_CIDR)
                .about(settings::SERVICE_CIDR)
                .at(span(settings::POD_CIDR).or(span(settings::SERVICE_CIDR)))
                .fix("set `pod_cidr` and `service_cidr` to separate ranges"),
        );
    }
    for (what, key, range) in [
        ("pod", settings::POD_CIDR, cluster.pod_cidr()),
        ("service", settings::SERVICE_CIDR, cluster.service_cidr()),
    ] {
        let Some(range) = range else { continue };
        if let Some(host) = cluster
            .hosts()
            .iter()
            .find(|host| host.address().is_some_and(|address| range.contains(&address)))
        {
            let finding = Finding::error(
                "network-overlap",
                format!("the {what} range {range} overlaps the address of `{}`", host.connect_to()),
            );
            findings.push(
                finding
                    .about(key)
                    .at(span(key).or(host.span("ip")))
                    .fix(format!("set `{key}` to a range that your network does not use")),
            );
        }
    }
}
