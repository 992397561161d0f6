//! The one JSON object that a changing command prints under `--format json`, however it ends.

use std::sync::{MutexGuard, PoisonError};

use anyhow::Result;
use serde_json::{Map, Value};

use super::Ui;
use crate::report::{Finding, Source};

/// The id of an error that has no closer one.
const FAILED: &str = "failed";

#[derive(Default)]
pub(super) struct JsonResult {
    fields: Map<String, Value>,
    errors: Vec<Value>,
}

impl Ui {
    /// From now on, every error that is shown is kept for the result too.
    pub fn expect_result(&self) {
        *self.result() = Some(JsonResult::default());
    }

    /// Gives the command's own fields, if a result is expected.
    pub fn set_result(&self, object: Value) {
        if let (Some(result), Value::Object(fields)) = (&mut *self.result(), object) {
            result.fields = fields;
        }
    }

    pub fn add_to_result(&self, findings: &[Finding], source: &Source) {
        let Some(result) = &mut *self.result() else { return };
        for error in findings.iter().filter(|finding| finding.is_error()) {
            let id = if error.id.is_empty() { FAILED } else { error.id };
            result.errors.push(self.finding_as_json(&Finding { id, ..error.clone() }, source));
        }
    }

    pub fn print_result(&self, is_success: bool) -> Result<()> {
        let Some(JsonResult { mut fields, errors }) = self.result().take() else { return Ok(()) };
        fields.entry("result").or_insert(if is_success { "done" } else { FAILED }.into());
        fields.insert("errors".into(), errors.into());
        self.out_json(&fields)
    }

    fn result(&self) -> MutexGuard<'_, Option<JsonResult>> {
        self.result.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
