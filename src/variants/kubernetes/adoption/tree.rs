//! Settings as trees, whichever format they came in.

use serde_json::{Map, Value as Json};

use crate::config::Value;

/// What `own` has that `defaults` does not. Maps are compared key by key, and all else whole.
pub(super) fn beyond(own: &Json, defaults: &Json) -> Option<Json> {
    let Json::Object(entries) = own else {
        return (own != defaults && !own.is_null()).then(|| own.clone());
    };
    let differing = entries
        .iter()
        .filter_map(|(key, value)| Some((key.clone(), beyond(value, &defaults[key])?)));
    Some(differing.collect::<Map<_, _>>()).filter(|map| !map.is_empty()).map(Json::Object)
}

/// Removes the entry at the end of these keys, and returns it.
pub(super) fn take(tree: &mut Json, path: &[&str]) -> Option<Json> {
    let (last, above) = path.split_last()?;
    above.iter().try_fold(tree, |tree, key| tree.get_mut(key))?.as_object_mut()?.shift_remove(*last)
}

/// The entry of a map, which is made if need be.
pub(super) fn below<'t>(tree: &'t mut Json, key: &str) -> &'t mut Json {
    if !tree.is_object() {
        *tree = Json::Object(Map::new());
    }
    &mut tree[key]
}

pub(super) fn from_yaml(text: &str) -> Json {
    serde_yaml::from_str(text).unwrap_or_default()
}

/// Text stays text, even if it looks like Jinja.
pub(super) fn to_value(tree: &Json) -> Value {
    match tree {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => Value::from_plain(&number.to_string()),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::list(items.iter().map(to_value)),
        Json::Object(entries) => {
            Value::map(entries.iter().map(|(key, value)| (key.as_str(), to_value(value))))
        }
    }
}
