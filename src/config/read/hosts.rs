//! Host entries, in each format.

use super::{ConfigFormat, ConfigReading, Field};
use crate::config::model::host_keys;
use crate::config::names::{self, Checked};
use crate::config::range::{self, Pattern};
use crate::config::value::parse_bool;
use crate::config::yaml::{self, Element, Kind};
use crate::config::{Fact, Host, Level, MAX_HOSTS, Role};
use crate::report::{Finding, closest, excerpt};

pub(crate) const KEYS: [&str; 10] = [
    "connect_to",
    "ip",
    "public_ip",
    "hostname",
    "public_hostname",
    "roles",
    "schedulable",
    "preconfigured",
    "containerized",
    "node_labels",
];

/// What other tools call them.
const SYNONYMS: [(&str, &str); 6] = [
    ("taints", "node_taints"),
    ("labels", "node_labels"),
    ("host", "connect_to"),
    ("address", "connect_to"),
    ("user", "ansible_ssh_user"),
    ("port", "ansible_port"),
];

pub(super) fn is_host_key(key: &str) -> bool {
    KEYS.contains(&key) || flag_role(key).is_some()
}

/// v1 gave roles as `master: true`, and some v2 files keep those beside `roles`.
fn flag_role(key: &str) -> Option<Role> {
    Role::BUILT_IN.into_iter().find(|role| role.name() == key)
}

impl ConfigReading {
    pub(super) fn hosts(&mut self, field: &Field) {
        let entries = match &field.value.kind {
            Kind::List(entries) => entries.as_slice(),
            Kind::Null => &[],
            _ => {
                self.wrong_type(
                    "`hosts`",
                    "a list",
                    field.value,
                    "start each host with `- connect_to: NAME`",
                );
                self.is_whole = false;
                return;
            }
        };
        for (position, entry) in entries.iter().enumerate() {
            if matches!(entry.kind, Kind::Map(_)) {
                let host = self.host(entry);
                self.config.hosts.push(Host { entry: Some(position), ..host });
            } else if !entry.is_null() {
                self.wrong_type(
                    "a host",
                    "a map",
                    entry,
                    "write `- connect_to: NAME`, and `roles:` below it",
                );
            }
        }
        self.limit_hosts();
    }

    pub(super) fn host_lists(
        &mut self,
        masters: Option<&Field>,
        nodes: Option<&Field>,
        facts: Option<&Field>,
    ) {
        let mut hosts = indexmap::IndexMap::<String, Host>::new();
        for (field, role) in [(masters, Role::Master), (nodes, Role::Node)] {
            for value in field.map_or(&[][..], |field| one_or_many(field.value)) {
                let mut listed = Host::default();
                self.host_key(&mut listed, &Field { key: "connect_to", span: value.span, value });
                add_role(hosts.entry(listed.connect_to.clone()).or_insert(listed), role.clone());
            }
        }
        for known in
            facts.map(|facts| self.fields("`validated_facts`", facts.value)).unwrap_or_default()
        {
            let Some(host) = hosts.get_mut(known.key) else { continue };
            for field in self.fields("a host's facts", known.value) {
                self.host_key(host, &field);
            }
        }
        self.config.hosts = hosts.into_values().collect();
        self.limit_hosts();
        if self.config.variant.is_none() {
            self.findings.push(Finding::note(
                "assumed-variant",
                "this format dates from OpenShift Enterprise 3.0, so that is assumed",
            ));
            self.config.variant = Some("openshift-enterprise".into());
            self.config.variant_version.get_or_insert("3.0".into());
        }
    }

    fn limit_hosts(&mut self) {
        let (mut count, mut copied_bytes) = (0, 0);
        for host in &self.config.hosts {
            let size = Pattern::parse(&host.connect_to).map_or(1, |pattern| pattern.count());
            count += size;
            // Each host of a range gets a copy of the entry.
            copied_bytes +=
                if size > 1 { size * host_keys(host).to_value().footprint() } else { 0 };
        }
        let refusal = if count > MAX_HOSTS {
            range::too_many_hosts()
        } else if copied_bytes > yaml::MAX_EXPANDED_BYTES {
            Finding::error(
                "limit",
                "this is too large to read: the limit is 64 MiB, once ranges are expanded",
            )
            .fix("move the variables of a large range to a role")
        } else {
            return;
        };
        self.config.hosts.clear();
        self.findings.clear();
        self.give_up(refusal.at(self.config.span("hosts")));
    }

