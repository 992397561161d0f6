//! `ooinstall scaleup`

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::change_args::{ChangeArgs, SafetyArgs};
use crate::app::{App, Project, Strictness};
use crate::config::settings::SSH_USER;
use crate::config::{
    Cluster, Host, NODE_TAINTS, Role, Taint, Topology, Value, names, range, typed,
};
use crate::plan::{Adding, ChangeKind, Plan, Request};
use crate::prompts;
use crate::report::Finding;
use crate::run::{self, CommandWording, Run};

const WORDING: CommandWording = CommandWording {
    command: "scaleup",
    question: "Add these hosts?",
    name_to_type: None,
    done: "Added",
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Names, addresses or ranges [default: those in the config that are not in the cluster]
    #[arg(value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<String>,
    /// Add them to the control plane, not as workers
    #[arg(long)]
    control_plane: bool,
    /// Give them this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "hosts")]
    label: Vec<String>,
    /// Give them this taint; may be repeated
    #[arg(long, value_name = "KEY=VALUE:EFFECT", requires = "hosts")]
    taint: Vec<String>,
    /// Give them this role too, which the config declares; may be repeated
    #[arg(long, value_name = "ROLE", requires = "hosts")]
    role: Vec<String>,
    /// Also add a load balancer in front of the control plane
    #[arg(long, value_name = "HOST")]
    lb: Option<String>,
    /// That balancer exists already, and is never contacted
    #[arg(long, requires = "lb")]
    lb_preconfigured: bool,
    /// Write the config and the inventory, contact nothing, and stop
    #[arg(long, conflicts_with = "dry_run")]
    gen_inventory: bool,
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    safety: SafetyArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let mut project = app.load_to_change(args.change.dry_run)?;
    let mut entries = typed_entries(args)?;
    if entries.is_empty() && !args.gen_inventory {
        let mut run = Run::new(app, project, args.change.mode())?;
        let (plan, live) = run::plan_change(
            &mut run,
            Request { adding: Adding::Missing, ..args.safety.request() },
        )?;
        if !plan.steps.is_empty() || !plan.holds.is_empty() || !app.ui.is_interactive() {
            return run::confirm_and_run(&mut run, &plan, &live, &wording_for(&plan));
        }
        app.ui.say("Every host of the config is in the cluster.");
        project = run.project;
    }
    if entries.is_empty() {
        if !app.ui.is_interactive() {
            bail!(
                Finding::error(
                    "no-hosts",
                    "without contacting the cluster, there is no telling which hosts are new"
                )
                .fix("name them: `ooinstall scaleup HOST... --gen-inventory`")
            );
        }
        entries = prompts::ask_new_hosts(&app.ui, &project.cluster, args.control_plane)?;
    }

    let (mut project, joining) = extended(app, project, entries)?;
    if args.gen_inventory {
        let wanted = project.file.config.clone();
        let hosts: Vec<&Host> = project
            .cluster
            .hosts()
            .iter()
            .filter(|host| joining.contains(host.connect_to()))
            .collect();
        project.generate_inventory(app, &hosts, args.change.mode().overwrites_inventory)?;
        return app.save_config(&mut project.file, &wanted);
    }
    let mut run = Run::new(app, project, args.change.mode())?;
    let (plan, live) = run::plan_change(
        &mut run,
        Request { adding: Adding::Only(joining), ..args.safety.request() },
    )?;
    run::confirm_and_run(&mut run, &plan, &live, &wording_for(&plan))
}

/// What is left to mend need not be a host to add.
fn wording_for(plan: &Plan) -> CommandWording<'static> {
    if plan.hosts(ChangeKind::Added).next().is_some() {
        return WORDING;
    }
    CommandWording { question: "Apply these changes?", done: "Applied", ..WORDING }
}

fn typed_entries(args: &Args) -> Result<Vec<Host>> {
    let roles = if args.control_plane { vec![Role::Master, Role::Node] } else { vec![Role::Node] };
    let named = args
        .hosts
        .iter()
        .map(|text| (text, roles.clone(), false))
        .chain(args.lb.iter().map(|text| (text, vec![Role::Balancer], args.lb_preconfigured)));
    let entry = |(text, roles, preconfigured): (&String, Vec<Role>, bool)| {
        let mut host = typed::host(text, &roles).map_err(|finding| *finding)?;
        host.preconfigured = preconfigured;
        Ok(host)
    };
    let mut entries: Vec<Host> = named.map(entry).collect::<Result<_>>()?;
    for host in entries.iter_mut().take(args.hosts.len()) {
        describe(host, args)?;
    }
    Ok(entries)
}

