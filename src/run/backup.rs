//! Gathers a backup. It takes no lock and needs no API, so that it neither stops a run nor waits
//! for a healthy cluster.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Run, keys, unless_refused};
use crate::archive::{self, Origin, Packer};
use crate::config::{BACKUP_RECIPIENTS, Host, save};
use crate::observed::{LastBackup, Live};
use crate::plan::{self, alarm, guards, left_out, running};
use crate::record;
use crate::remote::ansible::VARIABLE_FOLDERS;
use crate::remote::{Incoming, Target, this_user};
use crate::report::{Finding, Severity, excerpt, list};
use crate::ui::interrupt;
use crate::variants::{BackupSupport, HostFile};

/// How often a backup starts over because the keys or settings changed under it.
const ATTEMPTS: usize = 3;

/// With its path in the archive.
type Data = (&'static str, Incoming);

/// A backup whose data has begun to arrive.
pub(crate) struct Gathered {
    pub origin: Origin,
    /// Each with its path in the archive, and its mode.
    files: Vec<(String, u32, Vec<u8>)>,
    data: Option<Data>,
    pub warnings: Vec<Finding>,
}

pub(crate) fn support(run: &Run) -> Result<BackupSupport> {
    let finding = || {
        let message = format!("ooinstall cannot back up a cluster of {}", run.profile.name);
        Finding::error("unsupported", message)
            .fix(format!("back it up and restore it {}", run.profile.own_restore))
    };
    Ok(run.profile.backup.ok_or_else(finding)?)
}

pub(crate) fn gather(run: &mut Run) -> Result<Gathered> {
    let (support, access) = (support(run)?, run.access()?);
    // The nodes have nothing that a backup needs, and one that is down would only be waited for.
    let topology = run.cluster.topology();
    let needed = run.cluster.only(|host| host.is_master() || host.is_etcd_member(topology));
    run.survey = run.survey_of(&needed)?;
    let family = run.profile.family;
    unless_refused(running::require_one_cluster(&run.survey, family))?;
    unless_refused(running::require_installed(&run.cluster, &run.survey, family))?;
    unless_refused(running::refuse_unfinished_restore(&run.survey, family))?;
    unless_refused(left_out::refuse_undecided(&run.survey))?;
    let mut warnings = super::recall(run);
    run.refuse_unless_waived(running::other_name(&run.cluster, &run.memory.record))?;
    run.refuse_unless_waived(lost_recipients(run))?;

    let live = run.api(&access, &run.cluster).read_etcd();
    unless_refused(guards::refuse_mistaken_identities(&run.roster(&run.cluster, &live)))?;
    let (master, source) = choose_hosts(run, &live)?;
    let alarm = alarm::finding(&run.roster(&run.cluster, &live), &run.profile);
    let troubles = left_out::finding(&run.survey).into_iter().chain(alarm);
    warnings.extend(troubles.map(|finding| Finding { severity: Severity::Warning, ..finding }));
    let mut files = own_files(run, support, &mut warnings)?;
    warnings.extend(edits_not_in_effect(run));
    let origin = origin(run, source);
    let (host_files, data) = fetch_matching(run, support, master, source)?;
    match data {
        Some((archive::ETCD_SNAPSHOT, _)) => warnings.extend(possibly_behind(run, &live, source)),
        Some(_) => {}
        None => warnings.push(no_snapshot()),
    }
    for HostFile { path, mode, contents } in host_files {
        files.push((format!("{}{path}", archive::HOST_FOLDER), mode, contents));
    }
    Ok(Gathered { origin, files, data, warnings })
}

/// An older copy of the config, as on a machine that only runs cron, must not end the encryption.
fn lost_recipients(run: &Run) -> Option<Finding> {
    if run.cluster.config().vars.get(BACKUP_RECIPIENTS).is_some() {
        return None;
    }
    let applied = super::restore::cluster_of(run, &run.memory.record)?;
    applied.backup_encryptor().ok()??;
    let message = format!(
        "the config that was last applied has `{BACKUP_RECIPIENTS}` and this one has not, so the backup would not be encrypted"
    );
    let fix =
        format!("get the present config; or, to stop encrypting, set `{BACKUP_RECIPIENTS}: []`");
    Some(Finding::error("unencrypted-backup", message).fix(fix))
}

impl Gathered {
    pub fn data_bytes(&self) -> u64 {
        self.data.as_ref().map_or(0, |(_, incoming)| incoming.size)
    }

    pub fn write_to(self, out: &mut dyn Write) -> io::Result<()> {
        let host = self.origin.taken_on.clone();
        let mut packer = Packer::new(out, self.origin);
        for (path, mode, contents) in &self.files {
            packer.add(path, *mode, contents)?;
        }
        if let Some((path, incoming)) = self.data {
            let found = packer.add_stream(path, 0o600, incoming.size, incoming)?;
            if path == archive::ETCD_SNAPSHOT && !found.is_sealed {
                let message =
                    format!("the snapshot from {host} does not match etcd's own checksum");
                return Err(io::Error::other(message));
            }
        }
        packer.finish()
    }
}

/// Tells the masters, for `status`. Returns a warning if none could be told.
pub(crate) fn announce(run: &Run, origin: &Origin) -> Option<Finding> {
    let unasked = Live::unasked();
    let (roster, remote) = (run.roster(&run.cluster, &unasked), &run.remote);
    let masters = run.cluster.masters().filter(|master| roster.is_installed(master));
    let note = LastBackup::new(origin.cluster_id.clone(), origin.taken_at, origin.taken_by.clone());
    let told = remote.in_parallel(&Target::all(&run.cluster, masters), |target| {
        remote.note_backup(target, &note)
    });
    if told.iter().any(Result::is_ok) {
        return None;
    }
    let why = told.into_iter().find_map(Result::err)?;
    Some(Finding::warning("mark", format!("`status` will not know of this backup: {why}")))
}

/// The newest that a master knows of.
pub(crate) fn last<'r>(run: &'r Run) -> Option<&'r LastBackup> {
    let id = running::cluster_id(&run.cluster, &run.survey, run.profile.family);
    let known = run.survey.values().flatten().filter_map(|facts| facts.last_backup.as_ref());
    known.filter(|last| last.cluster_id == id).max_by_key(|last| last.taken_at)
}

