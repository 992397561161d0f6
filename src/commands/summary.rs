//! `ooinstall summary`

use std::path::PathBuf;

use anyhow::Result;

use super::inventory::with_template;
use crate::app::{App, OutputFormat, Strictness};
use crate::inventory::summary::{self, Summary};

#[derive(clap::Args)]
pub(super) struct Args {
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: OutputFormat,
    /// Render your own minijinja template instead
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    template: Option<PathBuf>,
}

pub(super) fn run(app: &App, args: &Args) -> Result<()> {
    let cluster = app.load(Strictness::Strict)?.cluster;
    match (&args.template, args.format) {
        (Some(path), _) => app
            .ui
            .out(&with_template(app, path, |template| summary::render_with(&cluster, template))?),
        (None, OutputFormat::Json) => app.ui.out_json(&Summary::of(&cluster)),
        (None, OutputFormat::Text) => app.ui.out(&summary::render(&cluster)?),
    }
}
