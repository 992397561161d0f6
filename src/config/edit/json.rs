//! A config that is JSON stays JSON, since whatever wrote it may read it again.

use anyhow::{Context, Result, ensure};
use serde::de::IgnoredAny;
use yaml_edit::YamlNode;

use super::{Tree, UNUSUAL_LAYOUT};
use crate::config::{Value, yaml};

pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{') && is_json_value(text)
}

fn is_json_value(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// A whole YAML file as JSON.
pub(super) fn convert(yaml: &str) -> Result<String> {
    Ok(serde_json::to_string_pretty(&read_as_json(yaml)?)? + "\n")
}

/// Respells the YAML that an edit put into a JSON file. All else stays as it is.
pub(super) fn respell(text: &str) -> Result<String> {
    let mut scalars = Vec::new();
    collect_scalars(YamlNode::Mapping(Tree::parse(text)?.root), &mut scalars);
    let (mut json, mut copied) = (String::new(), 0);
    for scalar in scalars {
        let (start, end) = (scalar.byte_range().start as usize, scalar.byte_range().end as usize);
        let spelling = text.get(start..end).context(UNUSUAL_LAYOUT)?.trim_end();
        if !is_json_value(spelling) {
            json += text.get(copied..start).context(UNUSUAL_LAYOUT)?;
            json += &read_as_json(spelling)?.to_string();
            copied = start + spelling.len();
        }
    }
    json += &text[copied..];
    ensure!(is_json(&json), "the edited text would no longer be JSON");
    Ok(json)
}

fn collect_scalars(node: YamlNode, scalars: &mut Vec<YamlNode>) {
    match node {
        YamlNode::Mapping(mapping) => {
            for (key, value) in mapping.iter() {
                collect_scalars(key, scalars);
                collect_scalars(value, scalars);
            }
        }
        YamlNode::Sequence(list) => {
            for item in list.values() {
                collect_scalars(item, scalars);
            }
        }
        scalar => scalars.push(scalar),
    }
}

fn read_as_json(yaml: &str) -> Result<serde_json::Value> {
    let value = yaml::parse(yaml, &mut Vec::new()).and_then(|root| root.to_value());
    to_json(&value.ok().context(UNUSUAL_LAYOUT)?).context("JSON cannot hold a `!vault` value")
}

/// `!unsafe` is left off. A known key does not need it, and for any other the edit will not read
/// back.
fn to_json(value: &Value) -> Option<serde_json::Value> {
    Some(match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => serde_json::Value::Number(number.parse().ok()?),
        Value::Text(text) | Value::Literal(text) => text.as_str().into(),
        Value::Vault(_) => return None,
        Value::List(items) => items.iter().map(to_json).collect::<Option<_>>()?,
        Value::Map(pairs) => {
            let entry =
                |(key, value): &(Value, Value)| Some((key.as_str()?.to_owned(), to_json(value)?));
            serde_json::Value::Object(pairs.iter().map(entry).collect::<Option<_>>()?)
        }
    })
}
