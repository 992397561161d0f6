//! Decisions that the built-in variant's scripts make on a host, with stand-ins for its programs.

mod common;

use std::os::unix::fs::symlink;

use common::{Outcome, Sandbox};

const START: &str = "set -euo pipefail\ndie() { echo \"$*\" >&2; exit 1; }\n";

fn bash(sandbox: &Sandbox, script: &str) -> Outcome {
    Outcome::of(sandbox.program("bash").args(["-c", &format!("{START}{script}")]))
}

#[test]
fn the_fence_runs_with_a_python_that_is_not_called_python3() {
    let sandbox = Sandbox::new();
    let real = bash(&sandbox, "python3 -c 'import sys; print(sys.executable)'").success().stdout;
    sandbox.write("bin/.keep", "");
    // As a version manager's stand-in, which does not start.
    symlink("/bin/false", sandbox.path("bin/python3")).unwrap();
    let base = include_str!("../src/variants/kubernetes/host/lib.sh");
    let (finder, _) = base[base.find("find_python()").unwrap()..].split_once("\n\n").unwrap();
    let fence = include_str!("../src/variants/kubernetes/host/lib-fence.sh");
    let library = format!("{finder}\n{fence}").replace("/usr/libexec/", "$PWD/bin/");
    let script = format!(
        "{library}PATH=$PWD/bin STATE=/state FENCE_PROGRAM= VIRTUAL_IP_UNIT=ip.service
         put() {{ echo \"$2\"; }}; run_unit() {{ :; }}; install_fence"
    );
    bash(&sandbox, &script).exits(1).says("needs Python 3");
    for name in ["python3.11", "platform-python"] {
        symlink(real.trim(), sandbox.path(&format!("bin/{name}"))).unwrap();
        bash(&sandbox, &script).success().prints(&format!("/bin/{name} -I /state/fence.py"));
    }
}

#[test]
fn only_a_host_without_its_former_control_plane_is_released_by_its_fence() {
    let library = include_str!("../src/variants/kubernetes/host/lib-kubelet.sh");
    let script = format!("{library}STATE=state RESTORING=state/restore; release_fence_if_reset");
    for (kept, stays_fenced) in [
        ("etc/kubernetes/manifests/etcd.yaml", true),
        ("state/restore/manifests/etcd.yaml", true),
        ("state/journal", false),
    ] {
        let sandbox = Sandbox::new();
        let of_fence = ["state/left-out", "state/etcd-cluster"];
        of_fence.iter().chain([&kept]).for_each(|path| sandbox.write(path, ""));
        bash(&sandbox, &script.replace("/etc/", "etc/")).success();
        assert_eq!(of_fence.map(|path| sandbox.path(path).exists()), [stays_fenced; 2], "{kept}");
    }
}

/// `pods` are each new pod's reason for having no node, and whether it is ready.
fn has_rolled_out(status: &str, pods: &str) -> bool {
    let script = include_str!("../src/variants/kubernetes/host/settings-shared.sh");
    let functions = &script[script.find("set_template()").unwrap()..];
    let functions = functions.split_once("\nroll_out()").unwrap().0;
    let script = format!(
        "{functions}
         sleep() {{ SECONDS=$((SECONDS + 60)); }}
         system() {{ case $* in rollout*) echo '{status}' ;; *PodScheduled*) printf '%s\\n' {pods} ;; esac; }}
         if rolls_out deployment/coredns mark; then echo yes; fi"
    );
    bash(&Sandbox::new(), &script).success().stdout == "yes\n"
}

#[test]
fn a_dns_pod_that_waits_for_a_cordoned_node_does_not_fail_a_rollout() {
    let waiting = "Waiting for deployment \"coredns\" rollout to finish:";
    let lacks_one = format!("{waiting} 2 of 3 updated replicas are available...");
    assert!(has_rolled_out(&lacks_one, "/True /True Unschedulable/"));
    assert!(!has_rolled_out(&lacks_one, "/True /False Unschedulable/"));
    assert!(!has_rolled_out(&lacks_one, "Unschedulable/ Unschedulable/"));
    let has_old = format!("{waiting} 1 old replicas are pending termination...");
    assert!(!has_rolled_out(&has_old, "/True /True Unschedulable/"));
}
