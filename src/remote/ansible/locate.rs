//! Each family of playbooks needs its own Ansible: the one on PATH, or a private one.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::LOCALE;
use crate::config::{Version, save};
use crate::remote::process;
use crate::report::{Finding, list};
use crate::ui::Ui;
use crate::variants::Toolchain;

pub(crate) const PROGRAM: &str = "ansible-playbook";
const PYTHON_2: &str = "python2.7";
const QUICK: Duration = Duration::from_secs(60);
const DOWNLOAD: Duration = Duration::from_secs(1800);

/// The private `ansible-playbook` if there is a suitable one, and otherwise the one on PATH, with
/// what is wrong with it.
pub(crate) fn find(toolchain: &Toolchain, data_folder: &Path) -> (PathBuf, Option<Finding>) {
    let private = environment(toolchain, data_folder).join("bin").join(PROGRAM);
    if private.exists() && private_shortcoming(&private, toolchain).is_none() {
        return (private, None);
    }
    let fix = format!(
        "pass --install-ansible to make a private virtual environment, or run `pip install {}`",
        toolchain.pip.iter().map(|word| crate::remote::quote(word)).collect::<Vec<_>>().join(" ")
    );
    (PROGRAM.into(), shortcoming(Path::new(PROGRAM), toolchain).map(|finding| finding.fix(fix)))
}

/// Where the private virtual environment is. Toolchains that need the same packages share one.
pub(crate) fn environment(toolchain: &Toolchain, data_folder: &Path) -> PathBuf {
    let needs = format!("{} {}", toolchain.oldest_ansible, toolchain.pip.join(" "));
    data_folder.join(format!("ansible-{:08x}", crc32fast::hash(needs.as_bytes())))
}

/// Makes the private virtual environment, and returns its `ansible-playbook`.
pub(crate) fn install(ui: &Ui, toolchain: &Toolchain, data_folder: &Path) -> Result<PathBuf> {
    let is_usable = |python: &&&str| match **python {
        PYTHON_2 => output(Command::new(python).arg("-V"), QUICK).is_ok() && has_venv("python3"),
        _ => has_venv(python),
    };
    let Some(python) = toolchain.pythons.iter().find(is_usable) else {
        let message = format!(
            "Ansible {} needs one of {}, and Python 3's venv module, which are not here",
            wanted(toolchain),
            list(toolchain.pythons)
        );
        bail!(Finding::error("python-missing", message).fix(
            "install one (on Debian: apt install python3-venv), or name your own Ansible with --ansible-playbook"
        ));
    };
    let folder = environment(toolchain, data_folder);
    save::create_private_dir(data_folder)
        .with_context(|| format!("cannot make {}", data_folder.display()))?;
    let progress =
        ui.progress(&format!("Installing Ansible {} with {python}", wanted(toolchain)), None);
    make_environment(python, &folder).context("cannot make the virtual environment")?;
    // The pip that comes with an old Python cannot use today's wheels.
    for packages in [&["--upgrade".to_owned(), "pip".to_owned()][..], &toolchain.pip] {
        pip_install(&folder, packages).context("pip could not install Ansible")?;
    }
    drop(progress);
    let program = folder.join("bin").join(PROGRAM);
    if let Some(finding) = private_shortcoming(&program, toolchain) {
        bail!(finding.fix(format!(
            "that is what pip installed in {}; try another Python, or name your own Ansible with --ansible-playbook",
            folder.display()
        )));
    }
    ui.say(&format!("Installed Ansible in {}", folder.display()));
    Ok(program)
}

fn has_venv(python: &str) -> bool {
    output(Command::new(python).args(["-c", "import venv, ensurepip"]), QUICK).is_ok()
}

fn make_environment(python: &str, folder: &Path) -> Result<()> {
    if python != PYTHON_2 {
        return output(Command::new(python).args(["-m", "venv", "--clear"]).arg(folder), QUICK)
            .map(drop);
    }
    // It has no venv module, and later releases of virtualenv no longer serve it.
    let maker = tempfile::tempdir()?;
    make_environment("python3", maker.path())?;
    pip_install(maker.path(), &["virtualenv<20.22".into()])?;
    let mut virtualenv = Command::new(maker.path().join("bin/virtualenv"));
    virtualenv.args(["--clear", "--no-periodic-update", "--python", python]).arg(folder);
    output(&mut virtualenv, QUICK).map(drop)
}

fn pip_install(environment: &Path, packages: &[String]) -> Result<()> {
    let mut pip = Command::new(environment.join("bin/python"));
    output(pip.args(["-m", "pip", "install", "--quiet"]).args(packages), DOWNLOAD).map(drop)
}

/// Ansible itself only warns of a plugin that it cannot load, and fails much later for lack of it.
fn private_shortcoming(program: &Path, toolchain: &Toolchain) -> Option<Finding> {
    shortcoming(program, toolchain).or_else(|| {
        let mut python = Command::new(program.with_file_name("python"));
        python.args(["-B", "-c", include_str!("load_plugins.py")]).arg(&toolchain.folder);
        let failures = output(&mut python, QUICK).unwrap_or_else(|error| format!("{error:#}"));
        let message = format!("Ansible cannot load the checkout's plugins\n{failures}");
        (!failures.is_empty()).then(|| Finding::error("ansible-collections", message))
    })
}

