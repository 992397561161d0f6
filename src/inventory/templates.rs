//! The template engine, its quoting filters, and the passage of values into it and back.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Object, ObjectRepr, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};

use super::ini;
use crate::config::{Value, Vars, emit};
use crate::report::{Finding, Source, Span};

/// A built-in template, or the user's own.
pub(crate) struct Template {
    pub source: Source,
}

impl Template {
    pub fn built_in(name: &str, text: &str) -> Self {
        Self { source: Source::new(name, text) }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)
            .with_context(|| format!("cannot read the template {}", path.display()))?;
        Ok(Self {
            source: Source::new(path.display().to_string(), encoding_rs::UTF_8.decode(&bytes).0),
        })
    }

    /// An error is a [`Finding`] that points into `self.source`.
    pub fn render(&self, context: minijinja::Value) -> Result<String> {
        let rendered =
            environment()?.render_named_str(&self.source.name, &self.source.text, context);
        Ok(rendered.map_err(|error| {
            let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
            let span =
                error.range().map_or(Span::NOWHERE, |range| Span::new(range.start, range.len()));
            Finding::error("template", format!("{}{detail}", error.kind()))
                .at(span)
                .fix("docs/templates.md lists the variables and filters")
        })?)
    }
}

fn environment() -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true)
            .build()?,
    );
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_debug(true);
    environment.add_filter("ini", |value: minijinja::Value| {
        for_ini(&value).map(|value| ini::group_value(&value))
    });
    environment.add_filter("ini_host", |value: minijinja::Value| {
        for_ini(&value).map(|value| ini::host_value(&value))
    });
    environment.add_filter("yaml", |value: minijinja::Value| {
        from_template(&value).map(|value| emit::inline(&value))
    });
    environment.add_filter("yaml_block", |value: minijinja::Value, indent: u8| {
        from_template(&value).map(|value| emit::after_key(&value, indent.into()))
    });
    environment.add_filter("shell", |text: &str| {
        shlex::try_quote(text)
            .map(String::from)
            .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))
    });
    environment.add_filter("pad", |text: &str, width: u8| {
        console::pad_str(text, width.into(), console::Alignment::Left, None).into_owned()
    });
    Ok(environment)
}

fn for_ini(value: &minijinja::Value) -> Result<Value, Error> {
    let value = from_template(value)?;
    if ini::cannot_hold(&value) {
        Err(Error::new(ErrorKind::InvalidOperation, "INI cannot hold a !vault or !unsafe value"))
    } else {
        Ok(value)
    }
}

/// A value that the engine has no exact type for.
#[derive(Debug)]
struct Exact(Value);

impl Object for Exact {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::Vault(cipher) => f.write_str(cipher),
            other => f.write_str(other.as_str().unwrap_or_default()),
        }
    }
}

pub(super) fn vars_to_template(vars: &Vars) -> minijinja::Value {
    minijinja::Value::from_pairs(vars.iter().map(|(name, value)| (name, to_template(value))))
}

fn to_template(value: &Value) -> minijinja::Value {
    let exact = || minijinja::Value::from_object(Exact(value.clone()));
    match value {
        Value::Null => ().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.parse::<i64>().map_or_else(|_| exact(), Into::into),
        Value::Text(text) => text.as_str().into(),
        Value::Literal(_) | Value::Vault(_) => exact(),
        Value::List(items) => items.iter().map(to_template).collect(),
        Value::Map(pairs) => minijinja::Value::from_pairs(
            pairs.iter().map(|(key, value)| (to_template(key), to_template(value))),
        ),
    }
}

fn from_template(value: &minijinja::Value) -> Result<Value, Error> {
    if let Some(Exact(exact)) = value.downcast_object_ref() {
        return Ok(exact.clone());
    }
    Ok(match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => Value::Null,
        ValueKind::Bool => Value::Bool(value.is_true()),
        ValueKind::Number => Value::from_plain(&value.to_string()),
        ValueKind::Seq | ValueKind::Iterable => Value::List(
            value.try_iter()?.map(|item| from_template(&item)).collect::<Result<_, _>>()?,
        ),
        ValueKind::Map => {
            let pair = |key| Ok((from_template(&key)?, from_template(&value.get_item(&key)?)?));
            Value::Map(value.try_iter()?.map(pair).collect::<Result<_, Error>>()?)
        }
        _ => Value::Text(value.to_string()),
    })
}
