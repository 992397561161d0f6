//! The changes that ooinstall makes through the API itself.

use std::time::Duration;

use super::{Api, DEADLINE, parse};
use crate::config::Host;
use crate::observed::Answer;
use crate::remote::quote;

impl Api<'_> {
    pub fn drain(
        &self,
        lead: &Host,
        node: &str,
        timeout: Duration,
        evicts_bare_pods: bool,
    ) -> Answer<()> {
        let words = self.access.drain_words(timeout, evicts_bare_pods);
        self.ask_within(lead, &format!("$client {words} -- {}", quote(node)), timeout + DEADLINE)
            .map(drop)
    }

    pub fn cordon(&self, lead: &Host, node: &str) -> Answer<()> {
        self.client(lead, &self.access.admin_words("cordon"), [node])
    }

    pub fn uncordon(&self, lead: &Host, node: &str) -> Answer<()> {
        self.client(lead, &self.access.admin_words("uncordon"), [node])
    }

    pub fn delete_node(&self, lead: &Host, node: &str) -> Answer<()> {
        self.client(lead, "delete node --ignore-not-found", [node])
    }

    /// Each change is `key=value`, or `key-` to remove the label.
    pub fn label(&self, lead: &Host, node: &str, changes: &[String]) -> Answer<()> {
        self.client(
            lead,
            "label --overwrite node",
            [node].into_iter().chain(changes.iter().map(String::as_str)),
        )
    }

    pub fn taint(&self, lead: &Host, node: &str, taint: &str) -> Answer<()> {
        self.client(lead, "taint --overwrite node", [node, taint])
    }

    /// Removing a taint that is not there is an error to the client, so it is looked for first.
    pub fn untaint(&self, lead: &Host, node: &str, taint: &str) -> Answer<()> {
        let keys = self.ask(
            lead,
            &format!("$client get node -o 'jsonpath={{.spec.taints[*].key}}' -- {}", quote(node)),
        )?;
        if keys.split_whitespace().all(|key| key != parse::taint_key(taint)) {
            return Ok(());
        }
        self.client(lead, "taint node", [node, &format!("{taint}-")])
    }

    /// Whatever its effect, since the playbooks may have given it another.
    pub fn untaint_key(&self, lead: &Host, node: &str, taint: &str) -> Answer<()> {
        self.untaint(lead, node, parse::taint_key(taint))
    }

    fn client<'w>(
        &self,
        lead: &Host,
        command: &str,
        arguments: impl IntoIterator<Item = &'w str>,
    ) -> Answer<()> {
        let arguments: Vec<String> = arguments.into_iter().map(quote).collect();
        self.ask(lead, &format!("$client {command} -- {}", arguments.join(" "))).map(drop)
    }
}
