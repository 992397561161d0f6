//! What stops a restore before anything has changed.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::RestoreRequest;
use super::version::refuse_other_version;
use crate::archive::MasterFiles;
use crate::config::Host;
use crate::observed::Presence;
use crate::plan::guards::OUTSIDE_CONFIG;
use crate::plan::{Refusable, Roster, refuse, running};
use crate::report::{Finding, excerpt, list};
use crate::variants::Variant;

pub(crate) fn refuse_restore(
    roster: &Roster,
    variant: &dyn Variant,
    request: &RestoreRequest,
) -> Refusable<()> {
    let living =
        roster.cluster.hosts().iter().filter(|host| !request.dead.contains(host.connect_to()));
    running::refuse_foreign(living, roster.survey, roster.family)?;
    refuse_other_cluster(roster, variant, request)?;
    refuse_other_version(roster, request)?;
    refuse_other_ranges(request)?;
    refuse_doubtful_masters(roster, request)?;
    refuse_other_endpoint(roster, request)?;
    if (request.waives)(OUTSIDE_CONFIG) {
        Ok(())
    } else {
        refuse_second_control_plane(roster, request)
    }
}

fn refuse_other_cluster(
    roster: &Roster,
    variant: &dyn Variant,
    request: &RestoreRequest,
) -> Refusable<()> {
    let origin = &request.backup.origin;
    let shown = |text: &str| excerpt(text, 63);
    let why = match running::cluster_id(roster.cluster, roster.survey, roster.family) {
        _ if origin.variant != variant.profile().name => {
            format!("it is of the variant {}", shown(&origin.variant))
        }
        Some(id) if Some(&id) == origin.cluster_id.as_ref() => return Ok(()),
        Some(_) => "these hosts trust another certificate authority".to_owned(),
        // With every host blank, only the names can tell.
        None => match (origin.name.as_deref(), roster.cluster.config().name()) {
            (Some(theirs), Some(ours)) if theirs != ours => format!("the config is of `{ours}`"),
            _ => return Ok(()),
        },
    };
    let called =
        origin.name.as_deref().map(|name| format!(", `{}`", shown(name))).unwrap_or_default();
    let finding = Finding::error(
        "other-cluster",
        format!("this backup is of another cluster{called}: {why}"),
    );
    refuse(
        finding.fix("check the file and -c. To put it on these hosts, `ooinstall uninstall` first"),
    )
}

/// An earlier release built masters with the config's ranges, whatever the backup's were.
fn refuse_other_ranges(request: &RestoreRequest) -> Refusable<()> {
    let backed_up = MasterFiles(&request.backup.host_files);
    for (master, own) in &request.present_files {
        for range_of in [MasterFiles::pod_cidr, MasterFiles::service_cidr] {
            if let Some((own, backed_up)) = range_of(MasterFiles(own)).zip(range_of(backed_up))
                && own != backed_up
            {
                let message = format!(
                    "this host was built with the range {}, and the backup's data has {}",
                    excerpt(&own, 100),
                    excerpt(&backed_up, 100)
                );
                return refuse(Finding::error("cannot-change", message).on(master).fix(
                    "put a blank machine in its place, give the config the backup's range, and run the same command again",
                ));
            }
        }
    }
    Ok(())
}

/// A master that is left with the old data may form a second cluster with another such.
fn refuse_doubtful_masters(roster: &Roster, request: &RestoreRequest) -> Refusable<()> {
    for host in
        roster.cluster.hosts().iter().filter(|host| request.dead.contains(host.connect_to()))
    {
        let why = if !host.is_master() {
            "it is not in the control plane, and the restore waits for no other host"
        } else if roster.is_installed(host) && !roster.is_left_out(host) {
            "it answers, and is in this cluster"
        } else {
            continue;
        };
        let finding = Finding::error("not-dead", format!("this host cannot be left out: {why}"));
        return refuse(finding.on(host.connect_to()).fix("take it out of --dead"));
    }
    let mut silent = request.masters(roster);
    silent.retain(|master| roster.presence(master) == Presence::Unknown);
    if silent.is_empty() {
        return Ok(());
    }
    let why = |master: &&Host| {
        format!("\n{}: {}", master.connect_to(), roster.silence(master).unwrap_or_default())
    };
    let message = format!(
        "every control-plane host must get the same data, and not all answer{}",
        silent.iter().map(why).collect::<String>()
    );
    let names: Vec<&str> = silent.iter().map(|master| master.connect_to()).collect();
    refuse(Finding::error("unknown-state", message).fix(format!(
        "bring them back, or put blank machines in their places. If they are gone for good, pass --dead {}",
        names.join(",")
    )))
}

