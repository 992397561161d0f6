//! `ooinstall kubeconfig`

mod file;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::app::{App, Strictness};
use crate::config::{Value, emit, save};
use crate::plan::running;
use crate::remote::probe;
use crate::report::Finding;
use crate::run::{Mode, Run, unless_refused};
use crate::variants::Access;
use file::{Map, SECTIONS, first_of, merged, parse, set};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write to this file, with mode 0600, rather than to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add a context to your kubeconfig, or to the file of -o
    #[arg(long)]
    merge: bool,
    /// The context's name [default: the config's `name`, or ooinstall-HOST]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Replace the file of -o, keeping a backup
    #[arg(short, long, conflicts_with = "merge")]
    force: bool,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let mut run = Run::new(app, app.load(Strictness::Running)?, Mode::LOOKING)?;
    let access = run.access()?;
    let admin =
        parse(&fetch(&mut run, &access)?).context("the master's kubeconfig cannot be read")?;

    let endpoint = run.cluster.endpoint().context("the cluster has no master")?;
    let host = endpoint.public_host();
    let name = args
        .context
        .as_deref()
        .or(run.cluster.config().name())
        .map_or_else(|| format!("ooinstall-{host}"), str::to_owned);
    let [mut server, user] = [SECTIONS[0], SECTIONS[1]].map(|section| first_of(&admin, section));
    set(&mut server, "server", endpoint.public_url().into());
    if Some(host) != endpoint.host() && !access.any_address_flags.is_empty() {
        set(&mut server, "tls-server-name", "kubernetes".into());
    }
    let entries = [
        Value::Map(server),
        Value::Map(user),
        Value::map([("cluster", name.as_str()), ("user", name.as_str())]),
    ];

    if args.merge {
        let path = args
            .output
            .clone()
            .or_else(default_path)
            .context("there is no home folder; name a file with -o")?;
        return merge_into(app, &path, &name, entries);
    }
    match &args.output {
        Some(path) => {
            write(app, path, &emit::document(&merged(Map::new(), &name, entries)?), args.force)
        }
        None => app.ui.out(&emit::document(&merged(Map::new(), &name, entries)?)),
    }
}

/// Asks one master at a time, so that a dead one further down the list costs no wait.
fn fetch(run: &mut Run, access: &Access) -> Result<String> {
    let (cluster, family, mut reasons) = (&run.cluster, run.profile.family, Vec::new());
    for master in cluster.masters() {
        run.survey.extend(probe::survey(
            &run.remote,
            &cluster.only(|host| host.index == master.index),
            &run.app.variants,
        )?);
        unless_refused(running::refuse_foreign([master], &run.survey, family))?;
        match run.api(access, cluster).admin_kubeconfig(master) {
            Ok(text) => return Ok(text),
            Err(why) => reasons.push(format!("{}: {why}", master.connect_to())),
        }
    }
    unless_refused(running::require_installed(cluster, &run.survey, family))?;
    bail!(
        Finding::error(
            "no-kubeconfig",
            format!("no master gave its kubeconfig\n{}", reasons.join("\n"))
        )
        .fix("see `ooinstall status`")
    )
}

fn write(app: &App, path: &Path, text: &str, is_forced: bool) -> Result<()> {
    if path.is_file()
        && std::fs::read(path)
            .is_ok_and(|present| !present.is_empty() && present != text.as_bytes())
    {
        app.may_overwrite(
            &format!("{} exists; --merge would add to it", path.display()),
            is_forced,
            "move it away, or pass --force to replace it and keep a backup",
        )?;
        save::back_up(path)?;
    }
    save::write_private(path, text.as_bytes())?;
    app.ui.say(&format!("Wrote {0}\nNext: kubectl --kubeconfig {0} get nodes", path.display()));
    Ok(())
}

fn merge_into(app: &App, path: &Path, name: &str, entries: [Value; 3]) -> Result<()> {
    let present = if path.exists() { std::fs::read_to_string(path) } else { Ok(String::new()) };
    let present = present
        .map_err(Into::into)
        .and_then(|text| parse(&text))
        .with_context(|| format!("cannot read {}, so it is left alone", path.display()))?;
    let wanted = merged(present.clone(), name, entries)?;
    if wanted != present {
        if !present.is_empty() {
            app.ui.say(&format!("The old file is now {}", save::back_up(path)?.display()));
        }
        save::write_private(path, emit::document(&wanted).as_bytes())?;
    }
    app.ui.say(&format!(
        "{} has the context {name}\nNext: kubectl --context {name} get nodes",
        path.display()
    ));
    Ok(())
}

/// As kubectl chooses the file that it writes to.
fn default_path() -> Option<PathBuf> {
    let listed = std::env::var_os("KUBECONFIG")
        .and_then(|paths| std::env::split_paths(&paths).find(|path| *path != Path::new("")));
    listed.or_else(|| Some(std::env::home_dir()?.join(".kube/config")))
}
