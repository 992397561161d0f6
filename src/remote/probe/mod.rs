//! Asks hosts about themselves. Nothing here leaves anything on a host, and nothing a host says is
//! trusted.

mod agent;
mod facts;
mod inspect;
mod pull;
mod symptoms;
mod traffic;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;

use super::script::Frame;
use super::{Privilege, Remote, Target};
use crate::config::{Cluster, Host};
use crate::observed::{Facts, Reach, Survey};
use crate::variants::Registry;

pub(super) use facts::identifier;
pub(crate) use inspect::{inspect, read_url};
pub(crate) use symptoms::{Checkup, symptoms};
pub(crate) use traffic::send;

const DEADLINE: Duration = Duration::from_secs(20);

/// Opens the connections and finds the way to root, and looks at nothing yet. By `connect_to`:
/// whether the host gives root.
pub(crate) fn connect(remote: &Remote, cluster: &Cluster) -> Result<IndexMap<String, Reach<bool>>> {
    let targets = Target::all(cluster, cluster.managed_hosts());
    let gives_root = |target: &Target| {
        Ok(remote
            .ask(target, &remote.as_root(target, "exit 0"), Privilege::Login, DEADLINE)?
            .is_success)
    };
    let answers = remote.on_each("Connecting", &targets, gives_root)?;
    let mut answers: IndexMap<_, _> =
        targets.into_iter().map(|target| target.name).zip(answers).collect();
    let refused: Vec<&Host> = cluster
        .managed_hosts()
        .filter(|host| matches!(answers[host.connect_to()], Ok(false)))
        .collect();
    for target in remote.try_passwords(cluster, &refused)? {
        answers.insert(target.name, Ok(true));
    }
    Ok(answers)
}

/// Who each managed host is, and which products it has. Quick, and enough to plan by.
pub(crate) fn survey(remote: &Remote, cluster: &Cluster, variants: &Registry) -> Result<Survey> {
    let families: BTreeMap<_, _> = variants
        .all()
        .map(|variant| (variant.profile().family, variant.profile().detect))
        .collect();
    let detect: String = families
        .iter()
        .map(|(family, script)| {
            (family, if script.is_empty() { "echo undetectable=yes" } else { script })
        })
        .map(|(family, script)| format!("echo; echo '@product {family}'\n(\n:\n{script}\n)\n"))
        .collect();
    let root_script = include_str!("survey_root.sh").to_owned() + &detect;
    let ask_all = |targets: Vec<Target>| {
        let results = remote
            .on_each("Asking the hosts", &targets, |target| ask(remote, target, &root_script))?;
        anyhow::Ok(targets.into_iter().map(|target| target.name).zip(results))
    };
    let mut survey: Survey = ask_all(Target::all(cluster, cluster.managed_hosts()))?.collect();

    let lacks_root = |host: &&Host| matches!(survey.get(host.connect_to()), Some(Ok(facts)) if !facts.can_become_root);
    let refused: Vec<&Host> = cluster.managed_hosts().filter(lacks_root).collect();
    survey.extend(ask_all(remote.try_passwords(cluster, &refused)?)?);
    for host in refused {
        if let Some(said) = remote.password_refusal(host.connect_to())
            && let Some(Ok(facts)) = survey.get_mut(host.connect_to())
        {
            facts.refuses_sudo_password = true;
            facts.sudo_refusal = last_line(&said);
        }
    }
    Ok(survey)
}

fn ask(remote: &Remote, target: &Target, root_script: &str) -> Reach<Facts> {
    let frame = Frame::new()?;
    let script =
        include_str!("survey.sh").to_owned() + &remote.as_root(target, &frame.around(root_script));
    let reply = remote.ask(target, &script, Privilege::Login, DEADLINE)?;
    // Between the two parts stands whatever sudo printed.
    let as_login = reply.text.split("\n@end\n").next().unwrap_or_default();
    if as_login.contains("\n@uid\n0\n") {
        remote.root_logins.all().extend(target.way.clone());
    }
    Ok(match frame.reply(&reply.text, "") {
        Some(as_root) => facts::parse(&format!("{as_login}\n{}", as_root.text)),
        None => Facts { sudo_refusal: last_line(&reply.errors), ..facts::parse(as_login) },
    })
}

fn last_line(text: &str) -> Option<String> {
    text.lines().rfind(|line| !line.trim().is_empty()).map(plain)
}

/// A host's words, made fit for a message: short, and in plain ASCII.
fn plain(text: &str) -> String {
    text.trim()
        .chars()
        .take(200)
        .map(|c| if c == ' ' || c.is_ascii_graphic() { c } else { '?' })
        .collect()
}

/// A short word such as `eth0` or `6.1.0-9-amd64`, which no file format would need to quote.
fn word(text: &str) -> Option<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte);
    (text.len() <= 64
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(is_allowed))
    .then(|| text.to_owned())
}
