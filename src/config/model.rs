//! The config as written, whichever format it was read from.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::names::Checked;
use super::written::Places;
use super::{Evaluation, Fact, Host, Role, Value, Vars, emit, range};
use crate::report::{Finding, Secrets, Span, excerpt};

pub(super) const FORMAT: &str = "v2";
pub(super) const BAD_NAME: &str = "bad-cluster-name";
pub(super) const NAME_RULE: &str =
    "up to 63 letters, digits, `-`, `_` and `.`, starting with a letter or digit";

/// Anything may be missing: the wizard starts from a partial config.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    pub variant: Option<String>,
    pub variant_version: Option<String>,
    /// The other top-level keys: `variant_subtype`, paths, and those that we only keep.
    pub top: Vars,
    /// Under `deployment`: known settings and Ansible variables alike.
    pub vars: Vars,
    pub roles: IndexMap<Role, Vars>,
    pub hosts: Vec<Host>,
    /// Empty for the file's own config.
    pub evaluation: Arc<Evaluation>,
    /// Where the keys outside `hosts` stand in the file.
    pub(super) spans: HashMap<String, Span>,
    pub(super) places: Places,
    /// The folder of its file.
    pub(super) folder: PathBuf,
}

impl Config {
    /// The top-level key of the cluster's name.
    pub const NAME: &str = "name";

    pub fn span(&self, key: &str) -> Span {
        self.spans.get(key).copied().unwrap_or_default()
    }

    /// A path that the config names: from its own folder, or from the home folder with `~/`.
    pub fn resolve(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.folder.join(path),
        }
    }

    /// A known top-level key, such as `ansible_log_path`.
    pub fn option(&self, key: &str) -> Option<&str> {
        self.top.get(key)?.as_str()
    }

    /// The cluster's name. One that is not fit for a file and a kubeconfig context has no effect.
    pub fn name(&self) -> Option<&str> {
        self.option(Self::NAME).filter(|name| is_cluster_name(name))
    }

    /// Why a text cannot be a cluster's name, if it cannot.
    pub fn check_name(name: &str) -> Checked<()> {
        if is_cluster_name(name) {
            return Ok(());
        }
        let message = format!("`{}` cannot be a cluster's name", excerpt(name, 70));
        Err(Box::new(Finding::error(BAD_NAME, message).fix(format!("use {NAME_RULE}"))))
    }

    /// The config as a new file in the current format.
    pub fn to_yaml(&self) -> String {
        let mut deployment = self.vars.clone();
        deployment
            .set("hosts", Value::list(self.hosts.iter().map(|host| host_keys(host).to_value())));
        if !self.roles.is_empty() {
            deployment.set("roles", self.roles_value());
        }
        let mut top = self.top_keys();
        top.set("deployment", deployment.to_value());
        emit::document(
            &top.iter().map(|(key, value)| (key.into(), value.clone())).collect::<Vec<_>>(),
        )
    }

    /// Gives the named host an entry of its own, splitting the range that holds it, and returns
    /// the entry's position.
    pub fn single_out(&mut self, connect_to: &str) -> Option<usize> {
        let (at, names, position) = self.hosts.iter().enumerate().find_map(|(at, entry)| {
            let names = range::expand(&entry.connect_to);
            let position = names.iter().position(|name| name == connect_to)?;
            Some((at, names, position))
        })?;
        let fold = |names: &[String]| range::compress(names.iter().map(String::as_str));
        let before = fold(&names[..position]);
        let own = at + before.len();
        let patterns =
            before.into_iter().chain([connect_to.to_owned()]).chain(fold(&names[position + 1..]));
        let whole = Host { entry: None, ..self.hosts[at].clone() };
        let mut parts: Vec<Host> =
            patterns.map(|connect_to| Host { connect_to, ..whole.clone() }).collect();
        // The entry in the file, with its comments, goes on as a part that is not singled out.
        let heir = usize::from(own == at && parts.len() > 1);
        parts[heir].entry = self.hosts[at].entry;
        self.hosts.splice(at..=at, parts);
        Some(own)
    }

    /// What remains of a range keeps its entry in the file, and so its comments.
    pub fn remove_hosts(&mut self, leaving: &HashSet<String>) {
        let remainder = |entry: Host| {
            let names = range::expand(&entry.connect_to);
            let staying: Vec<&str> =
                names.iter().filter(|name| !leaving.contains(*name)).map(String::as_str).collect();
            if staying.len() == names.len() {
                return vec![entry];
            }
            let part = |(at, connect_to)| Host {
                connect_to,
                entry: if at == 0 { entry.entry } else { None },
                ..entry.clone()
            };
            range::compress(staying).into_iter().enumerate().map(part).collect()
        };
        self.hosts = std::mem::take(&mut self.hosts).into_iter().flat_map(remainder).collect();
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        let levels = [&self.top, &self.vars]
            .into_iter()
            .chain(self.roles.values())
            .chain(self.hosts.iter().map(|host| &host.vars));
        for vars in levels {
            vars.collect_secrets(&mut secrets);
        }
        for host in &self.hosts {
            for name in range::expand(&host.connect_to) {
                secrets.spare_host(&name);
            }
            for name in Fact::ALL.into_iter().filter_map(|fact| host.fact(fact)) {
                secrets.spare_host(name);
            }
        }
        secrets
    }

    pub(super) fn top_keys(&self) -> Vars {
        let mut keys = Vars::default();
        keys.set("version", FORMAT);
        for (key, value) in [("variant", &self.variant), ("variant_version", &self.variant_version)]
        {
            if let Some(value) = value {
                keys.set(key, value.as_str());
            }
        }
        for (key, value) in self.top.iter() {
            keys.set(key, value.clone());
        }
        keys
    }

    pub(super) fn roles_value(&self) -> Value {
        Value::map(self.roles.iter().map(|(role, vars)| (role.name(), vars.to_value())))
    }
}

