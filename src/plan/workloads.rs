//! What a plan's drains and removals do to pods and their data, said before anything changes.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::{Action, ChangeKind, Plan, Request, Roster};
use crate::config::Host;
use crate::observed::{Answer, LocalVolume, Node, NodeRequirement, PlacedPod, Presence};
use crate::report::{Finding, list};
use crate::variants::{Operation, Profile};

pub(super) const LOCAL_DATA: &str = "local-data";
const BARE_POD: &str = "bare-pod";

/// A pod or a volume that a plan concerns.
#[derive(Debug, Serialize)]
pub(crate) struct AffectedWorkload {
    pub host: String,
    pub kind: WorkloadKind,
    /// A pod as `NAMESPACE/NAME`, or a PersistentVolume.
    pub name: String,
    /// The pod's `emptyDir` volumes, or the volume's claim and path.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WorkloadKind {
    EmptyDir,
    BarePod,
    LocalVolume,
}

/// What a plan does to a node.
struct Fate<'a> {
    host: &'a Host,
    node: &'a Node,
    /// By a step of ours. The playbooks that upgrade every host at once may drain too.
    is_drained: bool,
    is_deleted: bool,
}

/// The nodes that a plan takes pods from.
pub(crate) struct Disturbed<'a> {
    roster: &'a Roster<'a>,
    /// By node name.
    fates: IndexMap<&'a str, Fate<'a>>,
}

impl<'a> Disturbed<'a> {
    pub fn by(plan: &Plan, roster: &'a Roster<'a>, profile: &Profile) -> Self {
        let hosts = roster.cluster.hosts().iter();
        let hosts: HashMap<&str, &Host> = hosts.map(|host| (host.connect_to(), host)).collect();
        let mut fates = IndexMap::new();
        for step in &plan.steps {
            let is_drained = matches!(step.action, Action::Drain(_));
            let is_deleted = matches!(step.action, Action::DeleteNode);
            let is_left_to_playbooks =
                step.operation() == Some(Operation::Upgrade) && !profile.upgrades_host_by_host;
            if !is_drained && !is_deleted && !is_left_to_playbooks {
                continue;
            }
            for host in step.hosts.iter().filter_map(|name| hosts.get(name.as_str()).copied()) {
                let Some(node) = roster.node(host) else { continue };
                let undisturbed = Fate { host, node, is_drained: false, is_deleted: false };
                let fate = fates.entry(node.name.as_str()).or_insert(undisturbed);
                fate.is_drained |= is_drained;
                fate.is_deleted |= is_deleted;
            }
        }
        Self { roster, fates }
    }

