//! Moves the pods off nodes. If that fails, the cluster is put back as it was.

use anyhow::{Result, bail};

use super::{Work, configure, dns, nodes, uncordon};
use crate::config::Host;
use crate::observed::{NoAnswer, Node};
use crate::plan::{Drain, NodeSettings, Step};
use crate::record::Cordon;
use crate::report::{Finding, list};
use crate::run::{Recorder, Run};
use crate::ui::interrupt;

pub(super) struct DrainNodes(pub Drain);

impl Work for DrainNodes {
    fn title(&self, _step: &Step, hosts: &str) -> String {
        format!("Drain {hosts}")
    }

    fn commands(&self, run: &Run, step: &Step) -> Vec<String> {
        let mut commands = nodes::spelled(run, step, |access| access.admin_words("cordon"));
        commands.extend(nodes::spelled(run, step, |access| {
            access.drain_words(run.timeout(), self.0.evicts_bare_pods)
        }));
        commands
    }

    fn run(&self, run: &mut Recorder, step: &Step) -> Result<()> {
        let nodes = nodes::all(run, step, &step.targets())?;
        let open: Vec<&Node> =
            nodes.iter().map(|(_, node)| node).filter(|node| !node.is_cordoned).collect();
        for node in &open {
            run.record().owned_mut(&node.name).cordon = Some(Cordon::ForDrain);
        }
        run.save_record()?;
        // All first, or a pod would move to the next of them and be evicted again.
        for node in open {
            nodes::call(run, step, "cordon", node, |api, lead| api.cordon(lead, &node.name))?;
        }

        let (access, lead) = (run.access()?, nodes::lead(step)?);
        for (host, node) in &nodes {
            dns::relieve(run, step, &node.name)?;
            let progress = run.app.ui.progress(&format!("Draining {}", node.name), None);
            let drained = run.api(&access, &step.view.inside).drain(
                lead,
                &node.name,
                run.timeout(),
                self.0.evicts_bare_pods,
            );
            drop(progress);
            if let Err(why) = drained {
                interrupt::check()?;
                let failure = self.explain(run, step, host, node, &why)?;
                if let Err(why) = self.put_back(run, step, &nodes) {
                    let finding = Finding::warning(
                        "still-cordoned",
                        format!("not all could be put back: {why}"),
                    );
                    run.app.ui.finding(finding.fix("`ooinstall apply` does that"));
                }
                bail!(failure);
            }
        }
        Ok(())
    }
}

impl DrainNodes {
    fn explain(
        &self,
        run: &Run,
        step: &Step,
        host: &Host,
        node: &Node,
        why: &NoAnswer,
    ) -> Result<Finding> {
        let access = run.access()?;
        let budgets = run
            .api(&access, &step.view.inside)
            .spent_budgets(nodes::lead(step)?)
            .unwrap_or_default();
        let blocking: Vec<String> = budgets
            .into_iter()
            .filter(|budget| budget.nodes.contains(&node.name))
            .map(|budget| budget.name)
            .collect();
        let fix = if !blocking.is_empty() {
            format!(
                "the disruption budget {} allows no eviction; scale its workload up or relax it, and run this command again",
                list(blocking)
            )
        } else if self.0.evicts_bare_pods {
            "move or delete the pods that it names, and run this command again".into()
        } else {
            "move or delete the pods that it names, and run this command again; --force-drain deletes pods that have no controller".into()
        };
        let finding = Finding::error(
            "drain-failed",
            format!("the drain failed, so the host stays in the cluster\n{why}"),
        );
        Ok(finding.on(host.connect_to()).fix(fix))
    }

    /// Also undoes what an earlier, killed attempt did.
    fn put_back(&self, run: &mut Recorder, step: &Step, drained: &[(&Host, Node)]) -> Result<()> {
        for (_, node) in drained {
            if run.memory.record.cordon_of(&node.name) == Some(Cordon::ForDrain) {
                uncordon::give_back(run, step, node)?;
            }
        }
        let (access, cluster) = (run.access()?, &step.view.inside);
        if self.0.has_opened_masters {
            let masters: Vec<&Host> = cluster.masters().filter(|master| !master.is_stray).collect();
            for (master, node) in nodes::remaining(run, step, &masters)? {
                let wanted = NodeSettings::to_change(
                    &step.view.inside,
                    master,
                    cluster.topology(),
                    &node,
                    &run.memory.record,
                    &access,
                );
                let settings = NodeSettings {
                    master_taint: wanted.master_taint,
                    cordon: wanted.cordon,
                    ..NodeSettings::default()
                };
                nodes::call(run, step, "configure", &node, |api, lead| {
                    configure::apply(api, lead, master, &node, &settings)
                })?;
            }
        }
        run.save_record()
    }
}
