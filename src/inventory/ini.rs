//! Values in an INI inventory, which Ansible reads as Python literals.

use std::fmt::Write;

use crate::config::{Value, emit};

/// INI has no form for these that is safe on every Ansible version.
pub(super) fn cannot_hold(value: &Value) -> bool {
    value.any(&|inner| matches!(inner, Value::Literal(_) | Value::Vault(_)))
}

/// After `name=` under `[group:vars]`.
pub(super) fn group_value(value: &Value) -> String {
    match value {
        Value::Text(text)
            if emit::is_word(text) && !["True", "False", "None"].contains(&text.as_str()) =>
        {
            text.clone()
        }
        _ => literal(value),
    }
}

/// After `name=` on a host's line, which is first split like shell words.
pub(super) fn host_value(value: &Value) -> String {
    let written = group_value(value);
    if written.contains(['"', ' ']) { format!("'{written}'") } else { written }
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Number(number) => number.clone(),
        Value::Text(text) | Value::Literal(text) | Value::Vault(text) => string(text),
        Value::List(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Map(pairs) => {
            let pairs: Vec<_> = pairs
                .iter()
                .map(|(key, value)| format!("{}: {}", literal(key), literal(value)))
                .collect();
            format!("{{{}}}", pairs.join(", "))
        }
    }
}

/// Never holds `'`, so a host line can wrap it, nor `#`, which Ansible 2.2 leaves unparsed.
fn string(text: &str) -> String {
    // Python 2 reads \u only in a u"" string.
    let mut out = String::from(if text.is_ascii() { "\"" } else { "u\"" });
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            '\n' => write!(out, "\\n"),
            '\'' | '#' | '\0'..='\x1f' | '\x7f' => write!(out, "\\x{:02x}", u32::from(c)),
            ' '..='~' => write!(out, "{c}"),
            '\u{10000}'.. => write!(out, "\\U{:08x}", u32::from(c)),
            _ => write!(out, "\\u{:04x}", u32::from(c)),
        };
    }
    out + "\""
}
