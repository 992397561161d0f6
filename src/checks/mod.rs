//! Preflight: pure functions from the config and the facts to findings.
//!
//! To add a check, write its function in one of the areas below and list it in that file's
//! `CHECKS`.

mod access;
mod addresses;
mod capacity;
mod clock;
mod firewall;
mod identity;
mod inquiry;
mod mounts;
mod network;
mod occupants;
mod registry;
mod site;
mod system;
#[cfg(test)]
mod table;
#[cfg(test)]
mod tests;
mod virtual_ip;

use crate::observed::FailureKind;
use crate::report::{Finding, Severity, excerpt, merge_hosts, suggest};
use crate::variants::Need;

pub(crate) use inquiry::proxy_of;
pub(crate) use network::tunnel_obstacle;
pub(crate) use site::Site;
use site::Subject;

const AREAS: [(&str, &[Check]); 12] = [
    ("Access", access::CHECKS),
    ("Identity", identity::CHECKS),
    ("Addresses", addresses::CHECKS),
    ("Between hosts", network::CHECKS),
    ("Between hosts", firewall::CHECKS),
    ("Virtual address", virtual_ip::CHECKS),
    ("Clock", clock::CHECKS),
    ("Capacity", capacity::CHECKS),
    ("System", system::CHECKS),
    ("System", mounts::CHECKS),
    ("Images", registry::CHECKS),
    ("Already there", occupants::CHECKS),
];

/// These guard against harm, so `--skip-check all` does not cover them.
const GUARDS: [&str; 15] = [
    "untrusted-config",
    "secret-in-git",
    "unproven-snapshot",
    "missing-key",
    "edited-manifest",
    "virtual-ip-in-use",
    "haproxy-in-use",
    "containerd-config",
    "outside-config",
    "foreign-balancer",
    "other-name",
    "old-config",
    "local-data",
    "damaged-record",
    "no-record",
];

/// What a new release may ask of a host that already runs an older one.
const BEFORE_AN_UPGRADE: [&str; 10] = [
    "python",
    "selinux",
    "cgroup-version",
    "kernel-version",
    "runtime",
    "mirror",
    "runtime-mirror",
    "mount-options",
    "registry-ca",
    "registry",
];

/// Made on the control machine and handed to [`run`]: each id, and what it checks.
const CONTROL: [(&str, &str); 5] = [
    ("ansible-missing", "`ansible-playbook` is installed"),
    ("ansible-version", "Ansible's version suits the playbooks"),
    ("ansible-collections", "the collections and libraries that the playbooks use are installed"),
    ("playbooks-missing", "the playbook directory holds the variant's playbooks"),
    ("playbooks-release", "the playbooks are those of the release"),
];

/// Made while a change is planned or run.
const DURING_A_RUN: [(&str, &str); 14] = [
    ("outside-config", "the change harms no node or etcd member that the config lacks"),
    ("foreign-balancer", "the balancer serves no other cluster"),
    ("other-name", "the config's `name` is the cluster's"),
    ("old-config", "the config undoes no change that its folder has never seen"),
    ("local-data", "no host that is removed has a bound local volume"),
    ("damaged-record", "the cluster's record is whole"),
    ("no-record", "the cluster's record can be read and written"),
    ("no-lock", "the control-plane hosts can be locked against a second run"),
    ("snapshot", "etcd's snapshot is taken before a control-plane host changes"),
    (
        "unproven-snapshot",
        "a snapshot that is restored from a control-plane host is seen to be this cluster's",
    ),
    ("missing-key", "a backup has, and a restore finds, the keys that the data is encrypted with"),
    ("edited-manifest", "a cluster that is adopted has no flags that kubeadm's settings lack"),
    ("untrusted-config", "a config out of a cluster or a backup does nothing on this machine"),
    ("secret-in-git", "git can be made to ignore a file that gets keys or secrets"),
];

struct Check {
    id: &'static str,
    /// Completes "checks that".
    about: &'static str,
    run: Scope,
}

enum Scope {
    /// For each joining host that answered.
    Host(fn(&Site, &Subject) -> Judgement),
    /// Once; the findings name their hosts.
    Site(fn(&Site) -> Vec<Finding>),
}

