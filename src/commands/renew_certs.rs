//! `ooinstall renew-certs`

use anyhow::Result;

use super::change_args::ChangeArgs;
use crate::app::App;
use crate::report::Finding;
use crate::run::{self, CommandWording, Conclusion, Run};

const WORDING: CommandWording = CommandWording {
    command: "renew-certs",
    question: "Renew the certificates?",
    name_to_type: None,
    done: "Renewed",
};

pub(super) fn run(app: &App, args: &ChangeArgs) -> Result<()> {
    let mut run = Run::new(app, app.load_to_change(args.dry_run)?, args.mode())?;
    let plan = run::plan_renewal(&mut run)?;
    let conclusion = run::carry_out(&mut run, &plan, &WORDING);
    if matches!(conclusion, Ok(Conclusion::Done { .. })) {
        let finding = Finding::note(
            "old-kubeconfigs",
            "kubeconfigs from `ooinstall kubeconfig`, and other copies of a control-plane host's admin.conf or \
             super-admin.conf, keep their old end date",
        );
        app.ui.say("");
        app.ui.finding(finding.fix("fetch each again: `ooinstall kubeconfig --merge`"));
    }
    run::conclude(&run, &plan, &WORDING, conclusion)
}
