//! A config that has passed validation, with its variant.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::App;
use crate::config::{Cluster, Config, ConfigFile, EVEN_ETCD, Host, TWO_MASTERS, save};
use crate::inventory::{self, Format};
use crate::report::{Severity, Span};
use crate::variants::{MISMATCH, MISSING_FILE, Resolved, Variant};

pub(crate) struct Project<'a> {
    pub file: ConfigFile,
    pub variant: &'a dyn Variant,
    pub cluster: Cluster,
}

/// A cluster goes through the first two while its etcd members change one at a time. The others must
/// not stop a look at it, or the removal of a dead host.
pub(crate) const PASSING_STATES: [&str; 4] = [TWO_MASTERS, EVEN_ETCD, MISSING_FILE, MISMATCH];

/// Warnings that an edit will not do what was meant.
const SLIPS: [&str; 3] = ["mistyped-key", "unknown-field", "hidden-taints"];

/// How a config is judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// Every finding is shown.
    Strict,
    /// For a running cluster, which may be on its way between one master and three. Only errors, slips
    /// and that state are shown.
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
        self.ui.hide(file.config.secrets());
        let Resolved { variant, cluster, mut findings } = self.examine(&file);
        findings.retain(|finding| {
            let is_slip = strictness == Strictness::Running && SLIPS.contains(&finding.id);
            strictness == Strictness::Strict || finding.is_error() || is_slip
        });
        match strictness {
            Strictness::Running => {
                for finding in
                    findings.iter_mut().filter(|finding| PASSING_STATES.contains(&finding.id))
                {
                    finding.severity = Severity::Warning;
                }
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
    pub fn render_inventory(
        &self,
        cluster: &Cluster,
        joining: &[&Host],
        format: Option<Format>,
    ) -> Result<String> {
        let inventory = self.variant.inventory(cluster, joining);
        let format =
            format.unwrap_or_else(|| inventory.fitting_format(self.variant.profile().format));
        inventory.render(format, &self.config_name())
    }

    /// Where the user's inventory is. Ansible reads `NAME.hosts` only as INI, so one that needs
    /// YAML is `NAME.hosts.yml`.
    pub fn inventory_path(&self, cluster: &Cluster) -> PathBuf {
        let path = self.file.inventory_path();
        let needs_yaml =
            || self.variant.inventory(cluster, &[]).fitting_format(Format::Ini) == Format::Yaml;
        if self.has_inventory_by_name() && needs_yaml() {
            path.with_extension("hosts.yml")
        } else {
            path
        }
    }

    /// Writes the user's inventory to its usual place, which is returned.
    pub fn save_inventory(
        &self,
        app: &App,
        cluster: &Cluster,
        joining: &[&Host],
        may_overwrite: bool,
    ) -> Result<PathBuf> {
        let path = self.inventory_path(cluster);
        let text = self.render_inventory(cluster, joining, format_for(&path))?;
        self.write_inventory(app, &path, &text, may_overwrite)?;
        // The one in the other format would go stale.
        let usual = self.file.inventory_path();
        let other = if path == usual { usual.with_extension("hosts.yml") } else { usual };
        let is_ours = |text: String| inventory::is_ours(&text, &self.config_name());
        if self.has_inventory_by_name() && std::fs::read_to_string(&other).is_ok_and(is_ours) {
            std::fs::remove_file(&other)
                .with_context(|| format!("cannot delete {}", other.display()))?;
        }
        Ok(path)
    }

    /// Likewise for the config's own cluster, and says so.
    pub fn generate_inventory(
        &self,
        app: &App,
        joining: &[&Host],
        may_overwrite: bool,
    ) -> Result<()> {
        let path = self.save_inventory(app, &self.cluster, joining, may_overwrite)?;
        app.ui.say(&format!("Wrote the inventory to {}", path.display()));
        Ok(())
    }

    fn has_inventory_by_name(&self) -> bool {
        self.file.config.name().is_some()
            && self.file.path_option("ansible_inventory_path").is_none()
    }

    /// Replaces a file that is not our own unedited inventory only with consent, and keeps a
    /// backup.
    pub fn write_inventory(
        &self,
        app: &App,
        path: &Path,
        text: &str,
        may_overwrite: bool,
    ) -> Result<()> {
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
        let is_the_users =
            !present.is_empty() && !inventory::is_ours(&present, &self.config_name());
        if is_the_users && present != text {
            let mut fix =
                "move it away, or pass --overwrite-inventory to replace it and keep a backup"
                    .to_owned();
            if self.file.config.name().is_none() && path == self.file.inventory_path() {
                fix += ". For several clusters in one folder, give each config a `name`";
            }
            let what = format!("{} was edited, or not generated from this config", path.display());
            app.may_overwrite(&what, may_overwrite, &fix)?;
            app.ui.say(&format!("The old inventory is now {}", app.back_up(path)?.display()));
        }
        if self.has_secrets_in(text) {
            app.keep_inventory_from_git(path, text)?;
        }
        if present == text {
            return Ok(());
        }
        save::write_private(path, text.as_bytes())
    }

    /// Our own inventory has every variable, and a user's template perhaps only some.
    pub fn has_secrets_in(&self, inventory: &str) -> bool {
        let secrets = self.file.config.secrets();
        secrets.has_any_in_clear()
            && (inventory::is_ours(inventory, &self.config_name())
                || secrets.mask(inventory) != inventory)
    }

    /// The config as an inventory's header names it. A copied config keeps its inventory's path,
    /// so then only the full path tells the two apart.
    fn config_name(&self) -> String {
        let full = self
            .file
            .named_inventory_path()
            .and_then(|_| std::fs::canonicalize(&self.file.path).ok());
        full.as_deref()
            .map_or(self.file.path.file_name().unwrap_or_default(), Path::as_os_str)
            .to_string_lossy()
            .into_owned()
    }
}

/// Ansible reads a file as YAML only if its name has a YAML extension, or none.
pub(crate) fn format_for(path: &Path) -> Option<Format> {
    path.extension().map(|extension| {
        if extension == "yml" || extension == "yaml" { Format::Yaml } else { Format::Ini }
    })
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    std::fs::canonicalize(a).is_ok_and(|a| std::fs::canonicalize(b).is_ok_and(|b| a == b))
}
