//! Why a host gave no answer.

use std::fmt;

use crate::report::Finding;

pub(crate) type Reach<T> = Result<T, Failure>;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub kind: FailureKind,
    /// ssh's own words, or ours.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureKind {
    Dns,
    Refused,
    NoRoute,
    Timeout,
    UnknownHostKey,
    ChangedHostKey,
    Login,
    /// A connection variable that only Ansible could evaluate.
    Settings,
    Other,
}

impl FailureKind {
    pub const ALL: [Self; 9] = [
        Self::Dns,
        Self::Refused,
        Self::NoRoute,
        Self::Timeout,
        Self::UnknownHostKey,
        Self::ChangedHostKey,
        Self::Login,
        Self::Settings,
        Self::Other,
    ];

    /// The id, what happened, and what to try.
    pub fn describe(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Dns => (
                "ssh-dns",
                "the name does not resolve",
                "check the spelling of `connect_to`, or use an address",
            ),
            Self::Refused => (
                "ssh-refused",
                "the SSH connection is refused",
                "check that sshd runs there, and `ansible_port`",
            ),
            Self::NoRoute => (
                "ssh-no-route",
                "there is no route to the host",
                "check that it is on, and your VPN or jump host",
            ),
            Self::Timeout => (
                "ssh-timeout",
                "SSH timed out",
                "check that the host is on and no firewall drops SSH; --ssh-timeout allows longer",
            ),
            Self::UnknownHostKey => (
                "ssh-unknown-host-key",
                "the host key is not known",
                "pass --accept-new-host-keys, or log in once with ssh (to a jump host too)",
            ),
            Self::ChangedHostKey => (
                "ssh-changed-host-key",
                "the host key has changed",
                "if the machine was reinstalled, forget the old key with `ssh-keygen -R HOST`",
            ),
            Self::Login => (
                "ssh-login",
                "the SSH login is denied",
                "check `ansible_ssh_user`, and install your key with `ssh-copy-id`; passwords are not used",
            ),
            Self::Settings => (
                "ssh-settings",
                "the SSH settings cannot be read",
                "write connection variables as plain text, without Jinja or !vault, and close every quote",
            ),
            Self::Other => (
                "ssh-failed",
                "SSH failed",
                "run again with -d, and try the ssh command that it shows",
            ),
        }
    }
}

impl Failure {
    pub fn new(kind: FailureKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into() }
    }

    /// Hosts that fail alike get the same message, so that their findings merge.
    pub fn finding(&self, host: &str) -> Finding {
        let (id, _, fix) = self.kind.describe();
        Finding::error(id, self.to_string()).on(host).fix(fix)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, what, _) = self.kind.describe();
        match self.kind {
            FailureKind::Settings | FailureKind::Other => write!(f, "{what}: {}", self.detail),
            _ => f.write_str(what),
        }
    }
}
