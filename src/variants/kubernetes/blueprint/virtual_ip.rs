//! What the config alone shows to be wrong with `kube_virtual_ip`. Preflight asks the network.

use std::net::{IpAddr, Ipv4Addr};

use super::variables::VIRTUAL_IP;
use crate::config::{Cluster, Level, Value};
use crate::report::Finding;
use crate::variants::WITHOUT_VIRTUAL_IP;

const ID: &str = "bad-virtual-ip";

pub(super) fn finding(cluster: &Cluster) -> Option<Finding> {
    let all = cluster.written();
    let mut written = all.iter().filter(|written| written.name == VIRTUAL_IP);
    if let Some(misplaced) = written.clone().find(|written| written.level != Level::Deployment) {
        let finding = refusal("holds for the whole cluster", "move it directly under `deployment`");
        return Some(finding.at(misplaced.span(&[])));
    }
    let written = written.next()?;
    if *written.value == Value::Null || written.value.as_str() == Some("") {
        return None;
    }
    let finding = match cluster.virtual_ip() {
        None => refusal(
            "must be a plain address",
            "write it as 192.0.2.100, with no name, port, subnet or Jinja",
        ),
        Some(IpAddr::V6(_)) => refusal("can only be an IPv4 address", WITHOUT_VIRTUAL_IP),
        Some(IpAddr::V4(address)) => unfit(cluster, address).or_else(|| rival(cluster))?,
    };
    Some(finding.at(written.span(&[])))
}

fn unfit(cluster: &Cluster, address: Ipv4Addr) -> Option<Finding> {
    const CHOOSE: &str = "choose a free address on the control plane's subnet";
    let is_special = address.is_loopback()
        || address.is_multicast()
        || address.is_unspecified()
        || address.is_broadcast();
    if is_special {
        return Some(refusal("is no address that a machine can have", CHOOSE));
    }
    let text = address.to_string();
    if let Some(host) = cluster.by_name().get(&text) {
        return Some(refusal(
            &format!("is the address of the host `{}`", host.connect_to()),
            CHOOSE,
        ));
    }
    for (what, range) in [("pod", cluster.pod_cidr()), ("service", cluster.service_cidr())] {
        if let Some(range) = range.filter(|range| range.contains(&IpAddr::V4(address))) {
            return Some(refusal(&format!("is inside the {what} range {range}"), CHOOSE));
        }
    }
    let is_ipv6 = cluster.masters().any(|master| master.address().is_some_and(|own| own.is_ipv6()));
    is_ipv6.then(|| refusal("needs control-plane hosts with IPv4 addresses", WITHOUT_VIRTUAL_IP))
}

/// Another address for the API that the config names.
fn rival(cluster: &Cluster) -> Option<Finding> {
    let endpoint = cluster.endpoint()?;
    // If that name led to the virtual address, the install would wait for one that comes after it.
    if endpoint.own_host().is_some() {
        return Some(refusal(
            "cannot be combined with `kube_api_host`",
            "remove `kube_api_host`; a DNS name for the virtual address goes into \
             `kubeadm_cluster_config: {apiServer: {certSANs: [...]}}`",
        ));
    }
    endpoint.has_balancer_host().then(|| {
        let message = "the API's address is the balancer's; the virtual address serves only clients that still name it";
        Finding::warning("two-addresses", message)
            .fix(format!("once they have moved, remove `{VIRTUAL_IP}`; or remove the balancer"))
    })
}

fn refusal(why: &str, fix: &str) -> Finding {
    Finding::error(ID, format!("`{VIRTUAL_IP}` {why}")).about(VIRTUAL_IP).fix(fix)
}
