//! The files that hosts get, from a blueprint. Nothing here reads or writes anything.

pub(super) mod front;
pub(super) mod network;
pub(super) mod node;
#[cfg(test)]
mod tests;
mod text;

use serde_json::Value as Json;

use crate::config::names::Checked;
use crate::inventory::Template;
use crate::report::Finding;

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/host/", $name))
    };
}
use template;

/// One file for kubeadm.
pub(super) fn documents(all: &[Json]) -> String {
    all.iter().map(|document| format!("---\n{document}\n")).collect()
}

fn fill(template: &str, values: minijinja::Value) -> Checked<String> {
    let filled = Template::built_in("a host's file", template).render(values);
    Ok(filled.map_err(|why| Finding::error("template", format!("{why:#}")))?)
}
