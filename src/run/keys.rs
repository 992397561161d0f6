//! A master's keys and settings: fetching them, and requiring the keys that some data needs.

use anyhow::Result;
use indexmap::IndexMap;

use super::{Run, backup};
use crate::archive::{MISSING_KEY, MasterFiles, NeededKeys};
use crate::config::Host;
use crate::remote::{Remote, Target, quote};
use crate::report::{Finding, Source, excerpt, merge_hosts};
use crate::ui::interrupt;
use crate::variants::HostFile;

/// By `connect_to`, in the hosts' order.
pub(super) fn files_of(run: &Run, hosts: &[&Host]) -> Result<IndexMap<String, Vec<HostFile>>> {
    let script = backup::support(run)?.files;
    let remote = &run.remote;
    let targets = Target::all(&run.cluster, hosts.iter().copied());
    let answers = remote.in_parallel(&targets, |target| fetch(remote, target, script));
    interrupt::check()?;
    let mut files = IndexMap::new();
    for (target, answer) in targets.into_iter().zip(answers) {
        let failure =
            |why| Finding::error("backup", format!("cannot read the keys: {why}")).on(&target.name);
        let own = answer.map_err(failure)?;
        files.insert(target.name, own);
    }
    Ok(files)
}

/// The script knows only kubeadm's layout of a manifest, so it may miss the file that matters most.
fn fetch(remote: &Remote, target: &Target, script: &str) -> Result<Vec<HostFile>, String> {
    let mut files = remote.fetch_files(target, script)?;
    if let Some(path) = missing_key_path(&files) {
        files.extend(remote.fetch_files(target, &format!("printf '%s\\n' {}", quote(&path)))?);
    }
    Ok(files)
}

/// The path of the encryption keys, if the API server has some that are not among the files.
pub(super) fn missing_key_path(files: &[HostFile]) -> Option<String> {
    MasterFiles(files).key_path().filter(|path| MasterFiles(files).get(path).is_none())
}

/// Fails unless each of these masters could read the data.
pub(super) fn require(
    run: &Run,
    needed: &NeededKeys,
    masters: &IndexMap<String, Vec<HostFile>>,
) -> Result<()> {
    let refusal = |(master, files): (&String, &Vec<HostFile>)| {
        let lacking = needed.lacking_in(MasterFiles(files))?;
        let (message, fix) = match MasterFiles(files).key_path() {
            Some(path) => (
                format!("{} has lost a key that the backup needs: {lacking}", excerpt(&path, 200)),
                "add it to that file on every control-plane host, after the present ones, and to the file's `src` if \
                 `kube_files` ships it. A backup of that time has the file, under host/",
            ),
            None => (
                format!(
                    "the data needs {lacking}, and this API server has no `encryption-provider-config`"
                ),
                "set encryption up again in the config, with the keys of that time; a running cluster gets it by \
                 `ooinstall apply`",
            ),
        };
        let fix = format!(
            "{fix}. If the key was lost before the backup, `--skip-check {MISSING_KEY}` restores the data as it is"
        );
        Some(run.app.waived(Finding::error(MISSING_KEY, message).on(master).fix(fix)))
    };
    let refusals = merge_hosts(masters.iter().filter_map(refusal));
    run.app.report(&refusals, &Source::default(), "the encryption keys; no data was replaced")
}
