//! The changes that ooinstall makes through the API itself.

use std::time::Duration;

use super::{Api, DEADLINE};
use crate::config::Host;
use crate::observed::Answer;
use crate::remote::quote;
use crate::variants::UNSCHEDULABLE_TAINT;

impl Api<'_> {
    pub fn drain(&self, lead: &Host, node: &str, timeout: Duration, evicts_bare_pods: bool) -> Answer<()> {
        let words = self.access.drain_words(timeout, evicts_bare_pods);
        self.ask_within(lead, &format!("$client {words} -- {}", quote(node)), timeout + DEADLINE).map(drop)
    }

    pub fn uncordon(&self, lead: &Host, node: &str) -> Answer<()> {
        self.client(lead, &format!("{} uncordon", self.access.admin), [node])
    }

    pub fn delete_node(&self, lead: &Host, node: &str) -> Answer<()> {
        self.client(lead, "delete node --ignore-not-found", [node])
    }

    /// Each change is `key=value`, or `key-` to remove the label.
    pub fn label(&self, lead: &Host, node: &str, changes: &[String]) -> Answer<()> {
        self.client(lead, "label --overwrite node", [node].into_iter().chain(changes.iter().map(String::as_str)))
    }

    /// Masters are tainted, where the variant has a taint for that; other nodes are cordoned.
    pub fn set_schedulable(&self, lead: &Host, node: &str, is_master: bool, is_schedulable: bool) -> Answer<()> {
        let taint = self.access.master_taint.map(|taint| if is_master { taint } else { UNSCHEDULABLE_TAINT });
        match taint {
            Some(taint) if is_master && !is_schedulable => self.client(lead, "taint --overwrite node", [node, taint]),
            _ if !is_schedulable => self.client(lead, &format!("{} cordon", self.access.admin), [node]),
            None => self.uncordon(lead, node),
            Some(taint) => match self.client(lead, "taint node", [node, &format!("{taint}-")]) {
                Err(why) if !why.to_string().contains("not found") => Err(why),
                _ => self.uncordon(lead, node),
            },
        }
    }

    pub fn snapshot(&self, member: &Host, path: &str, timeout: Duration) -> Answer<()> {
        let setup = format!(r#"snapshot={}; umask 077; mkdir -p "${{snapshot%/*}}" || exit"#, quote(path));
        let script = format!(
            "{setup}\n(\n{}\n) && test -s \"$snapshot\" && chmod 600 \"$snapshot\"",
            self.etcd_access()?.snapshot
        );
        self.ask_within(member, &script, timeout).map(drop)
    }

    fn client<'w>(&self, lead: &Host, command: &str, arguments: impl IntoIterator<Item = &'w str>) -> Answer<()> {
        let arguments: Vec<String> = arguments.into_iter().map(quote).collect();
        self.ask(lead, &format!("$client {command} -- {}", arguments.join(" "))).map(drop)
    }
}
