//! The mistakes that are made in writing `kube_addons`.

use super::super::shape::Shape::{self, Any, Closed, Map, Tested};
use super::{AddonEntry, VARIABLE, entries, is_url};
use crate::config::{Cluster, Level, Value};
use crate::report::Finding;

/// Helm's limit for the name of a release.
const LONGEST_NAME: usize = 53;
const NAME: Shape = Tested(is_name, "at most 53 small letters, digits and inner `-`");
const WORD: Shape = Tested(is_word, "one word");
pub(in super::super) const SHAPE: Shape = Closed(
    &[
        ("name namespace", &NAME),
        ("manifest", &Tested(|value| value.as_str().is_some(), "a file, a folder or a URL")),
        ("chart version", &WORD),
        (
            "repository",
            &Tested(
                |value| value.as_str().is_some_and(is_url),
                "a URL, with its https:// or oci://",
            ),
        ),
        ("values", &Map(&Any)),
    ],
    &["name"],
);

/// What the shape alone does not show.
pub(in super::super) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let all = cluster.written();
    let Some(written) =
        all.iter().find(|written| written.name == VARIABLE && written.level == Level::Deployment)
    else {
        return Vec::new();
    };
    if written.value.is_left_to_ansible() {
        return vec![unreadable().at(written.span(&[]))];
    }
    let entries = entries(cluster);
    let mut findings = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        let Some(position) = entry.position else { continue };
        let is_repeated = entries[..at].iter().any(|earlier| earlier.name() == entry.name());
        if let Some((key, finding)) = mistake(cluster, entry, is_repeated) {
            let span = written.span(&[position.to_string(), key.to_owned()]);
            findings.push(finding.about(entry.name()).at(span));
        }
    }
    findings
}

/// The first, with the key to point at.
fn mistake(
    cluster: &Cluster,
    entry: &AddonEntry,
    is_repeated: bool,
) -> Option<(&'static str, Finding)> {
    let name = entry.name();
    let error = |key, what: &str, fix: &str| {
        Some((key, Finding::error("bad-addon", format!("the add-on `{name}` {what}")).fix(fix)))
    };
    let is_hidden = |key: &&str| entry.fields.get(key).is_some_and(Value::is_left_to_ansible);
    let hidden = ["name", "manifest", "chart", "version", "namespace"].into_iter().find(is_hidden);
    if hidden.is_some() || entry.fields.is_left_to_ansible() {
        return Some((hidden.unwrap_or("name"), unreadable()));
    }
    // The shape has reported that.
    entry.text("name")?;
    if is_repeated {
        return error("name", "is there twice", "give each a name of its own");
    }
    if entry.has("manifest") {
        let keys_of_charts = ["chart", "repository", "version", "namespace", "values"];
        if let Some(key) = keys_of_charts.into_iter().find(|key| entry.has(key)) {
            let what = format!("is a manifest, so it cannot have `{key}`");
            return error(key, &what, "that is for a chart; a manifest is applied as it is");
        }
        let files = match entry.files(cluster) {
            Ok(files) => files,
            Err(why) => return Some(("manifest", entry.unreadable(&why))),
        };
        if files.iter().any(|file| file.file_stem().is_some_and(|stem| stem == "kustomization")) {
            return error(
                "manifest",
                "is a kustomization",
                "name the output of `kubectl kustomize`",
            );
        }
        return None;
    }
    let Some(chart) = entry.text("chart") else {
        return error("name", "has neither a `manifest` nor a `chart`", "give it one of the two");
    };
    if !is_url(chart) && (!entry.has("repository") || chart.contains('/')) {
        let fix = "give the chart's own name and its `repository`, or its whole URL as `chart`";
        return error("chart", "does not say where its chart is", fix);
    }
    if chart.split('/').nth(2).is_some_and(|host| host.contains('@')) {
        let fix =
            "Helm would show that to the control-plane host's other users; put it in `repository`";
        return error("chart", "has a login in its chart's URL", fix);
    }
    if !entry.has("version") && !chart.ends_with(".tgz") {
        let message =
            format!("the add-on `{name}` gets whichever version is newest when it is applied");
        return Some((
            "chart",
            Finding::warning("unpinned-chart", message).fix("set its `version`"),
        ));
    }
    None
}

fn unreadable() -> Finding {
    Finding::error(
        "bad-addon",
        "ooinstall reads this itself, and cannot evaluate Jinja or `!vault`",
    )
    .fix("write it as plain text; only an add-on's `repository` and `values` may have those")
}

fn is_name(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    (1..=LONGEST_NAME).contains(&text.len())
        && text.chars().all(is_allowed)
        && text.trim_matches('-') == text
}

fn is_word(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    !text.is_empty() && !text.starts_with('-') && !text.contains(char::is_whitespace)
}
