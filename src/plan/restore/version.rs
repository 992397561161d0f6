//! The release that a restore's new hosts get, and the releases that cannot go together.

use super::RestoreRequest;
use crate::archive::MasterFiles;
use crate::config::{Host, Version};
use crate::plan::{Refusable, Roster, refuse};
use crate::report::Finding;

const OTHER_VERSION: &str = "other-version";

/// The control plane's release after the restore. In an unfinished upgrade it is ahead of the
/// config's, and of the workers'.
pub(crate) fn restored_version(roster: &Roster, request: &RestoreRequest) -> Option<Version> {
    let on_masters = versions_on(roster, request.masters(roster));
    if let Some(newest) = on_masters.into_iter().max() {
        return Some(newest);
    }
    let backup = &request.backup;
    let backed_up = taken(request).max(MasterFiles(&backup.host_files).version());
    if let Some(newest) = versions_on(roster, roster.cluster.hosts()).into_iter().max() {
        return Some(newest).max(backed_up);
    }
    let wanted = Version::parse(roster.cluster.version())?;
    Some(backed_up.filter(|backed_up| backed_up.release() > wanted.release()).unwrap_or(wanted))
}

/// Whether new masters get a release that some host has yet to reach.
pub(crate) fn is_upgrade_left(roster: &Roster, request: &RestoreRequest) -> bool {
    let restored = restored_version(roster, request);
    let running = versions_on(roster, roster.cluster.hosts());
    !request.newcomers(roster).is_empty() && running.into_iter().any(|own| Some(own) < restored)
}

pub(super) fn refuse_other_version(roster: &Roster, request: &RestoreRequest) -> Refusable<()> {
    let Some(restored) = restored_version(roster, request) else { return Ok(()) };
    if request.masters(roster).iter().any(|master| !roster.is_installed(master)) {
        refuse_other_config(roster, restored)?;
    }
    let Some(taken) = taken(request) else { return Ok(()) };
    let api_servers = request.present_files.values().filter_map(|own| MasterFiles(own).version());
    let newest = api_servers.fold(restored, Version::max);
    // An API server reads the data of its own release and of the one before.
    if taken.major == newest.major
        && (taken.minor..=taken.minor.saturating_add(1)).contains(&newest.minor)
    {
        return Ok(());
    }
    let message = format!("this backup is of {taken}, whose data {newest} may misread");
    let fix = if versions_on(roster, roster.cluster.hosts()).is_empty() {
        format!("set `variant_version` to {taken}, and upgrade afterwards")
    } else if request.backup.config.is_none() {
        "use another snapshot, or a backup".to_owned()
    } else {
        format!(
            "use another backup. If there is none, uninstall, which ends every pod, and restore with \
             `variant_version: {taken}`"
        )
    };
    refuse(Finding::error(OTHER_VERSION, message).fix(fix))
}

/// The config may name either end of an unfinished upgrade.
fn refuse_other_config(roster: &Roster, restored: Version) -> Refusable<()> {
    let Some(wanted) = Version::parse(roster.cluster.version()) else { return Ok(()) };
    let running = versions_on(roster, roster.cluster.hosts());
    if wanted.covers(restored) || running.into_iter().any(|running| wanted.covers(running)) {
        return Ok(());
    }
    let message = format!("a new control-plane host needs {restored}, and the config has {wanted}");
    refuse(
        Finding::error(OTHER_VERSION, message).fix(format!("set `variant_version` to {restored}")),
    )
}

fn taken(request: &RestoreRequest) -> Option<Version> {
    Version::parse(request.backup.origin.version.as_deref()?)
}

fn versions_on<'h>(roster: &Roster, hosts: impl IntoIterator<Item = &'h Host>) -> Vec<Version> {
    let installed = hosts.into_iter().filter(|host| roster.is_installed(host));
    installed.filter_map(|host| Version::parse(roster.product(host)?.version.as_deref()?)).collect()
}