fn shortcoming(program: &Path, toolchain: &Toolchain) -> Option<Finding> {
    let needs = format!("this needs Ansible {}", wanted(toolchain));
    let Ok(about) = output(Command::new(program).arg("--version"), QUICK) else {
        return Some(Finding::error(
            "ansible-missing",
            format!("there is no working {PROGRAM} on PATH, and {needs}"),
        ));
    };
    let version = version_in(&about);
    let is_suitable = |version: &Version| {
        Some(*version) >= Version::parse(&toolchain.oldest_ansible)
            && toolchain
                .ansible_below
                .as_deref()
                .and_then(Version::parse)
                .is_none_or(|below| *version < below)
    };
    if !version.as_ref().is_some_and(is_suitable) {
        let found = version.map_or("of an unknown version".into(), |version| version.to_string());
        return Some(Finding::error(
            "ansible-version",
            format!("{needs}, but the one here is {found}"),
        ));
    }
    if let Some(((major, minor), python)) = toolchain.python_below.zip(python_in(&about))
        && python.release() >= (major, minor)
    {
        let message = format!(
            "these playbooks need a Python below {major}.{minor}, but the Ansible here runs on {python}"
        );
        return Some(Finding::error("ansible-version", message));
    }
    let missing: Vec<&str> =
        missing_collections(program, toolchain).chain(missing_modules(&about, toolchain)).collect();
    (!missing.is_empty()).then(|| {
        Finding::error("ansible-collections", format!("the Ansible here lacks {}", list(missing)))
    })
}

pub(crate) fn version(program: &Path) -> Option<Version> {
    version_in(&output(Command::new(program).arg("--version"), QUICK).ok()?)
}

fn version_in(about: &str) -> Option<Version> {
    about.lines().next()?.split([' ', ']']).find_map(parse_version)
}

fn python_in(about: &str) -> Option<Version> {
    parse_version(about.split_once("python version = ")?.1.split_whitespace().next()?)
}

/// Also reads a pre-release, such as `2.19.0rc1`.
fn parse_version(word: &str) -> Option<Version> {
    Version::parse(word.split(|c: char| c.is_ascii_alphabetic()).next()?.trim_end_matches('.'))
}

fn missing_collections(
    program: &Path,
    toolchain: &Toolchain,
) -> impl Iterator<Item = &'static str> {
    let ask = || {
        output(
            Command::new(program.with_file_name("ansible-galaxy")).args(["collection", "list"]),
            QUICK,
        )
        .unwrap_or_default()
    };
    let listing = if toolchain.collections.is_empty() { String::new() } else { ask() };
    toolchain
        .collections
        .iter()
        .copied()
        .filter(move |name| !listing.lines().any(|line| line.split(' ').next() == Some(name)))
}

/// `about` ends its Python line with the interpreter's path in brackets.
fn missing_modules<'a>(
    about: &'a str,
    toolchain: &Toolchain,
) -> impl Iterator<Item = &'static str> + use<'a> {
    let python = about
        .lines()
        .find(|line| line.contains("python version"))
        .and_then(|line| line.rsplit_once(" (/")?.1.strip_suffix(')'));
    let lacks = move |module: &&str| {
        python.is_some_and(|python| {
            output(
                Command::new(format!("/{python}")).args(["-c", &format!("import {module}")]),
                QUICK,
            )
            .is_err()
        })
    };
    toolchain.python_modules.iter().copied().filter(lacks)
}

fn wanted(toolchain: &Toolchain) -> String {
    match &toolchain.ansible_below {
        Some(below) => format!("from {} and below {below}", toolchain.oldest_ansible),
        None => format!("{} or later", toolchain.oldest_ansible),
    }
}

fn output(command: &mut Command, deadline: Duration) -> Result<String> {
    let output = process::run(command.env(LOCALE.0, LOCALE.1), b"", deadline)?;
    let last_lines: Vec<&str> = output.stderr.lines().rev().take(8).collect();
    anyhow::ensure!(
        output.status.success(),
        "{}\n{}",
        output.status,
        last_lines.into_iter().rev().collect::<Vec<_>>().join("\n")
    );
    Ok(output.stdout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_that_cannot_be_loaded_is_named() {
        let checkout = tempfile::tempdir().unwrap();
        let path = std::env::var_os("PATH").unwrap();
        let mut programs = std::env::split_paths(&path).map(|folder| folder.join(PROGRAM));
        let program = programs.find(|program| program.exists()).unwrap();
        let toolchain = Toolchain::new(checkout.path());
        let folder = checkout.path().join("roles/own/filter_plugins");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("good.py"), "import ansible.errors").unwrap();
        assert!(private_shortcoming(&program, &toolchain).is_none());
        std::fs::write(folder.join("old.py"), "from collections import Mapping").unwrap();
        let refusal = private_shortcoming(&program, &toolchain).unwrap();
        assert!(refusal.message.contains("own/filter_plugins/old.py: cannot import"), "{refusal}");
    }

    #[test]
    fn an_ansible_on_too_new_a_python_will_not_do() {
        let mut toolchain = Toolchain::new(".");
        toolchain.python_below = Some((4, 0));
        assert!(shortcoming(Path::new(PROGRAM), &toolchain).is_none());
        toolchain.python_below = Some((3, 8));
        let refusal = shortcoming(Path::new(PROGRAM), &toolchain).unwrap();
        assert!(refusal.message.contains("a Python below 3.8"), "{refusal}");
    }
}
