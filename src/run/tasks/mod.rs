//! Runs the built-in variant's tasks over our own connections.

mod runner;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::Run;
use super::stall::{PATIENCE, show_logs};
use crate::app::ansible::{log_path, ready_log};
use crate::config::{Host, save};
use crate::observed::{Survey, usable_facts};
use crate::plan::Step;
use crate::remote::probe;
use crate::report::{Finding, Source, count, list, merge_hosts};
use crate::ui::{self, interrupt};
use crate::variants::{Link, MachineFacts, Task, TaskError, TaskJob};
use runner::HostRunner;

const TICK: Duration = Duration::from_millis(200);

pub(super) fn run(run: &Run, step: &Step, task: &Task) -> Result<()> {
    run.require_lock(step)?;
    ready_log(run.app, &run.project.file)?;
    let log = log_path(run.app, &run.project.file)?;
    let title = super::steps::title(step);
    let is_verbose = run.app.options.verbose > 0;
    let runner =
        HostRunner::new(&run.remote, &step.view.listed, save::open_log(&log)?, &title, is_verbose);
    let started = Instant::now();
    let outcome = with_job(run, step, task, |job| supervise(run, step, job, &runner))?;

    let (mut failures, changes) = runner.finish();
    interrupt::check()?;
    if let Err(TaskError::Refused(refusal)) = outcome? {
        failures.push(*refusal);
    }
    if !failures.is_empty() {
        run.app.ui.say("");
        run.app.ui.findings(&merge_hosts(failures), &Source::default());
        let fix = format!(
            "fix the cause, and run the same command again.\nThe full log is {}",
            log.display()
        );
        bail!(Finding::error("step-failed", "this step failed, so the run stops").fix(fix));
    }
    let took = ui::duration(started.elapsed());
    run.app.ui.say(&format!("  Finished in {took} with {}", count(changes, "change")));
    Ok(())
}

/// Calls `work` with the step as the engine takes it.
pub(super) fn with_job<T>(
    run: &Run,
    step: &Step,
    task: &Task,
    work: impl FnOnce(&TaskJob) -> T,
) -> Result<T> {
    let Run { survey, remote, app, .. } = run;
    let family = run.profile.family;
    let cluster = &step.view.listed;
    let machine_of = |host: &Host| {
        let name = host.connect_to();
        if !usable_facts(survey, name).is_ok_and(|facts| facts.interfaces.is_empty()) {
            return machine_facts(survey, family, host);
        }
        // It had no `ip`, which an install brings.
        let alone = cluster.only(|other| other.connect_to() == name);
        machine_facts(
            &probe::survey(remote, &alone, &app.variants).unwrap_or_default(),
            family,
            host,
        )
    };
    Ok(work(&TaskJob {
        task,
        cluster,
        hosts: step.hosts.iter().filter_map(|host| step.view.listed_host(host)).collect(),
        lead: step.view.listed_host(&step.lead).context("the step has no control-plane host")?,
        timeout: run.timeout(),
        machine_of: &machine_of,
    }))
}

/// The task runs on another thread, while this one sees to the lock and to hosts that stall. The
/// error is the loss of the lock.
fn supervise(
    run: &Run,
    step: &Step,
    job: &TaskJob,
    runner: &HostRunner,
) -> Result<Result<(), TaskError>> {
    let engine = run.engine()?;
    std::thread::scope(|scope| {
        let (sender, end) = mpsc::channel::<()>();
        let task = scope.spawn(move || {
            let _hangs_up_at_the_end = sender;
            engine.run(job, runner)
        });
        let mut lock = Ok(());
        while end.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            lock = lock.and_then(|()| run.require_lock(step));
            if lock.is_err() {
                runner.stop();
            }
            let stalled = runner.newly_stalled(PATIENCE);
            if !stalled.is_empty() {
                let waited = ui::duration(PATIENCE);
                run.app.ui.say(&format!(
                    "    {} has taken {waited}, and is still waited for",
                    list(&stalled)
                ));
                show_logs(run, job.cluster, &stalled);
            }
        }
        let outcome = task.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        lock.map(|()| outcome)
    })
}

fn machine_facts(survey: &Survey, family: &str, host: &Host) -> MachineFacts {
    let Ok(facts) = usable_facts(survey, host.connect_to()) else { return MachineFacts::default() };
    let link = || {
        let address = host.address()?;
        let interface = facts.interface_with(address)?;
        let subnet = facts.subnet_of(address)?;
        // One with another prefix, such as the virtual address, is not chosen as a source.
        let alike = interface.addresses.iter().filter(|own| own.trunc() == subnet);
        let aliases = alike.map(|own| own.addr()).filter(|own| *own != address).collect();
        Some(Link { name: interface.name.clone(), mtu: interface.mtu?, aliases })
    };
    let product = facts.products.get(family);
    MachineFacts {
        link: link(),
        is_member: product.is_some_and(|product| product.installed),
        is_taken_over: product.is_some_and(|product| product.is_taken_over),
    }
}
