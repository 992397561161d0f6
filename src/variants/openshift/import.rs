//! Reads openshift-ansible's inventories, and those of the original installer.

use super::inventory::{DEPLOYMENT_TYPES, LABELS, SCHEDULABLE};
use super::node_groups::GROUP_NAME;
use super::{NEWEST, OpenShift};
use crate::config::{Fact, Role, Value, Version, settings};
use crate::import::{Draft, DraftHost, Importer, Layout};
use crate::report::{Finding, list};

const PARENT: &str = "OSEv3";
const RELEASE: &str = "openshift_release";

impl Importer for OpenShift {
    fn layout(&self) -> Layout {
        let mut layout = Layout::new([
            ("masters", Role::Master),
            ("nodes", Role::Node),
            ("etcd", Role::Etcd),
            ("lb", Role::Balancer),
            ("nfs", Role::Storage),
        ]);
        layout.parent = Some(PARENT);
        layout.other_members = &["glusterfs", "glusterfs_registry"];
        layout.old_names =
            &[("new_masters", "masters"), ("new_nodes", "nodes"), ("new_etcd", "etcd")];
        layout.cluster_variables = &[
            "deployment_type",
            "openshift_deployment_type",
            RELEASE,
            settings::CLUSTER_NAME,
            "openshift_portal_net",
            "os_sdn_network_plugin_name",
            "osm_cluster_network_cidr",
        ];
        layout
    }

    fn recognizes(&self, draft: &Draft) -> bool {
        match product(draft) {
            Some(product) => product == *self,
            None => *self == Self::Origin && draft.has_group(PARENT),
        }
    }

    fn adopt(&self, draft: &mut Draft) {
        adopt_product(*self, draft);
        discard_leftovers(draft);
        let release = adopt_release(draft);
        if release <= 9 {
            draft.take_labels(LABELS, |host| host.is_node());
        }
        adopt_hosts(draft, release);
        let has = |role| draft.hosts.iter().filter(|host| host.entry.has(&role)).count();
        let (masters, balancers, stores) =
            (has(Role::Master), has(Role::Balancer), has(Role::Storage));
        if masters > 1 && balancers == 0 {
            draft.balancer =
                draft.var(settings::CLUSTER_NAME).and_then(Value::as_str).map(str::to_owned);
        }
        if balancers > 0 || draft.balancer.is_some() {
            warn_if_derived(draft, settings::PUBLIC_CLUSTER_NAME, "the balancer's name");
        }
        if stores > 0 {
            warn_if_derived(draft, "openshift_hosted_registry_storage_kind", "nfs");
        }
    }
}

/// For what ooinstall derives, where upstream's default is something else.
fn warn_if_derived(draft: &mut Draft, name: &str, value: &str) {
    if draft.var(name).is_none() {
        let finding =
            Finding::warning("new-default", format!("`{name}` was not set, and will be {value}"));
        draft.report(finding.fix("if the cluster has another value, set that in the config"));
    }
}

fn product(draft: &Draft) -> Option<OpenShift> {
    match DEPLOYMENT_TYPES.iter().rev().find_map(|name| draft.var(name))?.as_str()? {
        "origin" => Some(OpenShift::Origin),
        "openshift-enterprise" | "enterprise" | "online" => Some(OpenShift::Enterprise),
        "atomic-enterprise" => Some(OpenShift::Atomic),
        _ => None,
    }
}

fn adopt_product(chosen: OpenShift, draft: &mut Draft) {
    let fix = "name the product with --variant: origin, openshift-enterprise or atomic-enterprise";
    match product(draft) {
        None => draft.report(
            Finding::warning("assumed-variant", "no deployment type tells the product").fix(fix),
        ),
        Some(found) if found != chosen => {
            draft.report(
                Finding::warning(
                    "other-variant",
                    "the inventory's deployment type is another, and wins",
                )
                .fix(fix),
            );
        }
        Some(_) => {}
    }
}

