//! `ooinstall kubeconfig`

mod file;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::app::{App, Strictness};
use crate::config::{Cluster, Endpoint, Host, Value, emit, save, settings};
use crate::plan::running;
use crate::remote::quote;
use crate::report::Finding;
use crate::run::{Mode, Run, unless_refused};
use crate::variants::Access;
use file::{Map, SECTIONS, USUAL_PREFIX, first_of, merged, parse, set, usual_names};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write to this file, with mode 0600, rather than to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add or update a context in your kubeconfig, or in the file of -o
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
    let fetched = fetch(&mut run, &access)?;
    let admin =
        parse(&fetched.text).context("the control-plane host's kubeconfig cannot be read")?;

    let mut endpoint = run.cluster.endpoint().context("the cluster has no control plane")?;
    if names_one_of_several(&run.cluster) {
        let master = &run.cluster.hosts()[fetched.master];
        endpoint = endpoint.at(master);
        app.ui.finding(one_master_note(&run.cluster, master, fetched.is_serving));
    }
    if endpoint.virtual_ip().is_some() && !is_virtual_ip_placed(&run) {
        let finding = Finding::warning(
            "virtual-ip-pending",
            "the cluster does not have its virtual address yet",
        );
        app.ui.finding(finding.fix("this kubeconfig works once `ooinstall apply` has run"));
    }
    let host = endpoint.public_host();
    let chosen_name = args.context.as_deref().or(run.cluster.config().name());
    let name = chosen_name.map_or_else(|| format!("{USUAL_PREFIX}{host}"), str::to_owned);
    let [mut server, user] = [SECTIONS[0], SECTIONS[1]].map(|section| first_of(&admin, section));
    set(&mut server, "server", endpoint.public_url().into());
    let is_in_certificate = [endpoint.virtual_ip(), run.cluster.api_host()].contains(&Some(host));
    if !is_in_certificate && !access.any_address_flags.is_empty() {
        set(&mut server, "tls-server-name", "kubernetes".into());
    }
    let (server, user) = (Value::Map(server), Value::Map(user));

    if args.merge {
        let path = args
            .output
            .clone()
            .or_else(default_path)
            .context("there is no home folder; name a file with -o")?;
        let present = read_present(&path)?;
        // Those that are named after an address of this cluster follow it when that moves.
        let mut names =
            if args.context.is_some() { Vec::new() } else { usual_names(&present, &server) };
        if chosen_name.is_some() || names.is_empty() {
            names.insert(0, name);
        }
        merge_into(app, &path, &present, &names, [&server, &user])?;
        suggest_kubectl(app, args.output.as_deref(), Some(&names[0]));
        return Ok(());
    }
    let text = emit::document(&merged(Map::new(), &name, [&server, &user])?);
    match &args.output {
        Some(path) => write(app, path, &text, args.force),
        None => {
            app.keep_stdout_from_git()?;
            app.ui.out(&text)
        }
    }
}

struct Fetched {
    text: String,
    /// Its place among the hosts.
    master: usize,
    /// Asked only where the kubeconfig will name this master.
    is_serving: bool,
}

fn names_one_of_several(cluster: &Cluster) -> bool {
    cluster.topology().masters > 1
        && cluster.endpoint().is_some_and(Endpoint::has_no_shared_address)
}

fn is_virtual_ip_placed(run: &Run) -> bool {
    let products =
        run.survey.values().flatten().filter_map(|facts| facts.installed(run.profile.family));
    let mut kept = products.filter_map(|product| product.virtual_ip.as_ref());
    kept.any(|kept| Some(kept.address) == run.cluster.virtual_ip())
}

fn one_master_note(cluster: &Cluster, master: &Host, is_serving: bool) -> Finding {
    let name = master.connect_to();
    let finding = if is_serving {
        Finding::note(
            "one-master",
            format!("this kubeconfig names {name} alone, and fails while that host is down"),
        )
    } else {
        Finding::warning(
            "one-master",
            format!("no API server is ready; this kubeconfig names {name}"),
        )
    };
    let virtual_ip = cluster.rules().variable_for(settings::VIRTUAL_IP);
    let virtual_ip = virtual_ip.map(|key| format!("`{key}` or ")).unwrap_or_default();
    finding.fix(format!(
        "fetched again, it names a healthy one; {virtual_ip}a `master_lb` host gives one address for all"
    ))
}

/// Asks one master at a time, so that a dead one further down the list costs no wait.
fn fetch(run: &mut Run, access: &Access) -> Result<Fetched> {
    let (cluster, family, mut reasons) = (&run.cluster, run.profile.family, Vec::new());
    let mut last_resort = None;
    for master in cluster.masters() {
        run.survey.extend(run.survey_of(&cluster.only(|host| host.index == master.index))?);
        unless_refused(running::refuse_foreign([master], &run.survey, family))?;
        let api = run.api(access, cluster);
        match api.admin_kubeconfig(master) {
            Ok(text) => {
                let is_serving = !names_one_of_several(cluster) || api.is_serving(master);
                let fetched = Fetched { text, master: master.index, is_serving };
                if is_serving {
                    return Ok(fetched);
                }
                last_resort.get_or_insert(fetched);
            }
            Err(why) => reasons.push(format!("{}: {why}", master.connect_to())),
        }
    }
    if let Some(fetched) = last_resort {
        return Ok(fetched);
    }
    unless_refused(running::require_installed(cluster, &run.survey, family))?;
    bail!(
        Finding::error(
            "no-kubeconfig",
            format!("no control-plane host gave its kubeconfig\n{}", reasons.join("\n"))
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
        app.back_up(path)?;
    }
    app.keep_from_git(path)?;
    save::write_private(path, text.as_bytes())?;
    app.ui.say(&format!("Wrote {}", path.display()));
    suggest_kubectl(app, Some(path), None);
    Ok(())
}

fn read_present(path: &Path) -> Result<Map> {
    let text = if path.exists() { std::fs::read_to_string(path) } else { Ok(String::new()) };
    text.map_err(Into::into)
        .and_then(|text| parse(&text))
        .with_context(|| format!("cannot read {}, so it is left alone", path.display()))
}

fn merge_into(
    app: &App,
    path: &Path,
    present: &Map,
    names: &[String],
    entries: [&Value; 2],
) -> Result<()> {
    let wanted =
        names.iter().try_fold(present.clone(), |file, name| merged(file, name, entries))?;
    app.keep_from_git(path)?;
    if wanted != *present {
        if !present.is_empty() {
            app.ui.say(&format!("The old file is now {}", app.back_up(path)?.display()));
        }
        save::write_private(path, emit::document(&wanted).as_bytes())?;
    }
    let (name, server) =
        (&names[0], entries[0].get("server").and_then(Value::as_str).unwrap_or_default());
    app.ui.say(&format!("{} has the context {name}, at {server}", path.display()));
    Ok(())
}

/// As kubectl chooses the file that it writes to.
fn default_path() -> Option<PathBuf> {
    let listed = std::env::var_os("KUBECONFIG")
        .and_then(|paths| std::env::split_paths(&paths).find(|path| *path != Path::new("")));
    listed.or_else(|| Some(std::env::home_dir()?.join(".kube/config")))
}

fn suggest_kubectl(app: &App, file: Option<&Path>, context: Option<&str>) {
    let file = file.map(|file| format!(" --kubeconfig {}", quote(&file.to_string_lossy())));
    let context = context.map(|name| format!(" --context {}", quote(name)));
    let (file, context) = (file.unwrap_or_default(), context.unwrap_or_default());
    app.ui.next_line(&format!("kubectl{file}{context} get nodes"));
}
