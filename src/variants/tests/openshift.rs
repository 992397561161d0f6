//! OpenShift 3.x.

use super::*;

#[test]
fn every_oc_is_given_the_flag_that_all_of_them_know() {
    let case = Case::new("origin", "3.11", SINGLE);
    assert_eq!(case.variant().access(&case.cluster).unwrap().kubeconfig_flag, "--config");
}

#[test]
fn openshift_playbooks_of_each_release() {
    for release in 1..=11 {
        let byo = if release <= 7 { "playbooks/byo" } else { "playbooks" };
        let scale = |part| format!("{byo}/openshift-{part}/scaleup.yml");
        let etcd = scale("etcd") + " g_master_hosts=[m1, m2, m3] g_new_master_hosts=[]";
        let install = match release {
            ..=7 => "playbooks/byo/config.yml",
            _ => "playbooks/prerequisites.yml && playbooks/deploy_cluster.yml",
        };
        let from =
            |first, playbooks: String| if release >= first { playbooks } else { "refused".into() };
        let upgrade = if release == 1 { "v3_1_minor".into() } else { format!("v3_{release}") };
        Case::new("origin", &format!("3.{release}"), THREE).gives(&[
            (Install, "", install),
            (AddMaster, "m3", &from(6, format!("{} && {etcd}", scale("master")))),
            (AddEtcd, "m3", &from(6, etcd)),
            (AddNodes, "n1", &scale("node")),
            (Balance, "", ""),
            (MoveEndpoint, "", "refused"),
            (Route, "", ""),
            (Leave, "n1", &from(5, String::new())),
            (Leave, "m2", "refused"),
            (LeaveDead, "n1", ""),
            (LeaveDead, "m2", "refused"),
            (Clean, "n1", "playbooks/adhoc/uninstall.yml -l n1"),
            (PrepareUpgrade, "", ""),
            (
                Upgrade,
                "",
                &format!("playbooks/byo/openshift-cluster/upgrades/{upgrade}/upgrade.yml"),
            ),
            (Uninstall, "", "playbooks/adhoc/uninstall.yml"),
        ]);
    }
}

#[test]
fn openshift_exceptions() {
    Case::new("openshift-enterprise", "3.0", SINGLE).gives(&[
        (Install, "", "playbooks/byo/config.yml"),
        (AddNodes, "n1", "refused"),
        (Upgrade, "", "playbooks/adhoc/upgrades/upgrade.yml"),
        (Uninstall, "", "refused"),
    ]);
    let from_first =
        Case { running: Some("1.0.0"), ..Case::new("atomic-enterprise", "3.1", SINGLE) };
    from_first.gives(&[(
        Upgrade,
        "",
        "playbooks/byo/openshift-cluster/upgrades/v3_0_to_v3_1/upgrade.yml",
    )]);
    Case { running: Some("1.9.1"), ..Case::new("origin", "3.10", SINGLE) }.gives(&[(
        Upgrade,
        "",
        "playbooks/openshift-master/openshift_node_group.yml && playbooks/byo/openshift-cluster/upgrades/v3_10/upgrade.yml",
    )]);
    Case::new("origin", "3.5", APART).gives(&[(
        AddMaster,
        "m2",
        "playbooks/byo/openshift-master/scaleup.yml",
    )]);
    let labelled = "[{connect_to: m1, roles: [master, node]}, {connect_to: n1, roles: node, node_labels: {zone: a}}]";
    let with_group = "playbooks/openshift-master/openshift_node_group.yml && playbooks/openshift-node/scaleup.yml";
    Case::new("origin", "3.11", labelled).gives(&[(AddNodes, "n1", with_group)]);
}

#[test]
fn each_openshift_release_gets_its_ansible() {
    let folder = checkout(&[("playbooks/README", "")]);
    for (version, range) in [
        ("3.1", ("1.9", "2.3")),
        ("3.6", ("2.2.2", "2.5")),
        ("3.7", ("2.3.2", "2.8")),
        ("3.10", ("2.4.3", "2.8")),
        ("3.11", ("2.5.7", "2.10")),
    ] {
        let toolchain =
            Case::new("origin", version, SINGLE).toolchain(Some(folder.path())).unwrap();
        assert_eq!(ansible(&toolchain), (range.0, Some(range.1)));
        assert_eq!(
            environment(&toolchain),
            [
                "ANSIBLE_ROLES_PATH=./roles",
                "ANSIBLE_CACHE_PLUGIN=jsonfile",
                "ANSIBLE_CACHE_PLUGIN_CONNECTION=/state/facts"
            ]
        );
        assert!(toolchain.pip.contains(&"pyOpenSSL<26".into()));
        assert!(toolchain.pythons.iter().all(|python| python.len() == "python3.9".len()));
        assert_eq!(toolchain.pythons == ["python2.7"], version.len() == "3.7".len());
    }
    let other = checkout(&[
        ("playbooks/README", ""),
        (".tito/packages/openshift-ansible", "3.9.104-1 ./\n"),
    ]);
    assert_eq!(
        Case::new("origin", "3.11", SINGLE).toolchain(Some(other.path())).unwrap_err().id,
        "playbooks-release"
    );
}
