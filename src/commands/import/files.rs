//! The user's inventory, and its files of variables.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::app::variable_files;
use crate::config::MAX_BYTES;
use crate::import::Listing;
use crate::remote::ansible::VARIABLE_FOLDERS;
use crate::report::{Finding, Source};

pub(super) fn read_source(path: &Path) -> Result<Source> {
    let name = path.display();
    let refuse = |id, what: &str, fix: &str| {
        Err(Finding::error(id, format!("{name} {what}")).fix(fix).into())
    };
    if path.is_dir() {
        return refuse(
            "not-a-file",
            "is a folder",
            "name the inventory file in it; group_vars beside that are read too",
        );
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    ensure!(
        read.with_context(|| format!("cannot read {name}"))? as u64 <= MAX_BYTES,
        "{name} is over the limit of 32 MiB"
    );
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let mut content = text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    if text.starts_with("#!")
        || bytes.starts_with(b"\x7fELF")
        || content.clone().any(|line| line.starts_with("plugin:"))
    {
        let fix = format!(
            "save its hosts with `ansible-inventory -i {name} --list > saved.json`, and import that"
        );
        return refuse(
            "dynamic-inventory",
            "is a script or a plugin's config, which import never runs",
            &fix,
        );
    }
    if content.any(|line| {
        line.contains('\0') || is_malformed && line.contains(char::REPLACEMENT_CHARACTER)
    }) {
        return refuse("encoding", "is not UTF-8 text", "save it as UTF-8");
    }
    Ok(Source::new(name.to_string(), text))
}

/// The files in `group_vars` and `host_vars`, for findings to point into. Ansible judges them.
pub(super) fn variable_files(beside: &Path) -> Vec<Source> {
    variable_files::paths(beside).iter().filter_map(|path| read_source(path).ok()).collect()
}

/// Files in `group_vars` that miss their group by a `-` or a capital.
pub(super) fn unread_variables(beside: &Path, listing: &Listing) -> Vec<Finding> {
    let entries = fs::read_dir(beside.join(VARIABLE_FOLDERS[0])).into_iter().flatten().flatten();
    let unread = |entry: fs::DirEntry| {
        let name = entry.path().file_stem()?.to_str()?.to_owned();
        if listing.has_group(&name) {
            return None;
        }
        let meant = listing.group_like(&name)?;
        let message = format!(
            "Ansible does not read {}, since the group is called `{meant}`",
            entry.path().display()
        );
        Some(
            Finding::warning("wrong-group", message)
                .fix("if its variables should apply, rename it and import again"),
        )
    };
    entries.filter_map(unread).collect()
}
