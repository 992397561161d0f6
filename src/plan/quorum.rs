//! The one statement of what etcd can afford.

use super::Refusable;
use crate::config::Topology;
use crate::observed::Member;
use crate::report::{Finding, list};

/// A step's demand on etcd. The hosts are named by `connect_to`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    /// This host's member is stopped for a while.
    Stop(String),
    /// A playbook stops the members one at a time, in an order of its own.
    StopEach,
    Remove(String),
    Add(String),
}

impl Guard {
    pub fn check(&self, members: &[Member]) -> Refusable<()> {
        let voters = || members.iter().filter(|member| !member.is_learner);
        let is_on = |member: &Member, host: &String| member.host.as_ref() == Some(host);
        let healthy_without =
            |host: &String| voters().filter(|member| member.health.is_ok() && !is_on(member, host)).count();
        let (size, healthy) = (voters().count(), voters().filter(|member| member.health.is_ok()).count());
        let (what, size_after, healthy_after) = match self {
            // The only member cannot be spared, and has no quorum to lose: it just restarts.
            Self::Stop(_) | Self::StopEach if size == 1 => return Ok(()),
            Self::Stop(host) => (format!("stopping {host}"), size, healthy_without(host)),
            Self::StopEach => ("restarting the masters".into(), size, healthy.saturating_sub(1)),
            Self::Remove(host) => (
                format!("removing {host}"),
                voters().filter(|member| !is_on(member, host)).count(),
                healthy_without(host),
            ),
            Self::Add(host)
                if members.iter().all(|member| member.health.is_ok() && !member.is_learner || is_on(member, host)) =>
            {
                return Ok(());
            }
            Self::Add(host) => {
                return Err(refusal(format!("{host} cannot join while an etcd member is down"), members));
            }
        };
        let needed = Topology::quorum(size_after);
        if healthy < Topology::quorum(size) {
            return Err(refusal(format!("etcd has no quorum: {healthy} of {size} members are healthy"), members));
        }
        if healthy_after < needed {
            return Err(refusal(
                format!(
                    "{what} would lose etcd's quorum: {healthy_after} of {size_after} members would be healthy, and \
                     it takes {needed}"
                ),
                members,
            ));
        }
        Ok(())
    }
}

fn refusal(message: String, members: &[Member]) -> Box<Finding> {
    let down: Vec<_> = members
        .iter()
        .filter(|member| member.health.is_err() || member.is_learner)
        .map(|member| member.host.as_ref().unwrap_or(&member.name))
        .collect();
    let fix = if down.is_empty() {
        "add masters first, to make three".into()
    } else {
        format!("first bring back {}, or take it out with `ooinstall remove --dead`", list(down))
    };
    Box::new(Finding::error("quorum", message).fix(fix))
}
