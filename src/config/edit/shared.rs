//! A setting that the file shares through an anchor changes there, so that its aliases follow.

use std::mem::discriminant;
use std::ops::Range;

use anyhow::{Result, ensure};
use yaml_edit::YamlNode;

use super::anchors::{is_anchored, is_shared};
use super::{Tree, UNUSUAL_LAYOUT, read_back};
use crate::config::{Config, Value, emit};

/// A key that holds for the whole cluster.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Key<'a> {
    Version,
    Top(&'a str),
    Deployment(&'a str),
}

impl<'a> Key<'a> {
    fn all_of(config: &'a Config) -> impl Iterator<Item = Self> {
        let top = config.top.iter().map(|(name, _)| Self::Top(name));
        [Self::Version]
            .into_iter()
            .chain(top)
            .chain(config.vars.iter().map(|(name, _)| Self::Deployment(name)))
    }

    fn get(self, config: &Config) -> Option<Value> {
        match self {
            Self::Version => config.variant_version.as_deref().map(Value::from),
            Self::Top(name) => config.top.get(name).cloned(),
            Self::Deployment(name) => config.vars.get(name).cloned(),
        }
    }

    pub fn copy(self, from: &Config, to: &mut Config) {
        match (self, self.get(from)) {
            (Self::Version, _) => to.variant_version.clone_from(&from.variant_version),
            (Self::Top(name), Some(value)) => to.top.set(name, value),
            (Self::Deployment(name), Some(value)) => to.vars.set(name, value),
            (_, None) => {}
        }
    }

    fn as_written(self, tree: &Tree) -> Option<YamlNode> {
        match self {
            Self::Version => tree.anchors.get_as_written(&tree.root, "variant_version"),
            Self::Top(name) => tree.anchors.get_as_written(&tree.root, name),
            Self::Deployment(name) => tree.anchors.get_as_written(&tree.deployment()?, name),
        }
    }

    /// The bytes of its single value, wherever an alias leads.
    fn place(self, tree: &Tree) -> Option<Range<usize>> {
        let node = tree.anchors.resolve(&self.as_written(tree)?)?;
        let start = node.byte_range().start as usize;
        Some(start..start + node.as_scalar()?.to_string().trim_end().len())
    }
}

/// The changed keys that [`change_at_anchors`] is for.
///
/// A key that is only an alias gets a value of its own instead, unless its anchor gets the same
/// one. The version is the exception: whatever shares it is meant to be upgraded with it.
pub(super) fn anchored_changes<'a>(
    tree: &Tree,
    current: &Config,
    wanted: &'a Config,
) -> Vec<Key<'a>> {
    let is_changed_text = |key: &Key| {
        let new = key.get(wanted);
        matches!(new, Some(Value::Text(_))) && new != key.get(current) && key.place(tree).is_some()
    };
    let owns_anchor = |key: &Key| {
        key.as_written(tree)
            .is_some_and(|node| is_anchored(&node) || *key == Key::Version && node.is_alias())
    };
    let (mut keys, others): (Vec<_>, Vec<_>) =
        Key::all_of(wanted).filter(is_changed_text).partition(owns_anchor);
    for other in others {
        if keys
            .iter()
            .any(|key| key.place(tree) == other.place(tree) && key.get(wanted) == other.get(wanted))
        {
            keys.push(other);
        }
    }
    keys
}

pub(super) fn change_at_anchors(mut text: String, keys: &[Key], wanted: &Config) -> Result<String> {
    if keys.is_empty() {
        return Ok(text);
    }
    for key in keys {
        if let (Some(place), Some(value)) = (key.place(&Tree::parse(&text)?), key.get(wanted))
            && let Some(old) = text.get(place.clone())
        {
            let new = spelled_like(old, &value);
            text.replace_range(place, &new);
        }
    }
    let changed = read_back(&text)?;
    ensure!(keys.iter().all(|key| key.get(&changed) == key.get(wanted)), UNUSUAL_LAYOUT);
    Ok(text)
}

/// An alias may be a variable, whose type must not change: what was bare stays bare if that keeps
/// it.
fn spelled_like(old: &str, new: &Value) -> String {
    let is_number_like =
        |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    match new.as_str() {
        Some(new)
            if is_number_like(old)
                && is_number_like(new)
                && discriminant(&Value::from_plain(old))
                    == discriminant(&Value::from_plain(new)) =>
        {
            new.to_owned()
        }
        _ => emit::inline(new),
    }
}

/// Makes `wanted` accept the keys that changed only because they hold an anchor or an alias of
/// something that was edited, as `x-hosts: &hosts` does.
pub(super) fn let_follow(
    text: &str,
    current: &Config,
    patched: &Config,
    wanted: &mut Config,
) -> Result<()> {
    let has_followed =
        |key: &Key| key.get(wanted) == key.get(current) && key.get(patched) != key.get(current);
    let followers: Vec<Key> = Key::all_of(current).filter(has_followed).collect();
    if followers.is_empty() {
        return Ok(());
    }
    let tree = Tree::parse(text)?;
    for key in followers {
        if key != Key::Version && key.as_written(&tree).is_some_and(|node| is_shared(&node)) {
            key.copy(patched, wanted);
        }
    }
    Ok(())
}
