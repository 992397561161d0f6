//! Registries, file systems, etcd's folder and search domains.

use super::{Lab, Recorded};
use crate::observed::{Mount, PullOutcome};

const PRIVATE: &str = "containerd_registries: {apps.test: {url: 'https://apps.test', ca: /no/ca.pem, \
                       username: me, password: sesame}}";

fn pulling(lab: Lab, registry: &str, outcome: PullOutcome) -> Lab {
    let mut lab = lab;
    for host in lab.hosts.values_mut() {
        host.inspection.pulls.entry(registry.into()).or_insert(PullOutcome::Passed);
    }
    lab.with("w1", |host| drop(host.inspection.pulls.insert(registry.into(), outcome)))
}

fn mounted(folder: &str, kind: &str, option: &str) -> impl FnOnce(&mut Recorded) {
    let mount = Mount { point: "/var".into(), kind: kind.into(), options: vec![option.into()] };
    let folder = folder.to_owned();
    |host| drop(host.inspection.mounts.insert(folder, mount))
}

#[test]
fn only_the_clusters_own_registry_stops_an_install() {
    let failed = PullOutcome::Failed("timed out".into());
    for outcome in [PullOutcome::UnknownAuthority, PullOutcome::Refused, failed] {
        pulling(Lab::new(), "registry.k8s.io", outcome.clone()).gives(&["Error registry w1"]);
        pulling(Lab::new().set(PRIVATE), "apps.test", outcome).gives(&["Warning registry w1"]);
    }
    let nowhere = PullOutcome::NoCa("/no/ca.pem".into());
    pulling(Lab::new().set(PRIVATE), "apps.test", nowhere).gives(&["Error registry-ca w1"]);
}

#[test]
fn a_password_that_could_not_be_read_is_not_called_missing() {
    let own = |password: &str| {
        let lab = Lab::new().set(&PRIVATE.replace("sesame", password));
        pulling(lab.set("kube_image_repository: apps.test"), "apps.test", PullOutcome::WantsLogin)
    };
    own("'{{ vaulted }}'").gives(&["Unknown registry w1"]);
    pulling(Lab::new(), "registry.k8s.io", PullOutcome::WantsLogin).gives(&["Error registry w1"]);
}

#[test]
fn an_upgrade_asks_for_the_new_images_and_a_running_host_for_none() {
    let mut lab = Lab::new().with("w1", |host| host.product("kubernetes", "installed"));
    assert!(lab.questions()["w1"].pulls.is_empty());
    lab.is_upgrade = true;
    assert_eq!(lab.questions()["w1"].pulls[0].pull.images, ["pause:3.10.1", "kube-proxy:v1.34.3"]);
    let missing = PullOutcome::NoImage("kube-proxy:v1.34.3".into());
    pulling(lab, "registry.k8s.io", missing).gives(&["Error registry w1"]);
}

#[test]
fn a_mount_is_judged_by_what_goes_there() {
    let on = |folder, kind, option| Lab::new().with("w1", mounted(folder, kind, option));
    on("/var/lib/ooinstall", "ext4", "noexec").gives(&["Error mount-options w1"]);
    on("/usr/local/bin", "ext4", "ro").gives(&["Error mount-options w1"]);
    on("/var/lib/containerd", "xfs", "noexec").gives(&[]);
    on("/var/lib/containerd", "zfs", "rw").gives(&["Warning overlay-storage w1"]);
    for kind in ["nfs4", "overlay", "fuse.sshfs"] {
        on("/var/lib/containerd", kind, "rw").gives(&["Error overlay-storage w1"]);
    }
    let native = "containerd_config: {plugins: {io.containerd.grpc.v1.cri: {containerd: {snapshotter: native}}}}";
    on("/var/lib/containerd", "nfs4", "rw").set(native).gives(&[]);
    let moved = Lab::new().set("containerd_config: {root: /srv/containerd}");
    assert!(moved.questions()["w1"].mounts.contains(&"/srv/containerd".to_owned()));
    let k3s = on("/var/lib/rancher/k3s", "ext4", "noexec").edit("kubernetes", "k3s");
    assert!(k3s.findings().contains(&"Error mount-options w1".to_owned()));
}

#[test]
fn etcds_folder_is_the_one_that_the_user_names() {
    let mut lab = Lab::new().set("kubeadm_cluster_config: {etcd: {local: {dataDir: /srv/etcd}}}");
    assert_eq!(lab.questions()["m1"].fsync_folder.as_deref(), Some("/srv/etcd"));
    for (name, host) in &mut lab.hosts {
        host.inspection.leftovers.insert("/srv/etcd".into(), name == "m2");
    }
    lab.gives(&["Error leftovers m2"]);
}

#[test]
fn a_wildcard_search_domain_is_a_warning_unless_pods_get_none() {
    let lab = || {
        Lab::new()
            .with("w1", |host| host.inspection.wildcard_domains = Some(vec!["lab.test".into()]))
    };
    lab().gives(&["Warning wildcard-search w1"]);
    lab().set("kubelet_config: {resolvConf: ''}").gives(&[]);
}