    fn host(&mut self, entry: &Element) -> Host {
        let mut host = Host { spans: vec![("", entry.span)], ..Host::default() };
        let fields = self.fields("a host", entry);
        for field in &fields {
            self.host_key(&mut host, field);
        }
        let is_named = fields.iter().any(|field| {
            field.key == "connect_to"
                && !matches!(field.value.text().map(str::trim), Some("" | "None"))
                && !field.value.is_null()
        });
        if is_named {
            return host;
        }
        match host.hostname().or(host.ip()) {
            Some(name) if self.format == ConfigFormat::EarlyV1 => host.connect_to = name.to_owned(),
            _ => {
                let finding = Finding::error("no-connect-to", "this host has no `connect_to`");
                self.findings.push(
                    finding
                        .at(entry.span)
                        .fix("add `connect_to:` with the name or address that SSH reaches it by"),
                );
            }
        }
        host
    }

    fn host_key(&mut self, host: &mut Host, field: &Field) {
        if let Some(key) = KEYS.into_iter().find(|key| *key == field.key) {
            host.spans.push((key, field.value.span));
        }
        if let Some(fact) = Fact::ALL.into_iter().find(|fact| fact.key() == field.key) {
            host.set_fact(fact, self.checked(field, |text| fact.check(text)));
            return;
        }
        if let Some(role) = flag_role(field.key) {
            if self.checked(field, flag) == Some(true) {
                add_role(host, role);
            }
            return;
        }
        match field.key {
            "connect_to" => {
                let (name, port) = self.checked(field, names::destination).unwrap_or_default();
                host.connect_to = name;
                if let Some(port) = port {
                    host.vars.set_default("ansible_port", i64::from(port));
                }
            }
            "roles" => self.host_roles(host, field),
            "schedulable" => host.schedulable = self.checked(field, flag),
            "preconfigured" => host.preconfigured = self.checked(field, flag).unwrap_or(false),
            "containerized" => {
                if let Some(is_set) = self.checked(field, flag) {
                    host.vars.set(field.key, is_set);
                }
            }
            "node_labels" => host.labels = self.labels(field),
            key => {
                let synonym =
                    SYNONYMS.into_iter().find(|(other, _)| *other == key).map(|(_, ours)| ours);
                self.warn_of_typo(field, synonym.or(closest(key, KEYS)));
                if let Some(value) = self.variable(&Level::Host(host.span("")), field) {
                    host.vars.set(key, value);
                }
            }
        }
    }

    fn host_roles(&mut self, host: &mut Host, field: &Field) {
        for item in one_or_many(field.value) {
            let Some(names) = item.text() else {
                self.wrong_type("a role", "a name", item, "write `roles: [master, node]`");
                continue;
            };
            for name in names.split(',').filter(|name| !name.trim().is_empty()) {
                add_role(host, Role::named(name));
            }
        }
    }

    /// A map, or the original's Python dict in quotes, which reads as a YAML map too.
    fn labels(&mut self, field: &Field) -> Vec<(String, String)> {
        let parsed = match field.value.text() {
            Some(_) => {
                let Some(dict) = self.text(field) else { return Vec::new() };
                yaml::parse(&dict.replace('\u{a0}', " "), &mut Vec::new())
                    .and_then(|dict| label_pairs(&dict))
            }
            None => label_pairs(field.value),
        };
        parsed
            .map_err(|finding| self.findings.push(finding.at(field.value.span)))
            .unwrap_or_default()
    }
}

fn label_pairs(node: &Element) -> Checked<Vec<(String, String)>> {
    let refuse = |what: &str, node: &Element| {
        let message = format!("{what}, not {}", node.describe());
        Box::new(
            Finding::error("wrong-type", message)
                .fix("write `node_labels: {region: infra, zone: a}`"),
        )
    };
    let text = |node: &Element| match node.text() {
        // Python 2 printed its strings as u'text'.
        Some(text) => Ok(text
            .strip_prefix("u'")
            .and_then(|text| text.strip_suffix('\''))
            .unwrap_or(text)
            .trim()
            .to_owned()),
        None if node.is_null() => Ok(String::new()),
        None => Err(refuse("a label is a single value", node)),
    };
    let entries = match &node.kind {
        Kind::Map(entries) => entries.as_slice(),
        Kind::Null => &[],
        _ => return Err(refuse("`node_labels` is a map", node)),
    };
    let pair = |(key, value): &(Element, Element)| {
        let (key, value) = (text(key)?, text(value)?);
        names::label(&key, &value).map(|()| (key, value))
    };
    entries.iter().map(pair).collect()
}

fn one_or_many<'n>(node: &'n Element<'n>) -> &'n [Element<'n>] {
    match &node.kind {
        Kind::List(items) => items,
        Kind::Null => &[],
        _ => std::slice::from_ref(node),
    }
}

fn add_role(host: &mut Host, role: Role) {
    if !host.has(&role) {
        host.roles.push(role);
    }
}

fn flag(text: &str) -> Checked<bool> {
    parse_bool(text).ok_or_else(|| {
        Box::new(
            Finding::error(
                "bad-boolean",
                format!("`{}` is neither true nor false", excerpt(text, 40)),
            )
            .fix("write `true` or `false`"),
        )
    })
}
