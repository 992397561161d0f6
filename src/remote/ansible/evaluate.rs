//! Has Ansible work out a value that only it can: one in a vault, in Jinja, or in `group_vars`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::echo::{self, Undefined};
use super::{LOCALE, VARIABLE_FOLDERS};
use crate::remote::process;
use crate::remote::ssh::private_folder;
use crate::report::excerpt;

pub(crate) struct Evaluator<'a> {
    pub program: PathBuf,
    pub config: Option<PathBuf>,
    /// The text of a YAML inventory.
    pub inventory: String,
    /// The absolute path of the folder that the user's inventory is in.
    pub folder: &'a Path,
    pub args: Vec<std::ffi::OsString>,
    pub vault_password: Option<String>,
}

impl Evaluator<'_> {
    /// The first of `variables` that each host has, by its name in the inventory. No host is
    /// contacted, and the values pass only through a pipe.
    pub fn first_of(&self, variables: &[&str]) -> Result<HashMap<String, String>> {
        let scratch = private_folder()?;
        let write = |name: &str, text: &str| {
            let path = scratch.path().join(name);
            fs::write(&path, text).map(|()| path)
        };
        for name in VARIABLE_FOLDERS {
            std::os::unix::fs::symlink(self.folder.join(name), scratch.path().join(name))?;
        }
        let first = variables
            .iter()
            .rev()
            .fold("''".to_owned(), |rest, name| format!("{name} | default({rest})"));
        let playbook =
            echo::playbook("all".into(), [format!("{{{{ {first} }}}}")], Undefined::Fails);

        let mut command = Command::new(&self.program);
        command.arg("-i").arg(write("hosts.yml", &self.inventory)?);
        command.arg(write("value.yml", &playbook)?).args(&self.args);
        if let Some(password) = &self.vault_password {
            command.arg("--vault-password-file").arg(write("vault", password)?);
        }
        command.envs(self.config.iter().map(|config| ("ANSIBLE_CONFIG", config))).envs([
            LOCALE,
            ("ANSIBLE_LOG_PATH", "/dev/null"),
            ("ANSIBLE_NOCOLOR", "1"),
            // The user's callbacks may keep a log of their own.
            ("ANSIBLE_CALLBACK_PLUGINS", "/dev/null"),
            ("ANSIBLE_CALLBACKS_ENABLED", "default"),
            ("ANSIBLE_STDOUT_CALLBACK", "default"),
            ("ANSIBLE_CALLBACK_RESULT_FORMAT", "json"),
            ("ANSIBLE_DISPLAY_OK_HOSTS", "true"),
        ]);
        let output = process::run(&mut command, b"", Duration::from_secs(120))?;
        let complaint = output.stderr.lines().chain(output.stdout.lines()).find(|line| {
            !echo::is_message(line) && (line.contains("ERROR") || line.starts_with("fatal:"))
        });
        ensure!(output.status.success(), "{}", excerpt(complaint.unwrap_or("it failed"), 300));
        Ok(echo::messages(&output.stdout).filter(|(_, value)| !value.is_empty()).collect())
    }
}
