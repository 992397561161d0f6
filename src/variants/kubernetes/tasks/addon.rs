//! Applies an add-on through the lead, or removes it.

use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};

use crate::config::names::Checked;
use crate::variants::kubernetes::blueprint::{Blueprint, addons};
use crate::variants::kubernetes::render::documents;
use crate::variants::{AddonJob, Script, ScriptName, TaskJob};

pub(super) fn script(job: &TaskJob, change: &AddonJob) -> Checked<Script> {
    let shared = Blueprint::of(job.cluster);
    let lead = shared.host(job.lead);
    let begin = |script, name: &str| -> Checked<Script> {
        Ok(lead
            .script(script)
            .with("NAME", name)
            .with("TIMEOUT", job.timeout.as_secs())
            .with("HELM_URL", lead.text("helm_release_url")?)
            .with("HELM_VERSION", lead.text("helm_version")?))
    };
    let (addon, prunes) = match change {
        AddonJob::Apply { addon, prunes } => (addon, prunes),
        AddonJob::Remove { name } => return begin(ScriptName::RemoveAddon, name),
    };

    let source = addons::source(shared, &addon.name)?;
    let mut texts = Vec::new();
    for file in &source.files {
        texts.push(encoding_rs::UTF_8.decode(&shared.local_file(file)?).0.into_owned());
    }
    let names = source.files.iter().map(|file| file.file_name().unwrap_or_default().display());
    let repository = repository(&source.repository);
    Ok(begin(ScriptName::ApplyAddon, &addon.name)?
        .with("DIGEST", &addon.digest)
        .with("SHOWN", &addon.shown)
        .with("PRUNES", prunes)
        .with("NETWORK", if addon.is_network { shared.network() } else { "" })
        .with_list("FILE_NAMES", names)
        .with_list("FILES", texts)
        .with("URL", source.url)
        .with("CHART", source.chart)
        .with("CHART_VERSION", source.version)
        .with("NAMESPACE", addon.namespace.as_deref().unwrap_or_default())
        .with("REPOSITORY", repository["url"].as_str().unwrap_or_default())
        .with("REPOSITORIES", documents(&[json!({"repositories": [repository]})]))
        .with("VALUES", documents(&[source.values])))
}

/// Helm takes a password from its list of repositories, where no other user sees it.
fn repository(url: &str) -> Json {
    let (scheme, rest) = url.split_once("//").unwrap_or_default();
    let authority = rest.split('/').next().unwrap_or_default();
    let Some((login, _)) = authority.rsplit_once('@') else {
        return json!({"name": "addon", "url": url});
    };
    let (username, password) = login.split_once(':').unwrap_or((login, ""));
    json!({
        "name": "addon",
        "url": format!("{scheme}//{}", &rest[login.len() + 1..]),
        "username": percent_decode_str(username).decode_utf8_lossy(),
        "password": percent_decode_str(password).decode_utf8_lossy(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_leaves_the_url_of_its_repository() {
        let expected = json!({
            "name": "addon", "url": "https://charts.test/a@b", "username": "me", "password": "p@s+s:/",
        });
        assert_eq!(repository("https://me:p@s+s:%2F@charts.test/a@b"), expected);
        assert_eq!(repository("oci://charts.test/a@b")["url"], "oci://charts.test/a@b");
    }
}
