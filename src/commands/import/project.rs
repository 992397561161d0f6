//! Finds the folders whose `group_vars` and `host_vars` apply to an inventory. Ansible reads those
//! beside it, and over them those beside the playbook.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;

use super::files::read_source;
use crate::app::{App, shortened};
use crate::config::save;
use crate::remote::ansible::VARIABLE_FOLDERS;
use crate::remote::quote;
use crate::report::Finding;

/// How far above its inventory a project's top is looked for.
const MOST_LEVELS: usize = 4;

/// The inventory's own folder, and then the playbook's if that is another.
pub(super) fn variable_folders(
    app: &App,
    inventory: &Path,
    named: Option<&Path>,
) -> Result<Vec<PathBuf>> {
    let beside = save::folder_of(inventory);
    let own =
        fs::canonicalize(beside).with_context(|| format!("cannot read {}", beside.display()))?;
    let playbooks = match named {
        Some(named) => {
            let message = format!("--playbook-dir: there is no folder {}", named.display());
            ensure!(named.is_dir(), Finding::error("no-folder", message));
            Some(fs::canonicalize(named)?)
        }
        None => find_playbook_folder(app, &own),
    };
    let playbooks = playbooks.filter(|folder| *folder != own).map(|folder| shortened(&folder));
    Ok([beside.to_owned()].into_iter().chain(playbooks).collect())
}

/// Says which one it takes, and names each other that has variables.
fn find_playbook_folder(app: &App, inventory_folder: &Path) -> Option<PathBuf> {
    let above = folders_up_to_top(inventory_folder);
    let projects: Vec<&Path> = above.iter().copied().filter(|folder| is_project(folder)).collect();
    let subfolders = projects.iter().flat_map(|project| entries(project));
    let with_playbooks: Vec<PathBuf> = subfolders
        .filter(|folder| !above.contains(&folder.as_path()))
        .filter(|folder| has_variables(folder) && has_playbook(folder))
        .collect();

    let nearest = projects.iter().find(|project| has_variables(project));
    let taken = match (nearest, with_playbooks.as_slice()) {
        (Some(project), _) => Some(project.to_path_buf()),
        (None, [only]) if only.ends_with("playbooks") || only.ends_with("playbook") => {
            Some(only.clone())
        }
        (None, _) => None,
    };
    if let Some(folder) = taken.as_deref().filter(|folder| *folder != inventory_folder) {
        let message = format!("the project's own variables are read too: {}", named(folder));
        let fix = "if your playbook is in another folder, name that with --playbook-dir";
        app.ui.finding(Finding::note("project-variables", message).fix(fix));
    }

    let working_folder = std::env::current_dir().ok().filter(|folder| is_project(folder));
    let others = above.iter().map(|folder| folder.to_path_buf());
    let others: IndexSet<PathBuf> = others.chain(with_playbooks).chain(working_folder).collect();
    for folder in others.iter().filter(|folder| has_variables(folder)) {
        if folder != inventory_folder && Some(folder) != taken.as_ref() {
            let message = format!("these variables are not read: {}", named(folder));
            let fix = format!(
                "if your playbook is beside them, import again with `--playbook-dir {}`",
                quote(&shortened(folder).to_string_lossy())
            );
            app.ui.finding(Finding::warning("unread-folder", message).fix(fix));
        }
    }
    taken
}

/// The folder itself comes first. Nothing above a repository or the home folder is its project.
fn folders_up_to_top(folder: &Path) -> Vec<&Path> {
    let home = std::env::home_dir();
    let mut folders = Vec::new();
    // Anyone can put variables into a folder like /tmp.
    let is_private = |above: &&Path| above.metadata().is_ok_and(|own| own.mode() & 0o002 == 0);
    for above in folder.ancestors().take(MOST_LEVELS + 1).take_while(is_private) {
        folders.push(above);
        // A submodule has a file of this name, and may well be only the inventories.
        if above.join(".git").is_dir() || Some(above) == home.as_deref() {
            break;
        }
    }
    folders
}

fn is_project(folder: &Path) -> bool {
    ["ansible.cfg", "roles"].iter().any(|name| folder.join(name).exists())
        || folder.join(".git").is_dir()
        || has_variables(folder) && has_playbook(folder)
        || has_playbook(&folder.join("playbooks"))
}

fn has_variables(folder: &Path) -> bool {
    VARIABLE_FOLDERS.iter().any(|name| folder.join(name).is_dir())
}

/// A playbook is a list of plays, which an inventory or a file of variables is not.
fn has_playbook(folder: &Path) -> bool {
    let is_play = |line: &str| {
        let key = line.strip_prefix("- ").or(line.strip_prefix("  ")).unwrap_or_default();
        key.starts_with("hosts:") || key.contains("import_playbook:")
    };
    let is_playbook =
        |text: &str| text.lines().any(|line| line.starts_with("- ")) && text.lines().any(is_play);
    entries(folder)
        .iter()
        .filter(|path| path.extension().is_some_and(|kind| kind == "yml" || kind == "yaml"))
        .any(|path| path.is_file() && read_source(path).is_ok_and(|file| is_playbook(&file.text)))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn named(folder: &Path) -> String {
    let present = VARIABLE_FOLDERS.iter().map(|name| folder.join(name)).filter(|own| own.is_dir());
    present.map(|own| shortened(&own).display().to_string()).collect::<Vec<_>>().join(" and ")
}
