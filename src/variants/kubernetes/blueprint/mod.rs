//! The one reading of this variant's variables: their defaults, their merging and their refusals.
//! The plan, the digests of the settings and the hosts' files all come from here.
//!
//! Nothing is read until it is asked for, so that a secret which cannot be opened stops only the
//! work that needs it.

pub(super) mod addons;
pub(super) mod etcd;
mod fields;
pub(super) mod files;
mod kubeadm;
mod pasted;
pub(super) mod pod_clients;
pub(super) mod presets;
pub(super) mod registries;
pub(super) mod runtime;
mod shape;
pub(super) mod validate;
pub(super) mod variables;
mod virtual_ip;
pub(super) mod wanted;

use std::path::Path;

use serde_json::{Map, Value as Json, json};

use super::tree::{text_of, texts};
use crate::config::names::{self, Checked};
use crate::config::{Cluster, Evaluation, Host, Value, Vars, settings};
use crate::report::Finding;
use crate::variants::{MISSING_FILE, Script, ScriptName};
pub(super) use kubeadm::{CRI_SOCKET, KUBEADM_API, certificate_names};
pub(crate) use pasted::MISMATCH;
use variables::{API_HOST, API_PORT, CONTAINERD, DEFAULTS, KUBELET, LOCAL_BALANCER_PORT, NETWORK};

#[derive(Clone, Copy)]
pub(super) struct Blueprint<'a> {
    pub cluster: &'a Cluster,
}

#[derive(Clone, Copy)]
pub(super) struct HostBlueprint<'a> {
    pub shared: Blueprint<'a>,
    pub host: &'a Host,
}

impl<'a> Blueprint<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        Self { cluster }
    }

    pub fn host(self, host: &'a Host) -> HostBlueprint<'a> {
        HostBlueprint { shared: self, host }
    }

    /// What it reads holds for the cluster.
    pub fn first_master(self) -> Option<HostBlueprint<'a>> {
        Some(self.host(self.cluster.masters().next()?))
    }

    /// As `v1.34.3`.
    pub fn version(self) -> String {
        format!("v{}", self.cluster.version())
    }

    pub fn network(self) -> &'a str {
        network(self.cluster.vars())
    }

    pub fn api_port(self) -> Checked<u16> {
        self.text(API_PORT)?;
        Ok(self.cluster.api_port())
    }

    pub fn api_host(self) -> Checked<String> {
        let own = self.text(API_HOST)?;
        Ok(self.cluster.api_host().map_or(own, str::to_owned))
    }

    /// Where nodes reach the API, as `HOST:PORT`.
    pub fn endpoint(self) -> Checked<String> {
        let port = if self.cluster.has_local_balancers() {
            self.text(LOCAL_BALANCER_PORT)?
        } else {
            self.api_port()?.to_string()
        };
        Ok(format!("{}:{port}", names::in_url(&self.api_host()?)))
    }

    pub fn pod_cidr(self) -> Checked<String> {
        let own = self.text("kube_pod_cidr")?;
        Ok(self.cluster.pod_cidr().map_or(own, |range| range.to_string()))
    }

    pub fn service_cidr(self) -> Checked<String> {
        let own = self.text("kube_service_cidr")?;
        Ok(self.cluster.service_cidr().map_or(own, |range| range.to_string()))
    }

    /// A variable that holds for the whole cluster, or its default.
    pub fn text(self, name: &str) -> Checked<String> {
        Ok(or_default(name, &self.read(name, self.cluster.setting(name))?))
    }

    /// The kubelet's settings under `deployment`, without any pool's.
    pub fn kubelet(self) -> Checked<Json> {
        self.read(KUBELET, self.cluster.vars().get(KUBELET)).map(or_empty)
    }

    /// A file of the control machine's, decrypted if need be.
    pub fn local_file(self, path: &Path) -> Checked<Vec<u8>> {
        let name = path.display().to_string();
        let contents = std::fs::read(path)
            .map_err(|why| Finding::error(MISSING_FILE, format!("cannot read {name}: {why}")))?;
        if !Evaluation::is_vault_file(&contents) {
            return Ok(contents);
        }
        Ok(self.cluster.evaluation().open(&name, &String::from_utf8_lossy(&contents))?.to_vec())
    }

    /// Null if it is not set. `name` is the variable that has this value, or this part of it.
    pub fn read(self, name: &str, value: Option<&Value>) -> Checked<Json> {
        let evaluation = self.cluster.evaluation();
        if evaluation.unseen.contains(name) {
            return Err(evaluation.refusal(name));
        }
        let inner = |value| self.read(name, Some(value));
        Ok(match value.unwrap_or(&Value::Null) {
            jinja if jinja.is_jinja() => return Err(evaluation.refusal(name)),
            Value::Null => Json::Null,
            Value::Bool(flag) => json!(flag),
            Value::Number(number) => serde_json::from_str(number).unwrap_or(json!(number)),
            Value::Text(text) | Value::Literal(text) => json!(text),
            Value::Vault(cipher) => json!(String::from_utf8_lossy(evaluation.open(name, cipher)?)),
            Value::List(items) => items.iter().map(inner).collect::<Checked<_>>()?,
            Value::Map(pairs) => {
                let mut entries = Map::new();
                // A key whose last entry was deleted has no value, and must not blank out ours.
                // In a chart's values, it is the way to delete a default.
                let is_kept = |value: &Value| *value != Value::Null || name == addons::VARIABLE;
                for (key, value) in pairs.iter().filter(|(_, value)| is_kept(value)) {
                    entries.insert(key.as_key(), inner(value)?);
                }
                Json::Object(entries)
            }
        })
    }
}

