//! The keys under `deployment` that ooinstall understands. Any other is an Ansible variable.

use ipnet::IpNet;

use super::names::{self, Checked, refuse};
use crate::report::Finding;

/// A known key. Its value is data, checked here and mapped to each variant's own name for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KnownKey {
    pub key: &'static str,
    pub about: &'static str,
    pub check: fn(&str) -> Checked<String>,
}

pub(crate) const SSH_USER: &str = "ansible_ssh_user";
pub(crate) const POD_CIDR: &str = "pod_cidr";
pub(crate) const SERVICE_CIDR: &str = "service_cidr";
pub(crate) const PROXY_HTTP: &str = "proxy_http";
pub(crate) const PROXY_HTTPS: &str = "proxy_https";
pub(crate) const PROXY_EXCLUDE: &str = "proxy_exclude_hosts";
pub(crate) const SUBDOMAIN: &str = "master_routingconfig_subdomain";
pub(crate) const CLUSTER_NAME: &str = "openshift_master_cluster_hostname";
pub(crate) const PUBLIC_CLUSTER_NAME: &str = "openshift_master_cluster_public_hostname";
/// No key of its own: it stands for the variant's variable.
pub(crate) const VIRTUAL_IP: &str = "virtual_ip";

pub(crate) const ALL: [KnownKey; 9] = [
    KnownKey {
        key: SSH_USER,
        about: "The user that SSH logs in as; root by default",
        check: names::login,
    },
    KnownKey { key: POD_CIDR, about: "The address range of pods", check: network },
    KnownKey { key: SERVICE_CIDR, about: "The address range of services", check: network },
    KnownKey { key: PROXY_HTTP, about: "The proxy for HTTP", check: proxy },
    KnownKey { key: PROXY_HTTPS, about: "The proxy for HTTPS", check: proxy },
    KnownKey {
        key: PROXY_EXCLUDE,
        about: "Hosts to reach without the proxy, separated by commas",
        check: host_list,
    },
    KnownKey {
        key: SUBDOMAIN,
        about: "OpenShift: the default subdomain of routes",
        check: names::host_name,
    },
    KnownKey {
        key: CLUSTER_NAME,
        about: "OpenShift: the API's name inside the cluster",
        check: names::host_name,
    },
    KnownKey {
        key: PUBLIC_CLUSTER_NAME,
        about: "OpenShift: the API's name for its users",
        check: names::host_name,
    },
];

pub(crate) fn find(key: &str) -> Option<&'static KnownKey> {
    ALL.iter().find(|setting| setting.key == key)
}

fn network(text: &str) -> Checked<String> {
    match text.parse::<IpNet>() {
        Ok(range) if range == range.trunc() => Ok(range.to_string()),
        Ok(range) => refuse(
            "bad-network",
            text,
            "has host bits set",
            &format!("did you mean `{}`?", range.trunc()),
        ),
        Err(_) => {
            refuse("bad-network", text, "is not an address range", "write it as 10.244.0.0/16")
        }
    }
}

/// The message never repeats the URL, which may hold a password.
fn proxy(text: &str) -> Checked<String> {
    let authority = text.split_once("://").map_or(text, |(_, rest)| rest);
    let server = authority.rsplit('@').next().unwrap_or_default().trim_end_matches('/');
    if names::destination(server).is_ok()
        && !text.contains(|c: char| c.is_whitespace() || c.is_control())
    {
        return Ok(text.to_owned());
    }
    Err(Box::new(
        Finding::error("bad-proxy", "this is not a proxy's URL")
            .fix("write it as http://proxy.example.com:3128"),
    ))
}

fn host_list(text: &str) -> Checked<String> {
    let hosts: Vec<&str> = text.split([',', ' ', '\n']).filter(|host| !host.is_empty()).collect();
    match hosts
        .iter()
        .find(|host| !host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_*:/[]".contains(c)))
    {
        Some(odd) => refuse(
            "bad-proxy",
            odd,
            "is not a host, domain or range",
            "separate them with commas: .example.com,192.0.2.0/24",
        ),
        None => Ok(hosts.join(",")),
    }
}
