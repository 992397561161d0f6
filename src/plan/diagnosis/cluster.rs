//! Causes that etcd and the API tell of.

use super::{Case, with_lines};
use crate::config::{Host, Topology};
use crate::observed::StuckPod;
use crate::report::Finding;

const PULL_FAILURES: [&str; 4] =
    ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"];

impl Case<'_> {
    /// It comes last, as the others' consequence, and for the sake of its way out.
    pub(super) fn lost_quorum(&self, causes: &[Finding]) -> Option<Finding> {
        let (roster, members) = (self.roster, self.roster.cluster.topology().etcd_members);
        // With these, members run and vote, but cannot say that they are healthy.
        let is_hidden =
            causes.iter().any(|cause| ["etcd-alarm", "certificate-expired"].contains(&cause.id));
        let was_asked = !roster.live.etcd_health.is_empty()
            && roster.cluster.etcd_members().any(|host| roster.is_installed(host));
        let healthy =
            roster.cluster.etcd_members().filter(|host| roster.etcd_health(host).is_ok()).count();
        // A member that is healthy has a quorum, whatever could not be asked of the others.
        if healthy > 0 || is_hidden || !was_asked {
            return None;
        }
        let message = format!(
            "etcd has no quorum, which takes {} of its {members} members",
            Topology::quorum(members)
        );
        Some(
            Finding::error("no-quorum", message)
                .fix(format!("mend the others first.\n{}", roster.record.way_back())),
        )
    }

    pub(super) fn stuck_pods(&self) -> Vec<Finding> {
        let mut pods: Vec<&StuckPod> = self.troubles.pods.iter().collect();
        pods.sort_by_key(|pod| (!PULL_FAILURES.contains(&pod.reason.as_str()), &pod.image));
        pods.dedup_by_key(|pod| &pod.image);
        let judge = |StuckPod { namespace, name, node, reason, image, detail }: &StuckPod| {
            let finding = if PULL_FAILURES.contains(&reason.as_str()) {
                Finding::error("image-pull", format!("the pod {namespace}/{name} cannot pull its image {image}\n  {detail}").trim_end())
                    .fix("correct the image's name, or the registry's address or credentials, in the config; then run `ooinstall apply`")
            } else {
                Finding::error(
                    "pod-crashing",
                    with_lines(
                        format!("the pod {namespace}/{name} does not run: {reason}"),
                        detail,
                    ),
                )
                .fix(format!("see `kubectl -n {namespace} describe pod {name}`"))
            };
            self.on_node(finding, node)
        };
        // A static pod's own host knows better, and sooner, whether it runs.
        let is_static = |pod: &&StuckPod| {
            let own = self.variant.profile().anatomy.static_pods;
            own.iter().any(|name| pod.name == format!("{name}-{}", pod.node))
        };
        pods.into_iter().filter(|pod| !is_static(pod)).map(judge).collect()
    }

    pub(super) fn pressures(&self) -> Vec<Finding> {
        let judge = |(node, kind): &(String, String)| {
            let finding = Finding::error(
                "node-pressure",
                format!("its kubelet reports {kind}, and so evicts pods"),
            );
            self.on_node(
                finding.fix(format!(
                    "free that up there; `kubectl describe node {node}` has the figures"
                )),
                node,
            )
        };
        self.troubles.pressures.iter().map(judge).collect()
    }

    fn on_node(&self, finding: Finding, node: &str) -> Finding {
        let is_it = |host: &&Host| self.roster.node(host).is_some_and(|own| own.name == node);
        finding.on(self.roster.cluster.hosts().iter().find(is_it).map_or(node, Host::connect_to))
    }
}
