//! `ooinstall backup`

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use indicatif::HumanBytes;
use serde_json::json;

use crate::app::{App, OutputFormat, Strictness};
use crate::archive::Origin;
use crate::config::{BACKUP_RECIPIENTS, Config, misplaced_recipients, save};
use crate::report::{Finding, Severity, Source};
use crate::run::{Mode, Run, backup};

/// The names that `path_for` makes, as git matches them, up to their ending.
const USUAL_NAMES: &str = "*-????????T??????Z";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file, or a folder for it; - is stdout [default: NAME-TIME.tar, or .tar.age]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    pub format: OutputFormat,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let is_streamed = args.output.as_deref() == Some(Path::new("-"));
    check_output(app, args, is_streamed)?;
    let project = app.load(Strictness::Running)?;
    app.refuse_in_variable_files(&project.file, BACKUP_RECIPIENTS, &misplaced_recipients())?;
    let encryptor = project.cluster.backup_encryptor().map_err(|refusal| *refusal)?;
    let is_encrypted = encryptor.is_some();
    let is_named_as_encrypted =
        args.output.as_deref().and_then(Path::extension) == Some("age".as_ref());
    if is_named_as_encrypted && !is_encrypted {
        let message = "the file's name ends in `.age`, but the config has no key to encrypt it to";
        bail!(
            Finding::error("bad-output", message)
                .fix("set `backup_recipients`, or use another name")
        );
    }
    let ending = if is_encrypted { "tar.age" } else { "tar" };

    let mut run = Run::new(app, project, Mode::LOOKING)?;
    let mut gathered = backup::gather(&mut run)?;
    let origin = gathered.origin.clone();
    let bytes = gathered.data_bytes();
    let mut warnings = std::mem::take(&mut gathered.warnings);

    let path = (!is_streamed).then(|| path_for(args.output.as_deref(), &origin, ending));
    match &path {
        Some(path) if Some(path) == args.output.as_ref() => app.keep_from_git(path)?,
        Some(path) => app.keep_all_from_git(path, Some(&format!("{USUAL_NAMES}.{ending}")))?,
        None => app.keep_stdout_from_git()?,
    }
    let progress = app.ui.progress(&format!("Fetching {}", HumanBytes(bytes)), None);
    let write = |out: &mut dyn Write| {
        let Some(encryptor) = encryptor else { return gathered.write_to(out) };
        let mut encrypted = encryptor.wrap_output(out)?;
        gathered.write_to(&mut encrypted)?;
        encrypted.finish().map(drop)
    };
    match &path {
        Some(path) => save::stream_private(path, write)?,
        None => app.ui.out_stream(write)?,
    }
    drop(progress);

    warnings.extend(backup::announce(&run, &origin));
    for warning in &mut warnings {
        warning.severity = Severity::Warning;
    }
    if args.format == OutputFormat::Json {
        let warnings = app.ui.findings_as_json(&warnings, &Source::default());
        let file = path.as_ref().map(|path| path.to_string_lossy());
        let result = json!({"file": file, "encrypted": is_encrypted, "data_bytes": bytes, "backup": origin, "warnings": warnings});
        app.ui.set_result(result);
        return Ok(());
    }
    app.ui.findings(&warnings, &Source::default());
    let place = path.map_or("stdout".into(), |path| path.display().to_string());
    app.ui.success(&format!(
        "Wrote the backup to {place}, with {} of data from {}.",
        HumanBytes(bytes),
        origin.taken_on
    ));
    app.ui.say(if is_encrypted {
        "It is encrypted to `backup_recipients`. Keep it, and a secret key, off the cluster."
    } else {
        "It has the cluster's keys and every Secret, so keep it private, and off the cluster. `backup_recipients` would encrypt it."
    });
    if run.profile.engine.is_none() {
        let open = if is_encrypted { "decrypt it by `age -d`, unpack it" } else { "unpack it" };
        app.ui.say(&format!(
            "Should you need to, {open} and restore it {}.",
            run.profile.own_restore
        ));
    }
    Ok(())
}

fn check_output(app: &App, args: &Args, is_streamed: bool) -> Result<()> {
    let Some(output) = &args.output else { return Ok(()) };
    let (message, fix) = if is_streamed && args.format == OutputFormat::Json {
        ("the backup and the JSON cannot both go to stdout", "drop --format, or name a file")
    } else if is_streamed && std::io::stdout().is_terminal() {
        ("a backup is not for a terminal", "pipe it to a program, or name a file")
    } else {
        return app.refuse_config_as_output(output);
    };
    bail!(Finding::error("bad-output", message).fix(fix))
}

fn path_for(output: Option<&Path>, origin: &Origin, ending: &str) -> PathBuf {
    // It may come from the cluster's record.
    let name = origin.name.as_deref().filter(|name| Config::check_name(name).is_ok());
    let time = origin.taken_at.strftime("%Y%m%dT%H%M%SZ");
    let name = format!("{}-{time}.{ending}", name.unwrap_or("backup"));
    match output {
        Some(folder) if folder.is_dir() || folder.to_string_lossy().ends_with('/') => {
            folder.join(name)
        }
        Some(file) => file.to_owned(),
        None => name.into(),
    }
}
