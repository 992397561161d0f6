//! The review's changes to single hosts.

use std::collections::HashSet;

use anyhow::Result;

use super::Wizard;
use super::host_list::{self, brief, pick_some};
use super::question::{NONE, yes_or_no};
use super::questions::CONTAINERIZED;
use super::situation::{Situation, refuse_new_errors};
use crate::config::names::{self, Checked};
use crate::config::{Cluster, Fact, Host, Role, Value};
use crate::report::{Finding, excerpt, list};
use crate::ui::ask::{Prompt, unless_back};
use crate::ui::{Ui, table};

#[derive(Clone, Copy)]
enum HostField {
    Roles,
    ConnectTo,
    Fact(Fact),
    Labels,
    Schedulable,
    Containerized,
}

/// What is then missing, such as a third master, is for the review to say.
pub(super) fn remove(wizard: &mut Wizard) -> Result<()> {
    let picked = ask_which(wizard.ui, &wizard.now.cluster, "Which hosts do you want to remove?")?;
    let mut config = wizard.now.config.clone();
    host_list::change(&mut config, |host| !picked.contains(host.connect_to()));
    wizard.keep(wizard.now.with(config))
}

/// Changes one host, or several alike, until the user is done.
pub(super) fn edit(wizard: &mut Wizard) -> Result<()> {
    let picked = ask_which(wizard.ui, &wizard.now.cluster, "Which hosts do you want to edit?")?;
    // By position, since a host's name can change.
    let places: Vec<_> = wizard
        .now
        .hosts_where(|host| picked.contains(host.connect_to()))
        .iter()
        .map(|host| host.index)
        .collect();
    loop {
        let now = &wizard.now;
        let hosts: Vec<_> = places.iter().filter_map(|at| now.cluster.hosts().get(*at)).collect();
        let fields = fields(now, &hosts);
        let rows: Vec<_> = fields
            .iter()
            .map(|field| vec![field.name().to_owned(), field.shared(now, &hosts)])
            .collect();
        let items: Vec<_> =
            ["Done"].into_iter().chain(table(&rows).lines()).map(str::to_owned).collect();
        let question = format!(
            "What do you want to change on {}?",
            excerpt(&brief(hosts.iter().copied()), 100)
        );
        let Some(at) =
            wizard.ui.select(Prompt::new(&question).or_back(), &items, 0)?.checked_sub(1)
        else {
            return Ok(());
        };
        if let Some(next) = unless_back(ask_field(wizard.ui, now, &hosts, fields[at]))? {
            wizard.keep(next)?;
        }
    }
}

fn ask_which(ui: &Ui, cluster: &Cluster, question: &str) -> Result<HashSet<String>> {
    let help =
        format!("One or several of: {}. The first part of a name will do.", brief(cluster.hosts()));
    ui.input(Prompt::new(question).help(&help).or_back(), "", |text| pick_some(cluster, text))
}

fn fields(now: &Situation, hosts: &[&Host]) -> Vec<HostField> {
    let mut fields = vec![HostField::Roles];
    if hosts.len() == 1 {
        fields.extend([HostField::ConnectTo].into_iter().chain(Fact::ALL.map(HostField::Fact)));
    }
    if hosts.iter().all(|host| host.is_node()) {
        fields.extend([HostField::Labels, HostField::Schedulable]);
    }
    fields.extend(now.offers(CONTAINERIZED).map(|()| HostField::Containerized));
    fields
}

impl HostField {
    /// As the config spells it.
    fn name(self) -> &'static str {
        match self {
            Self::Roles => "roles",
            Self::ConnectTo => "connect_to",
            Self::Fact(fact) => fact.key(),
            Self::Labels => "node_labels",
            Self::Schedulable => "schedulable",
            Self::Containerized => CONTAINERIZED,
        }
    }

    fn of(self, cluster: &Cluster, host: &Host) -> String {
        match self {
            Self::Roles => list(host.roles.iter().map(Role::name)),
            Self::ConnectTo => host.connect_to().to_owned(),
            Self::Fact(fact) => host.fact(fact).unwrap_or(NONE).to_owned(),
            Self::Labels if host.labels.is_empty() => NONE.to_owned(),
            Self::Labels => host
                .labels()
                .map(|(key, value)| format!("{key}={value}"))
                .collect::<Vec<_>>()
                .join(" "),
            Self::Schedulable => yes_or_no(host.is_schedulable_node(cluster.topology())).to_owned(),
            Self::Containerized => yes_or_no(is_containerized(cluster, host)).to_owned(),
        }
    }

    /// The value that all these hosts have, or else empty text.
    fn shared(self, now: &Situation, hosts: &[&Host]) -> String {
        let mut values = hosts.iter().map(|host| self.of(&now.cluster, host));
        values.next().filter(|first| values.all(|other| other == *first)).unwrap_or_default()
    }
}

