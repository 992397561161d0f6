//! Looks closer at every host that answers, and has the causes of trouble worked out.

use std::collections::BTreeSet;

use anyhow::Result;

use super::watch::{Reading, Watch};
use crate::config::Host;
use crate::observed::{SymptomsByHost, Troubles};
use crate::plan;
use crate::remote::Target;
use crate::remote::probe::{self, Checkup};
use crate::report::{Finding, Severity, Source, merge_hosts};
use crate::ui::interrupt;

impl Watch<'_> {
    /// Empty if nothing is found. A host that could not be looked at comes last, as unknown.
    pub fn causes(&self, reading: &Reading) -> Result<Vec<Finding>> {
        let _progress = self.app.ui.progress("Looking for the cause", None);
        let roster = self.roster(&reading.live);
        let anatomy = self.variant.profile().anatomy;
        let mut ports = plan::ports_to_try(&roster, self.variant);
        let checkup = |host: &Host| Checkup {
            target: Target::of(self.cluster, host),
            units: (anatomy.units)(self.cluster, host),
            static_pods: if host.is_master() && roster.is_installed(host) {
                anatomy.static_pods
            } else {
                &[]
            },
            certificates: format!("{} {}", self.access.certificates, anatomy.certificates),
            ports: std::mem::take(&mut ports[host.index]),
        };
        let checkups: Vec<Checkup> =
            self.cluster.managed_hosts().filter(|host| roster.is_ours(host)).map(checkup).collect();
        let remote = self.remote;
        let answers = remote.in_parallel(&checkups, |checkup| probe::symptoms(remote, checkup));
        let troubles = self.troubles(reading);
        interrupt::check()?;

        let mut symptoms = SymptomsByHost::new();
        let mut unknown = Vec::new();
        for (Checkup { target, .. }, answer) in checkups.into_iter().zip(answers) {
            match answer {
                Ok(own) => drop(symptoms.insert(target.name, own)),
                Err(why) => unknown.push(not_examined("this host", &why).on(target.name)),
            }
        }
        let troubles = troubles.unwrap_or_else(|why| {
            unknown.push(not_examined("the pods", &why));
            Troubles::default()
        });
        let mut causes = plan::causes(&roster, self.variant, &symptoms, &troubles);
        for cause in &mut causes {
            cause.message = self.app.ui.scrub(&cause.message);
        }
        Ok([causes, merge_hosts(unknown)].concat())
    }

    /// For a verification that has failed.
    pub(super) fn show_causes(&self, reading: &Reading) -> Result<()> {
        let causes = self.causes(reading)?;
        if !causes.is_empty() {
            self.app.ui.heading("Diagnosis\n");
            self.app.ui.findings(&causes, &Source::default());
        }
        Ok(())
    }

    /// None without an API, whose absence has causes of its own.
    fn troubles(&self, reading: &Reading) -> Result<Troubles, String> {
        let api = self.api();
        let (Ok(lead), true) = (api.lead(&reading.live), self.access.shows_workloads) else {
            return Ok(Troubles::default());
        };
        let mut namespaces = BTreeSet::from(["kube-system".to_owned()]);
        namespaces
            .extend(reading.services.workloads.iter().flatten().map(|own| own.namespace.clone()));
        if self.variant.profile().engine.is_some() {
            for addon in api.addons(lead).map_err(|why| why.to_string())? {
                namespaces.extend(addon.namespace.into_iter().chain(addon.workload_namespaces));
            }
        }
        api.troubles(lead, &namespaces).map_err(|why| why.to_string())
    }
}

fn not_examined(what: &str, why: &str) -> Finding {
    Finding::new(Severity::Unknown, "not-examined", format!("could not look at {what}: {why}"))
}
