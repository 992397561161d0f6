//! Moves a running cluster to another address of its API.

use serde_json::json;

use super::{TaskRun, stored};
use crate::config::Host;
use crate::variants::{ScriptName, TaskResult};

pub(super) fn run(work: &TaskRun) -> TaskResult {
    let endpoint = work.shared.endpoint()?;
    let point = |name, hosts: &[&Host]| {
        work.on_each(hosts, |host| {
            Ok(host.script(name).with("API_URL", format!("https://{endpoint}")))
        })
    };
    let mut config = stored::add_names(work)?;
    point(ScriptName::PointKubelet, &work.nodes())?;
    if config["controlPlaneEndpoint"] != endpoint.as_str() {
        config["controlPlaneEndpoint"] = json!(endpoint);
        stored::write(work, &config)?;
    }
    point(ScriptName::PointCluster, &[work.job.lead])?;

    let mut others = work.masters();
    others.retain(|master| !work.is_lead(master));
    point(ScriptName::PointAdmin, &others)?;
    // Last, because this file tells ooinstall that the move is complete.
    point(ScriptName::PointAdmin, &[work.job.lead])
}