fn describe(host: &mut Host, args: &Args) -> Result<()> {
    for role in args.role.iter().map(|name| Role::named(name)) {
        if !matches!(role, Role::Custom(_)) {
            let finding =
                Finding::error("unknown-role", format!("--role does not take `{}`", role.name()));
            bail!(
                finding
                    .fix("it names a role of your own; --control-plane and --lb give the others")
            );
        }
        if !host.has(&role) {
            host.roles.push(role);
        }
    }
    for label in &args.label {
        let (key, value) = label.split_once('=').unwrap_or((label, ""));
        names::label(key, value).map_err(|finding| *finding)?;
        host.labels.retain(|(earlier, _)| earlier != key);
        host.labels.push((key.to_owned(), value.to_owned()));
    }
    if !args.taint.is_empty() {
        let read = |text: &String| Taint::parse(text).map(|taint| taint.to_string());
        let taints: Result<Vec<_>, _> = args.taint.iter().map(read).collect();
        host.vars.set(NODE_TAINTS, Value::list(taints.map_err(|finding| *finding)?));
    }
    Ok(())
}

/// The project with the entries in its config, not yet saved, and the `connect_to` of each host
/// that they name. A host that is there already is only picked, so a failed run can be repeated as
/// typed.
fn extended<'a>(
    app: &'a App,
    project: Project<'a>,
    entries: Vec<Host>,
) -> Result<(Project<'a>, HashSet<String>)> {
    let cluster = &project.cluster;
    let known = cluster.by_name();
    let masters_are_etcd = Topology::masters_are_the_etcd_hosts(cluster.hosts());
    let mut config = project.file.config.clone();
    let mut joining = HashSet::new();
    for mut entry in entries {
        if entry.is_master() && masters_are_etcd && !entry.has(&Role::Etcd) {
            entry.roles.push(Role::Etcd);
        }
        let mut new_names = Vec::new();
        for name in range::expand(entry.connect_to()) {
            match known.get(&name.to_ascii_lowercase()) {
                Some(host) if !is_described_by(&entry, host, cluster) => {
                    let finding = Finding::error(
                        "cannot-change",
                        format!(
                            "{name} is in the config already, with other roles, labels or taints, or another login or port"
                        ),
                    );
                    bail!(finding.fix(format!(
                        "name it as the config does, or run `ooinstall remove {name}` first"
                    )));
                }
                Some(host) => {
                    joining.insert(host.connect_to().to_owned());
                }
                None => new_names.push(name),
            }
        }
        if entry.vars.get(SSH_USER).and_then(Value::as_str) == cluster.usual_user() {
            entry.vars.remove(SSH_USER);
        }
        for connect_to in range::compress(new_names.iter().map(String::as_str)) {
            let mut host = entry.clone();
            host.connect_to = connect_to;
            config.hosts.push(host);
        }
        joining.extend(new_names);
    }
    let adds_masters = config.hosts[project.file.config.hosts.len()..].iter().any(Host::is_master);
    Ok((
        app.project(
            project.file.edited(&config)?,
            if adds_masters { Strictness::Errors } else { Strictness::Silent },
        )?,
        joining,
    ))
}

/// A bare name picks any host; whatever else was asked for must be the host's.
fn is_described_by(entry: &Host, host: &Host, cluster: &Cluster) -> bool {
    let root = Value::from(Cluster::DEFAULT_USER);
    let value_of = |name: &str| match name {
        SSH_USER => cluster.user_of(host).or(Some(&root)),
        name => host.vars.get(name),
    };
    let has_role =
        |role: &Role| host.roles.iter().any(|own| own.name().eq_ignore_ascii_case(role.name()));
    let mut asked = entry.roles.iter().filter(|role| !matches!(role, Role::Node | Role::Etcd));
    asked.all(has_role)
        && entry.labels.iter().all(|label| host.labels.contains(label))
        && entry.vars.iter().all(|(name, value)| value_of(name) == Some(value))
}
