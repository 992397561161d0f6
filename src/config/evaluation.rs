//! What Ansible has made of a config's Jinja, its vaults, and the files of variables beside it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use super::names::Checked;
use super::{Cluster, Config, Value, Vars};
use crate::report::{Finding, Secrets};

pub(crate) const UNEVALUATED: &str = "unevaluated";

/// The config that has it holds the results in place of the Jinja. A `!vault` value stays as it is,
/// so that it can be compared without the password.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evaluation {
    /// By cipher text: what the `!vault` values and the encrypted files hold.
    pub opened: HashMap<String, Vec<u8>>,
    /// The variables that now have other values than in the file.
    pub changed: BTreeSet<String>,
    pub written: Option<Box<Config>>,
    /// Results that may have come out of a vault or a lookup. They stay out of plans.
    pub private: Secrets,
    /// Why Ansible has not worked it out.
    pub failure: Option<Finding>,
    /// After a failure: the variables that may be set outside the config.
    pub unseen: BTreeSet<String>,
    /// What it read of the things that are found only during a run. `None` before the first.
    pub inputs: Option<String>,
}

impl Evaluation {
    pub fn is_vault_file(contents: &[u8]) -> bool {
        contents.starts_with(b"$ANSIBLE_VAULT")
    }

    /// Whether a variable with this value can be compared with what is in effect.
    pub fn knows(&self, name: &str, value: Option<&Value>) -> bool {
        !self.unseen.contains(name) && !value.is_some_and(|value| value.any(&Value::is_jinja))
    }

    /// `what` names the value or the file.
    pub fn open(&self, what: &str, cipher: &str) -> Checked<&[u8]> {
        self.opened.get(cipher).map(Vec::as_slice).ok_or_else(|| self.refusal(what))
    }

    pub fn refusal(&self, what: &str) -> Box<Finding> {
        let message = format!("only Ansible can work out `{what}`");
        Box::new(match &self.failure {
            Some(why) => Finding {
                fix: why.fix.clone(),
                ..Finding::error(UNEVALUATED, format!("{message}, and {}", why.message))
            },
            None => Finding::error(UNEVALUATED, message).fix("write it as plain text"),
        })
    }
}

impl Config {
    /// Gives it the variable as the other config has it, at every level.
    pub fn take_variable(&mut self, name: &str, other: &Config) {
        let take = |vars: &mut Vars, other: Option<&Vars>| match other.and_then(|own| own.get(name))
        {
            Some(value) => vars.set(name, value.clone()),
            None => drop(vars.remove(name)),
        };
        take(&mut self.vars, Some(&other.vars));
        for (role, _) in other.roles.iter().filter(|(_, vars)| vars.get(name).is_some()) {
            self.roles.entry(role.clone()).or_default();
        }
        for (role, vars) in &mut self.roles {
            take(vars, other.roles.get(role));
        }
        let mut by_name = HashMap::new();
        for host in &other.hosts {
            by_name.extend(host.own_names().map(|own| (own.to_ascii_lowercase(), &host.vars)));
        }
        for host in &mut self.hosts {
            if let Some(same) = by_name.get(&host.connect_to().to_ascii_lowercase()) {
                take(&mut host.vars, Some(same));
            }
        }
    }
}

impl Cluster {
    pub(crate) fn evaluation(&self) -> &Evaluation {
        &self.config().evaluation
    }

    /// With its Jinja in the place of the results. Its rules stay those of the results.
    pub(crate) fn as_written(&self) -> Cow<'_, Self> {
        let Some(written) = &self.evaluation().written else { return Cow::Borrowed(self) };
        let mut config = self.config().clone();
        for name in &self.evaluation().changed {
            config.take_variable(name, written);
        }
        config.evaluation = Default::default();
        Cow::Owned(self.with_config(config, self.rules().clone()))
    }
}
