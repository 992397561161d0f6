//! Looking up releases and fetching them, from a server on loopback.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use common::{Outcome, Sandbox};

const DOWNLOADER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/src/variants/kubernetes/host/download.py");
const ABC_SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// Serves what `reply` makes of each path, and returns its URL.
fn server(mut reply: impl FnMut(&str) -> String + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let _ = stream.write_all(reply(head[0].split(' ').nth(1).unwrap()).as_bytes());
        }
    });
    url
}

fn response(status: u16, length: usize, body: &str) -> String {
    format!("HTTP/1.0 {status} -\r\nContent-Length: {length}\r\n\r\n{body}")
}

/// A site with these files.
fn site(files: &'static [(&str, &str)]) -> String {
    server(|path| match files.iter().find(|(name, _)| *name == path) {
        Some((_, body)) => response(200, body.len(), body),
        None => response(404, 0, ""),
    })
}

/// The only host is this machine, and nothing here goes further than asking it.
fn sandbox(version: &str, site: &str) -> Sandbox {
    Sandbox::with_config(&format!(
        "version: v2\nvariant: kubernetes\n{version}\ndeployment:\n  kube_release_url: {site}\n  containerd_source: package\n  \
         kube_image_repository: localhost/k8s\n  \
         hosts: [{{connect_to: localhost, hostname: localhost, roles: [master, node]}}]\n"
    ))
}

#[test]
fn a_cut_or_throttled_download_is_tried_again() {
    let mut replies =
        [response(200, 3, "a"), response(429, 0, ""), response(200, 3, "abc")].into_iter();
    let sums = format!("{:064}  other\n{ABC_SHA256} *program\n", 0);
    let url = server(move |path| {
        if path == "/sums" { response(200, sums.len(), &sums) } else { replies.next().unwrap() }
    });
    let sandbox = Sandbox::new();
    Outcome::of(sandbox.program("python3").args([
        DOWNLOADER,
        &format!("{url}/program"),
        &format!("{url}/sums"),
        "out",
    ]))
    .success();
    assert_eq!(sandbox.read("out"), "abc");
}

#[test]
fn a_file_without_a_published_checksum_is_not_kept() {
    let (url, sandbox) =
        (site(&[("/program", "abc"), ("/sums", "<html>Sign in</html>")]), Sandbox::new());
    Outcome::of(sandbox.program("python3").args([
        DOWNLOADER,
        &format!("{url}/program"),
        &format!("{url}/sums"),
        "out",
    ]))
    .exits(1)
    .says("checksum mismatch");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_release_stands_for_its_newest_patch() {
    let url = site(&[("/stable-1.36.txt", "v1.36.7\n"), ("/stable-1.35.txt", "<html>")]);
    let preflight = |version| sandbox(version, &url).run(&["preflight"]);
    preflight("variant_version: '1.36'")
        .says("The newest patch of 1.36 is 1.36.7")
        .says("/v1.36.7/bin/");
    preflight("variant_version: '1.37'").exits(1).says("it has no stable-1.37.txt");
    preflight("variant_version: '1.35'").exits(1).says("stable-1.35.txt holds `<html>`");
    // A mirror need not list the releases that ooinstall knows.
    preflight("variant_version: '1.34'").says("taking 1.34.3").says("/v1.34.3/bin/");
    // Nor need it have the default one.
    preflight("").says("/v1.36.7/bin/");
}

#[test]
fn offline_commands_look_nothing_up() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let sandbox =
        sandbox("variant_version: '1.36'", &format!("http://{}", listener.local_addr().unwrap()));
    for command in
        [&["validate"][..], &["summary"], &["inventory"], &["-u", "install", "--gen-inventory"]]
    {
        sandbox.run(command).success();
    }
    assert!(listener.accept().is_err());
}

#[test]
fn an_upgrade_looks_for_newer_releases_at_the_site() {
    let url = site(&[("/stable-1.35.txt", "v1.35.9")]);
    let upgrade = |url: &str, flag| {
        sandbox("variant_version: 1.35.9", url).run(&["-u", "upgrade", "--dry-run", flag])
    };
    for flag in ["--latest-minor", "--next-major"] {
        upgrade(&url, flag)
            .success()
            .prints(&format!("No newer version than 1.35.9 is listed at {url}"));
    }
    // A site that fails has not said that there is nothing newer.
    upgrade(&server(|_| response(500, 0, "")), "--next-major").exits(1).says("HTTP status 500");
}
