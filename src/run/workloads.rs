//! Reads the pods and volumes of the nodes that a plan drains or deletes, and has them judged.

use super::Run;
use crate::observed::Live;
use crate::plan::{Disturbed, Plan, Request};
use crate::variants::Access;

pub(super) fn examine(run: &Run, access: &Access, live: &Live, request: &Request, plan: &mut Plan) {
    let roster = run.roster(&run.cluster, live);
    let disturbed = Disturbed::by(plan, &roster, &run.profile);
    let nodes = disturbed.nodes();
    if nodes.is_empty() {
        return;
    }
    let api = run.api(access, &run.cluster);
    let (pods, volumes) = api.pods_and_volumes(live, &nodes);
    disturbed.judge_pods(plan, request, pods);
    disturbed.judge_volumes(plan, request, volumes);
}
