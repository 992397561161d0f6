//! One file a command, and what they share.

mod app;
mod apply;
mod change;
mod cli;
mod import;
mod init;
mod install;
mod inventory;
mod kubeconfig;
mod passwords;
mod preflight;
mod project;
mod releases;
mod remove;
mod runner;
mod scaleup;
mod status;
mod summary;
mod support;
mod traffic;
mod uninstall;
mod upgrade;
mod validate;
mod watch;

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
    crate::checks::check_ids(&app.options.skip_check).map_err(|finding| *finding)?;
    match command {
        Command::Init(args) => init::run(app, &args),
        Command::Import(args) => import::run(app, &args),
        Command::Validate(args) => validate::run(app, &args),
        Command::Summary(args) => summary::run(app, &args),
        Command::Inventory(args) => inventory::run(app, &args),
        Command::Preflight(args) => preflight::run(app, &args),
        Command::Install(args) => install::run(app, &args),
        Command::Status(args) => status::run(app, &args),
        Command::Kubeconfig(args) => kubeconfig::run(app, &args),
        Command::Scaleup(args) => scaleup::run(app, &args),
        Command::Remove(args) => remove::run(app, &args),
        Command::Upgrade(args) => upgrade::run(app, &args),
        Command::Apply(args) => apply::run(app, &args),
        Command::Uninstall(args) => uninstall::run(app, &args),
        Command::Completions { shell } => support::completions(app, shell),
        Command::Man => support::man(app),
        Command::Schema => support::schema(app),
    }
}
