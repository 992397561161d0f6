//! What each variant's script makes of a host's files, as its playbooks write them.

mod common;

use common::{Outcome, Sandbox};

/// Runs the script with the sandbox for a root folder. The kubelet's certificate is that of `node-7`.
fn detected(script: &str, certificate: &str, files: &[(&str, &str)]) -> Vec<String> {
    let sandbox = Sandbox::new();
    for (path, text) in files.iter().chain([&(certificate, "")]) {
        sandbox.write(path, text);
    }
    let request = "req -x509 -newkey ed25519 -nodes -keyout key -subj /O=system:nodes/CN=system:node:node-7 -out";
    Outcome::of(sandbox.program("openssl").args(request.split(' ')).arg(certificate)).success();
    let helpers =
        include_str!("../src/remote/probe/survey_root.sh").split_once("\nsay_node").unwrap().1;
    let script =
        format!("say_node{helpers}{script}").replace("/etc/", "etc/").replace("/var/", "var/");
    Outcome::of(sandbox.program("sh").args(["-c", &script]))
        .stdout
        .lines()
        .map(str::to_owned)
        .collect()
}

#[track_caller]
fn assert_has(lines: &[String], expected: &[&str]) {
    for line in expected {
        assert!(lines.iter().any(|found| found == line), "{line} is not in {lines:?}");
    }
}

const KUBELET: &str = "var/lib/kubelet/pki/kubelet-client-current.pem";
const KUBESPRAY: &str = include_str!("../src/variants/kubespray/detect.sh");

#[test]
fn a_kubespray_master_names_its_node_and_its_member() {
    let etcd = "ETCD_NAME=etcd3\nETCD_INITIAL_ADVERTISE_PEER_URLS=https://203.0.113.13:2380\n";
    let lines = detected(KUBESPRAY, KUBELET, &[("etc/etcd.env", etcd)]);
    assert_has(
        &lines,
        &["node=node-7", "member_name=etcd3", "member_url=https://203.0.113.13:2380"],
    );
}

#[test]
fn a_k3s_server_names_its_node_and_its_member() {
    let files = [
        ("var/lib/rancher/k3s/server/token", ""),
        ("var/lib/rancher/k3s/server/db/etcd/name", "node-7-1a2b3c4d"),
    ];
    let script = include_str!("../src/variants/k3s/detect.sh");
    let lines = detected(script, "var/lib/rancher/k3s/agent/client-kubelet.crt", &files);
    assert_has(&lines, &["node=node-7", "member_name=node-7-1a2b3c4d"]);
}

#[test]
fn an_openshift_balancer_names_only_the_masters_behind_it() {
    let haproxy = "backend atomic-openshift-api\n  server master0 192.0.2.1:8443 check\nbackend router\n  server infra0 192.0.2.5:443\n";
    let script = include_str!("../src/variants/openshift/detect.sh");
    assert_eq!(
        detected(script, "unused", &[("etc/haproxy/haproxy.cfg", haproxy)]),
        ["traces=yes", "backend=192.0.2.1:8443"]
    );
}

#[test]
fn a_node_of_plain_kubeadm_is_foreign() {
    for script in [include_str!("../src/variants/kubernetes/host/detect.sh"), KUBESPRAY] {
        assert_eq!(
            detected(script, KUBELET, &[("etc/kubernetes/kubelet.conf", "")]),
            ["foreign=yes"]
        );
    }
}

#[test]
fn a_master_shows_its_etcd_data_also_if_it_died_in_a_restore() {
    let manifest =
        "    - --data-dir=data\n    - --name=node-7\n    image: registry/etcd:3.5.16-0\n";
    for folder in ["etc/kubernetes/manifests", "var/lib/ooinstall/restore/manifests"] {
        let files = [
            ("etc/kubernetes/kubelet.conf", ""),
            ("var/lib/ooinstall/journal", "ran kubeadm\n"),
            ("var/lib/ooinstall/left-out", "why\n"),
            ("data/member/wal/0.wal", "AB"),
            (&format!("{folder}/etcd.yaml"), manifest),
        ];
        let lines =
            detected(include_str!("../src/variants/kubernetes/host/detect.sh"), KUBELET, &files);
        assert_has(
            &lines,
            &["member_name=node-7", "etcd_version=3.5.16-0", "etcd_log=4142", "etcd_left_out=yes"],
        );
    }
}

#[test]
fn an_openshift_master_names_its_ranges_in_either_form() {
    let script = include_str!("../src/variants/openshift/detect.sh");
    let listed = "  clusterNetworks:\n  - cidr: 10.4.0.0/14\n    hostSubnetLength: 9\n  - cidr: 10.8.0.0/14\n";
    for network in ["  clusterNetworkCIDR: 10.4.0.0/14\n", listed] {
        let config = format!("networkConfig:\n{network}  serviceNetworkCIDR: 172.30.0.0/16\n");
        let mut lines =
            detected(script, "unused", &[("etc/origin/master/master-config.yaml", &config)]);
        lines.retain(|line| line.contains("_cidr="));
        assert_eq!(lines, ["pod_cidr=10.4.0.0/14", "service_cidr=172.30.0.0/16"]);
    }
}
