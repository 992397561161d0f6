//! Reads the three formats into one [`Config`], and reports all that is wrong on the way.

mod hosts;
mod variables;

use super::model::{BAD_NAME, FORMAT, NAME_RULE};
use super::names::Checked;
use super::yaml::{self, Element, Kind};
use super::{BACKUP_RECIPIENTS, Config, Level, Role, misplaced_recipients, settings};
use crate::report::{Finding, Span, closest, excerpt};

pub(crate) use hosts::KEYS as HOST_KEYS;
pub(crate) use variables::suspicious_value;

/// Top-level keys that hold one text.
pub(crate) const OPTIONS: [&str; 5] = [
    "variant_subtype",
    "ansible_inventory_path",
    "ansible_inventory_directory",
    "ansible_log_path",
    "ansible_config",
];
const STRUCTURE: [&str; 8] = [
    "version",
    "variant",
    "variant_version",
    "deployment",
    "hosts",
    "masters",
    "nodes",
    "validated_facts",
];
/// The original installer wrote these; they are kept and have no effect.
const OBSOLETE: [&str; 7] = [
    "Description",
    "Name",
    "Subscription",
    "Vendor",
    "Version",
    "ansible_callback_facts_yaml",
    "ansible_plugins_directory",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ConfigFormat {
    /// Lists of masters and nodes, from OpenShift Enterprise 3.0.
    HostLists,
    /// Hosts with role flags, from before `version` and `connect_to`.
    EarlyV1,
    V1,
    V2,
}

pub(super) struct ConfigReading {
    pub config: Config,
    pub format: ConfigFormat,
    pub findings: Vec<Finding>,
    /// False when the file could not be taken apart, so `config` says nothing about it.
    pub is_whole: bool,
}

pub(super) fn read(text: &str) -> ConfigReading {
    let mut reading = ConfigReading {
        config: Config::default(),
        format: ConfigFormat::V2,
        findings: Vec::new(),
        is_whole: true,
    };
    match yaml::parse(text, &mut reading.findings) {
        Ok(root) => reading.top_level(&root),
        Err(finding) => reading.give_up(*finding),
    }
    reading
}

/// A key as typed, where it stands, and its value.
struct Field<'n> {
    key: &'n str,
    span: Span,
    value: &'n Element<'n>,
}

impl ConfigReading {
    fn top_level(&mut self, root: &Element) {
        if !root.is_null() && !matches!(root.kind, Kind::Map(_)) {
            let finding = Finding::error(
                "wrong-type",
                format!("a config is a map of keys, but this is {}", root.describe()),
            );
            self.give_up(
                finding
                    .at(root.span)
                    .fix("`ooinstall init` makes a config, and `ooinstall import` converts an Ansible inventory"),
            );
            return;
        }
        let fields = self.fields("the config", root);
        let find = |key: &str| fields.iter().find(|field| field.key == key);
        let Some(format) = self.detect_format(find) else { return };
        self.format = format;
        for field in &fields {
            self.config.spans.insert(field.key.to_owned(), field.value.span);
            self.top_level_key(field);
        }
        if format == ConfigFormat::HostLists {
            self.host_lists(find("masters"), find("nodes"), find("validated_facts"));
        }
        self.match_custom_roles();
    }

