//! The phases of a restore. All but the first are scripts, and only the last needs the API.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use ipnet::IpNet;

use super::{Work, nodes, on_hosts, playbooks};
use crate::config::{Host, names};
use crate::plan::{RestorePhase, RestoreWork, Step};
use crate::remote::{Effect, Target, probe};
use crate::report::Finding;
use crate::run::{Run, keys, marks, remember};
use crate::variants::HostFile;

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

    fn commands(&self, run: &Run, step: &Step) -> Vec<String> {
        let RestorePhase::Prepare(playbook, _) = &self.0.phase else { return Vec::new() };
        playbooks::spelled(run, step, std::slice::from_ref(playbook))
    }

    fn run(&self, run: &mut Run, step: &Step) -> Result<()> {
        let (scripts, masters) = (self.0.scripts, step.targets());
        match &self.0.phase {
            RestorePhase::Prepare(playbook, stamps) => {
                marks::stamp(run, stamps, Effect::AtOnce)?;
                playbooks::play(run, step, std::slice::from_ref(playbook))?;
            }
            RestorePhase::Rebuild { files, needed_keys } => {
                rebuild(run, &masters, scripts.rebuild, files)?;
                keys::require(run, needed_keys, &keys::files_of(run, &masters)?)?;
            }
            RestorePhase::Stage => self.stage(run, &masters)?,
            RestorePhase::Stop => drop(on_each(run, "Stopping", &masters, scripts.stop, &[])?),
            RestorePhase::Swap => {
                let kept = on_each(run, "Swapping", &masters, scripts.swap, &[])?;
                for (host, folders) in masters.iter().zip(kept) {
                    let master = host.connect_to();
                    let mut lines = folders.lines();
                    if let Some(snapshot) = lines.next().filter(|path| !path.is_empty()) {
                        keys::note_beside(run, host, snapshot);
                        run.former_data.get_or_insert(format!("{master}:{snapshot}"));
                    }
                    for folder in lines {
                        run.app.ui.say(&format!("  Former data is kept in {master}:{folder}"));
                    }
                }
            }
            RestorePhase::Start => {
                // None answers until most have started.
                on_each(run, "Starting", &masters, scripts.start, &[])?;
                await_api(run, &masters, scripts.await_api)?;
            }
            RestorePhase::Reconcile { pod_ranges, lost, stamps } => {
                self.reconcile(run, step, pod_ranges, lost)?;
                marks::stamp(run, stamps, Effect::AtOnce)?;
                on_each(run, "Finishing", &masters, scripts.finish, &[])?;
                let masters = step.view.inside.only(Host::is_master);
                run.survey.extend(probe::survey(&run.remote, &masters, &run.app.variants)?);
                remember::restored(run, &step.view.inside, lost)?;
            }
        }
        Ok(())
    }
}

impl RestoreData<'_> {
    fn stage(&self, run: &Run, masters: &[&Host]) -> Result<()> {
        let (scripts, backup) = (self.0.scripts, &*self.0.backup);
        let snapshot = backup.snapshot.as_ref().context("the backup has no snapshot")?;
        let size = snapshot.fingerprint.length.to_string();
        let (remote, patience, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
        let send = |master: &Host, target: &Target| {
            let script = scripter(master, scripts.receive, &[("SIZE", &size)]);
            let answer = remote.output_of(target, &script, patience)?;
            let (path, member) = answer.trim().split_once('\n').ok_or("it named no etcd member")?;
            remote.upload(target, &mut snapshot.reader(), path, patience)?;
            Ok(member.to_owned())
        };
        let members = on_hosts::each(run, "Sending", masters, send, not_restored)?.join(",");

        let revision = (jiff::Timestamp::now().as_second() * REVISIONS_A_SECOND).to_string();
        let variables = [
            ("MEMBERS", members.as_str()),
            ("REVISION", &revision),
            ("SHA256", &snapshot.fingerprint.sha256),
            ("IS_SEALED", if snapshot.fingerprint.is_sealed { "true" } else { "false" }),
        ];
        on_each(run, "Unpacking", masters, scripts.stage, &variables).map(drop)
    }

    fn reconcile(
        &self,
        run: &Run,
        step: &Step,
        pod_ranges: &[(String, Option<IpNet>)],
        lost: &[String],
    ) -> Result<()> {
        let (node_of, mut present) = (on_hosts::node_namer(run), Vec::new());
        for (host, range) in pod_ranges {
            let Some(host) = step.view.host(host) else { continue };
            let role = if host.is_master() { "master" } else { "worker" };
            let (node, range) = (node_of(host), range.map(|range| range.to_string()));
            // It is the host's own word.
            if names::is_node_name(&node) {
                present.push(format!("{node} {role} {}", range.unwrap_or_default()));
            }
        }
        let lost = run
            .cluster
            .hosts()
            .iter()
            .filter(|host| lost.iter().any(|lost| lost == host.connect_to()));
        let (present, gone) = (present.join("\n"), Vec::from_iter(lost.map(&node_of)).join(" "));
        let variables = [("NODES", present.as_str()), ("GONE", &gone)];
        let said =
            on_each(run, "Matching", &[nodes::lead(step)?], self.0.scripts.reconcile, &variables)?;
        for line in said.concat().lines() {
            run.app.ui.say(&format!("  {line}"));
        }
        Ok(())
    }
}

fn rebuild(
    run: &Run,
    masters: &[&Host],
    script: &str,
    files: &IndexMap<String, Vec<HostFile>>,
) -> Result<()> {
    let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
    let work = |master: &Host, target: &Target| {
        let files = files.get(master.connect_to()).ok_or("the plan has no files for it")?;
        let script = scripter(master, script, &[("FILES", &file_lines(files))]);
        remote.output_of(target, &script, deadline)
    };
    on_hosts::each(run, "Rebuilding", masters, work, not_restored).map(drop)
}

fn await_api(run: &Run, masters: &[&Host], script: &str) -> Result<()> {
    let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
    let work = |master: &Host, target: &Target| {
        remote.output_of(target, &scripter(master, script, &[]), deadline)
    };
    let explain = |why| {
        not_restored(why).fix(
            "mend that, and run the same command again. A host that this restore has built is then built again \
             from the config, so correct its settings there",
        )
    };
    let outputs = on_hosts::each(run, "Waiting for the API", masters, work, explain)?;
    super::script::say_notices(run, masters, &outputs);
    Ok(())
}

fn on_each(
    run: &Run,
    doing: &str,
    hosts: &[&Host],
    script: &str,
    variables: &[(&str, &str)],
) -> Result<Vec<String>> {
    let (remote, deadline, scripter) = (&run.remote, run.timeout(), on_hosts::scripter(run));
    let work = |host: &Host, target: &Target| {
        remote.output_of(target, &scripter(host, script, variables), deadline)
    };
    on_hosts::each(run, doing, hosts, work, not_restored)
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
