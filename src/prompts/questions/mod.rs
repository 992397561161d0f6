//! Every question of the wizard. To add one, write its function and list it in [`ALL`]; a flag
//! of `init` with the same name then answers it too.

pub(super) mod api;
mod options;
pub(super) mod probe;
pub(super) mod roles;

pub(super) use options::CONTAINERIZED;

use super::question::Question;
use super::situation::Situation;

/// Gives the question, or `None` where it does not apply.
pub(super) type Topic = for<'a> fn(&'a Situation<'a>) -> Option<Question<'a>>;

pub(super) const HOSTS: &str = "hosts";
pub(super) const MASTERS: &str = "master";

/// In the order of asking, each with the name of the flag that answers it. Drafts hold these names
/// too.
pub(super) const ALL: &[(&str, Topic)] = &[
    ("variant", options::variant),
    ("variant-version", options::version),
    ("variant-subtype", options::subtype),
    ("name", options::name),
    ("ssh-user", options::ssh_user),
    (HOSTS, roles::hosts),
    ("probe", probe::offer),
    ("interface", probe::interface),
    (MASTERS, roles::masters),
    (api::WAY, api::way),
    (api::VIRTUAL_IP, api::virtual_ip),
    (api::BALANCER, roles::balancer),
    ("lb-preconfigured", roles::haproxy),
    ("cluster-name", options::cluster_name),
    ("infra", roles::infra),
    ("storage", roles::storage),
    ("containerized", options::containerized),
    ("subdomain", options::subdomain),
    ("pod-cidr", options::pod_range),
    ("service-cidr", options::service_range),
    ("proxy-http", options::http_proxy),
    ("proxy-https", options::https_proxy),
    ("proxy-exclude", options::proxy_exclusions),
];

pub(super) fn place_of(name: &str) -> Option<usize> {
    ALL.iter().position(|(own, _)| *own == name)
}

/// How a draft records that a question was answered. With another subject, it is asked anew.
pub(super) fn identity(name: &str, subject: Option<&str>) -> String {
    match subject {
        Some(subject) => format!("{name}:{subject}"),
        None => name.to_owned(),
    }
}
