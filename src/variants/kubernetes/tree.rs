//! Settings as trees, whichever format they came in.

use serde_json::{Map, Value as Json};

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

/// Maps are merged key by key, and anything else replaces what the base has.
pub(super) fn merged(base: Json, own: Json) -> Json {
    merge(base, own, false)
}

/// Likewise, but a list is appended to the base's, which gives up the items that both have.
pub(super) fn extended(base: Json, own: Json) -> Json {
    merge(base, own, true)
}

fn merge(base: Json, own: Json, appends: bool) -> Json {
    match (base, own) {
        (Json::Object(mut entries), Json::Object(own)) => {
            for (key, value) in own {
                let entry = entries.entry(key).or_insert(Json::Null);
                *entry = merge(entry.take(), value, appends);
            }
            Json::Object(entries)
        }
        (Json::Array(mut items), Json::Array(own)) if appends => {
            items.retain(|item| !own.contains(item));
            items.extend(own);
            Json::Array(items)
        }
        (_, own) => own,
    }
}

/// The texts in a list, if it is one.
pub(super) fn texts(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
}

/// A text or a number as it is written. Anything else is empty.
pub(super) fn text_of(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Number(number) => number.to_string(),
        _ => String::new(),
    }
}
