//! The user's inventory, which follows the config, and the one that a single step's playbooks see.

use std::collections::HashSet;
use std::path::{PathBuf, absolute};

use anyhow::Result;

use super::Run;
use crate::config::{Cluster, Host, save};
use crate::plan::Step;
use crate::ui::interrupt::TempSecretPath;
use crate::variants::Operation;

/// Writes the user's inventory: the config as it is saved, with the facts that were found.
pub(crate) fn save(run: &Run) -> Result<()> {
    run.project
        .save_inventory(run.app, &configured(run), &[], run.mode.overwrites_inventory)
        .map(drop)
}

/// The inventory that the step's playbooks are given.
pub(super) fn path_for(run: &Run, step: &Step) -> Result<PathBuf> {
    // An install is of the whole config.
    if step.operation() == Some(Operation::Install) {
        return Ok(absolute(run.project.inventory_path(&step.view.listed))?);
    }
    // Beside the user's, so that the same `group_vars` apply; with no extension, so that it may be
    // INI or YAML.
    let config =
        run.project.file.path.file_name().unwrap_or_default().to_string_lossy().replace('.', "_");
    Ok(absolute(
        run.project.file.inventory_path().with_file_name(format!(".ooinstall-step-{config}")),
    )?)
}

/// Writes that inventory, unless it is the user's own.
pub(super) fn write_for(
    run: &Run,
    step: &Step,
    joining: &[&Host],
) -> Result<Option<TempSecretPath>> {
    if step.operation() == Some(Operation::Install) {
        return Ok(None);
    }
    let file = TempSecretPath::at(path_for(run, step)?);
    let text = run.project.render_inventory(&step.view.listed, joining, None)?;
    if run.project.has_secrets_in(&text) {
        run.app.keep_from_git(file.path())?;
    }
    save::write_private(file.path(), text.as_bytes())?;
    Ok(Some(file))
}

fn configured(run: &Run) -> Cluster {
    let names: HashSet<&str> = run.project.cluster.hosts().iter().map(Host::connect_to).collect();
    let cluster = run.cluster.as_written().only(|host| names.contains(host.connect_to()));
    // During an upgrade the file still has the old version.
    let version = &run.project.file.config.variant_version;
    if cluster.config().variant_version == *version {
        return cluster;
    }
    run.app.amended(&cluster, |config| config.variant_version.clone_from(version))
}
