//! Saves a snapshot of etcd on one of its members, by a script.

use anyhow::{Context, Result};

use super::Work;
use crate::plan::Step;
use crate::report::Finding;
use crate::run::{Recorder, keys};

pub(super) struct TakeSnapshot;

impl Work for TakeSnapshot {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Take an etcd snapshot on {hosts}")
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let access = run.access()?;
        let member = *step.targets().first().context("the snapshot has no host")?;
        let kept = run.memory.record.kept_snapshots();
        let api = run.api(&access, &step.view.inside);
        let path = match run.patiently(|| api.snapshot(member, &kept, run.timeout()))? {
            Ok(path) => path,
            Err(why) => {
                let finding = Finding::error("snapshot", format!("etcd's snapshot failed: {why}"))
                    .on(member.connect_to());
                return run.refuse_unless_waived(Some(
                    finding.fix("`--skip-check snapshot` goes on without one"),
                ));
            }
        };
        keys::note_beside(run, member, &path);
        let place = format!("{}:{path}", member.connect_to());
        run.app.ui.say(&format!("  The snapshot is {place}"));
        if let Some(first) = run.memory.record.first_snapshot() {
            run.app.ui.say(&format!("  The first is kept: {}", first.way_back()));
        }
        run.record().note_snapshot(place);
        run.save_record()
    }
}