    fn detect_format<'f>(
        &mut self,
        find: impl Fn(&str) -> Option<&'f Field<'f>>,
    ) -> Option<ConfigFormat> {
        let stated =
            find("version").and_then(|field| Some((field, self.text(field)?.to_ascii_lowercase())));
        match stated {
            Some((_, version)) if version == FORMAT || version == "2" => Some(ConfigFormat::V2),
            Some((_, version)) if version == "v1" || version == "1" => Some(ConfigFormat::V1),
            Some((field, version)) => {
                let finding = Finding::error(
                    "unknown-format",
                    format!(
                        "this ooinstall does not know the config format `{}`",
                        excerpt(&version, 40)
                    ),
                );
                self.give_up(
                    finding.at(field.value.span).fix(
                        "write `version: v2`; the product's release goes in `variant_version`",
                    ),
                );
                None
            }
            None if find("deployment").is_some() => {
                self.findings.push(
                    Finding::warning("no-format", "`version` is missing; reading this as v2")
                        .fix("add `version: v2`"),
                );
                Some(ConfigFormat::V2)
            }
            None if find("hosts").is_some() => Some(ConfigFormat::EarlyV1),
            None if find("masters").or(find("nodes")).is_some() => Some(ConfigFormat::HostLists),
            None => Some(ConfigFormat::V2),
        }
    }

    fn top_level_key(&mut self, field: &Field) {
        match (field.key, self.format) {
            ("version", _) | ("masters" | "nodes" | "validated_facts", ConfigFormat::HostLists) => {
            }
            ("variant", _) => self.config.variant = self.text(field).map(str::to_lowercase),
            ("variant_version", _) => {
                self.config.variant_version = self.text(field).map(str::to_owned)
            }
            ("deployment", ConfigFormat::V2) => self.deployment(field),
            ("hosts", ConfigFormat::V1 | ConfigFormat::EarlyV1) => self.hosts(field),
            (Config::NAME, _) => self.cluster_name(field),
            (key, _) if OPTIONS.contains(&key) => {
                if let Some(text) = self.text(field) {
                    self.config.top.set(key, text);
                }
            }
            // v1 kept these at the top, and some v2 files still do.
            (key, _) if settings::find(key).is_some() => {
                if let Some(value) = self.variable(&Level::Deployment, field) {
                    self.config.vars.set_default(key, value);
                }
            }
            (BACKUP_RECIPIENTS, format) if format != ConfigFormat::V2 => {
                if let Some(value) = self.variable(&Level::Deployment, field) {
                    self.config.vars.set(BACKUP_RECIPIENTS, value);
                }
            }
            _ => self.other_top_level_key(field),
        }
    }

    /// Never an error: a config may have used this key for something else before it meant anything.
    fn cluster_name(&mut self, field: &Field) {
        match field.value.text().map(str::trim) {
            Some("" | "None") => return,
            None if field.value.is_null() => return,
            Some(name) => self.config.top.set(Config::NAME, name),
            None => self.keep_unread(field),
        }
        if self.config.name().is_none() {
            let finding = Finding::warning(
                BAD_NAME,
                "this `name` has no effect: it cannot be a cluster's name",
            );
            self.findings.push(finding.at(field.span).fix(format!("use {NAME_RULE}")));
        }
    }

    fn other_top_level_key(&mut self, field: &Field) {
        let key = field.key;
        let known = || {
            STRUCTURE
                .into_iter()
                .chain(OPTIONS)
                .chain([BACKUP_RECIPIENTS])
                .chain(settings::ALL.iter().map(|setting| setting.key))
        };
        let shown = excerpt(key, 60);
        let finding = if OBSOLETE.contains(&key)
            || key.starts_with(['.', '_'])
            || key.starts_with("x-")
        {
            None
        } else if key == BACKUP_RECIPIENTS {
            Some(misplaced_recipients())
        } else if STRUCTURE.contains(&key) || key == "roles" || hosts::is_host_key(key) {
            let fix = "check its indentation, and `version`: in v2, `hosts` and `roles` go under `deployment`, and a \
                       host's keys under that host";
            Some(
                Finding::error(
                    "misplaced-key",
                    format!("`{shown}` does not belong at the top level"),
                )
                .fix(fix),
            )
        } else if let Some(meant) = closest(key, known()) {
            Some(
                Finding::error("mistyped-key", format!("unknown key `{shown}`"))
                    .fix(format!("did you mean `{meant}`?")),
            )
        } else {
            let fix = if closest(key, [Config::NAME]).is_some() {
                "did you mean `name`?"
            } else {
                "Ansible variables go under `deployment`; start the key with `x-` if it only holds anchors"
            };
            Some(Finding::warning("unknown-key", format!("`{shown}` has no effect here")).fix(fix))
        };
        self.findings.extend(finding.map(|finding| finding.at(field.span)));
        self.keep_unread(field);
    }

    /// A top-level key without effect still survives the conversion of an old format.
    fn keep_unread(&mut self, field: &Field) {
        if let Ok(value) = field.value.to_value() {
            self.config.top.set(field.key, value);
        }
    }

    fn deployment(&mut self, deployment: &Field) {
        for field in self.fields("`deployment`", deployment.value) {
            self.config.spans.entry(field.key.to_owned()).or_insert(field.value.span);
            match field.key {
                "hosts" => self.hosts(&field),
                "roles" => self.roles(&field),
                key @ ("variant" | "variant_version" | "connect_to") => {
                    let finding = Finding::error(
                        "misplaced-key",
                        format!("`{key}` does not belong directly under `deployment`"),
                    );
                    self.findings.push(finding.at(field.span).fix("check its indentation"));
                }
                key => {
                    let known = ["hosts", "roles"]
                        .into_iter()
                        .chain(settings::ALL.iter().map(|setting| setting.key));
                    self.warn_of_typo(&field, closest(key, known));
                    if let Some(value) = self.variable(&Level::Deployment, &field) {
                        self.config.vars.set(key, value);
                    }
                }
            }
        }
    }

    fn roles(&mut self, roles: &Field) {
        for declared in self.fields("`roles`", roles.value) {
            let role = Role::named(declared.key);
            self.config.spans.insert(format!("roles.{}", role.name()), declared.span);
            let mut vars = self.config.roles.get(&role).cloned().unwrap_or_default();
            for field in self.fields("a role's variables", declared.value) {
                self.config.spans.entry(field.key.to_owned()).or_insert(field.value.span);
                if let Some(value) = self.variable(&Level::Role(role.clone()), &field) {
                    vars.set(field.key, value);
                }
            }
            self.config.roles.insert(role, vars);
        }
    }

    /// Role names ignore case, so a host's custom role takes the spelling that was declared.
    fn match_custom_roles(&mut self) {
        let declared = &self.config.roles;
        for role in self.config.hosts.iter_mut().flat_map(|host| &mut host.roles) {
            if let Role::Custom(name) = role.clone()
                && !declared.contains_key(role)
                && let Some(same) =
                    declared.keys().find(|same| same.name().eq_ignore_ascii_case(&name))
            {
                role.clone_from(same);
            }
        }
    }

    /// The entries of a map; nothing counts as an empty one.
    fn fields<'n>(&mut self, what: &str, node: &'n Element<'n>) -> Vec<Field<'n>> {
        let Kind::Map(entries) = &node.kind else {
            if !node.is_null() {
                self.wrong_type(
                    what,
                    "a map",
                    node,
                    "write `name: value` lines, indented below it, with a space after each colon",
                );
            }
            return Vec::new();
        };
        entries
            .iter()
            .map(|(key, value)| Field {
                key: key.text().unwrap_or_default().trim(),
                span: key.span,
                value,
            })
            .collect()
    }

    /// A known key's single value. The original wrote `None` and empty text for "unset".
    fn text<'n>(&mut self, field: &Field<'n>) -> Option<&'n str> {
        let text = field.value.text().map(str::trim);
        if text.is_none() && !field.value.is_null() {
            self.wrong_type(
                &format!("`{}`", field.key),
                "a single value",
                field.value,
                "give one value; quote it if it starts with `[` or `{`",
            );
        }
        text.filter(|text| !text.is_empty() && *text != "None")
    }

    fn checked<T>(&mut self, field: &Field, check: impl FnOnce(&str) -> Checked<T>) -> Option<T> {
        let result = check(self.text(field)?);
        result.map_err(|finding| self.findings.push(finding.at(field.value.span))).ok()
    }

    fn wrong_type(&mut self, what: &str, expected: &str, found: &Element, fix: &str) {
        let message = format!("{what} must be {expected}, but is {}", found.describe());
        self.findings.push(Finding::error("wrong-type", message).at(found.span).fix(fix));
    }

    fn warn_of_typo(&mut self, field: &Field, meant: Option<&str>) {
        if let Some(meant) = meant.filter(|meant| *meant != field.key) {
            let message =
                format!("`{}` is not a known key, so it becomes an Ansible variable", field.key);
            self.findings.push(
                Finding::warning("mistyped-key", message)
                    .at(field.span)
                    .fix(format!("did you mean `{meant}`?")),
            );
        }
    }

    fn give_up(&mut self, finding: Finding) {
        self.findings.push(finding);
        self.is_whole = false;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::{Screen, Secrets, Source, render};

    const SAMPLE: &str = r#"version: v2
variant: origin
deployment:
  proxy_http: http://a:b@c
  hosts:
  - &a {connect_to: 'm[1:3]', roles: [master], site: Zürich}
  - <<: *a
    connect_to: n:22
    node_labels: "{'a': 'b'}"
"#;

    fn read_and_show(text: &str) -> ConfigReading {
        let reading = read(text);
        let (source, screen) =
            (Source::new("config", text), Screen { has_colour: false, width: Some(80) });
        for finding in &reading.findings {
            assert!(!render(finding, &source, &Secrets::default(), screen).contains('\x1b'));
        }
        reading
    }

    proptest! {
        #![proptest_config(crate::seeded(2_000))]

        #[test]
        fn a_label_dict_gives_valid_labels_or_a_finding(
            dict in r"\{(u?'[a-zé/ ]{0,3}'|[:,{}\[\]&*! ]|[a-z0-9]|True){0,10}\}?",
        ) {
            let reading = read_and_show(&SAMPLE.replace("{'a': 'b'}", &dict));
            let labels = &reading.config.hosts[1].labels;
            prop_assert!(labels.iter().all(|(key, value)| crate::config::names::label(key, value).is_ok()));
            prop_assert!(!labels.is_empty() || !reading.findings.is_empty() || !dict.contains('\''));
        }

        #[test]
        fn a_damaged_config_is_read_or_reported(
            edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4_usize, "[ -~\n\t\r\x1bé😀]{0,3}"), 1..5),
        ) {
            let mut text: Vec<char> = SAMPLE.chars().collect();
            for (place, removed, inserted) in edits {
                let at = place.index(text.len());
                text.splice(at..text.len().min(at + removed), inserted.chars());
            }
            let reading = read_and_show(&String::from_iter(text));
            prop_assert!(reading.is_whole || reading.findings.iter().any(Finding::is_error));
        }
    }
}
