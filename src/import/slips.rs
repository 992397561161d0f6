//! What Ansible accepts, but the inventory's author is unlikely to have meant.

use std::net::Ipv4Addr;

use indexmap::{IndexMap, IndexSet};

use super::group_names::hints_at_cluster;
use super::{Draft, Listing};
use crate::config::{Role, Value, names, suspicious_value};
use crate::report::{Finding, Secrets, Span, excerpt, list};

const ADDRESSES: [&str; 3] = ["ansible_host", "ansible_ssh_host", "ip"];

impl Draft {
    pub(crate) fn find_slips(&mut self, written: &Listing) {
        self.note_old_names(written);
        self.find_renamed_groups_in_jinja(written);
        let mistaken = self.find_false_hosts(written);
        self.note_outsiders(written, &mistaken);
        self.find_odd_values();
        self.find_partial_variables();
        self.find_commented_addresses();
    }

    /// All that was reported so far.
    pub(crate) fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub(crate) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        let levels = self
            .hosts
            .iter()
            .map(|host| &host.expected)
            .chain(self.groups.values().map(|group| &group.vars));
        for vars in levels {
            vars.collect_secrets(&mut secrets);
        }
        for host in &self.hosts {
            secrets.spare_host(&host.name);
        }
        secrets
    }

    fn note_old_names(&mut self, written: &Listing) {
        let renamed = self.layout.renames().filter(|(old, _)| !written.members(old).is_empty());
        let renamed = renamed.map(|(old, new)| {
            Finding::note(
                "renamed-group",
                format!("the hosts and variables of `{old}` move to `{new}`"),
            )
        });
        let joining = self.layout.joining.iter().map(|(group, target)| {
            Finding::note("joined-group", format!("the hosts of `{group}` also join `{target}`"))
        });
        self.findings.extend(renamed.chain(joining));
    }

    /// Such a variable would keep its text, and evaluate to something else.
    fn find_renamed_groups_in_jinja(&mut self, written: &Listing) {
        let old_names = self.layout.renames().filter(|(old, _)| written.has_group(old));
        let custom = self.roles.iter().filter(|(role, _)| matches!(role, Role::Custom(_)));
        let renamed: Vec<(&str, &str)> = old_names
            .map(|(old, new)| (old, new as &str))
            .chain(custom.map(|(role, group)| (group.as_str(), role.name())))
            .filter(|(old, new)| old != new)
            .collect();
        let mut found = IndexMap::new();
        for (name, value) in self.hosts.iter().flat_map(|host| host.vars.iter()) {
            for (old, new) in renamed.iter().filter(|(old, _)| names_group(value, old)) {
                found.entry((name, old)).or_insert_with(|| {
                    let message =
                        format!("`{name}` names the group `{old}`, which becomes `{new}`");
                    let fix = format!("write `{new}` in its Jinja, and import again");
                    Finding::error("would-change", message).at(self.span(name)).fix(fix)
                });
            }
        }
        let found: Vec<_> = found.into_values().collect();
        self.findings.extend(found);
    }

    fn find_false_hosts<'a>(&mut self, written: &'a Listing) -> IndexSet<&'a str> {
        let mut mistaken = IndexSet::new();
        let inside: IndexSet<String> = self.hosts.iter().map(|host| host.name.clone()).collect();
        for (group, host) in written
            .groups
            .iter()
            .flat_map(|(name, group)| group.hosts.iter().map(move |host| (name, host)))
        {
            let has_address = || {
                written
                    .host_vars
                    .get(host)
                    .is_some_and(|vars| ADDRESSES.iter().any(|name| vars.get(name).is_some()))
            };
            let is_group = self.has_group(self.layout.current_name(host))
                && !written.members(host).contains(host.as_str());
            let shown = excerpt(host, 80);
            let finding = if is_group && group != "ungrouped" && !has_address() {
                Finding::error(
                    "group-as-host",
                    format!("`{shown}` is a group, but `{group}` lists it as a host"),
                )
                .fix(format!(
                    "write [{group}:children] above it, or in YAML put it under `children:`"
                ))
            } else if ["vars", "hosts", "children"].contains(&host.as_str()) {
                Finding::error("key-as-host", format!("`{group}` has a host called `{shown}`"))
                    .fix(format!("indent `{shown}:` as far as the group's `hosts:`"))
            } else if let Err(refusal) = names::host_name(host)
                && (inside.contains(host) || host.contains('='))
            {
                if refusal.id == "placeholder" && !host.contains('=') {
                    *refusal
                } else {
                    Finding::error("bad-host-name", format!("Ansible takes `{}` for a host's name", shown.escape_debug()))
                        .fix("check that a plain space follows the name, and that variables stand under a :vars heading")
                }
            } else {
                continue;
            };
            if mistaken.insert(host.as_str()) {
                let is_its_line = |line: &&str| line.trim().trim_end_matches(':') == host;
                let line = if is_group { self.text.lines().find(is_its_line) } else { None };
                let listed = line.map(|line| {
                    Span::new(
                        line.as_ptr().addr() - self.text.as_ptr().addr(),
                        line.trim_end().len(),
                    )
                });
                let span = listed.unwrap_or_else(|| self.span(host));
                self.report(finding.at(span));
            }
        }
        mistaken
    }

    fn note_outsiders(&mut self, written: &Listing, mistaken: &IndexSet<&str>) {
        let inside: IndexSet<&str> = self.hosts.iter().map(|host| host.name.as_str()).collect();
        let hosts: Vec<_> = written
            .hosts()
            .into_iter()
            .filter(|host| !inside.contains(host) && !mistaken.contains(host))
            .collect();
        let (doubtful, hosts): (Vec<&str>, Vec<&str>) =
            hosts.into_iter().partition(|host| self.may_belong(host));
        let mut findings = self.refuse_to_guess(written, &doubtful);
        if !hosts.is_empty() {
            let message = format!(
                "these hosts have no role in the cluster, and are left out: {}",
                hosts.join(", ")
            );
            let fix = "if those of a group are nodes, import again with --group GROUP=node";
            findings.push(Finding::warning("left-out", message).fix(fix));
        }
        for (name, group) in &self.groups {
            let is_used = self.roles.values().any(|own| own == name)
                || inside.iter().any(|host| group.members.contains(*host));
            if !is_used && !group.vars.is_empty() {
                let lost = list(group.vars.iter().map(|(name, _)| name));
                let message = format!(
                    "the variables of `{name}` reach none of the cluster's hosts, and are left out: {lost}"
                );
                let fix = "if they are the cluster's, check the group's spelling and its children";
                findings
                    .push(Finding::warning("wrong-group", message).at(self.span(name)).fix(fix));
            }
        }
        self.findings.extend(findings);
    }

    /// Whether a host without a role is likely to be a node all the same.
    fn may_belong(&self, host: &str) -> bool {
        let groups = self.groups.iter().filter(|(_, group)| group.members.contains(host));
        let groups: Vec<&String> = groups.map(|(name, _)| name).collect();
        let outside = &self.layout.outside;
        let is_declared_outside = groups.iter().any(|group| outside.contains(group))
            || groups == ["all"] && outside.iter().any(|group| group == "ungrouped");
        if !self.layout.is_guessed()
            || is_declared_outside
            || ["localhost", "127.0.0.1"].contains(&host)
        {
            return false;
        }
        !self.hosts.iter().any(|own| own.entry.is_node())
            || groups.iter().any(|group| hints_at_cluster(group, self.layout.products))
    }

    /// One refusal for each group that lists such hosts.
    fn refuse_to_guess(&self, written: &Listing, hosts: &[&str]) -> Vec<Finding> {
        let mut left: IndexSet<&str> = hosts.iter().copied().collect();
        let mut findings = Vec::new();
        for (name, group) in &written.groups {
            let own: Vec<_> =
                group.hosts.iter().filter(|host| left.swap_remove(host.as_str())).collect();
            if own.is_empty() {
                continue;
            }
            let message = format!(
                "nothing tells whether the hosts of `{name}` are in the cluster: {}",
                list(own)
            );
            let fix = format!(
                "pass `--group {name}=node` if they are workers, `--group {name}=master` if they are the control plane, or `--group {name}=none`"
            );
            findings.push(Finding::error("unclear-group", message).at(self.span(name)).fix(fix));
        }
        findings
    }

    fn find_odd_values(&mut self) {
        let (mut seen, mut found) = (IndexSet::new(), Vec::new());
        let variables = self.hosts.iter().flat_map(|host| host.vars.iter());
        for (name, value) in variables.filter(|(name, _)| !self.layout.harmless.contains(name)) {
            if let Some(finding) = glued_address(name, value).or_else(|| odd_value(name, value))
                && seen.insert(finding.message.clone())
            {
                let own_place = match value.as_str() {
                    Some(text) if finding.is_error() => self.span(text),
                    _ => Span::NOWHERE,
                };
                found.push(finding.at(own_place.or(self.span_of_setting(name, value))));
            }
        }
        self.findings.extend(found);
    }

    fn find_partial_variables(&mut self) {
        for name in self.layout.cluster_variables {
            let kubelets =
                self.hosts.iter().filter(|host| host.entry.is_master() || host.entry.is_node());
            let lacking: Vec<_> = kubelets
                .filter(|host| host.vars.get(name).is_none())
                .map(|host| &host.name)
                .collect();
            if self.var(name).is_some() && !lacking.is_empty() {
                let message = format!(
                    "`{name}` is a setting of the whole cluster, but does not reach {}",
                    list(lacking)
                );
                let fix = format!(
                    "it belongs in the variables of `{}`: in the config, directly under `deployment`",
                    self.layout.parent.unwrap_or("all")
                );
                self.report_on(name, Finding::warning("wrong-group", message).fix(fix));
            }
        }
    }

    fn find_commented_addresses(&mut self) {
        let hidden = self.text.lines().find_map(|line| {
            let (live, comment) = line.split_once('#')?;
            if live.trim().is_empty() || live.starts_with(';') || live.contains(" ip=") {
                return None;
            }
            let word = comment.split_whitespace().find(|word| word.starts_with("ip="))?;
            Some(Span::new(word.as_ptr().addr() - self.text.as_ptr().addr(), word.len()))
        });
        if let Some(span) = hidden {
            let finding = Finding::warning(
                "commented-out",
                "`ip` stands after a `#`, so Ansible does not read it",
            );
            self.report(
                finding
                    .at(span)
                    .fix("the default route's address is used instead; to change that, set `ip` in the config"),
            );
        }
    }
}

