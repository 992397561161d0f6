//! JSON, TOML and shell words, spelled as every release has spelled them: a service restarts when
//! the bytes of its files change.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value as Json;
use serde_json::ser::{Formatter, Serializer};

/// On one line, with a space after each `,` and `:`.
struct Spaced {
    is_ascii: bool,
}

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if !self.is_ascii {
            return out.write_all(text.as_bytes());
        }
        text.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => out.write_all(&[byte]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}

fn spaced(value: &(impl Serialize + ?Sized), is_ascii: bool) -> String {
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, Spaced { is_ascii });
    value.serialize(&mut serializer).expect("memory takes any JSON");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// With its keys in order.
pub(super) fn sorted_json(mut value: Json) -> String {
    value.sort_all_objects();
    spaced(&value, true)
}

/// A list of maps becomes an array of tables. Any other value is JSON, which TOML reads alike.
pub(super) fn toml(table: &Json) -> String {
    let mut text = String::new();
    write_table(table, "", &mut text);
    text
}

fn write_table(table: &Json, prefix: &str, text: &mut String) {
    let entries = || table.as_object().into_iter().flatten();
    for (key, value) in entries().filter(|(_, value)| !value.is_object() && !value[0].is_object()) {
        *text += &format!("{} = {}\n", spaced(key, true), spaced(value, false));
    }
    for (key, value) in entries() {
        let name = format!("{prefix}{}", spaced(key, true));
        if value.is_object() {
            *text += &format!("[{name}]\n");
            write_table(value, &format!("{name}."), text);
        } else if value[0].is_object() {
            for inner in value.as_array().into_iter().flatten() {
                *text += &format!("[[{name}]]\n");
                write_table(inner, &format!("{name}."), text);
            }
        }
    }
}

/// For a file that both systemd and a shell read.
pub(super) fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_text_is_read_back_as_it_was(key in "[ -~é]*", text in "[^\\x00\\x7f]*") {
            let table = json!({&key: {"text": text, "list": [{"text": text}]}});
            prop_assert_eq!(&::toml::from_str::<Json>(&toml(&table)).unwrap(), &table);
            prop_assert_eq!(&serde_json::from_str::<Json>(&sorted_json(table.clone())).unwrap(), &table);
            prop_assert_eq!(shlex::split(&word(&text)), Some(vec![text]));
        }
    }
}
