//! What the steps that run scripts on their hosts share.

use anyhow::Result;

use crate::config::Host;
use crate::observed::address_of;
use crate::plan::node_name;
use crate::remote::Target;
use crate::report::{Finding, Source, merge_hosts};
use crate::run::Run;
use crate::ui::interrupt;
use crate::variants::Script;

/// Does `work` on the hosts at once, and fails with what went wrong on any. `doing` is as in
/// "Rebooting".
pub(in crate::run) fn each<T: Send>(
    run: &Run,
    doing: &str,
    hosts: &[&Host],
    work: impl Fn(&Host, &Target) -> Result<T, String> + Sync,
    explain: impl Fn(String) -> Finding,
) -> Result<Vec<T>> {
    let cluster = &run.cluster;
    let progress = run.app.ui.progress(doing, Some(hosts.len()));
    let outcomes = run.remote.in_parallel(hosts, |host| {
        let outcome = work(host, &Target::of(cluster, host));
        progress.advance();
        outcome
    });
    drop(progress);
    interrupt::check()?;
    let mut results = Vec::new();
    let mut failures = Vec::new();
    for (host, outcome) in hosts.iter().zip(outcomes) {
        match outcome {
            Ok(result) => results.push(result),
            Err(why) => failures.push(explain(why).on(host.connect_to())),
        }
    }
    run.app.report(&merge_hosts(failures), &Source::default(), "this step, so the run stops")?;
    Ok(results)
}

/// Likewise, with each host's own script. Returns what they printed.
pub(in crate::run) fn run_script(
    run: &Run,
    doing: &str,
    hosts: &[&Host],
    script: impl Fn(&Host) -> Script + Sync,
    explain: impl Fn(String) -> Finding,
) -> Result<Vec<String>> {
    let remote = &run.remote;
    let deadline = run.timeout();
    let for_host = with_identity(run);
    let work = |host: &Host, target: &Target| {
        remote.output_of_script(target, &for_host(host, script(host)), deadline)
    };
    each(run, doing, hosts, work, explain)
}

/// Tells a script which node it runs on. For use on other threads.
pub(in crate::run) fn with_identity<'r>(
    run: &'r Run,
) -> impl Fn(&Host, Script) -> Script + Sync + 'r {
    let survey = &run.survey;
    let port = run.cluster.api_port();
    let node_of = node_namer(run);
    move |host, script| {
        let address = address_of(survey, host).map(|ip| ip.to_string()).unwrap_or_default();
        script.on_node(&node_of(host), &address, port)
    }
}

/// [`node_name`], for use on other threads.
pub(in crate::run) fn node_namer<'r>(run: &'r Run) -> impl Fn(&Host) -> String + Sync + 'r {
    let survey = &run.survey;
    let record = &run.memory.record;
    let family = run.profile.family;
    move |host| node_name(host, survey, record, family)
}
