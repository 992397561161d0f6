//! Writes YAML that Ansible (YAML 1.1) and our own reader both take back unchanged.
//!
//! General emitters leave `yes`, `1:30` and MAC addresses bare, and Ansible then retypes them.

use std::fmt::Write;
use std::net::Ipv4Addr;

use super::Value;

/// A list or map this short stays on its key's line.
const SHORT: usize = 60;

/// A value on one line.
pub(crate) fn inline(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.clone(),
        Value::Text(text) if is_safe_bare(text) => text.clone(),
        Value::Text(text) => quoted(text),
        Value::Literal(text) => format!("!unsafe {}", quoted(text)),
        Value::Vault(cipher) => format!("!vault {}", quoted(cipher)),
        Value::List(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Map(pairs) => {
            let pairs: Vec<_> = pairs
                .iter()
                .map(|(key, value)| format!("{}: {}", inline(key), inline(value)))
                .collect();
            format!("{{{}}}", pairs.join(", "))
        }
    }
}

/// A map as a whole file.
pub(crate) fn document(pairs: &[(Value, Value)]) -> String {
    format!("{}\n", entries(pairs, 0).trim_start_matches('\n'))
}

/// What follows `key:` when the key stands at column `indent`.
pub(crate) fn after_key(value: &Value, indent: usize) -> String {
    let inner = indent + 2;
    match value {
        Value::Text(text) if fits_block(text) => format!(" {}", block_text(text, inner)),
        Value::Vault(cipher) if fits_block(cipher) => {
            format!(" !vault {}", block_text(cipher, inner))
        }
        Value::Map(pairs) if !is_short(value) => entries(pairs, inner),
        Value::List(items) if !is_short(value) => items
            .iter()
            .map(|value| format!("\n{:inner$}- {}", "", item(value, inner + 2)))
            .collect(),
        _ => format!(" {}", inline(value)),
    }
}

/// What follows `- ` when it ends at column `indent`.
pub(crate) fn item(value: &Value, indent: usize) -> String {
    match value {
        Value::Map(pairs) if !pairs.is_empty() => entries(pairs, indent).trim_start().to_owned(),
        _ => inline(value),
    }
}

fn entries(pairs: &[(Value, Value)], indent: usize) -> String {
    pairs
        .iter()
        .map(|(key, value)| format!("\n{:indent$}{}:{}", "", inline(key), after_key(value, indent)))
        .collect()
}

fn is_short(collection: &Value) -> bool {
    let is_scalar = |value: &Value| !matches!(value, Value::List(_) | Value::Map(_));
    let is_flat = match collection {
        Value::List(items) => items.iter().all(is_scalar),
        Value::Map(pairs) => pairs.iter().all(|(_, value)| is_scalar(value)),
        _ => true,
    };
    is_flat && inline(collection).len() <= SHORT
}

/// Whether `|` holds this text exactly: whole lines of plain ASCII, with no blank space at the
/// edges.
fn fits_block(text: &str) -> bool {
    text.strip_suffix('\n').is_some_and(|body| {
        body.contains('\n')
            && body.trim() == body
            && !text.contains(" \n")
            && body.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte))
    })
}

fn block_text(text: &str, indent: usize) -> String {
    let lines = text
        .lines()
        .map(|line| if line.is_empty() { "\n".into() } else { format!("\n{:indent$}{line}", "") });
    format!("|{}", lines.collect::<String>())
}

/// A word or an IPv4 address or range: text that neither YAML nor Python takes for anything else.
pub(crate) fn is_word(text: &str) -> bool {
    let is_address =
        || text.split('/').next().is_some_and(|address| address.parse::<Ipv4Addr>().is_ok());
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_./@+-".contains(&byte))
        && (text.starts_with(|first: char| first.is_ascii_alphabetic() || "_/".contains(first))
            || is_address())
}

fn is_safe_bare(text: &str) -> bool {
    // kubectl, unlike Ansible, also takes these for booleans.
    is_word(text)
        && !["y", "Y", "n", "N"].contains(&text)
        && matches!(Value::from_plain(text), Value::Text(_))
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            '\n' => write!(out, "\\n"),
            ' '..='~' => write!(out, "{c}"),
            '\u{10000}'.. => write!(out, "\\U{:08x}", u32::from(c)),
            c if c.is_alphanumeric() => write!(out, "{c}"),
            _ => write!(out, "\\u{:04x}", u32::from(c)),
        };
    }
    out + "\""
}
