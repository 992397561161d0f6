//! Which version an upgrade goes to.

use anyhow::{Context, Result, bail};

use crate::app::{App, Project};
use crate::config::{Host, Version};
use crate::observed::Live;
use crate::report::Finding;
use crate::run::releases::{ReleaseSite, Settled};
use crate::run::{self, Mode, Run};

#[derive(clap::Args)]
pub(super) struct TargetArgs {
    /// The version to reach; 1.36 means its newest patch [default: that of an interrupted upgrade,
    /// or ask]
    #[arg(long, value_name = "VERSION", group = "target")]
    to: Option<String>,
    /// The newest patch of the running minor version, as from 1.36.1 to 1.36.4
    #[arg(short, long, group = "target", alias = "latest-minor")]
    latest_patch: bool,
    /// The next minor version, as from 1.36 to 1.37
    #[arg(short, long, group = "target", alias = "next-major")]
    next_minor: bool,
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
pub(super) fn choose<'a>(
    app: &'a App,
    project: &mut Project<'a>,
    args: &TargetArgs,
) -> Result<Result<String, String>> {
    let is_by_flag = args.latest_patch || args.next_minor;
    let interrupted =
        if is_by_flag || args.to.is_some() { None } else { interrupted_upgrade(app, project)? };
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
            Finding::error("no-target", "say which version to upgrade to").fix(
                "pass --to VERSION, --latest-patch or --next-minor; without a terminal, also -u"
            )
        );
    }
    let targets = if can_look_up {
        at_site(app, project, published_targets)?
    } else {
        known_targets(project)
    };
    if is_by_flag {
        return Ok(if args.latest_patch { targets.patch } else { targets.release }
            .ok_or(targets.nothing_newer));
    }
    let described =
        [(targets.patch, "the latest patch"), (targets.release, "the next minor version")];
    let (mut versions, labels): (Vec<_>, Vec<_>) = described
        .into_iter()
        .filter_map(|(version, what)| Some((version.clone()?, format!("{}, {what}", version?))))
        .unzip();
    if versions.is_empty() {
        return Ok(Err(targets.nothing_newer));
    }
    Ok(Ok(versions.swap_remove(app.ui.choose("Upgrade to", &labels)?)))
}

/// The version of an upgrade that did not finish, from whichever machine it was started.
fn interrupted_upgrade<'a>(app: &'a App, project: &Project<'a>) -> Result<Option<String>> {
    let mut run = look_at_masters(app, project)?;
    // The run proper says what is wrong with the record.
    run::recall(&mut run);
    run::take_in(&mut run, &Live::unasked());
    Ok(run.memory.record.upgrading_to)
}

/// Asks through the masters, which also tell what a config without a whole version stands for.
fn at_site<'a, T>(
    app: &'a App,
    project: &mut Project<'a>,
    ask: impl FnOnce(&ReleaseSite) -> Result<T>,
) -> Result<T> {
    let mut run = look_at_masters(app, project)?;
    let running = Settled::as_running(&project.cluster, &run.profile, &run.survey);
    project.amend(app, |config| running.write_into(config))?;
    run.set_cluster(project.cluster.clone());
    ask(&ReleaseSite::of(&run))
}

fn look_at_masters<'a>(app: &'a App, project: &Project<'a>) -> Result<Run<'a>> {
    let masters = Project {
        file: project.file.clone(),
        variant: project.variant,
        cluster: project.cluster.only(Host::is_master),
    };
    let mut run = Run::new(app, masters, Mode::LOOKING)?;
    run.survey = run.survey_of(&run.cluster)?;
    Ok(run)
}

fn published_targets(site: &ReleaseSite) -> Result<Targets> {
    let present =
        Version::parse(site.cluster.version()).context("the present version cannot be read")?;
    let newest = |release| {
        let found = site.available(release)?;
        anyhow::Ok(found.filter(|found| *found > present).map(|found| found.to_string()))
    };
    Ok(Targets {
        patch: newest(present)?,
        release: newest(Version { minor: present.minor.saturating_add(1), ..present })?,
        nothing_newer: match site.url() {
            Some(url) if site.can_be_asked() => {
                format!("No newer version than {present} is listed at {url}")
            }
            _ => format!(
                "No newer version than {present} is known, and only Ansible can reach the release site"
            ),
        },
    })
}

fn known_targets(project: &Project) -> Targets {
    let nothing_newer =
        format!("No newer version than {} is known to this ooinstall", project.cluster.version());
    let Some(present) = Version::parse(project.cluster.version()) else {
        return Targets { patch: None, release: None, nothing_newer };
    };
    let known = || {
        project
            .variant
            .profile()
            .versions
            .iter()
            .filter_map(|text| Some((*text, Version::parse(text)?)))
    };
    let reach = |text| {
        project.variant.rules(text, project.cluster.vars()).map_or(0, |rules| rules.upgrade_reach)
    };
    let patch = known().find(|(_, version)| {
        version.release() == present.release() && (version.patch.is_none() || *version > present)
    });
    let release = known().find(|(text, version)| {
        version.release() > present.release() && version.minor <= present.minor + reach(text)
    });
    Targets {
        patch: patch.map(|(text, _)| text.to_owned()),
        release: release.map(|(text, _)| text.to_owned()),
        nothing_newer,
    }
}
