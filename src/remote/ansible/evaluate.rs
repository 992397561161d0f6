//! Has Ansible work out the values that only it can: those in a vault, in Jinja, or in `group_vars`.
//! No host is contacted, and the values pass only through a pipe.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;

use super::echo::{self, Undefined};
use super::{LOCALE, VARIABLE_FOLDERS};
use crate::config::{Value, emit};
use crate::remote::process::{self, Output};
use crate::remote::ssh::private_folder;

/// Each host takes a process of Ansible's.
const DEADLINE: Duration = Duration::from_secs(900);

pub(crate) struct Evaluator {
    pub program: PathBuf,
    pub config: Option<PathBuf>,
    /// The text of a YAML inventory.
    pub inventory: String,
    /// The absolute path of the folder that the user's inventory is in.
    pub folder: PathBuf,
    pub args: Vec<std::ffi::OsString>,
    pub vault_password: Option<String>,
}

#[derive(Default)]
pub(crate) struct EvaluationRequest {
    /// Asked of every host.
    pub variables: Vec<&'static str>,
    /// What Jinja reads for a variable that nothing sets.
    pub defaults: &'static [(&'static str, &'static str)],
    /// The cipher texts of `!vault` values and of encrypted files.
    pub ciphers: Vec<String>,
}

#[derive(Default)]
pub(crate) struct EvaluationReply {
    /// By the host's name in the inventory, and then by variable. `None` is for one that is not set,
    /// and one that could not be worked out has no entry.
    pub values: HashMap<String, HashMap<String, Option<Json>>>,
    /// By cipher text.
    pub opened: HashMap<String, Vec<u8>>,
    /// Ansible's words for the first thing that went wrong.
    pub complaint: Option<String>,
}

impl Evaluator {
    /// The first of `variables` that each host has, by its name in the inventory.
    pub fn first_of(&self, variables: &[&str]) -> Result<HashMap<String, String>> {
        let first = variables
            .iter()
            .rev()
            .fold("''".to_owned(), |rest, name| format!("{name} | default({rest})"));
        let playbook =
            echo::playbook("all".into(), [format!("{{{{ {first} }}}}")], Undefined::Fails);
        let output = self.run(&playbook, &[])?;
        ensure!(output.status.success(), complaint_in(&output).unwrap_or("it failed".into()));
        Ok(echo::messages(&output.stdout).filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn answer(&self, questions: &EvaluationRequest) -> Result<EvaluationReply> {
        let defaults =
            questions.defaults.iter().map(|(name, text)| (*name, Value::from_plain(text)));
        let mut files = vec![(
            "roles/defaults/defaults/main.yml".to_owned(),
            emit::inline(&Value::map(defaults)),
        )];
        let ciphers = questions.ciphers.iter().enumerate();
        files.extend(ciphers.map(|(at, cipher)| (format!("cipher-{at}"), cipher.clone())));
        let output = self.run(&self.playbook(questions), &files)?;

        let mut answers =
            EvaluationReply { complaint: complaint_in(&output), ..EvaluationReply::default() };
        for (host, message) in echo::messages(&output.stdout) {
            let (name, text) = message.split_once(' ').unwrap_or((&message, ""));
            if let Some(cipher) = name.parse().ok().and_then(|at: usize| questions.ciphers.get(at))
            {
                answers.opened.insert(cipher.clone(), BASE64_STANDARD.decode(text)?);
            } else {
                let value = (!text.is_empty()).then(|| serde_json::from_str(text)).transpose()?;
                answers.values.entry(host).or_default().insert(name.to_owned(), value);
            }
        }
        Ok(answers)
    }

    /// One item of a loop may fail without the others.
    fn playbook(&self, questions: &EvaluationRequest) -> String {
        // A role's defaults are not in `hostvars`, so that tells what is set.
        let value = "{{ item }} {{ query('vars', item)[0] | to_json if item in hostvars[inventory_hostname] else '' }}";
        let names = [("loop", Value::list(questions.variables.iter().copied()))];
        let plain =
            "{{ item }} {{ lookup('unvault', playbook_dir ~ '/cipher-' ~ item) | b64encode }}";
        let places = (0..questions.ciphers.len()).map(|at| at.to_string());
        let places = [("loop", Value::list(places)), ("run_once", true.into())];
        let tasks = [
            echo::task(value, Undefined::IsPassedOver, names),
            echo::task(plain, Undefined::IsPassedOver, places),
        ];
        let play = Value::map([
            ("hosts", "all".into()),
            ("gather_facts", false.into()),
            ("vars", Value::map([("inventory_dir", self.folder.to_string_lossy().as_ref())])),
            ("roles", Value::list(["defaults"])),
            ("tasks", Value::list(tasks)),
        ]);
        emit::inline(&Value::list([play]))
    }

    /// `files` are put beside the playbook.
    fn run(&self, playbook: &str, files: &[(String, String)]) -> Result<Output> {
        let scratch = private_folder()?;
        let write = |name: &str, text: &str| {
            let path = scratch.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(scratch.path()))?;
            fs::write(&path, text).map(|()| path)
        };
        for name in VARIABLE_FOLDERS {
            std::os::unix::fs::symlink(self.folder.join(name), scratch.path().join(name))?;
        }
        for (name, text) in files {
            write(name, text)?;
        }

        let mut command = Command::new(&self.program);
        command.arg("-i").arg(write("hosts.yml", &self.inventory)?);
        command.arg(write("value.yml", playbook)?).args(&self.args);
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
        Ok(process::run(&mut command, b"", DEADLINE)?)
    }
}

fn complaint_in(output: &Output) -> Option<String> {
    let is_complaint = |line: &&str| {
        let is_failure = line.starts_with("fatal:") || line.starts_with("failed:");
        !echo::is_message(line) && (line.contains("ERROR") || is_failure)
    };
    let line = output.stderr.lines().chain(output.stdout.lines()).find(is_complaint)?;
    // Whole, since a secret that is cut in two is no longer masked.
    Some(line.to_owned())
}
