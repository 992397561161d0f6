//! `ooinstall kubeconfig`

mod file;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::project::Strictness;
use super::{App, watch};
use crate::config::{Cluster, Fact, Value, emit, names, save};
use crate::observed::Survey;
use crate::plan;
use crate::remote::{Api, probe};
use crate::report::Finding;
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
    /// The context's name [default: ooinstall-HOST]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Replace the file of -o, keeping a backup
    #[arg(short, long, conflicts_with = "merge")]
    force: bool,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load(Strictness::Running)?;
    let cluster = &project.cluster;
    let access = watch::access(project.variant, cluster)?;
    let admin = parse(&fetch(app, cluster, &access, project.variant.profile().family)?)
        .context("the master's kubeconfig cannot be read")?;

    let host = public_host(cluster)?;
    let name = args.context.clone().unwrap_or_else(|| format!("ooinstall-{host}"));
    let [mut server, user] = [SECTIONS[0], SECTIONS[1]].map(|section| first_of(&admin, section));
    set(&mut server, "server", format!("https://{}:{}", names::in_url(host), cluster.api_port()).into());
    if Some(host) != cluster.api_host() && !access.any_address_flags.is_empty() {
        set(&mut server, "tls-server-name", "kubernetes".into());
    }
    let entries =
        [Value::Map(server), Value::Map(user), Value::map([("cluster", name.as_str()), ("user", name.as_str())])];

    match &args.output {
        _ if args.merge => merge_into(
            app,
            &args.output.clone().or_else(default_path).context("there is no home folder; name a file with -o")?,
            &name,
            entries,
        ),
        Some(path) => write(app, path, &emit::document(&merged(Map::new(), &name, entries)?), args.force),
        None => app.ui.out(&emit::document(&merged(Map::new(), &name, entries)?)),
    }
}

/// Asks one master at a time, so that a dead one further down the list costs no wait.
fn fetch(app: &App, cluster: &Cluster, access: &Access, family: &str) -> Result<String> {
    let remote = app.remote()?;
    let (mut survey, mut reasons) = (Survey::new(), Vec::new());
    for master in cluster.masters() {
        survey.extend(probe::survey(&remote, &cluster.only(|host| host.index == master.index), &app.variants)?);
        match (Api { remote: &remote, access, cluster, survey: &survey }).admin_kubeconfig(master) {
            Ok(text) => return Ok(text),
            Err(why) => reasons.push(format!("{}: {why}", master.connect_to())),
        }
    }
    plan::is_installed(cluster, &survey, family).map_err(|refusal| *refusal)?;
    bail!(
        Finding::error("no-kubeconfig", format!("no master gave its kubeconfig\n{}", reasons.join("\n")))
            .fix("see `ooinstall status`")
    )
}

fn public_host(cluster: &Cluster) -> Result<&str> {
    let front = cluster.api_front().context("the cluster has no master")?;
    let named = cluster.setting(crate::config::settings::PUBLIC_CLUSTER_NAME).and_then(Value::as_str);
    // `connect_to` serves unless it is only an alias, for SSH or for this machine.
    let direct =
        Some(front.connect_to()).filter(|name| name.contains(['.', ':']) && cluster.ssh_address_of(front).is_none());
    named
        .or(front.fact(Fact::PublicHostname))
        .or(front.fact(Fact::PublicIp))
        .or(direct)
        .or(cluster.api_host())
        .context("the cluster has no address")
}

fn write(app: &App, path: &Path, text: &str, is_forced: bool) -> Result<()> {
    if path.is_file() && std::fs::read(path).is_ok_and(|present| !present.is_empty() && present != text.as_bytes()) {
        app.may_overwrite(&format!("{} exists; --merge would add to it", path.display()), is_forced)?;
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
    app.ui.say(&format!("{} has the context {name}\nNext: kubectl --context {name} get nodes", path.display()));
    Ok(())
}

/// As kubectl chooses the file that it writes to.
fn default_path() -> Option<PathBuf> {
    let listed = std::env::var_os("KUBECONFIG")
        .and_then(|paths| std::env::split_paths(&paths).find(|path| *path != Path::new("")));
    listed.or_else(|| Some(std::env::home_dir()?.join(".kube/config")))
}
