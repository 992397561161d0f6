//! The exact playbooks, arguments and environment of every operation of every variant.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::Operation::*;
use super::{Job, Operation, Playbook, Registry, Toolchain, Variant, Workspace};
use crate::config::{Cluster, ConfigFile, SideLink, emit};
use crate::inventory::Format;
use crate::report::Finding;

const SINGLE: &str =
    "[{connect_to: m1, roles: [master, node]}, {connect_to: 'n[1:2]', roles: node}]";
const THREE: &str =
    "[{connect_to: 'm[1:3]', roles: [master, node]}, {connect_to: 'n[1:2]', roles: node}]";
const TWO: &str = "[{connect_to: 'm[1:2]', roles: [master, node]}]";
const APART: &str = "[{connect_to: 'm[1:2]', roles: master}, {connect_to: 'e[1:2]', roles: etcd}, \
                     {connect_to: e3, ip: 192.0.2.3, roles: etcd}]";

struct Case {
    registry: Registry,
    cluster: Cluster,
    lead: usize,
    running: Option<&'static str>,
}

impl Case {
    /// `hosts` may be followed by more keys of `deployment`.
    fn new(variant: &str, version: &str, hosts: &str) -> Self {
        let text = format!(
            "{{version: v2, variant: {variant}, variant_version: {version}, deployment: {{hosts: {hosts}}}}}"
        );
        let registry = Registry::new(Vec::new());
        let cluster =
            registry.resolve(ConfigFile::from_text(Path::new("c.yml"), text).config).cluster;
        assert!(!cluster.version().is_empty() && !cluster.hosts().is_empty());
        Self { registry, cluster, lead: 0, running: None }
    }

    fn variant(&self) -> &dyn Variant {
        self.registry.find(self.cluster.config().variant.as_deref().unwrap()).unwrap()
    }

    fn job(&self, operation: Operation, names: &str) -> Job<'_> {
        let is_named = |name| names.is_empty() || names.split(' ').any(|named| named == name);
        let mut job = Job {
            operation,
            cluster: &self.cluster,
            hosts: self.cluster.hosts().iter().filter(|host| is_named(host.connect_to())).collect(),
            lead: &self.cluster.hosts()[self.lead],
            running_version: self.running.map(str::to_owned),
            member: None,
            meets_firewalld: false,
        };
        if let [host] = job.hosts[..]
            && host.is_etcd_member(self.cluster.topology())
        {
            let peer_url = format!("https://{}:2380", host.ip().unwrap_or(host.connect_to()));
            job.member = Some(super::LeavingMember { id: "a1".into(), peer_url });
        }
        job
    }

    /// The playbooks, joined by ` && `; or `refused`.
    fn run(&self, operation: Operation, names: &str) -> String {
        match self.variant().playbooks(&self.job(operation, names)) {
            Ok(playbooks) => playbooks.iter().map(spelled).collect::<Vec<_>>().join(" && "),
            Err(error) => {
                assert_eq!(error.downcast::<Finding>().unwrap().id, "unsupported");
                "refused".into()
            }
        }
    }

    #[track_caller]
    fn gives(&self, table: &[(Operation, &str, &str)]) {
        for (operation, hosts, expected) in table {
            assert_eq!(
                self.run(*operation, hosts),
                *expected,
                "{operation:?} {hosts} in {}",
                self.cluster.version()
            );
        }
    }

    fn toolchain(&self, checkout: Option<&Path>) -> Result<Toolchain, Box<Finding>> {
        let workspace = Workspace { checkout, state: Path::new("/state") };
        self.variant()
            .toolchain(&self.cluster, &workspace)
            .map_err(|error| Box::new(error.downcast().unwrap()))
    }
}

fn spelled(playbook: &Playbook) -> String {
    let limit = (!playbook.limit.is_empty()).then(|| format!("-l {}", playbook.limit.join(",")));
    let vars = playbook.vars.iter().map(|(name, value)| format!("{name}={}", emit::inline(value)));
    let words: Vec<_> = [playbook.file.clone()]
        .into_iter()
        .chain(playbook.args.clone())
        .chain(limit)
        .chain(vars)
        .collect();
    words.join(" ")
}

fn checkout(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn environment(toolchain: &Toolchain) -> Vec<String> {
    let folder = toolchain.folder.to_str().unwrap();
    toolchain
        .env
        .iter()
        .map(|(name, value)| format!("{name}={}", value.replace(folder, ".")))
        .collect()
}

fn ansible(toolchain: &Toolchain) -> (&str, Option<&str>) {
    (&toolchain.oldest_ansible, toolchain.ansible_below.as_deref())
}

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
        let needs =
            super::kubernetes::Kubernetes.requirements(&case.cluster, &case.cluster.hosts()[0]);
        assert_eq!(needs.tunnel().map(|port| port.number), Some(tunnel));
        assert!(needs.ports.iter().any(|port| port.number == other && !port.is_udp));
    }
}

