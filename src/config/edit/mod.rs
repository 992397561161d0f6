//! Changes a v2 file into another config, touching only the keys that differ.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use yaml_edit::{Document, Mapping, Sequence, YamlFile, YamlNode};

use super::model::{FORMAT, host_keys};
use super::{Config, Host, Value, Vars, emit, read};
use crate::report::Span;

/// A change to an anchored host spreads to those that merge it; the next round undoes that.
const ROUNDS: usize = 4;

pub(super) fn is_same(a: &Config, b: &Config) -> bool {
    let same_hosts =
        a.hosts.len() == b.hosts.len() && a.hosts.iter().zip(&b.hosts).all(|(a, b)| host_keys(a) == host_keys(b));
    same_hosts && a.top_keys() == b.top_keys() && a.vars == b.vars && a.roles == b.roles
}

/// The result is read back and compared with `wanted`, so a wrong edit is never returned.
pub(super) fn apply(text: &str, current: &Config, wanted: &Config) -> Result<String> {
    if current.span("deployment") == Span::NOWHERE && current.variant.is_none() {
        let comments: String =
            text.lines().filter(|line| line.trim_start().starts_with('#')).flat_map(|line| [line, "\n"]).collect();
        return Ok(comments + &wanted.to_yaml());
    }
    let text = &lift_comments(text, current, wanted)?;
    let mut text = patch(text, current, wanted, wanted.hosts.iter().map(|host| host.entry).collect())?;
    for _ in 0..ROUNDS {
        let reading = read::read(&text);
        if !reading.is_whole || reading.config.hosts.len() != wanted.hosts.len() {
            break;
        }
        if is_same(&reading.config, wanted) {
            return Ok(text);
        }
        text = patch(&text, &reading.config, wanted, reading.config.hosts.iter().map(|host| host.entry).collect())?;
    }
    bail!("its layout is unusual, and the edited text did not read back as intended")
}

/// Repeats the comments inside each host that is about to go as lines above it, where they stay.
fn lift_comments(text: &str, current: &Config, wanted: &Config) -> Result<String> {
    let kept: HashSet<usize> = wanted.hosts.iter().filter_map(|host| host.entry).collect();
    if kept.len() == current.hosts.len() {
        return Ok(text.to_owned());
    }
    let file = YamlFile::from_str(text).map_err(|error| anyhow!("{error}"))?;
    let list = file.document().and_then(|root| root.get_mapping("deployment")?.get_sequence("hosts"));
    let Some(list) = list.filter(|list| !list.is_flow_style()) else { return Ok(text.to_owned()) };
    let comments: Vec<(usize, String)> = file
        .comments()
        .map(|comment| (comment.text_range().start().into(), comment.text().trim_end().to_owned()))
        .collect();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };

    let (mut lifted, mut copied) = (String::new(), 0);
    for (_, host) in list.values().enumerate().filter(|(at, _)| !kept.contains(at)) {
        let (start, end) = (host.byte_range().start as usize, host.byte_range().end as usize);
        let first_line =
            text[..text[..start].rfind('-').unwrap_or(start)].rfind('\n').map_or(0, |at| at + 1).max(copied);
        let last = text[..end].trim_end().len();
        let end = text[last..].find('\n').map_or(text.len(), |at| last + at);
        let indent = &text[first_line..text.len() - text[first_line..].trim_start_matches(' ').len()];
        lifted += &text[copied..first_line];
        copied = first_line;
        let inside =
            comments[comments.partition_point(|(at, _)| *at < first_line)..].iter().take_while(|(at, _)| *at < end);
        for (_, comment) in inside {
            lifted.extend([indent, comment, line_end]);
        }
    }
    Ok(lifted + &text[copied..])
}

