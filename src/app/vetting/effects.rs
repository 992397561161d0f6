//! What a config, and the files that come with it, would do on this machine.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::jinja;
use crate::config::{Cluster, Value, Written, emit, names, save, yaml};
use crate::remote::ansible::VARIABLE_FOLDERS;
use crate::report::excerpt;
use crate::variants::Profile;

/// Ansible loads what it finds under these names.
const LOADED_BY_ANSIBLE: [&str; 7] = [
    "ansible.cfg",
    "roles",
    "library",
    "module_utils",
    "collections",
    "ansible_collections",
    "playbooks",
];
/// Python imports these from its working folder.
const LOADED_BY_PYTHON: [&str; 3] = ["py", "pyc", "so"];

#[derive(PartialEq, Eq, Hash)]
pub(super) struct LocalEffect {
    /// A setting with its value, or a file.
    what: String,
    does: &'static str,
}

impl fmt::Display for LocalEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  {}", excerpt(&self.what, 500), self.does)
    }
}

pub(super) struct Surroundings<'a> {
    pub config_path: &'a Path,
    /// The user's checkout, if one is named.
    pub playbooks: Option<&'a Path>,
    pub typed_host: Option<&'a str>,
    pub profile: Option<Profile>,
}

pub(super) fn of(
    cluster: &Cluster,
    files: &[(&str, Option<&[u8]>)],
    around: &Surroundings,
) -> IndexSet<LocalEffect> {
    let mut effects = IndexSet::new();
    let mut add = |what: String, does| {
        effects.insert(LocalEffect { what, does });
    };
    for (key, value) in cluster.config().top.iter() {
        if let Some(does) = around.judge_option(key, value) {
            add(setting(key, value), does);
        }
    }
    for host in cluster.managed_hosts().filter(|host| around.is_this_machine(host.connect_to())) {
        add(format!("connect_to: {}", host.connect_to()), "makes this machine one of the hosts");
    }

    let written = cluster.written().into_iter();
    let mut variables: Vec<(String, String, Value)> =
        written.map(|own| (String::new(), own.name.to_owned(), own.value.clone())).collect();
    for (name, contents) in files {
        match variables_in(name, *contents).filter(|_| around.is_inside(name)) {
            Some(own) => variables
                .extend(own.into_iter().map(|(key, value)| (format!("{name}: "), key, value))),
            None => {
                if let Some(does) = around.judge_file(cluster, name) {
                    add(format!("the file {name}"), does);
                }
            }
        }
    }
    let has_jinja = variables.iter().any(|(_, _, value)| value.any(&Value::is_jinja));
    for (file, name, value) in &variables {
        for (part, does) in around.judge_variable(name, value, has_jinja) {
            add(format!("{file}{}", setting(name, part)), does);
        }
    }
    effects
}

fn setting(name: &str, value: &Value) -> String {
    format!("{name}: {}", emit::inline(value))
}

fn is_for_variables(path: &Path) -> bool {
    path.iter().any(|part| VARIABLE_FOLDERS.iter().any(|folder| part == *folder))
}

/// `None` unless it is a file of variables, and all of it can be read.
fn variables_in(name: &str, contents: Option<&[u8]>) -> Option<Vec<(String, Value)>> {
    let path = Path::new(name);
    if !is_for_variables(path) || is_python(path) {
        return None;
    }
    let text = str::from_utf8(contents?).ok()?;
    match yaml::parse(text, &mut Vec::new()).ok()?.to_value().ok()? {
        Value::Null => Some(Vec::new()),
        Value::Map(pairs) => {
            pairs.into_iter().map(|(key, value)| Some((key.as_str()?.to_owned(), value))).collect()
        }
        _ => None,
    }
}

fn is_hidden(path: &Path) -> bool {
    path.iter().any(|part| part != "." && part.as_encoded_bytes().starts_with(b"."))
}

/// Whether a program on this machine would load a file at this path by itself.
fn is_loaded(path: &Path) -> bool {
    let is_ansibles = |part: &str| LOADED_BY_ANSIBLE.contains(&part) || part.ends_with("_plugins");
    is_for_variables(path)
        || path.iter().any(|part| is_ansibles(&part.to_string_lossy().to_lowercase()))
        || is_python(path)
}

fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|kind| LOADED_BY_PYTHON.iter().any(|own| kind == *own))
}

impl Surroundings<'_> {
    fn judge_option(&self, key: &str, value: &Value) -> Option<&'static str> {
        let path = value.as_str().unwrap_or_default();
        let is_plain = self.is_inside(path) && !is_loaded(Path::new(path));
        match key {
            "ansible_config" => Some("can make Ansible load any plugin, and run any program"),
            "ansible_inventory_path" | "ansible_inventory_directory" if !is_plain => {
                Some("writes the inventory there")
            }
            // Unlike an inventory, a log is added to a file that exists.
            "ansible_log_path" if !is_plain || !path.ends_with(".log") => {
                Some("writes Ansible's log there")
            }
            _ => None,
        }
    }

    fn judge_file(&self, cluster: &Cluster, name: &str) -> Option<&'static str> {
        let path = Path::new(name);
        let place = self.folder().join(name);
        let is_in_playbooks = self.playbooks.is_some_and(|own| real(&place).starts_with(real(own)));
        let is_named = |written: &Written| {
            let paths = self.paths_in(written.name, written.value);
            paths
                .iter()
                .filter_map(|own| own.as_str())
                .any(|own| place.starts_with(self.folder().join(own)))
        };
        if !self.is_inside(name) {
            Some("is written outside the config's folder, or to a hidden place")
        } else if is_for_variables(path) {
            Some("sets variables for Ansible that ooinstall cannot check")
        } else if is_loaded(path) || is_in_playbooks {
            Some("is written where Ansible or Python would load it")
        } else if place == self.folder().join(self.config_path.file_name()?) {
            Some("takes the config's own place")
        } else if !cluster.written().iter().any(is_named) {
            Some("is written beside the config, which does not name it")
        } else {
            None
        }
    }

    /// Each part of the value that acts on this machine, and how.
    fn judge_variable<'v>(
        &self,
        name: &str,
        value: &'v Value,
        has_jinja: bool,
    ) -> Vec<(&'v Value, &'static str)> {
        if let Some(does) = self.judge_ansible_setting(name, value) {
            return vec![(value, does)];
        }
        let mut found = Vec::new();
        for leaf in value.leaves() {
            let Value::Text(text) = leaf else { continue };
            if jinja::may_act(text) || has_jinja && jinja::is_opening(text) {
                found.push((leaf, "is Jinja that may run programs, or read files"));
            }
        }
        let is_ours = self.profile.as_ref().is_some_and(|profile| profile.engine.is_some());
        if is_ours {
            let is_fine = |path: &str| is_download(path) || self.is_inside(path);
            let outside = self.paths_in(name, value).into_iter();
            let outside = outside.filter(|path| !path.as_str().is_some_and(is_fine));
            found.extend(outside.map(|path| (path, "is read here, and sent to the hosts")));
        } else if !name.starts_with("ansible_") {
            // These playbooks are not ours, and some of their tasks run on this machine.
            let risky = value.leaves().into_iter().filter(|leaf| is_path_or_command(leaf));
            found.extend(risky.map(|leaf| (leaf, "may be a path or a command on this machine")));
        }
        found
    }

    /// Ansible has hundreds, and many name a program. So only the known ones pass.
    fn judge_ansible_setting(&self, name: &str, value: &Value) -> Option<&'static str> {
        let name = name.strip_prefix("ansible_")?;
        let text = value.as_str().unwrap_or_default();
        let is_harmless = match name.strip_prefix("ssh_").unwrap_or(name) {
            "user" | "become_user" => names::login(text).is_ok(),
            "host" if self.is_this_machine(text) => {
                return Some("makes this machine one of the hosts");
            }
            "host" => names::host_name(text).is_ok(),
            "port" | "timeout" | "retries" => text.parse::<u16>().is_ok(),
            "become" | "sudo" | "pipelining" => value.as_bool().is_some(),
            "become_method" => text == "sudo",
            "become_password" | "become_pass" | "sudo_pass" | "password" | "pass" => true,
            // ssh proves with it who logs in, and sends it nowhere.
            "private_key_file" => !text.is_empty() && !text.contains(['"', '\'', '\n']),
            "python_interpreter" => is_system_python(text),
            "connection" if text == "local" => return Some("makes this machine one of the hosts"),
            "connection" => text == "ssh",
            "args" | "common_args" | "extra_args" | "scp_extra_args" | "sftp_extra_args" => {
                return Some("is given to ssh, which can run any command by it");
            }
            _ => false,
        };
        (!is_harmless).then_some("changes how Ansible runs, and may name a program")
    }

    fn is_this_machine(&self, host: &str) -> bool {
        let name = host.trim_end_matches('.').to_ascii_lowercase();
        let address = name.parse::<IpAddr>().map(|address| address.to_canonical());
        let is_own = address.is_ok_and(|own| own.is_loopback() || own.is_unspecified())
            || name.split('.').any(|label| label == "localhost");
        is_own && self.typed_host != Some(host)
    }

    /// The parts of a variable that the variant would read as paths on this machine.
    fn paths_in<'v>(&self, name: &str, value: &'v Value) -> Vec<&'v Value> {
        let Some(engine) = self.profile.as_ref().and_then(|profile| profile.engine) else {
            return Vec::new();
        };
        let at = |places: &[&[&str]]| -> Vec<&'v Value> {
            let own = places.iter().filter(|place| place[0] == name);
            own.flat_map(|place| parts_at(value, &place[1..])).collect()
        };
        let is_only_on_host = |path: &str| path.starts_with('/') && !Path::new(path).exists();
        let mut paths = at(engine.variables().local_or_host_paths);
        paths.retain(|path| path.as_str().is_none_or(|path| !is_only_on_host(path)));
        paths.extend(at(engine.variables().local_paths));
        paths.retain(|path| **path != Value::Null && path.as_str() != Some(""));
        paths
    }

    fn folder(&self) -> &Path {
        save::folder_of(self.config_path)
    }

    /// Hidden places count as outside: `.git` and `.ssh` may well be in the config's folder.
    fn is_inside(&self, path: &str) -> bool {
        save::stays_inside(Path::new(path))
            && !path.starts_with('~')
            && !is_hidden(Path::new(path))
            && real(&self.folder().join(path)).starts_with(real(self.folder()))
    }
}

