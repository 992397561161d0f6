//! Tells ssh's failures apart by what it prints.

use crate::observed::{Failure, FailureKind};
use crate::remote::process::{Output, Stopped};
use crate::report::excerpt;

/// The first that matches decides.
const SIGNS: [(&str, FailureKind); 12] = [
    ("IDENTIFICATION HAS CHANGED", FailureKind::ChangedHostKey),
    ("Host key verification failed", FailureKind::UnknownHostKey),
    ("Could not resolve hostname", FailureKind::Dns),
    ("Name or service not known", FailureKind::Dns),
    ("failure in name resolution", FailureKind::Dns),
    ("Connection refused", FailureKind::Refused),
    ("timed out", FailureKind::Timeout),
    ("not responding", FailureKind::Timeout),
    ("No route to host", FailureKind::NoRoute),
    ("Network is unreachable", FailureKind::NoRoute),
    ("Permission denied", FailureKind::Login),
    ("Too many authentication failures", FailureKind::Login),
];

pub(super) fn of_ssh(output: &Output) -> Failure {
    let lines = || output.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
    let known = SIGNS
        .iter()
        .find_map(|(sign, kind)| Some((*kind, lines().find(|line| line.contains(sign))?)));
    // Some images answer a login with advice, such as "log in as ubuntu", and run nothing.
    let last_words = || {
        lines()
            .next_back()
            .or(output.stdout.lines().rfind(|line| !line.trim().is_empty()))
            .unwrap_or("it closed the connection")
    };
    let (kind, said) = match known {
        Some(known) if output.status.code() == Some(255) => known,
        _ => (FailureKind::Other, last_words()),
    };
    Failure::new(kind, excerpt(said, 200))
}

/// Whether a server hung up before the login, as a jump host does when many connect at once
/// (`MaxStartups`). Nothing has run, so it is safe to try again.
pub(super) fn is_turned_away(output: &Output) -> bool {
    // From OpenSSH 9.5, a clean hang-up leaves only the second, from the ssh that reaches a jump host.
    // The one that we start says nothing of it, at our log level.
    let signs = ["kex_exchange_identification", "Connection closed by "];
    output.status.code() == Some(255)
        && output.stdout.is_empty()
        && (output.stderr.is_empty() || signs.iter().any(|sign| output.stderr.contains(sign)))
        && of_ssh(output).kind == FailureKind::Other
}

pub(super) fn of_stop(stopped: Stopped) -> Failure {
    match stopped {
        Stopped::TimedOut => Failure::new(FailureKind::Timeout, "no answer before the deadline"),
        Stopped::TooMuchOutput => Failure::new(FailureKind::Other, "the login prints without end"),
        Stopped::CannotRun(error) => {
            Failure::new(FailureKind::Other, format!("cannot run ssh on this machine: {error}"))
        }
        Stopped::Interrupted => Failure::new(FailureKind::Other, "interrupted"),
    }
}
