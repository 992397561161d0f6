//! The hosts, and which of them does what.

use std::collections::HashSet;

use super::{options, probe};
use crate::config::names::Checked;
use crate::config::settings::SSH_USER;
use crate::config::{Cluster, Config, Host, Role, Topology, range};
use crate::prompts::host_list::{
    self, HOW_TO_LIST, as_answer, pick, pick_some, set_role, short_name,
};
use crate::prompts::question::{Form, NO, Question, Then, yes_or_no};
use crate::prompts::situation::{NO_BALANCER, Situation};
use crate::report::Finding;

/// Three masters are proposed if that leaves two machines for the rest.
const ENOUGH_FOR_THREE_MASTERS: usize = 5;
const MASTER_NAMES: [&str; 6] = ["master", "control", "controlplane", "ctl", "ctrl", "cp"];
const BALANCER_NAMES: [&str; 4] = ["lb", "haproxy", "balancer", "loadbalancer"];
const STORAGE_NAMES: [&str; 3] = ["nfs", "storage", "nas"];
const INFRA_LABEL: (&str, &str) = ("region", "infra");

pub(in crate::prompts) const WHICH_BALANCER: &str = "Which load balancer is in front of the API?";
pub(in crate::prompts) const HAPROXY_HELP: &str =
    "Answer no if it is a balancer that you run yourself; it is then never contacted.";

pub(super) fn hosts<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let is_empty = now.cluster.hosts().is_empty();
    let apply = move |config: &mut Config, text: &str| {
        let unwanted: Vec<_> =
            host_list::words(text).filter_map(|word| word.strip_prefix('-')).collect();
        let unwanted = pick(&now.cluster, &unwanted.join(" "))?;
        let wanted = host_list::words(text).filter(|word| !word.starts_with('-'));
        let mut added = Config::default();
        added.hosts = host_list::parse(wanted, &[Role::Node], host_list::room_in(&now.cluster))?;
        if is_empty && added.hosts.is_empty() {
            return Err(host_list::no_host());
        }
        if now.is_from_flags {
            let listed: HashSet<_> = now.cluster.hosts().iter().map(Host::connect_to).collect();
            host_list::change(&mut added, |host| !listed.contains(host.connect_to()));
        }
        place_logins(now, config, &mut added.hosts);
        host_list::change(config, |host| !unwanted.contains(host.connect_to()));
        config.hosts.extend(added.hosts);
        Ok(())
    };
    let (text, help) = if is_empty {
        ("Which hosts make up the cluster?", HOW_TO_LIST)
    } else {
        ("Any more hosts?", "Enter alone goes on. A minus takes a host off the list: -web3")
    };
    Some(
        Question::new("Hosts", text, Form::Repeated, apply)
            .help(help)
            .needed_if(is_empty)
            .then(Then::ListHosts),
    )
}

/// A login that all of the first hosts were typed with is the cluster's, unless the user has
/// named one. No host repeats the cluster's.
fn place_logins(now: &Situation, config: &mut Config, added: &mut [Host]) {
    let login = |host: &Host| Some(host.vars.get(SSH_USER)?.as_str()?.to_owned());
    let mut usual = now.cluster.usual_user().map(str::to_owned);
    if now.cluster.hosts().is_empty()
        && !now.is_from_flags
        && usual.as_deref() == Some(Cluster::DEFAULT_USER)
        && let Some(shared) = added.first().and_then(login)
        && added.iter().all(|host| login(host).as_ref() == Some(&shared))
    {
        config.vars.set(options::spelling(now, SSH_USER), shared.as_str());
        usual = Some(shared);
    }
    for host in added.iter_mut().filter(|host| login(host) == usual) {
        host.vars.remove(SSH_USER);
    }
}

pub(super) fn masters<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.cluster.hosts().first()?;
    let masters = now.hosts_where(Host::is_master);
    let etcd_follows = Topology::masters_are_the_etcd_hosts(now.cluster.hosts());
    let apply = move |config: &mut Config, text: &str| {
        let picked = pick_some(&now.cluster, text)?;
        host_list::change(config, |host| {
            let is_picked = picked.contains(host.connect_to());
            if is_picked != host.is_master() {
                set_role(host, &Role::Master, is_picked);
                set_role(host, &Role::Node, true);
                if etcd_follows {
                    set_role(host, &Role::Etcd, is_picked);
                }
            }
            true
        });
        Ok(())
    };
    let (label, text) = if now.says_master() {
        ("Masters", "Which hosts are the masters?")
    } else {
        ("Control plane", "Which hosts form the control plane?")
    };
    let question = Question::new(label, text, Form::Text, apply)
        .help(
            "They run the API and keep its data. One is enough for a trial; three survive the loss of one. The first \
             part of a name will do.",
        )
        .current(as_answer(&masters))
        .propose(|| as_answer(&likely_masters(now)).unwrap_or_default());
    Some(question.needed_if(masters.is_empty()).unlisted())
}

