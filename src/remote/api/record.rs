//! The Secret that holds the cluster's record.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::get::{Query, items};
use super::{Api, first_answer, no_lead};
use crate::config::Host;
use crate::observed::Answer;
use crate::record::{NAMESPACE, SECRET};
use crate::remote::quote;

#[derive(Clone, Debug)]
pub(crate) struct StoredRecord {
    /// The Secret's resource version.
    pub version: String,
    pub bytes: Vec<u8>,
}

impl Api<'_> {
    /// `None` if the cluster says that it has none.
    pub fn read_record(&self) -> Answer<Option<StoredRecord>> {
        // Old clients have neither --field-selector nor --ignore-not-found.
        let query = || Query {
            path: format!(
                "/api/v1/namespaces/{NAMESPACE}/secrets?fieldSelector=metadata.name={SECRET}"
            ),
            command: format!(
                r#"secret=$($client -n {NAMESPACE} get secret {SECRET} -o json) ||
                {{ all=$($client -n {NAMESPACE} get secrets -o name) && ! echo "$all" | grep -q '/{SECRET}$'; }} &&
                printf '{{"items": [%s]}}' "$secret""#
            ),
        };
        let read = |master: &Host| {
            let [list] = self.get(master, [query()]);
            items::<Value>(list)
        };
        let secrets = first_answer(self.cluster.masters(), read).unwrap_or(Err(no_lead()))?;
        let Some(secret) = secrets.first() else { return Ok(None) };
        let version = secret["metadata"]["resourceVersion"].as_str().ok_or("it has no version")?;
        let data = secret["data"]["record"].as_str().unwrap_or_default();
        let bytes = BASE64_STANDARD.decode(data).map_err(|error| error.to_string())?;
        Ok(Some(StoredRecord { version: version.to_owned(), bytes }))
    }

    /// The API refuses it unless the Secret is still at `version`, or with `None`, still absent.
    /// Returns the new version. The contents reach the client on its input, and so are in no
    /// argument.
    pub fn write_record(&self, bytes: &[u8], version: Option<&str>) -> Answer<String> {
        let mut secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": SECRET, "namespace": NAMESPACE},
            "data": {"record": BASE64_STANDARD.encode(bytes)},
        });
        let mut verb = "create";
        if let Some(version) = version {
            secret["metadata"]["resourceVersion"] = json!(version);
            verb = "replace";
        }
        let write = format!(
            "$client {verb} --validate=false -f - -o 'jsonpath={{.metadata.resourceVersion}}'"
        );
        let script = format!("printf %s {} | {write}", quote(&secret.to_string()));
        let version = first_answer(self.cluster.masters(), |master| self.ask(master, &script));
        Ok(version.unwrap_or(Err(no_lead()))?.trim().to_owned())
    }
}
