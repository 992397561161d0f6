//! Reads several things from the API in one call to a master.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Api, parse};
use crate::config::Host;
use crate::observed::Answer;
use crate::remote::quote;

/// The objects of 50,000 nodes fit.
const MOST_BYTES: u64 = 1 << 30;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// One question, both ways: as a path for curl, and as a command for where only the client can ask.
pub(super) struct Query {
    pub path: String,
    pub command: String,
}

impl Query {
    /// For [`items`]. An empty `namespace` or `selector` stands for all.
    pub fn list(resource: &str, namespace: &str, selector: &str) -> Self {
        let mut path = String::from(match resource {
            "daemonsets" | "deployments" => "/apis/apps/v1",
            "leases" => "/apis/coordination.k8s.io/v1",
            _ => "/api/v1",
        });
        let mut command = format!("$client get {resource} -o json");
        if !namespace.is_empty() {
            path += &format!("/namespaces/{}", in_url(namespace));
            command += &format!(" -n {}", quote(namespace));
        } else if resource != "nodes" {
            command += " --all-namespaces";
        }
        path += &format!("/{resource}");
        if !selector.is_empty() {
            path += &format!("?labelSelector={}", in_url(selector));
            command += &format!(" -l {}", quote(selector));
        }
        Self { path, command }
    }
}

impl Api<'_> {
    /// From the master's own API server.
    pub(super) fn get<const N: usize>(
        &self,
        master: &Host,
        queries: [Query; N],
    ) -> [Answer<String>; N] {
        let mut answers = self.get_from(master, &self.own_server(), &queries).into_iter();
        queries.map(|_| answers.next().unwrap_or(Err("no answer".into())))
    }

    /// An answer for each query. Once a connection fails, the rest share that failure.
    pub(super) fn get_from(
        &self,
        master: &Host,
        server: &str,
        queries: &[Query],
    ) -> Vec<Answer<String>> {
        self.get_within(master, server, queries, 20)
    }

    /// curl gives each query these `seconds`.
    pub(super) fn get_within(
        &self,
        master: &Host,
        server: &str,
        queries: &[Query],
        seconds: u32,
    ) -> Vec<Answer<String>> {
        let for_curl = server.strip_prefix("https://").filter(|_| self.access.admits_curl);
        let paths: Vec<&str> = queries.iter().map(|query| query.path.as_str()).collect();
        let commands: Vec<String> = queries.iter().map(|one| quote(&one.command)).collect();
        let script = format!(
            "paths={} server={} kubeconfig={} seconds={seconds}\nset -- {}\n{}",
            quote(&paths.join(" ")),
            quote(for_curl.unwrap_or_default()),
            quote(&self.access.kubeconfig),
            commands.join(" "),
            include_str!("get.sh")
        );
        let mut answers = match self.ask(master, &script).and_then(|packed| unpack(&packed)) {
            Ok(text) => split(&text),
            Err(why) => vec![Err(why)],
        };
        let last_failure = answers.last().and_then(|answer| answer.as_ref().err().cloned());
        answers.resize(queries.len(), Err(last_failure.unwrap_or("no answer".into())));
        answers
    }
}

/// The objects of a list.
pub(super) fn items<T: DeserializeOwned>(answer: Answer<String>) -> Answer<Vec<T>> {
    #[derive(Deserialize)]
    #[serde(bound = "T: DeserializeOwned")]
    struct List<T> {
        /// Null in an old API's empty list. What lacks it is no list, and so no empty one.
        #[serde(deserialize_with = "Option::deserialize")]
        items: Option<Vec<T>>,
    }
    let list: List<T> = serde_json::from_str(&answer?)
        .map_err(|why| format!("the API's answer cannot be read: {why}"))?;
    Ok(list.items.unwrap_or_default())
}

