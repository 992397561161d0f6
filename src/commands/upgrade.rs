//! `ooinstall upgrade`

use anyhow::{Context, Result, bail};

use super::App;
use super::change::{ChangeArgs, Outcome, SafetyArgs, Session, State};
use super::project::{Project, Strictness};
use super::releases::{ReleaseSite, Settled};
use crate::config::{Host, Version};
use crate::plan::{Request, Upgrading};
use crate::remote::probe;
use crate::report::Finding;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The version to reach; 1.36 means its newest patch [default: that of an interrupted upgrade, or ask]
    #[arg(long, value_name = "VERSION", group = "target")]
    to: Option<String>,
    /// The newest patch of the present release
    #[arg(short, long, group = "target")]
    latest_minor: bool,
    /// The next release
    #[arg(short, long, group = "target")]
    next_major: bool,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    safety: SafetyArgs,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let mut project = app.load(Strictness::Running)?;
    let target = match choose_target(app, &mut project, args)? {
        Ok(target) => target,
        Err(no_target) => return app.ui.out(&format!("{no_target}; name one with --to.\n")),
    };
    let mut wanted = project.file.config.clone();
    wanted.variant_version = Some(target);
    // The file keeps its version until the upgrade is verified; only the cluster is the target's.
    let upgraded = app.project(project.file.edited(&wanted)?, Strictness::Silent)?;
    let version = Version::parse(upgraded.cluster.version()).context("this variant's versions cannot be compared")?;
    if version.patch.is_none() {
        refuse_by_config(&project, &upgraded, version)?;
    }

    let mut session = Session::open(app, Project { file: project.file, ..upgraded }, &args.change, &[])?;
    let upgrading = if version.patch.is_some() { Upgrading::Outdated } else { Upgrading::All };
    let mut plan = session.plan(Request { upgrading, ..Request::default() }, &args.safety)?;
    if session.carry_out(&plan, "Start the upgrade?")? == Outcome::OnlyShown {
        return Ok(());
    }
    plan.down.clear();
    let is_verified = session.verify(&plan)?;
    if is_verified {
        let mut wanted = session.project.file.config.clone();
        wanted.variant_version = Some(session.cluster.version().to_owned());
        app.save_config(&mut session.project.file, &wanted)?;
    } else {
        app.ui.say("The config keeps its version until `ooinstall upgrade` has verified every node.");
    }
    session.conclude(&plan, &format!("Upgraded to {}", session.cluster.version()), is_verified)
}

/// What an upgrade can reach.
struct Targets {
    /// The newest patch of the present release.
    patch: Option<String>,
    /// The farthest release that one upgrade reaches.
    release: Option<String>,
    /// What to say if there is neither.
    nothing_newer: String,
}

/// The version, or a sentence on why there is none.
fn choose_target(app: &App, project: &mut Project, args: &Args) -> Result<Result<String, String>> {
    let is_by_flag = args.latest_minor || args.next_major;
    let interrupted = State::open(&project.file, false)?.journal.upgrading_to.filter(|_| !is_by_flag);
    let can_look_up = project.variant.profile().releases.is_some();
    if let Some(named) = args.to.clone().or(interrupted) {
        return Ok(Ok(match Version::parse(&named) {
            Some(release) if can_look_up && release.patch.is_none() => {
                at_site(app, project, |site| site.patch_of(release))?.to_string()
            }
            _ => named,
        }));
    }
    if !is_by_flag && !app.ui.is_interactive() {
        bail!(
            Finding::error("no-target", "say which version to upgrade to")
                .fix("pass --to VERSION, --latest-minor or --next-major; without a terminal, also -u")
        );
    }
    let targets = if can_look_up { at_site(app, project, published_targets)? } else { known_targets(project) };
    if is_by_flag {
        return Ok(if args.latest_minor { targets.patch } else { targets.release }.ok_or(targets.nothing_newer));
    }
    let described = [(targets.patch, "the latest patch of this release"), (targets.release, "the next release")];
    let (mut versions, labels): (Vec<_>, Vec<_>) = described
        .into_iter()
        .filter_map(|(version, what)| Some((version.clone()?, format!("{}, {what}", version?))))
        .unzip();
    if versions.is_empty() {
        return Ok(Err(targets.nothing_newer));
    }
    Ok(Ok(versions.swap_remove(app.ui.choose("Upgrade to", &labels)?)))
}

/// Asks through the masters, which also tell what a config without a whole version stands for.
fn at_site<T>(app: &App, project: &mut Project, ask: impl FnOnce(&ReleaseSite) -> Result<T>) -> Result<T> {
    let (remote, profile) = (app.remote()?, project.variant.profile());
    let survey = probe::survey(&remote, &project.cluster.only(Host::is_master), &app.variants)?;
    let running = Settled::as_running(&project.cluster, &profile, &survey);
    project.amend(app, |config| running.write_into(config))?;
    ask(&ReleaseSite { app, remote: &remote, cluster: &project.cluster, profile: &profile, survey: &survey })
}

fn published_targets(site: &ReleaseSite) -> Result<Targets> {
    let present = Version::parse(site.cluster.version()).context("the present version cannot be read")?;
    let newest = |release| {
        let found = site.available(release)?;
        anyhow::Ok(found.filter(|found| *found > present).map(|found| found.to_string()))
    };
    Ok(Targets {
        patch: newest(present)?,
        release: newest(Version { minor: present.minor.saturating_add(1), ..present })?,
        nothing_newer: match site.url().filter(|_| site.can_be_asked()) {
            Some(url) => format!("No newer version than {present} is listed at {url}"),
            None => format!("No newer version than {present} is known, and only Ansible can reach the release site"),
        },
    })
}

fn known_targets(project: &Project) -> Targets {
    let nothing_newer = format!("No newer version than {} is known to this ooinstall", project.cluster.version());
    let Some(present) = Version::parse(project.cluster.version()) else {
        return Targets { patch: None, release: None, nothing_newer };
    };
    let known = || project.variant.profile().versions.iter().filter_map(|text| Some((*text, Version::parse(text)?)));
    let reach = |text| project.variant.rules(text, project.cluster.vars()).map_or(0, |rules| rules.upgrade_reach);
    let patch = known()
        .find(|(_, version)| version.release() == present.release() && (version.patch.is_none() || *version > present));
    let release = known()
        .find(|(text, version)| version.release() > present.release() && version.minor <= present.minor + reach(text));
    Targets {
        patch: patch.map(|(text, _)| text.to_owned()),
        release: release.map(|(text, _)| text.to_owned()),
        nothing_newer,
    }
}

/// Old OpenShift nodes show no version, which leaves only the config to judge by.
fn refuse_by_config(present: &Project, target: &Project, version: Version) -> Result<()> {
    let present = Version::parse(present.cluster.version()).filter(|_| present.file.config.variant_version.is_some());
    Ok(present
        .map_or(Ok(()), |present| crate::plan::check_upgrade_path(present, version, target.cluster.rules()))
        .map_err(|refusal| *refusal)?)
}
