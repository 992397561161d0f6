//! containerd's settings and registries, so that a new host gets the same.

use serde_json::{Map, Value as Json, json};

use super::Answered;
use crate::config::Value;
use crate::variants::kubernetes::blueprint::registries;
use crate::variants::kubernetes::blueprint::variables::{CONTAINERD, REGISTRIES};
use crate::variants::kubernetes::tree::{below, beyond, take};
use crate::variants::{Description, Parcels};

const CRI: &str = "io.containerd.grpc.v1.cri";
const SYSTEMD_CGROUP: [&str; 7] =
    ["plugins", CRI, "containerd", "runtimes", "runc", "options", "SystemdCgroup"];

pub(super) fn describe(hosts: &mut [Answered], found: &mut Description) {
    let mut settings = Vec::new();
    let mut registries = Vec::new();
    for (host, own) in hosts.iter() {
        let name = host.connect_to();
        settings.push(read_settings(own).unwrap_or_else(|Unread| {
            found.unread_runtimes.insert(name.to_owned());
            found.left_alone.push(format!("containerd's config on {name}; give new hosts what they need of it as `{CONTAINERD}`"));
            None
        }));
        let mut known = Map::new();
        for (registry, text) in own.of_kind("registry") {
            match read_registry(&text) {
                Some(entry) => drop(known.insert(registry.to_owned(), entry)),
                None => found
                    .left_alone
                    .push(format!("the mirrors of the registry {registry} on {name}")),
            }
        }
        registries.push((!known.is_empty()).then_some(Json::Object(known)));
    }
    for (variable, trees) in [(CONTAINERD, settings), (REGISTRIES, registries)] {
        let is_shared = trees.iter().all(|tree| Some(tree) == trees.first());
        for ((host, _), tree) in hosts.iter_mut().zip(trees) {
            let vars = if is_shared { &mut found.config.vars } else { &mut host.vars };
            if let Some(tree) = tree {
                vars.set(variable, Value::from_json(&tree));
            }
        }
    }
}

struct Unread;

/// What the file has that the playbooks' own would not. They write the layout of version 2.
fn read_settings(host: &Parcels) -> Result<Option<Json>, Unread> {
    let read = |name| toml::from_str::<Json>(&host.text(name)).map_err(|_| Unread);
    let mut own = read("containerd")?;
    let defaults = read("containerd-defaults")?;
    let layout = take(&mut own, &["version"]).and_then(|version| version.as_u64());
    if layout.is_some_and(|layout| layout > 2) {
        return later_layout(&own, &defaults);
    }
    if layout != Some(2) && own.get("plugins").is_some() {
        return Err(Unread);
    }
    let uses_systemd = take(&mut own, &SYSTEMD_CGROUP) == Some(json!(true));
    let registry = &own["plugins"][CRI]["registry"];
    // containerd refuses a folder of registries beside settings of the older kind.
    let has_older_kind = beyond(&registry["mirrors"], &Json::Null).is_some()
        && registry["config_path"].as_str().is_none_or(str::is_empty);
    let ours = json!({"plugins": {CRI: {
        "sandbox_image": own["plugins"][CRI]["sandbox_image"],
        "cni": {"bin_dir": "/opt/cni/bin", "conf_dir": "/etc/cni/net.d"},
        "registry": {"config_path": "/etc/containerd/certs.d"},
        "containerd": {"runtimes": {"runc": {"runtime_type": "io.containerd.runc.v2"}}},
    }}});
    let mut own = beyond(&own, &ours).and_then(|own| beyond(&own, &defaults));
    if !uses_systemd {
        *SYSTEMD_CGROUP.iter().fold(own.get_or_insert(json!({})), |tree, key| below(tree, key)) =
            json!(false);
    }
    if has_older_kind {
        *["plugins", CRI, "registry", "config_path"]
            .iter()
            .fold(own.get_or_insert(json!({})), |tree, key| below(tree, key)) = json!("");
    }
    Ok(own)
}

/// It can be taken over only if it has nothing but what the playbooks set anyway.
fn later_layout(own: &Json, defaults: &Json) -> Result<Option<Json>, Unread> {
    let ours = json!({"plugins": {
        "io.containerd.cri.v1.runtime": {"containerd": {"runtimes": {"runc": {"options": {"SystemdCgroup": true}}}}},
        "io.containerd.cri.v1.images": {
            "pinned_images": own["plugins"]["io.containerd.cri.v1.images"]["pinned_images"],
            "registry": {"config_path": "/etc/containerd/certs.d"},
        },
    }});
    let runc = &own["plugins"]["io.containerd.cri.v1.runtime"]["containerd"]["runtimes"]["runc"];
    let has_more = beyond(own, &ours).and_then(|own| beyond(&own, defaults)).is_some();
    if has_more || runc["options"]["SystemdCgroup"] != true { Err(Unread) } else { Ok(None) }
}

/// The config has one URL for a registry, and no other to fall back on.
fn read_registry(text: &str) -> Option<Json> {
    let mut file: Json = toml::from_str(text).ok()?;
    let server = take(&mut file, &["server"]);
    let hosts = take(&mut file, &["host"])?;
    let [(url, settings)] = Vec::from_iter(hosts.as_object()?)[..] else { return None };
    if file != json!({}) || server.is_some_and(|server| server != json!(url)) {
        return None;
    }
    let mut settings = settings.as_object()?.clone();
    // containerd ignores any other, and the config refuses it.
    settings.retain(|key, _| registries::is_read_by_containerd(key));
    if settings.is_empty() {
        return Some(json!(url));
    }
    settings.shift_insert(0, "url".into(), json!(url));
    Some(Json::Object(settings))
}
