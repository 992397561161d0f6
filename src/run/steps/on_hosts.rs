//! What the steps that run scripts on their hosts share.

use anyhow::Result;

use crate::config::{Host, names};
use crate::observed::address_of;
use crate::plan::node_name;
use crate::remote::{Target, in_bash};
use crate::report::{Finding, Source, merge_hosts};
use crate::run::Run;
use crate::ui::interrupt;

/// Does `work` on the hosts at once, and fails with what went wrong on any. `doing` is as in
/// "Rebooting".
pub(in crate::run) fn each<T: Send>(
    run: &Run,
    doing: &str,
    hosts: &[&Host],
    work: impl Fn(&Host, &Target) -> Result<T, String> + Sync,
    explain: impl Fn(String) -> Finding,
) -> Result<Vec<T>> {
    let (cluster, progress) = (&run.cluster, run.app.ui.progress(doing, Some(hosts.len())));
    let outcomes = run.remote.in_parallel(hosts, |host| {
        let outcome = work(host, &Target::of(cluster, host));
        progress.advance();
        outcome
    });
    drop(progress);
    interrupt::check()?;
    let (mut results, mut failures) = (Vec::new(), Vec::new());
    for (host, outcome) in hosts.iter().zip(outcomes) {
        match outcome {
            Ok(result) => results.push(result),
            Err(why) => failures.push(explain(why).on(host.connect_to())),
        }
    }
    run.app.report(&merge_hosts(failures), &Source::default(), "this step, so the run stops")?;
    Ok(results)
}

/// Makes a script of the variant's `Maintenance` ready for a host, with more variables.
pub(in crate::run) fn scripter<'r>(
    run: &'r Run,
) -> impl Fn(&Host, &str, &[(&str, &str)]) -> String + Sync + 'r {
    let (survey, port, node_of) = (&run.survey, run.cluster.api_port(), node_namer(run));
    move |host, script, more| {
        let address = address_of(survey, host).map(|ip| ip.to_string()).unwrap_or_default();
        let api = format!("https://{}:{port}", names::in_url(&address));
        let node = node_of(host);
        let own = [("NODE_NAME", &*node), ("NODE_IP", &*address), ("OWN_API", &*api)];
        in_bash(&[&own, more].concat(), script)
    }
}

/// [`node_name`], for use on other threads.
pub(in crate::run) fn node_namer<'r>(run: &'r Run) -> impl Fn(&Host) -> String + Sync + 'r {
    let (survey, record, family) = (&run.survey, &run.memory.record, run.profile.family);
    move |host| node_name(host, survey, record, family)
}
