//! One file a command, and what they share.

mod app;
mod cli;
mod import;
mod init;
mod inventory;
mod preflight;
mod project;
mod summary;
mod validate;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::report::Finding;
use crate::ui::interrupt::{self, Interrupted};
use crate::variants::Variant;
use app::App;
use cli::{Cli, Command};

/// Runs the whole command line, with `variants` on offer beside the built-in ones.
pub fn run(variants: Vec<Box<dyn Variant>>) -> ExitCode {
    let Cli { options, command } = Cli::parse();
    interrupt::install_handler();
    let app = App::new(options, variants);
    let Err(error) = dispatch(&app, command) else { return ExitCode::SUCCESS };
    if error.is::<Interrupted>() || interrupt::check().is_err() {
        interrupt::restore_terminal();
        app.ui.say("\nInterrupted.");
        return interrupt::EXIT_CODE.into();
    }
    app.ui.finding(error.downcast::<Finding>().unwrap_or_else(|error| Finding::error("", format!("{error:#}"))));
    ExitCode::FAILURE
}

fn dispatch(app: &App, command: Option<Command>) -> Result<()> {
    let Some(command) = command else { return app.ui.out(&Cli::command().render_help().to_string()) };
    match command {
        Command::Init(args) => init::run(app, &args),
        Command::Import(args) => import::run(app, &args),
        Command::Validate(args) => validate::run(app, &args),
        Command::Summary(args) => summary::run(app, &args),
        Command::Inventory(args) => inventory::run(app, &args),
        Command::Preflight(args) => preflight::run(app, &args),
    }
}
