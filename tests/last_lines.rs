//! What is shown of a program that keeps crashing, at whichever moment its log is read.

mod common;

use common::{Outcome, Sandbox};

const CHANGE: &str = include_str!("../src/variants/kubernetes/host/lib-change.sh");
const CONTROL_PLANE: &str = include_str!("../src/variants/kubernetes/host/lib-control-plane.sh");
const SYMPTOMS: &str = include_str!("../src/remote/probe/symptoms.sh");

const RESTART: &str = "kubelet.service: Scheduled restart job, restart counter is at 1.";

/// The journal from one start of a kubelet to its exit.
fn crash(cause: &str) -> Vec<String> {
    let mut lines = vec!["Started kubelet.service - The kubelet.".to_owned()];
    lines.extend(
        (0..50).map(|at| format!("I0104 13:12:22.185256    6601 server.go:{at}] Starting")),
    );
    lines.push(format!("E0104 13:12:22.190554    6601 run.go:72] {cause}"));
    lines.push("kubelet.service: Main process exited, code=exited, status=1/FAILURE".into());
    lines
}

/// Calls a function of a library, with these lines in the journal.
fn read(sandbox: &Sandbox, journal: &[String], library: &str, function: &str) -> Outcome {
    sandbox.write("journal", journal.join("\n") + "\n");
    let script = format!("journalctl() {{ cat journal; }}\n{library}\n{function} kubelet");
    Outcome::of(sandbox.program("bash").args(["-c", &script])).success()
}

#[test]
fn a_unit_s_next_start_does_not_hide_why_it_ended() {
    let sandbox = Sandbox::new();
    // The rest of that script looks at the host.
    let diagnosis =
        &SYMPTOMS[SYMPTOMS.find("backwards()").unwrap()..SYMPTOMS.find("pod_lines()").unwrap()];
    let second = crash("the second cause");
    for (library, function) in [(CHANGE, "last_lines_of_unit"), (diagnosis, "unit_lines")] {
        for written in 0..=second.len() {
            let journal = [&crash("the first cause"), &[RESTART.into()][..], &second[..written]];
            let cause = if written == second.len() { "second cause" } else { "first cause" };
            read(&sandbox, &journal.concat(), library, function).prints(cause);
        }
        let without_exit = &second[..second.len() - 1];
        read(&sandbox, without_exit, library, function).prints("second cause");
    }
}

#[test]
fn a_container_that_has_just_started_is_heard_out() {
    let sandbox = Sandbox::new();
    sandbox.write("2.log", "then stderr F starting\n");
    // It says why, and ends, while it is looked at for the second time.
    let script = format!(
        "{CONTROL_PLANE}
         find() {{ echo 1 2.log; }}
         containers_of() {{ echo id; }}
         is_running() {{ ((++looks < 2)) || ! echo 'then stderr F the cause' >>2.log; }}
         last_lines_of_pod etcd"
    );
    Outcome::of(sandbox.program("bash").args(["-c", &script])).success().prints("the cause");
}
