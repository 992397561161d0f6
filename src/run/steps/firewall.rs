//! Sets the rules of the hosts' own firewalls, by a script.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;

use super::Work;
use crate::config::{Host, range};
use crate::observed::Openings;
use crate::plan::Step;
use crate::remote::Target;
use crate::report::{Finding, Source, list, merge_hosts};
use crate::run::{Recorder, Run};
use crate::variants::MANAGE_FIREWALL;

pub(super) struct OpenFirewalls<'a>(pub &'a [Openings]);

impl<'a> Work for OpenFirewalls<'a> {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Set the firewall rules of {hosts}")
    }

    /// A line for each kind of host.
    fn details(&self) -> Vec<String> {
        let mut alike = IndexMap::<&str, Vec<&str>>::new();
        for openings in self.0 {
            alike.entry(&openings.description).or_default().push(&openings.host);
        }
        alike
            .into_iter()
            .map(|(description, hosts)| format!("{}: {description}", list(range::compress(hosts))))
            .collect()
    }

    fn commands(&self, _run: &Run, _step: &Step) -> Vec<String> {
        self.0
            .iter()
            .flat_map(|openings| {
                openings.commands().map(|command| format!("on {}: {command}", openings.host))
            })
            .collect()
    }

    fn run(&self, run: &mut Recorder, _step: &Step) -> Result<()> {
        // Hosts that are about to join are not in the step's view yet.
        let hosts: HashMap<&str, &Host> =
            run.cluster.hosts().iter().map(|host| (host.connect_to(), host)).collect();
        let with_target = |openings: &'a Openings| {
            Some((Target::of(&run.cluster, hosts.get(openings.host.as_str())?), openings))
        };
        let work: Vec<_> = self.0.iter().filter_map(with_target).collect();
        let (remote, deadline) = (&run.remote, run.timeout());
        let progress = run.app.ui.progress("Opening firewalls", Some(work.len()));
        let failures = remote.in_parallel(&work, |(target, openings)| {
            let outcome = remote.open_firewall(target, openings, deadline);
            progress.advance();
            let finding = Finding::error(
                "firewall",
                format!("{} could not be opened: {}", openings.firewall.name(), outcome.err()?),
            );
            Some(finding.on(&target.name).fix(format!(
                "with `{MANAGE_FIREWALL}: false`, preflight prints the commands for you to run"
            )))
        });
        drop(progress);
        run.app.report(
            &merge_hosts(failures.into_iter().flatten()),
            &Source::default(),
            "opening the firewalls",
        )
    }
}