/// Hosts that are named like masters, or else the smallest that are fit to be one.
fn likely_masters<'a>(now: &'a Situation) -> Vec<&'a Host> {
    let mut hosts = now.hosts_where(|host| !host.has(&Role::Balancer));
    // Three machines can all be masters and run the pods, if they need no fourth to reach the API.
    let members: Vec<_> =
        hosts.iter().filter(|host| !is_named_like(host, &BALANCER_NAMES)).collect();
    let are_just_three = members.len() == 3
        && balances_locally(now)
        && members.iter().all(|host| probe::may_be_master(now, host));
    let wanted = if hosts.len() >= ENOUGH_FOR_THREE_MASTERS || are_just_three { 3 } else { 1 };
    let is_named = |host: &Host| is_named_like(host, &MASTER_NAMES);
    let named = hosts.iter().filter(|host| is_named(host)).count();
    hosts.sort_by_cached_key(|host| {
        (!is_named(host), is_named_like(host, &BALANCER_NAMES), probe::rank_as_master(now, host))
    });
    hosts.truncate(if matches!(named, 1 | 3 | 5) { named } else { wanted });
    hosts.sort_by_key(|host| host.index);
    hosts
}

fn is_named_like(host: &Host, words: &[&str]) -> bool {
    let mut parts = short_name(host).split(|c: char| !c.is_ascii_alphabetic());
    parts.any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
}

pub(super) fn balancer<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let rules = now.rules()?;
    let has_several_masters = now.cluster.topology().masters > 1;
    let is_optional = !(has_several_masters && rules.needs_balancer);
    let apply = move |config: &mut Config, text: &str| {
        if text.is_empty() && !is_optional {
            return Err(Finding::error(
                NO_BALANCER,
                "several control-plane hosts need a load balancer",
            )
            .fix("name it, or go back with Esc and choose one control-plane host")
            .into());
        }
        set_balancer(now, config, text)
    };
    let help = if rules.installs_balancer {
        "The name of one that you run, or a machine to install HAProxy on. If that is a listed host, it stops being a \
         node."
    } else {
        "The name or address of one that you run. Without it, clients depend on the first control-plane host."
    };
    let current = now.cluster.balancer().map(Host::connect_to);
    let question = Question::new(
        "Balancer",
        WHICH_BALANCER,
        if is_optional { Form::Optional } else { Form::Text },
        apply,
    )
    .help(help)
    .current(current)
    .propose(|| likely_balancer(now).map(|host| host.connect_to().to_owned()).unwrap_or_default());
    Some(
        question
            .asked_if(has_several_masters && !balances_locally(now) || current.is_some())
            .needed_if(now.has_finding(NO_BALANCER))
            .unlisted(),
    )
}

fn balances_locally(now: &Situation) -> bool {
    now.rules().is_some_and(|rules| rules.local_balancer_port.is_some())
}

pub(super) fn likely_balancer<'a>(now: &'a Situation) -> Option<&'a Host> {
    let mut hosts = now.cluster.hosts().iter();
    hosts.find(|host| !host.is_master() && is_named_like(host, &BALANCER_NAMES))
}

/// With an empty `text`, there is none.
pub(super) fn set_balancer(now: &Situation, config: &mut Config, text: &str) -> Checked<()> {
    give_only_one(now, config, text, &Role::Balancer, |host| {
        host.preconfigured |= !now.cluster.rules().installs_balancer;
        // Every listed host starts out as a node.
        if !now.is_from_flags && host.is_dedicated_node() {
            set_role(host, &Role::Node, false);
        }
    })
}

