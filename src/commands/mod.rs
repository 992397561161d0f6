//! One file a command: its arguments, and a short list of calls.

mod adopt;
mod apply;
mod backup;
mod change_args;
mod cli;
mod diagnose;
mod help;
mod import;
mod init;
mod install;
mod inventory;
mod kubeconfig;
mod preflight;
mod reboot;
mod remove;
mod renew_certs;
mod restore;
mod scaleup;
mod shell_support;
mod status;
mod summary;
mod uninstall;
mod upgrade;
mod validate;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};

use crate::app::{App, Connector, OutputFormat};
use crate::remote::Ssh;
use crate::report::{Finding, Source};
use crate::ui::Ui;
use crate::ui::interrupt::{self, Interrupted};
use crate::variants::Variant;
pub(crate) use cli::Cli;
use cli::Command;

/// Runs the whole command line, with `variants` on offer beside the built-in ones.
pub fn run(variants: Vec<Box<dyn Variant>>) -> ExitCode {
    let mut parser = Cli::command();
    parser.build();
    let matches = help::narrowed(parser).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    interrupt::install_handler();
    let ui = Ui::new(cli.options.unattended, cli.options.debug);
    run_with(cli, ui, variants, Box::new(|ui, settings| Ssh::boxed(ui, settings)))
}

/// Like [`run`], with the outside world passed in.
pub(crate) fn run_with(
    cli: Cli,
    ui: Ui,
    variants: Vec<Box<dyn Variant>>,
    connector: Connector,
) -> ExitCode {
    let app = App::new(cli.options, ui, variants, connector);
    if cli.command.as_ref().and_then(Command::result_format) == Some(OutputFormat::Json) {
        app.ui.expect_result();
    }
    let outcome = dispatch(&app, cli.command);
    let is_success = outcome.is_ok();
    let code = outcome.map_or_else(|error| fail(&app, error), |()| ExitCode::SUCCESS);
    app.ui.print_result(is_success).map_or_else(|error| fail(&app, error), |()| code)
}

fn fail(app: &App, error: anyhow::Error) -> ExitCode {
    if error.is::<Interrupted>() || interrupt::check().is_err() {
        interrupt::restore_terminal();
        app.ui.say("\nInterrupted.");
        app.ui.add_to_result(&[Finding::error("interrupted", "interrupted")], &Source::default());
        return interrupt::EXIT_CODE.into();
    }
    app.ui.finding(
        error
            .downcast::<Finding>()
            .unwrap_or_else(|error| Finding::error("", format!("{error:#}"))),
    );
    ExitCode::FAILURE
}

fn dispatch(app: &App, command: Option<Command>) -> Result<()> {
    let Some(command) = command else {
        return app.ui.out(&Cli::command().render_help().to_string());
    };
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
        Command::Reboot(args) => reboot::run(app, &args),
        Command::RenewCerts(args) => renew_certs::run(app, &args),
        Command::Backup(args) => backup::run(app, &args),
        Command::Restore(args) => restore::run(app, &args),
        Command::Adopt(args) => adopt::run(app, &args),
        Command::Diagnose(args) => diagnose::run(app, &args),
        Command::Uninstall(args) => uninstall::run(app, &args),
        Command::Completions { shell } => shell_support::completions(app, Cli::command(), shell),
        Command::Man => shell_support::man(app, &help::narrowed(Cli::command())),
        Command::Schema => shell_support::schema(app),
    }
}
