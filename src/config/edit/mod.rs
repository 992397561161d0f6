//! Changes a v2 file into another config, touching only the keys that differ.

mod anchors;
mod json;
mod nested;
mod shared;

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use yaml_edit::{Document, Mapping, Sequence, YamlFile, YamlNode};

use self::anchors::Anchors;
use super::model::{FORMAT, host_keys};
use super::{Config, Host, MAX_BYTES, Value, Vars, emit, read};
use crate::report::{Finding, Span};

/// A change to an anchored host spreads to those that merge it; the next round undoes that.
const ROUNDS: usize = 4;

const UNUSUAL_LAYOUT: &str =
    "its layout is unusual, and the edited text did not read back as intended";

pub(super) fn is_same(a: &Config, b: &Config) -> bool {
    let same_hosts = a.hosts.len() == b.hosts.len()
        && a.hosts.iter().zip(&b.hosts).all(|(a, b)| host_keys(a) == host_keys(b));
    same_hosts && a.top_keys() == b.top_keys() && a.vars == b.vars && a.roles == b.roles
}

/// The result is read back and compared with `wanted`, so a wrong edit is never returned.
pub(super) fn apply(text: &str, current: &Config, wanted: &Config) -> Result<String> {
    if current.span("deployment") == Span::NOWHERE && current.variant.is_none() {
        let comments: String = text
            .lines()
            .filter(|line| line.trim_start().starts_with('#'))
            .flat_map(|line| [line, "\n"])
            .collect();
        return Ok(comments + &rewrite(text, wanted)?);
    }
    if json::is_json(text) {
        let json = json::respell(&patch_until_same(text, current, wanted.clone())?)?;
        ensure!(is_same(&read_back(&json)?, wanted), "JSON cannot hold the new values");
        return Ok(json);
    }
    // These come last, since the rounds of patching would undo what follows from them.
    let anchored = if text.contains('&') {
        shared::anchored_changes(&Tree::parse(text)?, current, wanted)
    } else {
        Vec::new()
    };
    let mut all_else = wanted.clone();
    for key in &anchored {
        key.copy(current, &mut all_else);
    }
    shared::change_at_anchors(patch_until_same(text, current, all_else)?, &anchored, wanted)
}

/// `wanted` as a whole new file, in place of one that has nothing to edit or is in an older format.
pub(super) fn rewrite(old_text: &str, wanted: &Config) -> Result<String> {
    let text =
        if json::is_json(old_text) { json::convert(&wanted.to_yaml())? } else { wanted.to_yaml() };
    read_back(&text)?;
    Ok(text)
}

fn patch_until_same(text: &str, current: &Config, mut wanted: Config) -> Result<String> {
    let entries = |config: &Config| config.hosts.iter().map(|host| host.entry).collect();
    let mut text =
        patch(&lift_comments(text, current, &wanted)?, current, &wanted, entries(&wanted))?;
    for _ in 0..ROUNDS {
        let patched = read_back(&text)?;
        if patched.hosts.len() != wanted.hosts.len() {
            break;
        }
        shared::let_follow(&text, current, &patched, &mut wanted)?;
        if is_same(&patched, &wanted) {
            return Ok(text);
        }
        text = patch(&text, &patched, &wanted, entries(&patched))?;
    }
    bail!(UNUSUAL_LAYOUT)
}

/// Fails with a [`Finding`] if the text is past one of the limits of a config.
fn read_back(text: &str) -> Result<Config> {
    if text.len() as u64 > MAX_BYTES {
        bail!(
            Finding::error("limit", "it would be too large: the limit is 32 MiB")
                .fix("ranges make long host lists short")
        );
    }
    let reading = read::read(text);
    if let Some(limit) = reading.findings.into_iter().find(|finding| finding.id == "limit") {
        bail!(limit);
    }
    ensure!(reading.is_whole, UNUSUAL_LAYOUT);
    Ok(reading.config)
}

/// A file's syntax. Changing any node that it hands out changes `file`.
struct Tree {
    file: YamlFile,
    root: Mapping,
    anchors: Anchors,
}

impl Tree {
    fn parse(text: &str) -> Result<Self> {
        let file = YamlFile::from_str(text).map_err(|error| anyhow!("{error}"))?;
        let document = file.document().context("it is empty")?;
        let root = document.as_mapping().context("it is not a map")?;
        Ok(Self { anchors: Anchors::of(&document), file, root })
    }

    fn deployment(&self) -> Option<Mapping> {
        self.anchors.get(&self.root, "deployment")?.as_mapping().cloned()
    }

    fn hosts(&self) -> Option<Sequence> {
        self.anchors.get(&self.deployment()?, "hosts")?.as_sequence().cloned()
    }
}

