//! What is known of each Kubernetes release.

use jiff::civil::{Date, date};

use crate::config::{Cluster, Version};
use crate::report::{Finding, list};

pub(crate) const END_OF_LIFE: &str = "end-of-life";

pub(super) const OLDEST: (u32, u32) = (1, 33);
pub(super) const DEFAULT: &str = "1.37";
/// The newest that the cluster tests run.
const NEWEST_TESTED: &str = "1.37";
/// Newest first. Those with a patch level have ended, and the cluster tests run that patch.
pub(super) const KNOWN: [&str; 6] = ["1.38", "1.37", "1.36", "1.35", "1.34.3", "1.33.4"];

/// containerd's versions for one release.
pub(super) struct Containerd {
    /// What the playbooks install, at least.
    pub wanted: (u32, u32),
    /// Below this, the kubelet does not run.
    pub least: (u32, u32),
}

/// Kubernetes supports containerd 1 up to 1.35, and keeps the code for it until 1.38.
pub(super) fn containerd_for(cluster: &Cluster) -> Containerd {
    let from = |first| if release(cluster) >= first { (2, 0) } else { (1, 6) };
    Containerd { wanted: from((1, 36)), least: from((1, 38)) }
}

/// The tag of the pause image that this release's kubeadm asks for, if it is known.
pub(super) fn pause_tag(cluster: &Cluster) -> Option<&'static str> {
    match release(cluster) {
        (1, 33) => Some("3.10"),
        (1, 34 | 35) => Some("3.10.1"),
        (1, 36 | 37) => Some("3.10.2"),
        _ => None,
    }
}

pub(super) fn release(cluster: &Cluster) -> (u32, u32) {
    Version::parse(cluster.version()).map_or(OLDEST, Version::release)
}

pub(super) fn tested_patch(typed: Version) -> Option<Version> {
    tested().find(|tested| typed.covers(*tested))
}

pub(super) fn advice() -> String {
    format!(
        "Supported now: {}; each means its newest patch. Run in ooinstall's lab: {}.{} to {NEWEST_TESTED}.",
        supported(today()),
        OLDEST.0,
        OLDEST.1
    )
}

/// A release that is too old or too new to rely on.
pub(super) fn warning(cluster: &Cluster) -> Option<Finding> {
    Some(warning_on(release(cluster), today())?.at(cluster.span("variant_version")))
}

fn warning_on(release: (u32, u32), today: Date) -> Option<Finding> {
    let name = format!("Kubernetes {}.{}", release.0, release.1);
    if known().all(|known| known.release() < release) {
        let finding = Finding::warning(
            "untested-version",
            format!("{name} is newer than any that this ooinstall knows"),
        );
        return Some(finding.fix(format!("it may well work; the newest known is {}", KNOWN[0])));
    }
    let end = end_of_life(release).filter(|end| *end < today)?;
    let finding =
        Finding::warning(END_OF_LIFE, format!("{name} has had no security fixes since {end}"));
    Some(finding.fix(format!(
        "supported now: {}; `ooinstall upgrade` moves a running cluster",
        supported(today)
    )))
}

fn end_of_life(release: (u32, u32)) -> Option<Date> {
    match release {
        (1, 33) => Some(date(2026, 6, 28)),
        (1, 34) => Some(date(2026, 10, 27)),
        (1, 35) => Some(date(2027, 2, 28)),
        (1, 36) => Some(date(2027, 6, 28)),
        (1, 37) => Some(date(2027, 10, 28)),
        (1, 38) => Some(date(2028, 2, 28)),
        _ => None,
    }
}

fn supported(today: Date) -> String {
    let alive = known().filter(|version| end_of_life(version.release()) >= Some(today));
    let names: Vec<String> =
        alive.map(|version| Version { patch: None, ..version }.to_string()).collect();
    if names.is_empty() { format!("only releases after {}", KNOWN[0]) } else { list(names) }
}

fn known() -> impl Iterator<Item = Version> {
    KNOWN.into_iter().filter_map(Version::parse)
}

fn tested() -> impl Iterator<Item = Version> {
    known().filter(|version| version.patch.is_some())
}

fn today() -> Date {
    jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).date()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_release_past_its_end_or_beyond_the_list_draws_a_warning() {
        let id = |minor, today| warning_on((1, minor), today).map(|finding| finding.id);
        assert_eq!(id(35, date(2027, 2, 28)), None);
        assert_eq!(id(35, date(2027, 3, 1)), Some(END_OF_LIFE));
        assert_eq!(id(38, date(2027, 3, 1)), None);
        assert_eq!(id(39, date(2027, 3, 1)), Some("untested-version"));
        assert_eq!(supported(date(2027, 3, 1)), "1.38, 1.37, 1.36");
        assert!(known().all(|version| end_of_life(version.release()).is_some()));
    }
}
