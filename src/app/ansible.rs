//! Gets the control machine ready to run a project's playbooks, or to evaluate its variables.

use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};

use super::{App, Project, base_folder};
use crate::config::{Cluster, ConfigFile, Vars, save};
use crate::inventory::{Format, Inventory};
use crate::remote::ansible::{Ansible, Evaluator, locate};
use crate::report::{Finding, Secrets, Severity, Source};
use crate::variants::{Toolchain, Variant, Workspace};

/// Starts to find what is wrong with the playbooks or the Ansible on this machine, which is slow to
/// start. The result waits for that.
pub(crate) fn examine_control(
    app: &App,
    project: &Project,
) -> impl FnOnce() -> Vec<Finding> + use<> {
    let toolchain = toolchain(app, project.variant, &project.cluster, &project.file);
    let named = app.options.ansible_playbook.clone();
    let runs_playbooks = project.variant.profile().engine.is_none();
    let search = std::thread::spawn(move || {
        Ok(if runs_playbooks { find_ansible(named, &toolchain?)?.1 } else { None })
    });
    let as_finding = |error: anyhow::Error| {
        error
            .downcast()
            .unwrap_or_else(|error| Finding::error("playbooks-missing", format!("{error:#}")))
    };
    move || {
        let found = search.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Vec::from_iter(found.unwrap_or_else(|error| Some(as_finding(error))))
    }
}

/// Finds the playbooks and a suitable Ansible, and offers to install one. A dry run needs neither
/// Ansible nor a vault password.
pub(crate) fn prepare(app: &App, project: &Project, is_dry_run: bool) -> Result<Ansible> {
    let options = &app.options;
    let toolchain = toolchain(app, project.variant, &project.cluster, &project.file)?;
    let (mut program, shortcoming) = find_ansible(options.ansible_playbook.clone(), &toolchain)?;
    match shortcoming {
        Some(finding) if is_dry_run || app.waives(finding.id) && !options.install_ansible => {
            app.ui.finding(Finding { severity: Severity::Warning, ..finding })
        }
        Some(finding) => program = offer_install(app, &toolchain, finding)?,
        None => {}
    }
    let mut args = users_args(app);
    args.extend(vault_args(app));
    if !is_dry_run {
        ready_log(app, &project.file)?;
        let inventory = project.file.inventory_path();
        for name in toolchain.writes_keys_to {
            app.have_git_ignore(save::folder_of(&inventory), name.as_ref(), None)?;
        }
    }
    Ok(Ansible {
        program,
        config: ansible_config(app, &project.file)?,
        log: log_path(app, &project.file)?,
        verbosity: options.verbose,
        forks: options.parallel.into(),
        args,
        vault_password: if is_dry_run { None } else { app.vault_password()? },
        sudo_password: app.sudo_password()?,
        secret_vars: Vars::default(),
        toolchain,
    })
}

/// The variant's own `ansible-playbook` if it can be told, which takes its checkout; else the one
/// on PATH.
pub(crate) fn any_ansible(
    app: &App,
    variant: &dyn Variant,
    cluster: &Cluster,
    file: &ConfigFile,
) -> PathBuf {
    let named = &app.options.ansible_playbook;
    let own = toolchain(app, variant, cluster, file)
        .and_then(|toolchain| find_ansible(named.clone(), &toolchain));
    let fallback = || named.clone().unwrap_or(locate::PROGRAM.into());
    own.map_or_else(|_| fallback(), |(program, _)| program)
}

/// An Ansible that can evaluate the config. It is offered only to a command that may change things.
pub(super) fn for_evaluation(
    app: &App,
    variant: &dyn Variant,
    cluster: &Cluster,
    file: &ConfigFile,
    is_dry_run: bool,
) -> Result<PathBuf> {
    let toolchain = toolchain(app, variant, cluster, file)?;
    match find_ansible(app.options.ansible_playbook.clone(), &toolchain)? {
        (program, None) => Ok(program),
        (program, Some(finding)) if app.waives(finding.id) && !app.options.install_ansible => {
            Ok(program)
        }
        (_, Some(finding)) if is_dry_run && !app.options.install_ansible => Err(finding.into()),
        (_, Some(finding)) => offer_install(app, &toolchain, finding),
    }
}

