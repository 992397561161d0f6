//! The files of our own pod networks.

use std::net::IpAddr;

use minijinja::context;

use super::{fill, template};
use crate::config::names::Checked;
use crate::report::Finding;
use crate::variants::kubernetes::blueprint::variables::{MTU, VXLAN_PORT};
use crate::variants::kubernetes::blueprint::{HostBlueprint, pod_clients};
use crate::variants::kubernetes::host::POD_NETWORK;
use crate::variants::{PodRange, RenderedFile};

/// A CNI file that gives no network, for a node that has no pod range yet.
pub const EMPTY: &str = r#"{"cniVersion": "0.4.0", "name": "ooinstall", "plugins": []}"#;

/// What is known of all nodes.
pub struct PodPeers<'a> {
    pub ranges: &'a [PodRange],
    pub least_mtu: u32,
    pub aliases: Vec<IpAddr>,
}

pub fn files(host: HostBlueprint, peers: &PodPeers) -> Checked<Vec<RenderedFile>> {
    let name = host.name()?;
    let own = peers.ranges.iter().find(|peer| peer.node == name);
    let own = own.ok_or_else(|| Finding::error("not-ready", format!("{name} has no pod range")))?;
    let others = peers.ranges.iter().filter(|peer| peer.node != name);
    let routes: Vec<String> =
        others.map(|peer| format!("{} {}", peer.range, peer.address)).collect();

    let network = host.shared.network();
    let address = host.address()?;
    let headers = match network {
        "vxlan" if address.contains(':') => 70,
        "vxlan" => 50,
        _ => 0,
    };
    let own_mtu = host.text(MTU)?;
    let mtu = own_mtu.parse().unwrap_or(peers.least_mtu.saturating_sub(headers));
    let port = host.text(VXLAN_PORT)?;
    // Outside a tunnel, a node may send from any address that its interface has.
    let aliases = if network == "bridge" { &peers.aliases[..] } else { &[] };
    let clients = pod_clients::ranges(host.shared.cluster.vars());
    let range = own.range.to_string();
    let variables = [
        ("format", "2".to_owned()),
        ("network", network.to_owned()),
        ("pods", host.shared.pod_cidr()?),
        ("range", range.clone()),
        ("address", address),
        ("mtu", mtu.to_string()),
        ("port", port.clone()),
        ("tuning", format!("{port}/{own_mtu}")),
        ("clients", joined(&clients, "+")),
        ("aliases", joined(aliases, "\\ ")),
    ];
    let lines = variables.map(|(name, value)| match value.as_str() {
        "" => format!("{name}=''"),
        value => format!("{name}={value}"),
    });

    let cni = fill(template!("network.conflist.j2"), context! {mtu, range})?;
    let unit = template!("network.service").trim_end();
    Ok(vec![
        RenderedFile::public("/var/lib/ooinstall/network", lines.join("\n")),
        RenderedFile::public("/var/lib/ooinstall/routes", routes.join("\n")),
        RenderedFile::public("/var/lib/ooinstall/pod-network", POD_NETWORK.trim_end()),
        RenderedFile::public("/etc/systemd/system/ooinstall-network.service", unit),
        RenderedFile::public("/etc/cni/net.d/10-ooinstall.conflist", cni.trim_end()),
    ])
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
