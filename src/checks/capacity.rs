//! Is each host big and fast enough for its roles? Messages leave out the figures that differ a
//! little from host to host, so that they merge.

use super::{Check, FINE, Judgement, Site, Subject, problem, unknown, warning, when};
use crate::report::count;
use crate::variants::Need;

pub(super) const CHECKS: &[Check] = &[
    Check::host("cpu", "the host has enough CPUs for its roles", cpu),
    Check::host("memory", "the host has enough memory for its roles", memory),
    Check::host("disk", "the host has enough free disk space for its roles", disk),
    Check::host("swap", "the host has no swap that the playbooks would turn off", swap),
    Check::host("fsync", "the disk is fast enough for etcd", fsync),
];

/// What etcd's documentation asks for.
const FSYNC_MICROS: u64 = 10_000;

fn verb<T>(need: &Need<T>) -> &'static str {
    if need.is_enforced { "needed" } else { "advised" }
}

fn cpu(_: &Site, subject: &Subject) -> Judgement {
    let Some(need) = subject.needs.cpus else { return FINE };
    let cpus = subject.facts.cpus?;
    when(cpus < need.value, || {
        let message = format!(
            "the host has {}, and {} are {}",
            count(cpus as usize, "CPU"),
            need.value,
            verb(&need)
        );
        need.missed(message, "add CPUs, or give its roles to a larger host")
    })
}

fn memory(_: &Site, subject: &Subject) -> Judgement {
    let Some(need) = subject.needs.memory else { return FINE };
    let bytes = subject.facts.memory_bytes?;
    when(bytes < need.value, || {
        let message = format!(
            "the host has less than the {} MiB of memory that are {}",
            need.value >> 20,
            verb(&need)
        );
        need.missed(message, "add memory, or give its roles to a larger host")
    })
}

fn disk(_: &Site, subject: &Subject) -> Judgement {
    let judge = |need: &Need<(&str, u64)>| {
        let (folder, wanted) = need.value;
        let Some(free) = subject.inspection.free_bytes.get(folder) else { return Some(unknown()) };
        (*free < wanted).then(|| {
            let message = format!(
                "{folder} has less than the {} GB free that are {}",
                wanted as f64 / 1e9,
                verb(need)
            );
            // On a host of ours, the product has already taken its share.
            problem(
                need.is_enforced && !subject.is_ours,
                message,
                "free some space, or mount a larger disk there",
            )
        })
    };
    Some(subject.needs.disk.iter().filter_map(judge).collect())
}

fn swap(_: &Site, subject: &Subject) -> Judgement {
    when(subject.needs.turns_swap_off && subject.facts.swap_bytes? > 0, || {
        warning(
            "swap is on, and the playbooks will turn it off",
            "make sure that the host's memory is enough without it",
        )
    })
}

fn fsync(site: &Site, subject: &Subject) -> Judgement {
    if !site.has_store(subject) {
        return FINE;
    }
    when(subject.inspection.fsync_micros? > FSYNC_MICROS, || {
        let message = format!(
            "writes take more than {} ms to reach the disk, which is slow for etcd",
            FSYNC_MICROS / 1000
        );
        warning(
            message,
            format!("put {} on an SSD that nothing else keeps busy", subject.store_folder()),
        )
    })
}
