//! A master's keys and settings: fetching them, and requiring the keys that some data needs.

use anyhow::Result;
use indexmap::IndexMap;

use super::{Run, backup};
use crate::archive::{KnownKeys, MISSING_KEY, MasterFiles, NeededKeys};
use crate::config::Host;
use crate::observed::KEY_NOTE_SUFFIX;
use crate::remote::{Remote, Target, quote};
use crate::report::{Finding, Source, excerpt, merge_hosts};
use crate::ui::interrupt;
use crate::variants::HostFile;

const UNPROVEN_KEYS: &str = "unproven-keys";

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

/// Leaves the digests of a master's keys beside a snapshot that it has just made, unless an earlier
/// attempt has. A failure stops nothing, since the snapshot is whole without them.
pub(super) fn note_beside(run: &Run, master: &Host, snapshot: &str) {
    let (Some(support), Some(_)) = (run.profile.backup, run.profile.engine) else { return };
    let target = Target::of(&run.cluster, master);
    let write = |files: Vec<HostFile>| {
        let Some(note) = KnownKeys::of(MasterFiles(&files)).to_note() else { return Ok(()) };
        let script = format!(
            "key_note={} path={}\numask 077; [ -s \"$path\" ] || printf '%s\\n' \"$key_note\" >\"$path\"",
            quote(&note),
            quote(&format!("{snapshot}{KEY_NOTE_SUFFIX}"))
        );
        run.remote.output_of(&target, &script, run.timeout()).map(drop)
    };
    if let Err(why) = fetch(&run.remote, &target, support.files).and_then(write) {
        let message = format!("the encryption keys of {snapshot} could not be noted: {why}");
        run.app.ui.finding(Finding::warning(UNPROVEN_KEYS, message).on(master.connect_to()));
    }
}

/// `None` if the snapshot has no note that this release can read.
pub(super) fn noted_beside(run: &Run, master: &Host, snapshot: &str) -> Result<Option<KnownKeys>> {
    let path = format!("{snapshot}{KEY_NOTE_SUFFIX}");
    let script = format!("printf '%s\\n' {}", quote(&path));
    let files = run.remote.fetch_files(&Target::of(&run.cluster, master), &script);
    let failure = |why| {
        Finding::error("no-backup", format!("cannot read {path}: {why}")).on(master.connect_to())
    };
    Ok(MasterFiles(&files.map_err(failure)?).get(&path).and_then(KnownKeys::from_note))
}

/// For a snapshot without a note.
pub(super) fn unproven() -> Finding {
    let message =
        "the snapshot has no note of its encryption keys, so they are compared by name only";
    Finding::warning(UNPROVEN_KEYS, message)
        .fix("go on only if no key has since been replaced by another of the same name")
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
                "another secret under its name does not count. Add it to that file on every control-plane host, after the present ones, and to the file's `src` if \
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
