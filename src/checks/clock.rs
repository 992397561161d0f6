//! Do the hosts agree on the time?

use std::time::Duration;

use super::{Check, Site, Subject, problem, unknown};
use crate::observed::Clock;
use crate::report::Finding;

pub(super) const CHECKS: &[Check] = &[Check::site("clock-skew", "the hosts' clocks agree", skew)];

/// etcd complains of more.
const TOLERATED: Duration = Duration::from_secs(1);
/// With more, a certificate made on one host is not yet valid on another.
const FATAL: Duration = Duration::from_secs(300);

fn skew(site: &Site) -> Vec<Finding> {
    if site.subjects.len() < 2 {
        return Vec::new();
    }
    let standard = standard(site);
    let judge = |subject: &Subject| {
        let Some((own, standard)) = subject.inspection.clock.zip(standard) else {
            return Some(unknown());
        };
        let gap = Duration::from_millis(own.ahead_millis.abs_diff(standard.ahead_millis));
        let doubt = Duration::from_millis(own.doubt_millis + standard.doubt_millis);
        let least = gap.saturating_sub(doubt);
        if least <= TOLERATED {
            return (doubt > TOLERATED).then(unknown);
        }
        let way = if own.ahead_millis > standard.ahead_millis { "ahead of" } else { "behind" };
        let message = format!("the clock is {:.0} s {way} the other hosts'", gap.as_secs_f64());
        Some(problem(
            least > FATAL,
            message,
            "turn on time synchronisation on every host: `timedatectl set-ntp true`",
        ))
    };
    site.joining().filter_map(|subject| Some(judge(subject)?.on(subject.label()))).collect()
}

/// The median clock, of the running cluster if there is one. Of two in the middle, it is the one
/// nearer to the control machine's.
fn standard(site: &Site) -> Option<Clock> {
    let median = |is_joining| {
        let subjects = site.subjects.iter().filter(|subject| subject.is_joining == is_joining);
        let mut clocks: Vec<Clock> =
            subjects.filter_map(|subject| subject.inspection.clock).collect();
        clocks.sort_by_key(|clock| clock.ahead_millis);
        let middle = clocks.get(clocks.len().checked_sub(1)? / 2..=clocks.len() / 2)?;
        middle.iter().copied().min_by_key(|clock| clock.ahead_millis.unsigned_abs())
    };
    let read = site.subjects.iter().filter(|subject| subject.inspection.clock.is_some()).count();
    if read < 2 {
        return None;
    }
    median(false).or_else(|| median(true))
}
