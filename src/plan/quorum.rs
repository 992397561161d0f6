//! The one statement of what etcd can afford.

use super::{Refusable, refuse};
use crate::config::Topology;
use crate::record::WAY_BACK;
use crate::report::{Finding, list};

/// An etcd member, as far as quorum goes.
#[derive(Clone, Debug)]
pub(crate) struct Seat {
    /// The `connect_to` of its host, if that is known.
    pub host: Option<String>,
    pub name: String,
    /// A learner has no vote.
    pub is_learner: bool,
    /// One that could not be asked is not.
    pub is_healthy: bool,
}

/// A step's demand on etcd. The hosts are named by `connect_to`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    /// This host's member is stopped for a while.
    Stop(String),
    /// A playbook stops the members one at a time, in an order of its own.
    StopEach,
    /// No member stops, but the API servers need etcd to start.
    KeepAll,
    Remove(String),
    Add(String),
}

impl Seat {
    pub fn is_on(&self, host: &str) -> bool {
        self.host.as_deref() == Some(host)
    }

    fn has_working_vote(&self) -> bool {
        self.is_healthy && !self.is_learner
    }
}

impl Guard {
    pub fn check(&self, seats: &[Seat]) -> Refusable<()> {
        let all = Votes::of(seats.iter());
        let without = |host: &str| Votes::of(seats.iter().filter(|seat| !seat.is_on(host)));
        let (what, after) = match self {
            Self::Add(host) => return check_join(host, seats),
            Self::Stop(host) => {
                (format!("stopping {host}"), Votes { cast: without(host).cast, ..all })
            }
            Self::StopEach => (
                "restarting the control plane".into(),
                Votes { cast: all.cast.saturating_sub(1), ..all },
            ),
            Self::KeepAll => ("restarting an API server".into(), all),
            Self::Remove(host) => (format!("removing {host}"), without(host)),
        };
        // The only member cannot be spared, and has no quorum to lose: it just restarts.
        if all.size == 1 && matches!(self, Self::Stop(_) | Self::StopEach) {
            return Ok(());
        }
        if !all.has_quorum() {
            let message =
                format!("etcd has no quorum: {} of {} members are healthy", all.cast, all.size);
            let fix = format!("bring back {}.\n{WAY_BACK}", list(without_vote(seats)));
            return refuse(Finding::error("quorum", message).fix(fix));
        }
        if !after.has_quorum() {
            let (Votes { size, cast }, needed) = (after, Topology::quorum(after.size));
            let message = format!(
                "{what} would lose etcd's quorum: {cast} of {size} members would be healthy, and it takes {needed}"
            );
            return refusal(message, seats);
        }
        Ok(())
    }
}

/// How many members vote, and how many of those can.
#[derive(Clone, Copy)]
struct Votes {
    size: usize,
    cast: usize,
}

impl Votes {
    fn of<'a>(seats: impl Iterator<Item = &'a Seat> + Clone) -> Self {
        let size = seats.clone().filter(|seat| !seat.is_learner).count();
        Self { size, cast: seats.filter(|seat| seat.has_working_vote()).count() }
    }

    fn has_quorum(self) -> bool {
        self.cast >= Topology::quorum(self.size)
    }
}

/// The host's own member, from a join that was cut short, may be down.
fn check_join(host: &str, seats: &[Seat]) -> Refusable<()> {
    if seats.iter().all(|seat| seat.has_working_vote() || seat.is_on(host)) {
        return Ok(());
    }
    Guard::KeepAll.check(seats)?;
    refusal(format!("{host} cannot join while an etcd member is down"), seats)
}

fn without_vote(seats: &[Seat]) -> Vec<&String> {
    let down = seats.iter().filter(|seat| !seat.has_working_vote());
    down.map(|seat| seat.host.as_ref().unwrap_or(&seat.name)).collect()
}

fn refusal(message: String, seats: &[Seat]) -> Refusable<()> {
    let down = without_vote(seats);
    let fix = if down.is_empty() {
        "first grow the control plane to three hosts".into()
    } else {
        format!("first bring back {}, or take it out with `ooinstall remove --dead`", list(down))
    };
    refuse(Finding::error("quorum", message).fix(fix))
}
