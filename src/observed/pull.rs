//! A trial of a registry, from a host.

use serde::{Deserialize, Serialize};

use crate::variants::Pull;

#[derive(Clone)]
pub(crate) struct PullQuestion {
    pub pull: Pull,
    /// Otherwise, and if there is no proxy, a connection to the server is proof enough.
    pub is_thorough: bool,
    /// `http_proxy` and its like.
    pub environment: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PullOutcome {
    Passed,
    /// The authorities' files are there, and no more could be told.
    Untried,
    /// The host has no file at this path.
    NoCa(String),
    /// The file at this path holds no certificate.
    BadCa(String),
    UnknownAuthority,
    /// It turned the login away.
    Refused,
    /// It turned us away, and we had no login.
    WantsLogin,
    NoImage(String),
    Failed(String),
}
