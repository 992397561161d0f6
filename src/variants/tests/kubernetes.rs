//! The built-in variant.

use super::*;

#[test]
fn kubernetes_tasks() {
    let task = |hosts: &str, operation, names| {
        let case = Case::new("kubernetes", "1.34.3", hosts);
        let engine = case.variant().profile().engine.unwrap();
        engine
            .task_for(&case.job(operation, names))
            .map_or("refused".into(), |task| format!("{task:?}"))
    };
    for (operation, names, expected) in [
        (Install, "", "Some(Install { sets_routes: true })"),
        (AddMaster, "m3", "Some(Install { sets_routes: true })"),
        (AddEtcd, "m3", "refused"),
        (AddNodes, "n1 n2", "Some(Install { sets_routes: false })"),
        (Route, "m1 n1", "Some(Route)"),
        (Leave, "m2", "Some(LeaveEtcd(\"a1\"))"),
        (LeaveDead, "m2", "Some(LeaveEtcd(\"a1\"))"),
        (Leave, "n1", "None"),
        (Clean, "n1", "Some(Uninstall)"),
    ] {
        assert_eq!(task(THREE, operation, names), expected, "{operation:?}");
    }
    assert_eq!(task(&format!("{SINGLE}, kube_network: none"), Route, ""), "None");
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
