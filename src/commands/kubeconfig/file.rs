//! The kubeconfig format.

use anyhow::{Result, bail};

use crate::config::{Value, yaml};
use crate::report::Finding;

pub(super) const SECTIONS: [(&str, &str); 3] =
    [("clusters", "cluster"), ("users", "user"), ("contexts", "context")];

pub(super) type Map = Vec<(Value, Value)>;

/// Of a context that the user has not named.
pub(super) const USUAL_PREFIX: &str = "ooinstall-";

/// Adds a cluster, a user and a context of one name. They replace only an earlier set of ours for
/// the same cluster, or for the same server, as after a reinstall.
pub(super) fn merged(mut file: Map, name: &str, [cluster, user]: [&Value; 2]) -> Result<Map> {
    let is_ours = |item: &Value| item.get("name").and_then(Value::as_str) == Some(name);
    let entries = [cluster.clone(), user.clone(), Value::map([("cluster", name), ("user", name)])];
    let earlier = set_named(&file, name);
    let is_same_cluster = is_our_set(&earlier, name, |earlier| {
        earlier.get("server") == cluster.get("server") || has_same_authority(earlier, cluster)
    });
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

/// The contexts that an earlier merge added for this cluster and named itself.
pub(super) fn usual_names(file: &Map, cluster: &Value) -> Vec<String> {
    let contexts = items(file, "contexts");
    let names = contexts.iter().filter_map(|context| context.get("name")?.as_str());
    let is_for_it = |name: &&str| {
        is_our_set(&set_named(file, name), name, |earlier| has_same_authority(earlier, cluster))
    };
    names
        .filter(|name| name.starts_with(USUAL_PREFIX))
        .filter(is_for_it)
        .map(str::to_owned)
        .collect()
}

fn items(file: &Map, section: &str) -> Vec<Value> {
    match Value::Map(file.clone()).get(section) {
        Some(Value::List(items)) => items.clone(),
        _ => Vec::new(),
    }
}

/// The cluster, the user and the context of this name.
fn set_named(file: &Map, name: &str) -> [Option<Value>; 3] {
    let has_name = |item: &Value| item.get("name").and_then(Value::as_str) == Some(name);
    SECTIONS
        .map(|(section, key)| items(file, section).into_iter().find(has_name)?.get(key).cloned())
}

fn is_our_set(
    set: &[Option<Value>; 3],
    name: &str,
    is_the_cluster: impl Fn(&Value) -> bool,
) -> bool {
    let [Some(cluster), _, Some(context)] = set else { return false };
    is_the_cluster(cluster) && context.get("user").and_then(Value::as_str) == Some(name)
}

fn has_same_authority(one: &Value, other: &Value) -> bool {
    const KEY: &str = "certificate-authority-data";
    one.get(KEY).is_some() && one.get(KEY) == other.get(KEY)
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

    fn cluster(server: &str, authority: &str) -> Value {
        Value::map([("server", server), ("certificate-authority-data", authority)])
    }

    fn merge(file: Map, name: &str, cluster: Value, key: &str) -> Result<Map> {
        merged(file, name, [&cluster, &Value::map([("key", key)])])
    }

    #[test]
    fn a_cluster_is_known_by_its_authority_when_its_address_has_moved() {
        let mut file = Map::new();
        for (name, authority) in [("ooinstall-a", "CA"), ("ooinstall-x", "other"), ("mine", "CA")] {
            file = merge(file, name, cluster("https://a", authority), "old").unwrap();
        }
        let moved = cluster("https://b", "CA");
        assert_eq!(usual_names(&file, &moved), ["ooinstall-a"]);
        let file = merge(file, "ooinstall-a", moved.clone(), "new").unwrap();
        assert_eq!(
            (items(&file, "contexts").len(), &set_named(&file, "ooinstall-a")[0]),
            (3, &Some(moved))
        );
    }

    #[test]
    fn a_merge_replaces_only_our_own_earlier_entries() {
        let theirs =
            parse("current-context: work\nusers: [{name: work, user: {token: 'no'}}]").unwrap();
        let first = merge(theirs, "ours", cluster("https://a", "1"), "old").unwrap();
        let second =
            Value::Map(merge(first.clone(), "ours", cluster("https://a", "2"), "new").unwrap());
        let users =
            parse("users: [{name: work, user: {token: 'no'}}, {name: ours, user: {key: new}}]")
                .unwrap();
        assert_eq!(
            (second.get("users"), second.get("current-context")),
            (Some(&users[0].1), Some(&"work".into()))
        );

        assert!(merge(first.clone(), "ours", cluster("https://elsewhere", "2"), "new").is_err());
        assert!(merge(first, "work", cluster("https://a", "1"), "new").is_err());
    }
}