/// Whether Jinja in it looks the group up, in `groups` or in `group_names`.
fn names_group(value: &Value, group: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    value.any(&|inner| {
        let Value::Text(text) = inner else { return false };
        let is_jinja = text.contains("{{") || text.contains("{%");
        let is_quoted =
            text.contains(&format!("'{group}'")) || text.contains(&format!("\"{group}\""));
        let mut attributes = text.split("groups.").skip(1);
        let is_attribute = attributes.any(|rest| rest.split(|c| !is_word(c)).next() == Some(group));
        is_jinja
            && (is_attribute
                || is_quoted && (text.contains("groups") || text.contains("group_names")))
    })
}

fn glued_address(name: &str, value: &Value) -> Option<Finding> {
    let text = value.as_str()?;
    let is_address = ADDRESSES.contains(&name);
    let (address, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let follows_address = address.parse::<Ipv4Addr>().is_ok() && !rest.starts_with('-');
    let is_glued = is_address && follows_address
        || (is_address || name.ends_with("_ip")) && rest.contains('=');
    is_glued.then(|| {
        let shown = excerpt(text, 80);
        Finding::error(
            "glued-address",
            format!("`{name}` is `{}`: an address with something glued on", shown.escape_debug()),
        )
        .fix("put a plain space after the address, or remove the rest")
    })
}

fn odd_value(name: &str, value: &Value) -> Option<Finding> {
    let is_version =
        ["version", "release", "tag"].iter().any(|word| name.split('_').any(|part| part == *word));
    let (id, what, fix) = match value {
        // Ansible converts its own settings.
        Value::Text(text) if text.eq_ignore_ascii_case("false") && !name.starts_with("ansible_") => (
            "false-as-text",
            "is the text \"false\", which counts as true wherever a playbook does not convert it".to_owned(),
            "it is imported as it is; to turn it off everywhere, remove its quotes in the config",
        ),
        Value::Number(number) if is_version && number.contains('.') => (
            "version-as-number",
            format!("is read as the number {number}, so any zero at its end is lost"),
            "check it in the config, and write it there in quotes",
        ),
        Value::Text(text) if text.starts_with("{'") || text.starts_with("{\"") => (
            "text-like-map",
            "looks like a map, but Ansible gets it as text".to_owned(),
            "if it is a map, remove the quotes around it in the config",
        ),
        Value::Text(text) if !text.contains('\n') && [" # ", "\t#"].iter().any(|mark| text.contains(mark)) => (
            "comment-in-value",
            "holds a `#` and what follows it: under a :vars heading, that is no comment".to_owned(),
            "if it was meant as one, remove it from the value in the config",
        ),
        value if value.any(&|inner| matches!(inner, Value::Text(text) if text.contains("inventory_dir"))) => (
            "inventory-folder",
            "depends on the inventory's folder, and the new inventory may be in another".to_owned(),
            "write the full path in the config",
        ),
        _ => return suspicious_value(name, value),
    };
    Some(Finding::warning(id, format!("`{name}` {what}")).fix(fix))
}