fn is_cluster_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    name.len() <= 63
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_allowed)
}

pub(super) fn host_keys(host: &Host) -> Vars {
    let mut keys = Vars::default();
    keys.set("connect_to", host.connect_to());
    for fact in Fact::ALL {
        if let Some(value) = host.fact(fact) {
            keys.set(fact.key(), value);
        }
    }
    keys.set("roles", Value::list(host.roles.iter().map(Role::name)));
    if host.preconfigured {
        keys.set("preconfigured", true);
    }
    if let Some(flag) = host.schedulable {
        keys.set("schedulable", flag);
    }
    if !host.labels.is_empty() {
        keys.set("node_labels", Value::map(host.labels()));
    }
    for (name, value) in host.vars.iter() {
        keys.set(name, value.clone());
    }
    keys
}

#[cfg(test)]
mod tests {
    use crate::config::read::read;

    fn masked(variables: &str, text: &str) -> String {
        let hosts =
            "[{connect_to: 'work[1:3].example.com'}, {connect_to: '2001:db8::1', hostname: Admin}]";
        let reading = read(&format!("deployment:\n  hosts: {hosts}\n  {variables}\n"));
        assert!(reading.is_whole, "{variables}");
        reading.config.secrets().mask(text).into_owned()
    }

    #[test]
    fn a_secret_is_found_under_any_spelling_of_its_key() {
        for variables in [
            "kubeadm_init_config: {certificateKey: hunter22}",
            "API-KEY: hunter22",
            "containerd_config: {configs: {r.test: {auth: {auth: hunter22}}}}",
            "containerd_config: {configs: {r.test: {auth: {identitytoken: hunter22}}}}",
            "containerd_registries: {r.test: {header: {Authorization: [Bearer hunter22]}}}",
            "extraArgs: [{name: oidc-client-secret, value: hunter22}]",
            "passwords: {alice: hunter22}",
            "options: --debug --Agent-Token=hunter22",
            r#"file: 'Password = "hunter22"'"#,
            r#"file: '{"auths":{"r.test":{"auth":"hunter22"}}}'"#,
        ] {
            assert_eq!(masked(variables, "got hunter22"), "got ********", "{variables}");
        }
    }

    #[test]
    fn what_only_describes_a_secret_is_none() {
        for variables in [
            "image_pull_secret_name: plain",
            "imagePullSecrets: [{name: plain}]",
            "bootstrapTokens: [{ttl: plain}]",
            "kubelet_config: {authorization: {mode: plain}}",
            "options: --token-file=plain",
        ] {
            assert_eq!(masked(variables, "plain"), "plain", "{variables}");
        }
    }

    #[test]
    fn a_host_keeps_its_name_even_if_a_secret_is_part_of_it() {
        let plan =
            "- remove work2.example.com, work[1:3].example.com. ok: [work1] admin 2001:db8::1";
        for secret in ["work", "work1", "example", "work2.example.com", "admin", "'2001'"] {
            assert_eq!(masked(&format!("password: {secret}"), plan), plan);
        }
        assert_eq!(masked("password: work", "work work1 work9"), "**** work1 ****9");
        assert_eq!(
            masked("password: work1", r#"work1: {"password": "work1"}"#),
            r#"work1: {"password": "*****"}"#
        );
    }
}