    pub fn nodes(&self) -> Vec<&'a str> {
        self.fates.keys().copied().collect()
    }

    /// Names the pods that lose something, and refuses a drain that would stop at one.
    pub fn judge_pods(&self, plan: &mut Plan, request: &Request, pods: Answer<Vec<PlacedPod>>) {
        let pods = match pods {
            Ok(pods) => pods,
            Err(why) => {
                let message = format!("the pods that this plan deletes cannot be listed: {why}");
                let finding = Finding::warning("unlisted-pods", message);
                plan.notes.push(
                    finding.fix(
                        "a drain deletes `emptyDir` data, and stops at a pod with no controller",
                    ),
                );
                return;
            }
        };
        let mut with_data = Vec::new();
        let mut blocking = Vec::new();
        let mut deleted = Vec::new();
        for pod in &pods {
            let Some(fate) = self.fates.get(pod.node.as_str()) else { continue };
            let workload = |kind, detail| AffectedWorkload {
                host: fate.host.connect_to().to_owned(),
                kind,
                name: pod.name.clone(),
                detail,
            };
            let stays = pod.controller.as_deref() == Some("DaemonSet") && !fate.is_deleted;
            if !pod.empty_dirs.is_empty() && !stays {
                with_data.push(workload(WorkloadKind::EmptyDir, pod.empty_dirs.join(", ")));
            }
            if pod.controller.is_none() {
                let blocks = fate.is_drained && !request.evicts_bare_pods;
                let group = if blocks { &mut blocking } else { &mut deleted };
                group.push(workload(WorkloadKind::BarePod, String::new()));
            }
        }
        plan.notes.extend(naming(
            Finding::warning("empty-dir", "these pods lose their `emptyDir` data")
                .fix("copy out first what they cannot make again"),
            &with_data,
        ));
        plan.notes.extend(naming(
            Finding::warning(BARE_POD, "no controller will start these pods again")
                .fix("keep their manifests, if they are still needed"),
            &deleted,
        ));
        plan.refusals.extend(naming(
            Finding::error(BARE_POD, "a drain would stop at these pods, which have no controller")
                .fix("move or delete them, or pass --force-drain to have them deleted for good"),
            &blocking,
        ));
        plan.workloads.extend([with_data, blocking, deleted].into_iter().flatten());
    }

    /// Names the local volumes, and refuses to take a disk that still has one out of the cluster.
    pub fn judge_volumes(
        &self,
        plan: &mut Plan,
        request: &Request,
        volumes: Answer<Vec<LocalVolume>>,
    ) {
        let waiver = format!("`--skip-check {LOCAL_DATA}`");
        // A refusal saves nothing of a machine that is dead or wiped.
        let is_lost =
            |fate: &Fate| request.are_dead || self.roster.presence(fate.host) == Presence::Blank;
        let volumes = match volumes {
            Ok(volumes) => volumes,
            Err(why) => {
                let message = format!("the local volumes cannot be listed: {why}");
                if self.fates.values().any(|fate| fate.is_deleted && !is_lost(fate)) {
                    let fix = format!("try again; {waiver} goes on whatever is there");
                    plan.refusals.push(Finding::error(LOCAL_DATA, message).fix(fix));
                } else {
                    plan.notes.push(Finding::warning("unlisted-volumes", message));
                }
                return;
            }
        };
        let mut waiting = Vec::new();
        let mut lost = Vec::new();
        let mut stranded = Vec::new();
        let by_label = self.by_label();
        for volume in &volumes {
            for fate in self.places_of(volume, &by_label) {
                let group = match (fate.is_deleted, is_lost(fate)) {
                    (false, _) => &mut waiting,
                    (true, true) => &mut lost,
                    (true, false) => &mut stranded,
                };
                let path = volume.path.as_ref().map(|path| format!(", at {path}"));
                group.push(AffectedWorkload {
                    host: fate.host.connect_to().to_owned(),
                    kind: WorkloadKind::LocalVolume,
                    name: volume.name.clone(),
                    detail: format!("claim {}{}", volume.claim, path.unwrap_or_default()),
                });
            }
        }
        plan.notes.extend(naming(
            Finding::warning("local-volume", "the pods of these local volumes cannot move, and are down until their host is back"),
            &waiting,
        ));
        let outcome = if plan.hosts(ChangeKind::Removed).next().is_some() {
            "their pods cannot start until the claims and volumes are deleted"
        } else {
            "their pods may start again with nothing in them"
        };
        plan.notes.extend(naming(
            Finding::warning(
                LOCAL_DATA,
                "the cluster loses the data of these local volumes with the machine",
            )
            .fix(format!("get it from that disk, or from a backup of your own; {outcome}")),
            &lost,
        ));
        plan.refusals.extend(naming(
            Finding::error(LOCAL_DATA, "no pod could reach the data of these local volumes afterwards")
                .fix(format!("move the data and delete the claims; {waiver} gives it up, and leaves the files on the disk")),
            &stranded,
        ));
        plan.workloads.extend([stranded, lost, waiting].into_iter().flatten());
    }

    /// The places in `fates` of the nodes with each label and value.
    fn by_label(&self) -> HashMap<(&'a str, &'a str), Vec<usize>> {
        let mut places = HashMap::<_, Vec<usize>>::new();
        for (place, (name, fate)) in self.fates.iter().enumerate() {
            let labels = fate.node.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
            for label in labels.chain([(NodeRequirement::NODE_NAME, *name)]) {
                places.entry(label).or_default().push(place);
            }
        }
        places
    }

    fn places_of(
        &self,
        volume: &LocalVolume,
        by_label: &HashMap<(&str, &str), Vec<usize>>,
    ) -> Vec<&Fate<'a>> {
        let mut places = BTreeSet::new();
        for term in volume.terms.iter().filter(|term| !term.is_empty()) {
            let listing = term.iter().filter(|requirement| requirement.operator == "In");
            let candidates: Vec<usize> = if volume.path.is_none() {
                // A driver's volume is local only if it names its node. Others name a zone.
                let names = listing.flat_map(|requirement| &requirement.values);
                names.filter_map(|name| self.fates.get_index_of(name.as_str())).collect()
            } else {
                let labelled = listing.map(|NodeRequirement { key, values, .. }| {
                    let found = values.iter().filter_map(|value| by_label.get(&(key, value)));
                    found.collect::<Vec<_>>()
                });
                match labelled
                    .min_by_key(|found| found.iter().map(|some| some.len()).sum::<usize>())
                {
                    Some(fewest) => fewest.into_iter().flatten().copied().collect(),
                    None => (0..self.fates.len()).collect(),
                }
            };
            places.extend(candidates.into_iter().filter(|place| {
                let node = self.fates[*place].node;
                term.iter().all(|requirement| requirement.is_met_by(&node.name, &node.labels))
            }));
        }
        places.into_iter().map(|place| &self.fates[place]).collect()
    }
}

/// The finding with the first few of the workloads, and their hosts. `None` if there are none.
fn naming(finding: Finding, workloads: &[AffectedWorkload]) -> Option<Finding> {
    if workloads.is_empty() {
        return None;
    }
    let names = workloads.iter().map(|AffectedWorkload { name, detail, .. }| {
        if detail.is_empty() { name.clone() } else { format!("{name} ({detail})") }
    });
    let hosts: IndexSet<&String> = workloads.iter().map(|workload| &workload.host).collect();
    Some(Finding {
        message: format!("{}: {}", finding.message, list(names)),
        hosts: hosts.into_iter().cloned().collect(),
        ..finding
    })
}
