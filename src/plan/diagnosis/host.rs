//! Causes that lie on one host.

use super::{Case, with_lines};
use crate::config::Host;
use crate::observed::{Ailing, Ailment, DiskRoom, Presence};
use crate::report::{Finding, list};

/// A node's lease lasts 40 s.
const MOST_SKEW_SECONDS: i64 = 30;
/// etcd takes 64 MiB at a time for its log, and one image takes more.
const LEAST_FREE_KIB: u64 = 200 << 10;
const LEAST_FREE_INODES: u64 = 100;

impl Case<'_> {
    pub(super) fn absent_hosts(&self) -> Vec<Finding> {
        let roster = self.roster;
        let judge = |host: &Host| {
            let name = host.connect_to();
            match roster.survey.get(name)? {
                Err(failure) => Some(failure.finding(name)),
                Ok(facts) if roster.presence(host) != Presence::Blank => {
                    Some(facts.root_finding()?.on(name))
                }
                Ok(_) if roster.is_inside(host) => {
                    let finding = Finding::error(
                        "blank-host",
                        "the cluster has this host, but the machine is blank",
                    );
                    Some(finding.on(name).fix(roster.advice_on_blank(host)))
                }
                Ok(_) => {
                    let fix = if roster.cluster.masters().any(|master| roster.is_installed(master))
                    {
                        "`ooinstall apply` adds it"
                    } else {
                        "`ooinstall restore FILE` rebuilds a lost control plane, and `ooinstall install` makes a new cluster"
                    };
                    Some(
                        Finding::error("blank-host", "nothing is installed on this host")
                            .on(name)
                            .fix(fix),
                    )
                }
            }
        };
        roster.cluster.managed_hosts().filter_map(judge).collect()
    }

    pub(super) fn full_disks(&self) -> Vec<Finding> {
        let mut found = Vec::new();
        for (host, symptoms) in self.examined() {
            for DiskRoom { mount, size_kib, free_kib, free_inodes } in &symptoms.disks {
                let (lack, measure) = if *free_kib < LEAST_FREE_KIB.min(size_kib / 10) {
                    (format!("{} MiB are free", free_kib >> 10), "-h")
                } else if free_inodes.is_some_and(|free| free < LEAST_FREE_INODES) {
                    ("it has no inodes left".to_owned(), "--inodes")
                } else {
                    continue;
                };
                let finding =
                    Finding::error("disk-full", format!("the disk of {mount} is full: {lack}"));
                let fix = format!(
                    "make room there; `du -x {measure} -d 3 {mount} | sort -h | tail` shows what takes it"
                );
                found.push(finding.on(host.connect_to()).fix(fix));
            }
        }
        found
    }

    /// Against the middle one of all clocks, this machine's among them.
    pub(super) fn skewed_clocks(&self) -> Vec<Finding> {
        let mut clocks: Vec<i64> =
            self.examined().map(|(_, own)| own.clock_ahead).chain([0]).collect();
        clocks.sort_unstable();
        let middle = [clocks[(clocks.len() - 1) / 2], clocks[clocks.len() / 2]];
        let standard = middle.into_iter().min_by_key(|ahead| ahead.unsigned_abs()).unwrap_or(0);
        let mut found = Vec::new();
        for (host, symptoms) in self.examined() {
            let gap = symptoms.clock_ahead.saturating_sub(standard);
            if gap.saturating_abs() > MOST_SKEW_SECONDS {
                let way = if gap > 0 { "ahead of" } else { "behind" };
                let finding = Finding::error(
                    "clock-skew",
                    format!("its clock is {} s {way} the others", gap.unsigned_abs()),
                );
                found.push(
                    finding
                        .on(host.connect_to())
                        .fix("run `timedatectl set-ntp true` there, and check its time server"),
                );
            }
        }
        found
    }

    pub(super) fn expired_certificates(&self) -> Vec<Finding> {
        let fix = if self.variant.profile().engine.is_some() {
            "run `ooinstall renew-certs`"
        } else {
            "renew them by the procedure that the manual's \"Maintenance\" names"
        };
        let mut found = Vec::new();
        for (host, symptoms) in self.examined() {
            let Some(first) = symptoms.expired.iter().map(|(_, end)| end).min() else { continue };
            let files = list(symptoms.expired.iter().map(|(path, _)| path));
            let message = format!(
                "certificates have expired, the first on {}: {files}",
                first.strftime("%F")
            );
            found.push(
                Finding::error("certificate-expired", message).on(host.connect_to()).fix(fix),
            );
        }
        found
    }

    pub(super) fn ailing_units(&self) -> Vec<Finding> {
        let judge = |host: &Host, Ailing { name, ailment, last_lines }: &Ailing| {
            let finding = if *ailment == Ailment::Stopped {
                Finding::error(
                    "unit-stopped",
                    with_lines(format!("the service {name} is stopped"), last_lines),
                )
                .fix(format!("run `systemctl enable --now {name}` there"))
            } else {
                Finding::error(
                    "unit-crashing",
                    with_lines(format!("the service {name} keeps failing"), last_lines),
                )
                .fix(format!("{}, and run `systemctl restart {name}` there", self.mend(host)))
            };
            finding.on(host.connect_to())
        };
        self.examined().filter_map(|(host, own)| Some(judge(host, own.units.first()?))).collect()
    }

    pub(super) fn ailing_static_pods(&self) -> Vec<Finding> {
        let judge = |host: &Host, Ailing { name, ailment, last_lines }: &Ailing| {
            let manifest = format!("/etc/kubernetes/manifests/{name}.yaml");
            let finding = if *ailment == Ailment::Missing {
                Finding::error("static-pod-missing", format!("{name} has no manifest, {manifest}"))
                    .fix("put that file back; or replace this host, with `ooinstall remove` and `ooinstall scaleup`")
            } else {
                // The kubelet would wait up to five minutes before its next attempt.
                Finding::error(
                    "static-pod-crashing",
                    with_lines(format!("{name} does not stay up"), last_lines),
                )
                .fix(format!("{}, and run `systemctl restart kubelet` there", self.mend(host)))
            };
            finding.on(host.connect_to())
        };
        let ailing =
            self.examined().filter_map(|(host, own)| Some((host, own.static_pods.first()?)));
        // What only lacks etcd's quorum is not at fault itself.
        let is_own_fault = |(host, pod): &(&Host, &Ailing)| {
            let is_member = host.is_etcd_member(self.roster.cluster.topology());
            pod.name == "etcd"
                || pod.ailment == Ailment::Missing
                || !is_member
                || self.roster.etcd_health(host).is_ok()
        };
        ailing.filter(is_own_fault).map(|(host, pod)| judge(host, pod)).collect()
    }

    fn mend(&self, host: &Host) -> String {
        match self.roster.product(host).map(|product| &product.edited_files) {
            Some(edited) if !edited.is_empty() => {
                format!("undo what was changed by hand in {}", list(edited))
            }
            _ => "mend what those lines name".into(),
        }
    }
}
