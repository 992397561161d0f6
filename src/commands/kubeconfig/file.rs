//! The kubeconfig format.

use anyhow::{Result, bail};

use crate::config::{Value, yaml};
use crate::report::Finding;

pub(super) const SECTIONS: [(&str, &str); 3] =
    [("clusters", "cluster"), ("users", "user"), ("contexts", "context")];

pub(super) type Map = Vec<(Value, Value)>;

/// Adds a cluster, a user and a context of one name. They replace only an earlier set of ours for
/// the same server, as after a reinstall.
pub(super) fn merged(mut file: Map, name: &str, entries: [Value; 3]) -> Result<Map> {
    let is_ours = |item: &Value| item.get("name").and_then(Value::as_str) == Some(name);
    let items = |file: &Map, section: &str| match Value::Map(file.clone()).get(section) {
        Some(Value::List(items)) => items.clone(),
        _ => Vec::new(),
    };
    let earlier = SECTIONS.map(|(section, key)| {
        items(&file, section).into_iter().find(is_ours).and_then(|item| item.get(key).cloned())
    });
    let is_same_cluster = earlier[0]
        .as_ref()
        .is_some_and(|cluster| cluster.get("server") == entries[0].get("server"))
        && earlier[2].as_ref().is_some_and(|context| context.get("user") == entries[2].get("user"));
    if earlier.iter().any(Option::is_some) && !is_same_cluster {
        bail!(
            Finding::error(
                "name-taken",
                format!("the kubeconfig already has something else called `{name}`")
            )
            .fix("choose another name with --context")
        );
    }
    set(&mut file, "apiVersion", "v1".into());
    set(&mut file, "kind", "Config".into());
    // An earlier context stays as it is, with the namespace that the user gave it.
    for ((section, key), entry) in
        SECTIONS.into_iter().zip(entries).take(if is_same_cluster { 2 } else { 3 })
    {
        let (mut items, item) =
            (items(&file, section), Value::map([("name", name.into()), (key, entry)]));
        match items.iter().position(is_ours) {
            Some(at) => items[at] = item,
            None => items.push(item),
        }
        set(&mut file, section, Value::List(items));
    }
    if Value::Map(file.clone())
        .get("current-context")
        .and_then(Value::as_str)
        .is_none_or(str::is_empty)
    {
        set(&mut file, "current-context", name.into());
    }
    Ok(file)
}

pub(super) fn parse(text: &str) -> Result<Map> {
    match yaml::parse(text, &mut Vec::new())
        .and_then(|root| root.to_value())
        .map_err(|finding| anyhow::anyhow!("{finding}"))?
    {
        Value::Map(pairs) => Ok(pairs),
        Value::Null => Ok(Map::new()),
        _ => bail!("it is not a kubeconfig"),
    }
}

pub(super) fn first_of(file: &Map, (section, key): (&str, &str)) -> Map {
    match Value::Map(file.clone()).get(section) {
        Some(Value::List(items)) => match items.first().and_then(|item| item.get(key)) {
            Some(Value::Map(pairs)) => pairs.clone(),
            _ => Map::new(),
        },
        _ => Map::new(),
    }
}

pub(super) fn set(map: &mut Map, key: &str, value: Value) {
    match map.iter_mut().find(|(name, _)| name.as_str() == Some(key)) {
        Some((_, present)) => *present = value,
        None => map.push((key.into(), value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(server: &str, key: &str) -> [Value; 3] {
        [
            Value::map([("server", server)]),
            Value::map([("key", key)]),
            Value::map([("user", "ours")]),
        ]
    }

    #[test]
    fn a_merge_replaces_only_our_own_earlier_entries() {
        let theirs =
            parse("current-context: work\nusers: [{name: work, user: {token: 'no'}}]").unwrap();
        let first = merged(theirs, "ours", entries("https://a", "old")).unwrap();
        let second =
            Value::Map(merged(first.clone(), "ours", entries("https://a", "new")).unwrap());
        let users =
            parse("users: [{name: work, user: {token: 'no'}}, {name: ours, user: {key: new}}]")
                .unwrap();
        assert_eq!(
            (second.get("users"), second.get("current-context")),
            (Some(&users[0].1), Some(&"work".into()))
        );

        assert!(merged(first.clone(), "ours", entries("https://elsewhere", "new")).is_err());
        assert!(merged(first, "work", entries("https://a", "new")).is_err());
    }
}