pub(super) fn haproxy<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let balancer = now.cluster.balancer()?;
    let apply = |config: &mut Config, answer: &str| {
        for host in config.hosts.iter_mut().filter(|host| host.has(&Role::Balancer)) {
            host.preconfigured = answer == NO;
        }
        Ok(())
    };
    let question =
        Question::new("Install HAProxy", install_haproxy_on(balancer), Form::YesOrNo, apply)
            .about(balancer.connect_to())
            .help(HAPROXY_HELP)
            .current(Some(yes_or_no(balancer.is_managed())));
    Some(
        question
            .asked_if(
                now.rules().is_some_and(|rules| rules.installs_balancer) || balancer.is_managed(),
            )
            .unlisted(),
    )
}

pub(in crate::prompts) fn install_haproxy_on(balancer: &Host) -> String {
    format!("Install HAProxy on {}?", balancer.connect_to())
}

pub(super) fn storage<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.rules().filter(|rules| rules.allows_storage)?;
    let apply =
        |config: &mut Config, text: &str| give_only_one(now, config, text, &Role::Storage, |_| {});
    let question = Question::new(
        "Storage host",
        "Which host stores the registry's images?",
        Form::Optional,
        apply,
    )
    .help("It will serve NFS. Name a listed host or another machine, or type none.")
    .current(as_answer(&now.hosts_where(|host| host.has(&Role::Storage))))
    .propose(|| {
        let named = now.cluster.hosts().iter().filter(|host| is_named_like(host, &STORAGE_NAMES));
        let likely = named.chain(now.cluster.masters()).next();
        likely.map(|host| host.connect_to().to_owned()).unwrap_or_default()
    });
    Some(question.unlisted())
}

/// Moves a role to the host that `text` names, listed or new. A host left without a role is
/// dropped.
fn give_only_one(
    now: &Situation,
    config: &mut Config,
    text: &str,
    role: &Role,
    adjust: impl Fn(&mut Host),
) -> Checked<()> {
    let named = (!text.is_empty()).then(|| host_list::parse_one(text, role.clone())).transpose()?;
    let listed = pick(&now.cluster, text).unwrap_or_default();
    host_list::change(config, |host| {
        let had_it = host.has(role);
        set_role(host, role, listed.contains(host.connect_to()));
        if host.has(role) {
            adjust(host);
        }
        !(had_it && host.roles.is_empty())
    });
    if listed.is_empty()
        && let Some(mut new) = named
    {
        adjust(&mut new);
        config.hosts.push(new);
    }
    Ok(())
}

pub(super) fn infra<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.offers("infra_nodes")?;
    let apply = |config: &mut Config, text: &str| {
        let picked = pick(&now.cluster, text)?;
        if let Some(host) =
            now.hosts_where(|host| !host.is_node() && picked.contains(host.connect_to())).first()
        {
            return Err(Finding::error(
                "not-a-node",
                format!("`{}` is not a node", host.connect_to()),
            )
            .into());
        }
        label_infra(config, &picked);
        Ok(())
    };
    let question = Question::new(
        "Infra nodes",
        "Which nodes run the router and the registry?",
        Form::Optional,
        apply,
    )
    .help("They get the label region: infra. Type none to label no node.")
    .current(as_answer(&now.hosts_where(|host| host.labels().any(|label| label == INFRA_LABEL))));
    Some(question.propose(|| likely_infra(now)))
}

/// Dedicated nodes, unless the variant would then warn of something that another choice avoids.
fn likely_infra(now: &Situation) -> String {
    let dedicated = now.hosts_where(Host::is_dedicated_node);
    let first =
        |count| dedicated.iter().take(count).map(|host| host.connect_to()).collect::<Vec<_>>();
    let masters =
        now.cluster.masters().filter(|host| host.is_node()).map(Host::connect_to).collect();
    let findings = |names: &Vec<&str>| {
        let mut config = now.config.clone();
        label_infra(&mut config, &names.iter().map(|name| (*name).to_owned()).collect());
        now.with(config).findings.len()
    };
    let best = [first(2), first(1), Vec::new(), masters].into_iter().min_by_key(findings);
    range::compress(best.unwrap_or_default()).join(" ")
}

fn label_infra(config: &mut Config, picked: &HashSet<String>) {
    let (key, value) = INFRA_LABEL;
    host_list::change(config, |host| {
        let is_picked = picked.contains(host.connect_to());
        if is_picked != host.labels().any(|label| label == INFRA_LABEL) {
            host.labels.retain(|(own, _)| own != key);
            host.labels.extend(is_picked.then(|| (key.to_owned(), value.to_owned())));
        }
        true
    });
}
