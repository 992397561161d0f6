//! What Kubespray, k3s-ansible and OpenShift ask of a host.

use super::*;
use crate::observed::{Mark, Stage};

#[test]
fn openshift_sizes_are_advice_that_its_own_variables_change() {
    let small = || origin().with("m1", |host| host.facts.memory_bytes = Some(7 << 30));
    small().gives_for("memory", &["Warning memory m1"]);
    small().set("openshift_check_min_host_memory_gb: 8").gives_for("memory", &[]);
    small()
        .set("openshift_disable_check: docker_storage, memory_availability")
        .gives_for("memory", &[]);
    small().set("openshift_disable_check: [memory_availability]").gives_for("memory", &[]);
}

#[test]
fn a_port_that_the_playbooks_will_open_is_only_a_warning() {
    let lab = origin()
        .set("openshift_master_api_port: 6443")
        .with("w1", |host| host.call(Some(Outcome::Unreachable)));
    lab.gives_for("port-blocked", &["Warning port-blocked m2"]);
}

#[test]
fn openshift_from_3_10_wants_a_machine_to_have_its_full_name() {
    let short = || origin().with("w1", |host| host.facts.fqdn = Some("w1.example.com".into()));
    let warned = |lab: Lab| lab.findings().contains(&"Warning hostname-short w1".to_owned());
    assert!(warned(short()));
    assert!(!warned(short().edit("3.11", "3.9")));
    assert!(!warned(short().with("w1", |host| host.facts.hostname = host.facts.fqdn.clone())));
}

fn of_family(variant: &str) -> Lab {
    Lab::new().edit("kubernetes", variant).edit("    - {connect_to: lb, roles: master_lb}\n", "")
}

#[test]
fn a_name_that_sudo_would_wait_for_under_kubespray_is_warned_of() {
    let unresolved = |lab: Lab| {
        lab.with("w1", |host| {
            host.facts.logs_in_as_root = false;
            host.inspection.resolved.insert("w1".into(), Vec::new());
        })
    };
    let is_warned = |lab| {
        let mut lab = unresolved(lab);
        lab.joining = vec!["w1"];
        lab.findings().contains(&"Warning hostname-unresolved w1".to_owned())
    };
    assert!(is_warned(of_family("kubespray")));
    assert!(!is_warned(of_family("kubespray").set("resolvconf_mode: none")));
    assert!(!is_warned(of_family("k3s")));
}

/// Nothing answers the calls to this address.
fn without(address: &str, mut lab: Lab) -> Lab {
    for (name, questions) in lab.questions() {
        let calls = questions.calls.into_iter().filter(|call| call.address.to_string() == address);
        lab.hosts.get_mut(&name).unwrap().inspection.calls =
            calls.map(|call| (call, Some(Outcome::Unreachable))).collect();
    }
    lab
}

#[test]
fn an_api_address_of_the_users_is_called() {
    let k3s = || without("192.0.2.111", of_family("k3s").set("api_endpoint: 192.0.2.111"));
    k3s().gives_for("api-address", &["Warning api-address m1,m2,m3,w1"]);
    let mut growing = k3s().with("m1", |host| host.product("k3s", "installed"));
    growing.joining = vec!["w1"];
    let running = || k3s().with("m1", |host| host.product("k3s", "installed"));
    running().gives_for("api-address", &["Error api-address m1,m2,m3,w1"]);
    let mark = Mark { cluster: None, name: None, stage: Stage::Joining };
    let resumed = running().with("m1", |host| host.facts.mark = Some(mark.clone()));
    resumed.gives_for("api-address", &["Warning api-address m1,m2,m3,w1"]);
    growing.gives_for("api-address", &["Error api-address w1"]);
    let kubespray = of_family("kubespray").set("loadbalancer_apiserver: {address: 192.0.2.111}");
    without("192.0.2.111", kubespray)
        .gives_for("api-address", &["Warning api-address m1,m2,m3,w1"]);
}

#[test]
fn kubesprays_access_address_is_called_also_by_its_own_host() {
    let lab = of_family("kubespray").edit("'m[1:3]',", "m1, access_ip: 192.0.2.111,");
    let lab = without("192.0.2.111", lab);
    let ports = |name: &str| {
        let calls = lab.hosts[name].inspection.calls.iter();
        calls.map(|(call, _)| call.socket.port).collect::<Vec<_>>()
    };
    assert_eq!((ports("m1"), ports("w1")), (vec![2379, 2380, 6443], vec![6443]));
    lab.gives_for("port-blocked", &["Error port-blocked m1"; 3]);
}

#[test]
fn the_download_that_k3s_ansible_makes_without_the_proxy_is_tried_without_it() {
    let proxied = |lab: Lab| lab.set("proxy_https: http://proxy.example.com:3128");
    let has_proxy =
        |lab: &Lab| !lab.questions()["w1"].download.as_ref().unwrap().environment.is_empty();
    let k3s = proxied(of_family("k3s"));
    assert!(has_proxy(&proxied(Lab::new())) && !has_proxy(&k3s));
    k3s.with("w1", |host| host.inspection.download = Some(Err("no route".into())))
        .gives_for("mirror", &["Error mirror w1"]);
}