fn refuse_other_endpoint(roster: &Roster, request: &RestoreRequest) -> Refusable<()> {
    if request.masters(roster).iter().all(|master| roster.is_installed(master)) {
        return Ok(());
    }
    let running = running::endpoints(roster.survey, roster.family);
    let present = running.first().copied().or(request.backup.origin.endpoint.as_deref());
    let Some((present, wanted)) = present.zip(roster.cluster.api_url()) else { return Ok(()) };
    if present == wanted {
        return Ok(());
    }
    let message = format!(
        "the nodes look for the API at {}, and this config puts it at {wanted}",
        excerpt(present, 200)
    );
    refuse(Finding::error("other-endpoint", message).fix(
        "keep the control plane's size, and its address if it is one host, as they were; `ooinstall apply` can change them afterwards",
    ))
}

fn refuse_second_control_plane(roster: &Roster, request: &RestoreRequest) -> Refusable<()> {
    let is_any_master_installed =
        request.masters(roster).iter().any(|master| roster.is_installed(master));
    let unlisted = if is_any_master_installed { unlisted_masters(roster) } else { Vec::new() };
    let message = if !roster.unclaimed_members.is_empty() {
        let names = roster.unclaimed_members.iter().map(|member| &member.name);
        format!(
            "etcd has members that the config lacks, and that would keep the present data: {}",
            list(names)
        )
    } else if !unlisted.is_empty() {
        format!(
            "etcd does not answer, and the control plane was last known to have hosts that the config lacks, \
             and that would keep the present data: {}",
            list(unlisted)
        )
    } else if !is_any_master_installed
        && !request.served_nodes.is_empty()
        && !request.has_failed_before
    {
        "the config's control-plane hosts are blank, but its nodes still reach an API server"
            .to_owned()
    } else {
        return Ok(());
    };
    refuse(Finding::error(OUTSIDE_CONFIG, message).fix(format!(
        "this config may be old: use the present one, which `ooinstall adopt HOST` fetches. If those control-plane hosts are \
         gone for good, pass --skip-check {OUTSIDE_CONFIG}"
    )))
}

/// While etcd cannot be asked: the addresses that the balancers or the record's copy have for
/// masters, and the config has not.
fn unlisted_masters(roster: &Roster) -> Vec<String> {
    // An interrupted restore has passed this guard, and has stopped etcd itself.
    let is_resumed = running::refuse_unfinished_restore(roster.survey, roster.family).is_err();
    if roster.live.etcd.is_ok() || is_resumed {
        return Vec::new();
    }
    let mut known: BTreeSet<String> = roster.backends().cloned().unwrap_or_default();
    for product in roster.cluster.hosts().iter().filter_map(|host| roster.product(host)) {
        known.extend(product.local_balancer.iter().flat_map(|balancer| balancer.backends.clone()));
    }
    for identity in roster.record.hosts.values() {
        if identity.is_master && !identity.is_leaving {
            known.extend(identity.address.map(|address| address.to_string()));
        }
    }
    // A silent master that goes by a name may be any one of them.
    let mut without_address = 0;
    for master in roster.cluster.masters() {
        let recorded = roster.record.identity(master).and_then(|identity| identity.address);
        let mut own = roster.addresses_of(master);
        own.extend(recorded.map(|address| address.to_string()));
        known.retain(|address| !own.contains(address));
        if own.iter().all(|name| name.parse::<IpAddr>().is_err()) {
            without_address += 1;
        }
    }
    if known.len() > without_address { known.into_iter().collect() } else { Vec::new() }
}
