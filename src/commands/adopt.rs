//! `ooinstall adopt`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;

use crate::app::{App, ForeignConfig, OutputFormat, PASSING_STATES, Strictness};
use crate::config::{ConfigFile, Vars, names, range, save, settings, typed};
use crate::plan::{Adding, Request, Upgrading};
use crate::report::{Finding, count};
use crate::run::adoption::{self, Discovery};
use crate::run::{self, CommandWording, Mode, Run};

const WORDING: CommandWording = CommandWording {
    command: "adopt",
    question: "Take this cluster over? Nothing restarts.",
    name_to_type: None,
    done: "Adopted",
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// One of the cluster's control-plane hosts, as HOST, USER@HOST or HOST:PORT
    host: String,
    /// The user that SSH logs in as [default: root]
    #[arg(long, value_name = "USER")]
    ssh_user: Option<String>,
    /// Print the config, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    pub format: OutputFormat,
    /// Replace an existing config, keeping a backup
    #[arg(short, long)]
    force: bool,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let (master, login) = way_in(args)?;
    if !args.dry_run {
        app.ui.require_terminal_or_unattended()?;
    }
    let path = app.config_path()?;
    let mut found = adoption::discover(app, &master, login)?;
    let hosts = show(app, &found, &path)?;
    let foreign = ForeignConfig {
        text: &found.text,
        files: found.files_to_write(),
        origin: "the cluster",
        shown_by: "the same command with --dry-run".into(),
        typed_host: Some(&master),
    };
    if args.dry_run {
        if let Some(finding) = app.local_effects(&foreign)? {
            app.ui.finding(finding.fix("a real run asks before it allows any of this"));
        }
        if args.format == OutputFormat::Json {
            app.ui.set_result(result(&found, &path, "dry-run"));
            return Ok(());
        }
        app.ui.out(&app.ui.clean(&found.text))?;
        app.ui.say("\nThis was a dry run; nothing was changed.");
        return Ok(());
    }
    app.require_trust(&foreign)?;
    if !found.is_from_record
        && app.ui.is_interactive()
        && !app.ui.confirm(WORDING.question, false)?
    {
        bail!(Finding::error("cancelled", "nothing was changed"));
    }
    found.fetch_files(app)?;
    write(app, args, &found, &path)?;

    let mode = Mode { overwrites_inventory: args.force, ..Mode::default() };
    let mut run = Run::new(app, app.load(Strictness::Running)?, mode)?;
    adoption::take_over(&mut run, &found, &WORDING)?;
    if !found.is_from_record {
        require_nothing_pending(&mut run)?;
    }
    app.ui.set_result(result(&found, &path, "done"));
    app.ui.success(&format!("Adopted {}; nothing was restarted.", count(hosts, "host")));
    app.ui.next_command("status");
    Ok(())
}

fn way_in(args: &Args) -> Result<(String, Vars)> {
    let mut master = run::unless_refused(typed::host(&args.host, &[]))?;
    if range::is_range(master.connect_to()) {
        let message = format!("`{}` is a range", master.connect_to());
        bail!(Finding::error("bad-host", message).fix("name one control-plane host"));
    }
    if let Some(user) = &args.ssh_user {
        master.vars.set(settings::SSH_USER, run::unless_refused(names::login(user))?);
    }
    Ok((master.connect_to, master.vars))
}

/// Fails if the config is not valid, and returns how many hosts it has.
fn show(app: &App, found: &Discovery, path: &Path) -> Result<usize> {
    let file = ConfigFile::from_text(path, found.text.clone());
    app.ui.hide(file.config.secrets());
    let mut resolved = app.examine(&file);
    // Its files are yet to be written, and two masters are a state that a cluster may well be in.
    resolved.findings.retain(|finding| finding.is_error() && !PASSING_STATES.contains(&finding.id));
    app.report(&resolved.findings, &file.source, "the config that was read; nothing was changed")?;

    let cluster = resolved.cluster;
    let source = if found.is_from_record {
        "its record has the config as last applied"
    } else {
        "its config was read back"
    };
    app.ui.say(&format!(
        "Found {} {} on {}, with {}; {source}.",
        file.config.variant.unwrap_or_default(),
        cluster.version(),
        count(cluster.managed_hosts().count(), "host"),
        count(cluster.topology().masters, "control-plane host")
    ));
    if !found.left_alone.is_empty() {
        app.ui.say(&format!(
            "\nooinstall will leave alone:\n  - {}\n",
            found.left_alone.join("\n  - ")
        ));
    }
    Ok(cluster.managed_hosts().count())
}

/// Asks about every file that is in the way before it writes any.
fn write(app: &App, args: &Args, found: &Discovery, path: &Path) -> Result<()> {
    app.lock_config()?;
    let shipped = found.files.iter().map(|(name, bytes)| (path.with_file_name(name), &bytes[..]));
    let mut files: Vec<(PathBuf, &[u8])> =
        shipped.chain([(path.to_owned(), found.text.as_bytes())]).collect();
    files.retain(|(place, bytes)| std::fs::read(place).ok().as_deref() != Some(*bytes));
    for (place, _) in files.iter().rev().filter(|(place, _)| place.exists()) {
        let fix = "name another config with -c, or pass --force to replace it and keep a backup";
        app.may_overwrite(
            &format!("{} exists, and differs from the cluster's", place.display()),
            args.force,
            fix,
        )?;
    }
    for (place, bytes) in files {
        if place.exists() {
            app.ui.say(&format!("The old file is now {}", app.back_up(&place)?.display()));
        }
        if place == path {
            save::write_private(&place, bytes)?;
        } else {
            app.write_unknown_file(&place, bytes)?;
        }
        app.ui.say(&format!("Wrote {}", place.display()));
    }
    app.warn_of_secrets_in_config(path, &found.text);
    Ok(())
}

/// What `apply` would do shows whether the cluster was read rightly.
fn require_nothing_pending(run: &mut Run) -> Result<()> {
    let request = Request {
        adding: Adding::Missing,
        upgrading: Upgrading::Outdated,
        configures: true,
        skips_defaults: true,
        ..Request::default()
    };
    let (plan, live) = run::plan_change(run, request)?;
    if !plan.steps.is_empty() || plan.leaves_work() {
        let finding = Finding::error(
            "pending",
            "the cluster is taken over, but differs from the config that was read",
        );
        bail!(
            finding.fix(
                "`ooinstall apply --dry-run` shows where; correct the config before any change"
            )
        );
    }
    if let Ok(Some(dns)) = &live.dns
        && run.roster(&run.cluster, &live).dns_change(dns).is_some()
    {
        let note = Finding::note("dns-not-spread", "nothing keeps DNS on several nodes yet");
        run.app.ui.finding(note.fix("`ooinstall apply` spreads it; only its own pods restart"));
    }
    Ok(())
}

fn result(found: &Discovery, path: &Path, result: &str) -> serde_json::Value {
    json!({
        "result": result,
        "config": path.to_string_lossy(),
        "source": if found.is_from_record { "record" } else { "hosts" },
        "files": Vec::from_iter(found.files_to_write().into_iter().map(|(name, _)| name)),
        "left_alone": found.left_alone,
    })
}
