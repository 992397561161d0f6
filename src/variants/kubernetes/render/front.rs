//! The files of the ways to the API: the balancers and the virtual address.

use std::net::Ipv4Addr;

use minijinja::context;

use super::{fill, template};
use crate::config::names::{self, Checked};
use crate::variants::RenderedFile;
use crate::variants::kubernetes::blueprint::{Blueprint, HostBlueprint};

pub fn balancer(shared: Blueprint) -> Checked<RenderedFile> {
    let port = shared.api_port()?;
    let has_ipv6 = shared.api_host()?.contains(':')
        || shared.cluster.masters().any(|master| master.address().is_some_and(|own| own.is_ipv6()));
    let bind = if has_ipv6 { format!(":::{port} v4v6") } else { format!(":{port}") };
    let text = haproxy(shared, &bind, "/run/haproxy-admin.sock")?;
    Ok(RenderedFile::public("/etc/haproxy/haproxy.cfg", text))
}

/// None if the cluster has no local balancers.
pub fn local_balancer(shared: Blueprint) -> Checked<Vec<RenderedFile>> {
    if !shared.cluster.has_local_balancers() {
        return Ok(Vec::new());
    }
    let text = haproxy(shared, &shared.endpoint()?, "/run/ooinstall-balancer/admin.sock")?;
    let unit = template!("local-balancer.service").trim_end();
    Ok(vec![
        RenderedFile::public("/etc/ooinstall/balancer.cfg", text),
        RenderedFile::public("/etc/systemd/system/ooinstall-balancer.service", unit),
    ])
}

fn haproxy(shared: Blueprint, bind: &str, socket: &str) -> Checked<String> {
    let port = shared.api_port()?;
    let mut servers = Vec::new();
    for master in shared.cluster.masters().map(|master| shared.host(master)) {
        servers.push(format!("{} {}:{port}", master.name()?, names::in_url(&master.address()?)));
    }
    fill(template!("haproxy.cfg.j2"), context! {bind, socket, servers})
}

pub fn keepalived(
    host: HostBlueprint,
    address: Ipv4Addr,
    interface: &str,
) -> Checked<Vec<RenderedFile>> {
    let shared = host.shared;
    let own = host.address()?;
    let masters = shared.cluster.masters().map(|master| shared.host(master).address());
    let mut masters: Vec<String> = masters.collect::<Checked<_>>()?;
    masters.sort();
    let rank = masters.iter().position(|master| *master == own).unwrap_or_default();
    let values = context! {
        virtual_ip => address.to_string(),
        router_id => address.octets()[3] % 255 + 1,
        priority => 250_usize.saturating_sub(40 * rank).max(1),
        port => shared.api_port()?,
        masters,
        own,
        interface,
    };
    let config = fill(template!("keepalived.conf.j2"), values.clone())?;
    let unit = fill(template!("keepalived.service.j2"), values)?;
    Ok(vec![
        RenderedFile::public("/etc/ooinstall/virtual-ip.conf", config),
        RenderedFile::public("/etc/systemd/system/ooinstall-virtual-ip.service", unit),
    ])
}
