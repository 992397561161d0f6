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
const QUICK: Duration = Duration::from_secs(60);
const DOWNLOAD: Duration = Duration::from_secs(1800);

/// The private `ansible-playbook` if there is a suitable one, and otherwise the one on PATH, with
/// what is wrong with it.
pub(crate) fn find(toolchain: &Toolchain, data_folder: &Path) -> (PathBuf, Option<Finding>) {
    let private = environment(toolchain, data_folder).join("bin").join(PROGRAM);
    if private.exists() && shortcoming(&private, toolchain).is_none() {
        return (private, None);
    }
    let fix = format!(
        "pass --install-ansible to make a private virtual environment, or run: pip install {}",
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
    let python = toolchain.pythons.iter().find(|python| {
        output(Command::new(python).args(["-c", "import venv, ensurepip"]), QUICK).is_ok()
    });
    let Some(python) = python else {
        let message = format!(
            "Ansible {} needs one of {}, with its venv module, and none is here",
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
    output(Command::new(python).args(["-m", "venv", "--clear"]).arg(&folder), QUICK)
        .context("cannot make the virtual environment")?;
    // The pip that comes with an old Python cannot use today's wheels.
    for packages in [&["--upgrade".to_owned(), "pip".to_owned()][..], &toolchain.pip] {
        output(
            Command::new(folder.join("bin/python"))
                .args(["-m", "pip", "install", "--quiet"])
                .args(packages),
            DOWNLOAD,
        )
        .context("pip could not install Ansible")?;
    }
    drop(progress);
    let program = folder.join("bin").join(PROGRAM);
    if let Some(finding) = shortcoming(&program, toolchain) {
        bail!(finding.fix(format!(
            "that is what pip installed in {}; a newer Python may be needed",
            folder.display()
        )));
    }
    ui.say(&format!("Installed Ansible in {}", folder.display()));
    Ok(program)
}

fn shortcoming(program: &Path, toolchain: &Toolchain) -> Option<Finding> {
    let needs = format!("these playbooks need Ansible {}", wanted(toolchain));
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
    fn an_ansible_on_too_new_a_python_will_not_do() {
        let mut toolchain = Toolchain::new(".");
        toolchain.python_below = Some((4, 0));
        assert!(shortcoming(Path::new(PROGRAM), &toolchain).is_none());
        toolchain.python_below = Some((3, 8));
        let refusal = shortcoming(Path::new(PROGRAM), &toolchain).unwrap();
        assert!(refusal.message.contains("a Python below 3.8"), "{refusal}");
    }
}
