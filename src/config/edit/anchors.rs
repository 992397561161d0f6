//! Finds where a value is written, when the config reaches it through `*alias` or `<<`.

use yaml_edit::{AnchorRegistry, AsYaml, Document, Mapping, SyntaxKind, YamlNode};

pub(super) struct Anchors(AnchorRegistry);

impl Anchors {
    pub fn of(document: &Document) -> Self {
        Self(AnchorRegistry::from_document(document))
    }

    /// The node that an alias stands for. Any other node stands for itself.
    pub fn resolve(&self, node: &YamlNode) -> Option<YamlNode> {
        match node.as_alias() {
            Some(alias) => self.0.resolve_alias(alias).ok(),
            None => Some(node.clone()),
        }
    }

    /// The value of `key`, at the place where it is written out.
    pub fn get(&self, mapping: &Mapping, key: &str) -> Option<YamlNode> {
        self.resolve(&self.get_as_written(mapping, key)?)
    }

    /// The value of `key` in `mapping`, or else in a map that it merges. It may be an alias.
    pub fn get_as_written(&self, mapping: &Mapping, key: &str) -> Option<YamlNode> {
        // Of repeated keys the last counts.
        if let Some(entry) = mapping.find_all_entries_by_key(key).last() {
            return entry.value_node();
        }
        // This ends, since the reader has refused a file whose aliases form a loop.
        self.merged_into(mapping).iter().find_map(|merged| self.get_as_written(merged, key))
    }

    fn merged_into(&self, mapping: &Mapping) -> Vec<Mapping> {
        let mut sources = Vec::new();
        for merged in mapping
            .find_all_entries_by_key("<<")
            .filter_map(|entry| self.resolve(&entry.value_node()?))
        {
            match merged.as_sequence() {
                Some(list) => sources.extend(list.values().filter_map(|item| self.resolve(&item))),
                None => sources.push(merged),
            }
        }
        sources.iter().filter_map(YamlNode::as_mapping).cloned().collect()
    }
}

/// Whether a key's value has an `&anchor` before it.
pub(super) fn is_anchored(value: &YamlNode) -> bool {
    let Some(parent) = value.as_node().and_then(|node| node.parent()) else { return false };
    parent.children_with_tokens().any(|part| part.kind() == SyntaxKind::ANCHOR)
}

/// Whether a key's value, or any part of it, is also the value of something else.
pub(super) fn is_shared(value: &YamlNode) -> bool {
    let Some(parent) = value.as_node().and_then(|node| node.parent()) else { return false };
    parent
        .descendants_with_tokens()
        .any(|part| matches!(part.kind(), SyntaxKind::ANCHOR | SyntaxKind::REFERENCE))
}
