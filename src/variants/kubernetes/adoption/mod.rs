//! Reads a cluster that plain kubeadm made back into a config.

mod nodes;
mod runtime;
mod settings;
#[cfg(test)]
mod tests;

use super::blueprint::variables::{NETWORK, VIRTUAL_IP};
use super::blueprint::{files, registries};
use super::releases;
use crate::config::{Cluster, Host, Role, Value, Version, save};
use crate::report::{Finding, list};
use crate::variants::{Description, HostFile, Parcels};
pub(super) use nodes::hosts;

/// A host, and what it has said.
type Answered = (Host, Parcels);

pub(super) fn describe(cluster: &Parcels, mut hosts: Vec<Answered>) -> Description {
    let mut found = Description::default();
    found.config.variant = Some("kubernetes".into());
    let stored = settings::Stored::read(cluster);
    read_version(&stored, cluster, &hosts, &mut found);
    read_network(cluster, &hosts, &mut found);
    stored.describe(&mut hosts, &mut found);
    runtime::describe(&mut hosts, &mut found);
    read_files(&hosts, &mut found);
    for (host, own) in &hosts {
        judge_host(host, own, &mut found);
    }
    let balancer = stored.front(&hosts, &mut found);
    found.config.hosts = hosts.into_iter().map(|(host, _)| host).chain(balancer).collect();
    found
}

pub(super) fn shipped(cluster: &Cluster) -> Vec<(&str, String, &Host)> {
    let nodes = || cluster.hosts().iter().filter(|host| host.has_kubelet(cluster.topology()));
    let mut shipped = Vec::new();
    for file in files::shipped(cluster) {
        let host = nodes().find(|host| file.is_for(host));
        shipped.extend(host.map(|host| (file.src, file.dest.to_owned(), host)));
    }
    for host in nodes() {
        for ca in registries::authorities(cluster, host) {
            if shipped.iter().all(|(source, ..)| *source != ca.written) {
                shipped.push((ca.written, ca.shipped_to, host));
            }
        }
    }
    shipped
}

fn cannot_adopt(message: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::error("cannot-adopt", message).fix(fix)
}

fn read_version(
    stored: &settings::Stored,
    cluster: &Parcels,
    hosts: &[Answered],
    found: &mut Description,
) {
    let Some(version) = stored.version() else {
        found.refusals.push(cannot_adopt(
            "the ConfigMap kubeadm-config names no version",
            "check that kubeadm made this cluster",
        ));
        return;
    };
    found.config.variant_version = Some(version.to_string());
    if version.release() < releases::OLDEST {
        let (major, minor) = releases::OLDEST;
        let message = format!("it runs {version}, and ooinstall manages {major}.{minor} and later");
        found.refusals.push(cannot_adopt(message, "upgrade it with kubeadm first"));
        return;
    }
    let kubelets = nodes::kubelet_versions(cluster);
    for (host, own) in hosts {
        let kubelet = host.hostname().and_then(|node| kubelets.get(node).copied());
        for (program, own) in
            [("kubelet", kubelet), ("kubeadm", Version::parse(&own.text("kubeadm")))]
        {
            if let Some(own) = own.filter(|own| *own != version) {
                let message = format!("its {program} is {own}, and the cluster is {version}");
                found.refusals.push(
                    cannot_adopt(message, "bring every host to the cluster's version first")
                        .on(host.connect_to()),
                );
            }
        }
    }
}

/// An earlier release of ooinstall may have made the cluster, and then its network is ours.
fn read_network(cluster: &Parcels, hosts: &[Answered], found: &mut Description) {
    let said = |name: &str| {
        hosts.iter().map(|(_, own)| own.text(name).trim().to_owned()).find(|text| !text.is_empty())
    };
    if let Some(address) = said("virtual-ip") {
        found.config.vars.set(VIRTUAL_IP, address);
    }
    if let Some(network) = said("network") {
        found.config.vars.set(NETWORK, network);
        return;
    }
    found.config.vars.set(NETWORK, "none");
    let sets = cluster.text("daemon-sets");
    let names: Vec<&str> = sets
        .lines()
        .filter(|set| set.contains("/cni/"))
        .filter_map(|set| set.split(' ').next())
        .collect();
    let named = if names.is_empty() { String::new() } else { format!(", {}", list(names)) };
    found
        .left_alone
        .push(format!("the network add-on{named}, and all else that runs in the cluster"));
}

/// A new master needs the files that the control plane's flags name.
fn read_files(hosts: &[Answered], found: &mut Description) {
    let mut masters = hosts.iter().filter(|(host, _)| host.has(&Role::Master));
    let Some((_, first)) = masters.next() else { return };
    let (others, mut entries): (Vec<_>, Vec<Value>) =
        (masters.map(|(_, own)| own.files()).collect(), Vec::new());
    for file in first.files() {
        let is_same = |files: &Vec<HostFile>| {
            files.iter().any(|own| own.path == file.path && own.contents == file.contents)
        };
        let source = format!("files{}", file.path);
        if !others.iter().all(is_same) || !save::stays_inside(source.as_ref()) {
            found.left_alone.push(format!(
                "{}, which differs between the control-plane hosts; a new one needs its own",
                file.path
            ));
            continue;
        }
        entries.push(Value::map([
            ("src", Value::from(source.as_str())),
            ("dest", file.path.as_str().into()),
            ("mode", format!("{:04o}", file.mode).into()),
            ("roles", Value::list(["master"])),
        ]));
        found.files.push((source, file.contents));
    }
    if !entries.is_empty() {
        found.config.vars.set(files::VARIABLE, Value::List(entries));
    }
}

fn judge_host(host: &Host, own: &Parcels, found: &mut Description) {
    let name = host.connect_to();
    for (what, _) in own.of_kind("lacks") {
        found
            .refusals
            .push(cannot_adopt(format!("it lacks {what}"), "put that there first").on(name));
    }
    for (file, _) in own.of_kind("overrides") {
        let message =
            format!("{file} starts the kubelet in its own way, which an upgrade could not change");
        found.refusals.push(
            cannot_adopt(message, "move its flags to KUBELET_EXTRA_ARGS in /etc/default/kubelet")
                .on(name),
        );
    }
    for (manifest, flags) in own.of_kind("edited").filter(|(_, flags)| !flags.is_empty()) {
        let message = format!(
            "{manifest} has flags that kubeadm's own settings lack, so an upgrade or a change would drop them: {}",
            list(flags.lines())
        );
        found.refusals.push(Finding::error("edited-manifest", message).on(name).fix(
            "add them as `extraArgs` with `kubectl -n kube-system edit configmap kubeadm-config`, or pass \
             --skip-check edited-manifest",
        ));
    }
    for (file, _) in own.of_kind("static-pod") {
        found.left_alone.push(format!("the static pod {file} on {name}"));
    }
}
