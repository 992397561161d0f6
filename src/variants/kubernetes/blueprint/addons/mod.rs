//! `kube_addons`, after the add-ons that `kube_network` brings.

pub(super) mod network_manifest;
mod validate;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::variables::MANIFEST;
use super::{Blueprint, network, presets};
use crate::config::names::Checked;
use crate::config::{Cluster, Value, emit};
use crate::report::{Finding, excerpt};
use crate::variants::kubernetes::tree::text_of;
use crate::variants::{Addon, MISSING_FILE};
pub(super) use validate::{SHAPE, findings};

pub const VARIABLE: &str = "kube_addons";

/// Where an add-on comes from. What it does not have is empty.
pub struct AddonSource {
    pub files: Vec<PathBuf>,
    pub url: String,
    pub chart: String,
    pub version: String,
    pub repository: String,
    pub values: Json,
}

struct AddonEntry {
    fields: Value,
    is_network: bool,
    /// Its place in the user's list, unless it is only a preset's.
    position: Option<usize>,
}

impl AddonEntry {
    fn has(&self, key: &str) -> bool {
        self.fields.get(key).is_some_and(|value| *value != Value::Null)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }

    fn name(&self) -> &str {
        self.text("name").unwrap_or_default()
    }

    fn namespace(&self) -> Option<&str> {
        self.has("chart").then(|| self.text("namespace").unwrap_or(self.name()))
    }

    fn is_network_manifest(&self) -> bool {
        self.is_network && self.name() == network_manifest::NAME
    }

    fn variable(&self) -> &'static str {
        if self.is_network_manifest() { MANIFEST } else { VARIABLE }
    }

    /// Validation lets only the network's be in Jinja or `!vault`.
    fn has_hidden_manifest(&self) -> bool {
        self.fields.get("manifest").is_some_and(Value::is_left_to_ansible)
    }

    fn manifest_url(&self) -> Option<&str> {
        self.text("manifest").filter(|place| is_url(place))
    }

    /// A local manifest's: the file itself, or those directly in the folder, by name.
    fn files(&self, cluster: &Cluster) -> io::Result<Vec<PathBuf>> {
        let Some(place) = self.text("manifest").filter(|place| !is_url(place)) else {
            return Ok(Vec::new());
        };
        let path = std::path::absolute(cluster.config().resolve(place))?;
        if !path.metadata()?.is_dir() {
            return Ok(vec![path]);
        }
        let mut files = Vec::new();
        for entry in path.read_dir()? {
            let entry = entry?;
            // Editors and archivers leave hidden files with the same endings.
            let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
            let path = entry.path();
            let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
            if !is_hidden
                && path.is_file()
                && ["yaml", "yml", "json"].iter().any(|kind| ending == *kind)
            {
                files.push(path);
            }
        }
        if files.is_empty() {
            return Err(io::Error::other("the folder has no .yaml, .yml or .json file"));
        }
        files.sort();
        Ok(files)
    }

    fn digest(&self, cluster: &Cluster) -> io::Result<String> {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(emit::inline(&self.fields).as_bytes());
        for file in self.files(cluster)? {
            hasher.update(&std::fs::read(file)?);
        }
        Ok(format!("{:08x}", hasher.finalize()))
    }

    fn unreadable(&self, why: &io::Error) -> Finding {
        let place = self.text("manifest").unwrap_or_default();
        let message = format!("cannot read {place}, the manifest of `{}`: {why}", self.name());
        Finding::error(MISSING_FILE, message)
            .fix("`manifest` is a URL, or a file or a folder from the config's folder")
    }

    fn shown(&self) -> String {
        match (self.text("chart"), self.text("version")) {
            (Some(chart), Some(version)) => format!("chart {chart} {version}"),
            (Some(chart), None) => format!("chart {chart}"),
            (None, _) if self.has_hidden_manifest() => "manifest".into(),
            (None, _) => format!("manifest {}", self.text("manifest").unwrap_or_default()),
        }
    }
}

