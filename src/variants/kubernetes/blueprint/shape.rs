//! The shape that a setting must have: checked for `validate`, and described for `schema`.

use serde_json::json;

use crate::config::{Value, Written};
use crate::report::{Finding, closest, excerpt};

pub(super) const UNKNOWN_FIELD: &str = "unknown-field";

/// Several names, with spaces between them, share a shape.
pub(super) type Fields = &'static [(&'static str, &'static Shape)];

pub(super) enum Shape {
    /// These three are as strict as the programs that read them: `"110"` is no number there.
    Flag,
    Text,
    Whole(i64, i64),
    /// A single value that passes the test, and what it must be, in words.
    Tested(fn(&Value) -> bool, &'static str),
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    /// With keys of the user's choice.
    Map(&'static Shape),
    /// A single value of the first shape, or a map of the second.
    Either(&'static Shape, &'static Shape),
    /// An object of Kubernetes's. Releases add fields, so an unknown one is only a warning.
    Open(Fields),
    /// One whose fields are all known, with those that it must have.
    Closed(Fields, &'static [&'static str]),
    Any,
}

struct Checker<'a> {
    written: &'a Written<'a>,
    path: Vec<String>,
    findings: Vec<Finding>,
}

impl Shape {
    pub fn check(&self, written: &Written) -> Vec<Finding> {
        let mut checker = Checker { written, path: Vec::new(), findings: Vec::new() };
        checker.check(self, written.value);
        checker.findings
    }

    /// Any value may also be text, since that may be Jinja.
    pub fn schema(&self) -> serde_json::Value {
        let of = |kind: &str| json!([kind, "string", "null"]);
        match self {
            Self::Flag => json!({"type": of("boolean")}),
            Self::Text => json!({"type": ["string", "null"]}),
            Self::Whole(least, most) => {
                json!({"type": of("integer"), "minimum": least, "maximum": most})
            }
            Self::Tested(_, wanted) => {
                json!({"type": ["string", "number", "boolean", "null"], "description": wanted})
            }
            Self::OneOf(choices) => {
                json!({"anyOf": [{"enum": choices}, {"type": "null"}, {"type": "string", "pattern": "\\{[{%]"}]})
            }
            Self::List(item) => json!({"type": of("array"), "items": item.schema()}),
            Self::Map(entry) => {
                json!({"type": of("object"), "additionalProperties": entry.schema()})
            }
            Self::Either(single, map) => json!({"anyOf": [single.schema(), map.schema()]}),
            Self::Open(fields) => json!({"type": of("object"), "properties": properties(fields)}),
            Self::Closed(fields, required) => json!({
                "type": of("object"), "properties": properties(fields), "required": required,
                "additionalProperties": false,
            }),
            Self::Any => json!({}),
        }
    }

    /// Whether the value itself fits, whatever is inside it.
    fn admits(&self, value: &Value) -> bool {
        match self {
            Self::Flag => matches!(value, Value::Bool(_)),
            Self::Text => matches!(value, Value::Text(_) | Value::Literal(_)),
            Self::Whole(least, most) => {
                matches!(value, Value::Number(_)) && is_between(value, *least, *most)
            }
            Self::Tested(test, _) => test(value),
            Self::OneOf(choices) => value.as_str().is_some_and(|text| choices.contains(&text)),
            Self::List(_) => matches!(value, Value::List(_)),
            Self::Map(_) | Self::Open(_) | Self::Closed(..) => matches!(value, Value::Map(_)),
            Self::Either(single, map) => single.admits(value) || map.admits(value),
            Self::Any => true,
        }
    }

    fn in_words(&self) -> String {
        match self {
            Self::Flag => "true or false".into(),
            Self::Text => "text".into(),
            Self::Whole(least, i64::MAX) => format!("a whole number, {least} or more"),
            Self::Whole(least, most) => format!("a whole number from {least} to {most}"),
            Self::Tested(_, wanted) => (*wanted).into(),
            Self::OneOf(choices) => format!("one of {}", choices.join(", ").trim_end_matches(", ")),
            Self::List(_) => "a list".into(),
            Self::Map(_) | Self::Open(_) | Self::Closed(..) | Self::Any => "a map".into(),
            Self::Either(single, map) => format!("{}, or {}", single.in_words(), map.in_words()),
        }
    }

    fn advice(&self, value: &Value) -> Option<String> {
        let unquoted = value.as_str().map(Value::from_plain);
        let unquoted = unquoted.as_ref();
        match (self, value) {
            (Self::Text, Value::Number(_) | Value::Bool(_)) => Some("put it in quotes".into()),
            (Self::Flag | Self::Whole(..), _)
                if unquoted.is_some_and(|unquoted| self.admits(unquoted)) =>
            {
                Some("remove its quotes".into())
            }
            (Self::OneOf(choices), _) => {
                Some(format!("did you mean `{}`?", closest_field(value.as_str()?, choices)?))
            }
            (Self::List(Self::Closed(_, ["name", ..])), Value::Map(pairs)) => {
                let name = pairs.first().and_then(|(name, _)| name.as_str()).unwrap_or("NAME");
                Some(format!("write each entry as `- {{name: {}, ...}}`", excerpt(name, 60)))
            }
            (Self::List(_), _) => {
                Some("a list is written [a, b], or with a `-` on each line".into())
            }
            _ => None,
        }
    }
}

