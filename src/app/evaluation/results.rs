//! Puts Ansible's answers into a config, in the place of what it was asked.

use serde_json::Value as Json;

use super::ConfigEvaluator;
use crate::app::variable_files::{contradiction, is_same, own_value};
use crate::config::names::Checked;
use crate::config::{Cluster, Config, Evaluation, Host, Role, UNEVALUATED, Value};
use crate::inventory::Inventory;
use crate::remote::ansible::EvaluationReply;
use crate::report::{Finding, Secrets};

struct Results<'a> {
    evaluator: &'a ConfigEvaluator,
    written: &'a Cluster,
    inventory: &'a Inventory<'a>,
    answers: &'a EvaluationReply,
    config: Config,
    evaluation: Evaluation,
}

impl ConfigEvaluator {
    pub(super) fn results<'a>(
        &self,
        written: &'a Cluster,
        inventory: &Inventory<'a>,
        answers: EvaluationReply,
    ) -> Checked<(Config, Evaluation)> {
        let config = written.config().clone();
        let evaluation =
            Evaluation { written: Some(Box::new(config.clone())), ..Evaluation::default() };
        let mut results =
            Results { evaluator: self, written, inventory, answers: &answers, config, evaluation };
        for name in self.needs.variables.iter().filter(|name| **name != self.variables.pooled.1) {
            results.take(name)?;
        }
        let Results { config, evaluation, .. } = results;
        let failure = answers.complaint.map(|words| {
            let is_locked =
                ["vault", "decrypt"].iter().any(|word| words.to_lowercase().contains(word));
            let fix = if is_locked {
                "pass the vault's password, with --vault-password-file or --ask-vault-pass"
            } else {
                "correct that, and run the same command again"
            };
            Finding::error(UNEVALUATED, format!("it says: {words}")).fix(fix)
        });
        Ok((config, Evaluation { opened: answers.opened, failure, ..evaluation }))
    }
}

impl<'a> Results<'a> {
    fn take(&mut self, name: &str) -> Checked<()> {
        let variables = self.evaluator.variables;
        let readers = self.readers_of(name);
        let mut values = Vec::new();
        for host in &readers {
            values.push(self.value_for(host, name, name)?);
        }

        let (pooled, shared) = variables.pooled;
        let first = values.first().cloned().flatten();
        let for_all = match self.written.masters().next().filter(|_| name == pooled) {
            Some(lead) if self.inventory.value_for(lead, shared).is_some() => {
                self.value_for(lead, shared, name)?
            }
            Some(lead) if self.written.vars().get(name).is_some() => {
                self.value_for(lead, name, name)?
            }
            _ => first.clone().filter(|_| values.iter().all(|value| *value == first)),
        };
        if let Some(value) = for_all {
            self.evaluation.changed.insert(name.to_owned());
            // That role's value holds for the cluster.
            if let Some(vars) = self.config.roles.get_mut(&Role::Master)
                && vars.get(name).is_some()
                && variables.of_cluster.contains(&name)
            {
                vars.set(name, value.clone());
            }
            self.config.vars.set(name, value);
        }
        for (host, value) in readers.iter().zip(values) {
            let Some(value) = value else { continue };
            let is_set_nearer = self.written.layers_of(host, name).count()
                > usize::from(self.written.vars().get(name).is_some());
            if is_set_nearer || self.config.vars.get(name) != Some(&value) {
                self.evaluation.changed.insert(name.to_owned());
                self.config.hosts[host.index].vars.set(name, value);
            }
        }
        Ok(())
    }

    fn readers_of(&self, name: &str) -> Vec<&'a Host> {
        let variables = self.evaluator.variables;
        let cluster = self.written;
        if variables.of_cluster.contains(&name) {
            return cluster.masters().take(1).collect();
        }
        let reads =
            |host: &&Host| variables.of_all.contains(&name) || host.has_kubelet(cluster.topology());
        cluster.managed_hosts().filter(|host| !host.is_stray).filter(reads).collect()
    }

    /// `None` if what is written stays. `asked` is `name`, or stands for it in the inventory.
    fn value_for(&mut self, host: &Host, asked: &str, name: &str) -> Checked<Option<Value>> {
        let ConfigEvaluator { variables, needs, .. } = self.evaluator;
        let answers = self.answers.values.get(self.written.name_of(host));
        let own = own_value(self.inventory, host, asked, variables);
        let Some(answer) = answers.and_then(|answers| answers.get(asked)) else {
            // One with Jinja shows by itself that it is not known.
            if needs.set_outside.contains(&name)
                && !own.is_some_and(|own| own.any(&Value::is_left_to_ansible))
            {
                self.evaluation.unseen.insert(name.to_owned());
            }
            return Ok(None);
        };
        let Some(answer) = answer else { return Ok(None) };
        let mut evaluated = Secrets::default();
        let own = own.map(|own| (with_results(&own, answer, &mut evaluated), own));
        let value = match own {
            Some((result, own)) if is_same(&self.opened(&result), &Value::from_json(answer)) => {
                Some(result).filter(|result| *result != own)
            }
            // Only the command line may overrule the config.
            Some(_) if variables.only_in_config.contains(&name) || !needs.has_args => {
                return Err(Box::new(contradiction(name)));
            }
            _ => Some(whole_result(answer, &mut evaluated)),
        };
        if needs.private.contains(&name) {
            self.evaluation.private.extend(evaluated);
        }
        Ok(value)
    }

    /// With what each `!vault` value holds.
    fn opened(&self, value: &Value) -> Value {
        match value {
            Value::Vault(cipher) => {
                let plain =
                    self.answers.opened.get(cipher).map(|plain| String::from_utf8_lossy(plain));
                plain.map_or(value.clone(), |plain| plain.as_ref().into())
            }
            Value::List(items) => Value::list(items.iter().map(|item| self.opened(item))),
            Value::Map(pairs) => {
                Value::map(pairs.iter().map(|(key, item)| (key.as_key(), self.opened(item))))
            }
            plain => plain.clone(),
        }
    }
}

/// Only its Jinja is replaced, so that all else keeps its digest. `evaluated` gets the results.
fn with_results(written: &Value, result: &Json, evaluated: &mut Secrets) -> Value {
    match written {
        Value::List(items) => {
            let item = |(at, item): (usize, &Value)| with_results(item, &result[at], evaluated);
            Value::list(items.iter().enumerate().map(item))
        }
        Value::Map(pairs) if pairs.iter().all(|(key, _)| !key.is_jinja()) => {
            let pair = |(key, item): &(Value, Value)| {
                (key.clone(), with_results(item, &result[key.as_key()], evaluated))
            };
            Value::Map(pairs.iter().map(pair).collect())
        }
        plain if !plain.any(&Value::is_jinja) => plain.clone(),
        _ => whole_result(result, evaluated),
    }
}

fn whole_result(result: &Json, evaluated: &mut Secrets) -> Value {
    add_texts(result, evaluated);
    Value::from_json(result)
}

fn add_texts(value: &Json, secrets: &mut Secrets) {
    match value {
        Json::String(text) => secrets.add(text),
        Json::Array(items) => items.iter().for_each(|item| add_texts(item, secrets)),
        Json::Object(entries) => entries.values().for_each(|item| add_texts(item, secrets)),
        _ => {}
    }
}
