//! `ooinstall import`

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::app::{App, fail_on_errors, is_same_file};
use crate::config::{Cluster, Config, ConfigFile, MAX_BYTES, Role, save, yaml};
use crate::import::{Draft, Importer, Listing, TwoListings};
use crate::inventory;
use crate::remote::listing::{Staged, VARIABLE_FOLDERS, is_yaml};
use crate::report::{Finding, Source, count, list};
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
    let source = read_source(&args.file)?;
    let (variant, importer, mut draft) = read_draft(app, args, &source)?;
    app.ui.hide(draft.secrets());
    draft.version.clone_from(&args.variant_version);
    importer.adopt(&mut draft);

    let config = to_config(&mut draft, variant, &path);
    app.report(draft.findings(), &source, &source.name)?;
    let mut file = ConfigFile::from_text(&path, config.to_yaml());
    file.source.name = "the imported config".into();
    let cluster = validate(app, &mut file)?;
    app.report(&draft.compare(&read_back(app, variant, &cluster)?), &source, &source.name)?;

    write(app, &path, &file.source.text, args.force)?;
    let (name, hosts) = (variant.profile().name, count(cluster.hosts().len(), "host"));
    app.ui.success(&format!(
        "Imported {hosts} of {name} {} into {}",
        cluster.version(),
        path.display()
    ));
    app.ui.say("`ooinstall summary` shows their parts, and `ooinstall status` compares them with the cluster.");
    Ok(())
}

fn read_source(path: &Path) -> Result<Source> {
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

/// Has Ansible read the inventory, and finds its variant.
fn read_draft<'a>(
    app: &'a App,
    args: &Args,
    source: &Source,
) -> Result<(&'a dyn Variant, &'a dyn Importer, Draft)> {
    let is_saved = source.text.trim_start().starts_with('{') && source.text.contains("\"_meta\"");
    let saved = is_saved.then(|| Listing::parse(&source.text)).transpose();
    let saved = saved.with_context(|| {
        format!("{} is not whole output of `ansible-inventory --list`", source.name)
    })?;
    let text = saved.as_ref().map_or_else(|| source.text.clone(), Listing::to_inventory);
    let staged = Staged::new(&app.ui, ansible_folder(app), &source.name, &text)?;
    let beside = save::folder_of(&args.file);
    if saved.is_none() {
        staged.link_variables(beside)?;
    }
    // A current Ansible does not say where a YAML inventory is broken.
    let locate = |_: &anyhow::Error| {
        if saved.is_none()
            && is_yaml(&text)
            && let Err(finding) = yaml::parse(&text, &mut Vec::new())
        {
            app.ui.findings(&[*finding], source);
        }
    };
    let (written, warnings) = staged.list(true, &[]).inspect_err(locate)?;
    app.ui.findings(&warnings, source);
    ensure!(
        !written.hosts().is_empty(),
        Finding::error("no-hosts", format!("{} lists no hosts", source.name))
    );
    let mut reading = TwoListings { effective: staged.list(false, &[])?.0, written };
    let (variant, importer) = choose_variant(app, args, &reading, &source.name)?;
    let layout = importer.layout();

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
            "the Ansible that saved this listing sorted the masters by name",
        );
        draft.report(finding.fix("in the config, put first the master that founded the cluster"));
    }
    if saved.is_none() {
        for finding in unread_variables(beside, &reading.written) {
            draft.report(finding);
        }
    }
    Ok((variant, importer, draft))
}

fn choose_variant<'a>(
    app: &'a App,
    args: &Args,
    reading: &TwoListings,
    name: &str,
) -> Result<(&'a dyn Variant, &'a dyn Importer)> {
    let importers =
        || app.variants.all().filter_map(|variant| Some((variant, variant.importer()?)));
    let names = |variants: &[(&dyn Variant, &dyn Importer)]| {
        list(variants.iter().map(|(variant, _)| variant.profile().name))
    };
    let masters = |importer: &dyn Importer| importer.layout().groups_of(&Role::Master);
    let has_masters = |importer| !reading.written.members_of_all(&masters(importer)).is_empty();
    if let Some(named) = &args.variant {
        let variant = app.variants.find(named).map_err(|finding| *finding)?;
        let Some(importer) = variant.importer() else {
            let fix = format!("import reads those of {}", names(&importers().collect::<Vec<_>>()));
            bail!(
                Finding::error(
                    "unsupported",
                    format!("the variant {named} has no inventories to import")
                )
                .fix(fix)
            );
        };
        let message = || {
            format!("{name} has no masters: {named} looks for them in {}", list(masters(importer)))
        };
        ensure!(has_masters(importer), Finding::error("no-master", message()));
        return Ok((variant, importer));
    }
    let recognizes = |importer: &dyn Importer| {
        importer.recognizes(&Draft::new(reading, importer.layout(), Default::default(), ""))
    };
    let (fitting, others): (Vec<_>, Vec<_>) =
        importers().partition(|(_, importer)| has_masters(*importer) && recognizes(*importer));
    let (message, fix) = match fitting.as_slice() {
        [only] => return Ok(*only),
        [] => {
            let groups: indexmap::IndexSet<_> = others
                .iter()
                .filter_map(|(_, importer)| masters(*importer).first().copied())
                .collect();
            let fix = format!(
                "its masters must be in one of the groups {}; if they are, pass --variant: {}",
                list(groups),
                names(&others)
            );
            (format!("{name} does not look like a cluster's inventory"), fix)
        }
        several => (
            format!("{name} fits several variants: {}", names(several)),
            "choose one with --variant".into(),
        ),
    };
    bail!(Finding::error("unknown-variant", message).fix(fix))
}

/// Files in `group_vars` that miss their group by a `-` or a capital.
fn unread_variables(beside: &Path, listing: &Listing) -> Vec<Finding> {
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
            app.ui.say(&format!("The old config is now {}", save::back_up(path)?.display()));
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
