//! Builds the tree through serde_yaml, within limits.
//!
//! serde_yaml lends out a scalar's text as a slice of the input, which gives its position and shows
//! whether it was quoted. It converts numbers and booleans instead, so a second pass asks for those
//! as text: `3.10` must not become 3.1.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::{Element, Kind};
use crate::report::{Finding, Span};

const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 1_000_000;
pub(crate) const MAX_EXPANDED_BYTES: usize = 64 << 20;
/// Brackets inside quotes and comments are counted too, so this is far above `MAX_DEPTH`.
const MAX_OPEN_BRACKETS: usize = 1_000;

/// Parses one document. Merges are applied; repeated keys are added to `findings`.
pub(crate) fn parse<'a>(
    text: &'a str,
    findings: &mut Vec<Finding>,
) -> Result<Element<'a>, Box<Finding>> {
    refuse_oversized(text)?;
    let load =
        Load { text, values: Cell::new(0), bytes: Cell::new(0), has_converted: Cell::new(false) };
    let explain = |error| Box::new(explain(&error, text));
    let mut root = Build { load: &load, depth: 0 }
        .deserialize(serde_yaml::Deserializer::from_str(text))
        .map_err(explain)?;
    if load.has_converted.get() {
        Respell { load: &load, node: &mut root }
            .deserialize(serde_yaml::Deserializer::from_str(text))
            .map_err(explain)?;
    }
    inherit_spans(&mut root, Span::NOWHERE);
    root.apply_merges(findings);
    Ok(root)
}

/// serde_yaml scans the whole input before it shows us any, in time that is quadratic in the depth.
fn refuse_oversized(text: &str) -> Result<(), Box<Finding>> {
    let mut open = 0_usize;
    let mut pairs = 0;
    let mut items = 0;
    let bytes = text.as_bytes();
    for (at, byte) in bytes.iter().enumerate() {
        let ends_word = || bytes.get(at + 1).is_none_or(u8::is_ascii_whitespace);
        match byte {
            b'[' | b'{' => (open, items) = (open + 1, items + 1),
            b']' | b'}' => open = open.saturating_sub(1),
            b',' => items += 1,
            b'-' | b'?' if ends_word() => items += 1,
            b':' if ends_word() => pairs += 1,
            _ => continue,
        }
        if open > MAX_OPEN_BRACKETS {
            return Err(Box::new(limit(&too_deep())));
        }
    }
    if pairs.max(items) > MAX_VALUES { Err(Box::new(limit(TOO_MANY))) } else { Ok(()) }
}

const TOO_MANY: &str = "the limit is 1,000,000 values or 64 MiB, once aliases are expanded";

fn too_deep() -> String {
    format!("the limit is {MAX_DEPTH} levels of nesting")
}

fn limit(which: &str) -> Finding {
    Finding::error("limit", format!("this is too large to read: {which}"))
        .fix("look for a runaway bracket or alias; move bulky variables to Ansible's group_vars")
}

fn explain(error: &serde_yaml::Error, text: &str) -> Finding {
    let message = error.to_string();
    if message.contains(TOO_MANY) || message.contains("repetition limit") {
        return limit(TOO_MANY);
    }
    if message.contains(&too_deep()) || message.contains("recursion limit") {
        return limit(&too_deep());
    }
    let at = error.location().map(|location| location.index());
    let rest = at.and_then(|at| text.get(at..)).unwrap_or_default();
    let fix = if rest.starts_with('\t') || message.contains("tab character") {
        "indent with spaces, not tabs"
    } else if rest.starts_with("```") {
        "delete the ``` lines, which belong to the page that this was copied from"
    } else if text.contains(":\u{a0}") || text.contains("\n\u{a0}") || text.contains("-\u{a0}") {
        "the file has non-breaking spaces, as text from a web page often does; replace them with plain ones"
    } else if message.contains("more than one document") {
        "keep one document: remove the later `---` line"
    } else if message.contains("quoted scalar") {
        "close the quote that opens at the line named above"
    } else if message.contains("unknown anchor") {
        "define the anchor (`&name`) above its first use; quote text that starts with `*`"
    } else {
        "check the indentation here and just above; quote a value that holds `: `, or brackets inside `{...}`"
    };
    let span = at.map_or(Span::NOWHERE, |at| Span::new(at, 1));
    Finding::error("syntax", format!("this is not valid YAML: {message}")).at(span).fix(fix)
}

/// Gives each node that has no position of its own the nearest one.
fn inherit_spans(node: &mut Element, nearest: Span) {
    let around = node.span.or(nearest);
    let first_inside = match &mut node.kind {
        Kind::List(items) => {
            for item in items {
                inherit_spans(item, around);
            }
            None
        }
        Kind::Map(entries) => {
            for (key, value) in entries.iter_mut() {
                inherit_spans(key, around);
                inherit_spans(value, key.span);
            }
            entries.first().map(|(key, _)| key.span)
        }
        Kind::Tagged(tagged) => {
            inherit_spans(&mut tagged.1, around);
            None
        }
        _ => None,
    };
    node.span = first_inside.unwrap_or(around);
}

