//! Every question of the wizard.

pub(super) mod api;
mod options;
pub(super) mod probe;
pub(super) mod roles;
mod variables;

pub(super) use options::CONTAINERIZED;

use super::question::Question;
use super::situation::Situation;

/// Gives the question, or `None` where it does not apply.
pub(super) type Topic = for<'a> fn(&'a Situation<'a>) -> Option<Question<'a>>;

pub(super) const NAME: &str = "name";
pub(super) const SSH_USER: &str = "ssh-user";
pub(super) const HOSTS: &str = "hosts";
pub(super) const MASTERS: &str = "master";

/// In the order of asking, each with the name that flags and drafts know it by.
pub(super) const ALL: &[(&str, Topic)] = &[
    ("variant", options::variant),
    ("variant-version", options::version),
    ("variant-subtype", options::subtype),
    (NAME, options::name),
    (SSH_USER, options::ssh_user),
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
    ("registry-user", variables::registry_user),
    ("registry-password", variables::registry_password),
    ("pod-network", variables::pod_network),
    ("pod-cidr", options::pod_range),
    ("service-cidr", options::service_range),
    ("api-name", variables::api_names),
    ("addon", variables::addons),
    ("mirror", variables::mirror),
    ("image-mirror", variables::image_repository),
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
