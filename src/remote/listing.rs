//! Has Ansible read an inventory, without letting it run or decrypt anything.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::ansible::VARIABLE_FOLDERS;
use super::ansible::echo::{self, Undefined};
use super::process::{self, Output, Stopped};
use crate::config::{Value, emit};
use crate::import::{Evaluated, Listing};
use crate::report::{Finding, excerpt};
use crate::ui::Ui;

const DEADLINE: Duration = Duration::from_secs(600);
const PLAYBOOK_FOLDER: &str = "playbook";
/// Warnings about what import handles itself.
const HANDLED: [&str; 3] =
    ["Invalid characters were found", "Found both group and host", "Could not match supplied"];

/// A private copy of an inventory. It is not executable, is plain UTF-8, and has the extension that
/// its contents call for.
pub(crate) struct Staged<'a> {
    ui: &'a Ui,
    /// Where Ansible's programs are, if not on the path.
    programs: Option<PathBuf>,
    folder: TempDir,
    file: PathBuf,
    shown_as: &'a str,
}

impl<'a> Staged<'a> {
    pub fn new(ui: &'a Ui, programs: Option<&Path>, shown_as: &'a str, text: &str) -> Result<Self> {
        let folder =
            TempDir::with_prefix("ooinstall-").context("cannot make a temporary folder")?;
        let file =
            folder.path().join(if is_yaml(text) { "inventory.yml" } else { "inventory.ini" });
        fs::write(&file, text)?;
        // The user's own could name plugins, or a script that gives the vault's password.
        fs::write(folder.path().join("ansible.cfg"), "")?;
        fs::create_dir(folder.path().join(PLAYBOOK_FOLDER))?;
        Ok(Self {
            ui,
            programs: programs.map(std::path::absolute).transpose()?,
            folder,
            file,
            shown_as,
        })
    }

    /// Lets Ansible see the `group_vars` and `host_vars` of the inventory's folder, and then of the
    /// playbook's. It sees no more of them, since it would load their plugins.
    pub fn link_variables(&self, folders: &[PathBuf]) -> Result<()> {
        for (folder, copy) in folders.iter().zip(["", PLAYBOOK_FOLDER]) {
            for name in VARIABLE_FOLDERS.into_iter().filter(|name| folder.join(name).is_dir()) {
                let link = self.folder.path().join(copy).join(name);
                std::os::unix::fs::symlink(fs::canonicalize(folder.join(name))?, link)?;
            }
        }
        Ok(())
    }

    /// The listing, with `more` hosts in some groups, and what Ansible warned of. `is_export`
    /// leaves each variable where it was written.
    pub fn list(
        &self,
        is_export: bool,
        more: &[(&str, Vec<String>)],
    ) -> Result<(Listing, Vec<Finding>)> {
        let mut command = self.command("ansible-inventory");
        command.arg("--playbook-dir").arg(self.folder.path().join(PLAYBOOK_FOLDER));
        command.arg("--list").args(is_export.then_some("--export"));
        for (number, (group, hosts)) in more.iter().enumerate() {
            let hosts = Value::map([(
                "hosts",
                Value::map(hosts.iter().map(|host| (host.as_str(), Value::Null))),
            )]);
            let file = self.folder.path().join(format!("more{number}.yml"));
            fs::write(&file, emit::document(&[((*group).into(), hosts)]))?;
            command.arg("-i").arg(file);
        }
        let output = self.run(&mut command)?;
        let listing = Listing::parse(&output.stdout).with_context(|| {
            format!("a config cannot hold what Ansible read in {}", self.shown_as)
        })?;
        let warnings = self.messages(&output.stderr).into_iter();
        let warnings =
            warnings.filter(|message| !HANDLED.iter().any(|known| message.contains(known)));
        Ok((
            listing,
            warnings
                .map(|message| Finding::warning("ansible", format!("Ansible: {message}")))
                .collect(),
        ))
    }

    /// The hosts of these groups in the inventory's order, which an older Ansible's listing loses.
    pub fn hosts_in_order(&self, groups: &[&str]) -> Result<Vec<String>> {
        let output = self.run(self.command("ansible").arg("--list-hosts").arg(groups.join(",")))?;
        Ok(output.stdout.lines().skip(1).map(|line| line.trim().to_owned()).collect())
    }

