//! Whoever can write a cluster's record or a backup can put anything into the config there. So
//! what such a config would do on this machine is listed, and needs the user's consent.

mod effects;
mod jinja;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, bail};

use super::App;
use crate::archive::{self, Backup};
use crate::config::ConfigFile;
use crate::remote::quote;
use crate::report::{Finding, Severity};
use effects::{LocalEffect, Surroundings};

const UNTRUSTED: &str = "untrusted-config";

/// A config that the user has not written or read.
pub(crate) struct ForeignConfig<'a> {
    pub text: &'a str,
    /// The files that would be written beside it, by their paths from its folder. Some are not
    /// fetched yet.
    pub files: Vec<(&'a str, Option<&'a [u8]>)>,
    /// Completes "the config in".
    pub origin: &'a str,
    /// Is followed by "prints the config".
    pub shown_by: String,
    /// The host that the user named on the command line.
    pub typed_host: Option<&'a str>,
}

impl<'a> ForeignConfig<'a> {
    pub fn in_backup(file: &Path, text: &'a str, backup: &'a Backup) -> Self {
        let file = file.to_string_lossy();
        let unpack = if backup.is_encrypted {
            format!("age -d -i KEY {} | tar -xO", quote(&file))
        } else {
            format!("tar -xOf {}", quote(&file))
        };
        let shipped = backup.shipped.iter();
        Self {
            text,
            files: shipped.map(|(name, bytes)| (name.as_str(), Some(&bytes[..]))).collect(),
            origin: "the backup",
            shown_by: format!("`{unpack} {}`", archive::CONFIG),
            typed_host: None,
        }
    }
}

impl App {
    /// Call it before the config is written, or used to reach a host.
    pub fn require_trust(&self, foreign: &ForeignConfig) -> Result<()> {
        let Some(finding) = self.local_effects(foreign)? else { return Ok(()) };
        if self.waives(UNTRUSTED) {
            self.ui.finding(finding);
            return Ok(());
        }
        let shown_by = &foreign.shown_by;
        if !self.ui.is_interactive() {
            let fix = format!(
                "{shown_by} prints the config. If all of this is yours, pass --skip-check {UNTRUSTED}"
            );
            bail!(Finding { severity: Severity::Error, ..finding }.fix(fix));
        }
        self.ui.finding(finding.fix(format!("{shown_by} prints the config")));
        if !self.ui.confirm("Allow all of this on this machine?", false)? {
            bail!(Finding::error("cancelled", "nothing was changed"));
        }
        Ok(())
    }

    /// A warning that lists them, if there are any.
    pub fn local_effects(&self, foreign: &ForeignConfig) -> Result<Option<Finding>> {
        let path = self.config_path()?;
        let of = |file: &ConfigFile, files| {
            self.ui.hide(file.config.secrets());
            let resolved = self.examine(file);
            let surroundings = Surroundings {
                config_path: &path,
                playbooks: self.options.ansible_playbook_directory.as_deref(),
                typed_host: foreign.typed_host,
                profile: resolved.variant.map(|variant| variant.profile()),
            };
            effects::of(&resolved.cluster, files, &surroundings)
        };
        let mut found = of(&ConfigFile::from_text(&path, foreign.text.to_owned()), &foreign.files);
        // What the user's own config does as well is nothing new.
        if let Ok(own) = ConfigFile::open(&path) {
            let known = of(&own, &[]);
            found.retain(|effect| !known.contains(effect));
        }
        if found.is_empty() {
            return Ok(None);
        }
        let lines: Vec<String> = found.iter().map(LocalEffect::to_string).collect();
        let message = format!(
            "the config in {} would act on your own machine too\n{}",
            foreign.origin,
            lines.join("\n")
        );
        Ok(Some(Finding::warning(UNTRUSTED, message)))
    }
}
