//! Puts what Ansible makes of a config's Jinja, vaults and `group_vars` into the config, before
//! anything is planned from it. A config without those needs no Ansible.

mod needs;
mod results;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::variable_files::{self, VariableFile};
use super::{App, PASSING_STATES, Project, ansible};
use crate::config::{Cluster, Config, Evaluation, UNEVALUATED};
use crate::inventory::Inventory;
use crate::remote::ansible::{EvaluationReply, EvaluationRequest};
use crate::report::{Finding, Secrets};
use crate::variants::EngineVariables;
use needs::Needs;

/// With these, Ansible did less than a whole run. Ignoring one would do more than was asked.
const NARROWING_OPTIONS: [&str; 8] = [
    "--check",
    "--limit",
    "--tags",
    "--skip-tags",
    "--start-at-task",
    "--step",
    "--syntax-check",
    "--list-",
];

/// For a config that only Ansible can read in full.
pub(crate) struct ConfigEvaluator {
    variables: &'static EngineVariables,
    needs: Needs,
    /// `ansible-playbook`, or why there is none.
    program: Result<PathBuf, Box<Finding>>,
}

impl ConfigEvaluator {
    /// `None` if nothing needs evaluating. It fails if a file of variables contradicts the config.
    pub fn new(app: &App, project: &Project, is_dry_run: bool) -> Result<Option<Self>> {
        let Project { file, variant, cluster } = project;
        let Some(engine) = variant.profile().engine else { return Ok(None) };
        refuse_narrowing_options(&app.options.ansible_arg)?;
        let (findings, source) = app.contradictions(file, *variant, cluster)?;
        app.report(&findings, &source, "the files of variables")?;

        let folder = ansible::inventory_folder(file)?;
        let files: Vec<VariableFile> = if variable_files::paths(&folder).is_empty() {
            Vec::new()
        } else {
            variable_files::read(&folder, cluster, &variant.inventory(cluster, &[]))
        };
        let shipped = variant.profile().backup.map(|backup| (backup.local_files)(cluster));
        let variables = engine.variables();
        let has_args = !app.options.ansible_arg.is_empty();
        let needs = Needs::of(cluster, variables, &files, &shipped.unwrap_or_default(), has_args);
        if needs.is_empty() {
            return Ok(None);
        }
        // Asked for now, before any progress bar is drawn.
        app.vault_password()?;
        let program = ansible::for_evaluation(app, *variant, cluster, file, is_dry_run);
        Ok(Some(Self { variables, needs, program: program.map_err(as_failure) }))
    }

    /// `None` if the cluster's evaluation is up to date. What cannot be worked out stays as it is
    /// written, and stops only the work that needs it.
    pub fn evaluate(&self, app: &App, project: &Project, cluster: &Cluster) -> Option<Cluster> {
        let written = cluster.as_written();
        let inventory = project.variant.inventory(&written, &[]);
        let inputs = self.needs.inputs(&written, &inventory);
        if cluster.evaluation().inputs.as_ref() == Some(&inputs) {
            return None;
        }
        let evaluated =
            self.ask(app, project, project.variant.inventory(&written, &[])).and_then(|answers| {
                let (config, evaluation) = self.results(&written, &inventory, answers)?;
                self.checked(
                    app,
                    &written,
                    config,
                    Evaluation { inputs: Some(inputs.clone()), ..evaluation },
                )
            });
        Some(evaluated.unwrap_or_else(|failure| {
            let mut config = written.config().clone();
            config.evaluation = Arc::new(Evaluation {
                inputs: Some(inputs),
                failure: Some(*failure),
                unseen: self.needs.set_outside.iter().map(|name| (*name).to_owned()).collect(),
                ..Evaluation::default()
            });
            written.with_config(config, written.rules().clone())
        }))
    }

    fn ask(
        &self,
        app: &App,
        project: &Project,
        inventory: Inventory,
    ) -> Result<EvaluationReply, Box<Finding>> {
        let program = self.program.clone()?;
        let questions = EvaluationRequest {
            variables: self.needs.variables.clone(),
            defaults: self.variables.defaults,
            ciphers: self.needs.ciphers.clone(),
        };
        let _progress = app.ui.progress("Evaluating the config with Ansible", None);
        let mut evaluator =
            ansible::evaluator(app, &project.file, program, inventory).map_err(as_failure)?;
        evaluator.args.extend(ansible::users_args(app));
        evaluator.answer(&questions).map_err(as_failure)
    }

    /// The results must pass what the file's own values have.
    fn checked(
        &self,
        app: &App,
        written: &Cluster,
        mut config: Config,
        evaluation: Evaluation,
    ) -> Result<Cluster, Box<Finding>> {
        let mut secrets: Secrets = config.secrets();
        for (cipher, plain) in &evaluation.opened {
            let plain = String::from_utf8_lossy(plain);
            if self.needs.is_of_value(cipher) {
                secrets.add(&plain)
            } else {
                secrets.add_within(&plain)
            }
        }
        app.ui.hide(secrets);
        config.evaluation = Arc::new(evaluation);
        let before = app.variants.resolve(written.config().clone()).findings;
        let resolved = app.variants.resolve(config);
        let is_new_error = |finding: &Finding| {
            let is_same =
                |other: &Finding| (other.id, &other.message) == (finding.id, &finding.message);
            finding.is_error()
                && !PASSING_STATES.contains(&finding.id)
                && !before.iter().any(is_same)
        };
        if let Some(error) = resolved.findings.into_iter().find(is_new_error) {
            let message = resolved.cluster.evaluation().private.mask(&error.message).into_owned();
            return Err(Box::new(Finding {
                message: format!("in its result, {message}"),
                ..error
            }));
        }
        Ok(written.with_config(resolved.cluster.config().clone(), resolved.cluster.rules().clone()))
    }
}

fn refuse_narrowing_options(args: &[String]) -> Result<()> {
    let is_narrowing = |arg: &&String| {
        let is_short = ["-C", "-l", "-t"].iter().any(|option| arg.starts_with(option));
        is_short || NARROWING_OPTIONS.iter().any(|option| arg.starts_with(option))
    };
    let Some(arg) = args.iter().find(is_narrowing) else { return Ok(()) };
    let message =
        format!("`--ansible-arg {arg}` would have no effect: this variant runs no playbook");
    bail!(
        Finding::error("bad-option", message).fix("remove it; --dry-run shows what a run would do")
    )
}

fn as_failure(error: anyhow::Error) -> Box<Finding> {
    Box::new(
        error.downcast().unwrap_or_else(|error| Finding::error(UNEVALUATED, format!("{error:#}"))),
    )
}
