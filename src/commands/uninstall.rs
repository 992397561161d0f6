//! `ooinstall uninstall`

use anyhow::Result;

use super::App;
use super::change::{ChangeArgs, Outcome, Session};
use super::project::Strictness;
use crate::plan;

pub(super) fn run(app: &App, args: &ChangeArgs) -> Result<()> {
    let mut session = Session::open(app, app.load(Strictness::Running)?, args, &[])?;
    session.require_all_hosts()?;
    session.refuse_other_variant()?;
    let hosts: Vec<String> = session.survey.keys().cloned().collect();
    session.fill_facts(&hosts);

    let plan = plan::uninstall(&session.cluster).map_err(|refusal| *refusal)?;
    if session.carry_out(&plan, "Destroy this cluster and all that runs on it?")? == Outcome::OnlyShown {
        return Ok(());
    }
    let is_verified = session.verify_gone()?;
    session.conclude(&plan, "Uninstalled", is_verified)
}