    /// Evaluates each variable on each host, which it does not contact. One that is undefined
    /// without facts or a role's defaults is passed over.
    pub fn evaluate(&self, hosts: &[String], variables: &[String]) -> Result<Evaluated> {
        let message = |name: &String| {
            format!("{name} {{{{ {name} | to_json(sort_keys=true) | hash('sha256') }}}}")
        };
        let (hosts, messages) =
            (Value::list(hosts.iter().map(String::as_str)), variables.iter().map(message));
        let playbook = self.folder.path().join("evaluate.yml");
        fs::write(&playbook, echo::playbook(hosts, messages, Undefined::IsPassedOver))?;
        let mut command = self.command("ansible-playbook");
        let output = self.run(command.arg(playbook).args(["-e", "ansible_connection=local"]))?;
        let entry = |(host, message): (String, String)| {
            let (name, digest) = message.split_once(' ')?;
            Some(((name.to_owned(), host), digest.to_owned()))
        };
        Ok(echo::messages(&output.stdout).filter_map(entry).collect())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(
            self.programs.as_ref().map_or(program.into(), |folder| folder.join(program)),
        );
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ANSIBLE_"))
        {
            command.env_remove(name);
        }
        let is_yaml = self.file.extension().is_some_and(|extension| extension == "yml");
        command.current_dir(self.folder.path()).arg("-i").arg(&self.file);
        command.env("ANSIBLE_CONFIG", self.folder.path().join("ansible.cfg"));
        command
            .env("ANSIBLE_HOME", self.folder.path())
            .env("ANSIBLE_LOCAL_TEMP", self.folder.path())
            .envs([
                ("ANSIBLE_INVENTORY_ENABLED", if is_yaml { "yaml" } else { "yaml,ini" }),
                ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true"),
                ("ANSIBLE_INVENTORY_UNPARSED_FAILED", "true"),
                ("ANSIBLE_DEPRECATION_WARNINGS", "false"),
                ("PYTHONWARNINGS", "ignore"),
                super::ansible::LOCALE,
            ]);
        command
    }

    fn run(&self, command: &mut Command) -> Result<Output> {
        self.ui.debug(|| process::spelled(command));
        let program = command.get_program().to_string_lossy().into_owned();
        let output = match process::run(command, b"", DEADLINE) {
            Err(Stopped::CannotRun(error)) if error.kind() == ErrorKind::NotFound => bail!(
                Finding::error(
                    "ansible-missing",
                    format!("import needs `{program}`, which is not installed")
                )
                .fix("run `pipx install ansible-core`, or name an Ansible with --ansible-playbook")
            ),
            Err(Stopped::TooMuchOutput) => {
                bail!("Ansible's listing of {} is over the limit of 32 MiB", self.shown_as)
            }
            other => other
                .map_err(anyhow::Error::from)
                .with_context(|| format!("cannot run {program}"))?,
        };
        if output.status.success() {
            return Ok(output);
        }
        if output.stderr.contains("no vault secrets") {
            let message = format!(
                "{}, or a file of variables beside it, is encrypted as a whole",
                self.shown_as
            );
            bail!(Finding::error("encrypted-file", message).fix(
                "import would have to write its secrets in the clear. Encrypt them one by one with `ansible-vault \
                 encrypt_string`; or move the file away for the import, and then into group_vars/all beside the new \
                 inventory"
            ));
        }
        // The first message has the cause; the rest say that nothing was read.
        let cause = self
            .messages(&output.stderr)
            .into_iter()
            .find(|message| !HANDLED.iter().any(|known| message.contains(known)));
        let cause = cause.unwrap_or_else(|| excerpt(output.stderr.trim(), 600));
        bail!(
            Finding::error(
                "bad-inventory",
                format!("Ansible cannot read {}: {cause}", self.shown_as)
            )
            .fix("correct that, until `ansible-inventory -i FILE --list` shows your hosts")
        )
    }

    /// Ansible's warnings and errors, each on one line, and naming the user's file.
    fn messages(&self, stderr: &str) -> Vec<String> {
        let marked = stderr.replace("[ERROR]:", "[WARNING]:").replace("ERROR!", "[WARNING]:");
        let tidy = |message: &str| {
            let cause = message
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            let whole = match message.lines().find_map(|line| line.strip_prefix("Origin: /")) {
                Some(place) if !cause.contains("Origin: /") => format!("{cause} At /{place}"),
                _ => cause,
            };
            let folder = format!("{}/", self.folder.path().display());
            excerpt(
                &whole.replace(&*self.file.to_string_lossy(), self.shown_as).replace(&folder, ""),
                600,
            )
        };
        marked.split("[WARNING]:").skip(1).map(tidy).collect()
    }
}

/// Inventories go by any name, so the first line with content decides.
pub(crate) fn is_yaml(text: &str) -> bool {
    let first =
        text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(['#', ';']));
    first.is_some_and(|line| {
        line.starts_with(['{', '%', '$'])
            || line.starts_with("---")
            || line.split_whitespace().next().is_some_and(|word| word.ends_with(':'))
    })
}
