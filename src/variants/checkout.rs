//! What the variants that run a user's checkout have in common.

use std::path::Path;

use anyhow::Result;

use super::{Job, Workspace};
use crate::config::{Cluster, Host};
use crate::report::{Finding, excerpt};

/// A project on GitHub, and the branch or tag that suits the cluster.
pub(super) struct Upstream {
    pub owner: &'static str,
    pub name: &'static str,
    pub branch: String,
    /// A playbook that every checkout has.
    pub landmark: &'static str,
}

impl Upstream {
    pub fn find<'a>(&self, workspace: &Workspace<'a>) -> Result<&'a Path> {
        let message = match workspace.checkout {
            Some(folder) if folder.join(self.landmark).is_file() => return Ok(folder),
            Some(folder) => format!(
                "{} is no checkout of {}: it lacks {}",
                folder.display(),
                self.name,
                self.landmark
            ),
            None => format!(
                "this variant runs the playbooks of {}, and no checkout of them is named",
                self.name
            ),
        };
        Err(Finding::error("playbooks-missing", message).fix(self.how_to_get()).into())
    }

    pub fn how_to_get(&self) -> String {
        let Self { owner, name, branch, .. } = self;
        format!(
            "run `git clone --branch {branch} https://github.com/{owner}/{name}`, and pass `-a {name}`"
        )
    }
}

/// The checkout's `ansible.cfg` says the same, but a config of the user's would replace that.
pub(super) fn roles_of(checkout: &Path) -> (&'static str, String) {
    ("ANSIBLE_ROLES_PATH", checkout.join("roles").display().to_string())
}

/// Later playbooks count on the facts of earlier ones. The checkout's own cache is shared by all
/// clusters.
pub(super) fn fact_cache(workspace: &Workspace) -> [(&'static str, String); 2] {
    [
        ("ANSIBLE_CACHE_PLUGIN", "jsonfile".into()),
        ("ANSIBLE_CACHE_PLUGIN_CONNECTION", workspace.state.join("facts").display().to_string()),
    ]
}

/// The playbooks would install the user's `variable`, while upgrades and checks go by
/// `variant_version`.
pub(super) fn second_version(cluster: &Cluster, variable: &str) -> Option<Finding> {
    let mut own = cluster.managed_hosts().filter_map(|host| cluster.var(host, variable));
    let finding = match own.find(|own| own.as_str() != Some(cluster.version()))?.as_str() {
        Some(own) => Finding::error(
            "two-versions",
            format!(
                "`{variable}` is {}, but the cluster's version is {}",
                excerpt(own, 40),
                cluster.version()
            ),
        ),
        None => {
            Finding::warning("two-versions", format!("`{variable}` overrides `variant_version`"))
        }
    };
    Some(
        finding
            .about(cluster.version())
            .at(cluster.span(variable))
            .fix(format!("remove `{variable}`, and set `variant_version`")),
    )
}

/// The playbooks found a cluster on the first master, even if the others already form one.
pub(super) fn refuse_blank_founder(job: &Job) -> Result<()> {
    match job.cluster.masters().next().filter(|first| first.connect_to() != job.lead.connect_to()) {
        Some(first) => {
            let what = format!(
                "install on the blank first control-plane host {} beside a running cluster",
                first.connect_to()
            );
            Err(job.unsupported(&what, "add it with `ooinstall scaleup`, or list it last"))
        }
        None => Ok(()),
    }
}

/// Whether the job is about the first of these hosts, which the playbooks treat as the founder.
pub(super) fn concerns_first<'a>(job: &Job, mut hosts: impl Iterator<Item = &'a Host>) -> bool {
    hosts
        .next()
        .is_some_and(|first| job.hosts.iter().any(|host| host.connect_to() == first.connect_to()))
}
