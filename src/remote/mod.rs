//! Every child process: ssh, the probe, Ansible, and the cluster's API through a master.

pub(crate) mod ansible;
mod api;
mod dialogue;
mod failure;
mod firewall;
mod host_keys;
pub(crate) mod listing;
mod lock;
pub(crate) mod probe;
pub(crate) mod process;
mod root;
mod ssh;
mod target;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::observed::{Failure, FailureKind, Reach};
use crate::ui::{Ui, interrupt};

pub(crate) use api::{Api, TestPods};
pub(crate) use firewall::Openings;
pub(crate) use lock::ClusterLock;
pub(crate) use root::{Attempts, Passwords};
pub(crate) use ssh::{Privilege, quote};
pub(crate) use target::Target;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    /// How many hosts are contacted at once.
    pub parallel: usize,
    /// How long a host has to accept a connection.
    pub connect_timeout: Duration,
    pub accepts_new_host_keys: bool,
}

/// The way to the hosts. It keeps one connection to each, and closes them all when dropped.
pub(crate) struct Remote<'a> {
    pub ui: &'a Ui,
    pub settings: Settings,
    passwords: &'a dyn Passwords,
    /// Holds the connections' sockets.
    sockets: TempDir,
    /// The user is asked about new host keys once.
    has_declined_keys: Mutex<bool>,
    _deferral: interrupt::Deferral,
}

impl<'a> Remote<'a> {
    pub fn new(ui: &'a Ui, settings: Settings, passwords: &'a dyn Passwords) -> Result<Self> {
        Ok(Self {
            ui,
            settings,
            passwords,
            sockets: socket_folder()?,
            has_declined_keys: Mutex::new(false),
            _deferral: interrupt::defer(),
        })
    }

    /// Does `work` on every target, a bounded number at a time and with a progress bar. New host
    /// keys are put to the user, and the hosts that they accept are tried again.
    pub fn on_each<T: Send>(
        &self,
        label: &str,
        targets: &[Target],
        work: impl Fn(&Target) -> Reach<T> + Sync,
    ) -> Result<Vec<Reach<T>>> {
        let run = |targets: &[&Target]| {
            let progress = self.ui.progress(label, Some(targets.len()));
            self.in_parallel(targets, |target| (work(target), progress.advance()).0)
        };
        let mut results = run(&targets.iter().collect::<Vec<_>>());
        interrupt::check()?;
        let is_unknown = |at: &usize| matches!(&results[*at], Err(Failure { kind: FailureKind::UnknownHostKey, .. }));
        let strangers: Vec<usize> = (0..targets.len()).filter(is_unknown).collect();
        let again: Vec<&Target> = strangers.iter().map(|at| &targets[*at]).collect();
        if !again.is_empty() && self.trust_new_keys(&again)? {
            strangers.iter().zip(run(&again)).for_each(|(at, result)| results[*at] = result);
        }
        interrupt::check()?;
        Ok(results)
    }

    /// Maps `items` on a pool of threads, in order. One slow item delays no other.
    pub fn in_parallel<I: Sync, T: Send>(&self, items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
        let next = AtomicUsize::new(0);
        let worker = || {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            taken.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
        };
        let mut done: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.settings.parallel.min(items.len())).map(|_| scope.spawn(worker)).collect();
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        done.sort_by_key(|(at, _)| *at);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        self.close_connections(self.sockets.path());
    }
}

/// Not under `TMPDIR`: a socket's path may be only about a hundred bytes long.
fn socket_folder() -> Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;
    let private = std::fs::Permissions::from_mode(0o700);
    tempfile::Builder::new()
        .prefix("ooinstall-")
        .permissions(private)
        .tempdir_in("/tmp")
        .context("cannot make a folder in /tmp")
}

/// Random hexadecimal text, for markers and secrets.
pub(crate) fn random_hex(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}