pub(super) fn origin(run: &Run, source: &Host) -> Origin {
    let (survey, family, unasked) = (&run.survey, run.profile.family, Live::unasked());
    let product = run.roster(&run.cluster, &unasked).product(source);
    let name = run.memory.record.name.as_deref().or(run.cluster.config().name());
    Origin {
        taken_at: jiff::Timestamp::from_second(jiff::Timestamp::now().as_second())
            .unwrap_or_default(),
        taken_by: this_user(),
        taken_on: source.connect_to().to_owned(),
        cluster_id: running::cluster_id(&run.cluster, survey, family),
        name: name.map(str::to_owned),
        variant: run.profile.name.to_owned(),
        version: running::version(survey, &run.profile).map(|version| version.to_string()),
        etcd_version: product.and_then(|product| Some(product.etcd_version?.to_string())),
        endpoint: running::endpoints(survey, family).first().map(|url| (*url).to_owned()),
    }
}

/// The data, and the keys that go with it. No lock keeps an `apply` from changing those meanwhile.
fn fetch_matching(
    run: &Run,
    support: BackupSupport,
    master: &Host,
    source: &Host,
) -> Result<(Vec<HostFile>, Option<Data>)> {
    let mut before = fetch_files(run, master, source)?;
    for _ in 0..ATTEMPTS {
        run.refuse_unless_waived(keys::missing_key_path(&before).map(|path| {
            let message = format!(
                "the API server encrypts with {}, which is not there, so no Secret could be restored",
                excerpt(&path, 200)
            );
            Finding::error("missing-key", message).on(master.connect_to()).fix(
                "put the file back. If you keep a copy elsewhere, `--skip-check missing-key` takes the backup without it",
            )
        }))?;
        let data = fetch_data(run, support, source)?;
        let after = fetch_files(run, master, source)?;
        if after == before {
            return Ok((after, data));
        }
        before = after;
    }
    let message = "the keys or settings kept changing while the snapshot was taken";
    bail!(
        Finding::error("backup", message)
            .on(master.connect_to())
            .fix("take the backup again once that change has ended")
    )
}

/// The master's, and those that only the source of the data has.
fn fetch_files(run: &Run, master: &Host, source: &Host) -> Result<Vec<HostFile>> {
    let hosts = if source.index == master.index { &[master][..] } else { &[master, source] };
    let mut files: Vec<HostFile> = Vec::new();
    for file in keys::files_of(run, hosts)?.into_values().flatten() {
        if files.iter().all(|known| known.path != file.path) {
            files.push(file);
        }
    }
    Ok(files)
}

/// The backup has the config as it is, and a restore leaves its edits out.
fn edits_not_in_effect(run: &Run) -> Option<Finding> {
    let unasked = Live::unasked();
    let has_edits = plan::has_pending_settings(&run.roster(&run.cluster, &unasked), &run.profile)
        || !running::other_networks(&run.cluster, &run.profile, &run.survey).is_empty();
    let message =
        "the config has settings that may not be in effect; a restore brings back those that are";
    let finding = Finding::warning("pending-settings", message).fix("see `ooinstall status`");
    has_edits.then_some(finding)
}

