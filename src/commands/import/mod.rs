//! `ooinstall import`

mod files;
mod groups;
mod project;
mod variant;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::app::{App, fail_on_errors, is_same_file};
use crate::config::{Cluster, Config, ConfigFile, Role, save, yaml};
use crate::import::{Draft, GroupChoice, Importer, Listing, TwoListings};
use crate::inventory;
use crate::remote::ansible::VARIABLE_FOLDERS;
use crate::remote::listing::{Staged, is_yaml};
use crate::report::{Finding, Source, count};
use crate::variants::Variant;

/// Where the inventory goes when the config's folder holds the user's own.
const APART: &str = "generated/hosts";

#[derive(clap::Args)]
pub(super) struct Args {
    /// An INI or YAML inventory, or the saved output of `ansible-inventory --list`
    file: PathBuf,
    /// The variant that it is for [default: detected]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// The version that the cluster runs [default: detected]
    #[arg(long, value_name = "VERSION")]
    variant_version: Option<String>,
    /// The role of a group's hosts: master, node, etcd, master_lb or none; repeatable
    #[arg(long, value_name = "GROUP=ROLE", value_parser = groups::choice)]
    group: Vec<GroupChoice>,
    /// The playbook's folder, whose group_vars and host_vars count too [default: detected]
    #[arg(long, value_name = "DIR")]
    playbook_dir: Option<PathBuf>,
    /// Replace an existing config, keeping a backup
    #[arg(short, long)]
    force: bool,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let path = app.config_path()?;
    ensure!(
        !is_same_file(&path, &args.file),
        "{} is the inventory itself; name another config with -c",
        path.display()
    );
    let mut source = files::read_source(&args.file)?;
    let (variant, importer, mut draft) = read_draft(app, args, &mut source)?;
    app.ui.hide(draft.secrets());
    draft.version.clone_from(&args.variant_version);
    importer.adopt(&mut draft);

    let config = to_config(&mut draft, variant, &path);
    app.report(draft.findings(), &source, &source.name)?;
    let mut file = ConfigFile::from_text(&path, config.to_yaml());
    file.source.name = "the imported config".into();
    let cluster = validate(app, &mut file)?;
    let generated = read_back(app, variant, &cluster)?;
    app.report(&draft.compare(&generated), &source, &source.name)?;
    app.report(&compare_jinja(app, &draft, &generated)?, &source, &source.name)?;

    write(app, &path, &file.source.text, args.force)?;
    app.warn_of_secrets_in_config(&path, &file.source.text);
    let (name, hosts) = (variant.profile().name, count(cluster.hosts().len(), "host"));
    app.ui.success(&format!(
        "Imported {hosts} of {name} {} into {}",
        cluster.version(),
        path.display()
    ));
    app.ui.say("To see each host's part: `ooinstall summary`");
    app.ui.say("To compare them with the cluster: `ooinstall status`");
    Ok(())
}

/// Has Ansible read the inventory, and finds its variant. `source` gains the files of variables.
fn read_draft<'a>(
    app: &'a App,
    args: &Args,
    source: &mut Source,
) -> Result<(&'a dyn Variant, &'a dyn Importer, Draft)> {
    let is_saved = source.text.trim_start().starts_with('{') && source.text.contains("\"_meta\"");
    let saved = is_saved.then(|| Listing::parse(&source.text)).transpose();
    let saved = saved.with_context(|| {
        format!("{} is not whole output of `ansible-inventory --list`", source.name)
    })?;
    let text = saved.as_ref().map_or_else(|| source.text.clone(), Listing::to_inventory);
    let name = source.name.clone();
    let stage = || Staged::new(&app.ui, ansible_folder(app), &name, &text);
    let staged = stage()?;
    // A saved listing has its variables already.
    let folders = match saved {
        Some(_) => Vec::new(),
        None => project::variable_folders(app, &args.file, args.playbook_dir.as_deref())?,
    };
    staged.link_variables(&folders)?;
    let variable_files: Vec<_> =
        folders.iter().flat_map(|own| files::variable_files(own)).collect();
    let (written, warnings) = match staged.list(true, &[]) {
        Ok(listed) => listed,
        Err(error) if !variable_files.is_empty() && stage()?.list(true, &[]).is_ok() => {
            return Err(blame_variables(app, &variable_files, error));
        }
        Err(error) => {
            if saved.is_none() && is_yaml(&text) {
                show_broken_yaml(app, source);
            }
            return Err(error);
        }
    };
    for file in &variable_files {
        source.append(file);
    }
    app.ui.findings(&warnings, source);
    ensure!(
        !written.hosts().is_empty(),
        Finding::error("no-hosts", format!("{} lists no hosts", source.name))
    );
    let mut reading = TwoListings { effective: staged.list(false, &[])?.0, written };
    groups::require_known(&args.group, &reading.written)?;
    let (variant, importer) =
        variant::choose(app, args.variant.as_deref(), &reading, &args.group, &source.name)?;
    groups::require_possible(&args.group, variant, &importer.layout())?;
    let layout = importer.layout().fitted(&reading.written, &args.group);

    let in_order = |role| {
        let groups = layout.groups_of(&role);
        let listed = reading.written.members_of_all(&groups);
        if listed.len() > 1 && reading.written.is_sorted() {
            staged.hosts_in_order(&groups)
        } else {
            Ok(listed)
        }
    };
    let ordered = [in_order(Role::Master)?, in_order(Role::Etcd)?];
    let order_is_lost = ordered[0].len() > 1 && saved.as_ref().is_some_and(Listing::is_sorted);
    let missing = layout.missing_members(&reading.written);
    if !missing.is_empty() {
        reading = TwoListings {
            effective: staged.list(false, &missing)?.0,
            written: staged.list(true, &missing)?.0,
        };
    }
    let mut draft = Draft::new(&reading, layout, ordered, &source.text);
    draft.find_slips(&reading.written);
    if order_is_lost {
        let finding = Finding::warning(
            "reordered",
            "the Ansible that saved this listing sorted the control-plane hosts by name",
        );
        draft.report(
            finding.fix("in the config, put first the control-plane host that founded the cluster"),
        );
    }
    for finding in folders.iter().flat_map(|own| files::unread_variables(own, &reading.written)) {
        draft.report(finding);
    }
    draft.original = reading.effective;
    Ok((variant, importer, draft))
}

