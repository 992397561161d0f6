//! The passwords for sudo and for the vault, from wherever the user gives them.

use std::collections::HashMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, absolute};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use super::{App, ansible};
use crate::config::{Cluster, Host, Value};
use crate::remote::ansible::VARIABLE_FOLDERS;
use crate::remote::{Attempts, Passwords};
use crate::report::{Finding, Secrets};

/// Strongest first, as Ansible ranks them.
const VARIABLES: [&str; 3] =
    ["ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"];
const MAX_BYTES: u64 = 4096;

/// Each is asked for once, however many connections a command makes.
#[derive(Default)]
pub(crate) struct Remembered {
    sudo: OnceLock<Option<String>>,
    vault: OnceLock<Option<String>>,
    attempts: Attempts,
}

impl App {
    /// The password of `-K` or `--become-password-file`.
    pub fn sudo_password(&self) -> Result<Option<String>> {
        once(&self.passwords.sudo, || {
            if let Some(path) = &self.options.become_password_file {
                let password = read(path).with_context(|| {
                    format!("cannot read sudo's password from {}", path.display())
                })?;
                return Ok(Some(self.hidden(password)));
            }
            if !self.options.ask_become_pass {
                return Ok(None);
            }
            ensure!(
                self.ui.is_interactive(),
                "-K needs a terminal and no -u; use --become-password-file"
            );
            self.ui.secret("Password for sudo").map(Some)
        })
    }

    /// The password of `--ask-vault-pass`.
    pub fn vault_password(&self) -> Result<Option<String>> {
        once(&self.passwords.vault, || {
            if !self.options.ask_vault_pass {
                return Ok(None);
            }
            ensure!(
                self.ui.is_interactive(),
                "--ask-vault-pass needs a terminal and no -u; use --vault-password-file"
            );
            self.ui.secret("Vault password").map(Some)
        })
    }

    pub fn hidden(&self, password: String) -> String {
        let mut secrets = Secrets::default();
        secrets.add(&password);
        self.ui.hide(secrets);
        password
    }

    /// The first of `VARIABLES` that each host has, by its name in the inventory.
    fn evaluate_passwords(&self, cluster: &Cluster) -> Result<HashMap<String, String>> {
        let file = self.open_config_or_empty()?;
        let variant = self
            .variants
            .find(cluster.config().variant.as_deref().unwrap_or_default())
            .map_err(|why| *why)?;
        let program = ansible::any_ansible(self, variant, cluster, &file);
        let inventory = variant.inventory(cluster, &[]);
        ansible::evaluator(self, &file, program, inventory)?.first_of(&VARIABLES)
    }

    /// By `connect_to`.
    fn ask_ansible(&self, cluster: &Cluster, hosts: &[&Host]) -> Result<HashMap<String, String>> {
        let values = self.evaluate_passwords(cluster).map_err(|why| {
            Finding::error(
                "sudo-password",
                format!("Ansible cannot work out `ansible_become_password`: {why:#}"),
            )
            .fix("for a vaulted one, pass --vault-password-file or --ask-vault-pass")
        })?;
        let of = |host: &&Host| {
            Some((host.connect_to().to_owned(), values.get(cluster.name_of(host))?.clone()))
        };
        Ok(hosts.iter().filter_map(of).collect())
    }
}

impl Passwords for App {
    /// As in Ansible, a host's variable wins over the command line.
    fn find(&self, cluster: &Cluster, hosts: &[&Host]) -> Result<HashMap<String, String>> {
        let folder = ansible::inventory_folder(&self.open_config_or_empty()?)?;
        let has_more_variables = VARIABLE_FOLDERS.iter().any(|name| folder.join(name).is_dir());
        let mut found = HashMap::new();
        let mut for_ansible = Vec::new();
        for host in hosts {
            match cluster.any_var(host, &VARIABLES).map(Value::as_str) {
                Some(Some(text)) => {
                    found.insert(host.connect_to().to_owned(), text.to_owned());
                }
                None if !has_more_variables => {}
                Some(None) | None => for_ansible.push(*host),
            }
        }
        if !for_ansible.is_empty() {
            found.extend(self.ask_ansible(cluster, &for_ansible)?);
        }
        if let Some(given) = self.sudo_password()? {
            for host in hosts {
                found.entry(host.connect_to().to_owned()).or_insert_with(|| given.clone());
            }
        }
        // sudo reads one line, and would take a second as another try.
        let first_line = |password: &str| password.lines().next().unwrap_or_default().to_owned();
        Ok(found
            .into_iter()
            .map(|(host, password)| (host, self.hidden(first_line(&password))))
            .collect())
    }

    fn attempts(&self) -> &Attempts {
        &self.passwords.attempts
    }
}

fn once(
    place: &OnceLock<Option<String>>,
    get: impl FnOnce() -> Result<Option<String>>,
) -> Result<Option<String>> {
    if let Some(known) = place.get() {
        return Ok(known.clone());
    }
    let password = get()?;
    Ok(place.get_or_init(|| password).clone())
}

/// The first line of the file, of stdin for `-`, or of what an executable file prints.
fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        std::io::stdin().take(MAX_BYTES).read_to_end(&mut bytes)?;
    } else if path.is_file() && path.metadata()?.permissions().mode() & 0o111 != 0 {
        let output = Command::new(absolute(path)?).stderr(Stdio::inherit()).output();
        let output = output.context("it is executable, so it is run")?;
        ensure!(output.status.success(), "it ended with {}", output.status);
        bytes = output.stdout;
    } else {
        std::fs::File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Ok(text
        .lines()
        .next()
        .filter(|line| !line.is_empty())
        .context("its first line is empty")?
        .to_owned())
}
