//! YAML as a tree that remembers how and where each scalar was written.

mod load;

use std::borrow::Cow;
use std::collections::HashMap;

use super::Value;
use crate::report::{Finding, Span, excerpt};

pub(crate) use load::{MAX_EXPANDED_BYTES, parse};

#[derive(Clone, Debug)]
pub(crate) struct Element<'a> {
    pub kind: Kind<'a>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind<'a> {
    Null,
    /// Unquoted, so its type depends on what it says.
    Plain(Cow<'a, str>),
    Quoted(Cow<'a, str>),
    List(Vec<Element<'a>>),
    Map(Vec<Entry<'a>>),
    Tagged(Box<(String, Element<'a>)>),
}

pub(crate) type Entry<'a> = (Element<'a>, Element<'a>);

impl<'a> Element<'a> {
    /// A scalar as it was typed.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Quoted(text) => Some(text),
            Kind::Tagged(tagged) if tagged.0 == "unsafe" => tagged.1.text(),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// What this is, for "expected X, found Y".
    pub fn describe(&self) -> String {
        match &self.kind {
            Kind::Null => "nothing".into(),
            Kind::Plain(_) | Kind::Quoted(_) => "a single value".into(),
            Kind::List(_) => "a list".into(),
            Kind::Map(_) => "a map".into(),
            Kind::Tagged(tagged) => format!("a `!{}` value", excerpt(&tagged.0, 40)),
        }
    }

    /// The value that Ansible would read here.
    pub fn to_value(&self) -> Result<Value, Box<Finding>> {
        self.convert(Value::Text)
    }

    fn convert(&self, from_text: fn(String) -> Value) -> Result<Value, Box<Finding>> {
        let refuse = |id, message: String, fix| {
            Err(Box::new(Finding::error(id, message).at(self.span).fix(fix)))
        };
        Ok(match &self.kind {
            Kind::Null => Value::Null,
            Kind::Plain(text) => match Value::from_plain(text) {
                Value::Text(text) => from_text(text),
                typed => typed,
            },
            Kind::Quoted(text) => from_text(text.to_string()),
            Kind::List(items) => Value::List(
                items.iter().map(|item| item.convert(from_text)).collect::<Result<_, _>>()?,
            ),
            Kind::Map(entries)
                if entries.iter().any(|(key, _)| key.text().is_none() && !key.is_null()) =>
            {
                let fix = "Jinja at the start of a value needs quotes: \"{{ name }}\"";
                return refuse("bad-key", "a map's key must be a single value".into(), fix);
            }
            Kind::Map(entries) => {
                let convert = |(key, value): &Entry| {
                    Ok((key.convert(Value::Text)?, value.convert(from_text)?))
                };
                Value::Map(entries.iter().map(convert).collect::<Result<_, Box<Finding>>>()?)
            }
            Kind::Tagged(tagged) => match (tagged.0.as_str(), tagged.1.text()) {
                ("vault" | "vault-encrypted", Some(cipher)) => Value::Vault(cipher.to_owned()),
                ("unsafe", Some(text)) => text.into(),
                ("unsafe", None) => tagged.1.convert(Value::from)?,
                _ => {
                    let fix =
                        "only `!vault` and `!unsafe` are known; quote text that starts with `!`";
                    return refuse(
                        "unknown-tag",
                        format!("Ansible cannot read {}", self.describe()),
                        fix,
                    );
                }
            },
        })
    }

    /// Applies `<<` merges and drops repeated keys, at every depth.
    fn apply_merges(&mut self, findings: &mut Vec<Finding>) {
        match &mut self.kind {
            Kind::List(items) => {
                for item in items {
                    item.apply_merges(findings);
                }
            }
            Kind::Tagged(tagged) => tagged.1.apply_merges(findings),
            Kind::Map(entries) => {
                for (_, value) in entries.iter_mut() {
                    value.apply_merges(findings);
                }
                if needs_settling(entries) {
                    *entries = merged_entries(std::mem::take(entries), findings);
                }
            }
            _ => {}
        }
    }
}

fn is_merge(key: &Element) -> bool {
    matches!(&key.kind, Kind::Plain(text) if text == "<<")
}

/// Most maps are small and clean, and this spares them a hash table.
fn needs_settling(entries: &[Entry]) -> bool {
    let repeats = |(at, (key, _)): (usize, &Entry)| {
        entries[..at].iter().any(|(earlier, _)| earlier.text() == key.text())
    };
    entries.len() > 16
        || entries.iter().any(|(key, _)| is_merge(key))
        || entries.iter().enumerate().any(repeats)
}

fn merged_entries<'a>(entries: Vec<Entry<'a>>, findings: &mut Vec<Finding>) -> Vec<Entry<'a>> {
    let (merges, own): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(key, _)| is_merge(key));
    let mut settled: Vec<Entry> = Vec::new();
    let mut seen = HashMap::new();
    for (key, value) in own {
        let name = key.text().unwrap_or_default().to_owned();
        let at = *seen.entry(name.clone()).or_insert(settled.len());
        if let Some(earlier) = settled.get_mut(at) {
            // Whoever's key lost would learn of it on the day of a restore.
            let make =
                if name == super::BACKUP_RECIPIENTS { Finding::error } else { Finding::warning };
            let repeated = make(
                "repeated-key",
                format!("`{}` is set twice; the last one wins", excerpt(&name, 60)),
            );
            findings.push(
                repeated
                    .at(key.span)
                    .first_seen(earlier.0.span)
                    .fix("delete one; if a new host starts here, its `-` is missing"),
            );
            *earlier = (key, value);
        } else {
            settled.push((key, value));
        }
    }
    for (key, merged) in merges {
        let sources = match merged.kind {
            Kind::List(items) => items,
            _ => vec![merged],
        };
        for source in sources {
            let Kind::Map(inherited) = source.kind else {
                findings.push(
                    Finding::error("bad-merge", "`<<` can merge only maps")
                        .at(key.span)
                        .fix("write `<<: *anchor`, where the anchor names a map"),
                );
                continue;
            };
            let is_new = |(key, _): &Entry| {
                seen.insert(key.text().unwrap_or_default().to_owned(), 0).is_none()
            };
            settled.extend(inherited.into_iter().filter(is_new));
        }
    }
    settled
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Value {
        parse(text, &mut Vec::new()).unwrap().to_value().unwrap()
    }

    #[test]
    fn quoting_and_tags_decide_the_type() {
        let expected = [
            true.into(),
            "yes".into(),
            5.into(),
            "5".into(),
            "5".into(),
            "5".into(),
            "3.10".into(),
            Value::Literal("{{a}}".into()),
        ];
        assert_eq!(
            read(r#"[yes, 'yes', 5, "5", "\x35", !!str 5, 3.10, !unsafe "{{a}}"]"#),
            Value::List(expected.into())
        );
    }

    #[test]
    fn chained_merges_leave_own_keys_on_top() {
        let value = read("a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2}\nc: {z: 3, <<: [*b, {x: 9}]}");
        assert_eq!(value.get("c"), Some(&Value::map([("z", 3), ("y", 2), ("x", 1)])));
    }
}