#[test]
fn k3s_users_reach_the_api_at_their_own_endpoint() {
    let case =
        Case::new("k3s", "v1.34.3+k3s1", &format!("{SINGLE}, api_endpoint: api.example.com"));
    assert_eq!(case.cluster.endpoint().unwrap().public_url(), "https://api.example.com:6443");
}

#[test]
fn a_balancer_of_the_users_has_its_own_address_and_port() {
    let balancer = "loadbalancer_apiserver: {address: 192.0.2.9, port: 8383}";
    let named = format!("{balancer}, apiserver_loadbalancer_domain_name: api.example.com");
    let moved = "api_port: 7443, extra_server_args: --https-listen-port 7443";
    for (variant, settings, url, is_verified, listener) in [
        ("kubespray", balancer, "192.0.2.9:8383", true, 6443),
        ("kubespray", &named, "api.example.com:8383", true, 6443),
        ("kubespray", "kube_apiserver_port: 8443", "m1:8443", false, 8443),
        ("k3s", "api_endpoint: api.example.com, api_port: 443", "api.example.com:443", true, 6443),
        ("k3s", "api_endpoint: m1", "m1:6443", false, 6443),
        ("k3s", moved, "m1:7443", false, 7443),
    ] {
        let case = Case::new(variant, "1.34.3", &format!("{SINGLE}, {settings}"));
        let (cluster, endpoint) = (&case.cluster, case.cluster.endpoint().unwrap());
        let url = format!("https://{url}");
        assert_eq!((endpoint.url(), endpoint.public_url()), (Some(url.clone()), url));
        assert_eq!(endpoint.is_balanced(), is_verified, "{settings}");
        let asked = case.variant().access(cluster).unwrap().own_port.unwrap_or(cluster.api_port());
        let ports = case.variant().requirements(cluster, &cluster.hosts()[0]).ports;
        let tested = ports.iter().find(|port| port.purpose == "the API").unwrap().number;
        assert_eq!([asked, tested], [listener; 2], "{settings}");
    }
}

#[test]
fn k3s_tells_builds_apart_and_evicts_nothing_from_a_running_server() {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let case = Case::new("k3s", "v1.34.3+k3s2", SINGLE);
    let reported = ["1.34.3+k3s1", "1.34.3+k3s2", "1.34.3+k3s10", "1.33.4+k3s3", "1.34.3"];
    let builds = reported.map(|version| case.cluster.rules().compare_build(version));
    assert_eq!(builds, [Less, Equal, Greater, Equal, Equal]);
    let taint = case.variant().access(&case.cluster).unwrap().master_taint;
    assert_eq!(taint, Some("CriticalAddonsOnly=true:NoSchedule"));
}

#[test]
fn only_an_older_kubespray_is_trusted_to_map_the_balancers_name() {
    for (version, is_trusted) in [("1.32.8", true), ("1.33.5", false)] {
        let Case { cluster, registry, .. } = Case::new("kubespray", version, SINGLE);
        let needs = registry.find("kubespray").unwrap().requirements(&cluster, &cluster.hosts()[0]);
        assert_eq!(needs.maps_api_name, is_trusted);
    }
}

#[test]
fn what_upstream_does_beyond_its_job_is_said() {
    for (variant, version, operation, words) in [
        ("kubespray", "1.34.3", Uninstall, "~/.kube"),
        ("kubespray", "1.34.3", Clean, "~/.kube"),
        ("kubespray", "1.34.3", Upgrade, "evicts"),
        ("origin", "3.11", Uninstall, "~/.kube"),
    ] {
        let case = Case::new(variant, version, SINGLE);
        let playbooks = case.variant().playbooks(&case.job(operation, "n1")).unwrap();
        assert!(playbooks[0].caution.unwrap().contains(words), "{variant} {operation:?}");
    }
}