pub fn source(shared: Blueprint, name: &str) -> Checked<AddonSource> {
    let entry = entries(shared.cluster).into_iter().find(|entry| entry.name() == name);
    let entry =
        entry.ok_or_else(|| Finding::error("bad-addon", format!("there is no `{name}`")))?;
    let fields = shared.read(entry.variable(), Some(&entry.fields))?;
    let opened = AddonEntry { fields: Value::from_json(&fields), ..entry };
    Ok(AddonSource {
        files: opened.files(shared.cluster).map_err(|why| opened.unreadable(&why))?,
        url: opened.manifest_url().unwrap_or_default().to_owned(),
        chart: text_of(&fields["chart"]),
        version: text_of(&fields["version"]),
        repository: text_of(&fields["repository"]),
        values: fields
            .get("values")
            .filter(|values| !values.is_null())
            .cloned()
            .unwrap_or(json!({})),
    })
}

pub fn local_files(cluster: &Cluster) -> Vec<PathBuf> {
    entries(cluster).iter().flat_map(|entry| entry.files(cluster).unwrap_or_default()).collect()
}

/// See `Engine::shipped_sources`.
pub fn written_files(cluster: &Cluster) -> Vec<(String, String)> {
    let mut written = Vec::new();
    for entry in entries(cluster) {
        let place = entry.text("manifest").unwrap_or_default();
        let is_folder = cluster.config().resolve(place).is_dir();
        for file in entry.files(cluster).unwrap_or_default() {
            let name = file.file_name().unwrap_or_default();
            let path = if is_folder { Path::new(place).join(name) } else { place.into() };
            written.push((format!("{VARIABLE}.{}", entry.name()), path.display().to_string()));
        }
    }
    written
}

/// One of the user's that has a preset's name is merged over that.
fn entries(cluster: &Cluster) -> Vec<AddonEntry> {
    let pod_range = cluster.pod_cidr().map(|range| range.to_string()).unwrap_or_default();
    let preset = match network(cluster.vars()) {
        "manifest" => Vec::from_iter(network_manifest::entry(cluster.vars())),
        other => presets::addons(other, &pod_range),
    };
    let mut entries: Vec<AddonEntry> = preset
        .into_iter()
        .map(|fields| AddonEntry { fields, is_network: true, position: None })
        .collect();
    let Some(Value::List(written)) = cluster.vars().get(VARIABLE) else { return entries };
    for (position, fields) in written.iter().enumerate() {
        let own =
            AddonEntry { fields: fields.clone(), is_network: false, position: Some(position) };
        let is_its_preset =
            |entry: &&mut AddonEntry| entry.position.is_none() && entry.name() == own.name();
        let Some(preset) = entries.iter_mut().find(is_its_preset) else {
            entries.push(own);
            continue;
        };
        let is_other_kind = own.has("manifest") || own.has("chart") && preset.has("manifest");
        preset.fields =
            if is_other_kind { own.fields } else { own.fields.over(preset.fields.clone()) };
        preset.position = own.position;
    }
    entries
}

pub fn wanted(cluster: &Cluster) -> Vec<Addon> {
    let evaluation = cluster.evaluation();
    let mut secrets = cluster.config().secrets();
    secrets.extend(evaluation.private.clone());
    let addon = |entry: &AddonEntry| {
        let digest = if evaluation.knows(entry.variable(), Some(&entry.fields)) {
            entry.digest(cluster).map_err(|why| Box::new(entry.unreadable(&why)))
        } else {
            Err(evaluation.refusal(entry.variable()))
        };
        let files = entry.is_network_manifest().then(|| entry.files(cluster).unwrap_or_default());
        Addon {
            name: entry.name().to_owned(),
            shown: excerpt(&secrets.mask(&entry.shown()), 200),
            obstacle: digest.clone().err(),
            digest: digest.unwrap_or_default(),
            namespace: entry.namespace().map(str::to_owned),
            is_network: entry.is_network,
            checksum_on_host: files.and_then(|files| network_manifest::checksum_on_host(&files)),
        }
    };
    entries(cluster).iter().map(addon).collect()
}

fn is_url(place: &str) -> bool {
    place.contains("://")
}
