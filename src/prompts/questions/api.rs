//! How the API of several masters is reached, where the variant has more ways than a balancer.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::probe::facts_of;
use super::roles::{likely_balancer, set_balancer};
use crate::config::{Config, Value, settings};
use crate::observed::{Facts, address_of};
use crate::prompts::question::{Form, Question, Then};
use crate::prompts::situation::Situation;
use crate::report::Finding;

pub(in crate::prompts) const WAY: &str = "api";
const LOCAL: &str = "local";
/// Each of these two is an answer, and the name of the question that follows it.
pub(in crate::prompts) const VIRTUAL_IP: &str = "virtual-ip";
pub(in crate::prompts) const BALANCER: &str = "lb";
pub(in crate::prompts) const FOLLOW_UPS: &[&str] = &[VIRTUAL_IP, BALANCER];

pub(super) fn way<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let rules = now.rules()?;
    let variable = rules.variable_for(settings::VIRTUAL_IP)?;
    if now.cluster.topology().masters < 2 {
        return None;
    }
    let current = match (now.cluster.balancer(), now.cluster.virtual_ip()) {
        (Some(_), _) => Some(BALANCER),
        (None, Some(_)) => Some(VIRTUAL_IP),
        (None, None) => None,
    };
    let are_apart = subnets(now).len() > 1;
    let mut choices = vec![
        (LOCAL, "No shared address, on any network; kubectl uses one host"),
        (VIRTUAL_IP, "One address that moves to a ready host; not on clouds"),
        (BALANCER, "A load balancer of yours, or a further machine for HAProxy"),
    ];
    choices.retain(|(name, _)| *name != VIRTUAL_IP || !are_apart || current == Some(VIRTUAL_IP));
    let form = Form::Choice(
        choices.iter().map(|(name, about)| ((*name).into(), (*about).into())).collect(),
    );
    let apply = move |config: &mut Config, way: &str| {
        if way != VIRTUAL_IP {
            config.vars.remove(variable);
        }
        // A change of the variant withdraws this answer, and the other may want the balancer.
        if way == LOCAL || way == VIRTUAL_IP { set_balancer(now, config, "") } else { Ok(()) }
    };
    let help = if are_apart {
        "The control plane spans subnets, so it cannot have a virtual address."
    } else {
        "With each, the cluster survives the loss of a host. They differ for kubectl."
    };
    let question = Question::new("API reached by", "How is the API reached?", form, apply)
        .help(help)
        .current(current)
        .implying(LOCAL)
        .propose(|| likely_way(now).to_owned());
    Some(question.then(Then::Ask(FOLLOW_UPS)).unlisted())
}

fn likely_way(now: &Situation) -> &'static str {
    if likely_balancer(now).is_some() {
        return BALANCER;
    }
    let masters = probed_masters(now);
    // Clouds, which let no address move, hand theirs out by DHCP.
    let is_leased = |(facts, own): &(&Facts, IpAddr)| {
        facts.interface_with(*own).is_some_and(|interface| interface.leased.contains(own))
    };
    let is_plain_lan = masters.len() == now.cluster.topology().masters
        && subnets(now).len() == 1
        && masters.iter().all(|master| master.1.is_ipv4() && !is_leased(master));
    if is_plain_lan { VIRTUAL_IP } else { LOCAL }
}

pub(super) fn virtual_ip<'a>(now: &'a Situation) -> Option<Question<'a>> {
    let variable = now.rules()?.variable_for(settings::VIRTUAL_IP)?;
    now.cluster.hosts().first()?;
    let apply = move |config: &mut Config, text: &str| {
        if text.is_empty() {
            config.vars.remove(variable);
            return Ok(());
        }
        // What is no address at all is for validation to refuse.
        if let Ok(address) = text.parse() {
            for (facts, own) in probed_masters(now) {
                if let Some(subnet) = facts.subnet_of(own)
                    && !facts.could_also_have(own, address)
                {
                    let message = format!(
                        "{address} is not for a machine on the control plane's subnet, {subnet}"
                    );
                    return Err(Finding::error("virtual-ip-subnet", message).into());
                }
            }
        }
        config.vars.set(variable, Value::from(text));
        Ok(())
    };
    let subnet = subnets(now).first().map(|subnet| format!(", {subnet}")).unwrap_or_default();
    let current = now.config.vars.get(variable).and_then(Value::as_str);
    let question = Question::new("Virtual address", "Which virtual address does the API get?", Form::Optional, apply)
        .help(format!("A free one on the control plane's subnet{subnet}, that DHCP does not hand out. Preflight tests it."))
        .current(current);
    Some(question.asked_if(current.is_some()).unlisted())
}

/// Each with the address that it would use.
fn probed_masters<'a>(now: &'a Situation) -> Vec<(&'a Facts, IpAddr)> {
    let masters = now.cluster.masters();
    masters
        .filter_map(|master| facts_of(now, master).zip(address_of(&now.survey, master)))
        .collect()
}

fn subnets(now: &Situation) -> BTreeSet<IpNet> {
    probed_masters(now).into_iter().filter_map(|(facts, own)| facts.subnet_of(own)).collect()
}