struct Load<'a> {
    text: &'a str,
    values: Cell<usize>,
    bytes: Cell<usize>,
    has_converted: Cell<bool>,
}

impl<'a> Load<'a> {
    fn spend<E: de::Error>(&self, values: usize, bytes: usize) -> Result<(), E> {
        self.values.set(self.values.get() + values);
        self.bytes.set(self.bytes.get() + bytes);
        if self.values.get() > MAX_VALUES || self.bytes.get() > MAX_EXPANDED_BYTES {
            Err(E::custom(TOO_MANY))
        } else {
            Ok(())
        }
    }

    fn scalar(&self, slice: &'a str) -> Element<'a> {
        let start = slice.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        let before = self.text.get(..start).unwrap_or_default();
        let after = self.text.get(start.saturating_add(slice.len())..).unwrap_or_default();
        let is_text =
            after.starts_with(['"', '\'']) || before.trim_end_matches(' ').ends_with("!!str");
        let kind = if is_text { Kind::Quoted(slice.into()) } else { Kind::Plain(slice.into()) };
        Element { kind, span: Span::new(start, slice.len()) }
    }

    /// Stands for a number or boolean until the second pass; no real plain scalar is empty.
    fn converted<E>(&self) -> Result<Element<'a>, E> {
        self.has_converted.set(true);
        Ok(unplaced(Kind::Plain(Cow::Borrowed(""))))
    }
}

fn unplaced(kind: Kind) -> Element {
    Element { kind, span: Span::NOWHERE }
}

#[derive(Clone, Copy)]
struct Build<'l, 'a> {
    load: &'l Load<'a>,
    depth: usize,
}

impl Build<'_, '_> {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        if self.depth < MAX_DEPTH {
            Ok(Self { depth: self.depth + 1, ..self })
        } else {
            Err(E::custom(too_deep()))
        }
    }
}

impl<'a> DeserializeSeed<'a> for Build<'_, 'a> {
    type Value = Element<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Element<'a>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_converted {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, _: $type) -> Result<Element<'a>, E> {
            self.load.converted()
        })*
    };
}

impl<'a> Visitor<'a> for Build<'_, 'a> {
    type Value = Element<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a YAML value")
    }

    visit_converted!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_unit<E>(self) -> Result<Element<'a>, E> {
        Ok(unplaced(Kind::Null))
    }

    fn visit_none<E>(self) -> Result<Element<'a>, E> {
        Ok(unplaced(Kind::Null))
    }

    fn visit_borrowed_str<E: de::Error>(self, slice: &'a str) -> Result<Element<'a>, E> {
        self.load.spend(0, slice.len())?;
        Ok(self.load.scalar(slice))
    }

    /// Text with escapes or several lines.
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Element<'a>, E> {
        self.load.spend(0, text.len())?;
        Ok(unplaced(Kind::Quoted(text.to_owned().into())))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut access: A) -> Result<Element<'a>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self.inner()?)? {
            self.load.spend(1, 0)?;
            items.push(item);
        }
        Ok(unplaced(Kind::List(items)))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut access: A) -> Result<Element<'a>, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = access.next_entry_seed(self.inner()?, self.inner()?)? {
            self.load.spend(1, 0)?;
            entries.push(entry);
        }
        Ok(unplaced(Kind::Map(entries)))
    }

    fn visit_enum<A: EnumAccess<'a>>(self, access: A) -> Result<Element<'a>, A::Error> {
        let (tag, content) = access.variant::<String>()?;
        Ok(unplaced(Kind::Tagged(Box::new((tag, content.newtype_variant_seed(self.inner()?)?)))))
    }
}

/// The second pass: follows the finished tree and puts the text of converted scalars back.
struct Respell<'l, 'a> {
    load: &'l Load<'a>,
    node: &'l mut Element<'a>,
}

impl<'a> DeserializeSeed<'a> for Respell<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        match &self.node.kind {
            Kind::Plain(text) if text.is_empty() => {
                *self.node = deserializer.deserialize_str(Build { load: self.load, depth: 0 })?;
                Ok(())
            }
            Kind::List(_) | Kind::Map(_) | Kind::Tagged(_) => deserializer.deserialize_any(self),
            _ => deserializer.deserialize_ignored_any(IgnoredAny).map(drop),
        }
    }
}

impl<'a> Visitor<'a> for Respell<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the shape seen in the first pass")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut access: A) -> Result<(), A::Error> {
        let Kind::List(items) = &mut self.node.kind else { return Ok(()) };
        for node in items {
            access.next_element_seed(Respell { load: self.load, node })?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut access: A) -> Result<(), A::Error> {
        let (load, Kind::Map(entries)) = (self.load, &mut self.node.kind) else { return Ok(()) };
        for (key, node) in entries {
            access.next_entry_seed(Respell { load, node: key }, Respell { load, node })?;
        }
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'a>>(self, access: A) -> Result<(), A::Error> {
        let Kind::Tagged(tagged) = &mut self.node.kind else { return Ok(()) };
        access
            .variant::<IgnoredAny>()?
            .1
            .newtype_variant_seed(Respell { load: self.load, node: &mut tagged.1 })
    }
}
