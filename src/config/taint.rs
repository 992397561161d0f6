//! `node_taints`: what keeps pods off a node unless they tolerate it.

use std::fmt;

use serde::Deserialize;

use super::names::{self, Checked};
use super::{Cluster, Host, Value};
use crate::report::{Finding, excerpt, list, suggest};

pub(crate) const NODE_TAINTS: &str = "node_taints";
const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
const ADVICE: &str = "write it as `node_taints: [\"gpu=true:NoSchedule\"]`";

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct Taint {
    pub key: String,
    /// May be empty.
    #[serde(default)]
    pub value: String,
    pub effect: String,
}

impl Taint {
    /// From `KEY=VALUE:EFFECT` or `KEY:EFFECT`.
    pub fn parse(text: &str) -> Checked<Self> {
        let refuse = |why: &str, fix: String| {
            let message = format!("the taint `{}` {why}", excerpt(text, 80));
            Box::new(Finding::error("bad-taint", message).about(text).fix(fix))
        };
        let Some((pair, effect)) = text.trim().rsplit_once(':') else {
            return Err(refuse("has no effect", "write it as gpu=true:NoSchedule".into()));
        };
        if !EFFECTS.contains(&effect) {
            return Err(refuse("has an unknown effect", suggest(effect, &EFFECTS)));
        }
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        names::label(key, value)
            .map_err(|bad| refuse("has a bad key or value", bad.fix.unwrap_or_default()))?;
        Ok(Self { key: key.into(), value: value.into(), effect: effect.into() })
    }

    /// A node has at most one taint of each key and effect.
    pub fn identity(&self) -> String {
        format!("{}:{}", self.key, self.effect)
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, value, effect } = self;
        if value.is_empty() {
            write!(f, "{key}:{effect}")
        } else {
            write!(f, "{key}={value}:{effect}")
        }
    }
}

impl Cluster {
    /// `None` if they are written in a way that only a playbook could make sense of.
    pub(crate) fn taints_of(&self, host: &Host) -> Option<Vec<Taint>> {
        self.var(host, NODE_TAINTS).map_or(Some(Vec::new()), taints_in)
    }

    /// For a variant whose playbooks leave the taints to ooinstall.
    pub(crate) fn taint_findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for written in self.written().into_iter().filter(|written| written.name == NODE_TAINTS) {
            let items = match written.value {
                Value::Null => continue,
                Value::List(items) => items,
                _ => {
                    let finding = Finding::error("bad-taint", "`node_taints` must be a list");
                    findings.push(finding.at(written.span(&[])).fix(ADVICE));
                    continue;
                }
            };
            let mut seen = Vec::new();
            for (at, item) in items.iter().enumerate() {
                let finding = match item.as_str().map(Taint::parse) {
                    None => Finding::error("bad-taint", "a taint must be plain text").fix(ADVICE),
                    Some(Err(finding)) => *finding,
                    Some(Ok(taint)) if seen.contains(&taint.identity()) => Finding::error(
                        "bad-taint",
                        format!("`{}` is given twice", taint.identity()),
                    )
                    .fix("a node has one taint of each key and effect"),
                    Some(Ok(taint)) => {
                        seen.push(taint.identity());
                        continue;
                    }
                };
                findings.push(finding.at(written.span(&[at.to_string()])));
            }
        }
        findings.extend(self.entries().filter_map(|host| self.hidden_taints(host)));
        findings
    }

    /// As with any variable, the strongest level wins whole. An empty list is clearly meant so.
    fn hidden_taints(&self, host: &Host) -> Option<Finding> {
        let own: Vec<String> = self.taints_of(host)?.iter().map(Taint::identity).collect();
        let all = self.layers_of(host, NODE_TAINTS).filter_map(taints_in).flatten();
        let hidden: Vec<String> = all
            .filter(|taint| !own.contains(&taint.identity()))
            .map(|taint| taint.to_string())
            .collect();
        if own.is_empty() || hidden.is_empty() {
            return None;
        }
        let message = format!(
            "`{}` does not get {}: one list of `node_taints` replaces the other",
            host.connect_to(),
            list(hidden)
        );
        let finding = Finding::warning("hidden-taints", message).at(host.span(""));
        Some(finding.fix("list on the host all the taints that it should have"))
    }
}

fn taints_in(value: &Value) -> Option<Vec<Taint>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::List(items) => items.iter().map(|item| Taint::parse(item.as_str()?).ok()).collect(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]

        /// It goes on a command line, where a trailing `-` would remove a taint instead.
        #[test]
        fn a_taint_prints_as_one_plain_word_that_reads_back(
            text in "[a-z./ =:-]{0,8}(=[a-z'-]{0,3})?:(NoSchedule|NoExecute|NoSchedule-|x)"
        ) {
            if let Ok(taint) = Taint::parse(&text) {
                let printed = taint.to_string();
                prop_assert!(!printed.contains([' ', '\'']) && !printed.ends_with('-'));
                prop_assert_eq!(Taint::parse(&printed).unwrap(), taint);
            }
        }
    }
}
