//! containerd's settings: ours, the registries' logins, and the user's merged over them.

use serde_json::{Value as Json, json};

use super::HostBlueprint;
use super::registries::{self, CaOrigin};
use super::variables::{CONTAINERD, REGISTRIES};
use crate::config::names::Checked;
use crate::variants::kubernetes::tree::{merged, take, text_of};

pub(in crate::variants::kubernetes) const CRI: &str = "io.containerd.grpc.v1.cri";
pub(in crate::variants::kubernetes) const CNI_FOLDER: &str = "/etc/cni/net.d";
/// A host puts the image that its kubeadm names in the place of this.
pub(in crate::variants::kubernetes) const PAUSE_IMAGE: &str = "@PAUSE_IMAGE@";

pub(in crate::variants::kubernetes) struct RegistryFiles {
    pub name: String,
    /// Its `hosts.toml`.
    pub hosts: Json,
    /// The authorities that must be on the host.
    pub authorities: Vec<String>,
    /// Those that are trusted too, if the host has them.
    pub optional_authorities: Vec<String>,
}

/// containerd 1.6 and 1.7 read this layout, and 2.x converts it on loading.
pub(in crate::variants::kubernetes) fn our_settings() -> Json {
    json!({
        "version": 2,
        "plugins": {CRI: {
            "sandbox_image": PAUSE_IMAGE,
            "cni": {"bin_dir": "/opt/cni/bin", "conf_dir": CNI_FOLDER},
            "registry": {"config_path": registries::FOLDER},
            "containerd": {"runtimes": {"runc": {
                "runtime_type": "io.containerd.runc.v2",
                "options": {"SystemdCgroup": true},
            }}},
        }},
    })
}

/// Whether the default runtime of a whole config leaves cgroups to systemd. `None` if only that
/// runtime knows.
pub(in crate::variants::kubernetes) fn uses_systemd(config: &Json) -> Option<bool> {
    let section = &config["plugins"][CRI]["containerd"];
    let runtime = &section["runtimes"][section["default_runtime_name"].as_str().unwrap_or("runc")];
    let is_runc = runtime["runtime_type"].as_str().is_none_or(|kind| kind.contains(".runc."));
    is_runc.then(|| runtime["options"]["SystemdCgroup"] == true)
}

impl HostBlueprint<'_> {
    pub fn containerd_config(self) -> Checked<Json> {
        let mut config = our_settings();
        for entry in self.map(REGISTRIES)?.as_object().into_iter().flat_map(|all| all.values()) {
            let password = text_of(&entry["password"]);
            if password.is_empty() {
                continue;
            }
            // containerd gives a login only to the server that it is kept under.
            let server = registries::server_of(entry["url"].as_str().unwrap_or_default());
            config["plugins"][CRI]["registry"]["configs"][server] =
                json!({"auth": {"username": text_of(&entry["username"]), "password": password}});
        }
        Ok(merged(config, self.map(CONTAINERD)?))
    }

    pub fn registries(self) -> Checked<Vec<RegistryFiles>> {
        let Json::Object(entries) = self.map(REGISTRIES)? else { return Ok(Vec::new()) };
        Ok(entries.into_iter().map(|(name, entry)| self.registry(name, entry)).collect())
    }

    fn registry(self, name: String, entry: Json) -> RegistryFiles {
        let mut authorities = Vec::new();
        let mut optional_authorities = Vec::new();
        let all = registries::authorities(self.shared.cluster, self.host);
        for ca in all.into_iter().filter(|ca| ca.registry == name) {
            if let CaOrigin::ControlMachine { dest, .. } = ca.origin {
                authorities.push(dest);
                optional_authorities.push(ca.on_host);
            } else {
                authorities.push(ca.on_host);
            }
        }

        let mut settings = if entry.is_object() { entry } else { json!({"url": entry}) };
        let url = text_of(&settings["url"]);
        if !authorities.is_empty() {
            settings["ca"] = json!(authorities);
        }
        for key in ["url", "username", "password"] {
            take(&mut settings, &[key]);
        }
        // After a failure containerd asks `server`, which must trust alike.
        let mut hosts = json!({"server": url});
        for (key, value) in settings.as_object().into_iter().flatten() {
            if ["ca", "client", "skip_verify"].contains(&key.as_str()) {
                hosts[key] = value.clone();
            }
        }
        hosts["host"] = json!({url: settings});
        RegistryFiles { name, hosts, authorities, optional_authorities }
    }
}
