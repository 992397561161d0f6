//! `ooinstall kubeconfig`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::project::Strictness;
use super::{App, status};
use crate::config::{Cluster, Fact, Value, emit, names, save, yaml};
use crate::remote::{Api, probe};
use crate::report::Finding;

const SECTIONS: [(&str, &str); 3] = [("clusters", "cluster"), ("users", "user"), ("contexts", "context")];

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

type Map = Vec<(Value, Value)>;

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load(Strictness::Running)?;
    let cluster = &project.cluster;
    let access = status::access(project.variant, cluster)?;
    let admin = parse(&fetch(app, cluster, &access)?).context("the master's kubeconfig cannot be read")?;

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
fn fetch(app: &App, cluster: &Cluster, access: &crate::variants::Access) -> Result<String> {
    let remote = app.remote()?;
    let mut reasons = Vec::new();
    for master in cluster.masters() {
        let survey = probe::survey(&remote, &cluster.with_hosts(|hosts| *hosts = vec![master.clone()]), &app.variants)?;
        match (Api { remote: &remote, access, cluster, survey: &survey }).admin_kubeconfig(master) {
            Ok(text) => return Ok(text),
            Err(why) => reasons.push(format!("{}: {why}", master.connect_to())),
        }
    }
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

/// Adds a cluster, a user and a context of one name. They replace only an earlier set of ours for
/// the same server, as after a reinstall.
fn merged(mut file: Map, name: &str, entries: [Value; 3]) -> Result<Map> {
    let is_ours = |item: &Value| item.get("name").and_then(Value::as_str) == Some(name);
    let items = |file: &Map, section: &str| match Value::Map(file.clone()).get(section) {
        Some(Value::List(items)) => items.clone(),
        _ => Vec::new(),
    };
    let earlier = SECTIONS
        .map(|(section, key)| items(&file, section).into_iter().find(is_ours).and_then(|item| item.get(key).cloned()));
    let is_same_cluster = earlier[0].as_ref().is_some_and(|cluster| cluster.get("server") == entries[0].get("server"))
        && earlier[2].as_ref().is_some_and(|context| context.get("user") == entries[2].get("user"));
    if earlier.iter().any(Option::is_some) && !is_same_cluster {
        bail!(
            Finding::error("name-taken", format!("the kubeconfig already has something else called `{name}`"))
                .fix("choose another name with --context")
        );
    }
    set(&mut file, "apiVersion", "v1".into());
    set(&mut file, "kind", "Config".into());
    // An earlier context stays as it is, with the namespace that the user gave it.
    for ((section, key), entry) in SECTIONS.into_iter().zip(entries).take(if is_same_cluster { 2 } else { 3 }) {
        let (mut items, item) = (items(&file, section), Value::map([("name", name.into()), (key, entry)]));
        match items.iter().position(is_ours) {
            Some(at) => items[at] = item,
            None => items.push(item),
        }
        set(&mut file, section, Value::List(items));
    }
    if Value::Map(file.clone()).get("current-context").and_then(Value::as_str).is_none_or(str::is_empty) {
        set(&mut file, "current-context", name.into());
    }
    Ok(file)
}

fn parse(text: &str) -> Result<Map> {
    match yaml::parse(text, &mut Vec::new())
        .and_then(|root| root.to_value())
        .map_err(|finding| anyhow::anyhow!("{finding}"))?
    {
        Value::Map(pairs) => Ok(pairs),
        Value::Null => Ok(Map::new()),
        _ => bail!("it is not a kubeconfig"),
    }
}

fn first_of(file: &Map, (section, key): (&str, &str)) -> Map {
    match Value::Map(file.clone()).get(section) {
        Some(Value::List(items)) => match items.first().and_then(|item| item.get(key)) {
            Some(Value::Map(pairs)) => pairs.clone(),
            _ => Map::new(),
        },
        _ => Map::new(),
    }
}

fn set(map: &mut Map, key: &str, value: Value) {
    match map.iter_mut().find(|(name, _)| name.as_str() == Some(key)) {
        Some((_, present)) => *present = value,
        None => map.push((key.into(), value)),
    }
}

/// As kubectl chooses the file that it writes to.
fn default_path() -> Option<PathBuf> {
    let listed = std::env::var_os("KUBECONFIG")
        .and_then(|paths| std::env::split_paths(&paths).find(|path| *path != Path::new("")));
    listed.or_else(|| Some(std::env::home_dir()?.join(".kube/config")))
}
