//! The Secret that holds the cluster's record.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Api, first_answer, no_lead};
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
        // Old clients have no --ignore-not-found.
        let script = format!(
            "$client -n {NAMESPACE} get secret {SECRET} -o 'jsonpath={{.metadata.resourceVersion}} {{.data.record}}' && exit\n\
             all=$($client -n {NAMESPACE} get secrets -o name) && ! echo \"$all\" | grep -q '/{SECRET}$' && echo ' absent'"
        );
        let text = self.ask_any_master(&script)?;
        if text.trim_end().ends_with(" absent") {
            return Ok(None);
        }
        let (version, data) = text.split_once(' ').ok_or("the client printed no record")?;
        let bytes = BASE64_STANDARD.decode(data.trim()).map_err(|error| error.to_string())?;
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
        Ok(self
            .ask_any_master(&format!("printf %s {} | {write}", quote(&secret.to_string())))?
            .trim()
            .to_owned())
    }

    fn ask_any_master(&self, script: &str) -> Answer<String> {
        first_answer(self.cluster.masters(), |master| self.ask(master, script))
            .unwrap_or(Err(no_lead()))
    }
}