/// Repeats the comments inside each host that is about to go as lines above it, where they stay.
fn lift_comments(text: &str, current: &Config, wanted: &Config) -> Result<String> {
    let kept: HashSet<usize> = wanted.hosts.iter().filter_map(|host| host.entry).collect();
    if kept.len() == current.hosts.len() {
        return Ok(text.to_owned());
    }
    let tree = Tree::parse(text)?;
    let Some(list) = tree.hosts().filter(|list| !list.is_flow_style()) else {
        return Ok(text.to_owned());
    };
    let comments: Vec<(usize, String)> = tree
        .file
        .comments()
        .map(|comment| (comment.text_range().start().into(), comment.text().trim_end().to_owned()))
        .collect();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };

    let (mut lifted, mut copied) = (String::new(), 0);
    for (_, host) in list.values().enumerate().filter(|(at, _)| !kept.contains(at)) {
        let (start, end) = (host.byte_range().start as usize, host.byte_range().end as usize);
        let first_line = text[..text[..start].rfind('-').unwrap_or(start)]
            .rfind('\n')
            .map_or(0, |at| at + 1)
            .max(copied);
        let last = text[..end].trim_end().len();
        let end = text[last..].find('\n').map_or(text.len(), |at| last + at);
        let indent =
            &text[first_line..text.len() - text[first_line..].trim_start_matches(' ').len()];
        lifted += &text[copied..first_line];
        copied = first_line;
        let inside = comments[comments.partition_point(|(at, _)| *at < first_line)..]
            .iter()
            .take_while(|(at, _)| *at < end);
        for (_, comment) in inside {
            lifted.extend([indent, comment, line_end]);
        }
    }
    Ok(lifted + &text[copied..])
}

/// `entries` gives, for each wanted host, its place in the file's present list.
fn patch(
    text: &str,
    current: &Config,
    wanted: &Config,
    entries: Vec<Option<usize>>,
) -> Result<String> {
    let tree = Tree::parse(text)?;
    if current.span("version") == Span::NOWHERE {
        set(&tree.root, "version", &FORMAT.into())?;
    }
    patch_keys(&tree.root, &current.top_keys(), &wanted.top_keys())?;
    if tree.deployment().is_none() {
        let empty = if tree.root.is_flow_style() {
            Mapping::new_flow()
        } else {
            Mapping::new_pending_block()
        };
        tree.root.set("deployment", empty);
    }
    let deployment = tree.deployment().context("`deployment` cannot be added")?;
    patch_keys(&deployment, &current.vars, &wanted.vars)?;
    if current.roles != wanted.roles {
        set(&deployment, "roles", &wanted.roles_value())?;
    }
    if tree.hosts().is_none() {
        let empty = if deployment.is_flow_style() {
            Sequence::new_flow()
        } else {
            Sequence::new_pending_block()
        };
        deployment.set("hosts", empty);
    }
    let hosts = tree.hosts().context("`hosts` cannot be added")?;
    patch_hosts(&hosts, &tree.anchors, &current.hosts, &wanted.hosts, &entries)?;
    Ok(tree.file.to_string())
}

fn patch_hosts(
    list: &Sequence,
    anchors: &Anchors,
    current: &[Host],
    wanted: &[Host],
    entries: &[Option<usize>],
) -> Result<()> {
    let mut stale: HashMap<usize, &Host> =
        current.iter().filter_map(|host| Some((host.entry?, host))).collect();
    let nodes: Vec<YamlNode> = list.values().collect();
    let is_flow = list.is_flow_style()
        || nodes.last().and_then(YamlNode::as_mapping).is_some_and(Mapping::is_flow_style);
    // New hosts, each with the place that it goes before. A host that moved up is a new one.
    let (mut added, mut next) = (Vec::new(), 0);
    for (host, entry) in wanted.iter().zip(entries) {
        let Some((at, before)) =
            entry.filter(|at| *at >= next).and_then(|at| stale.remove_entry(&at))
        else {
            added.push((next, host));
            continue;
        };
        next = at + 1;
        let (before, after) = (host_keys(before), host_keys(host));
        if before != after {
            let written = nodes.get(at).and_then(|node| anchors.resolve(node));
            patch_keys(
                written
                    .as_ref()
                    .and_then(YamlNode::as_mapping)
                    .context("a host is not a plain map")?,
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
        list.insert(
            before + inserted,
            node(&if is_flow { emit::inline(&keys) } else { emit::item(&keys, 0) })?,
        );
    }
    for at in removed.into_iter().rev() {
        list.remove(at + added.partition_point(|(before, _)| *before <= at));
    }
    Ok(())
}

fn patch_keys(mapping: &Mapping, current: &Vars, wanted: &Vars) -> Result<()> {
    for (key, value) in wanted.iter().filter(|(key, value)| current.get(key) != Some(value)) {
        nested::change(mapping, key, current.get(key), value)?;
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