impl HostBlueprint<'_> {
    pub fn name(self) -> Checked<String> {
        let name = self.host.hostname().ok_or_else(|| self.lacks("hostname"))?;
        Ok(name.to_ascii_lowercase())
    }

    pub fn address(self) -> Checked<String> {
        Ok(self.host.address().ok_or_else(|| self.lacks("ip"))?.to_string())
    }

    /// One of its variables, or the default.
    pub fn text(self, name: &str) -> Checked<String> {
        Ok(or_default(name, &self.part(name, &[])?))
    }

    /// One of its variables that is a map.
    pub fn map(self, name: &str) -> Checked<Json> {
        self.part(name, &[]).map(or_empty)
    }

    /// What these keys lead to in a variable, whatever is in the rest of it.
    pub fn part(self, name: &str, keys: &[&str]) -> Checked<Json> {
        let cluster = self.shared.cluster;
        let is_pooled = [KUBELET, CONTAINERD].contains(&name);
        let merged = if is_pooled { cluster.merged_var(self.host, name) } else { None };
        let mut value = merged.as_ref().or(cluster.var(self.host, name));
        for key in keys {
            if value.is_some_and(Value::is_left_to_ansible) {
                break;
            }
            value = value.and_then(|map| map.get(key));
        }
        self.shared.read(name, value)
    }

    /// Like `part`, for decisions that can do without what only Ansible knows.
    pub fn known(self, name: &str, keys: &[&str]) -> Json {
        self.part(name, keys).unwrap_or_default()
    }

    pub fn keeps_swap(self) -> Checked<bool> {
        Ok(self.part(KUBELET, &["failSwapOn"])? == false)
    }

    pub fn accepts_cgroup_v1(self) -> Checked<bool> {
        Ok(self.part(KUBELET, &["failCgroupV1"])? == false)
    }

    /// The phases that one of kubeadm's configs leaves out.
    pub fn skipped_phases(self, name: &str) -> Checked<Vec<String>> {
        Ok(texts(&self.part(name, &["skipPhases"])?).map(str::to_owned).collect())
    }

    /// As variables of the environment. Empty if it has no proxy.
    pub fn proxy(self) -> Checked<Vec<(&'static str, String)>> {
        let cluster = self.shared.cluster;
        let mut variables = Vec::new();
        for (name, own, key) in [
            ("http_proxy", "kube_http_proxy", settings::PROXY_HTTP),
            ("https_proxy", "kube_https_proxy", settings::PROXY_HTTPS),
        ] {
            let url = self.shared.read(own, cluster.any_var(self.host, &[own, key]))?;
            variables.extend((!url.is_null()).then(|| (name, text_of(&url))));
        }
        if !variables.is_empty() {
            let own = self.part("kube_no_proxy", &[])?;
            let direct = if own.is_null() { cluster.unproxied() } else { text_of(&own) };
            variables.push(("no_proxy", direct));
        }
        Ok(variables)
    }

    /// With the inputs that every script of a task has. A balancer has no name or address here.
    pub fn script(self, name: ScriptName) -> Script {
        let node = self.name().unwrap_or_default();
        let address = self.address().unwrap_or_default();
        Script::new(name)
            .on_node(&node, &address, self.shared.cluster.api_port())
            .with("VERSION", self.shared.version())
            .with("MASTER", self.host.is_master())
    }

    fn lacks(self, key: &str) -> Box<Finding> {
        let finding = Finding::error("missing-fact", format!("its `{key}` is not known"));
        Box::new(finding.on(self.host.connect_to()).fix(format!("give it `{key}` in the config")))
    }
}

pub(super) fn network(vars: &Vars) -> &str {
    vars.get(NETWORK).and_then(Value::as_str).unwrap_or(default_of(NETWORK))
}

/// Empty for one that has none.
pub(super) fn default_of(variable: &str) -> &'static str {
    DEFAULTS.iter().find(|(name, _)| *name == variable).map_or("", |(_, value)| value)
}

fn or_default(name: &str, value: &Json) -> String {
    if value.is_null() { default_of(name).to_owned() } else { text_of(value) }
}

fn or_empty(map: Json) -> Json {
    if map.is_null() { json!({}) } else { map }
}
