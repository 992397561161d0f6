//! Jinja runs on this machine, and can call any program. Only what is known to do nothing but read
//! variables passes.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::config::Value;

const FILTERS: [&str; 7] = ["default", "d", "bool", "int", "length", "lower", "upper"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{([^{}]*)\}\}"));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"'[\w ./:@,+=-]*'|"[\w ./:@,+=-]*""#));
/// The one index that is allowed. Any other could pick a `{` out of a text.
static HOST_OF_GROUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bgroups(?:\[''\]|\.\w+)\[\d+\]"));
static FILTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\| *(\w+)(?: *\()?"));
/// Names, attributes and keys, with no call.
static READS_ONLY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:\w+|''|\[\]|\.[a-zA-Z]|\[''\]|\[(?:inventory_hostname|host)\]|[ ~,)])*$")
});

/// Whether the text, as Ansible evaluates it, can do more than read variables.
pub(super) fn may_act(text: &str) -> bool {
    if !Value::Text(text.to_owned()).is_left_to_ansible() {
        return false;
    }
    EXPRESSION.replace_all(text, "").contains('{')
        || text.starts_with("#jinja2:")
        || !EXPRESSION.captures_iter(text).all(|found| only_reads(&found[1]))
}

/// Whether it starts an expression once other Jinja has put something after it.
pub(super) fn is_opening(text: &str) -> bool {
    text.ends_with('{')
}

fn only_reads(expression: &str) -> bool {
    if expression.contains("__") {
        return false;
    }
    let unquoted = QUOTED.replace_all(expression, "''");
    let unindexed = HOST_OF_GROUP.replace_all(&unquoted, "host");
    FILTER.captures_iter(&unindexed).all(|found| FILTERS.contains(&&found[1]))
        && READS_ONLY.is_match(&FILTER.replace_all(&unindexed, " "))
}
