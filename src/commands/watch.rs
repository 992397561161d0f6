//! Waiting for a cluster to be healthy.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::App;
use crate::config::Cluster;
use crate::observed::Live;
use crate::plan::Roster;
use crate::plan::health::{self, Demand, Problem};
use crate::remote::Api;
use crate::report::Finding;
use crate::ui::interrupt;
use crate::variants::{Access, Variant};

const POLL: Duration = Duration::from_millis(500);

pub(super) fn access(variant: &dyn Variant, cluster: &Cluster) -> Result<Access> {
    let finding =
        || Finding::error("unsupported", format!("{} gives no way to ask a running cluster", variant.profile().name));
    Ok(variant.access(cluster).ok_or_else(finding)?)
}

/// Polls a cluster.
pub(super) struct Watch<'a> {
    pub app: &'a App,
    pub api: Api<'a>,
    pub family: &'a str,
}

impl Watch<'_> {
    /// The first healthy reading, or the last one before the deadline, with its problems. Refusals
    /// and dropped connections are problems like any other, and so are waited out.
    pub fn until_healthy(&self, demand: &Demand, deadline: Duration) -> Result<(Live, Vec<Problem>)> {
        let (api, started) = (&self.api, Instant::now());
        let progress = self.app.ui.progress("Asking the cluster", None);
        loop {
            let live = api.read()?;
            let problems =
                health::problems(&Roster::new(api.cluster, api.survey, &live, self.family), api.access, demand);
            let Some(first) = problems.first().filter(|_| started.elapsed() < deadline) else {
                return Ok((live, problems));
            };
            progress.announce(&format!(
                "Waiting for {}: {}",
                first.host.as_deref().unwrap_or("the cluster"),
                first.message
            ));
            interrupt::pause(POLL)?;
        }
    }
}
