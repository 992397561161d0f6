use anyhow::{Result, bail};

use super::App;

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_app: &App, _args: &Args) -> Result<()> {
    bail!("not available yet")
}
