//! `ooinstall upgrade`

use anyhow::{Context, Result, bail};

use super::App;
use super::change::{ChangeArgs, Outcome, SafetyArgs, Session, State};
use super::project::{Project, Strictness};
use crate::config::Version;
use crate::plan::{Request, Upgrading};
use crate::report::Finding;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The version to reach [default: that of an interrupted upgrade, or ask]
    #[arg(long, value_name = "VERSION", group = "target")]
    to: Option<String>,
    /// The newest known patch of the present release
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
    let project = app.load(Strictness::Running)?;
    let Some(target) = choose_target(app, &project, args)? else {
        return app.ui.out(&format!(
            "No newer version than {} is known to this ooinstall; name one with --to.\n",
            project.cluster.version()
        ));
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
        wanted.variant_version = Some(session.cluster.version().to_owned());
        app.save_config(&mut session.project.file, &wanted)?;
    } else {
        app.ui.say("The config keeps its version until `ooinstall upgrade` has verified every node.");
    }
    session.conclude(&plan, &format!("Upgraded to {}", session.cluster.version()), is_verified)
}

fn choose_target(app: &App, project: &Project, args: &Args) -> Result<Option<String>> {
    let (patch, release) = known_targets(project);
    let interrupted = State::open(&project.file, false)?.journal.upgrading_to;
    match &args.to {
        Some(version) => Ok(Some(version.clone())),
        None if args.latest_minor => Ok(patch),
        None if args.next_major => Ok(release),
        None if interrupted.is_some() => Ok(interrupted),
        None if !app.ui.is_interactive() => {
            bail!(
                Finding::error("no-target", "say which version to upgrade to")
                    .fix("pass --to VERSION, --latest-minor or --next-major; without a terminal, also -u")
            )
        }
        None => {
            let described = [(patch, "the latest patch of this release"), (release, "the next release")];
            let (versions, labels): (Vec<_>, Vec<_>) = described
                .into_iter()
                .filter_map(|(version, what)| Some((version.clone()?, format!("{}, {what}", version?))))
                .unzip();
            if versions.is_empty() {
                Ok(None)
            } else {
                Ok(versions.into_iter().nth(app.ui.choose("Upgrade to", &labels)?))
            }
        }
    }
}

/// The newest patch of the present release, and the farthest release that one upgrade reaches.
fn known_targets(project: &Project) -> (Option<String>, Option<String>) {
    let Some(present) = Version::parse(project.cluster.version()) else { return (None, None) };
    let known = || project.variant.profile().versions.iter().filter_map(|text| Some((*text, Version::parse(text)?)));
    let reach = |text| project.variant.rules(text, project.cluster.vars()).map_or(0, |rules| rules.upgrade_reach);
    let patch = known()
        .find(|(_, version)| version.release() == present.release() && (version.patch.is_none() || *version > present));
    let release = known()
        .find(|(text, version)| version.release() > present.release() && version.minor <= present.minor + reach(text));
    (patch.map(|(text, _)| text.to_owned()), release.map(|(text, _)| text.to_owned()))
}

/// Old OpenShift nodes show no version, which leaves only the config to judge by.
fn refuse_by_config(present: &Project, target: &Project, version: Version) -> Result<()> {
    let present = Version::parse(present.cluster.version()).filter(|_| present.file.config.variant_version.is_some());
    Ok(present
        .map_or(Ok(()), |present| crate::plan::check_upgrade_path(present, version, target.cluster.rules()))
        .map_err(|refusal| *refusal)?)
}