/// What is wrong with a host, or `None` if a fact is missing to tell.
type Judgement = Option<Vec<Finding>>;

const FINE: Judgement = Some(Vec::new());

impl Check {
    const fn host(
        id: &'static str,
        about: &'static str,
        run: fn(&Site, &Subject) -> Judgement,
    ) -> Self {
        Self { id, about, run: Scope::Host(run) }
    }

    const fn site(id: &'static str, about: &'static str, run: fn(&Site) -> Vec<Finding>) -> Self {
        Self { id, about, run: Scope::Site(run) }
    }

    fn findings(&self, site: &Site) -> Vec<Finding> {
        let mut findings = match self.run {
            Scope::Site(run) => run(site),
            Scope::Host(run) => {
                let of = |subject| run(site, subject).unwrap_or_else(|| vec![unknown()]);
                site.joining()
                    .flat_map(|subject| {
                        of(subject).into_iter().map(|found| found.on(subject.label()))
                    })
                    .collect()
            }
        };
        for finding in &mut findings {
            finding.id = self.id;
            if finding.message.is_empty() {
                finding.message = format!("could not check that {}", self.about);
            }
        }
        findings
    }
}

/// Every finding, merged by problem, the gravest first. An error whose id is waived becomes a
/// warning.
pub(crate) fn run(
    site: &Site,
    control: Vec<Finding>,
    is_waived: impl Fn(&str) -> bool,
) -> Vec<Finding> {
    let mut findings = control;
    findings.extend(access::failures(site));
    let applies = |check: &&Check| !site.is_upgrade || BEFORE_AN_UPGRADE.contains(&check.id);
    findings.extend(checks().filter(applies).flat_map(|check| check.findings(site)));
    for finding in findings.iter_mut().filter(|finding| finding.is_error() && is_waived(finding.id))
    {
        finding.severity = Severity::Warning;
    }
    findings.sort_by_key(|finding| finding.severity);
    merge_hosts(findings)
}

/// Whether `--skip-check all` covers this id. It covers no guard, and no refusal that is not a
/// check.
pub(crate) fn is_in_all(id: &str) -> bool {
    ids().any(|known| known == id) && !GUARDS.contains(&id)
}

fn ids() -> impl Iterator<Item = &'static str> {
    let ssh = FailureKind::ALL.map(|kind| kind.describe().0);
    checks()
        .map(|check| check.id)
        .chain(ssh)
        .chain(CONTROL.into_iter().chain(DURING_A_RUN).map(|(id, _)| id))
}

/// Refuses a `--skip-check` that names no check.
pub(crate) fn check_ids(skipped: &[String]) -> Result<(), Box<Finding>> {
    let ids: Vec<_> = ["all"].into_iter().chain(ids()).collect();
    skipped.iter().find(|id| !ids.contains(&id.as_str())).map_or(Ok(()), |id| {
        let message = format!("--skip-check: there is no check named `{}`", excerpt(id, 60));
        Err(Box::new(Finding::error("unknown-check", message).fix(suggest(id, &ids))))
    })
}

fn checks() -> impl Iterator<Item = &'static Check> {
    AREAS.into_iter().flat_map(|(_, checks)| checks)
}

// A check's findings get their id from its entry in the list.

fn problem(is_error: bool, message: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::new(if is_error { Severity::Error } else { Severity::Warning }, "", message).fix(fix)
}

fn error(message: impl Into<String>, fix: impl Into<String>) -> Finding {
    problem(true, message, fix)
}

fn warning(message: impl Into<String>, fix: impl Into<String>) -> Finding {
    problem(false, message, fix)
}

fn unknown() -> Finding {
    Finding::new(Severity::Unknown, "", "")
}

/// A verdict of one finding, if `is_wrong`.
fn when(is_wrong: bool, finding: impl FnOnce() -> Finding) -> Judgement {
    Some(Vec::from_iter(is_wrong.then(finding)))
}

impl<T> Need<T> {
    /// The finding for a host that misses it.
    fn missed(&self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        problem(self.is_enforced, message, fix)
    }
}
