//! `containerd_registries`: what `validate` refuses, and preflight's trial of a registry on
//! loopback. containerd itself pulls in `tests/lab/scenarios/registries`.

mod common;

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

use common::{CONFIG, Outcome, Sandbox};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/registry.py");
const DOWNLOADER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/src/variants/kubernetes/host/download.py");
const LOGIN: &str = "username: me, password: sesame";

/// A registry, whose authority in `ca.pem` has no `keyUsage`, and a config beside it.
struct Site {
    sandbox: Sandbox,
    url: String,
    proxy_port: String,
    /// More lines under `deployment`.
    variables: String,
    server: Child,
    overheard: Lines<BufReader<ChildStdout>>,
}

impl Site {
    fn new(kind: &str) -> Self {
        let sandbox = Sandbox::new();
        let issue = |arguments: &str| {
            let usual =
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -config /dev/null";
            let words = usual.split(' ').chain(arguments.split(' '));
            Outcome::of(sandbox.program("openssl").args(words)).success();
        };
        issue("-subj /CN=ca -keyout ca.key -out ca.pem -addext basicConstraints=CA:TRUE");
        issue("-subj /CN=other -keyout other.key -out other.pem -addext basicConstraints=CA:TRUE");
        issue(
            "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1,DNS:images.invalid",
        );
        let mut command = sandbox.program("python3");
        command.args([SERVER, kind]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.stderr(Stdio::null()).spawn().unwrap();
        let mut overheard = BufReader::new(server.stdout.take().unwrap()).lines();
        let url = format!("https://127.0.0.1:{}", overheard.next().unwrap().unwrap());
        let proxy_port = overheard.next().unwrap().unwrap();
        Self { sandbox, url, proxy_port, variables: String::new(), server, overheard }
    }

    /// What preflight says of the registry, each as `SEVERITY ID: MESSAGE`.
    fn preflight(&self, path: &str, settings: &str) -> Vec<String> {
        let (url, variables) = (&self.url, &self.variables);
        self.sandbox.write(
            CONFIG,
            format!(
                "version: v2\nvariant: kubernetes\nvariant_version: 1.34.3\ndeployment:\n{variables}  \
                 kube_release_url: {url}\n  kube_network: none\n  kube_image_repository: images.test/{path}\n  \
                 containerd_registries: {{images.test: {{url: '{url}', {settings}}}}}\n  \
                 hosts: [{{connect_to: localhost, hostname: localhost, roles: [master, node]}}]\n"
            ),
        );
        let arguments = ["preflight", "-d", "--format", "json"];
        let report = self.sandbox.run(&arguments).never_says("sesame").json();
        let all = report["findings"].as_array().unwrap().iter();
        all.filter(|found| found["id"].as_str().unwrap().starts_with("registry"))
            .map(|found| format!("{} {}: {}", found["severity"], found["id"], found["message"]))
            .map(|line| line.replace('"', ""))
            .collect()
    }

    #[track_caller]
    fn refuses(&self, path: &str, settings: &str, id: &str, why: &str) {
        let found = self.preflight(path, settings);
        let is_it =
            |line: &String| line.starts_with(&format!("error {id}: ")) && line.contains(why);
        assert!(found.len() == 1 && is_it(&found[0]), "{settings}: {found:?}");
    }

    #[track_caller]
    fn passes(&self, settings: &str) {
        assert_eq!(self.preflight("k8s", settings), [""; 0], "{settings}");
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}

#[test]
fn a_login_is_tried_with_a_password_and_with_a_token() {
    for kind in ["basic", "bearer"] {
        let site = Site::new(kind);
        site.passes(&format!("ca: ca.pem, {LOGIN}"));
        site.refuses("k8s", &format!("ca: ca.pem, {LOGIN}2"), "registry", "refuses its `username`");
        site.refuses("k8s", "ca: ca.pem", "registry", "wants a login");
        site.refuses("no", &format!("ca: ca.pem, {LOGIN}"), "registry", "has no no/pause:3.10.1");
    }
}

#[test]
fn the_registry_is_trusted_as_containerd_will_trust_it() {
    let site = Site::new("basic");
    site.refuses("k8s", LOGIN, "registry", "unknown authority");
    site.refuses("k8s", &format!("ca: other.pem, {LOGIN}"), "registry", "unknown authority");
    site.refuses("k8s", &format!("ca: gone.pem, {LOGIN}"), "registry-ca", "images.test/gone.pem");
    site.passes(&format!("ca: [other.pem, ca.pem], {LOGIN}"));
    site.passes(&format!("ca: server.pem, {LOGIN}"));
    site.passes(&format!("skip_verify: true, {LOGIN}"));
    site.passes("ca: ca.pem, header: {Authorization: Basic bWU6c2VzYW1l}");
}

#[test]
fn a_login_does_not_follow_a_redirect_to_another_server() {
    let mut site = Site::new("moved");
    site.passes(&format!("ca: ca.pem, {LOGIN}"));
    drop(site.server.stdin.take());
    assert_eq!(site.overheard.by_ref().map(Result::unwrap).collect::<Vec<_>>(), ["None"; 2]);
}

#[test]
fn the_registry_is_reached_through_the_configs_proxy() {
    let mut site = Site::new("bearer");
    let settings = format!("ca: ca.pem, {LOGIN}");
    let proxy =
        |password| format!("  proxy_https: http://me:{password}@127.0.0.1:{}\n", site.proxy_port);
    let (right, wrong) = (proxy("sesame"), proxy("sesame2"));
    // As for containerd, loopback takes no proxy.
    site.variables = wrong;
    site.passes(&settings);
    site.url = "https://images.invalid".into();
    site.refuses("k8s", &settings, "registry", "the proxy answered 407");
    site.variables = right;
    site.passes(&settings);
}

#[test]
fn a_password_that_only_ansible_can_read_is_tried_too() {
    let site = Site::new("bearer");
    let settings = "ca: ca.pem, username: me, password: '{{ kept }}'";
    let unknown = ["unknown registry: could not try a pull from images.test"];
    assert_eq!(site.preflight("k8s", settings), unknown);
    site.sandbox.write("group_vars/all.yml", "kept: sesame");
    site.passes(settings);
    site.sandbox.write("group_vars/all.yml", "kept: sesame2");
    site.refuses("k8s", settings, "registry", "refuses its `username`");
}

/// Before Python 3.13 the default is not strict, so this makes it so.
#[test]
fn a_download_trusts_an_authority_that_curl_does() {
    const STRICTLY: &str = "import runpy, ssl, sys
usual = ssl.create_default_context
def strict():
    context = usual()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context
ssl.create_default_context = ssl._create_default_https_context = strict
sys.argv.pop(0)
runpy.run_path(sys.argv[0])";
    let site = Site::new("basic");
    let mut command = site.sandbox.program("python3");
    command.args(["-c", STRICTLY, DOWNLOADER, &site.url, &site.url, "out"]);
    // The refusal comes over a connection that was trusted.
    Outcome::of(command.env("SSL_CERT_FILE", "ca.pem")).exits(1).says("HTTP Error 401");
}

#[test]
fn what_containerd_would_ignore_is_refused_at_its_line() {
    for (entries, id, advice) in [
        ("a.test: {url: a.test, user: me}", "unknown-field", "a.test.user"),
        ("a.test: {url: a.test, skipVerify: true}", "unknown-field", "`skip_verify`"),
        ("a.test: {url: a.test, skip_verify: 'true'}", "bad-value", "quotes"),
        ("a.test: {url: a.test, password: sesame}", "bad-value", "half a login"),
        ("a.test: {url: a.test, username: me, password: 123456}", "bad-value", "quotes"),
        ("a.test: 'https://me:sesame@a.test'", "bad-value", "a login in its URL"),
        ("a.test: 'ftp://a.test'", "bad-value", "no usable URL"),
        ("a.test/team: 'https://a.test'", "bad-value", "matches no image"),
        ("docker.io: {username: me, password: sesame}", "bad-value", "registry-1.docker.io"),
        ("a.test: {url: a.test, ca: installer.cfg.yml}", "bad-value", "no certificate"),
        (
            "a.test: {url: 'http://a.test', username: me, password: sesame}",
            "plain-password",
            "https",
        ),
        (
            "a.test: {url: c.test/a, username: me, password: sesame}, \
             b.test: {url: 'https://c.test/b', username: you, password: sesame}",
            "bad-value",
            "one login for each server",
        ),
    ] {
        let sandbox = Sandbox::with_config(&format!(
            "version: v2\nvariant: kubernetes\nvariant_version: '1.38'\ndeployment:\n  \
             containerd_registries: {{{entries}}}\n  hosts: [{{connect_to: m, roles: [master, node]}}]\n"
        ));
        sandbox.run(&["validate"]).never_says("sesame").never_says("123456");
        let report = sandbox.run(&["validate", "--format", "json"]).json();
        let all = report["findings"].as_array().unwrap().iter();
        let found: Vec<_> = all.filter(|finding| finding["line"] == 5).collect();
        assert!(found.len() == 1 && found[0]["id"] == id, "{entries}: {report}");
        assert!(found[0].to_string().contains(advice), "{entries}: {report}");
    }
}
