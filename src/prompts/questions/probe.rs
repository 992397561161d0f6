//! Looking at the hosts over SSH, and what the wizard makes of their answers.

use std::collections::HashSet;
use std::net::IpAddr;

use indexmap::IndexMap;

use crate::config::{Config, Fact, Host, Role, range};
use crate::observed::{Facts, Survey};
use crate::prompts::host_list::{self, set_role};
use crate::prompts::question::{Form, NONE, Question, Then, yes_or_no};
use crate::prompts::situation::Situation;
use crate::report::{Finding, count, excerpt, suggest};
use crate::ui::table;

const NAMED_SINGLY: usize = 12;
const GIB: f64 = (1_u64 << 30) as f64;

pub(super) fn offer<'a>(now: &'a Situation) -> Option<Question<'a>> {
    now.cluster.managed_hosts().next()?;
    let question = Question::new("Probe the hosts", "Look at the hosts over SSH now?", Form::YesOrNo, |_, _| Ok(()))
        .help("This reads their CPUs, memory, system and interfaces, to propose roles. It changes nothing on them.");
    Some(question.propose(|| yes_or_no(!now.survey.is_empty()).to_owned()).then(Then::Probe))
}

/// Each host's address on one interface, by `connect_to`.
type Addresses<'a> = IndexMap<&'a str, IpAddr>;

pub(super) fn interface<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let set_by_hand: HashSet<_> = now
        .file
        .config
        .hosts
        .iter()
        .filter(|host| host.ip().is_some())
        .map(Host::connect_to)
        .collect();
    let open = now.hosts_where(|host| !set_by_hand.contains(host.connect_to()));
    let open: Vec<_> =
        open.into_iter().filter_map(|host| Some((host, facts_of(now, host)?))).collect();
    let mut interfaces = IndexMap::<&str, Addresses>::new();
    for (host, facts) in &open {
        for (interface, address) in facts.candidates() {
            interfaces.entry(&interface.name).or_default().insert(host.connect_to(), address);
        }
    }
    if interfaces.is_empty() {
        return None;
    }
    let (first_host, first_facts) = open.first()?;
    let name_of =
        |address: Option<IpAddr>| Some(first_facts.interface_with(address?)?.name.as_str());
    let (chosen, usual) =
        (name_of(first_host.ip().and(first_host.address())), name_of(first_facts.default_address));
    let mut likely = chosen.into_iter().chain(usual).chain(interfaces.keys().copied());
    let likely = likely.find(|name| interfaces.get(name).is_some_and(are_distinct)).unwrap_or(NONE);

    let described = interfaces.iter().map(|(name, addresses)| {
        ((*name).to_owned(), describe_interface(addresses, open.len(), usual == Some(name)))
    });
    let form =
        Form::Choice(described.chain([(NONE.to_owned(), "set no ip now".to_owned())]).collect());
    let has_choice = open.iter().any(|(_, facts)| facts.candidates().count() > 1);
    let probed: HashSet<_> = open.iter().map(|(host, _)| host.connect_to()).collect();
    let apply = move |config: &mut Config, name: &str| {
        let addresses = interfaces.get(name);
        if addresses.is_none() && name != NONE {
            let finding = Finding::error(
                "unknown-interface",
                format!("no host has an interface `{}`", excerpt(name, 40)),
            );
            return Err(finding
                .fix(suggest(name, &Vec::from_iter(interfaces.keys().copied())))
                .into());
        }
        host_list::change(config, |host| {
            if probed.contains(host.connect_to()) {
                let address = addresses.and_then(|addresses| addresses.get(host.connect_to()));
                host.set_fact(Fact::Ip, address.map(IpAddr::to_string));
            }
            true
        });
        Ok(())
    };
    let question = Question::new(
        "Interface",
        "Which interface carries the cluster's traffic?",
        form,
        apply,
    )
    .help("Each host's address on it becomes its ip. A host without it goes by its default route.");
    Some(question.propose(move || likely.to_owned()).asked_if(has_choice))
}

/// Virtual machines behind NAT often have the same address on their first interface.
fn are_distinct(addresses: &Addresses) -> bool {
    addresses.values().collect::<HashSet<_>>().len() == addresses.len()
}

fn describe_interface(addresses: &Addresses, hosts: usize, has_default_route: bool) -> String {
    let example = addresses.values().next().map(IpAddr::to_string).unwrap_or_default();
    let remark = match (are_distinct(addresses), has_default_route) {
        (false, _) => "; hosts share an address",
        (true, true) => "; the default route",
        (true, false) => "",
    };
    format!("such as {example}; on {} of {}{remark}", addresses.len(), count(hosts, "host"))
}

pub(super) fn facts_of<'a>(now: &'a Situation, host: &Host) -> Option<&'a Facts> {
    now.survey.get(host.connect_to())?.as_ref().ok()
}

/// Sorts the best master first: fit for the variant, and small, to leave the large ones for work.
pub(super) fn rank_as_master(now: &Situation, host: &Host) -> impl Ord + use<> {
    let Some(facts) = facts_of(now, host) else { return (2, 0, 0) };
    let (cpus, memory) = (facts.cpus.unwrap_or(0), facts.memory_bytes.unwrap_or(0));
    // Machines of one size differ by a few pages.
    let size = ((memory as f64 / GIB).round() as i64, i64::from(cpus));
    if may_be_master(now, host) { (0, size.0, size.1) } else { (1, -size.0, -size.1) }
}

/// False if the probe found it silent, or too small for the variant.
pub(super) fn may_be_master(now: &Situation, host: &Host) -> bool {
    let Some((variant, answer)) = now.variant.zip(now.survey.get(host.connect_to())) else {
        return true;
    };
    let Ok(facts) = answer else { return false };
    let mut master = host.clone();
    set_role(&mut master, &Role::Master, true);
    let needs = variant.requirements(&now.cluster, &master);
    needs.cpus.is_none_or(|need| facts.cpus.unwrap_or(0) >= need.value)
        && needs.memory.is_none_or(|need| facts.memory_bytes.unwrap_or(0) >= need.value)
}

/// A row for each host that answered. Of many, those that are alike share one, without their names.
pub(in crate::prompts) fn describe(survey: &Survey) -> String {
    let is_short = survey.len() <= NAMED_SINGLY;
    let mut alike = IndexMap::<Vec<String>, Vec<&str>>::new();
    for (name, facts) in
        survey.iter().filter_map(|(name, facts)| Some((name, facts.as_ref().ok()?)))
    {
        let mut cells = vec![
            facts.cpus.map(|cpus| count(cpus as usize, "CPU")),
            facts.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / GIB)),
            facts.system.as_ref().map(|system| excerpt(&system.name, 32)),
        ];
        if is_short {
            cells.insert(0, facts.hostname.as_deref().map(|own| excerpt(own, 32)));
        }
        let cells = cells.into_iter().map(|cell| cell.unwrap_or("unknown".into()));
        alike.entry(cells.collect()).or_default().push(name);
    }
    let rows = alike.iter().flat_map(|(cells, names)| {
        range::compress(names.iter().copied())
            .into_iter()
            .map(|name| [&[name], cells.as_slice()].concat())
    });
    table(&rows.collect::<Vec<_>>())
}
