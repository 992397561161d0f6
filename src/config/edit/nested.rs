//! Changes inside a map or a list of several lines, so that its layout and comments stay.

use anyhow::Result;
use yaml_edit::{Mapping, Sequence};

use super::{node, set};
use crate::config::{Value, emit};

/// Gives `key` the value `new`. `old` is what it has now.
pub(super) fn change(mapping: &Mapping, key: &str, old: Option<&Value>, new: &Value) -> Result<()> {
    let is_single = mapping.find_all_entries_by_key(key).count() == 1;
    let Some(written) = mapping.get(key).filter(|_| is_single) else {
        return set(mapping, key, new);
    };
    match (old, new, written.as_mapping(), written.as_sequence()) {
        (Some(old @ Value::Map(before)), Value::Map(after), Some(inner), _)
            if !inner.is_flow_style()
                && are_own_keys(inner, before)
                && is_in_order(before, after) =>
        {
            change_keys(inner, old, new)
        }
        (Some(Value::List(before)), Value::List(after), _, Some(inner))
            if !inner.is_flow_style() && inner.len() == before.len() && !after.is_empty() =>
        {
            change_items(inner, before, after)
        }
        _ => set(mapping, key, new),
    }
}

/// None came through `<<`, and none is repeated.
fn are_own_keys(mapping: &Mapping, pairs: &[(Value, Value)]) -> bool {
    let is_written = |key: &str| mapping.find_all_entries_by_key(key).count() == 1;
    pairs.iter().all(|(key, _)| key.as_str().is_some_and(is_written))
}

/// Whether removing keys, and adding some at the end, leads from one to the other.
fn is_in_order(before: &[(Value, Value)], after: &[(Value, Value)]) -> bool {
    let wanted: Vec<_> = after.iter().map(|(key, _)| key.as_str()).collect();
    let keys = before.iter().map(|(key, _)| key.as_str());
    let kept: Vec<_> = keys.filter(|key| wanted.contains(key)).collect();
    !kept.is_empty() && wanted.starts_with(&kept) && !wanted.contains(&None)
}

fn change_keys(mapping: &Mapping, old: &Value, new: &Value) -> Result<()> {
    for (key, value) in named_pairs(new).filter(|(key, value)| old.get(key) != Some(value)) {
        change(mapping, key, old.get(key), value)?;
    }
    for (key, _) in named_pairs(old).filter(|(key, _)| new.get(key).is_none()) {
        mapping.remove(key);
    }
    Ok(())
}

fn named_pairs(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let pairs = if let Value::Map(pairs) = map { pairs.as_slice() } else { &[] };
    pairs.iter().filter_map(|(key, value)| Some((key.as_str()?, value)))
}

/// Keeps the items that `after` starts with, in their order, and appends the rest.
fn change_items(list: &Sequence, before: &[Value], after: &[Value]) -> Result<()> {
    let (mut kept, mut stale) = (0, Vec::new());
    for (at, item) in before.iter().enumerate() {
        if after.get(kept) == Some(item) {
            kept += 1;
        } else {
            stale.push(at);
        }
    }
    for item in &after[kept..] {
        list.insert(list.len(), node(&emit::inline(item))?);
    }
    for at in stale.into_iter().rev() {
        list.remove(at);
    }
    Ok(())
}
