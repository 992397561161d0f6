//! Whatever a host is asked to check can fail, and is then named.

use super::*;
use crate::simulation::world::Fault;

const LEASE_OF_AN_HOUR_AGO: &str = r#"{"items": [{
    "metadata": {"name": "w1"}, "spec": {"renewTime": "1970-01-01T00:00:00Z"}}]}"#;
const UNSTARTED_PROXY: &str = r#"{"items": [{
    "metadata": {"name": "kube-proxy", "namespace": "kube-system"},
    "spec": {"selector": {"matchLabels": {"k8s-app": "kube-proxy"}}},
    "status": {"desiredNumberScheduled": 2}}]}"#;

fn with_fault(
    host: &str,
    words: &'static str,
    answer: Result<&'static str, &'static str>,
) -> Operator {
    let operator = Operator::with_cluster("m1 w1");
    operator.world().machine_mut(host).fault = Some(Fault { words, answer });
    operator
}

#[test]
fn status_fails_on_each_bad_answer() {
    for (host, words, answer, expected) in [
        ("m1", "10259", Err("refused"), "its scheduler is not healthy"),
        ("m1", "10257", Err("refused"), "its controller manager is not healthy"),
        ("m1", "/serviceaccounts", Err("NotFound"), "has no service account yet"),
        ("m1", "/leases", Ok(LEASE_OF_AN_HOUR_AGO), "its kubelet has stopped reporting"),
        ("m1", "/daemonsets", Ok(UNSTARTED_PROXY), "kube-proxy has no pod yet on 2 nodes"),
        ("m1", "/services?", Ok(r#"{"items": []}"#), "the API has no Service"),
        ("m1", "proxy/healthz", Err("timed out"), "its kubelet cannot be reached"),
        ("m1", "crl2pkcs7", Ok("notAfter=Jan  1 00:00:00 2020 GMT"), "a certificate has expired"),
        ("w1", "python", Ok("no"), "the host has no Python"),
        ("w1", "connect 10.96", Ok("rejected"), "cannot reach the API's Service"),
        ("w1", "reverse", Ok("lost"), "cannot reach the cluster's DNS"),
    ] {
        with_fault(host, words, answer).run("status").fails().says(expected);
    }
}

#[test]
fn a_new_node_is_not_called_verified_if_any_packet_fails() {
    for (host, words, answer, expected) in [
        ("w2", "pod uid", Ok("no"), "the test pod has no process on this host"),
        ("w2", "listen 10.244", Ok("it is taken"), "could not send test traffic"),
        ("w2", "connect 10.244", Ok("lost"), "cannot reach a pod on m1.sim.test"),
        ("m1", "connect 10.244", Ok("lost"), "cannot reach a pod on w2.sim.test"),
        ("w2", "full_size", Ok("too-large 1270 1450"), "kube_network_mtu: 1270"),
        ("w2", "connect 10.96", Ok("lost"), "cannot reach the API's Service"),
        ("w2", "resolve 10.96", Ok("wrong-answer"), "a wrong answer from the cluster's DNS"),
        ("m1", "ooinstall.io%2Ftest", Err("timed out"), "the test pods cannot be listed"),
        ("m1", "activeDeadlineSeconds", Err("forbidden"), "the test pods cannot be made"),
    ] {
        let said = with_fault(host, words, answer).run("scaleup w2.sim.test");
        said.fails().says(expected).never_says("and verified");
    }
}

#[test]
fn settings_that_kubeadm_rejects_reach_no_host() {
    let operator = with_fault("w1", "CheckSettings", Err("unknown field"));
    add(&operator, "kubelet_config: {maxPods: 9}");
    assert_eq!(operator.run("apply").fails().says("unknown field").changes(), "");
}

#[test]
fn a_failed_download_stops_an_upgrade_before_any_host_is_drained() {
    for words in ["Download", "FetchEtcd"] {
        let operator = with_fault("m1", words, Err("not found"));
        operator.world().machine_mut("m1").etcd_version = Some("3.5.21".into());
        let said = operator.run(&format!("upgrade --to {NEW}")).fails().says("not found");
        assert!(
            !said.changes().contains("drain") && !said.changes().contains("upgrade"),
            "{said:?}"
        );
    }
}

#[test]
fn a_certificate_that_is_not_signed_or_not_served_fails_the_renewal() {
    for (host, words) in
        [("w1", "RequestCertificate"), ("m1", "SignCertificate"), ("m1", "ProveCertificates")]
    {
        let operator = with_fault(host, words, Err("no"));
        operator.world().machine_mut("w1").has_expired_kubelet = true;
        operator.run("renew-certs").fails().says("error[not-renewed]");
    }
}

#[test]
fn a_restore_with_no_room_or_unreadable_data_stops_nothing() {
    for words in ["ReceiveSnapshot", "StageSnapshot"] {
        let operator = with_fault("m1", words, Err("no space left"));
        let restore = back_up(&operator);
        assert_eq!(operator.run(&restore).fails().says("no space left").changes(), "");
    }
}

#[test]
fn a_snapshot_that_does_not_show_this_clusters_authority_is_refused() {
    let operator = with_fault("m1", "RecognisesSnapshot", Ok("no"));
    let restore = "restore m1.sim.test:/var/backups/ooinstall/etcd-1.db";
    operator.run(restore).refuses("unproven-snapshot");
    operator.run(&format!("{restore} --skip-check unproven-snapshot")).succeeds();
}

#[test]
fn an_etcd_is_not_replaced_once_another_member_is_down() {
    let operator = Operator::with_cluster(THREE_MASTERS);
    for master in ["m1", "m2", "m3"] {
        operator.world().machine_mut(master).etcd_version = Some("3.5.21".into());
    }
    operator.world().after("snapshot", |world| world.machine_mut("m3").recovery.is_stopped = true);
    let said = operator.run(&format!("upgrade --to {NEW}")).fails().says("error[quorum]");
    assert_eq!(said.changes(), "snapshot m1");
}
