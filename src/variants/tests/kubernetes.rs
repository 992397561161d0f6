//! The built-in variant.

use super::*;

#[test]
fn kubernetes_playbooks() {
    Case::new("kubernetes", "1.34.3", THREE).gives(&[
        (Install, "", "install.yml kube_lead=m1"),
        (AddMaster, "m3", "install.yml -l m3 kube_lead=m1"),
        (AddEtcd, "m3", "refused"),
        (AddNodes, "n1 n2", "install.yml -l n1,n2 kube_lead=m1"),
        (Balance, "n2", "balancer.yml -l n2 kube_lead=m1"),
        (MoveEndpoint, "m1 n1", "endpoint.yml -l m1,n1 kube_lead=m1"),
        (Route, "m1 n1", "network.yml -l m1,n1 kube_lead=m1"),
        (Leave, "m2", "leave-etcd.yml -l m1 kube_lead=m1 kube_leaving_member=a1"),
        (LeaveDead, "m2", "leave-etcd.yml -l m1 kube_lead=m1 kube_leaving_member=a1"),
        (Leave, "n1", ""),
        (Clean, "n1", "uninstall.yml -l n1 kube_lead=m1"),
        (PrepareUpgrade, "m1 n1", "upgrade-prepare.yml -l m1,n1 kube_lead=m1"),
        (Upgrade, "m2", "upgrade.yml -l m2 kube_lead=m1"),
        (Uninstall, "", "uninstall.yml kube_lead=m1"),
    ]);
    Case::new("kubernetes", "1.34.3", &format!("{SINGLE}, kube_network: none"))
        .gives(&[(Route, "", "")]);
}

#[test]
fn a_preset_brings_its_ports() {
    for (network, tunnel, other) in
        [("flannel", 8472, 8081), ("calico", 4789, 5473), ("cilium", 8472, 4240)]
    {
        let case = Case::new("kubernetes", "1.34.3", &format!("{SINGLE}, kube_network: {network}"));
        let needs = crate::variants::kubernetes::Kubernetes
            .requirements(&case.cluster, &case.cluster.hosts()[0]);
        assert_eq!(needs.tunnel().map(|port| port.number), Some(tunnel));
        assert!(needs.ports.iter().any(|port| port.number == other && !port.is_udp));
    }
}

#[test]
fn kubernetes_brings_its_own_playbooks() {
    let toolchain = Case::new("kubernetes", "1.34.3", SINGLE).toolchain(None).unwrap();
    assert_eq!(toolchain.folder, Path::new("/state/playbooks"));
    assert!(toolchain.files.iter().any(|(path, _)| *path == Path::new("install.yml")));
    assert_eq!(
        environment(&toolchain),
        ["ANSIBLE_PIPELINING=true", "ANSIBLE_PYTHON_INTERPRETER=auto_silent"]
    );
}