pub(super) fn evaluator(
    app: &App,
    file: &ConfigFile,
    program: PathBuf,
    inventory: Inventory,
) -> Result<Evaluator> {
    Ok(Evaluator {
        program,
        config: ansible_config(app, file)?,
        inventory: inventory.render(Format::Yaml, "")?,
        folder: inventory_folder(file)?,
        args: vault_args(app),
        vault_password: app.vault_password()?,
    })
}

pub(super) fn inventory_folder(file: &ConfigFile) -> Result<PathBuf> {
    Ok(absolute(save::folder_of(&file.inventory_path()))?)
}

/// Of playbooks and of tasks alike.
pub(crate) fn log_path(app: &App, file: &ConfigFile) -> Result<PathBuf> {
    Ok(absolute(named_log(app, file).unwrap_or_else(|| file.state_dir().join("ansible.log")))?)
}

pub(crate) fn ready_log(app: &App, file: &ConfigFile) -> Result<()> {
    file.make_state_dir()?;
    // It is masked, but not of the secrets that only Ansible or a host knows.
    named_log(app, file).iter().try_for_each(|log| app.keep_from_git(log))
}

fn named_log(app: &App, file: &ConfigFile) -> Option<PathBuf> {
    app.options.ansible_log_path.clone().or(file.path_option("ansible_log_path"))
}

/// From now on, the secrets in them are masked.
pub(super) fn users_args(app: &App) -> Vec<OsString> {
    let mut secrets = Secrets::default();
    for arg in &app.options.ansible_arg {
        secrets.add_within(arg);
    }
    app.ui.hide(secrets);
    app.options.ansible_arg.iter().map(Into::into).collect()
}

pub(crate) fn vault_args(app: &App) -> Vec<OsString> {
    app.options
        .vault_password_file
        .iter()
        .flat_map(|file| ["--vault-password-file".into(), file.into()])
        .collect()
}

fn toolchain(
    app: &App,
    variant: &dyn Variant,
    cluster: &Cluster,
    file: &ConfigFile,
) -> Result<Toolchain> {
    let checkout = app
        .options
        .ansible_playbook_directory
        .as_deref()
        .filter(|folder| *folder != Path::new(""))
        .map(absolute)
        .transpose()?;
    let state = absolute(file.state_dir())?;
    variant.toolchain(cluster, &Workspace { checkout: checkout.as_deref(), state: &state })
}

/// One that the user has `named` is taken as it is.
fn find_ansible(
    named: Option<PathBuf>,
    toolchain: &Toolchain,
) -> Result<(PathBuf, Option<Finding>)> {
    Ok(match named {
        Some(program) => (program, None),
        None => locate::find(toolchain, &data_folder()?),
    })
}

fn offer_install(app: &App, toolchain: &Toolchain, shortcoming: Finding) -> Result<PathBuf> {
    let folder = data_folder()?;
    if !app.options.install_ansible && !app.ui.is_interactive() {
        return Err(shortcoming.into());
    }
    app.ui.findings(
        &[Finding { severity: Severity::Warning, fix: None, ..shortcoming.clone() }],
        &Source::default(),
    );
    if !app.options.install_ansible {
        app.ui.say(&format!(
            "ooinstall can download a suitable one into {}",
            locate::environment(toolchain, &folder).display()
        ));
        if !app.ui.confirm("Make that private virtual environment?", true)? {
            return Err(shortcoming.into());
        }
    }
    locate::install(&app.ui, toolchain, &folder)
}

fn data_folder() -> Result<PathBuf> {
    Ok(base_folder("XDG_DATA_HOME", ".local/share")
        .context("there is no home folder; set XDG_DATA_HOME")?
        .join("ooinstall"))
}

pub(crate) fn ansible_config(app: &App, file: &ConfigFile) -> Result<Option<PathBuf>> {
    if let Some(path) = &app.options.ansible_config {
        anyhow::ensure!(
            path.is_file(),
            "--ansible-config names {}, and there is no such file",
            path.display()
        );
        return Ok(Some(absolute(path)?));
    }
    match file.path_option("ansible_config") {
        // The original installer saved the path of a file in its own temporary folder.
        Some(path) if !path.is_file() => {
            app.ui.finding(Finding::warning(
                "no-ansible-config",
                format!("ignoring `ansible_config`: there is no {}", path.display()),
            ));
            Ok(None)
        }
        path => Ok(path.map(absolute).transpose()?),
    }
}
