//! Gathers what the plan of a restore needs. Nothing in it depends on the API.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::memory::SecretState;
use super::planning::{examine_newcomers, hosts_saying_yes, pin_release, refuse_impossible_edits};
use super::preflight::Occasion;
use super::releases::Settled;
use super::{Run, backup, facts, keys, observe, unless_refused};
use crate::archive::{Backup, Database, KnownKeys, MasterFiles, NeededKeys, Origin};
use crate::config::{Cluster, ConfigFile, Host, save};
use crate::observed::{Live, Survey};
use crate::plan::{self, Plan, RestoreRequest, Roster, guards, running};
use crate::record::{self, Record};
use crate::remote::{Target, quote};
use crate::report::{Finding, count, list};
use crate::ui::{self, interrupt};
use crate::variants::{Engine, Script, ScriptName};

/// What a restore starts from.
pub(crate) enum RestoreSource {
    File(Box<Backup>),
    /// A master's `connect_to`, and the path of a snapshot there.
    OnMaster(String, String),
}

/// Also returns whose data it is.
pub(crate) fn plan(
    run: &mut Run,
    source: RestoreSource,
    dead: HashSet<String>,
) -> Result<(Plan, Origin)> {
    let engine = require_engine(run)?;
    let live = observe_for_restore(run, &Vec::from_iter(dead.iter().cloned()))?;
    let is_file = matches!(source, RestoreSource::File(_));
    let (mut backup, noted_keys) = match source {
        RestoreSource::File(backup) => (*backup, None),
        RestoreSource::OnMaster(master, path) => fetch_snapshot(run, &master, &path)?,
    };
    let are_keys_known = is_file || noted_keys.is_some();
    let keys = noted_keys.unwrap_or_else(|| KnownKeys::of(MasterFiles(&backup.host_files)));
    let contents = backup.snapshot.as_ref().and_then(Database::contents);
    let stored_version = contents.as_ref().and_then(|contents| contents.version);
    backup.origin.version = backup.origin.version.or(stored_version.map(|own| own.to_string()));
    let origin = backup.origin.clone();
    // One that cannot be read is replaced.
    let record = backup.record.as_deref().and_then(|bytes| record::decode(bytes).ok());
    let record = record.unwrap_or_default();
    let backed_up_config = cluster_of(run, &record);
    let backed_up = plan::survey_of_backup(
        &run.cluster,
        &run.profile,
        &backup,
        &record,
        backed_up_config.as_ref(),
    );
    // With every host blank, only the backup knows the patch release and the network.
    run.put_in_config(&Settled::as_running(&run.cluster, &run.profile, &backed_up))?;

    let app = run.app;
    let variant = run.project.variant;
    let roster = run.roster(&run.cluster, &live);
    let masters = run.cluster.masters().filter(|master| !dead.contains(master.connect_to()));
    let (installed, others): (Vec<&Host>, Vec<&Host>) =
        masters.partition(|master| roster.is_installed(master));
    let begun: Vec<&Host> = others.into_iter().filter(|master| roster.is_ours(master)).collect();
    let is_first_attempt = begun.is_empty();
    let request = RestoreRequest {
        served_nodes: served_nodes(run, &live)?,
        is_config_unchanged: backup.config.as_deref()
            == Some(run.project.file.source.text.as_bytes()),
        wanted: engine.wanted_settings(&run.cluster),
        needed_keys: Rc::new(NeededKeys::of(contents.as_ref(), keys)),
        present_files: keys::files_of(run, &installed)?,
        has_failed_before: !hosts_saying_yes(run, begun, ScriptName::HasFailedRestore)?.is_empty(),
        backup: Rc::new(backup),
        dead,
        waives: &|id| app.waives(id),
    };
    // The planner asks again; asked now, a refusal comes before the wait for preflight.
    unless_refused(plan::refuse_restore(&roster, variant, &request))?;
    if request.backup.snapshot.is_none() {
        bail!(Finding::error("no-backup", "this backup has no snapshot of etcd"));
    }
    refuse_impossible_edits(run, &live, &HashSet::new())?;
    if installed.is_empty() {
        refuse_edits_since(run, &backed_up)?;
    }
    keys::require(run, &request.needed_keys, &request.present_files)?;

    let newcomers = request.newcomers(&roster).into_iter().map(|host| host.connect_to().to_owned());
    let newcomers: Vec<String> = newcomers.collect();
    if !newcomers.is_empty() {
        ready_newcomers(run, &live, &request, &newcomers)?;
    }
    let applied = if request.present_files.is_empty() {
        backed_up_config
    } else {
        cluster_of(run, &run.memory.record).or(backed_up_config)
    };
    let cluster = match applied {
        Some(applied) if !newcomers.is_empty() && !request.has_failed_before => {
            as_applied(run, &applied, engine, is_first_attempt)
        }
        _ => run.cluster.clone(),
    };
    let mut plan = unless_refused(plan::restore(&run.roster(&cluster, &live), variant, &request))?;
    plan.notes.insert(0, losses(run, &live, &origin)?);
    if origin.version.is_none() {
        let message = "the snapshot does not show which release it is of";
        let fix = "go on only if that is the control plane's release, or the one before";
        plan.notes.push(Finding::warning("other-version", message).fix(fix));
    }
    if !are_keys_known && request.needed_keys.has_secret() {
        plan.notes.push(keys::unproven());
    }
    // The record is about to be replaced, and a cluster in trouble must not be waited for.
    run.memory.secret = SecretState::Waived;
    Ok((plan, origin))
}