/// Where a path leads through links, also if its end does not exist yet.
fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(save::follow_links(path)).unwrap_or_default();
    let resolved = path
        .ancestors()
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    resolved.unwrap_or(path)
}

/// What the keys lead to, where `*` is every item. Jinja on the way could be anything, and so
/// counts.
fn parts_at<'v>(value: &'v Value, keys: &[&str]) -> Vec<&'v Value> {
    let Some((key, rest)) = keys.split_first() else { return value.leaves() };
    let inner: Vec<&Value> = match (value, *key) {
        _ if value.is_left_to_ansible() => return vec![value],
        (Value::List(items), "*") => items.iter().collect(),
        (Value::Map(pairs), "*") => pairs.iter().map(|(_, item)| item).collect(),
        _ => Vec::from_iter(value.get(key)),
    };
    inner.into_iter().flat_map(|item| parts_at(item, rest)).collect()
}

fn is_download(text: &str) -> bool {
    (text.starts_with("https://") || text.starts_with("http://")) && !text.contains("..")
}

fn is_path_or_command(value: &Value) -> bool {
    let (Value::Text(text) | Value::Literal(text)) = value else { return false };
    text.starts_with(['/', '~'])
        || text.contains("}}/")
        || text.contains("../")
        || text.contains("$(")
        || text.contains(['`', ';'])
        || !value.is_jinja() && text.contains(['|', '&', '>'])
}

fn is_system_python(text: &str) -> bool {
    let folders = ["/usr/bin/", "/usr/local/bin/", "/opt/bin/", "/usr/libexec/platform-", ""];
    let version =
        folders.iter().find_map(|folder| text.strip_prefix(folder)?.strip_prefix("python"));
    ["auto", "auto_silent"].contains(&text)
        || version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}