/// A current Ansible says neither which file is broken, nor where. Returns whether this one is.
fn show_broken_yaml(app: &App, file: &Source) -> bool {
    let broken = yaml::parse(&file.text, &mut Vec::new()).err();
    broken.map(|finding| app.ui.findings(&[*finding], file)).is_some()
}

/// For an inventory that Ansible can read alone, but not with these files.
fn blame_variables(app: &App, files: &[Source], error: anyhow::Error) -> anyhow::Error {
    if error.downcast_ref::<Finding>().is_none_or(|finding| finding.id != "bad-inventory") {
        return error;
    }
    let has_content = |file: &&Source| {
        file.text.lines().any(|line| !line.trim_start().starts_with('#') && line.contains(':'))
    };
    let Some(broken) = files.iter().filter(has_content).find(|file| show_broken_yaml(app, file))
    else {
        return error.context("the fault is in `group_vars` or `host_vars`");
    };
    let finding = Finding::error("bad-inventory", format!("Ansible cannot read {}", broken.name));
    finding.fix("correct that, and import again").into()
}

/// Has Ansible evaluate the variables that hold Jinja, in the old inventory and in the new.
fn compare_jinja(app: &App, draft: &Draft, generated: &Listing) -> Result<Vec<Finding>> {
    let Some(trial) = draft.jinja_trial(generated) else { return Ok(Vec::new()) };
    let evaluate = |inventory| {
        let staged = Staged::new(&app.ui, ansible_folder(app), "the variables", inventory)?;
        staged.evaluate(&trial.hosts, &trial.variables)
    };
    Ok(draft.compare_values(&evaluate(&trial.old)?, &evaluate(&trial.new)?))
}

fn to_config(draft: &mut Draft, variant: &dyn Variant, path: &Path) -> Config {
    let profile = variant.profile();
    let version = draft.version.clone().unwrap_or_else(|| {
        let message = format!(
            "the inventory names no plain version, so {} is assumed",
            profile.default_version()
        );
        draft.report(
            Finding::warning("assumed-version", message)
                .fix("if the cluster runs another, pass --variant-version"),
        );
        profile.default_version().to_owned()
    });
    let mut config = draft.place();
    config.variant = Some(profile.name.to_owned());
    let rules = variant.rules(&version, &config.vars).ok();
    if let Some(rules) = &rules {
        Draft::name_settings(&mut config, rules);
    }
    config.variant_version = Some(rules.map_or(version, |rules| rules.version));
    // Variables in folders beside the new inventory would override the config's.
    let config_name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_users = |hosts: &Path| {
        hosts.exists()
            && !fs::read_to_string(hosts).is_ok_and(|text| inventory::is_ours(&text, &config_name))
    };
    if is_users(&path.with_file_name("hosts"))
        || VARIABLE_FOLDERS.iter().any(|name| path.with_file_name(name).is_dir())
    {
        config.top.set("ansible_inventory_path", APART);
        let message =
            format!("ooinstall will write its inventory to {APART}, apart from your own files");
        draft.report(Finding::note("inventory-path", message));
    }
    config
}

fn validate(app: &App, file: &mut ConfigFile) -> Result<Cluster> {
    app.ui.hide(file.config.secrets());
    // Odd values were shown where the inventory has them.
    file.findings.retain(Finding::is_error);
    let resolved = app.examine(file);
    app.ui.findings(&resolved.findings, &file.source);
    fail_on_errors(
        &resolved.findings,
        "the imported config, which was not written; correct the inventory",
    )?;
    Ok(resolved.cluster)
}

/// What Ansible reads from the inventory that the new config gives.
fn read_back(app: &App, variant: &dyn Variant, cluster: &Cluster) -> Result<Listing> {
    let inventory = variant.inventory(cluster, &[]);
    let format = inventory.fitting_format(variant.profile().format);
    let staged = Staged::new(
        &app.ui,
        ansible_folder(app),
        "the new inventory",
        &inventory.render(format, "")?,
    )?;
    Ok(staged.list(false, &[])?.0)
}

fn write(app: &App, path: &Path, text: &str, is_forced: bool) -> Result<()> {
    app.lock_config()?;
    match fs::read(path) {
        Ok(present) if present == text.as_bytes() => return Ok(()),
        Ok(present) if !present.is_empty() => {
            app.may_overwrite(
                &format!("{} already exists", path.display()),
                is_forced,
                "move it away, or pass --force to replace it and keep a backup",
            )?;
            app.ui.say(&format!("The old config is now {}", app.back_up(path)?.display()));
        }
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            bail!("cannot read {}: {error}", path.display())
        }
        _ => {}
    }
    save::write_private(path, text.as_bytes())
}

fn ansible_folder(app: &App) -> Option<&Path> {
    app.options
        .ansible_playbook
        .as_deref()?
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
}
