//! The files in `group_vars` and `host_vars` beside an inventory.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{App, ansible};
use crate::config::yaml::{self, Kind};
use crate::config::{Cluster, ConfigFile, Evaluation, Host, Value};
use crate::inventory::Inventory;
use crate::remote::ansible::VARIABLE_FOLDERS;
use crate::report::{Finding, Source, Span};
use crate::variants::{EngineVariables, Variant};

/// A group's folder may have folders of its own; this also ends a loop of links.
const DEPTH: usize = 4;

pub(super) struct VariableFile {
    source: Source,
    /// The group or the host that it is for.
    owner: String,
    is_for_group: bool,
    /// `None` if only Ansible can read it.
    pub variables: Option<Vec<(String, Value, Span)>>,
}

/// Those that Ansible would read.
pub(crate) fn paths(beside: &Path) -> Vec<PathBuf> {
    let paths = VARIABLE_FOLDERS.iter().flat_map(|name| files_below(&beside.join(name), DEPTH));
    let is_read = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !name.starts_with('.')
            && !name.ends_with('~')
            && (path.extension().is_none() || has_yaml_ending(path))
    };
    // A host's own name may look like one with an ending.
    let is_of_host = |path: &PathBuf| path.parent() == Some(&beside.join(VARIABLE_FOLDERS[1]));
    paths.filter(|path| is_read(path) || is_of_host(path)).collect()
}

/// Those that are for one of the cluster's hosts.
pub(super) fn read(beside: &Path, cluster: &Cluster, inventory: &Inventory) -> Vec<VariableFile> {
    let files = paths(beside).into_iter().filter_map(|path| VariableFile::read(beside, &path));
    files.filter(|file| !file.hosts(cluster, inventory).is_empty()).collect()
}

impl App {
    /// For a key that counts only in the config.
    pub fn refuse_in_variable_files(
        &self,
        file: &ConfigFile,
        key: &str,
        refusal: &Finding,
    ) -> Result<()> {
        let folder = ansible::inventory_folder(file)?;
        for own in paths(&folder).iter().filter_map(|path| VariableFile::read(&folder, path)) {
            if let Some((.., span)) = own.variables.iter().flatten().find(|(name, ..)| name == key)
            {
                self.report(&[refusal.clone().at(*span)], &own.source, &own.source.name)?;
            }
        }
        Ok(())
    }

    /// Each value in those files that would overrule the config, with the file that it points into.
    pub fn contradictions(
        &self,
        file: &ConfigFile,
        variant: &dyn Variant,
        cluster: &Cluster,
    ) -> Result<(Vec<Finding>, Source)> {
        let mut findings = Vec::new();
        let mut sources = file.source.clone();
        let folder = ansible::inventory_folder(file)?;
        let Some(engine) = variant.profile().engine.filter(|_| !paths(&folder).is_empty()) else {
            return Ok((findings, sources));
        };
        let inventory = variant.inventory(cluster, &[]);
        for own in read(&folder, cluster, &inventory) {
            let start = sources.text.len() + 1;
            let found = own.contradictions(cluster, &inventory, engine.variables());
            if !found.is_empty() {
                sources.append(&own.source);
            }
            findings.extend(
                found.into_iter().map(|(name, span)| contradiction(name).at(span.after(start))),
            );
        }
        Ok((findings, sources))
    }
}

pub(super) fn contradiction(name: &str) -> Finding {
    let message = format!("`{name}` is set outside the config too, to another value");
    Finding::error("second-source", message).about(name).fix("set it only in the config")
}

/// What the config gives this host, or ooinstall derives. `None` if it may come from outside.
pub(super) fn own_value(
    inventory: &Inventory,
    host: &Host,
    name: &str,
    variables: &EngineVariables,
) -> Option<Value> {
    let default = || {
        let default = variables.defaults.iter().find(|(own, _)| *own == name);
        default.map_or(Value::Null, |(_, text)| Value::from_plain(text))
    };
    let own = inventory.value_for(host, name).cloned();
    own.or_else(|| variables.only_in_config.contains(&name).then(default))
}

/// `6443` is `"6443"`, and the order of a map's keys means nothing.
pub(super) fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(own), Value::Map(other)) => {
            let is_in_other = |(key, value): &(Value, Value)| {
                other.iter().any(|(name, theirs)| is_same(key, name) && is_same(value, theirs))
            };
            own.len() == other.len() && own.iter().all(is_in_other)
        }
        (Value::List(own), Value::List(other)) => {
            own.len() == other.len() && own.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        _ => a == b || a.as_str().is_some() && a.as_str() == b.as_str(),
    }
}

impl VariableFile {
    fn read(beside: &Path, path: &Path) -> Option<Self> {
        let mut parts = path.strip_prefix(beside).ok()?.iter();
        let is_for_group = parts.next()? == VARIABLE_FOLDERS[0];
        let owner = Path::new(parts.next()?);
        let is_file_itself = parts.next().is_none() && has_yaml_ending(owner);
        let owner = if is_file_itself { owner.file_stem()? } else { owner.as_os_str() };
        let bytes = fs::read(path).unwrap_or_default();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        Some(Self {
            owner: owner.to_string_lossy().into_owned(),
            is_for_group,
            variables: if Evaluation::is_vault_file(&bytes) { None } else { variables_in(&text) },
            source: Source::new(path.display().to_string(), text),
        })
    }

    fn hosts<'a>(&self, cluster: &'a Cluster, inventory: &Inventory<'a>) -> Vec<&'a Host> {
        if self.is_for_group {
            return inventory.hosts_in(&self.owner);
        }
        cluster.managed_hosts().filter(|host| cluster.name_of(host) == self.owner).collect()
    }

    fn contradictions<'a>(
        &self,
        cluster: &'a Cluster,
        inventory: &Inventory<'a>,
        variables: &EngineVariables,
    ) -> Vec<(&str, Span)> {
        let hosts = self.hosts(cluster, inventory);
        let mut found = Vec::new();
        for (name, value, span) in self.variables.iter().flatten() {
            // As in Ansible, what the config sets on a host wins over any group's value.
            let is_overruled = |host: &&&Host| !self.is_for_group || host.vars.get(name).is_none();
            let mut own = hosts
                .iter()
                .filter(is_overruled)
                .filter_map(|host| own_value(inventory, host, name, variables));
            if variables.all().any(|ours| ours == name) && own.any(|own| !is_same(&own, value)) {
                found.push((name.as_str(), *span));
            }
        }
        found
    }
}

fn variables_in(text: &str) -> Option<Vec<(String, Value, Span)>> {
    match yaml::parse(text, &mut Vec::new()).ok()?.kind {
        Kind::Null => Some(Vec::new()),
        Kind::Map(entries) => {
            let variable = |(key, value): &yaml::Entry| {
                Some((key.text()?.to_owned(), value.to_value().ok()?, key.span))
            };
            entries.iter().map(variable).collect()
        }
        _ => None,
    }
}

fn has_yaml_ending(path: &Path) -> bool {
    path.extension().is_some_and(|kind| ["yml", "yaml", "json"].iter().any(|own| kind == *own))
}

fn files_below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let expand = |path: PathBuf| match depth {
        _ if path.is_file() => vec![path],
        0 => Vec::new(),
        _ => files_below(&path, depth - 1),
    };
    paths.into_iter().flat_map(expand).collect()
}
