//! `ooinstall preflight`

use anyhow::{Result, bail};

use super::App;
use crate::config::{Cluster, Host};
use crate::observed::Survey;
use crate::remote::Remote;
use crate::report::{Finding, Source, merge_hosts};
use crate::variants::Variant;

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_app: &App, _args: &Args) -> Result<()> {
    bail!("not available yet")
}

/// Examines the `joining` hosts, shows the findings after those in `control`, and fails on an error.
pub(super) fn examine(
    app: &App,
    _remote: &Remote,
    _variant: &dyn Variant,
    _cluster: &Cluster,
    survey: &Survey,
    joining: &[&Host],
    mut control: Vec<Finding>,
) -> Result<()> {
    let failure = |host: &&Host| Some(survey.get(host.connect_to())?.as_ref().err()?.finding(host.connect_to()));
    control.extend(joining.iter().filter_map(failure));
    app.report(&merge_hosts(control), &Source::default(), "preflight")
}
