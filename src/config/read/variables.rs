//! Settings and free-form Ansible variables.

use super::{ConfigReading, Field};
use crate::config::yaml::Kind;
use crate::config::{Level, Value, names, settings};
use crate::report::{Finding, excerpt};

/// These reach `ssh` as arguments of their own.
const SSH_WORDS: [&str; 3] = ["ansible_host", "ansible_ssh_host", "ansible_user"];

impl ConfigReading {
    pub(super) fn variable(&mut self, level: &Level, field: &Field) -> Option<Value> {
        // No finding is about the inside of these, and a large config has thousands.
        if !field.key.starts_with("ansible_") {
            self.config.places.note(level, vec![field.key.to_owned()], field.span, field.value);
        }
        let is_encrypted =
            matches!(&field.value.kind, Kind::Tagged(tagged) if tagged.0 != "unsafe");
        if !is_encrypted && let Some(setting) = settings::find(field.key) {
            return self.checked(field, setting.check).map(Value::from);
        }
        if !names::is_identifier(field.key, "-.") {
            let finding = Finding::error(
                "bad-variable-name",
                format!("`{}` cannot be an Ansible variable's name", excerpt(field.key, 60)),
            );
            self.findings.push(
                finding
                    .at(field.span)
                    .fix("use letters, digits and `_`, and put a plain space after the colon"),
            );
            return None;
        }
        let value = field.value.to_value().map_err(|finding| self.findings.push(*finding)).ok()?;
        let finding = if SSH_WORDS.contains(&field.key)
            && value.as_str().is_some_and(|word| word.starts_with('-'))
        {
            Some(
                Finding::error(
                    "bad-host-name",
                    format!("`{}` starts with `-`, which ssh would take for an option", field.key),
                )
                .fix("SSH options go in `ansible_ssh_common_args`"),
            )
        } else {
            suspicious_value(field.key, &value)
        };
        self.findings.extend(finding.map(|finding| finding.at(field.value.span)));
        Some(value)
    }
}

/// A warning for a value that Ansible accepts but that the user is unlikely to mean.
pub(crate) fn suspicious_value(name: &str, value: &Value) -> Option<Finding> {
    match value {
        Value::Map(pairs)
            if !pairs.is_empty() && pairs.iter().all(|(_, value)| *value == Value::Null) =>
        {
            Some(
                Finding::warning(
                    "map-for-list",
                    format!("`{name}` is a map with no values; was a list meant?"),
                )
                .fix("a list is written [a, b], not {a, b}"),
            )
        }
        value if value.as_str().is_some_and(looks_like_list) => {
            let fix = "if it is a list, remove the quotes around it and check that each inner quote is closed";
            Some(
                Finding::warning(
                    "text-like-list",
                    format!("`{name}` looks like a list, but Ansible gets it as text"),
                )
                .fix(fix),
            )
        }
        value if value.any(&|inner| inner.as_str().is_some_and(is_placeholder)) => Some(
            Finding::warning("placeholder", format!("`{name}` still holds a placeholder"))
                .fix("fill in the real value"),
        ),
        _ => None,
    }
}

fn looks_like_list(text: &str) -> bool {
    let inside = text.trim().strip_prefix('[').map(str::trim_start);
    inside.is_some_and(|inside| {
        inside.starts_with(['{', '\'', '"']) || inside.contains(',') && !inside.contains('\n')
    })
}

fn is_placeholder(text: &str) -> bool {
    let between = |open, close| {
        text.strip_prefix(open)
            .and_then(|rest: &str| rest.strip_suffix(close))
            .is_some_and(|name| names::is_identifier(name, "- "))
    };
    let word = text.trim_end_matches('!').replace(['_', '-', ' '], "").to_ascii_lowercase();
    between("<", '>')
        || between("${", '}')
        || ["changeme", "replaceme", "todo", "fixme"].contains(&word.as_str())
}
