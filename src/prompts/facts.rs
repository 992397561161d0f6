//! Lets the user check the names and addresses that were found over SSH.

use std::collections::HashSet;

use anyhow::Result;
use console::measure_text_width;

use super::situation::refuse_new_errors;
use super::{host_list, show};
use crate::config::{Cluster, Fact, Host, validate};
use crate::report::Finding;
use crate::ui::ask::{Prompt, unless_back};
use crate::ui::{Ui, table};

/// Shows `facts` of the hosts in `gathered`, and changes only those that the user corrects.
pub(crate) fn correct_facts(
    ui: &Ui,
    cluster: &Cluster,
    gathered: &[String],
    facts: &[Fact],
) -> Result<Cluster> {
    let gathered: HashSet<&str> = gathered.iter().map(String::as_str).collect();
    let mut cluster = cluster.clone();
    loop {
        let hosts: Vec<_> =
            cluster.hosts().iter().filter(|host| gathered.contains(host.connect_to())).collect();
        if hosts.is_empty() || facts.is_empty() {
            return Ok(cluster);
        }
        ui.heading("Found over SSH");
        show(ui, &describe(&hosts, facts));
        let prompt = Prompt::new("Are these names and addresses right?")
            .help("The hosts reach each other by them. Answer no to correct one.");
        if ui.yes_or_no(prompt, true)? {
            return Ok(cluster);
        }
        if let Some(corrected) = unless_back(correct_one(ui, &cluster, &hosts, facts))? {
            cluster = corrected;
        }
    }
}

/// A table, or a paragraph for each host if that would be too wide.
fn describe(hosts: &[&Host], facts: &[Fact]) -> String {
    let head = ["host"]
        .into_iter()
        .chain(facts.iter().map(|fact| fact.key()))
        .map(str::to_owned)
        .collect();
    let row = |host: &&Host| {
        let values = facts.iter().map(|fact| host.fact(*fact).unwrap_or("unknown"));
        [host.connect_to()].into_iter().chain(values).map(str::to_owned).collect()
    };
    let wide = table(&[head].into_iter().chain(hosts.iter().map(row)).collect::<Vec<_>>());
    if wide.lines().all(|line| measure_text_width(line) + 2 <= Ui::width()) {
        return wide;
    }
    let paragraph = |host: &&Host| {
        format!("{}\n{}", host.connect_to(), textwrap::indent(&listing(host, facts), "  "))
    };
    hosts.iter().map(paragraph).collect()
}

fn listing(host: &Host, facts: &[Fact]) -> String {
    let row =
        |fact: &Fact| vec![fact.key().to_owned(), host.fact(*fact).unwrap_or("unknown").to_owned()];
    table(&facts.iter().map(row).collect::<Vec<_>>())
}

fn correct_one(ui: &Ui, cluster: &Cluster, hosts: &[&Host], facts: &[Fact]) -> Result<Cluster> {
    let host = match hosts {
        [only] => only,
        _ => ui.input(
            Prompt::new("Which host is wrong?")
                .help("The first part of its name will do.")
                .or_back(),
            "",
            |text| {
                let picked = host_list::pick_some(cluster, text)?;
                let host = cluster
                    .hosts()
                    .iter()
                    .find(|host| picked.len() == 1 && picked.contains(host.connect_to()));
                host.ok_or_else(|| {
                    Box::new(Finding::error("unknown-host", "name one host at a time"))
                })
            },
        )?,
    };
    let items: Vec<_> = listing(host, facts).lines().map(str::to_owned).collect();
    let fact = facts[ui.select(
        Prompt::new(&format!("What is wrong on {}?", host.connect_to())).or_back(),
        &items,
        0,
    )?];
    let before = validate(cluster);
    ui.input(
        Prompt::new(&format!("The right {}?", fact.key())).or_back(),
        host.fact(fact).unwrap_or_default(),
        |text| {
            let value = fact.check(text)?;
            let corrected =
                cluster.with_hosts(|hosts| hosts[host.index].set_fact(fact, Some(value)));
            refuse_new_errors(&before, &validate(&corrected)).map(|()| corrected)
        },
    )
}
