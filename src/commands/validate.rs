//! `ooinstall validate`

use anyhow::Result;
use serde_json::json;

use crate::app::{App, OutputFormat, fail_on_errors};
use crate::report::{Finding, Severity, count};

#[derive(clap::Args)]
pub(super) struct Args {
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let file = app.open_config()?;
    let resolved = app.examine(&file);
    let (outside, source) = match resolved.variant {
        Some(variant) => app.contradictions(&file, variant, &resolved.cluster)?,
        None => (Vec::new(), file.source.clone()),
    };
    let findings = &[resolved.findings, outside].concat();
    if args.format == OutputFormat::Json {
        let is_valid = !findings.iter().any(Finding::is_error);
        app.ui.out_json(
            &json!({"valid": is_valid, "findings": app.ui.findings_as_json(findings, &source)}),
        )?;
        return fail_on_errors(findings, &file.source.name);
    }
    app.report(findings, &source, &file.source.name)?;
    let warnings = findings.iter().filter(|finding| finding.severity == Severity::Warning).count();
    app.ui.out(&format!(
        "{} is valid: {}, {}\n",
        file.source.name,
        count(resolved.cluster.hosts().len(), "host"),
        count(warnings, "warning")
    ))
}
