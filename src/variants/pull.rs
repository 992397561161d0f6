//! How a host's container runtime will call a registry, as data for preflight.

use std::fmt;
use std::path::PathBuf;

/// One registry that a host is set up for.
#[derive(Clone, Debug)]
pub(crate) struct Pull {
    /// As images name it.
    pub registry: String,
    /// Those that the cluster cannot start without, as `k8s/pause:3.10`. With none, only the login
    /// is tried.
    pub images: Vec<String>,
    /// Trusted beside the system's.
    pub authorities: Vec<Authority>,
    /// `None` if ooinstall cannot tell what the runtime will do.
    pub handshake: Option<Handshake>,
}

/// A file of certificates. It is enough that one of the two is there.
#[derive(Clone, Debug)]
pub(crate) struct Authority {
    /// On the control machine, to be shipped.
    pub source: Option<PathBuf>,
    pub on_host: Option<String>,
}

/// Its `Debug` shows only the URL, as the rest may be secret.
#[derive(Clone)]
pub(crate) struct Handshake {
    /// Up to and with `/v2`.
    pub api: String,
    pub login: Login,
    pub headers: Vec<(String, String)>,
    pub skips_verification: bool,
    /// The config says nothing of this registry, so files that the host already has would count.
    pub is_left_to_host: bool,
}

#[derive(Clone)]
pub(crate) enum Login {
    Anonymous,
    Known {
        username: String,
        password: String,
    },
    /// Ansible has not worked it out.
    Unread,
}

impl fmt::Debug for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handshake").field("api", &self.api).finish_non_exhaustive()
    }
}
