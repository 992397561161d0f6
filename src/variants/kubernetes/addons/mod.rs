//! `kube_addons`, after the add-ons that `kube_network` brings.

pub(super) mod network_manifest;
mod validate;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{network, presets, wanted};
use crate::config::{Cluster, Value};
use crate::report::{Finding, excerpt};
use crate::variants::{Addon, AddonJob, AddonSupport, MISSING_FILE, Playbook};
pub(super) use validate::{SHAPE, findings};

pub(super) const VARIABLE: &str = "kube_addons";
pub(super) const SUPPORT: AddonSupport = AddonSupport {
    variable: VARIABLE,
    wanted,
    playbook,
    manifest_addon: network_manifest::NAME,
    manifest_variable: network_manifest::VARIABLE,
};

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
        let mut hasher = wanted::hasher_of(&self.fields, |name| cluster.vars().get(name));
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

/// By name, each as the playbook takes it.
pub(super) fn sources(cluster: &Cluster) -> Vec<(Value, Value)> {
    let source = |entry: &AddonEntry| {
        let text = |text: Option<&str>| Value::from(text.unwrap_or_default());
        let given =
            |key, otherwise| entry.fields.get(key).cloned().unwrap_or(Value::Null).over(otherwise);
        let files = entry.files(cluster).unwrap_or_default();
        let (files, url) = if entry.has_hidden_manifest() {
            (network_manifest::HIDDEN_FILES.into(), network_manifest::HIDDEN_URL.into())
        } else {
            let files = files.iter().map(|file| file.display().to_string());
            (Value::list(files), text(entry.manifest_url()))
        };
        Value::map([
            ("files", files),
            ("url", url),
            ("chart", text(entry.text("chart"))),
            ("version", text(entry.text("version"))),
            ("namespace", text(entry.namespace())),
            ("repository", given("repository", text(None))),
            ("chart_values", given("values", Value::Map(Vec::new()))),
        ])
    };
    entries(cluster).iter().map(|entry| (entry.name().into(), source(entry))).collect()
}

pub(super) fn local_files(cluster: &Cluster) -> Vec<PathBuf> {
    entries(cluster).iter().flat_map(|entry| entry.files(cluster).unwrap_or_default()).collect()
}

/// See `SettingsSupport::sources`.
pub(super) fn written_files(cluster: &Cluster) -> Vec<(String, String)> {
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

fn wanted(cluster: &Cluster) -> Vec<Addon> {
    let secrets = cluster.config().secrets();
    let addon = |entry: &AddonEntry| {
        let digest = entry.digest(cluster);
        let files = entry.is_network_manifest().then(|| entry.files(cluster).unwrap_or_default());
        Addon {
            name: entry.name().to_owned(),
            shown: excerpt(&secrets.mask(&entry.shown()), 200),
            obstacle: digest.as_ref().err().map(|why| Box::new(entry.unreadable(why))),
            digest: digest.unwrap_or_default(),
            namespace: entry.namespace().map(str::to_owned),
            is_network: entry.is_network,
            checksum_on_host: files.and_then(|files| network_manifest::checksum_on_host(&files)),
        }
    };
    entries(cluster).iter().map(addon).collect()
}

fn playbook(job: &AddonJob, lead: &str, timeout: Duration) -> Playbook {
    let playbook = |file: &str, name: &str| {
        Playbook::new(file)
            .limit([lead])
            .var("kube_lead", lead)
            .var("kube_addon_name", name)
            .var("kube_timeout", timeout.as_secs().to_string())
    };
    match job {
        AddonJob::Apply { addon, prunes } => playbook("addon.yml", &addon.name)
            .var("kube_addon_digest", addon.digest.as_str())
            .var("kube_addon_shown", addon.shown.as_str())
            .var("kube_addon_is_network", addon.is_network)
            .var("kube_addon_prunes", *prunes),
        AddonJob::Remove { name } => playbook("addon-remove.yml", name),
    }
}

fn is_url(place: &str) -> bool {
    place.contains("://")
}
