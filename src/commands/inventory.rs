//! `ooinstall inventory`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::app::{App, Strictness, format_for};
use crate::inventory::{Format, Template};
use crate::report::Finding;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write to this file, with mode 0600, rather than to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format [default: INI for OpenShift if it can hold every value, else YAML]
    #[arg(long, value_parser = PossibleValuesParser::new(["ini", "yaml"]).map(format_named))]
    format: Option<Format>,
    /// Render your own minijinja template instead
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    template: Option<PathBuf>,
    /// Replace a file that ooinstall did not write, keeping a backup
    #[arg(short, long, visible_alias = "overwrite-inventory")]
    force: bool,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let project = app.load(Strictness::Strict)?;
    let output = args.output.as_deref().filter(|path| *path != Path::new("-"));
    let text = match &args.template {
        Some(path) => with_template(app, path, |template| {
            project.variant.inventory(&project.cluster, &[]).render_with(template)
        })?,
        None => project.render_inventory(
            &project.cluster,
            &[],
            args.format.or(output.and_then(format_for)),
        )?,
    };
    match output {
        Some(path) => project.write_inventory(app, path, &text, args.force),
        None => {
            if let Some(path) = app.ui.stdout_file().filter(|_| project.has_secrets_in(&text)) {
                app.keep_inventory_from_git(&path, &text)?;
            }
            app.ui.out(&text)
        }
    }
}

fn format_named(name: String) -> Format {
    if name == "ini" { Format::Ini } else { Format::Yaml }
}

/// Renders the user's template, and shows a mistake in it with its line.
pub(super) fn with_template(
    app: &App,
    path: &Path,
    render: impl FnOnce(&Template) -> Result<String>,
) -> Result<String> {
    let template = Template::open(path)?;
    render(&template).or_else(|error| {
        app.report(&[error.downcast::<Finding>()?], &template.source, &template.source.name)?;
        Ok(String::new())
    })
}
