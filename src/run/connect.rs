//! Reaches the hosts, locks the cluster, and only then asks the hosts who they are.

use anyhow::Result;

use super::releases::Settled;
use super::{Run, unless_refused};
use crate::config::Host;
use crate::observed::{Presence, Reach, Survey, decide_sides_by, presence};
use crate::plan::running;
use crate::remote::{Target, probe};
use crate::report::{Finding, Source, merge_hosts};

/// Whatever answers at the address of a `dead` host may belong to another cluster.
pub(crate) fn connect(run: &mut Run, dead: &[String]) -> Result<()> {
    let mut survey = if run.mode.is_dry_run {
        run.survey_of(&run.cluster)?
    } else {
        lock_and_survey(run, dead)?
    };
    let family = run.profile.family;
    let is_mixed = running::require_one_cluster(&survey, family).is_err();
    for host in dead {
        if is_mixed || presence(&survey, host, family) == Presence::Foreign {
            survey.shift_remove(host);
        }
    }
    unless_refused(running::require_one_cluster(&survey, family))?;
    decide_sides_by(dead, &mut survey);
    run.survey = survey;
    refuse_wrong_passwords(run, dead)?;
    run.put_in_config(&Settled::as_running(&run.cluster, &run.profile, &run.survey))
}

/// Names the hosts that did not answer, and fails unless the user waived that.
pub(crate) fn require_all_hosts(run: &Run) -> Result<()> {
    let failures = run.survey.iter().filter_map(|(host, facts)| match facts {
        Ok(facts) => Some(facts.root_finding()?.on(host)),
        Err(failure) => Some(failure.finding(host)),
    });
    let findings: Vec<Finding> =
        merge_hosts(failures).into_iter().map(|finding| run.app.waived(finding)).collect();
    run.app.report(
        &findings,
        &Source::default(),
        "reaching the hosts; `--skip-check all` goes on without them",
    )
}

fn lock_and_survey(run: &mut Run, dead: &[String]) -> Result<Survey> {
    let gives_root = probe::connect(&run.remote, &run.cluster)?;
    let is_lockable = |master: &&Host| {
        matches!(gives_root.get(master.connect_to()), Some(Ok(true)))
            && dead.iter().all(|dead| dead != master.connect_to())
    };
    let masters = Target::all(&run.cluster, run.cluster.masters().filter(is_lockable));
    if !masters.is_empty() {
        run.lock.take(&run.remote, masters)?;
        if run.lock.is_empty() {
            let finding =
                Finding::error("no-lock", "the cluster could not be locked against other runs");
            run.refuse_unless_waived(Some(finding.fix(
                "check that the control-plane hosts answer and have `flock`, or pass --skip-check no-lock",
            )))?;
        }
    }

    // A host that is silent would only be waited for again.
    let answering =
        run.cluster.only(|host| gives_root.get(host.connect_to()).is_some_and(Result::is_ok));
    let mut answers = run.survey_of(&answering)?;
    let answer = |(host, connection): (String, Reach<bool>)| match connection {
        Ok(_) => answers.swap_remove_entry(&host),
        Err(failure) => Some((host, Err(failure))),
    };
    Ok(gives_root.into_iter().filter_map(answer).collect())
}

/// Ansible would try each again, and the host would pass for one that is down.
fn refuse_wrong_passwords(run: &Run, dead: &[String]) -> Result<()> {
    let mut refusals = Vec::new();
    for (host, facts) in run.survey.iter().filter(|(host, _)| !dead.contains(host)) {
        if let Ok(facts) = facts
            && facts.refuses_sudo_password
        {
            refusals.extend(facts.root_finding().map(|finding| finding.on(host)));
        }
    }
    run.app.report(&merge_hosts(refusals), &Source::default(), "becoming root; no host was changed")
}