/// What to add to the error of a restore that has already replaced the data.
pub(crate) fn way_back(run: &Run) -> Option<Finding> {
    let snapshot = run.former_data.as_ref()?;
    let finding = Finding::note("former-data", "the data from before this restore is kept");
    Some(finding.fix(format!("to go back to it, run `ooinstall restore {snapshot}`")))
}

/// The config that was last applied, as far as the record knows. Nothing is reached by it.
pub(super) fn cluster_of(run: &Run, record: &Record) -> Option<Cluster> {
    let file = ConfigFile::from_text(&run.project.file.path, record.applied_settings()?.clone());
    run.app.ui.hide(file.config.secrets());
    file.is_whole.then(|| run.app.examine(&file).cluster)
}

/// The run's cluster, without the edits that new hosts would otherwise be the first to get.
fn as_applied(
    run: &Run,
    applied: &Cluster,
    engine: &dyn Engine,
    is_first_attempt: bool,
) -> Cluster {
    let mut names = engine.variables().restored.to_vec();
    if is_first_attempt {
        names.extend(engine.variables().restored_at_first);
    }
    run.app.amended(&run.cluster, |config| plan::take_applied_variables(config, applied, &names))
}

/// What cannot change is refused also where only the backup's master could have told.
fn refuse_edits_since(run: &Run, backed_up: &Survey) -> Result<()> {
    let mut findings = running::other_networks(&run.cluster, &run.profile, backed_up);
    if findings.is_empty() {
        let unasked = Live::unasked();
        let record = Record::default();
        let roster = Roster::new(&run.cluster, backed_up, &unasked, &record, run.profile.family);
        findings = plan::impossible_edits(&roster, &run.profile, |_| false);
    }
    let source = &run.project.file.source;
    run.app.report(&findings, source, &source.name)
}

/// Settles their release, and has preflight pass them.
fn ready_newcomers(
    run: &mut Run,
    live: &Live,
    request: &RestoreRequest,
    newcomers: &[String],
) -> Result<()> {
    pin_release(run)?;
    // As in an upgrade, the config keeps its version until every node has the new one.
    let version = plan::restored_version(&run.roster(&run.cluster, live), request);
    run.assume(&Settled { version, network: None });
    if plan::is_upgrade_left(&run.roster(&run.cluster, live), request) {
        run.memory.record.upgrading_to = Some(run.cluster.version().to_owned());
    }
    examine_newcomers(run, newcomers, &[], Occasion::Join).map(drop)
}

fn require_engine(run: &Run) -> Result<&'static dyn Engine> {
    let finding = || {
        let message = format!("ooinstall cannot restore a cluster of {}", run.profile.name);
        Finding::error("unsupported", message)
            .fix(format!("unpack the backup with tar, and restore it {}", run.profile.own_restore))
    };
    Ok(run.profile.engine.ok_or_else(finding)?)
}

/// Like `observe`, but nothing that is wrong with the record stops it.
fn observe_for_restore(run: &mut Run, dead: &[String]) -> Result<Live> {
    super::connect(run, dead)?;
    observe::recall(run);
    observe::ignore_successors(run, dead);
    let live = observe::read(run)?;
    let roster = run.roster(&run.cluster, &live);
    unless_refused(guards::refuse_mistaken_identities(&roster))?;
    run.refuse_unless_waived(guards::foreign_balancer(&roster))?;
    observe::take_in(run, &live);
    // A blank master's address decides where the API would be.
    let masters = run.cluster.masters().map(|master| master.connect_to().to_owned());
    let masters: Vec<String> = masters.filter(|master| !dead.contains(master)).collect();
    facts::fill(run, &masters);
    Ok(live)
}

