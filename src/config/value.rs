//! Ansible variables, with the types that the user wrote.

use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::report::{Secrecy, Secrets};

/// The value of an Ansible variable.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Python's `None`.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer or a float, in the decimal form that Python prints.
    #[non_exhaustive]
    Number(String),
    /// Text in which Ansible evaluates any Jinja.
    Text(String),
    /// Text that looks like Jinja, but that Ansible must never evaluate.
    Literal(String),
    /// The cipher text of a `!vault` value.
    Vault(String),
    /// A list.
    List(Vec<Value>),
    /// A map, in the order written.
    Map(Vec<(Value, Value)>),
}

impl Value {
    /// Reads an unquoted YAML scalar as Ansible does, except that a number which would not print
    /// back as typed (`3.10`, `0644`, `12:30`) stays text.
    pub(crate) fn from_plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Bool(true)
            }
            "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
                Self::Bool(false)
            }
            text if prints_back(text) => Self::Number(text.to_owned()),
            _ => Self::Text(text.to_owned()),
        }
    }

    /// A map of these pairs.
    pub fn map<K: Into<Value>, V: Into<Value>>(pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::Map(pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }

    /// A list of these items.
    pub fn list<V: Into<Value>>(items: impl IntoIterator<Item = V>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// The text or number as written, unless only Ansible can tell what it is.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) if is_template(text) => None,
            Self::Text(text) | Self::Literal(text) | Self::Number(text) => Some(text),
            _ => None,
        }
    }

    /// The value as a playbook's `| bool` would take it, if it is clearly one or the other.
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            other => parse_bool(other.as_str()?),
        }
    }

    /// An entry of a map.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let Self::Map(pairs) = self else { return None };
        pairs.iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// Whether it is Jinja or encrypted, so that only Ansible can tell what it is.
    pub(crate) fn is_left_to_ansible(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Vault(_)) && self.as_str().is_none()
    }

    pub(crate) fn is_jinja(&self) -> bool {
        matches!(self, Self::Text(text) if is_template(text))
    }

    /// As the key of a JSON object.
    pub(crate) fn as_key(&self) -> String {
        self.as_str().map_or_else(|| super::emit::inline(self), str::to_owned)
    }

    /// Text stays text, even if it looks like Jinja.
    pub(crate) fn from_json(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => Self::from_plain(&number.to_string()),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items.iter().map(Self::from_json)),
            Json::Object(entries) => {
                Self::map(entries.iter().map(|(key, value)| (key.as_str(), Self::from_json(value))))
            }
        }
    }

    /// The single values in it, with the keys of its maps, which Ansible may evaluate too.
    pub(crate) fn leaves(&self) -> Vec<&Value> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::leaves).collect(),
            Self::Map(pairs) => {
                pairs.iter().flat_map(|(key, item)| [key, item]).flat_map(Self::leaves).collect()
            }
            single => vec![single],
        }
    }

    /// The words of its Jinja, among which are the variables that it reads.
    pub(crate) fn words_of_jinja(&self) -> impl Iterator<Item = &str> {
        let texts = self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Text(text) if is_template(text) => Some(text.as_str()),
            _ => None,
        });
        let is_between_words = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        texts.flat_map(move |text| text.split(is_between_words)).filter(|word| !word.is_empty())
    }

    /// Maps are merged key by key. Anything else replaces the weaker value, unless it is blank.
    pub(crate) fn over(self, weaker: Self) -> Self {
        match (self, weaker) {
            (Self::Null, weaker) => weaker,
            (Self::Map(own), Self::Map(mut merged)) => {
                for (key, value) in own {
                    match merged.iter_mut().find(|(present, _)| *present == key) {
                        Some((_, present)) => *present = value.over(present.clone()),
                        None => merged.push((key, value)),
                    }
                }
                Self::Map(merged)
            }
            (own, _) => own,
        }
    }

    /// Whether this value, or any inside it, passes `test`.
    pub(crate) fn any(&self, test: &impl Fn(&Value) -> bool) -> bool {
        match self {
            Self::List(items) => items.iter().any(|item| item.any(test)),
            Self::Map(pairs) => pairs.iter().any(|(key, value)| key.any(test) || value.any(test)),
            scalar => test(scalar),
        }
    }

    /// Roughly the bytes that it takes in memory.
    pub(super) fn footprint(&self) -> usize {
        let inside = match self {
            Self::Number(text) | Self::Text(text) | Self::Literal(text) | Self::Vault(text) => {
                text.len()
            }
            Self::List(items) => items.iter().map(Self::footprint).sum(),
            Self::Map(pairs) => {
                pairs.iter().map(|(key, value)| key.footprint() + value.footprint()).sum()
            }
            Self::Null | Self::Bool(_) => 0,
        };
        size_of::<Self>() + inside
    }

    fn is_secret_under(&self, key: &str, is_inside_secret: bool) -> bool {
        match Secrecy::of(key) {
            Secrecy::Secret => true,
            Secrecy::SecretUnlessMap => is_inside_secret || !self.holds_map(),
            Secrecy::Description => false,
            Secrecy::Unknown => is_inside_secret,
        }
    }

    fn holds_map(&self) -> bool {
        match self {
            Self::List(items) => items.iter().any(Self::holds_map),
            other => matches!(other, Self::Map(_)),
        }
    }

    fn collect_secrets(&self, is_secret: bool, secrets: &mut Secrets) {
        match self {
            Self::Text(text) | Self::Literal(text) | Self::Number(text)
                if is_secret && self.as_bool().is_none() =>
            {
                secrets.add(text)
            }
            Self::Text(text) | Self::Literal(text) => secrets.add_within(text),
            Self::List(items) => {
                for item in items {
                    item.collect_secrets(is_secret, secrets);
                }
            }
            Self::Map(pairs) => {
                for (key, value) in pairs {
                    let mut key = key.as_str().unwrap_or_default();
                    // kubeadm writes an option as `{name: oidc-client-secret, value: ...}`.
                    if key == "value"
                        && let Some(name) = self.get("name").and_then(Self::as_str)
                        && Secrecy::of(name).hides_text()
                    {
                        key = name;
                    }
                    value.collect_secrets(value.is_secret_under(key, is_secret), secrets);
                }
            }
            _ => {}
        }
    }
}

