//! Turning forwarding on, in a network namespace that gets its route from a router's advertisement.

mod common;

use common::{Outcome, Sandbox};

/// Advertises a default route of ten minutes to all nodes on `end0`.
const ROUTER: &str = "import socket
router = socket.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6)
router.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
advertisement = bytes([134, 0, 0, 0, 64, 0]) + (600).to_bytes(2, 'big') + bytes(8)
router.sendto(advertisement, ('ff02::1', 0, 0, socket.if_nametoindex('end0')))";

const HOST: &str = r#"set -euo pipefail
note() { echo "$*" >>journal; }
entries() { sed -n "s/^$1 //p" journal; }
changed() { :; }
put() { echo "$2" >"${1##*/}"; }
# The bridge's settings exist only once its module is loaded.
sysctl() { [[ $* == *net.bridge* ]] || command sysctl "$@"; }
touch journal
mount -t tmpfs tmpfs /run
ip netns add router
ip link add eth0.7 type veth peer name end0 netns router
ip link set eth0.7 up
ip -n router addr add fe80::1/64 dev end0 nodad
ip -n router link set end0 up
for _ in {1..100}; do
  ip netns exec router python3 router.py || true
  [[ -z $(ip -6 route show default) ]] || break
  sleep 0.1
done
"#;

#[test]
fn a_host_of_an_ipv6_cluster_keeps_the_route_that_its_router_gave_it() {
    if !common::has_root() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("router.py", ROUTER);
    let library = include_str!("../src/variants/kubernetes/host/lib-forwarding.sh");
    let script = format!(
        "{HOST}{library}
         enable_forwarding fd00::/56; enable_forwarding fd00::/56
         sysctl net.ipv6.conf.all.forwarding; ip -6 route show default; cat journal"
    );
    Outcome::of(sandbox.program("unshare").args(["--net", "--mount", "bash", "-c", &script]))
        .success()
        .prints("forwarding = 1")
        .prints("default via fe80::1 dev eth0.7 proto ra")
        .prints("sysctl net/ipv6/conf/eth0.7/accept_ra=1");
    let at_boot = sandbox.read("99-zz-ooinstall-accept-ra.conf");
    assert_eq!(at_boot, "net/ipv6/conf/eth0.7/accept_ra = 2\n");
}
