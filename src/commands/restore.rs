//! `ooinstall restore`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::change_args::{ChangeArgs, known_hosts};
use crate::app::{App, ForeignConfig, Project, Strictness};
use crate::archive::{Backup, Identities};
use crate::config::{ConfigFile, Host, save};
use crate::report::Finding;
use crate::run::restore::{self, RestoreSource};
use crate::run::{self, CommandWording, Conclusion, Run, backup};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A backup; or HOST:PATH, for a snapshot on one of the control-plane hosts
    file: PathBuf,
    /// A control-plane host that is gone for good, and is left out; repeatable
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    dead: Vec<String>,
    /// A file with a secret key of age, for an encrypted backup; repeatable
    #[arg(long, value_name = "KEY")]
    identity: Vec<PathBuf>,
    #[command(flatten)]
    pub change: ChangeArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    // A dry run's stand-in for the config's folder.
    let scratch = tempfile::tempdir()?;
    let (project, source) = match place_on_host(&args.file) {
        Some((host, path)) => {
            let project = app.load_to_change(args.change.dry_run)?;
            let master = master_named(&project, host)?;
            (project, RestoreSource::OnMaster(master, path.to_owned()))
        }
        None => {
            let identities = Identities::read(&args.identity).map_err(|refusal| *refusal)?;
            let progress = app.ui.progress("Checking the backup", None);
            let backup = Backup::open(&args.file, &identities).map_err(|refusal| *refusal)?;
            drop(progress);
            (
                project_for(app, args, &backup, scratch.path())?,
                RestoreSource::File(Box::new(backup)),
            )
        }
    };
    let dead = known_hosts(&project, &args.dead)?;
    let is_a_file = matches!(source, RestoreSource::File(_));
    let mut run = Run::new(app, project, args.change.mode())?;
    let (plan, origin) = restore::plan(&mut run, source, dead)?;

    let names =
        [run.memory.record.name.as_deref(), run.cluster.config().name(), origin.name.as_deref()];
    let first_master = run.cluster.masters().next().map(Host::connect_to);
    let name = names.into_iter().flatten().chain(first_master).next().map(str::to_owned);
    let wording = CommandWording {
        command: "restore",
        question: "Put this cluster back to that time?",
        name_to_type: name.as_deref(),
        done: "Restored",
    };
    let conclusion = run::carry_out(&mut run, &plan, &wording);
    if conclusion.is_err()
        && let Some(way_back) = restore::way_back(&run)
    {
        app.ui.finding(way_back);
    }
    let is_news = backup::last(&run).is_none_or(|last| last.taken_at < origin.taken_at);
    if matches!(conclusion, Ok(Conclusion::Done { .. })) && is_a_file && is_news {
        backup::announce(&run, &origin);
    }
    run::conclude(&run, &plan, &wording, conclusion)
}

/// As scp reads `HOST:/PATH`, unless a file here has that name.
fn place_on_host(file: &Path) -> Option<(&str, &str)> {
    let text = file.to_str()?;
    let at = file.to_str()?.find(":/")?;
    (!file.exists() && !text[..at].contains('/')).then(|| (&text[..at], &text[at + 1..]))
}

fn master_named(project: &Project, typed: &str) -> Result<String> {
    let named = known_hosts(project, &[typed.to_owned()])?;
    let master = project.cluster.masters().find(|master| named.contains(master.connect_to()));
    let finding =
        || Finding::error("unknown-host", format!("`{typed}` is not a control-plane host"));
    Ok(master.ok_or_else(finding)?.connect_to().to_owned())
}

/// The config at `-c`, or else the backup's.
fn project_for<'a>(
    app: &'a App,
    args: &Args,
    backup: &Backup,
    scratch: &Path,
) -> Result<Project<'a>> {
    let path = app.config_path()?;
    if path.exists() {
        return app.load_to_change(args.change.dry_run);
    }
    let config = backup.config.as_ref().context("the backup has no config; name one with -c")?;
    // A file may be in UTF-16 too, and must be judged as it will be read.
    let text = encoding_rs::UTF_8.decode(config).0;
    app.require_trust(&ForeignConfig::in_backup(&args.file, &text, backup))?;
    if args.change.dry_run {
        let stand_in = scratch.join(path.file_name().unwrap_or_default());
        unpack(backup, config, &stand_in, save::write_private)?;
        app.ui.say(&format!("{} is missing; a real run writes it from the backup", path.display()));
        return app.project(ConfigFile::open(&stand_in)?, Strictness::Running);
    }
    app.ui.require_terminal_or_unattended()?;
    app.lock_config()?;
    unpack(backup, config, &path, |place, bytes| app.write_unknown_file(place, bytes))?;
    app.ui.say(&format!("Wrote {} from the backup", path.display()));
    app.warn_of_secrets_in_config(&path, &text);
    app.load_to_change(false)
}

fn unpack(
    backup: &Backup,
    config: &[u8],
    path: &Path,
    write: impl Fn(&Path, &[u8]) -> Result<()>,
) -> Result<()> {
    let shipped: Vec<_> =
        backup.shipped.iter().map(|(name, bytes)| (path.with_file_name(name), bytes)).collect();
    let is_other = |(place, bytes): &&(PathBuf, &Vec<u8>)| {
        std::fs::read(place).is_ok_and(|own| own != **bytes)
    };
    if let Some((place, _)) = shipped.iter().find(is_other) {
        let message =
            format!("the backup has another {} than the one that is there", place.display());
        bail!(
            Finding::error("would-overwrite", message)
                .fix("name a config in an empty folder with -c")
        );
    }
    for (place, bytes) in shipped.iter().filter(|(place, _)| !place.exists()) {
        write(place, bytes)?;
    }
    // Last, since a second run takes the config for a sign that all is there.
    save::write_private(path, config)
}
