//! Variables as they are written in the file: at which level, and on which line each part stands.

use std::collections::HashMap;
use std::sync::Arc;

use super::yaml::{Element, Kind};
use super::{Cluster, Role, Value, Vars};
use crate::report::Span;

/// Where a variable is set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Level {
    Deployment,
    Role(Role),
    /// The host's entry that stands at this place.
    Host(Span),
}

/// The line of each variable, and of each key and item inside one. Every copy of a config shares
/// it.
#[derive(Clone, Debug, Default)]
pub(super) struct Places(Arc<HashMap<(Level, Vec<String>), Span>>);

/// One variable at one level.
pub(crate) struct Written<'a> {
    pub level: Level,
    pub name: &'a str,
    pub value: &'a Value,
    places: &'a Places,
}

impl Places {
    /// Findings about anything deeper point at the part that holds it.
    const DEPTH: usize = 6;

    pub fn note(&mut self, level: &Level, path: Vec<String>, span: Span, value: &Element) {
        let inner = |step: &str| [path.as_slice(), &[step.to_owned()]].concat();
        match &value.kind {
            _ if path.len() >= Self::DEPTH => {}
            Kind::Map(entries) => {
                for (key, value) in entries {
                    self.note(level, inner(key.text().unwrap_or_default()), key.span, value);
                }
            }
            Kind::List(items) => {
                for (at, item) in items.iter().enumerate() {
                    self.note(level, inner(&at.to_string()), item.span, item);
                }
            }
            _ => {}
        }
        Arc::make_mut(&mut self.0).insert((level.clone(), path), span);
    }
}

impl Written<'_> {
    /// Of the part that these keys and list positions lead to, or else of the nearest around it.
    pub fn span(&self, path: &[String]) -> Span {
        let whole = [&[self.name.to_owned()], path].concat();
        let at = |length: usize| self.places.0.get(&(self.level.clone(), whole[..length].to_vec()));
        (1..=whole.len()).rev().find_map(at).copied().unwrap_or(Span::NOWHERE)
    }
}

impl Cluster {
    /// Every variable of the file. Those of a range come once.
    pub(crate) fn written(&self) -> Vec<Written<'_>> {
        let config = self.config();
        let mut levels: Vec<(Level, &Vars)> = vec![(Level::Deployment, &config.vars)];
        levels.extend(config.roles.iter().map(|(role, vars)| (Level::Role(role.clone()), vars)));
        levels.extend(self.entries().map(|host| (Level::Host(host.span("")), &host.vars)));
        let mut written = Vec::new();
        for (level, vars) in levels {
            for (name, value) in vars.iter() {
                written.push(Written { level: level.clone(), name, value, places: &config.places });
            }
        }
        written
    }
}