pub(super) fn in_url(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

fn unpack(packed: &str) -> Answer<String> {
    let damaged = |why: &dyn std::fmt::Display| format!("the host's answer is damaged: {why}");
    let bytes = BASE64_STANDARD.decode(packed.replace('\n', "")).map_err(|why| damaged(&why))?;
    let mut text = String::new();
    let mut reader = GzDecoder::new(&bytes[..]).take(MOST_BYTES);
    reader.read_to_string(&mut text).map_err(|why| damaged(&why))?;
    Ok(text)
}

fn split(mut text: &str) -> Vec<Answer<String>> {
    let mut answers = Vec::new();
    while let Some((body, rest)) = text.split_once("\n@status ") {
        let (code, rest) = rest.split_once('\n').unwrap_or((rest, ""));
        // curl's own words follow whatever had arrived by then.
        let breach = body.rfind("curl: (").filter(|_| rest.starts_with("@broken"));
        answers.push(match breach {
            Some(at) => Err(parse::complaint(&body[at..]).into()),
            None if code == "200" => Ok(body.to_owned()),
            None => Err(refusal(body).into()),
        });
        text = rest;
    }
    answers
}

/// The API says why in a Status object, and its health checks in plain text.
fn refusal(body: &str) -> String {
    let status: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
    parse::complaint(status["message"].as_str().unwrap_or(body))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn each_query_has_its_own_answer_or_reason() {
        let text = "{}\n@status 200\n\
            {\"kind\": \"Status\", \"message\": \"forbidden\"}\n\n@status 403\n\
            [+]ping ok\n[-]etcd failed: reason withheld\n\n@status 500\n\
            {\"items\": [curl: (28) timed out\n\n@status 200\n@broken\n";
        let reasons = ["forbidden", "failing checks: etcd", "curl: (28) timed out"];
        let answers = split(text);
        assert_eq!(answers[0], Ok("{}".into()));
        assert_eq!(answers[1..], reasons.map(|reason| Err(reason.into())));
    }

    #[test]
    fn the_client_answers_where_curl_is_too_old_or_the_kubeconfig_has_no_certificate() {
        let home = tempfile::tempdir().unwrap();
        let with_certificate = "certificate-authority-data: QQ==\nclient-certificate-data: Qg==\nclient-key-data: Qw==\n";
        for (kubeconfig, curl) in [(with_certificate, "return 2"), ("token: x\n", "echo asked")] {
            std::fs::write(home.path().join("config"), kubeconfig).unwrap();
            let script = format!(
                "curl() {{ {curl}; }}; paths='/a /b' server=nowhere kubeconfig=$HOME/config\n\
                 set -- 'printf a; echo warning >&2' 'echo no >&2; false'\n{}",
                include_str!("get.sh")
            );
            let mut shell = std::process::Command::new("sh");
            let output = shell.args(["-c", &script]).env("HOME", home.path()).output().unwrap();
            let text = unpack(&String::from_utf8(output.stdout).unwrap()).unwrap();
            assert_eq!(split(&text), [Ok("a".into()), Err("no".into())]);
        }
    }

    /// A plan would take it for a cluster that has no nodes.
    #[test]
    fn what_is_no_whole_list_is_no_empty_one() {
        for text in ["", "{}", r#"{"kind": "Status"}"#, r#"{"items": [{}, "#, "<html>"] {
            assert!(items::<Value>(Ok(text.into())).is_err(), "{text}");
        }
        assert_eq!(items::<Value>(Ok(r#"{"items": null}"#.into())), Ok(Vec::new()));
    }

    #[test]
    fn a_selector_stays_one_word_of_a_path_and_of_a_command() {
        let query = Query::list("pods", "shop", "a/b=c,d in (e)");
        let asked = "labelSelector=a%2Fb%3Dc%2Cd%20in%20%28e%29";
        assert_eq!(query.path, format!("/api/v1/namespaces/shop/pods?{asked}"));
        assert_eq!(query.command, "$client get pods -o json -n shop -l 'a/b=c,d in (e)'");
    }
}
