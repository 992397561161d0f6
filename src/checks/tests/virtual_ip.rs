//! The checks of a virtual address.

use super::*;

/// With this virtual address, and a network that carries the calls that `passes` lets through.
fn with_virtual_ip(address: &str, passes: fn(&VrrpCall) -> bool) -> Lab {
    let mut lab = Lab::new().set(&format!("kube_virtual_ip: {address}"));
    for (name, questions) in lab.questions() {
        let Some(asked) = questions.virtual_ip else { continue };
        lab.hosts.get_mut(&name).unwrap().inspection.virtual_ip = VirtualIpTrial {
            owners: Some(Vec::new()),
            has_listened: true,
            calls: asked.calls.iter().map(|call| (call.clone(), Some(passes(call)))).collect(),
        };
    }
    lab
}

#[test]
fn a_virtual_address_must_be_free_on_the_subnet_and_able_to_move() {
    let open = || with_virtual_ip("10.77.0.100", |_| true);
    open().gives(&[]);
    for elsewhere in ["10.77.1.100", "10.77.0.255", "10.77.0.0"] {
        with_virtual_ip(elsewhere, |_| true).gives(&["Error virtual-ip-subnet m1,m2,m3"]);
    }
    with_virtual_ip("10.77.0.100", |call| call.to != "m2").gives(&["Error vrrp-blocked m2"]);
    with_virtual_ip("10.77.0.100", |call| call.source.to_string() != "10.77.0.100")
        .gives(&["Error virtual-ip-filtered m1,m2,m3"]);

    let answered =
        || open().with("m2", |host| host.inspection.virtual_ip.owners = Some(vec!["02:00".into()]));
    answered().gives(&["Error virtual-ip-in-use "]);
    let ours = answered().with("m1", |host| {
        host.product("kubernetes", "installed");
        host.facts.products.get_mut("kubernetes").unwrap().set("virtual_ip", "10.77.0.100");
    });
    ours.gives_for("virtual-ip-in-use", &[]);
}

#[test]
fn vrrp_behind_a_firewall_that_will_be_opened_is_no_error() {
    with_virtual_ip("10.77.0.100", |call| call.to != "m2")
        .with("m2", |host| host.facts.firewall = Some(Firewall::Ufw))
        .gives_for("vrrp-blocked", &["Unknown vrrp-blocked m2"]);
}
