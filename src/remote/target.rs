//! How to reach one host: the way that Ansible would.

use crate::config::{Cluster, Host};
use crate::observed::{Failure, FailureKind, Reach};

/// Each option's spellings in the inventory, strongest first, and its variable in the environment.
const PORT: (&[&str], &str) = (&["ansible_ssh_port", "ansible_port"], "ANSIBLE_REMOTE_PORT");
const KEY: (&[&str], &str) =
    (&["ansible_ssh_private_key_file", "ansible_private_key_file"], "ANSIBLE_PRIVATE_KEY_FILE");
const ARGUMENTS: [(&[&str], &str); 3] = [
    (&["ansible_ssh_args"], "ANSIBLE_SSH_ARGS"),
    (&["ansible_ssh_common_args"], "ANSIBLE_SSH_COMMON_ARGS"),
    (&["ansible_ssh_extra_args"], "ANSIBLE_SSH_EXTRA_ARGS"),
];

#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// The host's `connect_to`.
    pub name: String,
    pub way: Reach<Way>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    Local,
    Ssh { address: String, options: Vec<String> },
}

impl Target {
    pub fn of(cluster: &Cluster, host: &Host) -> Self {
        Self { name: host.connect_to().to_owned(), way: way(cluster, host) }
    }

    pub fn all<'a>(cluster: &Cluster, hosts: impl IntoIterator<Item = &'a Host>) -> Vec<Self> {
        hosts.into_iter().map(|host| Self::of(cluster, host)).collect()
    }
}

fn way(cluster: &Cluster, host: &Host) -> Reach<Way> {
    if cluster.is_local(host) {
        return Ok(Way::Local);
    }
    let unusable = |what: &str| {
        Failure::new(FailureKind::Settings, format!("ooinstall cannot use the value of {what}"))
    };
    let text = |value: Option<&crate::config::Value>, what| {
        value
            .map(|value| value.as_str().map(str::to_owned).ok_or_else(|| unusable(what)))
            .transpose()
    };
    let option = |(spellings, environment): (&[&'static str], &str)| {
        Ok(text(cluster.any_var(host, spellings), spellings[spellings.len() - 1])?
            .or(std::env::var(environment).ok()))
    };

    let user = text(cluster.user_of(host), "ansible_user")?.unwrap_or(Cluster::DEFAULT_USER.into());
    let mut options = vec!["-l".to_owned(), user];
    for (flag, source) in [("-p", PORT), ("-i", KEY)] {
        options.extend(option(source)?.into_iter().flat_map(|value| [flag.to_owned(), value]));
    }
    for source in ARGUMENTS {
        options.extend(
            shlex::split(&option(source)?.unwrap_or_default())
                .ok_or_else(|| unusable(source.0[0]))?,
        );
    }
    let address =
        text(cluster.ssh_address_of(host), "ansible_host")?.unwrap_or(host.connect_to().into());
    Ok(Way::Ssh { address, options })
}
