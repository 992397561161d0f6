//! Sends real packets from the nodes, or from inside their test pods. All listen before any sends.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::agent::{Agent, DEADLINE, Started};
use super::plain;
use crate::config::{Cluster, Host};
use crate::observed::{Hop, Passage, Sender};
use crate::remote::{Dialogue, Privilege, Remote, quote};
use crate::ui::interrupt;

const AGENT: Agent =
    Agent { functions: &[include_str!("traffic.sh")], program: include_str!("traffic.py") };
/// Nothing else listens in a test pod.
const POD_PORT: u16 = 8080;
const DNS_PORT: u16 = 53;

/// For each sender, what became of its hops, as far as the first that failed.
pub(crate) fn send(
    remote: &Remote,
    cluster: &Cluster,
    senders: &[Sender],
) -> Result<Vec<Vec<Passage>>> {
    let hosts = cluster.by_name();
    let started = remote.in_parallel(senders, |sender| {
        let host = hosts.get(&sender.host.to_ascii_lowercase()).ok_or("it is not in the config")?;
        start(remote, cluster, host, sender).map(Mutex::new)
    });
    let passages = remote.in_parallel(
        &senders.iter().zip(&started).collect::<Vec<_>>(),
        |(sender, dialogue)| {
            let mut dialogue = match dialogue {
                Ok(dialogue) => dialogue.lock().unwrap_or_else(PoisonError::into_inner),
                Err(why) => return vec![Passage::CouldNotSend(why.clone())],
            };
            let mut passages = Vec::new();
            for hop in &sender.hops {
                passages.push(ask(&mut dialogue, question(hop)));
                if !matches!(passages.last(), Some(Passage::Passed | Passage::NoEchoes)) {
                    break;
                }
            }
            passages
        },
    );
    interrupt::check()?;
    Ok(passages)
}

fn start(
    remote: &Remote,
    cluster: &Cluster,
    host: &Host,
    sender: &Sender,
) -> Result<Box<dyn Dialogue>, String> {
    let find_pod =
        Vec::from_iter(sender.pod.as_ref().map(|pod| format!("pod {}", quote(&pod.uid))));
    let Started { mut dialogue, answers, has_python } = AGENT
        .start(remote, cluster, host, Privilege::Root, &find_pod)
        .map_err(|failure| failure.to_string())?;
    if !has_python {
        return Err("the host has no Python".into());
    }
    let Some(pod) = &sender.pod else { return Ok(dialogue) };
    if answers.get(&find_pod[0]).is_none_or(|found| found != "yes") {
        return Err("the test pod has no process on this host".into());
    }
    match ask(&mut dialogue, format!("listen {} {POD_PORT}", pod.address)) {
        Passage::CouldNotSend(why) => Err(why),
        _ => Ok(dialogue),
    }
}

fn question(hop: &Hop) -> String {
    match hop {
        Hop::ToPod { address, .. } => format!("connect {address} {POD_PORT}"),
        Hop::ToNode { address, outer, .. } => format!("echo {address} {outer}"),
        Hop::ToDnsPod { address, .. } => format!("connect {address} {DNS_PORT}"),
        Hop::FullSize { address, .. } => format!("full_size {address}"),
        Hop::ToService(service) => format!("connect {} {}", service.ip(), service.port()),
        Hop::Resolve { expected } => format!("resolve {expected}"),
        Hop::Reverse { server, of } => format!("reverse {server} {of}"),
    }
}

fn ask(dialogue: &mut Box<dyn Dialogue>, question: String) -> Passage {
    let answer = dialogue.ask(&[question], &<[String]>::concat, DEADLINE).into_values().next();
    let Some(answer) = answer else { return Passage::CouldNotSend(dialogue.failure().to_string()) };
    let numbers: Vec<u32> = answer.split(' ').filter_map(|word| word.parse().ok()).collect();
    match (answer.split(' ').next(), &numbers[..]) {
        (Some("passed"), _) => Passage::Passed,
        (Some("lost"), _) => Passage::Lost,
        (Some("rejected"), _) => Passage::Rejected,
        (Some("wrong-answer"), _) => Passage::WrongAnswer,
        (Some("no-echoes"), _) => Passage::NoEchoes,
        (Some("too-large"), [largest, wanted]) => {
            Passage::TooLarge { largest: *largest, wanted: *wanted }
        }
        _ => Passage::CouldNotSend(plain(&answer)),
    }
}