/// Text becomes data: Ansible never evaluates it.
impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Text becomes data: Ansible never evaluates it.
impl From<String> for Value {
    fn from(text: String) -> Self {
        if is_template(&text) { Self::Literal(text) } else { Self::Text(text) }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number.to_string())
    }
}

pub(super) fn parse_bool(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn is_template(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|marker| text.contains(marker)) || text.starts_with("#jinja2:")
}

fn prints_back(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return false;
    }
    if digits.contains('.') {
        // Rust and Python both print the shortest form, and turn to exponents at the same sizes.
        return text.parse::<f64>().is_ok_and(|number| format!("{number:?}") == text);
    }
    text == "0" || digits.starts_with(|first| first != '0')
}

/// Named variables, in the order written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vars(IndexMap<String, Value>);

impl Vars {
    /// The variable of that name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// Every variable.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }

    pub(crate) fn set_default(&mut self, name: &str, value: impl Into<Value>) {
        if !self.0.contains_key(name) {
            self.set(name, value);
        }
    }

    pub(crate) fn remove(&mut self, name: &str) -> Option<Value> {
        self.0.shift_remove(name)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn to_value(&self) -> Value {
        Value::map(self.iter().map(|(name, value)| (name, value.clone())))
    }

    pub(crate) fn collect_secrets(&self, secrets: &mut Secrets) {
        for (name, value) in self.iter() {
            value.collect_secrets(value.is_secret_under(name, false), secrets);
            // A proxy may be given without a scheme.
            if name.contains("proxy")
                && let Some(url) = value.as_str()
            {
                secrets.add_within(&format!("://{url}"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_that_print_back_are_numbers() {
        for number in ["0", "-7", "3.11", "2.0", "-0.5", "123456789012345678901234567890"] {
            assert_eq!(Value::from_plain(number), Value::Number(number.into()));
        }
        for text in [
            "3.10", "0644", "12:30:45", "1_000", "0x1F", "1e3", ".5", "5.", "-0", "-", "+1",
            "0.00001", "y",
        ] {
            assert_eq!(Value::from_plain(text), Value::Text(text.into()));
        }
    }
}
