//! `preflight` on this machine, through a local connection. Real hosts are in
//! `tests/lab/scenarios/preflight`.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{Receiver, channel};

use common::{Outcome, Sandbox};
use serde_json::Value;

/// Answers every request with `status`, and passes on each line of its head.
fn server(status: &'static str) -> (u16, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, (sender, lines)) = (listener.local_addr().unwrap().port(), channel());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty());
            head.for_each(|line| drop(sender.send(line)));
            let _ = write!(stream, "HTTP/1.0 {status}\r\nContent-Length: 0\r\n\r\n");
        }
    });
    (port, lines)
}

/// The only host is this machine, and `settings` must keep its mirror on loopback.
fn sandbox(settings: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "version: v2\nvariant: kubernetes\nvariant_version: 1.34.3\ndeployment:\n{settings}\n  \
         kube_image_repository: localhost/k8s\n  hosts:\n    \
         - {{connect_to: localhost, hostname: localhost, roles: [master, node]}}\n"
    ))
}

fn messages(report: &Value, id: &str) -> Vec<String> {
    let own = report["findings"].as_array().unwrap().iter().filter(|found| found["id"] == id);
    own.map(|found| found["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn json_holds_the_facts_and_the_findings() {
    let (port, requests) = server("200 OK");
    let sandbox =
        sandbox(&format!("  kube_release_url: http://127.0.0.1:{port}/\n  kube_api_port: {port}"));
    let report = sandbox.run(&["preflight", "--format", "json"]).json();
    let name = Outcome::of(sandbox.program("uname").arg("-n")).stdout;
    assert_eq!(report["hosts"][0]["facts"]["hostname"], name.trim());
    assert!(
        messages(&report, "port-in-use").contains(&format!("port {port}/tcp (the API) is in use"))
    );
    assert!(messages(&report, "mirror").is_empty());
    assert!(requests.try_recv().unwrap().starts_with("GET /v1.34.3/bin/linux/"));
}

#[test]
fn the_proxy_gets_its_password_and_nothing_else_does() {
    let (port, requests) = server("407 Who");
    let sandbox = sandbox(&format!(
        "  kube_release_url: http://mirror.invalid\n  proxy_http: http://me:sesame@127.0.0.1:{port}"
    ));
    let outcome =
        sandbox.run(&["preflight", "-d"]).exits(1).says("error[mirror]").says("HTTP status 407");
    assert!(!outcome.stderr.contains("sesame"));
    assert!(requests.try_iter().any(|line| line.ends_with("Basic bWU6c2VzYW1l")));
    sandbox
        .run(&["preflight", "--skip-check", "all"])
        .success()
        .says("warning[mirror]")
        .prints("Preflight passed on 1 host");
}

#[test]
fn an_unknown_id_is_refused_before_any_host_is_asked() {
    let outcome = Sandbox::new().run(&["preflight", "--skip-check", "clock-skow"]);
    outcome.exits(1).says("did you mean `clock-skew`?");
}

#[test]
fn each_failure_of_ssh_has_its_id() {
    let cases = [
        ("ssh: connect to host h port 22: No route to host", "ssh-no-route"),
        ("Connection timed out during banner exchange", "ssh-timeout"),
        (
            "channel 0: open failed: connect failed: Connection refused\nkex_exchange_identification: closed",
            "ssh-refused",
        ),
        ("Received disconnect: Too many authentication failures", "ssh-login"),
        ("\x1b[2Jsomething new", "ssh-failed"),
    ];
    for (said, id) in cases {
        let outcome = preflight_with_ssh(&format!("echo '{said}' >&2"));
        assert!(!outcome.exits(1).says(&format!("error[{id}]")).stderr.contains('\x1b'));
    }
}

#[test]
fn a_server_that_hangs_up_before_the_login_is_tried_again() {
    // OpenSSH 9.2; then 10.0, through a jump host and without one.
    for said in [
        "kex_exchange_identification: Connection closed by remote host",
        "Connection closed by 192.0.2.1 port 22",
        "",
    ] {
        let ssh = format!(
            r#"case " $* " in *" -G "* | *" -O "*) exit 255 ;; esac
            if [ -e "$0.tried" ]; then echo 'Permission denied' >&2; else printf '{said}' >&2; fi
            : >"$0.tried""#
        );
        preflight_with_ssh(&ssh).exits(1).says("error[ssh-login]");
    }
}

/// With an ssh that runs this, and then fails.
fn preflight_with_ssh(script: &str) -> Outcome {
    let sandbox = Sandbox::with_config(
        "version: v2\nvariant: kubernetes\ndeployment:\n  hosts: [{connect_to: h.invalid, roles: [master, node]}]\n",
    );
    sandbox.write("bin/ssh", format!("#!/bin/sh\n{script}\nexit 255\n"));
    std::fs::set_permissions(sandbox.path("bin/ssh"), PermissionsExt::from_mode(0o755)).unwrap();
    Outcome::of(sandbox.command(&["preflight"]).env("PATH", sandbox.path("bin")))
}
