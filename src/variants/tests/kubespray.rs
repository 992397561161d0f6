//! Kubespray.

use super::*;

#[test]
fn only_an_older_kubespray_is_trusted_to_map_the_balancers_name() {
    for (version, is_trusted) in [("1.32.8", true), ("1.33.5", false)] {
        let Case { cluster, registry, .. } = Case::new("kubespray", version, SINGLE);
        let needs = registry.find("kubespray").unwrap().requirements(&cluster, &cluster.hosts()[0]);
        assert_eq!(needs.maps_api_name, is_trusted);
    }
}

#[test]
fn kubespray_playbooks() {
    let relist = "upgrade-cluster.yml --become -l etcd,kube_control_plane";
    let dead = "skip_confirmation=true reset_nodes=false allow_ungraceful_removal=true";
    Case::new("kubespray", "1.35.4", THREE).gives(&[
        (Install, "", "cluster.yml --become"),
        (AddMaster, "m3", &format!("cluster.yml --become && {relist}")),
        (AddMaster, "m1", "refused"),
        (AddNodes, "n1 n2", "playbooks/facts.yml --become && scale.yml --become -l n1,n2"),
        (Balance, "", ""),
        (MoveEndpoint, "", "refused"),
        (Route, "", ""),
        (Leave, "n1", ""),
        (Leave, "m2", "remove-node.yml --become node=m2 skip_confirmation=true"),
        (Leave, "m1", "refused"),
        (LeaveDead, "n1", &format!("remove-node.yml --become node=n1 {dead}")),
        (LeaveDead, "m1", "refused"),
        (Regroup, "", "cluster.yml --become"),
        (Clean, "m2", r#"reset.yml --become -l m2 reset_confirmation="yes""#),
        (Clean, "n1 n2", r#"remove-node.yml --become node="n1,n2" skip_confirmation=true"#),
        (PrepareUpgrade, "", ""),
        (Upgrade, "", "upgrade-cluster.yml --become"),
        (Uninstall, "", r#"reset.yml --become reset_confirmation="yes""#),
    ]);
    Case::new("kubespray", "1.35.4", APART).gives(&[
        (AddMaster, "m2", "cluster.yml --become"),
        (
            AddEtcd,
            "e3",
            &format!("playbooks/facts.yml --become && cluster.yml --become -l etcd,kube_control_plane && {relist}"),
        ),
        (Leave, "e1", "refused"),
        (
            LeaveDead,
            "e3",
            &format!(r#"remove-node.yml --become node=e3 {dead} etcd_peer_url="https://192.0.2.3:2380""#),
        ),
    ]);
    let between =
        Case::new("kubespray", "1.35.4", &format!("{TWO}, etcd_deployment_type: kubeadm"));
    between.gives(&[(AddMaster, "m2", "cluster.yml --become ignore_assert_errors=true")]);
}

#[test]
fn kubespray_is_run_as_its_checkout_asks() {
    let folder = checkout(&[
        ("cluster.yml", ""),
        ("requirements.txt", "ansible==10.7.0\n# a remark\nnetaddr==1.3.0  # another\n"),
        (
            "playbooks/ansible_version.yml",
            "    minimal_ansible_version: 2.17.3\n    maximal_ansible_version: 2.18.0\n",
        ),
        (
            "roles/kubespray_defaults/vars/main/checksums.yml",
            "crictl_checksums:\n  amd64:\n    1.35.4: x\nkubelet_checksums:\n  amd64:\n    1.33.5: x\n    1.31.4: x\nother:\n    1.35.4: x\n",
        ),
    ]);
    let of = |version| Case::new("kubespray", version, SINGLE).toolchain(Some(folder.path()));
    let toolchain = of("1.33.5").unwrap();
    assert_eq!(ansible(&toolchain), ("2.17.3", Some("2.18.0")));
    assert_eq!(toolchain.pip, ["ansible==10.7.0", "netaddr==1.3.0"]);
    assert_eq!(
        environment(&toolchain),
        [
            "ANSIBLE_ROLES_PATH=./roles",
            "ANSIBLE_LIBRARY=./library",
            "ANSIBLE_SSH_ARGS=-o ControlMaster=auto -o ControlPersist=30m",
            "ANSIBLE_CACHE_PLUGIN=jsonfile",
            "ANSIBLE_CACHE_PLUGIN_CONNECTION=/state/facts",
        ]
    );
    for (version, fix) in [
        ("1.35.4", "from 1.31.4 to 1.33.5"),
        ("1.35.4", "release-2.31"),
        ("v1.31.4", "variant_version: 1.31.4"),
    ] {
        let refusal = of(version).unwrap_err();
        assert_eq!(refusal.id, "playbooks-release");
        assert!(refusal.fix.unwrap().contains(fix), "{fix}");
    }
}
