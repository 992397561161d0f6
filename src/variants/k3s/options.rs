//! The options that the user gives k3s on a host: as flags in one variable, or as YAML text in
//! another.

use crate::config::{Cluster, Host, Value};

pub(super) const SERVER_CONFIG: &str = "server_config_yaml";
pub(super) const AGENT_CONFIG: &str = "agent_config_yaml";

/// The variables that hold a server's or an agent's flags, and its config file.
pub(super) fn variables(is_server: bool) -> (&'static str, &'static str) {
    if is_server {
        ("extra_server_args", SERVER_CONFIG)
    } else {
        ("extra_agent_args", AGENT_CONFIG)
    }
}

/// Either text may hold Jinja, so they are searched rather than parsed.
pub(super) struct K3sOptions<'a> {
    flags: &'a str,
    config: &'a str,
}

pub(super) fn of<'a>(cluster: &'a Cluster, host: &'a Host) -> K3sOptions<'a> {
    K3sOptions::new(host.is_master(), |name| cluster.var(host, name))
}

/// `api_port` is only where the playbooks look for the API, which may be a balancer's port.
pub(super) fn listening_port(cluster: &Cluster) -> u16 {
    const OPTION: &str = "https-listen-port";
    match cluster.masters().map(|server| of(cluster, server)).find(|options| options.has(OPTION)) {
        // One that only Ansible can read is most likely `{{ api_port }}`.
        Some(options) => {
            options.value(OPTION).and_then(|port| port.parse().ok()).unwrap_or(cluster.api_port())
        }
        None => cluster.rules().api_port,
    }
}

/// Jinja for the token in the first server's options, which override `token` on servers alone.
pub(super) fn own_token(cluster: &Cluster) -> Option<String> {
    let own = of(cluster, cluster.masters().next()?);
    if own.mentions("{{ token") || own.mentions("{{token") {
        return None;
    }
    let (first, (flags, config)) = ("hostvars[groups['server'][0]]", variables(true));
    if own.flag_values("token").next().is_some() {
        let word = r"--token[= ]+[\x22\x27]?([^ \x22\x27]+)";
        Some(format!("{{{{ {first}.{flags} | regex_findall('{word}') | first }}}}"))
    } else if own.is_in_config("token") {
        Some(format!("{{{{ ({first}.{config} | from_yaml).token }}}}"))
    } else {
        None
    }
}

impl<'a> K3sOptions<'a> {
    pub fn new(is_server: bool, var: impl Fn(&str) -> Option<&'a Value>) -> Self {
        let (flags, config) = variables(is_server);
        let text = |name| var(name).and_then(source).unwrap_or_default();
        Self { flags: text(flags), config: text(config) }
    }

    pub fn has(&self, option: &str) -> bool {
        self.flag_values(option).next().is_some() || self.is_in_config(option)
    }

    pub fn is_in_config(&self, option: &str) -> bool {
        config_value(self.config, option).is_some()
    }

    /// The first of the option's values, if it is plain text.
    pub fn value(&self, option: &str) -> Option<&'a str> {
        let value = self.flag_values(option).next().or(config_value(self.config, option))?;
        let first =
            value.trim_start_matches(['[', '"', '\'']).split([',', ' ', ']', '"', '\'']).next()?;
        (!first.is_empty() && !first.contains('{')).then_some(first)
    }

    /// Whether `text` stands anywhere outside a comment.
    pub fn mentions(&self, text: &str) -> bool {
        let uncommented = self.config.lines().filter_map(|line| line.split('#').next());
        uncommented.chain([self.flags]).any(|line| line.contains(text))
    }

    pub fn flag_values(&self, option: &str) -> impl Iterator<Item = &'a str> {
        let mut words = self.flags.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        std::iter::from_fn(move || {
            loop {
                let after_name =
                    words.next()?.strip_prefix("--").and_then(|word| word.strip_prefix(option));
                match after_name {
                    Some("") => return Some(words.next().unwrap_or_default()),
                    Some(rest) if rest.starts_with('=') => {
                        return Some(rest[1..].trim_start_matches(['"', '\'']));
                    }
                    _ => {}
                }
            }
        })
    }
}

/// What follows `option:` on its line.
fn config_value<'a>(config: &'a str, option: &str) -> Option<&'a str> {
    config.lines().find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim().trim_matches(['"', '\'']) == option).then(|| value.trim())
    })
}

/// The text of a variable, with any Jinja in it.
fn source(value: &Value) -> Option<&str> {
    match value {
        Value::Text(text) | Value::Literal(text) => Some(text),
        _ => None,
    }
}

/// The user's text with `more` after it. `None` if theirs is encrypted, or no text.
pub(super) fn extended(own: Option<&Value>, separator: &str, more: &str) -> Option<Value> {
    let join = |own: &str| {
        if own.trim().is_empty() { more.to_owned() } else { [own.trim_end(), more].join(separator) }
    };
    match own {
        None | Some(Value::Null) => Some(more.into()),
        Some(Value::Text(own)) => Some(Value::Text(join(own))),
        Some(Value::Literal(own)) => Some(Value::Literal(join(own))),
        Some(_) => None,
    }
}

/// Like [`extended`], for YAML text: keys can follow only a block map that starts in the first
/// column.
pub(super) fn extended_config(own: Option<&Value>, lines: &str) -> Option<Value> {
    let is_content =
        |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('#') && *line != "---";
    let first = own.and_then(source).and_then(|text| text.lines().find(is_content));
    let is_block = first.is_none_or(|line| line.starts_with("{%") || !line.starts_with([' ', '{']));
    if is_block { extended(own, "\n", lines) } else { None }
}