#[test]
fn every_oc_is_given_the_flag_that_all_of_them_know() {
    let case = Case::new("origin", "3.11", SINGLE);
    assert_eq!(case.variant().access(&case.cluster).unwrap().kubeconfig_flag, "--config");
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

#[test]
fn k3s_playbooks() {
    let site = |args: &str| format!("playbooks/site.yml {args}kubectl_installed={{rc: 1}}");
    Case::new("k3s", "1.34.3", THREE).gives(&[
        (Install, "", &site("--forks=1 ")),
        (AddMaster, "m3", &site("--forks=1 -l m3 ")),
        (AddMaster, "m1", "refused"),
        (AddEtcd, "m3", "refused"),
        (AddNodes, "n1 n2", &site("-l n1,n2 ")),
        (Balance, "", ""),
        (MoveEndpoint, "", "refused"),
        (Route, "", ""),
        (Leave, "m2", ""),
        (LeaveDead, "m1", ""),
        (Clean, "m2", "playbooks/reset.yml -l m2"),
        (Regroup, "", &site("--forks=1 ")),
        (PrepareUpgrade, "", ""),
        (Upgrade, "", "playbooks/upgrade.yml"),
        (Uninstall, "", "playbooks/reset.yml"),
    ]);
    Case::new("k3s", "1.34.3", SINGLE).gives(&[(Install, "", &site(""))]);
    Case::new("k3s", "1.34.3", TWO).gives(&[(AddMaster, "m2", &site("--forks=1 -l m1,m2 "))]);
    Case::new("k3s", "1.34.3", &format!("{SINGLE}, kubeconfig: /k")).gives(&[(
        Install,
        "",
        "playbooks/site.yml",
    )]);
}

#[test]
fn k3s_visits_every_host_when_it_must_open_firewalld_between_them() {
    for (settings, limit) in [("", &[][..]), (", manage_firewall: false", &["n2"])] {
        let case = Case::new("k3s", "1.34.3", &format!("{SINGLE}{settings}"));
        let job = Job { meets_firewalld: true, ..case.job(AddNodes, "n2") };
        assert_eq!(case.variant().playbooks(&job).unwrap()[0].limit, limit);
    }
}

#[test]
fn k3s_hosts_remember_only_the_server_that_they_joined_through() {
    for (settings, expected) in [("", [true, false]), (", api_endpoint: api", [false; 2])] {
        let case = Case::new("k3s", "1.34.3", &format!("{THREE}{settings}"));
        let is_remembered = case.variant().profile().is_remembered;
        assert_eq!(
            [0, 1].map(|at| is_remembered(&case.cluster, &case.cluster.hosts()[at])),
            expected
        );
    }
}

#[test]
fn k3s_is_told_of_a_second_interface() {
    for (settings, flags) in [
        ("", "--node-ip 192.0.2.1 --flannel-iface eth1"),
        (", extra_agent_args: --flannel-iface wg0", "--flannel-iface wg0 --node-ip 192.0.2.1"),
    ] {
        let case = Case::new("k3s", "1.34.3", &format!("{SINGLE}{settings}"));
        let link = SideLink { address: "192.0.2.1".into(), interface: "eth1".into() };
        let cluster = case.cluster.with_hosts(|hosts| hosts[1].side_link = Some(link));
        let inventory = case.variant().inventory(&cluster, &[]).render(Format::Yaml, "").unwrap();
        assert!(inventory.contains(flags), "{inventory}");
    }
}

#[test]
fn a_k3s_reset_spares_the_operators_kubeconfig() {
    let case = Case::new(
        "k3s",
        "1.34.3",
        "[{connect_to: localhost, roles: master}, {connect_to: n1, roles: node}]",
    );
    case.gives(&[(
        Uninstall,
        "",
        "playbooks/reset.yml -l n1 && playbooks/reset.yml -l localhost ansible_user=nobody",
    )]);
}

#[test]
fn k3s_is_run_as_its_checkout_asks() {
    let folder = checkout(&[
        ("playbooks/site.yml", ""),
        ("meta/runtime.yml", "requires_ansible: \">=2.16.0\"\n"),
    ]);
    let toolchain = Case::new("k3s", "1.34.3", SINGLE).toolchain(Some(folder.path())).unwrap();
    assert_eq!(ansible(&toolchain), ("2.16.0", None));
    assert_eq!(toolchain.cluster_secret, Some(("token", "/var/lib/rancher/k3s/server/token")));
    assert_eq!(environment(&toolchain), ["ANSIBLE_ROLES_PATH=./roles"]);
    let with_token =
        Case::new("k3s", "1.34.3", &format!("{SINGLE}, extra_server_args: --token=own"));
    assert_eq!(with_token.toolchain(Some(folder.path())).unwrap().cluster_secret, None);
}

#[test]
fn a_blank_first_master_never_founds_a_second_cluster() {
    for (variant, version) in [("kubespray", "1.35.4"), ("k3s", "1.34.3")] {
        Case { lead: 1, ..Case::new(variant, version, THREE) }.gives(&[(Install, "", "refused")]);
    }
}

#[test]
fn a_missing_checkout_is_refused_with_the_way_to_get_one() {
    let empty = checkout(&[]);
    for (variant, version, clone) in [
        ("kubespray", "1.34.3", "release-2.30 https://github.com/kubernetes-sigs/kubespray"),
        ("kubespray", "v1.30.4", "release-2.26 https://github.com/kubernetes-sigs/kubespray"),
        ("kubespray", "1.30.4", "release-2.28 https://github.com/kubernetes-sigs/kubespray"),
        ("k3s", "1.34.3", "1.2.2 https://github.com/k3s-io/k3s-ansible"),
        ("origin", "3.4", "release-1.4 https://github.com/openshift/openshift-ansible"),
        ("origin", "3.10", "release-3.10 https://github.com/openshift/openshift-ansible"),
    ] {
        let refusal =
            Case::new(variant, version, SINGLE).toolchain(Some(empty.path())).unwrap_err();
        assert_eq!(refusal.id, "playbooks-missing");
        assert!(
            refusal.fix.unwrap().starts_with(&format!("git clone --branch {clone}\n")),
            "{clone}"
        );
    }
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
