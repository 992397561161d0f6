//! What every command is given: the options, the terminal, the variants and the way to the hosts.

pub(crate) mod ansible;
mod config_lock;
mod evaluation;
mod git;
mod gitignore;
mod options;
mod passwords;
mod project;
pub(crate) mod variable_files;
mod vetting;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::config::{Config, ConfigFile, Saved};
use crate::remote::{self, Remote, Transport};
use crate::report::{Finding, Severity, Source, count};
use crate::ui::Ui;
use crate::variants::{Registry, Variant};
pub(crate) use evaluation::ConfigEvaluator;
pub(crate) use git::shortened;
pub(crate) use options::{Options, OutputFormat};
use passwords::Remembered;
pub(crate) use project::{PASSING_STATES, Project, Strictness, format_for, is_same_file};
pub(crate) use vetting::ForeignConfig;

/// Makes the transport that a command reaches hosts by.
pub(crate) type Connector =
    Box<dyn for<'a> Fn(&'a Ui, remote::ConnectOptions) -> Result<Box<dyn Transport + 'a>> + Sync>;

pub(crate) struct App {
    pub options: Options,
    pub ui: Ui,
    pub variants: Registry,
    connector: Connector,
    passwords: Remembered,
    /// The system releases it when this process ends, however that happens.
    config_lock: OnceLock<File>,
}

impl App {
    pub fn new(
        options: Options,
        mut ui: Ui,
        variants: Vec<Box<dyn Variant>>,
        connector: Connector,
    ) -> Self {
        let variants = Registry::new(variants);
        ui.suggest_with(options.worth_repeating());
        Self {
            options,
            ui,
            variants,
            connector,
            passwords: Remembered::default(),
            config_lock: OnceLock::new(),
        }
    }

    pub fn config_path(&self) -> Result<PathBuf> {
        let default =
            || Some(base_folder("XDG_CONFIG_HOME", ".config")?.join("openshift/installer.cfg.yml"));
        self.options
            .configuration
            .clone()
            .or_else(default)
            .context("there is no home folder; name the config with -c")
    }

    /// Opens the config, which must exist.
    pub fn open_config(&self) -> Result<ConfigFile> {
        Ok(self.hiding_secrets(ConfigFile::open(&self.config_path()?)?))
    }

    /// Opens the config, or an empty one if there is no file yet.
    pub fn open_config_or_empty(&self) -> Result<ConfigFile> {
        Ok(self.hiding_secrets(ConfigFile::open_or_empty(&self.config_path()?)?))
    }

    fn hiding_secrets(&self, file: ConfigFile) -> ConfigFile {
        self.ui.hide(file.config.secrets());
        file
    }

    /// Saves the config if it changed, and says so.
    pub fn save_config(&self, file: &mut ConfigFile, wanted: &Config) -> Result<()> {
        self.ui.hide(wanted.secrets());
        self.lock_config()?;
        match file.save(wanted)? {
            Saved::Unchanged => {}
            Saved::Written => self.ui.say(&format!("Saved {}", file.path.display())),
            Saved::Converted(backup) => {
                self.ui.say(&format!(
                    "Saved {} in format v2; the old file is now {}",
                    file.path.display(),
                    backup.display()
                ));
                self.keep_from_git_if_secret(&backup)?;
            }
        }
        Ok(())
    }

    pub fn remote(&self) -> Result<Remote<'_>> {
        let settings = remote::ConnectOptions {
            parallel: self.options.parallel.into(),
            connect_timeout: Duration::from_secs(self.options.ssh_timeout.into()),
            accepts_new_host_keys: self.options.accept_new_host_keys,
        };
        // Asked for now, before any progress bar is drawn.
        self.sudo_password()?;
        Ok(Remote::new(&self.ui, settings, (self.connector)(&self.ui, settings)?, self))
    }

    /// Shows the findings, and fails if any is an error; `subject` is what has the errors.
    pub fn report(&self, findings: &[Finding], source: &Source, subject: &str) -> Result<()> {
        self.ui.findings(findings, source);
        fail_on_errors(findings, subject)
    }

    /// Whether `--skip-check` covers this id.
    pub fn waives(&self, id: &str) -> bool {
        self.options
            .skip_check
            .iter()
            .any(|skipped| skipped == id || skipped == "all" && crate::checks::is_in_all(id))
    }

    /// The finding, as a warning if it is an error that the user waived.
    pub fn waived(&self, finding: Finding) -> Finding {
        if finding.is_error() && self.waives(finding.id) {
            Finding { severity: Severity::Warning, ..finding }
        } else {
            finding
        }
    }

    pub fn refuse_config_as_output(&self, output: &Path) -> Result<()> {
        if is_same_file(output, &self.config_path()?) {
            let finding =
                Finding::error("bad-output", format!("{} is the config itself", output.display()));
            bail!(finding.fix("name another file with -o"));
        }
        Ok(())
    }

    /// Whether to replace a file that is not ours: by a flag, or by asking. `fix` names the flag.
    pub fn may_overwrite(&self, what: &str, has_flag: bool, fix: &str) -> Result<()> {
        let question = format!("{what}. Replace it, keeping a backup?");
        let is_allowed =
            has_flag || self.ui.is_interactive() && self.ui.confirm(&question, false)?;
        if !is_allowed {
            bail!(Finding::error("would-overwrite", what).fix(fix));
        }
        Ok(())
    }
}

pub(crate) fn fail_on_errors(findings: &[Finding], subject: &str) -> Result<()> {
    match findings.iter().filter(|finding| finding.is_error()).count() {
        0 => Ok(()),
        errors => bail!("{} in {subject}", count(errors, "error")),
    }
}

/// An XDG base folder, or its default below the home folder.
pub(crate) fn base_folder(variable: &str, default: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(default)))
}