/// `entries` gives, for each wanted host, its place in the file's present list.
fn patch(text: &str, current: &Config, wanted: &Config, entries: Vec<Option<usize>>) -> Result<String> {
    let file = YamlFile::from_str(text).map_err(|error| anyhow!("{error}"))?;
    let root = file.document().and_then(|document| document.as_mapping()).context("it is not a map")?;
    if current.span("version") == Span::NOWHERE {
        set(&root, "version", &FORMAT.into())?;
    }
    patch_keys(&root, &current.top_keys(), &wanted.top_keys())?;
    let deployment = child(&root, "deployment", |root| root.get_mapping("deployment"), Mapping::new_pending_block)?;
    patch_keys(&deployment, &current.vars, &wanted.vars)?;
    if current.roles != wanted.roles {
        set(&deployment, "roles", &wanted.roles_value())?;
    }
    let hosts =
        child(&deployment, "hosts", |deployment| deployment.get_sequence("hosts"), Sequence::new_pending_block)?;
    patch_hosts(&hosts, &current.hosts, &wanted.hosts, &entries)?;
    Ok(file.to_string())
}

fn child<T: yaml_edit::AsYaml>(
    parent: &Mapping,
    key: &str,
    get: impl Fn(&Mapping) -> Option<T>,
    new: fn() -> T,
) -> Result<T> {
    if get(parent).is_none() {
        parent.set(key, new());
    }
    get(parent).with_context(|| format!("`{key}` cannot be added"))
}

fn patch_hosts(list: &Sequence, current: &[Host], wanted: &[Host], entries: &[Option<usize>]) -> Result<()> {
    let mut stale: HashMap<usize, &Host> = current.iter().filter_map(|host| Some((host.entry?, host))).collect();
    let nodes: Vec<YamlNode> = list.values().collect();
    let is_flow =
        list.is_flow_style() || nodes.last().and_then(YamlNode::as_mapping).is_some_and(Mapping::is_flow_style);
    // New hosts, each with the place that it goes before. A host that moved up is a new one.
    let (mut added, mut next) = (Vec::new(), 0);
    for (host, entry) in wanted.iter().zip(entries) {
        let Some((at, before)) = entry.filter(|at| *at >= next).and_then(|at| stale.remove_entry(&at)) else {
            added.push((next, host));
            continue;
        };
        next = at + 1;
        let (before, after) = (host_keys(before), host_keys(host));
        if before != after {
            patch_keys(
                nodes.get(at).and_then(YamlNode::as_mapping).context("a host is not a plain map")?,
                &before,
                &after,
            )?;
        }
    }
    drop(nodes);
    let mut removed: Vec<usize> = stale.into_keys().collect();
    removed.sort_unstable();
    for (inserted, (before, host)) in added.iter().enumerate() {
        let keys = host_keys(host).to_value();
        list.insert(before + inserted, node(&if is_flow { emit::inline(&keys) } else { emit::item(&keys, 0) })?);
    }
    for at in removed.into_iter().rev() {
        list.remove(at + added.partition_point(|(before, _)| *before <= at));
    }
    Ok(())
}

fn patch_keys(mapping: &Mapping, current: &Vars, wanted: &Vars) -> Result<()> {
    for (key, value) in wanted.iter().filter(|(key, value)| current.get(key) != Some(value)) {
        set(mapping, key, value)?;
    }
    for (key, _) in current.iter().filter(|(key, _)| wanted.get(key).is_none()) {
        // A key that came through `<<` cannot be removed, only unset.
        if mapping.remove(key).is_none() {
            set(mapping, key, &Value::Null)?;
        }
    }
    Ok(())
}

fn set(mapping: &Mapping, key: &str, value: &Value) -> Result<()> {
    // Of repeated keys the last counts, and yaml-edit would change the first.
    while mapping.find_all_entries_by_key(key).count() > 1 {
        mapping.remove(key);
    }
    mapping.set(key, node(&emit::inline(value))?);
    Ok(())
}

fn node(text: &str) -> Result<Document> {
    Document::from_str(text).map_err(|error| anyhow!("{error}"))
}

#[cfg(test)]
mod tests;