/// The original installer leaked its own keys, and wrote `None` for what was not set.
fn discard_leftovers(draft: &mut Draft) {
    let is_unset =
        |value: &Value| matches!(value, Value::Null) || matches!(value.as_str(), Some("" | "None"));
    let mut gone: Vec<_> =
        ["connect_to"].into_iter().filter(|name| draft.discard(name, |_| true)).collect();
    let optional = [settings::CLUSTER_NAME, settings::PUBLIC_CLUSTER_NAME];
    gone.extend(optional.into_iter().filter(|name| draft.discard(name, is_unset)));
    if !gone.is_empty() {
        draft.report(Finding::note(
            "leftovers",
            format!("left out, as unset or read by nothing: {}", list(gone)),
        ));
    }
}

/// Settles the version, and returns the N of 3.N.
fn adopt_release(draft: &mut Draft) -> u32 {
    let has_node_groups = draft.var(GROUP_NAME).is_some();
    let stated =
        [RELEASE, "openshift_image_tag", "openshift_pkg_version"].into_iter().find_map(|name| {
            let text =
                draft.var(name)?.as_str()?.trim_start_matches('-').trim_end_matches(['*', '.']);
            match Version::parse(text)?.minor {
                // Unquoted, 3.10 is read as 3.1.
                1 if has_node_groups => Some(10),
                minor => Some(minor),
            }
        });
    let named = draft.version.as_deref().and_then(Version::parse).map(|version| version.minor);
    let release = named.or(stated).unwrap_or_else(|| guess_release(draft));
    let version = draft.version.get_or_insert_with(|| format!("3.{release}")).clone();
    // From 3.10 the variable is derived, and one that stayed behind would hold back an upgrade.
    let is_bare =
        |own: &Value| own.as_str().and_then(Version::parse).is_some_and(|own| own.patch.is_none());
    if release >= 10 {
        draft.discard(RELEASE, is_bare);
    }
    if let Some(stated) = stated.filter(|stated| *stated != release) {
        draft.report(Finding::warning(
            "changed-version",
            format!("the inventory is for 3.{stated}, not for {version}"),
        ));
    }
    release
}

fn guess_release(draft: &mut Draft) -> u32 {
    let is_cordoned_master = |host: &DraftHost| {
        host.entry.is_master() && host.vars.get(SCHEDULABLE).and_then(Value::as_bool) == Some(false)
    };
    let is_first_type = |name: &&str| draft.var(name).and_then(Value::as_str) == Some("enterprise");
    let (release, why) = if draft.var(GROUP_NAME).is_some() {
        (NEWEST, "has node groups")
    } else if DEPLOYMENT_TYPES.iter().any(is_first_type) {
        (0, "has the deployment type `enterprise`")
    } else if !draft.hosts.iter().any(|host| host.entry.has(&Role::Etcd)) {
        (6, "has no etcd hosts")
    } else if draft.hosts.iter().any(is_cordoned_master) {
        (7, "has an unschedulable master")
    } else {
        (9, "has no node groups")
    };
    let message =
        format!("the inventory names no release; 3.{release} is assumed, as the newest that {why}");
    draft.report(
        Finding::warning("assumed-version", message)
            .fix("if the cluster runs another, pass --variant-version"),
    );
    release
}

fn adopt_hosts(draft: &mut Draft, release: u32) {
    for host in &mut draft.hosts {
        for fact in Fact::ALL.into_iter().filter(|fact| *fact != Fact::Hostname || release <= 9) {
            host.take_fact(&format!("openshift_{}", fact.key()), fact);
        }
        if !host.entry.is_node() {
            continue;
        }
        // Up to 3.8 upstream cordons every master that is not told otherwise, even a lone one.
        let is_optional = host.entry.is_master() && release <= 8;
        match host.vars.get(SCHEDULABLE).map(Value::as_bool) {
            Some(Some(flag)) => {
                host.entry.schedulable = (is_optional || !flag).then_some(flag);
                host.take_as(SCHEDULABLE, flag.into());
            }
            None if is_optional => host.entry.schedulable = Some(false),
            _ => {}
        }
    }
}
