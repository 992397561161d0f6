//! `ooinstall completions`, `man` and `schema`: support for shells, manuals and editors.

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::app::App;
use crate::{config, variants};

pub(super) fn completions(app: &App, mut cli: Command, shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "ooinstall", &mut script);
    app.ui.out(&String::from_utf8(script)?)
}

/// One page, with a section for each command.
pub(super) fn man(app: &App, cli: &Command) -> Result<()> {
    let mut page = Vec::new();
    let man = Man::new(cli.clone());
    for render in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        render(&man, &mut page)?;
    }
    for command in cli.get_subcommands() {
        let mut section = Vec::new();
        let man = Man::new(command.clone());
        for render in [
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
        ] {
            render(&man, &mut section)?;
        }
        let section = String::from_utf8(section)?
            .replace(".SH SYNOPSIS", &format!(".SH \"COMMAND {}\"", command.get_name()));
        page.extend(section.replace(".SH DESCRIPTION", ".PP").replace(".SH OPTIONS\n", "").bytes());
    }
    man.render_extra_section(&mut page)?;
    app.ui.out(&String::from_utf8(page)?)
}

pub(super) fn schema(app: &App) -> Result<()> {
    app.ui.out_json(&config::schema(
        &app.variants.all().map(|variant| variant.profile().name).collect::<Vec<_>>(),
        &variants::built_in_variables(),
    ))
}