impl Checker<'_> {
    fn check(&mut self, shape: &Shape, value: &Value) {
        let has_parts =
            matches!(shape, Shape::List(_) | Shape::Map(_) | Shape::Open(_) | Shape::Closed(..));
        if has_parts && matches!(value, Value::Vault(_)) {
            let message =
                format!("`{}` must be {}, but a vault holds text", self.name(), shape.in_words());
            let fix = "encrypt only the single values that are secret";
            return self.report(Finding::error("bad-value", message), Some(fix.into()));
        }
        if *value == Value::Null || value.is_left_to_ansible() {
            return;
        }
        if !shape.admits(value) {
            let message = format!("`{}` must be {}", self.name(), shape.in_words());
            return self.report(Finding::error("bad-value", message), shape.advice(value));
        }
        match (shape, value) {
            (Shape::List(item), Value::List(items)) => {
                for (at, value) in items.iter().enumerate() {
                    self.inside(&at.to_string(), |checker| checker.check(item, value));
                }
            }
            (Shape::Map(entry), Value::Map(pairs)) => {
                for (key, value) in pairs {
                    let key = key.as_str().unwrap_or_default();
                    self.inside(key, |checker| checker.check(entry, value));
                }
            }
            (Shape::Either(_, map), Value::Map(_)) => self.check(map, value),
            (Shape::Open(fields), Value::Map(pairs)) => {
                self.fields(fields, pairs, Finding::warning)
            }
            (Shape::Closed(fields, required), Value::Map(pairs)) => {
                self.fields(fields, pairs, Finding::error);
                for field in *required {
                    if value.get(field).is_none_or(|value| *value == Value::Null) {
                        let message = format!("`{}` has no `{field}`", self.name());
                        let fix = format!("each needs {}", required.join(" and "));
                        self.report(Finding::error("bad-value", message), Some(fix));
                    }
                }
            }
            _ => {}
        }
    }

    fn fields(
        &mut self,
        fields: Fields,
        pairs: &[(Value, Value)],
        unknown: fn(&'static str, String) -> Finding,
    ) {
        for (key, value) in pairs {
            let key = key.as_str().unwrap_or_default();
            self.inside(key, |checker| match shape_of(fields, key) {
                Some(shape) => checker.check(shape, value),
                None => {
                    let known: Vec<&str> = named(fields).map(|(name, _)| name).collect();
                    let fix = match closest_field(key, &known) {
                        Some(meant) => format!("did you mean `{meant}`?"),
                        None => "check its spelling and its indentation".into(),
                    };
                    let message = format!("`{}` is not a known field", checker.name());
                    checker.report(unknown(UNKNOWN_FIELD, message), Some(fix));
                }
            });
        }
    }

    fn inside(&mut self, step: &str, work: impl FnOnce(&mut Self)) {
        self.path.push(step.to_owned());
        work(self);
        self.path.pop();
    }

    fn name(&self) -> String {
        let mut name = self.written.name.to_owned();
        for step in &self.path {
            let is_position = step.parse::<usize>().is_ok();
            name += &if is_position { format!("[{step}]") } else { format!(".{step}") };
        }
        excerpt(&name, 120)
    }

    fn report(&mut self, finding: Finding, fix: Option<String>) {
        let finding = finding.about(self.name()).at(self.written.span(&self.path));
        self.findings.push(Finding { fix, ..finding });
    }
}

pub(super) fn named(fields: Fields) -> impl Iterator<Item = (&'static str, &'static Shape)> {
    fields.iter().flat_map(|(names, shape)| names.split_whitespace().map(|name| (name, *shape)))
}

pub(super) fn shape_of(fields: Fields, wanted: &str) -> Option<&'static Shape> {
    named(fields).find(|(name, _)| *name == wanted).map(|(_, shape)| shape)
}

pub(super) fn properties(fields: Fields) -> serde_json::Map<String, serde_json::Value> {
    named(fields).map(|(name, shape)| (name.to_owned(), shape.schema())).collect()
}

pub(super) fn is_between(value: &Value, least: i64, most: i64) -> bool {
    let number = value.as_str().and_then(|text| text.parse().ok());
    number.is_some_and(|number| (least..=most).contains(&number))
}

/// Like [`closest`], for names in camel case.
fn closest_field<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let folded: Vec<String> = known.iter().map(|name| name.to_ascii_lowercase()).collect();
    let meant = closest(&typed.replace(['_', '-'], ""), folded.iter().map(String::as_str))?;
    known.iter().copied().find(|name| name.eq_ignore_ascii_case(meant))
}