pub(super) fn is_containerized(cluster: &Cluster, host: &Host) -> bool {
    cluster.var(host, CONTAINERIZED).and_then(Value::as_bool).unwrap_or(false)
}

fn ask_field<'a>(
    ui: &Ui,
    now: &Situation<'a>,
    hosts: &[&Host],
    field: HostField,
) -> Result<Situation<'a>> {
    let picked: HashSet<_> = hosts.iter().map(|host| host.connect_to()).collect();
    let changed = |change: &dyn Fn(&mut Host)| {
        let mut config = now.config.clone();
        host_list::change(&mut config, |host| {
            if picked.contains(host.connect_to()) {
                change(host);
            }
            true
        });
        now.with(config)
    };
    let checked = |change: &dyn Fn(&mut Host)| {
        let next = changed(change);
        refuse_new_errors(&now.findings, &next.findings).map(|()| next)
    };
    let (question, current) = (format!("New {}?", field.name()), field.shared(now, hosts));
    let prompt = Prompt::new(&question).or_back();
    match field {
        // Unchecked, since a role moves between hosts in two steps.
        HostField::Roles => {
            let roles = ask_roles(ui, now, hosts, prompt)?;
            Ok(changed(&|host| {
                host.preconfigured &= roles == [Role::Balancer];
                host.roles.clone_from(&roles);
            }))
        }
        HostField::ConnectTo => ui.input(prompt, &current, |text| {
            let named = host_list::parse_one(text, Role::Node)?;
            checked(&|host| {
                host.connect_to.clone_from(&named.connect_to);
                for (name, value) in named.vars.iter() {
                    host.vars.set(name, value.clone());
                }
            })
        }),
        HostField::Fact(fact) => ui.input(
            prompt.help("With none, it is found over SSH where needed."),
            &current,
            |text| {
                let value = (text != NONE).then(|| fact.check(text)).transpose()?;
                checked(&|host| host.set_fact(fact, value.clone()))
            },
        ),
        HostField::Labels => ui.input(
            prompt.help("All of them, as in zone=a disk=ssd, or none."),
            &current,
            |text| {
                let labels = parse_labels(text)?;
                checked(&|host| host.labels.clone_from(&labels))
            },
        ),
        HostField::Schedulable => {
            let is_set = ui.yes_or_no(
                Prompt::new("May ordinary pods run there?").or_back(),
                current == yes_or_no(true),
            )?;
            Ok(changed(&|host| host.schedulable = Some(is_set)))
        }
        HostField::Containerized => {
            let prompt = Prompt::new("Run its services in containers?").or_back();
            let is_set = ui.yes_or_no(prompt, current == yes_or_no(true))?;
            Ok(changed(&|host| host.vars.set(CONTAINERIZED, is_set)))
        }
    }
}

fn ask_roles(ui: &Ui, now: &Situation, hosts: &[&Host], prompt: Prompt) -> Result<Vec<Role>> {
    let rules = now.cluster.rules();
    let is_supported = |role: &Role| match role {
        Role::Etcd => rules.allows_separate_etcd,
        Role::Storage => rules.allows_storage,
        _ => true,
    };
    let is_offered = |role: &Role| is_supported(role) || hosts.iter().any(|host| host.has(role));
    let custom = now.config.roles.keys().filter(|role| matches!(role, Role::Custom(_))).cloned();
    let roles: Vec<_> = Role::BUILT_IN.into_iter().filter(is_offered).chain(custom).collect();
    let items: Vec<_> = roles.iter().map(|role| role.name().to_owned()).collect();
    let ticked: Vec<_> = roles.iter().map(|role| hosts.iter().all(|host| host.has(role))).collect();
    let mut chosen: Vec<_> =
        ui.select_many(prompt, &items, &ticked)?.into_iter().map(|at| roles[at].clone()).collect();
    chosen.sort();
    chosen.dedup();
    Ok(chosen)
}

fn parse_labels(text: &str) -> Checked<Vec<(String, String)>> {
    let refusal =
        || Box::new(Finding::error("bad-label", "write each label as name=value, or type none"));
    if text.is_empty() {
        return Err(refusal());
    }
    let mut labels = indexmap::IndexMap::new();
    for word in host_list::words(text).filter(|word| *word != NONE) {
        let (key, value) = word.split_once('=').ok_or_else(refusal)?;
        names::label(key, value)?;
        labels.insert(key.to_owned(), value.to_owned());
    }
    Ok(labels.into_iter().collect())
}
