//! A config that has passed validation, with its variant.

use std::path::Path;

use anyhow::{Context, Result};

use super::App;
use crate::config::{Cluster, Config, ConfigFile, EVEN_ETCD, Host, TWO_MASTERS, save};
use crate::inventory::{self, Format};
use crate::report::{Severity, Span};
use crate::variants::{Resolved, Variant};

pub(super) struct Project<'a> {
    pub file: ConfigFile,
    pub variant: &'a dyn Variant,
    pub cluster: Cluster,
}

/// A cluster goes through these while its etcd members change one at a time.
const PASSING_STATES: [&str; 2] = [TWO_MASTERS, EVEN_ETCD];

/// How a config is judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strictness {
    /// Every finding is shown.
    Strict,
    /// For a running cluster, which may be on its way between one master and three. Only errors and
    /// that state are shown.
    Running,
    /// Like `Running`, but that state is not mentioned again.
    Silent,
    /// Like `Strict`, but only errors are shown.
    Errors,
}

impl App {
    /// Every finding in the file, in the file's order.
    pub fn examine(&self, file: &ConfigFile) -> Resolved<'_> {
        let mut resolved = self.variants.resolve(file.config.clone());
        if !file.is_whole {
            resolved.findings.clear();
        }
        resolved.findings.extend(file.findings.iter().cloned());
        resolved.findings.sort_by_key(|finding| (finding.span == Span::NOWHERE, finding.span));
        resolved
    }

    pub fn amended(&self, cluster: &Cluster, change: impl FnOnce(&mut Config)) -> Cluster {
        let mut config = cluster.config().clone();
        change(&mut config);
        self.variants.resolve(config).cluster
    }

    /// Opens and validates the config.
    pub fn load(&self, strictness: Strictness) -> Result<Project<'_>> {
        self.project(self.open_config()?, strictness)
    }

    /// Validates a config, showing its findings.
    pub fn project(&self, file: ConfigFile, strictness: Strictness) -> Result<Project<'_>> {
        let Resolved { variant, cluster, mut findings } = self.examine(&file);
        findings.retain(|finding| strictness == Strictness::Strict || finding.is_error());
        match strictness {
            Strictness::Running => {
                findings
                    .iter_mut()
                    .filter(|one| PASSING_STATES.contains(&one.id))
                    .for_each(|one| one.severity = Severity::Warning);
            }
            Strictness::Silent => findings.retain(|finding| !PASSING_STATES.contains(&finding.id)),
            Strictness::Strict | Strictness::Errors => {}
        }
        self.report(&findings, &file.source, &file.source.name)?;
        Ok(Project { variant: variant.context("the config has no usable variant")?, cluster, file })
    }
}

impl Project<'_> {
    /// Makes a change of ours to the cluster and to the config, which is not yet saved.
    pub fn amend(&mut self, app: &App, change: impl Fn(&mut Config)) -> Result<()> {
        let mut config = self.file.config.clone();
        change(&mut config);
        self.file = self.file.edited(&config)?;
        self.cluster = app.amended(&self.cluster, change);
        Ok(())
    }

    /// The inventory of `cluster`, in the variant's usual format unless one is asked for.
    pub fn render_inventory(&self, cluster: &Cluster, joining: &[&Host], format: Option<Format>) -> Result<String> {
        let inventory = self.variant.inventory(cluster, joining);
        let format = format.unwrap_or_else(|| inventory.fitting_format(self.variant.profile().format));
        inventory.render(format, &self.config_name())
    }

    /// Writes the inventory to its usual place, and says so.
    pub fn save_inventory(&self, app: &App, joining: &[&Host], is_forced: bool) -> Result<()> {
        let path = self.file.inventory_path();
        self.write_inventory(
            app,
            &path,
            &self.render_inventory(&self.cluster, joining, format_for(&path))?,
            is_forced,
        )?;
        app.ui.say(&format!("Wrote the inventory to {}", path.display()));
        Ok(())
    }

    /// Replaces a file that is not our own unedited inventory only with consent, and keeps a backup.
    pub fn write_inventory(&self, app: &App, path: &Path, text: &str, is_forced: bool) -> Result<()> {
        anyhow::ensure!(
            !is_same_file(path, &self.file.path),
            "{} is the config itself; name another file",
            path.display()
        );
        let present = path
            .is_file()
            .then(|| std::fs::read(path))
            .transpose()
            .with_context(|| format!("cannot read {}", path.display()))?;
        let present = String::from_utf8_lossy(present.as_deref().unwrap_or_default());
        if present == text {
            return Ok(());
        }
        if !present.is_empty() && !inventory::is_ours(&present, &self.config_name()) {
            app.may_overwrite(&format!("{} was edited, or not generated from this config", path.display()), is_forced)?;
            app.ui.say(&format!("The old inventory is now {}", save::back_up(path)?.display()));
        }
        save::write_private(path, text.as_bytes())
    }

    /// The config as an inventory's header names it. A copied config keeps its inventory's path,
    /// so then only the full path tells the two apart.
    fn config_name(&self) -> String {
        let full = self.file.named_inventory_path().and_then(|_| std::fs::canonicalize(&self.file.path).ok());
        full.as_deref()
            .map_or(self.file.path.file_name().unwrap_or_default(), Path::as_os_str)
            .to_string_lossy()
            .into_owned()
    }
}

/// Ansible reads a file as YAML only if its name has a YAML extension, or none.
pub(super) fn format_for(path: &Path) -> Option<Format> {
    path.extension().map(|extension| if extension == "yml" || extension == "yaml" { Format::Yaml } else { Format::Ini })
}

pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    std::fs::canonicalize(a).is_ok_and(|a| std::fs::canonicalize(b).is_ok_and(|b| a == b))
}
