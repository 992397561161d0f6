//! The phases of a restore. Only the last needs the API.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use ipnet::IpNet;

use super::{Work, nodes, on_hosts};
use crate::config::{Host, names};
use crate::plan::{RestorePhase, RestoreWork, Step};
use crate::remote::{Effect, Target};
use crate::report::Finding;
use crate::run::{Recorder, Run, keys, marks, tasks};
use crate::variants::{HostFile, PresentNode, Script, ScriptName};

/// More than any etcd writes in a second.
const REVISIONS_A_SECOND: i64 = 20_000;

pub(super) struct RestoreData<'a>(pub &'a RestoreWork);

impl Work for RestoreData<'_> {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        match self.0.phase {
            RestorePhase::Prepare(..) => format!("Install the programs on {hosts}"),
            RestorePhase::Rebuild { .. } => {
                format!("Give {hosts} the cluster's keys and new certificates")
            }
            RestorePhase::Stage => format!("Send the data to {hosts}, and unpack it there"),
            RestorePhase::Stop => format!("Stop the control plane on {hosts}"),
            RestorePhase::Swap => format!("Put the restored data in place on {hosts}"),
            RestorePhase::Start => format!("Start the control plane on {hosts}"),
            RestorePhase::Reconcile { .. } => {
                "Match the restored nodes to the hosts of today".into()
            }
        }
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let masters = step.targets();
        let on_masters = |run: &Run, doing, name| on_each(run, doing, &masters, &Script::new(name));
        match &self.0.phase {
            RestorePhase::Prepare(task, stamps) => {
                marks::stamp(run, stamps, Effect::AtOnce)?;
                tasks::run(run, step, task)?;
            }
            RestorePhase::Rebuild { files, needed_keys } => {
                rebuild(run, &masters, files)?;
                keys::require(run, needed_keys, &keys::files_of(run, &masters)?)?;
            }
            RestorePhase::Stage => self.stage(run, &masters)?,
            RestorePhase::Stop => drop(on_masters(run, "Stopping", ScriptName::StopControlPlane)?),
            RestorePhase::Swap => {
                let kept = on_masters(run, "Swapping", ScriptName::SwapData)?;
                for (host, folders) in masters.iter().zip(kept) {
                    let master = host.connect_to();
                    let mut lines = folders.lines();
                    if let Some(snapshot) = lines.next().filter(|path| !path.is_empty()) {
                        keys::note_beside(run, host, snapshot);
                        run.note_former_data(format!("{master}:{snapshot}"));
                    }
                    for folder in lines {
                        run.app.ui.say(&format!("  Former data is kept in {master}:{folder}"));
                    }
                }
            }
            RestorePhase::Start => {
                // None answers until most have started.
                on_masters(run, "Starting", ScriptName::StartControlPlane)?;
                await_api(run, &masters)?;
            }
            RestorePhase::Reconcile { pod_ranges, lost, stamps } => {
                self.reconcile(run, step, pod_ranges, lost)?;
                marks::stamp(run, stamps, Effect::AtOnce)?;
                on_masters(run, "Finishing", ScriptName::FinishRestore)?;
                run.note_restored(lost)?;
            }
        }
        Ok(())
    }
}

impl RestoreData<'_> {
    fn stage(&self, run: &Run, masters: &[&Host]) -> Result<()> {
        let snapshot = self.0.backup.snapshot.as_ref().context("the backup has no snapshot")?;
        let receive =
            Script::new(ScriptName::ReceiveSnapshot).with("SIZE", snapshot.fingerprint.length);
        let remote = &run.remote;
        let patience = run.timeout();
        let for_host = on_hosts::with_identity(run);
        let send = |master: &Host, target: &Target| {
            let answer =
                remote.output_of_script(target, &for_host(master, receive.clone()), patience)?;
            let (path, member) = answer.trim().split_once('\n').ok_or("it named no etcd member")?;
            remote.upload(target, &mut snapshot.reader(), path, patience)?;
            Ok(member.to_owned())
        };
        let members = on_hosts::each(run, "Sending", masters, send, not_restored)?.join(",");

        let script = Script::new(ScriptName::StageSnapshot)
            .with("MEMBERS", members)
            .with("REVISION", jiff::Timestamp::now().as_second() * REVISIONS_A_SECOND)
            .with("SHA256", &snapshot.fingerprint.sha256)
            .with("IS_SEALED", snapshot.fingerprint.is_sealed);
        on_each(run, "Unpacking", masters, &script).map(drop)
    }

    fn reconcile(
        &self,
        run: &Run,
        step: &Step,
        pod_ranges: &[(String, Option<IpNet>)],
        lost: &[String],
    ) -> Result<()> {
        let node_of = on_hosts::node_namer(run);
        let mut present = Vec::new();
        for (host, range) in pod_ranges {
            let Some(host) = step.view.host(host) else { continue };
            let name = node_of(host);
            // It is the host's own word.
            if names::is_node_name(&name) {
                present.push(PresentNode { name, is_master: host.is_master(), pod_range: *range });
            }
        }
        let lost = run
            .cluster
            .hosts()
            .iter()
            .filter(|host| lost.iter().any(|lost| lost == host.connect_to()));
        let script = run.engine()?.reconciliation(&present, &Vec::from_iter(lost.map(&node_of)));
        let said = on_each(run, "Matching", &[nodes::lead(step)?], &script)?;
        for line in said.concat().lines() {
            run.app.ui.say(&format!("  {line}"));
        }
        Ok(())
    }
}

fn rebuild(run: &Run, masters: &[&Host], files: &IndexMap<String, Vec<HostFile>>) -> Result<()> {
    let script = |master: &Host| {
        let files = files.get(master.connect_to()).map(Vec::as_slice).unwrap_or_default();
        Script::new(ScriptName::Rebuild).with("FILES", file_lines(files))
    };
    on_hosts::run_script(run, "Rebuilding", masters, script, not_restored).map(drop)
}

fn await_api(run: &Run, masters: &[&Host]) -> Result<()> {
    let script = |_: &Host| Script::new(ScriptName::AwaitRestoredApi);
    let explain = |why| {
        not_restored(why).fix(
            "mend that, and run the same command again. A host that this restore has built is then built again \
             from the config, so correct its settings there",
        )
    };
    let outputs = on_hosts::run_script(run, "Waiting for the API", masters, script, explain)?;
    super::script::say_notices(run, masters, &outputs);
    Ok(())
}

fn on_each(run: &Run, doing: &str, hosts: &[&Host], script: &Script) -> Result<Vec<String>> {
    on_hosts::run_script(run, doing, hosts, |_| script.clone(), not_restored)
}

/// The colon keeps an empty file's place in its line.
fn file_lines(files: &[HostFile]) -> String {
    let lines = files.iter().map(|file| {
        format!("{:o} :{} {}", file.mode, BASE64_STANDARD.encode(&file.contents), file.path)
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn not_restored(why: String) -> Finding {
    Finding::error("not-restored", format!("the restore failed: {why}"))
        .fix("mend that, and run the same command again")
}