/// Asked only where no master of the config could be the one that serves them.
fn served_nodes(run: &Run, live: &Live) -> Result<HashSet<String>> {
    let roster = run.roster(&run.cluster, live);
    if run.cluster.masters().any(|master| roster.is_installed(master)) {
        return Ok(HashSet::new());
    }
    let nodes = run.cluster.hosts().iter().filter(|host| roster.is_installed(host));
    hosts_saying_yes(run, nodes.collect(), ScriptName::SeesApi)
}

/// With that master's present keys, which makes it a whole backup. Only its data can say which
/// release it is of, and which encryption keys it needs. Also returns the keys of its own time, if
/// it has a note of them.
fn fetch_snapshot(run: &Run, master: &str, path: &str) -> Result<(Backup, Option<KnownKeys>)> {
    let unasked = Live::unasked();
    let roster = run.roster(&run.cluster, &unasked);
    let host: &Host = run
        .cluster
        .masters()
        .find(|host| host.connect_to() == master)
        .context("no such control-plane host")?;
    let refusal =
        |id, why: &str| Finding::error(id, format!("cannot restore {path}: {why}")).on(master);
    if !roster.is_installed(host) {
        let why = roster.silence(host).unwrap_or("the host is not in the cluster".into());
        bail!(refusal("no-backup", &why));
    }
    let others = roster.facts(host).map(|facts| list(&facts.snapshots)).unwrap_or_default();
    let others = if others.is_empty() {
        "it has no other snapshot".into()
    } else {
        format!("it has {others}")
    };

    let target = Target::of(&run.cluster, host);
    let progress = run.app.ui.progress("Fetching the snapshot", None);
    let script = format!(
        "[ -f {0} ] || {{ echo 'there is no such file' >&2; exit 1; }}\nexec 3<{0}",
        quote(path)
    );
    let incoming = run.remote.download(&target, &script, run.timeout());
    interrupt::check()?;
    let incoming = incoming.map_err(|why| refusal("no-backup", &why).fix(&others))?;
    let size = incoming.size;
    let taken_at = jiff::Timestamp::from_second(incoming.changed_at)?;
    let folder = save::folder_of(&run.project.file.path);
    let snapshot = tempfile::tempfile_in(folder)
        .and_then(|file| Database::keep(incoming, size, file))
        .with_context(|| format!("cannot keep the snapshot in {}", folder.display()))?;
    drop(progress);

    // What a restore kept aside is the database of an etcd that had stopped, and has no checksum.
    let is_kept_aside = path.contains("/before-restore-") && path.ends_with("/member/snap/db");
    if !snapshot.fingerprint.is_sealed && !is_kept_aside {
        bail!(refusal("damaged-backup", "it does not match etcd's own checksum").fix(others));
    }
    let script = Script::new(ScriptName::RecognisesSnapshot).with("SNAPSHOT", path);
    let is_ours = run.remote.script_says_yes(&target, &script);
    if is_ours != Ok(true) {
        let why = "it does not show this cluster's certificate authority, so it may be an earlier cluster's";
        let fix = "if this cluster encrypts its ConfigMaps, that hides it: pass --skip-check unproven-snapshot";
        run.refuse_unless_waived(Some(refusal("unproven-snapshot", why).fix(fix)))?;
    }
    let backup = Backup {
        origin: Origin { taken_at, version: None, etcd_version: None, ..backup::origin(run, host) },
        is_encrypted: false,
        config: None,
        record: None,
        shipped: Vec::new(),
        host_files: keys::files_of(run, &[host])?.into_values().flatten().collect(),
        snapshot: Some(snapshot),
    };
    Ok((backup, keys::noted_beside(run, host, path)?))
}

fn losses(run: &Run, live: &Live, origin: &Origin) -> Result<Finding> {
    let mut message = format!(
        "the cluster goes back to {}. Whatever was made, changed or deleted in it since is undone",
        ui::moment(origin.taken_at)
    );
    let access = run.access()?;
    let api = run.api(&access, &run.cluster);
    if let Ok(newer) = api.lead(live).and_then(|lead| api.made_since(lead, origin.taken_at))
        && !newer.is_empty()
    {
        message += &format!(", among it {}: {}", count(newer.len(), "new object"), list(newer));
    }
    let fix = "the API is down for a minute or so. Pods keep running unless they are newer, and volumes keep their contents";
    Ok(Finding::warning("data-loss", message).fix(fix))
}