/// The master whose keys are taken, and the host whose data is: a healthy member if there is one.
fn choose_hosts<'r>(run: &'r Run, live: &Live) -> Result<(&'r Host, &'r Host)> {
    let (cluster, roster) = (&run.cluster, run.roster(&run.cluster, live));
    let is_installed = |host: &&Host| roster.is_installed(host) && !roster.is_left_out(host);
    let members = cluster.etcd_members().filter(is_installed);
    let source = members.min_by_key(|host| {
        (roster.etcd_health(host).is_err(), roster.member(host).is_none_or(|own| own.is_learner))
    });
    let master = source.filter(|host| host.is_master()).or(cluster.masters().find(is_installed));
    let needs_member = cluster.topology().etcd_members > 0;
    match (master, source) {
        (Some(master), Some(source)) => Ok((master, source)),
        (Some(master), None) if !needs_member => Ok((master, master)),
        _ => {
            let silences =
                cluster.hosts().iter().filter(|host| run.survey.contains_key(host.connect_to()));
            let silences = silences.filter_map(|host| {
                Some(format!("\n{}: {}", host.connect_to(), roster.silence(host)?))
            });
            let message = format!(
                "no host that has the cluster's data answers{}",
                silences.collect::<String>()
            );
            bail!(Finding::error("backup", message).fix("see `ooinstall diagnose`"))
        }
    }
}

fn fetch_data(run: &Run, support: BackupSupport, source: &Host) -> Result<Option<Data>> {
    let (access, topology) = (run.access()?, run.cluster.topology());
    let (path, save) = match (&access.etcd, support.embedded_store) {
        (Some(etcd), _) if source.is_etcd_member(topology) => {
            (archive::ETCD_SNAPSHOT, etcd.snapshot.as_str())
        }
        (_, Some(save)) if source.has_embedded_store(topology) => (archive::SQLITE_DATABASE, save),
        _ => return Ok(None),
    };
    let _progress =
        run.app.ui.progress(&format!("Taking a snapshot on {}", source.connect_to()), None);
    let incoming = run.api(&access, &run.cluster).fetch_snapshot(source, save, run.timeout());
    interrupt::check()?;
    let failure = |why| {
        let finding = Finding::error("snapshot", format!("the snapshot failed: {why}"));
        finding.on(source.connect_to()).fix("see `ooinstall diagnose`")
    };
    Ok(Some((path, incoming.map_err(failure)?)))
}

fn no_snapshot() -> Finding {
    let message =
        "the cluster keeps its data outside, so this backup has only its keys and settings";
    Finding::warning("no-snapshot", message).fix("back up that datastore with its own tools")
}

fn possibly_behind(run: &Run, live: &Live, source: &Host) -> Option<Finding> {
    let why = run.roster(&run.cluster, live).etcd_health(source).err()?;
    let message = format!("no etcd member is healthy, so this one may lack the last writes: {why}");
    Some(Finding::warning("no-quorum", message).on(source.connect_to()))
}

/// The config, the record, and the files that the config or Ansible reads.
fn own_files(
    run: &Run,
    support: BackupSupport,
    warnings: &mut Vec<Finding>,
) -> Result<Vec<(String, u32, Vec<u8>)>> {
    let file = &run.project.file;
    let mut files =
        vec![(archive::CONFIG.to_owned(), 0o600, file.source.text.clone().into_bytes())];
    if run.memory.record.last_change.is_some() {
        files.push((archive::RECORD.to_owned(), 0o600, record::encode(&run.memory.record)?));
    }
    let mut paths = (support.local_files)(&run.cluster);
    for folder in VARIABLE_FOLDERS {
        collect_files(&file.inventory_path().with_file_name(folder), &mut paths);
    }
    let (folder, mut unreadable) = (std::path::absolute(save::folder_of(&file.path))?, Vec::new());
    for path in paths {
        match place_of(&path, &folder).and_then(|place| Ok((place, std::fs::read(&path)?))) {
            Ok((place, _)) if files.iter().any(|(known, _, _)| *known == place) => {}
            Ok((place, contents)) => files.push((place, 0o600, contents)),
            Err(_) => unreadable.push(path.display().to_string()),
        }
    }
    if !unreadable.is_empty() {
        let message = format!("the backup lacks what cannot be read: {}", list(unreadable));
        warnings.push(Finding::warning(crate::variants::MISSING_FILE, message));
    }
    Ok(files)
}

fn place_of(path: &Path, config_folder: &Path) -> io::Result<String> {
    let place = match std::path::absolute(path)?.strip_prefix(config_folder) {
        Ok(rest) if save::stays_inside(rest) => {
            format!("{}/{}", archive::SHIPPED_FOLDER, rest.display())
        }
        _ => format!("{}{}", archive::ELSEWHERE_FOLDER, path.canonicalize()?.display()),
    };
    // A restore would refuse the whole backup for it.
    if place.contains(char::is_control) {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    Ok(place)
}

fn collect_files(folder: &Path, paths: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            collect_files(&entry.path(), paths);
        } else {
            paths.push(entry.path());
        }
    }
}
